"""`Model`: given costs, rigid markers, and its file."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import brachis as bx
from tests.learning import performer
from tests.learning.performer import raising, with_markers
from tests.learning.test_training import detour

MAKERS = {
    "skeleton": lambda: (performer.clips(), raising()),
    "markers": lambda: (
        [with_markers(each) for each in performer.clips()],
        with_markers(raising()),
    ),
    "vectors": lambda: ([detour(seed, True) for seed in range(4)], detour(5, True)),
}


@pytest.fixture(scope="module", params=MAKERS)
def learned(request):
    takes, clip = MAKERS[request.param]()
    return bx.learn(takes), clip.positions[[0, -1]]


def half_plane(size):
    return bx.Model.from_cost(lambda p: 1 / p[:, 0], np.eye(size)[:1], [[0.2, 6.0]])


def test_a_given_cost_gives_the_hyperbolic_arc_and_its_length():
    ends = np.zeros((2, 990))
    ends[:, 0], ends[1, 1:] = (1.0, 1.5), 3 / np.sqrt(989)
    model = half_plane(990)
    found = model.between(ends)
    exact = np.arccosh(1 + np.square(ends[1] - ends[0]).sum() / (2 * 1.0 * 1.5))
    assert model.step_costs(found.positions[None]).sum() == pytest.approx(exact, rel=1e-3)
    assert found.duration == pytest.approx(exact, rel=1e-3)
    across, centre = np.linalg.norm(found.positions[:, 1:], axis=1), (9 + 1.5**2 - 1) / 6
    assert np.allclose(
        np.hypot(across - centre, found.positions[:, 0]), np.hypot(centre, 1), atol=2e-3
    )


@pytest.mark.parametrize("steps", [2, 3, 50, 3000])
def test_ends_are_exact_and_steps_do_not_change_the_motion(learned, steps):
    model, ends = learned
    found, usual = model.between(ends, steps=steps), model.between(ends, steps=51)
    assert found.positions.shape == (steps, ends.shape[1])
    assert np.array_equal(found.positions[[0, -1]], found.keys)
    assert np.array_equal(found.keys[0], ends[0])
    assert np.array_equal(abs(found.keys[1]), abs(ends[1]))
    if steps != 2:
        middles = (
            bx.Trajectory(f.positions).at((len(f.positions) - 1) / 2) for f in (found, usual)
        )
        assert np.allclose(*middles, atol=0.03)


def test_start_equal_to_goal_stays_still(learned):
    model, ends = learned
    for each, pose in (model, ends[0]), (half_plane(3), np.ones(3)):
        found = each.between([pose, pose])
        assert (found.positions == pose).all()
        assert found.duration > 0


def test_the_cost_of_a_motion_is_about_its_duration(learned):
    model, ends = learned
    found = model.between(ends)
    costs = model.step_costs(np.stack([found.positions] * 3))
    assert costs.shape == (3, 49)
    assert costs[2].sum() == pytest.approx(found.duration, rel=0.3)


def test_markers_stay_rigid_far_from_the_data_and_after_restoring():
    model = bx.learn([with_markers(each) for each in performer.clips()])
    far = raising()[:2]
    far.positions[1, performer.column("LeftArm_Xrotation")] = -3.0
    far.positions[1, performer.column("Hips_Yrotation")] = 2.5
    ends = with_markers(far).positions
    poses = model.between(ends).positions
    shaken = poses.copy()
    shaken[1:-1] += np.random.default_rng(0).normal(0, 0.01, shaken[1:-1].shape)
    restored = model.restore(shaken)
    for motion in poses, restored:
        lengths = np.array([[pdist(bone) for bone in pose.reshape(-1, 5, 3)] for pose in motion])
        assert np.allclose(lengths, lengths[0], rtol=1e-3)
    assert np.array_equal(restored[[0, -1]], ends)
    assert abs(model.restore(poses) - poses).max() < 1e-4
    assert abs(np.diff(poses, axis=0)).max() < 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keys": np.ones((2, 4))}, "shape"),
        ({"keys": [[1, 1, 1], [1, np.nan, 1]]}, "nan"),
        ({"at": (0, 0.5)}, "rise from 0 to 1"),
        ({"steps": 1}, "steps"),
        ({"duration": -1}, "duration"),
        ({"velocities": ([1], None)}, "velocity"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(bx.InputError, match=message):
        half_plane(3).between(**{"keys": [[1, 1, 1], [2, 2, 2]]} | options)


def test_a_saved_model_plans_the_same_bit_for_bit(learned, tmp_path):
    model, ends = learned
    model.save(tmp_path / "m.npz")
    loaded = bx.Model.load(tmp_path / "m.npz")
    assert (loaded.names, type(loaded.body)) == (model.names, type(model.body))
    assert np.array_equal(loaded.components, model.components)
    assert np.array_equal(loaded.between(ends).positions, model.between(ends).positions)


def test_a_given_cost_is_saved_as_its_table(tmp_path):
    half_plane(3).save(tmp_path / "m.npz")
    models, ends = (half_plane(3), bx.Model.load(tmp_path / "m.npz")), [[1, 0, 0], [1, 2, 1]]
    assert np.allclose(*(each.between(ends).positions for each in models), atol=1e-3)


def test_every_damaged_array_is_refused(learned, tmp_path):
    path = tmp_path / "m.npz"
    learned[0].save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    for name, array in arrays.items():
        damages = [None, np.array([["text"]])]
        if array.size and array.dtype.kind in "fi":
            damages.append(np.full_like(array, np.nan if array.dtype.kind == "f" else 10**9))
        for damage in damages:
            np.savez(path, **{k: v for k, v in (arrays | {name: damage}).items() if v is not None})
            with pytest.raises(bx.FileError, match=r"m\.npz"):
                bx.Model.load(path)
    for content in b"", whole[:1000], whole[:-30]:
        path.write_bytes(content)
        with pytest.raises(bx.FileError, match=r"m\.npz"):
            bx.Model.load(path)
