import numpy as np
import pytest
from scipy.interpolate import BSpline, CubicSpline

from brachis.compiled.banded import Band, least_squares
from brachis.spline import Basis, Path
from brachis.terms.limits import Ranges, RateLimits, least_seconds

MOMENTS = np.linspace(0, 1, 20_001)


def random_path(seed, size=3, duration=2.0):
    generator = np.random.default_rng(seed)
    basis = Basis(np.r_[0, np.sort(generator.uniform(0, 1, seed % 9)), 1])
    return Path(basis, generator.normal(size=(basis.count, size)), size, duration)


@pytest.mark.parametrize("seed", range(6))
def test_a_path_is_scipys_spline_and_its_curve_is_the_same(seed):
    path = random_path(seed)
    spline = BSpline(2 * np.pad(path.basis.knots, 3, "edge"), path.points, 3)
    for order in range(3):
        expected = spline(2 * MOMENTS[::50], order)
        assert path.at(MOMENTS[::50].copy(), order) == pytest.approx(expected, abs=1e-7)
        assert path.curve(2.0).at(2 * MOMENTS[::50], order) == pytest.approx(expected, abs=1e-7)
    assert (path.at(np.array([0.0, 1.0])) == path.points[[0, -1]]).all()
    finer = Basis(np.union1d(path.basis.knots, (0.1, 0.55)))
    assert path.on(finer).at(MOMENTS) == pytest.approx(path.at(MOMENTS), abs=1e-10)


@pytest.mark.parametrize("count", [2, 3, 4, 5, 100])
def test_the_path_through_poses_is_the_not_a_knot_spline(count):
    poses = np.random.default_rng(count).normal(size=(count, 3))
    expected = CubicSpline(np.linspace(0, 1, count), poses)(MOMENTS)
    assert Path.through(poses).at(MOMENTS) == pytest.approx(expected, abs=1e-10)


def test_banded_least_squares_matches_dense_algebra():
    generator = np.random.default_rng(0)
    rows = Band(np.sort(np.arange(60) % 17), generator.normal(size=(60, 4)))
    dense, values = rows.times(np.eye(20)[None])[0], generator.normal(size=(60, 3))
    assert rows.transposed_times(values[None], 20)[0] == pytest.approx(dense.T @ values)
    found = least_squares(*rows, values.copy(), 20)[1]
    assert found == pytest.approx(np.linalg.lstsq(dense, values)[0])


@pytest.mark.parametrize("seed", range(6))
def test_limits_are_checked_at_the_curves_true_extremes(seed):
    path, names = random_path(seed), "abc"
    poses = path.at(MOMENTS)
    for room in (1e-5, -1e-5):
        ranges = Ranges(names, poses.min(axis=0) - room, poses.max(axis=0) + 1e-5, MOMENTS[[0, -1]])
        assert (ranges.check(path) is None) == (room > 0)
    for order in (1, 2):
        peaks = np.abs(path.at(np.union1d(MOMENTS, path.basis.knots), order)).max(axis=0)
        limits = RateLimits(names, order, peaks * (1.5, 0.5**order, 1.5))
        rates = np.where(np.arange(3)[:, None] == order - 1, limits.limits, np.inf)
        assert least_seconds(path.basis.pieces, path.points, rates) == pytest.approx(4, rel=1e-4)
        assert limits.check(path).joint == "b"
