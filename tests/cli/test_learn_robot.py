import shlex

import numpy as np

import brachis as bx
from brachis.cli.main import main
from tests.planning.arm import GOAL, JOINTS, START, write_arm


def test_an_arm_is_taught_from_logs_with_other_joints_in_another_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_arm(tmp_path)
    along = np.linspace(0, 1, 60)[:, None]
    for index, height in enumerate((0.55, 0.6, 0.65)):
        poses = START + along * (GOAL - START) + height * np.sin(np.pi * along) * np.eye(7)[2]
        logged = np.c_[poses[:, ::-1], along]
        bx.Trajectory(logged, rate=20, names=[*JOINTS[::-1], "finger"]).write(f"{index}.csv")
    assert (
        main(shlex.split("learn 0.csv 1.csv 2.csv --robot arm.urdf --srdf arm.srdf -o m.npz")) == 0
    )
    assert main(shlex.split("plan --model m.npz --start 0.csv:0 --goal 0.csv:-1 -o plan.npz")) == 0
    plan = bx.read("plan.npz")
    assert list(plan.names) == JOINTS
    assert 0.5 < plan.positions[:, 2].max() < 0.7
