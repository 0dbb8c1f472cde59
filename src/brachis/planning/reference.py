"""The motion that a plan would be if nothing were in its way, and how firmly it is held to that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.clock import Deadline
from brachis.learning.motion_model import Inbetween
from brachis.planning.knots import Layout
from brachis.solvers.edges import lengths_along, spaced_along
from brachis.solvers.prior import Prior, Stiffness
from brachis.spline import Basis, Path
from brachis.terms.equations import Condition, Dense, Equations, contradiction, end_conditions

RAMP = 0.1  # the share of the duration in which a motion gets up to speed, and a detour dies away
DEVIATION = 0.12  # radians that a pose is expected to give way by; the terms' σ go with this
SLACK = 1.06  # how much longer than straight lines through its keys a motion may be
TIGHTENINGS = 10


class Reference(NamedTuple):
    """The prior, its mean, and the equations that both are conditioned on.

    Attributes:
        learned: The model's answer, if there is a model.
    """

    mean: Path
    prior: Prior
    equations: Equations
    layout: Layout
    learned: Inbetween | None

    def conditioned(self, path: Path) -> Path:
        """The likeliest path near `path` that has the mean's knots, and meets the equations."""
        return self.prior.conditioned(path.on(self.mean.basis), self.equations)

    def on(self, layout: Layout) -> Reference:
        equations = self.equations
        return conditioned_on(
            self.mean, equations.conditions, equations.dense, layout, self.learned
        )


@lru_cache(maxsize=16)
def smoothness(size: int, mobility: bytes | None, faithful: bool, ramp: float = RAMP) -> Stiffness:
    """Short as well as smooth: ∫ x′² + ramp²·x″². If `faithful`, x² costs too."""
    scales = np.ones(size) if mobility is None else np.sqrt(np.frombuffer(mobility))
    kinds = np.array([[faithful / ramp, 1, ramp, 0]])
    return Stiffness(kinds, np.zeros(size, int), scales, DEVIATION)


