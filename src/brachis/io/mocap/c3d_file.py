"""The layout of a C3D file: a header block, parameters, frames, and sometimes rotations."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.files import atomic
from brachis.io.mocap import c3d_parameters
from brachis.io.mocap.c3d_parameters import BLOCK, FLOAT, WORD, Parameters, Processor
from brachis.io.source import check_size, miscounted

MOST_IN_WORD = 2**16 - 1
EVENT_WORDS, EVENT_TIMES, EVENT_LABELS = slice(298, 302), slice(304, 376), slice(376, 470)
ROTATION_FLOATS = 17  # a 4 × 4 matrix and its reliability


@dataclass(frozen=True, eq=False)
class C3d:
    """Everything in a C3D file, with numbers as a floating-point Intel file holds them.

    Attributes:
        header: The first block, for its events.
        first: The first frame's number.
        scale: One step of the residuals, which is positive.
        points: (T, P, 4): x, y, z in the file's unit, then cameras · 256 + residual, or -1.
        analog: (T, samples a frame, channels), before offsets and scales.
        rotations: (T, any), the segments that markerless systems put after the frames.
        notes: What was odd about the file.
    """

    header: bytes
    parameters: Parameters
    first: int
    rate: float
    scale: float
    points: Array
    analog: Array
    rotations: Array
    notes: Sequence[str] = ()

    @property
    def events(self) -> int:
        in_header = struct.unpack_from("<H", self.header, 300)[0]
        return in_header + self.parameters.count("EVENT:USED")


def load(path: Path) -> C3d:
    """Read any encoding. Where the header and a parameter disagree, the file's size decides."""
    file = path.read_bytes()
    start = (file[0] - 1) * BLOCK
    if len(file) < BLOCK or file[1] != 80 or start < BLOCK:
        raise InputError("Its first 512 bytes are not a C3D header.")
    if len(file) < start + 4 or file[start + 3] not in list(Processor):
        raise InputError(f"Byte {start + 3:,} should name an Intel, DEC or MIPS processor.")
    processor = Processor(file[start + 3])
    words = processor.words(file[:24]).astype(np.uint16).tolist()
    _, count, analog_words, first, last, _, _, _, data_block, samples, _, _ = words
    scale, _, rate = processor.floats(file[12:24]).tolist()
    data_start = (data_block - 1) * BLOCK
    end = min(data_start, len(file)) if data_start > start else len(file)
    parameters = c3d_parameters.parse(file, start, end, processor)
    data_start = ((data_block or parameters.count("POINT:DATA_START")) - 1) * BLOCK
    scale = scale or parameters.numbers("POINT:SCALE")[:1].sum()
    rate = rate or parameters.numbers("POINT:RATE")[:1].sum()
    if not (0 < abs(scale) < math.inf and 0 < rate < math.inf and data_start >= BLOCK):
        raise InputError("Its header has no valid scale, rate or first block of data.")
    if parameters.count("POINT:USED") not in (0, count):
        used = parameters.count("POINT:USED")
        raise InputError(f"Its header counts {count} points, but POINT:USED counts {used}.")
    samples, channels = _analog_shape(analog_words, samples, parameters)
    if not count and not channels:
        raise InputError("It has neither points nor analog channels. Rotations alone are not read.")

    rotation_start = (parameters.count("ROTATION:DATA_START") - 1) * BLOCK
    rotating = parameters.count("ROTATION:USED") > 0 and rotation_start > data_start
    data = memoryview(file)[data_start : rotation_start if rotating else None]
    frame_bytes = (4 * count + samples * channels) * (4 if scale < 0 else 2)
    first, stated, frames = _span(first, last, parameters, data, frame_bytes)
    check_size(frames, 3 * count + samples * channels)
    notes = miscounted(stated, frames) + _disagreements(parameters, scale, rate)
    if unread := len(bytes(data[frames * frame_bytes + BLOCK :]).strip(b"\0")) * (frames == stated):
        notes.append(f"{unread:,} bytes follow the last frame that it counts, and were not read.")
    decode = processor.floats if scale < 0 else processor.words
    table = decode(data[: frames * frame_bytes]).reshape(frames, -1)
    points = table[:, : 4 * count].reshape(frames, count, 4)
    analog = table[:, 4 * count :].reshape(frames, samples, channels)
    if scale > 0:
        points = points * np.array([scale, scale, scale, 1], np.float32)
        if parameters.texts("ANALOG:FORMAT")[:1] == ["UNSIGNED"]:
            analog = analog.astype(np.uint16)
    rotations = np.empty((frames, 0))
    if rotating:
        each = parameters.count("ROTATION:USED") * max(parameters.count("ROTATION:RATIO"), 1)
        size = 4 * frames * each * ROTATION_FLOATS
        if rotation_start + size > len(file):
            raise InputError(f"Its rotations, from byte {rotation_start:,}, are cut short.")
        rotations = processor.floats(file[rotation_start : rotation_start + size]).reshape(
            frames, -1
        )
    # The shortest decimal with these 32 bits: 59.94, not 59.939999.
    rate = float(str(np.float32(rate)))
    header = _intel_header(file, processor)
    return C3d(header, parameters, first, rate, abs(scale), points, analog, rotations, notes)


