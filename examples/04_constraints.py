"""Reach a place with the gripper pointing down all the way, and come straight down onto it."""

from pathlib import Path

import numpy as np

import brachis as bx

arm = bx.Robot.from_urdf(Path(__file__).with_name("arm.urdf"))
scene = bx.Scene([bx.Box(size=(0.45, 0.04, 0.32), position=(0.55, 0, 0.16), name="partition")])
start, place = [-0.7, 0.7, 1.5, 0, np.pi - 2.2, 0], (0.45, 0.35, 0.08)

plan = bx.plan(
    start,
    bx.Position("tool", place),
    body=arm,
    scene=scene,
    constraints=[
        bx.Upright("tool", axis=(0, 0, 1), toward=(0, 0, -1)),
        bx.OnLine("tool", point=place, direction=(0, 0, 1), during=(0.8, 1)),
    ],
)

# Constraints hold on the curve between the poses too.
motion = plan.trajectory
tool = arm.tree.frames(motion.at(np.linspace(0, motion.duration, 1001)))[:, arm.tree.index("tool")]
print(f"The gripper tilts by at most {np.linalg.norm(tool[:, :2, 2], axis=1).max():.0e} rad")
print(f"The approach strays by at most {abs(tool[800:, :2, 3] - place[:2]).max():.0e} m")

bx.view.still(plan, scene=scene, traces=["tool"]).write("constraints.png")
print("Wrote constraints.png")
