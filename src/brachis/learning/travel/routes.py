"""Ways over the floor, with the heading at each place."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.easing import smootherstep, smoothstep
from brachis.kinematics.euler import wrapped
from brachis.learning.travel.ends import End
from brachis.learning.travel.graph import TURN
from brachis.learning.travel.search import PITCH
from brachis.learning.travel.signals import resampled, smoothed

TIGHTEST = 0.1  # statures: the radius of an easy turn from rest
SIDEWAYS = 1.0  # statures a second squared, in an easy turn
SHARPER = (1.0, 0.45, 0.2)  # shares of an easy turn's radius, which are tried in turn
# Statures within which a body may also go straight there, whichever way it faces; and from rest.
NEAR, SHUFFLE = 2.0, 0.5
LEADS = np.array([0.4, 0.8, 1.4, 2.2, 3.2])  # radii along a way at which a turn may join it
CORNERS = (0.4, 0.28, 0.2, 0.12)  # statures over which a given way's corners may be rounded
FEWEST_MARKS = 13
ROUNDING = 0.08  # statures over which the curvature changes
SLIP = 0.6  # statures in which a body that moved sideways comes to face its way


class Route(NamedTuple):
    """Places and headings (B + 1,) at even distances, in which turning counts as travel too."""

    places: Array
    headings: Array
    length: float

    @property
    def pitch(self) -> float:
        return self.length / (len(self.places) - 1)

    def at(self, distances: Array) -> tuple[Array, Array]:
        marks = distances / self.pitch
        return resampled(self.places, marks), resampled(self.headings, marks)


def routes(start: End, goal: End, way: Array | None = None) -> Iterator[Route]:
    """Smooth routes that turn ever more sharply at the ends, and between them keep to `way`."""
    ends, distance = (start, goal), abs(goal.place - start.place)
    bearings = [end.heading + np.angle(end.pace + 1e-9) for end in ends]
    last_length = np.inf
    for share in SHARPER:
        first, last = (share * max(abs(end.pace) ** 2 / SIDEWAYS, TIGHTEST) for end in ends)
        stops = (start.place, bearings[0], first), (goal.place, bearings[1], last)
        route = _facing(_turns(*stops) if way is None else _joining(way, *stops), start, goal)
        if abs(route.length - last_length) > PITCH / 10:  # or it has no turn to sharpen
            yield route
        last_length = route.length
    if way is None and distance < (SHUFFLE if start.rests or goal.rests else NEAR):
        u = np.linspace(0, 1, 64)
        leaving, arriving = (
            np.exp(1j * bearing) * distance if abs(end.pace) else goal.place - start.place
            for end, bearing in zip(ends, bearings, strict=True)
        )
        places = start.place + (goal.place - start.place) * smoothstep(u)
        places += u * (1 - u) * ((1 - u) * leaving - u * arriving)
        yield _evenly(places, start.heading + u * wrapped(np.array(goal.heading - start.heading)))


def distances_along(places: Array) -> Array:
    return np.append(0, abs(np.diff(places)).cumsum())


def spaced(places: Array, pitch: float) -> Array:
    """The polyline through `places`, at even distances of at most `pitch`."""
    along = distances_along(places)
    return np.interp(np.linspace(0, along[-1], int(along[-1] / pitch) + 4), along, places)


Stop = tuple[complex, float, float]  # a place, a direction, and the radius of turns there


def _turns(first: Stop, last: Stop) -> Array:
    """Dubins's shortest way: an arc, a straight line, and an arc."""
    (start, leaving, early), (goal, arriving, late), found = first, last, []
    for one, other in product((1, -1), repeat=2):
        centres = start + 1j * one * early * np.exp(1j * leaving)
        between = goal + 1j * other * late * np.exp(1j * arriving) - centres
        offset = other * late - one * early
        if abs(between) < abs(offset):
            continue
        course = np.angle(between) - np.arcsin(offset / (abs(between) + 1e-12))
        # A turn that is a hair the wrong way is no reason to go full circle.
        sweeps = [
            side * ((side * angle + 1e-3) % (2 * np.pi) - 1e-3)
            for side, angle in ((one, course - leaving), (other, arriving - course))
        ]
        u = np.linspace(0, 1, 64)
        arcs = (
            centres - 1j * one * early * np.exp(1j * (leaving + u * sweeps[0])),
            centres + between - 1j * other * late * np.exp(1j * (course + u * sweeps[1])),
        )
        found.append(np.concatenate(arcs))
    if not found:  # each circle lies within the other end's
        return _turns((start, leaving, min(early, late)), (goal, arriving, min(early, late)))
    return min(found, key=lambda places: distances_along(places)[-1])


def _joining(way: Array, first: Stop, last: Stop) -> Array:
    way = spaced(way, PITCH)
    along, directions = distances_along(way), np.angle(np.gradient(way))
    ends = []
    for (place, bearing, radius), sign in (first, 1), (last, -1):
        # The goal's turn is found backwards. Each joins as soon as it can without a loop.
        own, ahead, turn = way[::sign], directions[::sign], np.pi * (sign < 0)
        marks = np.searchsorted(along, np.minimum(radius * LEADS, along[-1] / 2 - PITCH)).clip(1)
        turns = [
            _turns((place, bearing + turn, radius), (own[mark], ahead[mark] + turn, radius))
            for mark in marks
        ]
        best = np.argmin([distances_along(each)[-1] for each in turns] - 0.9 * along[marks])
        ends.append((turns[best][::sign], marks[best]))
    (leaving, on), (arriving, off) = ends
    return np.concatenate([leaving, way[on : len(way) - off], arriving])


def rounded(way: Array, tolerance: float) -> Array:
    """The polyline `way`, with corners as round as a share of `tolerance` allows."""
    fine = spaced(way, PITCH)
    for width in CORNERS:
        smooth = smoothed(fine, min(width / PITCH, len(fine) / 4), trend=True)
        if abs(smooth - fine).max() < tolerance / 2:
            return smooth
    return fine


def _facing(places: Array, start: End, goal: End) -> Route:
    """The route along `places` that faces its way, but for what the ends ask."""
    places = spaced(places, PITCH / 2)
    along = distances_along(places)
    headings = np.unwrap(np.angle(np.gradient(places)))
    headings += 2 * np.pi * np.round((start.heading - headings[0]) / (2 * np.pi))
    reach = min(SLIP, along[-1]) + 1e-9
    for end, at, apart in (start, 0, along), (goal, -1, along[-1] - along):
        headings += wrapped(end.heading - headings[at]) * smootherstep(1 - apart / reach)
    route = _evenly(places, headings)
    width = ROUNDING / route.pitch
    return _evenly(*(smoothed(each, min(width, len(each) / 4), trend=True) for each in route[:2]))


def _evenly(places: Array, headings: Array) -> Route:
    along = np.append(0, np.hypot(abs(np.diff(places)), TURN * np.diff(headings)).cumsum())
    marks = np.linspace(0, along[-1], max(int(along[-1] / PITCH) + 3, FEWEST_MARKS))
    return Route(np.interp(marks, along, places), np.interp(marks, along, headings), along[-1])
