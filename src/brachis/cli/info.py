"""brachis info"""

from __future__ import annotations

import json
from pathlib import Path

from brachis.cli.console import AsJson, OptionalOutput, protect_inputs, report
from brachis.files import atomic


def info(
    file: Path,
    /,
    *,
    rate: float | None = None,
    part: str | None = None,
    skeleton: Path | None = None,
    output: OptionalOutput = None,
    as_json: AsJson = False,
) -> None:
    """Show a recording's rate, length, units, names and gaps.

    ```
    brachis info walk.c3d
    brachis info 13_29.amc --json
    brachis info session.mcap --part /arm/joint_states
    ```

    Args:
        file: A C3D, BVH, AMC, TRC, MOT, STO, CSV, TSV, JSON, NPY, NPZ or MCAP file, or a ROS bag.
        rate: Frames a second, for a file that states no times.
        part: Which take of several: an NPZ's array, a bag's topic or a Vicon export's section.
        skeleton: An AMC's ASF file, if it is not beside it.
        output: Also save the result here, as JSON.
    """
    from brachis.formats import dispatch, summary

    protect_inputs(output, filter(None, [file, skeleton]))
    if part is None and dispatch.parts(file):
        takes = {
            name: summary.facts(dispatch.read(file, rate=rate, part=name))
            for name in dispatch.parts(file)
        }
        facts, text = {"file": str(file), "parts": takes}, summary.listing(str(file), takes)
    else:
        take = dispatch.read(file, rate=rate, part=part, skeleton=skeleton)
        facts = {"file": str(file), **summary.facts(take)}
        text = summary.text(facts)
        if asf := take.source.extras.get("skeleton file"):
            protect_inputs(output, [Path(asf)])
    if output:
        with atomic(output) as scratch:
            scratch.write_text(json.dumps(facts, indent=2) + "\n")
    report(facts, text, as_json)
