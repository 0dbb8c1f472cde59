"""brachis join"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from brachis.cli.console import AsJson, Output, progress, protect_inputs, report
from brachis.cli.takes import read_take, split
from brachis.errors import BrachisError, InputError

if TYPE_CHECKING:
    from brachis.learning.model import Model
    from brachis.trajectory import Trajectory


def join(
    *clips: str,
    output: Output,
    model: Path | None = None,
    rate: float | None = None,
    skeleton: Path | None = None,
    unit: str | None = None,
    as_json: AsJson = False,
) -> None:
    """Join clips into one take, each going on from where the last one ends.

    Up to 1.5 s is cut from either side of each joint, where the two are most alike.

    ```
    brachis join walk.bvh run.bvh idle.bvh --model hero.npz -o chase.bvh
    brachis join hero.glb:Walk hero.glb:Run -o walk_to_run.glb
    ```

    Args:
        clips: Two or more, in order, as FILE or FILE:FIRST-LAST.
        output: The new take. Its extension picks the format.
        model: A model from `brachis learn`. By default, one is learned from these clips.
        rate: Frames a second, for files that state no times.
        skeleton: The AMC files' ASF file, if it is not beside them.
        unit: For a BVH that is saved as glTF, C3D or TRC, its unit: mm, cm, m, in or ft.
    """
    import brachis as bx

    if len(clips) < 2:
        raise InputError("Give two or more clips to join. To repeat one, see brachis loop.")
    with progress("Joining"):
        (take, *others), learned = clips_and_model(clips, output, model, rate, skeleton)
        for name, clip in zip(clips[1:], others, strict=True):
            try:
                take = bx.join(take, clip, model=learned)
            except BrachisError as error:
                error.args = (f"Cannot go on into {name}. {error}",)
                raise
    save(take, output, unit, f"{len(clips)} clips joined", as_json)


def clips_and_model(
    clips: Sequence[str],
    output: Path,
    model: Path | None,
    rate: float | None,
    skeleton: Path | None,
) -> tuple[list[Trajectory], Model]:
    """The clips that the command names, and its model or else theirs."""
    import brachis as bx

    protect_inputs(output, [*(split(clip)[0] for clip in clips), *filter(None, [model, skeleton])])
    takes = [read_take(clip, rate=rate, skeleton=skeleton) for clip in clips]
    return takes, bx.Model.load(model) if model else bx.learn(takes)


def save(take: Trajectory, output: Path, unit: str | None, what: str, as_json: bool) -> None:
    take.write(output, unit=unit)
    facts = {"output": str(output), "frames": len(take), "duration": take.duration}
    report(facts, f"Wrote {output}: {what}, {len(take)} frames in {take.duration:.3g} s.", as_json)
