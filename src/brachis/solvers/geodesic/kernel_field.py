"""A learned cost in more components than a table can hold."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.solvers.geodesic.field import SEGMENTS, CostField, Derivatives
from brachis.solvers.geodesic.grid_field import GridField

POINTS_A_CHUNK = 512  # bounds memory


class KernelField(CostField):
    """C = (far + Σ K·seconds) / (1 + Σ K·distance), summed over centres with a Gaussian K.

    Args:
        components: (d, D).
        centres: (M, d).
        masses: (M, 2) the seconds spent and the distance covered near each centre.
        bandwidth: The kernel's standard deviation.
        far: The cost far from every centre.
        leading: The same regression in the leading components alone.
    """

    def __init__(
        self,
        components: Array,
        centres: Array,
        masses: Array,
        bandwidth: float,
        far: float,
        leading: GridField,
    ) -> None:
        self.components, self.centres, self.masses = components, centres, masses
        self.bandwidth, self.far, self.leading = bandwidth, far, leading
        self.spacing = np.full(len(components), bandwidth)
        self.segments = SEGMENTS
        self._middle = centres.mean(axis=0)
        self._scaled = (centres - self._middle) / bandwidth

    def reduced(self, points: Array) -> Array:
        chunks = np.split(points, range(POINTS_A_CHUNK, len(points), POINTS_A_CHUNK))
        sums = np.concatenate([self._kernel(chunk)[1] @ self.masses for chunk in chunks])
        return (self.far + sums[:, 0]) / (1 + sums[:, 1])

    def derivatives(self, points: Array) -> Derivatives:
        scaled, kernel = self._kernel(points)
        seconds, distance = (kernel @ self.masses + (self.far, 1)).T
        costs = seconds / distance
        # With w = K·(seconds − C·distance), the quotient rule leaves only moments of w.
        covered = kernel * (self.masses[:, 1] / distance[:, None])
        weights = kernel * (self.masses[:, 0] / distance[:, None]) - costs[:, None] * covered
        total, mean = weights.sum(axis=1)[:, None], weights @ self._scaled
        gradients = mean - total * scaled
        drift = covered @ self._scaled - covered.sum(axis=1)[:, None] * scaled
        hessians = (self._scaled.T * weights[:, None, :]) @ self._scaled
        hessians -= scaled[:, :, None] * mean[:, None] + gradients[:, :, None] * scaled[:, None]
        hessians -= drift[:, :, None] * gradients[:, None] + gradients[:, :, None] * drift[:, None]
        hessians -= total[:, :, None] * np.eye(points.shape[1])
        return costs, gradients / self.bandwidth, hessians / self.bandwidth**2

    def guide(self, ends: Array) -> GridField:
        return self.leading

    def arrays(self) -> dict[str, Array]:
        return self.leading.arrays() | {
            "components": self.components,
            "centres": self.centres,
            "masses": self.masses,
            "bandwidth_and_far": np.array([self.bandwidth, self.far]),
        }

    def _kernel(self, points: Array) -> tuple[Array, Array]:
        scaled = (points - self._middle) / self.bandwidth
        return scaled, np.exp(-0.5 * squared_distances(scaled, self._scaled).clip(max=200))


def squared_distances(first: Array, second: Array) -> Array:
    """(N, M) between points (N, d) and (M, d) that lie near the origin."""
    squares = first @ (-2 * second.T)
    squares += np.square(first).sum(axis=1)[:, None]
    squares += np.square(second).sum(axis=1)
    return squares.clip(min=0, out=squares)
