"""Link constraints and functions, as one term."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.cholesky import add_multiple
from brachis.compiled.clock import Deadline
from brachis.compiled.jit import kernel
from brachis.spline import Basis, Path, evaluate, write_state
from brachis.terms.manifold import ConstraintSet
from brachis.terms.margins import margin_at
from brachis.terms.residuals import Manifold, linearise
from brachis.terms.term import MOMENT, SIGMA, Rows, Term, Violation, peaks

NEAR_ENOUGH = 0.03  # a violation that one more step and the final projection can remove
INSIDE_TOLERANCE = 0.85  # of a tolerance: the FACES at this distance lie within its ball
PROBE_SPACING, PROBES_OF_A_FUNCTION, MOST_PROBES = 0.03, 1000, 20_000
NUMBERS_AT_ONCE = 20_000  # between two looks at the clock

# Normals of a polytope round an error of 2 (the first four) or 3 parts. With only its tangent
# plane, an error would slip round a tolerance's ball from one iteration to the next.
_NORMALS = np.array(list(product((0, 1, -1), repeat=3)), float)[:, ::-1]
FACES = np.array([n / np.linalg.norm(n) for n in _NORMALS if tuple(n) > (0, 0, 0)])


class Accuracy(NamedTuple):
    """How densely and how firmly constraints are imposed, and what is accepted between."""

    sites: float  # for each piece
    sigma: float
    probes: int  # for each piece, at least
    tolerance: float
    exact_at_poses: bool


class PoseConstraints(Term):
    """Keeps a path on a manifold. At the moments `anchors` its pose is fixed, and so may use all
    of a tolerance."""

    def __init__(
        self, constraints: ConstraintSet, anchors: Array, accuracy: Accuracy, deadline: Deadline
    ) -> None:
        self.constraints, self.anchors, self.accuracy = constraints, anchors, accuracy
        self.deadline = deadline

    def linearise(self, path: Path) -> Iterable[Rows]:
        basis, manifold = path.basis, self.constraints.manifold
        table, gradients, worst = _rows(
            manifold,
            basis.pieces,
            path.points,
            self._sites(basis),
            self.anchors,
            self.accuracy.sigma,
        )
        if not self.accuracy.exact_at_poses:  # where knots are close, the prior is stiff
            widths = basis.pieces["width"]
            table[:, SIGMA] *= (
                widths[np.searchsorted(basis.knots[1:-1], table[:, MOMENT])] / widths.max()
            )
        return [Rows(table, gradients, worst / NEAR_ENOUGH)]

    def check(self, path: Path) -> Violation | None:
        constraints, basis = self.constraints, path.basis
        fewest = constraints.has_functions * PROBES_OF_A_FUNCTION // len(basis.pieces)
        probes = _probes(basis.pieces, path.points, path.size, max(self.accuracy.probes, fewest))
        if constraints.named:
            probes = np.union1d(probes, constraints.named)
        parts, at_once = [], 1 + NUMBERS_AT_ONCE // path.size
        for first in range(0, len(probes), at_once):
            self.deadline.check()
            moments = probes[first : first + at_once]
            parts.append(constraints.violations(path.at(moments), moments))
        amounts, blocks = map(np.concatenate, zip(*parts, strict=True))
        if not (found := peaks(amounts[:, None] - self.accuracy.tolerance, probes)):
            return None
        worst, _, times = found
        label, amount = constraints.owners[blocks[worst]].label, float(amounts[worst])
        message = f"{label} is missed by {amount:.3g}"
        return Violation(
            message, float(probes[worst]), amount, constraint=label, moments=times, coarse=True
        )

    def _sites(self, basis: Basis) -> Array:
        """The prior is smooth, so a constraint that is held at a few nearly holds between them."""
        constraints, density = self.constraints, self.accuracy.sites
        regular = basis.moments(int(density)) if density > 1 else basis.knots[:: round(1 / density)]
        regular = regular[1:] if self.anchors[-1] < 1 or regular[-1] < 1 else regular[1:-1]
        if not constraints.named:
            return self.sites(regular.copy())  # a strided array would compile the kernel again
        # With a site just inside each border too, the projection leaves no kink there.
        beside = np.searchsorted(basis.knots, constraints.borders)[:, None] + (-1, 1)
        beside = basis.knots[beside.ravel().clip(0, len(basis.pieces))]
        return np.union1d(self.sites(regular), np.concatenate([constraints.named, beside]))


@kernel
def _rows(
    manifold: Manifold, pieces: Array, points: Array, moments: Array, anchors: Array, sigma: float
) -> tuple[Array, Array, float]:
    """A row for each exact error, and several for each with a tolerance; and the worst miss."""
    size, most = len(manifold.lower), 1
    for block in manifold.blocks:
        most = max(most, 5 if block["tolerance"] > 0 else 1)
    table = np.empty((len(moments) * len(manifold.rows) * most, 5))
    gradients, pose, count, worst = np.zeros((len(table), 1, size)), np.empty(size), 0, 0.0
    fixed = evaluate(pieces, points, anchors, 0, 1.0, size)
    for moment in moments:
        write_state(pieces, points, moment, 0, pose)
        found, first = linearise(manifold, pose, moment, True), 0
        while first < found:
            tolerance = manifold.rows[first]["tolerance"]
            parts = manifold.blocks[manifold.rows[first]["block"]]["count"] if tolerance else 1
            square, reach = 0.0, 0.0
            for k in range(parts):
                square += manifold.rows[first + k]["error"] ** 2
            norm = np.sqrt(square)
            worst = max(worst, norm - tolerance)
            if tolerance:
                margin = margin_at(anchors, fixed, moment, pose)
                reach = tolerance - min((1 - INSIDE_TOLERANCE) * tolerance, margin)
            # The last face is the tangent plane.
            faces = 1 if parts == 1 else 5 if parts == 2 else 14 if parts == 3 else 1
            for face in range(faces):
                value = 0.0
                for k in range(parts):
                    error = manifold.rows[first + k]["error"]
                    along = error / max(norm, 1e-300) if face == faces - 1 else FACES[face, k]
                    along = along if parts > 1 else 1.0
                    value += along * error
                    add_multiple(gradients[count, 0], along, manifold.gradients[first + k])
                row, count = table[count], count + 1
                row[0], row[1], row[2], row[3] = moment, 0, -reach - value, reach - value
                row[4] = max(sigma, tolerance / 100)
            first += parts
    return table[:count], gradients[:count], worst


@kernel
def _probes(pieces: Array, points: Array, size: int, fewest: int) -> Array:
    """Moments: `fewest` or more to each piece, and at most PROBE_SPACING apart in the pose."""
    counts, total = np.empty(len(pieces), np.int64), 0
    poses = np.empty((4, size))
    for index in range(len(pieces)):
        first, width, longest = pieces[index]["first"], pieces[index]["width"], 0.0
        for k in range(3):
            write_state(pieces, points, first + width * k / 2, 1, poses[k])
            square = 0.0
            for d in range(size):
                square += poses[k, d] ** 2
            longest = max(longest, width * np.sqrt(square))
        counts[index] = max(
            fewest, 1 + int(min(longest / PROBE_SPACING, MOST_PROBES / len(pieces)))
        )
        total += counts[index]
    moments, filled = np.ones(total + 1), 0
    for index in range(len(pieces)):
        for probe in range(counts[index]):
            moments[filled] = (
                pieces[index]["first"] + pieces[index]["width"] * probe / counts[index]
            )
            filled += 1
    return moments
