"""What the planner needs of a model of motion."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from numpy.typing import ArrayLike

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.compiled.clock import Deadline
from brachis.trajectory import Trajectory

Pin: TypeAlias = tuple[str, ArrayLike | None, tuple[float, float]]


@dataclass(frozen=True, eq=False)
class Inbetween:
    """A model's motion through key poses.

    Attributes:
        positions: (steps, D), evenly timed.
        keys: (K, D) as the motion passes through them: bit for bit, or their equivalents.
        duration: Seconds, as given or inferred.
        novelty: How far the request lies from the recordings; up to 1 is like them. A model of
            a given cost has no recordings, and gives 0.
        caveat: What the user should be told, if a plan is made from it.
    """

    positions: Array
    keys: Array
    duration: float
    novelty: float
    caveat: str | None = None


class MotionModel(ABC):
    """How a body moves.

    Attributes:
        names: The D coordinates of a pose.
        body: What a pose means, or None for plain vectors.
    """

    names: tuple[str, ...]
    body: Body | None

    @property
    def rate(self) -> float | None:
        """The frames a second of its recordings, if it has any."""
        return None

    @property
    def is_geodesic(self) -> bool:
        """Whether its motion is just the path of least cost, so that the cost is the judge."""
        return False

    def on(self, body: Body) -> MotionModel:
        """The model for a body with the same coordinates, such as a character of another size."""
        return self

    @abstractmethod
    def between(
        self,
        keys: ArrayLike,
        at: ArrayLike = (0.0, 1.0),
        *,
        steps: int = 50,
        duration: float | None = None,
        velocities: tuple[ArrayLike | None, ArrayLike | None] = (None, None),
        context: tuple[Trajectory | None, Trajectory | None] = (None, None),
        rate: float | None = None,
        variation: int | None = None,
        pins: Iterable[Pin] = (),
        deadline: Deadline | None = None,
    ) -> Inbetween:
        """The model's motion through key poses, which `plan` starts from and stays close to.

        It begins on the first key, bit for bit. Where a later key's Euler angles or quaternion
        are a wrap or a flip away from the motion's, it passes through their equivalent.

        Args:
            keys: (K, D) the start, any poses on the way, and the goal.
            at: (K,) their fractions of the duration, rising from 0 to 1.
            steps: How many evenly timed poses to return.
            duration: Seconds; inferred if not given.
            velocities: (D,) a second at the start and at the goal, where known.
            context: Clips that end on the start and begin with the goal, where there are any.
            rate: Frames a second. The duration is then rounded to whole frames, and `steps` is
                raised until a pose falls on each of them.
            variation: A seed for another plausible motion, instead of the likeliest.
            pins: A point's name, its place (3,) or None for where it starts, and the first and
                last fractions of the duration. Skeletons and rigid markers reach for these, to
                within millimetres, with their feet still planted; other bodies ignore them.
        """

    @abstractmethod
    def step_costs(self, paths: ArrayLike) -> Array:
        """The cost's integral over each step (K, T - 1) of paths (K, T, D) that share ends."""

    def restore(self, poses: Array) -> Array:
        """Poses (T, D) with what the model holds rigid made so again; or else the same array."""
        return poses
