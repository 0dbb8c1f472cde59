"""What an eased line misses, by kriging over the recorded windows nearest to a request.

Each window leaves the line between its ends by a bend. The request's bend is their
Gaussian-process posterior mean, under a Matérn kernel on the end poses and the duration. The
weights sum to nearly 1 among the data, and to 0 far from it, which leaves the fallback.
"""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from brachis.arrays import Array
from brachis.learning.regression.candidates import ranked
from brachis.learning.regression.library import Library, Windows
from brachis.learning.regression.scanning import distinct
from brachis.learning.regression.settings import Settings

# Picking the windows.
NEIGHBOURS = 64  # the solve's time grows as the cube of this
SHORTLIST = 1500  # enough to hold that many which do not crowd each other
WHOLE_FAVOUR = 0.3  # scales a whole clip's squared distance: more like it will be asked for
# Distances.
OWN_LIMB = 0.6  # a limb's share in the distance that its own weights go by
OWN_SHAPE = 0.4  # how far a limb is compared by its shape, rather than by where it is
STRIDE = 2.0  # travel beyond this is compared by its ratio, more than by its difference
LOOKAHEAD = 0.25  # of the duration: a velocity counts as the move that it makes in this long
FARTHEST_LOOK = 1.0  # tempos, beyond which a velocity says little
# Noise variances beside `Settings.noise`.
REMOTE = 0.07  # for each unit of a window's squared distance, so that kriging does not extrapolate
SHARED = 0.018  # between windows that overlap, and so have the same accidents
WHOLE_NOISE = 0.55  # scales a whole clip's, since it was shown on purpose
REWEIGHINGS, ROBUST = 2, 0.8  # noise grows as this power of a squared misfit
LEAST_MISFIT = 0.01  # of the mean misfit: no window is exact
# Trust.
STRANGE = 1.1  # a distance from the data at which the correction is half trusted
MISSED = 0.7  # so is it where the windows miss the request by this share of its move
BY_POSE = 0.5  # how much their distance counts in that miss
BY_SPEED = 1.7  # and how much a bend does, for each factor of e by which it is retimed
SHOWN = 0.5  # the share of whole clips among them at which a bend counts as shown on purpose
RETURNING = 0.1  # of its bend: the least move that a window which comes back is credited with
STEEPNESS = 6  # of trust's fall, so that it is nearly whole or nearly none
TWITCH = 0.1  # less trust than this is none: a tenth of a golf swing is no motion at all


