import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

import brachis as bx
from benchmarks import checker, stress_arms
from benchmarks.motion_bench import shape
from brachis.collision.checker import CollisionChecker
from brachis.collision.contacts import contacts_at
from brachis.compiled.clock import Deadline
from brachis.spline import Path, even_basis
from brachis.terms.collision import contact_rows
from brachis.terms.term import LOWER
from tests.planning.arm import START, write_arm

POINT = bx.Markers(["point"])


@pytest.mark.parametrize("seed", range(5))
def test_poses_collide_when_the_independent_checker_says_so(seed, tmp_path):
    generator = np.random.default_rng(seed)
    robot, judge, base = stress_arms.random_robot(generator, tmp_path)
    obstacles = [stress_arms.random_obstacle(generator, base, False) for _ in range(3 + 5 * seed)]
    obstacles = [each for each in obstacles if checker.distance(each, base[None]) > 0.15]
    poses = generator.uniform(robot.lower, robot.upper, (150, len(robot.names)))
    found = CollisionChecker(robot, bx.Scene(map(shape, obstacles)), poses).colliding(poses)
    assert found.tolist() == [bool(judge.contact(pose[None], obstacles)) for pose in poses]


def clearances(scene, points):
    world = CollisionChecker(POINT, scene, points).world
    return np.array([contacts_at(world, point[None], 9.0, 0)[:, 0].min() for point in points])


def test_distances_to_clouds_and_meshes():
    generator = np.random.default_rng(0)
    points, cloud = generator.normal(size=(100, 3)), generator.normal(size=(3001, 3)).round(1)
    expected = KDTree(cloud).query(points)[0]
    assert clearances(bx.Scene([bx.PointCloud(cloud)]), points) == pytest.approx(expected, abs=2e-4)
    soup = generator.normal(size=(60, 3, 3))
    soup[0, 2], soup[1, 1:] = soup[0, :2].mean(axis=0), soup[1, 0]  # a segment and a point
    expected = [
        np.nanmin(
            np.linalg.norm(trimesh.triangles.closest_point(soup, np.tile(p, (60, 1))) - p, axis=1)
        )
        for p in points
    ]
    mesh = bx.Mesh(soup.reshape(-1, 3), np.arange(180).reshape(-1, 3))
    assert clearances(bx.Scene([mesh]), points) == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("kind", ["box", "cylinder", "capsule", "plane"])
def test_contact_gradients_match_finite_differences(kind, tmp_path):
    robot = bx.Robot.from_urdf(*write_arm(tmp_path), floating=True)
    pose = np.r_[0.1, 0, 0, 0.1, -0.1, 0.1, np.sqrt(0.97), START]
    sizes = {"box": {"size": (0.1, 0.2, 0.1)}, "plane": {"normal": (-1, 2, 0)}}.get(
        kind, {"radius": 0.05, "height": 0.2}
    )
    obstacle = {
        "type": kind,
        "position": (0.7, -0.6, 0.3),
        "quaternion_xyzw": (1, 2, 3, 9),
        **sizes,
    }
    world = CollisionChecker(robot, bx.Scene([shape(obstacle)]), pose[None]).world
    world = world._replace(model=world.model._replace(pairs=world.model.pairs[:0]))

    def linearised(pose):
        points, ends = np.tile(pose, (4, 1)), np.array([0.0, 1.0])
        table, gradients, _ = contact_rows(
            world, even_basis(1).pieces, points, ends[:1], ends, 9.0, 1.0
        )
        return -table[:, LOWER], gradients[:, 0]

    numerical = [
        (linearised(pose + step)[0] - linearised(pose - step)[0]) / 2e-3
        for step in 1e-3 * np.eye(14)
    ]
    assert len(linearised(pose)[0]) == 7
    assert linearised(pose)[1] == pytest.approx(np.transpose(numerical), abs=5e-3)


@pytest.mark.parametrize("seed", range(10))
def test_the_proof_finds_a_speck_that_sampling_misses(seed):
    generator = np.random.default_rng(seed)
    chain, poses = bx.Robot.planar_chain(3), np.array([[0, 0.1, 0.1], [3, 0.1, 0.1]])
    inner = poses + np.outer(generator.uniform(0, 5 / 3, 2) * (1, -1), (1, 0, 0))
    path = Path(even_basis(1), np.array([poses[0], *inner, poses[1]]), 3)
    outermost = chain.tree.frames(poses[0])[2] @ np.r_[chain.sphere_centres[-1], 1]
    reach, angle = np.hypot(*outermost[:2]) + chain.sphere_radii[-1], generator.uniform(0.5, 2.5)
    for gap in (-1e-6, 5e-5):
        speck = bx.PointCloud([(reach + gap) * np.array([np.cos(angle), np.sin(angle), 0])])
        collisions = CollisionChecker(chain, bx.Scene([speck]), poses)
        assert (collisions.first_unproven(path, 0, 1, Deadline(60)) is None) == (gap > 0)


def test_the_collision_kernel_is_vectorised():
    import numba

    from brachis.collision.collide import collide

    poses = np.zeros((1, 3))
    world = CollisionChecker(POINT, bx.Scene(), poses).world
    uncached = numba.njit(collide.py_func)
    uncached(world, 0.0, 0)
    assert "fmul contract <16 x float>" in uncached.inspect_llvm(uncached.signatures[0])


@pytest.mark.parametrize("seed", range(12))
def test_no_pair_of_spheres_approaches_faster_than_its_levers_say(seed, tmp_path):
    generator = np.random.default_rng(seed)
    robot, judge, _ = stress_arms.random_robot(generator, tmp_path)
    poses = generator.uniform(robot.lower, robot.upper, (2, 200, len(robot.names)))
    poses[1] = np.where(generator.random(poses[1].shape) < 0.7, poses[0], poses[1])
    poses[1] = poses[0] + (poses[1] - poses[0]) * generator.choice([1e-3, 1], (200, 1))
    model = CollisionChecker(robot, bx.Scene(), poses[0]).world.model
    names = np.array(robot.tree.link_names)[model.parts["link"]]
    frames = judge.joint_frames(poses.reshape(400, -1))[:, judge.carriers, :3]
    centres, links = np.matvec(frames, judge.centres), np.array(judge.links)
    for (a, b), levers in zip(names[model.pairs], model.levers[len(names) :], strict=True):
        apart = np.linalg.norm(centres[:, links == a, None] - centres[:, None, links == b], axis=-1)
        change = np.abs(apart[200:] - apart[:200]).max(axis=(1, 2))
        assert (change <= np.abs(poses[1] - poses[0]) @ levers * (1 + 1e-5) + 1e-9).all()
