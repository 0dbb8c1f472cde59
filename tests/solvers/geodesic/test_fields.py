import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from brachis.solvers.geodesic.function_field import FunctionField
from brachis.solvers.geodesic.grid_field import GridField
from brachis.solvers.geodesic.kernel_field import KernelField
from brachis.solvers.geodesic.segments import expansion, probe_counts, probes


def grid(size):
    table = np.random.default_rng(size).uniform(1, 3, (7, 9, 8)[:size])
    return GridField(np.eye(size), np.array([[-1, 1.0], [-2, 1], [-1, 3]])[:size], table)


def kernels():
    random = np.random.default_rng(0)
    centres, masses = random.normal(size=(30, 5)), random.uniform(1, 9, (30, 2))
    return KernelField(np.eye(5), centres, masses, 0.8, 5.0, grid(3))


def function():
    return FunctionField(lambda p: 2 + np.sin(p @ [1, 2]) * p[:, 0], np.eye(2), [[-1, 1]] * 2)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_a_table_is_scipys_cubic_b_spline(size):
    field = grid(size)
    points = np.random.default_rng(0).uniform(-1.1, 1.1, (50, size))
    places = ((points - field.bounds[:, 0]) / field.pitch).T
    expected = map_coordinates(field.table, places, prefilter=False, mode="nearest")
    assert field.reduced(points) == pytest.approx(expected)


@pytest.mark.parametrize("field", [grid(1), grid(2), grid(3), kernels(), function()])
def test_derivatives_match_finite_differences(field):
    size = len(field.components)
    points = np.random.default_rng(1).uniform(-0.9, 0.9, (20, size))
    values, gradients, hessians = field.derivatives(points)
    assert values == pytest.approx(field.reduced(points))
    for axis, step in enumerate(1e-5 * np.eye(size)):
        ahead, behind = field.derivatives(points + step), field.derivatives(points - step)
        assert gradients[:, axis] == pytest.approx((ahead[0] - behind[0]) / 2e-5, abs=1e-5)
        assert hessians[:, axis] == pytest.approx((ahead[1] - behind[1]) / 2e-5, abs=5e-3)


def test_a_paths_gradient_matches_finite_differences():
    field, random = grid(2), np.random.default_rng(2)
    nodes = np.linspace([-0.8, -1, 0], [0.8, 0.7, 1], 6) + 0.05 * random.normal(size=(6, 3))
    counts, move = probe_counts(nodes, field.spacing, 2.0), np.zeros((6, 3))
    move[1:-1] = 1e-6 * random.normal(size=(4, 3))

    def expanded(nodes):
        return expansion(nodes, counts, *field.derivatives(probes(nodes, counts)))

    change = (expanded(nodes + move)[0] - expanded(nodes - move)[0]) / 2
    assert expanded(nodes)[1] @ move[1:-1].ravel() == pytest.approx(change, rel=1e-5)


def test_a_coarser_grid_keeps_a_thin_walls_total():
    table = np.ones(1001)
    table[437] = 1e4
    field = GridField(np.eye(1), np.array([[0, 1.0]]), table)
    coarse = field.averaged(np.zeros(1), np.array([0.05]), np.array([21]))
    assert (coarse - 1).sum() * 0.05 == pytest.approx(9999 * 0.001)
