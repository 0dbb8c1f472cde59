"""`learn`, on recordings as they come."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import brachis as bx
from benchmarks.light_rays import light_rays
from tests.learning import performer
from tests.learning.performer import error, moved, planned, raising, with_markers

KINDS = {"skeleton": lambda take: take, "points": bx.Trajectory.as_markers, "markers": with_markers}


@pytest.fixture(params=KINDS)
def kind(request):
    return KINDS[request.param]


def test_a_held_out_clip_is_far_closer_than_interpolation(kind):
    model, clip = bx.learn([kind(each) for each in performer.clips()]), kind(raising())
    plain = bx.Trajectory(clip.positions[[0, -1]], body=clip.body)
    assert error(planned(model, clip), clip) < 0.012 < 0.1 * error(plain, clip)
    assert model.components.shape[1] == len(model.names)
    assert np.allclose(model.components @ model.components.T, np.eye(len(model.components)))


@pytest.mark.parametrize("up", [(0, 0, 0), (90, 0, 0), (0, 0, -90), (-90, 0, 0)])
def test_place_heading_and_up_axis_make_no_difference(kind, up):
    takes, clip = [kind(each) for each in performer.clips()], kind(raising())
    expected = planned(bx.learn(takes), clip).points()
    random, tilt = np.random.default_rng(0), Rotation.from_euler("xyz", up, degrees=True)
    places = [
        (tilt * Rotation.from_euler("y", angle), tilt.apply(random.normal(size=3) * (5, 0, 5)))
        for angle in [*random.uniform(-3, 3, len(takes)), np.pi / 2]
    ]
    *takes, clip = (moved(take, *place) for take, place in zip([*takes, clip], places, strict=True))
    turn, shift = places[-1]
    assert (
        abs(planned(bx.learn(takes), clip).points() - expected @ turn.as_matrix().T - shift).max()
        < 1e-3
    )


def test_units_of_length_and_time_make_no_difference():
    takes, clip = [each.as_markers() for each in performer.clips()], raising().as_markers()
    *scaled, asked = (
        bx.Trajectory(1000 * each.points(), times=60 * each.times, names=each.point_names)
        for each in [*takes, clip]
    )
    expected = planned(bx.learn(takes), clip).positions
    assert abs(planned(bx.learn(scaled), asked).positions / 1000 - expected).max() < 1e-3


def test_an_uncut_take_with_a_pause_and_gaps_serves_any_window(kind):
    cycles = kind(raising(seconds=12, cycles=6))
    poses = np.concatenate(
        [cycles.positions, np.tile(cycles.positions[-1], (300, 1)), cycles.positions]
    )
    poses[100:130, 7], poses[1200:1260] = np.nan, np.nan
    model = bx.learn(bx.Trajectory(poses, rate=performer.RATE, body=cycles.body))
    for first, frames in (10, 15), (33, 45), (80, 90):
        window = kind(raising(2.3, 0.47, seconds=4, cycles=2))[first : first + frames]
        assert error(planned(model, window), window) < 0.025


def test_a_t_pose_in_the_first_frame_is_no_part_of_the_motion():
    takes, clip = performer.clips(), raising()
    posed = [
        take.with_positions(np.vstack([np.zeros(len(take.names)), take.positions[1:]]))
        for take in takes
    ]
    assert error(planned(bx.learn(posed), clip, duration=None), clip) < 0.02


def test_a_bare_array_is_one_take_of_markers_or_a_stack_of_clips():
    assert isinstance(bx.learn(raising().points()).body, bx.Markers)
    assert len(bx.learn(np.array([detour(seed).positions for seed in range(5)])).names) == 3


def test_markers_are_matched_by_name():
    takes = [each.as_markers() for each in performer.clips()]
    flipped = [
        bx.Trajectory(t.points()[:, ::-1], times=t.times, names=t.point_names[::-1])
        for t in takes[1:]
    ]
    clip = raising().as_markers()
    assert np.allclose(
        *(planned(bx.learn(each), clip).positions for each in (takes, takes[:1] + flipped))
    )


def test_a_one_sided_motion_is_not_averaged_with_its_mirror_image():
    def waving(height):
        take = raising(height, dip=0, cycles=1)
        take.positions[:, performer.column("RightArm_Zrotation")] = -0.2
        return take

    clip = waving(2.0)
    clip.positions[-1, 0] += 1e-3
    assert (
        error(planned(bx.learn([waving(h) for h in np.linspace(1.9, 2.1, 6)]), clip), clip) < 0.02
    )


@pytest.mark.parametrize("size", [2, 200])
def test_light_rays_are_planned_as_the_pure_geodesic(size):
    rays, _ = light_rays(size, count=22, frames=200)
    model = bx.learn(rays[2:])
    assert not model.known.settings.correction
    for ray in rays[:2]:
        plan = bx.plan(*ray.positions[[0, -1]], model=model, steps=len(ray)).trajectory
        line = np.linspace(*ray.positions[[0, -1]], len(ray))
        assert np.linalg.norm(plan.positions - ray.positions) < 0.15 * np.linalg.norm(
            line - ray.positions
        )
        assert plan.duration == pytest.approx(ray.duration, rel=0.02)


def detour(seed, turns=False):
    """A hand that lifts, circles and comes down again, with its quaternion in either sign."""
    random, u = np.random.default_rng(seed), np.linspace(0, 1, 200)[:, None]
    path = np.hstack(
        [0.3 * u + 0.2 * np.sin(2 * np.pi * u), 0.2 * np.cos(2 * np.pi * u), u * (1 - u)]
    )
    path += random.normal(0, 0.01, 3) + u * random.normal(0, 0.01, 3)
    turn = Rotation.from_rotvec(u * (0, 0, 4.0) + random.normal(0, 0.02, 3)).as_quat(canonical=True)
    return bx.Trajectory(np.hstack([path, turn * (-1) ** seed]) if turns else path, rate=100)


@pytest.mark.parametrize("duration", [None, 2.0, 0.2, 30.0])
def test_demonstrations_keep_their_detour_at_any_speed(duration):
    clip = detour(9)
    plan = planned(
        bx.learn([detour(seed) for seed in range(6)]), clip, steps=200, duration=duration
    )
    assert abs(plan.positions - clip.positions).max() < 0.01
    assert plan.duration == pytest.approx(duration or 2.0, rel=0.02)


def test_a_single_demonstration_is_followed_to_a_moved_goal():
    clip = detour(0)
    goal = clip.positions[-1] + (0.05, -0.05, 0)
    plan = bx.plan(clip.positions[0], goal, model=bx.learn(clip), steps=200).trajectory
    assert (
        abs(plan.positions - clip.positions - np.linspace(0, goal - clip.positions[-1], 200)).max()
        < 0.04
    )


@pytest.mark.parametrize("seed", [8, 9])
def test_quaternions_turn_the_demonstrated_way_whatever_their_signs(seed):
    clip = detour(seed, True)
    plan = planned(bx.learn([detour(each, True) for each in range(6)]), clip, steps=200).positions
    assert np.allclose(np.linalg.norm(plan[:, 3:], axis=1), 1)
    assert abs((plan[:, 3:] * clip.positions[:, 3:]).sum(axis=1)).min() > 0.999
    assert abs(np.diff(plan, axis=0)).max() < 0.02


def holed(shape, where, value=np.nan):
    values = np.random.default_rng(0).normal(size=shape).cumsum(axis=0)
    values[where] = value
    return values


@pytest.mark.parametrize(
    ("recordings", "message"),
    [
        ([], "no recordings"),
        ("walk.amc", "must be trajectories"),
        ([holed((30, 2), (4, 1))], "nan at frame 4, in x1"),
        ([holed((30, 4, 3), (4, 1), np.inf)], "infinite at frame 4, in marker1_x"),
        ([holed((30, 4, 3), (slice(None), 2))], "marker2_x is missing in 30 of 30"),
        ([np.eye(3), np.eye(4)], "4 coordinates"),
        (
            [bx.Trajectory(np.eye(2), names="ab"), bx.Trajectory(np.eye(2), names="ac")],
            "Only in recording 1: c",
        ),
        ([np.eye(3), np.ones((1, 3))], "Recording 1 has one frame"),
        ([raising()[:1]], "Recording 0 has one frame"),
        ([np.ones((30, 3))], "motionless"),
        ([np.ones((30, 5, 3))], "motionless"),
    ],
)
def test_bad_recordings_are_refused(recordings, message):
    with pytest.raises(bx.InputError, match=message):
        bx.learn(recordings)


@pytest.mark.parametrize("frames", [2, 3, 7])
def test_the_least_of_data_still_plans(kind, frames):
    clip = kind(raising())
    plan = planned(bx.learn(clip[20 : 20 + frames]), clip)
    assert np.isfinite(plan.positions).all()
    assert np.allclose(plan.points()[[0, -1]], clip.points()[[0, -1]])
