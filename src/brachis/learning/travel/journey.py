"""A journey: a route, the least-cost steps along it, and the points that those come to."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from brachis.arrays import Array
from brachis.compiled.clock import Deadline
from brachis.curve import Curve
from brachis.learning.character.stance import level
from brachis.learning.regression.library import Library
from brachis.learning.segment import Knowledge
from brachis.learning.spaces.characters import SkeletonCharacter
from brachis.learning.travel.blending import SETTING_OFF, SLOWEST, blended, clock, timed
from brachis.learning.travel.carrier import carried, headings_of
from brachis.learning.travel.dodging import lifted, stooped
from brachis.learning.travel.ends import End
from brachis.learning.travel.footing import bent, planted, within_reach
from brachis.learning.travel.gait import gait_of
from brachis.learning.travel.graph import SNIPPET, Graph, graph_of, metric_of
from brachis.learning.travel.legs import smeared_contacts
from brachis.learning.travel.meeting import met
from brachis.learning.travel.posing import handle_of
from brachis.learning.travel.request import Request, routes_for
from brachis.learning.travel.routes import Route
from brachis.learning.travel.search import FEWEST, PITCH, Chain, Course, cheapest
from brachis.learning.travel.signals import smoothed

OFF_PACE = 0.25  # the log of a ratio of speeds that costs 1 in each snippet
FIRMED = 0.9  # of the recordings' contacts, that a blend of steps is given back
DAWDLE = 0.7  # of a stroll: an end that is slower does not set the pace
MIRRORED = 0.1  # what a mirror image costs, since a performer's left is not their right
CAREFUL, CARE = 0.6, 4.0  # how much longer a step over something takes, and frames to slow in
FARTHEST = 5.0  # statures that it may take to get from one action into another
CROSSING = 8.0  # what stepping over something costs
HURRIED = 1.1  # times as fast as recorded, from which there is less time for care
RETRIED = 3.0  # what a snippet costs for having been in a journey that failed

_graphs: WeakKeyDictionary[Library, Graph | None] = WeakKeyDictionary()


class Journey(NamedTuple):
    """Evenly timed points (T, P, 3), their contacts (T - 1, F), and the carrier's headings (T,).

    `own` (T,) is how much of the ends' own poses each frame has.
    `haste` is how many times faster than recorded it is played, or 0 if it is no recording.
    """

    points: Array
    contacts: Array
    headings: Array
    own: Array
    seconds: float
    haste: float


def graph_for(known: Knowledge) -> Graph | None:
    """A model's motion graph, built on first use. None if its recordings show no stepping."""
    space, library = known.space, known.library
    if library is None or not isinstance(space, SkeletonCharacter) or handle_of(space) is None:
        return None
    if library not in _graphs:
        gait = gait_of(space, library)
        _graphs[library] = graph_of(gait, metric_of(gait)) if gait else None
    return _graphs[library]


def journeys(graph: Graph, request: Request, deadline: Deadline) -> Iterator[Journey]:
    """The best first. Later ones turn more sharply, go round and not over, or take other steps."""
    tried, first = np.zeros(len(graph.nodes)), None
    for choices in routes_for(request, deadline):
        found = []
        for route in choices:
            deadline.check()
            course = course_of(graph, request, route)
            if chain := cheapest(graph, course, *costs_of(graph, request, route)):
                crossings = np.count_nonzero(np.diff(course.barred > 0, prepend=False)) / 2
                found.append((chain.cost + CROSSING * crossings, route, course, chain))
        for _, route, course, chain in sorted(found, key=lambda each: each[0]):
            first = first or (route, course, chain)
            yield _journey(graph, request, route, course, chain)
    while first:
        deadline.check()
        route, course, chain = first
        tried += RETRIED * (abs(graph.firsts[:, None] - graph.firsts[chain.nodes]) < SNIPPET).any(1)
        entering, playing, leaving = costs_of(graph, request, route)
        other = cheapest(graph, course, entering, playing + tried, leaving)
        if first := other and (route, course, other):
            yield _journey(graph, request, *first)


def replanted(graph: Graph, points: Array, seconds: float) -> Journey:
    """A motion (T, P, 3) that steps, but whose contacts are smeared, with its feet held still."""
    rate, speed = (len(points) - 1) / seconds, abs(np.diff(level(points[:, 0]))).sum() / seconds
    gait, share = graph.gait, FIRMED * graph.planted_share(speed)
    contacts = smeared_contacts(points[:, gait.feet], gait.standing, rate, share)
    headings = smoothed(np.unwrap(headings_of(points, gait.mean)), 0.2 * rate)
    held = within_reach(planted(points, contacts, headings, gait, None), points, gait)
    return Journey(
        bent(held, points, headings, gait), contacts, headings, np.ones(len(points)), seconds, 0.0
    )


