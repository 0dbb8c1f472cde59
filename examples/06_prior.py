"""Draw smooth random paths that all meet the same conditions exactly."""

import numpy as np

import brachis as bx

line = np.linspace([0, 0, 0], [1, 0, 0], 101)
prior = bx.TrajectoryPrior(
    line,
    constraints=[
        bx.Via([0.5, 0.2, 0.3], at=0.5),
        bx.Via([0.1], coordinates=[2], at=0.8),  # only the height
        bx.Velocity([0, 0, 0], at=0),
    ],
    scale=0.25,
)
paths = prior.sample(1000, seed=0)

print(f"{len(paths)} paths miss the via point by {abs(paths[:, 50] - (0.5, 0.2, 0.3)).max():.0e}")
print(f"A quarter of the way along, they spread by {paths[:, 25].std(axis=0).round(3)}")

bx.view.still(list(paths[:6])).write("prior.png")
print("Wrote prior.png")
