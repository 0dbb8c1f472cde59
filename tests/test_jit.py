import numpy as np

from brachis.compiled.jit import kernel, lean


@kernel
def total_of_ones(count):
    return np.ones(count).sum()


@lean
def twice_that(count):
    return 2 * total_of_ones(count)


def test_a_kernel_may_allocate_though_a_lean_one_is_its_first_caller():
    assert twice_that(3) == 6
