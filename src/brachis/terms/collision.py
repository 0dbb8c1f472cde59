"""Keeping a body clear of obstacles and of itself."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from brachis.arrays import Array
from brachis.collision.checker import CollisionChecker
from brachis.collision.collide import SELF_SHARE, World
from brachis.collision.contacts import (
    CARRIER,
    CLEARANCE,
    CONTACT_ROWS,
    MOST_CONTACTS,
    add_gradients,
    nearest_contacts,
    new_contacts,
    penetrations,
)
from brachis.collision.sweeps import load_poses
from brachis.compiled.clock import Deadline
from brachis.compiled.jit import inner, integer, kernel, lean
from brachis.compiled.lanes import WIDTH, first_lane, load, maximum, minimum, spread, sqrt, store
from brachis.spline import Basis, Path, evaluate, write_state
from brachis.terms.margins import margin_at
from brachis.terms.term import NOWHERE, Rows, Term, Violation

MARGIN, HORIZON = 0.012, 0.045  # metres of clearance: to aim for, and within which things are seen
SIGMA = 2e-3  # metres: in a gap too narrow for both margins, the path keeps to the middle
SHORT_LEVER = 0.1  # metres a radian: on less, a full margin would take a large turn
SITES_A_METRE, FEWEST_SITES, MOST_SITES = 8, 32, 96  # of the way that the levers say a part goes
ROWS_A_SITE = 32
NEARBY = np.linspace(-0.03, 0.03, 15)  # shares of a leg round a failed proof, to be watched


class Collision(Term):
    """Each of the `checkers` serves one phase of the motion. The moments `switches` part them.

    Attributes:
        padding: Metres of clearance below which `costs` begin.
        keys: The moments that part the motion into legs. Each leg is watched as a whole motion is.
    """

    padding = 0.0
    _placed: tuple[Basis | None, list[tuple[CollisionChecker, Array]]] = None, []

    def __init__(
        self,
        checkers: Sequence[CollisionChecker],
        anchors: Array,
        deadline: Deadline,
        per_piece: int,
        switches: Array = NOWHERE,
    ) -> None:
        self.checkers, self.switches, self.anchors = checkers, switches, anchors
        self.deadline, self.per_piece, self.keys = deadline, per_piece, anchors[1:-1]

    def linearise(self, path: Path) -> Iterable[Rows]:
        basis, found = path.basis, list[Rows]()
        if self._placed[0] is not basis:
            moments = self.sites(self._regular(path))
            groups = (
                [
                    (
                        checker,
                        moments[(moments >= basis.knots[first]) & (moments < basis.knots[last])],
                    )
                    for checker, first, last in self._phases(basis)
                ]
                if len(self.switches)
                else [(self.checkers[0], moments)]
            )
            self._placed = basis, groups
        for checker, within in self._placed[1]:
            if found:
                self.deadline.check()
            unit = checker.body.unit
            table, gradients, trouble = contact_rows(
                checker.world, basis.pieces, path.points, within, self.anchors, HORIZON * unit, unit
            )
            found.append(Rows(table, gradients, trouble))
        return found

    def costs(self, basis: Basis, points: Array) -> Array:
        depths, poses = np.zeros(points.shape[:2]), basis.at_centres.times(points)
        for checker, first, last in self._phases(basis):
            padding = self.padding * checker.body.unit
            penetrations(checker.world, poses, first + 2, last + 2, padding, depths)
        return depths / self.checkers[0].body.unit

    def check(self, path: Path) -> Violation | None:
        """The curve is proven clear everywhere, or else the violation says where each leg fails."""
        found, keys = [], sorted(set(np.searchsorted(path.basis.knots, self.keys).tolist()))
        for checker, first, last in self._phases(path.basis):
            for leg in pairwise([first, *(key for key in keys if first < key < last), last]):
                moment = checker.first_unproven(path, *leg, self.deadline)
                if moment is not None:
                    found.append((moment, checker))
        if not found:
            return None
        (moment, checker), moments = found[0], tuple(moment for moment, _ in found)
        if not (contact := checker.nearest(path.at(np.array([moment]))[0])):
            return Violation("it is not proven clear of collisions", moment, moments=moments)
        link, obstacle, clearance = contact
        message = f"{link} touches {obstacle}"
        return Violation(message, moment, max(-clearance, 0), link, obstacle, moments=moments)

    def insist(self, violation: Violation) -> None:
        super().insist(violation)
        moments = np.array(violation.moments)
        legs = np.diff(self.keys, prepend=0, append=1)[np.searchsorted(self.keys, moments)]
        self.watched = np.union1d(self.watched, (moments + np.outer(NEARBY, legs)).clip(0, 1))
        self._placed = None, []

    def _regular(self, path: Path) -> Array:
        levers, pieces = self.checkers[0].levers, len(path.basis.pieces)
        least = sites_a_piece(path.points, levers, pieces, len(self.keys) + 1)
        return path.basis.moments(max(self.per_piece, least))[1:-1]

    def _phases(self, basis: Basis) -> Iterable[tuple[CollisionChecker, int, int]]:
        """Each checker, with the knots that it serves between. A piece goes by its middle."""
        borders = (
            np.searchsorted(basis.moments(2)[1::2], self.switches) if len(self.switches) else ()
        )
        return zip(self.checkers, [0, *borders], [*borders, len(basis.pieces)], strict=True)


@lean
def sites_a_piece(points: Array, levers: Array, pieces: int, legs: int) -> int:
    """By a path's length, with each coordinate's change in metres by its lever."""
    total = 0.0
    for i in range(1, len(points)):
        square = 0.0
        for d in range(len(levers)):
            square += ((points[i, d] - points[i - 1, d]) * levers[d]) ** 2
        total += np.sqrt(square)
    return int(min(max(SITES_A_METRE * total, FEWEST_SITES), MOST_SITES * legs) / pieces + 0.5)


@inner
def _write_slopes(
    world: World, contacts: Array, at: int, other_part: int, lanes: int, short: float, slopes: Array
) -> None:
    """Fill `slopes` (D + 1, WIDTH): a contact's gradient, then how much of a margin it merits."""
    size, square = len(slopes) - 1, spread(0.0)
    for d in range(size):
        store(slopes, d, spread(0.0))
    if other_part >= 0:
        add_gradients(world, contacts, at, other_part, lanes, -1.0, slopes)
    while lanes:  # within a group, the nearest part may differ from lane to lane
        part = contacts[at + CARRIER, first_lane(lanes)]
        alike = lanes & (abs(load(contacts, at + CARRIER) - part) < 0.5)
        add_gradients(world, contacts, at, integer(part), alike, 1.0, slopes)
        lanes &= ~alike
    for d in range(size):
        square = square + load(slopes, d) * load(slopes, d)
    store(slopes, size, minimum(maximum(sqrt(square) * (1 / short), 0.1), 1.0))


