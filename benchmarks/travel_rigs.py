"""The rigs that journeys are tried on: recordings to learn from, and a performer of the rest."""

import numpy as np

import brachis as bx
from benchmarks.common import DATA
from benchmarks.travel_cases import Performer, measures

SIDES = "Left", "Right"
BANDAI_HIPS, BANDAI_FEET = ("UpperLeg_L", "UpperLeg_R"), ("Foot_L", "Toes_L", "Foot_R", "Toes_R")
EVERY = 5  # one clip in so many is held out


def _read(folder, pattern):
    return [bx.read(path) for path in sorted(folder.glob(pattern))]


def _split(takes):
    return [take for k, take in enumerate(takes) if k % EVERY], takes[::EVERY]


def _sorted_by_speed(who, takes, walking, running):
    """Give the performer the seconds of `takes` that go forward at such speeds, or stand."""
    for take in takes:
        second = round(take.rate)
        for first in range(0, len(take) - second, second):
            piece = take[first : first + second]
            _, _, _, askew, speed = measures(who, piece)
            if askew < 20 and walking[0] < speed < walking[1]:
                who.walks.append(piece)
            elif askew < 20 and speed > running:
                who.runs.append(piece)
            elif (
                speed < 0.06
                and who.points(piece, who.hips)[..., 1].min() > 0.8 * who.size * who.metre
            ):
                who.stands.append(piece)
    who.turns += who.walks
    return who


def bandai(folder, styles=("normal",)):
    """Bandai Namco's data set 2. The held-out clips are of the style `normal`."""
    actions = "walk", "run", "walk-turn-left", "walk-turn-right", "raise-up-both-hands"
    groups = [_split(_read(folder, f"dataset-2_{each}_normal_*.bvh")) for each in actions]
    (walks, runs, lefts, rights, stands) = (held for _, held in groups)
    others = [s for s in styles if s != "normal"]
    takes = [take for kept, _ in groups for take in kept]
    takes += [take for style in others for take in _read(folder, f"dataset-2_*_{style}_*.bvh")]
    return takes, Performer(
        100, "Hips", BANDAI_HIPS, BANDAI_FEET, walks, runs, lefts + rights, stands
    )


def bandai_all(folder):
    """The same, learned from all the styles but `active`."""
    return bandai(folder, ("elderly", "exhausted", "feminine", "masculine", "youthful"))


def bandai_1(folder):
    """Data set 1: fifteen styles, with steps sideways and backwards. A fifth is held out."""
    (walks, held_walks), (runs, held_runs), (bows, held_bows) = (
        _split(_read(folder, f"dataset-1_{each}_*.bvh")) for each in ("walk", "run", "bow")
    )
    others = _read(folder, "dataset-1_walk-*.bvh") + _read(folder, "dataset-1_dash_*.bvh")
    who = Performer(
        100, "Hips", BANDAI_HIPS, BANDAI_FEET, held_walks, held_runs, held_walks, held_bows
    )
    return walks + runs + bows + others, who


def xia(folder):
    """Two straight walks of Xia et al., 3 s each: one is learned from, and one gives the ends."""
    feet = tuple(side + part for side in SIDES for part in ("Foot", "ToeBase"))
    learned, held = bx.read(folder / "normal.bvh"), [bx.read(folder / "proud.bvh")]
    metre = 0.45 / 0.0254
    return [learned], Performer(
        metre, "Hips", ("LeftUpLeg", "RightUpLeg"), feet, held, [], held, []
    )


def cmu(_):
    """Subject 7 walks, subject 9 runs, and neither turns, starts or stops."""
    (walks, held_walks), (runs, held_runs) = (
        _split(_read(DATA / "cmu", f"{subject}_*.amc")) for subject in ("07", "09")
    )
    feet = tuple(side + part for side in "lr" for part in ("tibia", "foot", "toes"))
    hips = "lhipjoint", "rhipjoint"
    return walks + runs, Performer(1, "root", hips, feet, held_walks, held_runs, held_walks, [])


def lafan(folder):
    """Walks and jogs of Ubisoft's LaFAN1, under a root that follows them over the floor."""
    takes, held = _split(_read(folder, "*.bvh"))
    feet = tuple(side + part for side in SIDES for part in ("Foot", "Toe"))
    who = Performer(100, "SimulationBone", ("LeftUpLeg", "RightUpLeg"), feet, [], [], [], [])
    return takes, _sorted_by_speed(who, held, (0.6, 1.5), 2.0)


def dog(folder):
    """The dog of Zhang et al.'s Mode-Adaptive Neural Networks, with obstacles of its own size."""
    takes, held = _split(_read(folder, "*.bvh"))
    feet = tuple(side + part for side in SIDES for part in ("Hand", "Foot"))
    who = Performer(1, "Hips", ("LeftUpLeg", "RightUpLeg"), feet, [], [], [], [], 0.4)
    return takes, _sorted_by_speed(who, held, (0.5, 1.4), 2.0)


def mixamo(folder):
    """One Mixamo take of 12 s, with fingers, which only walks in a circle. Its end is held out."""
    take, name = bx.read(folder / "Walk-In-Circle.bvh"), "mixamorig7:{}".format
    feet = tuple(name(side + part) for side in SIDES for part in ("Foot", "ToeBase"))
    cut, hips = int(0.75 * len(take)), (name("LeftUpLeg"), name("RightUpLeg"))
    held = [take[first : first + 30] for first in np.arange(cut, len(take) - 60, 30)]
    idle = bx.read(folder / "Baseball-Milling-Idle.bvh")
    return [take[:cut]], Performer(100, name("Hips"), hips, feet, held, [], held, [idle])


RIGS = {
    each.__name__: each for each in (bandai, bandai_all, cmu, lafan, dog, mixamo, bandai_1, xia)
}
