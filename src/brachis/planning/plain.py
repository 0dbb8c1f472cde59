"""The first tries at a plain query, in one compiled call: an arm, from rest to rest, in a scene.

The stages are those of `find_path`, on the same kernels. Each takes some microseconds, so the
Python between them would take longer than they do. What this leaves unsolved goes that way.
"""

from __future__ import annotations

import threading
from functools import cache
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.collision.checker import CollisionChecker
from brachis.collision.collide import World
from brachis.collision.sweeps import FREE, certify, mark_colliding, new_stretches
from brachis.compiled.borrowed import borrowed
from brachis.compiled.clock import now
from brachis.compiled.jit import kernel
from brachis.compiled.lanes import WIDTH
from brachis.planning.initial_paths import FEW_JOINTS, SEARCHES
from brachis.planning.problem import Problem, Run
from brachis.planning.reference import line_prior, smoothness
from brachis.planning.task import ENDS, KINEMATIC, PLAIN_PIECES, Task
from brachis.planning.tree_path import CHECKS_A_METRE
from brachis.solvers.active_set import condition
from brachis.solvers.edges import Edges, shorten, spaced_along
from brachis.solvers.forest import Forest, new_forest
from brachis.solvers.inverse_kinematics import sampling_box
from brachis.solvers.tree_search import grow
from brachis.solvers.trust_region import GOING, SETTLED, advance, pull
from brachis.spline import Path, evaluate, even_basis
from brachis.terms.collision import HORIZON, NEARBY, contact_rows, sites_a_piece
from brachis.terms.drive import drive_of
from brachis.terms.limits import ROUNDING, excesses, most_outside, range_rows
from brachis.terms.term import SIGMA

UNPROVEN, LINE, TREE = range(3)
ORIGINS = {LINE: "line", TREE: "tree"}
TRIES, NODES, MOST_BATCHES = 2, 1024, 4096  # Ctrl-C waits for the call, so its work is bounded
ROUNDS, CHECKS = SEARCHES[0][2], Task.checks
SCHEDULE = KINEMATIC._replace(gain=0.03)  # here an iteration is cheap, so a smaller gain pays
RESTING_POINTS = 3  # so many equal control points are a rest, with no acceleration


@borrowed
class _Tables(NamedTuple):
    """What is the same for all plain queries with so many joints, and one thread's memory for them.

    Attributes:
        along: (N,), the share of a path's length at which each control point starts.
        factors, groups, variances: The prior's.
        schedule: The SQP's progress before it begins.
    """

    pieces: Array
    along: Array
    anchors: Array
    factors: Array
    groups: Array
    variances: Array
    schedule: Array
    forest: Forest


class _Kept(threading.local):
    def __init__(self) -> None:
        self.tables = cache(_tables_of)


def is_plain(problem: Problem) -> bool:
    """Whether nothing but the ends, the ranges and the scene bear on the path's shape."""
    body = problem.body
    if problem.constraints or problem.model or problem.guess is not None or not problem.search:
        return False
    if not (body.is_solid and body.rests) or body.unit_quaternions or len(body.names) > FEW_JOINTS:
        return False
    return not ((drive := drive_of(body)) and drive.is_strained)


def plain_path(
    problem: Problem, checker: CollisionChecker, ends: Array, ranges: tuple[Array, Array], run: Run
) -> tuple[Path, str] | None:
    """A verified path from `ends[0]` to another of `ends`, and its origin; or None."""
    if run.tried is problem:
        return None
    body, run.tried = problem.body, problem
    box, density = sampling_box(body, ranges, ends), checker.levers * CHECKS_A_METRE
    edges = Edges(*box, density, checker.weights, SEARCHES[0][0], 0.5, False)
    outcome, points = _solve(
        checker.world,
        _kept.tables(len(body.names)),
        edges,
        ends,
        *ranges,
        checker.levers,
        run.state,
        run.deadline.left(),
    )
    path = Path(even_basis(PLAIN_PIECES), points, len(body.names), problem.duration or 1.0)
    if outcome in ORIGINS:
        return path, ORIGINS[outcome]
    run.latest = path, []
    return None


def _tables_of(size: int) -> _Tables:
    basis = even_basis(PLAIN_PIECES)
    prior, along = line_prior(basis, smoothness(size, None, False), True)
    forest = new_forest(2, size, NODES)
    return _Tables(
        basis.pieces, along, ENDS, *prior.factors, prior.variances, SCHEDULE.begin(), forest
    )


_kept = _Kept()


