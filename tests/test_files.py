"""Every writer keeps the old file, and says so, when it cannot write the whole of the new one."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager, redirect_stdout, suppress
from functools import cache, partial
from io import StringIO
from pathlib import Path

import numpy as np
import pytest

import brachis as bx
from brachis.cli.info import info
from brachis.files import atomic
from brachis.io.dispatch import MODULES
from brachis.view.sheet import FORMATS, sheet
from tests.io.samples import TEXTS

resource = pytest.importorskip("resource")

STORED = Path(__file__).parent / "stored"
NOBODY = 65534
WRITER = """
import sys, time
from brachis.files import atomic
with atomic(sys.argv[1]) as stream:
    stream.write(b"half")
    stream.flush()
    print("writing", flush=True)
    time.sleep(60)
"""


@cache
def take():
    with tempfile.TemporaryDirectory() as folder:
        for name in "take.asf", "take.amc":
            Path(folder, name).write_text(TEXTS[name])
        return bx.read(Path(folder, "take.amc"))


def describe(path):
    with redirect_stdout(StringIO()):
        info(str(STORED / "plan-1.npz"), output=path)


WRITERS = {
    **{f"take{suffix}": lambda path: take().write(path) for suffix in MODULES if suffix != ".fbx"},
    **{f"figure{suffix}": lambda path: sheet(1, 1).write(path) for suffix in FORMATS},
    "model.npz": lambda path: bx.Model.load(STORED / "model-1.npz").save(path),
    "page.html": lambda path: bx.view.Page("<p>motion</p>").write(path),
    "film.gif": lambda path: bx.view.gif(take(), path),
    "facts.json": describe,
}


@contextmanager
def room_for(size):
    """A limit on a file's size stands in for a full disk. Python ignores its signal."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_or_a_read_only_file_keeps_the_old_file(tmp_path, name):
    write = partial(WRITERS[name], tmp_path / name)
    write()
    size = (tmp_path / name).stat().st_size
    (tmp_path / name).write_text("old")
    before = contents(tmp_path)
    for room in 0, size // 2, size - 1:
        with pytest.raises(bx.FileError, match=name), room_for(room):
            write()
        assert contents(tmp_path) == before
    (tmp_path / name).chmod(0o444)
    with pytest.raises(bx.FileError, match="read-only"):
        write()
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["bag", "take.amc"])
def test_an_output_of_several_files_leaves_none_on_a_full_disk(tmp_path, name):
    long = bx.Trajectory(np.tile(take().positions, (100, 1)), 120, body=take().body)
    with pytest.raises(bx.FileError, match=name), room_for(2 * len(TEXTS["take.asf"])):
        long.write(tmp_path / name)
    assert contents(tmp_path) == {}


def test_a_link_and_private_permissions_are_kept(tmp_path):
    file, link = tmp_path / "private.csv", tmp_path / "link.csv"
    file.touch(0o600)
    link.symlink_to(file)
    with suppress(PermissionError):
        os.chown(file, NOBODY, NOBODY)
    owner = file.stat().st_uid
    with atomic(link) as stream:
        assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}
        stream.write(b"new")
    assert link.is_symlink()
    assert (file.read_text(), file.stat().st_uid) == ("new", owner)


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe.csv")
    with pytest.raises(bx.FileError, match="a pipe"):
        take().write(tmp_path / "pipe.csv")
    assert (tmp_path / "pipe.csv").is_fifo()


def test_a_kill_during_a_write_leaves_the_old_file_whole(tmp_path):
    file = tmp_path / "take.csv"
    file.write_text("old")
    with subprocess.Popen([sys.executable, "-c", WRITER, file], stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline().strip() == b"writing"
        writer.kill()
    assert file.read_text() == "old"


def test_a_failed_write_leaves_nothing_and_names_the_file(tmp_path):
    with pytest.raises(bx.FileError, match=r"take\.csv"), atomic(tmp_path / "no" / "take.csv"):
        pass
    with pytest.raises(ZeroDivisionError), atomic(tmp_path / "take.csv") as stream:
        stream.write(b"%d" % (stream.write(b"half") / 0))
    assert contents(tmp_path) == {}
