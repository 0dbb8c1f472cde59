"""The compiled passes over the frames of chosen windows."""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import kernel, lean


@kernel
def compare(
    frames: Array, centres: Array, ends: Array, travel: Array, windows: Array, found: Array
) -> None:
    """Measure how far windows are from a request, each at its best heading.

    Args:
        frames, centres: (n, L, A) and (n, 3).
        ends, travel: The request's centred landmarks (2, L, A), and the move (3,) of their centre.
        windows: (2, N) first and last frames.
        found: (3, N) to fill with squared distances, and the cosines and sines of the turns, at
            any common length.
    """
    marks, axes = frames.shape[1:]
    # For each end: its heights; its level parts; and those a quarter turned. Products with these
    # run along whole frames, and so vectorise.
    parts, level, rows = np.zeros((2, 3, marks * axes)), 0.0, frames.reshape(len(frames), -1)
    for end in range(2):
        for mark in range(marks):
            parts[end, 0, (mark + 1) * axes - 1] = ends[end, mark, axes - 1]
            if axes == 3:
                u, v, at = ends[end, mark, 0], ends[end, mark, 1], 3 * mark
                parts[end, 1, at], parts[end, 1, at + 1] = u, v
                parts[end, 2, at], parts[end, 2, at + 1], level = v, -u, level + u * u + v * v
    for n in range(windows.shape[1]):
        squares, cos, sin = 0.5 * level, 0.0, 0.0
        for end in range(2):
            frame, own = rows[windows[end, n]], parts[end]
            for i in range(len(frame)):
                squares += 0.5 * (frame[i] - own[0, i]) ** 2
                cos, sin = cos + 0.5 * frame[i] * own[1, i], sin + 0.5 * frame[i] * own[2, i]
        first, last = centres[windows[0, n]], centres[windows[1, n]]
        x, y, u, v = last[0] - first[0], last[1] - first[1], travel[0], travel[1]
        squares += (
            marks / 4 * (x * x + y * y + u * u + v * v + (last[2] - first[2] - travel[2]) ** 2)
        )
        cos += marks / 4 * (x * u + y * v)
        sin += marks / 4 * (x * v - y * u)
        found[0, n] = max(squares - 2 * np.sqrt(cos * cos + sin * sin), 0.0)
        found[1, n], found[2, n] = cos, sin


@lean
def gather(
    frames: Array, centres: Array, windows: Array, places: Array, turns: Array, motions: Array
) -> None:
    """Fill `motions` (N, K, L·A) from `frames` (n, L·A) at fractional `places` (N, K).

    Each is measured from the point midway between the centres of the ends `windows` (2, N), and
    turned by the phasors `turns` (N,). Plain vectors have no `centres`.
    """
    for n in range(len(places)):
        cos, sin = np.float32(turns[n].real), np.float32(turns[n].imag)
        for k in range(places.shape[1]):
            at = min(int(places[n, k]), len(frames) - 2)
            late, motion = np.float32(places[n, k] - at), motions[n, k]
            for column in range(len(motion)):
                motion[column] = frames[at, column] + late * (
                    frames[at + 1, column] - frames[at, column]
                )
            if len(centres):
                first, last = centres[windows[0, n]], centres[windows[1, n]]
                a, b = centres[at], centres[at + 1]
                u = np.float32(a[0] + late * (b[0] - a[0]) - 0.5 * (first[0] + last[0]))
                v = np.float32(a[1] + late * (b[1] - a[1]) - 0.5 * (first[1] + last[1]))
                w = np.float32(a[2] + late * (b[2] - a[2]) - 0.5 * (first[2] + last[2]))
                for mark in range(len(motion) // 3):
                    x, y = motion[3 * mark] + u, motion[3 * mark + 1] + v
                    motion[3 * mark], motion[3 * mark + 1] = cos * x - sin * y, sin * x + cos * y
                    motion[3 * mark + 2] += w


@kernel
def unbend(motions: Array, move: Array, progress: Array) -> None:
    """Turn motions (N, K, parts, F) into their bends from a line at `progress` (K,), in place.

    Running ahead of the line or behind it is timing, which scales with each part's `move`
    (parts, F). Left at its recorded size, it would carry a shorter move past its goal. A detour
    keeps its size, so the less direct a part's path is, the less it is scaled. No part is more
    than doubled or undone.
    """
    count, knots, parts, size = motions.shape
    covered, start, own = np.zeros(knots), np.empty(size, np.float32), np.empty(size, np.float32)
    for n in range(count):
        for part in range(parts):
            growth = 0.0
            for f in range(size):
                start[f] = motions[n, 0, part, f]
                own[f] = motions[n, knots - 1, part, f] - start[f]
                growth += own[f] * (move[part, f] - own[f])
            for k in range(1, knots):
                square, before, after = np.float32(0), motions[n, k - 1, part], motions[n, k, part]
                for f in range(size):
                    square += (after[f] - before[f]) * (after[f] - before[f])
                covered[k] = covered[k - 1] + np.sqrt(square)
            length = covered[-1] + 1e-100
            growth = min(max(growth / length**2, -1.0), 1.0)
            for k in range(knots):
                share = np.float32(progress[k] - growth * (covered[k] / length - progress[k]))
                motion = motions[n, k, part]
                for f in range(size):
                    motion[f] -= start[f] + share * own[f]
