"""The torques and forces that a fixed-base robot's joints must supply, load included."""

from __future__ import annotations

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.bodies.dynamics import add_efforts, mass_table, needed_wrenches
from brachis.bodies.robot import Robot
from brachis.compiled.jit import kernel
from brachis.compiled.lanes import WIDTH, in_lanes
from brachis.errors import listing, warn
from brachis.kinematics.forward import place
from brachis.spline import Path, write_state
from brachis.terms.term import Violation, peaks

POSES_TRIED = 256
# Shares of an effort limit.
PLACEHOLDER = 0.98  # that gravity takes of it, at which a bare robot could not be held up
STRAINED = 0.85  # that gravity takes of it somewhere, from which paths must mind that
HELD = 0.98  # that gravity may take, so that something is left to move with
USABLE = 0.995  # the rest is for what lies between probes
PROBES_A_PIECE = 8


class Drive:
    """A robot's masses, and the effort limits that are to be kept.

    Attributes:
        limits: (D,), infinite where none is stated, or it is a placeholder.
        placeholders: The joints whose stated effort could not hold the bare robot up.
        is_strained: Whether there are poses that it can barely hold, or not at all.
    """

    def __init__(self, robot: Robot) -> None:
        self.names, self.links, self.masses = robot.names, robot.tree.links, mass_table(robot)
        self.limits, self.warned = robot.effort_limits.copy(), False
        box = np.where(np.isfinite(robot.ranges), robot.ranges, [[-np.pi], [np.pi]])
        self._poses = np.random.default_rng(0).uniform(
            box[0], box[1], (POSES_TRIED, len(self.names))
        )
        bare = self.masses.copy()
        bare["mass"][[robot.tree.index(name) for name in robot.held]] = 0
        still = np.zeros((2, *self._poses.shape))
        weights = _efforts(self.links, bare, self._poses, still, self.limits)
        weak = np.abs(weights).max(axis=(0, 1)) > PLACEHOLDER
        self.placeholders, self.limits[weak] = np.array(self.names)[weak].tolist(), np.inf

    @cached_property
    def is_strained(self) -> bool:
        return bool(np.abs(self.shares(self._poses)).max() > STRAINED)

    def shares(self, poses: Array, *rates: Array, resting: bool = True) -> Array:
        """Efforts over limits (N, K, D), under each velocity and acceleration (N, D) in turn.

        If `resting`, the first of the K is at rest.
        """
        poses = np.ascontiguousarray(poses)
        still = np.zeros(poses.shape) if resting else None
        return _efforts(
            self.links,
            self.masses,
            poses,
            np.array([*[still] * (2 * resting), *rates]),
            self.limits,
        )

    def least_duration(self, path: Path, least: float) -> float:
        """The fewest seconds, from `least` on, in which `path` at an even pace keeps to them."""
        basis, tables = path.basis, (self.links, self.masses, self.limits)
        # Efforts peak at knots, as accelerations do.
        if not least or _peak(*tables, basis.pieces, path.points, basis.knots, least) < STRAINED:
            return least
        path, moments = Path(basis, path.points, path.size, least), basis.moments(PROBES_A_PIECE)
        shares = self.shares(*(path.at(moments, order) for order in range(3)))
        weight, motion = shares[:, 0], shares[:, 1] - shares[:, 0]
        room = (USABLE - 1e-9 - np.sign(motion) * weight).clip(1e-4)
        return least * float(np.sqrt(max((np.abs(motion) / room).max(), 1)))

    def say_placeholders(self) -> None:
        if self.placeholders and not self.warned:
            self.warned = True
            warn(
                f"The effort limits of {listing(self.placeholders)} could not hold the robot's own "
                "weight, so they or its masses are taken for placeholders, and are not kept to."
            )


_drives: WeakKeyDictionary[Body, Drive | None] = WeakKeyDictionary()


def drive_of(body: Body) -> Drive | None:
    """None without masses or effort limits; and for a floating base, where contacts decide."""
    if body not in _drives:
        known = isinstance(body, Robot) and body.masses.any() and not body.unit_quaternions
        stated = known and np.isfinite(body.effort_limits).any()  # type: ignore[attr-defined]
        _drives[body] = Drive(body) if stated else None  # type: ignore[arg-type]
    return _drives[body]


def overload(drive: Drive, shares: Array, times: Array, most: float) -> Violation | None:
    """The worst of `shares` (N, D) at `times`, if it is above `most`."""
    if not (found := peaks(np.abs(shares) - most, times)):
        return None
    probe, joint, moments = found
    name, share, limit = drive.names[joint], abs(shares[probe, joint]), drive.limits[joint]
    message = f"{name} needs an effort of {share * limit:.3g}, and has {limit:g}"
    return Violation(message, float(times[probe]), share - most, joint=name, moments=moments)


@kernel
def _peak(
    links: Array,
    masses: Array,
    limits: Array,
    pieces: Array,
    points: Array,
    moments: Array,
    seconds: float,
) -> float:
    """The greatest share of a limit that is needed at `moments` of a path that takes `seconds`."""
    states, most = np.empty((3, len(moments), len(limits))), 0.0
    for order in range(3):
        for i in range(len(moments)):
            write_state(pieces, points, moments[i], order, states[order, i])
            for d in range(len(limits)):
                states[order, i, d] /= (1.0, seconds, seconds * seconds)[order]
    shares = _efforts(links, masses, states[0], states[1:], limits)
    for i in range(len(moments)):
        for d in range(len(limits)):
            most = max(most, abs(shares[i, 0, d]))
    return most


@kernel
def _efforts(links: Array, masses: Array, poses: Array, rates: Array, limits: Array) -> Array:
    """(N, K, D) over `limits`, for `rates` (2K, N, D): a velocity, an acceleration, and so on."""
    (count, size), kinds = poses.shape, len(rates) // 2
    shares, given = np.empty((count, kinds, size)), np.empty((4, size * WIDTH))
    state, efforts = in_lanes(given[:3]), in_lanes(given[3])
    frames, work = in_lanes(np.empty((len(links), 4, 4 * WIDTH))), np.empty((len(links), 9 * WIDTH))
    wrenches = in_lanes(np.empty((len(links), 6 * WIDTH)))
    for first in range(0, count, WIDTH):
        for k in range(kinds):
            for lane in range(WIDTH):
                n = min(first + lane, count - 1)
                for d in range(size):
                    at = d * WIDTH + lane
                    given[0, at], given[1, at] = poses[n, d], rates[2 * k, n, d]
                    given[2, at], given[3, at] = rates[2 * k + 1, n, d], 0.0
            if k == 0:
                place(links, state[0], frames)
            needed_wrenches(links, masses, state, frames, in_lanes(work), wrenches)
            add_efforts(links, frames, wrenches, efforts)
            for d in range(size):
                efforts[d] = efforts[d] / limits[d]
                for lane in range(min(WIDTH, count - first)):
                    shares[first + lane, k, d] = given[3, d * WIDTH + lane]
    return shares
