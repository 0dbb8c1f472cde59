"""Which of a take's points are markers, and which were computed or never labelled."""

from __future__ import annotations

import re

import numpy as np

from brachis.arrays import Array
from brachis.trajectory import Trajectory

UNLABELLED = re.compile(r"\*.*|un(labell?ed|named|identified).*", re.IGNORECASE)
# Centres of mass, joint centres, and Cortex's virtual markers.
COMPUTED = re.compile(
    r"cent(re|er)_?of_?mass.*|co[mg]|[lr][._]?[hkasew]jc(_.*)?|v_.+", re.IGNORECASE
)
# Plug-in Gait gives a bone an origin and three axes, as in PELO, PELA, PELL and PELP.
AXES = (("O", "A", "L", "P"), ("_X", "_Y", "_Z"))


def of_markers(take: object) -> bool:
    """Whether what a user passed is a take of markers."""
    return isinstance(take, Trajectory) and bool(take.body and take.body.is_points)


def bare(name: str) -> str:
    """A label without its subject, so `Ann:LHEE` is `LHEE`."""
    return name.rpartition(":")[2]


def unlabelled(take: Trajectory) -> Array:
    """(P,) true for points with a name such as `*12`, unless no point has a better one."""
    found = np.array([bool(UNLABELLED.fullmatch(bare(name))) for name in take.point_names])
    return found & ~found.all()


def real_markers(take: Trajectory) -> Array:
    """(P,) true for the labelled points that cameras saw. A take of joint centres alone has no
    better ones, so there they all count."""
    names = set(take.point_names)
    stated = set(take.source.computed) if take.source else set()

    def computed(name: str) -> bool:
        on_axes = any(
            name.endswith(ends) and all(name[: -len(ends[0])] + end in names for end in ends)
            for ends in AXES
        )
        return name in stated or on_axes or bool(COMPUTED.fullmatch(bare(name)))

    labelled = ~unlabelled(take)
    real = labelled & ~np.array([computed(name) for name in take.point_names])
    return real if real.any() else labelled
