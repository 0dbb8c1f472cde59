import numpy as np
import pytest

import brachis as bx
from brachis.bodies.dynamics import GRAVITY, mass_table
from brachis.bodies.soles import outline, patch
from brachis.terms.legged.forces import LEVER, Carried, loads

pin = pytest.importorskip("pinocchio")

JOINTS = [
    ("revolute", 0, "0 0.6 0.8"),
    ("prismatic", 1, "1 0 0"),
    ("fixed", 2, "1 0 0"),
    ("revolute", 3, "0 1 0"),
    ("revolute", 0, "0 0 1"),
]


@pytest.fixture(scope="module")
def urdf(tmp_path_factory):
    """A branching tree with every kind of joint, and frames and inertias at odd angles."""
    random, parts = np.random.default_rng(0), []

    def origin():
        xyz, rpy = (" ".join(map(str, random.uniform(-0.4, 0.4, 3))) for _ in range(2))
        return f'<origin xyz="{xyz}" rpy="{rpy}"/>'

    for index in range(len(JOINTS) + 1):
        parts.append(
            f'<link name="l{index}"><inertial>{origin()}<mass value="{1 + index}"/>'
            '<inertia ixx="0.2" iyy="0.3" izz="0.4" ixy="0.01" ixz="0.02" iyz="0.03"/></inertial>'
            '<collision><origin xyz="0 0 -0.1"/><geometry><sphere radius="0.01"/></geometry>'
            "</collision></link>"
        )
    for index, (kind, parent, axis) in enumerate(JOINTS, 1):
        parts.append(
            f'<joint name="j{index}" type="{kind}">{origin()}<parent link="l{parent}"/>'
            f'<child link="l{index}"/><axis xyz="{axis}"/>'
            '<limit lower="-2" upper="2" effort="9" velocity="9"/></joint>'
        )
    path = tmp_path_factory.mktemp("tree") / "tree.urdf"
    path.write_text(f'<robot name="tree">{"".join(parts)}</robot>')
    return path


@pytest.mark.parametrize("shares", [(0.0, 0.0), (1.0, 0.0), (0.3, 0.9)])
def test_the_loads_satisfy_pinocchios_equations_of_motion(urdf, shares):
    robot = bx.Robot.from_urdf(urdf, floating=True)
    model = pin.buildModelFromUrdf(str(urdf), pin.JointModelFreeFlyer())
    data, size, weight = model.createData(), len(robot.names), GRAVITY * robot.masses.sum()
    assert tuple(model.names)[2:] == robot.names[7:]
    # The quaternion is not of unit length, and its length changes.
    state = np.random.default_rng(1).normal(size=(4, size + 6))
    before, pose, after = (
        robot.normalised((state[0] + h * state[1] + h * h / 2 * state[2])[:size])
        for h in (-1e-4, 0, 1e-4)
    )
    back, ahead = (pin.difference(model, pose, other) / 1e-4 for other in (before, after))
    needed = pin.rnea(model, data, pose, (ahead - back) / 2, (ahead + back) / 1e-4).copy()

    carriers = np.array([robot.tree.index(link) for link in ("l4", "l5")])
    soles = robot.tree.frames(pose)[None, carriers]
    carried = Carried(
        robot.tree.links, mass_table(robot), weight, carriers, soles, np.array([shares])
    )
    values = loads(carried, state[None], 0)[0][0]
    wrenches = values[:18].reshape(3, 6) * weight * np.repeat([1, LEVER], 3)
    supplied = np.r_[np.zeros(6), values[18 + 7 :]]
    for link, wrench in zip(("l4", "l5"), wrenches, strict=False):
        supplied += wrench @ pin.computeFrameJacobian(model, data, pose, model.getFrameId(link))
    centre = pin.SE3(np.eye(3), pin.centerOfMass(model, data, pose))
    supplied[:6] += pin.XYZQUATToSE3(pose[:7]).actInv(centre.act(pin.Force(wrenches[2]))).vector
    assert np.allclose(supplied, needed, atol=2e-3)
    assert [wrench.any() for wrench in wrenches] == [*map(bool, shares), not any(shares)]


def test_an_outline_takes_in_the_links_that_are_fixed_to_it(urdf):
    robot = bx.Robot.from_urdf(urdf, floating=True)
    frames = robot.tree.frames(np.eye(len(robot.names))[6])
    other = np.linalg.solve(frames[robot.tree.index("l3")], frames[robot.tree.index("l2")])
    expected = [[*(other @ (0, 0, -0.1, 1))[:3], 0.01], [0, 0, -0.1, 0.01]]
    assert np.allclose(outline(robot, "l3"), expected)


@pytest.mark.parametrize(
    ("corners", "centre", "half"),
    [
        ([(0, 0), (4, 0), (4, 2), (0, 2)], (2, 1), (2, 1)),
        ([(-2, 0), (0, 1), (2, 0), (0, -1)], (0, 0), (1, 0.5)),
        ([(0, 1), (3, 1)], (1.5, 1), (1.5, 0)),
        ([(1, 2)], (1, 2), (0, 0)),
    ],
)
def test_a_patch_is_the_largest_rectangle_in_the_underside(corners, centre, half):
    balls = np.array([*((x, y, -0.5, 0.25) for x, y in corners), (9, 9, -0.7, 0)])
    frame, found = patch(balls, np.array([0, 0, 1.0]))
    assert np.allclose(frame[:3, 3], (*centre, -0.75), atol=0.05)
    assert np.allclose(found, half, atol=0.05)
