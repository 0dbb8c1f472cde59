"""Every robot in example-robot-data: how fast it loads, and which poses it refuses, beside coal.

python -m benchmarks.stock_robots            all of them
python -m benchmarks.stock_robots g1 talos   those whose file names hold these words
"""

import os
import sys
import sysconfig
import tempfile
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np

import brachis as bx
from benchmarks.common import table

POSES, CLEAR = 100, 0.001
SHARE = Path(sysconfig.get_path("purelib")) / "cmeel.prefix" / "share"
STOCK = SHARE / "example-robot-data" / "robots"
FILES = {
    "Panda": ("panda_description/urdf/panda.urdf", "panda_description/srdf/panda.srdf"),
    "UR5": ("ur_description/urdf/ur5_robot.urdf", "ur_description/srdf/ur5.srdf"),
    "Romeo": ("romeo_description/urdf/romeo.urdf", "romeo_description/srdf/romeo.srdf"),
    "G1": ("g1_description/urdf/g1_29dof_rev_1_0.urdf", None),
}


def files(name):
    """A robot's URDF and SRDF."""
    return [file and STOCK / file for file in FILES[name]]


class Coal:
    """A robot's collision geometry as Pinocchio reads it, for the pairs that the robot checks."""

    def __init__(self, urdf, robot):
        import pinocchio as pin

        model, self.robot = pin.buildModelFromUrdf(str(urdf)), robot
        folders = [str(SHARE), str(urdf.parent)]
        self.geometry = pin.buildGeomFromUrdf(model, str(urdf), pin.COLLISION, package_dirs=folders)
        read = {}
        for part in self.geometry.geometryObjects:
            link = model.frames[part.parentFrame]
            place = link.placement.actInv(part.placement).homogeneous
            read.setdefault(link.name, []).append((part.geometry, place))
        self.parts = [read[solid.link].pop(0) for solid in robot.solids]
        self.links = np.array([robot.tree.index(solid.link) for solid in robot.solids])
        self.pairs = [
            pair
            for links in robot.collision_pairs
            for pair in product(*(np.flatnonzero(self.links == link) for link in links))
            if pair not in robot.joined
        ]

    def touches(self, pose, margin):
        """Whether two solids come within `margin` of each other."""
        import coal

        frames, request = self.robot.tree.frames(pose)[self.links], coal.CollisionRequest()
        request.security_margin = margin
        placed = [
            (solid, coal.Transform3s((frame @ place)[:3, :3], (frame @ place)[:3, 3]))
            for frame, (solid, place) in zip(frames, self.parts, strict=True)
        ]
        return any(
            coal.collide(*placed[a], *placed[b], request, coal.CollisionResult())
            for a, b in self.pairs
        )


def poses_of(robot, count):
    """The named poses, then some that stray ever farther from the neutral one."""
    lower, upper = robot.lower.clip(-np.pi, None), robot.upper.clip(None, np.pi)
    random = np.random.default_rng(0).uniform(lower, np.maximum(lower, upper), (count, len(lower)))
    neutral = np.zeros(len(lower)).clip(robot.lower, robot.upper)
    strayed = neutral + np.sqrt(np.linspace(0, 1, count))[:, None] * (random - neutral)
    return np.vstack([*robot.states.values(), strayed])


def verdicts(urdf, robot, count=POSES):
    """The counts of free poses, of those refused, of colliding poses, and of those accepted."""
    from brachis.collision.checker import CollisionChecker

    judge, poses = Coal(urdf, robot), poses_of(robot, count)
    refused = CollisionChecker(robot, bx.Scene(), poses).colliding(poses)
    free = np.array([not judge.touches(pose, CLEAR) for pose in poses])
    colliding = np.array(
        [not ok and judge.touches(pose, 0) for pose, ok in zip(poses, free, strict=True)]
    )
    return [int(x.sum()) for x in (free, free & refused, colliding, colliding & ~refused)]


def spheres_of(robot, link):
    """Centres (S, 3) and radii (S,)."""
    own = robot.sphere_links == robot.tree.index(link)
    return robot.sphere_centres[own], robot.sphere_radii[own]


def exposure(triangles, centres, radii, count=20_000):
    """How far the worst of the corners, and of random points on the triangles, lies outside."""
    random = np.random.default_rng(0)
    picked = triangles[random.integers(len(triangles), size=count)]
    inner = np.einsum("nk,nkd->nd", random.dirichlet(np.ones(3), count), picked)
    points = np.r_[triangles.reshape(-1, 3), inner]
    return (np.linalg.norm(points[:, None] - centres, axis=2) - radii).min(axis=1).max()


def loaded(urdf, srdf=None):
    """The robot, and the processor's seconds that it took."""
    began = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        robot = bx.Robot.from_urdf(urdf, srdf, packages=[SHARE], ignore_visuals=True)
    return robot, time.process_time() - began


def main(words=()):
    rows, left_out = [], []
    with tempfile.TemporaryDirectory() as caches:
        os.environ["BRACHIS_CACHE"] = caches
        loaded(files("UR5")[0])  # for the imports and the kernels
        for index, urdf in enumerate(sorted(STOCK.rglob("*.urdf"))):
            if words and not any(word in urdf.name for word in words):
                continue
            os.environ["BRACHIS_CACHE"] = f"{caches}/{index}"
            try:
                robot, first = loaded(urdf)
                if robot.solids:
                    rows.append([urdf.stem, first, loaded(urdf)[1], *verdicts(urdf, robot)])
                    # Where some links overlap in every pose, only an SRDF leaves any free.
                    srdfs = sorted(
                        urdf.parents[1].glob("srdf/*.srdf"), key=lambda srdf: srdf.stem != urdf.stem
                    )
                    if srdfs and not rows[-1][3]:
                        rows[-1][0] += f", {srdfs[0].name}"
                        rows[-1][3:] = verdicts(urdf, loaded(urdf, srdfs[0])[0])
            except (bx.BrachisError, ValueError) as error:
                left_out.append(f"{urdf.name}: {error}")
    totals = np.array([row[3:] for row in rows]).sum(axis=0).tolist()
    header = ["Robot", "First load, s", "Cached, s", "Free", "Refused", "Colliding", "Accepted"]
    table("Stock robots", header, [*rows, [f"All {len(rows)}", "", "", *totals]])
    print("\n".join(["\nLeft out:", *left_out]))


if __name__ == "__main__":
    main(sys.argv[1:])
