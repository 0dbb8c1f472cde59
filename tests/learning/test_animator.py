"""What an animator asks for, through `plan`."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import brachis as bx
from benchmarks import inbetweens, protocols
from brachis.planning.evaluation import OURS
from tests.learning import performer
from tests.learning.performer import BODY, column, error, moved, planned, raising

FEET = [BODY.point_names.index(name) for name in ("LeftFoot", "RightFoot")]


@pytest.fixture(scope="module")
def model():
    return bx.learn([*performer.clips(), raising(seconds=8, cycles=4)])


def test_key_poses_are_met_at_their_times_without_kinks(model):
    truth = raising(2.3, seconds=4, cycles=2)
    frames = [25, 60, 111, 150, 200]
    keys = [bx.Via(truth.positions[frame], at=frame / 240) for frame in frames]
    plan = planned(model, truth, constraints=keys, steps=241)
    assert abs(plan.positions[frames] - truth.positions[frames]).max() < 1e-9
    assert error(plan, truth) < 0.02
    jolts = [abs(np.diff(each.points(), 2, axis=0)).max() for each in (plan, truth)]
    assert jolts[0] < 2 * jolts[1]


def test_a_repeated_key_is_a_hold(model):
    clip = raising()
    keys = [bx.Via(clip.positions[-1], at=at) for at in (0.4, 0.6)]
    plan = bx.plan(*clip.positions[[0, 0]], model=model, constraints=keys, steps=51, duration=2.5)
    assert abs(plan.trajectory.positions[20:31] - clip.positions[-1]).max() < 1e-9


def test_velocities_at_the_ends_are_met_and_tell_which_way_it_goes(model):
    take = raising(2.3, seconds=4, cycles=2)
    rates = np.gradient(take.positions, take.times, axis=0)
    clip = take[40:81]  # over the top and back to where it was
    clip.positions[-1, 0] += 1e-4
    ends = [bx.Velocity(rates[40], at=0), bx.Velocity(rates[80], at=1)]
    plan = planned(model, clip, constraints=ends)
    assert np.allclose(plan.at([0, plan.duration], 1), rates[[40, 80]], atol=1e-6)
    assert error(plan, clip) < 0.02


def test_the_duration_is_inferred_or_stretched_to(model):
    clip = raising()
    assert planned(model, clip, duration=None).duration == pytest.approx(1, rel=0.1)
    hurried = planned(model, clip, duration=0.8)
    assert hurried.duration == 0.8
    assert error(hurried, clip) < 0.03


def test_a_pinned_hand_stays_and_the_feet_do_too(model):
    clip, hand = raising(), BODY.point_names.index("LeftHand")
    point = clip.points()[30, hand] + (0, 0.1, 0.05)
    plan = planned(model, clip, constraints=[bx.Position("LeftHand", point, during=(0.45, 0.6))])
    held = BODY.points(plan.at(np.linspace(0.45, 0.6, 30) * plan.duration))
    assert abs(held[:, hand] - point).max() < 1e-3
    assert np.ptp(plan.points()[:, FEET], axis=0).max() < 0.02


def test_planted_feet_neither_slide_nor_sink_in_a_motion_never_recorded(model):
    start, goal = raising().positions[0], raising(dip=0.9).positions[30].copy()
    goal[column("Chest_Yrotation")] = 0.8
    points = bx.plan(start, goal, model=model).trajectory.points()[:, FEET]
    slerp = BODY.points(BODY.interpolate(start[None], goal[None], np.linspace(0, 1, 20)))[:, FEET]
    assert np.ptp(points, axis=0).max() < 0.004 < 0.1 * np.ptp(slerp, axis=0).max()


def test_variations_differ_stay_plausible_and_repeat(model):
    clip = raising()
    first, again, *others = (planned(model, clip, variation=seed) for seed in (1, 1, 2, 3, 4))
    assert np.array_equal(first.positions, again.positions)
    for other in others:
        assert error(other, first) > 0.002
        assert error(other, clip) < 0.06
        assert np.ptp(other.points()[:, FEET], axis=0).max() < 0.005


def test_novelty_tells_a_strange_request_from_a_usual_one(model):
    start, goal = raising().positions[[0, -1]]
    assert bx.plan(start, goal, model=model).novelty < 1
    goal[column("Chest_Xrotation")] = 1.5
    assert bx.plan(start, goal, model=model).novelty > 1


@pytest.mark.parametrize("headings", [(170, -170), (80, 100), (-90, 90 - 1e-3)])
def test_a_turn_takes_the_short_way_without_a_flip(model, headings):
    start, goal = (
        moved(raising()[:2], Rotation.from_euler("y", angle, degrees=True), 0).positions[0]
        for angle in headings
    )
    plan = bx.plan(start, goal, model=model).trajectory
    root = Rotation.from_quat(BODY.quaternions(plan.at(np.linspace(0, plan.duration, 200)))[:, 0])
    turned = np.degrees((root[:-1].inv() * root[1:]).magnitude())
    assert turned.sum() < abs((headings[1] - headings[0] + 180) % 360 - 180) + 10
    assert turned.max() < 4
    assert np.allclose(plan.points()[-1], BODY.points(goal))


def test_held_out_exercises_beat_the_best_baseline(data):
    means = protocols.measure(protocols.skeleton(), inbetweens.compared).means
    assert means.pop(OURS) < min(5.8, 0.9 * min(means.values()))


def test_a_walking_foot_clears_the_ground_and_the_other_stays(data):
    training, held_out = protocols.steps("07")[0]
    model = bx.learn(training)
    for step in held_out:
        ours, theirs = (protocols.ankles(m) for m in (planned(model, step, steps=len(step)), step))
        standing, swinging = np.linalg.norm(theirs[-1] - theirs[0], axis=1).argsort()
        assert abs(ours[:, swinging, 1] - theirs[:, swinging, 1]).max() < 0.03
        assert abs(ours[:, standing] - theirs[:, standing]).max() < 0.03


def test_a_transition_between_two_actions_keeps_to_the_recorded_ranges(data):
    clips = [protocols.clip(row) for row in protocols.exercise_rows()]
    model, recorded = bx.learn(clips), np.concatenate([clip.positions for clip in clips])[:, 6:]
    for jack, twist in (0, 7), (1, 8), (5, 13):
        plan = bx.plan(clips[jack].positions[0], clips[twist].positions[-1], model=model).trajectory
        angles = plan.positions[:, 6:]
        assert (angles >= recorded.min(axis=0) - 1e-9).all()
        assert (angles <= recorded.max(axis=0) + 1e-9).all()
        assert abs(np.diff(plan.points(), 2, axis=0)).max() < 0.03
