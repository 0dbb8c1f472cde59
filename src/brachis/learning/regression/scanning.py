"""The compiled search among a library's frames for the windows that are most like a request.

A window's rank is its squared distance from the request at its best heading, plus the misfit of
its end velocities, plus its traits. Lower is better.
"""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, inner, kernel, lean

# Where a frame's centre is, scaled to count for all landmarks, and the phasor of its heading.
STANCE = np.dtype([("place", "c8"), ("height", "f4"), ("facing", "c8")], align=True)
WINDOW = np.dtype([("run", "i8"), ("first", "i8"), ("last", "i8"), ("rank", "f8")], align=True)
# The request. `facings` are those of its ends, scaled by what a turn of the body costs, and
# `level` is the most that they and its `travel` add. `rates` is its velocities' squared size,
# `look` their weight, and `moving` is 1 at each end that has one. The rest weigh a window's traits.
ASKED = np.dtype(
    [
        ("facings", "c16", 2),
        ("moving", "f8", 2),
        ("travel", "c16"),
        *((name, "f8") for name in ("level", "rise", "rates", "look", "duration")),
        *((name, "f8") for name in ("haste", "backward", "favour")),
    ],
    align=True,
)
# A run's first and last frames, the same among the strided frames, and what being mirrored costs.
RUN = np.dtype(
    [
        *((name, "i8") for name in ("first", "last", "begin", "end", "stride", "is_clip")),
        *((name, "f8") for name in ("interval", "cost")),
    ],
    align=True,
)
BLOCK = 0.2  # of a window's length: starts this close compete for one place
LEAST_BLOCK = 3  # frames, or short windows would nearly all be kept
STARTS_A_BLOCK = 4  # that are tried, since nearby starts are much alike
CROWDED = 0.3  # of a window's length: how far its ends must together be from a better one's


