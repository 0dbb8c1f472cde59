"""Meshes and primitives as the truth: against coal, and against closed forms."""

import pickle

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import brachis as bx
from benchmarks.motion_bench import shape
from brachis.collision.checker import CollisionChecker
from tests.bodies.robots import LIMIT, box, joint, link, write

TORUS = trimesh.creation.torus(0.05, 0.015, major_sections=12, minor_sections=6)
CUBE = trimesh.creation.box((0.1, 0.1, 0.1))
CLOUD = np.random.default_rng(0).uniform(-0.04, 0.04, (30, 3))
SHAPES = {
    "box": lambda **place: bx.Box((0.1, 0.02, 0.06), **place),
    "sphere": lambda **place: bx.Sphere(0.03, **place),
    "cylinder": lambda **place: bx.Cylinder(0.03, 0.08, **place),
    "capsule": lambda **place: bx.Capsule(0.02, 0.08, **place),
    "mesh": lambda **place: bx.Mesh(TORUS.vertices, TORUS.faces, **place),
    "plane": lambda **place: bx.Plane(**place),
    "cloud": lambda **place: bx.PointCloud(CLOUD, 0.016, **place),
}
TABLES = {
    "box": bx.Box((2, 2, 0.1), position=(0, 0, -0.05), name="table"),
    "plane": bx.Plane(name="table"),
    "mesh": bx.Mesh(CUBE.vertices * (20, 20, 1), CUBE.faces, position=(0, 0, -0.05), name="table"),
}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BRACHIS_CACHE", str(tmp_path / "cache"))


def gantry(folder, *solids, base=()):
    """A tool that slides along x, y and z."""
    slides = [("base", "x", "1 0 0"), ("x", "y", "0 1 0"), ("y", "tool", "0 0 1")]
    return bx.Robot.from_urdf(
        write(
            folder / "r.urdf",
            *(link("base", *base), link("x"), link("y"), link("tool", *solids)),
            *(joint(b, a, b, "prismatic", axis=axis, extra=LIMIT) for a, b, axis in slides),
        )
    )


def mesh_file(folder, mesh):
    mesh.export(folder / "part.stl")
    return "0 0 0", '<mesh filename="part.stl"/>'


def in_coal(coal, kind):
    """Solids and their offsets."""
    if kind == "cloud":
        return [(coal.Sphere(0.016), point) for point in CLOUD]
    mesh = coal.BVHModelOBBRSS()
    mesh.beginModel(len(TORUS.faces), len(TORUS.vertices))
    mesh.addVertices(np.array(TORUS.vertices))
    mesh.addTriangles(np.array(TORUS.faces))
    mesh.endModel()
    solids = {
        "box": coal.Box(0.1, 0.02, 0.06),
        "sphere": coal.Sphere(0.03),
        "cylinder": coal.Cylinder(0.03, 0.08),
        "capsule": coal.Capsule(0.02, 0.08),
        "plane": coal.Halfspace(np.array([0, 0, 1.0]), 0),
        "mesh": mesh,
    }
    return [(solids[kind], np.zeros(3))]


