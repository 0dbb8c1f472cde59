"""`brachis fill` on a folder of trials: all cores, resumable, with one table and pictures."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import brachis as bx
from brachis.cli.console import BAD_INPUT, error_facts, protect_inputs, report
from brachis.cli.fill_job import draw, draw_trial, fill_take, write_table
from brachis.cli.folder import JOURNAL, Journal, file_hash, outcomes
from brachis.errors import BrachisError, InputError
from brachis.learning.gaps.account import Span

TRIALS = (".c3d", ".trc")
# Raise it when the same files would be filled otherwise, so that older results are made again.
JOURNAL_VERSION = 1
MOST_DRAWN = 400  # trials in the folder's picture


def fill_folder(
    folder: Path,
    output: Path,
    read: Callable[[Path], bx.Trajectory],
    options: Mapping[str, Any],
    static: Path | None,
    settings: Any,
    table: Path,
    picture: Path,
    as_json: bool,
) -> int:
    """Fill every trial, report each one that failed, and return the exit code.

    `settings` is whatever else the results depend on, as JSON can hold it.
    """
    files = _trials(folder, output)
    names = [file.relative_to(folder).as_posix() for file in files]
    journal, inputs = Journal(output, JOURNAL_VERSION), {file.resolve() for file in files}
    for path in table, picture:
        protect_inputs(path, files)

    def outcome(index: int) -> dict[str, Any]:
        file, target = files[index], output / names[index]
        try:
            standing = _static_for(file, static)
            sources = [file, standing] if standing else [file]
            source = json.dumps([[file_hash(each) for each in sources], settings])
            facts, status = journal.finished(target, source), "kept"
            if not facts:
                if target.resolve() in inputs:
                    raise InputError(f"{target} is an input of this command.")
                take, more = read(file), {"static": standing and read(standing)}
                target.parent.mkdir(parents=True, exist_ok=True)
                facts, status = fill_take(take, target, {**options, **more}), "filled"
            drawing = target.with_name(f"{target.name}.png")
            if status == "filled" or not drawing.exists():
                draw_trial(drawing, names[index], facts)
            if status == "filled":
                journal.add(target, source, facts)
            return {"trial": names[index], "status": status} | facts
        except (BrachisError, OSError) as error:
            facts = error_facts(error) if isinstance(error, BrachisError) else {}
            stale = f" {target} is from an earlier run." if target.exists() else ""
            return {"trial": names[index], "status": "failed", **facts, "error": f"{error}{stale}"}

    results = outcomes("Filling trials", outcome, len(files))
    write_table(table, dict(zip(names, results, strict=True)))
    done = [result for result in results if "error" not in result]
    rows = {
        r["trial"]: (r["frames"], r["names"], [Span(**row) for row in r["table"]])
        for r in done[:MOST_DRAWN]
    }
    written = f"The table is {table}."
    if rows:
        draw(picture, folder.resolve().name, rows)
        written = f"The table is {table}, and the picture {picture}."
    counts = Counter(result["status"] for result in results)
    filled, left = (sum(len(result[key]) for result in done) for key in ("filled", "missing"))
    faults = sum(row["problem"] != "gap" for result in done for row in result["table"])
    lines = [f"{result['trial']}: {result['error']}" for result in results if "error" in result]
    lines += [
        f"{len(done)} of {len(files)} trials are in {output}"
        + (f", {counts['kept']} of them from an earlier run." if counts["kept"] else "."),
        f"Gaps filled: {filled:,}. Gaps left: {left:,}. Swaps, spikes and ghosts: {faults:,}.",
        written,
    ]
    totals = {status: counts[status] for status in ("filled", "kept", "failed")}
    facts = {"output": str(output), "table": str(table), **totals, "results": results}
    report(facts, "\n".join(lines), as_json)
    return BAD_INPUT if counts["failed"] else 0


def _trials(folder: Path, output: Path) -> list[Path]:
    """The trials at any depth, but not hidden files, nor the results of an earlier run."""
    if folder.resolve() == output.resolve() or output.is_file() or output.suffix.lower() in TRIALS:
        raise InputError(f"The trials of {folder} need another folder, as in -o filled/.")
    results = {
        output.resolve(),
        *(each.parent.resolve() for each in folder.glob(f"*/**/{JOURNAL}")),
    }
    results -= set(folder.resolve().parents)
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in TRIALS
        and not file.is_dir()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
        and not results & set(file.resolve().parents)
    ]
    if not files:
        raise InputError(f"There are no trials in {folder}: their names end in .c3d or .trc.")
    return files


def _static_for(trial: Path, static: Path | None) -> Path | None:
    """The file `static`, or the one beside the trial whose name fits that pattern."""
    if static is None or static.is_file():
        return static
    found = [
        file
        for file in sorted(trial.parent.iterdir())
        if file.suffix.lower() in TRIALS and fnmatch(file.name.lower(), str(static).lower())
    ]
    found = [file for file in found if file.suffix.lower() == trial.suffix.lower()] or found
    if len(found) != 1:
        listed = f": {', '.join(file.name for file in found[:5])}" if found else ""
        raise InputError(
            f"--static {static} must name one file in {trial.parent}, not {len(found)}{listed}."
        )
    return found[0]
