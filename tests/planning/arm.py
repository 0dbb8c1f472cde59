"""A small arm of our own, and its independent judge."""

import numpy as np

import brachis as bx
from benchmarks.checker import Checker
from benchmarks.motion_bench import shape

AXES = ("0 0 1", "0 1 0", "0 0 1", "0 1 0", "0 0 1", "0 1 0", "0 0 1")
LENGTHS = (0.25, 0.2, 0.2, 0.2, 0.15, 0.1, 0.1)
JOINTS = [f"joint{index}" for index in range(7)]
LINKS = ["base", *(f"link{index}" for index in range(6)), "hand"]
START = np.array([-1.0, 0.7, 0, 1.3, 0, np.pi - 2, 0])  # the hand points down
GOAL = START * [-1, 1, 1, 1, 1, 1, 1]
POST = {
    "type": "cylinder",
    "radius": 0.05,
    "height": 0.6,
    "position": (0.55, 0, 0.2),
    "name": "post",
}


def write_arm(folder, base=(0, 0, 0)):
    urdf = ['<link name="world"/><link name="base"/>']
    urdf += [
        f'<joint name="mount" type="fixed"><parent link="world"/><child link="base"/>'
        f'<origin xyz="{base[0]} {base[1]} {base[2]}"/></joint>'
    ]
    srdf = ['<group_state name="home" group="all"><joint name="joint1" value="0.5"/></group_state>']
    for index, (axis, length) in enumerate(zip(AXES, LENGTHS, strict=True)):
        spheres = "".join(
            f'<collision><origin xyz="0 0 {height}"/>'
            '<geometry><sphere radius="0.04"/></geometry></collision>'
            for height in np.arange(0.025, length, 0.05)
        )
        parent, child = LINKS[index : index + 2]
        urdf.append(
            f'<link name="{child}">{spheres}</link><joint name="{JOINTS[index]}" type="revolute">'
            f'<parent link="{parent}"/><child link="{child}"/><axis xyz="{axis}"/>'
            f'<origin xyz="0 0 {LENGTHS[index - 1] if index else 0}"/>'
            '<limit lower="-2.8" upper="2.8" velocity="2" effort="50"/></joint>'
        )
        srdf.append(f'<disable_collisions link1="{parent}" link2="{child}"/>')
    files = folder / "arm.urdf", folder / "arm.srdf"
    for file, parts in zip(files, (urdf, srdf), strict=True):
        file.write_text(f'<robot name="arm">{"".join(parts)}</robot>')
    return files


def load_arm(folder, base=(0, 0, 0)):
    files = write_arm(folder, base)
    return bx.Robot.from_urdf(*files), Checker(*files, JOINTS)


def scene_of(*obstacles, **options):
    return bx.Scene(map(shape, obstacles), **options)
