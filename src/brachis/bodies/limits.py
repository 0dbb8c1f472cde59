"""The kinds of limit that a robot has, and the record of who stated each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.bodies.assembly import DEFAULT_VELOCITY, SECONDS_TO_FULL_SPEED
from brachis.errors import InputError
from brachis.kinematics.tree import KinematicTree

# Each kind, and the field of `Robot` that holds it.
FIELDS = {"lower": "lower", "upper": "upper"} | {
    kind: f"{kind}_limits"
    for kind in ("velocity", "acceleration", "deceleration", "jerk", "effort")
}
RATES = tuple(FIELDS)[2:]
UNSTATED, GIVEN, SAVED = "", "given in code", "saved robot"


class Provenance(NamedTuple):
    """Who stated each of the limits `values` (D,), such as "URDF <limit>", or else `UNSTATED`.

    It speaks only of that very array. `dataclasses.replace` hands on the arrays that it does not
    replace, so any other is the user's own, even if it equals what was assumed.
    """

    values: Array
    sources: tuple[str, ...]


def limit_fields(values: Mapping[str, Any], sources: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """The fields of a `Robot` with these limits and sources, (D,) of each for each kind."""
    provenance = {kind: Provenance(values[kind], tuple(sources[kind])) for kind in values}
    return {FIELDS[kind]: values[kind] for kind in values} | {"provenance": provenance}


def with_assumptions(
    values: Mapping[str, Array], sources: Mapping[str, Sequence[str]]
) -> dict[str, Any]:
    """`limit_fields`, with a velocity and an acceleration assumed wherever they are infinite."""
    velocity = np.where(np.isinf(values["velocity"]), DEFAULT_VELOCITY, values["velocity"])
    stated = values["acceleration"]
    acceleration = np.where(np.isinf(stated), velocity / SECONDS_TO_FULL_SPEED, stated)
    return limit_fields({**values, "velocity": velocity, "acceleration": acceleration}, sources)


def unlimited(size: int) -> tuple[dict[str, Array], dict[str, list[str]]]:
    """The values and sources of `size` coordinates of which nothing is stated."""
    values = {kind: np.full(size, -np.inf if kind == "lower" else np.inf) for kind in FIELDS}
    return values, {kind: [UNSTATED] * size for kind in FIELDS}


def braking_included(
    values: dict[str, Array], sources: dict[str, list[str]]
) -> tuple[dict[str, Array], dict[str, list[str]]]:
    """The limits with each stated deceleration in the place of a higher or assumed acceleration."""
    braking, own = values["deceleration"], np.array(sources["acceleration"])
    binds = (braking < values["acceleration"]) | (np.isfinite(braking) & (own == UNSTATED))
    acceleration = np.where(binds, braking, values["acceleration"])
    acceleration.flags.writeable = False
    stated_by = np.where(binds, np.char.add(sources["deceleration"], ", deceleration"), own)
    return values | {"acceleration": acceleration}, sources | {"acceleration": stated_by.tolist()}


def check_limits(names: Sequence[str], values: Mapping[str, Array]) -> None:
    """Refuse limits that leave a coordinate no motion."""
    needed = np.array([values["velocity"], values["acceleration"]])
    valid = (values["lower"] <= values["upper"]) & (values["jerk"] > 0)
    valid &= ((needed > 0) & np.isfinite(needed)).all(axis=0)
    if not valid.all():
        at = int(valid.argmin())
        listed = ", ".join(f"{kind} {limits[at]:g}" for kind, limits in values.items())
        raise InputError(f"No motion of {names[at]!r} fits its limits: {listed}.")


def sources_of_saved(description: Mapping[str, Any], tree: KinematicTree) -> dict[str, Any]:
    """The sources of a robot that was saved without them.

    An acceleration is taken as assumed if it has just the value that would have been.
    """
    values = {
        k: np.array(description[key], float) for k, key in FIELDS.items() if key in description
    }
    stated = {kind: np.isfinite(limits) for kind, limits in values.items()}
    for quaternion in tree.quaternions:
        stated["velocity"][quaternion.start - 3 : quaternion.stop] = False
    stated["acceleration"] &= values["acceleration"] != values["velocity"] / SECONDS_TO_FULL_SPEED
    return {kind: np.where(known, SAVED, UNSTATED).tolist() for kind, known in stated.items()}
