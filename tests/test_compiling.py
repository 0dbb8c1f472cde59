import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
AFTERWARD = """
import gc, importlib.util, pkgutil, runpy, sys
from pathlib import Path
import brachis
from brachis.cli.main import main
from brachis.compiled.linking import Linked

for module in pkgutil.walk_packages(brachis.__path__, "brachis."):
    if "compiled.jit import" in Path(importlib.util.find_spec(module.name).origin).read_text():
        importlib.import_module(module.name)
kernels = [each for each in gc.get_objects() if type(each) is Linked]

def signatures():
    return {(k.py_func.__qualname__, str(each)) for k in kernels for each in k.signatures}

assert not main(["compile"])
assert not (missed := [k.py_func.__qualname__ for k in kernels if not k.signatures]), missed
before, folder = signatures(), Path(sys.argv.pop())
sys.path.append(str(folder.parent))
from benchmarks import stress
list(stress.one_round(1))
for example in [*folder.glob("0[1-6]*.py"), folder / "pick_and_place.py"]:
    runpy.run_path(example, run_name="__main__")
assert not main(["plan", str(folder / "problem.yaml"), "--retime", "-o", "motion.json"])
assert not main(["demo"])
assert len(before) > 100
assert not (late := signatures() - before), sorted(name for name, _ in late)
"""


def test_brachis_compile_reaches_every_kernel_and_no_later_call_compiles_or_loads_one(tmp_path):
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
