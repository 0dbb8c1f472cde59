"""Seeded random requests for every kind of body, each plan judged by code that did not make it.

python -m benchmarks.stress                              10,000 requests
python -m benchmarks.stress --rounds 1000 --workers 2    a million
"""

import argparse
import gc
import resource
import time
import traceback
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import brachis as bx
from benchmarks.common import table, timed
from benchmarks.stress_arms import Arm, Cell
from tests.planning import grid

# A round is a thousand requests. The cheap kinds are the commonest, here and in use.
SPHERES = {
    "clutter": 585,
    "grazing": 60,
    "several_goals": 50,
    "retimed": 100,
    "link_goal": 40,
    "duration": 20,
    "via": 15,
    "upright": 20,
    "on_a_plane": 20,
    "function": 3,
    "guess": 10,
    "cost": 3,
    "stomp_alone": 10,
    "moving_start": 20,
    "shut_in": 5,
    "known_passage": 1,
}
SOLIDS = {"clutter": 16, "retimed": 2, "link_goal": 2, "via": 1, "upright": 1, "moving_start": 2}
GRID = {"vectors": 8, "chain": 2, "arm": 1, "skeleton": 1, "markers": 1}
HUMANOID_EVERY = 5  # rounds. In the others, another request for vectors takes its place.
REQUESTS_A_CELL, LIMITS = 40, (0.002, 0.002, 0.004, 0.02)
OUTCOMES = CLEAN, REFUSED, LATE, FALSE, CRASH = (
    "Clean",
    "Refused",
    "Out of time",
    "False success",
    "Crash",
)


def outcome(make, **options):
    """What came of a request, the processor seconds beyond its limit, and any details."""
    began = None
    try:
        call, fault = make()
        began = time.thread_time()
        motion = call(**options)
        late = time.thread_time() - began - options["time_limit"]
        return FALSE if (found := fault(motion)) else CLEAN, late, found
    except bx.PlanningError as error:
        late = time.thread_time() - began - options["time_limit"] if began else 0.0
        return LATE if error.reason == bx.Reason.OUT_OF_TIME else REFUSED, late, None
    except Exception:
        return CRASH, 0.0, traceback.format_exc()


def arm_requests(generator, counts, solid):
    """Yields each request's kind, a function that makes it, and its time limit."""
    arm, kinds = Arm(generator, solid), generator.permutation(list(Counter(counts).elements()))
    for index, kind in enumerate(kinds.tolist()):
        if index % REQUESTS_A_CELL == 0:
            cell = Cell(arm, thin=generator.random() < 0.3)
        limit = 0.05 if kind == "known_passage" else LIMITS[generator.integers(len(LIMITS))]
        yield (
            f"{'Solids' if solid else 'Spheres'}, {kind.replace('_', ' ')}",
            getattr(cell, kind),
            limit,
        )


def grid_request(generator, body):
    """Up to five features, which one known motion meets."""
    case = grid.BODIES[body]()
    usable = [name for name in grid.FEATURES if case.body or name not in grid.NEED_LINKS]
    features = generator.permutation(usable)[: generator.integers(6)].tolist()
    arguments = case.arguments(features)

    def fault(motion):
        try:
            return case.assert_valid(motion, features)
        except AssertionError:
            return f"{features}: {traceback.format_exc()}"

    return lambda **options: bx.plan(**arguments, **options).trajectory, fault


def requests(seed):
    generator = np.random.default_rng(seed)
    yield from arm_requests(generator, SPHERES, solid=False)
    yield from arm_requests(generator, SOLIDS, solid=True)
    for body in [*Counter(GRID).elements(), "vectors" if seed % HUMANOID_EVERY else "humanoid"]:
        limit = generator.choice([0.005, 0.05]) * (20 if body == "humanoid" else 1)
        yield f"{body.title()}, mixed features", partial(grid_request, generator, body), limit


def one_round(seed):
    """Yields each request's kind and `outcome`."""
    with warnings.catch_warnings(action="ignore", category=bx.BrachisWarning):
        for index, (kind, make, limit) in enumerate(requests(seed)):
            steps = (None, None, None, 5, 300)[index % 5]
            yield kind, *outcome(make, seed=seed + index, time_limit=limit, steps=steps)


def tallied(seed):
    counts, overruns = Counter(), Counter()
    for index, (kind, result, late, details) in enumerate(one_round(seed)):
        counts[kind, result] += 1
        overruns[kind] = max(overruns[kind], late)
        if details:
            print(f"{result} in round {seed}, request {index} ({kind}): {details}", flush=True)
    return counts, overruns


def memory_growth(plans):
    """Megabytes by which the peak grows over many plans, after the first thousand."""
    robot, scene = bx.Robot.planar_chain(4), bx.Scene([bx.Sphere(0.1, position=(0, 0.9, 0))])
    peaks = []
    for count in (1000, plans):
        for seed in range(count):
            bx.plan([0, 0, 0, 0], [3, 0, 0, 0], body=robot, scene=scene, seed=seed)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    return peaks[1] - peaks[0]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=10, help="of a thousand requests")
    parser.add_argument("--first", type=int, default=0, help="the first round's seed")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args(arguments)
    growth, seconds = timed(memory_growth, 20_000)
    bx.precompile()
    list(one_round(10**6))  # imports what is imported on first use
    gc.freeze()  # or a full collection of all that would count as an overrun
    counts, overruns = Counter(), Counter()
    with ProcessPoolExecutor(options.workers) as pool:
        for more, later in pool.map(tallied, range(options.first, options.first + options.rounds)):
            counts, overruns = counts + more, overruns | later
    rows = [
        [kind, *(counts[kind, each] for each in OUTCOMES), 1e3 * overruns[kind]]
        for kind in sorted({kind for kind, _ in counts})
    ]
    rows.append(["All", *np.sum([row[1:-1] for row in rows], axis=0), 1e3 * max(overruns.values())])
    table("Random requests", ["Kind", *OUTCOMES, "Most ms over the limit"], rows)
    print(f"\n20,000 plans took {seconds:.1f} s; memory grew by {growth:.1f} MB.")


if __name__ == "__main__":
    main()
