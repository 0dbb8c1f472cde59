"""A take as an animation in a glTF asset."""

from __future__ import annotations

from typing import Any

import numpy as np

from brachis.arrays import Array
from brachis.bodies.retargeting import Retargeting, loosened, offset_of, shifting, turns_of
from brachis.bodies.skeleton import Skeleton
from brachis.errors import InputError
from brachis.io.gltf.container import parsed
from brachis.io.gltf.document import COMPONENTS, Document, intact
from brachis.io.gltf.library import Clip, Library, rig_in
from brachis.io.gltf.nodes import STILL
from brachis.io.gltf.pruning import pruned
from brachis.io.gltf.rig import NOISE, Rig
from brachis.io.gltf.stick_figure import stick_figure
from brachis.io.gltf.tracks import WIDTHS, Animation
from brachis.io.mocap.bvh_conversion import from_acclaim
from brachis.io.sampling import without_gaps
from brachis.io.source import distinct, kept
from brachis.kinematics import euler
from brachis.trajectory import Trajectory

UNEDITED = 1e-9


def animated(take: Trajectory, name: str, character: Library | None = None) -> Document:
    """An asset in which the take of a skeleton is an animation.

    A take that was read from one replaces its own animation there. Any other is called `name`,
    and comes first, since viewers play that one.
    """
    without_gaps(take, "glTF")
    body: Any = take.body
    clip, original = kept(take, Clip), None
    if character:
        take, rig = on_character(take, character)
    elif clip and clip.library.rig(clip.character).skeleton is body:
        rig, original = clip.library.rig(clip.character), clip.animation
    elif body.asset:
        rig = rig_in(parsed(body.asset))
        if rig.skeleton.point_names != body.point_names:
            raise InputError("The character that was saved with it has other joints.")
    elif body.unitless:
        raise InputError(
            "glTF is in metres, and a BVH's skeleton has no unit. Give it, as in "
            'write(path, unit="cm") or --unit cm.'
        )
    else:
        take, rig = on_character(take, Library(stick_figure(_as_bvh(take)[0])))
    document = rig.nodes.document.copy()
    animation = _Keyer(document, take, rig, original).animation()
    if original:
        document.json["animations"][original.index] = original.json | animation
    else:
        others = document.all("animations")
        name = distinct([*(str(each.get("name", "")) for each in others), name], "animation")[-1]
        document.json["animations"] = [{"name": name, **animation}, *others]
    return pruned(document)


def on_character(take: Trajectory, library: Library) -> tuple[Trajectory, Rig]:
    """The take as the library's character plays it: of several, the one with most of its joints."""
    source, poses = _as_bvh(take)
    shared = [
        len(set(source.point_names).intersection(map(library.nodes.name, members)))
        for members in library.characters
    ]
    rig = library.rig(int(np.argmax(shared)))
    retargeting = Retargeting(source, rig.skeleton)
    body = loosened(rig.skeleton, retargeting.moving(poses))
    return Trajectory(retargeting.poses(poses, body), times=take.times, body=body), rig


def _as_bvh(take: Trajectory) -> tuple[Skeleton, Array]:
    body: Any = take.body
    return (body, take.positions) if body.asf is None else from_acclaim(body, take.positions)


class _Keyer:
    """Adds a take's keys to a document. What is still as in the `original` is not keyed anew."""

    def __init__(
        self, document: Document, take: Trajectory, rig: Rig, original: Animation | None
    ) -> None:
        self.document, self.take, self.rig, self.original = document, take, rig, original
        self.channels: list[dict[str, Any]] = []
        self.samplers: list[dict[str, Any]] = []
        ends = take.times[[0, -1]]
        self.is_whole = bool(original and np.allclose(ends, take.source.times[[0, -1]], 0, 1e-9))
        times = (take.times - (0 if self.is_whole else take.times[0])).astype(np.float32)
        if (np.diff(times) <= 0).any():
            raise InputError("Its frames are too close together for glTF's 32-bit times.")
        self.input = document.add_array(times, "SCALAR", bounds=True)

    def animation(self) -> dict[str, Any]:
        tracks = self._tracks()
        for (node, path), values in tracks.items():
            self._key({"target": {"node": node, "path": path}}, values, f"VEC{WIDTHS[path]}")
            if "matrix" in (entry := self.document.json["nodes"][node]):  # which may not be keyed
                rest = {key: each[node].tolist() for key, each in self.rig.nodes.rest.items()}
                placed = {key: value for key, value in entry.items() if key != "matrix"}
                self.document.json["nodes"][node] = placed | rest
        if self.original:
            with intact(f"Animation {self.original.index}"):
                for channel in self.original.json["channels"]:
                    if (channel["target"].get("node"), channel["target"]["path"]) not in tracks:
                        self._carry_over(self.original, channel)
        return {"channels": self.channels, "samplers": self.samplers}

    def _tracks(self) -> dict[tuple[int, str], Array]:
        """The rotations (T, 4) and translations (T, 3) to key, by node and path."""
        rig, poses = self.rig, self.take.positions
        body: Any = self.take.body
        before = {path: rig.sampled(self.original, path, self.take.times) for path in WIDTHS}
        rotations = rig.rotations(turns_of(body, poses)).swapaxes(0, 1)
        rotations = (rotations * euler.steady_signs(rotations)).swapaxes(0, 1)
        ours, theirs = (np.array([j.offset for j in each.joints]) for each in (body, rig.skeleton))
        resized = np.flatnonzero(abs(ours - theirs).max(axis=1) > NOISE * rig.size).tolist()
        offsets = {joint: offset_of(body, poses, joint) for joint in {*shifting(body), *resized}}
        same_frames = self.is_whole and np.array_equal(self.take.times, self.take.source.times)
        with intact("A skin"):
            bones = {node for skin in self.document.all("skins") for node in skin["joints"]}
        bones, tracks = bones or set(rig.members), {}
        for joint, node in enumerate(rig.members):
            new, old = rotations[:, joint], before["rotation"][:, joint]
            change = np.minimum(abs(new - old).max(axis=1), abs(new + old).max(axis=1))
            # A bone is keyed even at rest, or a player would leave it as the last clip had it.
            keyed = node in bones or (self.original and (node, "rotation") in self.original.targets)
            if change.max() > (UNEDITED if keyed else STILL) or (keyed and not same_frames):
                tracks[node, "rotation"] = new
        for joint, new in rig.translations(offsets, rotations, before["scale"]).items():
            if not (same_frames and np.allclose(new, before["translation"][:, joint], 0, UNEDITED)):
                tracks[rig.members[joint], "translation"] = new
        return tracks

    def _carry_over(self, original: Animation, channel: dict[str, Any]) -> None:
        """Keep a channel that is no part of a pose, such as a morph's. A clip cuts it too."""
        sampler = original.sampler(channel)
        if self.is_whole:
            self.channels.append(channel | {"sampler": len(self.samplers)})
            self.samplers.append({**sampler})
            return
        track, output = original.track(channel), self.document.get("accessors", sampler["output"])
        values, way = (
            track.at(self.take.times),
            track.interpolation.replace("CUBICSPLINE", "LINEAR"),
        )
        if not output.get("normalized"):
            values = values.astype(COMPONENTS[output["componentType"]])
        self._key(channel, values, output["type"], way)

    def _key(self, channel: dict[str, Any], values: Array, kind: str, way: str = "LINEAR") -> None:
        self.channels.append(channel | {"sampler": len(self.samplers)})
        output = self.document.add_array(values, kind)
        self.samplers.append({"input": self.input, "output": output, "interpolation": way})
