import numpy as np
import pytest
import trimesh
from scipy.optimize import LinearConstraint, milp

import brachis as bx
from benchmarks import stock_robots
from benchmarks.stock_robots import exposure, overshoot, spheres_of
from brachis.geometry import sphere_fit
from brachis.geometry.link_pairs import touching
from brachis.geometry.set_cover import SetCover
from brachis.geometry.solids import triangles
from brachis.geometry.surface import reaches
from tests.bodies.robots import ball, box, joint, link, write, write_arm


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BRACHIS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def fitted(corners):
    spheres = sphere_fit.Surface(corners).spheres()
    return spheres[:, :3], spheres[:, 3]


def in_contact(robot, poses):
    rows = np.c_[robot.sphere_centres, robot.sphere_radii]
    spheres = {link: rows[robot.sphere_links == link] for link in robot.sphere_links.tolist()}
    frames = robot.tree.frames(poses)
    return np.any(
        [touching(spheres, tuple(pair), frames) for pair in robot.collision_pairs], axis=0
    )


@pytest.mark.parametrize(
    "mesh",
    [
        trimesh.creation.box((0.2, 0.06, 0.04)),
        trimesh.creation.box((0.1, 0.1, 0.0001)),
        trimesh.creation.cylinder(0.03, 0.2),
        trimesh.creation.torus(0.03, 0.012),
        trimesh.creation.cone(0.04, 0.1).apply_translation((100, -50, 20)),
    ],
    ids=["box", "sheet", "cylinder", "torus", "far cone"],
)
def test_spheres_cover_a_mesh_within_a_centimetre(mesh):
    spheres = fitted(mesh.triangles)
    assert exposure(mesh.triangles, *spheres, count=5000) <= 0
    assert overshoot(mesh.triangles, *spheres, directions=30) <= 0.01


def test_a_ball_takes_one_sphere_and_an_open_shell_takes_few():
    globe = trimesh.creation.icosphere(3, 0.1).triangles
    assert fitted(globe)[1] == pytest.approx([0.1], abs=0.004)
    shell = globe[globe[:, :, 2].max(axis=1) < 0.07]
    spheres = fitted(shell)
    assert len(spheres[1]) < 60
    assert exposure(shell, *spheres) <= 0


def test_degenerate_and_huge_triangles_are_covered():
    for corners in (np.zeros((1, 3, 3)), np.array([[[0, 0, 0], [0.1, 0, 0], [0.3, 0, 0.0]]])):
        assert exposure(corners, *fitted(corners), count=1000) <= 0
    in_millimetres = trimesh.creation.icosphere(2, 500).triangles
    assert exposure(in_millimetres, *fitted(in_millimetres), count=1000) <= 0


def test_a_hole_between_spheres_that_hold_every_corner_is_found():
    corners = np.array([[[1, 0, 0], [-0.5, 0.866, 0], [-0.5, -0.866, 0.0]]])
    radii, gaps = reaches(corners, np.c_[corners[0], [0.95] * 3], 0.001)
    assert np.linalg.norm(gaps[0]) < 0.06
    assert exposure(corners, corners[0], radii) <= 0


@pytest.mark.parametrize("seed", range(3))
def test_set_cover_finds_the_optimum_of_a_small_problem(seed):
    holds = np.random.default_rng(seed).random((30, 40)) < 0.25
    exact = milp(np.ones(30), constraints=LinearConstraint(holds.T, 1), integrality=1)
    chosen = SetCover(holds).solve(400)
    assert holds[chosen].any(axis=0).all()
    assert len(chosen) == round(exact.fun)


@pytest.mark.parametrize("shape", [bx.Cylinder(0.05, 0.2), bx.Capsule(0.05, 0.2), bx.Sphere(0.05)])
def test_a_round_shape_lies_inside_its_polyhedron(shape):
    rays = np.random.default_rng(0).normal(size=(500, 3))
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    across = np.hypot(*rays[:, :2].T) if isinstance(shape, bx.Cylinder) else 1
    extent = shape.radius * across + getattr(shape, "height", 0) / 2 * abs(rays[:, 2])
    spare = (triangles(shape).reshape(-1, 3) @ rays.T).max(axis=0) - extent
    assert 0 <= spare.min() <= spare.max() < 5e-4


