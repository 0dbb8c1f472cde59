"""Stock URDFs from example-robot-data: how well spheres fit them, and how fast they load."""

import os
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

import brachis as bx
from benchmarks.common import table, timed

SHARE = Path(sysconfig.get_path("purelib")) / "cmeel.prefix" / "share"
STOCK = SHARE / "example-robot-data" / "robots"
FILES = {
    "Panda": ("panda_description/urdf/panda.urdf", "panda_description/srdf/panda.srdf"),
    "UR5": ("ur_description/urdf/ur5_robot.urdf", "ur_description/srdf/ur5.srdf"),
    "Romeo": ("romeo_description/urdf/romeo.urdf", "romeo_description/srdf/romeo.srdf"),
    "G1": ("g1_description/urdf/g1_29dof_rev_1_0.urdf", None),
}


def files(name):
    """A robot's URDF and SRDF."""
    return [file and STOCK / file for file in FILES[name]]


def meshes(urdf):
    """Each link's collision geometry as triangles (F, 3, 3), read by Pinocchio and coal."""
    import coal
    import pinocchio as pin
    import trimesh

    model, found = pin.buildModelFromUrdf(str(urdf)), {}
    geometry = pin.buildGeomFromUrdf(model, str(urdf), pin.COLLISION, package_dirs=[str(SHARE)])
    for part in geometry.geometryObjects:
        solid, link = part.geometry, model.frames[part.parentFrame]
        if isinstance(solid, coal.Box):
            corners = trimesh.creation.box(2 * solid.halfSide).triangles
        else:
            faces = [
                [solid.tri_indices(face)[k] for k in range(3)] for face in range(solid.num_tris)
            ]
            corners = solid.vertices()[faces]
        place = link.placement.actInv(part.placement)
        found.setdefault(link.name, []).append(corners @ place.rotation.T + place.translation)
    return {name: np.concatenate(parts) for name, parts in found.items()}


def spheres_of(robot, link):
    """Centres (S, 3) and radii (S,)."""
    own = robot.sphere_links == robot.tree.index(link)
    return robot.sphere_centres[own], robot.sphere_radii[own]


def exposure(triangles, centres, radii, count=20_000):
    """How far the worst of the corners, and of random points on the triangles, lies outside."""
    random = np.random.default_rng(0)
    picked = triangles[random.integers(len(triangles), size=count)]
    inner = np.einsum("nk,nkd->nd", random.dirichlet(np.ones(3), count), picked)
    points = np.r_[triangles.reshape(-1, 3), inner]
    return (np.linalg.norm(points[:, None] - centres, axis=2) - radii).min(axis=1).max()


def overshoot(triangles, centres, radii, directions=100):
    """How far the worst of random points on the spheres lies outside the solid."""
    import trimesh

    rays = np.random.default_rng(0).normal(size=(len(radii), directions, 3))
    rays *= radii[:, None, None] / np.linalg.norm(rays, axis=2, keepdims=True)
    points = (centres[:, None] + rays).reshape(-1, 3)
    points = points[(np.linalg.norm(points[:, None] - centres, axis=2) > radii - 1e-9).all(axis=1)]
    mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles))
    distances = trimesh.proximity.closest_point(mesh, points)[1]
    for index in np.argsort(-distances):
        # The winding number tells inside from outside, even where parts of a mesh overlap.
        a, b, c = np.moveaxis(triangles - points[index], 1, 0)
        a, b, c = (corner / np.linalg.norm(corner, axis=1, keepdims=True) for corner in (a, b, c))
        angles = np.arctan2(np.vecdot(a, np.cross(b, c)), 1 + (a * b + b * c + c * a).sum(axis=1))
        if abs(angles.sum()) < np.pi:
            return distances[index]
    return 0.0


def main():
    rows = []
    with tempfile.TemporaryDirectory() as cache:
        os.environ["BRACHIS_CACHE"] = cache
        bx.Robot.planar_chain(2).holding(bx.Box((0.1, 0.1, 0.1)), "tip").points(np.zeros(2))
        for name in FILES:
            robot, first = timed(bx.Robot.from_urdf, *files(name))
            again = timed(bx.Robot.from_urdf, *files(name))[1]
            row = [name, len(robot.sphere_radii), len(robot.collision_pairs), first, again * 1e3]
            if name in ("Panda", "UR5"):
                links = [
                    (solid, *spheres_of(robot, link))
                    for link, solid in meshes(files(name)[0]).items()
                ]
                row.append("yes" if all(exposure(*link) <= 1e-7 for link in links) else "no")
                row.append(float(max(overshoot(*link, 300) for link in links)) * 1e3)
            rows.append([*row, "", ""][:7])
    header = [
        "Robot",
        "Spheres",
        "Link pairs",
        "First load, s",
        "Cached, ms",
        "Covered",
        "Overshoot, mm",
    ]
    table("Stock robots", header, rows)


if __name__ == "__main__":
    main()
