"""How well a learned model plans clips that it has not seen."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from brachis.arrays import Array, whole
from brachis.errors import InputError
from brachis.learning.model import Model
from brachis.learning.recordings import Recordings, checked
from brachis.learning.training import learn
from brachis.planning.baselines import Baselines, evenly, scored
from brachis.planning.planner import plan
from brachis.trajectory import Trajectory

FOLDS = 8
MOST_STEPS = 10_000
OURS = "brachis"

Method = Callable[[Trajectory], Array]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` measured. Printing it gives a table.

    Attributes:
        over_time: For each method, (clips, steps): the root mean square distance between matching
            points at each time, in the clips' units. For plain vectors, the distance between them.
    """

    over_time: Mapping[str, Array]

    @property
    def errors(self) -> dict[str, Array]:
        """For each method, (clips,): the root mean square over each clip's time."""
        return {
            name: np.sqrt(np.square(each).mean(axis=1)) for name, each in self.over_time.items()
        }

    @property
    def means(self) -> dict[str, float]:
        """For each method, the mean of its clips' errors."""
        return {name: float(each.mean()) for name, each in self.errors.items()}

    def __str__(self) -> str:
        errors = self.errors
        winners = np.argmin(list(errors.values()), axis=0)
        width = max(map(len, errors))
        lines = [f"{'Method':{width}}  {'Mean':>9}  {'Median':>9}  {'Worst':>9}  Best on"]
        for index, (name, each) in enumerate(errors.items()):
            figures = "  ".join(f"{pick(each):9.3g}" for pick in (np.mean, np.median, np.max))
            lines.append(f"{name:{width}}  {figures}  {(winners == index).sum()} of {len(each)}")
        return "\n".join(lines)


def evaluate(
    clips: Recordings,
    folds: int | Sequence[Hashable] | None = None,
    *,
    steps: int = 50,
    components: int | None = None,
    on_clip: Callable[[], None] | None = None,
) -> Evaluation:
    """Plan each clip from its two end poses and its duration, having learned from other folds.

    Args:
        clips: Recordings of one motion each, without gaps.
        folds: How many, dealt out in turn; or each clip's fold, such as its take's name.
            By default 8, or one for each clip if there are fewer.
        steps: At how many evenly spaced times to compare.
        components: As for `learn`.
        on_clip: Called after each clip, to show progress.
    """
    takes = checked(clips)
    whole(steps, "steps", 3, MOST_STEPS)
    labels = _labels(folds, len(takes))
    over_time: dict[str, Array] = {}
    for label in dict.fromkeys(labels):
        training = [take for take, fold in zip(takes, labels, strict=True) if fold != label]
        chosen = methods(learn(training, components), training, steps)
        for index in (index for index, fold in enumerate(labels) if fold == label):
            for name, method in chosen.items():
                rows = over_time.setdefault(name, np.empty((len(takes), steps)))
                rows[index] = errors_over_time(takes[index], method)
            if on_clip:
                on_clip()
    return Evaluation(over_time)


def methods(model: Model, examples: Sequence[Trajectory], steps: int) -> dict[str, Method]:
    """The baselines and the model, each as a function from a clip to its planned points."""
    simple = Baselines(examples, steps, free=model.known.space.free)
    eased = "Eased SLERP" if model.body and model.body.turns else "Eased line"
    return {
        "Straight line": simple.line,
        eased: simple.slerp,
        "Mean clip": simple.mean,
        "Nearest clip": simple.nearest,
        f"{eased} + regression": simple.regression,
        OURS: partial(planned, model, steps),
    }


def planned(model: Model, steps: int, clip: Trajectory) -> Array:
    """The points of the model's plan between a clip's ends."""
    start, goal = clip.positions[[0, -1]]
    motion = plan(start, goal, model=model, steps=steps, duration=clip.duration).trajectory
    return scored(clip, evenly(motion, steps))


def errors_over_time(clip: Trajectory, method: Method) -> Array:
    """The root mean square distance (steps,) between a method's points and the clip's."""
    points = method(clip)
    misses = points - scored(clip, evenly(clip, len(points)))
    return np.sqrt(np.square(misses).sum(axis=-1).mean(axis=-1))


def _labels(folds: int | Sequence[Hashable] | None, count: int) -> list[Hashable]:
    if count < 2:
        raise InputError("Evaluating needs at least two clips: one to learn from and one to plan.")
    if folds is None or np.ndim(folds) == 0:  # type: ignore[arg-type]
        number = min(FOLDS, count) if folds is None else whole(folds, "folds", 2, count)  # type: ignore[arg-type]
        return [index % number for index in range(count)]
    labels = list(folds)  # type: ignore[arg-type]
    if len(labels) != count or len(set(labels)) < 2:
        raise InputError(
            f"folds must put the {count} clips in at least two folds, but it has {len(labels)} "
            f"entries and {len(set(labels))} different ones."
        )
    return labels
