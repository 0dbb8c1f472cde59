"""Gap filling, beside a spline, ridge regression and a rigid-body fill, on hidden samples.

python -m benchmarks.gaps
"""

import numpy as np
from scipy.interpolate import CubicSpline

import brachis as bx
from benchmarks.common import DATA, table, timed

PROTOCOL = ("cmu/85_02.c3d", "cmu/135_02.c3d")
OTHERS = (
    "formats/c3d/kinematics_tennis_serve_2players.c3d",
    "formats/c3d/sample13_Dance.c3d",
    "formats/c3d/sample24_MotionMonitorC3D.c3d",
    "formats/trc/subject01_walk1.trc",
)
RIDGE = 1e-3  # m²; of 1e-4 to 1, the best on the two CMU files


def spline(points, gap, markers):
    seen = np.setdiff1d(np.arange(len(points)), gap)
    return CubicSpline(seen, points[seen][:, markers])(gap)


def ridge(points, gap, markers):
    """From the other markers, centred on their mean, with the edges' residuals blended across."""
    seen = np.setdiff1d(np.arange(len(points)), gap)
    others = np.delete(points, markers, axis=1)
    centre = others.mean(axis=1, keepdims=True)
    inputs = (others - centre).reshape(len(points), -1)
    outputs = (points[:, markers] - centre).reshape(len(points), -1)
    inputs, mean = inputs - inputs[seen].mean(axis=0), outputs[seen].mean(axis=0)
    gram = inputs[seen].T @ inputs[seen] + RIDGE * np.eye(inputs.shape[1])
    fitted = mean + inputs @ np.linalg.solve(gram, inputs[seen].T @ (outputs[seen] - mean))
    edges = seen[np.clip(np.searchsorted(seen, gap[0]) + np.array([-1, 0]), 0, len(seen) - 1)]
    before, after = (outputs - fitted)[edges]
    along = np.linspace(0, 1, len(gap) + 2)[1:-1, None]
    guess = fitted[gap] + (1 - along) * before + along * after
    return guess.reshape(len(gap), -1, 3) + centre[gap]


def rigid(points, gap, markers):
    """Each marker goes with the four whose distance to it varies least. They are fitted from the
    frame on either side of the gap, and the two results are blended across it."""
    guesses = np.full((len(gap), len(markers), 3), np.nan)
    for column, marker in enumerate(markers):
        edges = [at for at in (gap[0] - 1, gap[-1] + 1) if 0 <= at < len(points)]
        edges = [at for at in edges if np.isfinite(points[at, marker, 0])]
        others = np.flatnonzero(np.isfinite(points[[*gap, *edges], :, 0]).all(axis=0))
        if len(others) < 3 or not edges:
            continue
        apart = np.linalg.norm(points[:, others] - points[:, marker, None], axis=-1)
        donors = points[:, others[np.nanstd(apart, axis=0).argsort()[:4]]]
        centres = donors.mean(axis=1)
        shapes, placed = donors - centres[:, None], []
        for edge in edges:
            left, _, right = np.linalg.svd(shapes[edge].T @ shapes[gap])
            left[..., 2] *= np.linalg.det(left @ right)[:, None]
            placed.append(centres[gap] + (points[edge, marker] - centres[edge]) @ (left @ right))
        along = np.linspace(0, 1, len(gap) + 2)[1:-1, None]
        guesses[:, column] = (1 - along) * placed[0] + along * placed[-1]
    return guesses


def errors(take, frames, choose, baselines, trials=10, at_end=False):
    """RMS error in cm of each baseline, then of brachis, and the share that brachis filled."""
    random, points, squares = np.random.default_rng(0), take.points(), []
    for _ in range(trials):
        first = len(take) - frames if at_end else random.integers(10, len(take) - frames - 10)
        gap, markers = first + np.arange(frames), choose(random, points[first])
        holed = points.copy()
        holed[gap[:, None], markers] = np.nan
        ours = bx.fill_gaps(take.with_positions(holed)).points()[gap][:, markers]
        guesses = [*(baseline(holed, gap, markers) for baseline in baselines), ours]
        squares.append(np.square(np.array(guesses) - points[gap][:, markers]).sum(axis=-1))
    pooled = np.concatenate(squares, axis=-1)
    return [*100 * np.sqrt(np.nanmean(pooled, axis=(1, 2))), 100 * np.isfinite(pooled[-1]).mean()]


def three(random, pose):
    return random.choice(len(pose), 3, replace=False)


def cluster(random, pose):
    return np.linalg.norm(pose - random.choice(pose), axis=1).argsort()[:5]


def everything(random, pose):
    return np.arange(len(pose))


def complete(name):
    """A file's markers that have no gaps of their own."""
    take = bx.read(DATA / name)
    points = take.points()
    return bx.Trajectory(points[:, np.isfinite(points).all(axis=(0, 2))], rate=take.rate)


def speed(take):
    """A minute, made by playing a take forwards and then backwards, with 50 gaps."""
    points = np.concatenate([take.points(), take.points()[::-1]])[:7200]
    rows = []
    for name, choose, frames in (
        ("1 marker, 1 s", lambda random, pose: three(random, pose)[:1], 120),
        ("3 markers, 1 s", three, 120),
        ("All markers, 0.25 s", everything, 30),
    ):
        random, holed = np.random.default_rng(0), points.copy()
        for first in 50 + 142 * np.arange(50):
            holed[first : first + frames, choose(random, points[first])] = np.nan
        rows.append([name, timed(bx.fill_gaps, bx.Trajectory(holed, rate=120))[1]])
    table("A minute of 41 markers with 50 gaps", ["Each gap", "s"], rows)


def main():
    takes = {name.split("/")[-1]: complete(name) for name in PROTOCOL + OTHERS}
    protocol = dict(list(takes.items())[:2])
    header = ["File", "Frames", "Spline, cm", "Ridge, cm", "Rigid, cm", "brachis, cm", "Filled, %"]
    for title, files, frames, choose, at_end in (
        ("3 random markers", takes, 120, three, False),
        ("3 random markers, briefly", takes, 5, three, False),
        ("5 neighbouring markers", protocol, 120, cluster, False),
        ("3 random markers, to the end of the take", protocol, 120, three, True),
    ):
        rows = []
        for name, take in files.items():
            count = min(frames, len(take) // 4)
            found = errors(take, count, choose, (spline, ridge, rigid), at_end=at_end)
            rows.append([name, count, *found])
        table(title, header, rows)
    protocol["13_30.amc, as markers"] = bx.read(DATA / "cmu" / "13_30.amc").as_markers()
    rows = [
        [name, frames, *errors(take, frames, everything, (spline,), trials=6)]
        for name, take in protocol.items()
        for frames in (5, 30, 120)
    ]
    table("Every marker", header[:3] + header[5:], rows)
    speed(takes["135_02.c3d"])


if __name__ == "__main__":
    main()
