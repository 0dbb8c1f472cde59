"""Both back ends of the SQP, against a general least-squares solver on dense matrices."""

import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.optimize import least_squares

from brachis.compiled.clock import Deadline
from brachis.planning.knots import Layout
from brachis.planning.reference import conditioned_on, line
from brachis.solvers import active_set, banded_newton
from brachis.solvers.prior import Stiffness
from brachis.terms.equations import Condition, end_conditions
from brachis.terms.term import LOWER, MOMENT, ORDER, SIGMA, UPPER, peaks, rows

SECONDS = 2.0
STIFFNESS = Stiffness(
    np.array([[0, 1, 0.1, 0], [3, 0, 0.2, 0.01]]), np.array([0, 1, 0]), np.array([1, 0.5, 2])
)


def dense(band, count):
    return band.times(np.eye(count)[None])[0]


@pytest.mark.parametrize("back_end", ["active set", "band"])
@pytest.mark.parametrize("seed", range(3))
def test_the_step_has_the_least_energy(back_end, seed, monkeypatch):
    monkeypatch.setattr(banded_newton, "SETTLED", 0.0)
    generator, ends = np.random.default_rng(seed), np.zeros((2, 3))
    via = Condition("via", 0.37, 0.37, 0, np.array([0, np.nan, np.nan]))
    layout = Layout(7, np.array([0.37, 0.41]), STIFFNESS)
    reference = conditioned_on(
        line(*ends, SECONDS), [*end_conditions(*ends, True), via], (), layout
    )
    prior, basis = reference.prior, reference.mean.basis
    pull = prior.project(generator.normal(size=(1, basis.count, 3)))[0]
    blocks = [
        rows(
            generator.uniform(0, 1, 6),
            generator.normal(size=(6, 2)),
            generator.normal(size=(6, 2, 1, 3)),
            *bounds,
            0.05,
            order,
        )
        for order, bounds in ((0, (0.3, np.inf)), (1, (-1, 1)), (0, (0.2, 0.2)))
    ]
    table, gradients = (np.concatenate(parts) for parts in list(zip(*blocks, strict=True))[:2])
    if back_end == "band":
        change = banded_newton.condition(prior, SECONDS, blocks, pull, 1.0, Deadline(np.inf))
    else:
        change = pull.copy()
        active_set.condition(
            basis.pieces, *prior.factors, prior.variances, SECONDS, table, gradients, change
        )

    energies, orders = [dense(each, basis.count) for each in STIFFNESS.rows(basis)], table[:, ORDER]
    reads = dense(basis.rows(table[:, MOMENT].copy(), orders.astype(int)), basis.count)
    reads /= SECONDS ** orders[:, None]

    def misses(points):
        bent = [
            energies[kind] @ each / scale
            for kind, scale, each in zip(
                STIFFNESS.members, STIFFNESS.scales, (points - pull).T, strict=True
            )
        ]
        values = (reads @ points * gradients[:, 0]).sum(axis=1)
        return np.r_[
            *bent, (values - values.clip(table[:, LOWER], table[:, UPPER])) / table[:, SIGMA]
        ]

    fixed = reference.equations.table
    equations = np.kron(dense(basis.rows(fixed.moments, fixed.orders), basis.count), np.eye(3))
    equations = equations[~np.isnan(fixed.values).ravel()]
    equations /= np.linalg.norm(equations, axis=1, keepdims=True)
    free = null_space(equations)
    least = least_squares(lambda x: misses((free @ x).reshape(-1, 3)), np.zeros(free.shape[1])).cost
    assert np.abs(equations @ change.ravel()).max() < 1e-4
    assert np.square(misses(change)).sum() / 2 == pytest.approx(least, rel=2e-3)


def test_a_value_that_is_not_a_number_fails_its_check():
    probes = np.arange(3.0)
    assert peaks(np.full((3, 2), -1.0), probes) is None
    assert peaks(np.array([[-1, -1], [-1, np.nan], [-1, -1]]), probes) == (1, 1, (1.0,))


def test_each_leg_gives_as_its_covariance_says():
    ends, keys = np.zeros((2, 1)), np.array([0.1, 0.101, 0.4])
    vias = [Condition("via", key, key, 0, np.zeros(1)) for key in keys]
    tension = Stiffness(np.array([[0, 1, 0, 0]]), np.zeros(1, int), np.ones(1), deviation=0.1)
    conditions, layout = [*end_conditions(*ends, False), *vias], Layout(400, keys, tension)
    moments, shares = conditioned_on(line(*ends, 1.0), conditions, (), layout).prior.give
    assert moments == pytest.approx(keys)
    # A Brownian bridge spreads by the root of its length. The crowded keys leave no room.
    assert shares == pytest.approx(np.sqrt([0.1 / 0.6, 0.02**2, 0.3 / 0.6, 1]), rel=0.25)
