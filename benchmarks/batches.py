"""Many plans on all cores, and the time of a warm `brachis plan`."""

import gc
import json
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
import yaml
from threadpoolctl import threadpool_limits

import brachis as bx
from benchmarks import motion_bench
from benchmarks.common import table, timed

ROUNDS = 9
CHUNKS_A_CORE, LARGEST_CHUNK = 16, 64
inherited = {}


def problems_of(name, every=1):
    robot = motion_bench.robot(name)
    return [
        {"start": each.start, "goal": each.goal, "body": robot, "scene": bx.Scene(each.shapes)}
        for each in motion_bench.problems(name, every)
    ]


def costs(way):
    """Seconds by the clock, and of CPU in this process and its children."""

    def used():
        whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
        return sum(sum(resource.getrusage(who)[:2]) for who in whose)

    before = used()
    return timed(way)[1], used() - before


def chunk_of(indices):
    return [(index, inherited["task"](index)) for index in indices]


def in_process_pool(task, count):
    """`on_all_cores` from `concurrent.futures`. The caller works too, from the back."""
    cores, inherited["task"] = os.cpu_count(), task
    size = max(1, min(count // (CHUNKS_A_CORE * cores), LARGEST_CHUNK))
    chunks = [range(first, min(first + size, count)) for first in range(0, count, size)]
    forking = multiprocessing.get_context("fork")
    gc.freeze()
    with threadpool_limits(1), ProcessPoolExecutor(max(cores - 1, 1), forking) as pool:
        futures = [pool.submit(chunk_of, chunk) for chunk in chunks]
        for chunk, future in zip(chunks[::-1], futures[::-1], strict=True):
            yield from chunk_of(chunk) if future.cancel() else future.result()
    gc.unfreeze()


def speed_ups(label, problems):
    """The ways take turns, and each one's best round counts."""

    def pooled():
        with patch("brachis.planning.batch.on_all_cores", in_process_pool):
            bx.plan_many(problems)

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        ways = [
            lambda: [bx.plan(**problem) for problem in problems],
            lambda: bx.plan_many(problems),
            pooled,
            lambda: bx.plan_many(problems, threads),
        ]
        rounds = [[costs(way) for way in ways] for _ in range(ROUNDS)]
    (loop, loop_cpu), *processes, (threaded, _) = np.min(rounds, axis=0).tolist()
    gains = [gain for seconds, cpu in processes for gain in (loop / seconds, cpu / loop_cpu)]
    return [label, len(problems), loop / len(problems) * 1e3, *gains, loop / threaded]


def command_rows(count=200):
    urdf, srdf, joints = motion_bench.files("panda")
    command = [Path(sys.executable).with_name("brachis"), "plan"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for index, each in enumerate(motion_bench.problems("panda")[:count]):
            robot = {"urdf": str(urdf), "srdf": str(srdf), "joints": joints}
            ends = {"start": each.start.tolist(), "goal": each.goal.tolist()}
            contents = {"robot": robot, "scene": each.obstacles, **ends}
            text = yaml.safe_dump(json.loads(json.dumps(contents)), default_flow_style=None)
            (folder / f"{index}.yaml").write_text(text)

        def run(*arguments):
            subprocess.run([*command, *arguments], check=True, capture_output=True)

        one = min(costs(lambda: run(folder / "0.yaml", "-o", folder / "0.json")) for _ in range(3))
        many, again = (costs(lambda: run(folder, "-o", folder / "plans")) for _ in range(2))
    return [["one problem", *one], [f"{count} problems", *many], ["the same, resumed", *again]]


def main():
    panda = problems_of("panda")
    rows = [speed_ups("Panda, a few", panda[::7])]
    rows += [speed_ups("Panda", panda), speed_ups("Panda, five times", panda * 5)]
    rows.append(speed_ups("Fetch", problems_of("fetch", 5)))
    header = ["Set", "Problems", "Loop, ms a plan", "plan_many", "Its CPU time"]
    header += ["A process pool", "Its CPU time", "A thread pool"]
    table(f"Speed-ups on {os.cpu_count()} cores", header, rows)
    table("brachis plan, warm", ["Work", "Seconds", "CPU seconds"], command_rows())


if __name__ == "__main__":
    main()
