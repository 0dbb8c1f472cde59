"""An independent judge of robot plans. It uses Pinocchio, coal and NumPy, and nothing of brachis.

A trajectory is clean if its own curve, sampled at most 0.005 rad apart, has no penetration in
float64 against the obstacles or itself, stays inside position and velocity limits, and begins
and ends on the poses asked for. Self-collision covers all geometry on different rigid bodies
that the SRDF does not disable.
"""

from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import coal
import numpy as np
import pinocchio as pin

SPACING = 0.005
POSITION_TOLERANCE = 1e-5
END_TOLERANCE = 1e-9
POSES_AT_ONCE = 512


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


def distance(obstacle, points):
    """From points (..., 3) to a solid, and zero or less inside it.

    An obstacle is a dictionary with a `type`, its sizes, `position` and `quaternion_xyzw`.
    """
    rotation, position = _placement(obstacle)
    local, kind = (points - position) @ rotation, obstacle["type"]
    if kind == "cloud":
        from scipy.spatial import KDTree

        return KDTree(obstacle["points"]).query(local)[0] - obstacle.get("radius", 0)
    if kind == "plane":
        return local @ obstacle["normal"] / np.linalg.norm(obstacle["normal"])
    if kind in ("sphere", "capsule"):
        half = obstacle.get("height", 0) / 2
        local[..., 2] -= local[..., 2].clip(-half, half)
        return np.linalg.norm(local, axis=-1) - obstacle["radius"]
    if kind == "box":
        beyond = np.abs(local) - np.divide(obstacle["size"], 2)
    else:
        across = np.hypot(local[..., 0], local[..., 1]) - obstacle["radius"]
        beyond = np.stack([across, np.abs(local[..., 2]) - obstacle["height"] / 2], axis=-1)
    return np.linalg.norm(np.maximum(beyond, 0), axis=-1)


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

    def fault(self, trajectory, start, goal, obstacles):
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
        return self.contact(poses, obstacles)

    def contact(self, poses, obstacles, margin=0.0):
        """Two things that come nearer than `margin` at one of `poses` (N, D), or None."""
        for first in range(0, len(poses), POSES_AT_ONCE):
            frames = self.joint_frames(poses[first : first + POSES_AT_ONCE])
            centres = np.einsum("nsij,sj->nsi", frames[:, self.carriers, :3], self.centres)
            found = self._with_obstacles(frames, centres, obstacles, margin)
            if found := found or self._with_itself(frames, centres, margin):
                return found
        return None

    def joint_frames(self, poses):
        """Poses (N, D) to the frames (N, J, 4, 4) of all Pinocchio's joints."""
        frames, configuration = np.empty((len(poses), self.model.njoints, 4, 4)), self.rest.copy()
        placements = self.data.oMi
        for index, pose in enumerate(poses):
            configuration[self.columns] = pose
            pin.forwardKinematics(self.model, self.data, configuration)
            frames[index] = [placement.homogeneous for placement in placements]
        return frames

    def _swept(self, centres):
        """For each part, one ball round all the places that it takes."""
        middles = centres.mean(axis=0)
        return middles, np.linalg.norm(centres - middles, axis=-1).max(axis=0) + self.radii

    def _with_obstacles(self, frames, centres, obstacles, margin):
        middles, reaches = self._swept(centres)
        for number, obstacle in enumerate(obstacles):
            near = np.flatnonzero(distance(obstacle, middles) <= reaches + margin)
            close = distance(obstacle, centres[:, near]) < self.radii[near] + margin
            for pose, part in zip(*close.nonzero(), strict=True):
                part = near[part]
                if self.spheres[part] or _collide(
                    self.placed(frames[pose], part),
                    (_solid(obstacle), coal.Transform3s(*_placement(obstacle))),
                    margin,
                ):
                    return f"{self.links[part]} touches obstacle {number}"
        return None

    def _with_itself(self, frames, centres, margin):
        middles, reaches = self._swept(centres)
        a, b = self.pairs.T
        near = np.linalg.norm(middles[a] - middles[b], axis=1) <= reaches[a] + reaches[b] + margin
        a, b = a[near], b[near]
        apart = centres[:, a] - centres[:, b]
        close = (
            np.einsum("npi,npi->np", apart, apart) < (self.radii[a] + self.radii[b] + margin) ** 2
        )
        for pose, pair in zip(*close.nonzero(), strict=True):
            parts = [a[pair], b[pair]]
            if self.spheres[parts].all() or _collide(
                *(self.placed(frames[pose], part) for part in parts), margin
            ):
                return f"{self.links[parts[0]]} touches {self.links[parts[1]]}"
        return None

    def placed(self, frames, part):
        frame = frames[self.carriers[part]] @ self.offsets[part]
        return self.parts[part].geometry, coal.Transform3s(frame[:3, :3], frame[:3, 3])


def _collide(first, second, margin):
    request = coal.CollisionRequest()
    request.security_margin = margin
    return coal.collide(*first, *second, request, coal.CollisionResult()) > 0
