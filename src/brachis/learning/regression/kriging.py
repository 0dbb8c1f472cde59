"""What an eased line misses, by kriging over the recorded windows nearest to a request.

Each window leaves the line between its ends by a bend. The request's bend is their
Gaussian-process posterior mean, under a Matérn kernel on the end poses and the duration. The
weights sum to nearly 1 among the data, and to 0 far from it, which leaves the fallback.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.linalg import get_lapack_funcs

from brachis.arrays import Array
from brachis.learning.regression.candidates import ranked
from brachis.learning.regression.gathering import unbend
from brachis.learning.regression.index import WHOLE_FAVOUR
from brachis.learning.regression.library import Library, Windows
from brachis.learning.regression.request import Request
from brachis.learning.regression.scanning import distinct
from brachis.learning.regression.settings import Settings

FEW = 100  # neighbours. With more, each limb's own solve would take too long, and gains nothing
# Of many neighbours, this share are the nearest, and the rest are spread over a pool so many times
# as large. In a library that repeats itself, the nearest alone would all say the same.
NEAREST, POOL = 0.4, 2.2
# Distances.
OWN_LIMB = 0.6  # a limb's share in the distance that its own weights go by
OWN_SHAPE = 0.4  # how far a limb is compared by its shape, rather than by where it is
STRIDE = 2.0  # travel beyond this is compared by its ratio, more than by its difference
EARLIER = 0.6  # how much the motion further beyond an end counts, beside the velocity there
UNSEEN = 0.5  # the share of a difference that is excused, where a window has no frames beyond it
INSTANT = 0.08  # tempos either side of an end, over which a window's velocity there is taken
# Noise variances beside `Settings.noise`.
SHARED = 0.018  # between windows that overlap, and so have the same accidents
LEAST_NOISE = 2000  # roundings, which keep the kernel's matrix positive definite
WHOLE_NOISE = 0.55  # scales a whole clip's, since it was shown on purpose
REWEIGHINGS, ROBUST = 2, 0.8  # noise grows as this power of a squared misfit
LEAST_MISFIT = 0.01  # of the mean misfit: no window is exact
# Trust.
STRANGE = 1.1  # a distance from the data at which the correction is half trusted
FARTHER = 1.5  # times that, for many windows, which extrapolate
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
        request: With the duration by which to pick them.
        windows: The candidates.
        knots: (K,) the fractions of the duration at which bends are wanted.

    Attributes:
        bends: (N, K, L, A), from each window's eased line.
        distance: From the request to the nearest candidate.
    """

    def __init__(
        self, library: Library, settings: Settings, request: Request, windows: Windows, knots: Array
    ) -> None:
        ends, duration, _ = request
        self.distance = float(np.sqrt(windows.squares.min()))
        ranks = ranked(windows, settings, duration) + windows.misses
        best = (ranks * np.where(windows.whole, WHOLE_FAVOUR, 1)).argsort(kind="stable")
        count, self.limbs = settings.neighbours, library.limbs
        self.few, nearest = count <= FEW, int(NEAREST * count)
        most = count if self.few else int(POOL * count)
        best = best[distinct(windows.firsts[best], windows.lasts[best], most)]
        if len(best) > count:
            best = best[
                np.r_[:nearest, np.linspace(nearest, len(best) - 1, count - nearest, dtype=int)]
            ]
        self.windows = windows = windows.only(best)
        self.stretches = np.log(windows.seconds / duration)
        self.bends = motions = library.motions(windows, knots)
        if library.free:
            ends = ends - ends.mean(axis=(0, 1))
        poses = np.concatenate([ends[None], motions[:, [0, -1]]], dtype=np.float32)
        rates = [*_approaches(library, request, windows)]
        moves = np.concatenate([np.diff(poses, axis=1), *(each[:, :1] for each in rates)], axis=1)
        self.moves = moves.reshape(len(moves), -1)
        if library.free and self.few:  # a stride that is a little longer bends much the same
            travel = np.linalg.norm(ends[0].mean(axis=0)) * 2 * np.sqrt(ends.shape[1])
            poses = _less_mean(poses, 1 - 1 / math.hypot(1, travel / STRIDE))
        self.features = np.concatenate([poses, *rates], axis=1, dtype=float if self.few else None)
        # A character's points move together, but each of a robot's joints has a move of its own.
        parts = motions.reshape(*motions.shape[:2], 1 if library.free else ends.shape[1], -1)
        unbend(parts, (ends[1] - ends[0]).reshape(parts.shape[2:]), settings.progress(knots))

    def weights(self, settings: Settings, by_limb: bool = True) -> Array:
        """Each window's weight for each landmark, (N, L), or for all alike, (N, 1)."""
        windows, by_limb = self.windows, by_limb and self.few
        traits = np.zeros((len(self.stretches) + 1, 3), self.features.dtype)
        traits[1:, 0] = settings.haste * self.stretches
        traits[1:, 1] = settings.backward * windows.backward
        traits[1:, 2] = settings.mirrored * windows.mirrored
        apart = _squares(np.hstack([self.features.reshape(len(traits), -1), 2**0.5 * traits]))[None]
        apart = apart + self._by_limb if by_limb else apart
        np.sqrt(np.maximum(apart, 0, out=apart), out=apart)
        apart *= -1 / settings.width
        kernel = np.exp(apart)
        noise = settings.noise * np.where(windows.whole, WHOLE_NOISE, 1)
        noise = noise + settings.remote * apart[:, 0, 1:] ** 2
        kernel *= np.subtract(1, apart, out=apart)
        among = kernel[:, 1:, 1:] + SHARED * self._overlaps if self.few else kernel[:, 1:, 1:]
        weights = _solved(among, noise, kernel[:, 1:, :1])
        for _ in range(REWEIGHINGS if by_limb else 0):
            # A window that bends unlike the rest counts as noisier, so rival ways are not averaged.
            mixed = self._products @ weights
            misses = self._products.diagonal(0, 1, 2)[..., None] - 2 * mixed + weights.mT @ mixed
            misses = misses.clip(min=0) + 1e-12
            misses *= abs(weights).sum(1, keepdims=True) / (abs(weights).mT @ misses + 1e-300)
            noisier = noise * (misses[..., 0] + LEAST_MISFIT) ** ROBUST
            weights = _solved(among, noisier, kernel[:, 1:, :1])
        weights = weights[self.limbs if by_limb else slice(1), :, 0].T
        return settings.correction * self._trust(weights.mean(axis=1), settings) * weights

    def _trust(self, weights: Array, settings: Settings) -> float:
        """From 1 to 0, as the windows become strange to the request, or fail to explain its move.

        Doing next to nothing always explains ends that are alike. So the less a request moves,
        the better the windows must match, unless they are whole clips, which were shown on purpose.
        """
        shares = weights.clip(min=0) + 1e-12
        shares /= shares.sum()
        bend = np.linalg.norm(self.bend(weights[:, None])) / np.sqrt(self.bends.shape[1])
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
            self.distance / max(STRANGE * (1 if self.few else FARTHER), settings.familiar),
            novel * miss / (MISSED * move),
        )
        trust = float(np.prod(1 / (1 + np.minimum(doubts, 1e6) ** STEEPNESS)))
        return max(trust - TWITCH, 0) / (1 - TWITCH)

    @cached_property
    def _by_limb(self) -> Array:
        """(limbs, 1 + N, 1 + N) what each limb's squared distances are, less the whole body's."""
        if not self.limbs.any():
            return np.zeros((1, 1, 1))
        squares = []
        for limb in range(self.limbs.max() + 1):
            own = self.features.compress(self.limbs == limb, axis=2)
            squares.append(_squares(_less_mean(own, OWN_SHAPE)) * (len(self.limbs) / own.shape[2]))
        return OWN_LIMB * (squares - _squares(self.features))

    @cached_property
    def _overlaps(self) -> Array:
        """(N, N), from 1 for the same stretch of a recording to 0 for two that are far apart."""
        windows = self.windows
        shifts = abs(windows.firsts[:, None] - windows.firsts)
        shifts += abs(windows.lasts[:, None] - windows.lasts)
        same_way = windows.backward[:, None] == windows.backward
        return same_way * np.exp(-shifts / abs(windows.lasts - windows.firsts).mean())

    @cached_property
    def _products(self) -> Array:
        """(limbs, N, N) the inner products of the windows' bends."""
        bends = np.ascontiguousarray(self.bends[:, 1::3])
        rows = [
            bends.compress(self.limbs == limb, axis=2).reshape(len(bends), -1)
            for limb in range(self.limbs.max() + 1)
        ]
        return np.array([each @ each.T for each in rows], float)

    def bend(self, weights: Array) -> Array:
        """The windows' bends mixed by `weights` (N, L) or (N, 1), as (K, L, A)."""
        (count, knots, _, axes), weights = self.bends.shape, weights.astype(np.float32)
        if weights.shape[1] == 1:
            mixed = weights[:, 0] @ self.bends.reshape(count, -1)
        else:
            rows = self.bends.reshape(count, knots, -1)
            mixed = np.einsum("nf,nkf->kf", np.repeat(weights, axes, axis=1), rows)
        return mixed.reshape(self.bends.shape[1:]).astype(float)


