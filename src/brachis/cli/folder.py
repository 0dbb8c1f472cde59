"""What commands on a whole folder share: all cores, a progress bar, and a journal to resume from.

Beside the outputs lies a journal with a line for each that was finished. An input is passed over
if its output's file is still the one that was written, and nothing it was made from has changed.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from brachis.cli.console import progress
from brachis.cli.notices import announce, held_warnings
from brachis.errors import FileError
from brachis.planning.forked import on_all_cores

JOURNAL = "journal.jsonl"


def outcomes(title: str, outcome: Callable[[int], dict[str, Any]], count: int) -> list[Any]:
    """`outcome(index)` for each index below `count`, with their warnings printed as they finish."""

    def task(index: int) -> tuple[dict[str, Any], list[str]]:
        with held_warnings() as held:
            return outcome(index), held

    results: list[Any] = [None] * count
    with progress(title, count) as advance, closing(on_all_cores(task, count)) as done:
        for index, (result, held) in done:
            announce(held)
            results[index] = result
            advance()
    return results


def file_hash(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


class Journal:
    """Every worker appends its own lines, so an interruption loses nothing that was finished.

    Lines of another `version` are passed over.
    """

    def __init__(self, folder: Path, version: int) -> None:
        self.folder, self.version = folder, version
        self.file, self._entries = folder / JOURNAL, dict[str, Any]()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self.file.touch()
            lines = self.file.read_bytes().splitlines()
        except OSError as error:
            raise FileError(f"Cannot write in {folder}: {error.strerror}.") from None
        for line in lines:
            with suppress(ValueError, KeyError, TypeError):  # a kill can cut a line short
                entry = json.loads(line)
                if entry["version"] == self.version:
                    self._entries[entry["name"]] = (
                        entry["source"],
                        entry["hash"],
                        {**entry["facts"]},
                    )

    def finished(self, output: Path, source: str) -> dict[str, Any] | None:
        """The facts about `output`, if it was made from `source`."""
        made_from, written, facts = self._entries.get(
            output.relative_to(self.folder).as_posix(), (None, None, None)
        )
        if made_from == source and output.is_file() and file_hash(output) == written:
            return facts | {"output": str(output)}
        return None

    def add(self, output: Path, source: str, facts: Mapping[str, Any]) -> None:
        entry = {
            "version": self.version,
            "name": output.relative_to(self.folder).as_posix(),
            "source": source,
            "hash": file_hash(output),
        }
        try:
            with self.file.open("ab", buffering=0) as file:
                file.write(b"\n" + json.dumps(entry | {"facts": facts}).encode())
        except OSError as error:
            raise FileError(f"Cannot write {self.file}: {error.strerror}.") from None
