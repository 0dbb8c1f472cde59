"""Normal equations with a band some hundreds wide, by Cholesky's method in lanes.

A matrix is the tiles (B, W, WIDTH) of its lower half. Tile b has the sixteen rows from 16·b on,
and the W columns that end with those. LAPACK's `dpbsv` takes three times as long on a humanoid's.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, kernel, lean
from brachis.compiled.lanes import WIDTH, Lanes, in_lanes, load, store, summed, where

Four: TypeAlias = tuple[Lanes, Lanes, Lanes, Lanes]
PANEL = 8  # columns at once, whose sums fill half the registers of AVX-512


def new_tiles(size: int, bandwidth: int) -> Array:
    """Zeros, for `size` unknowns of which no equation spans more than `bandwidth`."""
    return np.zeros((-(-size // WIDTH), (-(-bandwidth // WIDTH) + 1) * WIDTH, WIDTH))


@kernel
def add_rows(tiles: Array, starts: Array, columns: Array, entries: Array, signs: Array) -> None:
    """Add sign · aaᵀ for each row a of a CSR matrix, whose columns rise."""
    reach = tiles.shape[1] - WIDTH
    dense, blocks = np.zeros((len(tiles), WIDTH)), np.empty(len(tiles), np.int64)
    for row in range(len(signs)):
        count, end = 0, starts[row + 1] if signs[row] else 0
        for i in range(starts[row], end):
            block = columns[i] // WIDTH
            dense[block, columns[i] % WIDTH] = entries[i] * signs[row]
            if count == 0 or blocks[count - 1] != block:
                blocks[count], count = block, count + 1
        for at in range(count):
            block = blocks[at]
            tile, lanes = tiles[block], load(dense, block)
            for i in range(starts[row], end):
                column = columns[i] - block * WIDTH + reach
                if column >= reach + WIDTH:
                    break
                store(tile, column, load(tile, column) + lanes * entries[i])
            store(dense, block, where(0, lanes, 0.0))


@inline
def _less(sums: Four, lanes: Lanes, factors: Array, at: Any) -> Four:
    a, b = sums[0] - lanes * factors[at], sums[1] - lanes * factors[at + 1]
    return a, b, sums[2] - lanes * factors[at + 2], sums[3] - lanes * factors[at + 3]


@inline
def _four(tile: Array, at: int) -> Four:
    return load(tile, at), load(tile, at + 1), load(tile, at + 2), load(tile, at + 3)


@lean
def factorise(tiles: Array, size: int, factor: Array) -> bool:
    """Fill `factor` with L, its diagonal inverted. False if the matrix is not positive."""
    width = tiles.shape[1]
    for block in range(len(tiles)):
        given, own, first = tiles[block], factor[block], 0
        while first < width - WIDTH and not abs(load(given, first)) > 0.0:
            store(own, first, load(given, first))
            first += 1
        first -= first % PANEL
        for panel in range(first, width, PANEL):
            back = (width - 1 - panel) // WIDTH  # to the tile that has these columns as its rows
            other, lane = factor[block - back, back * WIDTH :], np.uint64(panel % WIDTH)
            early, late = _four(given, panel), _four(given, panel + 4)
            for k in range(np.uint64(first), np.uint64(panel)):
                lanes, row = load(own, k), other[k]
                early, late = _less(early, lanes, row, lane), _less(late, lanes, row, lane + 4)
            for j, lanes in enumerate(early + late):
                at = panel % WIDTH + j
                for k in range(panel, panel + j):
                    lanes -= load(own, k) * other[k, at]
                if back:
                    store(own, panel + j, lanes * other[panel + j, at])
                    continue
                store(own, panel + j, lanes)
                pivot = own[panel + j, at] + 1e-13 * given[panel + j, at]
                if not pivot > 0 and block * WIDTH + at < size:
                    return False
                inverse = 1 / np.sqrt(pivot) if pivot > 0 else 0.0
                store(own, panel + j, where(-2 << at, lanes * inverse, 0.0))
                own[panel + j, at] = inverse
    return True


@lean
def solve(factor: Array, x: Array) -> None:
    """Replace x, which is padded to whole lanes, by (LLᵀ)⁻¹x."""
    reach, blocks = factor.shape[1] - WIDTH, in_lanes(x)
    for block in range(len(factor)):
        tile, base, rest = factor[block], block * WIDTH - reach, blocks[block]
        for k in range(max(-base, 0), reach):
            rest -= load(tile, k) * x[base + k]
        blocks[block] = rest
        for k in range(reach, reach + WIDTH):
            x[base + k] *= tile[k, k - reach]
            for lane in range(k - reach + 1, WIDTH):
                x[block * WIDTH + lane] -= tile[k, lane] * x[base + k]
    for block in range(len(factor) - 1, -1, -1):
        tile, base = factor[block], block * WIDTH - reach
        for k in range(reach + WIDTH - 1, reach - 1, -1):
            for lane in range(k - reach + 1, WIDTH):
                x[base + k] -= tile[k, lane] * x[block * WIDTH + lane]
            x[base + k] *= tile[k, k - reach]
        for k in range(max(-base, 0), reach):
            x[base + k] -= summed(load(tile, k) * blocks[block])
