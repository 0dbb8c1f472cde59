"""The matplotlib figure that every plot is drawn on."""

from __future__ import annotations

import io
from collections.abc import Sequence
from pathlib import Path

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from brachis.errors import FileError
from brachis.files import PathLike, atomic

FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp")
LONGEST_NAME = 48


class Sheet(Figure):
    """A `Figure` that needs neither pyplot nor a display. In a notebook it shows itself."""

    def write(self, path: PathLike) -> None:
        """Save it, whole or not at all, in the format that the extension names."""
        if Path(path).suffix.lower() not in FORMATS:
            raise FileError(
                f"Cannot write {path}: a figure's extension is one of {', '.join(FORMATS)}."
            )
        with atomic(path) as stream:
            self.savefig(stream, format=Path(path).suffix[1:].lower())

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def sheet(width: float, height: float) -> Sheet:
    """An empty sheet, in inches."""
    return Sheet(figsize=(width, height), dpi=130, layout="constrained")


def literal(text: str, longest: int = LONGEST_NAME) -> str:
    """A user's name for something, safe to hand to matplotlib, where dollars would start maths."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return (text if len(text) <= longest else "…" + text[1 - longest :]).replace("$", r"\$")


def tidy(axes: Axes, title: str = "", across: str = "", up: str = "") -> None:
    """Label a plot, and take away its box."""
    axes.set(xlabel=across, ylabel=up)
    axes.set_title(title, loc="left", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)


def legend(figure: Figure, entries: Sequence[tuple[Artist, str]]) -> None:
    """Name what is drawn, under the plots."""
    if entries:
        handles, labels = [entry[0] for entry in entries], [literal(entry[1]) for entry in entries]
        columns = max(1, int(11 * figure.get_figwidth() / (max(map(len, labels)) + 8)))
        figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
