"""A motion graph: short snippets of a gait, and what it costs to follow one with another."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.learning.travel.carrier import carried, seen_from
from brachis.learning.travel.gait import Gait
from brachis.learning.travel.legs import LOW
from brachis.learning.travel.signals import RATE

SNIPPET, OVERLAP = 8, 4  # frames: about half a step, and how far it fades into its neighbours
APART = 2  # frames between the beginnings of snippets
TURN = 0.25  # statures of travel that turning by a radian counts as
CREEP = 0.02  # statures: a snippet that gets less far is standing
MISFIT = 0.04  # statures between two poses, as a weighted root mean square, that cost 1
AHEAD = 0.1  # seconds: velocities count as the distance that they cover in this time
CUT = 0.5  # what any cut costs, so that a recording is followed while it serves
ODD = 0.5  # times the log of how far a snippet is from other kinds, over the usual
COMPONENTS = 20  # of poses and of velocities
STROLL = 0.25  # the share of the recorded distance that was covered more slowly than a stroll
KINDS, CELLS = 32, 96
SAMPLES, ROWS_AT_ONCE = 2000, 1024

# What the search needs of a snippet. Its `move` is forward, leftward and round. `prints` are the
# rearmost and foremost planted points at its beginning, middle and end, or NaN in flight.
NODE = np.dtype(
    [
        ("move", "f4", 3),
        ("length", "f4"),
        ("prints", "f4", (3, 2)),
        ("top", "f4"),
        ("cell", "i4"),
    ],
    align=True,
)


class Metric(NamedTuple):
    """Projections (3P, C) of poses and of velocities, in which distances are roots of costs."""

    poses: Array
    velocities: Array

    def features(self, points: Array, velocities: Array) -> Array:
        """(n, P, 3) each, to (n, 2C)."""
        pairs = zip((points, velocities), self, strict=True)
        return np.hstack([each.reshape(len(each), -1) @ onto for each, onto in pairs])


@dataclass(frozen=True, eq=False)
class Graph:
    """N snippets, each with a way on into every kind of motion: each pace, turn and style.

    Attributes:
        firsts: (N,), each one's first frame in the gait.
        features: (n, 2C), of every frame of the gait.
        successors, costs: (N, K).
    """

    gait: Gait
    metric: Metric
    features: Array
    firsts: Array
    nodes: Array
    successors: Array
    costs: Array

    @cached_property
    def speeds(self) -> Array:
        """(N,) statures a second."""
        return np.hypot(*self.nodes["move"].T[:2]) * RATE / SNIPPET

    @cached_property
    def stroll(self) -> float:
        """The speed at which to go if nothing says otherwise."""
        return float(np.quantile(self.speeds, STROLL, weights=self.speeds, method="inverted_cdf"))

    @cached_property
    def oddities(self) -> Array:
        """(N,), what each costs for being unlike the rest: a stumble, or a glitch of tracking."""
        nearest = np.partition(self.costs, 3, axis=1)[:, 3]
        return ODD * np.log1p(nearest / np.median(nearest))

    def planted_share(self, speed: float) -> float:
        """In how much of the recordings near this speed some point of a foot is planted."""
        apart = abs(self.speeds - speed)
        near = self.firsts[apart <= max(np.quantile(apart, 0.05), 0.1 * speed)]
        contacts = self.gait.frames.contacts[near[:, None] + np.arange(SNIPPET)]
        return float((contacts.max(axis=-1) > 0.75).mean())


def metric_of(gait: Gait) -> Metric:
    """Principal components, with each point weighted by its share of the body."""
    scales, found = np.repeat(np.sqrt(gait.weights), 3) / MISFIT, []
    for values, gain in (gait.frames.points, 1.0), (gait.frames.velocities, AHEAD):
        some = values[:: 1 + len(values) // SAMPLES].reshape(-1, len(scales)) * scales
        axes = np.linalg.eigh(np.cov(some.T))[1][:, -COMPONENTS:]
        found.append((gain * scales[:, None] * axes).astype(np.float32))
    return Metric(*found)


def graph_of(gait: Gait, metric: Metric) -> Graph | None:
    """None if too little of the gait moves."""
    frames = gait.frames
    firsts = np.concatenate(
        [np.arange(a + OVERLAP - 1, b - SNIPPET - OVERLAP + 2, APART) for a, b in gait.runs]
    )
    nodes = _nodes(gait, firsts)
    # On a platform or a stair, its feet never come near the floor.
    lowest = (frames.points[:, gait.feet, 2] - gait.standing).min(axis=1)
    lowest = lowest[firsts[:, None] + np.arange(1 - OVERLAP, SNIPPET + OVERLAP)].min(axis=1)
    kept = (nodes["length"] > CREEP) & (abs(lowest) < LOW / 2)
    firsts, nodes = firsts[kept], nodes[kept]
    if len(firsts) < KINDS:
        return None
    features = metric.features(frames.points, frames.velocities)
    centred = features - features.mean(axis=0)
    nodes["cell"] = _labels(centred[firsts + SNIPPET], CELLS)
    kinds = _labels(_kinds(gait, centred[:, : metric.poses.shape[1]], firsts, nodes), KINDS)
    order = kinds.argsort(kind="stable")
    firsts, nodes = firsts[order], nodes[order]
    successors, costs = _nearest(centred[firsts + SNIPPET], centred[firsts], np.bincount(kinds))
    costs += CUT * (firsts[successors] != firsts[:, None] + SNIPPET)
    return Graph(gait, metric, features, firsts, nodes, successors, costs)


def _nodes(gait: Gait, firsts: Array) -> Array:
    points, _, places, headings, contacts = gait.frames
    nodes, lasts = np.zeros(len(firsts), NODE), firsts + SNIPPET
    move = (places[lasts] - places[firsts]) * np.exp(-0.5j * (headings[firsts] + headings[lasts]))
    turn = headings[lasts] - headings[firsts]
    nodes["move"] = np.column_stack([move.real, move.imag, turn])
    nodes["length"] = np.hypot(abs(move), TURN * turn)
    nodes["top"] = points[firsts + SNIPPET // 2, :, 2].max(axis=1)
    for slot, at in enumerate((firsts, firsts + SNIPPET // 2, lasts)):
        feet = carried(points[at][:, gait.feet], places[at], headings[at])
        ahead = seen_from(feet, places[firsts], headings[firsts])[..., 0]
        down = np.zeros(ahead.shape, bool)
        for leg in gait.legs:
            down[:, leg.soles] = contacts[at][:, leg.soles].max(axis=1, keepdims=True) > 0.5
        ahead[~down] = np.nan
        nodes["prints"][:, slot, 0] = np.fmin.reduce(ahead, axis=1)
        nodes["prints"][:, slot, 1] = np.fmax.reduce(ahead, axis=1)
    return nodes


def _kinds(gait: Gait, poses: Array, firsts: Array, nodes: Array) -> Array:
    """What does not change with the phase of a step: the mean pose, the pace and the turn."""
    runs = gait.runs[np.searchsorted(gait.runs[:, 1], firsts)]
    early = np.maximum(firsts - int(RATE) // 2, runs[:, 0])
    late = np.minimum(early + int(RATE), runs[:, 1])
    sums = poses.cumsum(axis=0, dtype=float)
    moves = nodes["move"] * (1, 1, TURN) / MISFIT
    return np.hstack([(sums[late] - sums[early]) / (late - early)[:, None], moves])


def _labels(rows: Array, count: int) -> Array:
    """Clusters that follow the bulk of the rows, by k-means from evenly spread ones."""
    some = rows[:: 1 + len(rows) // SAMPLES].astype(np.float32)
    centres = some[np.linspace(0, len(some) - 1, min(count, len(some))).astype(int)]
    for own in (*[some] * 4, rows):
        nearest = (np.square(centres).sum(axis=1) - 2 * own @ centres.T).argmin(axis=1)
        labels = np.unique(nearest, return_inverse=True)[1]
        if own is some:
            members = (labels == np.arange(labels.max() + 1)[:, None]).astype(np.float32)
            centres = members @ some / members.sum(axis=1, keepdims=True)
    return labels


def _nearest(exits: Array, entries: Array, counts: Array) -> tuple[Array, Array]:
    """For each exit, the nearest entry in each block of `counts`, and its squared distance."""
    stops = counts.cumsum()
    successors = np.empty((len(exits), len(counts)), np.int32)
    probes = np.column_stack([exits, np.ones(len(exits), np.float32)])
    targets = np.column_stack([-2 * entries, np.square(entries).sum(axis=1)])
    for kind, (first, stop) in enumerate(zip(stops - counts, stops, strict=True)):
        for at in range(0, len(exits), ROWS_AT_ONCE):
            rows = slice(at, at + ROWS_AT_ONCE)
            successors[rows, kind] = first + (probes[rows] @ targets[first:stop].T).argmin(axis=1)
    costs = [np.square(exits - entries[column]).sum(axis=1) for column in successors.T]
    return successors, np.column_stack(costs)