def off_line(motions: Array, progress: Array) -> Array:
    """Motions (..., K, L, A) less the straight lines between their ends, at `progress` (K,)."""
    flat = motions.reshape(*motions.shape[:-2], -1)
    line = np.column_stack([1 - progress, progress]) @ flat[..., [0, -1], :]
    return np.subtract(flat, line, out=line).reshape(motions.shape)


def _approaches(library: Library, request: Request, windows: Windows) -> Iterator[Array]:
    """For each end that has one, the request's approach and the windows', (1 + N, n, L, A).

    A window's are taken over the same fractions of its duration. Where its run ends too soon, its
    velocity is that just inside, and the motion further out is taken to be as asked.
    """
    duration, (least, greatest) = request.duration or 1.0, library.extents(windows).T
    for end, approach in enumerate(request.approaches):
        if approach is None:
            continue
        lags, instant = approach.lags / duration, min(INSTANT * library.tempo / duration, 0.5)
        room = greatest - 1 if end else -least
        outer = np.minimum(lags[0] or instant, room)
        width = min(lags[0] or 2 * instant, 1.0)
        beyond = np.column_stack([outer - width, outer, np.minimum(lags[-1], room), 0 * room])
        sign = 1 if end else -1
        inner, near, far, own = library.motions(windows, end + sign * beyond).swapaxes(0, 1)
        theirs = (near - inner) * np.float32(sign / (width * duration))
        theirs[room < lags[0]] += UNSEEN * (approach.velocities[0] - theirs[room < lags[0]])
        rates = [np.concatenate([approach.velocities[:1], theirs], dtype=np.float32)]
        if len(lags) > 1:
            change = approach.velocities[1:] - approach.velocities[:1]
            further = (far - own) * np.float32(sign / (lags[1] * duration)) - theirs
            further[room < lags[1]] = change
            rates.append(EARLIER * np.concatenate([change, further], dtype=np.float32))
        yield request.lookahead(library.tempo) * np.stack(rates, axis=1)


