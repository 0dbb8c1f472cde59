"""Plan for a robot among obstacles, time the plan, and see why another one fails."""

from pathlib import Path

import brachis as bx

arm = bx.Robot.from_urdf(Path(__file__).with_name("arm.urdf"))
scene = bx.Scene(
    [
        bx.Box(size=(0.6, 1.2, 0.04), position=(0.55, 0, -0.02), name="table"),
        bx.Cylinder(radius=0.07, height=0.5, position=(0.55, 0, 0.25), name="vase"),
    ],
    margin=0.01,
)
start, goal = [-0.8, 0.7, 1.5, 0, 0.9, 0], [0.8, 0.7, 1.5, 0, 0.9, 0]

plan = bx.plan(start, goal, body=arm, scene=scene)
motion = bx.retime(plan.trajectory)
print(f"{plan.cost:.2f} rad in {motion.duration:.2f} s, as fast as the joints' limits allow")
motion.write("motion.json")
bx.view.strip(motion, poses=5, scene=scene).write("motion.png")
bx.view.joints(motion).write("joints.png")

try:
    bx.plan(start, [0, 0.7, 1.5, 0, 0.9, 0], body=arm, scene=scene)
except bx.PlanningError as error:
    print(f"As expected, {error.reason}: {error.link} against {error.obstacle}")
    bx.view.still(error, scene=scene).write("failure.png")
print("Wrote motion.json, motion.png, joints.png and failure.png")
