"""Fill a marker's gap from the markers that move with it."""

import numpy as np
from scipy.spatial.transform import Rotation

import brachis as bx

# Five made-up markers on a tumbling box. With a file of your own: take = bx.read("walk.c3d")
times = np.arange(600) / 120
turns = Rotation.from_rotvec(np.sin(times[:, None] * (1.3, 2.1, 2.9))).as_matrix()
corners = np.array([(0, 0, 0), (0.3, 0, 0), (0, 0.2, 0), (0, 0, 0.2), (0.3, 0.2, 0.1)])
drift = np.c_[0.4 * times, np.sin(times), np.ones(len(times))]
truth = corners @ turns.swapaxes(1, 2) + drift[:, None]

seen = truth + np.random.default_rng(0).normal(0, 0.0003, truth.shape)
seen[200:320, 4] = np.nan
take = bx.Trajectory(seen, rate=120, names=["A", "B", "C", "D", "E"])

filled = bx.fill_gaps(take)
error = np.linalg.norm(filled.points() - truth, axis=-1)[200:320, 4].max()
print(f"E was hidden for a second, and is now at most {1000 * error:.1f} mm from where it was")
print(f"{filled.filled.any(axis=1).sum()} frames are marked as filled")

filled.write("filled.trc")
print("Wrote filled.trc")
