"""Plan for many goals on all cores. Each problem gives a plan, or the error that stopped it."""

from collections import Counter
from pathlib import Path

import numpy as np

import brachis as bx


def main():
    problem = bx.read_problem(Path(__file__).with_name("problem.yaml"))
    # Places across the table. Those in the middle are inside the partition.
    places = [(x, y, 0.08) for x in (0.4, 0.5, 0.6) for y in np.linspace(-0.4, 0.4, 7)]
    problems = [problem | {"goal": bx.Position("tool", place), "time_limit": 1} for place in places]

    # For a cluster, pass executor=client.get_executor(), from Dask.
    results = bx.plan_many(problems)

    outcomes = Counter("planned" if isinstance(r, bx.Plan) else str(r.reason) for r in results)
    print(dict(outcomes))
    longest = max((r for r in results if isinstance(r, bx.Plan)), key=lambda plan: plan.cost)
    print(f"The longest plan covers {longest.cost:.2f} rad in {longest.trajectory.duration:.2f} s")


if __name__ == "__main__":  # other processes may import this file
    main()
