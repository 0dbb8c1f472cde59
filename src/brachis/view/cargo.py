"""The objects that a robot picks up and puts down."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.trajectory import Trajectory
from brachis.view.palette import CARGO
from brachis.view.parts import Rigid
from brachis.view.solids import shape_surface


def cargo(take: Trajectory, times: Array) -> list[Rigid]:
    """Each object at `times` (T,). It moves with a link while that holds it, and then stays."""
    parts, first = dict[str, Rigid](), dict[str, Array]()
    for one in take.carried:
        assert take.body
        name = str(one.shape.name)
        if name not in parts:
            surface = shape_surface(one.shape)
            parts[name] = Rigid(name, CARGO, surface, np.tile(np.eye(3, 4), (len(times), 1, 1)))
            first[name] = np.linalg.inv(one.shape.frame)
        held, frames = (one.grasped <= times) & (times < one.released), parts[name].frames
        hand = take.body.tree.frames_of(take.at(times[held]), take.body.tree.index(one.link))
        frames[held] = (hand @ one.grip @ first[name])[:, :3]
        frames[times >= one.released] = (one.put @ first[name])[:3]
    return list(parts.values())
