"""Whether fills can be trusted: their uncertainty, their worst errors, and faults in the data.

python -m benchmarks.gaps_trust [FOLDER] [GAPS]

FOLDER holds C3D and TRC trials. Their static trials, if any, have the same names in FOLDER/static.
"""

import sys
import warnings
from pathlib import Path

import numpy as np

import brachis as bx
from benchmarks.common import DATA, table
from benchmarks.gaps import OTHERS, PROTOCOL, rigid
from brachis.learning.gaps.labels import real_markers

AT_ONCE = 40  # gaps hidden in one call, or as many as there are markers
SHORT = 0.2  # seconds
MOST_FRAMES = 3000
FAULTS = ("spike", "edge spike", "swap", "near swap", "ghost")
HARD = ("Five neighbours", "Every marker", "Leaving the view", "Seen only at rest")
BOUNDED = ("Filled, %", "Median error, mm", "Median bound, mm", "Within, %", "Far off, %")


def markers_of(path):
    """The file's markers, with the gaps that they really have."""
    take = bx.read(path)[:MOST_FRAMES]
    kept = real_markers(take) & np.isfinite(take.points()).any(axis=(0, 2))
    names = np.array(take.point_names)[kept].tolist()
    return bx.Trajectory(take.points()[:, kept], times=take.times, names=names)


def distances(first, second):
    return np.linalg.norm(first - second, axis=-1)


def random_gaps(take, count, seed=0):
    """For each gap: its seconds, and each sample's error, uncertainty, error of the rigid-body
    fill, and whether the hidden sample is itself an outlier.

    Lengths are log-uniform from one frame to 2 s, or to a quarter of the take. One gap in ten
    is moved to an end of the take.
    """
    random, points, found = np.random.default_rng(seed), take.points(), []
    outliers, longest = bx.find_outliers(take), min(2 * take.rate, len(take) / 4)
    while len(found) < count:
        holed, gaps = points.copy(), []
        for _ in range(50 * AT_ONCE):
            frames = int(np.exp(random.uniform(0, np.log(longest))))
            first, marker = random.integers(len(take) - frames), random.integers(points.shape[1])
            if random.random() < 0.1:
                first = random.choice([0, len(take) - frames])
            if np.isfinite(holed[max(first - 1, 0) : first + frames + 1, marker]).all():
                holed[first : first + frames, marker] = np.nan
                gaps.append((first + np.arange(frames), marker))
            if len(gaps) == min(AT_ONCE, points.shape[1], count - len(found)):
                break
        filled = bx.fill_gaps(take.with_positions(holed))
        for gap, marker in gaps:
            ours, plain = filled.points()[gap, marker], rigid(holed, gap, [marker])[:, 0]
            ours, plain = (distances(each, points[gap, marker]) for each in (ours, plain))
            bound, wrong = filled.uncertainty[gap, marker], outliers[gap, marker]
            found.append((len(gap) / take.rate, np.array([ours, bound, plain, wrong])))
    return found


def trust_row(gaps):
    def coverage(short):
        errors, bounds, *_ = np.hstack(
            [each for seconds, each in gaps if short == (seconds <= SHORT)]
        )
        return 100 * (errors <= bounds).sum() / np.isfinite(errors).sum()

    errors, bounds, plain, _ = np.hstack([each for _, each in gaps])
    both = np.isfinite(errors + plain)
    far = [each[3, (each[0] > 0.05) & (each[0] > 3 * each[1])] for _, each in gaps]
    worse = [
        np.mean(each[0] ** 2) ** 0.5 > np.mean(each[2] ** 2) ** 0.5 + 0.005 for _, each in gaps
    ]
    return [
        len(gaps),
        100 * np.isfinite(errors).mean(),
        coverage(True),
        coverage(False),
        1e3 * np.nanmedian(bounds),
        *(1e3 * np.sqrt(np.mean(each[both] ** 2)) for each in (errors, plain)),
        sum(worse),
        sum(len(wrong) > 0 for wrong in far),
        sum(not wrong.all() for wrong in far),
    ]


