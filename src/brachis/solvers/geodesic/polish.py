"""Newton's method on a path, which takes out the error of the grid.

A path is a polyline of nodes (N + 1, d + 1): the d components, then the distance covered in the
cyclic directions. Each segment's cost involves its own two nodes only, so the Hessian is banded.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpbsv

from brachis.arrays import Array
from brachis.compiled.clock import Deadline
from brachis.solvers.geodesic.field import CostField
from brachis.solvers.geodesic.segments import (
    arrival_times,
    expansion,
    probe_counts,
    probes,
    remeshed,
)

DENSITY = 2.0  # probes to a cell, in a smooth table
FINE_DENSITY = 16.0  # where a cost may jump
MOST_STEPS = 40  # on one mesh
MOST_MESHES = 6  # a path that moves far needs its nodes spaced again
# In tolerances: gains on one mesh, and from one mesh to the next, too small to call for another.
SMALL_GAIN, SMALL_CHANGE = 100, 10
HOPELESS = 1e-3  # tolerances: a step that promises less is not tried
BACKOFF = 4  # the factor by which damping and a step's length change
FIRST_DAMPING, LEAST_DAMPING = 0.1, 0.02  # below the latter, Newton's own step is tried again


class Route(NamedTuple):
    """A path's nodes (N + 1, d + 1), and the cost (N + 1,) of reaching each."""

    nodes: Array
    times: Array

    @property
    def cost(self) -> float:
        return float(self.times[-1])


def measured(field: CostField, nodes: Array, density: float = DENSITY) -> Route:
    """The route through `nodes`, with `density` probes to each of the field's cells."""
    nodes = np.ascontiguousarray(nodes)  # another layout would compile the kernels again
    counts = probe_counts(nodes, field.spacing, density)
    return Route(nodes, arrival_times(nodes, counts, field.reduced(probes(nodes, counts))))


def polish(
    field: CostField, route: Route, segments: int, tolerance: float, deadline: Deadline
) -> Route:
    """The cheapest route in the valley of the given one, to a relative `tolerance`."""
    for mesh in range(MOST_MESHES):
        deadline.check()
        nodes, gain = descend(field, remeshed(*route, segments), tolerance)
        last, route = route, measured(field, nodes)
        if mesh and route.cost > last.cost:
            return last
        if gain < SMALL_GAIN * tolerance or (
            mesh and route.cost > (1 - SMALL_CHANGE * tolerance) * last.cost
        ):
            break
    return route


def descend(field: CostField, nodes: Array, tolerance: float) -> tuple[Array, float]:
    """Damped Newton steps on one mesh: the new nodes, and the share of the cost saved."""
    counts = probe_counts(nodes, field.spacing, DENSITY)
    system = expansion(nodes, counts, *field.derivatives(probes(nodes, counts)))
    first_cost = system[0]
    damping, reach = 0.0, 1.0
    for _ in range(MOST_STEPS):
        cost, gradient, hessian, stiffness = system
        _, step, failed = dpbsv((hessian + damping * stiffness).T, gradient, lower=1)
        while failed and damping < 1e12:
            damping = max(BACKOFF * damping, FIRST_DAMPING)
            _, step, failed = dpbsv((hessian + damping * stiffness).T, gradient, lower=1)
        promised = 0.5 * float(step @ gradient)
        if failed or not promised * (1 + damping) > tolerance * cost:
            break
        while reach * promised > HOPELESS * tolerance * cost:
            trial = nodes.copy()
            trial[1:-1] -= reach * step.reshape(-1, nodes.shape[1])
            tried = expansion(trial, counts, *field.derivatives(probes(trial, counts)))
            if tried[0] < cost:
                nodes, system = trial, tried
                break
            reach /= BACKOFF
        else:
            break
        damping = damping / BACKOFF if damping > LEAST_DAMPING else 0.0
        reach = min(BACKOFF * reach, 1.0)
    return nodes, 1 - system[0] / first_cost
