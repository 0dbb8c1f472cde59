"""Putting feet back where they do not slide, after a motion has been blended, bent and timed."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array, run_bounds
from brachis.easing import smootherstep
from brachis.learning.character.stance import level
from brachis.learning.travel.gait import Gait
from brachis.learning.travel.legs import Leg
from brachis.learning.travel.signals import FIXED, envelope, fitted, smoothed
from brachis.learning.travel.terrain import STRIDE_ROOM, Terrain

# Weights, against that of an offset's acceleration from frame to frame.
GRIP, HOME, PLACED = 30.0, 0.06, 10.0  # on a planted foot's slip, on the offset, and on a footprint
FOOT_RADIUS = 0.03  # statures: points that are this far apart show which way a foot points
STRAIGHT = 0.985  # of a leg's length: any straighter, and its knee would snap
CLEARANCE = 0.025  # statures that a foot rises in any step
DIP = 5.0  # frames in which the hips sink for a long step
KNOCK = 0.5  # of the usual bend, added to say which way a straight knee goes
WITH_FOOT = 0.6  # the share of a foot's turn that its knee follows
SHIFTS = np.linspace(-0.3, 0.3, 31)  # statures along the way, by which a footprint may be moved


def planted(
    points: Array, contacts: Array, headings: Array, gait: Gait, terrain: Terrain | None
) -> Array:
    """Points (T, P, 3) whose feet keep still in their `contacts` (T - 1, F), off any obstacle.

    Each foot is turned and then shifted, by offsets that cancel its slip and fade in its swing.
    """
    points = points.copy()
    for leg in gait.legs:
        down, soles = contacts[:, leg.soles] ** 2, gait.feet[leg.soles]
        shares = (down + 1e-9) / (down + 1e-9).sum(axis=1, keepdims=True)
        flat = level(points[:, soles])
        before, after = (e - (e * shares).sum(1, keepdims=True) for e in (flat[:-1], flat[1:]))
        twists = (down * before.conj() * after).sum(axis=1)
        firmness = (abs(twists) / FOOT_RADIUS**2).clip(max=1)
        turns = _offsets(np.angle(twists)[:, None], firmness / 3)[:, 0]
        foot, ankle = level(points[:, leg.foot]), level(points[:, leg.chain[-1:]])
        foot = ankle + (foot - ankle) * np.exp(1j * turns)[:, None]
        points[:, leg.foot, 0], points[:, leg.foot, 1] = foot.real, foot.imag
        slips = (shares[..., None] * np.diff(points[:, soles], axis=0)).sum(axis=1)
        shifts = _offsets(slips, down.max(axis=1))
        if terrain:
            moved = points[:, leg.foot] + shifts[:, None]
            aside = _off_obstacles(moved, down.max(axis=1) > 0.5, headings, terrain)
            shifts = _offsets(
                slips, down.max(axis=1), shifts + aside, np.abs(aside).sum(axis=1) > 0
            )
        points[:, leg.foot] += shifts[:, None]
        points[:, leg.foot, 2] += _undragged(points[:, soles], down.max(axis=1) > 0.5)[:, None]
        floors = np.minimum(gait.floors[leg.soles], points[[0, -1]][:, soles, 2].min(axis=0))
        sunk = (floors - points[:, soles, 2]).max(axis=1)
        points[:, leg.foot, 2] += envelope(sunk, 2.0, np.zeros(len(sunk), bool))[:, None]
    return points


def within_reach(points: Array, recorded: Array, gait: Gait) -> Array:
    """`points` (T, P, 3), lowered where a leg would have to be straighter than `recorded`."""
    drops, reaches = np.zeros(len(points)), []
    for leg in gait.legs:
        hip, ankle = leg.chain[[0, -1]]
        most = np.linalg.norm(recorded[:, hip] - recorded[:, ankle], axis=1)
        most = np.maximum(most, STRAIGHT * _length(recorded[:1, leg.chain]))
        span = points[:, hip] - points[:, ankle]
        tall = np.sqrt((most**2 - abs(level(span)) ** 2).clip(min=most**2 / 4))
        drops = np.maximum(drops, span[:, 2] - tall)
        reaches.append(most)
    lowered, body = points.copy(), np.ones(points.shape[1], bool)
    body[np.concatenate([leg.foot for leg in gait.legs])] = False
    lowered[:, body, 2] -= envelope(drops, DIP)[:, None]
    for leg, most in zip(gait.legs, reaches, strict=True):  # beside an end, the foot has to give
        span = lowered[:, leg.chain[0]] - lowered[:, leg.chain[-1]]
        shares = (1 - most / np.linalg.norm(span, axis=1)).clip(min=0)
        lowered[:, leg.foot] += (shares[:, None] * span)[:, None]
    return lowered


def bent(points: Array, recorded: Array, headings: Array, gait: Gait) -> Array:
    """`points` (T, P, 3), with the knees where legs that bend as `recorded` have their length."""
    points = points.copy()
    for leg in gait.legs:
        if len(leg.chain) > 2:
            points[:, leg.chain] = _bent(points, recorded, headings, gait, leg)
    return points


def _bent(points: Array, recorded: Array, headings: Array, gait: Gait, leg: Leg) -> Array:
    own, old, usual = points[:, leg.chain], recorded[:, leg.chain], gait.mean[None, leg.chain]
    bones = np.linalg.norm(np.diff(old[0], axis=0), axis=1)
    shares = np.append(0, bones.cumsum())[:, None] / bones.sum()
    before, after = (each[:, leg.foot] - each[:, leg.chain[-1:]] for each in (recorded, points))
    # A foot that points down has no heading to speak of.
    twists = np.vecdot(level(before), level(after)) + np.vecdot(before[..., 2], after[..., 2]) / 2
    frames = np.arange(len(own))
    inside = smootherstep(np.minimum(frames, frames[::-1]) / 3)  # the ends are as they were given
    followed = headings + WITH_FOOT * inside * smoothed(np.angle(twists + 1e-9), 2.0)
    left, turned = (np.column_stack([-np.sin(a), np.cos(a), 0 * a]) for a in (headings, followed))

    def line(chain: Array) -> Array:
        return chain[:, :1] + shares * (chain[:, -1:] - chain[:, :1])

    def axes(chain: Array, side: Array) -> Array:
        """(T, 3, 3): rows that point along the leg, ahead of it, and aside."""
        along = chain[:, -1] - chain[:, 0]
        along /= np.linalg.norm(along, axis=1, keepdims=True)
        ahead = np.cross(along, side)
        ahead /= np.linalg.norm(ahead, axis=1, keepdims=True) + 1e-12
        return np.stack([along, ahead, np.cross(along, ahead)], axis=1)

    bends = (old - line(old)) @ axes(old, left).mT
    mean = (usual - line(usual)) @ axes(usual, np.array([[0.0, 1.0, 0.0]])).mT
    # Blending leaves a nearly straight knee pointing anywhere.
    edited = np.linalg.norm(own[:, -1] - own[:, 0] - old[:, -1] + old[:, 0], axis=1)
    bends += (KNOCK * inside + 10 * edited)[:, None, None] * mean
    straight, bends = line(own), bends @ axes(own, turned)
    low, high = np.zeros(len(own)), np.full(len(own), 16.0)
    for _ in range(14):
        middle = (low + high) / 2
        short = _length(straight + middle[:, None, None] * bends) < bones.sum()
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return straight + high[:, None, None] * bends


def _length(chains: Array) -> Array:
    return np.sqrt(np.square(chains[:, 1:] - chains[:, :-1]).sum(axis=-1)).sum(axis=1)


def _offsets(
    slips: Array, firmness: Array, wanted: Array | None = None, placed: Array | bool = False
) -> Array:
    """(T, K) that cancel `slips` (T - 1, K), and are as `wanted` where `placed` (T,)."""
    weights = np.where(placed, PLACED, np.full(len(slips) + 1, HOME))
    values = np.zeros((len(weights), slips.shape[1])) if wanted is None else wanted
    values = values * (weights == PLACED)[:, None]
    weights[[0, -1]], values[[0, -1]] = FIXED, 0
    grips, slopes = GRIP * firmness**2, -slips
    swinging = [end for end in (0, -1) if firmness[end] < 0.5]
    grips[swinging], slopes[swinging] = GRIP, 0  # it keeps the velocity that the end has
    return fitted(values, weights, slopes, grips)


def _undragged(soles: Array, down: Array) -> Array:
    """(T,) how far to lift a foot (T, K, 3) in the swings that hardly leave the floor.

    The first step from rest is such a swing, since it fades in from a pose with the foot down.
    """
    lifts = np.zeros(len(soles))
    for first, last in run_bounds(~down):
        swing = soles[first : last + 1]
        way, risen = np.linalg.norm(swing[-1, 0] - swing[0, 0]), np.ptp(swing[..., 2], axis=0).min()
        lacking = min(CLEARANCE, way / 4, 0.003 * len(swing)) - risen
        lifts[first : last + 1] = max(lacking, 0) * np.sin(np.linspace(0, np.pi, len(swing))) ** 2
    return lifts


def _off_obstacles(foot: Array, down: Array, headings: Array, terrain: Terrain) -> Array:
    """(T, 3): for each footprint of a foot (T, K, 3), the least shift that leaves room to swing."""
    shifts = np.zeros((len(foot), 3))
    for first, last in run_bounds(down):
        if first == 0 or last == len(down):
            continue
        middle = (first + last) // 2
        ways = SHIFTS[:, None] * (np.cos(headings[middle]), np.sin(headings[middle]), 0)
        trials = foot[middle] + ways[:, None]
        trials[..., 2] = np.minimum(trials[..., 2], terrain.floor) + STRIDE_ROOM
        lacking = STRIDE_ROOM - terrain.distances(trials, STRIDE_ROOM).min(axis=1)
        best = (SHIFTS**2 + 25 * lacking**2).argmin()
        shifts[first : last + 1] = ways[best].round(9)
    return shifts
