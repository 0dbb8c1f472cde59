"""A few numbers for each recorded frame, by which hours of them are searched in milliseconds."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.learning.character.stance import centred, level, mean_pose, turning
from brachis.learning.regression.request import Request
from brachis.learning.regression.scanning import ASKED, STANCE, WINDOW, misses, refine, scan
from brachis.learning.regression.settings import Settings

POSE_AXES, RATE_AXES = 16, 10  # principal axes; the windows found are then measured in full
MOST_STRIDED = 120_000  # frames that a search reads, unless the stride would then be too long
LONGEST_STRIDE = 0.8  # tempos
MOST_PAIRED = 25_000  # of those, in the runs that come nearest to both ends, are paired as windows
FEWEST_RUNS = 100  # since nearly any long take comes near to both
SAMPLED, CHUNK = 4000, 10_000  # frames that show the axes; frames at a time, to bound memory
TRAITS = 0.25  # their weight while windows are picked, so that neighbours lie on every side
WHOLE_FAVOUR = 0.3  # scales a whole clip's squared distance: more like it will be asked for


class Index:
    """Each frame's pose and velocity as seen from its own heading, on their principal axes.

    Args:
        frames, centres: (n, L, A) and (n, 3).
        runs: (R,) `RUN` records, of which the frames, intervals and kinds are filled in. For a
            body, the second half mirrors the first.
    """

    def __init__(self, frames: Array, centres: Array, runs: Array, tempo: float) -> None:
        self.frames, self.centres, self.tempo = frames, centres, tempo
        self.free, self.weight = frames.shape[2] == 3, np.sqrt(frames.shape[1] / 4)
        spans, every = runs["last"] - runs["first"], np.arange(len(frames))
        some = every[:: 1 + len(frames) // SAMPLED]
        self.template = level(mean_pose(frames[some])) if self.free else np.zeros(0)
        self._limits = np.repeat(runs[["first", "last", "interval"]], spans + 1)
        self.pose_axes, self.rate_axes = map(_axes, self._seen(some)[1:], (POSE_AXES, RATE_AXES))
        self.stances = np.zeros(len(frames), STANCE)
        self.stances["place"] = self.weight * level(centres)
        self.stances["height"] = self.weight * centres[:, 2]
        self.poses = np.empty((len(frames), self.pose_axes.shape[1]), np.float32)
        self.rates = np.empty((len(frames), self.rate_axes.shape[1]), np.float32)
        for chunk in np.split(every, every[CHUNK::CHUNK]):
            self.stances["facing"][chunk], poses, rates = self._seen(chunk)
            self.poses[chunk], self.rates[chunk] = poses @ self.pose_axes, rates @ self.rate_axes
        del self._limits
        step = min(spans @ runs["interval"] / MOST_STRIDED, LONGEST_STRIDE * tempo)
        runs["stride"] = np.ceil(step / runs["interval"]).clip(1, spans)
        counts = spans // runs["stride"] + 1
        runs["begin"], runs["end"] = counts.cumsum() - counts, counts.cumsum() - 1
        own = np.repeat(runs, counts)
        strided = own["first"] + own["stride"] * (np.arange(len(own)) - own["begin"])
        poses, rates = self.poses[strided], self.rates[strided]
        # With these two rows more, one product gives half the squared distances.
        self._poses = np.vstack([poses.T, np.square(poses).sum(1), np.ones(len(own), np.float32)])
        self._rates, self._speeds = rates.T.copy(), np.square(rates).sum(axis=1)
        self._stances, self.runs = self.stances[strided], runs

    def search(
        self, request: Request, settings: Settings, seconds: Array, most: int
    ) -> tuple[Array, Array, Array]:
        """Up to `most` windows of about these `seconds` (S,), or whole clips.

        Returns:
            Their runs (N,), their first and last frames (2, N), and their misfits of velocity (N,).
        """
        asked, ends, velocities = self._asked(request, settings)
        runs = self.runs.copy()
        runs["cost"][len(runs) // 2 :] = self.free * TRAITS * settings.mirrored**2
        probes = np.column_stack([-ends, [0.5, 0.5], 0.5 * np.square(ends).sum(axis=1)])
        apart = probes.astype(np.float32) @ self._poses
        along = velocities @ self._rates if velocities.any() else np.zeros_like(apart)
        floors = np.minimum.reduceat(apart, runs["begin"], axis=1)
        best = np.zeros(most, WINDOW)
        best["rank"] = np.inf
        order = floors.sum(axis=0).argsort(kind="stable")
        counts = (runs["end"] - runs["begin"] + 1)[order]
        order = order[: max(np.searchsorted(counts.cumsum(), MOST_PAIRED) + 1, FEWEST_RUNS)]
        scan(apart, along, self._speeds, self._stances, runs, order, floors, seconds, asked, best)
        refine(self.poses, self.rates, self.stances, runs, order, ends, velocities, asked, best)
        best = best[best["rank"] < np.inf]
        best = best[best["first"].argsort()]  # memory is then read in order
        frames, found = np.array([best["first"], best["last"]]), np.empty(len(best))
        lasting = abs(best["last"] - best["first"]) * runs["interval"][best["run"]]
        misses(self.rates, velocities, asked, frames, lasting, found)
        return best["run"], frames, found

    def _asked(self, request: Request, settings: Settings) -> tuple[Array, Array, Array]:
        """The `ASKED` record (1,), and the ends' poses (2, C) and velocities (2, V) on the axes."""
        ends, asked = request.ends, np.zeros(1, ASKED)
        rates = np.array(
            [0 * ends[0] if a is None else a.velocities[0] for a in request.approaches]
        )
        facings, poses, rates = self._own(centred(ends) if self.free else ends, rates)
        velocities = (rates @ self.rate_axes).astype(np.float32)
        if self.free:
            inertias = np.square(centred(ends)[..., :2]).sum(axis=(1, 2)) / 2
            travel = self.weight * (ends[1] - ends[0]).mean(axis=0)
            asked["facings"], asked["travel"] = inertias * facings, level(travel)
            asked["level"], asked["rise"] = 2 * inertias.sum() + abs(level(travel)) ** 2, travel[2]
        asked["moving"] = [each is not None for each in request.approaches]
        asked["look"] = request.lookahead(self.tempo) ** 2
        asked["rates"], asked["duration"] = np.square(velocities).sum(), request.duration or 0
        asked["haste"], asked["backward"] = (
            TRAITS * settings.haste**2,
            TRAITS * settings.backward**2,
        )
        asked["favour"] = WHOLE_FAVOUR
        return asked, (poses @ self.pose_axes).astype(np.float32), velocities

    def _seen(self, frames: Array) -> tuple[Array, Array, Array]:
        limits = self._limits[frames]
        early, late = (
            np.maximum(frames - 1, limits["first"]),
            np.minimum(frames + 1, limits["last"]),
        )
        moves = self.frames[late] - self.frames[early]
        if self.free:
            moves += (self.centres[late] - self.centres[early]).astype(np.float32)[:, None]
        moves /= ((late - early) * limits["interval"]).astype(np.float32)[:, None, None]
        return self._own(self.frames[frames], moves)

    def _own(self, poses: Array, rates: Array) -> tuple[Array, Array, Array]:
        """The headings (N,) of centred poses (N, L, A), and poses and rates (N, F) from there."""
        facings = np.zeros(len(poses), complex)
        if self.free:
            facings = np.exp(1j * np.angle(level(poses) @ self.template.conj()))
            turns = turning(-np.angle(facings)).astype(poses.dtype)
            poses, rates = poses @ turns, rates @ turns
        return facings, poses.reshape(len(poses), -1), rates.reshape(len(poses), -1)


def _axes(rows: Array, most: int) -> Array:
    """(F, most), the orthonormal directions in which rows (N, F) vary most."""
    offsets = (rows - rows.mean(axis=0)).astype(float)
    return np.linalg.eigh(offsets.T @ offsets)[1][:, ::-1][:, :most].astype(np.float32)
