import numpy as np
from scipy.optimize import least_squares, linprog

from brachis.planning.legged.balance import wrench_cone
from brachis.planning.legged.demand import Rows, worst_excess
from brachis.planning.legged.forces import LEVER
from brachis.planning.legged.motion import Basis, Motion
from brachis.planning.legged.posterior import likeliest_change


def random_motion(width):
    basis = Basis(np.array([0, 0.7, 1.0, 2.0]), np.array([0.2, 0.05, 0.3]))
    points = np.random.default_rng(0).normal(size=(len(basis.centres), width))
    points[:3], points[-3:] = points[0], points[-1]
    return Motion(basis, points, width)


def test_the_plans_curve_is_the_motion_that_was_checked():
    motion, times = random_motion(3), np.linspace(0, 2, 301)
    for order in range(3):
        assert np.allclose(motion.curve().at(times, order), motion.states(times)[:, order])
    assert np.allclose(motion.states(times[[0, -1]])[:, 1:3], 0)


def test_the_cone_holds_just_the_wrenches_that_four_corners_can_supply():
    half, friction = np.array([0.1, 0.04]), 0.6
    signs = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
    edges = np.c_[signs * friction / np.sqrt(2), np.ones(4)]
    corners = np.c_[signs * half, np.zeros(4)]
    rays = np.concatenate([np.c_[edges, np.cross(corner, edges) / LEVER] for corner in corners])
    wrenches = np.random.default_rng(0).normal((0, 0, 1, 0, 0, 0), 0.25, (150, 6))
    possible = [linprog(np.zeros(16), A_eq=rays.T, b_eq=wrench).success for wrench in wrenches]
    assert 20 < sum(possible) < 130
    assert (wrenches @ wrench_cone(half, friction).T >= 0).all(axis=1).tolist() == possible


def test_the_banded_solve_finds_the_least_energy():
    motion, random = random_motion(2), np.random.default_rng(1)
    times = motion.basis.times(2)
    gradients = random.normal(size=(len(times), 3, 3, 2)) * np.array([[1], [0.1], [0.01]])
    mixed, picks = random.normal(size=(len(times), 3)), np.eye(2)[None, :, None]
    bends = motion.states(times)[:, 2]
    rows = [Rows(times, bends, picks, 0, 0, 200.0, 2), Rows(times, mixed, gradients, -0.5, 1, 0.3)]

    def misses(inner):
        change = np.pad(inner.reshape(-1, 2), ((3, 3), (0, 0)))
        states = Motion(motion.basis, change, 2).states(times)[:, :3]
        moved = mixed + np.einsum("tkod,tod->tk", gradients, states)
        return np.c_[(bends + states[:, 2]) / 200, (moved - moved.clip(-0.5, 1)) / 0.3].ravel()

    change = likeliest_change(motion, rows)
    assert not change[[0, 1, 2, -3, -2, -1]].any()
    least = least_squares(misses, np.zeros(change[3:-3].size)).cost
    assert least * 0.999 <= np.square(misses(change[3:-3])).sum() / 2 <= least * 1.01


def test_a_value_that_is_not_a_number_fails_its_check():
    probes = np.arange(3.0)
    assert worst_excess(np.full((3, 2), -1.0), probes) is None
    assert worst_excess(np.array([[-1, -1], [-1, np.nan], [-1, -1]]), probes)[1] == 1
