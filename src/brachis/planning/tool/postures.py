"""Choosing the arm's posture along the path, by a beam search through its spare freedom.

From each station to the next, every pose in the beam drifts along the constraints: not at all, as
it did last, and at random. Of those that arrive, the cheapest in each neighbourhood go on. So a
spin or an elbow's swing begins long before the obstacle or the limit that calls for it.
"""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import kernel
from brachis.planning.tool.blame import blame
from brachis.planning.tool.job import Job
from brachis.terms.manifold import ConstraintSet
from brachis.terms.projection import track

DRIFT, LONGEST_STEP = 0.2, 0.7  # radians from station to station
SPEED_SHARE = 0.6  # of the velocity limits: that a drift may take, and beyond which steps are dear
PULL = 0.03  # toward the start, at each station: by least motion alone, laps wind the arm up
NEAR_LIMIT = 0.2  # radians


def tracked(job: Job, held: ConstraintSet, moments: Array) -> Array:
    """Poses (N, D) at `moments`, each the nearest to the last. Raises `Stuck` if they end."""
    poses = np.empty((len(moments), len(job.tool.start)))
    poses[0] = job.tool.start
    count = track(held.manifold, poses, moments, PULL)
    faulty = np.abs(np.diff(poses[:count], axis=0)).max(axis=1, initial=0) > LONGEST_STEP
    if job.checker:
        # At its end it may rest on something, which is for the verifier to judge.
        faulty |= job.checker.touching(poses[1:count]) & (moments[1:count] < 1)
    if (count := 1 + int(faulty.argmax()) if faulty.any() else count) < len(moments):
        raise blame(job, held, poses[count - 1 : count], moments[count])
    return poses


def searched(job: Job, held: ConstraintSet, moments: Array, width: int) -> Array:
    """As `tracked`, by a beam of `width` poses."""
    job.run.state[:] += np.uint64(1)
    generator, (lower, upper) = np.random.default_rng(job.run.state), job.ranges
    metres = np.interp(moments * job.line.length, job.line.places, job.line.metres)
    seconds = np.maximum(np.diff(metres), 0.1 * job.line.length * np.diff(moments))
    seconds /= job.tool.goal.speed
    beam, costs, radius = job.tool.start[None], np.zeros(1), DRIFT / 8
    drifts, layers = np.zeros(beam.shape), [(beam, np.zeros(1, np.int64))]
    for moment, duration in zip(moments[1:], seconds, strict=True):
        job.run.deadline.check()
        most = SPEED_SHARE * job.limits.rates[0] * duration
        fresh = np.arange(max(width, len(beam))) % len(beam)
        parents = np.concatenate([np.arange(len(beam))] * 2 + [fresh])
        random = generator.uniform(-1, 1, (len(fresh), beam.shape[1])) * np.minimum(most, DRIFT)
        drifts = np.vstack([0 * drifts, drifts, random])
        poses = beam[parents] + drifts
        valid = held.project(poses, moment)
        steps = poses - beam[parents]
        valid &= np.abs(steps).max(axis=1) <= LONGEST_STEP
        for share in (0.1 * (moment == 1), 0.5) if job.checker else ():
            assert job.checker
            valid[valid] = ~job.checker.touching(poses[valid] - share * steps[valid])
        if job.limits.drive and job.limits.drive.is_strained:
            valid &= np.abs(job.limits.drive.shares(poses)).max(axis=(1, 2)) < 0.95
        if not valid.any():
            raise blame(job, held, beam, moment)
        room = np.minimum(poses - lower, upper - poses)
        totals = costs[parents] + np.square(steps).sum(axis=1)
        totals += np.square((np.abs(steps) - most).clip(0) * 10).sum(axis=1)
        totals += np.square((NEAR_LIMIT - room).clip(0) * 2).sum(axis=1)
        order = np.flatnonzero(valid)[totals[valid].argsort(kind="stable")]
        while len(kept := order[apart(poses[order], radius)]) > width:
            radius *= 1.15
        radius *= 0.9 if len(kept) < 0.8 * width and radius > DRIFT / 16 else 1
        beam, costs, drifts = poses[kept], totals[kept], drifts[kept]
        layers.append((beam, parents[kept]))
    chain, index = [], 0
    for poses, parents in reversed(layers):
        chain.append(poses[index])
        index = parents[index]
    return np.array(chain[::-1])


@kernel
def apart(poses: Array, radius: float) -> Array:
    """The indices of those that are not within `radius` of an earlier one that was kept."""
    kept, count = np.empty(len(poses), np.int64), 0
    for index in range(len(poses)):
        for other in kept[:count]:
            square = 0.0
            for d in range(poses.shape[1]):
                square += (poses[index, d] - poses[other, d]) ** 2
            if square < radius * radius:
                break
        else:
            kept[count], count = index, count + 1
    return kept[:count]
