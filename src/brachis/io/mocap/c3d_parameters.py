"""The parameter section of a C3D file, in any of its three number formats."""

from __future__ import annotations

import math
import struct
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array
from brachis.errors import InputError

BLOCK = 512
TEXT, BYTE, WORD, FLOAT = -1, 1, 2, 4
MOST_ENTRIES = 255
MOST_RECORD_BYTES = 32_000


class Processor(IntEnum):
    """The machine whose number formats a file uses."""

    INTEL = 84
    DEC = 85
    MIPS = 86

    def words(self, data: bytes | memoryview) -> Array:
        """Signed 16-bit integers."""
        return np.frombuffer(data, ">i2" if self is Processor.MIPS else "<i2")

    def floats(self, data: bytes | memoryview) -> Array:
        """32-bit floats. DEC's have their halves swapped, and an exponent that is two higher."""
        if self is not Processor.DEC:
            return np.frombuffer(data, ">f4" if self is Processor.MIPS else "<f4")
        bits = np.frombuffer(data, "<u4")
        return ((bits << 16) | (bits >> 16)).view("<f4") / np.float32(4)


@dataclass(frozen=True)
class Parameter:
    """A parameter, or with no `kind` a group. `data` is as an Intel file holds it.

    `spelling` is the name in the file's own letter case, which some readers heed.
    """

    kind: int = 0
    shape: tuple[int, ...] = ()
    data: bytes = b""
    description: bytes = b""
    locked: bool = False
    spelling: bytes = b""


@dataclass
class Parameters:
    """Every group by name, and every parameter by `GROUP:NAME`, in the file's order."""

    groups: dict[str, Parameter] = field(default_factory=dict)
    entries: dict[str, Parameter] = field(default_factory=dict)

    def copy(self) -> Parameters:
        return Parameters(dict(self.groups), dict(self.entries))

    def numbers(self, key: str) -> Array:
        """A parameter's values, with integers unsigned as counts are; empty if it is absent."""
        entry = self.entries.get(key, Parameter(TEXT))
        dtype = {BYTE: "u1", WORD: "<u2", FLOAT: "<f4"}.get(entry.kind)
        values = np.frombuffer(entry.data, dtype).astype(float) if dtype else np.empty(0)
        return values if np.isfinite(values).all() else np.empty(0)

    def count(self, key: str) -> int:
        """A parameter's first value, or zero."""
        return int(self.numbers(key)[:1].sum())

    def texts(self, key: str) -> list[str]:
        """A parameter's strings, with those that overflow into KEY2, KEY3 and so on."""
        texts, part = [], 1
        while (entry := self.entries.get(part_key(key, part))) and entry.kind == TEXT:
            width = entry.shape[0] if entry.shape else 1
            for start in range(0, len(entry.data), width or 1):
                text = entry.data[start : start + width].partition(b"\0")[0]
                texts.append(text.decode(errors="replace").strip())
            part += 1
        return texts

    def put(self, key: str, kind: int, values: ArrayLike) -> None:
        """Set a numeric parameter, keeping its description. C3D lists the last axis first."""
        array = np.asarray(values).astype("<f4" if kind == FLOAT else "<u2")
        self._put(key, kind, array.shape[::-1], array.tobytes())

    def drop(self, group: str) -> None:
        """Remove a group and its parameters."""
        self.groups.pop(group, None)
        self.entries = {k: v for k, v in self.entries.items() if k.partition(":")[0] != group}

    def put_text(self, key: str, text: str) -> None:
        self._put(key, TEXT, (len(text.encode()),), text.encode())

    def put_texts(self, key: str, texts: list[str]) -> None:
        """Set a list of strings, overflowing into KEY2, KEY3 and so on."""
        encoded = [text.encode() for text in texts]
        width = max([1, *map(len, encoded)])
        if width * MOST_ENTRIES > MOST_RECORD_BYTES:
            raise InputError(f"C3D names hold {MOST_RECORD_BYTES // MOST_ENTRIES} bytes at most.")
        for part, start in enumerate(range(0, len(texts) or 1, MOST_ENTRIES), 1):
            some = encoded[start : start + MOST_ENTRIES]
            data = b"".join(text.ljust(width) for text in some)
            self._put(part_key(key, part), TEXT, (width, len(some)), data)

    def encoded(self) -> bytes:
        """The whole section for an Intel file, in whole blocks."""
        numbers = {name: number for number, name in enumerate(self.groups, 1)}
        if len(numbers) > 127:
            raise InputError("C3D holds 127 groups of parameters at most.")
        records = [_record(name, -numbers[name], group) for name, group in self.groups.items()]
        for key, entry in self.entries.items():
            group, _, name = key.partition(":")
            records.append(_record(name, numbers[group], entry))
        body = b"".join(records) + bytes(2)
        blocks = math.ceil((4 + len(body)) / BLOCK)
        if blocks > MOST_ENTRIES:
            raise InputError(f"Its names and parameters pass C3D's {MOST_ENTRIES} blocks.")
        return (bytes([1, 80, blocks, Processor.INTEL]) + body).ljust(blocks * BLOCK, b"\0")

    def _put(self, key: str, kind: int, shape: tuple[int, ...], data: bytes) -> None:
        self.groups.setdefault(key.partition(":")[0], Parameter())
        old = self.entries.get(key, Parameter())
        self.entries[key] = replace(old, kind=kind, shape=shape, data=data, spelling=b"")


