"""Tables of a robot's plan, played by going straight from row to row."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline

import brachis as bx
from brachis.cli.main import main
from brachis.curve import Curve
from tests.io.test_controller import assert_runnable
from tests.planning.test_retiming import spline

ARM = bx.Robot.planar_chain(2)


def uneven(seed, poses=4):
    """A plan whose knots lie between its poses, some very close, and SciPy's view of its curve."""
    random = np.random.default_rng(seed)
    knots = np.cumsum(np.r_[0, 10 ** random.uniform(-6, -0.3, 30)])
    bends = random.uniform(-0.4, 0.4, (31, 2)) * ARM.acceleration_limits
    widths = np.diff(knots)[:, None]
    slopes = np.cumsum(np.r_[[[0, 0]], widths * (bends[:-1] + bends[1:]) / 2], axis=0)
    rises = widths * slopes[:-1] + widths**2 * (2 * bends[:-1] + bends[1:]) / 6
    values = np.cumsum(np.r_[[[0, 0]], rises], axis=0)
    exact, times = CubicHermiteSpline(knots, values, slopes), np.linspace(0, knots[-1], poses)
    curve = Curve(knots, values, slopes)
    return bx.Trajectory(exact(times), times=times, body=ARM, curve=curve), exact


def stray(rows, exact):
    moments = np.interp(np.arange(8 * len(rows) - 7) / 8, np.arange(len(rows)), rows.times)
    straight = np.transpose([np.interp(moments, rows.times, joint) for joint in rows.positions.T])
    return abs(straight - exact(moments)).max()


@pytest.mark.parametrize("suffix", ["csv", "tsv", "txt", "mot", "sto", "npy"])
@pytest.mark.parametrize("seed", range(3))
def test_rows_keep_to_the_curve_evenly_and_hold_the_poses(tmp_path, seed, suffix):
    plan, exact = uneven(seed)
    plan.write(path := tmp_path / f"plan.{suffix}")
    rows = bx.read(path)
    if suffix == "npy":
        rows = bx.Trajectory(rows.positions, rate=(len(rows) - 1) / plan.duration)
    assert 3e-7 < stray(rows, exact) <= 3e-6
    assert rows.rate
    np.testing.assert_allclose(rows.positions[:: len(rows) // 3], plan.positions, atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_a_clock_with_knots_of_its_own_is_followed(tmp_path, seed):
    plan, exact = uneven(seed)
    ticks, levels, rates = [0, 0.7, 2], np.array([0, 0.4, 1]) * plan.duration, np.full(3, 0.1)
    clock = CubicHermiteSpline(ticks, levels, rates)
    timing = Curve(np.array(ticks), levels[:, None], rates[:, None])
    curve = replace(plan.curve, clock=timing)
    bx.Trajectory(exact(levels), times=ticks, body=ARM, curve=curve).write(tmp_path / "a.csv")
    assert stray(bx.read(tmp_path / "a.csv"), lambda times: exact(clock(times))) <= 3e-6


def test_a_retimed_plan_keeps_to_its_curve_through_a_message_too(tmp_path):
    plan = bx.retime(spline([[0, 0], [1, -1], [2, 1]], 1.0, 4.0))
    plan.write(tmp_path / "plan.csv")
    assert stray(bx.read(tmp_path / "plan.csv"), plan.at) <= 3e-6
    plan.write(tmp_path / "plan.json")
    bx.read(tmp_path / "plan.json").write(tmp_path / "again.csv")
    assert stray(bx.read(tmp_path / "again.csv"), plan.at) <= 6.1e-6


@pytest.mark.filterwarnings("ignore:The motion ends with")
@pytest.mark.parametrize("seed", range(4))
def test_a_controller_follows_knots_that_lie_between_the_poses(tmp_path, seed):
    plan, _ = uneven(seed)
    assert_runnable(plan, tmp_path / "plan.json")


def test_a_swerve_between_close_knots_is_not_stepped_over(tmp_path):
    knots, values = np.array([0, 0.52, 0.53, 0.54, 1]), np.array([[0, 0, 1e-4, 0, 0]]).T
    curve = Curve(knots, values, 0 * values)
    bx.Trajectory(values[[0, -1]], times=[0, 1], curve=curve).write(tmp_path / "plan.json")
    assert bx.read(tmp_path / "plan.json").at(0.53) == pytest.approx([1e-4], abs=3e-6)


def test_a_rate_is_kept_with_a_warning_if_it_is_too_low(tmp_path, capsys):
    plan, path = spline([[0], [1]], 2.0, 8.0, duration=1.0), tmp_path / "plan.csv"
    with pytest.warns(bx.BrachisWarning, match=r"At 50 Hz.*3\.0e-04"):
        plan.write(path, rate=50)
    assert (bx.read(path).rate, stray(bx.read(path), plan.at) < 3e-4) == (50, True)
    with warnings.catch_warnings(action="error"):
        plan.write(path, rate=1000)
    plan.write(tmp_path / "plan.npz")
    assert main(["convert", str(tmp_path / "plan.npz"), "--resample", "20", "-o", str(path)]) == 0
    assert (bx.read(path).rate, "At 20 Hz" in capsys.readouterr().err) == (20, True)


@pytest.mark.filterwarnings("ignore:The motion ends with")
def test_a_resampled_clip_that_ends_on_the_move_ends_on_time(tmp_path):
    clip = uneven(0)[0][:3]
    clip.write(tmp_path / "clip.json", rate=7)
    back = bx.read(tmp_path / "clip.json")
    assert back.duration == pytest.approx(clip.duration)
    assert abs(back.at(back.times) - clip.at(back.times)).max() <= 3e-6


def test_plans_of_other_bodies_keep_their_frames(tmp_path):
    plan = uneven(0)[0]
    bx.Trajectory(plan.positions, times=plan.times, curve=plan.curve).write(tmp_path / "a.mot")
    assert len(bx.read(tmp_path / "a.mot")) == len(plan)


@pytest.mark.parametrize("suffix", ["csv", "json", "mcap", "npz"])
@pytest.mark.parametrize("edited", ["positions", "times"])
def test_every_writer_writes_an_edited_plan_as_it_now_is(tmp_path, suffix, edited):
    plan = bx.plan([0, 0], [1, 1], body=ARM).trajectory
    other, before = plan[:], plan.at(0.3)
    getattr(plan, edited)[5:] += 0.1
    with pytest.warns(bx.BrachisWarning, match="edited"):
        plan.write(tmp_path / f"plan.{suffix}")
    back = bx.read(tmp_path / f"plan.{suffix}")
    assert plan.curve is back.curve is None
    np.testing.assert_array_equal(back.positions, plan.positions)
    np.testing.assert_allclose(back.times, plan.times, atol=1e-9)
    np.testing.assert_array_equal(other.at(0.3), before)
