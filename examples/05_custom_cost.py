"""Lower a cost of your own with STOMP. It needs no gradient, and may jump."""

import numpy as np

import brachis as bx


def over_the_puddle(paths):
    """Paths (K, T, 2) to a cost at each step (K, T): more, the deeper into a square it is."""
    depth = 0.25 - abs(paths - (0.35, 0.03)).max(axis=-1)
    return np.where(depth > 0, 1 + 10 * depth, 0)


via = bx.Via([0.9, -0.1], at=0.8)
plan = bx.plan([0, 0], [1, 0], costs=[over_the_puddle], constraints=[via], steps=80, seed=0)

first, *_, last = plan.history
print(f"The cost fell from {first:.1f} to {last:.1f} in {len(plan.history) - 1} iterations")

puddle = bx.Scene([bx.Box(size=(0.5, 0.5, 0), position=(0.35, 0.03, -0.02))])  # only to draw it
bx.view.stomp(plan, [via], scene=puddle).write("stomp.png")
print("Wrote stomp.png")
