"""URDF, SRDF and packages, as people write them."""

import json

import numpy as np
import pytest
import trimesh

import brachis as bx
from brachis.cli.main import main
from brachis.io.robot.packages import Locator
from tests.bodies.robots import ball, joint, link, write, write_arm


def package(folder, name):
    folder.mkdir(parents=True)
    (folder / "package.xml").write_text(
        f"<package><!-- <name>old</name> --><name>\n {name} </name></package>"
    )
    return folder


def edited(tmp_path, old, new):
    urdf = write(tmp_path / "r.urdf", link("a"), link("b", ball(0.1)), joint("j", "a", "b"))
    urdf.write_text(urdf.read_text().replace(old, new))
    return bx.Robot.from_urdf(urdf)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("collision", "colision", "Did you mean <collision>"),
        ("collision", "Collision", "Did you mean <collision>"),
        ("<origin", "<orgin", "Did you mean <origin>"),
        ("rpy", "ryp", "Did you mean 'rpy'"),
        ("<axis xyz", "<axis xzy", "Did you mean 'xyz'"),
        ("rpy=", 'quat_xyzw="0 0 0 1" rpy=', "both rpy and quat_xyzw"),
        ('<robot name="test">', '<!DOCTYPE r [<!ENTITY e SYSTEM "e.xml">]><robot>&e;', "outside"),
    ],
)
def test_what_would_be_lost_from_a_urdf_is_refused(tmp_path, old, new, message):
    with pytest.raises(bx.FileError, match=message):
        edited(tmp_path, old, new)


def test_quaternions_second_solids_and_other_tools_tags_are_read(tmp_path):
    turned = edited(tmp_path, 'rpy="0 0 0"', 'quat_xyzw="1 0 0 0"')
    np.testing.assert_allclose(turned.tree.frames([0])[1].diagonal(), [1, -1, -1, 1])
    twice = edited(tmp_path, "</geometry>", '<sphere radius="0.2"/></geometry>')
    assert twice.sphere_radii.tolist() == [0.1, 0.2]
    assert edited(tmp_path, "</link>", "<sensor:camera/><collision_checking/></link>").names == (
        "j",
    )
    with pytest.warns(bx.BrachisWarning, match="2 different <axis>") as caught:
        edited(tmp_path, "<limit", '<axis xyz="1 0 0"/><limit')
    assert caught[0].filename == __file__


def test_a_planar_joint_goes_by_its_own_name_in_moveit_s_files(tmp_path):
    floor = joint("floor", "a", "b", "planar", extra='<limit velocity="0.3"/>')
    urdf = write(tmp_path / "r.urdf", *map(link, "abc"), floor, joint("j", "b", "c"))
    parts = (
        '<group name="g"><joint name="floor"/></group>',
        '<group_state name="dock" group="g"><joint name="floor" value="1 2 3"/></group_state>',
    )
    (limits := tmp_path / "l.yaml").write_text("joint_limits: {floor/x: {max_position: 4}}")
    robot = bx.Robot.from_urdf(urdf, write(tmp_path / "s", *parts), group="g", limits=limits)
    assert robot.states["dock"].tolist() == [1, 2, 3]
    assert (robot.upper[0], robot.velocity_limits.tolist()) == (4, [0.3] * 3)
    steered = '<joint_property joint_name="floor" property_name="motion_model" value="diff_drive"/>'
    with pytest.raises(bx.FileError, match="diff_drive"):
        bx.Robot.from_urdf(urdf, write(tmp_path / "s", *parts, steered), group="g")


def test_what_an_srdf_names_and_the_urdf_lacks_is_refused_or_told(tmp_path):
    urdf, srdf = write_arm(tmp_path)

    def load(member, *more):
        group = f'<group name="g"><joint name="wrist"/>{member}</group>'
        return bx.Robot.from_urdf(urdf, write(srdf, group, *more), group="g")

    with pytest.raises(bx.FileError, match="Did you mean 'shoulder'"):
        load('<joint name="sholder"/>')
    for parts, message in [
        (['<joint name="finger"/>'], "'finger', which the URDF lacks"),
        (['<joint name="v"/>', '<virtual_joint name="v" type="planar"/>'], "floating=True"),
        (["", '<disable_collisions link1="p" link2="q"/>'], "another robot's"),
    ]:
        with pytest.warns(bx.BrachisWarning, match=message):
            assert load(*parts).names == ("wrist",)


