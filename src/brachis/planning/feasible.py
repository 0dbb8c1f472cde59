"""Finding a verified path: as intended if possible, then by STOMP, then from a tree search."""

from __future__ import annotations

from itertools import count

import numpy as np

from brachis.arrays import Array
from brachis.costs.objective import penetration_cost
from brachis.errors import PlanningError
from brachis.optimize.band import band
from brachis.optimize.descent import escape
from brachis.optimize.stomp import Stomp
from brachis.optimize.tightening import Tightener
from brachis.planning.intent import Intent
from brachis.planning.request import DEFAULT_STEPS
from brachis.planning.seeds import key_poses, tree_guess
from brachis.planning.verification import Flaw, Verified, verify
from brachis.spline import resample
from brachis.trajectory import Trajectory

FEWEST_KNOTS, MOST_KNOTS = 34, 200
REPAIRS = 4
COARSE_STEPS = 18  # one batch of lanes between the ends
STOMP_FIRST = True
SPREAD, SAMPLES, PATIENCE, PROGRESS = 0.3, 6, 1, 0.5


class Search:
    """Tries ever harder to turn `intent` into a verified path to one of `ends[1:]`.

    Attributes:
        intent: That of the goal which was reached.
        origin: Where the successful guess came from, if not from the intent.
    """

    def __init__(self, intent: Intent, ends: Array) -> None:
        self.intent, self.request, self.ends = intent, intent.request, ends
        self.origin: str | None = None
        self._attempt: tuple[Array, Flaw] | None = None

    def run(self, guess: Array | None, with_tree: bool) -> Verified:
        request = self.request
        knots = request.steps if FEWEST_KNOTS <= request.steps <= MOST_KNOTS else DEFAULT_STEPS
        if not request.nonlinear:
            path = self.intent.mean(max(request.steps, knots) if request.robot else request.steps)
            if guess is not None:
                path = self.intent.conditioned(self.intent.eased(guess, len(path)))
            if isinstance(direct := self._finish(path), Verified):
                return direct
        for attempt in count():
            caution = 1.0 + attempt / 2
            steps = min(MOST_KNOTS, 1 + (knots - 1) * (1 + attempt // 2))
            near = self.intent.mean(steps).copy()
            if guess is not None:
                near = self.intent.conditioned(self.intent.eased(guess, steps))
            if (attempt == 0 or not with_tree or not request.surroundings) and (
                found := self._locally(near, attempt, with_tree)
            ):
                return found
            keys = key_poses(request, near)
            if with_tree and request.surroundings:
                path = tree_guess(request, request.surroundings, self.ends, keys, steps, caution)
                if path is not None:
                    if len(self.ends) > 2 and (path[-1] != self.intent.goal).any():
                        self.intent = Intent(request, path[-1].copy())
                    if found := self._polish(path, caution):
                        self.origin = "tree"
                        return found
            if request.deadline.passed():
                break
        raise self._out_of_time()

    def _locally(self, path: Array, attempt: int, briefly: bool) -> Verified | None:
        """Get `path` onto the constraints, then out of collision by STOMP, then tighten it."""
        request, surroundings = self.request, self.request.surroundings
        if request.nonlinear:
            if attempt:
                self._shake(path, attempt)
            if not self._tightener(len(path), 1.0, with_obstacles=False).tighten(
                path, request.deadline, np.inf
            ):
                self._finish(path)
                return None
        if surroundings and (STOMP_FIRST or not briefly):
            steps = COARSE_STEPS if briefly and not request.constraints else len(path)
            coarse = resample(path, steps, request.at_rest)
            spread = np.full(path.shape[1], SPREAD * min(1, np.sqrt(7 / path.shape[1])))
            conditioner = self.intent.conditioner(steps)
            stomp = Stomp(
                penetration_cost(surroundings, 0.0),
                conditioner,
                spread,
                SAMPLES if briefly else 15,
                request.state,
            )
            if (
                not escape(
                    stomp,
                    coarse,
                    request.deadline,
                    PATIENCE if briefly else 20,
                    PROGRESS if briefly else 0.9,
                )
                and briefly
            ):
                return None
            path = resample(coarse, len(path), request.at_rest)
        elif surroundings:
            return None
        return self._polish(path, 1.0)

    def _shake(self, path: Array, attempt: int) -> None:
        """Bend `path` at random, off any singular pose at which it was stuck."""
        generator = np.random.default_rng([attempt, int(self.request.state[0])])
        bend = np.sin(np.linspace(0, np.pi, len(path)))[1:-1, None] ** 2
        path[1:-1] += bend * generator.normal(0, min(1, 0.1 * attempt), path.shape[1])
        self.intent.conditioned(path)

    def _tightener(self, steps: int, caution: float, with_obstacles: bool = True) -> Tightener:
        request = self.request
        return Tightener(
            self.intent.mean(steps),
            band(steps, tuple(request.keys)),
            request.limits,
            request.surroundings if with_obstacles else None,
            request.nonlinear,
            request.at_rest,
            caution,
        )

    def _polish(self, path: Array, caution: float) -> Verified | None:
        """Tighten `path`; wherever its curve still touches something, look closer and go on."""
        tightener = self._tightener(len(path), caution)
        if self.request.linear:
            self.intent.conditioned(path)
        for _ in range(REPAIRS):
            if not tightener.tighten(path, self.request.deadline):
                self._attempt = self._attempt or (path, Flaw(0.5))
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

    def _out_of_time(self) -> PlanningError:
        request = self.request
        poses, flaw = self._attempt or (self.intent.mean(request.steps), Flaw(0.5))
        if request.surroundings and not (flaw.constraint or flaw.joint):
            depths = penetration_cost(request.surroundings, 0.0)(poses[None])[0]
            flaw = Flaw(depths.argmax() / (len(poses) - 1)) if depths.any() else flaw
        attempt = Trajectory(
            poses, (len(poses) - 1) / (self.intent.duration or 1), body=request.body
        )
        pose = attempt.at(flaw.moment * attempt.duration)
        contact = request.surroundings.contact(pose) if request.surroundings else None
        if flaw.constraint or flaw.joint:
            trouble, contact = f"breaks {flaw.constraint or f'the limits of {flaw.joint}'}", None
        else:
            trouble = (
                f"has {contact.link} touching {contact.obstacle}" if contact else "is not proven"
            )
        return PlanningError(
            f"No plan was found in {request.deadline.seconds:g} s. The best attempt {trouble} "
            f"at {flaw.moment:.2f} of its duration.",
            link=contact.link if contact else None,
            obstacle=contact.obstacle if contact else None,
            joint=flaw.joint,
            constraint=flaw.constraint,
            time=flaw.moment,
            attempt=attempt,
        )
