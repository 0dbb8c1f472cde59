"""Journeys: transitions, travel and obstacles, on several rigs; and what each part contributes.

BRACHIS_RIGS names a folder with `bandai/`, `lafan/`, `dog/`, `mixamo/` and `xia/`, or some.
"""

import argparse
import os
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

import brachis as bx
from benchmarks.common import DATA, result_path, table
from benchmarks.travel_cases import HINDERED, OPEN, at_rate, bone_clearance, measures
from benchmarks.travel_rigs import RIGS
from brachis.learning.character.stance import centred, facing
from brachis.learning.travel import graph, journey, terrain
from brachis.planning.character import choice

FOLDER = Path(os.environ.get("BRACHIS_RIGS", DATA / "rigs"))
HEADER = ["Case", "Planned", "Planted", "Least", "m/s²", "Lowest, cm", "Askew, °", "Bone, cm"]
HEADER += ["s", "Median ms", "Most ms"]
ABLATED = "walk to run", "walk to turn", "stand to stand", "pillar"
SIDES = ("Left", "l", "_L"), ("Right", "r", "_R")


def cases_for(who):
    every = {case.__name__.replace("_", " "): case for case in OPEN} | HINDERED
    return {
        name: case
        for name, case in every.items()
        if (who.runs or "run" not in name) and (who.stands or "st" not in name)
    }


def results(who, model, case, count):
    """For each plan that is found: its `measures`, clearance, duration and milliseconds."""
    rows, shown = [], None
    for index in range(count):
        start, goal, options = case(who, np.random.default_rng([1, index]))
        began = time.process_time()
        try:
            motion = bx.plan(start, goal, model=model, time_limit=3, **options).trajectory
        except bx.PlanningError:
            continue
        spent, scene = 1e3 * (time.process_time() - began), options.get("scene")
        clear = bone_clearance(who, motion, scene.shapes[0]) if scene else np.nan
        rows.append([*measures(who, motion)[:4], clear, motion.duration, spent])
        shown = shown or motion
    return np.reshape(rows, (-1, 7)), shown


def summary(name, rows, count):
    if not len(rows):
        return [name, f"0/{count}", *[""] * (len(HEADER) - 2)]
    planted, hardest, lowest, askew, clear, seconds, spent = rows.T
    figures = planted.mean(), planted.min(), hardest.max(), lowest.min(), askew.mean()
    times = seconds.mean(), np.median(spent), spent.max()
    least = "" if np.isnan(clear).all() else clear.min()
    return [name, f"{len(rows)}/{count}", *figures, least, *times]


def recorded(who, takes):
    """The held-out walks and runs, and the greatest acceleration in what was learned from."""
    for name, clips in (
        ("held-out walks", who.walks),
        ("held-out runs", who.runs),
        ("learned", takes),
    ):
        if clips:
            rows = np.array([[*measures(who, c)[:4], np.nan, c.duration, 0] for c in clips])
            yield [name, "", *summary(name, rows, len(rows))[2:-2], "", ""]


def strips(who, motions, path):
    """Every fourth frame from the side, with the left limbs red and the right ones blue."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(16, 2.2 * len(motions)), layout="constrained")
    for axes, (name, motion) in zip(figure.subplots(len(motions)), motions.items(), strict=True):
        points, first = at_rate(motion).points()[::4] / who.metre, who.pelvis(motion)
        way = (points[-1, first] - points[0, first]) * (1, 0, 1)
        for bone in (list(edge) for edge in motion.body.edges if edge[0] >= first):
            side = motion.point_names[bone[1]].split(":")[-1]
            left, right = (side.startswith(s[:2]) or side.endswith(s[2]) for s in SIDES)
            along = points[:, bone] @ way / np.linalg.norm(way)
            axes.plot(along.T, points[:, bone, 1].T, "r" if left else "b" if right else "k", lw=0.6)
        axes.set(title=name, aspect="equal")
    figure.savefig(path, dpi=80)


def ablations(model):
    """By name: a model, and the parts of the planner that are replaced."""
    known, no_search = model.known, (choice, "_ways", lambda task: [])
    settings = replace(known.settings, correction=0.0, geodesic=1.0)
    geodesic = bx.Model(known._replace(settings=settings), model.names, model.body, model.spectrum)
    principal, fermat = graph.metric_of, known.field.components

    def on_components(count):
        """The metric, in only so many principal components, or else in the Fermat ones."""

        def metric(gait):
            own = principal(gait)
            if count is None:  # the Fermat components, turned as the template is to the carrier
                turn = facing(known.space.stance.template, centred(gait.mean))
                rows = (fermat.reshape(len(fermat), -1, 3) @ turn).reshape(len(fermat), -1)
            else:
                rows = np.linalg.qr(own.poses[:, -count:])[0].T
            kept = (rows.T @ rows).astype(np.float32)
            return graph.Metric(kept @ own.poses, kept @ own.velocities)

        return journey, "metric_of", metric

    return {
        "Everything": (model, []),
        "Windows alone": (model, [no_search]),
        "The Fermat geodesic alone": (geodesic, [no_search]),
        f"Cuts judged in the {len(fermat)} Fermat components": (model, [on_components(None)]),
        f"Cuts judged in {len(fermat)} principal components": (model, [on_components(len(fermat))]),
        "No geodesic over the floor": (model, [(terrain.Terrain, "way", _straight)]),
        "No replanting": (model, [(journey, "planted", lambda points, *_: points)]),
    }


def _straight(_, start, goal, *rest):
    return np.array([start, goal])


def ablate(who, model, count):
    rows, cases = [], cases_for(who)
    for name, (own, changes) in ablations(model).items():
        with ExitStack() as stack:
            for change in changes:
                stack.enter_context(patch.object(*change))
            journey._graphs.clear()
            found = {each: results(who, own, cases[each], count)[0] for each in ABLATED}
        journey._graphs.clear()
        walks = np.vstack([found[each] for each in ABLATED[1:3]])
        figures = (
            [walks[:, 0].mean(), np.median(walks[:, 1]), walks[:, 3].mean()]
            if len(walks)
            else [""] * 3
        )
        rows.append([name, *(f"{len(each)}/{count}" for each in found.values()), *figures])
    table("Ablation", ["", *ABLATED, "Planted", "Median m/s²", "Askew, °"], rows)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.travel", description=__doc__)
    parser.add_argument("rigs", nargs="*", default=[*RIGS])
    parser.add_argument("--count", type=int, default=50, help="random cases of each kind")
    parser.add_argument(
        "--ablate", type=int, default=10, help="cases for each part of the ablation"
    )
    options = parser.parse_args()
    for rig in options.rigs:
        if not (DATA / "cmu" if rig == "cmu" else FOLDER / rig.split("_")[0]).is_dir():
            print(f"\nSkipped {rig}: its folder is missing.")
            continue
        takes, who = RIGS[rig](FOLDER / rig.split("_")[0])
        model, rows, shown = bx.learn(takes), [], {}
        for name, case in cases_for(who).items() if options.count else ():
            results(who, model, case, 1)  # so that compiling is not timed
            found, shown[name] = results(who, model, case, options.count)
            rows.append(summary(name, found, options.count))
        if rows:
            table(rig, HEADER, [*recorded(who, takes), *rows])
            strips(who, {k: v for k, v in shown.items() if v}, result_path(f"travel-{rig}.png"))
        if rig == "bandai" and options.ablate:
            ablate(who, model, options.ablate)


if __name__ == "__main__":
    main()
