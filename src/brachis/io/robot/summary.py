"""What `brachis info` says of a robot: its joints, their limits, and what is checked."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from itertools import combinations
from typing import Any

from brachis.bodies.limits import FIELDS
from brachis.bodies.robot import Robot
from brachis.geometry.link_pairs import REASONS, rigid_bodies
from brachis.kinematics.forward import FIXED, FLOATING, PRISMATIC, REVOLUTE

KINDS = {REVOLUTE: "revolute", PRISMATIC: "prismatic", FLOATING: "floating"}
ASSUMED = "assumed"
WIDTH = 98


def facts(robot: Robot) -> dict[str, Any]:
    """Values that JSON can hold. A limit that does not exist is None."""
    names, bodies = robot.tree.link_names, rigid_bodies(robot.tree)
    solid = sorted(set(robot.sphere_links.tolist()))
    drawn = {part.link for part in robot.visuals}
    return {
        "robot": robot.name,
        "joints": [_joint(robot, at) for at in range(len(robot.names))],
        "unplanned": [
            {"name": joint.name, "value": joint.value, "source": joint.source}
            for joint in robot.unplanned_joints
        ],
        "velocity_scaling": robot.velocity_scaling,
        "acceleration_scaling": robot.acceleration_scaling,
        "states": list(robot.states),
        "links": len(names),
        "spheres": len(robot.sphere_radii),
        "drawn_only": [name for at, name in enumerate(names) if name in drawn and at not in solid],
        "checked_pairs": [[names[a], names[b]] for a, b in robot.collision_pairs.tolist()],
        "partly_checked_pairs": sorted(
            {(robot.solids[a].link, robot.solids[b].link) for a, b in robot.joined}
        ),
        "unchecked_pairs": [
            {"links": [names[a], names[b]], "reason": why}
            for a, b in combinations(solid, 2)
            if (why := "rigid" if bodies[a] == bodies[b] else robot.unchecked.get((a, b)))
        ],
    }


def _joint(robot: Robot, at: int) -> dict[str, Any]:
    links = robot.tree.links
    # Only the first of a floating joint's coordinates is a link's own.
    own = links["kind"][(links["coordinate"] == at) & (links["kind"] != FIXED)].tolist()
    limits = {}
    for kind, key in FIELDS.items():
        value = float(getattr(robot, key)[at])
        source = robot.sources(kind)[at] or ASSUMED
        limits[kind] = {"value": value, "source": source} if math.isfinite(value) else None
    kind = KINDS[own[0] if own else FLOATING]
    endless = kind == "revolute" and not (limits["lower"] or limits["upper"])
    return {"name": robot.names[at], "type": "continuous" if endless else kind, "limits": limits}


def text(facts: dict[str, Any]) -> str:
    """The facts, for a person."""
    lines = [
        f"{facts['file']}: the robot {facts['robot']}, with {len(facts['joints'])} planned "
        f"coordinates, {facts['links']} links and {facts['spheres']} spheres",
        "",
        *_limits(facts["joints"]),
    ]
    if min(scalings := (facts["velocity_scaling"], facts["acceleration_scaling"])) < 1:
        lines.append("Scaling: velocity {:g}, acceleration {:g}".format(*scalings))
    placed = [f"{j['name']}={j['value']:g} ({j['source']})" for j in facts["unplanned"]]
    lines += _paragraph("Not planned", placed)
    lines += _paragraph("States", facts["states"])
    lines += _paragraph("Drawn, but never checked", facts["drawn_only"])
    checked, unchecked = len(facts["checked_pairs"]), facts["unchecked_pairs"]
    lines += ["", f"Pairs of links: {checked} checked, {len(unchecked)} not checked"]
    partly = ["–".join(pair) for pair in facts["partly_checked_pairs"]]
    lines += _paragraph("Checked, apart from the solids that meet at their joint", partly)
    for reason, why in {"rigid": "No planned joint moves one against the other", **REASONS}.items():
        pairs = ["–".join(pair["links"]) for pair in unchecked if pair["reason"] == reason]
        lines += _paragraph(f"{why} ({len(pairs)})", pairs)
    return "\n".join(lines)


def _limits(joints: Sequence[dict[str, Any]]) -> list[str]:
    """A table, with a note's number after each value to say where it came from."""
    kinds = [kind for kind in FIELDS if any(joint["limits"][kind] for joint in joints)]
    notes: dict[str, int] = {}

    def cell(limit: dict[str, Any] | None) -> str:
        if limit is None:
            return "none"
        return f"{limit['value']:.5g} [{notes.setdefault(limit['source'], len(notes) + 1)}]"

    rows = [["joint", "type", *kinds]]
    rows += [[j["name"], j["type"], *(cell(j["limits"][kind]) for kind in kinds)] for j in joints]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return table + [f"[{number}] {source}" for source, number in notes.items()]


def _paragraph(title: str, items: Sequence[str]) -> list[str]:
    if not items:
        return []
    lines = textwrap.wrap(", ".join(items), WIDTH, break_long_words=False, break_on_hyphens=False)
    return ["", f"{title}:", *(f"  {line}" for line in lines)]