@lean
def scan(
    apart: Array,
    along: Array,
    speeds: Array,
    stances: Array,
    runs: Array,
    order: Array,
    floors: Array,
    seconds: Array,
    request: Array,
    best: Array,
) -> None:
    """Offer to the heap `best` the best window in each block of starts, forwards and backwards.

    Args:
        apart, along: (2, m) for each strided frame as the start and as the goal, half its squared
            distance from the request's pose, and the product of the two velocities.
        speeds, stances: (m,) its squared speed, and its `STANCE`.
        runs, order, floors: (R,) `RUN` records, the order to search them in, and (2, R) the least
            of `apart` in each.
        seconds: (S,) the rising durations to try.
        request: (1,) `ASKED`.
    """
    asked = request[0]
    for index in order:
        run, tried = runs[index], 0
        if floors[0, index] + floors[1, index] >= best[0]["rank"]:
            break
        step = run["stride"] * run["interval"]
        for duration in seconds:
            length = max(int(duration / step + 0.5), 1)
            if length == tried:
                continue
            tried, stop = length, run["end"] - length + 1
            block = max(int(BLOCK * length), -(-LEAST_BLOCK // run["stride"]))
            skip = max(block // STARTS_A_BLOCK, 1)
            for backward in range(2):
                traits, pace = _traits(asked, run, (1 - 2 * backward) * length * step)
                ahead, behind = (1 - backward) * length, backward * length
                if traits + floors[0, index] + floors[1, index] >= best[0]["rank"]:
                    continue
                for begin in range(run["begin"], stop, block):
                    least, chosen = best[0]["rank"], -1
                    for early in range(begin, min(begin + block, stop), skip):
                        first, last = early + behind, early + ahead
                        rank = traits + apart[0, first] + apart[1, last]
                        if rank < least:
                            products = along[0, first] + along[1, last]
                            rank += _moving(asked, pace, speeds[first], speeds[last], products)
                        if rank < least:
                            rank += _placing(asked, stances[first], stances[last])
                        if rank < least:
                            least, chosen = rank, early - run["begin"]
                    if chosen >= 0:
                        first = run["first"] + run["stride"] * (chosen + behind)
                        last = run["first"] + run["stride"] * (chosen + ahead)
                        if not (run["is_clip"] and abs(last - first) == run["last"] - run["first"]):
                            _offer(best, index, first, last, least)


@lean
def refine(
    poses: Array,
    rates: Array,
    stances: Array,
    runs: Array,
    order: Array,
    ends: Array,
    velocities: Array,
    request: Array,
    best: Array,
) -> None:
    """Slide the ends of the `best` windows off the strided frames, and then offer whole clips.

    Args:
        poses, rates, stances: (n, C), (n, V) and (n,), of all frames.
        runs, order: As for `scan`.
        ends, velocities: (2, C) and (2, V), the request's.
    """
    given = poses, rates, stances, ends, velocities, request[0]
    for window in best:
        run = runs[window["run"]]
        step = run["stride"] // 2 if window["rank"] < np.inf else 0
        least = _rank(*given, run, window["first"], window["last"]) if step else 0.0
        while step:
            for move in range(4):
                shift = step * (1 - 2 * (move % 2))
                first, last = window["first"], window["last"]
                span = last - first
                first, last = first + shift * (move < 2), last + shift * (move >= 2)
                inside = run["first"] <= min(first, last) and max(first, last) <= run["last"]
                if inside and (last - first) * span > 0:
                    rank = _rank(*given, run, first, last)
                    if rank < least:
                        least, window["first"], window["last"] = rank, first, last
            step //= 2
    for index in order:
        run = runs[index]
        for backward in range(2 * run["is_clip"]):
            first, last = (run["last"], run["first"]) if backward else (run["first"], run["last"])
            traits = _traits(request[0], run, (last - first) * run["interval"])[0]
            rank = request[0]["favour"] * (_rank(*given, run, first, last) - traits)
            if rank < best[0]["rank"]:
                _offer(best, index, first, last, rank)


@lean
def misses(
    rates: Array, velocities: Array, request: Array, ends: Array, seconds: Array, found: Array
) -> None:
    """Fill `found` (N,) with the misfits of velocity of windows with these `ends` (2, N)."""
    asked = request[0]
    for n in range(len(found)):
        pace = seconds[n] / asked["duration"] if asked["duration"] else 1.0
        pace *= np.sign(ends[1, n] - ends[0, n])
        found[n] = _rates_misfit(rates, velocities, asked, pace, ends[0, n], ends[1, n])


@kernel
def distinct(firsts: Array, lasts: Array, most: int) -> Array:
    """The indices of the leading windows that crowd no earlier one."""
    kept, count = np.empty(most, np.int64), 0
    taken = np.empty((3, most), np.int32)
    for index in range(len(firsts)):
        crowded = False
        first, last = np.int32(firsts[index]), np.int32(lasts[index])
        for k in range(count):
            crowded |= abs(first - taken[0, k]) + abs(last - taken[1, k]) <= taken[2, k]
        if not crowded:
            kept[count], taken[0, count], taken[1, count] = index, first, last
            taken[2, count] = CROWDED * abs(last - first)
            count += 1
            if count == most:
                break
    return kept[:count]


@inline
def _traits(asked: Array, run: Array, seconds: float) -> tuple[float, float]:
    """What a window's side, direction and speed cost, and the factor on its velocities."""
    cost = run["cost"] + asked["backward"] * (seconds < 0)
    if not asked["duration"]:
        return cost, np.sign(seconds)
    pace = seconds / asked["duration"]
    return cost + asked["haste"] * np.log(abs(pace)) ** 2, pace


@inline
def _moving(asked: Array, pace: float, leaving: float, arriving: float, products: float) -> float:
    squares = asked["moving"][0] * leaving + asked["moving"][1] * arriving
    return asked["look"] * (0.5 * (asked["rates"] + pace * pace * squares) - pace * products)


@inline
def _placing(asked: Array, first: Array, last: Array) -> float:
    """What the headings and the travel add, with the window turned to fit them best."""
    travel, wanted = last["place"] - first["place"], asked["travel"]
    turn = np.conj(first["facing"]) * asked["facings"][0] + np.conj(travel) * wanted
    turn += np.conj(last["facing"]) * asked["facings"][1]
    squares = (
        travel.real**2 + travel.imag**2 + (last["height"] - first["height"] - asked["rise"]) ** 2
    )
    return squares + asked["level"] - 2 * np.sqrt(turn.real**2 + turn.imag**2)


@inline
def _rates_misfit(
    rates: Array, velocities: Array, asked: Array, pace: float, first: int, last: int
) -> float:
    total = 0.0
    for end in range(2):
        if asked["moving"][end]:
            at = last if end else first
            for k in range(rates.shape[1]):
                total += (pace * rates[at, k] - velocities[end, k]) ** 2
    return 0.5 * asked["look"] * total


@inner
def _rank(
    poses: Array,
    rates: Array,
    stances: Array,
    ends: Array,
    velocities: Array,
    asked: Array,
    run: Array,
    first: int,
    last: int,
) -> float:
    squares = np.float32(0)
    for k in range(poses.shape[1]):
        squares += (poses[first, k] - ends[0, k]) ** 2 + (poses[last, k] - ends[1, k]) ** 2
    traits, pace = _traits(asked, run, (last - first) * run["interval"])
    moving = _rates_misfit(rates, velocities, asked, pace, first, last)
    return traits + 0.5 * float(squares) + moving + _placing(asked, stances[first], stances[last])


@inner
def _offer(heap: Array, run: int, first: int, last: int, rank: float) -> None:
    """Put a window in the place of the worst, which a max-heap keeps at its head."""
    at = 0
    while 2 * at + 1 < len(heap):
        left, right = 2 * at + 1, min(2 * at + 2, len(heap) - 1)
        child = right if heap[right]["rank"] > heap[left]["rank"] else left
        if heap[child]["rank"] <= rank:
            break
        heap[at] = heap[child]
        at = child
    new = heap[at]
    new["run"], new["first"], new["last"], new["rank"] = run, first, last, rank
