"""A character that does not contort: its bones keep their length, and its joints their range."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from brachis.arrays import Array
from brachis.bodies.skeleton import Skeleton
from brachis.bodies.turn_angles import turn_angles
from brachis.spline import Path, even_moments
from brachis.terms.character.points import Figure
from brachis.terms.limits import excesses
from brachis.terms.term import Rows, Term, Violation, peaks, rows

STRETCH = 0.002  # of the stature, by which a bone may be longer or shorter than in any given pose
SIGMA, MARGIN, HORIZON = 0.01, 0.03, 0.15  # radians: as for a robot's ranges
NUDGE = 1e-6
SHARE, SEEN = 0.88, 0.5  # of the greatest acceleration: to aim for, and from which it is watched


class BoneLengths(Term):
    """Keeps the position channels that are bones between what they are in `poses` (K, D).

    It has no rows, since the prior all but fixes those.
    """

    def __init__(self, skeleton: Skeleton, poses: Array) -> None:
        room = np.where(skeleton.is_bone, STRETCH * skeleton.build.stature, np.inf)
        self.names, self.bounds = skeleton.names, (poses.min(0) - room, poses.max(0) + room)

    def check(self, path: Path) -> Violation | None:
        worst, found = excesses(path.basis.pieces, path.points, 0, *self.bounds, 1.0)
        if worst <= 0:
            return None
        amount, moment, column = found[found[:, 0].argmax()].tolist()
        name = self.names[int(column)]
        return Violation(f"{name} stretches a bone by {amount:.3g}", moment, amount, joint=name)


class JointRanges(Term):
    """Keeps the `turn_angles` from the pose `middle` between `lower` and `upper` (D,)."""

    def __init__(self, skeleton: Skeleton, middle: Array, lower: Array, upper: Array) -> None:
        self.skeleton, self.middle = skeleton, middle
        self.lower = np.where(skeleton.is_angle, lower, -np.inf)
        self.upper = np.where(skeleton.is_angle, upper, np.inf)
        # For each angle, the coordinates that it depends on.
        self.columns = np.tile(np.arange(len(middle))[:, None], 3)
        self.columns[skeleton.rotation_columns] = skeleton.rotation_columns[:, None]

    def measure(self, poses: Array) -> Array:
        return turn_angles(self.skeleton, poses, self.middle)

    def linearise(self, path: Path) -> Iterable[Rows]:
        moments = self.sites(path.basis.knots[1:-1])
        poses = path.at(moments)
        values = self.measure(poses)
        excess = np.maximum(self.lower - values, values - self.upper)
        frames, parts = (excess > -HORIZON).nonzero()
        if not len(frames):
            return []
        gradients, each = np.zeros((len(frames), 1, 1, path.size)), np.arange(len(frames))
        for columns in self.columns.T:
            nudged = poses.copy()
            nudged[:, columns] += NUDGE
            gradients[each, 0, 0, columns[parts]] = (self.measure(nudged) - values)[frames, parts]
        bounds = self.lower[parts, None] + MARGIN, self.upper[parts, None] - MARGIN
        found = rows(
            moments[frames], values[frames, parts, None], gradients / NUDGE, *bounds, SIGMA
        )
        return [found._replace(trouble=excess.max() / MARGIN)]

    def check(self, path: Path) -> Violation | None:
        moments = path.basis.knots
        values = self.measure(path.at(moments))
        excess = np.maximum(self.lower - values, values - self.upper)
        if not (found := peaks(excess, moments)):
            return None
        frame, part, times = found
        joint = next(turns.joint for turns in self.skeleton.turns if part in turns.columns)
        name, amount = self.skeleton.point_names[joint], float(excess[frame, part])
        message = f"{name} turns {np.degrees(amount):.0f}° further than it can"
        return Violation(message, moments[frame], amount, joint=name, moments=times)


class Accelerations(Term):
    """Keeps each point within `most` statures a second squared, seen at `rate` frames a second."""

    def __init__(self, figure: Figure, most: float, rate: float) -> None:
        self.figure, self.most, self.rate = figure, most, rate

    def linearise(self, path: Path) -> Iterable[Rows]:
        moments, vectors = self._measured(path)
        sizes = np.linalg.norm(vectors, axis=-1)
        frames, points, slopes = self.figure.picked(path.at(moments), sizes > SEEN)
        own = sizes[frames, points, None]
        gradients = (vectors[frames, points] / own)[:, None, None] @ slopes[:, None] / self.most
        # A second difference is a mean of the acceleration at three frames, so all are to give way.
        sites = np.add.outer(np.array([-1, 0, 1]) * moments[0], moments[frames]).ravel().clip(0, 1)
        own, gradients = np.tile(own, (3, 1)), np.tile(gradients, (3, 1, 1, 1))
        found = rows(sites, own, gradients, -np.inf, SHARE, SIGMA, order=2)
        return [found._replace(trouble=sizes.max(initial=0))]

    def check(self, path: Path) -> Violation | None:
        moments, vectors = self._measured(path)
        sizes = np.linalg.norm(vectors, axis=-1)
        if not (found := peaks(sizes - 1, moments)):
            return None
        frame, point, times = found
        link, share = self.figure.name(point), float(sizes[frame, point])
        message = f"{link} accelerates {share:.2f} times as hard as anything in the recordings"
        return Violation(message, moments[frame], share - 1, link, moments=times)

    def _measured(self, path: Path) -> tuple[Array, Array]:
        moments = even_moments(max(round(self.rate * path.duration), 2) + 1)
        changes = np.diff(self.figure.along(path, moments), 2, axis=0)
        return moments[1:-1], changes / (self.most * (moments[1] * path.duration) ** 2)
