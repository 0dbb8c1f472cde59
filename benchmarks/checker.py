"""An independent judge of robot plans. It uses Pinocchio, coal and loops of its own, no brachis.

A trajectory is clean if its own curve, sampled at most 0.005 rad apart, has no penetration in
float64 against the obstacles or itself, stays inside position and velocity limits, and begins
and ends on the poses asked for. Self-collision covers all geometry on different rigid bodies
that the SRDF does not disable.
"""

from functools import partial
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import coal
import numpy as np
import pinocchio as pin

from benchmarks import checker_kernels as kernels

SPACING = 0.005
POSITION_TOLERANCE = 1e-5
END_TOLERANCE = 1e-9


def sampled(trajectory):
    """Times (N,) and poses (N, D) on the curve, no further apart than SPACING."""
    times = np.asarray(trajectory.times)
    splits = np.full(len(times) - 1, 4)
    while True:
        parts = [np.arange(count) / count + piece for piece, count in enumerate(splits)]
        dense = np.interp(np.concatenate([*parts, [len(splits)]]), np.arange(len(times)), times)
        poses = trajectory.at(dense)
        steps = np.linalg.norm(np.diff(poses, axis=0), axis=1)
        longest = np.maximum.reduceat(steps, np.cumsum(splits) - splits)
        if not (longest > SPACING).any():
            return dense, poses
        splits = np.ceil(splits * np.maximum(longest / SPACING * 1.02, 1)).astype(int)


def length(trajectory):
    """The curve's Euclidean length in joint space."""
    return float(np.linalg.norm(np.diff(sampled(trajectory)[1], axis=0), axis=1).sum())


def _placement(obstacle):
    turn = pin.Quaternion(np.array(obstacle.get("quaternion_xyzw", (0, 0, 0, 1)), float))
    return turn.normalized().matrix(), np.array(obstacle.get("position", (0, 0, 0)), float)


def _packed(obstacle):
    """A solid as the kernels take it."""
    rotation, position = _placement(obstacle)
    kind, radius = obstacle["type"], obstacle.get("radius", 0)
    if kind == "plane":
        sizes = kernels.PLANE, *obstacle["normal"] / np.linalg.norm(obstacle["normal"])
    elif kind == "box":
        sizes = kernels.BOX, *np.divide(obstacle["size"], 2)
    else:
        rod = kernels.CYLINDER if kind == "cylinder" else kernels.CAPSULE
        sizes = rod, radius, radius, obstacle.get("height", 0) / 2
    return np.concatenate([sizes, position, rotation.T.ravel()])


class Solids(list):
    """Obstacles that are packed once, for many checks."""

    def __init__(self, obstacles):
        super().__init__(obstacles)
        self.clouds = [at for at, each in enumerate(self) if each["type"] == "cloud"]
        self.numbers = [at for at in range(len(self)) if at not in self.clouds]
        self.table = np.array([_packed(self[at]) for at in self.numbers]).reshape(-1, 16)


def distance(obstacle, points):
    """From points (..., 3) to a solid, and zero or less inside it.

    An obstacle is a dictionary with a `type`, its sizes, `position` and `quaternion_xyzw`.
    """
    if obstacle["type"] == "cloud":
        from scipy.spatial import KDTree

        rotation, position = _placement(obstacle)
        local = (points - position) @ rotation
        return KDTree(obstacle["points"]).query(local)[0] - obstacle.get("radius", 0)
    flat = np.array(points, float, order="C").reshape(-1, 3)
    return kernels.distances(_packed(obstacle), flat).reshape(np.shape(points)[:-1])


def _solid(obstacle):
    if obstacle["type"] == "box":
        return coal.Box(*obstacle["size"])
    if obstacle["type"] == "sphere":
        return coal.Sphere(obstacle["radius"])
    if obstacle["type"] == "plane":
        return coal.Halfspace(np.array(obstacle["normal"], float), 0)
    rod = {"cylinder": coal.Cylinder, "capsule": coal.Capsule}[obstacle["type"]]
    return rod(obstacle["radius"], obstacle["height"])


