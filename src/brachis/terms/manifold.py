"""A plan's nonlinear constraints, gathered into one manifold."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.errors import InputError
from brachis.kinematics.forward import LINK
from brachis.terms.constraint import Constraint
from brachis.terms.function import Function
from brachis.terms.linear import Via
from brachis.terms.links import LinkConstraint
from brachis.terms.projection import project_poses, worst_violation
from brachis.terms.residuals import BLOCK, COORDINATE, FUNCTION, ROW, Block, Manifold


class ConstraintSet:
    """Link constraints, functions and via coordinates, for poses like `start` (D,).

    Attributes:
        manifold: The tables that kernels take. They are working memory, so one thread's.
        labels: The name of the constraint behind each block.
        instants: The moments at which a constraint holds alone.
        borders: The moments inside the motion at which an interval begins or ends.
    """

    def __init__(
        self,
        constraints: Sequence[Constraint],
        body: Body | None,
        names: Sequence[str],
        start: Array,
        limits: tuple[Array, Array],
    ) -> None:
        size, pose = len(start), np.empty(len(start) + 1)
        counts = {c: len(c.values(start)) for c in constraints if isinstance(c, Function)}
        given = np.empty((max(counts.values(), default=0), size + 1))
        self._callbacks: list[Callable[[], None]] = []  # kernels hold only their addresses
        self._owners: list[Constraint] = []
        blocks: list[Block] = []
        for constraint in constraints:
            if isinstance(constraint, LinkConstraint):
                if body is None:
                    raise InputError(f"{constraint.label} needs a body with links: pass body=.")
                blocks += constraint.blocks(body.tree, start)
            elif isinstance(constraint, Function):
                count = counts[constraint]
                self._callbacks.append(partial(_evaluate, constraint, pose, given[:count]))
                address = id(self._callbacks[-1])
                blocks.append(
                    Block(FUNCTION, count, *constraint.span, constraint.tolerance, address)
                )
            elif isinstance(constraint, Via):
                blocks += [
                    Block(
                        COORDINATE, 1, *constraint.span, 0.0, index, target=np.full((4, 4), value)
                    )
                    for index, value in zip(*constraint.select(names), strict=True)
                ]
            self._owners += [constraint] * (len(blocks) - len(self._owners))
        self.labels = [constraint.label for constraint in self._owners]

        # Parents come first, so the links after the last one that is named need no placing.
        named = [max(block.link, block.base) for block in blocks if block.kind < COORDINATE]
        links = body.tree.links[: max(named) + 1] if body and named else np.zeros(0, LINK)
        rows = sum(block.count for block in blocks)
        self.manifold = Manifold(
            links,
            np.array([tuple(block) for block in blocks], BLOCK),
            # A robot's own are read-only, and kernels would compile again for that.
            limits[0].copy(),
            limits[1].copy(),
            rows=np.empty(rows, ROW),
            gradients=np.empty((rows, size)),
            frames=np.zeros((len(links), 4, 4)),
            twist=np.empty((6, size)),
            pose=pose,
            given=given,
        )
        spans = {(block.first, block.last) for block in blocks}
        self.has_functions = bool(counts)
        self.instants = sorted({first for first, last in spans if first == last} - {0, 1})
        self.borders = sorted({end for span in spans if span[0] < span[1] for end in span} - {0, 1})

    def project(self, poses: Array, moment: float) -> Array:
        """Move `poses` (N, D) onto the manifold of one moment, in place. Returns which arrived."""
        return project_poses(self.manifold, poses, np.full(len(poses), float(moment)))

    def violation(self, pose: Array, moment: float) -> tuple[float, str]:
        """How far one pose is from the constraints of a moment, and the one it is furthest from."""
        poses = np.array([pose, pose])
        amount, block, _ = worst_violation(
            self.manifold, poses, 0 * poses, np.array([moment], float)
        )
        return amount, self.labels[block]

    def labels_at(self, moment: float) -> list[str]:
        blocks = self.manifold.blocks
        active = np.flatnonzero((blocks["first"] <= moment) & (moment <= blocks["last"]))
        return [owner.label for owner in dict.fromkeys(self._owners[block] for block in active)]


def _evaluate(function: Function, pose: Array, given: Array) -> None:
    if pose[-1]:
        given[:, -1], given[:, :-1] = function.linearised(pose[:-1], len(given))
    else:
        given[:, -1] = function.values(pose[:-1], len(given))
