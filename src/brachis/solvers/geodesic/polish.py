"""Newton's method on a path, which takes out the error of the grid.

A path is a polyline of nodes (N + 1, d + 1): the d components, then the distance covered in the
cyclic directions. Each segment's cost involves its own two nodes only, so the Hessian is banded.
"""

from __future__ import annotations

from typing import NamedTuple

from scipy.linalg.lapack import dpbsv

from brachis.arrays import Array
from brachis.solvers.geodesic.field import CostField
from brachis.solvers.geodesic.segments import (
    arrival_times,
    expansion,
    probe_counts,
    probes,
    remeshed,
)

MOST_STEPS = 40
MOST_MESHES = 6


class Route(NamedTuple):
    """A path's nodes (N + 1, d + 1), and the cost (N + 1,) of reaching each."""

    nodes: Array
    times: Array

    @property
    def cost(self) -> float:
        return float(self.times[-1])


def measured(field: CostField, nodes: Array, density: float = 2.0) -> Route:
    """The route through `nodes`, with `density` probes to each of the field's cells."""
    counts = probe_counts(nodes, field.spacing, density)
    return Route(nodes, arrival_times(nodes, counts, field.reduced(probes(nodes, counts))))


def polish(field: CostField, route: Route, segments: int, tolerance: float) -> Route:
    """The cheapest route in the valley of the given one, to a relative `tolerance`."""
    for mesh in range(MOST_MESHES):
        nodes, gain = descend(field, remeshed(*route, segments), tolerance)
        last, route = route, measured(field, nodes)
        if mesh and route.cost > last.cost:
            return last
        if gain < 100 * tolerance or (mesh and route.cost > (1 - 10 * tolerance) * last.cost):
            break
    return route


def descend(field: CostField, nodes: Array, tolerance: float) -> tuple[Array, float]:
    """Damped Newton steps on one mesh: the new nodes, and the share of the cost saved."""
    counts = probe_counts(nodes, field.spacing, 2.0)
    system = expansion(nodes, counts, *field.derivatives(probes(nodes, counts)))
    first_cost = system[0]
    damping, reach = 0.0, 1.0
    for _ in range(MOST_STEPS):
        cost, gradient, hessian, stiffness = system
        _, step, failed = dpbsv((hessian + damping * stiffness).T, gradient, lower=1)
        while failed and damping < 1e12:
            damping = max(4 * damping, 0.1)
            _, step, failed = dpbsv((hessian + damping * stiffness).T, gradient, lower=1)
        promised = 0.5 * float(step @ gradient)
        if failed or not promised * (1 + damping) > tolerance * cost:
            break
        while reach * promised > 1e-3 * tolerance * cost:
            trial = nodes.copy()
            trial[1:-1] -= reach * step.reshape(-1, nodes.shape[1])
            tried = expansion(trial, counts, *field.derivatives(probes(trial, counts)))
            if tried[0] < cost:
                nodes, system = trial, tried
                break
            reach /= 4
        else:
            break
        damping, reach = (damping / 4 if damping > 0.02 else 0.0), min(4 * reach, 1.0)
    return nodes, 1 - system[0] / first_cost
