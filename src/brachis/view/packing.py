"""Values with arrays in them, as compressed bytes that `player/unpack.js` reads."""

from __future__ import annotations

import hashlib
import json
import zlib
from typing import Any

import numpy as np

from brachis.arrays import Array

GAP = -(2**31)  # stands for NaN
FINEST = 2.0**-17  # of an array's typical value: under 0.01 mm in a laboratory
EFFORT = 3  # zlib's: its default takes three times as long, and saves a twentieth


def packed(values: Any) -> bytes:
    """The length of some JSON in four bytes, that JSON, and then its arrays.

    In the JSON an array is {"array": [start, length, stride, step]}. Its numbers are whole
    multiples of `step`, each less the one `stride` before, which is the same one a frame earlier.
    All the first bytes come first, then the second bytes and so on, which makes them compress well.
    """
    words: list[Array] = [np.zeros(0, "<i4")]
    places: dict[bytes, list[float]] = {}
    keys: dict[int, bytes] = {}
    total = 0

    def place(array: Array) -> dict[str, list[float]]:
        nonlocal total
        if id(array) not in keys:  # many parts may share one large array
            keys[id(array)] = hashlib.sha256(np.ascontiguousarray(array, float).data).digest()
        if (key := keys[id(array)]) not in places:
            step = _step(array)
            whole = np.nan_to_num(np.rint(array / step), nan=GAP).astype("<i4")
            whole[1:] -= whole[:-1].copy()
            words.append(whole.ravel())
            places[key] = [total, array.size, array[:1].size, step]
            total += array.size
        return {"array": places[key]}

    text = json.dumps(values, default=place, separators=(",", ":"), allow_nan=False).encode()
    planes = np.concatenate(words).view(np.uint8).reshape(-1, 4).T.tobytes()
    return zlib.compress(len(text).to_bytes(4, "little") + text + planes, EFFORT)


def _step(array: Array) -> float:
    sizes = abs(array[abs(array) > 0])
    if array.dtype.kind != "f" or not sizes.size:
        return 1.0
    typical = np.median(sizes[:: 1 + sizes.size // 10_000])
    return float(2 ** np.floor(np.log2(max(FINEST * typical, sizes.max() / 2**29))))