def parse(file: bytes, start: int, end: int, processor: Processor) -> Parameters:
    """The section that begins at byte `start`, and cannot reach past `end`."""
    parameters = Parameters()
    group_names: dict[int, str] = {}
    members: list[tuple[int, str, Parameter]] = []
    at = start + 4
    while at + 4 <= end and file[at] and file[at + 1]:
        length, group = struct.unpack_from("bb", file, at)
        link = at + 2 + abs(length)
        spelling = file[at + 2 : link].strip(b"\0 ")
        name = spelling.decode("latin-1").upper()
        if link + 2 > end:
            raise InputError(f"The parameter at byte {at:,} is cut short.")
        step = int(processor.words(file[link : link + 2])[0]) % 2**16
        rest = memoryview(file)[link + 2 : end]
        if group < 0:
            group_names[-group] = name = name.replace(":", "_")
            parameters.groups[name] = Parameter(
                description=_described(rest), locked=length < 0, spelling=spelling
            )
        elif (entry := _parameter(rest, processor)) and len(entry.data) <= (step or end):
            members.append((group, name, replace(entry, locked=length < 0, spelling=spelling)))
        else:
            raise InputError(f"The parameter {name[:40]!r} at byte {at:,} is damaged.")
        if not step:
            break
        at = link + step
    for group, name, entry in members:
        owner = group_names.get(group, f"GROUP{group}")
        parameters.groups.setdefault(owner, Parameter())
        parameters.entries[f"{owner}:{name}"] = entry
    return parameters


def _parameter(record: memoryview, processor: Processor) -> Parameter | None:
    if len(record) < 2:
        return None
    kind, rank = struct.unpack_from("bB", record)
    shape = tuple(record[2 : 2 + rank])
    end = 2 + rank + abs(kind) * math.prod(shape)
    if kind not in (TEXT, BYTE, WORD, FLOAT) or end > len(record):
        return None
    data = bytes(record[2 + rank : end])
    if kind == WORD:
        data = processor.words(data).astype("<i2").tobytes()
    elif kind == FLOAT:
        data = processor.floats(data).astype("<f4").tobytes()
    return Parameter(kind, shape, data, _described(record[end:]))


def _described(rest: memoryview) -> bytes:
    return bytes(rest[1 : 1 + rest[0]]) if len(rest) else b""


def _record(name: str, group: int, entry: Parameter) -> bytes:
    body = bytes([len(entry.description)]) + entry.description
    if group > 0:
        body = (
            struct.pack("bB", entry.kind, len(entry.shape)) + bytes(entry.shape) + entry.data + body
        )
    if len(body) + 2 >= 2**16:
        raise InputError(f"The parameter {name!r} is too large for C3D.")
    label = (entry.spelling or name.encode("latin-1", errors="replace"))[:127] or b"_"
    length = -len(label) if entry.locked else len(label)
    return struct.pack("bb", length, group) + label + struct.pack("<H", len(body) + 2) + body


def part_key(key: str, part: int) -> str:
    """KEY for the first `MOST_ENTRIES` values, then KEY2, KEY3 and so on."""
    return key if part == 1 else f"{key}{part}"
