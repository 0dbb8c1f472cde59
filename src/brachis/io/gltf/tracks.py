"""An animation's keyframes, and the frames at which it is sampled."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from brachis.arrays import Array
from brachis.easing import smoothstep
from brachis.errors import InputError
from brachis.io.gltf.document import Document, intact
from brachis.io.source import check_size
from brachis.kinematics import euler

WIDTHS = {"translation": 3, "rotation": 4, "scale": 3}
USUAL_RATES = (30, 24, 25, 60, 50, 120, 30_000 / 1001, 24_000 / 1001, 60_000 / 1001)
SLOWEST_RATE = 10  # keys further apart than this were set by hand, and are not frames
ROUNDING = 2e-7  # of a time, which is a 32-bit number
PRINTED = 2e-5  # seconds by which exporters that pass through text miss a frame


@dataclass(frozen=True, eq=False)
class Track:
    """One property's keys: `times` (K,) and `values` (K, W), with `tangents` (K, 2, W) if cubic."""

    times: Array
    values: Array
    interpolation: str
    tangents: Array | None
    is_rotation: bool

    def at(self, times: Array) -> Array:
        """Values (T, W) as the specification's appendix C defines them. The ends hold beyond."""
        slack = _slack(times)
        if len(times) == len(self.times) and (abs(times - self.times) <= slack).all():
            return self._unit(self.values)
        before = (np.searchsorted(self.times, times + slack, side="right") - 1).clip(0)
        if self.interpolation == "STEP" or len(self.times) == 1:
            return self._unit(self.values[before])
        after = np.minimum(before + 1, len(self.times) - 1)
        span = (self.times[after] - self.times[before])[:, None]
        u = ((times - self.times[before])[:, None] / np.where(span, span, np.inf)).clip(0, 1)
        first, second = self.values[before], self.values[after]
        if self.tangents is not None:
            leaving, arriving = self.tangents[before, 1], self.tangents[after, 0]
            bend = span * u * (1 - u) * ((1 - u) * leaving - u * arriving)
            return self._unit(first + smoothstep(u) * (second - first) + bend)
        if self.is_rotation:
            return euler.slerp(self._unit(first), self._unit(second), u)
        return first + u * (second - first)

    def strays(self, rest: Array) -> float:
        """About how far it gets from `rest` (W,), in any component."""
        away = abs(self.values - rest).max()
        if self.is_rotation:
            away = min(away, abs(self.values + rest).max())
        if self.tangents is not None and len(self.times) > 1:
            away += abs(self.tangents).max() * np.diff(self.times).max() / 4
        return float(away)

    def _unit(self, values: Array) -> Array:
        if not self.is_rotation:
            return values
        sizes = np.sqrt(np.einsum("tk,tk->t", values, values))[:, None]
        if not sizes.all():
            raise InputError("An animation has a rotation that is all zeros.")
        return values / sizes


class Animation:
    """One of a file's animations.

    Attributes:
        targets: The channel for each (node, path) of a translation, rotation or scale.
    """

    def __init__(self, document: Document, index: int) -> None:
        self.document, self.index, self.json = document, index, document.get("animations", index)
        self.targets: dict[tuple[int, str], dict[str, Any]] = {}
        self._times: dict[int, Array] = {}
        with intact(f"Animation {index}"):
            for channel in self.json["channels"]:
                target = channel["target"]
                if "node" in target and target["path"] in WIDTHS:
                    self.targets[document.index("nodes", target["node"]), target["path"]] = channel

    def sampler(self, channel: dict[str, Any]) -> dict[str, Any]:
        index, samplers = channel["sampler"], self.json["samplers"]
        if not 0 <= index < len(samplers):
            raise IndexError(f"it has no sampler {index}")
        return samplers[index]

    def times(self, channel: dict[str, Any]) -> Array:
        """The times (K,) of a channel's keys."""
        with intact(f"Animation {self.index}"):
            accessor = self.sampler(channel)["input"]
            if accessor not in self._times:
                times = self.document.array(accessor).ravel().astype(float)
                if not np.isfinite(times).all() or (times[1:] < times[:-1]).any():
                    raise ValueError(f"the times in accessor {accessor} do not increase")
                self._times[accessor] = times
            return self._times[accessor]

    def track(self, channel: dict[str, Any]) -> Track:
        times = self.times(channel)
        with intact(f"Animation {self.index}"):
            sampler, target = self.sampler(channel), channel["target"]
            way = sampler.get("interpolation", "LINEAR")
            each = {"STEP": 1, "LINEAR": 1, "CUBICSPLINE": 3}[way]
            values = self.document.array(sampler["output"]).astype(float)
            width = WIDTHS.get(target["path"], max(values.size // (each * len(times)), 1))
            if values.size != each * len(times) * width:
                raise ValueError(f"accessor {sampler['output']} has not one value for each key")
            if not np.isfinite(values).all():
                raise ValueError(f"accessor {sampler['output']} holds NaN or infinity")
            values = values.reshape(len(times), each, width)
            pointed = target.get("extensions", {}).get("KHR_animation_pointer", {})
            turns = width == 4 and pointed.get("pointer", target["path"]).endswith("rotation")
        return Track(times, values[:, each // 2], way, values[:, ::2] if each > 1 else None, turns)


def frames(keys: Iterable[Array], columns: int) -> tuple[Array, float | None]:
    """Times (T,) that include all the `keys` and lie at most a frame apart, and their rate if any.

    glTF states no rate. It is that of the closest keys, or else the first usual one that fits.
    """
    times = np.unique(np.concatenate(list({id(each): each for each in keys}.values())))
    times = times[np.diff(times, prepend=-np.inf) > _slack(times)]
    if len(times) == 1:
        return times, None
    elapsed, steps = times - times[0], np.diff(times)
    closest = steps[steps < 1.25 * steps.min()].mean()
    own = np.rint(elapsed[-1] / closest) / elapsed[-1]
    # Two keys that nearly coincide make a jump, and say nothing of the rate.
    is_baked = own > 0.999 * SLOWEST_RATE and closest > np.median(steps) / 8
    owns = [np.rint(own), np.rint(own * 1.001) / 1.001, own] if is_baked else []
    for rate in map(float, [*owns, *USUAL_RATES]):
        if (abs(elapsed - np.rint(elapsed * rate) / rate) <= _slack(times)).all():
            check_size(count := round(elapsed[-1] * rate) + 1, columns)
            first = np.rint(times[0] * rate)
            on_frame = abs(times[0] - first / rate) <= _slack(times[0])
            return ((first if on_frame else times[0] * rate) + np.arange(count)) / rate, rate
    parts = np.rint(steps * USUAL_RATES[0]).clip(1)
    check_size(count := int(parts.sum()) + 1, columns)
    return np.interp(np.arange(count), np.append(0, parts.cumsum()), times), None


def _slack(times: Any) -> Any:
    return PRINTED + ROUNDING * abs(times)
