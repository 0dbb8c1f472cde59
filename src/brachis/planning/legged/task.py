"""A request with contacts, checked, and turned into a prior and the demands on it."""

from __future__ import annotations

from typing import Any

import numpy as np

from brachis.bodies.robot import Robot
from brachis.collision.scene import Scene
from brachis.planning.ends import checked_ends
from brachis.planning.legged.balance import Balancing
from brachis.planning.legged.clearance import Clearing, allowing
from brachis.planning.legged.demand import Demand
from brachis.planning.legged.ground import Ground
from brachis.planning.legged.holding import Holding, Limiting, Prescribing
from brachis.planning.legged.motion import BASE, RESTING, Basis, Motion
from brachis.planning.legged.prior import Prior, carried_along
from brachis.planning.legged.stances import basis_for, held_poses, limbs_of
from brachis.planning.legged.swings import Swinging, eased
from brachis.planning.request import Request
from brachis.terms.function import Function
from brachis.terms.legged import Balance, Contact
from brachis.terms.linear import Prescribed
from brachis.terms.links import LinkConstraint

UNDERFOOT = 0.7  # the least upward part of a normal, for its limb to carry the base along


class Task:
    """Raises a `PlanningError` if the ends or the contacts themselves are at fault."""

    def __init__(
        self, request: Request, robot: Robot, duration: float, goal: Any, scene: Scene
    ) -> None:
        self.request, self.robot, self.duration = request, robot, duration
        ends = np.array([request.start, request.pose(goal, "goal")])
        self.limbs = limbs_of(robot, self._given(Contact), ends, duration)
        self.ground = Ground(scene, self.limbs)
        held = [*held_poses(self.limbs, duration), *self._given(LinkConstraint | Function)]
        self._held = request.nonlinear = request.constraint_set(held)
        moments = (0, *request.keys, 1)
        excused = {pair for m in moments for pair in self.ground.allowed(m * duration, duration)}
        self.ends = checked_ends(request, ends[1], allowing(self.ground.scene, excused))
        self.ground.check_support()

    def posed(self, fineness: int) -> tuple[Prior, list[list[Demand]]]:
        """The prior, on knots that are `fineness` times as close as usual, and fresh demands.

        They come in tiers: where the links go, what they must avoid, how fast they go, balance.
        """
        robot, request, ends = self.robot, self.request, self.ends
        basis = basis_for(self.limbs, self.duration, fineness)
        swings = [Swinging(robot, limb, self.ground, ends, basis) for limb in self.limbs]
        prescribed = [Prescribing(c, request.names, basis) for c in self._given(Prescribed)]
        ranges, *rates = (Limiting(robot, request.limits, order, basis) for order in range(3))
        balances = self._given(Balance) or [Balance()]
        bearing = sum(np.abs(robot.tree.jacobian(ends[0], limb.link)) for limb in self.limbs)
        return Prior(self._mean(basis, swings), np.any(bearing, axis=0)), [
            [*prescribed, Holding(self._held, basis), ranges, *swings],
            [Clearing(robot, self.ground, ends, basis, request.deadline)],
            [*rates],
            [Balancing(robot, self.limbs, balance, basis) for balance in balances],
        ]

    def _given(self, kind: Any) -> list[Any]:
        return [c for c in self.request.constraints if isinstance(c, kind)]

    def _mean(self, basis: Basis, swings: list[Swinging]) -> Motion:
        """The start, carried along by the feet as it blends into the goal."""
        (start, goal), times = self.ends.copy(), basis.centres
        feet = [s for s in swings if s.limb.stances[0].sole[2, 2] > UNDERFOOT]
        routes = np.array([foot.route(times, lifted=False) for foot in feet])
        poses = carried_along(start, routes) if feet else np.tile(start, (len(times), 1))
        if poses[-1, 3:BASE] @ goal[3:BASE] < 0:
            goal[3:BASE] *= -1
        poses += eased(times / times[-1])[:, None] * (goal - poses[-1])
        poses[:RESTING], poses[-RESTING:] = start, goal
        return Motion(basis, np.pad(poses, ((0, 0), (0, 6 * (len(swings) - 1)))), len(start))
