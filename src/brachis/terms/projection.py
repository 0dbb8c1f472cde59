"""Moving single poses onto the constraint manifold, and changes of pose onto its tangent."""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.cholesky import factor_row, inner_product, solve_factored
from brachis.compiled.jit import inline, inner, kernel
from brachis.terms.residuals import Manifold, linearise

EXACT = 1e-10
MOST_NEWTON_STEPS = 40
LONGEST_TURN = 0.5
PROGRESS = 0.9  # of the least error so far
# Enough to make redundant and singular rows harmless, too little to slow Newton's method.
DAMPING = 1e-12


@inline
def _worst(manifold: Manifold, count: int) -> tuple[float, int]:
    """The most that a block exceeds its tolerance by, and that block."""
    worst, culprit, square = 0.0, -1, 0.0
    for index in range(count):
        row = manifold.rows[index]
        same = index > 0 and manifold.rows[index - 1]["block"] == row["block"]
        square = (square if same else 0.0) + row["error"] ** 2
        if not np.sqrt(square) - row["tolerance"] <= worst:
            worst, culprit = np.sqrt(square) - row["tolerance"], row["block"]
    return worst, culprit


@inline
def _merge_tolerances(manifold: Manifold, count: int) -> int:
    """Replace the rows of each block with a tolerance by one for their norm, and count anew."""
    rows, gradients, kept, row = manifold.rows, manifold.gradients, 0, 0
    while row < count:
        block, tolerance = rows[row]["block"], rows[row]["tolerance"]
        end = row + (manifold.blocks[block]["count"] if tolerance > 0 else 1)
        square = 0.0
        for k in range(row, end):
            square += rows[k]["error"] ** 2
        error = max(np.sqrt(square), 1e-300) if tolerance > 0 else rows[row]["error"]
        for d in range(gradients.shape[1] if tolerance > 0 or kept < row else 0):
            total = 0.0
            for k in range(row, end):
                total += gradients[k, d] * (rows[k]["error"] / error if tolerance > 0 else 1.0)
            gradients[kept, d] = total
        rows[kept]["error"], rows[kept]["tolerance"], rows[kept]["block"] = error, tolerance, block
        kept, row = kept + 1, end
    return kept


@inner
def _factor(gradients: Array, count: int, damping: float, factor: Array) -> None:
    for row in range(count):
        for column in range(row + 1):
            factor[row, column] = inner_product(
                gradients[row], gradients[column], gradients.shape[1]
            )
        factor_row(factor, row, damping + DAMPING * (1 + factor[row, row]))


@inline
def _drop_row(gradients: Array, row: int) -> None:
    for d in range(gradients.shape[1]):
        gradients[row, d] = 0.0


@inline
def _along_rows(gradients: Array, weights: Array, count: int, d: int) -> float:
    total = 0.0
    for row in range(count):
        total += weights[row] * gradients[row, d]
    return total


@inline
def workspace_shape(manifold: Manifold) -> tuple[int, int]:
    """Room for a Cholesky factor, and for one vector in the last row."""
    return len(manifold.rows) + 1, len(manifold.rows)


@inline
def project(manifold: Manifold, pose: Array, moment: float, precision: float, work: Array) -> bool:
    """Move `pose` onto the manifold and inside the limits, by damped Newton steps of least norm."""
    return descend(manifold, pose, moment, precision, work, MOST_NEWTON_STEPS)


