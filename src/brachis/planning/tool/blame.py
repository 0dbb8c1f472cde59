"""Why the arm cannot go on from the poses that it has reached."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.planning.tool.job import Job, Stuck
from brachis.solvers.inverse_kinematics import Solver
from brachis.terms.drive import overload
from brachis.terms.manifold import ConstraintSet
from brachis.terms.term import Violation

SEEDS, HALVINGS = 256, 7
JUMP = 0.3  # radians, in a step that has been halved so often


def blame(job: Job, held: ConstraintSet, reached: Array, moment: float) -> Stuck:
    """`reached` (N, D) are valid at the station before `moment`, and the first is the best."""
    run, pose, length = job.run, reached[0], job.line.length
    found = Solver(job.robot, held, job.checker, min(moment, 1 - 1e-13)).solve(
        reached[:1], 1, run.state, run.deadline, SEEDS
    )
    low, high = max(moment - job.spacing / length, 0.0), moment
    cause = _cause(job, pose, high)
    for _ in range(HALVINGS):  # to where it begins
        middle = (low + high) / 2
        if isinstance(nearer := _cause(job, pose, middle), Violation):
            high, cause = middle, nearer
        else:
            low, pose = middle, nearer
    again = _cause(job, pose, high)
    cause = again if isinstance(again, Violation) else cause
    if not isinstance(cause, Violation):
        cause = Violation("the arm would have to jump to another posture, as at a singularity", 0)
    if not (found.counts[0] or found.colliding or cause.obstacle or cause.joint):
        what = f" with {' and '.join(others)}" if (others := _others(job, moment)) else ""
        cause = Violation(f"it is out of reach{what}", 0, link=job.tool.goal.link)
    stuck = Stuck(high * length, cause)
    stuck.is_certain = not found.counts[0]
    return stuck


def _others(job: Job, moment: float) -> list[str]:
    active = (c.label for c in job.others if c.span[0] <= moment <= c.span[1])
    return [label for label in active if label != job.line.label]


def _cause(job: Job, pose: Array, moment: float) -> Violation | Array:
    """What stops a step from `pose` to a moment; or else the pose that it leads to."""
    moments, poses, names = np.array([moment]), pose[None].copy(), job.robot.names
    states = job.line.at(moments * job.line.length)
    if not job.held_at(moments, states).project(poses, moment)[0]:
        endless, poses = np.full(len(pose), np.inf), pose[None].copy()
        if job._replace(ranges=(-endless, endless)).held_at(moments, states).project(poses, moment):
            beyond = np.maximum(job.ranges[0] - poses[0], poses[0] - job.ranges[1])
            if beyond.max() > 0 and np.abs(poses[0] - pose).max() < JUMP:
                name = names[beyond.argmax()]
                return Violation(f"{name} comes to the end of its range", 0, joint=name)
        return Violation("the arm comes to a singularity, or the end of its reach", 0)
    if job.checker and job.checker.colliding(poses)[0] and (hit := job.checker.contact(poses[0])):
        message = f"{hit.link} runs into {hit.obstacle}"
        return Violation(message, 0, max(-hit.clearance, 0), hit.link, hit.obstacle)
    if (change := np.abs(poses[0] - pose)).max() > JUMP:
        name = names[change.argmax()]
        return Violation(f"{name} would have to jump, as at a singularity", 0, joint=name)
    drive = job.limits.drive
    heavy = drive and overload(drive, drive.shares(poses)[:, 0], moments, 0.95)
    return heavy or poses[0]
