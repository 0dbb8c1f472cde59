"""Hand-guided demonstrations of a Franka arm, each held out and planned from its ends."""

import itertools
from functools import partial

import numpy as np
from movement_primitives.dmp import DMP
from movement_primitives.promp import ProMP

import brachis as bx
from benchmarks import motion_bench, protocols
from benchmarks.common import table
from benchmarks.protocols import STEPS
from brachis.planning.baselines import Baselines, evenly
from brachis.planning.evaluation import OURS, planned

PHASE = np.linspace(0, 1, STEPS)
EVERY = 5  # samples between those for which joint angles are solved
HAND = "panda_hand"
READY = np.array([0.0, -0.785, 0.0, -2.356, 0.0, 1.571, 0.785])


def promp(demonstrations, weights, doubt):
    """Conditioned on both ends, which it trusts to `doubt` metres, and then blended onto them."""
    primitive = ProMP(size := demonstrations.shape[2], weights)
    fits = np.array([primitive.weights(PHASE, each, 1e-6) for each in demonstrations])
    primitive.from_weight_distribution(fits.mean(axis=0), np.cov(fits.T))

    def predict(ends):
        given = primitive
        for phase, end in enumerate(ends):
            given = given.condition_position(end, doubt**2 * np.eye(size), phase)
        return blended(given.mean_trajectory(PHASE), ends)

    return predict


def dmp(demonstrations, weights):
    """Fitted to the mean demonstration."""
    primitive = DMP(
        demonstrations.shape[2], 1.0, 1 / (4 * (STEPS - 1)), weights, int_dt=1 / (4 * (STEPS - 1))
    )
    fine = np.linspace(0, 1, 4 * STEPS - 3)
    primitive.imitate(fine, bx.Trajectory(demonstrations.mean(axis=0), times=PHASE).at(fine))

    def predict(ends):
        primitive.configure(start_y=ends[0], goal_y=ends[1])
        times, path = primitive.open_loop()
        return blended(bx.Trajectory(path, times=times).at(PHASE), ends)

    return predict


def blended(path, ends):
    return path + np.linspace(*(ends - path[[0, -1]]), STEPS)


def peer(fit, training, *settings):
    predict = fit(np.array([evenly(clip, STEPS) for clip in training]), *settings)
    return lambda clip: predict(clip.positions[[0, -1]])[:, None]


def joint_angles(robot, positions):
    """Angles (..., T, 7) that keep the hand on `positions` (..., T, 3), by damped least squares."""
    angles, solved = np.tile(READY, (len(positions), 1)), []
    hand = [robot.tree.index(HAND)]
    for step, targets in enumerate(positions.transpose(1, 0, 2)):
        for _ in range(3 if step else 40):
            jacobians = robot.tree.jacobian(angles, HAND)[:, :3]
            misses = targets - robot.tree.positions(angles, hand)[:, 0]
            inverses = jacobians.mT @ np.linalg.inv(jacobians @ jacobians.mT + 1e-4 * np.eye(3))
            homing = 0.2 * (np.eye(7) - inverses @ jacobians) @ (READY - angles)[..., None]
            angles = angles + (inverses @ misses[..., None] + homing)[..., 0].clip(-0.2, 0.2)
        solved.append(angles)
    return np.stack(solved, axis=1)


def task_errors(task, robot):
    recorded = protocols.demonstrations(task)
    times = np.linspace(0, 10, recorded.shape[1])
    thinned = np.linspace(0, len(times) - 1, len(times) // EVERY).astype(int)
    plain = [bx.Trajectory(each[:, :3], times=times) for each in recorded]
    poses = {id(a): bx.Trajectory(b, times=times) for a, b in zip(plain, recorded, strict=True)}
    angles = joint_angles(robot, recorded[:, thinned, :3])
    joints = {
        id(a): bx.Trajectory(b, times=times[thinned]) for a, b in zip(plain, angles, strict=True)
    }

    def methods_for(training):
        simple = Baselines(training, STEPS, free=False)
        on_poses, on_joints = (
            bx.learn([kind[id(c)] for c in training]) for kind in (poses, joints)
        )
        hand = [robot.tree.index(HAND)]
        return {
            "Straight line": simple.line,
            "Nearest demonstration": simple.nearest,
            "Eased line + regression": simple.regression,
            "Mean demonstration, blended onto the ends": simple.mean,
            **{
                ("ProMP", *settings): peer(promp, training, *settings)
                for settings in itertools.product((12, 25), (0.003, 0.03, 0.3))
            },
            **{("DMP", weights): peer(dmp, training, weights) for weights in (20, 60)},
            f"{OURS}, positions": partial(planned, bx.learn(training), STEPS),
            f"{OURS}, positions and quaternions": lambda c: planned(on_poses, STEPS, poses[id(c)])[
                ..., :3
            ],
            f"{OURS}, joint angles": lambda c: robot.tree.positions(
                planned(on_joints, STEPS, joints[id(c)])[:, 0], hand
            ),
        }

    return protocols.measure(protocols.split(plain, range(len(plain))), methods_for).means


def main():
    robot = motion_bench.robot("panda")
    results = [task_errors(task, robot) for task in protocols.TASKS]
    errors = {name: np.array([result[name] for result in results]) for name in results[0]}
    rows = {name: each for name, each in errors.items() if isinstance(name, str)}
    for kind in ("ProMP", "DMP"):
        # The peers get the best of their settings on the scored clips themselves.
        best = min(
            (name for name in errors if name[0] == kind), key=lambda name: errors[name].mean()
        )
        rows[f"movement_primitives {kind}, {best[1]} weights"] = errors[best]
    listed = sorted(
        ([name, each.mean(), each.max()] for name, each in rows.items()), key=lambda row: -row[1]
    )
    table("Demonstrations: RMS error of the hand, cm", ["Method", "All 81", "Worst task"], listed)


if __name__ == "__main__":
    main()
