"""Lowering the user's costs by STOMP, from one verified path to the next."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from brachis.arrays import Array
from brachis.learning.model import Model
from brachis.planning.intent import Intent
from brachis.planning.timing import least_duration
from brachis.planning.verification import Verified, verify
from brachis.solvers.descent import descend, sensitive_coordinates
from brachis.solvers.stomp import Stomp
from brachis.terms.objective import Cost, excess_over, penetration_cost, user_cost

SAMPLES = 15
SPREAD = 0.15  # of the path's extent
MANY_COORDINATES = 16
PADDING = 0.003


def refine(intent: Intent, found: Verified, costs: Sequence[Cost]) -> tuple[Verified, list[float]]:
    """A verified path that costs no more than `found`, and the cost at each iteration."""
    request, path = intent.request, found.poses
    mean, seconds = intent.mean(len(path)), request.duration
    users = user_cost(costs)
    terms = []
    if request.model:
        terms.append(excess_over(request.model.step_costs, mean))
    if request.surroundings:
        depth = penetration_cost(request.surroundings, PADDING)
        weight, allowed = np.abs(users(path[None])).sum() / PADDING, depth(path[None])
        terms.append(lambda paths: weight * (depth(paths) - allowed).clip(0))

    extent = float(np.linalg.norm(np.ptp(path, axis=0))) or 1.0
    moving = np.ones(path.shape[1], bool)
    if path.shape[1] > MANY_COORDINATES:
        felt = sensitive_coordinates(users, path, SPREAD * extent)
        moving = felt if felt.any() else moving
    spread = (
        moving
        * np.sqrt(request.mobility / request.mobility[moving].max())
        * (SPREAD * extent / np.sqrt(moving.sum()))
    )
    stomp = Stomp(
        lambda paths: sum((term(paths) for term in terms), users(paths)),
        intent.conditioner(len(path)),
        spread,
        SAMPLES,
        request.state,
    )

    def accept(poses: Array) -> Verified | None:
        if request.robot:
            poses = poses.clip(*request.limits)
        elif isinstance(request.model, Model):
            poses = request.model.restore(poses)
        checked = verify(intent, poses)
        if not isinstance(checked, Verified):
            return None
        too_fast = request.robot and seconds and least_duration(request.robot, checked)[0] > seconds
        return None if too_fast else checked

    return descend(stomp, found, mean, accept, request.deadline, faithful=request.model is not None)
