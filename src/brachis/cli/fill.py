"""`brachis fill`: fill the gaps in a take."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import brachis as bx
from brachis.cli.console import AsJson, OptionalOutput, progress, protect_inputs, report

if TYPE_CHECKING:
    from brachis.arrays import Array

MOST_LISTED = 20


def fill(
    take: Path,
    *,
    output: OptionalOutput = None,
    model: Path | None = None,
    rate: float | None = None,
    part: str | None = None,
    skeleton: Path | None = None,
    as_json: AsJson = False,
) -> None:
    """Fill a take's gaps from the rest of it, and report what stays missing.

    Measured samples are kept as they are.

    ```
    brachis fill walk.c3d                    # writes walk_filled.c3d
    brachis fill walk.trc -o clean.trc --model walks.npz
    ```

    Args:
        take: A recording with missing markers, coordinates or whole poses.
        output: Where to write it, in the format that the extension names.
        model: A model from `brachis learn`, to help where whole poses are missing.
        rate: Frames a second, for a file that states none.
        part: Which take of several: an NPZ's array, a bag's topic, a Vicon export's section,
            or a C3D's angles, analog and so on.
        skeleton: An AMC's ASF file, if it is not beside it; or a MOT's OpenSim model.
    """
    import numpy as np

    recorded = bx.read(take, rate=rate, part=part, skeleton=skeleton)
    output = output or take.with_stem(f"{take.stem}_filled")
    protect_inputs(output, [each for each in (take, model, skeleton) if each])
    learned = bx.Model.load(model) if model else None
    with progress("Filling gaps") as advance:
        result = bx.fill_gaps(recorded, learned, progress=advance)
    result.write(output)
    missing = ~np.isfinite(result.positions)
    filled = _spans(result, ~np.isfinite(recorded.positions) & ~missing)
    left = _spans(result, missing)
    lines = [
        *_listing("Filled", filled),
        *_listing("Could not infer", left),
        f"Wrote {output}." if filled or left else f"There were no gaps. Wrote a copy, {output}.",
    ]
    report({"output": output, "filled": filled, "missing": left}, "\n".join(lines), as_json)


def _spans(take: bx.Trajectory, flags: Array) -> list[dict[str, Any]]:
    """Each run of `flags` (T, D): its marker or coordinate, and its first and last frames."""
    from brachis.learning.gaps.channels import runs

    names = take.track_names
    flagged = flags.reshape(len(take), len(names), -1).max(axis=2)
    return [
        {"name": name, "first": int(run[0]), "last": int(run[-1])}
        for name, column in zip(names, flagged.T, strict=True)
        for run in runs(column)
    ]


def _listing(title: str, spans: list[dict[str, Any]]) -> list[str]:
    if not spans:
        return []
    ranges: dict[str, list[str]] = {}
    for span in spans:
        ranges.setdefault(span["name"], []).append(f"{span['first']}-{span['last']}")
    samples = sum(span["last"] - span["first"] + 1 for span in spans)
    gaps = f"{len(spans):,} gap{'s' * (len(spans) != 1)}"
    lines = [f"{title} {gaps}, {samples:,} samples. Frames, counted from 0:"]
    for name, found in list(ranges.items())[:MOST_LISTED]:
        more = f" and {len(found) - 6} more" if len(found) > 6 else ""
        lines.append(f"  {name}: {', '.join(found[:6])}{more}")
    if len(ranges) > MOST_LISTED:
        lines.append(f"  and {len(ranges) - MOST_LISTED} others; --json lists them all")
    return lines
