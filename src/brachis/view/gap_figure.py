"""Gaps and faults over time: a row for each marker of a trial, or for each trial of a folder."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from brachis.learning.gaps.account import Span
from brachis.view.palette import CULPRIT, FILLED, GRID, code, nth
from brachis.view.sheet import Sheet, legend, literal, sheet, tidy

UNSURE = 10  # millimetres
MEASURED, SURE, WIDE, LEFT, FAULT = COLOURS = {
    "measured": code(GRID),
    "filled": code(nth(0)),
    f"filled, over {UNSURE} mm unsure": code(FILLED),
    "left as a gap": "#3a3f47",
    "swap, spike or ghost": code(CULPRIT),
}
ROW, MOST_INCHES = 0.16, 70


def timeline(title: str, rows: Mapping[str, tuple[int, Sequence[str], Sequence[Span]]]) -> Sheet:
    """Each row is a number of frames, markers' names, and their spans. Several get a lane each."""
    boxes = defaultdict(list)
    for row, (frames, names, spans) in enumerate(rows.values()):
        boxes[MEASURED].append(_box(0, frames - 1, row - 0.42, 0.84))
        lanes = {name: lane for lane, name in enumerate(names)}
        for span in spans:
            height = 0.84 / len(lanes)
            top = row - 0.42 + height * lanes[span.name]
            boxes[_kind(span)].append(_box(span.first, span.last, top, height))
    crowded = any(len(names) > 1 for _, names, _ in rows.values())
    inches = min(ROW * len(rows) * (3 if crowded else 1), MOST_INCHES)
    figure = sheet(10, 1.4 + inches)
    axes = figure.subplots()
    for kind, colour in COLOURS.items():
        # An edge keeps a single frame of a long take visible.
        axes.add_collection(PolyCollection(boxes[kind], color=colour, linewidth=0.6))
    axes.set_xlim(-0.5, max(frames for frames, _, _ in rows.values()) - 0.5)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    tidy(axes, literal(title, 90), "Frame, counted from 0")
    axes.set_yticks(range(len(rows)), [literal(name, 36) for name in rows], fontsize=8)
    axes.tick_params(axis="y", length=0)
    legend(figure, [(Patch(color=colour), kind) for kind, colour in COLOURS.items() if boxes[kind]])
    return figure


def _kind(span: Span) -> str:
    if span.problem != "gap":
        return FAULT
    if span.error is None:
        return LEFT
    return WIDE if span.unit and span.error > UNSURE else SURE


def _box(first: int, last: int, top: float, height: float) -> list[tuple[float, float]]:
    left, right, bottom = first - 0.5, last + 0.5, top + height
    return [(left, top), (right, top), (right, bottom), (left, bottom)]
