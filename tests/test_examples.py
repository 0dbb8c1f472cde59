"""Every numbered example runs from an empty folder, and writes what it says it does."""

import re
import subprocess
import sys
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
