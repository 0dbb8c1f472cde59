"""`brachis fill` on one take: from its file to the filled file, a table and a picture."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import brachis as bx
from brachis.io.tables.table import as_text, line
from brachis.io.text import write_text
from brachis.learning.gaps.account import Span, spans
from brachis.learning.gaps.filling import Options, filling
from brachis.learning.gaps.frames import runs

COLUMNS = (
    "trial,marker,problem,first frame,last frame,frames,share missing,method,expected error,unit"
)


def fill_take(
    take: bx.Trajectory,
    output: Path,
    options: Mapping[str, Any],
    progress: Callable[[], None] | None = None,
) -> dict[str, Any]:
    """Fill a take with `fill_gaps`' options and write it. Returns the facts, as JSON holds them."""
    done = filling(take, Options(**options), progress)
    done.take.write(output)
    names, chosen = np.array(done.names), done.chosen

    def listed(flags: Any) -> list[dict[str, Any]]:
        return [
            {"name": name, "first": int(run[0]), "last": int(run[-1])}
            for name, column in zip(names[chosen].tolist(), flags[:, chosen].T, strict=True)
            for run in runs(column)
        ]

    return {
        "output": str(output),
        "frames": len(take),
        "names": names[chosen].tolist(),
        "skipped": names[~chosen].tolist(),
        "filled": listed(done.missing & (done.methods > 0)),
        "missing": listed(done.left),
        "table": [span._asdict() for span in spans(done)],
    }


def write_table(path: Path, trials: Mapping[str, Mapping[str, Any]]) -> None:
    """A row for each gap or fault of each trial, or one to say that it has none, or failed."""
    rows: list[Sequence[Any]] = []
    for trial, facts in trials.items():
        for span in (Span(**row) for row in facts.get("table", ())):
            error = "" if span.error is None else f"{float(f'{span.error:.3g}'):g}"
            place = [span.first, span.last, span.last - span.first + 1, f"{span.share_missing:.4f}"]
            rows.append(
                [trial, span.name, span.problem, *place, span.method, error, error and span.unit]
            )
        if not facts.get("table"):
            problem = f"failed: {facts['error']}" if "error" in facts else "none"
            rows.append([trial, "", problem, *[""] * 7])
    write_text(path, [COLUMNS + "\n"], (line((as_text(str(c)) for c in row), ",") for row in rows))


def draw_trial(path: Path, title: str, facts: Mapping[str, Any]) -> None:
    """A row for each marker."""
    rows: dict[str, list[Span]] = {name: [] for name in facts["names"]}
    for row in facts["table"]:
        rows[row["name"]].append(Span(**row))
    draw(path, title, {name: (facts["frames"], [name], found) for name, found in rows.items()})


def draw(path: Path, title: str, rows: Mapping[str, tuple[int, list[str], list[Span]]]) -> None:
    from brachis.view.gap_figure import timeline  # slow, and not always needed

    timeline(title, rows).write(path)
