import json
import shutil
import signal
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from PIL import Image

import brachis as bx
from brachis.cli.main import main
from brachis.cli.view_inputs import Inputs
from tests.view.samples import EXAMPLES, reaches, reddish, shown_in, sweep


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs `brachis view --json` in a folder with an arm, a problem and a recording."""
    monkeypatch.chdir(tmp_path)
    for name in "arm.urdf", "problem.yaml":
        shutil.copy(EXAMPLES / name, name)
    reaches()[0].write("take.csv")

    def run(line, code=0):
        assert main(["view", *line.split(), "--json"]) == code
        return json.loads(capsys.readouterr().out)

    return run


def test_a_problem_is_planned_or_lends_its_robot(run, tmp_path):
    assert run("problem.yaml -o a.html")["motions"] == ["problem.yaml"]
    sweep().write("sweep.csv")
    assert run(f"{tmp_path}/sweep.csv problem.yaml -o b.html")["motions"] == ["sweep.csv"]
    assert shown_in("b.html")["figures"][0]["solid"]
    both = run("sweep.csv:3-9 problem.yaml --plan --overlay --key sweep.csv:5 -o c.html")
    assert both["motions"] == ["problem.yaml", "sweep.csv:3-9"]


def test_a_failed_plan_shows_where(run, tmp_path):
    problem = (tmp_path / "problem.yaml").read_text()
    (tmp_path / "bad.yaml").write_text(problem.replace("[-0.7, 0.7,", "[0, 0.7,"))
    [reason] = run("bad.yaml -o a.html")["failures"]
    assert "partition" in reason
    assert shown_in("a.html")["figures"][0]["failure"] == reason

    sweep().write("plan.failed.npz")
    [reason] = run("plan.failed.npz problem.yaml --figure still -o a.png")["failures"]
    assert "does not say why" in reason
    assert reddish(Image.open("a.png")).mean() > 0.01


def test_a_goal_out_of_reach_shows_the_start(run, tmp_path):
    problem = (tmp_path / "problem.yaml").read_text().replace("0.45, 0.35", "3, 3")
    (tmp_path / "far.yaml").write_text(problem + "time_limit: 0.2\n")
    assert "reaches" in run("far.yaml -o a.gif")["failures"][0]


@pytest.mark.parametrize(
    "line",
    [
        "model.npz",
        "model.npz --figure components",
        "model.npz take.csv --figure field",
        "take.csv:0-40 take.csv --figure errors",
        "take.csv --figure joints --joint knee",
        "take.csv --poses 2 --trace none",
        "problem.yaml --figure stomp",
        "arm.urdf --figure still",
    ],
)
def test_each_figure_comes_from_one_command(run, line):
    if "model" in line:
        bx.learn(reaches(3)).save("model.npz")
    run(f"{line} -o figure.png")
    assert np.asarray(Image.open("figure.png").convert("L")).std() > 5


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("take.csv -o take.csv", "is an input"),
        ("problem.yaml -o arm.urdf", "is an input"),
        ("take.csv --figure field -o a.png", "needs a model"),
        ("take.csv --figure joints", "-o joints.png"),
        ("take.csv --figure errors -o a.png", "two motions"),
        ("take.csv arm.urdf -o a.png", "has 5 coordinates"),
        ("take.csv --plan -o a.png", "problem file"),
        ("take.csv --joint knee -o a.png", "--joint does nothing"),
        ("take.csv --poses 3 -o a.gif", "--poses does nothing"),
        ("take.csv --figure joints --up z -o a.png", "--up does nothing"),
        ("take.csv --port 0 -o a.png", "--port"),
        ("take.csv --rate 7 -o a.png", "--rate"),
        ("take.csv --skeleton a.asf -o a.png", "AMC"),
        ("take.csv --arg reach=1 -o a.png", "xacro"),
        ("arm.urdf --frame a=b -o a.png", "needs a scene"),
        ("absent.bvh -o a.png", "absent.bvh"),
    ],
)
def test_mistakes_are_explained(run, line, words):
    assert words in run(line, code=2)["error"]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
def test_it_serves_only_the_page_on_the_loopback(run):
    script = (
        "import signal, sys; from brachis.cli.main import main;"
        "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main())"
    )
    command = [sys.executable, "-c", script, "view", "take.csv", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            address = json.loads(server.stdout.readline())["address"]
            assert address.startswith("http://127.0.0.1:")
            opener = build_opener(ProxyHandler({}))
            assert b"<title>take.csv</title>" in opener.open(address).read()
            with pytest.raises(HTTPError, match="404"):
                opener.open(address.rpartition("/")[0] + "/take.csv")
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


def test_a_key_pose_is_matched_by_name(tmp_path):
    bx.Trajectory([[1, 2], [3, 4]], rate=1, names=["a", "b"]).write(tmp_path / "take.csv")
    bx.Trajectory([[6, 5]], names=["b", "a"]).write(tmp_path / "key.csv")
    inputs = Inputs([f"{tmp_path}/take.csv"], [f"{tmp_path}/key.csv"], None, None)
    np.testing.assert_array_equal(inputs.options()["keys"], [[5, 6]])
