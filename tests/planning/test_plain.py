"""The compiled call for plain queries, against the general planner's own checks."""

import numpy as np
import pytest

import brachis as bx
from benchmarks.stress_arms import Arm, Cell
from brachis.planning.optimiser import verify
from brachis.planning.plain import plain_path
from brachis.planning.problem import Run, checked_problem
from brachis.planning.task import Task


@pytest.mark.parametrize("solid", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_its_paths_pass_every_terms_check(seed, solid):
    cell, origins = Cell(Arm(np.random.default_rng(seed), solid)), []
    for start, goal in zip(cell.poses, cell.poses[::-1][:12], strict=False):
        given = None, cell.arm.robot, cell.scene, (), (), None, None, None, True, None
        task = Task(problem := checked_problem(start, goal, *given), Run(seed, 1.0))
        if found := plain_path(problem, task.checker, task.ends, task.poses.ranges, task.run):
            assert not verify(task, task.reference(goal), found[0], task.terms()).violations
            origins.append(found[1])
    assert origins


def test_a_duration_that_is_long_enough_leaves_the_path_as_it_is():
    chain, scene = bx.Robot.planar_chain(4), bx.Scene([bx.Sphere(0.1, position=(0, 0.9, 0))])
    quick, slow = (
        bx.plan([0, 0, 0, 0], [3, 0, 0, 0], body=chain, scene=scene, duration=seconds)
        for seconds in (None, 60)
    )
    assert quick.guess == slow.guess == "tree"
    assert (quick.trajectory.positions == slow.trajectory.positions).all()
