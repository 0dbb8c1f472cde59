"""The compiled inverse kinematics that makes a skeleton follow points."""

import numpy as np

from brachis.arrays import Array
from brachis.bodies.kinematics import FLOATING, PRISMATIC, place
from brachis.compiled.jit import inner, kernel
from brachis.compiled.vectors import cross, read_frame, read_vector, rotate, subtract

FREEDOM = np.dtype([("link", "i8"), ("part", "i8"), ("low", "f8"), ("high", "f8")], align=True)
MOST_STEPS = 12
SETTLED = 0.03  # radians; the step after one this small would be of its square's size
LONGEST_STEP = 0.5


@kernel
def follow(
    links: Array,
    freedoms: Array,
    carried: Array,
    moves: Array,
    targets: Array,
    weights: Array,
    priors: Array,
    stiffness: Array,
    poses: Array,
    warm: bool,
) -> None:
    """Minimise Σ weight·|point − target|² + Σ stiffness·(angle − prior)² in each frame.

    Args:
        links: A tree whose ball joints are FLOATING links, so that it has no gimbal lock.
        freedoms: (N,) `FREEDOM` records: a link, which of a ball's axes, and a hinge's range.
        carried: (P,) each point's link.
        moves: (P, N), true where a freedom moves a point.
        targets, weights: (T, P, 3) and (T, P).
        priors, stiffness: Poses (T, E) of that tree, and (N,).
        poses: (T, E) first guesses, and then the results.
        warm: Whether each frame starts from the one before instead.
    """
    count = len(freedoms)
    frames = np.zeros((len(links), 4, 4))
    normal, step = np.empty((count, count)), np.empty(count)
    columns, used = np.empty((count, 3)), np.empty(count, np.int64)
    for t in range(1, len(poses)):
        pose = poses[t]
        if warm:
            for k in range(len(pose)):
                pose[k] = poses[t - 1, k]
        for _ in range(MOST_STEPS):
            place(links, pose, frames)
            _start_from_prior(links, freedoms, pose, priors[t], stiffness, normal, step)
            for p in range(len(carried)):
                point = read_frame(frames[carried[p]])[3]
                miss = subtract(read_vector(targets[t, p]), point)
                filled = 0
                for n in range(count):
                    if not moves[p, n]:
                        continue
                    link = links[freedoms[n]["link"]]
                    frame = read_frame(frames[freedoms[n]["link"]])
                    axis = rotate(frame, read_vector(link["axis"]))
                    if link["kind"] == FLOATING:
                        axis = frame[freedoms[n]["part"]]
                    if link["kind"] != PRISMATIC:
                        axis = cross(axis, subtract(point, frame[3]))
                    columns[filled, 0], columns[filled, 1], columns[filled, 2] = axis
                    used[filled] = n
                    filled += 1
                    x, y, z = (
                        weights[t, p] * axis[0],
                        weights[t, p] * axis[1],
                        weights[t, p] * axis[2],
                    )
                    step[n] += x * miss[0] + y * miss[1] + z * miss[2]
                    for k in range(filled):
                        normal[n, used[k]] += (
                            x * columns[k, 0] + y * columns[k, 1] + z * columns[k, 2]
                        )
            for n in range(count):
                angle = pose[links[freedoms[n]["link"]]["coordinate"]]
                if angle >= freedoms[n]["high"] if step[n] > 0 else angle <= freedoms[n]["low"]:
                    normal[n, n] *= 1e9
            _solve(normal, step)
            if _advance(links, freedoms, step, pose) < SETTLED:
                break


@kernel
def diffuse(values: Array, times: Array) -> None:
    """Smooth rows (T, E) over about a unit of `times` (T,), in place, by x − ẍ = values.

    The first and last rows stay.
    """
    carry = np.zeros(len(times))
    for t in range(1, len(times) - 1):
        width = 0.5 * (times[t + 1] - times[t - 1])
        before, after = (
            1 / (width * (times[t] - times[t - 1])),
            1 / (width * (times[t + 1] - times[t])),
        )
        pivot = 1 + before + after - before * carry[t - 1]
        carry[t] = after / pivot
        for k in range(values.shape[1]):
            values[t, k] = (values[t, k] + before * values[t - 1, k]) / pivot
    for t in range(len(times) - 2, 0, -1):
        for k in range(values.shape[1]):
            values[t, k] += carry[t] * values[t + 1, k]


@inner
def _start_from_prior(
    links: Array,
    freedoms: Array,
    pose: Array,
    prior: Array,
    stiffness: Array,
    normal: Array,
    pull: Array,
) -> None:
    for n in range(len(freedoms)):
        link = links[freedoms[n]["link"]]
        at = link["coordinate"]
        offset = prior[at] - pose[at]
        if link["kind"] == FLOATING:
            i = freedoms[n]["part"]
            i, j, k, w = at + 3 + i, at + 3 + (i + 1) % 3, at + 3 + (i + 2) % 3, at + 6
            cosine = (
                pose[i] * prior[i] + pose[j] * prior[j] + pose[k] * prior[k] + pose[w] * prior[w]
            )
            sine = pose[w] * prior[i] - pose[i] * prior[w] - pose[j] * prior[k] + pose[k] * prior[j]
            offset = 2 * sine * cosine  # the sine of the angle, which has no jump at a half turn
        for m in range(n):
            normal[n, m] = 0.0
        normal[n, n], pull[n] = stiffness[n], stiffness[n] * offset


@inner
def _solve(lower: Array, vector: Array) -> None:
    """Solve in place by Cholesky, given a matrix's lower triangle."""
    for i in range(len(vector)):
        for j in range(i + 1):
            total = lower[i, j]
            for k in range(j):
                total -= lower[i, k] * lower[j, k]
            lower[i, j] = total / lower[j, j] if j < i else np.sqrt(total)
        for k in range(i):
            vector[i] -= lower[i, k] * vector[k]
        vector[i] /= lower[i, i]
    for i in range(len(vector) - 1, -1, -1):
        vector[i] /= lower[i, i]
        for k in range(i):
            vector[k] -= lower[i, k] * vector[i]


@inner
def _advance(links: Array, freedoms: Array, step: Array, pose: Array) -> float:
    """Take the step, shortened if it is long, and return its largest angle."""
    largest = 0.0
    for n in range(len(step)):
        if links[freedoms[n]["link"]]["kind"] != PRISMATIC:
            largest = max(largest, abs(step[n]))
    share = LONGEST_STEP / max(largest, LONGEST_STEP)
    for n in range(len(step)):
        link = links[freedoms[n]["link"]]
        at = link["coordinate"]
        if link["kind"] != FLOATING:
            pose[at] = min(max(pose[at] + share * step[n], freedoms[n]["low"]), freedoms[n]["high"])
        elif freedoms[n]["part"] == 0:
            a, b, c = share * step[n] / 2, share * step[n + 1] / 2, share * step[n + 2] / 2
            x, y, z, w = pose[at + 3], pose[at + 4], pose[at + 5], pose[at + 6]
            unit = 1 / np.sqrt(1 + a * a + b * b + c * c)
            pose[at + 3] = unit * (x + w * a + y * c - z * b)
            pose[at + 4] = unit * (y + w * b + z * a - x * c)
            pose[at + 5] = unit * (z + w * c + x * b - y * a)
            pose[at + 6] = unit * (w - x * a - y * b - z * c)
    return largest
