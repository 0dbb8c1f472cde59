"""Requests that the recordings say little about, and recordings that say little."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import brachis as bx
from benchmarks import protocols
from brachis.learning.regression import index, library
from brachis.learning.regression.request import Request
from tests.learning import performer
from tests.learning.performer import column, error, moved, planned, raising
from tests.learning.test_gaps import repeating


def reach(random, size, scale=1.0):
    """From rest to rest along a straight line, with a little noise."""
    u = np.linspace(0, 1, 60)[:, None]
    start, goal = scale * random.normal(size=(2, size))
    path = start + u * u * (3 - 2 * u) * (goal - start)
    return bx.Trajectory(path + 0.002 * scale * random.normal(size=path.shape), rate=100)


@pytest.mark.parametrize(("size", "count"), [(2, 1), (2, 3), (7, 1), (7, 3), (7, 12)])
@pytest.mark.parametrize("scale", [0.1, 1, 30])
def test_a_few_straight_reaches_teach_easing_and_no_detour(size, count, scale):
    random = np.random.default_rng(count)
    model = bx.learn([reach(random, size) for _ in range(count)])
    for _ in range(4):
        clip = reach(random, size, scale)
        miss = planned(model, clip, steps=60).positions - clip.positions
        assert abs(miss).max() < 0.04 * np.linalg.norm(clip.positions[-1] - clip.positions[0])


def sudden(middle):
    """From 0 to 1 in 2 s, nearly all of it in the half second round `middle`."""
    return 1 / (1 + np.exp(-25 * (np.linspace(0, 2, 101) - middle)))


@pytest.mark.parametrize("ends", [(0, 0.7), (0, 0.9), (0.3, 1), (0.2, 0.8), (0.7, 0), (0, 1.3)])
def test_a_demonstration_of_another_length_never_passes_its_ends(ends):
    model = bx.learn(bx.Trajectory(sudden(0.7)[:, None], rate=50))
    motion = model.between(np.array(ends)[:, None], duration=2, steps=101).positions[:, 0]
    progress = (motion - ends[0]) / (ends[1] - ends[0])
    assert progress.min() > -0.01 and progress.max() < 1.01
    assert np.diff(progress).max() > 0.05  # and is still sudden: a line's steps are 0.01


def test_each_joint_of_a_demonstration_is_scaled_to_its_own_move():
    shown = np.column_stack([sudden(0.5), sudden(1.4), np.sin(np.linspace(0, np.pi, 101))])
    model, scales = bx.learn(bx.Trajectory(shown, rate=50)), np.array([0.75, 1.1, 1])
    motion = model.between(shown[[0, -1]] * scales, duration=2, steps=101).positions
    assert (motion.max(axis=0) < 1.01 * scales).all()
    assert abs(motion - shown * scales).max() < 0.12


def test_a_character_does_not_raise_its_arm_past_a_lower_goal():
    poses, arm = np.tile(raising().positions[0], (101, 1)), column("LeftArm_Zrotation")
    poses[:, arm] = sudden(0.7)
    model = bx.learn(bx.Trajectory(poses, rate=50, body=performer.BODY))
    poses[-1, arm] = 0.8
    assert model.between(poses[[0, -1]], duration=2).positions[:, arm].max() < 0.81


def test_a_demonstrated_loop_is_kept_although_its_ends_are_alike():
    def loop(seed):
        random, turn = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, 150)
        circle = np.column_stack([np.cos(turn), np.sin(turn)])
        return bx.Trajectory(circle + np.linspace(*random.normal(0, 0.03, (2, 2)), 150), rate=100)

    model, clip = bx.learn([loop(seed) for seed in range(5)]), loop(9)
    for duration in None, 0.8 * clip.duration, clip.duration, 1.4 * clip.duration:
        plan = planned(model, clip, steps=150, duration=duration)
        assert abs(plan.positions - clip.positions).max() < 0.15


@pytest.mark.parametrize("frames", [21, 61, 83, 166])
def test_any_span_of_a_cycle_is_found_and_its_velocities_tell_its_duration(frames):
    cycle = repeating(1500)
    model, rates = bx.learn(bx.Trajectory(cycle, rate=100)), 100 * np.gradient(cycle, axis=0)
    ends = [713, 713 + frames]
    options = {"steps": frames + 1, "velocities": tuple(rates[ends])}
    motion = model.between(cycle[ends], duration=frames / 100, **options)
    assert abs(motion.positions - cycle[713 : 714 + frames]).max() < 0.05
    if frames < 83:
        assert model.between(cycle[ends], **options).duration == pytest.approx(frames / 100, 0.1)


def test_holding_a_recorded_pose_is_not_novel():
    cycle = repeating(900)
    model = bx.learn(bx.Trajectory(cycle, rate=100))
    assert model.between(cycle[[30, 30]]).novelty < 1 < model.between(cycle[[30, 30]] + 1).novelty


def test_a_trajectory_of_plain_vectors_is_learned_around_its_gaps():
    cycle = repeating(900)
    holed = cycle.copy()
    holed[100:140, 1], holed[500:505] = np.nan, np.nan
    motion = bx.learn(bx.Trajectory(holed, rate=100)).between(
        cycle[[95, 145]], duration=0.5, steps=51
    )
    assert abs(motion.positions - cycle[95:146]).max() < 0.05


def test_a_body_that_only_lies_down_may_lie_any_way_round():
    def lying(take, heading):
        turn = Rotation.from_euler("xy", (-90, heading), degrees=True)
        return moved(take, turn, (0.3, 0.08, 0.9))

    model = bx.learn([lying(raising(height, dip=0.1), 0) for height in np.linspace(2.2, 2.6, 6)])
    assert model.known.space.stance.axes[2].tolist() == [0, 1, 0]
    clip = lying(raising(dip=0.1), 70)
    assert error(planned(model, clip), clip) < 0.02


def test_pruning_a_long_search_loses_none_of_the_best_windows(monkeypatch):
    known = bx.learn([*performer.clips(), raising(seconds=40, cycles=17)]).known
    ends = known.library.landmarks(known.space.points(raising(2.2).positions[[5, 40]]))
    squares, settings = [], replace(known.settings, backward=0.0, mirrored=0.0)
    for most in 300, 10**6:
        monkeypatch.setattr(library, "ANY_DURATION", most)
        squares.append(np.sort(known.library.windows(Request(ends, None), settings).squares))
    assert len(squares[1]) > 4 * 300 > len(squares[0])
    assert np.array_equal(squares[0][:50], squares[1][:50])


def test_a_search_over_strided_frames_finds_the_very_stretch(monkeypatch):
    monkeypatch.setattr(index, "MOST_STRIDED", 200)
    cycle = repeating(1500) * np.linspace(1, 2, 1500)[:, None]
    known = bx.learn(bx.Trajectory(cycle, rate=100)).known
    assert known.library._index.runs["stride"].min() > 3
    ends = known.library.frames[[203, 240]]
    windows = known.library.windows(Request(ends, 37 * known.library.intervals[0]), known.settings)
    best = windows.squares.argmin()
    assert (windows.firsts[best], windows.lasts[best]) == (203, 240)


def test_a_mirrored_window_is_as_near_to_the_mirrored_request():
    take = raising()
    take.positions[:, column("LeftArm_Zrotation")] *= 0.3
    known, other = bx.learn(take).known, raising()
    other.positions[:, column("RightArm_Zrotation")] *= 0.3
    other = moved(other, Rotation.from_euler("y", 1.0), (1, 0, 2))
    ends = known.library.landmarks(known.space.points(other.positions[[0, -1]]))
    windows = known.library.windows(Request(ends, take.duration), known.settings)
    assert windows.mirrored[windows.squares.argmin()]
    assert windows.squares.min() < 1e-4 < 0.1 < windows.squares[~windows.mirrored].min()


def test_legs_do_not_jerk_where_planted_feet_strain_their_ranges(data):
    take = bx.read(data / "cmu" / "01_01.bvh")
    model = bx.learn(take[:2000])
    for first, variation in (2388, 1), (2582, 2):
        clip = take[first : first + 121]
        points = planned(model, clip, steps=61, variation=variation).points()
        ours, theirs = (abs(np.diff(p, 2, axis=0)).max() for p in (points, clip.points()[::2]))
        assert ours < 1.5 * theirs


@pytest.mark.parametrize("name", ["sample21_sample21.c3d", "sample24_MotionMonitorC3D.c3d"])
def test_a_take_that_goes_on_quite_differently_is_planned_no_worse_than_a_line(data, name):
    take = dict(protocols.sample_takes())[name]
    model, errors = bx.learn(take[len(take) // 3 :]), []
    for clip in protocols.windows(take[: len(take) // 3], round(take.rate), round(take.rate / 4)):
        if np.isfinite(clip.positions).all():
            line = bx.Trajectory(clip.positions[[0, -1]], body=clip.body)
            errors.append([error(planned(model, clip), clip), error(line, clip)])
    ours, plain = np.mean(errors, axis=0)
    assert ours < 1.25 * plain
