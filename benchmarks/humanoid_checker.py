"""An independent judge of legged plans on a floor at z = 0, by Pinocchio, coal and SciPy.

It reads only poses from the plan, and takes velocities and accelerations by finite differences.
"""

from itertools import combinations

import coal
import numpy as np
import pinocchio as pin
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

NUDGE = 1e-4  # seconds
SOLE = 0.002  # metres above a foot's lowest point that belong to its sole
BEARING = 0.05  # the share of the weight below which a zero-moment point means nothing
FRICTION_EDGES = np.linspace(0, 2 * np.pi, 8, endpoint=False)


class Judge:
    """One robot, from its URDF. Pairs of meshes that touch at the pose `standing` are left out."""

    def __init__(self, urdf, packages, names, standing):
        self.model = model = pin.buildModelFromUrdf(str(urdf), pin.JointModelFreeFlyer())
        self.data, self.weight = model.createData(), 9.81 * pin.computeTotalMass(model)
        self.order = [*range(7), *(names.index(name) for name in list(model.names)[2:])]
        self.shapes = pin.buildGeomFromUrdf(
            model, str(urdf), pin.COLLISION, package_dirs=[str(packages)]
        )
        self.parts = list(self.shapes.geometryObjects)
        self.hulls = [_hull(part.geometry) for part in self.parts]
        places = self._places(standing[self.order])
        self.pairs = [
            (a, b)
            for a, b in combinations(range(len(self.parts)), 2)
            if self.parts[a].parentJoint != self.parts[b].parentJoint
            and not _touch(self.parts[a].geometry, places[a], self.parts[b].geometry, places[b])
        ]

    def measure(self, trajectory, contacts, boxes=(), friction=0.7, spacing=0.01):
        """The worst of each figure over the motion.

        `contacts` are (link, first, last) in seconds, and `boxes` upright (size, position).
        """
        model, data = self.model, self.data
        times = np.arange(spacing / 3, trajectory.times[-1] - NUDGE, spacing)
        before, poses, after = (trajectory.at(times + h)[:, self.order] for h in (-NUDGE, 0, NUDGE))
        worst = dict.fromkeys(["slip", "sink", "speed", "effort", "collisions"], 0.0)
        worst |= {"margin": np.inf, "range": np.inf}
        tracks, flight = {contact: [] for contact in contacts}, []
        for time, *around in zip(times, before, poses, after, strict=True):
            pose = around[1]
            back, ahead = (pin.difference(model, pose, other) / NUDGE for other in around[::2])
            velocity, acceleration = (ahead - back) / 2, (ahead + back) / NUDGE
            efforts = pin.rnea(model, data, pose, velocity, acceleration).copy()
            places = self._places(pose)
            points = [_placed(*pair) for pair in zip(self.hulls, places, strict=True)]
            soles = {}
            for contact in (c for c in contacts if c[1] <= time <= c[2]):
                joint = model.frames[model.getFrameId(contact[0])].parentJoint
                own = [
                    p
                    for p, part in zip(points, self.parts, strict=True)
                    if part.parentJoint == joint
                ]
                foot = np.concatenate(own)
                tracks[contact].append(foot)
                sole = foot[foot[:, 2] < foot[:, 2].min() + SOLE]
                soles[joint] = sole[ConvexHull(sole[:, :2]).vertices]
            lowest = min(own[:, 2].min() for own in points)
            wrench = data.oMi[1].act(pin.Force(efforts[:6]))
            if soles and wrench.linear[2] > BEARING * self.weight:
                worst["margin"] = min(
                    worst["margin"], _margin(wrench, np.concatenate([*soles.values()]))
                )
            now = {
                "sink": -lowest,
                "speed": np.abs(velocity[6:] / model.velocityLimit[6:]).max(),
                "effort": self._effort(pose, efforts, soles, friction, wrench.linear[2]),
                "collisions": worst["collisions"] + self._collides(places, points, boxes),
            }
            worst |= {key: max(worst[key], value) for key, value in now.items()}
            room = np.minimum(pose - model.lowerPositionLimit, model.upperPositionLimit - pose)
            worst["range"] = min(worst["range"], room[7:].min())
            if not soles:
                spin = pin.computeCentroidalMomentum(model, data, pose, velocity).angular.copy()
                flight.append([time, lowest, *pin.centerOfMass(model, data, pose), *spin])
        slips = [np.linalg.norm(np.ptp(track, axis=0), axis=1).max() for track in tracks.values()]
        return worst | {"slip": max(slips)} | self._flight(np.array(flight), trajectory, contacts)

    def _flight(self, flight, trajectory, contacts):
        """Of one flight: how high the mass centre and the soles go, and the strays from physics."""
        if not len(flight):
            return {}
        times, centres = flight[:, 0], flight[:, 2:5]
        takeoff = trajectory.at(max(last for _, _, last in contacts if last < times[0]))
        straight = centres + np.outer(times**2, (0, 0, 9.81 / 2))
        fitted = np.vander(times, 2) @ np.polyfit(times, straight, 1)
        return {
            "rise": centres[:, 2].max()
            - pin.centerOfMass(self.model, self.data, takeoff[self.order])[2],
            "clearance": flight[:, 1].max(),
            "stray": np.abs(straight - fitted).max(),
            "spin": np.ptp(flight[:, 5:], axis=0).max(),
        }

    def _places(self, pose):
        pin.forwardKinematics(self.model, self.data, pose)
        return [self.data.oMi[part.parentJoint] * part.placement for part in self.parts]

    def _collides(self, places, points, boxes):
        solids = [part.geometry for part in self.parts]
        low, high = (np.array([end(own, axis=0) for own in points]) for end in (np.min, np.max))
        near = (low[:, None] <= high + 0.02).all(axis=2)
        near &= near.T
        return any(
            near[a, b] and _touch(solids[a], places[a], solids[b], places[b]) for a, b in self.pairs
        ) or any(
            _touch(solid, place, coal.Box(*size), pin.SE3(np.eye(3), np.array(position, float)))
            for size, position in boxes
            for solid, place in zip(solids, places, strict=True)
        )

    def _effort(self, pose, needed, soles, friction, push):
        """The least peak share of the effort limits, over all forces that the soles can supply.

        Infinite if there are none. Where the robot bears next to nothing on the floor, the base
        may be left with 1% of its weight.
        """
        model, data = self.model, self.data
        pin.computeJointJacobians(model, data, pose)
        edges = np.c_[
            friction * np.cos(FRICTION_EDGES), friction * np.sin(FRICTION_EDGES), np.ones(8)
        ]
        columns = [np.zeros((1, model.nv))]
        for joint, corners in soles.items():
            twist = pin.getJointJacobian(model, data, joint, pin.WORLD)
            columns += [np.c_[edges, np.cross(corner, edges)] @ twist for corner in corners]
        supply, limits = np.concatenate(columns).T, model.effortLimit[6:]
        slack = (
            0.01 * self.weight * np.repeat([1, 0.1], 3) * (push < 2 * BEARING * self.weight) + 1e-6
        )
        peak = np.r_[np.zeros(6), -limits][:, None]
        room = np.r_[slack, 0 * limits]
        found = linprog(
            np.r_[np.zeros(supply.shape[1]), 1],
            np.block([[supply, peak], [-supply, peak]]),
            np.r_[room + needed, room - needed],
        )
        return found.fun if found.success else np.inf


