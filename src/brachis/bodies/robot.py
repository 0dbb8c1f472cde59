"""A robot: its tree, limits, collision spheres, masses and looks."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from brachis import ports
from brachis.arrays import Array, as_list, finite, numbers, positive, whole
from brachis.bodies.assembly import MOST_LINKS
from brachis.bodies.body import Body, Spheres
from brachis.bodies.chain import chain_fields
from brachis.bodies.limits import (
    FIELDS,
    GIVEN,
    UNSTATED,
    Provenance,
    braking_included,
    check_limits,
    limit_fields,
    sources_of_saved,
)
from brachis.bodies.payload import centre_and_inertia
from brachis.bodies.placing import LOCKED, START
from brachis.bodies.unplanned import UnplannedJoint, refolded
from brachis.errors import InputError, unknown_name
from brachis.files import Packages, PathLike
from brachis.geometry.known_solids import known_solids
from brachis.geometry.link_pairs import Pair, rigid_bodies
from brachis.geometry.link_spheres import spheres_round
from brachis.geometry.shapes import Shape
from brachis.geometry.solids import Geometry
from brachis.kinematics.euler import slerp
from brachis.kinematics.tree import KinematicTree, Link

MOST_VARIANTS_KEPT = 16


@dataclass(frozen=True, eq=False, repr=False)
class Robot(Body):
    """L links moved by D coordinates, in metres and radians. It never changes once made.

    Attributes:
        names: The D planned coordinates. Other joints are fixed in `tree`.
        lower, upper: (D,), infinite for continuous and floating joints.
        velocity_limits: (D,), 1 where the files give none.
        acceleration_limits: (D,), full speed in half a second where the files give none. It
            bounds braking too, so it is never above `deceleration_limits`.
        effort_limits, deceleration_limits, jerk_limits: (D,) and positive, infinite where the
            files give none.
        velocity_scaling, acceleration_scaling: MoveIt's default scaling factors, or else 1. A
            plan's `speed` replaces them.
        provenance: Who stated each limit. Ask `stated` or `sources`.
        sphere_links, sphere_centres, sphere_radii: (S,) increasing indices into the tree,
            (S, 3) in those links' frames, and (S,). They fill the `solids`, and stick out of them.
        collision_pairs: (M, 2) indices of the links that are checked against each other.
        masses, mass_centres, inertias: (L,) in kg, (L, 3) in the links' frames, and (L, 3, 3)
            about those centres in the links' axes.
        unchecked: Why each other pair that can move is not, as a key of `link_pairs.REASONS`.
        states: Named poses (D,).
        omitted: For a state that lacks some coordinates, their names. `states` has them neutral.
        unplanned_joints: The joints that could move, and are fixed in `tree`.
        visuals: What a viewer draws.
        solids: What collides: the geometry in the URDF, and held objects.
        joined: Why some solids of `collision_pairs`, by their indices, may touch each other.
        held: The links that are objects it holds.
    """

    name: str
    tree: KinematicTree
    names: tuple[str, ...]
    lower: Array
    upper: Array
    velocity_limits: Array
    acceleration_limits: Array
    effort_limits: Array
    sphere_links: Array
    sphere_centres: Array
    sphere_radii: Array
    collision_pairs: Array
    masses: Array
    mass_centres: Array
    inertias: Array
    states: Mapping[str, Array] = field(default_factory=dict)
    visuals: tuple[Geometry, ...] = ()
    solids: tuple[Geometry, ...] = ()
    deceleration_limits: Array = None  # type: ignore[assignment]
    jerk_limits: Array = None  # type: ignore[assignment]
    velocity_scaling: float = 1.0
    acceleration_scaling: float = 1.0
    provenance: Mapping[str, Provenance] = field(default_factory=dict)
    unchecked: Mapping[Pair, str] = field(default_factory=dict)
    omitted: Mapping[str, Sequence[str]] = field(default_factory=dict)
    unplanned_joints: tuple[UnplannedJoint, ...] = ()
    joined: Mapping[Pair, str] = field(default_factory=dict)
    held: tuple[str, ...] = ()

    is_solid: ClassVar[bool] = True
    rests: ClassVar[bool] = True

    def __post_init__(self) -> None:
        size, links, spheres = self.tree.size, len(self.tree.links), len(self.sphere_radii)
        self._keep_limits()
        self._keep("sphere_links", (spheres,), indices=True)
        self._keep("sphere_centres", (spheres, 3))
        self._keep("sphere_radii", (spheres,))
        self._keep("collision_pairs", (len(self.collision_pairs), 2), indices=True)
        self._keep("masses", (links,))
        self._keep("mass_centres", (links, 3))
        self._keep("inertias", (links, 3, 3))
        states = {name: finite(pose, name, (size,)) for name, pose in self.states.items()}
        for pose in states.values():
            pose.flags.writeable = False
        parents = self.tree.links["parent"].tolist()
        edges = tuple((parent, child) for child, parent in enumerate(parents) if parent >= 0)
        vars(self).update(
            names=tuple(self.names), states=states, point_names=self.tree.link_names, edges=edges
        )
        vars(self)["_variants"] = {}
        if not all(0 <= index < len(self.solids) for pair in self.joined for index in pair):
            raise InputError("A robot's joined must index its solids.")
        if not set(self.held) <= set(self.tree.link_names):
            raise InputError("A robot's held must name its links.")
        check_limits(self.names, {kind: getattr(self, key) for kind, key in FIELDS.items()})
        for key in ("velocity_scaling", "acceleration_scaling"):
            if not 0 < finite(getattr(self, key), key, ()) <= 1:
                raise InputError(f"A robot's {key} must be above 0 and at most 1.")

    def _keep_limits(self) -> None:
        size, sources = self.tree.size, {}
        for kind, key in FIELDS.items():
            passed, record = getattr(self, key), self.provenance.get(kind)
            if passed is None:
                vars(self)[key] = np.full(size, np.inf)
            self._keep(key, (size,))
            if record and record.values is passed and len(record.sources) == size:
                sources[kind] = list(record.sources)
            else:
                sources[kind] = np.where(np.isinf(getattr(self, key)), UNSTATED, GIVEN).tolist()
        values = {kind: getattr(self, key) for kind, key in FIELDS.items()}
        vars(self).update(limit_fields(*braking_included(values, sources)))

    def _keep(self, key: str, shape: tuple[int, ...], indices: bool = False) -> None:
        # Planners pack a robot once, and kernels do not check indices.
        array = numbers(getattr(self, key), key)
        if array.size != math.prod(shape) or np.isnan(array).any():
            raise InputError(f"A robot's {key} must be numbers of shape {shape}.")
        if indices and ((array < 0) | (array >= len(self.tree.links))).any():
            raise InputError(f"A robot's {key} must index its links.")
        vars(self)[key] = array.reshape(shape).astype(np.int64 if indices else np.float64)
        vars(self)[key].flags.writeable = False

    def __repr__(self) -> str:
        return (
            f"Robot({self.name}, {len(self.names)} coordinates, {len(self.sphere_radii)} spheres)"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, entry.name) for entry in fields(self))

    @classmethod
    def from_urdf(
        cls,
        path: PathLike,
        srdf: PathLike | None = None,
        *,
        joints: Sequence[str] | None = None,
        group: str | None = None,
        limits: PathLike | None = None,
        packages: Packages = None,
        locked: Mapping[str, float] | None = None,
        floating: bool = False,
        arguments: Mapping[str, object] | None = None,
        ignore_visuals: Sequence[str] | bool = False,
    ) -> Self:
        """Read a URDF or xacro file. What is worked out from its meshes is cached.

        Args:
            srdf: MoveIt's file of groups, named states and disabled pairs.
            joints: The joints to plan, in the order of a pose. By default all, in file order.
            group: A group of the SRDF to plan, in place of `joints`.
            limits: MoveIt's joint_limits.yaml.
            packages: Where package:// addresses lead, if not near the file: {name: folder},
                or folders that hold packages at any depth.
            locked: Joints that stay at a value. Others that are not planned stay where the
                start or the scene has them, or else at zero, or midway if that is out of range.
            floating: Free the root link. A pose then begins with base_x, ..., base_qw.
            arguments: Values for a xacro file's arguments.
            ignore_visuals: Links without <collision> whose <visual> is not to stand in for it, so
                that they pass through everything. True means all such links.
        """
        files = path, srdf, limits, packages, arguments or {}
        return cls(
            **ports.read_robot(*files, joints, group, locked or {}, floating, ignore_visuals)
        )

    @classmethod
    def planar_chain(cls, links: int) -> Self:
        """A chain of length 1 in the xy-plane, with joints in [-π, π] and no self-collision.

        Each link's frame sits at its joint, and the link runs along that frame's +x. They are
        named link_0, link_1 and so on; the last is "tip", and "tip_end" marks its far end.
        """
        return cls(**chain_fields(whole(links, "links", 1, MOST_LINKS)))

    def sources(self, kind: str) -> tuple[str, ...]:
        """Who stated each coordinate's limit, such as "URDF <limit>"; or "" if nobody did.

        `kind` is lower, upper, velocity, acceleration, deceleration, jerk or effort.
        """
        if kind not in FIELDS:
            raise unknown_name("kind of limit", kind, FIELDS)
        return self.provenance[kind].sources

    def stated(self, kind: str) -> Array:
        """(D,), true where a file or the caller gave that limit, and false where it is assumed."""
        return np.array(self.sources(kind)) != UNSTATED

    def unplanned_in(self, state: str) -> dict[str, float]:
        """The values that a named state gives to joints that are not planned."""
        if state not in self.states:
            raise unknown_name("state", state, self.states)
        return {j.name: j.states[state] for j in self.unplanned_joints if state in j.states}

    def with_joints(self, values: Mapping[str, float]) -> Self:
        """This robot with some of its unplanned joints locked at `values`, within their limits."""
        for name in values.keys() - self.unplanned.keys():
            raise unknown_name("unplanned joint", name, self.unplanned)
        return self.told(values, LOCKED, "with_joints")

    def at_state(self, name: str) -> tuple[Self, Array]:
        """This robot with its unplanned joints as a named state has them, and that pose (D,)."""
        return self.told(self.unplanned_in(name), START, f"The state {name!r}"), self.states[name]

    def told(self, values: Mapping[str, float], source: str, teller: str) -> Self:
        joints = tuple(
            joint.told(values[joint.name], source, teller) if joint.name in values else joint
            for joint in self.unplanned_joints
        )
        key = tuple((joint.value, joint.source) for joint in joints)
        if key == tuple((joint.value, joint.source) for joint in self.unplanned_joints):
            return self
        # Planners pack each robot once, so plans from the same state should share one.
        variants = vars(self)["_variants"]
        if (variant := variants.get(key)) is None:
            if len(variants) >= MOST_VARIANTS_KEPT:
                variants.clear()
            variant = variants[key] = replace(self, **refolded(self, joints))
        return variant

    def holding(
        self,
        shape: Shape,
        link: str,
        touching: Iterable[str] = (),
        *,
        mass: float = 0.0,
        frame: Array | None = None,
    ) -> Self:
        """This robot with `shape`, placed in the frame of `link`, fixed to that link.

        The object is one more link, under the shape's name or "held". It is checked against every
        link that can move against it, except those it is `touching`. Its `mass`, in kg, fills it
        evenly, and counts in the joints' efforts and in balance. `frame` (4, 4) puts the new
        link, and the shape with it, elsewhere in the frame of `link`.
        """
        parent, held, name = self.tree.index(link), len(self.tree.links), shape.name or "held"
        if name in self.tree.link_names:
            raise InputError(f"The robot has a link named {name!r}; give the shape another name.")
        links = self.tree.listed()
        excused = set(map(self.tree.index, as_list(touching)))
        solid = Geometry.from_shape(name, shape)
        bodies, cover = rigid_bodies(self.tree), spheres_round(solid)
        moving = [a for a in sorted(set(self.sphere_links.tolist())) if bodies[a] != bodies[parent]]
        pairs = [(other, held) for other in moving if other not in excused]
        mass = positive(mass, "mass", or_zero=True)
        centre, inertia = centre_and_inertia(shape, mass)
        return replace(
            self,
            tree=KinematicTree(
                [
                    *links,
                    Link(
                        name, parent, np.eye(4) if frame is None else finite(frame, "frame", (4, 4))
                    ),
                ],
                self.tree.size,
            ),
            sphere_links=np.r_[self.sphere_links, [held] * len(cover)],
            sphere_centres=np.r_[self.sphere_centres, cover[:, :3]],
            sphere_radii=np.r_[self.sphere_radii, cover[:, 3]],
            collision_pairs=np.array([*self.collision_pairs, *pairs]),
            unchecked={**self.unchecked, **{(a, held): "held" for a in moving if a in excused}},
            masses=np.r_[self.masses, mass],
            mass_centres=np.r_[self.mass_centres, centre[None]],
            inertias=np.r_[self.inertias, inertia[None]],
            visuals=(*self.visuals, solid),
            solids=(*self.solids, solid),
            held=(*self.held, name),
        )

    def empty_handed(self) -> Self:
        """This robot without what it holds. Those are its last links."""
        count = len(self.tree.links) - len(self.held)
        links, own = self.tree.listed()[:count], self.sphere_links < count
        return replace(
            self,
            tree=KinematicTree(links, self.tree.size),
            collision_pairs=self.collision_pairs[(self.collision_pairs < count).all(axis=1)],
            unchecked={pair: why for pair, why in self.unchecked.items() if max(pair) < count},
            held=(),
            **{
                key: getattr(self, key)[own]
                for key in ("sphere_links", "sphere_centres", "sphere_radii")
            },
            **{key: getattr(self, key)[:count] for key in ("masses", "mass_centres", "inertias")},
            **{key: getattr(self, key)[: -len(self.held) or None] for key in ("visuals", "solids")},
        )

    # Copies, since a robot's own arrays are read-only, and kernels would compile again for that.
    @cached_property
    def ranges(self) -> tuple[Array, Array]:
        return self.lower.copy(), self.upper.copy()

    @cached_property
    def rate_limits(self) -> tuple[Array, ...]:
        return self.velocity_limits.copy(), self.acceleration_limits.copy(), self.jerk_limits.copy()

    @property
    def rate_scaling(self) -> tuple[float, float]:
        return self.velocity_scaling, self.acceleration_scaling

    @property
    def unit_quaternions(self) -> tuple[slice, ...]:
        return self.tree.quaternions

    @cached_property
    def spheres(self) -> Spheres:
        return Spheres(
            self.sphere_links, self.sphere_centres, self.sphere_radii, self.collision_pairs
        )

    @cached_property
    def has_real_shapes(self) -> bool:
        return any(solid.kind != "sphere" for solid in self.solids)

    @cached_property
    def real_shapes(self) -> tuple[list[Geometry], list[Pair]]:
        links = np.array(self.tree.link_names)[self.sphere_links]
        spheres = np.c_[self.sphere_centres, self.sphere_radii]
        return known_solids(self.solids if self.has_real_shapes else (), links, spheres), [
            *self.joined
        ]

    def points(self, poses: Array) -> Array:
        return self.tree.positions(poses, np.arange(len(self.point_names)))

    def normalised(self, poses: Array) -> Array:
        if self.tree.quaternions:
            poses = np.array(poses, dtype=np.float64)
        for part in self.tree.quaternions:
            poses[..., part] /= np.linalg.norm(poses[..., part], axis=-1, keepdims=True)
        return poses

    def interpolate(self, first: Array, second: Array, fractions: Array) -> Array:
        poses = super().interpolate(first, second, fractions)
        for part in self.tree.quaternions:
            left, right = self.normalised(first)[..., part], self.normalised(second)[..., part]
            poses[:, part] = slerp(left, right, fractions[:, None])
        return self.normalised(poses)

    def describe(self) -> dict[str, Any]:
        # JSON has no infinity, and NumPy reads it back from text.
        arrays = {
            key: [x if math.isfinite(x) else str(x) for x in value.ravel().tolist()]
            if np.isinf(value).any()
            else value.tolist()
            for key, value in vars(self).items()
            if isinstance(value, np.ndarray)
        }
        return arrays | {
            "name": self.name,
            "held": list(self.held),
            "tree": self.tree.describe(),
            "names": list(self.names),
            "states": {name: pose.tolist() for name, pose in self.states.items()},
            "visuals": [part.describe() for part in self.visuals],
            "solids": [part.describe() for part in self.solids],
            "velocity_scaling": float(self.velocity_scaling),
            "acceleration_scaling": float(self.acceleration_scaling),
            "provenance": {kind: list(self.sources(kind)) for kind in FIELDS},
            "unchecked": [[*pair, why] for pair, why in self.unchecked.items()],
            "joined": [[*pair, why] for pair, why in self.joined.items()],
            "omitted": {name: list(joints) for name, joints in self.omitted.items()},
            "unplanned_joints": [joint.describe() for joint in self.unplanned_joints],
        }

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        tree = KinematicTree.from_description(description["tree"])
        sources = description.get("provenance") or sources_of_saved(description, tree)
        limits = limit_fields({kind: description[FIELDS[kind]] for kind in sources}, sources)
        parts: dict[str, Any] = {
            "tree": tree,
            "held": tuple(description.get("held", ())),
            "visuals": tuple(map(Geometry.from_description, description["visuals"])),
            "solids": tuple(map(Geometry.from_description, description["solids"])),
            "unchecked": {(a, b): why for a, b, why in description.get("unchecked", ())},
            "joined": {(a, b): why for a, b, why in description.get("joined", ())},
            "unplanned_joints": tuple(
                map(UnplannedJoint.from_description, description.get("unplanned_joints", ()))
            ),
        }
        return cls(**description | limits | parts)
