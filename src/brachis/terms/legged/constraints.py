"""Constraints for a robot that stands on its own feet."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass

from numpy.typing import ArrayLike

from brachis.arrays import direction, finite, positive
from brachis.errors import InputError
from brachis.terms.constraint import Constraint


@dataclass(frozen=True, eq=False)
class Legged(Constraint):
    """Any of these makes `plan` find a motion that contacts and motors can carry out."""


@dataclass(frozen=True, eq=False)
class Contact(Legged):
    """A planted foot or hand: it holds its pose `during` an interval, and bears weight.

    Args:
        link: The foot or hand, or a frame that is fixed to it.
        position, quaternion_xyzw: Its pose. What is left out comes from the start; or from the
            goal, for a contact that is made on the way and kept to the end.
        normal: The direction, in the world, in which the surface pushes.
        lift: Metres by which it aims to clear the surface on its way here.
        grip: It holds on, so it can pull and twist as well as push.
    """

    link: str
    position: ArrayLike | None = None
    quaternion_xyzw: ArrayLike | None = None
    _: KW_ONLY
    normal: ArrayLike = (0.0, 0.0, 1.0)
    lift: float = 0.05
    grip: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.span[0] == self.span[1]:
            raise InputError(f"{self.label} must last a while: give during=(first, last).")
        if self.position is not None:
            finite(self.position, f"{self.label}: position", (3,))
        if self.quaternion_xyzw is not None:
            direction(self.quaternion_xyzw, f"{self.label}: quaternion_xyzw", 4)
        direction(self.normal, f"{self.label}: normal")
        positive(self.lift, f"{self.label}: lift", or_zero=True)


@dataclass(frozen=True, eq=False)
class Balance(Legged):
    """The contacts can supply the forces that the motion needs, and the motors the torques.

    Each contact only pushes, within its sole and its friction cone. On level ground, that keeps
    the zero-moment point inside the support polygon. With no contact, the centre of mass is
    ballistic and the angular momentum constant. A plan with contacts is always balanced: leaving
    this out means `Balance()`.

    Args:
        friction: Coulomb's coefficient, at every contact.
        margin: Metres by which each centre of pressure aims to stay inside its sole.
    """

    friction: float = 0.7
    margin: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.span != (0, 1):
            raise InputError("Balance holds throughout: it takes no `at` or `during`.")
        positive(self.friction, "Balance: friction")
        positive(self.margin, "Balance: margin")