@pytest.mark.parametrize("held", ["box", "cylinder", "capsule", "mesh"])
@pytest.mark.parametrize("kind", SHAPES)
def test_every_kind_meets_every_kind_when_coal_says_so(tmp_path, held, kind):
    coal = pytest.importorskip("coal")
    turns, place = Rotation.random(2, random_state=len(held + kind)), np.array([0.3, -0.2, 0.1])
    robot = gantry(tmp_path).holding(SHAPES[held](quaternion_xyzw=turns[0].as_quat()), "tool")
    scene = bx.Scene([SHAPES[kind](position=place, quaternion_xyzw=turns[1].as_quat())])
    poses = place + np.random.default_rng(0).uniform(-0.09, 0.09, (150, 3))
    [(mine, _)], others = in_coal(coal, held), in_coal(coal, kind)

    def within(pose, margin):
        request = coal.CollisionRequest()
        request.security_margin = margin
        return any(
            coal.collide(
                *(mine, coal.Transform3s(turns[0].as_matrix(), pose)),
                *(other, coal.Transform3s(turns[1].as_matrix(), place + turns[1].apply(offset))),
                *(request, coal.CollisionResult()),
            )
            for other, offset in others
        )

    found = CollisionChecker(robot, scene, poses).colliding(poses)
    assert 5 < found.sum() < 145
    assert not any(within(pose, 0) for pose in poses[~found])
    assert all(within(pose, 2e-5) for pose in poses[found])


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("as_mesh", [False, True])
def test_a_part_may_rest_at_both_ends_and_an_error_gives_its_overlap(tmp_path, table, as_mesh):
    cube = mesh_file(tmp_path, CUBE.subdivide().subdivide()) if as_mesh else box("0.1 0.1 0.1")
    robot = gantry(tmp_path, cube, base=[box("0.1 0.1 0.1", "-0.5 0 0.05")])
    scene = bx.Scene([TABLES[table]])
    for sunk in (0, 9e-5):
        motion = bx.plan([0, 0, 0.05 - sunk], [0.4, 0.1, 0.05], body=robot, scene=scene).trajectory
        poses = motion.at(np.linspace(0, motion.duration, 2001))
        assert poses[:, 2].min() > 0.05 - sunk - 3e-5
        assert poses[(poses[:, 0] > 0.01) & (poses[:, 0] < 0.39), 2].min() > 0.05
    for sunk in (3e-4, 0.004, 0.03):
        with pytest.raises(bx.PlanningError, match="tool overlaps table") as failure:
            bx.plan([0, 0, 0.05 - sunk], [0, 0, 0.5], body=robot, scene=scene)
        assert failure.value.violation.amount == pytest.approx(sunk, abs=2e-5)


def test_a_robot_of_spheres_may_rest_too(tmp_path):
    robot = gantry(tmp_path, ("0 0 0", '<sphere radius="0.05"/>'))
    motion = bx.plan([0, 0, 0.05], [0.4, 0, 0.05], body=robot, scene=bx.Scene([bx.Plane()]))
    assert motion.trajectory.at(motion.trajectory.duration / 2)[2] > 0.051


def test_a_resting_part_is_never_dragged(tmp_path):
    robot = gantry(tmp_path, box("0.1 0.1 0.1"))
    lid = bx.Plane((0, 0, -1), position=(0, 0, 0.1))
    with pytest.raises(bx.PlanningError, match="tool touches"):
        bx.plan(
            [0, 0, 0.05],
            [0.1, 0, 0.05],
            body=robot,
            scene=bx.Scene([bx.Plane(), lid]),
            time_limit=0.2,
        )


@pytest.mark.parametrize(
    "inner",
    [
        bx.Box((0.01, 0.01, 0.01)),
        bx.PointCloud([(1, 1, 1), (0, 0.01, 0)]),
        bx.Mesh(np.r_[CUBE.vertices + 1, CUBE.vertices / 10], np.r_[CUBE.faces, CUBE.faces + 8]),
        bx.Mesh(CUBE.vertices * 5, CUBE.faces),
    ],
    ids=["box", "points", "one body of a mesh", "mesh round it"],
)
def test_a_shape_wholly_inside_another_collides(tmp_path, inner):
    robot = gantry(tmp_path, mesh_file(tmp_path, CUBE))
    with pytest.raises(bx.PlanningError, match="start is in collision: tool overlaps") as failure:
        bx.plan([0, 0, 0], [0, 0, -1], body=robot, scene=bx.Scene([inner]))
    assert failure.value.violation.amount > 0.039


def test_a_link_inside_another_collides(tmp_path):
    robot = gantry(tmp_path, box("0.01 0.01 0.01"), base=[mesh_file(tmp_path, CUBE)])
    with pytest.raises(bx.PlanningError, match=r"goal is in collision: .* by 55\.0"):
        bx.plan([0, 0, 1], [0, 0, 0], body=robot)


