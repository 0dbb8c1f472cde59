"""Motions as pictures: a still, a strip of poses and a GIF."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from typing import Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import findfont
from matplotlib.patches import Patch
from PIL import Image, ImageDraw, ImageFont

from brachis.arrays import Array, whole
from brachis.errors import listing
from brachis.files import PathLike, atomic
from brachis.view.actor import Actor
from brachis.view.motions import Motions
from brachis.view.palette import CULPRIT, Colour, code
from brachis.view.raster import Camera, axes_toward
from brachis.view.sheet import Sheet, legend, literal, sheet
from brachis.view.solids import Solid, box_round
from brachis.view.stage import Options, Stage, grid_step

GIF_STEP = 0.04  # seconds: a GIF counts in hundredths
MOST_GIF_FRAMES = 300
GIF_PAUSE = 0.5


class Shot:
    """A camera on some of a stage's actors, or on `points` (N, 3), and the floor under them."""

    def __init__(
        self,
        stage: Stage,
        actors: Sequence[Actor],
        largest: tuple[int, int],
        points: Array | None = None,
    ) -> None:
        whole_body = points is None
        points = stage.outline(actors) if points is None else points
        size = max(actor.size for actor in actors)
        box = box_round(points) + 0.1 * size * np.array([[-1], [1]])
        box[:, 2] = stage.floor(actors)
        step = grid_step(max(size, np.ptp(box, axis=0).max() / 8))
        self.floor = None if stage.flat else (box, step)
        below = points * (1, 1, 0) + (0, 0, box[0, 2])
        axes = axes_toward(stage.azimuth, stage.elevation)
        self.camera = Camera(
            axes, np.r_[points, below], (0.04 if whole_body else 0.1) * size, largest
        )

    def image(self, solids: Iterable[Solid]) -> Image.Image:
        return self.camera.image(solids, self.floor)

    def show(self, axes: Axes, solids: Iterable[Solid]) -> None:
        """Draw on a plot, whose coordinates are then the camera's pixels."""
        axes.imshow(self.image(solids))
        axes.set_axis_off()


def still(motions: Motions, **options: Unpack[Options]) -> Sheet:
    """One picture of each motion halfway, or where it fails, with its key poses and traces.

    It takes the same arguments as `page`.
    """
    stage = Stage(motions, options)
    shot = Shot(stage, stage.actors, (1300, 850))
    solids = [solid for actor in stage.actors for solid in stage.setting(actor)]
    for actor in stage.actors:
        if actor.worst_at is None:
            solids += actor.moving(np.array([0.5]))
    width, height = shot.camera.size
    figure = sheet(max(width / 130, 6), height / 130 + 0.7)
    shot.show(figure.subplots(), solids)
    traced = [
        a.look.names[at] for a in stage.actors if a.motion.take.body for at in stage.traced(a)
    ]
    stage.notes += [f"Traces: {listing([*dict.fromkeys(traced)])}."] * bool(traced)
    _caption(figure, stage)
    return figure


def strip(motions: Motions, poses: int = 7, **options: Unpack[Options]) -> Sheet:
    """That many evenly timed poses of each motion, a row for each unless they are overlaid.

    Without a scene, the view follows the body. The other arguments are those of `page`.
    """
    stage = Stage(motions, options)
    count = whole(poses, "poses", 2, 40)
    rows = [stage.actors] if stage.overlaid else [[actor] for actor in stage.actors]
    panels = [_row(stage, actors, count) for actors in rows]
    aspects = [images[0].height / images[0].width for images, _ in panels]
    side = min(13 / count, 3.2 / max(aspects))
    heights = [side * aspect + 0.3 for aspect in aspects]
    figure = sheet(max(side * count, 6), sum(heights) + 0.6)
    grid = figure.subplots(len(rows), count, squeeze=False, height_ratios=heights)
    for row, (images, captions) in zip(grid, panels, strict=True):
        for axes, image, (caption, colour) in zip(row, images, captions, strict=True):
            axes.imshow(image)
            axes.set_axis_off()
            axes.set_title(caption, fontsize=9, color=code(colour), pad=2)
    _caption(figure, stage)
    return figure


