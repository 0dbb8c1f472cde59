"""What has been learned about how a body moves."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from brachis.archive import open_archive, write_archive
from brachis.arrays import Array, finite, numbers, positive, whole
from brachis.bodies.body import Body
from brachis.bodies.skeleton import Skeleton
from brachis.bodies.stored import body_arrays, stored_body
from brachis.compiled.clock import Deadline
from brachis.errors import InputError, unknown_name
from brachis.files import PathLike
from brachis.learning.carrying import carried
from brachis.learning.character.pinning import Hold
from brachis.learning.character.rig import Rig
from brachis.learning.fermat.cost_field import field_from_arrays
from brachis.learning.inbetween import inbetween
from brachis.learning.motion_model import Inbetween, MotionModel, Pin
from brachis.learning.regression.library import Library
from brachis.learning.regression.settings import Settings
from brachis.learning.segment import Knowledge
from brachis.learning.spaces.choice import stored_space
from brachis.learning.spaces.space import Space
from brachis.learning.spaces.vectors import Vectors
from brachis.learning.stored import Stored, require
from brachis.solvers.geodesic.field import CostField
from brachis.solvers.geodesic.function_field import FunctionField
from brachis.trajectory import Trajectory

VERSION = 3
MOST_STEPS = 10_000_000


class Model(MotionModel):
    """A cost of moving and, if it came from `learn`, the recordings' own way of moving.

    Make one with `learn`, `Model.from_cost` or `Model.load`.

    Attributes:
        names: The D coordinates of a pose.
        body: What a pose means, or None for plain vectors.
        spectrum: Falling; how badly each direction breaks its conservation law.
            Empty for a given cost.
    """

    def __init__(
        self, known: Knowledge, names: tuple[str, ...], body: Body | None, spectrum: Array
    ) -> None:
        self.known, self.names, self.body, self.spectrum = known, names, body, spectrum

    def __repr__(self) -> str:
        meaning = self.body or f"{len(self.names)} coordinates"
        return f"Model({meaning}, {len(self.components)} components)"

    @classmethod
    def from_cost(
        cls, cost: Callable[[Array], ArrayLike], components: ArrayLike, bounds: ArrayLike
    ) -> Model:
        """A model whose plans are the least-cost paths of a known cost.

        Args:
            cost: Points (N, d) to positive costs (N,). A pose x has the point `components @ x`.
            components: (d, D) orthonormal rows.
            bounds: (d, 2) the least and greatest value of each component.
        """
        field = FunctionField(cost, components, bounds)
        names = tuple(f"x{index}" for index in range(field.components.shape[1]))
        return cls(
            Knowledge(field, Vectors(), None, Settings(correction=0.0)), names, None, np.zeros(0)
        )

    @cached_property
    def components(self) -> Array:
        """(d, D) orthonormal rows: the Fermat components, which the cost depends on."""
        return self.known.space.directions(self.field.components)

    @property
    def field(self) -> CostField:
        """The cost: over poses, or for skeletons and markers over points seen from one place."""
        return self.known.field

    @property
    def rate(self) -> float | None:
        return (self.known.library.rate or None) if self.known.library else None

    @property
    def is_geodesic(self) -> bool:
        return not self.known.settings.correction and bool(self.known.settings.geodesic)

    def on(self, body: Body) -> Model:
        if body is self.body or not (self.known.space.free and body.names == self.names):
            return self
        return Model(self.known, self.names, body, self.spectrum)

    def between(
        self,
        keys: ArrayLike,
        at: ArrayLike = (0.0, 1.0),
        *,
        steps: int = 50,
        duration: float | None = None,
        velocities: tuple[ArrayLike | None, ArrayLike | None] = (None, None),
        context: tuple[Trajectory | None, Trajectory | None] = (None, None),
        rate: float | None = None,
        variation: int | None = None,
        pins: Iterable[Pin] = (),
        deadline: Deadline | None = None,
    ) -> Inbetween:
        size = len(self.names)
        poses = finite(keys, "The key poses of this model", (None, size))
        fractions = finite(at, "at", (len(poses),))
        if (
            len(poses) < 2
            or fractions[0] != 0
            or fractions[-1] != 1
            or np.diff(fractions).min() <= 0
        ):
            raise InputError(f"at must rise from 0 to 1, but is {fractions.tolist()}.")
        first, last = (
            None if each is None else finite(each, "A velocity", (size,)) for each in velocities
        )
        known = self.known._replace(space=self.known.space.fitted(self.body, poses))
        request = (
            known,
            poses,
            fractions,
            whole(steps, "steps", 2, MOST_STEPS),
            None if duration is None else positive(duration, "duration"),
            (first, last),
            None if variation is None else whole(variation, "variation", 0, 2**64 - 1),
        )
        holds, deadline = self._holds(known.space, pins, poses[0]), deadline or Deadline(np.inf)
        rate = None if rate is None else positive(rate, "rate")
        moved = carried(*request, self.body, deadline)
        return moved or inbetween(*request, holds, deadline, context, rate)

    def step_costs(self, paths: ArrayLike) -> Array:
        poses = numbers(paths, "paths")
        space = self.known.space.fitted(self.body, poses.reshape(-1, poses.shape[-1])[:1])
        return self.field.steps(space.placed(space.points(poses)))

    def restore(self, poses: ArrayLike) -> Array:
        return self.known.space.restored(numbers(poses, "poses"))

    def save(self, path: PathLike) -> None:
        """Write the model as an .npz file. It holds the recordings, in reduced form."""
        field, space, library, settings = self.known
        arrays = {"names": np.array(self.names), **body_arrays(self.body)}
        arrays |= {"spectrum": self.spectrum, **field.arrays()}
        for part in (space, *vars(space).values(), library, settings):
            if isinstance(part, Stored):
                arrays |= part.arrays()
        write_archive(path, "model", VERSION, arrays)

    @classmethod
    def load(cls, path: PathLike) -> Model:
        """Read a model that `save` wrote. A damaged file raises `FileError`."""
        with open_archive(path) as file:
            version = file.check("model", VERSION)
            body, names = stored_body(file), file["names"]
            arrays = file if version == VERSION else _added_in_version_3(body) | dict(file)
            require(names.ndim == 1 and names.dtype.kind == "U", "list of names")
            require(body is None or body.names == tuple(names), "list of names")
            field, sizes = field_from_arrays(arrays), {"D": len(names)}
            space = stored_space(arrays, body, sizes)
            require(field.components.shape[1] == sizes["P"] * sizes["A"], "array 'components'")
            spectrum = finite(arrays["spectrum"], "spectrum", (None,))
            library = Library.from_arrays(arrays, sizes) if len(spectrum) else None
            known = Knowledge(field, space, library, Settings.from_arrays(arrays, sizes))
            return cls(known, tuple(names.tolist()), body, spectrum)

    def _holds(self, space: Space, pins: Iterable[Pin], start: Array) -> list[Hold]:
        if self.body is None or not space.free:
            return []
        holds = []
        for name, place, (first, last) in pins:
            if name not in self.body.point_names:
                raise unknown_name("point", name, self.body.point_names)
            if place is None:
                place = self.body.points(start)[self.body.point_names.index(name)]
            holds.append(space.hold(name, finite(place, f"The place of {name}", (3,)), first, last))
        return [each for each in holds if each]


def _added_in_version_3(body: Body | None) -> dict[str, Array]:
    """Earlier models saw every joint of a skeleton, and did not keep the recordings' rate."""
    rig = Rig.whole(body).arrays() if isinstance(body, Skeleton) else {}
    return {"library.rate": np.array(0.0), "settings.usual": np.array(1.0), **rig}
