import subprocess
import sys

import pytest

import brachis as bx
from brachis.files import atomic

WRITER = """
import sys, time
from brachis.files import atomic
with atomic(sys.argv[1]) as scratch:
    scratch.write_text("half")
    print("writing", flush=True)
    time.sleep(60)
"""


def test_a_kill_during_a_write_leaves_the_old_file_whole(tmp_path):
    file = tmp_path / "take.csv"
    file.write_text("old")
    with subprocess.Popen([sys.executable, "-c", WRITER, file], stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline().strip() == b"writing"
        writer.kill()
    assert file.read_text() == "old"


def test_a_failed_write_leaves_nothing_and_names_the_file(tmp_path):
    with (
        pytest.raises(bx.FileError, match=r"take\.csv"),
        atomic(tmp_path / "no" / "take.csv") as scratch,
    ):
        scratch.write_text("new")
    with pytest.raises(ZeroDivisionError), atomic(tmp_path / "take.csv") as scratch:
        scratch.write_text(str(scratch.write_text("half") / 0))
    assert list(tmp_path.iterdir()) == []
