"""brachis demo"""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Literal

from brachis.cli.console import AsJson, OptionalOutput, progress, report


def demo(
    which: Literal["reach", "chain"] = "reach",
    /,
    *,
    output: OptionalOutput = None,
    as_json: AsJson = False,
) -> None:
    """Learn, plan and draw a picture, with no files of your own.

    ```
    brachis demo
    brachis demo chain -o chain.svg
    ```

    Args:
        which: `reach` learns how a figure reaches, and plans through a via pose and round a ball.
            `chain` takes an arm of 100 joints round a disc with its tip upright.
        output: A .png, .svg or .pdf file. By default brachis-demo.png or brachis-chain.png.
    """
    output = output or Path("brachis-demo.png" if which == "reach" else "brachis-chain.png")
    with progress("Planning (the first run compiles, which takes up to a minute)"):
        figure, facts, story = import_module(f"brachis.demo.{which}").run()
        figure.write(output)
    report(facts | {"output": output}, f"{story}\nWrote {output.absolute()}", as_json)
