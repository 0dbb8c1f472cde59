"""Acclaim motion files, and finding the ASF skeleton that belongs to one."""

from __future__ import annotations

import math
import re
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from brachis.archive import reading
from brachis.arrays import Array, positive
from brachis.bodies.joints import Joint
from brachis.bodies.skeleton import Skeleton
from brachis.errors import InputError
from brachis.io.mocap import asf
from brachis.io.sampling import evenly, first_frame, frame_times, without_gaps
from brachis.io.source import Options, check_size, cut_off, kept, sourced
from brachis.io.text import DIGITS, block, formatted, number, read_text, write_text
from brachis.trajectory import Trajectory

USUAL_RATE = 120.0
RATE_KEYWORD = ":SAMPLES-PER-SECOND"


@dataclass(frozen=True)
class AmcHeader:
    """The comments and keywords above the first frame, and each frame's number."""

    lines: list[str]
    frames: Array


def read(path: Path, options: Options) -> Trajectory:
    """The take, with lengths in metres and angles in radians."""
    lines = read_text(path).split("\n")
    start = next((i for i, line in enumerate(lines) if line.lstrip()[:1] not in "#:"), len(lines))
    header = [line.strip() for line in lines[:start] if line.strip()]
    asf_path = Path(options.skeleton) if options.skeleton else find_skeleton(path, header)
    if asf_path is None:
        raise InputError(
            f"Its skeleton is missing. Put {_skeleton_names(path, [])[-1]} beside it, "
            "or name an ASF file with skeleton= or --skeleton."
        )
    with reading(asf_path):
        asf_text = read_text(asf_path)
        acclaim = asf.parse(asf_text)
    notes = _drop_cut_frame(lines, acclaim.joints)
    frames, order, values, absent = _frames(
        lines, start, acclaim.joints, _has(header, ":FULLY-SPECIFIED")
    )
    skeleton = Skeleton(acclaim.joints, order, asf_text)
    notes += [f"No frame has values for {', '.join(absent)}, which stay at zero."] * bool(absent)
    stated = None
    for line, text in enumerate(lines[:start], 1):
        if _has([text.strip()], RATE_KEYWORD):
            stated = positive(number(text.split()[-1], line), f"The rate in line {line}")
    rate = stated or options.rate or USUAL_RATE
    poses = values * _units(skeleton, acclaim, header)
    return sourced(
        Trajectory(poses, times=frame_times(frames, rate), body=skeleton),
        "ASF/AMC",
        units="m and rad",
        rate=rate,
        timed=stated is not None,
        extras={"skeleton file": str(asf_path)},
        notes=notes,
        kept=AmcHeader(header, frames),
    )


def write(take: Trajectory, path: Path) -> None:
    """Write the motion, and its skeleton beside it unless `read` would find the same one."""
    skeleton = take.body
    if not isinstance(skeleton, Skeleton) or skeleton.asf is None:
        raise InputError("AMC holds only the motion of an ASF skeleton. Try .bvh, .c3d or .csv.")
    take, rate = evenly(take)
    original = kept(take, AmcHeader)
    header = original.lines if original else [":FULLY-SPECIFIED", ":DEGREES"]
    header = [line for line in header if not _has([line], RATE_KEYWORD)]
    if rate != USUAL_RATE or (original and take.source.timed):
        # Other readers skip to the keyword for angles, so it has to stay last.
        header.insert(-1, f"{RATE_KEYWORD} {DIGITS % rate}")
    first = first_frame(take, rate, original and original.frames)
    values = without_gaps(take, "AMC") / _units(skeleton, asf.parse(skeleton.asf), header)
    template = "%d\n" + "".join(
        joint.name.replace("%", "%%") + f" {DIGITS}" * len(joint.channels) + "\n"
        for joint in (skeleton.joints[index] for index in skeleton.order)
        if joint.channels
    )
    found = find_skeleton(path, header)
    table = np.column_stack([first + np.arange(len(take)), values])
    with ExitStack() as undo:
        if found is None or read_text(found).split() != skeleton.asf.split():
            if found and found.stem.lower() == path.stem.lower():
                raise InputError(f"{found} holds a different skeleton. Choose another name.")
            write_text(path.with_suffix(".asf"), [skeleton.asf])
            undo.callback(path.with_suffix(".asf").unlink)  # or the old motion would take it up
        write_text(path, (f"{line}\n" for line in header), formatted(table, template))
        undo.pop_all()


def find_skeleton(path: Path, header: list[str]) -> Path | None:
    """The ASF file beside an AMC file that its name or its header points to."""
    if not path.parent.is_dir():
        return None
    beside = {other.name.lower(): other for other in path.parent.glob("*.[aA][sS][fF]")}
    found = (beside.get(name.lower()) for name in _skeleton_names(path, header))
    return next(filter(None, found), None)


