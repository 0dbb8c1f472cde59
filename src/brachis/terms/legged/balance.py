"""Balance: wrenches that soles can supply, efforts that motors can, and neither in flight."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from brachis.arrays import Array
from brachis.bodies.dynamics import GRAVITY, mass_table
from brachis.bodies.robot import Robot
from brachis.compiled.clock import Deadline
from brachis.errors import Reason
from brachis.spline import Path
from brachis.terms.legged.constraints import Balance
from brachis.terms.legged.forces import LEVER, Carried, loads
from brachis.terms.legged.stances import SAME_TIME, Limb, airborne, switches
from brachis.terms.term import Rows, Term, Violation, peaks, rows

# By how much a wrench may miss, in units of the weight and the weight times LEVER. A cubic cannot
# follow a flight exactly, nor bring a force exactly to nothing.
TOLERANCE = 5e-3
SIGMA, FLIGHT_SIGMA, EFFORT_SIGMA = 4e-3, 5e-4, 4e-3
EFFORT_HORIZON = 0.4  # the share of its limit from which an effort has rows
PROBES_A_PIECE, AT_ONCE = 8, 24  # so many are linearised between two looks at the clock
EFFORT_SHARE, FRICTION_SHARE, LEAST_SOLE = 0.96, 0.9, 0.5  # of what there is, to aim for
LEAST_PUSH = 0.02
NARROW = 0.005  # metres: a sole of less than this half width is an edge or a point
CENTRING = 0.7  # how loosely centres of pressure keep to the middle of the soles

FAILURES = (
    ["would have to pull on the ground"]
    + ["would slide"] * 4
    + ["would tip: its centre of pressure leaves its sole"] * 4
    + ["would spin on the ground"] * 8
)


def wrench_cone(half: Array, friction: float) -> Array:
    """(17, 6): a rectangle of these half sides can supply the wrench w if cone · w ≥ 0.

    The closed form is Caron, Pham and Nakamura's (2015), for a friction pyramid at each corner.
    Ours is the pyramid inside Coulomb's cone.
    """
    (x, y), mu, signs = half / LEVER, friction / np.sqrt(2), (1, -1)
    rows = [(0, 0, 1, 0, 0, 0)]
    rows += [row for s in signs for row in ((s, 0, mu, 0, 0, 0), (0, s, mu, 0, 0, 0))]
    rows += [row for s in signs for row in ((0, 0, y, s, 0, 0), (0, 0, x, 0, s, 0))]
    rows += [
        (a * y, b * x, mu * (x + y), -a * s * mu, -b * s * mu, s)
        for a, b, s in product(signs, repeat=3)
    ]
    return np.array(rows, float)


def _states(path: Path, moments: Array) -> Array:
    return np.stack([path.at(moments, k, path.points.shape[1]) for k in range(3)], axis=1)


class Balancing(Term):
    """The forces on a robot whose `limbs` are planted in turn."""

    reason = Reason.UNBALANCED

    def __init__(
        self, robot: Robot, limbs: Sequence[Limb], balance: Balance, deadline: Deadline
    ) -> None:
        self.robot, self.limbs, self.balance, self.deadline = robot, limbs, balance, deadline
        self._switches = switches(limbs)
        self._limited = np.flatnonzero(np.isfinite(robot.effort_limits))

    def linearise(self, path: Path) -> Iterator[Rows]:
        middles = path.basis.moments(2)[1::2]
        moments = self.sites(np.r_[path.basis.knots, middles[airborne(self.limbs, middles)]])
        carried = self._carried(moments)
        values, gradients = self._loads(carried, _states(path, moments), 3)
        for index, limb in enumerate(self.limbs):
            self.deadline.check()
            cones, at = self._cones(limb, moments, aim=True), slice(6 * index, 6 * index + 6)
            shares = carried.shares[:, index, None]
            on = cones.any(axis=(1, 2)) & (shares[:, 0] > 0)
            wrenches, slopes = values[on, at], gradients[on, at]
            faces = (cones[on] @ slopes.reshape(len(slopes), 6, -1)).reshape(
                len(slopes), len(FAILURES), 3, -1
            )
            least = LEAST_PUSH * shares[on] * np.eye(len(FAILURES))[0]
            yield rows(moments[on], np.matvec(cones[on], wrenches), faces, least, np.inf, SIGMA)
            yield rows(
                moments[on], wrenches[:, 3:5], slopes[:, 3:5], 0, 0, CENTRING, required=False
            )
        flying, at = (
            ~carried.shares.any(axis=1),
            slice(6 * len(self.limbs), 6 * len(self.limbs) + 6),
        )
        yield rows(moments[flying], values[flying, at], gradients[flying, at], 0, 0, FLIGHT_SIGMA)
        limits, efforts = self.robot.effort_limits, values[:, at.stop :]
        sigma = np.where(np.abs(efforts) > EFFORT_HORIZON * limits, EFFORT_SIGMA * limits, np.inf)
        most = EFFORT_SHARE * limits
        yield rows(moments, efforts, gradients[:, at.stop :], -most, most, sigma)

    def check(self, path: Path) -> Violation | None:
        probes = path.basis.moments(PROBES_A_PIECE)
        return self.judge(probes, _states(path, probes))

    def strains(self, probes: Array, states: Array) -> Array:
        """(T, K), linear in the wrenches, and above 0 where a cone or an effort limit is passed."""
        values, count = self._loads(self._carried(probes), states, 0)[0], len(self.limbs)
        faces = [
            np.matvec(self._cones(limb, probes, aim=False), values[:, 6 * index : 6 * index + 6])
            for index, limb in enumerate(self.limbs)
        ]
        shares = values[:, 6 * count + 6 + self._limited] / self.robot.effort_limits[self._limited]
        return np.hstack([-np.hstack(faces), shares - 1, -shares - 1])

    def judge(self, probes: Array, states: Array, allowance: float = 0.0) -> Violation | None:
        """The worst at `probes` (T,), for the `states` (T, 3, X) then."""
        values = self._loads(self._carried(probes), states, 0)[0]
        count, label = len(self.limbs), self.balance.label
        wrenches = values[:, : 6 * count + 6].reshape(len(probes), -1, 6)
        faces = [
            np.matvec(self._cones(limb, probes, aim=False), wrenches[:, index])
            for index, limb in enumerate(self.limbs)
        ]
        efforts = np.abs(values[:, 6 * count + 6 + self._limited])
        limits = self.robot.effort_limits[self._limited]
        # Only a contact that bears next to nothing may miss its cone at all.
        slack = np.repeat(
            (TOLERANCE - wrenches[:, :-1, 2] / 20).clip(0, TOLERANCE), len(FAILURES), 1
        )
        slack = np.maximum(slack, TOLERANCE * self._narrow(probes))
        excess = [
            -np.hstack(faces) - slack,
            np.abs(wrenches[:, -1]) - TOLERANCE,
            efforts / limits - 1,
        ]
        if not (found := peaks((excesses := np.hstack(excess)) - allowance, probes)):
            return None
        probe, column, moments = found
        amount = excesses[probe, column]
        index, face = divmod(column, len(FAILURES))
        culprit: dict[str, Any] = {"constraint": label, "moments": moments}
        column = column - count * len(FAILURES) - 6
        if index < count:
            culprit["link"] = self.limbs[index].link
            message = f"{culprit['link']} {FAILURES[face]}"
        elif column < 0:
            message = "nothing is planted, yet the robot is not in free fall"
        else:
            culprit["joint"] = self.robot.names[self._limited[column]]
            message = (
                f"{culprit['joint']} needs an effort of {efforts[probe, column]:.3g}, "
                f"and has {limits[column]:g}"
            )
        return Violation(message, probes[probe], amount, **culprit)

    def _loads(self, carried: Carried, states: Array, orders: int) -> tuple[Array, Array]:
        parts, at_once = [], AT_ONCE * (1 if orders else 50)
        for first in range(0, len(states), at_once):
            self.deadline.check()
            some = slice(first, first + at_once)
            own = carried._replace(soles=carried.soles[some], shares=carried.shares[some])
            parts.append(loads(own, states[some], orders))
        values, gradients = map(np.concatenate, zip(*parts, strict=True))
        return values, gradients

    def _narrow(self, moments: Array) -> Array:
        """(T, C · 17): where a limb stands on an edge or a point, whose cone has no inside."""
        narrow = np.zeros((len(moments), len(self.limbs)))
        for index, limb in enumerate(self.limbs):
            for stance in limb.stances:
                narrow[stance.holds(moments), index] = stance.half.min() < NARROW
        return np.repeat(narrow, len(FAILURES), axis=1)

    def _cones(self, limb: Limb, moments: Array, aim: bool) -> Array:
        """(T, 17, 6), zero where the limb is free or grips. Those to `aim` for are narrower."""
        cones = np.zeros((len(moments), len(FAILURES), 6))
        for stance in limb.stances:
            half, friction = stance.half, self.balance.friction
            if aim:
                half = np.maximum(half - self.balance.margin, LEAST_SOLE * half)
                friction *= FRICTION_SHARE
            if not stance.contact.grip:
                cones[stance.holds(moments)] = wrench_cone(half, friction)
        return cones

    def _carried(self, moments: Array) -> Carried:
        """A limb takes its share over the phase after it lands, and sheds it over its last."""
        robot, phases = self.robot, self._switches
        soles = np.zeros((len(moments), len(self.limbs), 4, 4))
        shares = np.zeros((len(moments), len(self.limbs)))
        for index, limb in enumerate(self.limbs):
            for stance in limb.stances:
                inside = phases[stance.holds(phases)]
                rising = (moments - inside[0]) / (inside[1] - inside[0]) if inside[0] > 0 else 1
                falling = (inside[-1] - moments) / (inside[-1] - inside[-2])
                share = np.minimum(rising, falling if inside[-1] < phases[-1] else 1).clip(0, 1)
                shares[:, index] += np.where(share > SAME_TIME, share, 0)
                soles[stance.holds(moments), index] = stance.sole
        carriers = np.array([robot.tree.index(limb.link) for limb in self.limbs])
        weight = GRAVITY * float(robot.masses.sum())
        return Carried(robot.tree.links, mass_table(robot), weight, carriers, soles, shares)
