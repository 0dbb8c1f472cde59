"""Running STOMP until it stops gaining."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from brachis.arrays import Array
from brachis.compiled.clock import Deadline
from brachis.compiled.jit import kernel
from brachis.solvers.stomp import SPREADS, Stomp

PATIENCE = 15
WORTHWHILE = 1e-3  # of what has been gained so far, over PATIENCE iterations
PROGRESS = 0.7  # an escape that leaves more of its cost than this, after its patience, has stalled
MOST_ITERATIONS = 1000
RELAXATIONS = np.array([0.5, 0.15, 0.04])[:, None, None]
LOCAL = 0.15  # of the duration: a detour is to die away within about this
PROBES = 32

Found = TypeVar("Found", bound=tuple[Array, ...])
"""A path (T, D), and whatever its verification adds."""


def escape(
    stomp: Stomp, path: Array, deadline: Deadline, patience: int
) -> tuple[Array, list[float]]:
    """Improve `path` until it costs nothing or stalls. Also returns the cost at each iteration."""
    costs = stomp.objective(path[None])[0]
    history = [float(costs.sum())]
    while history[-1] > 0 and not deadline.passed():
        if len(history) > patience and history[-1] > PROGRESS * history[-1 - patience]:
            break
        changes, tried = stomp.propose(path, costs)
        best = tried.sum(axis=1).argmin()
        if tried[best].sum() < history[-1]:
            moved = path + changes[best]
            if stomp.conditioner.nonlinear is None:
                path, costs = moved, tried[best]
            elif stomp.conditioner.meet(moved):
                path, costs = moved, stomp.objective(moved[None])[0]
        history.append(float(costs.sum()))
    return path, history


def descend(
    stomp: Stomp,
    found: Found,
    mean: Array,
    accept: Callable[[Array], Found | None],
    deadline: Deadline,
    faithful: bool,
) -> tuple[Found, list[float]]:
    """The best path reached from `found`, and the cost before each iteration and after the last.

    A change is kept if it lowers the cost, or leaves it and brings the path nearer to `mean`. So
    the cost never rises, and a detour is no wider than it needs to be. `accept` puts a path exactly
    on its constraints and verifies it, or returns None. Nearness is smoothness of the difference;
    if `faithful`, its size counts too, so that detours stay local.
    """
    path, still = found[0], np.zeros((1, *mean.shape))
    stiffness = faithful * (0.6 * LOCAL * len(path)) ** -4.0
    costs = stomp.objective(path[None])[0]
    history, strays, boldness = (
        [float(costs.sum())],
        [_strays(path - mean, still, stiffness)[0]],
        1.0,
    )
    for iteration in range(MOST_ITERATIONS):
        if deadline.passed() or _has_stalled(history, strays):
            break
        # Now and then, and whenever nothing has helped yet, look far afield.
        exploring = iteration % 4 == 3 or history[-1] == history[0]
        changes, tried = stomp.propose(
            path, costs, 2.0 ** (iteration % 3 - 1) if exploring else boldness
        )
        returns = _returns(mean - path, changes[tried.sum(axis=1).argmin()], iteration)
        stomp.conditioner.flatten(path, returns)
        totals = np.concatenate([tried, stomp.objective(path + returns)]).sum(axis=1)
        strayed = np.concatenate(
            [_strays(path - mean, each, stiffness) for each in (changes, returns)]
        )
        options = [*changes, *returns]
        gains = _merit(
            history[-1] - totals, strays[-1] - strayed, history[0] - totals.min(), strayed.max()
        )
        if not exploring:
            best = int(gains[: stomp.samples].argmax())
            boldness *= SPREADS[best % 3] ** 0.3 * 1.1 if gains[best] > 0 else 0.7
        for index in np.argsort(-gains)[:3]:
            candidate = accept(path + options[index]) if gains[index] > 0 else None
            if (
                candidate is not None
                and (new := stomp.objective(candidate[0][None])[0]).sum() <= history[-1]
            ):
                found, path, costs = candidate, candidate[0], new
                break
        history.append(float(costs.sum()))
        strays.append(_strays(path - mean, still, stiffness)[0])
    return found, history


def _returns(offset: Array, best_change: Array, iteration: int) -> Array:
    """Steps along `offset` (T, D) toward the mean: whole, with the best change, and in places."""
    centres = (iteration * 0.618 + np.arange(3)[:, None] / 3) % 1
    windows = 0.6 * np.exp(-(((np.linspace(0, 1, len(offset)) - centres) / LOCAL) ** 2))
    whole = RELAXATIONS * offset
    return np.concatenate([whole, whole + best_change, windows[..., None] * offset])


def _merit(saved: Array, nearer: Array, gained: float, furthest: float) -> Array:
    """Cost comes first. Nearness to the mean decides between changes that are almost as good."""
    return np.where(saved < 0, -1.0, saved / (gained + 1e-300) + 0.1 * nearer / (furthest + 1e-300))


@kernel
def _strays(offset: Array, changes: Array, stiffness: float) -> Array:
    """(K,): how bent and how large `offset` (T, D) is, plus each of `changes` (K, T, D)."""
    energies = np.empty(len(changes))
    for k in range(len(changes)):
        energy, change = 0.0, changes[k]
        for t in range(1, len(offset) - 1):
            for d in range(offset.shape[1]):
                bend = offset[t - 1, d] - 2 * offset[t, d] + offset[t + 1, d]
                energy += (bend + change[t - 1, d] - 2 * change[t, d] + change[t + 1, d]) ** 2
                energy += stiffness * (offset[t, d] + change[t, d]) ** 2
        energies[k] = energy
    return energies


def _has_stalled(history: list[float], strays: list[float]) -> bool:
    if len(history) <= PATIENCE:
        return False
    gained, lately = history[0] - history[-1], history[-1 - PATIENCE] - history[-1]
    return bool(lately <= WORTHWHILE * gained and strays[-1] >= 0.96 * strays[-1 - PATIENCE])


def sensitive_coordinates(cost: Callable[[Array], Array], path: Array, size: float) -> Array:
    """(D,): whether moving each coordinate by up to `size` changes `cost`. Found by group testing.

    Noise in the others would only make a path worse.
    """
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
