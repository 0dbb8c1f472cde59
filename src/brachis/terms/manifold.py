"""A plan's nonlinear constraints, gathered into one manifold."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.compiled.clock import Deadline
from brachis.errors import InputError
from brachis.kinematics.forward import LINK
from brachis.terms.constraint import Constraint
from brachis.terms.function import Function
from brachis.terms.linear import Via
from brachis.terms.links import LinkConstraint
from brachis.terms.projection import project_poses, violations
from brachis.terms.residuals import BLOCK, COORDINATE, FUNCTION, ROW, SAME_MOMENT, Block, Manifold

NONE_FROZEN = np.zeros((0, 0), bool)


class ConstraintSet:
    """The link constraints, functions and via coordinates among `constraints`.

    Targets that are left out come from the pose `start` (D,). Projection keeps within `ranges`,
    by default the body's.

    Attributes:
        manifold: The tables that kernels take. They are working memory, so one thread's.
        owners: The constraint behind each block.
        named: The moments inside the motion at which a constraint begins or ends.
        borders: Those of them that belong to an interval.
    """

    def __init__(
        self,
        constraints: Sequence[Constraint],
        body: Body,
        start: Array,
        ranges: tuple[Array, Array] | None = None,
        deadline: Deadline | None = None,
    ) -> None:
        size, pose, deadline = len(start), np.empty(len(start) + 1), deadline or Deadline(np.inf)
        counts = {c: len(c.values(start)) for c in constraints if isinstance(c, Function)}
        given = np.empty((max(counts.values(), default=0), size + 1))
        self._callbacks: list[Callable[[], None]] = []  # kernels hold only their addresses
        self.owners: list[Constraint] = []
        blocks: list[Block] = []
        frames = None
        for constraint in sorted(constraints, key=lambda c: (c.span[0] == c.span[1], c.span[0])):
            deadline.check()
            if isinstance(constraint, LinkConstraint):
                if not body.point_names:
                    raise InputError(f"{constraint.label} needs a body with links: pass body=.")
                frames = body.tree.frames(start) if frames is None else frames
                blocks += constraint.blocks(body.tree, frames)
            elif isinstance(constraint, Function):
                count = counts[constraint]
                timed = replace(
                    constraint, function=partial(_in_time, constraint.function, deadline)
                )
                self._callbacks.append(partial(_evaluate, timed, pose, given[:count]))
                address = id(self._callbacks[-1])
                blocks.append(
                    Block(FUNCTION, count, *constraint.span, constraint.tolerance, address)
                )
            elif isinstance(constraint, Via):
                blocks += [
                    Block(
                        COORDINATE, 1, *constraint.span, 0.0, index, target=np.full((4, 4), value)
                    )
                    for index, value in zip(*constraint.select(body.names), strict=True)
                ]
            self.owners += [constraint] * (len(blocks) - len(self.owners))

        # Parents come first, so the links after the last one that is named need no placing.
        named = [max(block.link, block.base) for block in blocks if block.kind < COORDINATE]
        links = body.tree.links[: max(named) + 1] if named else np.zeros(0, LINK)
        rows, (lower, upper) = _most_at_once(blocks), ranges or body.ranges
        self.manifold = Manifold(
            links,
            np.array([tuple(block) for block in blocks], BLOCK),
            sum(block.first < block.last for block in blocks),
            np.array(lower),
            np.array(upper),
            rows=np.empty(rows, ROW),
            gradients=np.empty((rows, size)),
            frames=np.zeros((len(links), 4, 4)),
            twist=np.empty((6, size)),
            pose=pose,
            given=given,
        )
        spans = {(block.first, block.last) for block in blocks}
        self.has_functions = bool(counts)
        self.named = sorted({end for span in spans for end in span} - {0, 1})
        self.borders = sorted({end for span in spans if span[0] < span[1] for end in span} - {0, 1})

    def project(self, poses: Array, moments: Array | float, frozen: Array = NONE_FROZEN) -> Array:
        """Move `poses` (N, D) onto the manifold, in place. Returns which arrived."""
        return project_poses(self.manifold, poses, np.zeros(len(poses)) + moments, frozen)

    def spread(self, moments: Array, targets: Array) -> None:
        """Let the first B blocks hold only at `moments` (N,), with the `targets` (N, B, 4, 4)."""
        manifold, count = self.manifold, targets.shape[1]
        copies = manifold.blocks[np.tile(np.arange(count), len(moments))]
        copies["first"] = copies["last"] = np.repeat(moments, count)
        copies["target"] = targets.reshape(-1, 4, 4)
        blocks = np.concatenate([manifold.blocks[count:], copies])
        owners, lasting = self.owners[count:] + self.owners[:count] * len(moments), manifold.lasting
        if lasting < len(manifold.blocks):
            order = np.lexsort((blocks["first"], blocks["first"] == blocks["last"]))
            blocks, owners = blocks[order], [owners[index] for index in order]
        self.manifold, self.owners = (
            manifold._replace(blocks=blocks, lasting=lasting - count),
            owners,
        )

    def violations(self, poses: Array, moments: Array) -> tuple[Array, Array]:
        """How far (N,) each pose is from the constraints of its moment, and the worst's block."""
        return violations(self.manifold, poses, moments)

    def labels_at(self, moment: float) -> list[str]:
        active = (c for c in dict.fromkeys(self.owners) if c.span[0] <= moment <= c.span[1])
        return [constraint.label for constraint in active]


def _most_at_once(blocks: Sequence[Block]) -> int:
    events = [(block.first - 2 * SAME_MOMENT, block.count) for block in blocks]
    events += [(block.last + 2 * SAME_MOMENT, -block.count) for block in blocks]
    most = active = 0
    for _, change in sorted(events):
        active += change
        most = max(most, active)
    return most


def _in_time(function: Callable[[Array], Any], deadline: Deadline, pose: Array) -> Any:
    deadline.check()
    return function(pose)


def _evaluate(function: Function, pose: Array, given: Array) -> None:
    if pose[-1]:
        given[:, -1], given[:, :-1] = function.linearised(pose[:-1], len(given))
    else:
        given[:, -1] = function.values(pose[:-1], len(given))
