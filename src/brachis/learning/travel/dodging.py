"""Lifting the feet over what is low, and stooping under what is overhead.

These only put a motion on the right side of each obstacle. The optimiser makes it exact.
"""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.learning.character.rig import ancestry
from brachis.learning.character.stance import level
from brachis.learning.travel.footing import bent
from brachis.learning.travel.gait import Gait
from brachis.learning.travel.signals import envelope
from brachis.learning.travel.terrain import Terrain

# Statures.
SHOE, CALF = 0.035, 0.05  # the room that a point of a foot needs, and of a shin
BROW = 0.03  # over the head
BEFORE, BEHIND = 0.4, 0.16  # how far a stooping body reaches from its hips
DEEPEST = 0.2  # that the hips sink
KNEES = 0.45  # the share of a stoop that the knees make, and not the back
STEEPEST = 1.3  # radians that the back leans
HANGING = 0.2  # the share of that lean which a limb that hangs follows
SWING, STOOP = 3.0, 7.0  # frames in which a foot rises, and the body sinks
RISE = 0.1  # a foot is lifted by at most the square of this times the frames since it was down
PASSES = 3  # each lift bends the knee, which moves the shin
SHIN = np.array([0.0, 0.25, 0.5])  # shares of the way from the ankle to the knee


def lifted(
    points: Array, recorded: Array, contacts: Array, headings: Array, gait: Gait, terrain: Terrain
) -> tuple[Array, Array]:
    """`points` (T, P, 3) with each swing high enough for the foot and the shin; and the contacts.

    A foot that has to rise leaves the ground a little sooner, and comes down a little later.
    """
    raised, contacts, frames = points.copy(), contacts.copy(), np.arange(len(points))
    needs, lifts = np.zeros((2, len(gait.legs), len(points)))
    for _ in range(PASSES):
        for leg, need, lift in zip(gait.legs, needs, lifts, strict=True):
            knee, ankle = raised[:, leg.chain[-2], None], raised[:, leg.chain[-1], None]
            shin = ankle + SHIN[:, None] * (knee - ankle)
            for probes, room in (raised[:, leg.foot], SHOE), (shin, CALF):
                lacking = (terrain.columns(level(probes), room)[0] - probes[..., 2]).max(axis=1)
                need[:] = np.where(lacking > 0, np.maximum(need, lift + lacking), need)
            if not need.any():
                continue
            others = np.delete(contacts, leg.soles, axis=1).max(axis=1) > 0.5
            # What the lift has to be on its way to that, if it is not to be snatched.
            rising = (need - (RISE * (frames[:, None] - frames)) ** 2).max(axis=1)
            contacts[np.ix_(others & (np.maximum(rising[1:], rising[:-1]) > 0), leg.soles)] = 0
            down = contacts[:, leg.soles].max(axis=1) > 0.5
            still = np.append(down, True) | np.append(True, down)
            most = (RISE * abs(frames[:, None] - frames[still]).min(axis=1)) ** 2
            lift[:] = envelope(np.minimum(need, most), SWING, still)
            raised[:, leg.foot, 2] = points[:, leg.foot, 2] + lift[:, None]
        if not needs.any():
            break
        raised = bent(raised, recorded, headings, gait)
    return raised, contacts


def stooped(points: Array, distances: Array, ceiling: Array, pitch: float, gait: Gait) -> Array:
    """`points` (T, P, 3) on their carrier, brought under the `ceiling` (B + 1,) at each mark."""
    marks = pitch * np.arange(len(ceiling)) - distances[:, None]
    over = np.where((marks > -BEHIND) & (marks < BEFORE), ceiling, np.inf).min(axis=1)
    tops = points[..., 2].max(axis=1)
    drops = envelope(tops + BROW - over, STOOP)
    if not drops.any():
        return points
    above, parents = ancestry(gait.parents).astype(float), gait.parents
    hanging = (gait.mean[:, 2] < gait.mean[parents, 2] - 0.05) & (parents > 0)
    shares = np.where(above[:, hanging].any(axis=1), HANGING, 1.0) * (parents >= 0)
    usual = gait.mean - gait.mean[parents]
    shares[usual[:, 0] < -np.hypot(usual[:, 1], usual[:, 2])] *= -1  # a tail dips too
    for leg in gait.legs:  # a back that has legs under it stays level
        shares[above[leg.chain[0]] > 0] *= parents[leg.chain[0]] <= 0
    bones = np.linalg.solve(above, points[..., 0].T + 1j * points[..., 2].T).T
    bones[:, 0] -= 1j * DEEPEST * np.tanh((KNEES if len(gait.legs) == 2 else 1) * drops / DEEPEST)
    # The head sinks as the square of the lean, so a lean that just met it would start with a jerk.
    leans = np.linspace(0, STEEPEST, 40)
    lowest = int(drops.argmax())
    heights = ((bones[lowest] * np.exp(-1j * leans[:, None] * shares)) @ above.T).imag.max(axis=1)
    lean = leans[np.argmax(heights <= max(tops[lowest] - drops[lowest], heights.min() + 0.005))]
    side = (bones * np.exp(-1j * lean * (drops / drops.max())[:, None] * shares)) @ above.T
    stooping = np.stack([side.real, points[..., 1], side.imag], axis=-1)
    for leg in gait.legs:
        stooping[:, leg.foot] = points[:, leg.foot]
    return stooping
