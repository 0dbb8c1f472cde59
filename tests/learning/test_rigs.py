"""How a file happens to write a character makes no difference to what is learned and planned."""

from functools import cache, partial

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import brachis as bx
from brachis.bodies.upright import upright_axes
from tests.learning import rerigging
from tests.learning.performer import BODY, column, error, moved, raising
from tests.learning.rerigging import scaled, shifted

FAR = np.array([40.0, 3.0, -25.0])
# Each with what brings its points back.
RIGS = {
    "centimetres": (partial(scaled, factor=100), lambda points: points / 100),
    "another origin": (partial(shifted, by=FAR), lambda points: points - FAR),
    "a still root": (rerigging.with_a_still_root, None),
    "position channels": (rerigging.with_position_channels, None),
    "helper bones": (rerigging.with_helper_bones, None),
    "Euler order": (rerigging.in_another_euler_order, None),
    "wraps": (rerigging.wrapped, None),
}


def performance(seed, seconds=3.0):
    """The figure raises its arms unevenly while it twists and sways, anywhere on the floor."""
    random = np.random.default_rng(seed)
    take = raising(
        random.uniform(1.1, 1.3), random.uniform(0.4, 0.6), seconds, cycles=seconds / 1.5
    )
    beat = 2 * np.pi * take.times / 1.5
    for name, size, phase in (
        ("Chest_Yrotation", 0.5, 0.0),
        ("Chest_Xrotation", 0.2, 1.0),
        ("Head_Xrotation", 0.3, 2.0),
        ("LeftArm_Xrotation", 0.6, 0.5),
    ):
        take.positions[:, column(name)] += size * random.uniform(0.8, 1.2) * np.sin(beat + phase)
    place = random.uniform(-3, 3, 3) * (1, 0, 1)
    return moved(take, Rotation.from_euler("y", random.uniform(-1.2, 1.2)), place)


TAKES, UNSEEN = [performance(seed) for seed in range(4)], performance(9)


@cache
def plain():
    return bx.learn(TAKES)


def filled(model, take, context, first=30, last=85):
    """The performer's own points, in the plan from one frame to another."""
    ends = take[first - context : first + 1], take[last : last + context + 1]
    motion = bx.plan(*ends, model=model, duration=(last - first) / take.rate).trajectory
    return motion.points()[:, [motion.point_names.index(name) for name in BODY.point_names]]


@pytest.mark.parametrize("rig", RIGS)
def test_a_plan_is_the_same_on_any_rig(rig):
    written, back = RIGS[rig]
    model = bx.learn([written(take) for take in TAKES])
    for context in 0, 8:
        points = filled(model, written(UNSEEN), context)
        expected = filled(plain(), UNSEEN, context)
        assert abs((back(points) if back else points) - expected).max() < 1e-3
        assert np.linalg.norm(expected - UNSEEN.points()[30:86], axis=-1).mean() < 0.03


@pytest.mark.parametrize("rig", RIGS)
def test_the_fermat_components_are_the_same_on_any_rig(rig):
    ours, theirs = (bx.fermat_components(t, 2) for t in (TAKES, [*map(RIGS[rig][0], TAKES)]))
    shares = dict(zip(theirs.names, theirs.importance, strict=True))
    assert [shares[name] for name in ours.names] == pytest.approx(ours.importance, abs=1e-6)
    assert theirs.spectrum[:5] == pytest.approx(ours.spectrum[:5], rel=1e-6)


@pytest.mark.parametrize(("size", "place"), [(0.6, 0 * FAR), (1.3, FAR), (100, 0 * FAR), (1, -FAR)])
def test_a_character_of_another_size_or_on_another_floor_uses_the_model(size, place):
    points = filled(plain(), shifted(scaled(UNSEEN, size), place), 8)
    assert abs((points - place) / size - filled(plain(), UNSEEN, 8)).max() < 2e-3


def test_clips_in_another_euler_order_use_the_model():
    points = filled(plain(), rerigging.in_another_euler_order(UNSEEN), 8)
    assert points == pytest.approx(filled(plain(), UNSEEN, 8), abs=1e-4)


def test_recordings_may_each_have_their_own_unit_of_size_and_floor():
    takes = [TAKES[0], scaled(TAKES[1], 1.4), shifted(TAKES[2], FAR), scaled(TAKES[3], 0.8)]
    assert abs(filled(bx.learn(takes), UNSEEN, 8) - filled(plain(), UNSEEN, 8)).max() < 5e-3


