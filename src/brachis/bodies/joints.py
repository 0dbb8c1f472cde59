"""The joints of a skeleton, and their channels."""

from collections.abc import Sequence
from dataclasses import dataclass

ASF_CHANNELS = ("tx", "ty", "tz", "rx", "ry", "rz")
BVH_CHANNELS = ("Xposition", "Yposition", "Zposition", "Xrotation", "Yrotation", "Zrotation")
CHANNELS = ASF_CHANNELS + BVH_CHANNELS


@dataclass(frozen=True)
class Joint:
    """A BVH joint or an ASF bone: parent · offset · frame · shifts · turns · frameᵀ · tip.

    Attributes:
        parent: An earlier joint's index, or -1 for a root.
        channels: From `ASF_CHANNELS` or `BVH_CHANNELS`, in the file's order. ASF applies its turns
            in that order, and BVH in the reverse. A BVH position replaces that part of the offset.
        offset: From the parent's point to the pivot.
        frame: (3, 3), the axes that the channels act along.
        tip: From the pivot to this joint's point.
        end_sites: Offsets of a BVH's End Sites, which are drawn but are not joints.
        limits: The least and greatest value of each channel, or empty.
    """

    name: str
    parent: int
    channels: Sequence[str] = ()
    offset: Sequence[float] = (0.0, 0.0, 0.0)
    frame: Sequence[Sequence[float]] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    tip: Sequence[float] = (0.0, 0.0, 0.0)
    end_sites: Sequence[Sequence[float]] = ()
    limits: Sequence[Sequence[float]] = ()


@dataclass(frozen=True)
class Channels:
    """Where one joint's shifts, or its turns, stand in a pose.

    Attributes:
        joint: An index into `Skeleton.joints`, which is also its point's index.
        columns, axes: In the order of the matrix product, left to right; 0 is x, 1 y and 2 z.
    """

    joint: int
    columns: tuple[int, ...]
    axes: tuple[int, ...]
