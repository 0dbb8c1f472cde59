"""Joining and looping clips, in the library and on the command line."""

import json

import numpy as np
import pytest

import brachis as bx
from brachis.cli.main import main
from tests.learning import performer
from tests.travel.walker import BODY, askew, at, planted, standing, walking


def jerks(points):
    return 900 * np.linalg.norm(np.diff(points, 2, axis=0), axis=-1).max()


def shape(points):
    """The distances among a pose's points, which no place or heading changes."""
    return np.linalg.norm(points[..., None, :] - points[..., None, :, :], axis=-1)


USUAL = jerks(walking(1.1, 1.0).points())


def test_a_walk_goes_on_in_another_that_was_recorded_elsewhere(model):
    first, second = walking(0.9, 1.15), at(walking(1.05, 1.05, phase=0.37), 7, -3, 2)
    take = bx.join(first, second, model=model)
    assert take.rate == 30 and 5 < take.duration <= 8.5
    assert np.array_equal(take.positions[:60], first.positions[:60])
    assert np.allclose(shape(take.points()[-60:]), shape(second.points()[-60:]))
    assert planted(take) > 0.9 and askew(take) < 0.1 and jerks(take.points()) < 1.2 * USUAL
    assert abs(np.diff(take.positions, axis=0)).max() < 0.5


def test_a_walk_comes_to_a_stand_in_steps(model):
    idle = bx.Trajectory(np.tile(standing(5, 5, 1), (120, 1)), 60, body=BODY)
    take = bx.join(walking(), idle, model=model)
    assert take.rate == 30 and planted(take) > 0.9 and jerks(take.points()) < 1.2 * USUAL
    assert np.allclose(shape(take.points()[-1]), shape(BODY.points(standing())))


def test_a_loop_repeats_without_a_seam_and_goes_straight(model):
    take = bx.loop(walking(0.97, 1.13, seconds=3.1), model=model)
    points = take.points()
    move = points[-1] - points[0]
    assert np.allclose(move, move[0]) and move[0, 2] > 1.8 and take.duration > 2
    assert jerks(np.concatenate([points, points[1:] + move])) < 1.2 * USUAL


def test_a_loop_on_the_spot_ends_on_its_first_frame():
    clips = [performer.raising(seconds=2 + k / 10, cycles=2.1) for k in range(3)]
    for takes in clips, [bx.Trajectory(clip.positions[:, 9:15], 60) for clip in clips]:
        take = bx.loop(takes[0], model=bx.learn(takes))
        assert np.allclose(take.positions[0], take.positions[-1]) and take.duration > 0.9


def test_what_cannot_be_cut_is_refused(model):
    with pytest.raises(bx.InputError, match="second must be a Trajectory"):
        bx.join(walking(), standing(), model=model)
    with pytest.raises(bx.InputError, match="3 frames"):
        bx.loop(walking()[:3], model=model)
    with pytest.raises(bx.InputError, match="model"):
        bx.loop(walking(), model=None)
    poses = walking().positions
    poses[7, 4] = np.nan
    with pytest.raises(bx.InputError, match="gap at frame 7"):
        bx.loop(walking().with_positions(poses), model=model)


def test_the_commands_join_loop_and_follow_a_path(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("model.npz")
    walking().write("a.bvh")
    at(walking(0.9), 4, 4, 1).write("b.bvh")

    def run(line, code=0):
        assert main([*line.split(), "--json"]) == code
        return json.loads(capsys.readouterr().out)

    assert run("join a.bvh b.bvh a.bvh:0-70 --model model.npz -o abc.bvh")["frames"] > 200
    assert planted(bx.read("abc.bvh")) > 0.9
    assert run("loop a.bvh -o loop.bvh")["frames"] == len(bx.read("loop.bvh"))
    assert "two or more" in run("join a.bvh -o c.bvh", 2)["error"]
    assert "is an input" in run("loop a.bvh -o a.bvh", 2)["error"]
    (tmp_path / "way.yaml").write_text(
        "model: model.npz\nstart: a.bvh:0\ngoal: b.bvh:0\n"
        "constraints: [{type: root_path, points: [[0, 0, 3]]}]\n"
    )
    assert run("plan way.yaml -o way.bvh")["guess"] == "steps"
    root = bx.read("way.bvh").points()[:, 0, ::2]
    assert np.linalg.norm(root - (0, 3), axis=1).min() < 0.3
