"""Finding a verified path: as intended if possible, or else by STOMP or from a tree search."""

from __future__ import annotations

from itertools import count

import numpy as np

from brachis.arrays import Array
from brachis.compiled.lanes import WIDTH
from brachis.planning.failure import out_of_time
from brachis.planning.intent import Intent
from brachis.planning.polishing import Polisher
from brachis.planning.request import DEFAULT_STEPS, Request
from brachis.planning.seeds import key_poses, tree_guess
from brachis.planning.verification import Verified
from brachis.solvers.descent import escape
from brachis.solvers.stomp import Stomp
from brachis.spline import resample
from brachis.terms.objective import penetration_cost

USUAL_KNOTS, MOST_KNOTS = range(34, 67), 200
MOST_CAUTION, BARE_CAUTION = 40.0, 6.0  # bare points slip through surfaces that would stop a sphere
COARSE_STEPS = 18  # one batch of lanes between the ends
FEW_JOINTS = 16
SPREAD, SAMPLES = 0.4, 9  # radians for each joint of an arm with seven
BRIEF, THOROUGH = 3, 25  # iterations without progress after which STOMP has stalled


class Search:
    """Tries ever harder for a verified path from `ends[0]` to any other of `ends`.

    Attributes:
        intent: That of the goal which was reached.
        origin: Where the successful guess came from.
        history: The penetration at each of STOMP's iterations, if it was STOMP that succeeded.
    """

    def __init__(self, request: Request, ends: Array, guess: Array | None, with_tree: bool) -> None:
        self.request, self.ends, self.guess = request, ends, guess
        self.with_tree = with_tree and request.surroundings is not None
        self.origin = "given" if guess is not None else "model" if request.model else "line"
        self.history: list[float] = []
        self._aim_at(ends[1])

    def run(self, keep_guess: bool) -> Verified:
        """A robot's guess is shortened and smoothed, unless it is valid and `keep_guess` is set."""
        request = self.request
        knots = request.steps if request.steps in USUAL_KNOTS else DEFAULT_STEPS
        as_it_is = not request.nonlinear if self.guess is None else keep_guess or not request.robot
        if as_it_is:
            steps = max(request.steps, knots) if request.robot else request.steps
            path = self._first_path(steps)
            glance = path[:: len(path) // WIDTH + 1].copy()  # one batch usually shows it is blocked
            blocked = request.surroundings and request.surroundings.touches(glance)
            if not blocked and isinstance(direct := self._polisher.finish(path), Verified):
                return direct
        for attempt in count():
            if attempt and not self.with_tree and len(self.ends) > 2:
                self._aim_at(self.ends[1 + attempt % (len(self.ends) - 1)])
            near = self._first_path(min(MOST_KNOTS, 1 + (knots - 1) * (1 + attempt // 2)))
            if self._is_stomps_turn(attempt) and (found := self._by_stomp(near, attempt)):
                return found
            keys = key_poses(request, near)
            if self.with_tree and (found := self._by_tree(keys, len(near), attempt)):
                return found
            if request.deadline.passed():
                break
        raise out_of_time(self.intent, *self._polisher.attempt or (near, None))

    def _aim_at(self, goal: Array) -> None:
        self.intent = Intent(self.request, goal, None if self.request.robot else self.guess)
        self._polisher = Polisher(self.intent)

    def _first_path(self, steps: int) -> Array:
        if self.guess is None:
            return self.intent.mean(steps)
        return self.intent.fitted(self.guess, steps)

    def _is_stomps_turn(self, attempt: int) -> bool:
        """With few joints and no shape to keep, the tree goes first, since it finishes sooner."""
        request = self.request
        if not self.with_tree:
            return True
        if self.origin != "line" or request.linear or len(request.start) > FEW_JOINTS:
            return attempt % 2 == 0
        return attempt % 4 == 3

    def _by_stomp(self, near: Array, attempt: int) -> Verified | None:
        """Get a path onto the constraints, then out of collision by STOMP, then polish it."""
        request, path = self.request, near.copy()
        if request.nonlinear and (attempt or not self._polisher.reach_constraints(path)):
            path = self._shaken(near, attempt)
            if not self._polisher.reach_constraints(path):
                return None
        if request.surroundings:
            steps = len(path) if request.constraints or attempt else COARSE_STEPS
            coarse, conditioner = resample(path, steps, True), self.intent.conditioner(steps)
            depth = penetration_cost(request.surroundings, 0.0)
            stomp = Stomp(depth, conditioner, self._spread(), SAMPLES, request.state)
            patience = BRIEF if self.with_tree else THOROUGH
            freed, self.history = escape(stomp, coarse, request.deadline, patience)
            path = path + resample(freed - coarse, len(path), True)
        return self._polisher.polish(path, self._caution(attempt))

    def _by_tree(self, keys: dict[float, Array], steps: int, attempt: int) -> Verified | None:
        caution = self._caution(attempt)
        path = tree_guess(self.request, self.ends, keys, self.intent.mean(steps), caution)
        if path is None:
            return None
        if len(self.ends) > 2 and (path[-1] != self.intent.goal).any():
            self._aim_at(path[-1].copy())
        if found := self._polisher.polish(path, caution):
            self.origin, self.history = "tree", []
        return found

    def _shaken(self, path: Array, attempt: int) -> Array:
        """`path` bent at random, off any singular pose at which it was stuck."""
        generator = np.random.default_rng([attempt, int(self.request.state[0])])
        bend = np.sin(np.linspace(0, np.pi, len(path)))[:, None] ** 2
        amounts = generator.normal(size=path.shape[1]) * self._spread() * min(3, 1 + attempt / 4)
        return self.intent.conditioned(path + bend * amounts)

    def _spread(self) -> Array:
        size = len(self.request.start)
        return np.sqrt(self.request.mobility) * SPREAD * min(1, np.sqrt(7 / size))

    def _caution(self, attempt: int) -> float:
        """Each attempt checks edges more densely and takes smaller steps, by this factor."""
        bare = self.request.surroundings is not None and self.request.robot is None
        return min(MOST_CAUTION, 1.4 ** min(attempt, 99) * (BARE_CAUTION if bare else 1.0))
