"""A character has a body: it steps over, ducks under or walks round, or the plan fails."""

import numpy as np
import pytest

import brachis as bx
from brachis.bodies.turn_angles import turn_angles, turned_to
from brachis.planning.character.choice import character_task
from brachis.planning.problem import Run, checked_problem
from brachis.spline import Path
from tests.travel import walker
from tests.travel.walker import BODY, as_a_game_rig, bone_clearance, planted, sampled, standing

OBSTACLES = {
    "kerb": bx.Box((8, 0.25, 0.25), position=(0, 0.125, 2)),
    "beam": bx.Box((8, 0.2, 0.2), position=(0, 1.52, 2)),
    "pillar": bx.Box((0.5, 3, 0.5), position=(0.05, 1.5, 2)),
    "platform": bx.Box((2, 0.2, 1.2), position=(0, 0.1, 2)),
}


@pytest.mark.parametrize("name", OBSTACLES)
def test_it_goes_over_under_or_round(model, name):
    box = OBSTACLES[name]
    scene = bx.Scene([box, bx.Plane((0, 1, 0))], margin=0.02)
    motion = bx.plan(standing(), standing(z=4), model=model, scene=scene).trajectory
    assert bone_clearance(motion, box) > 0.04 and planted(motion) > 0.85
    aside = abs(sampled(motion)[:, 0]).max()
    assert aside < 0.3 if name in ("kerb", "beam") else aside > box.size[0] / 2


def test_walls_all_round_are_the_reason(model):
    walls = [bx.Box((3, 2.5, 0.1), position=(0, 1.25, z)) for z in (-1, 1)]
    walls += [bx.Box((0.1, 2.5, 3), position=(x, 1.25, 0)) for x in (-1, 1)]
    with pytest.raises(bx.PlanningError, match="no way") as caught:
        bx.plan(standing(), standing(z=4), model=model, scene=bx.Scene(walls))
    assert caught.value.reason == bx.Reason.UNREACHABLE


def test_a_game_rig_in_centimetres_keeps_its_bones_and_its_root():
    model = bx.learn([as_a_game_rig(take) for take in walker.walks()])
    ends = as_a_game_rig(bx.Trajectory([standing(), standing(z=4)], body=BODY)).positions
    box = bx.Box((800, 25, 25), position=(0, 12.5, 200))
    motion = bx.plan(*ends, model=model, scene=bx.Scene([box])).trajectory
    assert bone_clearance(motion, box) > 2
    own = np.isin(motion.names, BODY.names)
    assert np.ptp(motion.positions[:, ~own], axis=0).max() < 1e-3


def test_a_shin_cannot_pass_through_a_ball_that_its_joints_miss():
    first, last = standing(z=-0.6), standing(z=0.6)
    ball = bx.Box((0.04, 0.04, 0.04), position=(0.1, 0.28, 0))
    motion = bx.plan(first, last, body=BODY, scene=bx.Scene([ball])).trajectory
    assert bone_clearance(bx.plan(first, last, body=BODY).trajectory, ball) < 0.005
    assert bone_clearance(motion, ball) > 0.025


def test_flesh_is_of_a_person_s_build_in_any_unit():
    game = as_a_game_rig(walker.walking()[:2]).body
    assert np.allclose(game.spheres.radii, 100 * BODY.spheres.radii)
    radii = {
        name: BODY.spheres.radii[BODY.spheres.links == BODY.tree.index(name)].max()
        for name in ("Hips", "Head", "LeftLeg", "LeftKnee", "LeftElbow")
    }
    assert 0.15 > radii["Hips"] > radii["LeftLeg"] > radii["LeftKnee"] > radii["LeftElbow"] > 0.03
    assert 0.08 < radii["Head"] < 0.12


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("Hips_Yposition", -0.1, "under the floor"),
        ("Chest_Xrotation", 2.5, "Chest turns"),
        ("Hips_Xposition", 0.4, "skates"),
    ],
)
def test_the_verifier_refuses_what_sinks_contorts_or_skates(model, name, change, words):
    options = dict.fromkeys(("guess", "steps", "variation")) | {"constraints": [], "costs": []}
    scene = bx.Scene([bx.Sphere(0.1, position=(5, 5, 5))])
    problem = checked_problem(
        standing(), standing(), model, BODY, scene, duration=1.0, search=True, **options
    )
    poses = np.tile(standing(), (31, 1))
    terms = character_task(problem, Run(0, 10)).terms()
    assert not any(term.check(Path.through(poses)) for term in terms)
    poses[:, BODY.names.index(name)] += change * np.sin(np.linspace(0, np.pi, 31)) ** 2
    found = [term.check(Path.through(poses)) for term in terms]
    assert any(words in violation.message for violation in found if violation)


def test_turn_angles_are_rotation_vectors_and_can_be_undone():
    from scipy.spatial.transform import Rotation

    middle, *poses = np.random.default_rng(0).uniform(-3, 3, (6, len(BODY.names)))
    angles = turn_angles(BODY, np.array(poses), middle)
    first, *others = (Rotation.from_euler("ZXY", each[3:6]) for each in (middle, *poses))
    expected = np.array([(first.inv() * other).as_rotvec() for other in others])
    assert np.allclose(angles[:, 3:6], expected[:, [2, 0, 1]])
    assert np.allclose(turned_to(BODY, np.array(poses), middle, angles), poses)
