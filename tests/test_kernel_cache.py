import shutil
import subprocess
import sys
from pathlib import Path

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


def test_a_kernel_is_reused_until_a_file_that_it_imports_changes(tmp_path):
    package = tmp_path / "brachis"
    shutil.copytree(Path(brachis.__file__).parent, package, ignore=shutil.ignore_patterns("__py*"))
    (package / "caller.py").write_text(CALLER)
    printed = []
    for value in (1, 1, 50):
        (package / "callee.py").write_text(CALLEE.format(value))
        printed.append(subprocess.check_output([sys.executable, "-c", PROBE], cwd=tmp_path).split())
    assert printed == [[b"2", b"0"], [b"2", b"1"], [b"100", b"0"]]
