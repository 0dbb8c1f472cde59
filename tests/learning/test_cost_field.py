import numpy as np
import pytest

import brachis as bx
from benchmarks.light_rays import light_rays, refractive_index
from brachis.learning.fermat.cost_field import field_from_arrays, fit_cost_field
from brachis.solvers.geodesic.path import least_cost_path

HEIGHTS = np.linspace(-0.9, 0.7, 17)[:, None]


@pytest.mark.parametrize(("noise", "tolerance"), [(0, 0.02), (0.003, 0.05)])
def test_it_recovers_the_refractive_index_and_rises_far_away(noise, tolerance):
    rays, hidden = light_rays(30, noise=noise)
    field = fit_cost_field(rays, hidden)
    assert field.reduced(HEIGHTS) == pytest.approx(refractive_index(HEIGHTS[:, 0]), rel=tolerance)
    assert field.at(50 * hidden) > 4


def test_a_held_out_ray_is_planned_in_shape_and_time():
    (held_out, *rays), _ = light_rays(30)
    field = fit_cost_field(rays, bx.fermat_components(rays).components)
    ray = held_out[50:300]
    path = least_cost_path(field, *ray.positions[[0, -1]], len(ray))
    assert path.duration == pytest.approx(ray.duration, rel=0.01)
    assert np.linalg.norm(path.poses - ray.positions, axis=1).max() < 0.01


def test_smoothing_noise_does_not_cut_off_the_recordings_ends():
    rays, hidden = light_rays(200, noise=0.002)
    field = fit_cost_field(rays, hidden)
    ends = np.array([ray.positions[[0, -1]] for ray in rays])
    assert field.at(ends) == pytest.approx(refractive_index(ends @ hidden), rel=0.4)  # a lone end


def test_long_noisy_rests_change_little():
    rays, hidden = light_rays(4)
    random = np.random.default_rng(0)
    held = [np.repeat(ray.positions, np.where(np.arange(400) == 200, 3000, 1), 0) for ray in rays]
    takes = [bx.Trajectory(poses + 1e-4 * random.normal(size=poses.shape), 100) for poses in held]
    costs = fit_cost_field(takes, hidden).reduced(HEIGHTS)
    assert costs == pytest.approx(refractive_index(HEIGHTS[:, 0]), rel=0.1)


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_units_and_saving_change_nothing(count):
    rays, _ = light_rays(6, count=8)
    components = bx.fermat_components(rays, count).components
    other = [bx.Trajectory(1000 * ray.positions + 7e3, times=60 * ray.times) for ray in rays]
    field, scaled = fit_cost_field(rays, components), fit_cost_field(other, components)
    ends = rays[0].positions[[20, -20]]
    path = least_cost_path(field, *ends, 9)
    again = least_cost_path(field_from_arrays(scaled.arrays()), *(1000 * ends + 7e3), 9)
    assert again.cost == pytest.approx(60 * path.cost, rel=1e-3)
    assert (again.poses - 7e3) / 1000 == pytest.approx(path.poses, abs=5e-3)
    assert path.cost <= field.along(np.linspace(*ends, 500))


def test_ends_far_outside_the_data_are_reached():
    rays, _ = light_rays(6, count=8)
    field = fit_cost_field(rays, bx.fermat_components(rays, 3).components)
    ends = np.array([rays[0].positions[0], np.full(6, 300.0)])
    path = least_cost_path(field, *ends, 9)
    assert np.array_equal(path.poses[[0, -1]], ends)
    assert path.cost <= 1.001 * field.along(np.linspace(*ends, 9000))


@pytest.mark.parametrize("damage", [{"table": np.array([1, -1.0])}, {"bounds": np.zeros((1, 2))}])
def test_damaged_arrays_are_refused(damage):
    arrays = fit_cost_field(*light_rays(2, count=3)).arrays()
    with pytest.raises(bx.InputError, match="cost field"):
        field_from_arrays(arrays | damage)
