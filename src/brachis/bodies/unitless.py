"""Bodies whose lengths are in a BVH file's own unit, which it does not state."""

from __future__ import annotations

from brachis.bodies.body import Body
from brachis.bodies.markers import Markers
from brachis.bodies.skeleton import Skeleton


class UnitlessMarkers(Markers):
    """The joints of a BVH's skeleton, as points."""


def unitless(body: Body | None) -> bool:
    """Whether the body's lengths may not be taken for metres."""
    return isinstance(body, UnitlessMarkers) or (isinstance(body, Skeleton) and body.asf is None)
