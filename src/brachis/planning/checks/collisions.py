"""Each collision of a motion, from the moment at which it begins. The rest is proven clear."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from brachis.arrays import Array
from brachis.collision.checker import CollisionChecker
from brachis.compiled.clock import Deadline
from brachis.planning.checks.motion import Motion
from brachis.spline import SPAN, Path
from brachis.terms.term import Violation

ONSET = 1e-4  # seconds within which the beginning of a collision is found
SPACING = 0.004  # metres, by the levers, between the poses that follow a collision to its end
AT_ONCE, MOST_MEASURED, MOST_COLLISIONS = 256, 48, 100
NEVER = Deadline(np.inf)


def collisions(
    motion: Motion, path: Path, checker: CollisionChecker, first: float, last: float
) -> Iterator[Violation]:
    """Between two moments of `path`, which is the motion's or a shifted copy of it.

    At those two, parts may rest on things. One collision gives a violation for each thing hit.
    """
    knots, points = path.basis.knots, path.points[:, : path.size]
    pieces = np.arange(len(knots))
    # A segment is no longer than its control polygon. Time adds a little, so that pauses count.
    steps = np.abs(np.diff(points.reshape(-1, SPAN, path.size), axis=1)).sum(axis=1)
    borders = np.r_[knots[::SPAN], 1.0]
    metres = np.r_[0, np.cumsum(steps @ checker.levers)] + SPACING * borders

    def unproven(low: float, high: float) -> float | None:
        begin, end = np.interp([low, high], knots, pieces).tolist()
        return checker.first_unproven(path, begin, end, NEVER)

    checker.excuse_base(points[0])
    unfit = checker.unfit_ends(path.at(np.array([first, last])))
    for _ in range(MOST_COLLISIONS):
        onset = first if unfit[0] else unproven(first, last)
        if onset is None:
            if unfit[1]:  # only the base, or an enclosure, is in collision and not found so
                yield from _contacts(motion, path, checker, np.array([last]))
            return
        while motion.seconds_at(onset) - motion.seconds_at(first) > ONSET:
            middle = (first + onset) / 2
            if not first < middle < onset:
                break
            found = unproven(first, middle)
            first, onset = (middle, onset) if found is None else (first, found)
        inside, begin = [np.array([onset])], np.interp(onset, borders, metres)
        while inside[-1][-1] < last:
            ahead = begin + SPACING * np.arange(1, AT_ONCE + 1)
            moments, begin = np.interp(ahead, metres, borders).clip(onset, last), ahead[-1]
            free = ~checker.colliding(path.at(moments))
            inside.append(moments[: free.argmax()] if free.any() else moments)
            if free.any():
                first, unfit[0] = moments[free.argmax()], False
                break
        else:
            first = last
        yield from _contacts(motion, path, checker, np.unique(np.concatenate(inside)))
        if first >= last:
            return
    yield Violation("the rest has too many collisions to list", motion.seconds_at(first))


def _contacts(
    motion: Motion, path: Path, checker: CollisionChecker, moments: Array
) -> Iterator[Violation]:
    """For each thing hit at `moments`: when first, by which link, and how deeply at most."""
    moments = moments[np.unique(np.linspace(0, len(moments) - 1, MOST_MEASURED).astype(int))]
    found: dict[str, tuple[float, str, float]] = {}
    for moment, pose in zip(moments, path.at(moments), strict=True):
        for link, other, clearance in checker.contacts(pose) or filter(
            None, [checker.contact(pose)]
        ):
            began, by, depth = found.get(other, (moment, link, 0.0))
            found[other] = began, by, max(depth, -clearance)
    if not found:
        yield Violation("it is not proven clear of collisions", motion.seconds_at(moments[0]))
    for other, (moment, link, depth) in found.items():
        counting = ", counting the margin" * bool(
            checker.scene.margin and other in checker.scene.names
        )
        message = f"{link} runs into {other}, by up to {1e3 * depth:.2f} mm{counting}"
        yield Violation(message, motion.seconds_at(moment), depth, link, other)
