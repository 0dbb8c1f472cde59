"""Finding ROS packages, and the files that package:// addresses name."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from brachis.errors import FileError, InputError, warn
from brachis.files import Packages, PathLike

# A folder with one of these in it is not searched, as in colcon and catkin.
IGNORE_MARKS = {"COLCON_IGNORE", "CATKIN_IGNORE", "AMENT_IGNORE"}
# A search stops at each package, so a workspace takes a few hundred. A home folder has no end.
MOST_FOLDERS = 20_000


class Locator:
    """Finds the files that one robot file refers to.

    A package is sought in `packages`, then round the file and in the workspace that holds it, then
    where ROS's environment variables say. In each of these it is known by its package.xml, or
    failing that by its folder's name.
    """

    def __init__(self, file: PathLike, packages: Packages = None) -> None:
        self.source, self.folder = Path(file), Path(os.path.abspath(file)).parent  # noqa: PTH100
        self.named, self.given = sorted_out(packages)
        self._listed: dict[tuple[Path, float], dict[str, list[Path]]] = {}
        self._found: dict[str, Path | None] = {}

    def package(self, name: str) -> Path | None:
        """The named package's folder."""
        if name not in self._found:
            self._found[name] = self.named.get(name) or next(self._candidates(name), None)
        return self._found[name]

    def file(self, address: str) -> str:
        """The path that an address names. A package address that is not found stays as it is."""
        scheme, _, rest = address.strip().replace("\\", "/").partition("://")
        if scheme not in ("package", "model"):
            return (
                address if rest and scheme != "file" else str(_inside(self.folder, rest or scheme))
            )
        name, _, inside = rest.lstrip("/").partition("/")
        if (folder := self.package(name)) and _inside(folder, inside).is_file():
            return str(_inside(folder, inside))
        if folder and name not in self.named and not (folder / "package.xml").is_file():
            # Any folder may happen to have a package's name.
            for other in self._candidates(name):
                if _inside(other, inside).is_file():
                    return str(_inside(other, inside))
        if name not in self.named and self._packages_named == 1:
            # A package is often copied under another name. With two, the wrong mesh might match.
            for near in (self.folder, self.folder.parent):
                if _inside(near, inside).is_file():
                    warn(f"{self.source}: the folder {near} stands in for the package {name!r}.")
                    self._found[name] = near
                    return str(_inside(near, inside))
        return address

    @cached_property
    def _packages_named(self) -> int:
        return len(set(re.findall(rb"(?:package|model)://+([^/]+)", self.source.read_bytes())))

    def _candidates(self, name: str) -> Iterator[Path]:
        above = [self.folder, *self.folder.parents]
        own = [folder for folder in above if (folder / "package.xml").is_file()]
        workspace = [folder for folder in above if folder.name == "src"][:1]
        installed = [Path(prefix, "share") for prefix in _variable("AMENT_PREFIX_PATH")]
        sourced = list(map(Path, _variable("ROS_PACKAGE_PATH")))
        for roots, depth, by_name in (
            (self.given, float("inf"), self.given),
            (own, 0, []),
            ([folder.parent for folder in own[:1]], 1, above),
            (workspace, float("inf"), []),
            (sourced, float("inf"), sourced + installed),
        ):
            for root in roots:
                yield from self._declared(name, root, depth)
            for folder in (root / name for root in by_name if (root / name).is_dir()):
                # A repository often has the name of the package within it.
                yield from self._declared(name, folder, 1)
                yield folder
            if by_name is self.given:
                yield from (folder for folder in self.given if folder.name == name)

    def _declared(self, name: str, root: Path, depth: float) -> list[Path]:
        if (root, depth) not in self._listed:
            self._listed[root, depth] = _packages_in(root, depth)
        found = self._listed[root, depth].get(name, [])
        if len(found) > 1:
            raise FileError(
                f"The package {name!r} is both {found[0]} and {found[1]}. "
                "Say which, with packages={name: folder} or --package NAME=FOLDER."
            )
        return found


def sorted_out(packages: Packages) -> tuple[dict[str, Path], list[Path]]:
    """The packages that are given by name, and the folders to search. The first given wins."""
    named: dict[str, Path] = {}
    folders: list[Path] = []
    lone = isinstance(packages, Mapping | str | os.PathLike)
    entries: Any = [packages] if lone else packages
    for entry in entries or ():
        if isinstance(entry, Mapping):
            named = {name: Path(at).expanduser().absolute() for name, at in entry.items()} | named
        elif isinstance(entry, str | os.PathLike):
            folders.append(Path(entry).expanduser().absolute())
        else:
            raise InputError(f"packages must be folders or {{name: folder}}, not {entry!r}.")
    return named, folders


def _variable(name: str) -> list[str]:
    return list(filter(None, os.environ.get(name, "").split(os.pathsep)))


def _inside(folder: Path, written: str) -> Path:
    """An address may have %20 for a space."""
    plain = folder / written
    return folder / unquote(written) if "%" in written and not plain.exists() else plain


def _packages_in(root: Path, depth: float) -> dict[str, list[Path]]:
    """The packages at most `depth` folders below `root`, by the names in their package.xml."""
    found: dict[str, list[Path]] = {}
    waiting, seen = deque([(root, 0)]), set[Path]()
    while waiting and len(seen) < MOST_FOLDERS:
        folder, level = waiting.popleft()
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        try:
            entries = {entry.name: entry for entry in os.scandir(folder)}
            if level and IGNORE_MARKS & entries.keys():
                continue
            if "package.xml" in entries:
                found.setdefault(_package_name(folder / "package.xml"), []).append(folder)
            elif level < depth:
                below = [name for name in sorted(entries) if entries[name].is_dir()]
                waiting += [(folder / name, level + 1) for name in below if name[0] != "."]
        except OSError:  # a folder that cannot be read holds nothing that could be used
            continue
    return found


def _package_name(manifest: Path) -> str:
    written = re.sub(rb"(?s)<!--.*?-->", b"", manifest.read_bytes())
    name = re.search(rb"<name>\s*([\w.-]+)\s*</name>", written)
    return name[1].decode() if name else ""