def hard_gaps(take, kind, random):
    """The true points, and a copy with gaps of one of the HARD kinds."""
    seen = np.isfinite(take.points()[..., 0]).mean(axis=1)
    first, last = np.flatnonzero(seen >= 0.9 * seen.max())[[0, -1]]
    points = take.points()[first : last + 1][:800]
    frames = int(np.exp(random.uniform(1, np.log(min(take.rate, len(points) / 4)))))
    first, count = random.integers(10, len(points) - frames - 10), points.shape[1]
    if kind == "Seen only at rest":
        rest = points[0] + random.normal(0, 2e-4, (100, count, 3))
        points = np.concatenate([rest, points])
    holed = points.copy()
    if kind == "Five neighbours":
        near = distances(points[first], random.choice(points[first])).argsort()[:5]
        holed[first : first + frames, near] = np.nan
    elif kind == "Every marker":
        holed[first : first + frames] = np.nan
    elif kind == "Leaving the view":
        for marker in range(count):
            holed[-random.integers(1, min(take.rate, len(points) / 4)) :, marker] = np.nan
    else:
        holed[100:, random.choice(count, 3, replace=False)] = np.nan
    return points, holed


def hard_row(takes, kind, rounds=3):
    random, found = np.random.default_rng(0), []
    for take in list(takes) * rounds:
        points, holed = hard_gaps(take, kind, random)
        filled = bx.fill_gaps(bx.Trajectory(holed, take.rate))
        hidden = np.isnan(holed[..., 0]) & np.isfinite(points[..., 0])
        found.append([distances(filled.points(), points)[hidden], filled.uncertainty[hidden]])
    return bounded(*np.hstack(found))


def bounded(errors, bounds):
    """The columns of BOUNDED."""
    placed, far = np.isfinite(errors), (errors > 0.05) & (errors > 3 * bounds)
    shares = [100 * each[placed].mean() for each in (errors <= bounds, far)]
    return [100 * placed.mean(), 1e3 * np.nanmedian(errors), 1e3 * np.nanmedian(bounds), *shares]


def inject(points, busy, kind, rate, random):
    """Damage the points in place, away from what is `busy`. Returns the frames and markers."""
    for _ in range(1000):
        frames = {"spike": random.choice([1, 1, 2, 3]), "edge spike": 1}.get(kind)
        frames = frames or random.integers(2, 0.3 * rate + 1)
        first, marker = random.integers(10, len(points) - frames - 12), random.integers(len(busy.T))
        near = distances(points[first], points[first, marker]).argsort()[1]
        markers = [
            marker,
            *{"swap": [random.integers(len(busy.T))], "near swap": [near]}.get(kind, []),
        ]
        around, span = slice(first - 10, first + frames + 10), slice(first, first + frames)
        if len(set(markers)) == len(markers) and not busy[around, markers].any():
            break
    busy[around, markers] = True
    direction = random.normal(size=3)
    direction /= np.linalg.norm(direction)
    if len(markers) == 2:
        points[span, markers] = points[span, markers[::-1]]
    elif kind == "ghost":  # a reflection that stands still, taken for the marker during a gap
        place = points[first, marker] + direction * random.uniform(0.1, 0.5)
        points[first - 5 : first + frames + 5, marker] = np.nan
        points[span, marker] = place
    else:
        points[span, marker] += direction * random.choice([0.02, 0.03, 0.05])
    if kind == "edge spike":
        points[first + 1 : first + 10, marker] = np.nan
    return span, markers


def fault_row(take, rounds=20):
    """The share of each kind's samples that is found, and of the others that is flagged."""
    random, found, flagged = np.random.default_rng(0), {kind: [] for kind in FAULTS}, []
    for _ in range(rounds):
        points = take.points().copy()
        busy, good = np.isnan(points[..., 0]), np.isfinite(points[..., 0])
        places = [(kind, inject(points, busy, kind, take.rate, random)) for kind in 2 * FAULTS]
        outliers = bx.find_outliers(take.with_positions(points))
        for kind, place in places:
            found[kind].append(outliers[place].mean())
            good[place] = False
        flagged.append(outliers[good].mean())
    return [100 * np.mean(each) for each in (*found.values(), flagged)]