def _skeleton_names(path: Path, header: list[str]) -> list[str]:
    """For 13_29_cut.amc: 13_29_cut.asf, 13_29.asf, 13.asf, then any that the header names."""
    cuts = [match.start() for match in re.finditer("[-_. ]", path.stem) if match.start()]
    names = [f"{path.stem[:cut]}.asf" for cut in [None, *reversed(cuts)]]
    named = [line.split(maxsplit=1)[-1] for line in header if _has([line], "#!OML:ASF")]
    return names + [PureWindowsPath(name).name for name in named]


def _has(header: list[str], keyword: str) -> bool:
    return any(line.upper().startswith(keyword) for line in header)


def _units(skeleton: Skeleton, acclaim: asf.Acclaim, header: list[str]) -> Array:
    radians = math.pi / 180 if _has(header, ":DEGREES") else acclaim.radians
    return np.where(skeleton.is_angle, 1.0 if _has(header, ":RADIANS") else radians, acclaim.metres)


def _drop_cut_frame(lines: list[str], joints: list[Joint]) -> list[str]:
    """Remove a last frame that stops short of the complete one before it, and give a note."""
    starts = (k for k in reversed(range(len(lines))) if lines[k].strip().isdecimal())
    last, before = next(starts, None), next(starts, None)
    if last is None or before is None:
        return []
    whole = 1 + sum(1 + len(joint.channels) for joint in joints if joint.channels)
    previous, final = (
        [word for text in some for word in text.partition("#")[0].split()]
        for some in (lines[before:last], lines[last:])
    )
    if not len(final) < whole <= len(previous):
        return []
    del lines[last:]
    return [cut_off(last + 1)]


def _frames(
    lines: list[str], start: int, joints: list[Joint], complete: bool
) -> tuple[Array, list[int], Array, list[str]]:
    """The frames' numbers (T,), the joints in order, their values (T, D), and those with none."""
    indices = {joint.name: index for index, joint in enumerate(joints)}
    rows: dict[str, tuple[list[int], list[str]]] = {name: ([], []) for name in indices}
    frames: list[int] = []
    frame_lines: list[int] = []
    for line, text in enumerate(lines[start:], start + 1):
        words = text.split(None, 1)
        if len(words) == 2 and words[0] in rows and frames:
            line_numbers, texts = rows[words[0]]
            line_numbers.append(line)
            texts.append(words[1])
        elif len(words) == 1 and re.fullmatch("[0-9]{1,12}", words[0]):
            frames.append(int(words[0]))
            frame_lines.append(line)
        elif words and words[0][0] != "#" and not _is_rigid(words[0], indices, joints):
            raise InputError(
                f"Line {line} is neither a frame's number nor the values of one of the "
                f"skeleton's bones: {text.strip()[:40]!r}."
            )
    if not frames:
        raise InputError("It has no frames.")
    if (np.diff(frames) <= 0).any():
        line = frame_lines[int((np.diff(frames) <= 0).argmax()) + 1]
        raise InputError(f"The frame number in line {line} does not increase.")
    check_size(len(frames), sum(len(joint.channels) for joint in joints))
    order = sorted(indices.values(), key=lambda i: (rows[joints[i].name][0] or [len(lines) + 1])[0])
    moving = [
        joints[index] for index in order if joints[index].channels or rows[joints[index].name][0]
    ]
    if not any(rows[joint.name][0] for joint in moving):
        raise InputError("Its frames hold no values.")
    columns = [_column(joint, *rows[joint.name], frame_lines, complete) for joint in moving]
    absent = [joint.name for joint in moving if not rows[joint.name][0]]
    return np.array(frames), order, np.hstack(columns), absent


def _is_rigid(name: str, indices: dict[str, int], joints: list[Joint]) -> bool:
    return name in indices and not joints[indices[name]].channels


def _column(
    joint: Joint, line_numbers: list[int], texts: list[str], frame_lines: list[int], complete: bool
) -> Array:
    """One bone's values in every frame. A file that is not `complete` gives only changes."""
    values = block(texts, line_numbers, len(joint.channels), f"the bone {joint.name!r}")
    counts = np.bincount(np.searchsorted(frame_lines, line_numbers) - 1, minlength=len(frame_lines))
    cut_short = counts[:-1].all() and len(counts) > 1
    wrong = (counts != 1) if complete or cut_short else (counts > 1)
    if wrong.any():
        raise InputError(
            f"The frame at line {frame_lines[wrong.argmax()]} has {counts[wrong.argmax()]} "
            f"lines for the bone {joint.name!r}, but needs one."
        )
    return np.vstack([np.zeros(len(joint.channels)), values])[counts.cumsum()]
