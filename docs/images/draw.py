"""Draw the manual's pictures again, by following its guides: `python -m docs.images.draw`."""

import runpy
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import brachis as bx
from brachis.view.palette import nth
from brachis.view.pictures import Shot
from brachis.view.sheet import sheet, tidy
from brachis.view.stage import Stage
from tests.pages import ROOT, read, script

PICTURES = {
    "roboticist": ["cycle.png", "replan.png"],
    "animator": ["between.png", "travel.png"],
    "biomechanist": ["gaps.png", "strides.png"],
}


def keep(name):
    """Copy a picture into the manual, small."""
    image = Image.open(name).convert("RGB")
    image.thumbnail((1400, 560), Image.Resampling.LANCZOS)
    image = image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3, dither=Image.Dither.NONE)
    image.save(ROOT / "docs/images" / name, optimize=True)


def follow(guide):
    """Run a guide in the current folder, and return its variables."""
    Path("page.py").write_text(script(read(ROOT / f"docs/guides/{guide}.md"), commands=True))
    variables = runpy.run_path("page.py")
    for name in PICTURES[guide]:
        keep(name)
    return variables


def overview(robot, character):
    """The README's picture: the robot's cycle beside the character's journey."""
    figure = sheet(11, 3.4)
    left, right = figure.subplots(1, 2, width_ratios=(1, 1.7))

    stage = Stage(robot["cycle"], {"scene": robot["scene"], "traces": ["tool"]})
    stage.azimuth, stage.elevation = np.radians(32), np.radians(18)
    [arm] = stage.actors
    solids = [*stage.traces(arm), *stage.obstacles(arm), *arm.moving(np.array([0.53]))]
    solids += arm.ghosts(arm.motion.poses(np.array([0.27])))
    Shot(stage, [arm], (900, 800)).show(left, solids)

    character["journey"].write("journey.bvh")  # which is drawn with round limbs
    options = {"scene": character["scene"], "traces": ["LeftToe", "RightToe"]}
    stage = Stage(bx.read("journey.bvh"), options)
    stage.azimuth, stage.elevation = np.radians(60), np.radians(13)
    [hero] = stage.actors
    poses = hero.motion.poses(np.array([0, 0.25, 0.41, 0.6, 0.76, 1]))
    solids = [*stage.traces(hero), *stage.obstacles(hero)]
    for pose, colour in zip(poses, [1, 0, 0, 0, 0, 1], strict=True):
        solids += hero.posed(pose[None], nth(colour))
    Shot(stage, [hero], (2000, 800)).show(right, solids)

    tidy(left, "A pick and place, from a URDF")
    tidy(right, "A walk between two key poses (orange), from a character's clips")
    for axes in left, right:
        axes.set_anchor("N")
    figure.write("overview.png")
    keep("overview.png")


if __name__ == "__main__":
    with TemporaryDirectory() as folder, chdir(folder):
        Path("examples").symlink_to(ROOT / "examples")
        robot, character, _ = map(follow, PICTURES)
        overview(robot, character)
