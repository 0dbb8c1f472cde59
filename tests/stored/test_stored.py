"""Files of each format version, written once by brachis from made-up motions, must keep opening."""

import json
from pathlib import Path

import numpy as np
import pytest

import brachis as bx
from tests.learning.performer import error, raising
from tests.learning.rerigging import with_helper_bones

HERE = Path(__file__).parent
# What the release that wrote each file read back from it. The pose is at 37% of the duration.
EXPECTED = json.loads((HERE / "expected-1.json").read_text())
MODELS = [kind for kind in EXPECTED if "spectrum" in EXPECTED[kind]]


def assert_holds(found, stored, place="body"):
    """All that is `stored` is `found`, which may have more keys. Meshes go by their file's name."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(found[key], value, key)
    elif isinstance(stored, list):
        for pair in zip(found, stored, strict=True):
            assert_holds(*pair, place)
    elif place == "file":
        assert Path(found).name == Path(stored).name
    else:
        assert found == pytest.approx(stored), place


def assert_body_is_whole(body, file):
    with np.load(file) as archive:
        stored = json.loads(str(archive["body"]))
    assert (body is None) == (stored is None)
    if stored:
        assert_holds(json.loads(json.dumps(body.describe())), stored["description"])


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


@pytest.mark.parametrize("kind", EXPECTED)
def test_each_kind_of_body_and_curve_of_version_1_opens_whole_and_saves_again(tmp_path, kind):
    file, expected = HERE / f"{kind}-1.npz", EXPECTED[kind]
    bx.read(file).write(tmp_path / "again.npz")
    for take in bx.read(file), bx.read(tmp_path / "again.npz"):
        with np.load(file) as archive:
            for key in {"positions", "times", "names", "filled"} & set(archive):
                np.testing.assert_array_equal(getattr(take, key), archive[key])
        assert_body_is_whole(take.body, file)
        assert list(take.positions.shape) == expected["shape"]
        moment = take.times[0] + 0.37 * expected["duration"]
        for order, key in enumerate(("pose", "velocity")):
            if key in expected:
                assert take.at(moment, order) == pytest.approx(expected[key], abs=1e-8)
        if "last_point" in expected:
            assert take.points()[-1, -1] == pytest.approx(expected["last_point"], abs=1e-8)


@pytest.mark.parametrize("kind", MODELS)
def test_a_model_of_version_1_opens_whole_and_plans_on_each_kind_of_body(kind):
    file = HERE / f"model-{kind}-1.npz"
    model, (start, goal) = bx.Model.load(file), bx.read(HERE / f"{kind}-1.npz").positions[[0, -1]]
    assert_body_is_whole(model.body, file)
    assert model.spectrum[:2] == pytest.approx(EXPECTED[kind]["spectrum"], abs=1e-8)
    motion = bx.plan(start, goal, model=model, duration=8).trajectory
    # Each recording bowed every coordinate by about 0.3 on its way.
    assert motion.at(4)[0] - (start + goal)[0] / 2 == pytest.approx(0.3, abs=0.17)


def test_a_problem_file_of_version_1_is_the_problem_that_it_was():
    problem = bx.read_problem(HERE / "problem-1.yaml")
    motion = bx.plan(**problem).trajectory
    assert motion.names == ("swing", "wrist")
    assert motion.at([0, 3, 6]) == pytest.approx(np.array([[-1, 0.5], [0, 1], [1, 0]]), abs=1e-6)
    assert motion.points()[-1, -1] == pytest.approx(EXPECTED["holding"]["last_point"])
    assert motion.body.acceleration_limits[0] == 4
    assert (problem["scene"].names, problem["scene"].margin) == (("table",), 0.005)


@pytest.mark.parametrize(
    ("kind", "unitless"), [("robot", False), ("skeleton", False), ("joints", True)]
)
def test_each_kind_of_body_of_version_2_opens_whole(kind, unitless):
    file = HERE / f"{kind}-2.npz"
    take = bx.read(file)
    assert_body_is_whole(take.body, file)
    assert take.body.unitless == unitless
    with np.load(file) as archive:
        assert archive["version"] == 2
        for key in {"positions", "times", "names", "uncertainty"} & set(archive):
            np.testing.assert_array_equal(getattr(take, key), archive[key])
        assert list(take.events) == list(archive.get("event_names", ()))


def test_a_model_of_version_2_plans_with_its_robot_s_lock_and_load():
    model = bx.Model.load(HERE / "model-robot-2.npz")
    motion = bx.plan([-1, 0.5], [1, 0], model=model, duration=8).trajectory
    assert motion.at(4) == pytest.approx([0.3, 0.55], abs=0.1)
    assert motion.body.unplanned == {"lift": 0.25}
    assert motion.points()[-1, -1] == pytest.approx(EXPECTED["holding"]["last_point"])


def test_a_skeleton_of_version_1_is_in_metres_only_if_it_has_an_asf():
    assert [bx.read(HERE / f"{kind}-1.npz").body.unitless for kind in ("asf", "bvh")] == [
        False,
        True,
    ]


def test_a_model_of_version_3_plans_on_its_rig_at_its_rate():
    model, clip = bx.Model.load(HERE / "model-skeleton-3.npz"), with_helper_bones(raising())
    motion = bx.plan(*clip.positions[[0, -1]], model=model, duration=1).trajectory
    assert len(motion) == 31
    assert error(motion, clip) < 0.02
