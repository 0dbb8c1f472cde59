"""The colours of every page and figure, as red, green and blue from 0 to 255."""

from typing import TypeAlias

Colour: TypeAlias = tuple[int, int, int]

MOTIONS: tuple[Colour, ...] = (
    (47, 117, 205),
    (235, 140, 40),
    (38, 160, 120),
    (150, 100, 200),
    (205, 110, 165),
    (70, 180, 215),
    (150, 115, 75),
    (160, 170, 50),
)
OBSTACLE: Colour = (184, 166, 138)
PLANE: Colour = (214, 218, 222)
CULPRIT: Colour = (225, 40, 45)
FILLED: Colour = (250, 200, 20)
CARGO: Colour = (196, 128, 52)
TARGET: Colour = (20, 150, 80)
NEUTRAL: Colour = (150, 156, 165)
GRID: Colour = (226, 229, 233)
WHITE: Colour = (255, 255, 255)
BLACK: Colour = (0, 0, 0)


def nth(index: int) -> Colour:
    """The colour of a motion."""
    return MOTIONS[index % len(MOTIONS)]


def mixed(colour: Colour, other: Colour, share: float) -> Colour:
    """`colour`, with that share of `other` in it."""
    red, green, blue = (round(a + share * (b - a)) for a, b in zip(colour, other, strict=True))
    return red, green, blue


def code(colour: Colour) -> str:
    """As CSS and matplotlib write it."""
    return "#{:02x}{:02x}{:02x}".format(*colour)
