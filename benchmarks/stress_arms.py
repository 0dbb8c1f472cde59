"""Random arms, scenes and requests, each with the independent checker's verdict on its plan."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import brachis as bx
from benchmarks import checker, constrained_tasks, motion_bench, passages
from brachis.terms.manifold import ConstraintSet

POSES_A_CELL = 16
# Metres, from docs/scenes.md: a gap at an end that counts as contact, and the overlap then allowed.
IN_CONTACT, RESTING = 2e-6, 1.4e-4
SCATTERED = 0.1  # the share of cells whose poses are drawn anywhere, and may have no way between
EXACT, ON_THE_CURVE = 1e-6, 1e-3  # by which a constraint may be missed: at a moment, and throughout


def _words(values):
    return " ".join(map(repr, np.asarray(values, float).tolist()))


def _geometry(generator, reach, radius, solid):
    """A link's spheres along `reach`; or if `solid`, one box or cylinder."""
    shapes = [f'<sphere radius="{radius}"/>'] * generator.integers(1, 12)
    places = np.linspace(0.3, 1, len(shapes))
    if solid:
        a, b = 2 * radius, generator.uniform(0.02, 0.12)
        kinds = f'<box size="{a} {b} {radius}"/>', f'<cylinder radius="{radius}" length="{b}"/>'
        shapes, places = [kinds[generator.integers(2)]], [0.6]
    return "".join(
        f'<collision><origin xyz="{_words(reach * along)}"/>'
        f"<geometry>{shape}</geometry></collision>"
        for shape, along in zip(shapes, places, strict=True)
    )


def random_robot(generator, folder, solid=False):
    """A tree of 2 to 12 turning and sliding joints, now and then kilometres from the origin."""
    count, base = (
        generator.integers(2, 13),
        generator.normal(size=3) * generator.choice([0, 0, 0, 3000]),
    )
    urdf = ['<link name="world"/><link name="l0"/>']
    urdf += [
        f'<joint name="base" type="fixed"><parent link="world"/><child link="l0"/>'
        f'<origin xyz="{_words(base)}"/></joint>'
    ]
    srdf, reaches = [], {0: np.zeros(3)}
    for link in range(1, count + 1):
        parent = link - 1 if generator.random() < 0.85 else generator.integers(link)
        reach = reaches[link] = generator.normal(size=3) * 0.12
        radius, sliding = generator.choice([0.003, 0.02, 0.05]), generator.random() < 0.15
        limit, axis = 0.3 if sliding else generator.uniform(1.5, 3.2), generator.normal(size=3)
        urdf.append(
            f'<link name="l{link}">{_geometry(generator, reach, radius, solid)}</link>'
            f'<joint name="j{link}" type="{"prismatic" if sliding else "revolute"}">'
            f'<parent link="l{parent}"/><child link="l{link}"/>'
            f'<axis xyz="{_words(axis / np.linalg.norm(axis))}"/>'
            f'<origin xyz="{_words(reaches[parent])}" rpy="{_words(generator.normal(size=3))}"/>'
            f'<limit lower="{-limit}" upper="{limit}" velocity="{generator.uniform(0.3, 3)}"'
            ' effort="1"/></joint>'
        )
        srdf.append(f'<disable_collisions link1="l{parent}" link2="l{link}" reason="Adjacent"/>')
    files = Path(folder) / "robot.urdf", Path(folder) / "robot.srdf"
    for file, parts in zip(files, (urdf, srdf), strict=True):
        file.write_text(f'<robot name="random">{"".join(parts)}</robot>')
    joints = [f"j{link}" for link in range(1, count + 1)]
    judge = checker.Checker(*files, joints)
    poses = generator.uniform(judge.lower, judge.upper, (20, count))
    if judge.colliding(poses, []).sum() > 12:  # it is in its own way too often
        return random_robot(generator, folder, solid)
    return bx.Robot.from_urdf(*files, joints=joints), judge, base


def random_obstacle(generator, base, thin):
    kind = "box" if thin else generator.choice(["box", "sphere", "cylinder", "capsule"])
    a, b, c = generator.uniform(0.02, 0.25, 3)
    sizes = {"box": {"size": (2 * a, 2 * b, 1e-4 if thin else c)}, "sphere": {"radius": a / 2}}
    placed = {
        "position": base + generator.normal(size=3) * 0.35,
        "quaternion_xyzw": generator.normal(size=4),
    }
    return {"type": str(kind), **sizes.get(kind, {"radius": a / 3, "height": 2 * b}), **placed}


