"""Random plans for mesh robots, each judged by coal. A third start or end with under 2 mm of room.

python -m benchmarks.mesh_plans                  200 plans
python -m benchmarks.mesh_plans --plans 100000   about an hour
"""

import argparse
import time
from itertools import count

import coal
import numpy as np
import pinocchio as pin
import trimesh

import brachis as bx
from benchmarks import checker, stock_robots
from benchmarks.common import table
from benchmarks.robots import FINGERS

OBSTACLES, TIGHT = 4, (5e-5, 2e-3)
RING = trimesh.creation.torus(0.1, 0.03, major_sections=10, minor_sections=5)


def random_solid(generator):
    """The same solid for coal, and as a function that places it for brachis."""
    a, b, c = generator.uniform(0.01, 0.25, 3)
    kind = generator.integers(4)
    if kind == 0:
        return coal.Box(a, b, c), lambda **place: bx.Box((a, b, c), **place)
    if kind == 1:
        return coal.Cylinder(a / 2, b), lambda **place: bx.Cylinder(a / 2, b, **place)
    if kind == 2:
        return coal.Sphere(a / 2), lambda **place: bx.Sphere(a / 2, **place)
    vertices, mesh = np.array(RING.vertices) * 6 * a, coal.BVHModelOBBRSS()
    mesh.beginModel(len(RING.faces), len(vertices))
    mesh.addVertices(vertices)
    mesh.addTriangles(np.array(RING.faces))
    mesh.endModel()
    return mesh, lambda **place: bx.Mesh(vertices, RING.faces, **place)


class Cell:
    """A robot among obstacles, for Pinocchio and coal."""

    def __init__(self, judge):
        self.judge, self.geometry, self.shapes = judge, judge.geometry.copy(), []
        for a, b in judge.pairs.tolist():
            self.geometry.addCollisionPair(pin.CollisionPair(a, b))

    def add(self, solid, placed, place):
        index = self.geometry.addGeometryObject(
            pin.GeometryObject(f"obstacle {len(self.shapes)}", 0, 0, place, solid)
        )
        for part in range(len(self.judge.parts)):
            self.geometry.addCollisionPair(pin.CollisionPair(part, index))
        turn = pin.Quaternion(place.rotation).coeffs()
        self.shapes.append(placed(position=place.translation, quaternion_xyzw=turn))

    def collides(self, poses):
        judge, data = self.judge, self.geometry.createData()
        configurations = np.tile(judge.rest, (len(poses), 1))
        configurations[:, judge.columns] = poses
        return any(
            pin.computeCollisions(judge.model, judge.data, self.geometry, data, pose, True)
            for pose in configurations
        )


def nearest(judge, pose, solid, place):
    """The distance from the robot to a solid, and the unit vector along it."""
    frames, found = judge.joint_frames(pose[None])[0], []
    other = solid, coal.Transform3s(place.rotation, place.translation)
    for part in range(len(judge.parts)):
        result = coal.DistanceResult()
        gap = coal.distance(*judge.placed(frames, part), *other, coal.DistanceRequest(), result)
        found.append((gap, result.getNearestPoint2() - result.getNearestPoint1()))
    gap, along = min(found, key=lambda each: each[0])
    return gap, along / max(np.linalg.norm(along), 1e-12)


def problem(judge, generator, tight):
    """Free ends among obstacles near the line between them; or None."""
    start = generator.uniform(judge.lower.clip(-np.pi), judge.upper.clip(None, np.pi))
    goal = (start + generator.normal(0, 0.6, len(start))).clip(judge.lower, judge.upper)
    cell, ends = Cell(judge), np.array([start, goal])
    for index in range(OBSTACLES):
        solid, placed = random_solid(generator)
        close = tight and index == 0
        pose = start + (generator.integers(2) if close else generator.random()) * (goal - start)
        link = judge.joint_frames(pose[None])[0, generator.integers(3, len(start) + 1), :3, 3]
        turn = pin.Quaternion(generator.normal(size=4)).normalized().matrix()
        place = pin.SE3(turn, link + generator.normal(0, 0.2, 3))
        if close:
            gap, along = nearest(judge, pose, solid, place)
            place.translation = place.translation - along * (gap - generator.uniform(*TIGHT))
            if not TIGHT[0] < nearest(judge, pose, solid, place)[0] < TIGHT[1]:
                return None
        cell.add(solid, placed, place)
    return None if cell.collides(ends) else (ends, cell)


def robots():
    joints = [f"panda_joint{number}" for number in range(1, 8)]
    for name, planned, locked in (("Panda", joints, FINGERS), ("UR5", None, {})):
        urdf, srdf = stock_robots.files(name)
        leaders = dict(list(locked.items())[:1])
        robot = bx.Robot.from_urdf(urdf, srdf, joints=planned, locked=leaders)
        yield name, robot, checker.Checker(urdf, srdf, robot.names, locked, [stock_robots.SHARE])


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--plans", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=np.inf, help="stop after so long")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    cases, generator = list(robots()), np.random.default_rng(options.seed)
    rows = {(name, tight): [0, 0, 0, 0] for name, *_ in cases for tight in (False, True)}
    done, until = 0, time.monotonic() + options.seconds
    for seed in count():
        if done == options.plans or time.monotonic() > until:
            break
        (name, robot, judge), tight = cases[done % len(cases)], done % 3 == 0
        if not (made := problem(judge, generator, tight)):
            continue
        (ends, cell), row = made, rows[name, tight]
        try:
            plan = bx.plan(
                *ends, body=robot, scene=bx.Scene(cell.shapes), time_limit=0.1, seed=seed
            )
        except bx.PlanningError as error:
            row[2 if error.reason.name.endswith("IN_COLLISION") else 3] += 1
            continue
        row[0], done = row[0] + 1, done + 1
        row[1] += cell.collides(checker.sampled(plan.trajectory)[1])
    header = ["Robot", "Under 2 mm", "Plans", "Colliding", "Ends refused", "Not solved in 0.1 s"]
    listed = [[name, "yes" if tight else "no", *row] for (name, tight), row in rows.items()]
    table("Plans on mesh robots", header, listed)


if __name__ == "__main__":
    main()