def conditioned_on(
    shape: Path,
    conditions: Sequence[Condition],
    dense: Sequence[Dense],
    layout: Layout,
    learned: Inbetween | None = None,
) -> Reference:
    """The reference whose mean is `shape`, bent as little as the equations allow."""
    basis = layout.basis()
    equations = Equations(conditions, dense, basis, shape.duration)
    if dense or len(layout.required) or len(conditions) > 6:
        prior = _prior(basis, layout.stiffness, equations)
    else:
        prior = _plain_prior(basis, layout.stiffness, len(conditions) // 2)
    mean = prior.conditioned(shape.on(basis), equations)
    return Reference(mean, prior, equations, layout, learned)


def straight(conditions: Sequence[Condition], layout: Layout, duration: float) -> Reference:
    """The same for a line under its end conditions alone, which is the same shape every time."""
    basis, (start, goal) = layout.basis(), (each.values for each in conditions[:2])
    prior, progress = line_prior(basis, layout.stiffness, len(conditions) > 2)
    mean = Path(basis, spaced_along(np.array([start, goal]), progress), len(start), duration)
    return Reference(mean, prior, Equations(conditions, (), basis, duration), layout, None)


def line(start: Array, goal: Array, duration: float) -> Path:
    return Path.through(np.array([start, goal]), duration)


def taut(reference: Reference, shape: Path, deadline: Deadline) -> Reference:
    """`reference`, checked, and under more tension wherever it swings wide between two keys.

    Keys that are close together fix a velocity, which a smooth curve would carry far beyond them.
    """
    conditions, layout = reference.equations.conditions, reference.layout
    if dense := reference.equations.dense:  # they may demand a swing, so tension is for keys alone
        layout = taut(conditioned_on(shape, conditions, (), layout), shape, deadline).layout
        if layout is not reference.layout:
            reference = reference._replace(mean=shape).on(layout)
    while violations := reference.equations.violations(reference.mean):
        if (
            np.diff(reference.mean.basis.knots).min() > 1.01 * layout.closest
            or layout.closest < 1e-10
        ):
            raise contradiction(violations)
        layout = layout._replace(closest=layout.closest / 30)  # crowded keys turn a sharp corner
        reference = reference._replace(mean=shape).on(layout)
    keys = np.unique([m for c in conditions if not c.order for m in (c.first, c.last)])
    driven = np.zeros(len(keys) - 1, bool)  # where a rate that was asked for may explain a swing
    for c in conditions:
        if c.order and np.nan_to_num(c.values).any():
            driven |= (keys[:-1] <= c.last) & (c.first <= keys[1:])
    ramps = np.full(len(driven), RAMP)
    for _ in range(TIGHTENINGS if len(keys) > 2 and not dense else 0):
        deadline.check()
        lengths, least = _lengths(reference.mean, shape, keys)
        excess = (lengths - least) * ~driven
        if excess.sum() <= (SLACK - 1) * least.sum():
            break
        wide = excess > (SLACK - 1) / 2 * (least + least.mean()) / 2
        ramps = np.where(wide, np.minimum(ramps, np.diff(keys)) / 3, ramps)
        layout = layout.cut_at(np.r_[(keys[:-1] + ramps)[wide], (keys[1:] - ramps)[wide]])
        stiffness = replace(layout.stiffness, profile=partial(_tension, keys, ramps / RAMP))
        reference = reference._replace(mean=shape).on(layout._replace(stiffness=stiffness))
    return reference


def _lengths(mean: Path, shape: Path, keys: Array) -> tuple[Array, Array]:
    """From key to key: the mean's length, and `shape`'s if it were moved onto them linearly."""
    moments = np.union1d(mean.basis.moments(3), keys)
    poses, plain, at = mean.at(moments), shape.at(moments), np.searchsorted(moments, keys)
    moves, places = poses[at] - plain[at], np.interp(moments, keys, np.arange(len(keys)))
    gaps = np.minimum(places.astype(int), len(keys) - 2)
    plain += moves[gaps] + (places - gaps)[:, None] * np.diff(moves, axis=0)[gaps]
    return np.diff(lengths_along(poses)[at]), np.diff(lengths_along(plain)[at])


def _tension(keys: Array, shares: Array, moments: Array) -> Array:
    factors = np.ones((len(moments), 4))
    factors[:, 2] = shares[np.searchsorted(keys[1:-1], moments)]
    return factors


def _prior(basis: Basis, stiffness: Stiffness, equations: Equations) -> Prior:
    members, scales, deviation = stiffness.members, stiffness.scales, stiffness.deviation
    return Prior(basis, stiffness.rows(basis), members, scales, equations, deviation)


@lru_cache(maxsize=16)
def _plain_prior(basis: Basis, stiffness: Stiffness, orders: int) -> Prior:
    """With so many `orders` of derivative fixed at both ends, from the pose on."""
    pose = np.zeros(len(stiffness.scales))
    conditions = [each for each in end_conditions(pose, pose, True) if each.order < orders]
    return _prior(basis, stiffness, Equations(conditions, (), basis, 1.0))


@lru_cache(maxsize=16)
def line_prior(basis: Basis, stiffness: Stiffness, rests: bool) -> tuple[Prior, Array]:
    """The plain prior, and how far along a line (N,) its likeliest control points are."""
    prior, size = _plain_prior(basis, stiffness, 1 + 2 * rests), len(stiffness.scales)
    start, goal = np.zeros(size), np.ones(size)
    equations = Equations(end_conditions(start, goal, rests), (), basis, 1.0)
    progress = prior.conditioned(line(start, goal, 1.0).on(basis), equations).points[:, 0].copy()
    progress[: 1 + 2 * rests], progress[-1 - 2 * rests :] = 0, 1
    return prior, progress
