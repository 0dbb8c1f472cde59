"""brachis learn"""

from __future__ import annotations

from pathlib import Path

from brachis.cli.clips import read_clips, sources, strides_of
from brachis.cli.console import AsJson, Output, progress, protect_inputs, report

SHOWN = 8


def learn(
    *files: str,
    output: Output,
    clips: Path | None = None,
    strides: str | None = None,
    components: int | None = None,
    rate: float | None = None,
    skeleton: Path | None = None,
    robot: Path | None = None,
    srdf: Path | None = None,
    group: str | None = None,
    as_json: AsJson = False,
) -> None:
    """Learn how a body moves from recordings, and save the model for `brachis plan`.

    ```
    brachis learn clips/ -o character.npz
    brachis learn trials/ --strides "Left Foot Strike" -o gait.npz
    brachis learn 13_29.amc 13_30.amc -o exercise.npz
    brachis learn 13_29.amc:71-136 13_29.amc:136-203 -o jacks.npz
    brachis learn 13_29.amc --clips clips.csv -o exercise.npz
    brachis learn pour_*.mcap --robot panda.urdf --srdf panda.srdf --group panda_arm -o pour.npz
    ```

    Args:
        files: Recordings, as FILE, FOLDER or FILE:FIRST-LAST. Frames count from 0, and both are
            included.
        output: The model, an .npz file.
        clips: A CSV file with the columns take, first and last, by which to cut the recordings.
        strides: An event, such as "Left Foot Strike". A clip is cut from each to the next.
        components: How many Fermat components. By default the spectrum says.
        rate: Frames a second, for files that state no times.
        skeleton: The AMC files' ASF file, if it is not beside them; or MOT files' OpenSim model.
        robot: The URDF of the robot that was recorded. Its joints are picked from the logs by name.
        srdf: The robot's groups and disabled pairs.
        group: The SRDF's group of joints to learn.
    """
    import brachis as bx
    from brachis.matching import embodied

    protect_inputs(output, sources(files, clips, skeleton))
    if robot is None and (srdf or group):
        raise bx.InputError("--srdf and --group describe a robot: add --robot.")
    if output.suffix.lower() != ".npz":
        raise bx.FileError(f"Cannot write {output}: a model's extension is .npz.")
    with progress("Learning"):
        found = strides_of(read_clips(files, clips, rate, skeleton), strides)
        arm = robot and bx.Robot.from_urdf(robot, srdf, group=group)
        takes = [embodied(clip.take, arm, clip.label) if arm else clip.take for clip in found]
        model = bx.learn(takes, components)
        model.save(output)
    count, frames = len(model.components), sum(map(len, takes))
    shares = model.spectrum / (model.spectrum.sum() or 1.0)
    facts = {
        "output": str(output),
        "recordings": len(takes),
        "frames": frames,
        "coordinates": len(model.names),
        "components": count,
        "explained": float(shares[:count].sum()),
        "spectrum": shares[: max(SHOWN, count)].tolist(),
    }
    lines = [
        f"Wrote {output}: {model.body or f'{len(model.names)} coordinates'}, learned from "
        f"{frames:,} frames in {len(takes)} recording{'s' * (len(takes) > 1)}.",
        f"Fermat components: {count}, with {facts['explained']:.0%} of the spectrum.",
        *(
            f"{rank + 1:4}  {share:6.1%}  {('#' if rank < count else '.') * round(40 * share)}"
            for rank, share in enumerate(shares[:SHOWN])
        ),
    ]
    report(facts, "\n".join(lines), as_json)
