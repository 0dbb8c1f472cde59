"""Plan a balanced walk for the humanoid Romeo. Needs `pip install example-robot-data`."""

import argparse
from importlib.metadata import distribution

import brachis as bx

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("-o", "--output", default="walk.npz", help="where to write the walk")
parser.add_argument("--simulate", action="store_true", help="play it in MuJoCo (the extra `sim`)")
options = parser.parse_args()

folder = distribution("example-robot-data").locate_file(
    "cmeel.prefix/share/example-robot-data/robots/romeo_description"
)
robot = bx.Robot.from_urdf(
    folder / "urdf/romeo_small.urdf", folder / "srdf/romeo_small.srdf", floating=True
)
feet = ["l_sole", "r_sole"]
start = bx.standing(robot, feet, "half_sitting")

# Half a stride, six whole ones, and a half that brings the feet together.
strides = [0.15, *[0.3] * 6, 0.15]
steps = [bx.Footstep(feet[n % 2], by=(stride, 0)) for n, stride in enumerate(strides)]
schedule = bx.footsteps(robot, start, feet, steps)

walk = bx.plan(
    start,
    schedule.goal,
    body=robot,
    scene=bx.Scene([bx.Plane(name="floor")]),
    constraints=[*schedule, bx.Balance(friction=0.7)],
    duration=schedule.duration,
).trajectory
walk.write(options.output)
distance = walk.positions[-1, 0] - start[0]
print(f"{len(steps)} steps, {distance:.2f} m in {walk.duration:.1f} s: {options.output}")

if options.simulate:
    x, _, z = bx.simulate(walk).positions[-1, :3]
    print(f"In MuJoCo it walks {x - start[0]:.2f} m, and its base ends {z:.2f} m above the floor.")
