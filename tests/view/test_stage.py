"""What is put where, whichever way it is then drawn."""

from dataclasses import replace

import numpy as np
import pytest

import brachis as bx
from brachis.view.palette import CULPRIT
from brachis.view.raster import Camera, axes_toward
from brachis.view.solids import balls, box_round, obstacle, rods
from brachis.view.stage import Stage
from tests.view.samples import VASE, arm, bluish, failure, figure, holed, leg, reddish, sweep


def red(solids):
    return [one.name for one in solids if np.equal(one.colours, CULPRIT).all(axis=-1).any()]


@pytest.mark.parametrize("roll", [0, 1, 2])
def test_a_performer_stands_upright_whichever_axis_is_up(roll):
    points = figure().points()
    [actor] = Stage(bx.Trajectory(np.roll(points, roll, axis=-1), 60), {}).actors
    assert actor.points()[-1, :, 2] == pytest.approx(points[-1, :, 2])


def test_up_can_be_stated_and_a_robot_has_z_up():
    assert Stage(sweep(), {}).actors[0].turn == pytest.approx(np.eye(3))
    assert Stage(sweep(), {"up": "y"}).actors[0].turn @ (0, 1, 0) == pytest.approx([0, 0, 1])


def test_real_takes_stand_as_tall_as_people(data):
    takes = [bx.read(data / "cmu" / name)[:50] for name in ("07_01.amc", "135_02.c3d", "01_01.bvh")]
    for actor in Stage(takes, {}).actors:
        assert 1.2 < np.ptp(actor.points()[0, :, 2]) < 2.1


def test_a_lone_leg_stands_upright_before_and_after_a_fill():
    for actor in Stage([holed(), leg()], {}).actors:
        assert actor.turn[2].tolist() == [0, 0, 1]


@pytest.mark.filterwarnings("ignore::brachis.BrachisWarning")
def test_two_players_far_apart_stand_upright(data):
    take = bx.read(data / "formats/c3d/kinematics_tennis_serve_2players.c3d")
    assert Stage(take, {}).actors[0].turn[2].tolist() == [0, 0, 1]


def test_motions_stand_apart_unless_overlaid():
    stage = Stage([sweep(), sweep()], {"scene": bx.Scene([VASE])})
    right = axes_toward(stage.azimuth, 0)[0]
    first, second = (stage.outline([actor]) @ right for actor in stage.actors)
    assert first.max() < second.min()
    first, second = Stage([sweep(), sweep()], {"overlay": True}).actors
    assert first.points() == pytest.approx(second.points())


def test_a_links_shape_follows_its_frame():
    [actor] = Stage(sweep(), {}).actors
    [wrist] = [solid for solid in actor.moving(np.array([0.5])) if solid.name == "wrist"]
    # The forearm leans 2.2 rad from the vertical, and the wrist is its last 0.18 m.
    elbow = np.array([0.42 * np.sin(0.7), 0, 0.24 + 0.42 * np.cos(0.7)])
    middle = elbow + 0.29 * np.array([np.sin(2.2), 0, np.cos(2.2)])
    assert box_round(wrist.corners()).mean(axis=0) == pytest.approx(middle, abs=2e-3)


def test_collision_shapes_or_else_spheres_stand_in_for_a_missing_mesh():
    lost = replace(arm().visuals[0], kind="mesh", size=(1, 1, 1), file="package://gone/base.stl")
    robot = replace(arm(), visuals=(lost, *arm().visuals[1:]))
    assert Stage(sweep(), {"body": robot}).actors[0].moving(np.zeros(1))[-1].name == "base"
    stage = Stage(sweep(), {"body": replace(robot, solids=(lost, *arm().solids[1:]))})
    spheres = stage.actors[0].moving(np.zeros(1))[-1]
    assert spheres.positions.shape[1] == (arm().sphere_links == arm().tree.index("base")).sum()
    assert "gone/base.stl" in stage.notes[0]


def test_a_failure_marks_its_link_obstacle_and_pose():
    stage = Stage(failure(), {"scene": bx.Scene([VASE, bx.Sphere(0.1, position=(0, 1, 0))])})
    solids = stage.setting(stage.actors[0])
    assert red(solids) == ["where it fails/wrist", "obstacles/vase"]
    [wrist] = [solid for solid in solids if solid.name == "where it fails/wrist"]
    assert wrist.positions[0, 0, 1] == pytest.approx(0, abs=1e-9)


