"""From a rough path to a verified one."""

from __future__ import annotations

from brachis.arrays import Array
from brachis.bodies.markers import Markers
from brachis.learning.model import Model
from brachis.planning.intent import Intent
from brachis.planning.verification import Flaw, Verified, verify
from brachis.solvers.band import band
from brachis.solvers.tightening import SETTLED, Tightener
from brachis.spline import resample

REPAIRS, RIGID_ROUNDS = 4, 40


class Polisher:
    """Tightens paths toward one intent, and verifies them.

    Attributes:
        attempt: The latest path that failed, with its flaw if that is known.
    """

    def __init__(self, intent: Intent) -> None:
        self.intent, self.request = intent, intent.request
        self.attempt: tuple[Array, Flaw | None] | None = None

    def finish(self, path: Array) -> Verified | Flaw:
        """Verify `path` with the steps that were asked for, or with more where it needs them."""
        intent, steps = self.intent, self.request.steps
        while True:
            if steps == len(path):
                poses = path.copy()
            else:
                poses = intent.mean(steps) + resample(path - intent.mean(len(path)), steps, True)
            found = verify(intent, poses)
            if isinstance(found, Verified):
                return found
            self.attempt = poses, found
            # More steps bring the curve nearer to the path, and then nearer to a constraint.
            enough = 2 * len(path) if found.constraint else len(path)
            if steps >= enough or self.request.deadline.passed():
                return found
            steps = min(2 * steps - 1, len(path)) if steps < len(path) else 2 * steps - 1

    def reach_constraints(self, path: Array) -> bool:
        """Bring `path` near its constraints, in place, whatever it collides with."""
        tightener = self._tightener(len(path), 1.0, with_obstacles=False)
        return self._tighten(tightener, path, settled=float("inf"))

    def polish(self, path: Array, caution: float) -> Verified | None:
        """Tighten `path`; wherever its curve still touches something, look closer and go on."""
        tightener = self._tightener(len(path), caution)
        if self.request.linear:
            self.intent.conditioned(path)
        for _ in range(REPAIRS):
            if not self._tighten(tightener, path, SETTLED / 25 if self.request.model else SETTLED):
                break
            found = self.finish(path)
            if isinstance(found, Verified):
                return self._made_rigid(tightener, path) or found
            if found.constraint is None and found.joint is None:
                tightener.watch(found.moment * (len(path) - 1))
        return None

    def _made_rigid(self, tightener: Tightener, path: Array) -> Verified | None:
        """Markers give way one by one. Their rigid groups follow and are pushed, until clear."""
        model = self.request.model
        if not (isinstance(model, Model) and isinstance(self.request.body, Markers)):
            return None
        for _ in range(RIGID_ROUNDS):
            tightener.mean = model.restore(path)
            if isinstance(found := self.finish(tightener.mean), Verified):
                return found
            path = tightener.mean.copy()
            if not self._tighten(tightener, path, SETTLED):
                break
        return None

    def _tighten(self, tightener: Tightener, path: Array, settled: float) -> bool:
        deadline = self.request.deadline
        succeeded = not deadline.passed() and tightener.tighten(path, deadline, settled)
        if not succeeded:
            self.attempt = self.attempt or (path, None)
        return succeeded

    def _tightener(self, steps: int, caution: float, with_obstacles: bool = True) -> Tightener:
        request = self.request
        return Tightener(
            self.intent.mean(steps),
            band(steps, request.held(), faithful=request.model is not None),
            request.limits,
            request.surroundings if with_obstacles else None,
            self.intent.conditioner(steps),
            request.mobility,
            caution,
        )
