"""No solid part goes unchecked in silence."""

from itertools import combinations

import pytest

import brachis as bx
from brachis.geometry.link_pairs import rigid_bodies
from tests.bodies.robots import ball, box, joint, link, write, write_arm

pytestmark = pytest.mark.usefixtures("quiet")
BOOM = box("0.2 0.02 0.02", "0.13 0 0")


def drawn(name, *solids):
    return link(name, *solids).replace("collision", "visual")


def test_a_gantry_s_tool_is_checked_against_its_bed(tmp_path):
    slides = [("bed", "x", "1 0 0"), ("x", "y", "0 1 0"), ("y", "tool", "0 0 1")]
    urdf = write(
        tmp_path / "r.urdf",
        *(link("bed", ball(0.2)), link("x"), link("y"), link("tool", ball(0.05))),
        *(joint(child, parent, child, "prismatic", axis=axis) for parent, child, axis in slides),
    )
    with pytest.raises(bx.PlanningError) as failure:
        bx.plan([0, 0, 0.5], [0, 0, 0], body=bx.Robot.from_urdf(urdf))
    assert failure.value.reason.name == "GOAL_IN_COLLISION"


def test_neighbours_that_do_not_meet_at_their_joint_are_checked(tmp_path):
    base = link("base", ball(0.01, "0 0 -0.05"), ball(0.02, "0 0.2 0"))
    urdf = write(tmp_path / "r.urdf", base, link("boom", BOOM), joint("j", "base", "boom"))
    robot = bx.Robot.from_urdf(urdf)
    assert bx.plan([-1], [1], body=robot)
    with pytest.raises(bx.PlanningError, match="boom"):
        bx.plan([1], [2], body=robot, time_limit=0.1)


def test_links_that_always_touch_are_named_or_checked_if_the_srdf_insists(tmp_path):
    urdf = write(
        tmp_path / "r.urdf",
        *(link("base", ball(0.05)), link("boom", BOOM), link("tip")),
        *(joint("j", "base", "boom"), joint("end", "boom", "tip", "fixed")),
    )
    assert bx.Robot.from_urdf(urdf).unchecked == {(0, 1): "neighbours"}
    other = '<disable_collisions link1="base" link2="tip"/>'
    with pytest.warns(bx.BrachisWarning, match="touch in every pose.*base with boom"):
        assert bx.Robot.from_urdf(urdf, write(tmp_path / "s", other)).unchecked == {
            (0, 1): "always"
        }
    for listed in (other, ""):
        srdf = write(tmp_path / "s", listed, '<enable_collisions link1="boom" link2="base"/>')
        with pytest.raises(bx.PlanningError) as failure:
            bx.plan([-1], [1], body=bx.Robot.from_urdf(urdf, srdf))
        assert failure.value.reason.name == "START_IN_COLLISION"


def test_visual_geometry_stands_in_where_a_link_has_no_other(tmp_path):
    urdf = write(
        tmp_path / "r.urdf",
        *(link("base", ball(0.05)), drawn("boom", BOOM), joint("j", "base", "boom")),
    )
    wall = bx.Scene([bx.Box((0.05, 0.05, 1), position=(0.2, 0, 0))])
    with pytest.warns(bx.BrachisWarning, match="<visual> stands in for it: boom"):
        robot = bx.Robot.from_urdf(urdf)
    assert bx.plan([0.5], [1], body=robot, scene=wall)
    with pytest.raises(bx.PlanningError, match="boom"):
        bx.plan([-1], [1], body=robot, scene=wall, time_limit=0.1)
    assert bx.plan([-1], [1], body=bx.Robot.from_urdf(urdf, ignore_visuals=["boom"]), scene=wall)
    with pytest.raises(bx.InputError, match="Valid names: boom"):
        bx.Robot.from_urdf(urdf, ignore_visuals=["base"])
    urdf.write_text(urdf.read_text().replace(BOOM[1], '<mesh filename="gone.dae"/>'))
    with pytest.raises(bx.FileError, match=r"gone\.dae.*'boom'.*ignore_visuals"):
        bx.Robot.from_urdf(urdf)
    assert bx.Robot.from_urdf(urdf, ignore_visuals=True).sphere_links.tolist() == [0]


@pytest.mark.parametrize("with_srdf", [False, True])
def test_each_pair_that_can_move_is_checked_or_has_a_reason(tmp_path, with_srdf):
    arm = bx.Robot.from_urdf(*write_arm(tmp_path)[: 1 + with_srdf])
    robot = arm.holding(bx.Sphere(0.02), "tool", touching=["fore"])
    bodies, solid = rigid_bodies(robot.tree), sorted(set(robot.sphere_links.tolist()))
    moving = [(a, b) for a, b in combinations(solid, 2) if bodies[a] != bodies[b]]
    assert sorted([*map(tuple, robot.collision_pairs.tolist()), *robot.unchecked]) == moving
    assert set(robot.unchecked.values()) == {"held", "srdf" if with_srdf else "neighbours"}
