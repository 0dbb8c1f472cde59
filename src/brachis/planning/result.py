"""What `plan` returns."""

from __future__ import annotations

from dataclasses import dataclass

from brachis.trajectory import Trajectory


@dataclass(frozen=True, eq=False)
class Plan:
    """A verified motion.

    Attributes:
        trajectory: The poses, and the curve through them.
        cost: The integral of the model's C along the path. Without a model C = 1, so its length.
        guess: Where the first guess came from: "line", "model", "steps", "given" or "tree".
        history: STOMP's objective before its first iteration and after each. Empty if it never ran.
        novelty: With a model, how far the request lies from its data. Up to 1 is like the data.
    """

    trajectory: Trajectory
    cost: float
    guess: str = "line"
    history: tuple[float, ...] = ()
    novelty: float | None = None
