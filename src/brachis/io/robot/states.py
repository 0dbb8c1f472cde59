"""An SRDF's named states, as poses of the planned joints and values of the others."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from brachis.arrays import Array
from brachis.errors import listing, warn
from brachis.io.robot.records import Urdf
from brachis.io.robot.srdf import Srdf, State


class NamedStates(NamedTuple):
    """By each state's name: its pose (D,), the columns that it omits, and its other joints."""

    poses: dict[str, Array]
    omitted: dict[str, list[int]]
    unplanned: dict[str, dict[str, float]]


def named_states(
    srdf: Srdf,
    urdf: Urdf,
    group: str | None,
    starts: Mapping[str, int],
    floating: bool,
    neutral: Array,
) -> NamedStates:
    """The states that set any planned joint. `starts` says where in a pose each of those begins.

    States of one name add up, and that of `group` has the last word. Only it places unplanned
    joints, if it exists: another arm's "home" says nothing of where that arm is now.
    """

    def planned(state: State) -> dict[int, float]:
        columns: dict[int, float] = {}
        for joint, value in state.values.items():
            if joint in starts:
                columns |= enumerate(value, starts[joint])
            elif floating and joint not in urdf.joints and len(value) == 7:
                columns |= enumerate(value)
        return columns

    found = NamedStates({}, {}, {})
    for name in dict.fromkeys(state.name for state in srdf.states if planned(state)):
        parts = [state for state in srdf.states if state.name == name and planned(state)]
        own = [state for state in parts if state.group == group]
        columns = {at: value for state in parts + own for at, value in planned(state).items()}
        if not own and any(planned(state).items() - columns.items() for state in parts):
            warn(
                f"{srdf.path}: the states named {name!r} disagree. Without `group` the last holds."
            )
        found.poses[name] = neutral.copy()
        found.poses[name][list(columns)] = list(columns.values())
        others = {
            j: v for state in own or parts for j, v in state.values.items() if j not in starts
        }
        found.unplanned[name] = {
            joint: value[0] for joint, value in others.items() if len(value) == 1
        }
        for joint in others.keys() & urdf.joints.keys():
            if urdf.joints[joint].kind == "floating" and any(others[joint][:6]):
                warn(f"{srdf.path}: state {name!r} cannot place {joint}, which floats unplanned.")
        if omitted := sorted(set(range(len(neutral))) - columns.keys()):
            found.omitted[name] = omitted
            if unknown := sorted(found.unplanned[name].keys() - urdf.joints.keys()):
                warn(f"{srdf.path}: state {name!r} has unknown joints: {listing(unknown)}.")
    return found
