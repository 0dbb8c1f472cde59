"""The XML of a URDF or an SRDF: reading it, its numbers, and what is misspelt in it."""

from __future__ import annotations

import difflib
import math
from collections.abc import Collection, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from brachis.errors import FileError, InputError, unknown_name, warn
from brachis.files import PathLike
from brachis.io.robot.packages import Locator

# One slip in a name of five letters leaves this much of it, by difflib's measure.
MISSPELT = 0.8


class Arguments:
    """A xacro's arguments as text, and the names of those that the files have `asked` for."""

    def __init__(self, values: Mapping[str, object]) -> None:
        self.values = {name: _as_typed(value) for name, value in values.items()}
        self.asked: set[str] = set()

    def check_used(self) -> None:
        """A misspelt argument would leave the real one at its default."""
        for name in sorted(self.values.keys() - self.asked):
            if misspelling_of(name, self.asked - self.values.keys()):
                raise unknown_name("xacro argument", name, sorted(self.asked))
            warn(f"The robot's files have no xacro argument {name!r}, so it has no effect.")


def _as_typed(value: object) -> str:
    """As on xacro's command line, where files compare the text with 'true'."""
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def read_robot_xml(path: PathLike, locator: Locator, arguments: Arguments) -> Element:
    """The <robot> element of a URDF or an SRDF, with any xacro in it expanded."""
    try:
        root = _parsed(Path(path).read_bytes(), path)
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from None
    if Path(path).suffix.lower() == ".xacro" or any(
        part.tag.startswith("xacro:") for part in root.iter()
    ):
        from brachis.io.robot.xacro_file import expand

        expanded, asked = expand(Path(path), locator.package, arguments.values)
        root = _parsed(expanded.encode(), path)
        arguments.asked |= asked
    for element in root.iter():
        element.tag = element.tag.rpartition(":")[2]
    if root.tag != "robot":
        raise FileError(f"{path} begins with <{root.tag}>, where a robot's file has <robot>.")
    return root


def _parsed(written: bytes, path: PathLike) -> Element:
    """Without namespaces, as ROS parses it: Gazebo's prefixes are often not declared."""

    def refuse_entity(name: str | None, *_: object) -> int:
        raise InputError(f"the entity {name} is defined outside the file")

    parser, builder = expat.ParserCreate(), TreeBuilder()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.ExternalEntityRefHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(written, True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise FileError(f"{path} is not valid XML: {error}.") from None
    return builder.close()


def misspelling_of(name: str, known: Collection[str], likeness: float = MISSPELT) -> str | None:
    """Which of `known` was meant, if `name` is close to one and is not one."""
    if name in known:
        return None
    by_case = {other.lower(): other for other in known}
    close = difflib.get_close_matches(name.lower(), by_case, 1, likeness)
    return by_case[close[0]] if close else None


def refuse_misspelt(
    element: Element | None, keys: Collection[str], where: str, likeness: float = MISSPELT
) -> None:
    """Refuse an attribute that was meant to be one of `keys`. Other tools add ones of their own."""
    for key in () if element is None else element.attrib:
        if ":" not in key and (meant := misspelling_of(key, keys, likeness)):
            raise FileError(f"{where}: <{element.tag}> has no {key!r}. Did you mean {meant!r}?")  # type: ignore[union-attr]


def refuse_misspelt_tags(parent: Element, tags: Collection[str], where: str) -> None:
    """Refuse a child that was meant to be one of `tags`."""
    for tag in dict.fromkeys(child.tag for child in parent):
        if meant := misspelling_of(tag, tags):
            raise FileError(f"{where}: <{tag}> means nothing here. Did you mean <{meant}>?")


def only(parent: Element, tag: str, where: str) -> Element | None:
    """The child with this tag. Of several, ROS reads the first."""
    found = parent.findall(tag)
    if any(other.attrib != found[0].attrib for other in found[1:]):
        warn(f"{where} has {len(found)} different <{tag}>. The first holds, as in ROS.")
    return found[0] if found else None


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
