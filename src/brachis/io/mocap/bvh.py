"""Biovision hierarchy files."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from brachis.arrays import Array
from brachis.bodies.skeleton import Skeleton
from brachis.errors import InputError
from brachis.io.mocap import bvh_hierarchy
from brachis.io.mocap.bvh_conversion import from_acclaim, with_end_sites
from brachis.io.sampling import evenly, without_gaps
from brachis.io.source import Options, check_size, cut_off, kept, miscounted, sourced
from brachis.io.text import DIGITS, block, formatted, number, open_text, read_text, write_text
from brachis.trajectory import Trajectory

MOTION = re.compile(r"\s*frames\s*:?\s*([0-9]{1,18})\s+frame\s*time\s*:?\s*(\S+)\s*", re.I)


@dataclass(frozen=True)
class BvhHeader:
    """The hierarchy and the frame time, as the file wrote them."""

    hierarchy: list[str]
    frame_time: str


def read(path: Path, options: Options) -> Trajectory:
    """The take, with angles in radians and lengths in the file's own units."""
    with open_text(path) as file:
        hierarchy = list(_until(file, r"\s*motion\s*$", "MOTION"))[:-1]
        skeleton = bvh_hierarchy.parse(hierarchy)
        motion = list(_until(file, r".*frame\s*time", "Frame Time"))
    header_lines = len(hierarchy) + 1 + len(motion)
    if not (stated := MOTION.fullmatch("".join(motion))):
        raise InputError(f"Lines up to {header_lines} should give Frames: and Frame Time:.")
    frames, width = int(stated[1]), len(skeleton.names)
    rate = _rate(stated[2], header_lines)
    poses, notes = _values(path, header_lines, frames, width)
    if not poses.size:
        raise InputError("It holds a skeleton but no motion.")
    check_size(*poses.shape)
    poses *= np.where(skeleton.is_angle, math.pi / 180, 1)
    return sourced(
        Trajectory(poses, rate, body=skeleton),
        "BVH",
        units="rad, and the file's own lengths",
        rate=rate,
        notes=notes + miscounted(frames, len(poses)),
        kept=BvhHeader(hierarchy, stated[2]),
    )


def write(take: Trajectory, path: Path) -> None:
    """Write a skeleton's motion. An ASF skeleton is converted, and its lengths are metres."""
    if not isinstance(take.body, Skeleton):
        raise InputError("BVH holds only the motion of a skeleton. Try .c3d, .trc or .csv.")
    skeleton = take.body
    take, rate = evenly(take)
    poses = without_gaps(take, "BVH")
    if skeleton.asf is not None:
        skeleton, poses = from_acclaim(skeleton, poses)
    elif skeleton.rest_xyzw is not None:
        skeleton = with_end_sites(skeleton)
    hierarchy, columns = bvh_hierarchy.describe(skeleton)
    frame_time = np.format_float_positional(1 / rate)
    if original := kept(take, BvhHeader):
        hierarchy = original.hierarchy
        frame_time = original.frame_time if rate == take.source.rate else frame_time
    motion = f"MOTION\nFrames: {len(take)}\nFrame Time: {frame_time}\n"
    values = (poses * np.where(skeleton.is_angle, 180 / math.pi, 1))[:, columns]
    write_text(
        path, hierarchy, [motion], formatted(values, " ".join([DIGITS] * len(columns)) + "\n")
    )


def _until(lines: Iterator[str], pattern: str, keyword: str) -> Iterator[str]:
    """Lines up to the first that matches, which is included."""
    for line in lines:
        yield line
        if re.match(pattern, line[:200], re.I):
            return
    raise InputError(f"It ends without a {keyword} line, or is not UTF-8 text.")


def _rate(frame_time: str, line: int) -> float:
    """Frames a second. A time such as 0.008333 is 120 Hz, cut to the digits shown."""
    step = number(frame_time, line)
    if not 1e-9 < step < 1e9:
        raise InputError(f"The frame time in line {line} must be a positive number of seconds.")
    whole, last_digit = round(1 / step), 10.0 ** -len(frame_time.partition(".")[2])
    return whole if whole and abs(1 / whole - step) < min(last_digit, step / 2000) else 1 / step


def _values(path: Path, header_lines: int, frames: int, width: int) -> tuple[Array, list[str]]:
    """The whole frames (T, width), and a note if the file's end cuts one off."""
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        values = np.loadtxt(path, skiprows=header_lines, comments=None, ndmin=2, encoding="latin-1")
        if values.shape[1] == width and len(values) >= frames:
            return values, []
    lines = read_text(path).rstrip("\x1a").split("\n")
    used = [index for index in range(header_lines, len(lines)) if lines[index].strip()]
    # With frames missing, a last line that has no end may have lost digits, if not values.
    unended = len(used) > 1 and used[-1] == len(lines) - 1
    cut = unended and (len(used) < frames or len(lines[-1].split()) < width)
    notes = [cut_off(used.pop() + 1)] if cut else []
    return block([lines[i] for i in used], [i + 1 for i in used], width, "the hierarchy"), notes
