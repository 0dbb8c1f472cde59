"""The search on a grid for the valley that holds the least-cost path.

Between ends whose cyclic parts lie L apart, a least-cost path conserves the momentum k = C·dq/ds.
Its projection is then a shortest path under Routh's weight √(C² − k²), so a march in d dimensions
can find it, as long as k is below every C. Otherwise the path may turn back in the components, or
run wholly in the cyclic direction, and the march is over (p, q), in d + 1 dimensions.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from brachis.arrays import Array
from brachis.compiled.clock import Deadline
from brachis.solvers.geodesic.field import SearchableField
from brachis.solvers.geodesic.marching import march
from brachis.solvers.geodesic.polish import Route, measured, polish

ROUGH = 1e-4  # the tolerance to which valleys are compared
BETTER = 3 * ROUGH  # a smaller saving may be the same valley, polished again
FEWEST_SEGMENTS = 24  # of a rough route, to follow a bend
MOST_MOMENTUM = 0.99  # of the least C, so that Routh's weight stays positive
HALFWAY = 0.6  # of the best known cost: how far the march from each end goes
MIDDLE = 0.1  # of that cost: how unequal the two marches may be where a valley is looked for
LEVEL = 1e-3  # of that cost: a rise that is only the march's noise
GRID_ERROR = 0.04  # valleys this near the grid's best are polished too
MOST_MEETINGS, MOST_VALLEYS = 256, 3  # places compared, and paths polished, to bound the time
SAME_VALLEY, DRIFT = 2, 25  # cells from a path, and one more for each `DRIFT` of its length
SMOOTHINGS = 2  # take the edge off the grid's staircase, which Newton's method would keep
FEWEST_CELLS = 6  # along an axis, to find a way round anything
MARGINS = np.geomspace(1e6, 1e-12, 48)[:, None]  # the values of (least C / k)² − 1 that are tried


def search(field: SearchableField, ends: Array, deadline: Deadline) -> Route:
    """The best route between `ends` (2, d + 1), roughly polished."""
    along, cyclic = np.arange(field.segments + 1)[:, None] / field.segments, ends[1, -1]
    line = (1 - along) * ends[0, :-1] + along * ends[1, :-1]
    best = _polished(field, lift(field, line, cyclic), deadline)
    if best.cost <= (1 + ROUGH) * field.least * math.dist(*ends):
        return best
    known = best
    # The reduced march sees more detail for its cells, so it is worth a try whatever k is.
    # In one component it could only find the line again.
    if len(field.components) > 1:
        momentum = min(_momentum(best), MOST_MOMENTUM * field.least)
        corner, spacing, costs = _grid(field, ends, best.cost, 0.0)
        weights, bound = np.sqrt(costs**2 - momentum**2), best.cost - momentum * cyclic
        for points in _valleys(weights, corner, spacing, ends[:, :-1], bound, deadline):
            best = _better(best, _polished(field, lift(field, points, cyclic), deadline))
    # If its own k leads to no other valley, a route meets the bound k·L + ∫√(C² − k²) ds.
    if not cyclic or (best is known and _momentum(best) < field.least):
        return best
    corner, spacing, costs = _grid(field, ends, best.cost, cyclic)
    for nodes in _valleys(costs, corner, spacing, ends, best.cost, deadline):
        best = _better(best, _polished(field, nodes, deadline))
    return best


def lift(field: SearchableField, points: Array, cyclic: float) -> Array:
    """Nodes (N, d + 1) over points (N, d), covering the cyclic distance as cheaply as they can.

    Momentum k covers k / √(C² − k²) of it for each unit of length in the components.
    """
    costs = field.reduced(0.5 * (points[1:] + points[:-1]))
    lengths = np.linalg.norm(points[1:] - points[:-1], axis=1) + 1e-9 * cyclic
    momenta = costs.min() / np.sqrt(1 + MARGINS)
    covered = (lengths * momenta / np.sqrt(costs**2 - momenta**2)).cumsum(axis=1)
    row, between = divmod(np.interp(cyclic, covered[:, -1], np.arange(len(covered))), 1)
    blend = (1 - between) * covered[int(row)] + between * covered[int(row + (between > 0))]
    return np.column_stack([points, np.append(0, blend / blend[-1] * cyclic)])


def _momentum(route: Route) -> float:
    """k = C·dq/ds, averaged over the cyclic distance."""
    moves = route.nodes[1:] - route.nodes[:-1]
    momenta = np.diff(route.times) * moves[:, -1] / (np.square(moves).sum(axis=1) + 1e-300)
    return float(momenta @ moves[:, -1] / (route.nodes[-1, -1] or 1.0))


def _polished(field: SearchableField, nodes: Array, deadline: Deadline) -> Route:
    segments = max(field.segments // 2, FEWEST_SEGMENTS)
    return polish(field, measured(field, nodes), segments, ROUGH, deadline)


def _better(best: Route, other: Route) -> Route:
    return other if other.cost < (1 - BETTER) * best.cost else best


def _grid(
    field: SearchableField, ends: Array, cost: float, cyclic: float
) -> tuple[Array, Array, Array]:
    """The corner, spacing and costs of a grid round every path that could beat `cost`.

    It has one more axis than the field if there is a cyclic distance to cover.
    """
    # No such path is longer than cost / least C, so all lie in an ellipsoid round the ends.
    points, half = ends[:, :-1], (ends[1] - ends[0]) / 2
    radii = np.sqrt(max((cost / field.least / 2) ** 2 - half @ half, 0.0) + half[:-1] ** 2)
    low = np.minimum(np.maximum(points[0] + half[:-1] - radii, field.bounds[:, 0]), points.min(0))
    high = np.maximum(np.minimum(points[0] + half[:-1] + radii, field.bounds[:, 1]), points.max(0))
    widths, finest = np.maximum(high - low, field.spacing), field.spacing
    if cyclic:
        low, widths, finest = np.append(low, 0), np.append(widths, cyclic), np.append(finest, 0)
    # Cells are cubes where they can be, and no smaller than the table's.
    fewest = np.where(finest > 0, FEWEST_CELLS, 2)
    wanted = widths / np.where(finest > 0, finest, field.spacing.min())
    counts = np.maximum(wanted, fewest)
    for _ in range(4):
        shrink = min((field.search_cells / counts.prod()) ** (1 / len(counts)), 1.0)
        counts = np.maximum(counts * shrink, fewest)
    shape = counts.round().astype(np.int64)
    spacing = widths / (shape - 1)
    costs = field.averaged(low, spacing, shape[: len(field.spacing)])
    return low, spacing, np.broadcast_to(costs[..., None], shape) if cyclic else costs


def _valleys(
    costs: Array, corner: Array, spacing: Array, ends: Array, bound: float, deadline: Deadline
) -> Iterator[Array]:
    """The grid's best path between `ends`, then others that its error could have put second."""
    fronts = []
    for end in ends:
        deadline.check()
        fronts.append(march(costs, spacing, (end - corner) / spacing, HALFWAY * bound))
    outward, inward = (front.padded.ravel() for front in fronts)
    through = outward + inward
    cheapest = int(through.argmin())
    least = through[cheapest]
    if least == np.inf:
        return
    # Each valley crosses the surface halfway between the ends at a local minimum of the total.
    meetings = np.flatnonzero(through <= (1 + GRID_ERROR) * least)
    meetings = meetings[np.abs(outward[meetings] - inward[meetings]) < MIDDLE * least]
    shape = fronts[0].padded.shape
    for stride in np.cumprod((1, *shape[:0:-1])):
        beside = np.minimum(through[meetings - stride], through[meetings + stride])
        meetings = meetings[through[meetings] <= beside + LEVEL * least]
    ranked = np.append(cheapest, meetings[through[meetings].argsort()][:MOST_MEETINGS])
    vias = np.array(np.unravel_index(ranked, shape)).T - 1
    for _ in range(MOST_VALLEYS):
        cells = np.concatenate([fronts[0].descent(vias[0])[::-1], fronts[1].descent(vias[0])[1:]])
        nodes = np.concatenate([ends[:1], corner + cells[1:-1] * spacing, ends[1:]])
        for _ in range(SMOOTHINGS):
            nodes[1:-1] = 0.25 * (nodes[:-2] + nodes[2:]) + 0.5 * nodes[1:-1]
        yield nodes
        apart = np.abs(vias[:, None] - cells[::2]).max(axis=2).min(axis=1)
        vias = vias[apart > SAME_VALLEY + len(cells) // DRIFT]
        if not len(vias):
            return
