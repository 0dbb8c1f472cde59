"""An initial path from the tree search, a leg for each stretch with the same constraints."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.collision.collide import World
from brachis.errors import ConstraintError, PlanningError, Reason
from brachis.planning.reference import Reference
from brachis.planning.task import Task
from brachis.solvers.edges import Edges, lengths_along, shorten, spaced_along
from brachis.solvers.tree_search import search
from brachis.spline import Path, even_moments
from brachis.terms.equations import key_poses
from brachis.terms.term import Violation

CHECKS_A_METRE = 8.0
PIECES_A_METRE, PIECES_A_LEG = 8.0, 16  # at most as many as a motion without keys has
MOST_FINER = 4.0  # times as many of them, after failures
PROVE_EDGES = 2.5  # the resolution beyond which sampling edges has evidently missed something thin


class Effort(NamedTuple):
    """How one search goes."""

    stride: float  # radians in a step
    leeway: float  # metres by which obstacles are shrunk, for the SQP to push the path out again
    rounds: int
    resolution: float  # how many times as densely as usual edges are checked


def waypoints(task: Task, reference: Reference, near: Path) -> dict[float, Array]:
    """A free pose for each moment at which the constraints change, close to the path `near`."""
    keys = {m: pose for m, pose in key_poses(reference.equations.conditions).items() if 0 < m < 1}
    manifold, checker, offset = task.manifold, task.checker, np.zeros(near.size)
    for moment in manifold.named if manifold else ():
        task.run.deadline.check()
        plain = near.at(np.array([moment]))
        if manifold and moment not in keys:
            poses = plain + offset  # going on from the last keeps to one branch of the solutions
            free = manifold.project(poses, moment) & (
                ~checker.colliding(poses) if checker else True
            )
            if not free[0]:
                poses, free = task.poses.near(plain[0] + offset, moment, task.run)
            if not free.any():
                raise _conflict(task, manifold.labels_at(moment), moment, poses)
            keys[moment] = poses[free.argmax()]
        offset = keys[moment] - plain[0]
    return dict(sorted(keys.items()))


def _conflict(task: Task, labels: list[str], moment: float, poses: Array) -> PlanningError:
    contact = task.checker.contact(poses[0]) if len(poses) and task.checker else None
    link, obstacle, clearance = contact or (None, None, -np.inf)
    what = f"no pose was found that meets {' and '.join(labels)}"
    what += f" without {link} touching {obstacle}" if contact else ""
    reason = Reason.UNREACHABLE if len(labels) == 1 else Reason.CONSTRAINTS_CONFLICT
    found = Violation(what, moment, -clearance, link, obstacle, constraint=labels[-1])
    return found.error(f"At {moment:g} of the duration, {what}.", reason, kind=ConstraintError)


def tree_legs(
    task: Task, ends: Array, keys: dict[float, Array], effort: Effort
) -> list[Array] | None:
    """Polylines from `ends[0]` to each of `keys` in turn, and on to another end; or None."""
    checker, run, legs = task.checker, task.run, [ends[:1]]
    assert checker
    stride, leeway, rounds, resolution = effort
    world = _shrunk(checker.world, leeway) if leeway else checker.world
    manifold = task.manifold.manifold if task.manifold else None
    lower, upper = task.poses.sampling_box(ends, resolution**0.5)
    density = checker.levers * (CHECKS_A_METRE * resolution)
    for first, last in pairwise([0.0, *keys, 1.0]):
        moment, proven = (first + last) / 2, resolution > PROVE_EDGES
        edges = Edges(lower, upper, density, checker.weights, stride, moment, proven)
        targets = np.vstack([legs[-1][-1], keys.get(last, ends[1:])]) if keys else ends
        corners = search(world, manifold, edges, targets, run.state, run.deadline, rounds)
        if corners is None:
            return None
        legs.append(shorten(world, manifold, edges, corners, run.state))
    return legs[1:]


def with_knots_for(
    reference: Reference, legs: list[Array], keys: Array, levers: Array, resolution: float
) -> Reference:
    """`reference`, cut until it can follow each leg. Between many keys it has a piece or none."""
    knots, metres = reference.mean.basis.knots, [lengths_along(leg * levers)[-1] for leg in legs]
    pieces = np.minimum(PIECES_A_METRE * np.array(metres), PIECES_A_LEG)
    density = pieces * min(resolution, MOST_FINER) / np.diff(keys, prepend=0, append=1)
    widths = np.diff(knots)
    parts = (widths * density[np.searchsorted(keys, knots[:-1] + widths / 2)]).round().astype(int)
    cuts = [knots[i] + widths[i] * even_moments(n + 1)[1:-1] for i, n in enumerate(parts) if n > 1]
    return reference.on(reference.layout.cut_at(np.concatenate(cuts))) if cuts else reference


def along(mean: Path, legs: list[Array], keys: list[float]) -> Path:
    """A path on the `legs`, which meet at the moments `keys`, at the pace of `mean`."""
    centres, progress = mean.basis.centres, lengths_along(mean.points)
    if not keys and progress[-1] > 0:
        return mean.with_points(spaced_along(legs[0], progress / progress[-1]))
    progress += 1e-3 * (progress[-1] or 1) * centres
    lengths = np.cumsum([0, *(lengths_along(leg)[-1] for leg in legs)])
    reached = np.interp(progress, np.interp([0, *keys, 1], centres, progress), lengths)
    return mean.with_points(spaced_along(np.vstack(legs), reached / (lengths[-1] or 1)))


def _shrunk(world: World, metres: float) -> World:
    """With narrow passages widened. No obstacle shrinks so far that the least sphere could pass."""
    table = world.obstacles.table.copy()
    least = np.minimum(
        table["rounding"], table["rounding"] / 2 - world.model.spheres["radius"].min() / 2
    )
    table["rounding"] = np.maximum(table["rounding"] - metres, least)
    return world._replace(obstacles=world.obstacles._replace(table=table))