def gif(motions: Motions, path: PathLike, **options: Unpack[Options]) -> None:
    """Write the motions as a looping GIF, in real time. The other arguments are those of `page`."""
    stage = Stage(motions, options)
    shot = Shot(stage, stage.actors, (720, 480))
    setting = [solid for actor in stage.actors for solid in stage.setting(actor)]
    step = max(GIF_STEP, np.ceil(100 * stage.duration / MOST_GIF_FRAMES) / 100)
    font = ImageFont.truetype(str(findfont("DejaVu Sans")), 12)
    rows = [(actor.motion.label, actor.colour) for actor in stage.actors]
    rows += [(line, CULPRIT) for line in _failures(stage, shot.camera.size[0] // 7)]
    frames = []
    for moment in np.arange(0, stage.duration + step, step):
        moving = [solid for one in stage.actors for solid in stage.moving(one, np.array([moment]))]
        image = shot.image(setting + moving)
        for row, (text, colour) in enumerate(rows):
            ImageDraw.Draw(image).text((6, 4 + 15 * row), " ".join(text.split()), colour, font)
        frames.append(image.quantize(128, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE))
    delays = [round(1000 * step)] * (len(frames) - 1) + [round(1000 * GIF_PAUSE)]
    with atomic(path) as stream:
        frames[0].save(
            stream, "GIF", save_all=True, append_images=frames[1:], duration=delays, loop=0
        )


def _row(
    stage: Stage, actors: Sequence[Actor], count: int
) -> tuple[list[Image.Image], list[tuple[str, Colour]]]:
    lead = actors[0]
    fractions, failed_at = np.linspace(0, 1, count), lead.worst_at
    if failed_at is not None:
        fractions[abs(fractions - failed_at).argmin()] = failed_at
    points = np.concatenate([one.points(one.motion.poses(fractions)) for one in actors], axis=1)
    follows = stage.scene is None and not stage.flat and lead.travels and np.isfinite(points).any()
    shifts = np.zeros((count, 3))
    if follows:
        middles = np.array([box_round(pose).mean(axis=0) for pose in points])
        shifts = -np.nan_to_num(middles) * (1, 1, 0)
    held = (points + shifts[:, None]).reshape(-1, 3)
    shot = Shot(stage, actors, (420, 520), held[np.isfinite(held).all(axis=1)] if follows else None)
    setting = [] if follows else [solid for actor in actors for solid in stage.traces(actor)]
    setting += stage.obstacles(lead) + ([] if follows else stage.targets(lead))
    images, captions = [], []
    for fraction, shift in zip(fractions, shifts, strict=True):
        failing = fraction == failed_at
        solids = lead.failure() if failing else lead.moving(np.array([fraction]))
        solids += [solid for actor in actors[1:] for solid in actor.moving(np.array([fraction]))]
        images.append(shot.image(setting + [one.moved(np.eye(3), 1, shift) for one in solids]))
        moment = fraction * lead.motion.take.duration
        caption = f"pose {moment:.0f}" if lead.motion.untimed else f"{moment:.2f} s"
        captions.append((caption, CULPRIT if failing else (90, 90, 90)))
    return images, captions


def _failures(stage: Stage, width: int) -> list[str]:
    motions = [actor.motion for actor in stage.actors if actor.motion.verdict]
    failures = [f"{one.label}: " * (len(stage.actors) > 1) + one.verdict for one in motions]
    return [line for failure in failures for line in textwrap.wrap(failure, width)]


def _caption(figure: Sheet, stage: Stage) -> None:
    legend(figure, [(Patch(color=code(a.colour)), a.motion.label) for a in stage.actors])
    width = int(13 * figure.get_figwidth())
    failures = _failures(stage, width)
    notes = [*stage.notes, *(note for actor in stage.actors for note in actor.motion.notes)]
    lines = failures + [line for note in notes for line in textwrap.wrap(note, width)]
    if lines:
        text = "\n".join(literal(line, width) for line in lines)
        figure.suptitle(text, fontsize=9, color=code(CULPRIT) if failures else "0.4")