def _solved(kernels: Array, noises: Array, sides: Array) -> Array:
    """The weights (M, N, 1) for kernels (M, N, N), with noises (M, N) on their diagonals."""
    [solve], weights = get_lapack_funcs(["posv"], [kernels]), np.empty(sides.shape)
    for kernel, noise, side, found in zip(kernels, noises, sides, weights, strict=True):
        matrix = kernel.copy()
        matrix.flat[:: len(matrix) + 1] += noise + LEAST_NOISE * np.finfo(matrix.dtype).eps
        found[:] = solve(matrix.T, side, lower=True, overwrite_a=True)[1]
    return weights


def _less_mean(marks: Array, share: float) -> Array:
    """`marks` (..., L, A) less a share of their mean, as one product, which is quickest."""
    count, axes = marks.shape[-2:]
    sums = np.tile(np.eye(axes, dtype=marks.dtype), (count, 1))
    flat = marks.reshape(-1, count * axes)
    return (flat - flat @ sums @ sums.T * (share / count)).reshape(marks.shape)


def _squares(features: Array) -> Array:
    """Half the squared distances (N, N) among features (N, ...)."""
    rows = (features - features[0]).reshape(len(features), -1)
    squares = rows @ rows.T
    halves = squares.diagonal() / 2
    np.subtract(halves, squares, out=squares)
    squares += halves[:, None]
    return squares
