"""The cost of moving, learned from the speeds of recordings.

C = 1/speed is regressed on the Fermat components by Nadaraya-Watson, with each sample weighted
by the distance that it covers. The estimate is then time spent over distance covered near a
point, to which a rest adds nothing. A little weight on a high cost takes over far from the data.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, finite
from brachis.errors import InputError
from brachis.learning.fermat.velocities import samples
from brachis.learning.recordings import Recordings, checked
from brachis.solvers.geodesic.field import MOST_GRID_COMPONENTS, CostField, orthonormal
from brachis.solvers.geodesic.grid_field import GridField
from brachis.solvers.geodesic.kernel_field import KernelField, squared_distances
from brachis.trajectory import Trajectory

SLOWEST = 0.1  # of the typical speed; anything slower is a rest
FAR = 5.0  # the cost far from the data, over the typical cost
DEAREST = 0.99  # the far cost is no lower than this quantile, or paths would shun the data
DOUBT = 0.05  # the far cost's weight, as a share of one pass straight through a kernel
MARGIN = 4.0  # bandwidths of table round the data, by when the far cost has taken over
CELLS_A_BANDWIDTH = 1.25  # the fewest that leave the kernel wider than the table's own blur
MOST_NODES = (257, 129, 65)  # along an axis, for one, two and three components
CLOSE = 1 / 16  # of the data's extent: the widest kernel that still shows where recordings went
PREDICTIVE = 0.4  # the share of the log cost's spread that a wider one may leave unexplained
WIDTHS, WIDEST = 10, 1 / 4  # kernels that are tried, up to this share of the extent
MOST_CENTRES = 800  # cross-validation compares all pairs of them
FEWEST_FOLDS = 6  # so that most of the data is left to predict each


class Passes(NamedTuple):
    """Where the recordings went: points (N, d), and for each (N,) its cost and its share of the
    distance covered, and the fold that it is left out with."""

    points: Array
    costs: Array
    distances: Array
    folds: Array


def fit_cost_field(recordings: Recordings, components: ArrayLike) -> CostField:
    """Regress the recordings' cost on `components` (d, D), choosing the kernel's width by
    cross-validation. No setting depends on the units of length or time."""
    rows = orthonormal(components)
    passes = _passes(recordings, rows)
    typical = _weighted_median(passes.costs, passes.distances)
    far = max(FAR * typical, _weighted_median(passes.costs, passes.distances, DEAREST))
    leading = passes._replace(points=passes.points[:, :MOST_GRID_COMPONENTS])
    table = _tabulated(rows[:MOST_GRID_COMPONENTS], leading, _bandwidth(leading, far), far)
    if len(rows) <= MOST_GRID_COMPONENTS:
        return table
    few, bandwidth = _thinned(passes), _bandwidth(passes, far)
    return KernelField(rows, few.points, _masses(few, bandwidth), bandwidth, far, table)


def field_from_arrays(arrays: Mapping[str, Array]) -> CostField:
    """The field that gave these `CostField.arrays`."""
    try:
        rows = orthonormal(arrays["components"])
        leading = rows[:MOST_GRID_COMPONENTS]
        bounds = finite(arrays["bounds"], "bounds", (len(leading), 2))
        table = finite(arrays["table"], "table", (None,) * len(leading))
        if min(table.shape) < 2 or table.min() <= 0 or np.diff(bounds).min() <= 0:
            raise InputError("The cost field's table must be positive, and its bounds must rise.")
        grid = GridField(leading, bounds, table)
        if len(rows) <= MOST_GRID_COMPONENTS:
            return grid
        centres = finite(arrays["centres"], "centres", (None, len(rows)))
        masses = finite(arrays["masses"], "masses", (len(centres), 2))
        bandwidth, far = finite(arrays["bandwidth_and_far"], "bandwidth_and_far", (2,))
        if not len(centres) or min(masses.min(), bandwidth, far) <= 0:
            raise InputError("The cost field's kernels must have positive weights and widths.")
        return KernelField(rows, centres, masses, bandwidth, far, grid)
    except KeyError as error:
        raise InputError(f"The cost field lacks its array {error}.") from None


def _passes(recordings: Recordings, components: Array) -> Passes:
    takes = checked(recordings)
    if components.shape[1] != len(takes[0].names):
        raise InputError(
            f"The components have {components.shape[1]} coordinates, "
            f"but the recordings have {len(takes[0].names)}."
        )
    tracks = [_track(take, components) for take in takes]
    points, speeds, seconds = map(np.concatenate, zip(*tracks, strict=True))
    owners = np.repeat(np.arange(len(takes)), [len(track[0]) for track in tracks])
    if not speeds.any():
        raise InputError("The recordings move no more than their noise; nothing can be learned.")
    # Weighting by energy finds the speed of the motion, however long the rests between are.
    slowest = SLOWEST * _weighted_median(speeds, speeds**2 * seconds)
    distances = speeds * seconds * np.minimum(speeds / slowest, 1) ** 2
    # A fold is a recording, or a piece of one that is too large a part of the whole.
    folds = owners
    if np.bincount(owners, distances).max() > 2 * distances.sum() / FEWEST_FOLDS:
        folds = owners + (FEWEST_FOLDS * distances.cumsum() / distances.sum()).astype(int)
    moving = distances > 0
    return Passes(
        points[moving], 1 / speeds[moving].clip(min=slowest), distances[moving], folds[moving]
    )


def _track(take: Trajectory, components: Array) -> tuple[Array, Array, Array]:
    """One recording's points (N, d), its speed at each, and the seconds that each stands for."""
    chunks = [
        (times, poses @ components.T, np.sqrt(squares), seconds)
        for times, poses, _, squares, seconds in samples(take)
    ]
    times, points, speeds, seconds = map(np.concatenate, zip(*chunks, strict=True))
    # Smoothing loses a window at each end, where plans often begin. Those keep the nearest speed.
    head = np.flatnonzero(take.times < times[0] - 0.501 * seconds[0])
    tail = np.flatnonzero(take.times > times[-1] + 0.501 * seconds[-1])
    step = take.duration / (len(take) - 1)
    before, after = take.positions[head] @ components.T, take.positions[tail] @ components.T
    lost = (len(head), len(tail))
    return (
        np.concatenate([before, points, after]),
        np.pad(speeds, lost, mode="edge"),
        np.pad(seconds, lost, constant_values=step),
    )