class Neighbours:
    """The N windows most like a request, and the distances among them all.

    Args:
        ends: (2, L, A) the request's landmarks.
        windows: The candidates.
        knots: (K,) the fractions of the duration at which bends are wanted.
        slopes: For each end, None or its landmarks' move (L, A) in a whole duration.

    Attributes:
        bends: (N, K, L, A), from each window's eased line.
        distance: From the request to the nearest candidate.
    """

    def __init__(
        self,
        library: Library,
        settings: Settings,
        ends: Array,
        windows: Windows,
        duration: float,
        knots: Array,
        slopes: tuple[Array | None, Array | None] = (None, None),
    ) -> None:
        self.distance = float(np.sqrt(windows.squares.min()))
        ranks = ranked(windows, settings, duration) * np.where(windows.whole, WHOLE_FAVOUR, 1)
        best = np.argpartition(ranks, min(SHORTLIST, len(ranks) - 1))[:SHORTLIST]
        best = best[ranks[best].argsort()]
        best = best[distinct(windows.firsts[best], windows.lasts[best], NEIGHBOURS)]
        self.windows = windows = windows.only(best)
        self.limbs = library.limbs
        self.stretches = np.log(windows.seconds / duration)
        motions = library.motions(windows, knots)
        if library.free:
            ends = ends - ends.mean(axis=(0, 1))
        features = [np.concatenate([ends[None], motions[:, [0, -1]]])]
        ahead = min(LOOKAHEAD, FARTHEST_LOOK * library.tempo / duration)
        for slope, (at, near, far) in zip(slopes, ((0, 1, 2), (-1, -2, -3)), strict=True):
            if slope is not None:
                theirs = 4 * motions[:, near] - 3 * motions[:, at] - motions[:, far]
                theirs /= knots[far] - knots[at]
                features.append(ahead * np.concatenate([slope[None], theirs])[:, None])
        moves = np.concatenate([np.diff(features[0], axis=1), *features[1:]], axis=1)
        self.moves = moves.reshape(len(moves), -1)
        if library.free:  # a stride that is a little longer bends much the same
            travel = np.linalg.norm(ends[0].mean(axis=0)) * 2 * np.sqrt(ends.shape[1])
            centres = features[0].mean(axis=2, keepdims=True)
            features[0] -= centres * (1 - 1 / math.hypot(1, travel / STRIDE))
        self.squares = _limb_squares(np.concatenate(features, axis=1), self.limbs)
        progress = settings.progress(knots)
        # A character's points move together, but each of a robot's joints has a move of its own.
        parts = motions.reshape(*motions.shape[:2], 1 if library.free else ends.shape[1], -1)
        rescaling = _rescaling(parts, (ends[1] - ends[0]).reshape(parts.shape[2:]), progress)
        self.bends = off_line(motions, progress) + rescaling.reshape(motions.shape)
        shifts = abs(windows.firsts[:, None] - windows.firsts)
        shifts += abs(windows.lasts[:, None] - windows.lasts)
        same_way = windows.backward[:, None] == windows.backward
        self.overlaps = same_way * np.exp(-shifts / abs(windows.lasts - windows.firsts).mean())

    def weights(self, settings: Settings, by_limb: bool = True) -> Array:
        """Each window's weight for each landmark, (N, L)."""
        windows = self.windows
        traits = np.zeros((3, len(self.stretches) + 1))
        traits[0, 1:] = settings.haste * self.stretches
        traits[1, 1:] = settings.backward * windows.backward
        traits[2, 1:] = settings.mirrored * windows.mirrored
        squares = self.squares[1:] if by_limb else self.squares[:1]
        squares = squares + np.square(traits[:, :, None] - traits[:, None]).sum(axis=0)
        apart = np.sqrt(squares) / settings.width
        kernel = (1 + apart) * np.exp(-apart)
        noise = (
            settings.noise * np.where(windows.whole, WHOLE_NOISE, 1) + REMOTE * apart[:, 0, 1:] ** 2
        )
        among, diagonal = kernel[:, 1:, 1:] + SHARED * self.overlaps, np.eye(noise.shape[1])
        weights = np.linalg.solve(among + noise[..., None] * diagonal, kernel[:, 1:, :1])
        for _ in range(REWEIGHINGS if by_limb else 0):
            # A window that bends unlike the rest counts as noisier, so rival ways are not averaged.
            mixed = self._products @ weights
            misses = self._products.diagonal(0, 1, 2)[..., None] - 2 * mixed + weights.mT @ mixed
            misses = misses.clip(min=0) + 1e-12
            misses *= abs(weights).sum(1, keepdims=True) / (abs(weights).mT @ misses + 1e-300)
            noisier = noise[..., None] * (misses + LEAST_MISFIT) ** ROBUST
            weights = np.linalg.solve(among + noisier * diagonal, kernel[:, 1:, :1])
        weights = weights[self.limbs * by_limb, :, 0].T
        return settings.correction * self._trust(weights.mean(axis=1), settings) * weights

    def _trust(self, weights: Array, settings: Settings) -> float:
        """From 1 to 0, as the windows become strange to the request, or fail to explain its move.

        Doing next to nothing always explains ends that are alike. So the less a request moves,
        the better the windows must match, unless they are whole clips, which were shown on purpose.
        """
        shares = weights.clip(min=0) + 1e-12
        shares /= shares.sum()
        bend = np.linalg.norm(np.tensordot(weights, self.bends, 1)) / np.sqrt(self.bends.shape[1])
        shown = min(shares @ self.windows.whole / SHOWN, 1)
        miss = math.hypot(
            np.linalg.norm(self.moves[0] - shares @ self.moves[1:]),
            BY_POSE * self.distance,
            BY_SPEED * (1 - shown) * bend * np.sqrt(shares @ self.stretches**2),
        )
        move = np.linalg.norm(self.moves[0]) + max(shown, RETURNING) * bend + 1e-6
        # Recordings that keep repeating themselves are likelier to be repeated once more.
        novel = min(settings.familiar / STRANGE, 1) ** 2
        doubts = (
            self.distance / max(STRANGE, settings.familiar),
            novel * miss / (MISSED * move),
        )
        trust = float(np.prod(1 / (1 + np.minimum(doubts, 1e6) ** STEEPNESS)))
        return max(trust - TWITCH, 0) / (1 - TWITCH)

    @cached_property
    def _products(self) -> Array:
        """(limbs, N, N) the inner products of the windows' bends."""
        rows = [
            self.bends[:, 1::3, self.limbs == limb].reshape(len(self.bends), -1)
            for limb in range(self.limbs.max() + 1)
        ]
        return np.array([each @ each.T for each in rows])

    def bend(self, weights: Array) -> Array:
        """The windows' bends mixed by `weights` (N, L), as (K, L, A)."""
        count, knots = self.bends.shape[:2]
        weights = np.repeat(weights, self.bends.shape[3], axis=1)
        mixed = np.einsum("nf,nkf->kf", weights, self.bends.reshape(count, knots, -1))
        return mixed.reshape(self.bends.shape[1:])


