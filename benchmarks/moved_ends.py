"""Demonstrations asked for with an end that is 20 cm from where it was shown.

Nobody recorded those motions. So each held-out demonstration is bent onto the moved ends, in each
of three ways. The first is the way that the blended mean takes.
"""

import sys

import numpy as np

import brachis as bx
from benchmarks import protocols
from benchmarks.common import table
from benchmarks.demonstrations import PHASE, blended, dmp, promp
from brachis.planning.baselines import evenly

SECONDS = 10  # the files have no timestamps
MOVED = {"Goal": (0, 1), "Start": (1, 0), "Both": (1, 1)}
PEERS = {
    "ProMP": [(promp, weights, doubt) for weights in (12, 25) for doubt in (0.03, 0.3, 3)],
    "DMP": [(dmp, 60)],
}


def ramps(path):
    """(3, T): a move spread evenly in time, eased, and by the distance along `path` (T, D)."""
    covered = np.r_[0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()]
    return np.array([PHASE, PHASE**2 * (3 - 2 * PHASE), covered / covered[-1]])


def held_out(clips, index, distance, random, peers=PEERS):
    """For each of `MOVED`, the errors (3,) of each method, and our duration over the true one."""
    training = clips[:index] + clips[index + 1 :]
    shown = np.array([evenly(clip, len(PHASE))[:, :3] for clip in training])
    truth, model = evenly(clips[index], len(PHASE)), bx.learn(training)
    fitted = {
        (name, *settings): fit(shown, *settings)
        for name, kinds in peers.items()
        for fit, *settings in kinds
    }
    results = {}
    for case, which in MOVED.items():
        moves = random.normal(size=(2, shown.shape[2]))
        moves *= distance * np.c_[list(which)] / np.linalg.norm(moves, axis=1, keepdims=True)
        ends = truth[[0, -1]]
        ends[:, :3] += moves
        bent = truth[:, :3] + moves[0] + ramps(truth[:, :3])[..., None] * (moves[1] - moves[0])
        motion = bx.plan(*ends, model=model, steps=len(PHASE)).trajectory
        timed = bx.plan(*ends, model=model, steps=len(PHASE), duration=clips[index].duration)
        paths = {name: predict(ends[:, :3]) for name, predict in fitted.items()} | {
            "Straight line": np.linspace(*ends[:, :3], len(PHASE)),
            "Mean demonstration, blended": blended(shown.mean(axis=0), ends[:, :3]),
            "brachis": motion.positions[:, :3],
            "brachis, given the duration": timed.trajectory.positions[:, :3],
        }
        errors = {
            k: np.sqrt(np.square(bent - v).sum(axis=2).mean(axis=1)) for k, v in paths.items()
        }
        results[case] = errors, motion.duration / clips[index].duration
    return results


def report(title, tasks, distances, scale=100, peers=PEERS):
    """`tasks` are lists of clips, and each has one of `distances`."""
    random = np.random.default_rng(0)
    results = [
        [held_out(clips, index, distance, random, peers) for index in range(len(clips))]
        for clips, distance in zip(tasks, distances, strict=True)
    ]
    errors = {  # (tasks, clips, cases, ramps)
        name: scale * np.array([[[one[c][0][name] for c in MOVED] for one in t] for t in results])
        for name in results[0][0]["Goal"][0]
    }
    rows = {name: each for name, each in errors.items() if isinstance(name, str)}
    for kind in peers:  # each gets the best of its settings on the scored clips
        rows[kind] = min((each for name, each in errors.items() if name[0] == kind), key=np.mean)
    listed = [
        [
            name,
            *each.mean(axis=(0, 1, 3)),
            *each.mean(axis=(0, 1, 2)),
            each.mean(axis=(1, 2, 3)).max(),
        ]
        for name, each in sorted(rows.items(), key=lambda row: -row[1].mean())
    ]
    table(title, ["Method", *MOVED, "Even", "Eased", "By distance", "Worst task"], listed)
    ratios = np.array([one[case][1] for task in results for one in task for case in MOVED])
    print(f"Durations: median {np.median(ratios):.2f} of the held-out one's; ", end="")
    print(f"{np.mean(abs(np.log(ratios)) < np.log(1.25)):.0%} within a factor of 1.25.")
    return rows


def demonstrations(columns):
    return [
        [
            bx.Trajectory(each[:, :columns], times=np.linspace(0, SECONDS, len(each)))
            for each in protocols.demonstrations(task)
        ]
        for task in protocols.TASKS
    ]


def main(centimetres=20):
    for kind, columns in ("positions", 3), ("positions and quaternions", 7):
        tasks = demonstrations(columns)
        title = f"Ends moved by {centimetres:g} cm, from {kind}: RMS error of the hand, cm"
        report(title, tasks, [centimetres / 100] * len(tasks), peers=PEERS if columns == 3 else {})


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
