"""`brachis fill`: fill the gaps in a take, or in a folder of trials."""

from __future__ import annotations

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import brachis as bx
from brachis.cli.console import AsJson, OptionalOutput, Switch, progress, protect_inputs, report
from brachis.errors import listing

MOST_LISTED, IN_A_LINE = 20, 6


def fill(
    take: Path,
    *,
    output: OptionalOutput = None,
    static: Path | None = None,
    markers: str | None = None,
    longest: float | None = None,
    extrapolate: bool = True,
    repair: Switch = False,
    table: Path | None = None,
    picture: Path | None = None,
    model: Path | None = None,
    rate: float | None = None,
    part: str | None = None,
    skeleton: Path | None = None,
    as_json: AsJson = False,
) -> int:
    """Fill the gaps in a take or a folder of trials, and report what stays missing or looks wrong.

    Measured samples are kept as they are, unless you ask for repair. A folder is filled on all
    cores, and the same command goes on from where it was stopped.

    ```
    brachis fill walk.c3d                    # writes walk_filled.c3d
    brachis fill walk.trc -o clean.trc --longest 0.5 --no-extrapolate
    brachis fill trials/ -o filled/ --static "*static*" --repair
    ```

    Args:
        take: A recording with missing markers, coordinates or whole poses; or a folder with C3D
            and TRC files at any depth.
        output: Where to write it, in the format that the extension names; or a folder.
        static: A standing trial, which places markers that were taken off or are never seen. For
            a folder it may be a pattern, which finds each trial's own beside it.
        markers: Which to fill, as in LHEE,RHEE or "L*". By default all but computed and
            unlabelled points.
        longest: Seconds. Longer gaps are left.
        extrapolate: Fill before a marker is first seen, and after it is last seen.
        repair: Swap back the markers that are swapped, and refill spikes and ghosts.
        table: A CSV file to list the gaps and faults in. A folder gets gaps.csv.
        picture: A PNG, SVG or PDF file to draw them in. A folder gets gaps.png.
        model: A model from `brachis learn`, to help where whole poses are missing.
        rate: Frames a second, for a file that states none.
        part: Which take of several: an NPZ's array, a bag's topic, a Vicon export's section,
            or a C3D's angles, analog and so on.
        skeleton: An AMC's ASF file, if it is not beside it; or a MOT's OpenSim model.
    """
    from brachis.arrays import positive
    from brachis.cli.fill_job import draw_trial, fill_take, write_table

    read = partial(bx.read, rate=rate, part=part, skeleton=skeleton)
    choices = {
        "markers": markers and [name.strip() for name in markers.strip(" ,").split(",")],
        "longest": None if longest is None else positive(longest, "--longest"),
        "extrapolate": extrapolate,
        "repair": repair,
    }
    options: dict[str, Any] = choices | {"model": bx.Model.load(model) if model else None}
    if take.is_dir() and not (take / "metadata.yaml").exists():  # which marks a ROS bag
        from brachis.cli.fill_folder import fill_folder
        from brachis.cli.folder import file_hash

        output = output or take.resolve().with_name(f"{take.resolve().name}_filled")
        settings = [choices, rate, part, model and file_hash(model)]
        table, picture = table or output / "gaps.csv", picture or output / "gaps.png"
        return fill_folder(take, output, read, options, static, settings, table, picture, as_json)
    recorded = read(take)
    output = output or take.with_stem(f"{take.stem}_filled")
    for path in output, table, picture:
        protect_inputs(path, [each for each in (take, model, skeleton, static) if each])
    if table and table.resolve() == output.resolve():
        raise bx.InputError(f"--table and --output are both {output}. Choose another for one.")
    options["static"] = bx.read(static, rate=rate) if static else None
    with progress("Filling gaps") as advance:
        facts = fill_take(recorded, output, options, advance)
    if table:
        write_table(table, {take.name: facts})
    if picture:
        draw_trial(picture, take.name, facts)
    report(facts, "\n".join(_summary(facts, repair, markers is None)), as_json)
    return 0


def _summary(facts: dict[str, Any], repair: bool, usual: bool) -> list[str]:
    faults = [row for row in facts["table"] if row["problem"] != "gap"]
    lines = _listing("Filled", "gap", facts["filled"])
    if bounded := [row for row in facts["table"] if row["error"]]:
        worst = max(bounded, key=lambda row: row["error"])
        size = f"{float(format(worst['error'], '.2g')):g} {worst['unit']}".strip()
        place = f"{worst['name']} in {worst['first']}-{worst['last']}"
        lines.append(f"The largest expected error is {size}, for {place}.")
    lines += _listing("Left", "gap", facts["missing"])
    for problem in Counter(row["problem"] for row in faults):
        found = [row for row in faults if row["problem"] == problem]
        lines += _listing("Repaired" if repair else "Found", problem, found)
    if faults and not repair:
        lines.append("No fill learned from those. They are kept as measured; --repair mends them.")
    if usual and (skipped := facts["skipped"]):
        lines.append(
            f"Computed or unlabelled points are not filled: {listing(skipped, IN_A_LINE)}."
        )
    if facts["table"]:
        return [*lines, f"Wrote {facts['output']}."]
    return [*lines, f"There were no gaps. Wrote a copy, {facts['output']}."]


def _listing(title: str, kind: str, spans: list[dict[str, Any]]) -> list[str]:
    if not spans:
        return []
    ranges: dict[str, list[str]] = {}
    for span in spans:
        ranges.setdefault(span["name"], []).append(f"{span['first']}-{span['last']}")
    samples = sum(span["last"] - span["first"] + 1 for span in spans)
    counts = f"{_counted(len(spans), kind)}, {_counted(samples, 'sample')}"
    lines = [f"{title} {counts}. Frames, counted from 0:"]
    lines += [f"  {name}: {listing(ranges[name], IN_A_LINE)}" for name in [*ranges][:MOST_LISTED]]
    if len(ranges) > MOST_LISTED:
        lines.append(f"  and {len(ranges) - MOST_LISTED} others; --table or --json lists them all")
    return lines


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
