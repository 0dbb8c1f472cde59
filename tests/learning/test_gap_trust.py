import numpy as np
import pytest

import brachis as bx
from benchmarks import gaps as protocol
from benchmarks import gaps_trust
from tests.learning.test_gaps import hidden, hinged


def noisy(frames=600, seed=0):
    return hinged(frames, seed) + np.random.default_rng(seed).normal(0, 3e-4, (frames, 10, 3))


def errors(filled, truth):
    return np.linalg.norm(filled.points() - truth, axis=-1)


def swap(points, frames, *pairs):
    for pair in map(list, pairs):
        points[frames, pair] = points[frames, pair[::-1]]


def spike(points):
    points[199, 2] += [0.02, 0, 0]
    return np.s_[199, 2]


def offset(points):
    points[205:217, 1] += [0, 0.02, 0.02]
    return np.s_[205:217, 1]


def swapped(points):
    swap(points, np.s_[210:225], (1, 8))
    return np.s_[210:225, [1, 8]]


def swapped_for_a_frame(points):
    swap(points, 230, (0, 1))
    return np.s_[230, [0, 1]]


def swapped_limbs(points):
    swap(points, np.s_[210:240], (0, 5), (1, 6), (3, 8))
    return np.s_[210:240, [0, 1, 3, 5, 6, 8]]


def swapped_to_the_end(points):
    swap(points, np.s_[450:], (1, 8))
    return np.s_[450:, [1, 8]]


def swapped_between_gaps(points):
    swap(points, np.s_[210:260], (1, 8))
    points[np.r_[205:210, 260:265][:, None], [1, 8]] = np.nan
    return np.s_[210:260, [1, 8]]


def ghost(points):
    points[205:245, 1] = np.nan
    points[215:235, 1] = points[204, 1] + 0.3
    return np.s_[215:235, 1]


FAULTS = [spike, offset, ghost, swapped, swapped_for_a_frame, swapped_limbs]
FAULTS += [swapped_to_the_end, swapped_between_gaps]


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_are_found_and_kept_but_never_learned_from(fault):
    truth, expected = noisy(), np.zeros((600, 10), bool)
    points = truth.copy()
    expected[fault(points)] = True
    take = hidden(points, np.s_[200:260, 2])
    assert np.array_equal(bx.find_outliers(take), expected)
    filled, measured = bx.fill_gaps(take), np.isfinite(take.positions)
    assert np.array_equal(filled.positions[measured], take.positions[measured])
    assert errors(filled, truth)[200:260, 2].max() < 0.003


@pytest.mark.parametrize("fault", [spike, ghost, swapped])
def test_repair_swaps_back_exactly_and_refills_the_rest(fault):
    truth = noisy()
    points = truth.copy()
    place = fault(points)
    repaired = bx.fill_gaps(bx.Trajectory(points, rate=100), repair=True)
    assert errors(repaired, truth).max() < (1e-300 if fault is swapped else 0.003)
    assert (repaired.uncertainty[place] > 0).all() == (fault is not swapped)
    assert repaired.filled.any() == (fault is not swapped)


@pytest.mark.parametrize("scale", [0.05, 1000])
def test_outliers_are_found_on_a_mouse_and_in_millimetres(scale):
    points, expected = noisy(), np.zeros((600, 10), bool)
    points[100, 3] += 0.05
    expected[100, 3] = expected[swapped(points)] = True
    assert np.array_equal(bx.find_outliers(bx.Trajectory(scale * points, rate=100)), expected)


def test_an_impact_and_dropped_frames_are_no_outliers():
    points, kept = noisy(), np.delete(np.arange(600), np.r_[100:106, 400])
    points[300:, :, 2] += 0.03 * (-0.6) ** np.arange(300)[:, None]
    assert not bx.find_outliers(bx.Trajectory(points[kept], times=kept / 100)).any()
    with pytest.raises(bx.InputError, match="Trajectory of markers"):
        bx.find_outliers(bx.Trajectory(points[:, 0]))


@pytest.mark.parametrize("frames", [3, 50])
def test_the_uncertainty_holds_most_errors_and_is_no_wider(frames):
    truth = noisy(1500)
    places = [np.s_[first : first + frames, first % 10] for first in range(20, 1440, 41)]
    take = hidden(truth, np.s_[:5], *places)
    filled = bx.fill_gaps(take)
    made_up = filled.filled[:, ::3]
    assert 0.9 <= (errors(filled, truth) <= filled.uncertainty)[made_up].mean() <= 0.995
    assert np.isnan(filled.uncertainty[:5]).all() and not filled.uncertainty[5:][~made_up[5:]].any()
    again = bx.fill_gaps(filled)[10:]
    assert np.array_equal(again.uncertainty, filled.uncertainty[10:])


