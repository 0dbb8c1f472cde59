import gc
import time
from typing import NamedTuple

import numpy as np
import pytest

from brachis.compiled.borrowed import borrowed
from brachis.compiled.cholesky import factor_row, solve_factored
from brachis.compiled.clock import now
from brachis.compiled.jit import inline, kernel, lean
from brachis.compiled.lanes import WIDTH, in_lanes


@kernel
def total_of_ones(count):
    return np.ones(count).sum()


@lean
def twice_that(count):
    return 2 * total_of_ones(count)


def test_a_kernel_may_allocate_though_a_lean_one_is_its_first_caller():
    assert twice_that(3) == 6


@borrowed
class Inner(NamedTuple):
    table: np.ndarray
    nothing: None


@borrowed
class Outer(NamedTuple):
    count: int
    inner: Inner
    share: float
    wanted: bool
    out: np.ndarray


@lean
def fill(outer):
    table = outer.inner.table
    for i in range(table.shape[0]):
        for j in range(table.shape[1]):
            outer.out[i, j] = outer.count + outer.share * table[i, j] * outer.wanted


@pytest.mark.parametrize("wanted", [False, True])
@pytest.mark.parametrize(
    "view", [np.copy, np.transpose, lambda a: a[::-2, 1::3], np.float32, lambda a: a[:1]]
)
def test_a_borrowed_tuple_is_read_in_any_layout(view, wanted):
    table = view(np.random.default_rng(0).normal(size=(5, 7)))
    outer = Outer(-(2**40), Inner(table, None), np.float64(1e9), wanted, np.zeros(table.shape))
    fill(outer)
    assert outer.out == pytest.approx(1e9 * table.astype(float) * wanted - 2**40, rel=1e-14)


def test_a_borrowed_tuple_refuses_what_it_could_not_read():
    with pytest.raises(TypeError, match=r"Outer\.count"):
        fill(Outer(np.int64(1), Inner(np.eye(2), None), 1.0, True, np.eye(2)))


@lean
def clock():
    return now()


def test_kernels_read_the_same_clock_as_python():
    clock()
    before, seen, after = time.perf_counter(), clock(), time.perf_counter()
    assert before - 1e-6 <= seen <= after + 1e-6


@kernel
def solve_sixteen(matrices, vectors):
    factor = in_lanes(matrices)
    for row in range(len(factor)):
        factor_row(factor, row, 0.0)
    solve_factored(factor, len(factor), in_lanes(vectors))


def test_a_kernel_for_numbers_serves_lanes_too():
    generator = np.random.default_rng(0)
    roots, wanted = generator.normal(size=(WIDTH, 5, 9)), generator.normal(size=(WIDTH, 5))
    matrices, vectors = roots @ roots.mT, wanted.T.ravel()
    solve_sixteen(np.moveaxis(matrices, 0, -1).reshape(5, -1).copy(), vectors)
    assert np.matvec(matrices, vectors.reshape(5, WIDTH).T) == pytest.approx(wanted)


def test_compiling_leaves_numba_and_the_collector_as_they_were():
    from numba.core.types.functions import BaseFunction

    before = BaseFunction.get_call_type
    assert inline(lambda a: a + 1).compile("int64(int64)")
    assert BaseFunction.get_call_type is before
    assert gc.isenabled()
    assert not gc.get_freeze_count()
