import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import brachis as bx
from benchmarks import gaps as protocol
from brachis.cli.main import main


def hinged(frames=600, seed=0):
    """Points (T, 10, 3): two rigid groups on a hinge, tumbling in a way that never repeats."""
    random = np.random.default_rng(seed)
    waves = np.sin(np.outer(np.arange(frames) / 100, random.uniform(0.5, 5, 20)) + np.arange(20))
    drive = waves @ random.normal(size=(20, 7)) / 4
    shape = 0.1 * random.normal(size=(2, 5, 3)) + [[[-0.3, 0, 0]], [[0.3, 0, 0]]]
    bent = shape[1] @ Rotation.from_rotvec(drive[:, 6:] * [0, 0, 1]).as_matrix()
    local = np.concatenate([np.broadcast_to(shape[0], bent.shape), bent], axis=1)
    return local @ Rotation.from_rotvec(drive[:, :3]).as_matrix() + drive[:, None, 3:6]


def hidden(points, *places, rate=100):
    holed = points.copy()
    for place in places:
        holed[place] = np.nan
    return bx.Trajectory(holed, rate=rate)


def test_overlapping_gaps_and_gaps_at_the_ends_follow_a_rigid_body():
    points = hinged()
    take = hidden(points, np.s_[100:300, 0], np.s_[200:400, 1], np.s_[:80, 6], np.s_[500:, 7])
    before = take.positions.copy()
    filled = bx.fill_gaps(take)
    assert np.abs(filled.points() - points).max() < 1e-4
    assert np.array_equal(filled.filled, np.isnan(before))
    assert np.array_equal(filled.positions[~filled.filled], before[~filled.filled])
    assert np.array_equal(take.positions, before, equal_nan=True)


def test_what_cannot_be_inferred_stays_missing():
    points = hinged(1200)
    points[:, 9] = hinged(1200, seed=1)[:, 0]  # someone else's
    take = hidden(points, np.s_[:, 2], np.s_[:30], np.s_[300:900], np.s_[1000:, 9], np.s_[99, 4])
    filled = bx.fill_gaps(take)
    left = np.isnan(filled.points()[..., 0])
    assert left[:, 2].all() and left[:30].all() and left[300:900].all() and left[1060:, 9].all()
    assert not left[99, 4]
    assert not filled.filled[np.isnan(filled.positions)].any()


def test_one_missing_coordinate_leaves_the_markers_others_alone():
    points = hinged()
    filled = bx.fill_gaps(hidden(points, np.s_[50:90, 3, 1]))
    assert filled.filled.sum() == 40
    assert np.abs(filled.points() - points).max() < 1e-4


def test_units_and_placement_make_no_difference():
    points = hinged() + 1e-3 * np.random.default_rng(0).normal(size=(600, 10, 3))
    turn, gap = Rotation.from_rotvec([1, 2, 0.5]).as_matrix(), np.s_[200:300, 2]
    moved = bx.fill_gaps(hidden(1000 * points @ turn + 5e4, gap)).points()
    expected = bx.fill_gaps(hidden(points, gap)).points()
    assert (moved - 5e4) @ turn.T / 1000 == pytest.approx(expected, abs=1e-4)


def test_plain_vectors_are_filled_from_related_columns():
    drive = hinged()[:, 0]
    vectors = np.column_stack([drive, drive[:, 0] - 2 * drive[:, 1], np.full(600, 7.0)])
    filled = bx.fill_gaps(hidden(vectors, np.s_[200:350, 3], np.s_[20:90, 4]))
    assert np.abs(filled.positions - vectors).max() < 0.01


@pytest.mark.parametrize("shape", [(3, 1), (5, 2), (12, 1, 3), (12, 2, 3), (12, 4, 3)])
@pytest.mark.parametrize("place", [np.s_[1], np.s_[1, 0]])
@pytest.mark.parametrize("speed", [0, 1])
def test_tiny_and_motionless_takes(shape, place, speed):
    line = np.add.outer(speed * np.arange(float(shape[0])), np.ones(shape[1:]))
    assert bx.fill_gaps(hidden(line, place)).positions.ravel() == pytest.approx(line.ravel(), 0.02)


def repeating(frames, phase=0.0):
    cycle = 2 * np.pi * np.arange(frames) / 83 + phase
    return np.column_stack([np.sin(cycle), np.cos(cycle), np.abs(np.sin(1.5 * cycle)) ** 3])


def test_whole_poses_of_a_repeating_motion_are_learned_from_the_rest():
    truth, gap = repeating(1500), np.arange(700, 740)
    take = hidden(truth, gap)
    spline = protocol.spline(take.positions, gap, np.arange(3))
    error = np.abs(bx.fill_gaps(take).positions - truth).max()
    assert error < 0.3 * np.abs(spline - truth[gap]).max()


def test_a_model_helps_a_take_too_short_to_learn_from():
    truth, model = repeating(60, 1.0), bx.learn(bx.Trajectory(repeating(1500), rate=100))
    take = hidden(truth, np.s_[10:50])
    alone, helped = (np.abs(bx.fill_gaps(take, m).positions - truth).max() for m in (None, model))
    assert helped < 0.5 * alone
    with pytest.raises(bx.InputError, match="other coordinates"):
        bx.fill_gaps(bx.Trajectory(hinged()), model)


@pytest.mark.parametrize("name", protocol.PROTOCOL)
def test_real_markers_beat_ridge_regression_and_a_spline(data, name):
    take = protocol.complete(name)
    ridge, ours, filled = protocol.errors(take, 120, protocol.three, [protocol.ridge])
    assert ours <= 0.5 * ridge and filled == 100
    spline, ours, _ = protocol.errors(take, 5, protocol.three, [protocol.spline])
    assert ours <= spline


def test_a_skeletons_angles_may_wrap_inside_a_gap(data):
    take = bx.read(data / "cmu" / "07_01.amc")
    holed = take.positions.copy()
    holed[150:, take.body.is_angle] += 2 * np.pi
    holed[145:155] = np.nan
    holed[40:70, take.body.rotation_columns[3]] = np.nan
    filled = bx.fill_gaps(take.with_positions(holed))
    assert np.abs(filled.points() - take.points()).max() < 0.05


def test_the_command_reports_what_it_filled_and_what_it_could_not(tmp_path, capsys):
    source = tmp_path / "take.trc"
    hidden(hinged(), np.s_[100:130, 1], np.s_[:, 4]).write(source)
    assert main(["fill", str(source), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["filled"] == [{"name": "marker1", "first": 100, "last": 129}]
    assert facts["missing"] == [{"name": "marker4", "first": 0, "last": 599}]
    assert np.abs(bx.read(facts["output"]).points() - hinged())[:, 1].max() < 1e-4
    assert main(["fill", str(source), "-o", str(source)]) == 2


def test_limbs_keep_their_length_while_every_marker_is_missing():
    points = hinged()
    filled = bx.fill_gaps(hidden(points, slice(250, 370))).points()[250:370]
    for group in filled[:, :5], filled[:, 5:]:
        apart = np.linalg.norm(group[:, 1:] - group[:, :1], axis=-1)
        assert np.ptp(apart, axis=0).max() < 1e-3
