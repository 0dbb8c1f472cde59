"""What the page is given to show: frames, marks, failures and loads."""

import sys
import warnings
from dataclasses import replace

import numpy as np
import pytest

import brachis as bx
from brachis.bodies.carried import Carried
from brachis.view import content, webpage
from brachis.view.footfalls import contacts
from brachis.view.palette import CULPRIT
from brachis.view.solids import box_round
from brachis.view.stage import Stage
from tests.view.samples import VASE, arm, holed, leg, shown_in, sweep

BOX = bx.Box((0.1, 0.2, 0.3), position=(0, 0, 0.1), name="crate")


def figures(motions, **options):
    return shown_in(bx.view.page(motions, **options))["figures"]


def marks(figure, kind):
    """Their first and last frames, and their text."""
    frames, listed = figure["frames"], [one for one in figure["marks"] if one["kind"] == kind]
    return [(frames[one["first"]], frames[one["last"]], one["text"]) for one in listed]


def test_a_plan_has_its_own_poses_and_its_curve_between():
    via = bx.Via([1.0, 0, 0], at=0.37)
    plan = bx.plan([0, 0, 0], [0, 1, 0], constraints=[via], duration=2, steps=5)
    [figure] = figures(plan, constraints=[via])
    assert set(range(5)) < set(figure["frames"]) and np.diff(figure["seconds"]).max() < 1 / 59
    assert [first for first, _, _ in marks(figure, "key")] == pytest.approx([0, 4 * 0.37, 4])


def test_a_key_pose_is_marked_where_a_recording_passes_it():
    take = leg(100)
    [figure] = figures(take, keys=[take.positions[40], take.positions[40] + 1])
    assert marks(figure, "key") == [(40, 40, "Key pose 1")]


def test_markers_that_are_lost_together_or_for_good_are_not_listed_one_by_one():
    points = leg(50).points().copy()
    points[:10] = points[:, 2] = np.nan
    [figure] = figures(leg(50).with_positions(points))
    assert marks(figure, "gap") == [(0, 9, "THI1, THI2, SHA1 and 2 more are missing")]
    assert figure["notes"] == ["Never seen: THI3."]


def test_a_take_is_traced_and_joined_alike_before_and_after_a_fill():
    whole, points = leg(30), leg(30).points().copy()
    points[5:28, 5] = np.nan  # the marker that goes furthest
    alone = Stage(whole.with_positions(points), {})
    stage = Stage([whole.with_positions(points), whole], {})
    assert 5 not in alone.traced(alone.actors[0])
    assert stage.traced(stage.actors[0]) == stage.traced(stage.actors[1]) == [5]
    assert stage.actors[0].look.edges == stage.actors[1].look.edges


def test_a_take_too_large_for_a_page_is_thinned_and_says_so(monkeypatch):
    monkeypatch.setattr(content, "MOST_NUMBERS", 3000)
    [figure] = figures(holed())
    assert figure["frames"] == [*range(0, 400, 3)] and "one frame in 3" in figure["notes"][0]


def test_contacts_agree_with_a_laboratorys_own_events(data):
    with warnings.catch_warnings(action="ignore"):
        take = bx.read(data / "formats/c3d/sample01_Eb015pi.c3d")
    feet = contacts(Stage(take, {}).actors[0])
    changes = take.times[np.flatnonzero(np.diff(feet["RFT1"]))]
    assert len(feet) == 2 and len(changes) == 6
    assert max(abs(changes - time).min() for [time] in take.events.values()) < 0.1


def test_a_root_that_stays_behind_is_no_part_of_the_body(data):
    [actor] = Stage(bx.read(data / "bandai/dataset-2_walk_normal_003.bvh"), {}).actors
    assert 0 not in actor.look.edges and actor.size < 200
    assert list(contacts(actor)) == ["Foot_L", "Foot_R"]


def test_a_saved_plan_is_marked_for_as_long_as_it_is_in_an_obstacle():
    scene = bx.Scene([VASE])
    times = np.linspace(0, 1, 401)
    inside = 20 * times[bx.clearance(arm(), sweep().at(times), scene=scene) < 0]
    [figure] = figures(sweep(), scene=scene)
    [(first, last, text)] = marks(figure, "violation")
    assert (first, last) == pytest.approx(inside[[0, -1]], abs=0.1)
    assert "runs into vase" in text and text in figure["failure"]
    [figure] = figures(sweep(), scene=scene.moving("vase", (2, 0, 0)))
    assert not marks(figure, "violation") and not figure["failure"]


def test_a_motion_that_cannot_be_checked_says_so():
    [figure] = figures(holed(), scene=bx.Scene([VASE]))
    assert figure["notes"][0].startswith("Not checked.")


def saved_failure(tmp_path, goal, scene=None):
    with pytest.raises(bx.PlanningError) as caught:
        bx.plan(sweep().positions[0], goal, body=arm(), scene=scene)
    caught.value.attempt.write(tmp_path / "attempt.npz")
    return caught.value, bx.read(tmp_path / "attempt.npz")


def test_a_saved_failure_gives_its_own_reason(tmp_path):
    scene = bx.Scene([VASE])  # which lies on the way to the goal
    error, attempt = saved_failure(tmp_path, [0.8, 0.7, 1.5, 9, 0.9, 0], scene)
    assert attempt.failure.reason == "goal_outside_limits"
    unexplained = bx.PlanningError("", attempt=attempt.with_positions(attempt.positions))
    for shown in attempt, unexplained:  # as saved now, and by the first release
        [figure] = figures(shown, scene=scene, body=arm())
        [(first, _, text)] = marks(figure, "violation")
        assert first == 1 and arm().names[3] in text
    assert figures(attempt)[0]["failure"] == str(error)


