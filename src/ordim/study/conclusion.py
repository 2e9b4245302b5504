"""What follows from a ranking: its ceiling and its advice, with a check on any win of the class models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ordim.catpca.dimensions import varying_items
from ordim.core.arrays import Floats
from ordim.core.progress import Progress, silent
from ordim.core.seeds import generator
from ordim.factor.correlations import coarsened
from ordim.factor.path import FEWEST_PEOPLE
from ordim.methods import Method
from ordim.study.advice import Advice, advise
from ordim.study.ceiling import Ceiling, extreme_shares, response_styles, unreduced
from ordim.study.dimensions import DimensionChoice
from ordim.study.ranking import Resampling
from ordim.study.recovery import Fold, scores_of
from ordim.study.straight_lining import straight_line_factors
from ordim.study.trials import Trial, Validated, cross_validate, validate_all

_N_FURTHER = 3


@dataclass(frozen=True)
class Conclusion:
    """The ceiling, and the advice, which is None where there is no structure.

    Attributes
    ----------
    straight_share
        If the ranking is owed to people who give one answer throughout, their share. The advice is then
        that for the other people.
    overtaking
        If classes win as slices: the dimensions in which their rival does as well, and its recovery there.
    """

    ceiling: Ceiling
    advice: Advice | None
    straight_share: float = 0.0
    overtaking: tuple[int, float] | None = None


def conclude(
    tests: Sequence[tuple[Trial, Validated]],
    parts: Sequence[Fold],
    choice: DimensionChoice,
    resampling: Resampling,
    progress: Progress,
) -> Conclusion:
    """`tests` are those of the ranked methods on these folds, the highest first."""
    (first, highest), methods = tests[0], {trial.method.name: trial.method for trial, _ in tests}
    people, with_style = parts[0].people, np.nan
    of_all = cross_validate([partial(unreduced, first.n_dimensions)] * len(parts), parts, progress)
    if not np.isnan(extreme_shares(people, [np.arange(0)])).all():
        hidden = highest.hidden_scores or list(map(Fold.hidden_scores, parts, highest.models))
        styled = [scores_of(scores, response_styles) for scores in hidden]
        with_style = cross_validate(styled, parts).recovery(people.weights)
    best = float(resampling.recovery(highest.losses)[0])
    ceiling = Ceiling(of_all.recovery(people.weights), best, with_style)

    def advice_among(factors: Floats | float) -> Advice | None:
        draws = {trial.method.name: resampling.recovery(test.losses, factors) for trial, test in tests}
        is_enough = people.n_respondents >= FEWEST_PEOPLE
        return advise(draws, methods, resampling.recovery(of_all, factors), is_enough=is_enough)

    advice = advice_among(1.0)
    if advice is None or not (first.method.has_types or choice.n_found == 0):
        return Conclusion(ceiling, advice)
    if choice.has_straight_liners:
        factors = straight_line_factors(coarsened(varying_items(people)), generator(first.seed))
        others = advice_among(factors)
        if _overturns(others, methods[advice.recommended].has_types, methods, choice):
            return Conclusion(ceiling, others, 1 - float(np.average(factors, weights=people.weights)))
    if advice.contest and advice.contest.are_slices and methods[advice.recommended].has_types:
        rival = next(trial for trial, _ in tests if trial.method.name == advice.contest.dimensions)
        return Conclusion(ceiling, advice, overtaking=_overtaking(rival, parts, best))
    return Conclusion(ceiling, advice)


def _overturns(
    others: Advice | None, of_types: bool, methods: Mapping[str, Method], choice: DimensionChoice
) -> bool:
    """Whether the advice among the other people is of another kind."""
    if others is None:
        return choice.n_found == 0
    return of_types and not methods[others.recommended].has_types


def _overtaking(rival: Trial, parts: Sequence[Fold], recovery: float) -> tuple[int, float] | None:
    for size in range(rival.n_dimensions + 1, rival.n_dimensions + _N_FURTHER + 1):
        (test,) = validate_all([replace(rival, n_dimensions=size)], parts, silent)
        if (
            isinstance(test, Validated)
            and (reached := test.losses.recovery(parts[0].people.weights)) >= recovery
        ):
            return size, reached
    return None