class Arm:
    """A random robot, and its judge."""

    def __init__(self, generator, solid=False):
        with tempfile.TemporaryDirectory() as folder:
            self.robot, self.judge, self.base = random_robot(generator, folder, solid)
        self.generator, self.hand = generator, self.robot.tree.link_names[-1]

    def free_poses(self, obstacles, count, margin=0.0):
        """So many, of which some lie exactly on a limit; or fewer, if they are hard to find."""
        lower, upper = self.robot.lower, self.robot.upper
        poses = self.generator.uniform(lower, upper, (4 * count, len(lower)))
        poses[self.generator.random(poses.shape) < 0.03] *= 10
        poses = poses.clip(lower, upper)
        return poses[~self.judge.colliding(poses, obstacles, margin)][:count]

    def wandering(self, start, obstacles, margin):
        """Poses that free straight steps lead to, so that a way between any two is likely."""
        poses, reach, shares = [start], 1.0, np.linspace(0, 1, 48)[:, None]
        for _ in range(4 * POSES_A_CELL):
            aim = self.generator.uniform(1.1 * self.robot.lower, 1.1 * self.robot.upper)
            way = (poses[-1] + reach * shares * (aim - poses[-1])).clip(*self.robot.ranges)
            blocked = self.judge.contact(way, obstacles, margin, 0.0)
            poses += [] if blocked else [way[-1]]
            reach = max(0.7 * reach, 0.05) if blocked else min(1.6 * reach, 1.0)
        return np.array(poses)

    def frames(self, poses):
        """(N, 4, 4) of the hand."""
        return constrained_tasks.link_frames(self.judge, np.atleast_2d(poses), self.hand)


