"""A C3D file's events: up to 18 in its header, and any number in its EVENT group."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

import numpy as np

from brachis.arrays import Array, finite
from brachis.errors import InputError
from brachis.io.mocap.c3d_file import EVENT_LABELS, EVENT_TIMES, EVENT_WORDS, C3d
from brachis.io.mocap.c3d_parameters import FLOAT, MOST_ENTRIES, WORD
from brachis.io.mocap.c3d_parts import labels
from brachis.trajectory import Trajectory

GENERAL, SIDES = "General", ("Left", "Right")
HEADER_NAMES = EVENT_LABELS.start + 20  # after the flags that say which are shown


def events(c3d: C3d) -> dict[str, Array]:
    """The seconds of each kind, named by context and label, and by subject if there are several."""
    found: dict[str, list[float]] = defaultdict(list)
    count = int.from_bytes(c3d.header[EVENT_WORDS][2:], "little")
    for at, time in enumerate(np.frombuffer(c3d.header[EVENT_TIMES], "<f4")[:count]):
        label = c3d.header[HEADER_NAMES + 4 * at :][:4].decode(errors="replace").strip("\0 ")
        found[label].append(float(time))
    clock = c3d.parameters.numbers("EVENT:TIMES")  # minutes, then seconds
    count = min(c3d.parameters.count("EVENT:USED"), len(clock) // 2)
    subjects, contexts, names = (
        labels(c3d, f"EVENT:{key}", count) for key in ("SUBJECTS", "CONTEXTS", "LABELS")
    )
    several = len(set(subjects) - {""}) > 1
    for at, (subject, context, name) in enumerate(zip(subjects, contexts, names, strict=True)):
        name = name if context in ("", GENERAL) else f"{context} {name}"
        name = f"{subject}:{name}" if several and subject else name
        found[name].append(60 * clock[2 * at] + clock[2 * at + 1])
    return {
        name or "Event": np.unique(each) for name, each in found.items() if np.isfinite(each).all()
    }


def with_events(c3d: C3d, take: Trajectory) -> C3d:
    """The file as it is, or with the take's events in place of its own if they were edited."""
    listed, before = _listed(take.events), _listed(events(c3d))
    if _within(listed, take) == _within(before, take):
        return c3d
    if len(listed) > MOST_ENTRIES:
        raise InputError(f"C3D holds {MOST_ENTRIES} events, not {len(listed)}. Try .npz.")
    parameters, header = c3d.parameters.copy(), bytearray(c3d.header)
    header[EVENT_WORDS] = bytes(4)
    parameters.drop("EVENT")
    texts: dict[str, list[str]] = {key: [] for key in ("CONTEXTS", "LABELS", "SUBJECTS")}
    for _, name in listed:
        subject, _, label = name.rpartition(":")
        side, _, rest = label.partition(" ")
        split = (side, rest) if side in SIDES and rest else (GENERAL, label)
        for column, text in zip(texts.values(), (*split, subject), strict=True):
            column.append(text)
    for key, column in (texts | {"DESCRIPTIONS": [""] * len(listed)}).items():
        parameters.put_texts(f"EVENT:{key}", column)
    parameters.put("EVENT:USED", WORD, len(listed))
    parameters.put("EVENT:TIMES", FLOAT, np.reshape([divmod(t, 60) for t, _ in listed], (-1, 2)))
    for key in ("ICON_IDS", "GENERIC_FLAGS"):
        parameters.put(f"EVENT:{key}", WORD, np.zeros(len(listed)))
    return replace(c3d, parameters=parameters, header=bytes(header))


def _listed(named: dict[str, Array]) -> list[tuple[float, str]]:
    return sorted(
        (time, name)
        for name, times in named.items()
        for time in finite(np.ravel(times), f"The times of {name!r}", (None,)).tolist()
    )


def _within(listed: list[tuple[float, str]], take: Trajectory) -> list[tuple[float, str]]:
    return [event for event in listed if take.frames_at(event[0]) >= 0]
