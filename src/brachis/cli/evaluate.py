"""brachis evaluate"""

from __future__ import annotations

from pathlib import Path

from brachis.cli.clips import Clip, read_clips, sources, strides_of
from brachis.cli.console import AsJson, OptionalOutput, progress, protect_inputs, report
from brachis.errors import InputError, unknown_name


def evaluate(
    *files: str,
    output: OptionalOutput = None,
    clips: Path | None = None,
    strides: str | None = None,
    folds: str | None = None,
    components: int | None = None,
    rate: float | None = None,
    skeleton: Path | None = None,
    as_json: AsJson = False,
) -> None:
    """Plan held-out clips from their end poses, and compare the error with simple baselines.

    ```
    brachis evaluate 13_29.amc --clips clips.csv -o errors.png
    brachis evaluate 13_29.amc 13_30.amc 13_31.amc --clips clips.csv --folds take
    brachis evaluate markers.npz --rate 120
    brachis evaluate reach_*.csv --folds 4
    ```

    Args:
        files: Clips, as FILE or FILE:FIRST-LAST; or with --clips, the takes to cut them from.
        output: A picture of the error over time: PNG, SVG or PDF.
        clips: A CSV file with the columns take, first and last, and any others. Frames count
            from 0, and both are included. Rows of takes that are not among the files are skipped.
        strides: An event, such as "Left Foot Strike". A clip is cut from each to the next.
        folds: How many; or "take", or another column of the list, to hold out each of its values.
            By default the column "fold" if there is one, or else 8.
        components: How many Fermat components. By default the spectrum says.
        rate: Frames a second, for files that state no times.
        skeleton: The AMC files' ASF file, if it is not beside them; or MOT files' OpenSim model.
    """
    import brachis as bx

    protect_inputs(output, sources(files, clips, skeleton))
    listed = strides_of(read_clips(files, clips, rate, skeleton), strides)
    takes = [clip.take for clip in listed]
    with progress("Planning held-out clips", len(takes)) as advance:
        result = bx.evaluate(takes, _folds(folds, listed), components=components, on_clip=advance)
    stated = takes[0].source.units if takes[0].source else ""
    unit = "m" if takes[0].body and stated.replace(",", " ").split()[:1] == ["m"] else ""
    lines = [
        f"RMS error on {len(takes)} held-out clips, in {unit or 'their own units'}",
        str(result),
    ]
    if output:
        from brachis.view.errors import errors

        errors(result, unit).write(output)
        lines.append(f"Wrote {output}.")
    facts = {
        "clips": [clip.label for clip in listed],
        "unit": unit or None,
        "means": result.means,
        "errors": {name: each.tolist() for name, each in result.errors.items()},
        "output": output,
    }
    report(facts, "\n".join(lines), as_json)


def _folds(folds: str | None, clips: list[Clip]) -> int | list[str] | None:
    if folds is not None and folds.isdecimal():
        return int(folds)
    column = (folds or "fold").lower()
    if column not in clips[0].row:
        if folds is None:
            return None
        raise unknown_name("column", folds, clips[0].row)
    for clip in clips:
        if not clip.row[column]:
            raise InputError(f"The clip {clip.label} has nothing under {column}.")
    return [clip.row[column].lower() for clip in clips]