@pytest.mark.parametrize("marker", range(0, 10, 2))
@pytest.mark.parametrize("returns", [False, True])
def test_a_marker_seen_only_at_rest_is_not_left_behind(marker, returns):
    moving = hinged(200)
    rest = np.repeat(moving[:1], 100, axis=0)
    truth = np.concatenate([rest, moving, *([moving[::-1], rest] if returns else [])])
    truth += np.random.default_rng(0).normal(0, 2e-4, truth.shape)
    filled = bx.fill_gaps(hidden(truth, np.s_[100:500, marker]))
    found = errors(filled, truth)[100:, marker]
    assert not (found > np.maximum(0.03, filled.uncertainty[100:, marker])).any()
    assert np.isfinite(found).all() or not returns


def test_a_fill_keeps_its_distance_to_a_lone_partner():
    truth = noisy()[:, :2]
    points = bx.fill_gaps(hidden(truth, np.s_[200:330, 1])).points()
    assert np.ptp(np.linalg.norm(points[:, 0] - points[:, 1], axis=1)) < 0.03


@pytest.mark.parametrize("suffix", [".c3d", ".trc"])
def test_the_static_trial_places_markers_that_are_unseen_or_absent(tmp_path, suffix):
    truth, names = noisy(), [f"M{index}" for index in range(10)]
    rest = truth[0] + np.random.default_rng(1).normal(0, 3e-4, (20, 10, 3))
    static = bx.Trajectory(rest[:, ::-1], rate=50, names=[f"Ann:{name}" for name in names[::-1]])
    path = tmp_path / f"take{suffix}"
    bx.Trajectory(hidden(truth, np.s_[:, 3]).points()[:, :9], 100, names=names[:9]).write(path)
    filled = bx.fill_gaps(bx.read(path), static=static)
    assert filled.point_names == (*names[:9], "Ann:M9")
    assert errors(filled, truth).max() < 0.02
    assert (errors(filled, truth) <= filled.uncertainty)[:, [3, 9]].mean() > 0.9
    filled.write(path)
    assert bx.read(path).point_names == filled.point_names
    assert bx.read(path).positions == pytest.approx(filled.positions, abs=1e-5)
    assert len(bx.fill_gaps(hidden(truth[:, :9]), static=hidden(rest), markers="*2").names) == 27


def test_a_static_trial_of_something_else_is_refused():
    take = hidden(noisy(50))
    with pytest.raises(bx.InputError, match="same unit"):
        bx.fill_gaps(take, static=hidden(1000 * take.points()))
    with pytest.raises(bx.InputError, match="shares 0 markers"):
        bx.fill_gaps(take, static=bx.Trajectory(take.points(), names=list("abcdefghij")))


def test_only_markers_are_filled_unless_others_are_named():
    names = ["LHEE", "LTOE", "RHEE", "A:RTOE", "*4", "PELO", "PELA", "PELL", "PELP", "CentreOfMass"]
    points = noisy(200)
    for marker in range(10):
        points[15 * marker + 10 : 15 * marker + 14, marker] = np.nan
    take = bx.Trajectory(points, rate=100, names=names)

    def filled(**options):
        return np.flatnonzero(bx.fill_gaps(take, **options).filled[:, ::3].any(axis=0)).tolist()

    assert filled() == filled(markers=["*"]) == [0, 1, 2, 3]
    assert filled(markers=["L*", "rtoe", "CentreOfMass"]) == [0, 1, 3, 9]
    with pytest.raises(bx.InputError, match="LHEE"):
        filled(markers=["LHE"])


def test_an_unlabelled_point_that_moves_with_no_marker_is_a_ghost():
    points = noisy()
    points[:, 9] = 1.0
    points[100:, 8:] = np.nan
    take = bx.Trajectory(points, rate=100, names=[*"abcdefgh", "*8", "*9"])
    assert bx.find_outliers(take).sum(axis=0).tolist() == [0] * 9 + [100]


def test_limits_on_length_and_extrapolation():
    take = hidden(noisy(), np.s_[:10, 0], np.s_[100:120, 1], np.s_[200:221, 2])
    for options, counts in ({"longest": 0.2}, [10, 20, 0]), ({"extrapolate": False}, [0, 20, 21]):
        assert bx.fill_gaps(take, **options).filled[:, :9:3].sum(axis=0).tolist() == counts


def test_real_markers_are_bounded_and_beat_a_rigid_body_fill(data):
    take = protocol.complete("cmu/85_02.c3d")
    _, filled, short, long, _, ours, rigid, *_ = gaps_trust.trust_row(
        gaps_trust.random_gaps(take, 80)
    )
    assert filled > 99 and short >= 90 and 90 <= long <= 99 and ours < 0.6 * rigid
    *found, flagged = gaps_trust.fault_row(take, rounds=5)
    assert min(found[:4]) >= 95 and flagged < 0.1
