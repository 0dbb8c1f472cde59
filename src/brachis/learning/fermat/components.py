"""Fermat Component Analysis: the directions along which the cost of moving changes.

If the cost C = 1/speed does not depend on the direction u, a least-time path conserves the
momentum uᵀż / ‖ż‖². The rows ż − μ‖ż‖², with one best-fitting μ a recording, then have nothing
along u. The directions in which those rows are largest are the Fermat components.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, finite, whole
from brachis.errors import InputError
from brachis.learning.fermat.coordinates import comparable
from brachis.learning.fermat.velocities import samples
from brachis.learning.recordings import Recordings, checked
from brachis.solvers.geodesic.field import MOST_COMPONENTS, MOST_GRID_COMPONENTS
from brachis.trajectory import Trajectory

CLEAR_GAP = 10.0  # between neighbouring eigenvalues: an exact law leaves such a gap
MOST_CHOSEN = 8  # a later gap is only the rank of the data
NEGLIGIBLE = 1e-4  # of the first eigenvalue: what finite differences leave of an exact law
EXPLAINED = 0.95  # of the spectrum, which is kept where it has no gap


@dataclass(frozen=True, eq=False)
class FermatAnalysis:
    """What `fermat_components` found.

    Attributes:
        components: (d, D) orthonormal rows: the directions that the cost depends on.
        spectrum: (R,) falling. How badly each direction breaks its conservation law, as a mean
            squared velocity. R is D, or the number of samples if that is smaller.
        directions: (R, D) the direction of each entry in the spectrum; the first d are the
            components.
        names: The D coordinates.
    """

    components: Array
    spectrum: Array
    directions: Array
    names: tuple[str, ...]
    _conserved: Array = field(repr=False)

    def __repr__(self) -> str:
        count, size = self.components.shape
        return f"FermatAnalysis({count} of {size} directions, {self.explained:.0%} explained)"

    @property
    def explained(self) -> float:
        """The components' share of the spectrum, from 0 to 1."""
        total = self.spectrum.sum()
        return float(self.spectrum[: len(self.components)].sum() / total) if total else 1.0

    @property
    def importance(self) -> Array:
        """(D,) each coordinate's share in the components, weighted by the spectrum. Sums to 1."""
        weights = self.spectrum[: len(self.components)] + np.finfo(float).tiny
        return weights / weights.sum() @ self.components**2

    def conservation(self, directions: ArrayLike | None = None) -> Array:
        """How well momentum is conserved along each of `directions` (N, D), as (N,).

        It is the share of the squared velocity along a direction that the law accounts for:
        1 where it holds exactly, or nothing moves. By default, for each coordinate.
        """
        broken, kept = np.sqrt(self.spectrum)[:, None] * self.directions, self._conserved
        if directions is not None:
            rows = finite(directions, "directions", (None, len(self.names)))
            broken, kept = broken @ rows.T, kept @ rows.T
        missed, held = np.square(broken).sum(axis=0), np.square(kept).sum(axis=0)
        moving = missed + held > 1e-12 * self.spectrum[0]
        return np.divide(held, missed + held, out=np.ones_like(held), where=moving)


def fermat_components(recordings: Recordings, components: int | None = None) -> FermatAnalysis:
    """Find the few directions of pose space on which the recordings' speed depends.

    A skeleton's coordinates are its joints' turns about their own axes, in radians, and its travel,
    in about leg lengths.

    Args:
        recordings: Trajectories or (T, D) arrays, of any lengths and rates, without gaps.
        components: How many to keep. By default, those before a clear gap in the spectrum;
            with no such gap, enough for 95% of it, up to three.
    """
    takes = comparable(checked(recordings))
    size = len(takes[0].names)
    if components is not None:
        whole(components, "components", 1, min(size, MOST_COMPONENTS))
    duration = sum(take.duration for take in takes)
    fits = [_momentum(take) for take in takes]
    conserved = np.array([momentum * np.sqrt(weight / duration) for momentum, weight in fits])
    rows = (
        chunk
        for take, (momentum, _) in zip(takes, fits, strict=True)
        for chunk in _residuals(take, momentum)
    )
    spectrum, directions = _principal_axes(rows, size, components or 1)
    if not (spectrum[0] or conserved.any()):
        raise InputError("The recordings move no more than their noise; nothing can be learned.")
    # The sign of an eigenvector is arbitrary, and differs between builds of LAPACK.
    largest = directions[np.arange(len(directions)), np.abs(directions).argmax(axis=1)]
    directions *= np.sign(largest)[:, None]
    kept = directions[: components or _count(spectrum)].copy()
    return FermatAnalysis(kept, spectrum / duration, directions, takes[0].names, conserved)


def _momentum(take: Trajectory) -> tuple[Array, float]:
    """The least-squares μ = ∫‖ż‖²ż dt / ∫‖ż‖⁴ dt, and that denominator."""
    moment, weight = np.zeros(len(take.names)), 0.0
    for _, _, velocities, squares, seconds in samples(take):
        moment += (seconds * squares) @ velocities
        weight += float(seconds @ squares**2)
    return moment / (weight or 1.0), weight


def _residuals(take: Trajectory, momentum: Array) -> Iterator[Array]:
    """The rows of Q, weighted by time so that a higher rate counts for no more."""
    for _, _, velocities, squares, seconds in samples(take):
        velocities -= squares[:, None] * momentum
        velocities *= np.sqrt(seconds)[:, None]
        yield velocities


def _principal_axes(chunks: Iterable[Array], size: int, least: int) -> tuple[Array, Array]:
    """The eigenvalues of QᵀQ, falling, and at least `least` eigenvectors as rows."""
    scatter = None
    held: list[Array] = []
    count = 0
    for chunk in chunks:
        held.append(chunk)
        count += len(chunk)
        if count >= size:
            rows = np.concatenate(held)
            scatter = rows.T @ rows if scatter is None else np.add(scatter, rows.T @ rows, scatter)
            held, count = [], 0
    rows = np.concatenate([*held, np.zeros((max(least - count, 0), size))])
    if scatter is None:  # fewer rows than columns: never form the D × D matrix
        _, singular, directions = np.linalg.svd(rows, full_matrices=False)
        return singular**2, directions
    values, vectors = np.linalg.eigh(scatter + rows.T @ rows)
    return values[::-1].clip(min=0), vectors.T[::-1].copy()


def _count(spectrum: Array) -> int:
    if len(spectrum) == 1 or not spectrum[0]:
        return 1
    leading = spectrum[: MOST_CHOSEN + 1].clip(min=NEGLIGIBLE * spectrum[0])
    gaps = leading[:-1] / leading[1:]
    if gaps.max() >= CLEAR_GAP:
        return int(gaps.argmax()) + 1
    enough = int(np.searchsorted(spectrum.cumsum(), EXPLAINED * spectrum.sum())) + 1
    return min(enough, MOST_GRID_COMPONENTS)
