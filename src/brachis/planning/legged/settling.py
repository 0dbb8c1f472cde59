"""Conditioning the prior, linearising again, and verifying, until a motion meets every demand."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

import numpy as np

from brachis.planning.legged.demand import Demand, Flaw
from brachis.planning.legged.holding import LIMIT_MARGIN
from brachis.planning.legged.motion import Motion
from brachis.planning.legged.posterior import likeliest_change
from brachis.planning.legged.prior import Prior
from brachis.planning.request import Request

PROBES_A_PIECE = 8
# Rows begin soft, so that they do not bind hard to a poor linearisation.
SOFTNESS = (30.0, 30.0, 10.0, 3.0)
TRUST = 0.4  # the most that a coordinate changes in one iteration
NEARLY_SETTLED = 0.05
# After this many iterations, each is checked however far it moved; after this many, it stops.
PATIENCE, MOST_ITERATIONS = 11, 26


def settle(
    request: Request, prior: Prior, demands: Sequence[Demand], insist: bool = True
) -> tuple[Motion, list[Flaw]]:
    """A likely motion, and its flaws in the order of `demands`. With none, it is verified.

    Unless it is to `insist`, it stops at the first check.
    """
    mean = prior.mean
    motion = Motion(mean.basis, mean.points.copy(), mean.size)
    poses, probes = motion.points[:, : motion.size], mean.basis.times(PROBES_A_PIECE)
    # Rows cannot keep a joint inside a limit that it starts or ends on, but its control points can.
    (lower, upper), ends = request.limits, poses[[0, -1]]
    lower = np.where(ends.min(axis=0) < lower + LIMIT_MARGIN, lower, -np.inf)
    upper = np.where(ends.max(axis=0) > upper - LIMIT_MARGIN, upper, np.inf)
    damping, stride = 0.0, np.inf
    for iteration in range(MOST_ITERATIONS):
        if request.deadline.passed():
            return motion, [Flaw(probes[:1], "time ran out", hopeless=True)]
        softness = SOFTNESS[iteration] if iteration < len(SOFTNESS) else 1.0
        rows = (d.rows(motion, softness) for d in demands if iteration or d.from_the_outset)
        change = likeliest_change(motion, chain(prior.rows(motion, damping), *rows))
        before, stride = stride, np.abs(change[:, : motion.size]).max()
        motion.points[:] += change * TRUST / max(stride, TRUST)
        poses.clip(lower, upper, out=poses)
        if softness > 1:
            continue
        if stride > max(0.7 * before, NEARLY_SETTLED / 2):
            damping = 3 * damping + 1
        settled = stride < NEARLY_SETTLED
        if settled or iteration >= PATIENCE:
            flaws = {demand: flaw for demand in demands if (flaw := demand.flaw(motion, probes))}
            hopeless = any(flaw.hopeless for flaw in flaws.values())
            if not flaws or (settled and (hopeless or not insist)):
                break
            for demand, flaw in flaws.items() if settled else ():
                demand.insist(flaw)
    return motion, list(flaws.values())