@kernel
def _solve(
    world: World,
    tables: _Tables,
    edges: Edges,
    ends: Array,
    lower: Array,
    upper: Array,
    levers: Array,
    state: Array,
    seconds: float,
) -> tuple[int, Array]:
    """LINE or TREE, with verified control points; or else UNPROVEN, with the last attempt's."""
    deadline = now() + seconds
    points = mean = spaced_along(ends[:2], tables.along)
    glance = evaluate(tables.pieces, mean, _even_moments(WIDTH + 1), 0, 1.0, len(lower))
    touches = mark_colliding(world, glance, np.empty(WIDTH, np.bool_))
    if not touches and _unproven_at(world, tables.pieces, mean, lower, upper, deadline) < 0:
        return LINE, mean
    for _ in range(TRIES if len(ends) < NODES // 2 else 0):
        tables.forest.counts[:] = 0
        corners = grow(world, None, edges, ends, tables.forest, state, ROUNDS, deadline - now())
        if not len(corners):
            break
        points = spaced_along(shorten(world, None, edges, corners, state), tables.along)
        mean = spaced_along(_line(corners), tables.along)
        solved, points = _optimise(world, tables, points, mean, lower, upper, levers, deadline)
        if solved:
            return TREE, points
    return UNPROVEN, points


@kernel
def _optimise(
    world: World,
    tables: _Tables,
    points: Array,
    mean: Array,
    lower: Array,
    upper: Array,
    levers: Array,
    deadline: float,
) -> tuple[bool, Array]:
    """As `optimise`: where the proof fails, contacts are watched more closely, and it goes on."""
    pieces, anchors, progress = tables.pieces, tables.anchors, tables.schedule.copy()
    sites = _even_moments(len(pieces) * sites_a_piece(points, levers, len(pieces), 1))
    range_sites, before, failures = _even_moments(2 * len(pieces)), points, 0
    for _ in range(int(progress[0]["iterations"])):
        table, gradients, trouble = contact_rows(
            world, pieces, points, sites, anchors, HORIZON, 1.0
        )
        for row in range(len(table) if failures > 1 else 0):
            table[row, SIGMA] /= 2 ** (failures - 1)
        more, slopes, outside = range_rows(pieces, points, range_sites, anchors, lower, upper)
        if len(more):
            table, gradients = _stacked(table, gradients, more, slopes)
        trouble, change = max(trouble, outside), np.empty(points.shape)
        if now() > deadline:
            break
        if not pull(progress, trouble, before, points, mean, levers, change):
            points = change
            continue
        condition(
            pieces, tables.factors, tables.groups, tables.variances, 1.0, table, gradients, change
        )
        state = advance(progress, trouble, True, points, mean, levers, change)
        before, points = points, change
        if state == GOING:
            continue
        if not np.isfinite(progress[0]["last_stride"]):
            break
        for i in range(RESTING_POINTS):
            for d in range(len(lower)):
                points[i, d], points[-1 - i, d] = mean[0, d], mean[-1, d]
        moment, failures = _unproven_at(world, pieces, points, lower, upper, deadline), failures + 1
        if moment < 0:
            return True, points
        if state != SETTLED or failures == CHECKS:
            break
        known, sites = sites, np.empty(len(sites) + len(NEARBY))
        for i in range(len(sites)):
            late = i - len(known)
            sites[i] = known[i] if late < 0 else min(max(moment + NEARBY[late], 0.0), 1.0)
    return False, points


@kernel
def _unproven_at(
    world: World, pieces: Array, points: Array, lower: Array, upper: Array, deadline: float
) -> float:
    """Bring the curve inside its ranges, and prove it free. Returns -1, or where it is not."""
    # A curve lies in the hull of its control points.
    if (
        most_outside(points, lower, upper)
        and excesses(pieces, points, 0, lower, upper, 1.0)[0] > ROUNDING
    ):
        for i in range(len(points)):
            for d in range(len(lower)):
                points[i, d] = min(max(points[i, d], lower[d]), upper[d])
    stretches = new_stretches(pieces, 0.0, float(len(pieces)))
    outcome, place = certify(world, pieces, points, stretches, deadline - now(), MOST_BATCHES)
    return -1.0 if outcome == FREE else place / len(pieces)


@kernel
def _even_moments(parts: int) -> Array:
    """Those that cut the duration into so many parts, without its ends."""
    moments = np.empty(parts - 1)
    for i in range(len(moments)):
        moments[i] = (i + 1) / parts
    return moments


@kernel
def _line(corners: Array) -> Array:
    ends = np.empty((2, corners.shape[1]))
    for d in range(corners.shape[1]):
        ends[0, d], ends[1, d] = corners[0, d], corners[-1, d]
    return ends


@kernel
def _stacked(table: Array, gradients: Array, more: Array, slopes: Array) -> tuple[Array, Array]:
    count, size = len(table) + len(more), gradients.shape[2]
    tables, all_slopes = np.empty((count, 5)), np.empty((count, 1, size))
    for i in range(count):
        late = i - len(table)
        for k in range(5):
            tables[i, k] = table[i, k] if late < 0 else more[late, k]
        for d in range(size):
            all_slopes[i, 0, d] = gradients[i, 0, d] if late < 0 else slopes[late, 0, d]
    return tables, all_slopes
