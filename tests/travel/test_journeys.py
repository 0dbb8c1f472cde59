"""Journeys that no recording holds, judged by forward kinematics alone."""

import numpy as np
import pytest

import brachis as bx
from tests.travel import walker
from tests.travel.walker import BODY, FEET, askew, at, planted, sampled, standing, walking


def accelerations(poses):
    return 900 * np.linalg.norm(np.diff(BODY.points(poses), 2, axis=0), axis=-1)


GREATEST = max(accelerations(take.positions).max() for take in walker.walks())


def assert_sound(motion, start, goal):
    assert np.array_equal(motion.positions[0], start)
    assert np.allclose(BODY.all_points(motion.positions[-1]), BODY.all_points(goal), atol=1e-9)
    assert planted(motion) > 0.85
    assert BODY.all_points(sampled(motion, 120))[..., 1].min() > 0
    assert accelerations(sampled(motion)).max() < 1.1 * GREATEST
    knees = motion.positions[:, [BODY.names.index(f"{s}Knee_Xrotation") for s in ("Left", "Right")]]
    assert knees.min() > -0.1


@pytest.mark.parametrize("seed", range(5))
def test_straight_walks_take_it_anywhere_from_rest_to_rest(model, seed):
    random = np.random.default_rng(seed)
    bearing, heading = random.uniform(-np.pi, np.pi, 2)
    place = random.uniform(1, 8) * np.array([np.sin(bearing), np.cos(bearing)])
    start, goal = standing(), standing(*place, heading)
    plan = bx.plan(start, goal, model=model)
    assert plan.guess == "steps"
    assert_sound(plan.trajectory, start, goal)
    assert askew(plan.trajectory) < 0.25
    assert abs(plan.trajectory.at([0, plan.trajectory.duration], 1)[:, :3]).max() < 0.15


def test_a_gap_in_a_walk_is_left_to_the_windows(model):
    take = walking(0.95, 1.12)
    assert bx.plan(*take.positions[[20, 45]], model=model, duration=25 / 30).guess == "model"


@pytest.mark.parametrize("goal", [(0, 0.2, 0), (0.35, 0, 0), (0, 0, 3)])
def test_a_small_move_is_stepped_and_not_slid(model, goal):
    motion = bx.plan(standing(), standing(*goal), model=model).trajectory
    assert planted(motion) > 0.8
    assert np.ptp(BODY.points(sampled(motion))[:, FEET, 1], axis=0).min() > 0.02


def test_clips_at_the_ends_are_met_at_their_velocity(model):
    before, after = walking(0.95)[:10], at(walking(1.05, phase=0.3), 3, 3, np.pi / 2)[:10]
    before = at(before, z=-before.positions[-1, 2])
    motion = bx.plan(before, after, model=model).trajectory
    assert_sound(motion, before.positions[-1], after.positions[0])
    whole = np.vstack([before.positions[:-1], sampled(motion), after.positions[1:]])
    assert accelerations(whole).max() < 1.1 * GREATEST


def test_a_duration_is_kept_by_pace_or_by_waiting_or_is_refused(model):
    start, goal = standing(), standing(z=3)
    for seconds in 3.5, 12:
        motion = bx.plan(start, goal, model=model, duration=seconds).trajectory
        assert motion.duration == seconds
        assert_sound(motion, start, goal)
    assert np.allclose(BODY.points(motion.at([8, 10])), BODY.points(goal), atol=5e-3)
    with pytest.raises(bx.PlanningError, match="longer") as caught:
        bx.plan(start, goal, model=model, duration=1)
    assert caught.value.reason == bx.Reason.DURATION_TOO_SHORT


def test_a_root_path_is_followed_in_order_facing_forward(model):
    corners = np.array([(0, 0, 2), (2, 0, 2), (2, 0, 0)])
    path = bx.RootPath(corners, tolerance=0.2)
    motion = bx.plan(standing(), standing(), model=model, constraints=[path]).trajectory
    assert_sound(motion, standing(), standing())
    root = sampled(motion)[:, :3] * (1, 0, 1)
    apart = np.linalg.norm(root[:, None] - corners, axis=-1)
    assert apart.min(axis=0).max() < 0.2 and (np.diff(apart.argmin(axis=0)) > 0).all()
    assert abs(abs(root[:, ::2] - 1).max(axis=1) - 1).max() < 0.2
    assert askew(motion) < 0.25


def test_a_root_path_that_cannot_be_kept_to_is_named(model):
    path = bx.RootPath([(0, 0, 2)], tolerance=0.002, name="the tightrope")
    with pytest.raises(bx.PlanningError) as caught:
        bx.plan(standing(), standing(2, 2), model=model, constraints=[path])
    assert caught.value.constraint == "the tightrope"


def test_a_root_path_needs_points_and_a_model_that_steps(model):
    with pytest.raises(bx.InputError, match="points"):
        bx.RootPath([(0, 1)])
    with pytest.raises(bx.InputError, match="stepping"):
        bx.plan(standing(), standing(z=1), body=BODY, constraints=[bx.RootPath([(1, 0, 1)])])
    with pytest.raises(bx.InputError, match="units"):
        bx.plan(standing(), standing(z=1e5), model=model)


def test_keys_pins_and_places_of_the_root_are_met_on_the_way(model):
    key, start, goal = standing(1, 2, 1), standing(), standing(0, 4)
    options = {"model": model, "duration": 9}
    held = bx.plan(start, goal, constraints=[bx.Via(key, during=(0.4, 0.6))], **options).trajectory
    assert np.allclose(BODY.points(held.at([3.6, 4.5, 5.4])), BODY.points(key), atol=1e-6)
    place = bx.Via([1.5, 2], at=0.5, coordinates=["Hips_Xposition", "Hips_Zposition"])
    round_about = bx.plan(start, goal, model=model, constraints=[place]).trajectory
    assert np.allclose(round_about.at(round_about.duration / 2)[[0, 2]], (1.5, 2))
    assert min(planted(held), planted(round_about)) > 0.85 and askew(round_about) < 0.25
    pin = bx.Position("RightHand", (-0.4, 1.2, 2.1), at=0.5)
    touching = bx.plan(start, goal, model=model, duration=5, constraints=[pin]).trajectory
    hand = BODY.points(touching.at(2.5))[BODY.point_names.index("RightHand")]
    assert np.allclose(hand, pin.position, atol=1e-3) and planted(touching) > 0.85


def test_a_far_target_is_walked_up_to(model):
    motion = bx.plan(standing(), bx.Position("LeftHand", (3, 1.2, 2)), model=model).trajectory
    last = BODY.points(motion.positions[-1])
    assert np.allclose(last[BODY.point_names.index("LeftHand")], (3, 1.2, 2), atol=1e-3)
    assert np.allclose(last[FEET, 1], walker.ANKLE) and planted(motion) > 0.85


def test_a_saved_model_gives_the_same_journey_and_a_variation_another(model, tmp_path):
    model.save(tmp_path / "model.npz")
    ends = standing(), standing(1, 4)
    first = bx.plan(*ends, model=model, steps=40).trajectory.positions
    again = bx.plan(*ends, model=bx.Model.load(tmp_path / "model.npz"), steps=40)
    assert np.allclose(again.trajectory.positions, first, atol=1e-4)
    others = [bx.plan(*ends, model=model, steps=40, variation=k).trajectory for k in range(3)]
    assert max(abs(other.positions - first).max() for other in others) > 0.05
