"""Learn how a person reaches, then plan a reach through a via pose and round a ball."""

from __future__ import annotations

import time
from typing import Any

import numpy as np

import brachis as bx
from brachis.arrays import Array
from brachis.demo.person import HIGH, LOW, SKELETON, channels, recordings, side_view
from brachis.view.field_figure import draw_field
from brachis.view.palette import CULPRIT, NEUTRAL, Colour, nth
from brachis.view.pictures import Shot
from brachis.view.raster import axes_toward
from brachis.view.sheet import Sheet, sheet, tidy
from brachis.view.solids import Solid, balls, lines
from brachis.view.stage import Stage

TAKES = 12
CENTRE, RADIUS = 0.62 + 1.42j, 0.15  # the ball, as x + iz
LIMB, MARGIN = 0.035, 0.04
SPACING, DARK = 1.3, (90, 96, 105)
VIA, VIA_AT = np.radians([20, 56, 66, 38, 70]), 0.36


def clearance(angles: Array) -> Array:
    """Metres (...) between the ball and the arms, in poses (..., 5)."""
    joints = side_view(angles)[..., 2:] - CENTRE
    tails, bones = joints[..., :-1], np.diff(joints, axis=-1)
    nearest = tails + (-tails / bones).real.clip(0, 1) * bones
    return abs(nearest).min(axis=-1) - RADIUS - LIMB


def near_the_ball(paths: Array) -> Array:
    """The cost of paths (K, T, 5), at each step (K, T)."""
    return 100 * (MARGIN - clearance(paths)).clip(0)


def run() -> tuple[Sheet, dict[str, Any], str]:
    takes = recordings(TAKES, np.random.default_rng(0))
    model = bx.learn(takes, components=2)
    at_rest = [bx.Velocity(np.zeros_like(LOW), at=end) for end in (0, 1)]
    request: dict[str, Any] = {"model": model, "constraints": [bx.Via(VIA, at=VIA_AT), *at_rest]}
    usual = bx.plan(LOW, HIGH, **request).trajectory
    bx.plan(LOW, HIGH, costs=[near_the_ball], **request)  # so that the timing leaves out compiling
    began = time.perf_counter()
    plan = bx.plan(LOW, HIGH, costs=[near_the_ball], **request).trajectory
    seconds = time.perf_counter() - began

    least, without = (
        float(clearance(one.at(np.linspace(0, one.duration, 2000))).min()) for one in (plan, usual)
    )
    if least <= 0:
        raise bx.PlanningError("The demonstration's plan touches the ball.", attempt=plan)
    missed = float(abs(plan.at(VIA_AT * plan.duration) - VIA).max())
    facts = {"recordings": TAKES, "plan_seconds": seconds, "clearance": least, "via_error": missed}
    facts["clearance_without_cost"] = without
    story = (
        f"Learned from {TAKES} made-up recordings of a reach.\n"
        f"Planned a new one in {1000 * seconds:.0f} ms: it lasts {plan.duration:.1f} s, meets its "
        f"via pose and clears the ball by {100 * least:.1f} cm."
    )
    return _picture(takes, model, usual, plan), facts, story


def _picture(
    takes: list[bx.Trajectory], model: bx.Model, usual: bx.Trajectory, plan: bx.Trajectory
) -> Sheet:
    stage = Stage(bx.Trajectory(channels(plan.positions), body=SKELETON), {"up": "z"})
    stage.azimuth, stage.elevation = np.radians(-72), np.radians(9)
    [actor] = stage.actors
    held = np.r_[stage.outline([actor]), [(CENTRE.real + RADIUS, 0, 0)]]
    figure = sheet(12, 3.3)
    recorded, learned, planned = figure.subplots(1, 3, width_ratios=(1.9, 3.1, 6.6))

    first = channels(takes[0].at(np.array([0, 0.48, 1]) * takes[0].duration))
    solids = [*actor.ghosts(first[[0, 2]], NEUTRAL), *actor.posed(first[[1]], NEUTRAL)]
    solids += [_trace(take.positions, 0.003, DARK) for take in takes]
    Shot(stage, [actor], (500, 600), held).show(recorded, solids)

    draw_field(learned, model, takes, {"plan": plan})
    learned.set(xticks=[], yticks=[])

    moments = {"start": 0, "via pose": VIA_AT, "round the ball": 0.6, "goal": 1}
    shifts = np.outer(range(len(moments)), SPACING * axes_toward(stage.azimuth, 0)[0])
    shot = Shot(stage, [actor], (1500, 600), np.r_[held, held + shifts[-1]])
    solids = []
    for (name, moment), shift in zip(moments.items(), shifts, strict=True):
        poses = plan.at(np.linspace(0, moment * plan.duration, 80))
        scene = [
            *actor.posed(channels(poses[-1:]), nth(2 if moment == VIA_AT else 0)),
            balls("ball", _spatial(np.array([[CENTRE]])), RADIUS, CULPRIT),
            _trace(usual.positions, 0.003, DARK),
            _trace(poses, 0.011, nth(1)),
        ]
        solids += [solid.moved(np.eye(3), 1, shift) for solid in scene]
        x, y = shot.camera.pixels(shift + np.array([0.2, 0, -0.2]))
        planned.text(x, y, name, ha="center", va="center", fontsize=10)
    shot.show(planned, solids)

    tidy(recorded, f"1. Record {TAKES} reaches")
    tidy(learned, "2. Learn the cost of moving", "component 1", "component 2")
    tidy(planned, "3. Plan a new reach. Without the ball, it would follow the grey line")
    for axes in recorded, learned, planned:
        axes.set_anchor("N")
    return figure


def _trace(angles: Array, radius: float, colour: Colour) -> Solid:
    """The path of the fingertips."""
    return lines("traces", _spatial(side_view(angles)[None, :, -1]), radius, colour)


def _spatial(points: Array) -> Array:
    return np.stack([points.real, np.zeros(points.shape), points.imag], axis=-1)
