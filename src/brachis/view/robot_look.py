"""What a robot looks like."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.errors import FileError
from brachis.geometry.solids import Geometry
from brachis.view.looks import Look
from brachis.view.palette import WHITE, Colour, mixed
from brachis.view.parts import Balls, Part, Rigid
from brachis.view.solids import surface_of


class RobotLook(Look):
    """The URDF's visual shapes. A link that lacks them has its collision shapes, or its spheres."""

    def __init__(self, robot: Robot, poses: Array) -> None:
        super().__init__(robot, poses)
        self.robot = robot
        corners, unread = _triangles(robot.visuals)
        colliding = {self.names[link] for link in robot.sphere_links}
        bare = colliding - {part.link for part in robot.visuals}
        # In a robot that is drawn, a link with only collision shapes is padding round another.
        lacking = {*unread, *(bare if 2 * len(bare) >= len(colliding) else ())}
        shaped = lacking & {part.link for part in robot.solids if part.kind != "sphere"}
        stand_ins, lost = _triangles(part for part in robot.solids if part.link in shaped)
        for key, triangles in stand_ins.items():
            corners[key] += triangles
        self.surfaces = {key: surface_of(np.concatenate(parts)) for key, parts in corners.items()}
        as_spheres = [robot.tree.index(link) for link in {*(lacking - shaped), *lost}]
        self.spheres = np.isin(robot.sphere_links, as_spheres)
        if unread:
            reason = next(iter(unread.values()))
            self.notes = (f"Collision shapes stand in for missing meshes. {reason}",)

    def parts(self, poses: Array, colour: Colour) -> list[Part]:
        robot, frames = self.robot, self.robot.tree.frames(poses)[:, :, :3]
        # Neighbouring links differ in shade, so that the joints can be seen.
        shades = [mixed(colour, WHITE, 0.25), mixed(colour, WHITE, 0.7)]
        parts: list[Part] = []
        for index, ((link, rgba), surface) in enumerate(self.surfaces.items()):
            shade = shades[index % 2]
            if rgba:
                red, green, blue = (round(255 * min(max(value, 0), 1)) for value in rgba[:3])
                shade = mixed(shade, (red, green, blue), 0.45)
            parts.append(Rigid(link, shade, surface, frames[:, robot.tree.index(link)]))
        if self.spheres.any():
            links = robot.sphere_links[self.spheres]
            local = np.c_[robot.sphere_centres[self.spheres], np.ones(len(links))]
            centres = np.einsum("tnij,nj->tni", frames[:, links], local)
            radii = robot.sphere_radii[self.spheres].clip(min=0.007 * self.size)
            parts.append(Balls("spheres", [self.names[at] for at in links], colour, centres, radii))
        return parts or self._sticks(poses, robot.edges, self.size / 60, colour, colour)


def _triangles(shapes: Iterable[Geometry]) -> tuple[dict[tuple, list[Array]], dict[str, str]]:
    """Triangles (F, 3, 3) by link and colour; and by link, why any could not be read."""
    corners, unread = defaultdict(list), {}
    for shape in shapes:
        try:
            triangles = shape.triangles()
        except FileError as error:
            unread[shape.link] = str(error)
        else:
            corners[shape.link, tuple(shape.rgba or ())].append(triangles)
    return corners, unread
