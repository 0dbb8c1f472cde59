"""Keep a few poses' straight steps from cutting the corners of a cost that jumps."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.solvers.geodesic.field import CostField
from brachis.solvers.geodesic.polish import FINE_DENSITY, descend, measured
from brachis.solvers.geodesic.segments import probe_counts, probes

EXCESS = 0.002  # over the path's own cost, which its steps may add
TOLERANCE = EXCESS / 100  # to which they are pulled tight
JUMP = 1.15  # from one probe to the next; a gentler cost has no wall to stand off from
SWINGS = (0.0, 0.75, 1.5)  # of a node's second difference; a half just clears a sharp corner


def cleared(field: CostField, nodes: Array, cost: float) -> Array:
    """Nodes (M, d + 1) on a path of the given cost, moved off it if their steps would cross a jump.

    The path itself grazes a wall, so a step between poses on either side of a corner goes
    through it. The nodes swing wide, and are then pulled as tight as their steps allow.
    """
    guide = field.guide(nodes[[0, -1], :-1])
    best = measured(field, nodes, FINE_DENSITY)
    if best.cost <= (1 + EXCESS) * cost:
        return nodes
    costs = field.reduced(probes(nodes, probe_counts(nodes, field.spacing, FINE_DENSITY)))
    if np.abs(np.diff(np.log(costs))).max() < np.log(JUMP):
        return nodes
    for swing in SWINGS:
        wide = nodes.copy()
        wide[1:-1] -= swing * np.diff(nodes, 2, axis=0)
        tight = descend(guide, wide, TOLERANCE)[0]
        tight[1:-1, :-1] = field.confined(tight[1:-1, :-1])
        best = min(best, measured(field, tight, FINE_DENSITY), key=lambda route: route.cost)
    return best.nodes
