"""brachis demo"""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Literal

from brachis.cli.console import AsJson, OptionalOutput, progress, report
from brachis.errors import InputError

OUTPUTS = {
    "reach": "brachis-demo.png",
    "chain": "brachis-chain.png",
    "character": "hero.glb",
    "trials": "trials",
}


def demo(
    which: Literal["reach", "chain", "character", "trials"] = "reach",
    /,
    *,
    output: OptionalOutput = None,
    as_json: AsJson = False,
) -> None:
    """Learn, plan and draw a picture, with no files of your own; or write sample files.

    ```
    brachis demo
    brachis demo chain -o chain.svg
    brachis demo trials -o trials
    ```

    Args:
        which: `reach` learns how a figure reaches, and plans through a via pose and round a ball.
            `chain` takes an arm of 100 joints round a disc with its tip upright.
            `character` writes a glTF character with four clips, and `trials` a folder of C3D gait
            trials. Both are synthetic, and neither replaces anything.
        output: A .png, .svg or .pdf file, by default brachis-demo.png or brachis-chain.png. For the
            samples, by default hero.glb or trials.
    """
    output = output or Path(OUTPUTS[which])
    if which in ("character", "trials"):
        _write_samples(which, output)
        report({"output": output}, f"Wrote {output.absolute()}", as_json)
        return
    with progress("Planning (the first run compiles, which takes up to a minute)"):
        figure, facts, story = import_module(f"brachis.demo.{which}").run()
        figure.write(output)
    report(facts | {"output": output}, f"{story}\nWrote {output.absolute()}", as_json)


def _write_samples(which: str, output: Path) -> None:
    from brachis.demo.samples import write_character, write_trials

    if output.exists():  # these are names that a user's own data may well have
        raise InputError(f"{output} exists already. Give the samples a new name with -o.")
    if which == "trials":
        write_trials(output)
    elif output.suffix.lower() in (".glb", ".gltf"):
        write_character(output)
    else:
        raise InputError(f"The character is a .glb or .gltf file, not {output}.")
