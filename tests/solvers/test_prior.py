import numpy as np
import pytest
from scipy.interpolate import CubicSpline

import brachis as bx


def dense_posterior(mean, matrix, values):
    """Mean and covariance, up to scale, by conditioning the inverse of R."""
    steps, size = mean.shape
    difference = np.diff(np.eye(steps), 2, axis=0)[:, 1:-1]
    single = np.pad(np.linalg.inv(difference.T @ difference), 1)
    covariance = np.kron(single / single[steps // 2, steps // 2], np.eye(size))
    gain = covariance @ matrix.T @ np.linalg.inv(matrix @ covariance @ matrix.T)
    return mean.ravel() + gain @ (
        values - matrix @ mean.ravel()
    ), covariance - gain @ matrix @ covariance


def test_mean_and_covariance_match_dense_algebra():
    generator = np.random.default_rng(0)
    mean, general = generator.normal(size=(13, 2)), generator.normal(size=(2, 26))
    spline = CubicSpline(np.linspace(0, 2, 13), np.eye(13))
    matrix = np.vstack([np.kron(spline(0.6), [[0, 1]]), np.kron(spline(0, 1), np.eye(2)), general])
    constraints = [
        bx.Via([0.7], at=0.3, coordinates=[1]),
        bx.Velocity([1, -1], at=0),
        bx.Linear(general, [0.2, 0.4]),
    ]
    prior = bx.TrajectoryPrior(mean, constraints, duration=2)
    expected, covariance = dense_posterior(mean, matrix, np.array([0.7, 1, -1, 0.2, 0.4]))
    samples = prior.sample(100_000, seed=1).reshape(-1, 26)
    assert prior.mean.ravel() == pytest.approx(expected, abs=1e-9)
    assert np.abs(samples @ matrix.T - [0.7, 1, -1, 0.2, 0.4]).max() < 1e-9
    assert np.abs(np.cov(samples.T) - covariance).max() < 0.02 * covariance.max()


@pytest.mark.parametrize("steps", [7, 50, 10_001])
def test_samples_meet_every_kind_of_constraint(steps):
    via = np.array([1.0, -2.0, 0.5])
    constraints = [bx.Via(via, at=0.5), bx.Velocity(-via, at=1), bx.Acceleration(via, at=0)]
    duration = steps / 100
    mean = np.linspace([0, 0, 0], [1, 2, 3], steps)
    samples = bx.TrajectoryPrior(mean, constraints, duration=duration).sample(4, seed=0)
    curves = CubicSpline(np.linspace(0, duration, steps), samples, axis=1)
    assert (samples[:, [0, -1]] == mean[[0, -1]]).all()
    assert np.abs(curves(duration / 2) - via).max() < 1e-9
    assert np.abs(curves(duration, 1) + via).max() < 1e-9
    assert np.abs(curves(0, 2) - via).max() < 1e-9
    assert samples.std(axis=0).max() > 1e-3


def test_variance_on_a_long_horizon_is_that_of_the_continuous_limit():
    samples = bx.TrajectoryPrior(np.zeros((20_001, 400))).sample(2, seed=0)
    # The variance at t is proportional to t²(1 − t)².
    assert samples[:, 10_000].std() == pytest.approx(1, rel=0.08)
    assert samples[:, 2_000].std() == pytest.approx(0.36, rel=0.08)


def test_a_constraint_at_an_end_moves_that_end():
    last_first_coordinate = np.zeros((1, 9, 2))
    last_first_coordinate[0, -1, 0] = 2
    constraints = [bx.Via([5, 6], at=0), bx.Linear(last_first_coordinate, [8])]
    samples = bx.TrajectoryPrior(np.zeros((9, 2)), constraints).sample(3, seed=0)
    assert samples[:, 0] == pytest.approx(np.tile([5, 6], (3, 1)))
    assert samples[:, -1] == pytest.approx(np.tile([4, 0], (3, 1)))


def test_redundant_constraints_are_accepted_and_contradictory_ones_named():
    mean, via = np.zeros((21, 2)), bx.Via([1, 2], at=0.5, name="first")
    prior = bx.TrajectoryPrior(mean, [via, via, bx.Via([2], at=0.5, coordinates=[1])])
    assert prior.sample(2, seed=0)[:, 10] == pytest.approx(np.array([[1, 2], [1, 2]]))
    with pytest.raises(bx.ConstraintError, match="first, second") as caught:
        bx.TrajectoryPrior(mean, [via, bx.Via([1, 3], at=0.5, name="second")])
    assert caught.value.time == 0.5


def test_a_seed_fixes_the_samples():
    prior = bx.TrajectoryPrior(np.zeros((9, 2)))
    assert (prior.sample(3, seed=4) == prior.sample(3, seed=4)).all()
    assert (prior.sample(3, seed=4) != prior.sample(3, seed=5)).any()


def test_a_held_interval_matches_dense_algebra():
    mean = np.random.default_rng(0).normal(size=(21, 1))
    slopes = CubicSpline(np.arange(21), np.eye(21))([8, 12], 1)
    matrix, values = np.vstack([np.eye(21)[8:13], slopes]), np.r_[[2.0] * 5, 0, 0]
    expected, covariance = dense_posterior(mean, matrix, values)
    prior = bx.TrajectoryPrior(mean, bx.Via([2], during=(0.4, 0.6)))
    assert prior.mean.ravel() == pytest.approx(expected, abs=1e-7)
    samples = prior.sample(100_000, seed=0)[..., 0]
    assert np.abs(np.cov(samples.T) - covariance).max() < 0.02 * covariance.max()
