import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

import brachis as bx
from brachis.planning import forked
from tests.bodies.robots import write_arm


@pytest.fixture(scope="module")
def problems(tmp_path_factory):
    arm = bx.Robot.from_urdf(*write_arm(tmp_path_factory.mktemp("arm")))
    scene = bx.Scene([bx.Sphere(0.1, position=(0.8, 0, 0), name="ball")])
    common = {"start": "left", "body": arm, "scene": scene}
    listed = [common | {"goal": [-1, seed / 200, 0], "seed": seed} for seed in range(130)]
    listed[3] = common | {"goal": [0, 0, 0]}
    listed[5] = common | {"goal": [-1, 0, 0], "duration": 0.01}
    listed[7] = common | {"gaol": [0, 0, 0]}
    return listed


def assert_as_planned_alone(outcomes, problems):
    for outcome, problem in zip(outcomes, problems, strict=True):
        try:
            alone = bx.plan(**problem).trajectory
        except Exception as error:
            assert (type(outcome), str(outcome)) == (type(error), str(error))
        else:
            np.testing.assert_array_equal(outcome.trajectory.positions, alone.positions)
            np.testing.assert_array_equal(outcome.trajectory.at(0.3), alone.at(0.3))
            assert outcome.trajectory.body is problem["body"]
    assert (outcomes[3].reason, outcomes[3].obstacle) == (bx.Reason.GOAL_IN_COLLISION, "ball")
    assert outcomes[5].attempt.body is problems[5]["body"]


@pytest.mark.parametrize("can_fork", {False, forked.CAN_FORK})
def test_the_answers_are_those_of_a_loop(problems, monkeypatch, can_fork):
    monkeypatch.setattr(forked, "CAN_FORK", can_fork)
    assert_as_planned_alone(bx.plan_many(iter(problems)), problems)
    assert bx.plan_many([]) == []


def test_without_forks_threads_share_the_tasks_and_pass_on_their_errors(monkeypatch):
    monkeypatch.setattr(forked, "CAN_FORK", False)
    monkeypatch.setattr(forked, "cores", lambda: 3)
    together = threading.Barrier(3, timeout=30)

    def task(index, fails=False):
        if index < 3:
            together.wait()
        if fails and threading.current_thread() is not threading.main_thread():
            raise IndexError("from a task")
        return index**2

    assert sorted(forked.on_all_cores(task, 2000)) == [(index, index**2) for index in range(2000)]
    with pytest.raises(IndexError, match="from a task"):
        list(forked.on_all_cores(lambda index: task(index, fails=True), 10))


def test_a_pool_of_threads_gives_the_same(problems):
    with ThreadPoolExecutor(3) as pool:
        assert_as_planned_alone(bx.plan_many(problems, pool), problems)


def test_a_problem_that_cannot_be_sent_fails_alone(problems):
    odd = problems[0] | {"costs": [lambda paths: paths[..., 0] ** 2]}
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        outcomes = bx.plan_many([odd, *problems], pool)
    assert isinstance(outcomes[0], Exception)
    assert "lambda" in str(outcomes[0])
    assert_as_planned_alone(outcomes[1:], problems)


def test_a_script_needs_no_guard_and_may_use_lambdas(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import brachis as bx\nprint('once')\n"
        "problem = dict(start=[0, 0], goal=[1, 1], costs=[lambda paths: paths[..., 0] ** 2])\n"
        "print(sum(isinstance(each, bx.Plan) for each in bx.plan_many([problem] * 6)))\n"
    )
    assert subprocess.check_output([sys.executable, script], text=True).split() == ["once", "6"]


@pytest.mark.skipif(not forked.CAN_FORK or len(os.sched_getaffinity(0)) < 2, reason="needs forks")
def test_forks_share_the_work_and_may_die_or_be_stopped():
    parent = os.getpid()

    def task(index):
        time.sleep(0.01)
        if index > 30 and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return os.getpid()

    results = sorted(forked.on_all_cores(task, 40))
    assert [index for index, _ in results] == list(range(40))
    assert len({process for _, process in results}) > 1
    running = forked.on_all_cores(lambda _: time.sleep(0.01) or os.getpid(), 10_000)
    child = next(process for _, process in running if process != parent)
    running.close()
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)


def test_a_dask_cluster_loses_a_worker_midway(problems):
    distributed = pytest.importorskip("distributed")
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster) as client,
        ThreadPoolExecutor(1) as background,
    ):
        workers, scheduler = client.run(os.getpid), cluster.scheduler
        before = scheduler.n_tasks
        batch = background.submit(bx.plan_many, problems, client.get_executor())
        victim = None
        while victim is None and not batch.done():
            time.sleep(0.001)
            busy = [w for w in list(scheduler.workers.values()) if w.processing]
            victim = busy[0].address if busy and scheduler.n_tasks > before + 10 else None
        os.kill(workers[victim], signal.SIGKILL)
        assert not batch.done()
        assert_as_planned_alone(batch.result(timeout=120), problems)
        assert victim not in scheduler.workers


def test_bad_arguments_are_refused():
    with pytest.raises(bx.InputError, match="Problem 0"):
        bx.plan_many([([0], [1])])
    with pytest.raises(bx.InputError, match="executor"):
        bx.plan_many([], executor=4)


def test_a_plan_keeps_the_joints_that_its_scene_placed(tmp_path):
    arm = bx.Robot.from_urdf(
        write_arm(tmp_path)[0], joints=bx.Robot.from_urdf(write_arm(tmp_path)[0]).names[:2]
    )
    scene = bx.Scene([], joint_values={arm.unplanned_joints[0].name: 0.2})
    problem = {"start": [0, 0], "goal": [0.5, 0], "body": arm, "scene": scene}
    for outcome in bx.plan_many([problem] * 3):
        assert outcome.trajectory.body.unplanned_joints[0].value == 0.2