def straight_on(graph: Graph, start: End, goal: End) -> complex | None:
    """The place ahead of `start` at which the pose of `goal` is cheapest to arrive in."""
    count, request = int(FARTHEST / PITCH) + 1, Request((start, goal))
    way = np.exp(1j * (start.heading + np.angle(start.pace + goal.pace + 1e-9)))
    places = start.place + way * np.linspace(0, FARTHEST, count)
    route = Route(places, np.full(count, start.heading), FARTHEST)
    course, costs = course_of(graph, request, route), costs_of(graph, request, route)
    chain = cheapest(graph, course, *costs, free=True)
    return chain and places[chain.marks[-1]]


def course_of(graph: Graph, request: Request, route: Route) -> Course:
    count = len(route.places)
    barred, ceiling, schedule = np.zeros(count), np.full(count, np.inf), np.full(count, np.nan)
    if terrain := request.terrain:
        barred, ceiling = terrain.along(route)
        ceiling -= terrain.headroom
    if seconds := _playing_time(graph, request, route):
        # The pace goes smoothly from the start's to the goal's, about the mean that is needed.
        mean, u = route.length / seconds, np.linspace(0, 1, 33)
        paces = np.array([[abs(end.pace) / mean or 1.0] for end in request.ends]).clip(0.3, 2.5)
        progress = Curve(np.array([0.0, 1.0]), np.array([[0.0], [1.0]]), paces).at(u)[:, 0]
        if request.passing:
            marks = [abs(route.places - place).argmin() for place, _ in request.passing]
            progress = np.maximum.accumulate(np.r_[0, marks, count - 1]) / (count - 1)
            u = np.array([0, *(share for _, share in request.passing), 1])
        schedule = seconds * np.interp(np.linspace(0, 1, count), progress, u)
    # From rest to rest, each foot needs a step of its own.
    fewest = FEWEST if all(end.rests for end in request.ends) else 1
    return Course(route.pitch, route.places, route.headings, barred, ceiling, schedule, fewest)


def costs_of(graph: Graph, request: Request, route: Route) -> tuple[Array, Array, Array]:
    """(N,) each: of beginning with a snippet, of playing it, and of ending with it."""
    (start, goal), firsts = request.ends, graph.firsts
    paces = [
        max(abs(end.pace), DAWDLE * graph.stroll) if end.pace else graph.stroll
        for end in request.ends
    ]
    if seconds := _playing_time(graph, request, route):
        paces.append(route.length / seconds)
    speeds = graph.speeds + 0.2 * graph.stroll
    paced = speeds.clip(min(paces) + 0.2 * graph.stroll, max(paces) + 0.2 * graph.stroll)
    playing = (np.log(speeds / paced) / OFF_PACE) ** 2 + graph.oddities
    playing += MIRRORED * (firsts >= len(graph.features) / 2)
    if request.variation is not None:
        runs = np.searchsorted(graph.gait.runs[:, 1], firsts)
        playing += np.random.default_rng(request.variation).exponential(1.0, runs.max() + 1)[runs]
    return start.costs(graph, firsts), playing, goal.costs(graph, firsts + SNIPPET)


def _playing_time(graph: Graph, request: Request, route: Route) -> float | None:
    """The seconds of recordings that fill the duration, beside any setting off and waiting."""
    if not (seconds := request.duration):
        return None
    if rests := sum(end.rests for end in request.ends):
        seconds = min(
            seconds - rests * SETTING_OFF / 2, SLOWEST * route.length / graph.stroll + 0.3
        )
    return max(seconds, request.duration / 2 if request.duration < 1 else 0.3)


def _journey(graph: Graph, request: Request, route: Route, course: Course, chain: Chain) -> Journey:
    gait, terrain, steps = graph.gait, request.terrain, blended(graph, chain, route.pitch)
    marks = np.arange(len(course.barred)) * route.pitch
    crossing = (abs(steps.distances[:, None] - marks[course.barred > 0]) < 0.15).any(axis=1)
    care, (start, goal) = CAREFUL * smoothed(crossing.astype(float), CARE), request.ends
    care[1:] *= smoothed(steps.contacts.max(axis=1), CARE) ** 2  # a flight takes the time it takes
    for share in 1.0, 0.5:
        frames, seconds, haste = clock(
            1 + share * care, (start.rests, goal.rests), request.duration
        )
        if haste < HURRIED:
            break
    (local, contacts, distances), own = met(
        timed(steps, frames), route, request.ends, seconds, gait
    )
    places, headings = route.at(distances)
    points = recorded = carried(local, places, headings)
    if terrain:
        low = stooped(local, distances, course.ceiling, route.pitch, gait)
        points = carried(low, places, headings)
    points = planted(points, contacts, headings, gait, terrain if crossing.any() else None)
    points = bent(within_reach(points, recorded, gait), recorded, headings, gait)
    if terrain:
        points, contacts = lifted(points, recorded, contacts, headings, gait, terrain)
    return Journey(points, contacts, headings, own, seconds, haste)
