"""A scene that includes the floor which a character stands on."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.collision.point_distances import point_distances
from brachis.collision.scene import Scene
from brachis.compiled.lanes import WIDTH
from brachis.geometry.shapes import Plane
from brachis.learning.character.rig import ancestry
from brachis.learning.spaces.characters import SkeletonCharacter
from brachis.learning.travel.gait import Gait
from brachis.learning.travel.terrain import Terrain
from brachis.terms.character.points import Figure

LEVEL = 0.999  # the cosine of a plane's tilt, from which it may be the floor
CARPET = 0.01  # statures above the lowest point of a standing foot that a floor may reach


def standing_on(scene: Scene, space: SkeletonCharacter, figure: Figure) -> Scene:
    """`scene`, in which the legs may touch the floor. A term of its own keeps them above that."""
    if not (floors := _floors(scene, space, figure)):
        return scene
    tree, links = space.body.tree, space.body.point_links
    above = ancestry(tree.links["parent"])
    lowest = links[space.rig.joints[space.feet.points[space.feet.points < len(space.rig.joints)]]]
    lowest = np.r_[lowest, links[space.rig.owners[_sites(space)]]]
    legs = (above[lowest].any(axis=0) & ~above[lowest].all(axis=0)) | above[:, lowest].any(axis=1)
    names = [tree.link_names[link] for link in links[np.take(legs, links)]]
    return scene.adding(allowed=[(name, floor) for name in names for floor in floors])


def terrain_of(
    scene: Scene | None, space: SkeletonCharacter, figure: Figure, gait: Gait, pose: Array
) -> Terrain | None:
    """What is in the way in `scene`: all but the floor, and what any part of the body may touch."""
    if scene is None:
        return None
    body, size = space.body, 1 / float(np.linalg.norm(figure.axes[0]))
    fleshed = {body.tree.link_names[link] for link in body.spheres.links}
    passable = {
        name
        for name in scene.names
        if all((link, name) in scene.allowed or (name, link) in scene.allowed for link in fleshed)
    }
    scene = scene.without(*passable.union(_floors(scene, space, figure)))
    if not scene.shapes:
        return None

    def distances(points: Array, reach: float) -> Array:
        world = (points + np.array([0, 0, figure.level])) @ (figure.axes * size**2)
        return point_distances(scene.obstacles, world, reach * size) / size

    frames, spheres = body.tree.frames(pose)[body.spheres.links, :3], body.spheres
    centres = figure.seen(np.matvec(frames[..., :3], spheres.centres) + frames[..., 3])
    crown = (centres[:, 2] + spheres.radii / size).max()
    return Terrain(distances, gait, crown - figure.points(pose)[:, 2].max())


def _sites(space: SkeletonCharacter) -> Array:
    points = space.feet.points - len(space.rig.joints)
    return points[points >= 0]


def _floors(scene: Scene, space: SkeletonCharacter, figure: Figure) -> list[str]:
    """The names of the obstacles that lie wholly under standing feet."""
    feet, count = space.feet, len(scene.shapes)
    if not len(feet.points) or not count:
        return []
    boxes = scene.obstacles.boxes.reshape(-1, 6, WIDTH).mT.reshape(-1, 2, 3)[:count]
    margin = scene.margin * float(np.linalg.norm(figure.axes[0]))
    tops = figure.seen(boxes)[..., 2].max(axis=1) - margin
    for index, shape in enumerate(scene.shapes):
        if (
            isinstance(shape, Plane)
            and space.upright[2] @ shape.frame[:3, :3] @ shape.normal > LEVEL
        ):
            tops[index] = figure.seen(shape.frame[:3, 3])[2]
    joints = feet.standing[feet.points < len(space.rig.joints)]  # a site may be made up
    under = tops < (joints if len(joints) else feet.standing).min() / feet.height + CARPET
    others = {name for name, low in zip(scene.names, under, strict=True) if not low}
    return sorted(set(scene.names) - others)
