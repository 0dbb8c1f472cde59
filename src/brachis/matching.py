"""Matching a take's columns, by name, to those of another take or of a body."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from brachis.bodies.body import Body
from brachis.bodies.markers import Markers
from brachis.bodies.skeleton import Skeleton
from brachis.errors import InputError
from brachis.trajectory import Trajectory

MOST_NAMES_SHOWN = 12


def matched(takes: Sequence[Trajectory], labels: Sequence[str] | None = None) -> list[Trajectory]:
    """The takes with their columns in the first one's order, going by name.

    A take that had to be reordered gets the first one's body. `labels` name the takes in the
    error that says which names differ.
    """
    labels = labels or [f"take {index}" for index in range(len(takes))]
    return [
        take if take.names == takes[0].names else _reordered(take, takes[0], label, labels[0])
        for take, label in zip(takes, labels, strict=True)
    ]


def embodied(take: Trajectory, body: Body, label: str = "The take") -> Trajectory:
    """The take as a motion of `body`: the columns with its coordinates' names, in its order.

    If no name is the body's, as many columns as it has coordinates are taken as they stand.
    """
    where = {name: column for column, name in enumerate(take.names)}
    missing = [name for name in body.names if name not in where]
    if missing and (len(missing) < len(body.names) or len(take.names) != len(body.names)):
        raise InputError(
            f"{label} has {len(take.names)} coordinates, but {body} has {len(body.names)}. "
            f"It lacks {_only_in(body.names, take.names)}."
        )
    as_it_stands = bool(missing) or take.names == body.names
    columns: Any = slice(None) if as_it_stands else [where[name] for name in body.names]
    curve = take.curve if as_it_stands else None
    dressed = Trajectory(take.positions[:, columns], times=take.times, body=body, curve=curve)
    dressed.filled = None if take.filled is None else take.filled[:, columns]
    # A file can be written back only if its columns are still the take's.
    same = take.names == body.names
    dressed.source = take.source and (take.source if same else replace(take.source, kept=None))
    return dressed


def _reordered(take: Trajectory, first: Trajectory, label: str, first_label: str) -> Trajectory:
    if sorted(take.names) != sorted(first.names):
        markers = isinstance(take.body, Markers) and isinstance(first.body, Markers)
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
    if isinstance(first.body, Skeleton) and isinstance(take.body, Skeleton):
        poses = first.body.adopt(take.positions, take.body)
    else:
        poses = take.positions[:, columns]
    reordered = Trajectory(poses, times=take.times, names=first.names, body=first.body)
    reordered.filled = None if take.filled is None else take.filled[:, columns]
    return reordered


def _only_in(names: Sequence[str], others: Sequence[str]) -> str:
    shared = set(others)
    lone = [name for name in names if name not in shared]
    more = f" and {len(lone) - MOST_NAMES_SHOWN} more" if len(lone) > MOST_NAMES_SHOWN else ""
    return ", ".join(lone[:MOST_NAMES_SHOWN]) + more or "none"
