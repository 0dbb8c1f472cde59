"""Motions that stand for a plan's start or goal."""

from __future__ import annotations

from brachis.bodies.body import Body
from brachis.bodies.retargeting import is_other_rig, stands_in
from brachis.learning.motion_model import MotionModel
from brachis.matching import embodied
from brachis.trajectory import Trajectory


def clips_at_ends(
    start: object, goal: object, body: Body | None, model: MotionModel | None
) -> tuple[Body | None, tuple[Trajectory | None, Trajectory | None]]:
    """The body to plan for, and whichever ends are motions, with their columns in its order."""
    clips = [end if isinstance(end, Trajectory) else None for end in (start, goal)]
    first = next(clip for clip in clips if clip)
    # The plan is for whoever is in the clip, who need not be the one that the model learned from.
    fits = body and first.names == body.names and stands_in(first.body, body)
    if body is None or (model and body is model.body and fits):
        body = body if body and body.is_solid else first.body or body
    before, after = (
        embodied(clip, body, f"The {name}") if clip and body and _differs(clip, body) else clip
        for clip, name in zip(clips, ("start", "goal"), strict=True)
    )
    if before and before is not start:  # it may place a robot's unplanned joints
        body = before.body
    return body, (before, after)


def _differs(clip: Trajectory, body: Body) -> bool:
    """Whether it is another robot's, or its columns have names of their own in another order."""
    if is_other_rig(body, clip.body):
        return True
    if clip.body and clip.body is not body and clip.body.unplanned != body.unplanned:
        return True
    return clip.names != body.names and clip.names != tuple(f"x{k}" for k in range(len(clip.names)))
