"""First guesses from the tree search, a leg for each stretch with the same constraints."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from brachis.arrays import Array
from brachis.errors import ConstraintError, Reason
from brachis.planning.ends import poses_on, sampling_box
from brachis.planning.request import Request
from brachis.solvers.band import easing
from brachis.solvers.edges import Edges, lengths_along, shorten, spaced_along
from brachis.solvers.tree_search import search

STRIDE = 0.8
CHECKS_A_METRE = 8.0
SHORTCUTS = 6  # tries, and one more for each corner
ROUNDS = 100_000
PROVE_EDGES = 2.5  # the caution beyond which sampling edges has evidently missed something thin


def key_poses(request: Request, near: Array) -> dict[float, Array]:
    """A free pose for each moment at which the constraints change, close to the path `near`."""
    keys, nonlinear = dict(request.keys), request.nonlinear
    for moment in nonlinear.instants + nonlinear.borders if nonlinear else ():
        if nonlinear and moment not in keys:
            poses, free = poses_on(
                request, nonlinear, moment, near[round(moment * (len(near) - 1))]
            )
            if free.any() or (len(poses) and request.deadline.passed()):
                keys[moment] = poses[free.argmax()]
            elif not request.deadline.passed():
                raise _conflict(request, nonlinear.labels_at(moment), moment, poses)
    return dict(sorted(keys.items()))


def _conflict(request: Request, labels: list[str], moment: float, poses: Array) -> ConstraintError:
    contact = (
        request.surroundings.contact(poses[0]) if len(poses) and request.surroundings else None
    )
    obstacle = f" without {contact.link} touching {contact.obstacle}" if contact else ""
    return ConstraintError(
        f"At {moment:g} of the duration, no pose was found that meets "
        f"{' and '.join(labels)}{obstacle}.",
        Reason.UNREACHABLE if len(labels) == 1 else Reason.CONSTRAINTS_CONFLICT,
        link=contact.link if contact else None,
        obstacle=contact.obstacle if contact else None,
        constraint=labels[-1],
        time=moment,
    )


def tree_guess(
    request: Request,
    ends: Array,
    keys: dict[float, Array],
    mean: Array,
    caution: float,
) -> Array | None:
    """A path like `mean` (T, D), from `ends[0]` through `keys` to another end, if one is found."""
    surroundings = request.surroundings
    if surroundings is None:
        return None
    manifold = request.nonlinear.manifold if request.nonlinear else None
    stride = STRIDE / caution**0.5
    weights = surroundings.weights
    lower, upper = sampling_box(request, ends, caution**0.5)
    density = surroundings.levers * (CHECKS_A_METRE * caution)
    steps = len(mean)
    origin, along, legs = ends[:1], easing(steps), []
    if request.linear and not keys and (lengths := lengths_along(mean))[-1] > 0:
        along = lengths / lengths[-1]  # it pauses where the mean does
    for first, last in pairwise([0.0, *keys, 1.0]):
        edges = Edges(
            lower, upper, density, weights, stride, (first + last) / 2, caution > PROVE_EDGES
        )
        targets = np.vstack([origin, keys.get(last, ends[1:])]) if keys else ends
        corners = search(
            surroundings.world,
            manifold,
            edges,
            targets,
            request.state,
            request.deadline,
            int(ROUNDS * caution**2),
        )
        if corners is None:
            return None
        corners = shorten(
            surroundings.world, manifold, edges, corners, request.state, SHORTCUTS + len(corners)
        )
        if not keys:
            return spaced_along(corners, along)
        moments = np.linspace(0, 1, steps)
        moments = moments[((moments > first) | (first == 0)) & (moments <= last)]
        legs.append(
            spaced_along(
                corners,
                np.interp((moments - first) / (last - first), np.linspace(0, 1, steps), along),
            )
        )
        origin = corners[-1:]
    return np.concatenate(legs)
