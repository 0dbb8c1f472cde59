"""Few spheres that cover a surface, and stick out from it by little.

A wall of points is built at a small distance outside the surface. Every centre inside it gives a
candidate: the largest sphere that stays within the wall. A set cover picks among the candidates,
and an exact test of the triangles either confirms the cover or adds the points that it missed.
Nothing here needs a mesh to be closed or consistently wound.
"""

from __future__ import annotations

from functools import cached_property
from itertools import product

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from brachis.arrays import Array
from brachis.geometry.set_cover import SetCover
from brachis.geometry.surface import distances_to, reaches, surface_points, thinned

# The wall's distance in metres. Gaps between its points and the final growth add under a tenth.
USUAL_ALLOWANCE = 0.009
SMALL_PART_ALLOWANCE = 0.004
HOLLOW_SHARE = 0.1
HOLLOW_VOLUME = 0.04**3
MOST_CELLS = 400_000
MOST_CANDIDATES = 6000
MOST_TARGETS = 5000
ROUNDS = 25
PATCHING_ROUNDS = 10
SWAPS = 400


class Surface:
    """Triangles (F, 3, 3), and how far spheres may stick out from them.

    The allowance is smaller for a part under 9 cm across, and larger for a very bulky one.
    """

    def __init__(self, triangles: Array) -> None:
        self.triangles = np.ascontiguousarray(triangles)
        extents = np.ptp(triangles, axis=(0, 1))
        across = float(np.linalg.norm(extents))
        self.allowance = min(max(across / 10, SMALL_PART_ALLOWANCE), USUAL_ALLOWANCE)
        while np.prod(extents / (0.6 * self.allowance) + 8) > MOST_CELLS:
            self.allowance *= 1.05

    @cached_property
    def points(self) -> Array:
        return surface_points(self.triangles, self.allowance / 3)

    @cached_property
    def probes(self) -> Array:
        """A sparser set of `points`."""
        return self.points[thinned(self.points, 0.6 * self.allowance)]

    @cached_property
    def nearest(self) -> KDTree:
        return KDTree(self.points)

    def spheres(self, allowances: Array | None = None, fill: bool = True) -> Array:
        """Centres and radii (S, 4).

        `allowances` (N,) brings the wall closer at some `points`. With `fill`, the inside of an
        open shell counts as solid, which saves thousands of spheres on a humanoid's covers.
        """
        step, low, high = 0.6 * self.allowance, self.points.min(axis=0), self.points.max(axis=0)
        axes = [np.arange(-half, half + 1) * step for half in np.ceil((high - low) / 2 / step) + 3]
        centres = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1) + (low + high) / 2
        nearest, inside = self.nearest, _enclosed(centres, self.nearest, self.allowance)
        hollow = _hollow(inside)
        if fill and hollow.sum() > max(HOLLOW_SHARE * inside.sum(), HOLLOW_VOLUME / step**3):
            nearest = KDTree(np.r_[self.points, centres[hollow]])
            inside = _enclosed(centres, nearest, self.allowance)
        local = np.full(nearest.n, self.allowance)
        if allowances is not None:
            local[: len(allowances)] = allowances
        wall = _wall(centres, inside, nearest, self.allowance, local)
        candidates = _candidates(wall, centres, inside, step)
        core = centres[::3, ::3, ::3][ndimage.binary_erosion(inside, iterations=4)[::3, ::3, ::3]]
        core = core[distances_to(core, wall) > 1.5 * self.allowance]
        return self._cover(candidates, wall, core)

    def _cover(self, candidates: Array, wall: Array, core: Array) -> Array:
        """Few of the candidates that hold all the triangles, and the `core` points inside them."""
        slack = self.allowance / 25
        solid = np.r_[self.triangles, np.repeat(core[:, None], 3, axis=1)]
        targets = _at_most(np.r_[self.points, core], MOST_TARGETS, 0.7 * self.allowance)
        cover = SetCover(_holds(candidates, targets, slack))
        for attempt in range(ROUNDS + PATCHING_ROUNDS):
            if len(bare := targets[cover.bare()]):
                extra = np.c_[bare, np.maximum(distances_to(bare, wall), 3 * slack)]
                candidates = np.r_[candidates, extra]
                cover.add_sets(_holds(extra, targets, slack))
            spheres = candidates[cover.solve(SWAPS if attempt < ROUNDS else 0)]
            radii, gaps = reaches(solid, spheres, slack)
            if not len(gaps):
                break
            gaps = _at_most(gaps, MOST_TARGETS // 10, self.allowance / 2)
            targets = np.r_[targets, gaps]
            cover.add_elements(_holds(candidates, gaps, slack))
        # The last term outweighs rounding, so that the cover holds in any frame.
        return np.c_[spheres[:, :3], radii + 1e-9][radii >= 0]


def _enclosed(centres: Array, nearest: KDTree, allowance: float) -> Array:
    """Which of a grid's `centres` (X, Y, Z, 3) a ball of that radius cannot reach from outside."""
    regions = ndimage.label(np.isinf(nearest.query(centres, distance_upper_bound=allowance)[0]))[0]
    return regions != regions[0, 0, 0]


def _hollow(inside: Array) -> Array:
    """The free cells that are walled in on at least four of their six sides, as in a tube."""
    walls = np.zeros(inside.shape, int)
    for axis in range(3):
        walls += np.logical_or.accumulate(inside, axis)
        walls += np.flip(np.logical_or.accumulate(np.flip(inside, axis), axis), axis)
    return (walls >= 4) & ~inside


def _wall(centres: Array, inside: Array, nearest: KDTree, allowance: float, local: Array) -> Array:
    """Points (N, 3) outside the surface, each at the `local` allowance of its nearest point."""
    wall = centres[ndimage.binary_dilation(inside) & ~ndimage.binary_erosion(inside)]
    # A point pushed off one face and then off the next lands in the crease between them.
    for _ in range(2):
        away, feet = nearest.query(wall)
        outward = (wall - nearest.data[feet]) / away[:, None]
        wall = nearest.data[feet] + allowance * outward
    return (nearest.data[feet] + local[feet, None] * outward)[away > 0.7 * allowance]


def _candidates(wall: Array, centres: Array, inside: Array, step: float) -> Array:
    """Spheres (C, 4) within the wall that no neighbour's sphere nearly contains."""
    radii = np.zeros(inside.shape)
    radii[inside] = distances_to(centres[inside], wall)
    moves = np.array(list(product((-1, 0, 1), repeat=3)))
    cost = 0.8 * step * np.linalg.norm(moves, axis=1)
    ridge = inside & (radii >= ndimage.grey_dilation(radii, structure=-cost.reshape(3, 3, 3)))
    spheres = np.c_[centres[ridge], radii[ridge]]
    spheres = _at_most(spheres[np.argsort(-spheres[:, 3])], MOST_CANDIDATES, step / 2)
    # Grid points miss the ridge by up to half a step, which would waste much of the allowance.
    for length, move in product((step / 3, step / 8), np.r_[np.eye(3), -np.eye(3)]):
        moved = spheres[:, :3] + length * move
        reach = distances_to(moved, wall)
        better = reach > spheres[:, 3] + 0.6 * length
        spheres[better] = np.c_[moved, reach][better]
    return spheres


def _at_most(rows: Array, count: int, spacing: float) -> Array:
    """Rows that begin with x, y and z, thinned to `spacing` or as much more as `count` needs."""
    while len(kept := thinned(rows[:, :3], spacing)) > count:
        spacing *= 1.15
    return rows[kept]


def _holds(spheres: Array, points: Array, spare: float) -> Array:
    """(S, N), whether each sphere holds each point with room to spare."""
    centres, offsets = spheres[:, :3] - points[0], points - points[0]
    excess = (centres**2).sum(axis=1) - np.maximum(spheres[:, 3] - spare, 0) ** 2
    left = np.c_[-2 * centres, np.ones(len(centres)), excess].astype(np.float32)
    right = np.c_[offsets, (offsets**2).sum(axis=1), np.ones(len(points))].astype(np.float32)
    return left @ right.T < 0
