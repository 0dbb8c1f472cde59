"""What every benchmark needs: the data folder, a stopwatch and a table."""

import os
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("BRACHIS_DATA", ROOT.parent / "shared" / "data"))
RESULTS = ROOT / "results"


def timed(call, *args, **options):
    """The call's result, and the seconds that it took."""
    began = time.perf_counter()
    result = call(*args, **options)
    return result, time.perf_counter() - began


def median_seconds(call, repeats=5):
    """The median time of `call()`, after one run to warm up."""
    call()
    return float(np.median([timed(call)[1] for _ in range(repeats)]))


def table(title, header, rows):
    """Print a Markdown table, with floats to three significant figures."""
    print(f"\n### {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        cells = [f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else cell for cell in row]
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def result_path(name):
    """Where a benchmark's figure goes."""
    RESULTS.mkdir(exist_ok=True)
    return RESULTS / name
