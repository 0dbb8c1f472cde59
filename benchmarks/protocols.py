"""The held-out protocols of the in-between benchmarks, as lists of (training, held-out) clips."""

import csv
from functools import cache
from itertools import permutations

import numpy as np
from scipy.signal import find_peaks

import brachis as bx
from benchmarks.common import DATA
from brachis.io.dispatch import read_all
from brachis.planning.evaluation import Evaluation, errors_over_time

STEPS = 50
TASKS = sorted(path.stem for path in (DATA / "robot_demos").glob("*.npy"))


@cache
def take(name):
    return bx.read(DATA / "cmu" / f"{name}.amc")


@cache
def rows():
    with (DATA / "exercise" / "clips.csv").open() as file:
        return list(csv.DictReader(file))


def clip(row):
    return take(row["take"])[int(row["first"]) : int(row["last"]) + 1]


def split(clips, labels):
    """Each label's clips held out in turn."""
    pairs = list(zip(clips, labels, strict=True))
    return [
        (
            [each for each, own in pairs if own != label],
            [each for each, own in pairs if own == label],
        )
        for label in dict.fromkeys(labels)
    ]


def exercise_rows():
    return [row for row in rows() if row["take"] == "13_29"]


@cache
def marker_clips():
    return list(read_all(DATA / "exercise" / "markers.npz", rate=120).values())


def markers():
    return split(marker_clips(), [row["fold"] for row in exercise_rows()])


def skeleton(by="fold"):
    return split(map(clip, exercise_rows()), [row[by] for row in exercise_rows()])


def whole_takes():
    return split(map(clip, rows()), [row["take"] for row in rows()])


def ankles(recording):
    return recording.points()[:, [recording.point_names.index(f"{side}tibia") for side in "lr"]]


def steps(subject):
    """A subject's takes held out in turn, cut where the ankles are farthest apart."""
    clips, labels = [], []
    for path in sorted((DATA / "cmu").glob(f"{subject}_*.amc")):
        apart = np.linalg.norm(np.diff(ankles(take(path.stem)), axis=1)[:, 0, [0, 2]], axis=1)
        cuts = find_peaks(apart, prominence=0.15)[0]
        clips += [take(path.stem)[cuts[k] : cuts[k + 1] + 1] for k in range(len(cuts) - 1)]
        labels += [path.stem] * (len(cuts) - 1)
    return split(clips, labels)


def windows(recording, frames, every):
    return [recording[at : at + frames + 1] for at in range(0, len(recording) - frames, every)]


def sample_takes():
    """Each readable sample of a skeleton or markers, less the markers that are often missing."""
    paths = [DATA / "cmu" / name for name in ("01_01.amc", "85_02.c3d", "135_02.c3d")]
    paths += [
        path for kind in ("bvh", "c3d", "trc") for path in (DATA / "formats" / kind).iterdir()
    ]
    seen = set()
    for path in sorted(paths):
        try:
            recording = bx.read(path)[1:]  # the first frame may be a T-pose
        except bx.BrachisError:
            continue
        if isinstance(recording.body, bx.Markers):
            present = np.isfinite(recording.points()[..., 0])
            kept = present[present.sum(axis=1) > present.sum(axis=1).max() / 2].mean(axis=0) > 0.9
            names = np.array(recording.point_names)[kept].tolist()
            recording = bx.Trajectory(
                recording.points()[:, kept], times=recording.times, names=names
            )
        if len(recording) > 40 and recording.positions.shape not in seen:  # some are copies
            seen.add(recording.positions.shape)
            yield path.name, recording


def halves():
    """Each half of each sample take, with up to 7 windows of each length from its other half."""
    for name, recording in sample_takes():
        middle, step = len(recording) // 2, np.median(np.diff(recording.times))
        for training, rest in permutations((recording[:middle], recording[middle:])):
            lengths = {}
            for seconds in (0.25, 0.5, 1.0):
                frames = max(round(seconds / step), 3)
                found = windows(rest, frames, max((len(rest) - frames) // 7 + 1, 1))
                if found := [each for each in found if np.isfinite(each.positions).all()]:
                    lengths[seconds] = found
            if lengths and np.isfinite(training.positions).all(axis=1).mean() > 0.2:
                yield name, training, lengths


def demonstrations(task):
    """(9, 1000, 7): the hand's position in metres, and its quaternion as x, y, z, w."""
    recorded = np.load(DATA / "robot_demos" / f"{task}.npy")
    return np.concatenate([recorded[..., :3] / 100, np.roll(recorded[..., 3:], -1, axis=-1)], -1)


def measure(folds, methods_for):
    """Errors in cm, with clips in the order held out. `methods_for(training)` names the methods."""
    over_time = {}
    for training, held_out in folds:
        for name, method in methods_for(training).items():
            over_time.setdefault(name, []).extend(
                errors_over_time(each, method) for each in held_out
            )
    return Evaluation({name: 100 * np.array(each) for name, each in over_time.items()})
