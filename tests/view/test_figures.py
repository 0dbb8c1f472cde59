import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageSequence

import brachis as bx
from brachis.curve import Curve
from tests.view.samples import AWKWARD, VASE, arm, bluish, failure, figure, reaches, reddish, sweep

MATHS = r"_$\oops$"  # matplotlib fails on this as maths, and drops labels that begin like it


@pytest.fixture(scope="module")
def model():
    return bx.learn(reaches(8), components=2)


def test_the_spectrum_shows_the_models_shares(model):
    each, total = bx.view.spectrum(model).axes
    shares = model.spectrum / model.spectrum.sum()
    assert [bar.get_y() + bar.get_height() for bar in each.patches] == pytest.approx(shares)
    assert total.lines[0].get_ydata()[-1] == pytest.approx(100)


def test_the_field_holds_the_recordings_and_the_path(model):
    takes = reaches(3)
    axes = bx.view.field(model, takes[1:], takes[0]).axes[0]
    *recorded, path = (line.get_xydata() for line in axes.lines)
    assert recorded[1] == pytest.approx(takes[2].positions @ model.components.T)
    assert path[-1] == pytest.approx(model.components @ takes[0].positions[-1])


def test_a_known_cost_is_drawn_as_it_is():
    bounds = [(1, 4), (0, 1), (0, 1), (0, 1)]
    for count in 1, 2, 3, 4:
        known = bx.Model.from_cost(lambda p: 1 / p[:, 0], np.eye(count, 5), bounds[:count])
        drawn = bx.view.field(known, paths=np.linspace(np.eye(5)[0] * 2, np.eye(5)[0] * 3)).axes[0]
        if count == 1:
            assert np.prod(drawn.lines[0].get_xydata(), axis=1) == pytest.approx(1)
        else:
            levels = drawn.collections[0].levels
            assert 1 / levels[[-1, 0]] == pytest.approx(drawn.get_xlim(), rel=0.05)
    with pytest.raises(bx.InputError, match="no spectrum"):
        bx.view.spectrum(known)


def test_components_are_bars_or_move_the_body(model):
    bars = bx.view.components(model).axes[1].patches
    assert sorted(bar.get_width() for bar in bars) == pytest.approx(sorted(model.components[1]))
    for take in figure(), figure().as_markers(), sweep():
        embodied = bx.learn(take, components=1)
        assert bluish(bx.view.components(embodied).axes[0].images[0].get_array()).sum() > 100
        assert bx.view.field(embodied, take, take).axes[0].lines


def test_stomp_shows_its_history():
    via = bx.Via([0.2], coordinates=[1], at=0.5)
    plan = bx.plan([0, 0], [1, 0], costs=[lambda x: (x[..., 1] - 0.3) ** 2], constraints=[via])
    space, progress = bx.view.stomp(plan, [via]).axes
    assert tuple(progress.lines[0].get_ydata()) == plan.history
    assert bluish(space.images[0].get_array()).any()


def test_joints_show_values_limits_and_rates():
    take = sweep()
    slopes = np.tile(take.positions[-1] - take.positions[0], (len(take), 1))
    take.curve = Curve(take.times, take.positions, slopes)
    waist, *_, speed, _ = bx.view.joints(take).axes
    times, values = waist.lines[0].get_data()
    assert values == pytest.approx(-0.8 + 1.6 * times)
    assert sorted(band.get_y() for band in waist.patches) == [arm().lower[0], arm().upper[0]]
    assert speed.lines[-1].get_ydata() == pytest.approx(100 * 1.6 / arm().velocity_limits[0])


def test_errors_are_distances_between_points_of_one_name():
    truth = figure().as_markers()
    moved = truth.points()[:, ::-1] + np.array([0.03, 0.04, 0])
    moved[:, 0] = np.nan
    other = bx.Trajectory(moved, rate=5, names=truth.point_names[::-1])
    [line] = bx.view.error_over_time(other, truth).axes[0].lines
    assert line.get_ydata() == pytest.approx(0.05)


def test_a_strip_shows_the_failure_in_its_place():
    sheet = bx.view.strip(failure(), 5)
    assert [axes.get_title() for axes in sheet.axes] == [f"{t / 4:.2f} s" for t in range(5)]
    reds = [reddish(axes.images[0].get_array()).any() for axes in sheet.axes]
    assert reds == [False, False, True, False, False]


def test_a_gif_moves_in_real_time(tmp_path):
    bx.view.gif({AWKWARD: sweep()}, tmp_path / "a.gif", scene=bx.Scene([VASE]))
    with Image.open(tmp_path / "a.gif") as film:
        frames = [frame.copy() for frame in ImageSequence.Iterator(film)]
    assert sum(frame.info["duration"] for frame in frames[:-1]) == pytest.approx(1000, abs=40)
    first, last = (bluish(frames[at].convert("RGB")) for at in (0, -1))
    assert (first != last).sum() > 0.5 * first.sum()


def test_names_stay_text(tmp_path):
    takes = [bx.Trajectory(one.positions, 60, names=[MATHS, *"bcde"]) for one in reaches(3)]
    learned, named = bx.learn(takes, components=2), {MATHS: takes[0]}
    sheets = [
        bx.view.joints(named),
        bx.view.strip(named, 2),
        bx.view.still(failure(MATHS)),
        bx.view.components(learned),
        bx.view.field(learned, paths=named),
        bx.view.error_over_time(named, named),
    ]
    for sheet in sheets:
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            sheet.write(tmp_path / "a.svg")
        assert f"{MATHS}</text>" in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize(
    "poses", [np.zeros((1, 2)), np.ones((5, 1)), np.ones((4, 9)), np.ones((2, 5, 3))]
)
def test_motions_that_hardly_are_still_get_drawn(poses):
    for draw in bx.view.still, bx.view.strip:
        assert bluish(draw(poses).axes[0].images[0].get_array()).any()
    assert bx.view.joints(poses)._repr_png_().startswith(b"\x89PNG")


def test_a_bad_extension_leaves_the_file_alone(tmp_path):
    (tmp_path / "take.c3d").write_text("precious")
    with pytest.raises(bx.FileError, match=r"\.png"):
        bx.view.joints(np.eye(2)).write(tmp_path / "take.c3d")
    assert (tmp_path / "take.c3d").read_text() == "precious"


def test_it_loads_lazily_and_leaves_pyplot_alone():
    script = """
import sys, brachis as bx
bx.view
assert "matplotlib" not in sys.modules
import numpy
bx.view.strip(numpy.eye(3), 2)._repr_png_()
assert not {"matplotlib.pyplot", "nicegui"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
