"""From the joints' path to their motion: ramps as short as the limits allow, in one spline."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.curve import Curve
from brachis.planning.tool.course import Course
from brachis.planning.tool.cruise import loads_of
from brachis.planning.tool.job import Job
from brachis.planning.tool.ramps import PHASES, Ramps, times_at
from brachis.spline import Basis, Path

AIM, ACCEPTED = 0.985, 0.997  # shares of a limit
BUILD_UP = 0.01  # seconds in which a joint without a jerk limit gets to its full acceleration
ROUNDS = 40


class Timed(NamedTuple):
    """The motion; its `clock`, from seconds to the way; the times of the `phases`; its ramps."""

    path: Path
    clock: Curve
    phases: Array
    ramps: Ramps


def timed(job: Job, course: Course, path: Path, speeds: Array) -> Timed:
    """Each ramp begins as steep as its end allows, and is eased until all of it is in limits."""
    (_, most, jerks), way, borders = job.limits.rates, course.borders[-1], course.borders
    lengths = np.diff(borders)
    ends = np.array([borders[:-1] + 1e-6 * lengths, borders[1:] - 1e-6 * lengths])
    slopes = np.abs(path.at(ends.ravel() / way, 1)).reshape(2, len(lengths), -1).clip(1e-12)
    slopes *= path.duration / way
    jerks = np.where(np.isfinite(jerks), jerks, most / BUILD_UP)
    ramps = Ramps(lengths, speeds, *(AIM * (each / slopes).min(axis=2) for each in (most, jerks)))
    for attempt in range(ROUNDS):
        job.run.deadline.check()
        clock, phases, used = ramps.timing()
        motion = _composed(path, clock, way)
        shares = loads_of(motion, job.limits).shares
        # A ramp answers for its half of the section.
        halves = np.c_[phases[:-1:PHASES], (phases[3::PHASES] + phases[4::PHASES]) / 2].ravel()
        starts = np.searchsorted(motion.basis.knots[:-1] * motion.duration, halves - 1e-9)
        worst = np.maximum.reduceat(shares, starts, axis=1).reshape(4, -1, 2).swapaxes(1, 2)
        if worst.max() <= ACCEPTED:
            break
        excess = np.where(worst > ACCEPTED, (worst / AIM).clip(1, 4) ** (1 + attempt / 4), 1)
        steep, sudden = excess[[0, 1, 3]].max(axis=0), excess[2]
        ramps = ramps._replace(
            accelerations=np.where(steep > 1, used.accelerations / steep, ramps.accelerations),
            jerks=np.where(sudden > 1, used.jerks / sudden, ramps.jerks),
        )
    return Timed(motion, clock, phases, used)


def _composed(path: Path, clock: Curve, way: float) -> Path:
    """`path` at the pace of `clock`. In a cruise that is exact, and it has knots for the ramps."""
    duration, hard = clock.knots[-1], clock.knots
    ramping = np.abs(np.diff(clock.slopes[:, 0])) > 1e-9 * clock.slopes.max()
    hard = np.sort(np.r_[hard, (hard[1:] + hard[:-1])[ramping] / 2])
    soft, widths = times_at(clock, way * np.unique(path.basis.knots)), np.diff(hard)
    nearest = np.rint(np.interp(soft, hard, np.arange(len(hard)))).astype(np.int64)
    room = np.minimum(np.r_[np.inf, widths], np.r_[widths, np.inf]) / 4
    room = np.minimum(room[nearest], np.gradient(soft) / 4)
    basis = Basis(np.sort(np.r_[hard, soft[np.abs(soft - hard[nearest]) > room]]) / duration)
    points = basis.fit(lambda moments: path.at(clock.at(moments * duration)[:, 0] / way))
    points[:3], points[-3:] = path.points[0], path.points[-1]
    return Path(basis, points, path.size, duration)
