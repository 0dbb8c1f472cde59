"""A chain of snippets as one motion: faded into each other, and timed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.easing import smoothstep
from brachis.learning.travel.graph import OVERLAP, SNIPPET, TURN, Graph
from brachis.learning.travel.search import Chain
from brachis.learning.travel.signals import RATE, resampled, smoothed

SETTING_OFF = 0.6  # seconds in which the clock gets going from rest, or stops
SURGE = 4.0  # frames over which a change of stride is spread
SLOWEST = 1.25  # times as long as recorded: with more time than that, a body that rests waits
FINE = 4  # samples a frame, of the clock


class Steps(NamedTuple):
    """A motion on a carrier: points (T, P, 3), contacts (T - 1, F), and distances (T,)."""

    points: Array
    contacts: Array
    distances: Array


def blended(graph: Graph, chain: Chain, pitch: float) -> Steps:
    """Each snippet under a raised cosine, so that those recorded in a row stay as they were."""
    gait, firsts = graph.gait, graph.firsts[chain.nodes]
    frames, count = gait.frames, SNIPPET * len(firsts) + 1
    runs = gait.runs[np.searchsorted(gait.runs[:, 1], firsts)]
    offsets = np.arange(-OVERLAP, SNIPPET + OVERLAP + 1)
    sources = (firsts[:, None] + offsets).clip(runs[:, :1], runs[:, 1:])
    targets = SNIPPET * np.arange(len(firsts))[:, None] + offsets + OVERLAP

    def faded(values: Array, late: float) -> Array:
        window = np.cos(np.pi / 2 * (offsets + late - SNIPPET / 2) / SNIPPET) ** 2
        weights = np.tile(window, (len(firsts), 1))
        total = np.zeros((count + 2 * OVERLAP, values[0, 0].size))
        shares = np.bincount(targets.ravel(), weights.ravel())
        for at, weight, value in zip(targets, weights, values, strict=True):
            total[at] += weight[:, None] * value.reshape(len(at), -1)
        return (total / shares[:, None].clip(1e-9))[OVERLAP:-OVERLAP].reshape(
            count, *values.shape[2:]
        )

    early = np.minimum(sources, runs[:, 1:] - 1)
    turns = TURN * (frames.headings[early + 1] - frames.headings[early])
    own = np.hypot(abs(frames.places[early + 1] - frames.places[early]), turns)
    lacking = pitch * np.diff(chain.marks) - own[:, OVERLAP : OVERLAP + SNIPPET].sum(axis=1)
    paces = smoothed(faded(own + lacking[:, None] / SNIPPET, 0.5)[:-1], SURGE).clip(min=1e-9)
    distances = np.append(0, paces.cumsum()) * pitch * chain.marks[-1] / paces.sum()
    contacts = faded(frames.contacts[sources], 0.5)[:-1]
    return Steps(faded(frames.points[sources], 0), contacts, distances)


def clock(
    slowness: Array, rests: tuple[bool, bool], duration: float | None
) -> tuple[Array, float, float]:
    """The frame to show at each even time, if each (T,) takes `slowness` times as long.

    Also the duration, and how many times faster than that the motion has to be played.
    """
    frames = np.arange(len(slowness))
    own = np.append(0, (slowness[1:] + slowness[:-1]).cumsum()) / (2 * RATE)
    ramp = min(SETTING_OFF, 2 * own[-1] / max(sum(rests), 1))
    natural = own[-1] + sum(rests) * ramp / 2
    seconds = duration or max(round(natural * RATE), 4) / RATE
    moving = min(seconds, SLOWEST * natural) if any(rests) else seconds
    count = max(round(seconds * RATE), 4)
    times = (np.arange(FINE * count) + 0.5) * seconds / (FINE * count)
    times = (times - (0 if rests[1] else seconds - moving)) * natural / moving
    rates = np.ones(len(times))
    for rest, since in zip(rests, (times, natural - times), strict=True):
        u = (since / ramp).clip(0, 1)
        rates *= smoothstep(u) if rest else 1
    played = np.append(0, rates.cumsum())[::FINE]
    return np.interp(played * own[-1] / played[-1], own, frames), seconds, natural / moving


def timed(steps: Steps, frames: Array) -> Steps:
    """`steps` at fractional `frames`. While the clock stands, so do the feet."""
    middles = ((frames[1:] + frames[:-1]) / 2 - 0.5).clip(0, len(steps.contacts) - 1)
    contacts = [np.interp(middles, np.arange(len(each)), each) for each in steps.contacts.T]
    return Steps(
        resampled(steps.points, frames),
        np.where(np.diff(frames)[:, None] < 0.02, 1.0, np.transpose(contacts)),
        resampled(steps.distances, frames).clip(0, steps.distances[-1]),
    )