class Cell:
    """An arm in a scene with room for it. Each public method is a kind of request.

    It returns the call to time, which takes `plan`'s other options; and a function that says what
    is wrong with that call's motion, if anything.
    """

    def __init__(self, arm, thin=False):
        self.arm, generator, self.poses = arm, arm.generator, []
        self.margin = generator.choice([0, 0, 0.005])
        while len(self.poses) < 3:
            count = generator.integers(1, 25)
            obstacles = [random_obstacle(generator, arm.base, thin) for _ in range(count)]
            if not len(kept := arm.free_poses([], 4)[:2]):
                continue
            obstacles = [each for each in obstacles if not arm.judge.contact(kept, [each], 0.005)]
            self.obstacles = checker.Solids(obstacles)
            if generator.random() < SCATTERED:
                self.poses = arm.free_poses(self.obstacles, POSES_A_CELL, self.margin)
            else:
                self.poses = arm.wandering(kept[0], self.obstacles, self.margin)
        self.scene = bx.Scene(map(motion_bench.shape, obstacles), self.margin)

    def _picked(self, count=2):
        return self.poses[self.arm.generator.permutation(len(self.poses))[:count]]

    def _request(self, start, goal, *tests, end=None, more=(), then=None, **arguments):
        """`tests` map a motion to whether it is wrong. `end` finds the pose that it must end on."""
        scene = self.scene.adding(*map(motion_bench.shape, more)) if more else self.scene
        arguments = {"body": self.arm.robot, "scene": scene} | arguments
        obstacles = [*self.obstacles, *more] if more else self.obstacles

        def call(**options):
            motion = bx.plan(start, goal, **arguments | options).trajectory
            return then(motion) if then else motion

        def fault(motion):
            first = start.positions[-1] if isinstance(start, bx.Trajectory) else start
            last = end(motion) if end else goal
            judge, ends = self.arm.judge, np.array([first, last])
            found = judge.fault(motion, first, last, obstacles, self.margin)
            near = self.margin + IN_CONTACT, IN_CONTACT
            if found and "touches" in found and judge.contact(ends, obstacles, *near):
                found = judge.contact(
                    checker.sampled(motion)[1], obstacles, self.margin - RESTING, -RESTING
                )
            return found or (any(test(motion) for test in tests) and "it misses a constraint")

        return call, fault

    def _last_ball(self, pose):
        judge = self.arm.judge
        frame = judge.joint_frames(pose[None])[0, judge.carriers[-1]]
        return (frame @ judge.centres[-1])[:3], judge.radii[-1] + self.margin

    def clutter(self):
        return self._request(*self._picked())

    def grazing(self, gaps=(3e-6, 1e-3)):
        """A ball that misses the nearest sphere at either end by a gap in that range."""
        ends, judge, generator = self._picked(), self.arm.judge, self.arm.generator
        start, goal = ends
        centres = np.matvec(judge.joint_frames(ends)[:, judge.carriers, :3], judge.centres)
        while True:
            place = centres[1, -1] + generator.normal(size=3) * 0.1
            room = (np.linalg.norm(centres - place, axis=-1) - judge.radii).min() - self.margin
            if room > 0.01:
                break
        radius = room - np.exp(generator.uniform(*np.log(gaps)))
        ball = {"type": "sphere", "radius": radius, "position": place}
        return self._request(start, goal, more=[ball])

    def shut_in(self):
        """A closed box of thin walls round the goal's last sphere."""
        start, goal = self._picked()
        centre, radius = self._last_ball(goal)
        side = radius + 0.004
        walls = [
            {"type": "box", "size": np.where(offset, 1e-4, 2 * side), "position": centre + offset}
            for offset in np.r_[np.eye(3), -np.eye(3)] * side
        ]
        return self._request(start, goal, more=walls)

    def known_passage(self):
        """The ends of a smooth free path, and balls that each miss its sweep by 0.5 to 2.5 cm."""
        arm, amplitude = self.arm, 1.0
        while True:
            path = passages.smooth_path(arm.generator, arm.robot, amplitude)
            amplitude = 0.95 * amplitude if amplitude > 0.05 else 1.0
            if not arm.judge.contact(path, [], 0.002):
                break
        balls = passages.walled_in(
            arm.generator, arm.robot, path, arm.generator.uniform(0.01, 0.05)
        )
        obstacles = [
            {"type": "sphere", "position": c, "radius": r} for c, r in zip(*balls, strict=True)
        ]
        scene, ends = bx.Scene(map(motion_bench.shape, obstacles)), path[[0, -1]]
        return (
            lambda **options: bx.plan(*ends, body=arm.robot, scene=scene, **options).trajectory,
            lambda motion: arm.judge.fault(motion, *ends, obstacles),
        )

    def via(self):
        (start, goal, via), at = self._picked(3), self.arm.generator.uniform(0.05, 0.95)

        def misses(motion):
            return np.abs(motion.at(at * motion.duration) - via).max() > EXACT

        return self._request(start, goal, misses, constraints=[bx.Via(via, at=at)])

    def upright(self):
        start, goal = self._picked()
        toward = self.arm.frames(start)[0, :3, 2]

        def misses(motion):
            frames = self.arm.frames(checker.sampled(motion)[1])
            return constrained_tasks.tilt(frames, (0, 0, 1), toward) > ON_THE_CURVE

        return self._on_a_manifold(start, goal, misses, bx.Upright(self.arm.hand, toward=toward))

    def on_a_plane(self):
        start, goal = self._picked()
        normal, origin = self.arm.frames(start)[0, :3, 2:].T

        def misses(motion):
            places = self.arm.frames(checker.sampled(motion)[1])[:, :3, 3]
            return np.abs((places - origin) @ normal).max() > ON_THE_CURVE

        return self._on_a_manifold(start, goal, misses, bx.OnPlane(self.arm.hand, normal))

    def function(self):
        start, goal = self._picked()

        def offset(poses):
            return np.sin(poses[..., 0]) + poses[..., 1] - np.sin(start[0]) - start[1]

        def misses(motion):
            return np.abs(offset(checker.sampled(motion)[1])).max() > ON_THE_CURVE

        return self._on_a_manifold(start, goal, misses, bx.Function(offset))

    def _on_a_manifold(self, start, goal, misses, constraint):
        poses = np.array([goal])
        ConstraintSet([constraint], self.arm.robot, start).project(poses, 1)
        return self._request(start, poses[0], misses, constraints=[constraint])

    def link_goal(self):
        start, goal = self._picked()
        place = self.arm.frames(goal)[0, :3, 3]

        def misses(motion):
            return np.abs(self.arm.frames(motion.positions[-1])[0, :3, 3] - place).max() > EXACT

        target = bx.Position(self.arm.hand, place)
        return self._request(start, target, misses, end=lambda motion: motion.positions[-1])

    def several_goals(self):
        start, *goals = self._picked(4)

        def nearest(motion):
            return min(goals, key=lambda goal: np.abs(goal - motion.positions[-1]).max())

        return self._request(start, bx.AnyOf(goals), end=nearest)

    def duration(self):
        start, goal = self._picked()
        least = (np.abs(goal - start) / self.arm.judge.velocities).max()
        seconds = least * self.arm.generator.uniform(1, 6) + 0.5
        return self._request(start, goal, lambda m: m.duration != seconds, duration=seconds)

    def guess(self):
        start, *between, goal = self._picked(4)
        return self._request(start, goal, guess=np.array([start, *between, goal]))

    def cost(self):
        return self._request(*self._picked(), costs=[lambda paths: paths[..., 0] ** 2])

    def stomp_alone(self):
        return self._request(*self._picked(), search=False)

    def retimed(self):
        speed = self.arm.generator.choice([1.0, 0.3])
        return self._request(*self._picked(), then=partial(bx.retime, speed=speed))

    def moving_start(self):
        """A new goal, part of the way through another plan."""
        start, first, goal = self._picked(3)
        before = self._request(start, first)[0](time_limit=0.005)
        before = before[: self.arm.generator.integers(2, len(before))]

        def jumps(motion):
            return np.abs(motion.at(0.0, 1) - before.at(before.times[-1], 1)).max() > EXACT

        return self._request(before, goal, jumps)
