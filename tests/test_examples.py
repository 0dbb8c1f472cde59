"""Every numbered example runs from an empty folder, and writes what it says it does."""

import re
import runpy
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("[0-9]*.py"))
assert EXAMPLES


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_it_runs(example, tmp_path):
    done = subprocess.run([sys.executable, example], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout
    promised = re.findall(r"\w+\.\w+", done.stdout.partition("Wrote ")[2])
    assert sorted(promised) == sorted(path.name for path in tmp_path.iterdir())


def test_the_panda_s_cycle_is_written(tmp_path, monkeypatch):
    import brachis as bx

    monkeypatch.setattr(sys, "argv", ["", "-o", str(tmp_path / "cycle.npz")])
    scene = runpy.run_path(EXAMPLES[0].with_name("pick_and_place.py"))["scene"]
    cycle = bx.read(tmp_path / "cycle.npz")
    assert cycle.duration <= 3
    assert bx.check(cycle, scene=scene) == []


def test_the_g1_stays_up_and_reaches_its_point(tmp_path, monkeypatch):
    pytest.importorskip("mujoco")
    if not any(distributions(name="example-robot-data")):
        pytest.skip("example-robot-data is not installed")
    monkeypatch.chdir(tmp_path)
    ended = runpy.run_path(EXAMPLES[0].with_name("walk_and_reach.py"))
    assert ended["pelvis"][0] > 1.6 and ended["pelvis"][2] > 0.6
    assert ended["miss"].max() < 0.03
