"""A G1 walks to a table 2 m away and reaches a point on it.

Needs `pip install example-robot-data`, and the extra `sim`.
"""

from importlib.metadata import distribution

import brachis as bx

robots = distribution("example-robot-data").locate_file(
    "cmeel.prefix/share/example-robot-data/robots"
)
robot = bx.Robot.from_urdf(robots / "g1_description/urdf/g1_29dof_rev_1_0.urdf", floating=True)
feet, hand = ["left_ankle_roll_link", "right_ankle_roll_link"], "right_rubber_hand"

bends = {"hip_pitch": -0.35, "knee": 0.7, "ankle_pitch": -0.35, "elbow": 0.9}
posture = {f"{side}_{joint}_joint": a for side in ("left", "right") for joint, a in bends.items()}
posture |= {"left_shoulder_roll_joint": 0.25, "right_shoulder_roll_joint": -0.25}
start = bx.standing(robot, feet, posture)

scene = bx.Scene(
    [bx.Plane(name="floor"), bx.Box((0.6, 1, 0.7), position=(2.3, 0, 0.35), name="table")]
)
steps = bx.footsteps(robot, start, feet, to=(1.72, 0), heading=0)
reach = bx.Position(hand, (2.08, -0.2, 0.78))
plan = bx.plan(start, reach, body=robot, scene=scene, constraints=steps, duration=steps.duration)
plan.trajectory.write("walk_and_reach.npz")

last = bx.simulate(plan.trajectory, scene).points()[-1]
pelvis, miss = last[robot.tree.index("pelvis")], abs(last[robot.tree.index(hand)] - reach.position)
print(f"In MuJoCo the pelvis ends at {pelvis.round(2)}, the hand {1000 * miss.max():.0f} mm off.")
