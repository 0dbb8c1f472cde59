"""In-betweens on held-out motion capture: baselines, an ablation, time and memory.

`python -m benchmarks.inbetweens [accuracy] [samples] [ablation] [speed]` runs those parts, or all.
"""

import sys
import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np

import brachis as bx
from benchmarks import protocols
from benchmarks.common import median_seconds, table, timed
from benchmarks.protocols import STEPS
from brachis.learning.character.anatomy import clusters
from brachis.learning.collecting import pieces_of
from brachis.learning.fermat.cost_field import fit_cost_field
from brachis.learning.segment import Segment
from brachis.planning.baselines import Baselines, evenly
from brachis.planning.evaluation import OURS, methods, planned

REGIONS = 3
NEVER = 100.0  # a distance that rules windows out
ALONE = {"correction": 0.0, "geodesic": 1.0, "easing": 0.0}


def compared(training):
    return methods(bx.learn(training), training, STEPS)


def accuracy():
    results = {
        "Exercise, markers": protocols.measure(protocols.markers(), compared),
        "Exercise, skeleton": protocols.measure(protocols.skeleton(), compared),
        "Exercise, a take held out": protocols.measure(protocols.whole_takes(), compared),
        "Walking steps": protocols.measure(protocols.steps("07"), compared),
        "Running steps": protocols.measure(protocols.steps("09"), compared),
    }
    uncut = [protocols.take("13_29"), protocols.take("13_30")]
    model = bx.learn(uncut)
    for frames in (30, 60, 120):
        examples = [each for take in uncut for each in protocols.windows(take, frames, 6)]
        fold = examples, protocols.windows(protocols.take("13_31"), frames, 47)
        result = protocols.measure([fold], partial(methods, model, steps=STEPS))
        results[f"Uncut, windows of {frames / 120:g} s"] = result
    rows = []
    for name, result in results.items():
        *baselines, ours = result.means.values()
        rows.append([name, len(result.errors[OURS]), *baselines, ours, ours / min(baselines)])
    header = ["Protocol", "Clips", *results["Walking steps"].means, "Over the best baseline"]
    table("RMS error, cm", header, rows)
    rows = [[name, *feet(subject)] for name, subject in (("Walking", "07"), ("Running", "09"))]
    header = ["Steps", "Lift: recorded", OURS, "straight line", "Slide: recorded", OURS, "SLERP"]
    table("Feet, cm", header, rows)


