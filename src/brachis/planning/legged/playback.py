"""Playing a plan in MuJoCo, where only servos and real contact hold the robot up."""

from __future__ import annotations

from typing import Any

import numpy as np

from brachis.arrays import Array, positive
from brachis.bodies.dynamics import GRAVITY
from brachis.bodies.robot import Robot
from brachis.bodies.soles import hull_balls
from brachis.collision.scene import Scene
from brachis.errors import InputError
from brachis.extras import require
from brachis.geometry.frames import frame_along
from brachis.geometry.shapes import Mesh, Plane, PointCloud
from brachis.geometry.solids import triangles
from brachis.kinematics.forward import FIXED, FLOATING, PRISMATIC
from brachis.planning.legged.posture import BASE, floating_robot
from brachis.terms.legged.stances import FEWEST_JOINTS, quaternion_of
from brachis.trajectory import Trajectory

RATE, SUBSTEPS = 200, 5  # of the controller and the log, a second; and of the physics in each
AFTERWARDS = 1.0  # seconds for which the last pose is held
# A servo gives its full effort at this error, and damps with this time constant.
SATURATION, DAMPING_SECONDS, ROTOR_INERTIA = 0.002, 0.01, 0.01
LONGEST_LEVER = 0.1  # metres: no servo is stiffer than one that holds the weight this far out
# Radians that a foot presses back: for a radian of the base's tilt, and for each m/s by which the
# centre of mass drifts from the plan.
TILT_GAIN, DRIFT_GAIN, SMOOTHING_SECONDS = 1.1, 0.15, 0.015


def simulate(
    trajectory: Trajectory, scene: Scene | None = None, friction: float = 0.7
) -> Trajectory:
    """What a floating robot does when it tries to follow a plan, and for a second after.

    Each joint has a position servo that is held to its effort limit. A controller tilts the limbs
    that touch the ground, to right the base. Links meet the scene as the convex hulls of their
    collision geometry, and pass through each other. Without a plane in the scene, the floor is at
    the robot's lowest point. Needs the extra `sim`.
    """
    mujoco, body = require("mujoco", "sim"), getattr(trajectory, "curve", None) and trajectory.body
    robot = floating_robot(
        body, "simulate plays plan.trajectory, of a robot with one floating base."
    )
    model = _specify(mujoco, robot, scene or Scene(), trajectory.positions[0], friction).compile()
    data = mujoco.MjData(model)
    drivers = [model.joint(int(joint)) for joint in model.actuator_trnid[:, 0]]
    places = np.array([0, 1, 2, 4, 5, 6, 3, *(joint.qposadr[0] for joint in drivers)])
    rates = np.array([joint.dofadr[0] for joint in drivers])

    ticks = round((trajectory.duration + AFTERWARDS) * RATE)
    fine = trajectory.times[0] + np.arange(ticks * SUBSTEPS) / (RATE * SUBSTEPS)
    times, planned = fine[::SUBSTEPS], trajectory.at(fine[::SUBSTEPS])
    # A servo damps all speed, so it is led by as much as the planned speed would hold it back.
    commands = trajectory.at(fine) + DAMPING_SECONDS * trajectory.at(fine, 1)
    frames = robot.tree.frames(planned)[..., :3, :]
    centres = np.matvec(frames[..., :3], robot.mass_centres) + frames[..., 3]
    travel = np.gradient(np.average(centres, axis=1, weights=robot.masses), times, axis=0)

    data.qpos[places] = planned[0]
    mujoco.mj_forward(model, data)
    poses, offsets = np.empty_like(planned), np.zeros(model.nu)
    for tick, period in enumerate(commands[:, BASE:].reshape(ticks, SUBSTEPS, -1)):
        poses[tick] = data.qpos[places]
        wanted = _righting(mujoco, model, data, planned[tick], travel[tick])[rates]
        offsets += (wanted - offsets) / (RATE * SMOOTHING_SECONDS)
        for command in period:
            data.ctrl = command + offsets
            mujoco.mj_step(model, data)
    return Trajectory(poses, times=times, body=robot)


def _righting(mujoco: Any, model: Any, data: Any, pose: Array, travel: Array) -> Array:
    """Changes of the joints that tilt each limb in proportion to the weight that it bears."""
    mujoco.mj_subtreeVel(model, data)
    mujoco.mj_rnePostConstraint(model, data)
    drift = data.subtree_linvel[1] - travel
    tilt = _tilt(mujoco, data.qpos[3:BASE], pose[[6, 3, 4, 5]])
    press = TILT_GAIN * tilt + DRIFT_GAIN * np.array([-drift[1], drift[0], 0])
    shares = (data.cfrc_ext[:, 5] / (GRAVITY * model.body_subtreemass[1])).clip(0, 1)
    changes, jacobian = np.zeros(model.nv), np.empty((6, model.nv))
    for body in np.flatnonzero(shares):
        mujoco.mj_jacBody(model, data, jacobian[:3], jacobian[3:], body)
        jacobian[:, :6] = 0
        if jacobian.any(axis=0).sum() < FEWEST_JOINTS:  # a point foot has no ankle to press with
            continue
        damped = jacobian @ jacobian.T + 1e-4 * np.eye(6)
        changes += np.linalg.solve(damped, np.r_[0, 0, 0, shares[body] * press]) @ jacobian
    return changes