@kernel
def contact_rows(
    world: World,
    pieces: Array,
    points: Array,
    moments: Array,
    anchors: Array,
    horizon: float,
    unit: float,
) -> tuple[Array, Array, float]:
    """Rows that keep whatever is within `horizon` at the margin, and the trouble that it is in."""
    size, room = len(world.shift), ROWS_A_SITE * max(len(moments), WIDTH)
    table, gradients = np.empty((room, 5)), np.empty((room, 1, size))
    keys = np.empty((MOST_CONTACTS, 3), np.int64)
    contacts = np.empty(new_contacts(keys), np.float32)
    slopes, poses = np.empty((size + 1, WIDTH), np.float32), np.empty((WIDTH, size))
    fixed, wanted = evaluate(pieces, points, anchors, 0, 1.0, size), np.empty(WIDTH)
    count, least = 0, np.inf
    for first in range(0, len(moments), WIDTH):
        used = min(WIDTH, len(moments) - first)
        for lane in range(used):
            write_state(pieces, points, moments[first + lane], 0, poses[lane])
            wanted[lane] = unit * min(
                MARGIN, margin_at(anchors, fixed, moments[first + lane], poses[lane])
            )
        load_poses(world, poses[:used], 0)
        for slot in range(nearest_contacts(world, horizon, 0, keys, contacts)):
            at, other_part = slot * CONTACT_ROWS, keys[slot, 1]
            share = 1.0 if other_part < 0 else SELF_SHARE
            near = (load(contacts, at + CLEARANCE) < horizon * share) & ((1 << used) - 1)
            _write_slopes(world, contacts, at, other_part, near, SHORT_LEVER * unit, slopes)
            while near:
                lane = first_lane(near)
                near &= near - 1
                clearance, scale = contacts[at + CLEARANCE, lane], slopes[size, lane]
                least = min(least, clearance)
                # Once half the room is gone, the rest is for contacts that matter now.
                if count >= (room if clearance < 2 * MARGIN * unit * share else room // 2):
                    continue
                for d in range(size):
                    gradients[count, 0, d] = slopes[d, lane]
                row, count = table[count], count + 1
                row[0], row[1], row[3], row[4] = (
                    moments[first + lane],
                    0,
                    np.inf,
                    SIGMA * scale * unit,
                )
                row[2] = wanted[lane] * share * scale - clearance
    return table[:count], gradients[:count], -2 * least / (MARGIN * unit)