class Checker:
    """A robot as Pinocchio reads it. Joints not in `joints` stay at zero, or as `locked`."""

    def __init__(self, urdf, srdf, joints, locked=None, packages=()):
        self.model = model = pin.buildModelFromUrdf(str(urdf))
        folders = [str(folder) for folder in (*packages, Path(urdf).parent)]
        self.geometry = pin.buildGeomFromUrdf(model, str(urdf), pin.COLLISION, package_dirs=folders)
        self.parts = list(self.geometry.geometryObjects)
        self.data, self.joints = model.createData(), list(joints)
        moving = [model.joints[model.getJointId(name)] for name in joints]
        if any(joint.nq != 1 for joint in moving):
            raise ValueError("The checker takes revolute and prismatic joints only.")
        self.columns = [joint.idx_q for joint in moving]
        self.rest = pin.neutral(model)
        for name, value in (locked or {}).items():
            self.rest[model.joints[model.getJointId(name)].idx_q] = value
        self.lower = model.lowerPositionLimit[self.columns]
        self.upper = model.upperPositionLimit[self.columns]
        self.velocities = model.velocityLimit[[joint.idx_v for joint in moving]]
        self._moving = [joint.id for joint in moving]
        self._values = np.array(
            [0, *(self.rest[j.idx_q] * (j.nq == 1) for j in list(model.joints)[1:])]
        )
        pin.forwardKinematics(model, self.data, self.rest)
        twists = [
            np.zeros(6),
            *(np.reshape(j.S, (6, -1))[:, 0] for j in list(self.data.joints)[1:]),
        ]
        placements = [each.homogeneous for each in model.jointPlacements]
        self._chain = np.array(list(model.parents)), np.array(placements), np.array(twists)

        self.links = [model.frames[part.parentFrame].name for part in self.parts]
        self.carriers = np.array([part.parentJoint for part in self.parts])
        self.offsets = np.array([part.placement.homogeneous for part in self.parts])
        self.spheres = np.array([isinstance(part.geometry, coal.Sphere) for part in self.parts])
        self.centres, self.radii = map(np.array, zip(*map(self._ball, self.parts), strict=True))
        bodies = [
            max((j for j in model.supports[int(carrier)] if model.names[j] in joints), default=0)
            for carrier in self.carriers
        ]
        entries = ElementTree.parse(srdf).iter("disable_collisions") if srdf else ()
        disabled = {frozenset((entry.get("link1"), entry.get("link2"))) for entry in entries}
        pairs = [
            (a, b)
            for a, b in combinations(range(len(self.parts)), 2)
            if bodies[a] != bodies[b] and frozenset((self.links[a], self.links[b])) not in disabled
        ]
        self.pairs = np.array(pairs, int).reshape(-1, 2)

    @staticmethod
    def _ball(part):
        """The centre, in its joint's frame, and radius of a part or of a ball round it."""
        if isinstance(part.geometry, coal.Sphere):
            return np.append(part.placement.translation, 1), part.geometry.radius
        part.geometry.computeLocalAABB()
        centre = part.placement.act(part.geometry.aabb_center)
        return np.append(centre, 1), part.geometry.aabb_radius

    def fault(self, trajectory, start, goal, obstacles, margin=0.0):
        """What keeps a trajectory from being clean, or None."""
        times, poses = sampled(trajectory)
        if not np.isfinite(poses).all():
            return "a pose is not finite"
        if np.abs(poses[[0, -1]] - [start, goal]).max() > END_TOLERANCE:
            return "it does not begin and end where it should"
        outside = (poses < self.lower - POSITION_TOLERANCE) | (
            poses > self.upper + POSITION_TOLERANCE
        )
        if outside.any():
            return f"{self.joints[outside.any(axis=0).argmax()]} leaves its range"
        speeds = np.abs(np.diff(poses, axis=0) / np.diff(times)[:, None]).max(axis=0)
        if (fast := speeds > self.velocities * (1 + 1e-9)).any():
            return f"{self.joints[fast.argmax()]} is too fast"
        return self.contact(poses, obstacles, margin, 0.0)

    def contact(self, poses, obstacles, margin=0.0, own_margin=None):
        """Two things that come nearer than `margin` at one of `poses` (N, D), or None."""
        own_margin = margin if own_margin is None else own_margin
        return next(
            (what for _, what in self._contacts(poses, obstacles, margin, own_margin)), None
        )

    def colliding(self, poses, obstacles, margin=0.0):
        """(N,): which of `poses` touch themselves, or come within `margin` of an obstacle."""
        return np.isin(
            range(len(poses)), [n for n, _ in self._contacts(poses, obstacles, margin, 0)]
        )

    def joint_frames(self, poses):
        """Poses (N, D) to the frames (N, J, 4, 4) of all Pinocchio's joints."""
        values = np.tile(self._values, (len(poses), 1))
        values[:, self._moving] = poses
        frames = kernels.joint_frames(*self._chain, values)
        configuration = self.rest.copy()  # Pinocchio vouches for one pose of each batch
        configuration[self.columns] = poses[len(poses) // 2]
        pin.forwardKinematics(self.model, self.data, configuration)
        last = max(self._moving)
        assert np.abs(self.data.oMi[last].homogeneous - frames[len(poses) // 2, last]).max() < 1e-9
        return frames

    def _contacts(self, poses, obstacles, margin, own_margin):
        solids = obstacles if isinstance(obstacles, Solids) else Solids(obstacles)
        frames = self.joint_frames(poses)
        places = kernels.placed_centres(frames, self.carriers, self.centres)
        for number in solids.clouds:
            close = distance(solids[number], places) < self.radii + margin
            for pose, part in zip(*close.nonzero(), strict=True):
                yield pose, f"{self.links[part]} touches obstacle {number}"
        margins = float(margin), float(own_margin)
        near = kernels.near_things(places, self.radii, solids.table, self.pairs, *margins)
        for pose, part, index, other in near:
            own = partial(self.placed, frames[pose])
            if other < 0:
                obstacle = solids[number := solids.numbers[index]]
                if self.spheres[part] or _collide(
                    own(part), (_solid(obstacle), coal.Transform3s(*_placement(obstacle))), margin
                ):
                    yield pose, f"{self.links[part]} touches obstacle {number}"
            elif self.spheres[[part, other]].all() or _collide(own(part), own(other), own_margin):
                yield pose, f"{self.links[part]} touches {self.links[other]}"

    def placed(self, frames, part):
        frame = frames[self.carriers[part]] @ self.offsets[part]
        return self.parts[part].geometry, coal.Transform3s(frame[:3, :3], frame[:3, 3])


def _collide(first, second, margin):
    request = coal.CollisionRequest()
    request.security_margin = margin
    return coal.collide(*first, *second, request, coal.CollisionResult()) > 0
