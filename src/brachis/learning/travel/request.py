"""What a journey is asked to do, and the routes on which that might be done."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.clock import Deadline
from brachis.learning.travel.ends import End
from brachis.learning.travel.routes import Route, rounded, routes, spaced
from brachis.learning.travel.terrain import DEEPEST, STRIDE_ROOM, Terrain

DETOUR = 1.15  # times the shortest route: a longer one is only taken for its easier turns
SWAY = 0.04  # statures by which the root strays from its route in each step
GRAZE = 0.25  # statures at either end of a route, in which a wall may be close


class Request(NamedTuple):
    """From one end to the other, along a given `way` (N,) or else any.

    `passing` are places, each with the share of the duration at which to be nearest to it.
    """

    ends: tuple[End, End]
    duration: float | None = None
    way: Array | None = None
    terrain: Terrain | None = None
    variation: int | None = None
    tolerance: float = np.inf
    passing: Sequence[tuple[complex, float]] = ()


def routes_for(request: Request, deadline: Deadline) -> Iterator[list[Route]]:
    """Lists of routes, each to be tried if those before have failed."""
    (start, goal), terrain = request.ends, request.terrain
    if request.way is not None:
        found = list(routes(start, goal, rounded(request.way, request.tolerance)))
        line, most = spaced(request.way, SWAY), request.tolerance - SWAY
        near = [each for each in found if abs(each.places[:, None] - line).min(axis=1).max() < most]
        if not terrain or terrain.columns(line, SWAY)[1].min() + SWAY > terrain.stoop:
            yield from _easy_first(near or found[-1:])
        return
    direct = list(routes(start, goal))
    if not terrain:
        yield from _easy_first(direct)
        return
    if clear := [route for route in direct if _passes(terrain, route, freely=True)]:
        yield from _easy_first(clear)
    straight = [route for route in direct if not clear and _passes(terrain, route)][:1]
    for agile in True, False:
        if (way := terrain.way(start.place, goal.place, agile, deadline)) is None:
            break
        found = list(routes(start, goal, way))
        easy, rest = _easy_first(
            [route for route in found if _passes(terrain, route)] or found[-1:]
        )
        yield from (easy + straight * agile, rest)


def _easy_first(found: list[Route]) -> Iterator[list[Route]]:
    """The route with the easiest turns, unless others are much shorter; and then the rest."""
    shortest = min(route.length for route in found)
    count = 1 if found[0].length < DETOUR * shortest else len(found)
    yield from (found[:count], found[count:])


def _passes(terrain: Terrain, route: Route, freely: bool = False) -> bool:
    barred, ceiling = terrain.along(route)
    if freely:
        return not barred.any() and ceiling.min() > terrain.top
    if barred.max() > DEEPEST / 2 + STRIDE_ROOM:
        return False
    graze = int(GRAZE / route.pitch)
    return bool(ceiling[graze : len(ceiling) - graze].min(initial=np.inf) > terrain.stoop)