def test_a_target_out_of_reach_is_drawn_in_red_and_in_view(tmp_path):
    for shown in saved_failure(tmp_path, bx.Position("tool", (3, 1, 2))):
        stage = Stage(shown, {"body": arm()})
        ball, _ = stage.targets(stage.actors[0])
        assert ball.positions.ravel().tolist() == [3, 1, 2] and ball.colours == CULPRIT
        assert (box_round(stage.outline(stage.actors))[1] > (3, 1, 2)).all()


@pytest.mark.parametrize("kind", ["move", "tool path"])
def test_the_place_where_a_longer_job_is_stuck_is_drawn(tmp_path, kind):
    goals = {
        "move": [bx.Move(sweep().positions[5]), bx.Move(bx.Position("tool", (3, 1, 2)))],
        "tool path": bx.ToolPath("tool", [(3, 1, 2)], speed=0.1),
    }
    error, attempt = saved_failure(tmp_path, goals[kind])
    stage = Stage(attempt, {})
    ball, _ = stage.targets(stage.actors[0])
    assert ball.colours == CULPRIT and stage.actors[0].motion.verdict == str(error)
    start, far = sweep().points()[0, arm().tree.index("tool")], np.array([3, 1, 2])
    assert np.cross(ball.positions.ravel() - start, far - start) == pytest.approx(0, abs=1e-3)


def carrying():
    """The arm takes a cube along its sweep twice, and puts it down each time."""
    take, carried = sweep(), []
    hand = arm().tree.frames(take.positions)[:, arm().tree.index("tool")]
    cube = bx.Box((0.02, 0.02, 0.02), position=hand[2, :3, 3] - (0, 0, 0.1), name="cube")
    for first, last in (2, 8), (12, 18):
        grip = np.linalg.solve(hand[first], cube.frame)
        carried.append(Carried(cube, "tool", first / 20, last / 20, grip, hand[last] @ grip))
        cube = cube.at(carried[-1].put, "cube")
    take.carried = tuple(carried)
    return take


def test_a_carried_object_moves_with_the_hand_and_is_no_obstacle(tmp_path):
    carrying().write(tmp_path / "job.npz")
    take, cube = bx.read(tmp_path / "job.npz"), carrying().carried[0].shape
    stage = Stage(take, {"scene": bx.Scene([cube, bx.Sphere(0.1, position=(0, 2, 0), name="b")])})
    [actor] = stage.actors
    assert [solid.name for solid in stage.obstacles(actor)] == ["obstacles/b"]
    # The sweep turns the arm by 0.08 rad a frame about the vertical.
    turns = 0.08 * ((np.arange(21) - 2).clip(0, 6) + (np.arange(21) - 12).clip(0, 6))
    centres = [box_round(actor.moving(np.array([t]))[-1].corners()).mean(0) for t in take.times]
    expected = complex(*cube.position[:2]) * np.exp(1j * turns)
    assert np.array(centres) @ (1, 1j, 0) == pytest.approx(expected, abs=2e-3)
    held = "tool holds cube"
    assert marks(figures(take)[0], "grasp") == [(2, 8, held), (12, 18, held)]


def test_a_carried_objects_own_collision_is_marked_while_it_lasts():
    take = carrying()
    centre = complex(*take.carried[0].shape.position[:2]) * np.exp(0.24j)  # where it is at frame 5
    pin = bx.Sphere(0.02, position=(centre.real, centre.imag, take.carried[0].shape.position[2]))
    [figure] = figures(take, scene=bx.Scene([pin]))
    [(first, last, text)] = marks(figure, "violation")
    assert text.startswith("cube runs into") and 4 < first < 4.6 and 5.4 < last < 6


@pytest.mark.parametrize("change", [{"time": 7.0}, {"reason": "tired"}, {"targets": [["a", [1]]]}])
def test_a_damaged_failure_is_refused(tmp_path, change):
    _, attempt = saved_failure(tmp_path, [9] * 6)
    attempt.failure = replace(attempt.failure, **change)
    attempt.write(tmp_path / "damaged.npz")
    with pytest.raises(bx.FileError, match="stored failure is damaged"):
        bx.read(tmp_path / "damaged.npz")


@pytest.mark.parametrize("drawn", [True, False])
@pytest.mark.parametrize("urdf_too", [True, False])
def test_a_held_box_is_a_box_on_a_whole_robot(tmp_path, drawn, urdf_too):
    robot = arm() if drawn else replace(arm(), visuals=())
    take = bx.Trajectory(sweep().positions, 20, body=robot.holding(BOX, "tool"))
    take.write(tmp_path / "held.npz")
    [actor] = Stage(bx.read(tmp_path / "held.npz"), {"body": robot if urdf_too else None}).actors
    solids = {solid.name: solid for solid in actor.moving(np.zeros(1))}
    assert np.ptp(solids["crate"].surface.vertices, axis=0) == pytest.approx(BOX.size)
    assert "base" in solids and "spheres" not in solids


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "nicegui", None)
    monkeypatch.setattr(webpage, "_modules", webpage._modules.__wrapped__)
    with pytest.raises(bx.MissingExtraError, match=r"\[view\]"):
        bx.view.page(leg(5))
