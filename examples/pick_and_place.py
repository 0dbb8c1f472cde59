"""A Panda takes a cube from the table, carries it upright into a bin, and returns.

Needs `pip install example-robot-data`. Watch it with `brachis view cycle.npz`.
"""

import argparse
from dataclasses import replace
from importlib.metadata import distribution

import numpy as np

import brachis as bx

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("-o", "--output", default="cycle.npz")
share = distribution("example-robot-data").locate_file("cmeel.prefix/share/example-robot-data")
files = [share / f"robots/panda_description/{kind}/panda.{kind}" for kind in ("urdf", "srdf")]
panda = bx.Robot.from_urdf(*files, locked={"panda_finger_joint1": 0.04})
most = np.array([15, 7.5, 10, 12.5, 15, 20, 20])
panda = replace(panda, acceleration_limits=most, jerk_limits=500 * most)
hand, home = "panda_hand_tcp", [0, -0.785, 0, -2.356, 0, 1.571, 0.785]

cube = bx.Box((0.04, 0.04, 0.04), position=(0.5, -0.25, 0.02), name="cube")
walls = [bx.Box((0.01, 0.255, 0.12), position=(0.45 + x, 0.3, 0.06)) for x in (-0.052, 0.052)]
walls += [bx.Box((0.114, 0.01, 0.12), position=(0.45, 0.3 + y, 0.06)) for y in (-0.124, 0.124)]
scene = bx.Scene([bx.Plane(name="table"), cube, *walls])

turns = np.radians([0, 45, 90, 135])  # half angles, of the hand about the vertical
grasps = [bx.Pose(hand, cube.position, (np.cos(a), np.sin(a), 0, 0)) for a in turns]
in_bin = bx.Pose("cube", (0.45, 0.3, 0.02), (0, 0, 0, 1))
down, up = (0, 0, -0.1), (0, 0, 0.1)
job = [
    bx.Move(bx.AnyOf(grasps), approach=down),
    bx.Grasp("cube", hand, mass=0.1),
    bx.Straight(hand, up),
    bx.Move(in_bin, approach=down, constraints=[bx.Upright("cube")]),
    bx.Release("cube"),
    bx.Straight(hand, up),
    bx.Move(home),
]
cycle = bx.plan(home, job, body=panda, scene=scene).trajectory
cycle.write(parser.parse_args().output)
print(f"The cycle takes {cycle.duration:.2f} s:", {k: v.round(2) for k, v in cycle.events.items()})
