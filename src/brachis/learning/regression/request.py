"""What is asked of a library: two poses, perhaps a duration, and how the body moves at each end."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from brachis.arrays import Array

LOOKAHEAD = 0.25  # of the duration: a velocity counts as the move that it makes in this long
FARTHEST_LOOK = 0.8  # tempos, beyond which a velocity says little


class Approach(NamedTuple):
    """How a body comes up to the start, or goes on from the goal.

    Attributes:
        lags: (n,) rising seconds beyond the end; one or two. A lag of 0 is the end's own instant.
        velocities: (n, P, A) the points' mean velocity between the end and each of those times.
    """

    lags: Array
    velocities: Array


Velocities: TypeAlias = tuple[Array | None, Array | None]
Approaches: TypeAlias = tuple[Approach | None, Approach | None]


class Request(NamedTuple):
    """Landmarks (2, L, A) at the `ends`, seconds or None, and the landmarks' `approaches`."""

    ends: Array
    duration: float | None
    approaches: Approaches = (None, None)

    def lookahead(self, tempo: float) -> float:
        """The seconds by which a velocity is weighed against a pose."""
        return min(LOOKAHEAD * self.duration, FARTHEST_LOOK * tempo) if self.duration else tempo

    def lasting(self, seconds: float) -> Request:
        """The same motion, played in that many seconds."""
        slower = seconds / (self.duration or seconds)
        before, after = (
            each and Approach(each.lags * slower, each.velocities / slower)
            for each in self.approaches
        )
        return Request(self.ends, seconds, (before, after))