def _tilt(mujoco: Any, actual: Array, wanted: Array) -> Array:
    """The level part of the turn, in the world, from one quaternion (w first) to another."""
    local, world = np.empty(3), np.empty(3)
    mujoco.mju_subQuat(local, actual, wanted)
    mujoco.mju_rotVecQuat(world, local, wanted)
    return world * (1, 1, 0)


def _specify(mujoco: Any, robot: Robot, scene: Scene, start: Array, friction: float) -> Any:
    spec = mujoco.MjSpec()
    spec.option.timestep, spec.option.gravity = 1 / (RATE * SUBSTEPS), (0, 0, -GRAVITY)
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = 10  # or planted feet creep
    # Published inertias are not always those of a possible body, and MuJoCo refuses such.
    spec.compiler.balanceinertia, spec.compiler.degree = True, False
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    spec.compiler.boundmass, spec.compiler.boundinertia = 1e-6, 1e-9
    spec.default.geom.friction[0] = positive(friction, "friction")
    spec.default.geom.solref[0] = 0.005
    bodies = _add_links(mujoco, spec, robot)

    frames, lowest = robot.tree.frames(start), np.inf
    for solid in robot.real_shapes[0]:
        link, balls = robot.tree.index(solid.link), hull_balls(solid)
        _add_solid(mujoco, spec, bodies[link], balls, contype=1, conaffinity=0)
        lowest = min(
            lowest, (balls @ np.append(frames[link, 2, :3], -1)).min() + frames[link, 2, 3]
        )
    planes = [shape for shape in scene.shapes if isinstance(shape, Plane)]
    for shape in scene.shapes if planes else (*scene.shapes, Plane(position=(0, 0, lowest))):
        if isinstance(shape, Mesh | PointCloud):
            raise InputError("MuJoCo meets only convex obstacles, so not meshes or point clouds.")
        if isinstance(shape, Plane):
            pose = _placing(shape.frame @ frame_along(shape.normal))
            spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), **pose)
        else:
            corners = np.unique(triangles(shape).reshape(-1, 3), axis=0)
            _add_solid(mujoco, spec, spec.worldbody, np.pad(corners, ((0, 0), (0, 1))))
    return spec


def _add_links(mujoco: Any, spec: Any, robot: Robot) -> list[Any]:
    """A body for each link, and a servo for each joint in the order of a pose."""
    links, bodies = robot.tree.links, list[Any]()
    turning = links[(links["kind"] != FIXED) & (links["kind"] != FLOATING)]
    if len(turning) != len(robot.names) - BASE:
        raise InputError("simulate cannot drive mimic joints: lock the joints that they follow.")
    for index, link in enumerate(links):
        parent = spec.worldbody if link["parent"] < 0 else bodies[link["parent"]]
        moments, axes = np.linalg.eigh(robot.inertias[index])
        body = parent.add_body(**_placing(link["origin"]), explicitinertial=True)
        body.mass, body.ipos, body.inertia = (
            robot.masses[index],
            robot.mass_centres[index],
            moments.clip(0),
        )
        body.iquat = np.roll(quaternion_of(axes * np.linalg.det(axes)), 1)
        bodies.append(body)
        if link["kind"] == FLOATING:
            body.add_freejoint()
        elif link["kind"] != FIXED:
            at, kinds = link["coordinate"], mujoco.mjtJoint
            joint = body.add_joint(name=robot.names[at], axis=link["axis"], armature=ROTOR_INERTIA)
            joint.type = kinds.mjJNT_SLIDE if link["kind"] == PRISMATIC else kinds.mjJNT_HINGE
            if 0 < robot.upper[at] - robot.lower[at] < np.inf:
                joint.range = robot.lower[at], robot.upper[at]
    for name, effort in zip(robot.names[BASE:], robot.effort_limits[BASE:], strict=True):
        servo = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        stiffness = min(effort, GRAVITY * robot.masses.sum() * LONGEST_LEVER) / SATURATION
        servo.set_to_position(kp=stiffness, kv=stiffness * DAMPING_SECONDS)
        if effort < np.inf:
            servo.forcerange = -effort, effort
    return bodies


def _add_solid(mujoco: Any, spec: Any, body: Any, balls: Array, **options: int) -> None:
    """One ball, or the convex hull of points."""
    if len(balls) == 1:
        body.add_geom(pos=balls[0, :3], size=balls[0, [3, 3, 3]], **options)
    else:
        mesh = spec.add_mesh(name=f"hull {len(spec.meshes)}", uservert=balls[:, :3].ravel())
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name, **options)


def _placing(frame: Array) -> dict[str, Array]:
    return {"pos": frame[:3, 3], "quat": np.roll(quaternion_of(frame), 1)}
