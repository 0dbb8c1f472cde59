"""An object that a motion picks up, carries and puts down."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array, finite, positive
from brachis.errors import InputError
from brachis.geometry.shapes import Shape
from brachis.geometry.solids import Geometry


class Carried(NamedTuple):
    """`shape`, where it stands at first, moves with `link` from `grasped` to `released` seconds.

    Attributes:
        grip: (4, 4), the shape's frame in the link's.
        put: (4, 4), its frame in the world afterwards. If it is never released, where it ends.
        touching: The links that it may touch while it is held.
    """

    shape: Shape
    link: str
    grasped: float
    released: float
    grip: Array
    put: Array
    touching: tuple[str, ...] = ()
    mass: float = 0.0


def carried_to_json(carried: Iterable[Carried]) -> str:
    return json.dumps(
        [
            one._asdict()
            | {key: getattr(one, key).tolist() for key in ("grip", "put")}
            | {
                "shape": Geometry.from_shape(str(one.shape.name), one.shape.at()).describe(),
                "taken": one.shape.frame.tolist(),
                "released": one.released if one.released < np.inf else None,
            }
            for one in carried
        ]
    )


def carried_from_json(text: str) -> tuple[Carried, ...]:
    try:
        return tuple(map(_one, json.loads(text)))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"The stored carried objects are damaged ({error}).") from None


def _one(stored: dict) -> Carried:
    solid = Geometry.from_description(stored["shape"])
    taken, grip, put = (finite(stored[key], key, (4, 4)) for key in ("taken", "grip", "put"))
    return Carried(
        solid.shape().at(taken, str(solid.link)),
        str(stored["link"]),
        float(finite(stored["grasped"], "grasped", ())),
        np.inf if stored["released"] is None else float(finite(stored["released"], "released", ())),
        grip,
        put,
        tuple(map(str, stored["touching"])),
        positive(stored["mass"], "mass", or_zero=True),
    )
