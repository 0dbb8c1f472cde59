"""The compiled passes over a library's frames."""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import kernel, lean

WINDOW = np.dtype([("first", "i8"), ("last", "i8"), ("square", "f8"), ("turn", "c16")], align=True)
BLOCK = 0.2  # of a window's length: starts this close compete for one place
LEAST_BLOCK = 3  # frames, or short windows would nearly all be kept
STARTS_A_BLOCK = 4  # that are tried, since nearby starts are much alike
CROWDED = 0.3  # of a window's length: how far its ends must together be from a better one's


@lean
def scan(
    apart: Array,
    cross: Array,
    centres: Array,
    travel: Array,
    runs: Array,
    lengths: Array,
    floors: Array,
    limit: float,
    every: int,
    found: Array,
) -> int:
    """Find the window most like a request in each block of starts, forwards and backwards.

    A window's squared distance, at its best heading, is the sum over its two ends of `apart`,
    plus the misfit of its travel, less twice the size of the summed `cross` terms.

    Args:
        apart, cross: (2, n) for each frame as the start and as the goal.
        centres, travel: (n, 3), and (3,) the request's, both scaled to count for all points.
        runs, lengths: (R, 2) first and last frames, and (R, S) the windows' lengths in each.
        floors, limit: (2, n) the least that a frame adds to the square, as each end. A window
            whose two are over the limit is skipped, unless it is a whole run.
        every: Only one block in this many is searched.
        found: `WINDOW` records to fill. Returns how many are.
    """
    count = 0
    wanted = complex(travel[0], travel[1])
    for run in range(len(runs)):
        for length in lengths[run]:
            if length < 1:
                continue
            block = max(int(BLOCK * length), LEAST_BLOCK)
            stride, stop = max(block // STARTS_A_BLOCK, 1), runs[run, 1] - length + 1
            most = limit if stop > runs[run, 0] + 1 else np.inf
            for begin in range(runs[run, 0], stop, every * block):
                for backward in range(2):
                    best = found[count]
                    best["square"] = np.inf
                    for early in range(begin, min(begin + block, stop), stride):
                        first, last = early + backward * length, early + (1 - backward) * length
                        if floors[0, first] + floors[1, last] > most:
                            continue
                        x = centres[last, 0] - centres[first, 0]
                        y = centres[last, 1] - centres[first, 1]
                        rise = centres[last, 2] - centres[first, 2] - travel[2]
                        turn = cross[0, first] + cross[1, last] + complex(x, -y) * wanted
                        square = apart[0, first] + apart[1, last] + rise * rise
                        square += x * x + y * y + travel[0] ** 2 + travel[1] ** 2
                        square -= 2 * np.sqrt(turn.real**2 + turn.imag**2)
                        if square < best["square"]:
                            best["first"], best["last"] = first, last
                            best["square"], best["turn"] = square, turn
                    count += best["square"] < np.inf
    return count


@kernel
def distinct(firsts: Array, lasts: Array, most: int) -> Array:
    """The indices of the leading windows that crowd no earlier one."""
    kept, count = np.empty(most, np.int64), 0
    for index in range(len(firsts)):
        crowded = False
        for k in range(count):
            other = kept[k]
            shift = abs(firsts[index] - firsts[other]) + abs(lasts[index] - lasts[other])
            crowded |= shift <= CROWDED * abs(lasts[other] - firsts[other])
        if not crowded:
            kept[count] = index
            count += 1
            if count == most:
                break
    return kept[:count]


@lean
def gather(frames: Array, centres: Array, places: Array, turns: Array, motions: Array) -> None:
    """Fill `motions` (N, K, L, A) from fractional frames `places` (N, K), turned by (N, 3, 3).

    Each is measured from the point midway between the centres of its ends.
    """
    axes = frames.shape[2]
    for n in range(len(places)):
        first, last = int(places[n, 0]), int(places[n, -1])
        for k in range(places.shape[1]):
            at = min(int(places[n, k]), len(frames) - 2)
            late = places[n, k] - at
            for axis in range(axes):
                centre = (1 - late) * centres[at, axis] + late * centres[at + 1, axis]
                centre -= 0.5 * (centres[first, axis] + centres[last, axis])
                for point in range(frames.shape[1]):
                    before, after = frames[at, point, axis], frames[at + 1, point, axis]
                    motions[n, k, point, axis] = centre + (1 - late) * before + late * after
            if axes == 3:
                cos, sin = turns[n, 0, 0], turns[n, 0, 1]
                for point in range(frames.shape[1]):
                    x, y = motions[n, k, point, 0], motions[n, k, point, 1]
                    motions[n, k, point, 0] = cos * x - sin * y
                    motions[n, k, point, 1] = sin * x + cos * y
