"""From numbers to places along one side of a panel."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from ordim.core.arrays import Floats

Limits = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    """Puts `limits` at `start` and `end`. Its ticks are whole numbers if `whole`."""

    limits: Limits
    start: float
    end: float
    whole: bool = False

    def __call__(self, values: ArrayLike) -> Floats:
        low, high = self.limits
        values = np.asarray(values, dtype=float)
        share = (np.where(np.isfinite(values), values, np.nan) - low) / (high - low)
        return self.start + share * (self.end - self.start)

    def zero(self) -> Floats:
        """The place of 0, or NaN if it is so near an end that a line there would double the frame."""
        low, high = self.limits
        return self(0 if min(-low, high) > 0.055 * (high - low) else np.nan)

    def ticks(self, spacing: float) -> tuple[Floats, list[str]]:
        """Round values at least about `spacing` points apart, and their wording."""
        low, high = self.limits
        n_gaps = max(3, int(abs(self.end - self.start) / spacing))
        values = np.asarray(
            MaxNLocator(
                n_gaps, steps=[1, 2, 5, 10], integer=self.whole, min_n_ticks=2 + (not self.whole)
            ).tick_values(low, high)
        )
        step = values[1] - values[0]
        values = values[(values >= low - step * 1e-9) & (values <= high + step * 1e-9)]
        decimals = max(0, -int(np.floor(np.log10(step) + 1e-6)))
        form = f"z,.{decimals}f" if 1e-6 < step < 1e9 else "z.3g"
        return values, [figure(value, form) for value in values]


def figure(value: float, form: str) -> str:
    """A number with a true minus sign."""
    return format(value, form).replace("-", "−")


def finite(arrays: Iterable[ArrayLike]) -> Floats:
    values = np.concatenate([np.empty(0), *(np.asarray(array, dtype=float).ravel() for array in arrays)])
    return values[np.isfinite(values)]


def span(values: Floats, margin: float = 0.06) -> Limits:
    """Limits that hold the finite `values`, with a share of their range to spare at each end."""
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    flat = high - low <= 1e-9 * max(abs(low), abs(high), 1e-3)
    spare = (abs(low) / 2 if abs(low) > 1e-9 else 1.0) if flat else margin * (high - low)
    return low - spare, high + spare
