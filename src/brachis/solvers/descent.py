"""Running STOMP until it stops gaining."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from brachis.arrays import Array
from brachis.compiled.clock import Deadline
from brachis.solvers.stomp import SPREADS, Stomp
from brachis.terms.projection import project_poses

PATIENCE = 15
WORTHWHILE = 1e-3  # of what has been gained so far, over PATIENCE iterations
PROGRESS = 0.7  # an escape that leaves more of its cost than this, after its patience, has stalled
MOST_ITERATIONS = 1000
RELAXATIONS = np.array([0.5, 0.15, 0.04])[:, None, None]  # shares of the way back to the mean
LOCAL = 0.15  # of the duration: the width of a step back that is taken in one place only
PROBES = 32  # groups of coordinates that one call of a cost tests


def escape(
    stomp: Stomp, points: Array, deadline: Deadline, patience: int
) -> tuple[Array, list[float]]:
    """Improve `points` until they cost nothing or stall. Also returns each iteration's cost."""
    costs = stomp.costs(points[None])[0]
    history = [float(costs.sum())]
    while history[-1] > 0:
        deadline.check()
        if len(history) > patience and history[-1] > PROGRESS * history[-1 - patience]:
            break
        changes, tried = stomp.propose(points, costs)
        best = tried.sum(axis=1).argmin()
        if tried[best].sum() < history[-1]:
            moved = points + changes[best]
            if stomp.manifold is None:
                points, costs = moved, tried[best]
            elif (moved := near_manifold(stomp, points, moved)) is not None:
                points, costs = moved, stomp.costs(moved[None])[0]
        history.append(float(costs.sum()))
    return points, history


def near_manifold(stomp: Stomp, points: Array, moved: Array) -> Array | None:
    """`moved`, with each control point projected as if it were a pose; or None if one is stuck."""
    assert stomp.manifold is not None
    size, prior = len(stomp.manifold.lower), stomp.prior
    poses = moved[:, :size].copy()
    frozen = ~prior.loose[:, :size]
    arrived = project_poses(stomp.manifold, poses, prior.basis.centres, frozen)
    if not (arrived | frozen.any(axis=1)).all():
        return None
    change = moved - points
    change[:, :size] = poses - points[:, :size]
    return points + prior.project(change[None], dense_only=True)[0]


def descend(
    stomp: Stomp, points: Array, mean: Array, accept: Callable[[Array], Array | None]
) -> Iterator[tuple[Array, float]]:
    """Yields the best control points and their cost: at first, and after each iteration.

    A change is kept if it lowers the cost, or leaves it and makes the path likelier under the prior
    about `mean`. So the cost never rises, and a detour is no wider than it needs to be. `accept`
    puts points exactly on their constraints and verifies them, or returns None.
    """
    prior, costs, boldness = stomp.prior, stomp.costs(points[None])[0], 1.0
    history, energies = [float(costs.sum())], [prior.energies((points - mean)[None])[0]]
    yield points, history[0]
    for iteration in range(MOST_ITERATIONS):
        if _has_stalled(history, energies):
            break
        # Now and then, and whenever nothing has helped yet, look far afield.
        exploring = iteration % 4 == 3 or history[-1] == history[0]
        changes, tried = stomp.propose(
            points, costs, 2.0 ** (iteration % 3 - 1) if exploring else boldness
        )
        returns = _returns(stomp, mean - points, changes[tried.sum(axis=1).argmin()], iteration)
        returns = stomp.tangent(points, returns)
        totals = np.concatenate([tried, stomp.costs(points + returns)]).sum(axis=1)
        options = np.concatenate([changes, returns])
        strayed = prior.energies(points - mean + options)
        gains = _merit(
            history[-1] - totals, energies[-1] - strayed, history[0] - totals.min(), strayed.max()
        )
        if not exploring:
            best = int(gains[: stomp.samples].argmax())
            boldness *= SPREADS[best % 3] ** 0.3 * 1.1 if gains[best] > 0 else 0.7
        for index in np.argsort(-gains)[:3]:
            moved = accept(points + options[index]) if gains[index] > 0 else None
            if moved is not None and (new := stomp.costs(moved[None])[0]).sum() <= history[-1]:
                points, costs = moved, new
                break
        history.append(float(costs.sum()))
        energies.append(prior.energies((points - mean)[None])[0])
        yield points, history[-1]


def _returns(stomp: Stomp, offset: Array, best_change: Array, iteration: int) -> Array:
    """Steps along `offset` (N, X) toward the mean: whole, with the best change, and in places."""
    centres = (iteration * 0.618 + np.arange(3)[:, None] / 3) % 1
    windows = 0.6 * np.exp(-(((stomp.prior.basis.centres - centres) / LOCAL) ** 2))
    whole = RELAXATIONS * offset
    local = stomp.prior.project(windows[..., None] * offset)
    return np.concatenate([whole, whole + best_change, local])


def _merit(saved: Array, nearer: Array, gained: float, furthest: float) -> Array:
    """Cost comes first. Nearness to the mean decides between changes that are almost as good."""
    return np.where(saved < 0, -1.0, saved / (gained + 1e-300) + 0.1 * nearer / (furthest + 1e-300))


def _has_stalled(history: list[float], energies: list[float]) -> bool:
    if len(history) <= PATIENCE:
        return False
    gained, lately = history[0] - history[-1], history[-1 - PATIENCE] - history[-1]
    return bool(lately <= WORTHWHILE * gained and energies[-1] >= 0.96 * energies[-1 - PATIENCE])


def sensitive_coordinates(costs: list[Callable[[Array], Array]], path: Array, size: float) -> Array:
    """(D,): whether moving each coordinate by up to `size` changes `costs`, by group testing.

    Noise in the others would only make a path worse.
    """

    def cost(paths: Array) -> Array:
        return np.sum([each(paths.copy()) for each in costs], axis=0)

    bump = np.sin(np.linspace(0, np.pi, len(path)))[:, None] * size
    base, found = cost(path[None]), np.zeros(path.shape[1], bool)
    # Uneven amounts, so that a cost on differences between coordinates notices too.
    amounts = 1 + np.arange(path.shape[1]) * 0.618 % 1
    groups = [np.arange(path.shape[1])]
    while groups:
        group = groups.pop()
        if len(group) == 1:
            found[group] = True
            continue
        parts = np.array_split(group, min(len(group), PROBES))
        masks = np.zeros((len(parts), 1, path.shape[1]))
        for mask, part in zip(masks, parts, strict=True):
            mask[0, part] = amounts[part]
        felt = np.any(
            [(cost(path + sign * bump * masks) != base).any(axis=1) for sign in (1, -1)], axis=0
        )
        if felt.all():  # a cost that depends on every part is not worth taking apart
            found[group] = True
        else:
            groups += [part for part, matters in zip(parts, felt, strict=True) if matters]
    return found
