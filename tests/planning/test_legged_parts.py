import numpy as np
from scipy.optimize import linprog

from brachis.terms.legged.balance import wrench_cone
from brachis.terms.legged.forces import LEVER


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
