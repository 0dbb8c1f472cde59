"""How long pages and pictures take: python -m benchmarks.viewing"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

import brachis as bx
from benchmarks.common import DATA, ROOT, median_seconds, table, timed
from brachis.view.stage import Stage

FLAGS = ["--enable-unsafe-swiftshader", "--disable-background-networking"]
DRAWN = "#legend small:not(:empty)"


def looped(take, times):
    """Forward and backward in turn, with a little noise so that no compressor sees it repeat."""
    there_and_back = np.tile(np.vstack([take.positions, take.positions[::-1]]), (times // 2, 1))
    there_and_back += np.random.default_rng(0).normal(0, 2e-5, there_and_back.shape)
    return bx.Trajectory(there_and_back, take.rate, body=take.body)


def mplot3d_still(motion, path):
    """The same triangles as in `still`, drawn by matplotlib's own 3-D axes."""
    stage = Stage(motion, {})
    [actor] = stage.actors
    figure = Figure(figsize=(10, 6.5), dpi=130)
    axes = figure.add_subplot(projection="3d")
    for solid in [*stage.setting(actor), *actor.moving(np.array([0.5]))]:
        scaled = solid.surface.vertices * solid.scales[0, :, None]
        placed = scaled @ solid.turns[0].swapaxes(1, 2) + solid.positions[0, :, None]
        corners = placed[:, solid.surface.faces].reshape(-1, 3, 3)
        axes.add_collection3d(Poly3DCollection(corners, facecolors="C0", shade=True))
    figure.savefig(path)


def viser_page(motion, path):
    """The least that viser's offline player needs for every frame: the points, as one cloud."""
    import viser

    server = viser.ViserServer(host="127.0.0.1", port=0, verbose=False)
    points = motion.points().astype(np.float32)
    cloud = server.scene.add_point_cloud("points", points[0], (0, 0, 255), precision="float32")
    recording = server.get_scene_serializer()
    for frame, step in zip(points[1:], np.diff(motion.times), strict=True):
        recording.insert_sleep(float(step))
        cloud.points = frame
    path.write_text(recording.as_html())
    server.stop()


def seconds_to_open(browser, path):
    """Until the first frame is drawn."""
    with browser.new_page(reduced_motion="reduce") as tab:
        return timed(lambda: (tab.goto(path.as_uri()), tab.wait_for_selector(DRAWN)))[1]


def page_row(name, motion, folder, browser):
    ours, theirs = folder / "ours.html", folder / "theirs.html"
    writing = median_seconds(lambda: bx.view.page(motion).write(ours), 3)
    opening = float(np.median([seconds_to_open(browser, ours) for _ in range(3)]))
    peer = median_seconds(lambda: viser_page(motion, theirs), 1)
    sizes = [file.stat().st_size / 1e6 for file in (ours, theirs)]
    return [name, len(motion), sizes[0], writing, opening, sizes[1], peer]


def picture_row(name, motion, folder):
    picture = folder / "a.png"
    calls = [
        lambda: bx.view.strip(motion).write(picture),
        lambda: bx.view.still(motion).write(picture),
        lambda: mplot3d_still(motion, picture),
    ]
    seconds = [median_seconds(call, 1) for call in calls]
    return [name, *seconds, timed(bx.view.gif, motion, folder / "a.gif")[1]]


def main():
    from playwright.sync_api import sync_playwright

    skeleton, markers = (bx.read(DATA / "cmu" / name) for name in ("13_29.amc", "135_02.c3d"))
    motions = {
        "Arm": bx.plan(**bx.read_problem(ROOT / "examples" / "problem.yaml")).trajectory,
        "41 markers": markers,
        "41 markers, ten times as long": looped(markers, 10),
        "Skeleton": skeleton,
        "Skeleton, ten times as long": looped(skeleton, 10),
    }
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        header = ["Motion", "Frames", "MB", "Write, s", "Open, s", "viser, MB", "viser, write, s"]
        table("Pages", header, [page_row(*one, Path(scratch), browser) for one in motions.items()])
        rows = [picture_row(*one, Path(scratch)) for one in motions.items()]
        table("Pictures, in seconds", ["Motion", "Strip", "Still", "mplot3d", "GIF"], rows)


if __name__ == "__main__":
    main()
