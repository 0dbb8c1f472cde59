import numpy as np
import pytest
from numpy.testing import assert_array_equal

import brachis as bx
from brachis.curve import Curve
from brachis.matching import matched


def test_frames_beside_a_gap_stay_whole_and_the_ends_hold():
    take = bx.Trajectory([[0], [2], [np.nan]], rate=2)
    assert_array_equal(take.at([-1, 0.25, 0.5, 0.75]), [[0], [1], [2], [np.nan]])


def test_only_even_times_have_a_rate():
    assert bx.Trajectory(np.ones((500, 1)), 120)[37:].rate == 120
    assert bx.Trajectory(np.ones((3, 1)), times=[0, 1, 2.1]).rate is None
    assert bx.Trajectory([[1]]).rate is None


def test_new_positions_keep_the_source_and_add_to_the_mask_but_drop_the_curve():
    curve = Curve(np.arange(3.0), np.zeros((3, 3)), np.zeros((3, 3)))
    take = bx.Trajectory(np.zeros((3, 1, 3)), curve=curve)
    take.source = "a file"
    once = take.with_positions(np.ones((3, 1, 3)), np.eye(3))
    clip = once.with_positions(once.positions, np.eye(3)[::-1])[1:]
    assert (clip.source, clip.curve, take.filled) == ("a file", None, None)
    assert clip.filled.tolist() == [[False, True, False], [True, False, True]]
    assert_array_equal(clip.at(1.5), [1, 1, 1])
    with pytest.raises(bx.InputError, match="shape"):
        take.with_positions(np.ones((2, 3)))


def test_a_robots_points_become_markers():
    chain = bx.Robot.planar_chain(2)
    take = bx.Trajectory([[0, 0], [1, 1]], 10, body=chain)
    assert take.as_markers().point_names == chain.point_names
    assert_array_equal(take.as_markers().points(), take.points())


def test_takes_are_matched_by_name():
    points = np.arange(18.0).reshape(2, 3, 3)
    first = bx.Trajectory(points, names=["a", "b", "c"])
    second = bx.Trajectory(points[:, [2, 0, 1]], names=["c", "a", "b"])
    assert_array_equal(matched([first, second])[1].points(), points)
    other = bx.Trajectory(points, names=["a", "b", "d"])
    with pytest.raises(bx.InputError, match=r"Only in one\.c3d: c\. Only in two\.c3d: d\."):
        matched([first, other], ["one.c3d", "two.c3d"])
