"""`brachis plan` on many problems: one plan a file, on all cores, resumable."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from brachis.bodies.body import Body
from brachis.cli.console import BAD_INPUT, NO_PLAN, error_facts, report
from brachis.cli.folder import Journal, file_hash, outcomes
from brachis.cli.plan_job import solve
from brachis.errors import BrachisError, InputError, PlanningError, unknown_name
from brachis.io.dispatch import MODULES
from brachis.io.problem.problem_file import ProblemReader

# Raise it when the same files would give another plan, so that older plans are made again.
JOURNAL_VERSION = 2


def plan_folder(
    paths: Sequence[Path],
    changes: Mapping[str, Any],
    folder: Path | None,
    extension: str,
    retime: bool,
    unit: str | None,
    keep_attempt: bool,
    as_json: bool,
) -> int:
    """Plan every problem, report each one that failed, and return the exit code."""
    if folder is None or (folder.suffix.lower() in MODULES and not folder.is_dir()):
        raise InputError("Many problems need a folder for their plans: -o plans/ --format json.")
    files, suffix = _problem_files(paths), "." + extension.lower().lstrip(".")
    if suffix not in MODULES:
        raise unknown_name("format", extension, (known[1:] for known in MODULES))
    journal, reader = Journal(folder, JOURNAL_VERSION), ProblemReader()

    def outcome(index: int) -> dict[str, Any]:
        file, output = files[index], folder / (files[index].stem + suffix)
        try:
            problem = reader.read(file, changes)
            source = _fingerprint(problem, reader.files, [changes, retime, unit])
            if facts := journal.finished(output, source):
                return {"problem": str(file), "status": "kept"} | facts
            facts = solve(
                problem, [*reader.files, journal.file], output, retime, unit, keep_attempt
            )
            journal.add(output, source, facts)
            return {"problem": str(file), "status": "planned"} | facts
        except BrachisError as error:
            status = "failed" if isinstance(error, PlanningError) else "invalid"
            stale = f" {output} is from an earlier run." if output.exists() else ""
            facts = error_facts(error) | {"error": f"{error}{stale}"}
            return {"problem": str(file), "status": status} | facts

    # Reading one problem first loads its robot once, for all the workers.
    with suppress(BrachisError):
        reader.read(files[0], changes)
    results = outcomes("Planning", outcome, len(files))
    counts = Counter(result["status"] for result in results)
    lines = [
        f"{result['problem']}: {result['error'].removeprefix(result['problem'] + ': ')}"
        for result in results
        if "error" in result
    ]
    lines.append(
        f"{counts['planned'] + counts['kept']} of {len(files)} plans are in {folder}"
        + (f", {counts['kept']} of them from an earlier run." if counts["kept"] else ".")
    )
    totals = {status: counts[status] for status in ("planned", "kept", "failed", "invalid")}
    report({"output": str(folder), **totals, "results": results}, "\n".join(lines), as_json)
    return BAD_INPUT if counts["invalid"] else NO_PLAN if counts["failed"] else 0


def _problem_files(paths: Sequence[Path]) -> list[Path]:
    by_name: dict[str, Path] = {}
    for path in paths:
        inside = [
            file for file in sorted(path.glob("*")) if file.suffix.lower() in (".yaml", ".yml")
        ]
        for file in inside if path.is_dir() else [path]:
            other = by_name.setdefault(file.stem.lower(), file)
            if other.resolve() != file.resolve():
                raise InputError(f"The plans of {other} and {file} would have the same name.")
    if not by_name:
        raise InputError("There are no problem files to plan: a folder's end in .yaml or .yml.")
    return list(by_name.values())


@lru_cache(maxsize=64)
def _shared_hash(part: Path | Body, _modified: int = 0) -> str:
    if isinstance(part, Path):
        return file_hash(part)
    return hashlib.sha256(json.dumps(part.describe()).encode()).hexdigest()


def _fingerprint(problem: Mapping[str, Any], files: Sequence[Path], options: Any) -> str:
    """A hash of the named files, and of the body and the meshes, whose files those name in turn."""
    parts = [_shared_hash(file, file.stat().st_mtime_ns) for file in files if file.is_file()]
    parts += [_shared_hash(problem["body"])] if "body" in problem else []
    digest = hashlib.sha256(json.dumps([parts, options]).encode())
    scene = problem.get("scene")
    for shape in [*scene.shapes, *(one.shape for one in scene.attached)] if scene else ():
        digest.update(np.asarray(getattr(shape, "vertices", ())).tobytes())
    return digest.hexdigest()
