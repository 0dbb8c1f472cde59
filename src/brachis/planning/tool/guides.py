"""A guide: a smooth path of the joints that is nearly on the polyline, and fixes the posture."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.planning.knots import Layout
from brachis.planning.reference import conditioned_on, smoothness
from brachis.planning.task import ENDS, plain_levers
from brachis.planning.tool.job import Job
from brachis.planning.tool.postures import searched, tracked
from brachis.solvers.sqp import settle
from brachis.solvers.trust_region import Schedule
from brachis.spline import Path, even_moments
from brachis.terms.collision import Collision
from brachis.terms.efforts import Efforts
from brachis.terms.equations import START, Condition
from brachis.terms.limits import Ranges, RateLimits
from brachis.terms.poses import Accuracy, PoseConstraints
from brachis.terms.term import Term

FEWEST_STATIONS = 16
ROOM = 0.08  # radians from a limit, for the projection onto the course to use
SMOOTHING = 3.0  # stations over which a change of posture is spread
SETTLING = Schedule(patience=8, iterations=25, stride=0.25, still=2e-3)
AT_STATIONS = Accuracy(sites=1, sigma=2e-5, probes=1, tolerance=1e-3, exact_at_poses=True)


def guide(job: Job, width: int) -> Path:
    """By a beam of `width` poses and the SQP; or, for a width of 0, by the least motion alone."""
    count = max(FEWEST_STATIONS, int(np.ceil(job.line.length / job.spacing)))
    moments = even_moments(count + 1)
    job = job._replace(spacing=job.line.length / count)
    lasting = job._replace(others=[c for c in job.others if c.span == (0, 1)])
    held = lasting.held_at(moments, job.line.at(moments * job.line.length))
    if not width:
        return Path.through(tracked(lasting, held, moments))
    return _optimised(job, searched(lasting, held, moments, width))


def _optimised(job: Job, chain: Array) -> Path:
    """Smooth, with room to spare from obstacles and limits, and on all the constraints."""
    from scipy.ndimage import gaussian_filter1d

    robot, line, deadline, size = job.robot, job.line, job.run.deadline, chain.shape[1]
    count, seconds = len(chain) - 1, max(line.metres[-1], 0.1 * line.length) / job.tool.goal.speed
    moments, path = even_moments(count + 1), Path.through(chain, seconds)
    padded = np.pad(chain, ((12, 12), (0, 0)), "reflect", reflect_type="odd")
    mean = Path.through(gaussian_filter1d(padded, SMOOTHING, axis=0)[12:-12], seconds)
    named = np.array([0.0, *(m for constraint in job.others for m in constraint.span)])
    layout = Layout(count, named, smoothness(size, None, True, SMOOTHING / count))
    reference = conditioned_on(mean, [Condition(START, 0.0, 0.0, 0, chain[0])], (), layout)
    moments = np.union1d(reference.mean.basis.knots, named)
    held = job.held_at(moments, line.at(moments * line.length))
    # The last pose is free, so it has no anchor, and is to have room as any other.
    anchors = np.zeros(2)
    (lower, upper), nearest = job.ranges, (chain.min(axis=0), chain.max(axis=0))
    inside = np.minimum(lower + ROOM, nearest[0]), np.maximum(upper - ROOM, nearest[1])
    terms: list[Term] = [
        PoseConstraints(held, anchors, AT_STATIONS, deadline),
        Ranges(robot.names, *inside, anchors),
    ]
    if job.checker:
        terms.append(Collision([job.checker], anchors, deadline, 2))
    if (drive := job.limits.drive) and drive.is_strained:
        terms.append(Efforts(drive, still=True))
    speeds = RateLimits(robot.names, 1, 0.9 * job.limits.rates[0])
    speeds.weight = 0.05  # it must give way to the others, where the path is simply too fast
    for term in terms[1:]:
        term.watched = ENDS[1:] - 1e-9
    levers = job.checker.levers if job.checker else plain_levers(size)
    start = reference.conditioned(path)
    return next(
        settle(start, reference.mean, reference.prior, [*terms, speeds], SETTLING, levers, deadline)
    )[0]