def test_a_bad_via_pose_is_shown_itself():
    attempt = bx.Trajectory(sweep().positions[[0, -1]], body=arm())
    [actor] = Stage(bx.PlanningError("", joint="elbow", time=0.3, attempt=attempt), {}).actors
    forearm = next(solid for solid in actor.failure() if red([solid]))
    assert forearm.positions[0, 0] == pytest.approx(
        attempt.points()[1, arm().tree.index("forearm")]
    )


@pytest.mark.parametrize(
    ("shape", "extents"),
    [
        (bx.Box((1, 2, 3), quaternion_xyzw=(0, 0, 1, 1), position=(1, 0, 0)), (2, 1, 3)),
        (bx.Sphere(0.5, position=(1, 0, 0)), (1, 1, 1)),
        (bx.Cylinder(0.5, 2, position=(1, 0, 0)), (1, 1, 2)),
        (bx.Capsule(0.5, 2, position=(1, 0, 0)), (1, 1, 3)),
        (bx.Mesh([(-1, -1, -1), (1, 1, 1), (0, 1, 0)], [(0, 1, 2)], position=(1, 0, 0)), (2, 2, 2)),
        (bx.PointCloud([(0, 0, -1), (0, 0, 1)], 0.1, position=(1, 0, 0)), (0.2, 0.2, 2.2)),
        (bx.Plane((1, 0, 0), position=(1, 5, 5)), (0, 1.6, 1.6)),
    ],
)
def test_every_kind_of_obstacle_has_its_size_and_place(shape, extents):
    low, high = box_round(obstacle("", shape, CULPRIT, np.zeros(3), 1.0).corners())
    assert high - low == pytest.approx(extents, abs=0.02)
    assert (low + high) / 2 == pytest.approx([1, 0, 0], abs=0.02)


def test_many_coordinates_keep_their_distances_in_three():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(20, 3)))[0]
    helix = np.c_[np.cos(t := np.linspace(0, 9, 240)), np.sin(t), t]
    stage = Stage(helix @ turn.T, {})
    points = stage.actors[0].points()[:, 0]
    assert np.linalg.norm(points - points[0], axis=1) == pytest.approx(
        np.linalg.norm(helix - helix[0], axis=1)
    )
    assert "20 coordinates" in stage.notes[0]
    assert stage.duration < 10  # untimed poses do not play a second apart


def test_gaps_are_hidden_and_filled_markers_stand_out():
    take = figure().as_markers()
    holed = take.points().copy()
    holed[:, 3] = holed[0] = np.nan
    [actor] = Stage(take.with_positions(holed), {}).actors
    shown = actor.moving(np.array([0, 1.0]))[0].scales.any(axis=-1)
    assert shown.sum(axis=1).tolist() == [0, len(take.point_names) - 1]
    [actor] = Stage(take.with_positions(take.positions, np.isnan(holed)), {}).actors
    assert actor.moving(np.ones(1))[-1].scales.any(axis=-1).nonzero()[1].tolist() == [3]


def test_the_image_has_true_areas_and_hides_what_is_behind():
    camera = Camera(np.eye(3), np.array([(-1, -1, 0), (1, 1, 0)]), 0, (200, 200))
    ball = balls("", np.array([[(0.5, 0.5, 0.0)]]), 0.4, (255, 0, 0))
    bar = rods("", np.array([[(-1, 0.5, -1.0)]]), np.array([[(1, 0.5, -1.0)]]), 0.1, (0, 0, 255))
    for order in [ball, bar], [bar, ball]:
        image = camera.image(order, None)
        rows, columns = reddish(image).nonzero()
        assert len(rows) == pytest.approx(np.pi * 40**2, rel=0.04)
        assert (rows.mean(), columns.mean()) == pytest.approx((50, 150), abs=1)
        assert bluish(image).sum() == pytest.approx(20 * (200 - 80), rel=0.1)


@pytest.mark.parametrize(
    ("motions", "options", "words"),
    [
        ("walk.c3d", {}, "bx.read"),
        ([], {}, "no motion"),
        (np.full((3, 2), np.nan), {}, "only gaps"),
        (bx.PlanningError("Out of reach."), {}, "Out of reach"),
        (np.eye(3), {"up": "w"}, "x, y or z"),
        (np.eye(3), {"obstacles": None}, "scene"),
        (np.eye(3), {"scene": [VASE]}, "bx.Scene"),
        (np.eye(3), {"traces": ["hand"]}, "position"),
        (np.eye(3), {"keys": np.eye(2)}, r"\(K, 3\)"),
        (np.eye(3), {"body": bx.Markers("ab")}, "has 3 coordinates"),
    ],
)
def test_bad_requests_are_explained(motions, options, words):
    with pytest.raises(bx.InputError, match=words):
        bx.view.still(motions, **options)
