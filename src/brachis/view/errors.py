"""How far each method strays from held-out clips, over time."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from brachis.planning.evaluation import OURS, Evaluation
from brachis.view.palette import code, nth
from brachis.view.sheet import Sheet, legend, literal, sheet, tidy


def errors(evaluations: Evaluation | Mapping[str, Evaluation], unit: str = "") -> Sheet:
    """Each method's mean error over time. Named evaluations get a panel each."""
    panels = evaluations if isinstance(evaluations, Mapping) else {"Held-out clips": evaluations}
    figure = sheet(max(7.5, 4.2 * len(panels)), 4.6)
    lines = {}
    grid = figure.subplots(1, len(panels), squeeze=False, sharey=True)[0]
    for axes, (title, evaluation) in zip(grid, panels.items(), strict=True):
        others = [name for name in evaluation.over_time if name != OURS]
        for name, over_time in evaluation.over_time.items():
            colour, width = (nth(0), 2.6) if name == OURS else (nth(1 + others.index(name)), 1.3)
            fractions = np.linspace(0, 1, over_time.shape[1])
            (lines[name],) = axes.plot(
                fractions, over_time.mean(axis=0), color=code(colour), lw=width
            )
        up = "RMS error" + (f", {literal(unit)}" if unit else "")
        tidy(axes, literal(title), "Fraction of the duration", up if axes is grid[0] else "")
    grid[0].set_ylim(bottom=0)
    legend(figure, [(line, name) for name, line in lines.items()])
    return figure
