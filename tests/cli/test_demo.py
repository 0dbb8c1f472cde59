import json

import numpy as np
import pytest
from PIL import Image

from brachis.cli.main import main
from brachis.demo import performer, person, reach
from tests.view.samples import reddish


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        assert main(["demo", *words, "--json"]) == 0
        facts = json.loads(capsys.readouterr().out)
        assert reddish(Image.open(facts["output"])).sum() > 1000
        return facts

    return run


def test_the_reach_meets_its_via_pose_and_clears_the_ball(run):
    facts = run()
    assert facts["via_error"] < 1e-9
    assert facts["clearance"] > 0.02 > 0 > facts["clearance_without_cost"]


def test_the_chain_clears_the_disc_upright(run):
    facts = run("chain")
    assert facts["clearance"] > 0
    assert facts["tilt"] < 1e-6


def test_the_figure_that_is_drawn_is_the_one_that_is_checked():
    angles = np.array([person.LOW, reach.VIA, person.HIGH])
    tree = person.SKELETON.tree
    names = ["left_knee", "pelvis", "chest", "left_elbow", "left_hand_end"]
    drawn = tree.positions(person.channels(angles), [tree.index(name) for name in names])
    assert drawn @ (1, 0, 1j) == pytest.approx(person.side_view(angles))


@pytest.mark.parametrize("which", ["character", "trials"])
def test_samples_never_replace_a_user_s_files(which, tmp_path, capsys):
    (own := tmp_path / "own.glb").write_text("mine")
    assert main(["demo", which, "-o", str(own)]) == 2
    assert "exists already" in capsys.readouterr().err and own.read_text() == "mine"


@pytest.mark.parametrize("speed, turning", [(1.2, 0), (2.8, 0), ([0, 1.3, 0], [0, 0.9, -0.9])])
def test_the_performer_s_toes_stay_put_after_each_strike(speed, turning):
    take = performer.perform(6, speed, turning, rate=100)
    for side in performer.SIDES:
        toe = take.points()[:, take.point_names.index(f"{side}Toe")]
        assert toe[:, 1].min() == pytest.approx(0.02)
        strikes = np.ceil(100 * take.events[f"{side} Foot Strike"][:-1]).astype(int)
        assert len(strikes) > 2 and toe[strikes + 20] == pytest.approx(toe[strikes])
