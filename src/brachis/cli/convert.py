"""brachis convert"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from brachis.cli.console import AsJson, Output, progress, protect_inputs, report


def convert(
    file: Path,
    /,
    output: Output,
    *,
    rate: float | None = None,
    part: str | None = None,
    skeleton: Path | None = None,
    resample: float | None = None,
    points: Annotated[bool, Parameter(negative="")] = False,
    as_json: AsJson = False,
) -> None:
    """Save a recording or a plan in another format.

    ```
    brachis convert walk.c3d -o walk.trc
    brachis convert 13_29.amc -o 13_29.bvh --resample 30
    brachis convert dance.bvh -o joints.csv --points
    brachis convert plan.npz -o plan.mcap
    ```

    Args:
        file: A C3D, BVH, AMC, TRC, MOT, STO, CSV, TSV, JSON, NPY, NPZ or MCAP file, or a ROS bag.
        output: The new file. Its extension picks the format; with none it is a ROS bag's folder.
        rate: Frames a second, for a file that states no times.
        part: Which take of several: an NPZ's array, a bag's topic or a Vicon export's section.
        skeleton: An AMC's ASF file, if it is not beside it.
        resample: Write this many frames a second.
        points: Write where a skeleton's or a robot's joints are, in place of their angles.
    """
    from brachis.formats import dispatch, sampling, summary

    protect_inputs(output, [file, *file.glob("*"), *filter(None, [skeleton])])
    with progress(f"Converting {file.name}"):
        take = dispatch.read(file, rate=rate, part=part, skeleton=skeleton)
        timed = take if resample is None else sampling.at_rate(take, resample)
        dispatch.write(timed.as_markers() if points else timed, output)
        # Reading it back proves the file, and shows what the format really kept.
        written = dispatch.read(output)
    notes = summary.losses(take, written)
    facts = {"file": str(file), "output": str(output), **summary.facts(written), "notes": notes}
    report(facts, "\n".join([f"Wrote {output}: {summary.headline(facts)}.", *notes]), as_json)
