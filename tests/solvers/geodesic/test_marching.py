import eikonalfm
import numpy as np
import pytest

from brachis.solvers.geodesic.marching import march


@pytest.mark.parametrize("shape", [(90, 70), (30, 34, 28)])
def test_agrees_with_eikonalfm_on_a_smooth_medium(shape):
    spacing = np.array([0.03, 0.04, 0.035])[: len(shape)]
    grid = np.moveaxis(np.indices(shape), 0, -1) * spacing
    speeds = 1.5 + np.sin(2 * grid).prod(axis=-1)
    source = tuple(count // 3 for count in shape)
    theirs = eikonalfm.fast_marching(speeds, source, spacing, 2)
    ours = march(1 / speeds, spacing, np.array(source, float)).times
    assert np.abs(ours - theirs).max() < 2e-3 * theirs.max()


@pytest.mark.parametrize("unit", [1e-60, 1.0, 1e60])
def test_distances_in_four_dimensions_from_between_cells_in_any_unit(unit):
    source = np.array([3.3, 8.5, 0.0, 11.9])
    exact = np.linalg.norm(np.moveaxis(np.indices((16,) * 4), 0, -1) - source, axis=-1)
    times = march(np.full(exact.shape, unit), np.ones(4), source).times / unit
    assert np.abs(times - exact).max() < 1


def test_a_wall_one_cell_thick_costs_its_full_price():
    costs = np.ones((41, 5))
    costs[20] = 1e9
    assert march(costs, np.ones(2), np.array([0.0, 2])).times[40, 2] == pytest.approx(1e9 + 39)


def test_the_descent_goes_round_a_diagonal_wall():
    costs = np.ones((40, 40))
    costs[np.arange(34), 33 - np.arange(34)] = 1e6
    costs[0, 33] = 1
    cells = march(costs, np.ones(2), np.array([5.0, 5])).descent(np.array([30, 30]))
    assert cells[-1].tolist() == [5, 5]
    assert (np.abs(np.diff(cells, axis=0)).sum(axis=1) == 1).all()
    assert costs[tuple(cells.T)].max() == 1


def test_the_limit_stops_the_front():
    times = march(np.ones((50, 50)), np.ones(2), np.zeros(2), limit=10).times
    assert times[11, 0] == pytest.approx(11)
    assert np.isinf(times[13:]).all()