@pytest.mark.parametrize("far", [0, 5000])
def test_a_ring_slides_down_a_post_with_a_millimetre_of_room(tmp_path, far):
    urdf = write(
        tmp_path / "r.urdf",
        *(link("base"), link("ring", mesh_file(tmp_path, TORUS))),
        joint("z", "base", "ring", "prismatic", xyz=f"{far} 0 0"),
    )
    robot, bore = bx.Robot.from_urdf(urdf), 0.035 * np.cos(np.pi / 12)

    def slide(radius):
        post = bx.Cylinder(radius, 0.3, position=(far, 0, 0))
        return bx.plan([0.4], [-0.4], body=robot, scene=bx.Scene([post]), time_limit=0.2)

    assert slide(bore - 0.001)
    with pytest.raises(bx.PlanningError, match="ring touches"):
        slide(bore + 1e-5)


def test_a_robot_without_its_mesh_file_is_whole_if_pickled_and_larger_if_saved(tmp_path):
    robot = gantry(tmp_path, mesh_file(tmp_path, TORUS))
    robot = robot.holding(SHAPES["mesh"](position=(0, 0, 1)), "tool")
    bx.plan([0, 0, 0], [0, 0, 1], body=robot).trajectory.write(tmp_path / "plan.npz")
    pickled, scene = pickle.dumps(robot), bx.Scene([bx.Sphere(0.01)])
    # In the hole, in the tube, and just outside; for the link, and then for the held ring.
    poses = np.array([[x, 0, z] for z in (0, -1) for x in (0, 0.05, 0.078)], float)

    def colliding(body):
        return CollisionChecker(body, scene, poses).colliding(poses).tolist()

    assert colliding(bx.read(tmp_path / "plan.npz").body) == [False, True, False] * 2
    for change in (lambda: mesh_file(tmp_path, CUBE), (tmp_path / "part.stl").unlink):
        change()
        assert colliding(pickle.loads(pickled)) == [False, True, False] * 2
        with pytest.warns(bx.BrachisWarning, match="tool are missing or have changed"):
            saved = colliding(bx.read(tmp_path / "plan.npz").body)
        assert saved == [True, True, False, False, True, False]


def test_a_target_may_set_a_part_down(tmp_path):
    robot, target = gantry(tmp_path, box("0.1 0.1 0.1")), [0.4, 0.1, 0.05]
    goal = bx.Position("tool", position=target)
    plan = bx.plan([0, 0, 0.05], goal, body=robot, scene=bx.Scene([TABLES["box"]]))
    assert plan.trajectory.positions[-1] == pytest.approx(target, abs=1e-4)


@pytest.fixture(scope="module")
def panda():
    pytest.importorskip("pinocchio")
    from benchmarks import mesh_plans

    return next(mesh_plans.robots())[1:]


def grasps(robot, judge, obstacles):
    """Whether the hand comes down from one side to a point 3 cm above the table, clear by coal."""
    start, table = [0.5, -0.785, 0, -2.356, 0, 1.571, 0.785], {"size": (2, 2, 0.1), "type": "box"}
    obstacles = [*obstacles, table | {"position": (0, 0, -0.051)}]
    goal = bx.Pose("panda_hand_tcp", position=(0.5, 0, 0.03), quaternion_xyzw=(1, 0, 0, 0))
    motion = bx.plan(start, goal, body=robot, scene=bx.Scene(map(shape, obstacles))).trajectory
    return judge.fault(motion, start, motion.positions[-1], obstacles) is None


def test_an_80_mm_gripper_goes_round_a_76_mm_part(panda):
    assert grasps(
        *panda, [{"type": "box", "size": (0.04, 0.076, 0.04), "position": (0.5, 0, 0.02)}]
    )


def test_a_hand_goes_into_a_bin_with_2_mm_of_room(panda):
    [hand] = (solid.triangles() for solid in panda[0].solids if solid.link == "panda_hand")
    x, y, _ = np.abs(hand).max(axis=(0, 1)) + 0.002 + 0.005
    walls = [((0.01, 2 * y, 0.12), (0.5 + side * x, 0, 0.06)) for side in (1, -1)]
    walls += [((2 * x, 0.01, 0.12), (0.5, side * y, 0.06)) for side in (1, -1)]
    assert grasps(*panda, [{"type": "box", "size": size, "position": at} for size, at in walls])
