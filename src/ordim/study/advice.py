"""From the ranking to a decision: which method to use, and whether people differ by degree or by type."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from ordim.core.arrays import Floats
from ordim.methods import Method
from ordim.study.ranking import REFIT_ALLOWANCE, intervals, margin, verdicts

Difference = Literal["degree", "type", "unclear"]


@dataclass(frozen=True)
class Contest:
    """The best method with dimensions against the best with types, and how far the types are ahead.

    `are_slices` says that the types leave much of what the unreduced answers recover, as slices of a
    continuum do and true types do not.
    """

    dimensions: str
    types: str
    lead: float
    low: float
    high: float
    are_slices: bool

    @property
    def differ_by(self) -> Difference:
        if self.high < 0 or self.are_slices:
            return "degree"
        return "type" if self.low > 0 else "unclear"


@dataclass(frozen=True, eq=False)
class Advice:
    """`free` holds the methods whose gap to the best is too small to matter, the plainest first.

    `ranking` has each method's `verdict` and the `intervals` of its recovery, the best first.
    """

    ranking: pd.DataFrame
    free: tuple[str, ...]
    margin: float
    contest: Contest | None

    @property
    def recommended(self) -> str:
        return self.free[0]


def advise(
    draws: Mapping[str, Floats], methods: Mapping[str, Method], unreduced: Floats, *, is_enough: bool
) -> Advice | None:
    """None where there is no structure. The draws are those of recovery, as `intervals` takes them.

    `is_enough` says that there are enough people to tell degree from type.
    """
    table = intervals("recovery", draws, allowance=REFIT_ALLOWANCE)
    table = table.assign(verdict=verdicts(table, ())).sort_values(
        "recovery_difference", ascending=False, kind="stable"
    )
    if table["verdict"].iloc[0] != "best":
        return None
    ranked = table["recovery"]
    allowed = margin(ranked.max())
    leaders = {methods[name].has_types: name for name in ranked.index[::-1]}
    contest = (
        _contest(leaders[False], leaders[True], draws, unreduced, allowed)
        if len(leaders) > 1 and is_enough
        else None
    )
    free = list(ranked.index[ranked >= ranked.max() - allowed])
    if contest and contest.differ_by != "unclear":
        # Scores that misstate how people differ are no equal choice, however well they predict.
        free = [name for name in free if methods[name].has_types == (contest.differ_by == "type")] or free
    return Advice(table, tuple(sorted(free, key=lambda name: methods[name].intricacy)), allowed, contest)


def _contest(
    dimensions: str, types: str, draws: Mapping[str, Floats], unreduced: Floats, allowed: float
) -> Contest:
    def lead_over(rival: Floats) -> list[float]:
        table = intervals("", {"rival": rival, "types": draws[types]}, ["types"], REFIT_ALLOWANCE)
        return [float(table.loc["types", f"_difference{end}"]) for end in ("", "_low", "_high")]

    gap, _, gap_high = lead_over(unreduced)
    lead, low, high = lead_over(draws[dimensions])
    return Contest(dimensions, types, lead, low, high, are_slices=gap < -allowed and gap_high < 0)