def test_a_package_is_known_by_its_manifest_at_any_depth(tmp_path, monkeypatch):
    source = tmp_path / "ws" / "src"
    arm = package(source / "vendor" / "robots" / "description", "acme_arm")
    cell = package(source / "cell", "cell")
    package(tmp_path / "ws" / "install" / "acme_arm", "acme_arm")
    (tmp_path / "ws" / "install" / "COLCON_IGNORE").touch()
    (source / "acme_arm").mkdir()
    (source / "vendor" / "loop").symlink_to(source)
    far = tmp_path / "elsewhere" / "r.urdf"
    for packages in (tmp_path / "ws", [cell, source], [{"other": cell}, arm], {"acme_arm": arm}):
        assert Locator(far, packages).package("acme_arm") == arm
    assert Locator(far, source).package("old") is None
    (source / "acme_arm").rmdir()
    assert Locator(cell / "urdf" / "r.urdf").package("acme_arm") == arm
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(source))
    assert Locator(far).package("acme_arm") == arm
    package(source / "copy", "acme_arm")
    with pytest.raises(bx.FileError, match="both"):
        Locator(far, source).package("acme_arm")


def test_a_workspace_serves_problem_files_and_commands(tmp_path, monkeypatch, capsys):
    pytest.importorskip("xacro")
    monkeypatch.chdir(tmp_path)
    parts = link("a"), link("b", ball("$(arg reach)")), joint("j", "a", "b")
    write(package(tmp_path / "ws" / "deep" / "description", "acme") / "boom.xacro", *parts)
    (tmp_path / "cell.xacro").write_text(
        '<robot xmlns:xacro="urn:any"><xacro:include filename="$(find acme)/boom.xacro"/></robot>'
    )
    (tmp_path / "p.yaml").write_text(
        "robot: {urdf: cell.xacro, packages: [ws, ws/deep], arguments: {reach: 0.3}}\n"
        "start: [0]\ngoal: [1]"
    )
    assert bx.read_problem("p.yaml")["body"].sphere_radii.tolist() == [0.3]
    plan = ["plan", "--robot", "cell.xacro", "--start", "0", "--goal", "1", "--package", "ws"]
    assert main(plan) == 2
    assert "--arg reach=VALUE" in capsys.readouterr().err
    assert main([*plan, "--arg", "reach=0.2"]) == 0
    assert main(["info", "cell.xacro", "--package", "ws", "--arg", "reach=0.2"]) == 0


def test_info_shows_limits_their_sources_and_unchecked_pairs(tmp_path, capsys):
    urdf, srdf = write_arm(tmp_path)
    (limits := tmp_path / "l.yaml").write_text("joint_limits: {elbow: {max_position: 1.25}}")
    line = ["info", str(urdf), "--srdf", str(srdf), "--group", "outer", "--limits", str(limits)]
    assert main([*line, "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    elbow = facts["joints"][0]["limits"]
    assert elbow["upper"] == {"value": 1.25, "source": "l.yaml"}
    assert (elbow["acceleration"], elbow["jerk"]) == ({"value": 3, "source": "assumed"}, None)
    assert facts["unplanned"] == [{"name": "shoulder", "value": 0, "source": "default"}]
    assert {" ".join(pair["links"]): pair["reason"] for pair in facts["unchecked_pairs"]} == {
        "base upper": "rigid",
        "upper fore": "srdf",
        "fore hand": "srdf",
    }
    assert main(line) == 0
    shown = capsys.readouterr().out
    assert all(part in shown for part in ("1.25 [2]", "[2] l.yaml", "3 checked", "upper–fore"))
    assert main(["info", "take.csv", "--group", "arm"]) == 2


def test_a_saved_robot_holds_no_path_and_finds_its_meshes_again(tmp_path, monkeypatch):
    monkeypatch.setenv("BRACHIS_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "secret").mkdir()
    trimesh.creation.box((0.02, 0.02, 0.02)).export(folder / "part.stl")
    (folder / "l.yaml").write_text("joint_limits: {j: {max_position: 1}}")
    lost = f'<visual><geometry><mesh filename="file://{folder}/gone.dae"/></geometry></visual>'
    part = link("b", ("0 0 0", '<mesh filename="part.stl"/>'), extra=lost)
    urdf = write(folder / "r.urdf", link("a"), part, joint("j", "a", "b"))
    robot = bx.Robot.from_urdf(urdf, limits=folder / "l.yaml")
    motion = bx.plan([0], [1], body=robot).trajectory
    motion.write(tmp_path / "plan.npz")
    bx.learn(motion).save(tmp_path / "model.npz")
    for name in ("plan.npz", "model.npz"):
        with np.load(tmp_path / name) as archive:
            assert "secret" not in str(archive["body"]) and "part.stl" in str(archive["body"])
    assert len(bx.read(tmp_path / "plan.npz").body.solids[0].triangles()) == 12
    monkeypatch.setenv("BRACHIS_CACHE", str(tmp_path / "another user's"))
    elsewhere = bx.read(tmp_path / "plan.npz").body
    assert bx.plan([1], [0], body=elsewhere)
    with pytest.raises(bx.FileError, match=r"part\.stl.*URDF"):
        elsewhere.solids[0].triangles()
