"""Files to follow the guides with: a character with clips, and a folder of gait trials."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from brachis.demo.performer import SIDES, SKELETON, perform
from brachis.files import atomic
from brachis.trajectory import Trajectory

# Each marker's segment, and its place in that joint's frame on the left side.
MARKERS = {
    "ASI": ("Hips", (0.12, 0.02, 0.09)),
    "PSI": ("Hips", (0.05, 0.05, -0.11)),
    "SHO": ("Chest", (0.18, 0.04, 0.0)),
    "CLA": ("Chest", (0.04, -0.04, 0.08)),
    "TH1": ("{}UpLeg", (0.08, -0.16, 0.03)),
    "TH2": ("{}UpLeg", (0.03, -0.28, 0.07)),
    "TH3": ("{}UpLeg", (0.07, -0.3, -0.04)),
    "KNE": ("{}UpLeg", (0.06, -0.43, 0.0)),
    "SH1": ("{}Leg", (0.0, -0.1, 0.05)),
    "SH2": ("{}Leg", (0.06, -0.19, -0.03)),
    "SH3": ("{}Leg", (0.03, -0.29, 0.04)),
    "ANK": ("{}Leg", (0.04, -0.43, 0.0)),
    "HEE": ("{}Foot", (0.0, -0.04, -0.06)),
    "MT5": ("{}Foot", (0.05, -0.05, 0.11)),
    "TOE": ("{}Foot", (-0.01, -0.03, 0.14)),
}
NAMES = [side[0] + name for side in SIDES for name in MARKERS]
SPEEDS = {"slow": 0.9, "normal": 1.25, "fast": 1.5}
RATE, SECONDS, NOISE, SKIN = 100, 8, 3e-4, 2e-3


def write_character(path: Path) -> None:
    """A glTF character with the animations Idle, Walk, Run and Wander."""
    clips = {
        "Wander": perform(
            24,
            [0, 0, 1.1, 1.3, 1.0, 1.2, 0.9, 0, 0, 0.8, 1.2, 1.4, 1.1, 1.0, 1.2, 0, 0],
            [0, 0, 0, 0.8, 0.8, 0, -0.3, 0, 0, -0.4, -0.9, -0.6, 0.2, 0.5, 0, 0, 0],
        ),
        "Run": perform(4, 2.8),
        "Walk": perform(5, 1.25),
        "Idle": perform(4, 0),
    }
    with TemporaryDirectory() as folder:
        character = None
        for name, clip in clips.items():  # an animation is named after its new file
            file = Path(folder, name + path.suffix)
            clip.write(file, character=character)
            character = file
        with atomic(path) as stream:
            stream.write(file.read_bytes())


def write_trials(folder: Path) -> None:
    """A static trial, and three walks with gaps. One has a swap, and one a spike."""
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    captured(perform(1, 0, rate=RATE), random).write(folder / "static.c3d")
    for name, speed in SPEEDS.items():
        pace = speed * random.uniform(0.94, 1.06, SECONDS)
        trial = captured(perform(SECONDS, pace, rate=RATE), random)
        points = trial.points().copy()
        for marker in random.choice(len(NAMES), 6, replace=False):
            first = random.integers(RATE // 2, (SECONDS - 1) * RATE)
            points[first : first + random.integers(10, 90), marker] = np.nan
        if name == "normal":
            pair = [NAMES.index("LTH2"), NAMES.index("LTH3")]
            points[420:445, pair] = points[420:445, pair[::-1]]
        if name == "fast":
            points[250:252, NAMES.index("RHEE")] += 0.03
        trial.with_positions(points).write(folder / f"{name}.c3d")


def captured(take: Trajectory, random: np.random.Generator) -> Trajectory:
    """Markers on the performer, with skin motion and noise, in a laboratory whose z is up."""
    tree, frames = SKELETON.tree, SKELETON.tree.frames(take.positions)
    points = np.stack(
        [
            frames[:, tree.index(joint.format(side)), :3] @ (sign * x, y, z, 1)
            for side, sign in SIDES.items()
            for joint, (x, y, z) in MARKERS.values()
        ],
        axis=1,
    )
    knees = take.positions[:, [take.names.index(f"{side}Leg_Xrotation") for side in SIDES]]
    points += np.tensordot(knees, random.normal(0, SKIN, (2, len(NAMES), 3)), 1)
    points += random.normal(0, NOISE, points.shape)
    trial = Trajectory(points[..., [2, 0, 1]], take.rate, names=NAMES)
    trial.events.update(take.events)
    return trial
