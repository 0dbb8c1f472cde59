import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import brachis

CALLEE = "from brachis.compiled.jit import inner\n@inner\ndef value():\n    return {}\n"
CALLER = """
from brachis.callee import value
from brachis.compiled.jit import kernel
@kernel
def twice():
    return 2 * value()
"""
PROBE = "from brachis.caller import twice; print(twice(), len(twice.stats.cache_hits))"
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    package = tmp_path / "brachis"
    shutil.copytree(Path(brachis.__file__).parent, package, ignore=shutil.ignore_patterns("__py*"))
    (package / "caller.py").write_text(CALLER)
    (package / "callee.py").write_text(CALLEE.format(1))
    return package


def probe(package, first=""):
    """The kernel's result in a new process, and whether it came from the cache."""
    printed = subprocess.check_output(
        [sys.executable, "-B", "-c", first + PROBE], cwd=package.parent
    )
    return tuple(map(int, printed.split()))


def test_a_kernel_is_reused_until_a_file_that_it_imports_changes(package):
    assert [probe(package), probe(package)] == [(2, 0), (2, 1)]
    (package / "callee.py").write_text(CALLEE.format(50))
    assert probe(package) == (100, 0)


def test_a_damaged_entry_is_compiled_again(package):
    probe(package)
    [caller], [callee] = (
        package.glob(f"__pycache__/{name}.*.nbc") for name in ("caller", "callee")
    )
    data = bytearray(caller.read_bytes())
    data[data.index(b"\x7fELF" if sys.platform == "linux" else b"twice") + 70] ^= 0xFF
    caller.write_bytes(data)
    callee.write_bytes(b"")
    assert [probe(package), probe(package)] == [(2, 0), (2, 1)]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size")
def test_a_full_disk_costs_only_time(package):
    assert probe(package, FULL_DISK) == (2, 0)
    assert not list(package.glob("__pycache__/*"))


def test_a_cached_caller_gets_its_callee_compiled_again(package):
    probe(package)
    next(package.glob("__pycache__/callee.*.nbc")).unlink()
    assert probe(package) == (2, 1)
