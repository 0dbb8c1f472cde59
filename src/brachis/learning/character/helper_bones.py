"""Which of a skeleton's joints are the character, and which only help its rig.

Exporters add a root that stays at the origin, position channels that never change, twist bones,
sockets and IK targets. None of them says anything about the motion, so a model does not see them.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from brachis.arrays import Array
from brachis.bodies.skeleton import Skeleton
from brachis.learning.character.rig import Rig, ancestry, last_true

TIP = 0.05  # of the body's span: the length given to a last bone that turns, but has none
# Shares of the body's span.
SAME = 1e-3  # what printing to a few digits leaves of no distance, or of no turn in radians
LOOSE = 0.1  # a joint that slides this far is not held to its parent by a bone
SMALL = 0.12  # a rigid branch that is shorter is a socket, not a limb that happened to keep still


def rig_in(skeleton: Skeleton, poses: Array, moved: Array) -> Rig:
    """From some `poses` (N, D), and the most (D,) that each channel changes in a recording."""
    whole, count = Rig.whole(skeleton), len(skeleton.joints)
    points = skeleton.all_points(poses)
    parents = np.array([*(joint.parent for joint in skeleton.joints), *whole.owners])
    above = ancestry(parents)
    usual = np.minimum(moved, _spread(poses))  # a solver's glitch may stretch any bone
    slides, turns = (
        np.array([changes[list(each.columns)].max(initial=0) for each in channels])
        for changes, channels in ((usual, skeleton.shifts), (moved, skeleton.turns))
    )
    lengths = np.linalg.norm(points - points[:, parents], axis=-1) * (parents >= 0)
    span = _span(lengths, above)
    slides, turns = (np.pad(each, (0, len(whole.owners))) for each in (slides / span, turns))
    root = _true_root(parents, above, slides, turns > SAME)
    live = (turns > SAME) | (np.arange(len(parents)) == root)
    loose = (slides > LOOSE) & ~above[root]
    body = above[:, root] & ~above[:, loose].any(axis=1)
    kept = body.copy()
    if not skeleton.asf:  # which has a performer's bones, and no helpers
        kept &= ~_sockets(points / span, parents, above, live & body, body, count)
        kept &= ~_redundant(points / span, kept, above)
    owners, sites = whole.owners[kept[count:]], whole.sites[kept[count:]]
    # A last joint that turns, and has no point beyond it, is given one.
    for joint in np.flatnonzero((kept & live)[:count] & (not skeleton.asf)).tolist():
        parent = parents[joint]
        if joint != root and (above[:, parent] & kept).sum() == 1 + kept[parent]:
            at = np.searchsorted(owners, joint)
            tip = TIP * span * _onward(skeleton, poses, joint)
            owners, sites = np.insert(owners, at, joint), np.insert(sites, at, tip, axis=0)
    chain = np.flatnonzero(above[root])
    carriers = [k for k in chain if len(skeleton.shifts[k].columns) == 3]
    carriers = [k for k in carriers if slides[k] > SAME][-1:] or carriers[-1:] or list(chain)
    turning = (body & (kept | live) & above[kept].any(axis=0))[:count]
    turning[chain] |= len(skeleton.turns[root].columns) < 3
    rig = Rig(
        np.flatnonzero(kept[:count]),
        owners,
        sites,
        np.flatnonzero(turning),
        np.array([column for k in carriers for column in skeleton.shifts[k].columns], int),
    )
    return replace(rig, size=rig.size_of(skeleton, poses))


def _spread(values: Array) -> Array:
    return np.ptp(np.quantile(values, (0.1, 0.9), axis=0), axis=0)


def _span(lengths: Array, above: Array) -> float:
    """The longest way along bones between two points that fork: a little over a person's height.

    `lengths` (N, P) are from each point to its parent. Those that change are not bones.
    """
    steady = np.median(lengths, axis=0)
    steady *= _spread(lengths) < steady / 2
    steady *= above.sum(axis=0) < len(above) / 2  # nor is the way from the origin to the hips
    forks = above.sum(axis=0) > 1
    depths = above @ (steady * forks)
    return float((depths[:, None] + depths - 2 * (above * steady * forks) @ above.T).max()) or 1.0


def _true_root(parents: Array, above: Array, slides: Array, turns: Array) -> int:
    """Go down from the top while a joint only places the body that hangs from it."""
    sizes, live = above.sum(axis=0), above.T @ (turns | (slides > SAME))
    tops = np.flatnonzero(parents < 0)
    root = tops[sizes[tops].argmax()]
    while len(children := np.flatnonzero(parents == root)):
        heavy = children[sizes[children].argmax()]
        limbs = [k for k in children if k != heavy and live[k] and slides[k] <= LOOSE]
        still = not turns[root] and slides[root] <= SAME
        if slides[heavy] > SAME:
            places = still or slides[heavy] > LOOSE or not limbs
        else:
            places = not turns[root] and len(children) == 1
        if not places or 2 * sizes[heavy] <= sizes[root]:
            break
        root = heavy
    return int(root)


def _sockets(
    points: Array, parents: Array, above: Array, live: Array, body: Array, joints: int
) -> Array:
    """(P,) short rigid branches. A joint that has no other keeps one, which shows how it turns."""
    sockets, carriers = np.zeros(len(live), bool), last_true(above & live)
    leads_on = above[live].any(axis=0)
    for carrier in np.flatnonzero(live):
        rigid = body & (carriers == carrier) & ~leads_on
        reach = rigid * np.linalg.norm(points[0] - points[0, carrier], axis=1)
        needed = reach > SMALL
        if (live & above[:, carrier]).sum() == 1 and not needed.any():
            own = (parents == carrier) & (np.arange(len(live)) >= joints) & (reach > SAME)
            needed[(reach + own).argmax()] = True
        sockets |= rigid & ~above[needed].any(axis=0)
    return sockets


def _redundant(points: Array, kept: Array, above: Array) -> Array:
    """(P,) points that always lie on an earlier one, or on the line of a bone."""
    redundant, chosen = np.zeros(len(kept), bool), np.flatnonzero(kept)
    for point in chosen[1:]:
        earlier = chosen[(chosen < point) & above[point, chosen]]
        redundant[point] = abs(points[:, earlier[-1]] - points[:, point]).max() < SAME
    for point in np.flatnonzero(kept & ~redundant)[:0:-1]:
        others = kept & ~redundant & (np.arange(len(kept)) != point)
        first = np.flatnonzero(others & above[point])[-1]
        bones = points[:, others & above[:, first]] - points[:, first, None]
        own = points[:, point, None] - points[:, first, None]
        shares = (bones * own).sum(axis=(0, 2)) / (np.square(bones).sum(axis=(0, 2)) + 1e-300)
        on_line = abs(shares[:, None] * bones - own).max(axis=(0, 2)) < SAME
        redundant[point] = (on_line & (shares > 0) & (shares <= 1 + SAME)).any()
    return redundant


def _onward(skeleton: Skeleton, poses: Array, joint: int) -> Array:
    """The unit vector, in a joint's frame, that on average carries on the bone that leads to it."""
    frames = skeleton.tree.frames(poses)[:, skeleton.point_links]
    bones = frames[:, joint, :3, 3] - frames[:, skeleton.joints[joint].parent, :3, 3]
    mean = np.einsum("nij,ni->j", frames[:, joint, :3, :3], bones)
    return mean / (np.linalg.norm(mean) + 1e-300)
