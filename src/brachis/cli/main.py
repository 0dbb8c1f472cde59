"""The `brachis` command: its list of commands, and how errors become exit codes."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, CycloptsError

from brachis.cli.console import BAD_INPUT, INTERRUPTED, NO_PLAN, error_facts, report
from brachis.cli.notices import plain_warnings
from brachis.compiled.ahead import compiling_ahead
from brachis.compiled.interrupts import interruptible
from brachis.errors import BrachisError, FileError, PlanningError

COMMANDS = (
    "demo",
    "info",
    "learn",
    "plan",
    "join",
    "loop",
    "check",
    "fill",
    "convert",
    "evaluate",
    "view",
    "compile",
)

HELP = """Given two poses, what is the motion between them?

Start with `brachis demo`. Each command's `--help` has examples.

Exit codes: 0 done, 1 no plan found or a check failed, 2 bad input, 130 interrupted.
"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names from files, on any terminal
    tokens = list(sys.argv[1:] if arguments is None else arguments)
    app = App(
        name="brachis", help=HELP, result_action="return_value", suppress_keyboard_interrupt=False
    )
    for rank, name in enumerate(COMMANDS):
        app.command(getattr(import_module(f"brachis.cli.{name}"), name), sort_key=rank)
    try:
        # While this process compiles a robot's geometry, another can see to the rest.
        with plain_warnings(), compiling_ahead(["optimiser"], ("geometry", "collision")):
            return interruptible(app)(tokens, exit_on_error=False) or 0
    except CycloptsError:
        return BAD_INPUT
    except BrachisError as error:
        return _failed(error, "--json" in tokens)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:  # such as a path through a folder that may not be entered
        cause = f"Cannot use {error.filename}: {error.strerror}." if error.filename else str(error)
        return _failed(FileError(cause), "--json" in tokens)
    except KeyboardInterrupt:
        print("brachis: interrupted", file=sys.stderr)
        return INTERRUPTED


def run() -> None:
    """The `brachis` program."""
    code = main()
    gc.freeze()  # after compiling, a last collection would take seconds
    sys.exit(code)


def _failed(error: BrachisError, as_json: bool) -> int:
    print(f"brachis: {error}", file=sys.stderr)
    if as_json:
        report(error_facts(error), "", as_json)
    return NO_PLAN if isinstance(error, PlanningError) else BAD_INPUT