def _hull(geometry):
    """Balls (V, 4) with a solid's convex hull."""
    if isinstance(geometry, coal.Sphere):
        return np.array([[0, 0, 0, geometry.radius]])
    if isinstance(geometry, coal.Box):
        points = (np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1) * geometry.halfSide
    elif isinstance(geometry, coal.Cylinder):
        rim = geometry.radius * np.exp(2j * np.pi * np.arange(32) / 32)
        points = [(z.real, z.imag, end * geometry.halfLength) for z in rim for end in (-1, 1)]
    else:
        points = geometry.vertices()[ConvexHull(geometry.vertices()).vertices]
    return np.c_[points, np.zeros(len(points))]


def _placed(balls, place):
    """The lowest point of each ball, in the world."""
    return balls[:, :3] @ place.rotation.T + place.translation - np.outer(balls[:, 3], (0, 0, 1))


def _touch(first, here, second, there):
    here, there = (coal.Transform3s(place.rotation, place.translation) for place in (here, there))
    return (
        coal.collide(first, here, second, there, coal.CollisionRequest(), coal.CollisionResult())
        > 0
    )


def _margin(wrench, corners):
    """Metres by which the zero-moment point of a wrench about the origin is inside their hull."""
    point = np.array([-wrench.angular[1], wrench.angular[0]]) / wrench.linear[2]
    return -(ConvexHull(corners[:, :2]).equations @ np.append(point, 1)).max()
