import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
AFTERWARD = """
import gc, runpy, sys
from pathlib import Path
from brachis.cli.main import main
from brachis.compiled.linking import Linked

def signatures():
    kernels = [each for each in gc.get_objects() if isinstance(each, Linked)]
    return {(k.py_func.__qualname__, str(each)) for k in kernels for each in k.signatures}

assert not main(["compile"])
before, folder = signatures(), Path(sys.argv.pop())
for example in [*folder.glob("0[1-6]*.py"), folder / "pick_and_place.py"]:
    runpy.run_path(example, run_name="__main__")
assert not main(["plan", str(folder / "problem.yaml"), "--retime", "-o", "motion.json"])
assert not main(["demo"])
assert len(before) > 100
assert not (late := signatures() - before), sorted(name for name, _ in late)
"""


def test_no_example_compiles_or_loads_a_kernel_after_brachis_compile(tmp_path):
    command = [sys.executable, "-c", AFTERWARD, EXAMPLES]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_converting_markers_does_not_load_the_compiler(tmp_path):
    code = """
import sys, numpy as np, brachis as bx
from brachis.cli.main import main
bx.Trajectory(np.ones((3, 2, 3)), 100).write("take.c3d")
assert not (main(["info", "take.c3d"]) or main(["convert", "take.c3d", "-o", "take.trc"]))
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
