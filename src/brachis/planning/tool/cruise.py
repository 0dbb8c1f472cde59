"""The joints' spline along the course, as if the tool went at full speed from end to end."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.easing import smootherstep
from brachis.errors import Reason
from brachis.planning.task import PROJECTED
from brachis.planning.tool.blame import blame
from brachis.planning.tool.course import Course, halved, kinked
from brachis.planning.tool.job import Job, Stuck
from brachis.spline import Path
from brachis.terms.drive import USABLE
from brachis.terms.limits import RATES, excesses
from brachis.terms.motion_limits import Limits
from brachis.terms.term import Violation

STRAY, UNEVEN = 0.06, 0.004  # of the tolerance, from the course; and of the speed
REFINEMENTS = 10
SINGULAR = 4  # times a joint's usual speed on the path
CRUISING = 0.98  # of the limits, which leaves a little for ramps
POWERS = np.array([1, 2, 3, 2])[:, None]  # of the speed, by which the loads grow
ROOM_FOR_RAMPS = np.array([1, 1.3, 1.3, 1.3])[:, None]
PROBES = np.array([1, 3, 5, 7]) / 8
FADING = 0.03  # metres in which a start that is a little off its constraints is led onto them


class Loads(NamedTuple):
    """(4, P) each: the shares of its velocity, acceleration, jerk and effort limits that the most
    loaded joint uses on each piece, and that joint. Effort is of what gravity leaves."""

    shares: Array
    joints: Array


def loads_of(path: Path, limits: Limits) -> Loads:
    pieces, points = path.basis.pieces, path.points
    loads = Loads(np.zeros((4, len(pieces))), np.zeros((4, len(pieces)), np.int64))
    for order, most in enumerate(limits.rates, 1):
        found = excesses(pieces, points, order, most, most, path.duration**-order)[1]
        loads.shares[order - 1], loads.joints[order - 1] = (1 + found[:, 0]).clip(0), found[:, 2]
    if limits.drive:
        moments = (pieces["first"] + np.outer([1e-6, 0.5, 1 - 1e-6], pieces["width"])).ravel()
        shares = limits.drive.shares(*(path.at(moments, order) for order in range(3)))
        weight, motion = shares[:, 0], shares[:, 1] - shares[:, 0]
        room = USABLE - np.sign(motion) * weight
        used = (
            np.where(room > 0, np.abs(motion) / room, 1e6).reshape(3, len(pieces), -1).max(axis=0)
        )
        loads.shares[3], loads.joints[3] = used.max(axis=1), used.argmax(axis=1)
    loads.shares[:, pieces["width"] == 0] = 0
    return loads


def cruising(job: Job, guide: Path) -> tuple[Course, Path, Array]:
    """The course; the path, whose moments are shares of its way; and each section's speed (S,).

    Corners that cannot be rounded at speed become stops. Anything else too fast is `Stuck`.
    """
    line, speed, stops = job.line, job.tool.goal.speed, job.line.stops
    while True:
        course = Course(job.tool, line, stops, 2 * job.spacing, job.run.deadline)
        path = _on_course(job, course, guide)
        loads, way = loads_of(path, job.limits), course.borders[-1]
        middles = way * path.basis.moments(2)[1::2]
        excess = (loads.shares / CRUISING) ** (1 / POWERS)
        haste, sections = excess.max(axis=0), np.searchsorted(course.borders[1:-1], middles)
        if not len(hasty := np.flatnonzero((haste > 1) & ~course.turning[sections])):
            return course, path, _speeds(course, speed, excess, sections)
        if not len(corners := _beside(course, course.places(middles[hasty]), stops)):
            raise _too_fast(job, course, path, loads, hasty[haste[hasty].argmax()])
        stops = np.union1d(stops, corners)


def _speeds(course: Course, speed: float, excess: Array, sections: Array) -> Array:
    """(S,). A turn goes as fast as the joints allow, with the tip no faster than it was asked."""
    line, haste = course.line, np.zeros(len(course.turning))
    np.maximum.at(haste, sections, (excess * ROOM_FOR_RAMPS).max(axis=0))
    metres = np.diff(np.interp(np.r_[0, course.stops, line.length], line.places, line.metres))
    haste = np.maximum(haste, metres / np.diff(course.borders)).clip(1e-9)
    return np.where(course.turning, speed / haste, speed)


def _too_fast(job: Job, course: Course, path: Path, loads: Loads, piece: int) -> Stuck:
    speed, shares, way = job.tool.goal.speed, loads.shares[:, piece], course.borders[-1]
    excess, places = (
        (shares / CRUISING) ** (1 / POWERS[:, 0]),
        course.places(way * path.basis.knots),
    )
    # At a singularity the joints race, though the tool neither moves nor turns faster than usual.
    paces = loads.shares[0] * np.diff(path.basis.knots) / np.diff(places).clip(1e-300)
    usual = np.median(np.interp(np.linspace(0, job.line.length, 99), places[:-1], paces))
    singular = shares[0] > 1 and paces[piece] > SINGULAR * usual
    kind = 0 if singular else int(excess.argmax())
    name, share = job.robot.names[loads.joints[kind, piece]], float(shares[kind])
    limit = RATES[1 + kind] if kind < 3 else "effort limit, beyond gravity"
    amount = f"{share:,.{0 if share > 10 else 2}f} times" if share > 1.01 else "all of"
    message = f"at {speed:g} m/s, {name} would need {amount} its {limit}"
    found = Violation(message + ", near a singularity" * bool(singular), 0, share, joint=name)
    place = places[piece : piece + 2].mean()
    return Stuck(place, found, Reason.DURATION_TOO_SHORT, 0.98 * speed / excess.max())


def _beside(course: Course, places: Array, stops: Array) -> Array:
    """For each of `places`, the nearest corner that is no stop yet, if it is close by."""
    corners = np.setdiff1d(course.line.corners, stops)
    if not len(corners):
        return corners
    nearest = np.rint(np.interp(places, corners, np.arange(len(corners)))).astype(np.int64)
    knots, counted = course.places(course.knots), np.arange(len(course.knots))
    apart = np.interp(places, knots, counted) - np.interp(corners[nearest], knots, counted)
    return np.unique(corners[nearest[np.abs(apart) < 4]])


def _on_course(job: Job, course: Course, guide: Path) -> Path:
    """The guide, projected onto the course, on knots as close as that takes."""
    tool, length, way = job.tool, job.line.length, course.borders[-1]
    knots = halved(course.knots, np.diff(course.places(course.knots)) > 1.01 * job.spacing)
    for _ in range(REFINEMENTS):
        job.run.deadline.check()
        basis = kinked(knots / way, course.borders[1:-1] / way)
        places = course.places(way * basis.centres)
        moments = places / length
        poses, held = guide.at(moments), job.held_at(moments, course.states(places))
        if not (arrived := held.project(poses, moments)).all():
            lost = int(arrived.argmin())
            raise blame(job, held, poses[max(lost - 1, 0)][None], moments[lost])
        # A joint that runs into its limit would stop dead. A search turns it away in time.
        room = np.minimum(poses - job.ranges[0], job.ranges[1] - poses)[:-1]
        if (arriving := (room[1:] <= 0) & (room[:-1] > 0) & (room[0] > 1e-3)).any():
            at, joint = np.argwhere(arriving)[0]
            name = job.robot.names[joint]
            found = Violation(f"{name} comes to the end of its range", 0, joint=name)
            raise Stuck(places[at + 1], found)
        left = (1 - places / min(FADING, length)).clip(0)[:, None]
        poses += (tool.start - poses[0]) * smootherstep(left)
        poses[0] = tool.start
        path = Path(basis, basis.through(basis.centres, poses), guide.size, way / tool.goal.speed)
        ways = knots[:-1] + np.outer(PROBES, np.diff(knots))
        poses, places = path.at(ways.ravel() / way), course.places(ways.ravel())
        states, wanted = tool.states(poses), course.states(places)
        misses = tool.misses(states, wanted).reshape(ways.shape).max(axis=0)
        errors = np.diff((states - wanted)[:, :3].reshape(*ways.shape, 3), axis=0)
        uneven = np.linalg.norm(errors, axis=2).max(axis=0) / (ways[1] - ways[0])
        coarse = (misses > STRAY * tool.goal.tolerance) | (uneven > UNEVEN)
        if job.others:
            amounts = held.violations(poses, places / length)[0].reshape(ways.shape)
            coarse |= amounts.max(axis=0) > PROJECTED.tolerance / 4
        if not coarse.any():
            break
        knots = halved(knots, coarse)
    return path
