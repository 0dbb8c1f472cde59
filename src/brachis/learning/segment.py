"""The motion between two neighbouring key poses."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.clock import Deadline
from brachis.curve import Curve
from brachis.learning.regression.candidates import candidates
from brachis.learning.regression.kriging import Neighbours
from brachis.learning.regression.library import Library
from brachis.learning.regression.request import Approaches, Request
from brachis.learning.regression.settings import Settings
from brachis.learning.spaces.space import Space
from brachis.solvers.geodesic.field import CostField
from brachis.solvers.geodesic.path import Geodesic, least_cost_path

KNOTS_A_TEMPO, FEWEST_KNOTS, MOST_KNOTS = 6, 13, 129
COVERED = 0.9  # weights that sum to this leave nothing to the geodesic
SLIGHT = 1e-3  # a share of the fallback that is not worth finding
WINDING = 1.3  # a motion's length over the distance between its ends
VARIETY = 0.7  # of the scatter among the windows
WARP = 0.05  # of the duration, where no window tells how motions vary
NUDGE = 1e-3  # of the duration, for a slope


class Knowledge(NamedTuple):
    """All that a model knows. A model of a given cost has no library."""

    field: CostField
    space: Space
    library: Library | None
    settings: Settings


class Segment:
    """An eased line, bent by the learned correction and, where that fades, as the fallback is.

    The fallback is the geodesic if the recordings bear that out, or else the shortest rigid motion.

    Args:
        ends, points: The two poses (2, D), and their points (2, P, A).
        duration: Seconds, or None to infer them.
        approaches: How the points move at each end, where that is known.
        random: Draws a plausible variation instead of the likeliest motion.

    Attributes:
        duration: As given, or inferred.
        distance: From the nearest recorded window, in the library's unit.
    """

    def __init__(
        self,
        known: Knowledge,
        ends: Array,
        points: Array,
        duration: float | None,
        approaches: Approaches = (None, None),
        random: np.random.Generator | None = None,
        deadline: Deadline | None = None,
    ) -> None:
        if deadline:
            deadline.check()
        self.known, self.ends, self.points, self.deadline = known, ends, points, deadline
        self.distance, self.fade = 0.0, np.ones((points.shape[1], 1))
        self.correction: Curve | None = None
        inferred = (
            self._correct(known.library, duration, approaches, random) if known.library else 0
        )
        self.duration = duration or (
            self.geodesic.duration if self.correction is None else inferred
        )
        self.warp = WARP * np.tanh(random.normal()) * (0.3 + self.fade.mean()) if random else 0.0

    @cached_property
    def geodesic(self) -> Geodesic:
        """Between the ends as they lie once placed at the origin."""
        first, last = self.known.space.placed(self.points)
        return least_cost_path(self.known.field, first, last, 2, self.deadline)

    def at(self, fractions: Array) -> Array:
        """The points (M, P, A) at `fractions` (M,), which begin with 0 and end with 1."""
        fractions = fractions + self.warp * np.sin(np.pi * fractions) ** 2
        known, (first, last) = self.known, self.points
        progress = known.settings.progress(fractions)
        motion = line = first + progress[:, None, None] * (last - first)
        if self.correction is not None and known.library:
            bend = self.correction.at(fractions).reshape(len(fractions), -1, first.shape[1])
            motion = line + known.library.moves(bend)
        if self.fade.max() > SLIGHT:
            if known.settings.geodesic:
                fallback = self.along_geodesic(fractions)
            else:
                fallback = known.space.swung(self.ends, progress)
            motion = motion + self.fade * (fallback - line)
        return motion

    def slopes(self) -> Array:
        """The points' velocities (2, P, A) at the two ends."""
        motion = self.at(np.array([0, NUDGE, 1 - NUDGE, 1]))
        return (motion[1::2] - motion[::2]) / (NUDGE * self.duration)

    def along_geodesic(self, fractions: Array) -> Array:
        """The geodesic's points (M, P, A), back where the request is."""
        centre, turn = self.known.space.placement(self.points)
        points = self.geodesic.at(fractions).reshape(-1, len(turn)) @ turn.T + centre
        return points.reshape(-1, *self.points.shape[1:])

    def _correct(
        self,
        library: Library,
        duration: float | None,
        approaches: Approaches,
        random: np.random.Generator | None,
    ) -> float:
        """Find the correction, and return the duration that it suggests."""
        settings, marks = self.known.settings, library.landmarks(self.points)
        first, last = (
            each and each._replace(velocities=library.reduce @ each.velocities)
            for each in approaches
        )
        request = Request(marks, duration, (first, last))
        windows, seconds, settings = candidates(library, settings, request)
        nearest = windows
        if np.array_equal(*self.ends):  # a hold, in which only the pose can be new
            nearest = library.windows(Request(marks, library.intervals.min()), settings)
        self.distance = float(np.sqrt(nearest.squares.min()))
        if not settings.correction:
            return seconds
        count = np.clip(KNOTS_A_TEMPO * seconds / library.tempo, FEWEST_KNOTS, MOST_KNOTS)
        knots = np.linspace(0, 1, int(count))
        neighbours = Neighbours(library, settings, request.lasting(seconds), windows, knots)
        weights = neighbours.weights(settings)
        covered = np.clip(weights.sum(axis=0) / COVERED, 0, 1)
        self.fade = 1 - np.resize(covered, len(marks[0]))[library.expand.argmax(axis=1), None]
        if random:
            weights = weights + covered * _contrast(weights.mean(axis=1), random)[:, None]
        bend = neighbours.bend(weights).reshape(len(knots), -1)
        self.correction = Curve(
            knots, bend, np.asarray(np.gradient(bend, knots[1], axis=0, edge_order=2))
        )
        unaided = library.tempo * max(WINDING * float(np.linalg.norm(marks[1] - marks[0])), 1)
        return float(seconds ** covered.mean() * unaided ** (1 - covered.mean()))


def _contrast(weights: Array, random: np.random.Generator) -> Array:
    """Random weights that sum to zero, and mix the windows with their own weighted covariance."""
    shares = np.sqrt(weights.clip(min=0)) + 1e-12
    shares /= shares.sum()
    draws = np.sqrt(shares) * random.normal(size=len(shares)).clip(-2, 2)
    return VARIETY * (draws - shares * draws.sum())