def beside_faults(take, rounds=12):
    """The fills' RMS error over their clean one: with a 30 mm spike at the gap's edge, and with
    the nearest marker swapped with another for 0.15 s of the gap."""
    random, points, squares = np.random.default_rng(0), take.points(), []
    frames, brief = int(min(0.5 * take.rate, len(take) / 5)), int(0.15 * take.rate)
    while len(squares) < rounds:
        first = random.integers(10, len(take) - frames - 10)
        whole = np.flatnonzero(np.isfinite(points[first - 5 : first + frames + 5]).all(axis=(0, 2)))
        if len(whole) < 5:
            continue
        marker, gap = random.choice(whole), slice(first, first + frames)
        near = whole[distances(points[first, whole], points[first, marker]).argsort()]
        clean = points.copy()
        clean[gap, marker] = np.nan
        spiked, swapped, direction = clean.copy(), clean.copy(), random.normal(size=3)
        spiked[first - 1, marker] += 0.03 * direction / np.linalg.norm(direction)
        pair, span = [near[1], random.choice(near[2:])], slice(first + 2, first + 2 + brief)
        swapped[span, pair] = swapped[span, pair[::-1]]
        name = [take.point_names[marker]]
        fills = (
            bx.fill_gaps(take.with_positions(each), markers=name)
            for each in (clean, spiked, swapped)
        )
        squares.append([distances(each.points(), points)[gap, marker] ** 2 for each in fills])
    clean, *faulty = np.sqrt(np.nanmean(squares, axis=(0, 2)))
    return [each / clean for each in faulty]


def static_row(take, static):
    """Each marker that both trials have is removed from the whole take, four at a time."""
    points, found = take.points(), []
    shared = [at for at, name in enumerate(take.point_names) if name in static.point_names]
    for group in np.array_split(np.random.default_rng(0).permutation(shared), len(shared) // 4):
        holed = points.copy()
        holed[:, group] = np.nan
        filled = bx.fill_gaps(take.with_positions(holed), static=static)
        errors = distances(filled.points()[:, group], points[:, group])
        found.append(
            np.array([errors, filled.uncertainty[:, group]])[:, ~np.isnan(points[:, group, 0])]
        )
    return [len(shared), *bounded(*np.hstack(found))]


def main(folder=None, count=10_000):
    warnings.simplefilter("ignore", bx.BrachisWarning)
    paths = [DATA / name for name in PROTOCOL + OTHERS]
    if folder:
        paths = [p for p in sorted(Path(folder).iterdir()) if p.suffix.lower() in (".c3d", ".trc")]
    takes = {path.name: markers_of(path) for path in paths}
    gaps = {name: random_gaps(take, -(-int(count) // len(takes))) for name, take in takes.items()}
    gaps["All"] = [gap for each in gaps.values() for gap in each]
    header = ["File", "Gaps", "Filled, %", "Short within, %", "Long within, %", "Median bound, mm"]
    header += ["brachis, mm", "Rigid, mm", "5 mm worse than rigid", "Far off", "Not at an outlier"]
    table("Random gaps", header, [[name, *trust_row(each)] for name, each in gaps.items()])
    rows = [[kind, *hard_row(takes.values(), kind)] for kind in HARD]
    table("Harder gaps", ["Hidden", *BOUNDED], rows)
    rows = [[name, *fault_row(take), *beside_faults(take)] for name, take in takes.items()]
    rows.append(["Mean", *np.mean([row[1:] for row in rows], axis=0)])
    header = ["File", *(f"{kind}, %" for kind in FAULTS), "Good flagged, %"]
    table("Injected faults", [*header, "Beside a spike", "Beside a swap"], rows)
    rows = [
        [path.name, *static_row(takes[path.name], bx.read(static))]
        for path in paths
        if (static := path.parent / "static" / path.name).exists()
    ]
    table("Markers placed from the static trial", ["File", "Markers", *BOUNDED], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
