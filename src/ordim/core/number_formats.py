"""How each kind of number is printed, as text and as a spreadsheet's format."""

import math
from dataclasses import dataclass, replace
from typing import Self

_MOST_DECIMALS = 8
_HUGE = 1e12
"""Pearson's chi-square of a sparse table can have a hundred digits."""


@dataclass(frozen=True)
class Format:
    """A kind of number.

    Attributes
    ----------
    is_share
        Whether it runs from 0 to 1 and is printed as a percentage.
    least, most
        Beyond these, only the limit is printed, as in "< .001".
    digits
        A small number gets more decimals, until it has so many significant digits.
    faint_under
        Smaller ones, of either sign, are printed faintly.
    """

    decimals: int
    is_share: bool = False
    least: float | None = None
    most: float | None = None
    has_zero: bool = True
    digits: int = 0
    faint_under: float = 0.0

    def text(self, value: float) -> str:
        if math.isnan(value):
            return ""
        if self.least is not None and value < self.least:
            return f"< {self._limit(self.least)}"
        if self.most is not None and value > self.most:
            return f"> {self._limit(self.most)}"
        if _HUGE <= abs(value) < math.inf:
            return f"{value:.1E}".replace("-", "−")
        shown = f"{value * (100 if self.is_share else 1):z,.{self._decimals(value)}f}"
        return (shown if self.has_zero else shown.removeprefix("0")).replace("-", "−").replace("inf", "∞")

    def code(self, value: float) -> str:
        """The format of a spreadsheet's cell that shows the value as `text` does."""
        places = self._decimals(value)
        code = "#,##0" * self.has_zero + "." * bool(places) + "0" * places + "%" * self.is_share
        code = "0.0E+00" if abs(value) >= _HUGE else code
        limits = [(sign, limit) for sign, limit in (("<", self.least), (">", self.most)) if limit is not None]
        return "".join(f'[{sign}{limit:g}]"{sign} {self._limit(limit)}";' for sign, limit in limits) + code

    @property
    def of_errors(self) -> Self:
        """For its standard errors, which must not read as 0."""
        return replace(
            self, decimals=self.decimals + (self.decimals == 2), digits=max(1, self.digits), faint_under=0.0
        )

    def _limit(self, limit: float) -> str:
        return f"{limit:,g}" if self.has_zero else f"{limit:g}".removeprefix("0")

    def _decimals(self, value: float) -> int:
        size = abs(value) * (100 if self.is_share else 1)
        if not self.digits or not 10**-_MOST_DECIMALS < size < 1:
            return self.decimals
        return max(self.decimals, self.digits - 1 - math.floor(math.log10(size)))


COUNT, ONE, TWO, THREE = map(Format, range(4))
P = Format(3, least=0.001, most=0.999, has_zero=False)
SHARE = Format(1, is_share=True)
WHOLE_SHARE = Format(0, is_share=True)
LOADING = Format(2, faint_under=0.3)
COEFFICIENT = Format(3, digits=2)
"""For what depends on a variable's unit, and so may be tiny."""
ODDS = Format(2, least=0.01, most=1000)


def p_text(p: float) -> str:
    """Such as 'p = .042' or 'p < .001'."""
    text = P.text(p)
    return f"p {'' if text.startswith(('<', '>')) else '= '}{text}"
