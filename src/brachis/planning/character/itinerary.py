"""A character's problem as journeys from key to key, and those as poses."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count, islice, pairwise
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.learning.character.feet import PINNED, Pins
from brachis.learning.character.pinning import hold
from brachis.learning.character.rig import ancestry
from brachis.learning.character.stance import level
from brachis.learning.travel.ends import End, end_of
from brachis.learning.travel.journey import Journey, journeys, replanted
from brachis.learning.travel.legs import contacts_in
from brachis.learning.travel.posing import carried_between, posed
from brachis.learning.travel.signals import RATE, frames_in
from brachis.planning.character.stops import Stops
from brachis.spline import Path, even_moments

STAYS, TURNS = 0.04, 0.3  # statures and radians, within which two poses at rest need no step
FAMILIAR = 25.0  # the cost of meeting an end at which its novelty is 1
HURRY = 1.2  # how much faster than its own pace a leg may go, if no duration is given
REACHING = 0.4  # seconds: half of the time in which a limb reaches for its place


class Motion(NamedTuple):
    """Evenly timed poses (T, D), with the contacts (T - 1, F) and places (T, F, 3) of their feet.

    Attributes:
        sound: (K, D), poses that are known not to contort.
        haste: How many times as fast as recorded it is, or 0 if it was not searched for.
    """

    poses: Array
    seconds: float
    contacts: Array
    soles: Array
    novelty: float
    sound: Array
    haste: float = 0.0


def searched(stops: Stops) -> Iterator[Motion]:
    """Journeys through all the stops, the likeliest first."""
    duration, shares = stops.task.problem.duration, np.diff(stops.moments)
    if len(shares) == 1:
        yield from _legs(stops, 0, stops.ends[0], duration)
        return
    if duration is None:
        firsts = [next(_legs(stops, k, stops.ends[k], None), None) for k in range(len(shares))]
        if len(natural := np.array([each.seconds for each in firsts if each])) < len(shares):
            return
        duration = round(RATE * max(natural.sum(), (natural / shares).max() / HURRY)) / RATE
    for attempt in count():
        parts, start, more = [], stops.ends[0], False
        for k, share in enumerate(shares):
            if not (found := list(islice(_legs(stops, k, start, share * duration), attempt + 1))):
                return
            parts.append(part := found[-1])
            more |= len(found) > attempt
            before, last = stops.task.figure.points(part.poses[-2:])
            rates = (last - before) * (len(part.poses) - 1) / part.seconds
            start = end_of(stops.graph, stops.points[k + 1], rates)
        if not more:
            return
        yield _joined(stops, parts, duration)


def as_it_is(stops: Stops, poses: Array, seconds: float, novelty: float) -> Motion:
    """The regression's poses (T, D), with whatever contacts they have."""
    gait = stops.graph.gait
    soles = stops.task.figure.points(poses)[:, gait.feet]
    contacts = contacts_in(soles, gait.standing, (len(poses) - 1) / seconds)
    return Motion(poses, seconds, contacts, soles, novelty, poses)


def made_firm(stops: Stops, own: Motion) -> Motion:
    """The regression's motion, with its smeared contacts made firm."""
    journey = replanted(stops.graph, stops.task.figure.points(own.poses), own.seconds)
    return _posed(stops, journey, own.poses, (0.0, 1.0), own.novelty, own.poses)


def _legs(stops: Stops, leg: int, start: End, duration: float | None) -> Iterator[Motion]:
    task, graph, ends = stops.task, stops.graph, stops.poses[leg : leg + 2]
    request, goal = stops.request(leg, start, duration), stops.ends[leg + 1]
    near = abs(goal.place - start.place) < STAYS and request.way is None
    near = near and abs(np.angle(np.exp(1j * (goal.heading - start.heading)))) < TURNS
    if near and ((start.rests and goal.rests) or np.array_equal(*ends)):
        seconds = duration or task.model.between(ends, steps=2).duration
        steps, deadline = len(frames_in(seconds)), task.run.deadline
        found = task.model.between(ends, steps=steps, duration=seconds, deadline=deadline)
        yield as_it_is(stops, found.positions, seconds, found.novelty)
        return
    misfit = max(end.costs(graph, graph.firsts).min() for end in request.ends)
    novelty, sound = float(np.sqrt(misfit / FAMILIAR)), task.space.ik.slerp(ends, even_moments(5))
    for journey in journeys(graph, request, task.run.deadline):
        places = level(journey.points[:, 0]) * task.space.feet.height
        prior = carried_between(task.space, ends, journey.headings, places, journey.own)
        span = stops.moments[leg], stops.moments[leg + 1]
        yield _posed(stops, journey, prior, span, novelty, sound)


def _posed(
    stops: Stops,
    journey: Journey,
    prior: Array,
    span: tuple[float, float],
    novelty: float,
    sound: Array,
) -> Motion:
    task, gait, points = stops.task, stops.graph.gait, journey.points.copy()
    weights, space = np.ones(points.shape[:2]), task.space
    for leg in gait.legs:
        weights[:, leg.foot] = PINNED / len(leg.foot)
    if holds := [each.within(span[0], span[1] - span[0]) for each in stops.holds if each.point]:
        none, moments = np.zeros(0, int), even_moments(len(points))
        pins = hold(
            points, Pins(none, weights[:, none]), holds, moments, journey.seconds / REACHING
        )
        for point in pins.points:  # a hand takes its fingers along, and its elbow half way
            shares = ancestry(gait.parents)[:, point] + 0.0
            shares[point], shares[gait.parents[point]] = 0, 0.5
            points += shares[:, None] * (points - journey.points)[:, point, None]
        weights[:, pins.points] = np.maximum(weights[:, pins.points], pins.weights)
    ranges = task.ranges(np.vstack([task.given, sound]))
    bounds = np.array([ranges.lower, ranges.upper]) if ranges else None
    poses = posed(space, points * space.feet.height, weights, prior, bounds)
    soles = points[:, gait.feet]
    return Motion(poses, journey.seconds, journey.contacts, soles, novelty, sound, journey.haste)


def _joined(stops: Stops, parts: list[Motion], seconds: float) -> Motion:
    moments = frames_in(seconds)
    owners, middles = (
        np.searchsorted(stops.moments[1:-1], moments),
        (moments[1:] + moments[:-1]) / 2,
    )
    poses, soles, contacts = [], [], np.empty((len(middles), parts[0].contacts.shape[1]))
    for k, (part, span) in enumerate(zip(parts, pairwise(stops.moments), strict=True)):
        own = np.interp(moments[owners == k], span, (0, 1))
        poses.append(Path.through(part.poses).at(own))
        soles.append(Path.through(part.soles.reshape(len(part.soles), -1)).at(own))
        within = (middles >= span[0]) & (middles <= span[1])
        frames = np.interp(middles[within], span, (-0.5, len(part.contacts) - 0.5))
        sides = np.array([np.floor(frames), np.ceil(frames)], int)
        contacts[within] = part.contacts[sides.clip(0, len(part.contacts) - 1)].min(axis=0)
    return Motion(
        stops.task.space.body.continued(np.concatenate(poses), stops.poses[0]),
        seconds,
        contacts,
        np.concatenate(soles).reshape(len(moments), -1, 3),
        max(part.novelty for part in parts),
        np.concatenate([part.sound for part in parts]),
        max(part.haste for part in parts),
    )
