"""Every term's own check of a motion along a tool path."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from brachis.arrays import Array
from brachis.errors import Reason
from brachis.planning.task import ENDS, PROJECTED
from brachis.planning.tool.course import Course
from brachis.planning.tool.job import Job, Stuck, moved
from brachis.planning.tool.polyline import SAME
from brachis.planning.tool.ramps import PHASES, times_at
from brachis.planning.tool.timing import Timed
from brachis.spline import Path
from brachis.terms.collision import Collision
from brachis.terms.constraint import Constraint
from brachis.terms.limits import Ranges
from brachis.terms.manifold import ConstraintSet
from brachis.terms.poses import PoseConstraints
from brachis.terms.term import Term, Violation

PROBES_A_PIECE, UNEVEN = 4, 0.01  # the share by which the speed may be off
NUDGE = 1e-6  # metres, over which a speed is measured


class Following(Term):
    """The tool is within its tolerance of the polyline, and goes at its speed between ramps."""

    def __init__(self, job: Job, course: Course, timed: Timed) -> None:
        self.job, self.course, self.timed = job, course, timed

    def places(self, moments: Array) -> Array:
        return self.course.places(self.timed.clock.at(moments * self.timed.path.duration)[:, 0])

    def moments(self, places: Array) -> Array:
        return times_at(self.timed.clock, self.course.ways(places)) / self.timed.path.duration

    def check(self, path: Path) -> Violation | None:
        tool, line, probes = self.job.tool, self.job.line, path.basis.moments(PROBES_A_PIECE)
        moments = np.concatenate([probes, self.moments(line.places)])
        states = tool.states(path.at(moments))
        misses = tool.misses(states, line.at(self.places(moments)))
        if not misses.max() <= (1 - SAME) * tool.goal.tolerance:
            message = f"the tool would stray by {1e3 * misses.max():.2g} mm"
            return Violation(message, moments[misses.argmax()], misses.max(), tool.goal.link)
        phases = np.searchsorted(self.timed.phases[1:-1], probes * path.duration)
        sections = phases // PHASES
        cruising = np.flatnonzero((phases % PHASES == 3) & ~self.course.turning[sections])
        seconds, probes = (
            NUDGE / self.timed.ramps.speeds[sections[cruising], None],
            probes[cruising],
        )
        ahead = tool.states(path.at(probes) + seconds * path.at(probes, 1), 3)
        errors = np.abs(np.linalg.norm(ahead - states[cruising, :3], axis=1) / NUDGE - 1)
        if not errors.max(initial=0) <= UNEVEN:
            message = f"the tool's speed would be off by {100 * errors.max():.2g}%"
            return Violation(message, probes[errors.argmax()], errors.max(), tool.goal.link)
        return None


def verify(job: Job, course: Course, timed: Timed, custom: Sequence[Constraint]) -> None:
    """Raises `Stuck` with the first violation."""
    robot, path, deadline = job.robot, timed.path, job.run.deadline
    following = Following(job, course, timed)
    terms: list[Term | None] = [Ranges(robot.names, *job.ranges, ENDS), following]
    if others := [c for c in job.others if c.label != job.line.label]:
        named = np.unique([constraint.span for constraint in others])
        moments = following.moments(named * job.line.length)
        others = [moved(constraint, named, moments) for constraint in others]
        held = ConstraintSet(others, robot, job.tool.start, None, deadline)
        terms.append(PoseConstraints(held, ENDS, PROJECTED, deadline))
    if job.checker:
        job.checker.unfit_ends(path.points[-1:])  # the tool may come to rest on something
        terms.append(Collision([job.checker], ENDS, deadline, 1))
    terms += [constraint.term(robot, path.duration) for constraint in custom]
    for term in filter(None, terms):
        deadline.check()
        if found := term.check(path):
            raise Stuck(following.places(np.array([found.time]))[0], found, term.reason)
    for found in job.limits.violations(path.curve(path.duration), 0, path.duration):
        found = replace(found, time=found.time / path.duration)
        raise Stuck(following.places(np.array([found.time]))[0], found, Reason.DURATION_TOO_SHORT)
