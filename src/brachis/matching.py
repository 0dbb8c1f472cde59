"""Matching a take's columns, by name, to those of another take or of a body."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.bodies.placing import DEFAULT, LOCKED, START
from brachis.bodies.retargeting import Retargeting, is_other_rig, loosened, retargeted
from brachis.errors import InputError, listing, warn
from brachis.trajectory import Trajectory

# Columns called q1, q2 and so on say only that they are in order.
COUNTED = re.compile(
    r"(?:[a-z]|joint|axis|theta|angle|pos|position|col|column)?[ _]?\[?(\d+)\]?", re.I
)


def matched(takes: Sequence[Trajectory], labels: Sequence[str] | None = None) -> list[Trajectory]:
    """The takes with their columns in the first one's order, going by name.

    A take that had to be reordered gets the first one's body. `labels` name the takes in the
    error that says which names differ.
    """
    labels = labels or [f"take {index}" for index in range(len(takes))]
    takes = _on_one_rig(takes, labels)
    return [
        take if take.names == takes[0].names else _reordered(take, takes[0], label, labels[0])
        for take, label in zip(takes, labels, strict=True)
    ]


def embodied(take: Trajectory, body: Body, label: str = "The take") -> Trajectory:
    """The take as a motion of `body`: the columns with its coordinates' names, in its order.

    A robot's unplanned joints stand where the take first has them.
    """
    if is_other_rig(body, take.body):
        return _moved_to(take, body, retargeted(take.positions, take.body, body))
    reordered = take.names != body.names and sorted(take.names) == sorted(body.names)
    if reordered and body.turns and take.body and take.body.turns:  # perhaps in another Euler order
        return _moved_to(take, body, body.adopt(take.positions, take.body))
    found = columns_of(take.names, body, label)
    as_it_stands = [found[name] for name in body.names] == list(range(len(take.names)))
    columns: Any = slice(None) if as_it_stands else [found[name] for name in body.names]
    body = _as_logged(body, take, found, label)
    if curve := take.curve:
        values, slopes = (np.ascontiguousarray(a[:, columns]) for a in (curve.values, curve.slopes))
        curve = replace(curve, values=values, slopes=slopes)
    dressed = Trajectory(take.positions[:, columns], times=take.times, body=body, curve=curve)
    _carry_over(take, dressed, columns)
    # A file can be written back only if its columns are still the take's.
    same = take.names == body.names
    dressed.source = take.source and (take.source if same else replace(take.source, kept=None))
    return dressed


def columns_of(names: Sequence[str], body: Body, label: str) -> dict[str, int]:
    """Where among `names` each of a body's coordinates is, and those unplanned joints that are.

    Letter case may differ, and all the names on one side may have a prefix. Names that only count
    are taken in order, as are any for a body that is not a robot.
    """
    wanted = [*body.names, *body.unplanned]
    where = {name: column for column, name in enumerate(names)}
    if where.keys() >= set(body.names):
        return {name: where[name] for name in wanted if name in where}
    ways = _near_matches(names, wanted, len(body.names))
    if len(ways) == 1:
        example = f"{names[ways[0][wanted[0]]]!r} is taken to be {wanted[0]!r}"
        warn(f"{label} names the coordinates of {body} in another way: {example}, and so on.")
        return ways[0]
    if ways:
        first, second = (names[way[wanted[0]]] for way in ways[:2])
        raise InputError(
            f"{label} has both {first!r} and {second!r}, of which either may be {wanted[0]!r}. "
            "Give the columns the names that the body has."
        )
    if len(names) == len(body.names) and where.keys().isdisjoint(wanted):
        counts = [int(match[1]) for match in map(COUNTED.fullmatch, names) if match]
        in_order = counts in (list(range(len(names))), list(range(1, len(names) + 1)))
        if in_order or not body.is_solid:
            if names[0] != "x0":  # what a column without a name is called
                warn(f"{label} has none of the names of {body}, so its columns are taken in order.")
            return {name: column for column, name in enumerate(body.names)}
    raise InputError(
        f"{label} has {len(names)} coordinates, and {body} has {len(body.names)}. It lacks "
        f"{_only_in(body.names, names)}. Its other columns are {_only_in(names, body.names)}. "
        "Give the columns the names that the body has."
    )


def _near_matches(names: Sequence[str], wanted: Sequence[str], needed: int) -> list[dict[str, int]]:
    """Each way to find the first `needed` of `wanted`, by adding or dropping one prefix."""
    lowered = [name.lower() for name in names]
    where = {name: at for at, name in enumerate(lowered) if lowered.count(name) == 1}
    first, ways = wanted[0].lower(), []
    for candidate in where:
        if candidate.endswith(first) or first.endswith(candidate):
            added, dropped = candidate[: -len(first)], first[: -len(candidate)]
            if (added + dropped)[-1:].isalnum():
                continue
            spelt = {
                name: added + name.lower()[len(dropped) :]
                for name in wanted
                if name.lower().startswith(dropped)
            }
            way = {name: where[other] for name, other in spelt.items() if other in where}
            if way.keys() >= set(wanted[:needed]) and len(set(way.values())) == len(way):
                ways.append(way)
    return ways


def _as_logged(body: Body, take: Trajectory, columns: dict[str, int], label: str) -> Body:
    """The body with the take's unplanned joints. A log is a fact, so none is refused here."""
    values = {}
    for joint in body.unplanned_joints:
        logged = logged_values(take, joint.name, columns)
        if not len(logged := logged[np.isfinite(logged)]):
            continue
        first, told = float(logged[0]), f"{label} has the unplanned joint {joint.name!r} at"
        if joint.source != LOCKED:
            values[joint.name] = min(max(first, joint.lower), joint.upper)
        value = values.get(joint.name, joint.value)
        if abs(logged - value).max() > joint.tolerance:
            span = f"{logged.min():g} to {logged.max():g}" if np.ptp(logged) else f"{first:g}"
            why = (
                "its lock"
                if joint.source == LOCKED
                else "its first value"
                if value == first
                else "its limit"
            )
            warn(f"{told} {span}. The take's body has it at {why}, {value:g}, throughout.")
    return body.told(values, START, label)


