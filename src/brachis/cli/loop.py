"""brachis loop"""

from __future__ import annotations

from pathlib import Path

from brachis.cli.console import AsJson, Output, progress
from brachis.cli.join import clips_and_model, save


def loop(
    clip: str,
    /,
    output: Output,
    *,
    model: Path | None = None,
    rate: float | None = None,
    skeleton: Path | None = None,
    unit: str | None = None,
    as_json: AsJson = False,
) -> None:
    """Make a clip end as it begins, so that it can be played again and again.

    Up to 1.5 s is cut from either end. The last frame is the first one's pose, further on if the
    character travels.

    ```
    brachis loop walk.bvh -o cycle.bvh
    brachis loop hero.glb:Idle --model hero.npz -o idle.glb
    ```

    Args:
        clip: FILE or FILE:FIRST-LAST.
        output: The loop. Its extension picks the format.
        model: A model from `brachis learn`. By default, one is learned from the clip.
        rate: Frames a second, for a file that states no times.
        skeleton: An AMC's ASF file, if it is not beside it.
        unit: For a BVH that is saved as glTF, C3D or TRC, its unit: mm, cm, m, in or ft.
    """
    import brachis as bx

    with progress("Looping"):
        [take], learned = clips_and_model([clip], output, model, rate, skeleton)
        take = bx.loop(take, model=learned)
    save(take, output, unit, "a loop", as_json)