def test_the_cache_is_used_follows_the_mesh_and_may_be_faulty(tmp_path, cache, monkeypatch):
    folder = tmp_path / "parts"
    folder.mkdir()
    solid = ("0 0 0", '<mesh filename="package://kit/part.stl" scale="0.001 0.001 0.001"/>')
    urdf = write(
        tmp_path / "r.urdf", link("a"), link("b", solid, ball(0.5, "1 2 3")), joint("j", "a", "b")
    )

    def centres():
        return bx.Robot.from_urdf(urdf, packages={"kit": folder}).sphere_centres.tolist()

    trimesh.creation.box((30, 30, 60)).export(folder / "part.stl")
    first = centres()
    assert first[0] == [1, 2, 3]
    assert np.abs(first[1:]).max() < 0.04
    with monkeypatch.context() as patch:
        patch.delattr(sphere_fit, "Surface")
        assert centres() == first
    for file in cache.glob("*/*"):
        file.write_bytes(file.read_bytes()[:-8] + bytes(7) + b"?")
    assert centres() == first
    trimesh.creation.box((30, 30, 160)).export(folder / "part.stl")
    monkeypatch.setenv("BRACHIS_CACHE", str(urdf / "not a folder"))
    assert np.abs(centres()[1:]).max() > 0.06
    (folder / "part.stl").write_text("not a mesh")
    with pytest.raises(bx.FileError, match=r"part\.stl"):
        centres()


def test_a_renamed_package_is_found_but_never_stands_in_for_another(tmp_path):
    trimesh.creation.box((0.02, 0.02, 0.02)).export(tmp_path / "base.stl")
    arm, hand = (
        ("0 0 0", f'<mesh filename="package://{name}/base.stl"/>') for name in ("arm", "hand")
    )
    urdf = write(tmp_path / "r.urdf", link("a", arm), link("b", arm), joint("j", "a", "b"))
    assert bx.Robot.from_urdf(urdf).visuals[1].file == str(tmp_path / "base.stl")
    write(urdf, link("a", arm), link("b", hand), joint("j", "a", "b"))
    with pytest.raises(bx.FileError, match="package://hand"):
        bx.Robot.from_urdf(urdf, packages={"arm": tmp_path})


def test_links_that_pass_close_get_tighter_spheres_and_stay_checked(tmp_path):
    urdf = write(
        tmp_path / "r.urdf",
        link("table", box("0.1 0.1 0.04", "0 0 -0.02"), box("0.02 0.02 0.02", "0.1 0 0.02")),
        link("hub", ball(0.001)),
        link("plate", box("0.08 0.04 0.03", "0 0 0.022"), box("0.1 0.01 0.01", "0.06 0 0.025")),
        joint("first", "table", "hub"),
        joint("second", "hub", "plate"),
    )
    # The plate turns 7 mm above the table, and its arm meets the post only when it points along x.
    poses = [[0, 0], [0.5, 0.3], [1, 1], [-1, -0.5]]
    assert in_contact(bx.Robot.from_urdf(urdf), poses).tolist() == [True, False, False, False]


def test_a_held_object_is_covered_and_checked(tmp_path):
    arm = bx.Robot.from_urdf(*write_arm(tmp_path))
    rod = bx.Box((0.3, 0.03, 0.03), position=(0.15, 0, 0), name="rod")
    loaded = arm.holding(rod, "tool", touching=["fore"])
    corners = trimesh.creation.box(rod.size).triangles + rod.position
    assert exposure(corners, *spheres_of(loaded, "rod")) <= 0
    names = np.array(loaded.tree.link_names)[loaded.collision_pairs[len(arm.collision_pairs) :]]
    assert names.tolist() == [["base", "rod"], ["upper", "rod"]]
    assert in_contact(loaded, [[0, 1.6, 2.4]])
    assert not in_contact(arm, [[0, 1.6, 2.4]])
    with pytest.raises(bx.InputError, match="Plane"):
        arm.holding(bx.Plane(), "tool")


@pytest.mark.parametrize("name", ["Panda", "UR5"])
def test_stock_arms_are_covered_tightly_and_are_mostly_free_of_themselves(name):
    pytest.importorskip("pinocchio")
    urdf, srdf = stock_robots.files(name)
    if not urdf.exists():
        pytest.skip("example-robot-data is not installed")
    robot = bx.Robot.from_urdf(urdf, srdf)
    assert len(robot.sphere_radii) < 350
    for link_name, corners in stock_robots.meshes(urdf).items():
        spheres = spheres_of(robot, link_name)
        assert exposure(corners, *spheres, count=2000) <= 1e-7  # coal reads meshes in float32
        assert overshoot(corners, *spheres, directions=15) <= 0.01
    poses = np.random.default_rng(0).uniform(robot.lower, robot.upper, (200, len(robot.names)))
    assert in_contact(robot, poses).mean() < 0.25
