"""brachis convert"""

from __future__ import annotations

from pathlib import Path

from brachis.cli.console import AsJson, Output, Switch, progress, protect_inputs, report
from brachis.cli.takes import read_take, split
from brachis.errors import InputError


def convert(
    file: str,
    /,
    output: Output,
    *,
    rate: float | None = None,
    part: str | None = None,
    skeleton: Path | None = None,
    character: Path | None = None,
    unit: str | None = None,
    resample: float | None = None,
    points: Switch = False,
    as_json: AsJson = False,
) -> None:
    """Save a recording or a plan in another format.

    ```
    brachis convert walk.c3d -o walk.trc
    brachis convert walk.c3d:100-250 -o stride.c3d
    brachis convert 13_29.amc -o 13_29.bvh --resample 30
    brachis convert hero.glb:Walk -o walk.bvh
    brachis convert turn.npz -o library.glb --character hero.glb
    brachis convert dance.bvh -o joints.csv --points
    brachis convert dance.bvh -o dance.c3d --unit cm
    brachis convert walk.c3d --part angles -o angles.csv
    brachis convert plan.npz -o plan.mcap
    ```

    Args:
        file: A C3D, BVH, AMC, glTF, FBX, TRC, MOT, STO, CSV, TSV, JSON, NPY, NPZ or MCAP file, or
            a ROS bag. FILE:FIRST-LAST cuts a clip. Frames count from 0, and both are included.
        output: The new file. Its extension picks the format; with none it is a ROS bag's folder.
        rate: Frames a second, for a file that states no times.
        part: Which take of several: an animation, an NPZ's array, a bag's topic, a Vicon export's
            section, or a C3D's angles, analog and so on.
        skeleton: An AMC's ASF file, if it is not beside it; a MOT's OpenSim model; or the
            character that is to play a glTF or FBX clip.
        character: A glTF or FBX file, to whose mesh and animations a .glb or .gltf adds this one.
        unit: The unit of a BVH, or of markers whose file states none: mm, cm, m, in or ft.
        resample: Write this many frames a second.
        points: Write where a skeleton's or a robot's joints are, in place of their angles.
    """
    from brachis.io import dispatch, lengths, sampling, source, summary

    path, unit = split(file)[0], None if unit is None else lengths.checked_unit(unit)
    protect_inputs(output, [path, *path.glob("*"), *filter(None, [skeleton, character])])
    with progress(f"Converting {path.name}"):
        early = unit if path.suffix.lower() == ".c3d" else None  # which may not open without it
        take = read_take(file, rate=rate, part=part, skeleton=skeleton, unit=early)
        if rate and resample is None and take.source.timed and rate != take.rate:
            raise InputError(
                f"{path} states its own times, so --rate would do nothing. "
                f"For {rate:g} frames a second, give --resample {rate:g}."
            )
        unitless = take.body and take.body.unitless and not take.body.is_points
        if unit and not unitless:
            take = lengths.in_metres(take, unit)
            if take.source.units != source.lengths(unit, given=True):
                raise InputError(f"{path} states its own unit, so --unit would do nothing.")
        timed = take if resample is None else sampling.at_rate(take, resample)
        shown = timed.as_markers() if points else timed
        dispatch.write(shown, output, unit=unit if unitless else None, character=character)
        # Reading it back proves the file, and shows what the format really kept.
        model = skeleton if skeleton and skeleton.suffix.lower() == ".osim" else None
        among = dispatch.parts(output) if output.suffix.lower() in lengths.GLTF else []
        in_place = among and not character and (part or split(file)[1])
        written = dispatch.read(output, part=in_place or next(iter(among), None), skeleton=model)
    notes = summary.losses(take, written, rate is not None)
    facts = {"file": file, "output": str(output), **summary.facts(written), "notes": notes}
    report(facts, "\n".join([f"Wrote {output}: {summary.headline(facts)}.", *notes]), as_json)
