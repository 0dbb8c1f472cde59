"""The compiled inverse kinematics that makes a skeleton follow points.

Each Gauss-Newton step is solved as Featherstone's articulated-body algorithm finds accelerations,
with weights for masses and misses for forces. That takes time in proportion to the joints.
"""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, inner, kernel
from brachis.compiled.vectors import Vector, cross, read_frame, read_vector, rotate, subtract
from brachis.kinematics.forward import FLOATING, PRISMATIC, place

# A link, which of a ball's axes, the freedom that it rides on (-1 for none), and a hinge's range.
FREEDOM = np.dtype(
    [("link", "i8"), ("part", "i8"), ("parent", "i8"), ("low", "f8"), ("high", "f8")], align=True
)
# For a freedom and all that rides on it: its unit motion, as a turn and then a slide; its inertia,
# and that times its motion; the force on it; and the motion that a step gives it.
SUBTREE = np.dtype(
    [
        ("screw", "f8", 6),
        ("inertia", "f8", (6, 6)),
        ("coupling", "f8", 6),
        ("force", "f8", 6),
        ("motion", "f8", 6),
    ]
)
MOST_STEPS = 12  # a frame, for targets out of reach
SETTLED = 0.03  # radians; the step after one this small would be of its square's size
LONGEST_STEP, SHORTER = 0.5, 0.8  # ever shorter, or targets out of reach would make it flail


@kernel
def follow(
    links: Array,
    freedoms: Array,
    carried: Array,
    carriers: Array,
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
        freedoms: (N,) `FREEDOM` records, each after its parent.
        carried, carriers: (P,) each point's link, and the last freedom that moves it, or -1.
        targets, weights: (T, P, 3) and (T, P).
        priors, stiffness: Poses (T, E) of that tree, and (N,).
        poses: (T, E) first guesses, and then the results.
        warm: Whether each frame starts from the one before instead.
    """
    frames, step = np.zeros((len(links), 4, 4)), np.empty(len(freedoms))
    subtrees = np.zeros(len(freedoms) + 1, SUBTREE)  # the last stands for the world
    for t in range(1, len(poses)):
        pose, origin = poses[t], read_vector(targets[t, 0])
        for n in range(len(freedoms) if warm else 0):  # what is not free stays as it was given
            link = links[freedoms[n]["link"]]
            for k in range(
                link["coordinate"], link["coordinate"] + 1 + 6 * (link["kind"] == FLOATING)
            ):
                pose[k] = poses[t - 1, k]
        for turn in range(MOST_STEPS):
            place(links, pose, frames)
            _unload(links, freedoms, frames, origin, subtrees)
            for p in range(len(carried)):
                point = read_frame(frames[carried[p]])[3]
                miss = subtract(read_vector(targets[t, p]), point)
                _load(subtrees, carriers[p], subtract(point, origin), miss, weights[t, p])
            _solve(links, freedoms, pose, priors[t], stiffness, subtrees, step)
            if _advance(links, freedoms, step, LONGEST_STEP * SHORTER**turn, pose) < SETTLED:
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
def _unload(links: Array, freedoms: Array, frames: Array, origin: Vector, subtrees: Array) -> None:
    """Set each freedom's screw about `origin`, with no inertia or force."""
    for n in range(len(freedoms)):
        link, frame = links[freedoms[n]["link"]], read_frame(frames[freedoms[n]["link"]])
        turn = rotate(frame, read_vector(link["axis"]))
        if link["kind"] == FLOATING:
            turn = frame[freedoms[n]["part"]]
        slide = cross(subtract(frame[3], origin), turn)
        if link["kind"] == PRISMATIC:
            turn, slide = (0.0, 0.0, 0.0), turn
        own = subtrees[n]
        for i in range(3):
            own["screw"][i], own["screw"][3 + i] = turn[i], slide[i]
        for i in range(6):
            own["force"][i] = 0.0
            for j in range(6):
                own["inertia"][i, j] = 0.0


@inner
def _load(subtrees: Array, carrier: int, point: Vector, miss: Vector, weight: float) -> None:
    """Add a point's mass, and its pull towards its target."""
    inertia, force = subtrees[carrier]["inertia"], subtrees[carrier]["force"]
    x, y, z = point
    rows = (0.0, z, -y, 1.0, 0.0, 0.0), (-z, 0.0, x, 0.0, 1.0, 0.0), (y, -x, 0.0, 0.0, 0.0, 1.0)
    for axis in range(3):
        row = rows[axis]
        for i in range(6):
            force[i] += weight * row[i] * miss[axis]
            for j in range(6):
                inertia[i, j] += weight * row[i] * row[j]


@inner
def _solve(
    links: Array,
    freedoms: Array,
    pose: Array,
    prior: Array,
    stiffness: Array,
    subtrees: Array,
    step: Array,
) -> None:
    """Eliminate the freedoms from the leaves inwards, then find their steps from the root out."""
    for n in range(len(freedoms) - 1, -1, -1):
        freedom, own, parent = freedoms[n], subtrees[n], subtrees[freedoms[n]["parent"]]
        screw, inertia, coupling = own["screw"], own["inertia"], own["coupling"]
        at, turns = links[freedom["link"]]["coordinate"], links[freedom["link"]]["kind"] == FLOATING
        offset = _turn_to(prior, pose, at + 3, freedom["part"]) if turns else prior[at] - pose[at]
        mass, pull = stiffness[n], stiffness[n] * offset
        for i in range(6):
            total = 0.0
            for j in range(6):
                total += inertia[i, j] * screw[j]
            coupling[i] = total
            mass += screw[i] * total
            pull += screw[i] * own["force"][i]
        stopped = pose[at] >= freedom["high"] if pull > 0 else pose[at] <= freedom["low"]
        ease = 0.0 if stopped else 1 / mass
        step[n] = ease * pull
        for i in range(6):
            parent["force"][i] += own["force"][i] - coupling[i] * step[n]
            for j in range(6):
                parent["inertia"][i, j] += inertia[i, j] - ease * coupling[i] * coupling[j]
        for i in range(6):
            coupling[i] *= ease
    for n in range(len(freedoms)):
        own, carried = subtrees[n], subtrees[freedoms[n]["parent"]]["motion"]
        for i in range(6):
            step[n] -= own["coupling"][i] * carried[i]
        for i in range(6):
            own["motion"][i] = carried[i] + own["screw"][i] * step[n]


@inline
def _turn_to(prior: Array, pose: Array, at: int, axis: int) -> float:
    """The sine of the angle between two quaternions, about an axis. It has no jump at 180°."""
    i, j, k, w = at + axis, at + (axis + 1) % 3, at + (axis + 2) % 3, at + 3
    cosine = pose[i] * prior[i] + pose[j] * prior[j] + pose[k] * prior[k] + pose[w] * prior[w]
    sine = pose[w] * prior[i] - pose[i] * prior[w] - pose[j] * prior[k] + pose[k] * prior[j]
    return 2 * sine * cosine


@inner
def _advance(links: Array, freedoms: Array, step: Array, longest: float, pose: Array) -> float:
    """Take the step, shortened if it is long, and return its largest angle."""
    largest = 0.0
    for n in range(len(step)):
        if links[freedoms[n]["link"]]["kind"] != PRISMATIC:
            largest = max(largest, abs(step[n]))
    share = longest / max(largest, longest)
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
