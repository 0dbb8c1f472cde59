"""The objects that a robot picks up and puts down."""

from __future__ import annotations

from collections import Counter

import numpy as np

from brachis.arrays import Array
from brachis.geometry.shapes import Capsule, Sphere
from brachis.geometry.solids import triangles
from brachis.view.motions import Motion
from brachis.view.palette import CARGO
from brachis.view.parts import Rigid
from brachis.view.solids import surface_of


def cargo(motion: Motion, times: Array) -> list[Rigid]:
    """Each object at `times` (T,). It moves with a link while that holds it, and then stays."""
    take, pieces = motion.take, Counter[tuple[str, float]]()
    parts: dict[tuple[str, int], Rigid] = {}
    for shape, link, grasped, released in motion.carried:
        assert take.body
        # Shapes that share a name, and are grasped together, are pieces of one object.
        name = shape.name or "held"
        pieces[name, grasped] += 1
        key = name, pieces[name, grasped]
        if key not in parts:
            surface = surface_of(triangles(shape), isinstance(shape, Sphere | Capsule))
            parts[key] = Rigid(name, CARGO, surface, np.tile(np.eye(3, 4), (len(times), 1, 1)))
        held = np.append(grasped, times.clip(grasped, released))
        hand = take.body.tree.frames(take.at(held))[:, take.body.tree.index(link)]
        moves, frames = hand[1:] @ np.linalg.inv(hand[0]), parts[key].frames
        frames[:] = moves[:, :3, :3] @ frames
        frames[..., 3] += moves[:, :3, 3]
    return list(parts.values())
