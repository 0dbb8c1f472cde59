"""The Fermat components paper's experiment: held-out clips, and a motion never recorded."""

from functools import partial

import numpy as np

import brachis as bx
from benchmarks import protocols
from benchmarks.common import result_path, table
from benchmarks.paper_planner import paper_plan
from benchmarks.protocols import STEPS
from brachis.learning.character.anatomy import distances
from brachis.learning.fermat.cost_field import fit_cost_field
from brachis.planning.evaluation import OURS, Evaluation, methods
from brachis.solvers.geodesic.path import least_cost_path
from brachis.view.errors import errors

COMPONENTS = 3  # as in the paper
WIDTHS = (0.05, 0.1, 0.2, 0.4)  # of the median distance between poses
PLOTTED = ("Straight line", "Regress and integrate", "Geodesic on 3 Fermat components", OURS)


def integrator(training):
    """The paper's baseline: kernel regression from pose to velocity, integrated from the start."""
    poses = np.concatenate([clip.positions[::3] for clip in training])
    velocities = np.concatenate([np.gradient(c.positions, c.times, axis=0)[::3] for c in training])
    owners = np.concatenate([np.full(len(c.times[::3]), k) for k, c in enumerate(training)])
    apart = distances(poses, poses)

    def weights(lengths, width):
        kernel = np.exp(-0.5 * (lengths**2 - lengths.min(axis=1, keepdims=True) ** 2) / width**2)
        return kernel / kernel.sum(axis=1, keepdims=True)

    others = np.where(owners[:, None] == owners, np.inf, apart)
    width = min(
        np.median(apart) * np.array(WIDTHS),
        key=lambda width: np.square(weights(others, width) @ velocities - velocities).sum(),
    )

    def integrate(clip):
        path = [clip.positions[:1]]
        for _ in range(STEPS - 1):
            velocity = weights(distances(path[-1], poses), width) @ velocities
            path.append(path[-1] + velocity * clip.duration / (STEPS - 1))
        return clip.body.points(np.concatenate(path))

    return integrate


def on_field(planner, field, clip):
    return clip.body.points(planner(field, *clip.positions[[0, -1]], STEPS))


def geodesic(*arguments):
    return least_cost_path(*arguments).poses


def all_methods(training):
    poses = np.concatenate([clip.positions[::4] for clip in training])
    principal = np.linalg.svd(poses - poses.mean(axis=0), full_matrices=False)[2][:COMPONENTS]
    fermat = fit_cost_field(training, bx.fermat_components(training, COMPONENTS).components)
    return {
        "Regress and integrate": integrator(training),
        "Geodesic on 3 principal components": partial(
            on_field, geodesic, fit_cost_field(training, principal)
        ),
        "The paper's planner (eq. 16)": partial(on_field, paper_plan, fermat),
        "Geodesic on 3 Fermat components": partial(on_field, geodesic, fermat),
    } | methods(bx.learn(training), training, STEPS)


def draw_errors(result, actions):
    """The paper's Fig. 3."""
    panels = {
        action.replace("_", " ").capitalize(): Evaluation(
            {name: result.over_time[name][actions == action] for name in PLOTTED}
        )
        for action in dict.fromkeys(actions)
    }
    errors(panels, "cm").write(path := result_path("exercise_errors.png"))
    return path


def new_motions():
    """The paper's Fig. 4, from each jumping jack's first pose to each side twist's last."""
    rows = protocols.exercise_rows()
    clips = [protocols.clip(row) for row in rows]
    jacks, twists = (
        [k for k, row in enumerate(rows) if row["action"] == action]
        for action in ("jumping_jack", "side_twist")
    )
    recorded = np.concatenate([clip.positions for clip in clips])
    on_markers, on_skeleton = bx.learn(protocols.marker_clips()), bx.learn(clips)
    stretch, beyond, plans = [], [], {}
    for jack in jacks:
        for twist in twists:
            start, goal = (protocols.marker_clips()[k].positions for k in (jack, twist))
            bones = bx.plan(start[0], goal[-1], model=on_markers).trajectory.points()
            bones = bones.reshape(len(bones), 30, 11, 3)
            lengths = np.linalg.norm(bones[:, :, :, None] - bones[:, :, None], axis=-1)
            stretch.append(abs((lengths + 1e-3) / (lengths[0] + 1e-3) - 1).max())
            plan = bx.plan(clips[jack].positions[0], clips[twist].positions[-1], model=on_skeleton)
            angles = plan.trajectory.positions[:, 6:]
            beyond.append(
                np.maximum(recorded.min(0)[6:] - angles, angles - recorded.max(0)[6:]).max()
            )
            plans[jack, twist] = plan.trajectory
    header = ["Plans", "Worst stretch within a bone, %", "Farthest past a recorded range, °"]
    row = [len(plans), 100 * max(stretch), float(np.degrees(max(*beyond, 0)))]
    table("From a jumping jack to a side twist", header, [row])
    shown = {f"Clip {jack} to clip {twist}": plans[jack, twist] for jack, twist in ((0, 7), (1, 8))}
    figures = [result_path(f"exercise_new_motion_{k}.png") for k in range(len(shown))]
    for path, (name, plan) in zip(figures, shown.items(), strict=True):
        bx.view.strip({name: plan}, 9).write(path)
    return figures


def main():
    result = protocols.measure(protocols.markers(), all_methods)
    held_out = sorted(protocols.exercise_rows(), key=lambda row: row["fold"])
    actions = np.array([row["action"] for row in held_out])
    kinds = list(dict.fromkeys(actions))
    rows = [
        [name, each.mean(), *(each[actions == kind].mean() for kind in kinds)]
        for name, each in result.errors.items()
    ]
    header = ["Method", "All", *(kind.replace("_", " ").capitalize() for kind in kinds)]
    table("Exercise markers: RMS error, cm", header, sorted(rows, key=lambda row: -row[1]))
    figures = [draw_errors(result, actions), *new_motions()]
    print("\nFigures:", *figures)


if __name__ == "__main__":
    main()
