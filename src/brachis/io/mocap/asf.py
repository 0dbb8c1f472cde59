"""Acclaim skeleton files."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field

import numpy as np

from brachis.bodies.joints import ASF_CHANNELS, Joint
from brachis.errors import InputError
from brachis.io.source import METRES, distinct
from brachis.io.text import number
from brachis.kinematics import euler

Row = tuple[int, list[str]]


@dataclass
class Entry:
    """The keywords of one bone or section, each with its line and the words after it."""

    what: str
    fields: dict[str, Row] = field(default_factory=dict)

    def add(self, line: int, words: list[str]) -> None:
        if words[0].lower() in self.fields:
            raise InputError(f"Line {line} gives {self.what} a second {words[0]!r}.")
        self.fields[words[0].lower()] = (line, words[1:])

    def words(self, key: str, default: str | None = None) -> list[str]:
        if key in self.fields and self.fields[key][1]:
            return self.fields[key][1]
        if default is None:
            raise InputError(f"There is no {key!r} for {self.what}.")
        return default.split()

    def numbers(self, key: str, count: int, default: str | None = None) -> list[float]:
        words, line = self.words(key, default), self.fields.get(key, (0,))[0]
        if len(words) < count:
            raise InputError(f"Line {line} needs {count} numbers after {key!r}.")
        return [number(word, line) for word in words[:count]]


@dataclass(frozen=True)
class Acclaim:
    """An ASF file: its joints in metres and radians, and one of its own units in those."""

    joints: list[Joint]
    metres: float
    radians: float


def parse(text: str) -> Acclaim:
    """The skeleton in an ASF file's text. Its lengths are inches, times the file's `length`."""
    sections = _sections(text)
    units, root = _entry("the units", sections.get("units", [])), _entry("root", sections["root"])
    (multiplier,) = units.numbers("length", 1, "1")
    angle = units.words("angle", "deg")[0].lower()[:3]
    if multiplier <= 0 or angle not in ("deg", "rad"):
        raise InputError("Its :units need a positive length, and an angle of deg or rad.")
    skeleton = Acclaim([], METRES["in"] / multiplier, math.pi / 180 if angle == "deg" else 1.0)
    orientation = root.numbers("orientation", 3, "0 0 0")
    skeleton.joints.append(
        Joint(
            "root",
            -1,
            _channels(root, "order"),
            offset=[value * skeleton.metres for value in root.numbers("position", 3, "0 0 0")],
            frame=_frame(orientation, root.words("axis", "XYZ")[0], skeleton.radians, root),
        )
    )
    bones = _bones(sections["bonedata"])
    indices = {"root": 0}
    for name, parent in _parents_first(sections["hierarchy"], bones):
        indices[name] = len(skeleton.joints)
        skeleton.joints.append(_joint(name, indices[parent], bones[name], skeleton))
    return skeleton


def _sections(text: str) -> dict[str, list[Row]]:
    sections: dict[str, list[Row]] = {}
    rows: list[Row] = []
    for line, content in enumerate(text.split("\n"), 1):
        words = re.sub("[(),]", " ", content.partition("#")[0]).split()
        if words and words[0].startswith(":"):
            rows = sections.setdefault(words[0][1:].lower(), [])
        elif words:
            rows.append((line, words))
    for name in ("root", "bonedata", "hierarchy"):
        if name not in sections:
            raise InputError(f"It has no :{name} section, which every ASF file needs.")
    return sections


def _entry(what: str, rows: list[Row]) -> Entry:
    entry = Entry(what)
    for row in rows:
        entry.add(*row)
    return entry


def _bones(rows: list[Row]) -> dict[str, Entry]:
    bones: dict[str, Entry] = {}
    bone = None
    for line, words in rows:
        keyword = words[0].lower()
        if (bone is None) != (keyword == "begin"):
            raise InputError(f"Line {line} breaks the pairing of begin and end in :bonedata.")
        if bone is None:
            bone = Entry(f"the bone at line {line}")
        elif keyword == "end":
            (name,) = distinct(bone.words("name")[:1], "bone")
            if name in bones or name == "root":
                raise InputError(f"Line {line} ends a second bone named {name!r}.")
            bones[name], bone = bone, None
        elif "limits" in bone.fields and (keyword == "inf" or not keyword[0].isalpha()):
            bone.fields["limits"][1].extend(words)
        else:
            bone.add(line, words)
    if bone is not None:
        raise InputError(f"There is no end to {bone.what}.")
    return bones


def _parents_first(rows: list[Row], bones: dict[str, Entry]) -> list[tuple[str, str]]:
    """Each bone and its parent, in the order of :bonedata wherever that puts parents first."""
    parents: dict[str, str] = {}
    for line, (parent, *children) in rows:
        for child in children:
            if child not in bones or child in parents:
                raise InputError(f"Line {line} names {child!r}, which is no bone or has a parent.")
            parents[child] = parent
    placed = {"root": ""}
    for name in bones:
        chain: dict[str, str] = {}
        while name not in placed:
            if name not in parents or name in chain:
                raise InputError(f"The :hierarchy does not join {name!r} to the root.")
            chain[name], name = parents[name], parents[name]
        placed.update(reversed(chain.items()))
    return list(placed.items())[1:]


def _joint(name: str, parent: int, bone: Entry, skeleton: Acclaim) -> Joint:
    (length,) = bone.numbers("length", 1)
    channels = _channels(bone, "dof")
    order = [*bone.words("axis", "0 0 0")[3:], "XYZ"][0]
    line, words = bone.fields.get("limits", (0, []))
    bounds = [
        float(word) if re.fullmatch("[-+]?inf", word.lower()) else number(word, line)
        for word in words
    ]
    if bounds and len(bounds) != 2 * len(channels):
        raise InputError(f"Line {line} needs a pair of limits for each of {name!r}'s dof.")
    units = [skeleton.metres if channel[0] == "t" else skeleton.radians for channel in channels]
    return Joint(
        name,
        parent,
        channels,
        frame=_frame(bone.numbers("axis", 3, "0 0 0"), order, skeleton.radians, bone),
        tip=[value * length * skeleton.metres for value in bone.numbers("direction", 3)],
        limits=[
            (low * unit, high * unit)
            for low, high, unit in zip(bounds[::2], bounds[1::2], units, strict=False)
        ],
    )


def _channels(entry: Entry, key: str) -> list[str]:
    channels = [word.lower() for word in entry.words(key, "")]
    for channel in channels:
        if channel not in ASF_CHANNELS:
            raise InputError(
                f"Line {entry.fields[key][0]} has the channel {channel!r}. "
                f"Only {', '.join(ASF_CHANNELS)} are read; bones that stretch are not."
            )
    return channels


def _frame(angles: list[float], order: str, radians: float, entry: Entry) -> list[list[float]]:
    """Angles about x, y and z, applied in the given order, as a matrix."""
    if sorted(order.lower()) != list("xyz"):
        raise InputError(f"The axis order of {entry.what} is {order!r}, not one like XYZ.")
    axes = np.array(["xyz".index(letter) for letter in reversed(order.lower())])
    return euler.matrix(np.array(angles)[axes] * radians, axes).tolist()
