import numpy as np
import pytest

import brachis as bx
from benchmarks.light_rays import degrees_between, light_rays, principal_component


@pytest.mark.parametrize("size", [2, 990])
@pytest.mark.parametrize(("noise", "degrees"), [(0, 1), (0.005, 5)])
def test_light_rays_show_the_hidden_direction_that_pca_misses(size, noise, degrees):
    rays, hidden = light_rays(size, noise=noise)
    (component,) = bx.fermat_components(rays).components
    assert degrees_between(component, hidden) < degrees
    assert degrees_between(principal_component(rays), hidden) > 45


@pytest.mark.parametrize("size", [4, 40])
def test_the_spectrum_is_that_of_the_papers_matrix(size):
    random = np.random.default_rng(0)
    takes = [random.normal(size=(count, size)).cumsum(axis=0) for count in (5, 8, 9)]
    rows = []
    for velocities in (np.diff(take, axis=0) for take in takes):
        squares = np.square(velocities).sum(axis=1, keepdims=True)
        rows.append(velocities - squares @ np.linalg.lstsq(squares, velocities)[0])
    _, singular, directions = np.linalg.svd(np.concatenate(rows), full_matrices=False)
    found = bx.fermat_components(takes, 2)
    assert found.spectrum == pytest.approx(singular**2 / 19, abs=1e-10)
    assert np.abs(found.components @ directions[:2].T) == pytest.approx(np.eye(2), abs=1e-8)


def test_it_says_which_coordinates_matter_and_which_laws_hold():
    rays, hidden = light_rays(5)
    axes = np.linalg.qr(np.column_stack([hidden, np.eye(5)[:, :4]]))[0]
    found = bx.fermat_components([ray.positions @ axes for ray in rays])
    assert found.importance == pytest.approx([1, 0, 0, 0, 0], abs=1e-6)
    assert found.conservation()[1:] == pytest.approx(1, abs=1e-6)
    assert found.conservation(found.components)[0] == pytest.approx(found.conservation()[0])
    assert found.conservation()[0] < 0.99


def test_two_hidden_directions_are_counted():
    random = np.random.default_rng(0)
    poses, momenta = [random.normal(size=(12, 9))], random.normal(size=(12, 9))

    def squared_speed(pose):
        return 1 / (2 + np.sin(pose[:, :1]) * np.cos(pose[:, 1:2])) ** 2

    momenta /= np.linalg.norm(momenta, axis=1, keepdims=True) * np.sqrt(squared_speed(poses[0]))
    for _ in range(2000):  # Hamilton's equations for H = ½‖momentum‖² / C²
        pose = poses[-1]
        for axis, step in enumerate(1e-6 * np.eye(9)[:2]):
            slope = np.log(squared_speed(pose + step) / squared_speed(pose - step)) / 2e-6
            momenta[:, axis] -= 0.002 * slope[:, 0] / 2
        poses.append(pose + 0.002 * squared_speed(pose) * momenta)
    found = bx.fermat_components(np.swapaxes(poses[::10], 0, 1))
    assert len(found.components) == 2
    assert np.abs(found.components[:, 2:]).max() < 0.01


def test_a_higher_rate_counts_for_no_more():
    rays, _ = light_rays(3)
    mixed = [ray[:: 1 + index % 3] for index, ray in enumerate(rays)]
    expected = bx.fermat_components(rays).spectrum[0]
    assert bx.fermat_components(mixed).spectrum[0] == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(
    ("recordings", "message"),
    [
        ([], "no recordings"),
        ([np.eye(3), np.eye(4)], r"recording 1 \(4 coordinates"),
        ([np.eye(3), np.ones((1, 3))], "Recording 1 has one frame"),
        (np.ones((9, 3)), "motionless"),
        (np.diag([1, np.nan, 1]), "nan at frame 1, in x1"),
    ],
)
def test_bad_recordings_are_named(recordings, message):
    with pytest.raises(bx.InputError, match=message):
        bx.fermat_components(recordings)
