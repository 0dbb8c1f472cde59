"""A robot: its tree, limits, collision spheres, masses and looks."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from brachis.arrays import Array, as_list, finite, numbers, whole
from brachis.bodies.assembly import MOST_LINKS
from brachis.bodies.body import Body
from brachis.bodies.chain import chain_fields
from brachis.errors import InputError
from brachis.files import Packages, PathLike
from brachis.geometry.link_pairs import rigid_bodies
from brachis.geometry.link_spheres import spheres_round
from brachis.geometry.shapes import Shape
from brachis.geometry.solids import Geometry
from brachis.kinematics.euler import slerp
from brachis.kinematics.tree import KinematicTree, Link


@dataclass(frozen=True, eq=False, repr=False)
class Robot(Body):
    """L links moved by D coordinates, in metres and radians. It never changes once made.

    Attributes:
        names: The D planned coordinates. Other joints are fixed in `tree`.
        lower, upper: (D,), infinite for continuous and floating joints.
        velocity_limits: (D,), 1 where the files give none.
        acceleration_limits: (D,), full speed in half a second where the files give none.
        effort_limits: (D,), infinite where the files give none.
        sphere_links, sphere_centres, sphere_radii: (S,) increasing indices into the tree,
            (S, 3) in those links' frames, and (S,). Together they cover the robot.
        collision_pairs: (M, 2) indices of the links that are checked against each other.
        masses, mass_centres, inertias: (L,) in kg, (L, 3) in the links' frames, and (L, 3, 3)
            about those centres in the links' axes.
        states: Named poses (D,).
        visuals: What a viewer draws.
        solids: The collision geometry in the URDF, which the spheres cover.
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

    def __post_init__(self) -> None:
        size, links, spheres = self.tree.size, len(self.tree.links), len(self.sphere_radii)
        for key in ("lower", "upper", "velocity_limits", "acceleration_limits", "effort_limits"):
            self._keep(key, (size,))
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
        rates = np.array([self.velocity_limits, self.acceleration_limits])
        valid = (self.lower <= self.upper) & ((rates > 0) & np.isfinite(rates)).all(axis=0)
        if not valid.all():
            at = int(valid.argmin())
            raise InputError(
                f"No motion of {self.names[at]!r} fits its limits: from {self.lower[at]:g} to "
                f"{self.upper[at]:g}, velocity {rates[0, at]:g}, acceleration {rates[1, at]:g}."
            )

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
    ) -> Self:
        """Read a URDF or xacro file. Spheres are fitted to its collision geometry, and cached.

        Args:
            srdf: MoveIt's file of groups, named states and disabled pairs.
            joints: The joints to plan, in the order of a pose. By default all, in file order.
            group: A group of the SRDF to plan, in place of `joints`.
            limits: MoveIt's joint_limits.yaml.
            packages: Where package:// addresses lead, if not near the file: {name: folder},
                or folders that hold packages.
            locked: Joints that stay at a value. Others that are not planned stay at zero.
            floating: Free the root link. A pose then begins with base_x, ..., base_qw.
            arguments: Values for a xacro file's arguments.
        """
        from brachis.io.robot.load import robot_fields  # points up the layers

        files = path, srdf, limits, packages, arguments or {}
        return cls(**robot_fields(*files, joints, group, locked or {}, floating))

    @classmethod
    def planar_chain(cls, links: int) -> Self:
        """A chain of length 1 in the xy-plane, with joints in [-π, π] and no self-collision.

        Each link's frame sits at its joint, and the link runs along that frame's +x. They are
        named link_0, link_1 and so on; the last is "tip", and "tip_end" marks its far end.
        """
        return cls(**chain_fields(whole(links, "links", 1, MOST_LINKS)))

    def holding(self, shape: Shape, link: str, touching: Iterable[str] = ()) -> Self:
        """This robot with `shape`, placed in the frame of `link`, fixed to that link.

        The object is one more link, without mass, under the shape's name or "held". It is
        checked against every link that can move against it, except those it is `touching`.
        """
        parent, held, name = self.tree.index(link), len(self.tree.links), shape.name or "held"
        if name in self.tree.link_names:
            raise InputError(f"The robot has a link named {name!r}; give the shape another name.")
        links = [Link(**entry) for entry in self.tree.describe()["links"]]
        excused = set(map(self.tree.index, as_list(touching)))
        bodies, cover = rigid_bodies(self.tree), spheres_round(shape)
        others = sorted(set(self.sphere_links.tolist()) - excused)
        pairs = [(other, held) for other in others if bodies[other] != bodies[parent]]
        return replace(
            self,
            tree=KinematicTree([*links, Link(name, parent)], self.tree.size),
            sphere_links=np.r_[self.sphere_links, [held] * len(cover)],
            sphere_centres=np.r_[self.sphere_centres, cover[:, :3]],
            sphere_radii=np.r_[self.sphere_radii, cover[:, 3]],
            collision_pairs=np.array([*self.collision_pairs, *pairs]),
            masses=np.r_[self.masses, 0],
            mass_centres=np.r_[self.mass_centres, np.zeros((1, 3))],
            inertias=np.r_[self.inertias, np.zeros((1, 3, 3))],
            visuals=(
                *self.visuals,
                *(Geometry(name, "sphere", (r,), (x, y, z)) for x, y, z, r in cover.tolist()),
            ),
        )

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
            "tree": self.tree.describe(),
            "names": list(self.names),
            "states": {name: pose.tolist() for name, pose in self.states.items()},
            "visuals": [vars(part).copy() for part in self.visuals],
            "solids": [vars(part).copy() for part in self.solids],
        }

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {
            "tree": KinematicTree.from_description(description["tree"]),
            "visuals": tuple(Geometry(**part) for part in description["visuals"]),
            "solids": tuple(Geometry(**part) for part in description["solids"]),
        }
        return cls(**description | parts)
