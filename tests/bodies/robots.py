"""Small robots for tests, written as text."""

import numpy as np

LIMIT = '<limit lower="-2" upper="2" velocity="1.5" effort="10"/>'


def link(name, *solids, extra=""):
    """`solids` are pairs of a position and a geometry's element."""
    parts = [
        f'<collision><origin xyz="{at}"/><geometry>{solid}</geometry></collision>'
        for at, solid in solids
    ]
    return f'<link name="{name}">{"".join(parts)}{extra}</link>'


def ball(radius, at="0 0 0"):
    return at, f'<sphere radius="{radius}"/>'


def box(size, at="0 0 0"):
    return at, f'<box size="{size}"/>'


def joint(
    name, parent, child, kind="revolute", xyz="0 0 0", rpy="0 0 0", axis="0 0 1", extra=LIMIT
):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>{extra}</joint>'
    )


def write(path, *elements):
    path.write_text('<robot name="test">\n' + "\n".join(elements) + "\n</robot>\n")
    return path


def write_arm(folder):
    """A three-joint arm in the xy-plane, of links 0.3 m long, with its SRDF."""
    beads = [ball(0.04, f"{x:.2f} 0 0") for x in np.arange(0.05, 0.3, 0.05)]
    urdf = write(
        folder / "arm.urdf",
        link("base", ball(0.06)),
        *(link(name, *beads) for name in ("upper", "fore", "hand")),
        link("tool"),
        joint("shoulder", "base", "upper"),
        joint("elbow", "upper", "fore", xyz="0.3 0 0", extra=LIMIT.replace("2", "2.9")),
        joint("wrist", "fore", "hand", xyz="0.3 0 0", extra=LIMIT.replace("2", "2.9")),
        joint("flange", "hand", "tool", "fixed", xyz="0.3 0 0"),
    )
    neighbours = [("base", "upper"), ("upper", "fore"), ("fore", "hand")]
    srdf = write(
        folder / "arm.srdf",
        '<group name="arm"><chain base_link="base" tip_link="tool"/></group>',
        '<group name="wrist"><link name="hand"/></group>',
        '<group name="outer"><group name="wrist"/><joint name="elbow"/></group>',
        '<group_state name="left" group="arm"><joint name="shoulder" value="1.2"/>',
        '<joint name="elbow" value="0.1"/><joint name="wrist" value="0"/></group_state>',
        *(f'<disable_collisions link1="{a}" link2="{b}"/>' for a, b in neighbours),
    )
    return urdf, srdf
