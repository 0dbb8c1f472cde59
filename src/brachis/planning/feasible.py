"""Finding a verified path: as intended if possible, then by STOMP, then from a tree search."""

from __future__ import annotations

from itertools import count

import numpy as np

from brachis.arrays import Array
from brachis.costs.objective import penetration_cost
from brachis.optimize.band import band
from brachis.optimize.descent import escape
from brachis.optimize.stomp import Stomp
from brachis.optimize.tightening import SETTLED, Tightener
from brachis.planning.failure import out_of_time
from brachis.planning.intent import Intent
from brachis.planning.request import DEFAULT_STEPS, Request
from brachis.planning.seeds import key_poses, tree_guess
from brachis.planning.verification import Flaw, Verified, verify
from brachis.spline import resample

USUAL_KNOTS, MOST_KNOTS = range(34, 67), 200
REPAIRS = 4
MOST_CAUTION, BARE_CAUTION = 40.0, 6.0  # bare points slip through surfaces that would stop a sphere
COARSE_STEPS = 18  # one batch of lanes between the ends
# With few joints and no shape to keep, a tree search is done before STOMP's first iterations are.
FEW_JOINTS = 16
SPREAD, SAMPLES = 0.4, 9  # radians for each joint of an arm with seven
BRIEF, THOROUGH = 3, 25  # iterations without progress after which STOMP has stalled


class Search:
    """Tries ever harder for a verified path from `ends[0]` to any other of `ends`.

    Attributes:
        intent: That of the goal which was reached.
        origin: Where the successful guess came from, if not from the intent.
        history: The penetration at each of STOMP's iterations, if it was STOMP that succeeded.
    """

    def __init__(self, request: Request, ends: Array, guess: Array | None) -> None:
        self.request, self.ends, self.guess = request, ends, guess
        self._aim_at(ends[1])
        self.history: list[float] = []
        self.origin: str | None = None
        self._attempt: tuple[Array, Flaw | None] | None = None

    def run(self, with_tree: bool, keep_guess: bool) -> Verified:
        """A robot's guess is shortened and smoothed, unless it is valid and `keep_guess` is set."""
        request, guess = self.request, self.guess
        knots = request.steps if request.steps in USUAL_KNOTS else DEFAULT_STEPS
        if not request.nonlinear if guess is None else keep_guess or not request.robot:
            path = self._starting_path(
                max(request.steps, knots) if request.robot else request.steps
            )
            if isinstance(direct := self._finish(path), Verified):
                return direct
        with_tree = with_tree and request.surroundings is not None
        shaped = guess is not None or request.model or request.linear
        # Attempts at which STOMP is tried before the tree: all, every other one, or a few.
        period, phase = (
            (1, 0)
            if not with_tree
            else (2, 0)
            if shaped or len(request.start) > FEW_JOINTS
            else (4, 3)
        )
        for attempt in count():
            steps = min(MOST_KNOTS, 1 + (knots - 1) * (1 + attempt // 2))
            if attempt and not with_tree and len(self.ends) > 2:
                self._aim_at(self.ends[1 + attempt % (len(self.ends) - 1)])
            near = self._starting_path(steps)
            if attempt % period == phase and (
                found := self._by_stomp(near.copy(), attempt, BRIEF if with_tree else THOROUGH)
            ):
                return found
            keys = key_poses(request, near)
            if with_tree and (found := self._by_tree(keys, steps, attempt)):
                return found
            if request.deadline.passed():
                break
        raise out_of_time(self.intent, *self._attempt or (near, None))

    def _aim_at(self, goal: Array) -> None:
        self.intent = Intent(self.request, goal, None if self.request.robot else self.guess)

    def _starting_path(self, steps: int) -> Array:
        return (
            self.intent.mean(steps) if self.guess is None else self.intent.fitted(self.guess, steps)
        )

    def _by_tree(self, keys: dict[float, Array], steps: int, attempt: int) -> Verified | None:
        path = tree_guess(
            self.request, self.ends, keys, self.intent.mean(steps), self._caution(attempt)
        )
        if path is None:
            return None
        if len(self.ends) > 2 and (path[-1] != self.intent.goal).any():
            self._aim_at(path[-1].copy())
        if found := self._polish(path, self._caution(attempt)):
            self.origin, self.history = "tree", []
        return found

    def _by_stomp(self, path: Array, attempt: int, patience: int) -> Verified | None:
        """Get `path` onto the constraints, then out of collision by STOMP, then tighten it."""
        request = self.request
        if request.nonlinear:
            tightener, intended = self._tightener(len(path), 1.0, with_obstacles=False), path.copy()
            if attempt or not tightener.tighten(path, request.deadline, settled=np.inf):
                path = self._shaken(intended, attempt)
                if not tightener.tighten(path, request.deadline, settled=np.inf):
                    self._attempt = self._attempt or (path, None)
                    return None
        if request.surroundings:
            coarse = resample(
                path, len(path) if request.constraints or attempt else COARSE_STEPS, True
            )
            objective = penetration_cost(request.surroundings, 0.0)
            stomp = Stomp(
                objective,
                self.intent.conditioner(len(coarse)),
                self._spread(),
                SAMPLES,
                request.state,
            )
            freed, self.history = escape(stomp, coarse, request.deadline, patience)
            path = path + resample(freed - coarse, len(path), True)
        return self._polish(path, self._caution(attempt))

    def _shaken(self, path: Array, attempt: int) -> Array:
        """`path` bent at random, off any singular pose at which it was stuck."""
        generator = np.random.default_rng([attempt, int(self.request.state[0])])
        bend = np.sin(np.linspace(0, np.pi, len(path)))[:, None] ** 2
        amounts = generator.normal(size=path.shape[1]) * self._spread() * min(3, 1 + attempt / 4)
        return self.intent.conditioned(path + bend * amounts)

    def _spread(self) -> Array:
        size = len(self.request.start)
        return np.full(size, SPREAD * min(1, np.sqrt(7 / size)))

    def _caution(self, attempt: int) -> float:
        """Each attempt checks edges more densely and takes smaller steps, by this factor."""
        bare = self.request.surroundings is not None and self.request.robot is None
        return min(MOST_CAUTION, 1.4 ** min(attempt, 99) * (BARE_CAUTION if bare else 1.0))

    def _tightener(self, steps: int, caution: float, with_obstacles: bool = True) -> Tightener:
        request = self.request
        return Tightener(
            self.intent.mean(steps),
            band(steps, request.held(), faithful=request.model is not None),
            request.limits,
            request.surroundings if with_obstacles else None,
            self.intent.conditioner(steps),
            caution,
        )

    def _polish(self, path: Array, caution: float) -> Verified | None:
        """Tighten `path`; wherever its curve still touches something, look closer and go on."""
        tightener = self._tightener(len(path), caution)
        if self.request.linear:
            self.intent.conditioned(path)
        for _ in range(REPAIRS):
            if not tightener.tighten(
                path, self.request.deadline, SETTLED / 10 if self.request.model else SETTLED
            ):
                self._attempt = self._attempt or (path, None)
                break
            found = self._finish(path)
            if isinstance(found, Verified):
                return found
            if found.constraint is None and found.joint is None:
                tightener.watch(found.moment * (len(path) - 1))
        return None

    def _finish(self, path: Array) -> Verified | Flaw:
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
            self._attempt = poses, found
            # More steps bring the curve nearer to a constraint, and nearer to the path.
            if (
                steps >= (2 * len(path) if found.constraint else len(path))
                or self.request.deadline.passed()
            ):
                return found
            steps = min(2 * steps - 1, len(path)) if steps < len(path) else 2 * steps - 1