def feet(subject):
    """The swinging ankle's height in mid-step, and the other toe's travel while it is down."""
    figures = []
    for training, held_out in protocols.steps(subject):
        chosen = compared(training)
        for clip in held_out:
            ankles, toes = (
                [clip.point_names.index(s + bone) for s in "lr"] for bone in ("tibia", "toes")
            )
            recorded = clip.body.points(evenly(clip, STEPS))
            ours, line, slerp = (
                chosen[name](clip) for name in (OURS, "Straight line", "Eased SLERP")
            )
            travel = np.linalg.norm(recorded[-1] - recorded[0], axis=1)
            swinging, floor = ankles[travel[ankles].argmax()], recorded[:, ankles, 1].min()
            standing = toes[travel[toes].argmin()]
            down = recorded[1:, standing, 1] < recorded[:, standing, 1].min() + 0.01
            figures.append(
                [
                    each[STEPS // 4 : -STEPS // 4, swinging, 1].mean() - floor
                    for each in (recorded, ours, line)
                ]
                + [
                    np.linalg.norm(np.diff(each[:, standing, ::2], axis=0), axis=1) @ down
                    for each in (recorded, ours, slerp)
                ]
            )
    return 100 * np.mean(figures, axis=0)


def samples():
    """Small takes of many kinds, against the best plain interpolation for each length of window."""
    rows, ratios = [], []
    for name, training, lengths in protocols.halves():
        model = bx.learn(training)
        own = []
        for seconds, windows in lengths.items():
            simple = Baselines(windows[:1], STEPS, free=False)
            chosen = {
                "Straight line": simple.line,
                "SLERP": partial(simple.slerp, eased=False),
                "Eased SLERP": simple.slerp,
                OURS: partial(planned, model, STEPS),
            }
            *plain, ours = protocols.measure([(chosen, windows)], dict).means.values()
            own.append((ours / min(plain), seconds))
        ratios += [ratio for ratio, _ in own]
        rows.append([name, training.duration, *max(own)])
    worst = sorted(rows, key=lambda row: -row[2])[:5]
    table("Sample takes: the worst", ["Take", "Learned from, s", "Ratio", "Window, s"], worst)
    summary = [len(ratios), np.exp(np.log(ratios).mean())]
    summary += [int(np.greater(ratios, limit).sum()) for limit in (1.1, 1.3, 2)]
    header = ["Cases", "Geometric mean", "Over 1.1", "Over 1.3", "Over 2"]
    table("Sample takes: error over that of the best interpolation", header, [summary])


def altered(model, field=None, **settings):
    known = model.known._replace(
        field=field or model.field, settings=replace(model.known.settings, **settings)
    )
    return bx.Model(known, model.names, model.body, model.spectrum)


def bare(model, clip):
    """The model's points before bones are made rigid and feet are planted."""
    space, ends = model.known.space, clip.positions[[0, -1]]
    segment = Segment(model.known, ends, space.points(ends), clip.duration)
    return space.world(segment.at(np.linspace(0, 1, STEPS)))


def local_fields(model, training):
    """The paper's proposal: Fermat components and a cost for each region of pose space."""
    space = model.known.space
    pieces = pieces_of(training, space, model.known.library)
    middles = np.array([piece.positions[[0, -1]].mean(axis=0) for piece in pieces])
    regions, fields = clusters(middles, REGIONS), []
    for region in range(regions.max() + 1):
        own = [piece for piece, where in zip(pieces, regions, strict=True) if where == region]
        fields.append(fit_cost_field(own, bx.fermat_components(own).components))

    def field_for(clip):
        ends = space.points(clip.positions[[0, -1]])
        centre, turn = space.placement(ends)
        middle = ((ends.mean(axis=0) - centre) @ turn).ravel()
        return fields[regions[np.square(middles - middle).sum(axis=1).argmin()]]

    return field_for


def ablated(training):
    model = bx.learn(training)
    local = local_fields(model, training)

    def without(**settings):
        return partial(planned, altered(model, **settings), STEPS)

    return {
        "Geodesic alone": partial(bare, altered(model, **ALONE)),
        "Geodesic alone, local components": lambda clip: bare(
            altered(model, local(clip), **ALONE), clip
        ),
        "Geodesic, rigid bones and planted feet": without(**ALONE),
        "No rigid bones or planted feet": partial(bare, model),
        "No mirrored windows": without(mirrored=NEVER),
        "No backward windows": without(backward=NEVER),
        "Falling back on the geodesic": without(geodesic=1.0),
        "The same, local components": lambda clip: planned(
            altered(model, local(clip), geodesic=1.0), STEPS, clip
        ),
        OURS: without(),
    }


def ablation():
    folds = {
        "Exercise, skeleton": protocols.skeleton(),
        "A take held out": protocols.whole_takes(),
        "An action held out": protocols.skeleton("action"),
        "Walking steps": protocols.steps("07"),
    }
    results = [protocols.measure(each, ablated).means for each in folds.values()]
    rows = [[name, *(result[name] for result in results)] for name in results[0]]
    table("Ablation: RMS error, cm", ["Method", *folds], rows)


def long_take(frames):
    """The marker clips, played to and fro at changing speeds."""
    poses = np.concatenate([clip.positions for clip in protocols.marker_clips()[:14]])
    played = np.cumsum(1 + 0.3 * np.sin(np.arange(frames) / 700)) % (2 * len(poses) - 2)
    places = np.minimum(played, 2 * len(poses) - 2 - played)
    take = bx.Trajectory(poses.reshape(len(poses), -1, 3))
    motion = np.empty((frames, poses.shape[1]))
    for at in range(0, frames, 5000):
        motion[at : at + 5000] = take.at(places[at : at + 5000])
    return bx.Trajectory(motion.reshape(frames, -1, 3), rate=120)


def speed():
    (markers, (marker_clip, *_)), (skeleton, (clip, *_)) = (
        protocols.markers()[0],
        protocols.skeleton()[0],
    )
    cases = {
        "21 clips, 330 markers": (markers, marker_clip),
        "21 clips, skeleton": (skeleton, clip),
        "2 uncut takes, skeleton": ([protocols.take("13_29"), protocols.take("13_30")], clip),
        "10,000 frames, 330 markers": ([long_take(10_000)], marker_clip),
        "100,000 frames, 330 markers": ([long_take(100_000)], marker_clip),
    }
    rows = []
    for name, (training, asked) in cases.items():
        tracemalloc.start()
        bx.learn(training)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        model, seconds = timed(bx.learn, training)
        ends = asked.positions[[0, -1]]
        plans = [
            1e3
            * median_seconds(partial(bx.plan, *ends, model=model, steps=STEPS, duration=given), 9)
            for given in (asked.duration, None)
        ]
        size = sum(take.positions.nbytes for take in training)
        rows.append([name, size / 1e6, seconds, peak / 1e6, *plans])
    header = [
        "Recordings",
        "Data, MB",
        "Learn, s",
        "Peak allocated, MB",
        "Plan, ms",
        "Duration inferred, ms",
    ]
    table("Time and memory", header, rows)


def main():
    for part in (accuracy, samples, ablation, speed):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()


if __name__ == "__main__":
    main()