def logged_values(take: Trajectory, joint: str, columns: dict[str, int]) -> Array:
    """(T,), an unplanned joint's column, or else where the take's own robot had it, or else NaN."""
    if joint in columns:
        return take.positions[:, columns[joint]]
    own = take.body.unplanned_joints if take.body else ()
    known = [each.value for each in own if each.name == joint and each.source != DEFAULT]
    return np.full(len(take), known[0] if known else np.nan)


def _on_one_rig(takes: Sequence[Trajectory], labels: Sequence[str]) -> Sequence[Trajectory]:
    """Takes of glTF or FBX files in the first one's rest pose, and with the same channels."""
    first: Any = takes[0].body if takes else None
    if not any(is_other_rig(first, take.body) for take in takes):
        return takes
    ways: dict[int, Retargeting] = {}
    for index, take in enumerate(takes):
        try:
            if getattr(take.body, "rest_xyzw", None) is not None:
                ways[index] = Retargeting(take.body, first)  # type: ignore[arg-type]
        except InputError as error:
            raise InputError(f"{labels[index]} does not fit {labels[0]}. {error}") from None
    body = loosened(first, set().union(*(ways[k].moving(takes[k].positions) for k in ways)))
    return [
        _moved_to(take, body, ways[index].poses(take.positions, body))
        if is_other_rig(body, take.body)
        else take
        for index, take in enumerate(takes)
    ]


def _moved_to(take: Trajectory, body: Body, poses: Array) -> Trajectory:
    moved = Trajectory(poses, times=take.times, body=body)
    moved.events, moved.source = dict(take.events), take.source and replace(take.source, kept=None)
    return moved


def _reordered(take: Trajectory, first: Trajectory, label: str, first_label: str) -> Trajectory:
    if sorted(take.names) != sorted(first.names):
        markers = all(one.body and one.body.is_points for one in (first, take))
        ours, theirs = (one.point_names if markers else one.names for one in (first, take))
        raise InputError(
            f"Takes must have the same names, but {label} ({len(take.names)} coordinates) differs "
            f"from {first_label} ({len(first.names)}). Only in {first_label}: "
            f"{_only_in(ours, theirs)}. Only in {label}: {_only_in(theirs, ours)}."
        )
    where = {name: column for column, name in enumerate(take.names)}
    if len(where) < len(take.names):
        raise InputError(f"The columns of {label} cannot be matched, because names repeat.")
    columns = [where[name] for name in first.names]
    if first.body and take.body:
        poses = first.body.adopt(take.positions, take.body)
    else:
        poses = take.positions[:, columns]
    reordered = Trajectory(poses, times=take.times, names=first.names, body=first.body)
    _carry_over(take, reordered, columns)
    return reordered


def _carry_over(take: Trajectory, other: Trajectory, columns: Any) -> None:
    """What is known of `take`, onto `other`, which is those `columns` of it."""
    other.filled = None if take.filled is None else take.filled[:, columns]
    other.events, other.carried, other.paced = dict(take.events), take.carried, take.paced
    if take.uncertainty is not None and take.body and other.body:
        where = {name: point for point, name in enumerate(take.body.point_names)}
        if where.keys() >= set(other.body.point_names):
            other.uncertainty = take.uncertainty[:, [where[n] for n in other.body.point_names]]


def _only_in(names: Sequence[str], others: Sequence[str]) -> str:
    shared = set(others)
    return listing([name for name in names if name not in shared])
