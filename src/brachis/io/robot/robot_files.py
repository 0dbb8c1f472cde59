"""What the readers of a robot's files share: XML, numbers in it, and ROS package addresses."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from brachis.errors import FileError
from brachis.files import Packages, PathLike

XACRO_MARK = "xacro}"


class Locator:
    """Finds the files that one robot file refers to.

    `packages` maps package names to their folders, or lists folders that hold packages. After
    those come the folders round the file itself, then ROS's environment variables.
    """

    def __init__(self, file: PathLike, packages: Packages = None) -> None:
        self.source, self.folder = Path(file), Path(file).absolute().parent
        self.named: dict[str, Path] = {}
        given: list[Path] = []
        if isinstance(packages, Mapping):
            self.named = {name: Path(folder).absolute() for name, folder in packages.items()}
        elif isinstance(packages, str | os.PathLike):
            given = [Path(packages).absolute()]
        elif packages is not None:
            given = [Path(folder).absolute() for folder in packages]
        self.roots = [*given, self.folder, *self.folder.parents]
        for variable, below in (("ROS_PACKAGE_PATH", ""), ("AMENT_PREFIX_PATH", "share")):
            listed = os.environ.get(variable, "").split(os.pathsep)
            self.roots += [Path(entry, below) for entry in listed if entry]

    @cached_property
    def _packages_named(self) -> int:
        return len(set(re.findall(rb"(?:package|model)://([^/]+)", self.source.read_bytes())))

    def package(self, name: str) -> Iterator[Path]:
        """The folders that may be the named package, likeliest first."""
        if name in self.named:
            yield self.named[name]
            return
        for root in self.roots:
            if (root / name).is_dir():
                yield root / name
            manifest = root / "package.xml"
            if manifest.is_file() and f"<name>{name}</name>".encode() in manifest.read_bytes():
                yield root

    def file(self, address: str) -> str:
        """The path that an address names. A package address that is not found stays as it is."""
        scheme, _, rest = address.strip().partition("://")
        if scheme not in ("package", "model"):
            return address if rest and scheme != "file" else str(self.folder / (rest or scheme))
        name, _, inside = rest.partition("/")
        folders = list(self.package(name))
        if name not in self.named and self._packages_named == 1:
            # A package is often copied under another name. With two, the wrong mesh might match.
            folders += [self.folder, self.folder.parent]
        found = (str(folder / inside) for folder in folders if (folder / inside).is_file())
        return next(found, address)


def read_robot_xml(path: PathLike, locator: Locator, arguments: Mapping[str, object]) -> Element:
    """The <robot> element of a URDF or an SRDF, with any xacro in it expanded."""
    try:
        root = ElementTree.parse(path).getroot()
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from None
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise FileError(f"{path} is not valid XML: {error}.") from None
    if Path(path).suffix == ".xacro" or any(XACRO_MARK in part.tag for part in root.iter()):
        from brachis.io.robot.xacro_file import expand

        root = ElementTree.fromstring(expand(Path(path), locator.package, arguments))
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != "robot":
        raise FileError(f"{path} begins with <{root.tag}>, where a robot's file has <robot>.")
    return root


def text(element: Element | None, key: str, where: str) -> str:
    """An attribute that must be there."""
    value = None if element is None else element.get(key)
    if not value:
        raise FileError(f"{where} lacks its {key!r}.")
    return value


def floats(
    element: Element | None, key: str, where: str, default: tuple[float, ...] | int
) -> tuple[float, ...]:
    """An attribute's numbers. `default` is their value if it is absent, or else their count."""
    if not isinstance(default, int) and (element is None or not element.get(key, "").strip()):
        return default
    count = default if isinstance(default, int) else len(default)
    written = text(element, key, where)
    try:
        values = tuple(map(float, written.split()))
    except ValueError:
        values = ()
    if len(values) != count or any(map(math.isnan, values)):
        wanted = "a number" if count == 1 else f"{count} numbers with spaces between them"
        raise FileError(f'{where}: {key}="{written}" must be {wanted}.')
    return values
