"""In-betweens from hours of clips, and on rigs that no setting was chosen on.

`python -m benchmarks.library [protocol] [growth] [ablation] [rigs]` runs those parts, or all.
BRACHIS_RIGS names a folder with `bandai/`, `lafan/`, `dog/`, `mixamo/` and `xia/`, or some.
"""

import os
import resource
import sys
import time
from functools import cache, partial
from pathlib import Path

import numpy as np

import brachis as bx
from benchmarks.common import DATA, result_path, table
from benchmarks.inbetweens import ALONE, altered
from brachis.learning.collecting import pieces_of
from brachis.learning.fermat.cost_field import fit_cost_field
from brachis.learning.recordings import runs_of

RIGS = Path(os.environ.get("BRACHIS_RIGS", DATA / "rigs"))
GAPS, CONTEXT = (0.5, 1.0, 1.5), 1 / 6  # seconds
HEADER = [f"{gap:g} s{context}" for context in ("", ", context") for gap in GAPS]


@cache
def bandai():
    """Six styles to learn from, and the style `active`."""
    files = sorted((RIGS / "bandai").glob("dataset-2_*.bvh"))
    return [[bx.read(f) for f in files if ("_active_" in f.name) == held] for held in (False, True)]


@cache
def bandai_model():
    return bx.learn(bandai()[0])


def windows(takes, seconds, count):
    """Evenly spread: the context before, the clip to plan, and the context after."""
    gap, side = round(seconds * takes[0].rate), round(CONTEXT * takes[0].rate)
    every = [(take, a) for take in takes for a in range(side, len(take) - gap - side)]
    for index in np.linspace(0, len(every) - 1, count).astype(int):
        take, a = every[index]
        yield take[a - side : a + 1], take[a : a + gap + 1], take[a + gap : a + gap + side + 1]


def planned(model, clip, context):
    ends = context if context[0] else (clip[:1], clip[-1:])
    return bx.plan(*ends, model=model, duration=clip.duration, steps=len(clip)).trajectory.positions


def regressed(model, clip, context):
    """The model's own motion, which `plan` starts from."""
    options = {"steps": len(clip), "duration": clip.duration, "context": context}
    return model.on(clip.body).between(clip.positions[[0, -1]], **options).positions


def slerp(clip, _):
    return clip.body.interpolate(*clip.positions[[0, -1], None], np.linspace(0, 1, len(clip)))


def errors(method, takes, joints, count=150, contexts=(False, True)):
    """The mean RMS error for each column of `HEADER`, each plan's seconds, and how many failed.

    A plan that fails counts as SLERP.
    """
    means, times, failed = [], [], 0
    for has_context in contexts:
        for seconds in GAPS:
            found = []
            for before, clip, after in windows(takes, seconds, count):
                began = time.process_time()
                try:
                    poses = method(clip, (before, after) if has_context else (None, None))
                except bx.PlanningError:
                    poses, failed = slerp(clip, None), failed + 1
                times.append(time.process_time() - began)
                ours, theirs = (
                    clip.body.points(each)[:, joints] for each in (poses, clip.positions)
                )
                found.append(np.sqrt(np.square(ours - theirs).sum(axis=-1).mean()))
            means.append(float(np.mean(found)))
    return means, np.reshape(times, (len(contexts), -1)), failed


def protocol():
    training, held = bandai()
    for take in held:  # their own trees are built once, as an application's would be
        take.points()
    bx.learn(training[:20])
    began = time.process_time()
    model, learning = bandai_model(), time.process_time() - began
    rows = [["SLERP", *errors(slerp, held, slice(1, None))[0], "", "", ""]]
    for name, method in ("between", regressed), ("plan", planned):
        means, times, failed = errors(partial(method, model), held, slice(1, None))
        rows.append([name, *means, *(1e3 * np.median(times, axis=1)), failed])
    header = ["Method", *HEADER, "Median ms", "With context", "Failed"]
    table("A style held out: RMS error, cm", header, rows)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    row = [len(training), sum(map(len, training)), learning, peak]
    table("Learning", ["Clips", "Frames", "Seconds", "The process's peak, GB"], [row])


def growth():
    training, held = bandai()
    rows = []
    for every in 100, 10, 3, 1:
        model = bandai_model() if every == 1 else bx.learn(training[::every])
        means = errors(partial(regressed, model), held, slice(1, None))[0]
        rows.append([len(training[::every]), *means])
    table("More clips: RMS error of `between`, cm", ["Clips", *HEADER], rows)


def principal_field(model, takes):
    """The cost on as many principal components as the model has Fermat components."""
    pieces = pieces_of(runs_of(takes), model.known.space, model.known.library)
    poses = np.concatenate([piece.positions for piece in pieces])
    axes = np.linalg.eigh(np.cov(poses.T))[1].T[::-1]
    return fit_cost_field(pieces, axes[: len(model.components)].copy())


def ablation():
    (training, held), model = bandai(), bandai_model()
    variants = {
        "Geodesic on principal components": altered(
            model, principal_field(model, training), **ALONE
        ),
        "Geodesic on Fermat components": altered(model, **ALONE),
        "64 near windows only": altered(model, usual=1.0),
        "Falling back on the geodesic": altered(model, geodesic=1.0),
        "brachis": model,
    }
    methods = {"SLERP": slerp} | {name: partial(regressed, each) for name, each in variants.items()}
    rows = [[name, *errors(each, held, slice(1, None), 50)[0]] for name, each in methods.items()]
    table("Ablation: RMS error of `between`, cm", ["Method", *HEADER], rows)


def other_rigs():
    """Each rig's takes to learn from, and the rest: every fifth file, or a lone take's end."""
    for name, pattern in ("lafan", "*"), ("dog", "*"), ("xia", "*"), ("mixamo", "Salsa*"):
        takes = [bx.read(file) for file in sorted((RIGS / name).glob(f"{pattern}.bvh"))]
        if len(takes) == 1:
            cut = 3 * len(takes[0]) // 4
            yield name, [takes[0][:cut]], [takes[0][cut:]]
        elif takes:
            yield name, [take for k, take in enumerate(takes) if k % 5], takes[::5]


def rigs():
    rows = []
    for name, training, held in other_rigs():
        model = bx.learn(training)
        joints, seconds = model.known.space.rig.joints, sum(take.duration for take in training)
        plain = errors(slerp, held, joints, 40)[0]
        means, _, failed = errors(partial(planned, model), held, joints, 40)
        rows.append([name, len(model.body.joints), seconds, *np.divide(means, plain), failed])
        _, (before, clip, after), *_ = windows(held, 1.5, 4)
        made = clip.with_positions(planned(model, clip, (before, after)))
        bx.view.strip({"Recorded": clip, "Planned": made}, 8).write(result_path(f"rig_{name}.png"))
    header = ["Rig", "Joints", "Learned from, s", *HEADER, "Failed of 240"]
    table("Other rigs: error of `plan` over SLERP's", header, rows)


def main():
    for part in protocol, growth, ablation, rigs:
        wanted = part.__name__ in sys.argv[1:] or not sys.argv[1:]
        if wanted and (RIGS if part is rigs else RIGS / "bandai").is_dir():
            part()


if __name__ == "__main__":
    main()
