"""The planner of the Fermat components paper, as published: a baseline.

For a trial momentum k it marches under the weight of eq. 16, C / √(1 − k²/C²), and integrates the
cyclic distance by eq. 17. Bisection finds the least k that covers the distance between the ends.
Where none does, the nearest miss is stretched onto the goal. There is no polish.
"""

import numpy as np

from brachis.solvers.geodesic.marching import march

CELLS = (2001, 201, 41)  # along each axis, for one, two and three components
BISECTIONS = 12


def paper_plan(field, start, goal, steps):
    """Poses (steps, D), evenly spaced in time, for a field of up to three components."""
    start, goal = np.asarray(start, float), np.asarray(goal, float)
    ends = np.array([start, goal]) @ field.components.T
    cyclic = goal - start - (ends[1] - ends[0]) @ field.components
    length = np.linalg.norm(cyclic)
    table = field.covering(ends).guide(ends)
    low = np.minimum(table.bounds[:, 0], ends.min(axis=0))
    high = np.maximum(table.bounds[:, 1], ends.max(axis=0))
    shape = np.full(len(low), CELLS[len(low) - 1])
    spacing = (high - low) / (shape - 1)
    costs = table.averaged(low, spacing, shape)

    def attempt(momentum):
        """The reduced path, the cost and length of each piece, and the cyclic distance of each."""
        weights = costs**2 / np.sqrt(np.maximum(costs**2 - momentum**2, 1e-8 * costs**2))
        front = march(weights, spacing, (ends[0] - low) / spacing)
        cells = front.descent(((ends[1] - low) / spacing).round().astype(int))[::-1]
        points = np.concatenate([ends[:1], low + cells[1:-1] * spacing, ends[1:]])
        for _ in range(8):
            points[1:-1] = (points[:-2] + 2 * points[1:-1] + points[2:]) / 4
        along = table.reduced((points[1:] + points[:-1]) / 2)
        pieces = np.linalg.norm(np.diff(points, axis=0), axis=1) + 1e-12
        slack = np.maximum(along**2 - momentum**2, 1e-8 * along**2)
        return points, along, pieces, momentum * pieces / np.sqrt(slack)

    least, most = 0.0, table.reduced(ends).min()
    for _ in range(BISECTIONS):
        momentum = (least + most) / 2
        points, along, pieces, covered = attempt(momentum)
        least, most = (momentum, most) if covered.sum() < length else (least, momentum)
    shares = covered / covered.sum()
    times = np.append(0, np.cumsum(along * np.hypot(pieces, shares * length)))
    nodes = np.column_stack([points - ends[0], np.append(0, shares.cumsum())])
    wanted = np.linspace(0, times[-1], steps)
    even = np.column_stack([np.interp(wanted, times, column) for column in nodes.T])
    return start + even @ np.vstack([field.components, cyclic])
