from collections import Counter
from functools import partial

import numpy as np
import pytest

from benchmarks import stress
from benchmarks.stress_arms import Arm, Cell


@pytest.mark.filterwarnings("ignore::brachis.BrachisWarning")
@pytest.mark.parametrize("solid", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_random_requests_give_no_false_success(seed, solid):
    kinds = dict.fromkeys(stress.SOLIDS if solid else stress.SPHERES, 3)
    found = Counter()
    for _, make, _ in stress.arm_requests(np.random.default_rng(seed), kinds, solid):
        result, _, details = stress.outcome(make, time_limit=0.05)
        assert not details
        found[result] += 1
    assert found[stress.CLEAN] > found.total() / 3


@pytest.mark.filterwarnings("ignore::brachis.BrachisWarning")
@pytest.mark.parametrize("seed", range(6))
def test_an_end_that_is_free_by_micrometres_is_not_reached_through_the_obstacle(seed):
    make = partial(Cell(Arm(np.random.default_rng(seed))).grazing, (3e-6, 1e-5))
    found = Counter(stress.outcome(make, time_limit=0.02)[0] for _ in range(80))
    assert found[stress.CLEAN]
    assert not found[stress.FALSE] + found[stress.CRASH]
