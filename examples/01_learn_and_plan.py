"""Learn from recordings, and plan the motion between two poses that none of them joins."""

import numpy as np

import brachis as bx


def lift_and_place(start, goal, seconds):
    """A made-up recording of a hand, which rises higher the further it has to go."""
    phase = np.linspace(0, 1, round(100 * seconds))[:, None]
    progress = phase**2 * (3 - 2 * phase)
    lift = 0.5 * np.linalg.norm(goal - start) * np.sin(np.pi * progress) * (0, 0, 1)
    return bx.Trajectory(start + progress * (goal - start) + lift, rate=100, names=["x", "y", "z"])


# With files of your own: recordings = [bx.read(path) for path in Path("takes").glob("*.c3d")]
random = np.random.default_rng(0)
ends = [(-0.3, 0, 0), (0.3, 0.1, 0)] + random.uniform(-0.1, 0.1, (16, 2, 3)) * (1, 1, 0)
held_out, *recordings = [lift_and_place(*pair, random.uniform(1, 1.3)) for pair in ends]

model = bx.learn(recordings)
model.save("model.npz")
start, goal = held_out.positions[[0, -1]]
plan = bx.plan(start, goal, model=model, steps=len(held_out), duration=held_out.duration)

line = np.linspace(start, goal, len(held_out))
for name, poses in [("straight line", line), ("plan", plan.trajectory.positions)]:
    error = np.linalg.norm(poses - held_out.positions, axis=1).mean()
    print(f"{name}: {100 * error:.1f} cm from the recording that was held out")

plan.trajectory.write("between.csv")
bx.view.field(model, recordings, {"plan": plan}).write("field.png")
print("Wrote model.npz, between.csv and field.png")
