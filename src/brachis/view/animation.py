"""A stage, recorded as a viser animation."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from brachis.view.palette import GRID
from brachis.view.solids import Solid
from brachis.view.stage import Stage, box_round, grid_step

RATE = 60  # frames a second
MOST_UPDATES = 60_000  # of a solid in a frame: it bounds the time to write and to scrub
MOST_COPIES = 1_200_000  # of a surface in a frame: it bounds the file's size
FEWEST_FRAMES = 30
WHITEST = 150  # the viewer's lights are strong, and would bleach pale colours
GAMMA = 2.2  # the viewer takes the colours of copies to be linear
PAUSE = 0.4  # seconds on the last pose, before the loop begins again


class Node:
    """One solid in viser's scene, which `show` moves to a frame."""

    def __init__(self, scene: Any, name: str, solid: Solid) -> None:
        turns = Rotation.from_matrix(solid.turns.reshape(-1, 3, 3)).as_quat(scalar_first=True)
        tracks = {
            "batched_wxyzs": turns.reshape(*solid.positions.shape[:2], 4),
            "batched_positions": solid.positions,
            # The viewer inverts each copy's transform, so a hidden one is very small instead.
            "batched_scales": solid.scales.clip(min=1e-9),
        }
        tracks = {key: np.ascontiguousarray(track, np.float32) for key, track in tracks.items()}
        self.handle = scene.add_batched_meshes_simple(
            name,
            solid.surface.vertices,
            solid.surface.faces,
            **{key: track[0] for key, track in tracks.items()},
            batched_colors=(WHITEST * (np.asarray(solid.colours) / 255) ** GAMMA).astype(np.uint8),
            opacity=solid.opacity if solid.opacity < 1 else None,
            flat_shading=not solid.surface.smooth,
            side="front" if solid.surface.smooth or solid.opacity < 1 else "double",
            lod="off",
            cast_shadow=solid.casts_shadow,
            receive_shadow=False,
        )
        self.tracks = {
            key: track
            for key, track in tracks.items()
            if np.ptp(track, axis=0).max(initial=0) > 1e-6 * abs(track).max(initial=0)
        }

    def show(self, frame: int) -> None:
        for key, track in self.tracks.items():
            setattr(self.handle, key, track[frame])


def animate(server: Any, stage: Stage) -> tuple[str, list[str]]:
    """The stage as viser's HTML, and notes for the viewer."""
    notes, trial = list(stage.notes), np.zeros(1)
    solids = [solid for actor in stage.actors for solid in stage.moving(actor, trial)]
    copies = sum(solid.positions.shape[1] for solid in solids)
    most = max(min(MOST_UPDATES // len(solids), MOST_COPIES // copies), FEWEST_FRAMES)
    wanted = max(round(stage.duration * RATE), FEWEST_FRAMES) + 1 if stage.duration else 1
    seconds = np.linspace(0, stage.duration, min(wanted, most))
    if 3 * most < wanted:
        notes.append(
            f"Shown at {most / stage.duration:.3g} frames a second. Cut a clip to see more."
        )

    _ground(server.scene, stage)
    taken: Counter[str] = Counter()
    nodes = []
    for actor in stage.actors:
        moving = [("body/", solid) for solid in stage.moving(actor, seconds)]
        for group, solid in [*moving, *(("", solid) for solid in stage.setting(actor))]:
            # A slash in a node's name nests it, and a name that is used twice replaces the first.
            parts = [actor.motion.label, *f"{group}{solid.name}".split("/", 1)]
            name = "".join("/" + (part.replace("/", "∕") or "unnamed") for part in parts)
            taken[name] += 1
            name += f" ({taken[name]})" * (taken[name] > 1)
            nodes.append(Node(server.scene, name, solid))

    recording = server.get_scene_serializer()
    moved = [node for node in nodes if node.tracks]
    for frame in range(1, len(seconds)):
        recording.insert_sleep(float(seconds[1]))
        for node in moved:
            node.show(frame)
    recording.insert_sleep(PAUSE if stage.duration else 0)
    return recording.as_html(), notes


def _ground(scene: Any, stage: Stage) -> None:
    low, high = box_round(stage.outline(stage.actors))
    size = max(actor.size for actor in stage.actors)
    step = grid_step(size)
    width, height = 2 * step * np.ceil((high - low + 2 * size)[:2] / (2 * step))
    x, y = step * np.round((low + high)[:2] / (2 * step))
    scene.add_grid(
        "/floor",
        width,
        height,
        cell_size=step,
        cell_color=GRID,
        section_thickness=0,
        fade_distance=100 * max(width, height),
        shadow_opacity=0.0 if stage.flat else 0.15,
        position=(x, y, stage.floor(stage.actors) - 0.002 * size),
    )
