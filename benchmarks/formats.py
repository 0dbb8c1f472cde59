"""How fast large files are read and written, beside other libraries.

Run as `python -m benchmarks.formats [SCALE]`, where a SCALE of 10 makes ten times the frames.
"""

import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import c3d
import ezc3d
import numpy as np
import pybvh
import pygltflib
from mcap_ros2.reader import read_ros2_messages
from mcap_ros2.writer import Writer
from rosbags.typesys import Stores, get_typestore

import brachis as bx
from benchmarks.common import DATA, table, timed

STATE = "sensor_msgs/msg/JointState"


def least_seconds(call, repeats=4):
    return min(timed(call)[1] for _ in range(repeats))


def repeated(take, frames):
    return bx.Trajectory(take.positions[np.arange(frames) % len(take)], 120, body=take.body)


def write_joint_states(path, count):
    definition, _ = get_typestore(Stores.ROS2_HUMBLE).generate_msgdef(STATE, ros_version=2)
    names = [f"joint{index}" for index in range(7)]
    with path.open("wb") as file, Writer(file) as writer:
        schema = writer.register_msgdef(STATE, definition)
        for index, pose in enumerate(np.random.default_rng(0).normal(size=(count, 7)).tolist()):
            writer.write_message("/joint_states", schema, {"name": names, "position": pose}, index)


def make_files(folder, scale):
    """Real recordings, repeated to the length of a long session."""
    markers, skeleton = bx.read(DATA / "cmu/135_02.c3d"), bx.read(DATA / "cmu/01_01.bvh")
    repeated(skeleton, 32_000 * scale).write(folder / "long.bvh")
    repeated(skeleton, 32_000 * scale).write(folder / "long.glb", unit="in")
    repeated(markers, 40_000 * scale).write(folder / "long.c3d")
    repeated(bx.read(DATA / "cmu/13_29.amc"), 25_000 * scale).write(folder / "long.amc")
    short = repeated(markers, 15_000 * scale)
    short.positions = short.positions.round(6)
    short.positions[::50, :3] = np.nan
    short.write(folder / "long.trc")
    short.write(folder / "long.csv")
    write_joint_states(folder / "long.mcap", 20_000 * scale)


def with_c3d(path):
    with Path(path).open("rb") as file:
        return [points.copy() for _, points, _ in c3d.Reader(file).read_frames()]


PEERS = {
    "bvh": {"pybvh": pybvh.read_bvh_file},
    "c3d": {"c3d": with_c3d, "ezc3d": ezc3d.c3d},
    "amc": {},
    "glb": {"pygltflib": pygltflib.GLTF2.load},
    "trc": {"numpy.genfromtxt": partial(np.genfromtxt, delimiter="\t", skip_header=6)},
    "csv": {"numpy.genfromtxt": partial(np.genfromtxt, delimiter=",", skip_header=1)},
    "mcap": {"mcap_ros2": lambda path: [one.ros_msg.position for one in read_ros2_messages(path)]},
}


def clip_library(folder, clips=50):
    """A row for a game character's file: many short animations."""
    take, path = bx.read(folder / "long.glb"), folder / "clips.glb"
    repeated(take, 60).write(path)
    for clip in range(1, clips):
        take[60 * clip : 60 * clip + 60].write(path, character=path)
    info = [Path(sys.executable).with_name("brachis"), "info", path]
    return [
        f"GLB, {clips} clips",
        path.stat().st_size / 1e6,
        least_seconds(partial(bx.read_all, path)),
        f"pygltflib {least_seconds(partial(pygltflib.GLTF2.load, str(path)), 2):.3g}",
        least_seconds(partial(subprocess.run, info, capture_output=True, check=True), 2),
        least_seconds(partial(bx.read(path, part="clips").write, folder / "out.glb"), 2),
    ]


def main(scale=1):
    warnings.simplefilter("ignore")
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_files(folder, scale)
        for suffix, peers in PEERS.items():
            path = folder / f"long.{suffix}"
            command = [Path(sys.executable).with_name("brachis"), "info", path]
            others = [
                f"{peer} {least_seconds(partial(call, str(path)), 2):.3g}"
                for peer, call in peers.items()
            ]
            rows.append(
                [
                    suffix.upper(),
                    path.stat().st_size / 1e6,
                    least_seconds(partial(bx.read, path)),
                    ", ".join(others),
                    least_seconds(
                        partial(subprocess.run, command, capture_output=True, check=True), 2
                    ),
                    least_seconds(partial(bx.read(path).write, folder / f"out.{suffix}"), 2),
                ]
            )
        rows.append(clip_library(folder))
    header = ["Format", "MB", "bx.read", "Other readers", "brachis info", "Save again"]
    table("Seconds for a long recording", header, rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
