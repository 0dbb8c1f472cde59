"""What the commands share: options, reports, progress, and care for the user's files."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from brachis.cli.notices import announced
from brachis.errors import BrachisError, FileError

NO_PLAN, BAD_INPUT, INTERRUPTED = 1, 2, 130

Output = Annotated[Path, Parameter(name=["--output", "-o"])]
OptionalOutput = Annotated[Path | None, Parameter(name=["--output", "-o"])]
Switch = Annotated[bool, Parameter(negative="")]
AsJson = Annotated[bool, Parameter(name="--json", negative="", help="Print the result as JSON.")]


def report(facts: Mapping[str, Any], text: str, as_json: bool) -> None:
    """Print a command's result, for a program or for a person."""
    print(json.dumps({**facts, "warnings": announced()}, default=str) if as_json else text)


def error_facts(error: BrachisError) -> dict[str, Any]:
    """An error's message, and a failed plan's reason and culprit, for `--json`."""
    culprit = {key: value for key, value in vars(error).items() if key != "attempt"}
    return {"error": str(error), **culprit}


def protect_inputs(output: Path | None, inputs: Iterable[Path]) -> None:
    """Before the work, refuse an output that has no folder, or is an input under any name."""
    if output is not None and not output.parent.is_dir():
        raise FileError(f"Cannot write {output}: there is no folder {output.parent}.")
    if output is not None and output.exists():
        for source in inputs:
            if source.exists() and output.samefile(source):
                raise FileError(f"{output} is an input of this command. Choose another output.")


@contextmanager
def progress(task: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Show a bar on a terminal's standard error. Yields a function that counts one step."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        key = bar.add_task(escape(task), total=total)
        yield lambda: bar.advance(key)