def _weighted_median(values: Array, weights: Array, share: float = 0.5) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))


def _thinned(passes: Passes) -> Passes:
    """At most MOST_CENTRES samples, evenly spread over the distance covered."""
    covered = passes.distances.cumsum()
    marks = (np.arange(MOST_CENTRES) + 0.5) * covered[-1] / MOST_CENTRES
    kept, repeats = np.unique(np.searchsorted(covered, marks), return_counts=True)
    distances = repeats * covered[-1] / MOST_CENTRES
    return Passes(passes.points[kept], passes.costs[kept], distances, passes.folds[kept])


def _masses(passes: Passes, bandwidth: float) -> Array:
    """Seconds and distance (N, 2), in units of the far cost's weight."""
    weights = passes.distances / (DOUBT * np.sqrt(2 * np.pi) * bandwidth)
    return np.column_stack([weights * passes.costs, weights])


def _bandwidth(passes: Passes, far: float) -> float:
    """The kernel width that best predicts each fold's log cost from the other folds.

    With few recordings the widest kernel wins by predicting the mean, and all paths would be
    straight. So a wide one is taken only if it really predicts the speed between recordings.
    """
    few = _thinned(passes)
    extent = float(np.ptp(passes.points, axis=0).max()) or float(passes.distances.sum())
    nodes = MOST_NODES[min(passes.points.shape[1], MOST_GRID_COMPONENTS) - 1]
    narrowest = extent / ((nodes - 1) / CELLS_A_BANDWIDTH - 2 * MARGIN)
    widths = np.geomspace(narrowest, WIDEST * extent, WIDTHS)
    scaled = ((few.points - few.points.mean(axis=0)) / extent).astype(np.float32)
    squares = squared_distances(scaled, scaled)
    squares[few.folds[:, None] == few.folds] = np.inf
    errors = []
    for width in widths:
        kernel = np.exp((squares * np.float32(-0.5 * (extent / width) ** 2)).clip(min=-50))
        masses = _masses(few, width) / (far, 1)
        seconds, distance = (kernel @ masses.astype(np.float32)).T + 1
        errors.append(few.distances @ np.abs(np.log(far * seconds / distance / few.costs)))
    logs = np.log(few.costs)
    spread = few.distances @ np.abs(logs - _weighted_median(logs, few.distances))
    if min(errors) > PREDICTIVE * spread:
        errors = errors[: np.searchsorted(widths, CLOSE * extent)]
    return float(widths[np.argmin(errors)])


def _tabulated(components: Array, passes: Passes, bandwidth: float, far: float) -> GridField:
    """The regression on a grid: linear binning, then a Gaussian filter along each axis."""
    spacing = bandwidth / CELLS_A_BANDWIDTH
    low = passes.points.min(axis=0) - MARGIN * bandwidth
    places = (passes.points - low) / spacing
    shape = (places.max(axis=0) + MARGIN * CELLS_A_BANDWIDTH + 1 - 1e-9).astype(int)
    cells, beyond = places.astype(int), places % 1
    masses = _masses(passes, bandwidth)
    sums = np.zeros((shape.prod(), 2))
    for corner in np.ndindex((2,) * len(shape)):
        shares = np.where(corner, beyond, 1 - beyond).prod(axis=1)
        nodes = np.ravel_multi_index(tuple((cells + corner).T), shape)
        for column in range(2):
            sums[:, column] += np.bincount(nodes, shares * masses[:, column], len(sums))
    # Binning and the table's B-spline blur too, by variances of 1/6 and 1/3 of a cell.
    variance = CELLS_A_BANDWIDTH**2 - 1 / 2
    for count in shape:
        apart = np.subtract.outer(np.arange(count), np.arange(count))
        blur = np.exp((-0.5 * apart**2 / variance).clip(min=-50))
        sums = sums.reshape(count, -1).T @ (blur * CELLS_A_BANDWIDTH / np.sqrt(variance))
    seconds, distance = sums.reshape(2, *shape)
    bounds = np.column_stack([low, low + spacing * (shape - 1)])
    return GridField(components, bounds, (far + seconds) / (1 + distance))