def off_line(motions: Array, progress: Array) -> Array:
    """Motions (..., K, L, A) less the straight lines between their ends, at `progress` (K,)."""
    flat = motions.reshape(*motions.shape[:-2], -1)
    line = np.column_stack([1 - progress, progress]) @ flat[..., [0, -1], :]
    return np.subtract(flat, line, out=line).reshape(motions.shape)


def _rescaling(motions: Array, move: Array, progress: Array) -> Array:
    """What the bends of motions (N, K, parts, F) gain when each part makes `move` (parts, F).

    Running ahead of the line or behind it is timing, which scales with the move. Left at its
    recorded size, it would carry a shorter move past its goal. A detour keeps its size, so the
    less direct a part's path is, the less it is scaled. No part is more than doubled or undone.
    """
    steps, own = np.diff(motions, axis=1), motions[:, -1] - motions[:, 0]
    covered = np.zeros(motions.shape[:-1])
    np.sqrt(np.einsum("nkpf,nkpf->nkp", steps, steps)).cumsum(axis=1, out=covered[:, 1:])
    lengths = covered[:, -1] + 1e-100
    growth = ((own * (move - own)).sum(axis=-1) / lengths**2).clip(-1, 1)
    ahead = covered / lengths[:, None] - progress[:, None]
    return ahead[..., None] * (growth[..., None] * own)[:, None]


def _limb_squares(features: Array, limbs: Array) -> Array:
    """Squared distances (1 + limbs, N, N) among features (N, F, L, A): whole, then by limb."""
    features = features - features[0]
    whole = _squares(features)
    if not limbs.any():
        return np.array([whole, whole])
    squares = [whole]
    for limb in range(limbs.max() + 1):
        own = features[:, :, limbs == limb]
        own = _squares(own - OWN_SHAPE * own.mean(axis=2, keepdims=True)) / np.mean(limbs == limb)
        squares.append((1 - OWN_LIMB) * whole + OWN_LIMB * own)
    return np.array(squares)


def _squares(features: Array) -> Array:
    rows = features.reshape(len(features), -1)
    products = rows @ rows.T
    return (products.diagonal()[:, None] + products.diagonal() - 2 * products).clip(min=0) / 2
