import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import brachis as bx
from brachis.bodies.stored import body_from_json, body_to_json

PLACE = {"position": (0.1, -0.2, 0.3), "quaternion_xyzw": Rotation.random(rng=0).as_quat()}
CONE = trimesh.creation.cone(0.1, 0.3)


@pytest.mark.parametrize(
    ("shape", "solid"),
    [
        (bx.Box((0.1, 0.2, 0.3), **PLACE), trimesh.creation.box((0.1, 0.2, 0.3))),
        (bx.Sphere(0.1, **PLACE), trimesh.creation.icosphere(5, 0.1)),
        (bx.Cylinder(0.1, 0.3, **PLACE), trimesh.creation.cylinder(0.1, 0.3, sections=200)),
        (bx.Capsule(0.1, 0.3, **PLACE), trimesh.creation.capsule(0.3, 0.1, count=(100, 100))),
        (bx.Mesh(CONE.vertices, CONE.faces, **PLACE), CONE),
    ],
)
def test_a_held_mass_fills_its_shape(shape, solid):
    robot = bx.Robot.planar_chain(2).holding(shape, "tip", mass=3.0)
    robot, solid = body_from_json(body_to_json(robot)), solid.copy().apply_transform(shape.frame)
    assert (robot.masses[-1], robot.held) == (3.0, ("held",))
    np.testing.assert_allclose(robot.mass_centres[-1], solid.center_mass, atol=1e-4)
    np.testing.assert_allclose(robot.inertias[-1], 3 * solid.moment_inertia / solid.mass, atol=5e-5)


def test_a_negative_mass_is_refused():
    with pytest.raises(bx.InputError, match="mass"):
        bx.Robot.planar_chain(2).holding(bx.Sphere(0.1), "tip", mass=-1)
