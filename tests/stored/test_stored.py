"""Files of each format version, written once by brachis from made-up motions, must keep opening."""

from pathlib import Path

import numpy as np
import pytest

import brachis as bx

HERE = Path(__file__).parent


def test_a_model_of_version_1_plans_the_arch_that_it_learned():
    model = bx.Model.load(HERE / "model-1.npz")
    assert model.names == ("x", "y")
    motion = bx.plan([0, 0], [1, 0], model=model).trajectory
    assert motion.at(motion.duration / 2) == pytest.approx([0.5, 0.4], abs=0.05)


def test_a_retimed_plan_of_version_1_keeps_its_robot_and_curve():
    motion = bx.read(HERE / "plan-1.npz")
    assert motion.points()[-1, -1] == pytest.approx([np.cos(1), np.sin(1), 0])
    # One radian at 1 rad/s and 2 rad/s², from rest to rest.
    assert motion.duration == pytest.approx(1.5, rel=5e-3)
    assert motion.at(0.75, 1) == pytest.approx([1, 0], abs=5e-3)