def test_a_root_motion_bone_stays_under_the_body():
    def swaying(take):
        take = take.with_positions(take.positions.copy())
        take.positions[:, 0] += 0.1 * np.sin(2 * np.pi * take.times / 1.5)
        rig = rerigging.with_a_still_root(take)
        rig.positions[:, [0, 2]], rig.positions[:, [6, 8]] = take.positions[:, [0, 2]], 0
        return rig

    take, model = swaying(UNSEEN), bx.learn([swaying(each) for each in TAKES])
    root, hips = model.between(take.positions[[0, 80]], duration=4 / 3).positions[:, [0, 6]].T
    assert abs(hips).max() < 0.025 < 0.06 < abs(root - np.linspace(root[0], root[-1], 50)).max()


def test_a_saved_model_keeps_its_rig(tmp_path):
    model = bx.learn([rerigging.with_helper_bones(take) for take in TAKES])
    model.save(tmp_path / "model.npz")
    take, again = rerigging.with_helper_bones(UNSEEN), bx.Model.load(tmp_path / "model.npz")
    assert filled(again, take, 8) == pytest.approx(filled(model, take, 8), abs=1e-6)


@pytest.mark.parametrize("context", [1, 3, 20])
def test_context_lowers_the_error_and_is_joined_without_a_jolt(context):
    points, errors = UNSEEN.points(), np.zeros(2)
    for first in range(25, 100, 12):
        motions = [filled(plain(), UNSEEN, each, first, first + 50) for each in (0, context)]
        errors += [np.linalg.norm(each - points[first : first + 51]) for each in motions]
        joined = np.concatenate([points[first - 1 : first], motions[1], points[first + 51][None]])
        seams = np.diff(joined, 2, axis=0)[[0, -1]]
        assert abs(seams).max() < 1.5 * abs(np.diff(points, 2, axis=0)).max()
    assert errors[1] < errors[0]


def test_context_ends_at_a_gap():
    holed = UNSEEN.with_positions(UNSEEN.positions.copy())
    holed.positions[[28, 87], 5] = np.nan
    assert filled(plain(), holed, 8) == pytest.approx(filled(plain(), UNSEEN, 1))


def test_a_plan_has_the_frames_asked_for_or_else_the_recordings_rate():
    ends = UNSEEN.positions[[30, 85]]
    assert len(bx.plan(*ends, model=plain(), steps=17).trajectory) == 17
    assert len(bx.plan(*ends, model=plain(), duration=1.5).trajectory) == 91
    assert bx.plan(*ends, model=plain()).trajectory.rate == pytest.approx(60)
    slower = bx.plan(UNSEEN[20:31:2], UNSEEN[85:96:2], model=plain()).trajectory
    assert slower.rate == pytest.approx(30)


def test_every_frame_of_a_large_library_is_kept():
    library = bx.learn(performance(0, seconds=450)).known.library
    assert len(library.frames) * library.intervals[0] == pytest.approx(450, rel=1e-3)
    assert library.intervals[0] <= max(library.tempo / 12, 1 / 60) * 1.001


def test_a_faster_performer_of_a_studio_s_library_is_followed(data):
    def clips(pattern):
        return [bx.read(file) for file in sorted((data / "bandai").glob(pattern))]

    take, *walks = clips("*_walk_normal_*.bvh")
    model, quick = bx.learn(walks), bx.Trajectory(take.positions, rate=40, body=take.body)
    for each in take, quick:
        motion = bx.plan(each[15:21], each[65:71], model=model, duration=45 / each.rate).trajectory
        assert error(motion, each[20:66]) < 2.5


def test_up_is_found_beside_another_performer_and_for_a_hanging_leg():
    points = raising().points()
    pair = np.hstack([points, points + np.array([2.5, 0, 0.5])])
    leg = points[:, 6:9] * (0.1, 1, 1) + np.sin(np.arange(61) / 5)[:, None, None] * [
        [0, 0, 0],
        [0, 0.05, 0.1],
        [0, 0.15, 0.3],
    ]
    for each in pair, leg + np.array([0, 0.3, 0]):
        assert upright_axes([each])[2].tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("name", "axis"),
    [
        ("c3d/kinematics_tennis_serve_2players.c3d", 2),
        ("c3d/sample13_golfswing.c3d", 0),
        ("c3d/sample21_sample21.c3d", 2),
        ("trc/subject01_walk1.trc", 1),
        ("bvh/Jackson.bvh", 1),
        ("bvh/bvh_test1.bvh", 2),
    ],
)
def test_up_is_found_in_real_files(data, name, axis):
    space = bx.learn(bx.read(data / "formats" / name)).known.space
    assert space.upright[2].tolist() == np.eye(3)[axis].tolist()
