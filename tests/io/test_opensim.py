"""OpenSim's two readers open what we write, with the same values."""

import json
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.io.samples import MOT, ORIENTATIONS, OSIM, TRC, walk

pytestmark = [
    pytest.mark.skipif(not find_spec("opensim"), reason="the opensim package is not installed"),
    pytest.mark.filterwarnings("ignore::brachis.BrachisWarning"),
]

# In its own process, since it brings its own copies of libraries that other oracles load.
READER = """
import json, sys, opensim
opensim.Logger.setLevelString("off")
found = {}
for name in sys.argv[1:]:
    if name.endswith(".osim"):
        model = opensim.Model(name)
        model.initSystem()
        found = {c.getName(): c.getMotionType() == c.Rotational for c in model.getCoordinateSet()}
        continue
    if name.endswith(".trc") or "Vec3" in name:
        table = opensim.TimeSeriesTableVec3(name).flatten()
    elif "Quaternion" in name:
        table = opensim.TimeSeriesTableQuaternion(name).flatten()
    else:
        table = opensim.TimeSeriesTable(name)
    rows = zip(table.getIndependentColumn(), table.getMatrix().to_numpy().tolist())
    storage = opensim.Storage(name)
    states = map(storage.getStateVector, range(storage.getSize()))
    found[name] = {
        "table": [[time, *row] for time, row in rows],
        "storage": [[s.getTime(), *map(s.getData().get, range(s.getSize()))] for s in states],
        "labels": storage.getColumnLabels().getSize(),
        "degrees": storage.isInDegrees(),
    }
open("found.json", "w").write(json.dumps(found))
"""
DEGREES, CENTIMETRES = [180 / np.pi, 1, 180 / np.pi], 100
SIMM = MOT.replace("version=1\nnRows=3\nnColumns=4\ninDegrees=yes", "datarows 9\ndatacolumns 4")
# Files that OpenSim itself may refuse, and what our values are multiplied by in them.
INPUTS = {
    "gap.mot": (MOT, DEGREES),
    "spaces.sto": (MOT.replace("\t", " ").replace("time", "Time"), DEGREES),
    "spreadsheet.mot": ("2024\n" + MOT.replace("\t", ";").replace(".", ","), DEGREES),
    "empty rows.mot": (MOT.replace("\n", "\n\t\t\n").replace(" NaN", ""), DEGREES),
    "simm.mot": (SIMM.replace("NaN", "1"), DEGREES),
    "repeated.sto": (MOT.replace("0.43", "0.41"), DEGREES),
    "Quaternion.sto": (ORIENTATIONS, 1),
    "Vec3.sto": ("DataType=Vec3\nendheader\ntime\ttoe\n0\t1,2,3\n1\tNaN,NaN,NaN\n", 1),
    "unnamed.trc": (TRC, CENTIMETRES),
    "spreadsheet.trc": ("Trial\n" + TRC.replace("\t", ";").replace(".", ","), CENTIMETRES),
    "old.trc": (TRC.replace("\tOrigNumFrames", "").replace("\t900", ""), CENTIMETRES),
}


def opened(folder, names):
    subprocess.run([sys.executable, "-c", READER, *names], cwd=folder, check=True)
    return json.loads((folder / "found.json").read_text())


def test_opensim_opens_what_we_write(folder, read_text):
    written = {}
    for name, (text, scale) in INPUTS.items():
        take = read_text(name, text)
        for label, one in {"all": take, "last": take[-1:], "stepped": take[::2]}.items():
            written[f"{label} {name}"] = one, scale
    for seed in range(8):
        take = walk(seed, frames=1 + seed, markers=1 + seed % 3, gaps=seed > 0)
        take.positions[-1, -3:] = np.nan if seed % 2 else 1
        take.positions[0, 0] = np.nan if seed == 4 else take.positions[0, 0]
        for suffix, scale in ("trc", 1000), ("mot", 1), ("sto", 1):
            written[f"{seed}.{suffix}"] = take, scale
    for name, (take, _) in written.items():
        take.write(folder / name)
    for name, found in opened(folder, written).items():
        take, scale = written[name]
        assert name.endswith(".trc") or found["degrees"] == (scale == DEGREES), name
        for rows in np.array(found["table"]), np.array(found["storage"]):
            assert found["labels"] == rows.shape[1], name
            assert_allclose(rows[:, 0], take.times, atol=5e-4, err_msg=name)
            values = rows[:, 1 : 1 + len(take.names)]
            assert_allclose(values, take.positions * scale, rtol=1e-12, err_msg=name)


def test_a_model_has_the_angles_that_opensim_says(folder, read_text):
    (folder / "crane.osim").write_text(OSIM)
    turning = opened(folder, ["crane.osim"])
    text = f"inDegrees=yes\nendheader\ntime {' '.join(turning)}\n0{' 180' * len(turning)}\n"
    take = read_text("a.mot", text, skeleton=folder / "crane.osim")
    assert len(turning) == 6
    assert_allclose(take.positions[0], np.where(list(turning.values()), np.pi, 180))
