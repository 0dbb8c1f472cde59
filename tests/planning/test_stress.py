from collections import Counter

from benchmarks import stress


def test_random_problems_give_no_false_success():
    outcomes = Counter((kind, outcome) for _, kind, outcome, _ in stress.run(range(8), 0.05))
    assert not [outcome for _, outcome in outcomes if outcome.startswith("FALSE")]
    assert outcomes["impossible", "clean"] == 0
    assert outcomes["known passage", "clean"] > 8
    assert sum(count for (_, outcome), count in outcomes.items() if outcome == "clean") > 50


def test_a_goal_that_is_free_by_micrometres_is_not_reached_through_the_obstacle():
    outcomes = [outcome for _, kind, outcome, _ in stress.run([15], 0.05) if kind == "grazing"]
    assert outcomes
    assert not [outcome for outcome in outcomes if outcome.startswith("FALSE")]
