"""VAMP's RRT-Connect and simplifier, at the settings of its own MotionBenchMaker script."""

from importlib.util import find_spec

import numpy as np
from scipy.spatial.transform import Rotation

INSTALLED = find_spec("vamp") is not None


def environment(problem):
    """VAMP has capsules for cylinders, and boxes where a capsule would block the grasp."""
    import vamp

    world = vamp.Environment()
    for each in problem.obstacles:
        place = each["position"]
        turn = (
            Rotation.from_quat(each.get("quaternion_xyzw", (0, 0, 0, 1))).as_euler("xyz").tolist()
        )
        if each["type"] == "sphere":
            world.add_sphere(vamp.Sphere(place, each["radius"]))
        elif each["type"] == "box":
            world.add_cuboid(vamp.Cuboid(place, turn, [side / 2 for side in each["size"]]))
        elif problem.name.startswith("box"):
            halves = [each["radius"], each["radius"], each["height"] / 2]
            world.add_cuboid(vamp.Cuboid(place, turn, halves))
        else:
            world.add_capsule(vamp.Cylinder(place, turn, each["radius"], each["height"]))
    return world


def planner(name):
    """A function that prepares a problem, and returns the call to time. That gives a path."""
    import vamp

    robot, search, settings, simplifying = vamp.configure_robot_and_planner_with_kwargs(
        name, "rrtc"
    )
    sampler = robot.halton()

    def prepare(problem):
        world, start, goal = environment(problem), problem.start.tolist(), problem.goal.tolist()
        sampler.reset()

        def solve():
            found = search(start, goal, world, settings, sampler)
            if not found.solved:
                return None
            return robot.simplify(found.path, world, simplifying, sampler), problem

        return solve

    return prepare


def corners(result, problem):
    """(N, D), from what the timed call gave. Its ends are only rounded to float32."""
    poses = np.array(result.path.numpy(), float)
    poses[[0, -1]] = problem.start, problem.goal
    return poses
