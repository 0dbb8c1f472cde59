from itertools import product

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from benchmarks.geodesic import hyperbolic, known_problems
from benchmarks.paper_planner import paper_plan
from brachis import InputError
from brachis.solvers.geodesic.function_field import FunctionField
from brachis.solvers.geodesic.path import least_cost_path

BASIS = np.linalg.qr(np.random.default_rng(0).normal(size=(990, 8)))[0].T


def half_plane(size=1, top=10):
    return FunctionField(lambda p: 1 / p[:, 0], BASIS[:size], [[0.1, top]] + [[-9, 9]] * (size - 1))


@pytest.mark.parametrize("problem", list(known_problems()), ids=lambda problem: problem[0])
def test_known_least_costs(problem):
    _, cost, bounds, a, b, exact = problem
    start, goal = np.array([a, b]) @ BASIS[: len(a)]
    field = FunctionField(cost, BASIS[: len(bounds)], bounds)
    path = least_cost_path(field, start, goal, 50)
    tolerance = (1e-3, 4e-3, 2e-2)[len(bounds) - 1]
    assert path.cost == pytest.approx(exact, rel=tolerance)
    assert field.along(path.at(np.linspace(0, 1, 4000))) == pytest.approx(exact, rel=2 * tolerance)
    assert field.along(path.poses) == pytest.approx(exact, rel=0.005 + 2 * tolerance)
    assert np.array_equal(path.poses[[0, -1]], [start, goal])


@pytest.mark.parametrize("size", [1, 2, 3, 6])
def test_hyperbolic_arcs_for_any_number_of_components(size):
    field, random = half_plane(size), np.random.default_rng(size)
    for _ in range(5):
        ends = random.uniform(-2, 2, (2, 8))
        ends[:, 0] = random.uniform(0.2, 3, 2)
        path = least_cost_path(field, *ends @ BASIS, 11)
        assert path.cost == pytest.approx(hyperbolic(*ends), rel=2e-4)
        reached = [hyperbolic(ends[0], pose) for pose in path.poses @ BASIS.T]
        assert reached == pytest.approx(np.linspace(0, path.duration, 11), abs=2e-3)


def test_the_papers_planner_misses_an_arch():
    field, ends = half_plane(), np.array([[1, 0], [1, 2]])
    assert field.along(paper_plan(field, *ends @ BASIS[:2], 200)) > 1.1 * hyperbolic(*ends)


def brute_force(cost, ends, axes):
    """Dijkstra over (p, q), with edges in many directions. It gives real paths' costs."""
    shape = tuple(map(len, axes))
    cells = np.indices(shape).reshape(len(shape), -1).T
    places = np.column_stack([axis[column] for axis, column in zip(axes, cells.T, strict=True)])
    reach, edges = (4, 2)[len(shape) - 2], []
    for move in product(range(-reach, reach + 1), repeat=len(shape)):
        if np.gcd.reduce(move) == 1 and move[-1] >= 0:
            first = np.flatnonzero(((cells + move >= 0) & (cells + move < shape)).all(axis=1))
            last = np.ravel_multi_index((cells[first] + move).T, shape)
            a, b = places[first], places[last]
            mean = sum(cost((a + u * (b - a))[:, :-1]) for u in (0.2113, 0.7887)) / 2
            edges.append((mean * np.linalg.norm(b - a, axis=1), first, last))
    weights, first, last = map(np.concatenate, zip(*edges, strict=True))
    source, target = (np.linalg.norm(places - end, axis=1).argmin() for end in ends)
    graph = coo_array((weights, (first, last)), shape=(len(cells),) * 2)
    return dijkstra(graph.tocsr(), indices=source)[target]


@pytest.mark.parametrize(("size", "seed"), [*product([1], range(8)), *product([2], range(4))])
def test_no_brute_force_path_is_cheaper_among_many_valleys(size, seed):
    random = np.random.default_rng(seed)
    waves, phases = 2.5 * random.normal(size=(size, 6)), random.uniform(0, 7, 6)

    def cost(points):
        return np.exp(0.5 * np.sin(points @ waves + phases).sum(axis=1))

    axis, cyclic = np.linspace(-2, 2, (81, 31)[size - 1]), (0.5, 2, 4, 7)[seed % 4]
    ends = np.column_stack([random.choice(axis, (2, size)), [0, cyclic]])
    layers = np.linspace(0, cyclic, 2 + int(cyclic / (axis[1] - axis[0]) / size))
    brute = brute_force(cost, ends, [axis] * size + [layers])
    field = FunctionField(cost, np.eye(size + 1)[:size], [[-2, 2]] * size)
    assert 0.93 * brute < least_cost_path(field, *ends, 20).cost < 1.001 * brute


def test_a_path_keeps_inside_the_bounds():
    path = least_cost_path(half_plane(top=2), *np.array([[1, 0], [1, 10]]) @ BASIS[:2], 50)
    assert (path.poses @ BASIS[0]).max() <= 2 + 1e-9
    assert path.cost == pytest.approx(2 * np.arccosh(2) + 5 - np.sqrt(3), rel=1e-3)


def test_the_bounds_grow_to_hold_an_end():
    ends = np.array([[15, 0], [0.05, 3]])
    path = least_cost_path(half_plane(), *ends @ BASIS[:2], 50)
    assert path.cost == pytest.approx(hyperbolic(*ends), rel=1e-3)


@pytest.mark.parametrize("distance", [0, 1e-13, 1e-7, 1e-3])
@pytest.mark.parametrize("axis", [0, 1])
def test_ends_that_coincide_or_nearly(distance, axis):
    start = 2 * BASIS[0]
    path = least_cost_path(half_plane(), start, start + distance * BASIS[axis], 5)
    assert path.cost == pytest.approx(distance / 2, rel=1e-2, abs=1e-15)
    assert np.abs(path.poses - start).max() <= distance


@pytest.mark.parametrize(
    ("cost", "message"),
    [
        (lambda p: np.where(p[:, 0] > 4, np.nan, 1), "NaN at"),
        (lambda p: p[:, 0] - 1, "must be positive"),
        (lambda p: np.where(p[:, 0] > 4, np.inf, 1), "Give a wall a large cost"),
        (lambda p: 1.0, "must return shape"),
    ],
)
def test_a_bad_cost_is_named(cost, message):
    with pytest.raises(InputError, match=message):
        least_cost_path(FunctionField(cost, [[1, 0]], [[0, 5]]), [2, 0], [3, 1], 9)


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="orthonormal"):
        FunctionField(np.ones_like, [[1, 1]], [[0, 1]])
    with pytest.raises(InputError, match="low, high"):
        FunctionField(np.ones_like, [[1, 0]], [[1, 1]])
    with pytest.raises(InputError, match="goal must have shape"):
        least_cost_path(half_plane(), BASIS[0], [1, 2], 9)
