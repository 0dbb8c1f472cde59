"""Motions against the recording that they should resemble."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.matching import matched
from brachis.planning.evaluation import Evaluation
from brachis.view.errors import errors
from brachis.view.motions import Motion, Motions, labelled
from brachis.view.sheet import Sheet

MOST_STEPS = 2000


def error_over_time(motions: Motions | Evaluation, recording: Motions | None = None) -> Sheet:
    """How far motions stray from a `recording`, or each method in what `evaluate` returned.

    The error is the root mean square distance between points of the same name, at the same
    fraction of each one's duration. For plain vectors it is the distance between them.
    """
    if isinstance(motions, Evaluation):
        return errors(motions)
    if recording is None:
        raise InputError("error_over_time needs the recording to compare the motions with.")
    truth = labelled(recording)[0]
    fractions = np.linspace(0, 1, np.clip(len(truth.take), 50, MOST_STEPS))
    over_time = {one.label: _distances(one, truth, fractions)[None] for one in labelled(motions)}
    body = truth.take.body
    in_metres = body is not None and not body.unitless
    return errors({f"Against {truth.label}": Evaluation(over_time)}, "m" if in_metres else "")


def _distances(motion: Motion, truth: Motion, fractions: Array) -> Array:
    ours, theirs = motion.take.body, truth.take.body
    if ours is None or theirs is None:
        take = matched([truth.take, motion.take], [truth.label, motion.label])[1]
        misses = Motion(motion.label, take).poses(fractions) - truth.poses(fractions)
        return np.linalg.norm(misses, axis=-1)
    shared = [name for name in theirs.point_names if name in ours.point_names]
    if not shared:
        raise InputError(f"{motion.label} and {truth.label} have no point of the same name.")
    first, second = (
        body.points(one.poses(fractions))[:, [body.point_names.index(name) for name in shared]]
        for one, body in ((motion, ours), (truth, theirs))
    )
    squares = np.ma.masked_invalid(np.square(first - second).sum(axis=-1))
    return np.sqrt(squares.mean(axis=1).filled(np.nan))
