"""What limbs stand on.

Spheres that cover a foot would pierce the floor. So a limb has a ground plane, that of its stance,
from the middle of the swing before to the middle of the swing after. It must stay in front of that
plane, and then cannot touch an obstacle that lies wholly behind it: only those are excused.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, product

import numpy as np

from brachis.arrays import Array
from brachis.bodies.markers import Markers
from brachis.collision.checker import CollisionChecker
from brachis.collision.scene import Scene
from brachis.compiled.clock import Deadline
from brachis.errors import ConstraintError, Reason
from brachis.geometry.shapes import Plane, PointCloud, Shape
from brachis.geometry.solids import triangles
from brachis.terms.legged.constraints import Contact
from brachis.terms.legged.stances import Limb, Stance

SINK, HOVER = 1e-3, 3e-3  # metres by which a planted sole may be inside its support, or above it
PLANE_REACH = 2.0  # metres round a sole within which a plane must stay behind it
ROOM = 0.02  # metres by which a swing aims to miss an obstacle
POINT = Markers(["point"])


class Ground:
    """The scene under `limbs`. If they start on nothing in it, it gains a floor at their soles.

    Attributes:
        excused: For each stance, the names of the obstacles that lie behind its plane.
    """

    def __init__(self, scene: Scene, limbs: Sequence[Limb], deadline: Deadline) -> None:
        stances = [s for limb in limbs for s in limb.stances if not s.contact.grip]
        level = [stance for stance in stances if stance.sole[2, 2] > 1 - 1e-6]
        floored = any(isinstance(s, Plane) and _normal(s)[2] > 0.5 for s in scene.shapes)
        earliest = min(level, key=lambda stance: stance.first, default=None)
        if earliest and not floored and not _rests_on(Scene(scene.shapes, HOVER), earliest):
            floor = Plane(position=(0, 0, min(s.sole[2, 3] for s in level)), name="the floor")
            scene = Scene([*scene.shapes, floor], scene.margin, scene.allowed)
        self.scene, self.limbs, self.deadline = scene, limbs, deadline
        self.excused: dict[Stance, frozenset[str]] = {}
        self._roomy: dict[frozenset[str], Scene] = {}
        outlines = [_outline(shape) for shape in scene.shapes]
        for stance in stances:
            deadline.check()
            heights = list(map(_height, scene.shapes, outlines, [stance.sole] * len(outlines)))
            # Obstacles that share a name are excused together, or not at all.
            ahead = {name for name, high in zip(scene.names, heights, strict=True) if high > SINK}
            self.excused[stance] = frozenset(scene.names) - ahead

    def check_support(self) -> None:
        """Raise unless every sole lies, with all its corners, on something."""
        for contact, message in self.unsupported():
            raise ConstraintError(
                f"{message}.",
                Reason.CONSTRAINTS_CONFLICT,
                link=contact.link,
                constraint=contact.label,
                time=contact.span[0],
            )

    def unsupported(self) -> Iterator[tuple[Contact, str]]:
        """The contacts whose soles do not, and what to say of each."""
        supports = Scene(self.scene.shapes, HOVER)
        for stance in self.excused:
            self.deadline.check()
            if not _rests_on(supports, stance):
                contact, place = stance.contact, stance.sole[:3, 3].round(4).tolist()
                message = (
                    f"{contact.label} has nothing to stand on: its sole, centred at {place}, is "
                    f"not wholly within {HOVER * 1000:g} mm of an obstacle"
                )
                yield contact, message

    def allowed(self, moment: float) -> frozenset[tuple[str, str]]:
        """The pairs of link and obstacle that are not checked by their spheres at a moment."""
        pairs = {(first, second) for first, second in self.scene.allowed}
        for limb in self.limbs:
            if (index := grounding(limb, np.array([moment]))[0]) >= 0:
                pairs.update(product(limb.members, self.excused[limb.stances[index]]))
        return frozenset(pairs)

    def phases(self) -> tuple[Array, list[frozenset[tuple[str, str]]]]:
        """The moments (P - 1,) at which a limb's plane changes, and what is `allowed` between."""
        moments = np.unique(np.concatenate([_changes(limb) for limb in self.limbs]))
        moments = moments[(moments > 0) & (moments < 1)]
        return moments, [self.allowed((a + b) / 2) for a, b in pairwise([0, *moments, 1])]

    def in_the_way(self, stance: Stance) -> CollisionChecker:
        """A point among the obstacles that are not excused for a stance, grown by `ROOM`."""
        scene, excused = self.scene, self.excused.get(stance, frozenset())
        if excused not in self._roomy:
            named = zip(scene.shapes, scene.names, strict=True)
            kept = [shape for shape, name in named if name not in excused]
            self._roomy[excused] = Scene(kept, scene.margin + ROOM)
        return CollisionChecker(POINT, self._roomy[excused], stance.sole[None, :3, 3])


def grounding(limb: Limb, moments: Array) -> Array:
    """(T,): the index of the stance whose plane the limb keeps in front of, or -1."""
    indices = [-1 if stance.contact.grip else index for index, stance in enumerate(limb.stances)]
    return np.array([-1, *indices, -1])[np.searchsorted(_changes(limb), moments, "right")]


def _changes(limb: Limb) -> Array:
    """The middle of each swing. Where there is none before or after, beyond that end."""
    moments = np.array([0, *(m for stance in limb.stances for m in (stance.first, stance.last)), 1])
    middles = (moments[::2] + moments[1::2]) / 2
    return np.where(middles <= 0, -1, np.where(middles >= 1, 2, middles))


def allowing(scene: Scene, pairs: Iterable[tuple[str, str]]) -> Scene:
    """The same prepared obstacles, with other pairs that may touch."""
    changed = copy.copy(scene)
    changed.allowed = tuple(sorted(pairs))
    return changed


def _rests_on(supports: Scene, stance: Stance) -> bool:
    signs = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1), (0, 0)])
    points = stance.sole[:3, 3] + (signs * stance.half) @ stance.sole[:3, :2].T
    return bool(CollisionChecker(POINT, supports, points).colliding(points).all())


def _normal(plane: Plane) -> Array:
    return plane.frame[:3, :3] @ np.asarray(plane.normal)


def _outline(shape: Shape) -> Array:
    """Points (N, 3) whose hull holds a bounded shape, a point cloud's radius apart."""
    if isinstance(shape, PointCloud):
        return np.asarray(shape.points) @ shape.frame[:3, :3].T + shape.position
    return np.empty((0, 3)) if isinstance(shape, Plane) else triangles(shape).reshape(-1, 3)


def _height(shape: Shape, outline: Array, sole: Array) -> float:
    """How far a shape reaches in front of a sole's plane."""
    up, centre = sole[:3, 2], sole[:3, 3]
    if isinstance(shape, Plane):
        normal = _normal(shape)
        return float((shape.position - centre) @ normal + PLANE_REACH * np.linalg.norm(normal - up))
    radius = shape.radius if isinstance(shape, PointCloud) else 0.0
    return float(((outline - centre) @ up).max(initial=-np.inf) + radius)
