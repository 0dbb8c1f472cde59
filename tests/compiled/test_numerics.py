import numpy as np
import pytest
from scipy.sparse import csr_array

from brachis.compiled import hermite, wide_band
from brachis.curve import Curve


@pytest.mark.parametrize(("size", "bandwidth"), [(1, 1), (5, 4), (16, 16), (50, 17), (331, 92)])
def test_a_wide_band_is_solved_as_dense_algebra_does(size, bandwidth):
    generator, rows = np.random.default_rng(size), np.eye(4 * size, size)
    for row in rows[size:]:
        first = generator.integers(size - bandwidth + 1)
        entries = generator.normal(size=bandwidth) * (generator.random(bandwidth) < 0.5)
        row[first : first + bandwidth] = entries
    matrix, tiles = csr_array(rows), wide_band.new_tiles(size, bandwidth)
    dropped = np.arange(len(rows)) > 3 * size
    for signs in (np.ones(len(rows)), -1.0 * dropped):
        wide_band.add_rows(tiles, matrix.indptr, matrix.indices, matrix.data, signs)
    factor, x = np.full_like(tiles, np.nan), np.zeros(16 * len(tiles))
    wanted = x[:size] = generator.normal(size=size)
    assert wide_band.factorise(tiles, size, factor)
    wide_band.solve(factor, x)
    assert rows[~dropped].T @ rows[~dropped] @ x[:size] == pytest.approx(wanted, abs=1e-9)
    assert not wide_band.factorise(-tiles, size, factor)


@pytest.mark.parametrize("count", [3, 4, 40])
def test_a_clock_passes_its_points_smoothly_with_the_rates_that_are_asked(count):
    generator = np.random.default_rng(count)
    times, heights = generator.uniform(0.1, 1, (2, count)).cumsum(axis=1)
    rates = generator.normal(size=(2, 2))
    curve = Curve(*hermite.through(times, heights, rates))
    assert curve.at(times)[:, 0] == pytest.approx(heights)
    assert np.hstack([curve.at(times[[0, -1]], k) for k in (1, 2)]) == pytest.approx(rates)
    before, after = (curve.at(curve.knots[1:-1] + nudge, 2) for nudge in (-1e-10, 1e-10))
    assert before == pytest.approx(after, abs=1e-6)


def test_reaching_inverts_a_clock_that_starts_at_rest():
    knots, levels = np.linspace(0, 2, 6), np.r_[-1, 0, 1e-12, 0.3, 7.9, 8, 9]
    cubic = Curve(knots, knots[:, None] ** 3, 3 * knots[:, None] ** 2)
    assert cubic.reaching(levels) == pytest.approx(np.cbrt(levels.clip(0, 8)), abs=1e-6)
