"""What all constraints share: a name, and when they apply."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import TYPE_CHECKING

from brachis.arrays import finite
from brachis.errors import InputError

if TYPE_CHECKING:
    from brachis.bodies.body import Body
    from brachis.terms.term import Term


@dataclass(frozen=True, eq=False)
class Constraint:
    """A condition on a motion. It holds throughout, unless `at` or `during` says otherwise.

    Args:
        at: One moment, as a fraction of the duration.
        during: The first and last moment of an interval.
        name: What errors call it.
    """

    _: KW_ONLY
    at: float | None = None
    during: tuple[float, float] | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        kind = type(self).__name__
        if self.at is not None and self.during is not None:
            raise InputError(f"{kind}: give `at` or `during`, not both.")
        if self.at is not None and not (isinstance(self.at, Real) and 0 <= self.at <= 1):
            raise InputError(
                f"{kind}: `at` is a fraction of the duration, 0 to 1, not {self.at!r}."
            )
        if self.during is not None:
            first, last = finite(self.during, f"{kind}: during", (2,))
            if not 0 <= first <= last <= 1:
                raise InputError(
                    f"{kind}: `during` is two rising fractions of the duration, not {self.during}."
                )

    def term(self, body: Body, duration: float | None) -> Term | None:
        """A new term that imposes it, unless it joins the planner's equations or manifold."""
        return None

    @property
    def span(self) -> tuple[float, float]:
        """The first and last moment at which it holds."""
        if self.at is not None:
            return float(self.at), float(self.at)
        return (0.0, 1.0) if self.during is None else (float(self.during[0]), float(self.during[1]))

    @property
    def label(self) -> str:
        """Its name, or else a short description."""
        if self.name:
            return self.name
        subject = f" of {self.link}" if hasattr(self, "link") else ""
        first, last = self.span
        when = f" at {first:g}" if first == last else f" during {first:g} to {last:g}"
        return type(self).__name__ + subject + ("" if (first, last) == (0, 1) else when)