def save(c3d: C3d, path: Path) -> None:
    """Write floating-point Intel, which every program reads and which clips no edit."""
    frames, count, _ = c3d.points.shape
    _, samples, channels = c3d.analog.shape
    if max(count, samples * channels) > MOST_IN_WORD:
        raise InputError(f"C3D holds {MOST_IN_WORD:,} points or analog samples a frame at most.")
    last = c3d.first + frames - 1
    parameters = c3d.parameters.copy()
    parameters.put("POINT:USED", WORD, count)
    parameters.put("POINT:FRAMES", WORD, min(frames, MOST_IN_WORD))
    parameters.put("POINT:SCALE", FLOAT, -c3d.scale)
    parameters.put("POINT:RATE", FLOAT, c3d.rate)
    parameters.put("POINT:DATA_START", WORD, 0)
    parameters.put("ANALOG:USED", WORD, channels)
    parameters.put("ANALOG:RATE", FLOAT, c3d.rate * samples)
    if last > MOST_IN_WORD or "POINT:LONG_FRAMES" in parameters.entries:
        parameters.put("POINT:LONG_FRAMES", FLOAT, frames)
    if last > MOST_IN_WORD or "TRIAL:ACTUAL_END_FIELD" in parameters.entries:
        parameters.put("TRIAL:ACTUAL_START_FIELD", WORD, divmod(c3d.first, 2**16)[::-1])
        parameters.put("TRIAL:ACTUAL_END_FIELD", WORD, divmod(last, 2**16)[::-1])
    table = np.hstack([c3d.points.reshape(frames, -1), c3d.analog.reshape(frames, -1)], dtype="<f4")
    data_block = 2 + len(parameters.encoded()) // BLOCK
    parameters.put("POINT:DATA_START", WORD, data_block)
    if c3d.rotations.size:
        parameters.put("ROTATION:DATA_START", WORD, data_block + math.ceil(table.nbytes / BLOCK))
    header = bytearray(c3d.header)
    # Past 16 bits the header can keep only the count, and the TRIAL group has the numbers.
    span = (c3d.first, last) if last <= MOST_IN_WORD else (1, min(frames, MOST_IN_WORD))
    struct.pack_into("<2B4H", header, 0, 2, 80, count, samples * channels, *span)
    struct.pack_into("<f2Hf", header, 12, -c3d.scale, data_block, samples, c3d.rate)
    with atomic(path) as file:
        file.write(header + parameters.encoded())
        for section in table, c3d.rotations.astype("<f4"):
            file.write(np.ascontiguousarray(section).data)
            # When the header's count is full, readers go by the size and would count the padding.
            if span[1] < MOST_IN_WORD or c3d.rotations.size:
                file.write(bytes(-section.nbytes % BLOCK))


def _analog_shape(words: int, samples: int, parameters: Parameters) -> tuple[int, int]:
    """Samples a frame, and channels."""
    channels = parameters.count("ANALOG:USED")
    if not words:
        return 1, 0
    if words == channels and samples > 1:  # some exporters count channels in place of words
        return samples, channels
    if channels and words % channels == 0:
        return words // channels, channels
    if not channels and samples and words % samples == 0:
        return samples, words // samples
    raise InputError(
        f"Its header has {words} analog samples a frame, which {channels} channels cannot share."
    )


def _span(
    first: int, last: int, parameters: Parameters, data: memoryview, frame_bytes: int
) -> tuple[int, int, int]:
    """The first frame's number, how many are stated, and how many whole ones there are.

    The header's 16 bits may be too few for them.
    """
    start, end = (
        sum(int(word) << 16 * place for place, word in enumerate(parameters.numbers(key)[:2]))
        for key in ("TRIAL:ACTUAL_START_FIELD", "TRIAL:ACTUAL_END_FIELD")
    )
    held = len(data) // frame_bytes
    padding = min(BLOCK, len(data)) - len(bytes(data[-BLOCK:]).rstrip(b"\0"))
    unpadded = min(held, math.ceil((len(data) - padding) / frame_bytes))
    stated, long = parameters.count("POINT:FRAMES"), parameters.count("POINT:LONG_FRAMES")
    frames = last - first + 1
    if MOST_IN_WORD < end < 2**32 and 0 <= start <= end:
        first, frames = start, end - start + 1
    elif max(stated, long) > MOST_IN_WORD:
        frames = max(stated, long)
    elif last == MOST_IN_WORD and held > frames:
        # Nothing states the count, so every frame counts but the zeros that pad the last block.
        frames = max(frames, unpadded)
    elif len(data) - frames * frame_bytes > BLOCK:
        wrapped = frames + (held - frames) // 2**16 * 2**16
        fitting = [n for n in (stated, wrapped) if 0 <= len(data) - n * frame_bytes <= BLOCK]
        if not fitting and stated not in (0, frames):
            raise InputError(
                f"Its header counts {frames:,} frames and POINT:FRAMES {stated:,}, "
                f"but it has room for {held:,}."
            )
        frames = max([frames, *fitting])
    whole = frames if frames <= held else held if len(data) % BLOCK else unpadded
    if whole < 1:
        raise InputError("It holds no whole frame.")
    return first, frames, whole


def _disagreements(parameters: Parameters, scale: float, rate: float) -> list[str]:
    """Notes on values that the header and the parameters both hold. Floats need no scale."""
    used = {"POINT:RATE": rate} | ({"POINT:SCALE": scale} if scale > 0 else {})
    return [
        f"{key} is {other:.6g}, but the header has {value:.6g}, which was used."
        for key, value in used.items()
        for other in parameters.numbers(key)[:1]
        if not math.isclose(other, value, rel_tol=1e-5)
    ]


def _intel_header(file: bytes, processor: Processor) -> bytes:
    header = bytearray(BLOCK)
    header[10:12] = processor.words(file[10:12]).astype("<i2").tobytes()
    if 0 < processor.words(file[EVENT_WORDS])[1] <= 18:
        header[EVENT_WORDS] = processor.words(file[EVENT_WORDS]).astype("<i2").tobytes()
        header[EVENT_TIMES] = processor.floats(file[EVENT_TIMES]).astype("<f4").tobytes()
        header[EVENT_LABELS] = file[EVENT_LABELS]
    return bytes(header)
