"""The judge's inner loops, in plain float64. They share no code with the planner's."""

import numpy as np
from numba import njit

BOX, CYLINDER, CAPSULE, PLANE = range(4)
STRETCH = 16  # poses that one ball stands round, before they are looked at one by one


@njit(cache=True)
def joint_frames(parents, placements, twists, values):
    """(N, J, 4, 4) for `values` (N, J), with each joint's twist (J, 6): a slide, then a turn."""
    frames, moved = np.zeros((*values.shape, 4, 4)), np.zeros((3, 4))
    for n in range(len(values)):
        for k in range(4):
            frames[n, :, k, k] = 1.0
        for joint in range(1, len(parents)):
            above, frame, value = frames[n, parents[joint]], frames[n, joint], values[n, joint]
            for i in range(3):
                for j in range(4):
                    moved[i, j] = 0.0
                    for k in range(4):
                        moved[i, j] += above[i, k] * placements[joint, k, j]
            u, v, w, x, y, z = twists[joint]
            angle = value if x or y or z else 0.0
            sin, cos = np.sin(angle), np.cos(angle)
            for i in range(3):  # each row turns by Rodrigues' formula
                a, b, c, place = moved[i]
                along = (a * x + b * y + c * z) * (1 - cos)
                frame[i, 0] = a * cos + (b * z - c * y) * sin + x * along
                frame[i, 1] = b * cos + (c * x - a * z) * sin + y * along
                frame[i, 2] = c * cos + (a * y - b * x) * sin + z * along
                frame[i, 3] = place + value * (a * u + b * v + c * w)
    return frames


@njit(cache=True)
def placed_centres(frames, carriers, centres):
    """(N, S, 3), for `centres` (S, 4) in the frames of the joints `carriers` (S,)."""
    places = np.zeros((len(frames), len(carriers), 3))
    for n in range(len(frames)):
        for part in range(len(carriers)):
            for i in range(3):
                for k in range(4):
                    places[n, part, i] += frames[n, carriers[part], i, k] * centres[part, k]
    return places


@njit(cache=True)
def distance(solid, x, y, z):
    """To a solid (16,): its kind, three sizes, position and axes. Zero or less inside it."""
    x, y, z = x - solid[4], y - solid[5], z - solid[6]
    u = x * solid[7] + y * solid[8] + z * solid[9]
    v = x * solid[10] + y * solid[11] + z * solid[12]
    w = x * solid[13] + y * solid[14] + z * solid[15]
    kind, a, b, c = solid[0], solid[1], solid[2], solid[3]
    if kind == PLANE:
        return u * a + v * b + w * c
    beyond = max(abs(w) - c, 0.0) ** 2
    if kind == CAPSULE:
        return np.sqrt(u * u + v * v + beyond) - a
    if kind == CYLINDER:
        return np.sqrt(max(np.sqrt(u * u + v * v) - a, 0.0) ** 2 + beyond)
    return np.sqrt(max(abs(u) - a, 0.0) ** 2 + max(abs(v) - b, 0.0) ** 2 + beyond)


@njit(cache=True)
def distances(solid, points):
    return np.array([distance(solid, x, y, z) for x, y, z in points], np.float64)


@njit(cache=True)
def _apart(places, n, a, m, b):
    square = 0.0
    for i in range(3):
        square += (places[n, a, i] - places[m, b, i]) ** 2
    return np.sqrt(square)


@njit(cache=True)
def near_things(places, radii, solids, pairs, margin, own_margin):
    """(pose, part, solid or -1, other part or -1), wherever a part's ball is too near.

    It is a list, since a compiled generator that is left unfinished keeps its arrays for ever.
    """
    reaches, found = np.empty(len(radii)), []
    for first in range(0, len(places), STRETCH):
        last = min(first + STRETCH, len(places))
        middle = (first + last) // 2
        for part in range(len(radii)):
            reaches[part] = radii[part]
            for n in range(first, last):
                reach = radii[part] + _apart(places, n, part, middle, part)
                reaches[part] = max(reaches[part], reach)
            x, y, z = places[middle, part]
            for index in range(len(solids)):
                if distance(solids[index], x, y, z) <= reaches[part] + margin:
                    for n in range(first, last):
                        u, v, w = places[n, part]
                        if distance(solids[index], u, v, w) < radii[part] + margin:
                            found.append((n, part, index, -1))
        for pair in range(len(pairs)):
            a, b = pairs[pair, 0], pairs[pair, 1]
            if _apart(places, middle, a, middle, b) <= reaches[a] + reaches[b] + own_margin:
                for n in range(first, last):
                    if _apart(places, n, a, n, b) < radii[a] + radii[b] + own_margin:
                        found.append((n, a, -1, b))
    return found
