"""Run the benchmarks, each in a process of its own. Tables and figures go to results/."""

import argparse
import os
import subprocess
import sys

from benchmarks.common import ROOT, result_path

PAPERS = ("light_rays", "exercise", "gait", "constraints")
OTHERS = (
    "geodesic",
    "inbetweens",
    "library",
    "demonstrations",
    "travel",
    "moved_ends",
    "gaps",
    "gaps_trust",
    "prior",
    "robots",
    "passages",
    "scaling",
    "stock_robots",
    "mesh_plans",
    "queries",
    "tool_paths",
    "cell_work",
    "teaching",
    "humanoid",
    "batches",
    "formats",
    "viewing",
    "commands",
    "stress",
)
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--papers", action="store_true", help="only the two papers' experiments")
    failed = []
    for name in PAPERS if parser.parse_args().papers else PAPERS + OTHERS:
        print(f"\n## {name}", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{name}"]
        done = subprocess.run(
            command, cwd=ROOT, env=os.environ | ONE_THREAD, stdout=subprocess.PIPE
        )
        sys.stdout.buffer.write(done.stdout)
        result_path(f"{name}.md").write_bytes(done.stdout)
        failed += [name] * bool(done.returncode)
    return f"These failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
