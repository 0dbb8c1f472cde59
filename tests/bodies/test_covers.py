import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull

import brachis as bx
from benchmarks import stock_robots
from benchmarks.stock_robots import exposure, spheres_of
from brachis.collision.checker import CollisionChecker
from brachis.geometry import mesh_file
from brachis.geometry.hulls import cover, envelope
from brachis.geometry.solids import triangles
from tests.bodies.robots import ball, box, joint, link, write, write_arm


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BRACHIS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def in_contact(robot, poses):
    poses = np.array(poses, float)
    return CollisionChecker(robot, bx.Scene(), poses).colliding(poses)


@pytest.mark.parametrize(
    "points",
    [
        trimesh.creation.box((0.2, 0.06, 0.04)).vertices,
        trimesh.creation.box((0.1, 0.1, 0)).vertices,
        trimesh.creation.torus(0.03, 0.012).vertices,
        trimesh.creation.cone(0.04, 0.1).apply_translation((100, -50, 20)).vertices,
        trimesh.creation.icosphere(3, 500).vertices,
        np.array([[0, 0, 0], [0.1, 0, 0], [0.3, 0, 0.0]]),
        np.zeros((3, 3)),
    ],
    ids=["box", "sheet", "torus", "far cone", "in millimetres", "line", "point"],
)
def test_an_envelope_holds_a_solid_and_spheres_fill_it(points):
    corners = envelope(np.array(points))
    planes = ConvexHull(corners).equations
    assert (points @ planes[:, :3].T + planes[:, 3]).max() <= 0
    assert (np.ptp(corners, axis=0) <= 1.15 * np.ptp(points, axis=0) + 1e-3).all()
    chords = points[np.random.default_rng(0).integers(len(points), size=(2000, 3))]
    spheres = cover(corners)
    assert exposure(chords, spheres[:, :3], spheres[:, 3], count=5000) <= 0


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
    assert first[-1] == [1, 2, 3]
    assert np.abs(first[:-1]).max() < 0.04
    with monkeypatch.context() as patch:
        patch.delattr(mesh_file, "read_mesh")
        assert centres() == first
    for file in cache.glob("*/*"):
        file.write_bytes(file.read_bytes()[:-8] + bytes(7) + b"?")
    assert centres() == first
    trimesh.creation.box((30, 30, 160)).export(folder / "part.stl")
    monkeypatch.setenv("BRACHIS_CACHE", str(urdf / "not a folder"))
    assert np.abs(centres()[:-1]).max() > 0.06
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


def test_links_that_pass_close_touch_only_where_their_solids_do(tmp_path):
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


@pytest.mark.parametrize("name", ["ur5_robot", "solo12", "allegro_left_hand"])
def test_stock_robots_collide_with_themselves_when_coal_says_so(name):
    pytest.importorskip("pinocchio")
    if not (found := list(stock_robots.STOCK.rglob(f"{name}.urdf"))):
        pytest.skip("example-robot-data is not installed")
    robot = stock_robots.loaded(found[0])[0]
    free, refused, colliding, accepted = stock_robots.verdicts(found[0], robot, 40)
    assert (refused, accepted) == (0, 0)
    assert min(free, colliding) > 0
