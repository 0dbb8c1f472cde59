"""The HIERARCHY section of a BVH file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from brachis.bodies.joints import BVH_CHANNELS, Joint
from brachis.bodies.skeleton import Skeleton
from brachis.errors import InputError
from brachis.io.source import distinct
from brachis.io.text import number

END_SITE = -2
MOST_JOINTS = 20_000
MOST_INDENT = 40


def parse(lines: list[str]) -> Skeleton:
    """The skeleton in the lines above MOTION. A joint's name runs to the end of its line."""
    joints: list[Joint] = []
    inside = [-1]  # the open blocks: joints' indices, or END_SITE
    opening = None
    given: set[tuple[int, str]] = set()
    for line, text in _statements(lines):
        keyword, *words = text.split()
        keyword, current = keyword.upper(), inside[-1]
        if keyword == "{" and opening is not None:
            inside.append(opening)
            opening = None
        elif opening is not None:
            raise InputError(f"Line {line} should be an opening brace.")
        elif keyword == "}" and current != -1:
            inside.pop()
        elif keyword == ("ROOT" if current == -1 else "JOINT") and current != END_SITE:
            if len(joints) == MOST_JOINTS:
                raise InputError(f"Line {line} passes the limit of {MOST_JOINTS:,} joints.")
            opening = len(joints)
            joints.append(Joint(text[len(keyword) :].strip(), current))
        elif keyword == "END" and current >= 0:
            opening = END_SITE
        elif keyword == "OFFSET" and current == END_SITE:
            owner = joints[inside[-2]]
            joints[inside[-2]] = replace(owner, end_sites=(*owner.end_sites, _offset(words, line)))
        elif keyword == "OFFSET" and current >= 0 and (current, keyword) not in given:
            joints[current] = replace(joints[current], offset=_offset(words, line))
        elif (
            keyword == "CHANNELS"
            and 0 <= current == len(joints) - 1
            and (current, keyword) not in given
        ):
            joints[current] = replace(joints[current], channels=_channels(words, line))
        elif keyword != "HIERARCHY" or joints:
            raise InputError(f"Line {line} does not belong there in a hierarchy: {text[:40]!r}.")
        given.add((current, keyword))
    if len(inside) > 1 or opening is not None or not joints:
        raise InputError(f"Its hierarchy is not complete at line {len(lines) + 1}.")
    for index, joint in enumerate(joints):
        if (index, "OFFSET") not in given:
            raise InputError(f"The joint {joint.name!r} has no OFFSET.")
    names = distinct([joint.name for joint in joints], "joint")
    named = (replace(joint, name=name) for joint, name in zip(joints, names, strict=True))
    return Skeleton(named, unitless=True)


def describe(skeleton: Skeleton) -> tuple[list[str], list[int]]:
    """The section's lines, and the skeleton's columns in the order that they list them."""
    children: dict[int, list[int]] = {}
    for index, joint in enumerate(skeleton.joints):
        children.setdefault(joint.parent, []).append(index)
    where = {name: column for column, name in enumerate(skeleton.names)}
    lines, columns = ["HIERARCHY\n"], []
    waiting = [(index, 0, True) for index in reversed(children[-1])]
    while waiting:
        index, depth, entering = waiting.pop()
        joint = skeleton.joints[index]
        if entering:
            channels = " ".join([str(len(joint.channels)), *joint.channels])
            rows = [f"{'JOINT' if depth else 'ROOT'} {joint.name}", "{"]
            rows += [f"\tOFFSET {_spelled(joint.offset)}", f"\tCHANNELS {channels}"]
            columns += [where[f"{joint.name}_{channel}"] for channel in joint.channels]
            waiting.append((index, depth, False))
            waiting += [(child, depth + 1, True) for child in reversed(children.get(index, []))]
        else:
            rows = []
            for site in joint.end_sites:
                rows += ["\tEnd Site", "\t{", f"\t\tOFFSET {_spelled(site)}", "\t}"]
            rows.append("}")
        lines += ["\t" * min(depth, MOST_INDENT) + f"{row}\n" for row in rows]
    return lines, columns


def _statements(lines: list[str]) -> Iterator[tuple[int, str]]:
    for line, text in enumerate(lines, 1):
        if not text.lstrip().startswith(("#", "//")):
            yield from ((line, part.strip()) for part in re.split("([{}])", text) if part.strip())


def _offset(words: list[str], line: int) -> list[float]:
    if len(words) != 3:
        raise InputError(f"Line {line} needs three numbers after OFFSET.")
    return [number(word, line) for word in words]


def _channels(words: list[str], line: int) -> list[str]:
    names = [word.capitalize() for word in words[1:]]
    if words[:1] != [str(len(names))] or len(set(names) & set(BVH_CHANNELS)) < len(names):
        raise InputError(
            f"Line {line} needs a count, then that many different channels from "
            f"{', '.join(BVH_CHANNELS)}."
        )
    return names


def _spelled(vector: Sequence[float]) -> str:
    return " ".join(np.format_float_positional(float(value), trim="0") for value in vector)
