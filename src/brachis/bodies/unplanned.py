"""The joints that could move but are not planned: where they stand, and on whose word."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from brachis.arrays import finite
from brachis.bodies.assembly import neutral_pose
from brachis.bodies.placing import DEFAULT, LOCKED, RANKS, START
from brachis.errors import InputError, warn
from brachis.geometry.excuses import WHOLE, Findings, Judge, Verdict
from brachis.geometry.link_pairs import path_between
from brachis.kinematics.forward import PRISMATIC
from brachis.kinematics.tree import KinematicTree

# Readings this close are the same. The angle is MoveIt's allowed_start_tolerance.
SAME_ANGLE, SAME_LENGTH = 0.01, 0.001


@dataclass(frozen=True, eq=False)
class UnplannedJoint:
    """A joint that is folded into fixed ones in a robot's tree.

    Attributes:
        source: One of `RANKS`.
        links: Its own link and then those of the joints that mimic it, as they would be if it
            were the one coordinate of a tree.
        states: Its value in each named state that gives one.
    """

    name: str
    lower: float
    upper: float
    links: KinematicTree
    states: Mapping[str, float] = field(default_factory=dict)
    value: float = 0.0
    source: str = DEFAULT

    @property
    def tolerance(self) -> float:
        return SAME_LENGTH if self.links.links["kind"][0] == PRISMATIC else SAME_ANGLE

    def differs(self, value: float) -> bool:
        return abs(value - self.value) > self.tolerance

    def at_default(self) -> Self:
        """At zero, or midway if its limits exclude that, as in MoveIt."""
        nearest, middle = min(max(0.0, self.lower), self.upper), (self.lower + self.upper) / 2
        return replace(self, value=middle if nearest and np.isfinite(middle) else nearest)

    def at(self, value: float, source: str, teller: str) -> Self:
        """At the value that `teller` gives. A reading just past a limit is put on it."""
        value = float(finite(value, f"{teller}: {self.name}", ()))
        inside = min(max(value, self.lower), self.upper)
        if abs(value - inside) > self.tolerance:
            raise InputError(
                f"{teller} has the joint {self.name!r} at {value:g}, outside its limits of "
                f"{self.lower:g} to {self.upper:g}. Correct the value or the limits."
            )
        return replace(self, value=inside, source=source)

    def told(self, value: float, source: str, teller: str) -> Self:
        """As `at`, unless a stronger source has placed it already."""
        if RANKS.index(source) >= RANKS.index(self.source):
            return self.at(value, source, teller)
        if self.differs(value):
            held = "it is locked" if self.source == LOCKED else "the start has it"
            clash = (
                f"{teller} has the joint {self.name!r} at {value:g}, but {held} at {self.value:g}"
            )
            if source == START:
                raise InputError(f"{clash}. Change or remove the lock, or start elsewhere.")
            warn(f"{clash}, which holds.")
        return self

    def describe(self) -> dict[str, Any]:
        """The joint as values that JSON can hold."""
        limits = {"lower": str(self.lower), "upper": str(self.upper)}
        return vars(self) | limits | {"links": self.links.describe(), "states": dict(self.states)}

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        """The inverse of `describe`."""
        parts: dict[str, Any] = {
            key: float(description[key]) for key in ("lower", "upper", "value")
        }
        parts["states"] = {name: float(value) for name, value in description["states"].items()}
        parts["source"] = RANKS[RANKS.index(description["source"])]
        parts["links"] = KinematicTree.from_description(description["links"])
        return cls(**description | parts)


def folded(tree: KinematicTree, joints: Iterable[UnplannedJoint]) -> KinematicTree:
    """`tree` with the links of `joints` fixed where their values put them."""
    links = tree.listed()
    for joint in joints:
        for name, frame in zip(
            joint.links.link_names, joint.links.frames([joint.value]), strict=True
        ):
            links[tree.index(name)] = replace(links[tree.index(name)], origin=frame)
    return KinematicTree(links, tree.size)


def refolded(robot: Any, joints: Sequence[UnplannedJoint]) -> dict[str, Any]:
    """The fields of a `Robot` that change when its unplanned joints become `joints`.

    Its spheres cover its links wherever they stand. But what was left out for its geometry,
    with a moved joint between its links, is checked from now on unless its reason still holds.
    """
    moved = [
        new
        for old, new in zip(robot.unplanned_joints, joints, strict=True)
        if old.value != new.value
    ]
    tree = folded(robot.tree, moved)
    links = {tree.index(name) for joint in moved for name in joint.links.link_names}
    owners = [tree.index(solid.link) for solid in robot.solids]
    before: Findings = {(a, b, *WHOLE): why for (a, b), why in robot.unchecked.items()}
    before |= {(owners[i], owners[j], i, j): why for (i, j), why in robot.joined.items()}
    doubted = {
        key[:2]: why
        for key, why in before.items()
        if why in ("always", "neighbours", "visual") and links & path_between(tree, key[:2])
    }
    after = {key: why for key, why in before.items() if key[:2] not in doubted}
    if doubted:
        rows, limits = np.c_[robot.sphere_centres, robot.sphere_radii], (robot.lower, robot.upper)
        spheres = {link: rows[robot.sphere_links == link] for pair in doubted for link in pair}
        usual = np.array([neutral_pose(tree, *limits), *robot.states.values()])
        judge = Judge(tree, spheres, robot.real_shapes[0], limits, usual)
        for pair, why in doubted.items():
            found, whole = judge.findings(pair, why), (*pair, *WHOLE)
            if whole in found:
                found = {key: why for key in before if key[:2] == pair}
            after |= {key: why for key in found if key in before or whole in before}
    pairs = [*map(tuple, robot.collision_pairs.tolist()), *robot.unchecked]
    verdict = Verdict.of(pairs, after)
    return {
        "tree": tree,
        "unplanned_joints": tuple(joints),
        "collision_pairs": verdict.pairs,
        "unchecked": verdict.unchecked,
        "joined": verdict.joined,
    }