@inner
def descend(
    manifold: Manifold, pose: Array, moment: float, precision: float, work: Array, patience: int
) -> bool:
    """As `project`, but give up after `patience` steps without progress."""
    gradients, weights = manifold.gradients, work[-1]
    lower, upper, best, idle = manifold.lower, manifold.upper, np.inf, 0
    for _ in range(MOST_NEWTON_STEPS):
        for d in range(len(pose)):
            pose[d] = min(max(pose[d], lower[d]), upper[d])
        count = _merge_tolerances(manifold, linearise(manifold, pose, moment, True))
        worst = _worst(manifold, count)[0]
        if worst <= precision:
            return True
        best, idle = (worst, 0) if worst < PROGRESS * best else (best, idle + 1)
        if idle >= patience:
            break
        blocked = True
        while blocked:  # a coordinate that pushes against its limit is left out
            for index in range(count):
                row = manifold.rows[index]
                weights[index] = row["tolerance"] - row["error"]
                if row["tolerance"] > 0 and weights[index] > 0:
                    weights[index] = 0.0
                    _drop_row(gradients, index)
            _factor(gradients, count, 0.01 * min(worst, 1.0) ** 2, work)
            solve_factored(work, count, weights)
            blocked, longest = False, LONGEST_TURN
            for d in range(len(pose)):
                step = _along_rows(gradients, weights, count, d)
                if (step < 0 and pose[d] <= lower[d]) or (step > 0 and pose[d] >= upper[d]):
                    blocked = True
                    for index in range(count):
                        gradients[index, d] = 0.0
                longest = max(longest, abs(step))
        share = min(1.0, max(LONGEST_TURN, worst) / longest)
        for d in range(len(pose)):
            pose[d] += share * _along_rows(gradients, weights, count, d)
    return False


@kernel
def project_poses(manifold: Manifold, poses: Array, moments: Array, frozen: Array) -> Array:
    """Project each of `poses` (N, D) in place, at its moment. Returns (N,), which arrived.

    Coordinates that are `frozen` (N or 0, D) stay as they are.
    """
    work, arrived = np.empty(workspace_shape(manifold)), np.empty(len(poses), np.bool_)
    lower, upper = manifold.lower, manifold.upper
    limits = lower.copy(), upper.copy()
    for index in range(len(poses)):
        pose = poses[index]
        for d in range(len(pose) if len(frozen) else 0):
            if frozen[index, d]:
                lower[d] = upper[d] = pose[d]
        arrived[index] = project(manifold, pose, moments[index], EXACT, work)
        for d in range(len(pose)):
            lower[d], upper[d] = limits[0][d], limits[1][d]
    return arrived


@kernel
def track(manifold: Manifold, poses: Array, moments: Array, pull: float) -> int:
    """Project each of `poses` (N, D) from the one before, taken a share `pull` back to the first.

    Returns the first that fails, or N.
    """
    work = np.empty(workspace_shape(manifold))
    for index in range(1, len(poses)):
        for d in range(poses.shape[1]):
            poses[index, d] = poses[index - 1, d] + pull * (poses[0, d] - poses[index - 1, d])
        if not project(manifold, poses[index], moments[index], EXACT, work):
            return index
    return len(poses)


@kernel
def project_onto_tangent(manifold: Manifold, path: Array, moments: Array, changes: Array) -> None:
    """Take from `changes` (K, T, D) what would, to first order, move `path` off the manifold."""
    work = np.empty(workspace_shape(manifold))
    gradients, weights, size = manifold.gradients, work[-1], len(manifold.lower)
    for step in range(1, len(path) - 1):
        count = linearise(manifold, path[step, :size], moments[step], True)
        for index in range(count):
            if manifold.rows[index]["tolerance"] > 0:
                _drop_row(gradients, index)
        _factor(gradients, count, 0.0, work)
        for sample in range(len(changes)):
            change = changes[sample, step]
            for index in range(count):
                weights[index] = inner_product(gradients[index], change, size)
            solve_factored(work, count, weights)
            for index in range(count):
                for d in range(size):
                    change[d] -= weights[index] * gradients[index, d]


@kernel
def violations(manifold: Manifold, poses: Array, moments: Array) -> tuple[Array, Array]:
    """For each of `poses` (N, D) at its moment: the largest violation (N,), and its block (N,)."""
    amounts, blocks = np.empty(len(poses)), np.empty(len(poses), np.int64)
    for i in range(len(poses)):
        amounts[i], blocks[i] = _worst(manifold, linearise(manifold, poses[i], moments[i], False))
    return amounts, blocks


def rows_at(manifold: Manifold, pose: Array, moment: float) -> tuple[Array, Array]:
    """Copies of the rows and gradients at one pose."""
    count = linearise(manifold, pose, float(moment), True)
    return manifold.rows[:count].copy(), manifold.gradients[:count].copy()
