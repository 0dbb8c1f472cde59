"""Humanoids: the time to plan a walk, a step over a bar and a jump, and an independent check."""

import numpy as np

import brachis as bx
from benchmarks.common import median_seconds, table, timed
from benchmarks.humanoid_cases import (
    HUMANOIDS,
    loaded,
    measured,
    motions,
    planned,
    upright,
    walking,
)

# Figures of the judge, with their headings and factors.
CHECKED = {
    "slip": ("Slip, mm", 1000),
    "sink": ("Below the floor, mm", 1000),
    "collisions": ("Collisions", 1),
    "margin": ("ZMP margin, mm", 1000),
    "effort": ("Effort, %", 100),
    "speed": ("Speed, %", 100),
}
FLIGHT = {
    "rise": ("Rise of the centre of mass, cm", 100),
    "clearance": ("Soles, cm", 100),
    "stray": ("From a parabola, mm", 1000),
    "spin": ("Change of angular momentum, kg m²/s", 1),
}


def cells(figures, columns):
    return [float(figures[key] * factor) for key, (_, factor) in columns.items()]


def headings(columns):
    return [heading for heading, _ in columns.values()]


def the_three_motions():
    checked, flights, played = [], [], []
    for name in HUMANOIDS:
        for motion, (steps, obstacles) in motions(name).items():
            seconds = median_seconds(lambda task=(name, steps, obstacles): planned(*task), 3)
            schedule, plan = planned(name, steps, obstacles)
            spacing = 0.003 if motion == "jump" else 0.013
            figures = measured(name, schedule, plan.trajectory, obstacles, spacing=spacing)
            checked.append([name, motion, schedule.duration, seconds, *cells(figures, CHECKED)])
            if motion == "jump":
                flights.append([name, steps[0].swing, *cells(figures, FLIGHT)])
            log = bx.simulate(plan.trajectory, bx.Scene(obstacles))
            off = np.linalg.norm(log.positions[-1, :3] - schedule.goal[:3])
            played.append([name, motion, "yes" if upright(log) else "no", 100 * off])
    header = ["Robot", "Motion", "Lasts, s", "Planned in, s", *headings(CHECKED)]
    table("Planned, and checked with Pinocchio and coal", header, checked)
    table("In flight", ["Robot", "Flight, s", *headings(FLIGHT)], flights)
    table("Played in MuJoCo", ["Robot", "Motion", "Stays up", "Ends from the goal, cm"], played)


def longer_walks():
    rows = []
    for count in (8, 24, 80):
        (schedule, _), seconds = timed(
            planned, "G1", walking(loaded("G1")[1], [0.15] * (count - 1))
        )
        rows.append([count, schedule.duration, seconds])
    table("Longer walks of the G1", ["Steps", "Lasts, s", "Planned in, s"], rows)


def main():
    the_three_motions()
    longer_walks()


if __name__ == "__main__":
    main()
