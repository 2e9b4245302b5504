"""How many factors stand out from chance."""

from dataclasses import dataclass, replace

import numpy as np

from ordim.core.arrays import Floats
from ordim.factor.correlations import SampleCorrelations
from ordim.factor.intercept import hidden_factor
from ordim.factor.item_groups import FEWEST_ITEMS, ItemGroups, fit_groups
from ordim.factor.path import FactorPath

_N_BEYOND = 3
# Among n people, groups differ by chance as if n² / (n + this) had been asked. It was set by simulation.
_SMALL_SAMPLE = 30


@dataclass(frozen=True)
class Support:
    """How many factors stand out, and the variance of any random intercept beside them.

    Attributes
    ----------
    shares_level
        Whether one factor is told from the intercept only by taking the factors to be uncorrelated.
    """

    n_factors: int
    variance: float
    too_few: bool
    shares_level: bool = False


def supported_factors(sample: SampleCorrelations, most: int, signs: Floats | None) -> Support:
    """Test up to `most` factors. With `signs`, there is a random intercept."""
    support = _search(FactorPath(sample, signs), most)
    if sample.design is None or signs is None:
        return support
    # The intercept is an estimate, on which the loadings rest, so the design has no say in it.
    return replace(
        _search(FactorPath(replace(sample, design=None), signs), most), n_factors=support.n_factors
    )


def groups_at(path: FactorPath, pattern: Floats, *, regroup: bool) -> ItemGroups:
    """The groups that an oblique `pattern` of the path suggests."""
    n_factors = pattern.shape[1]
    variance, precisions = path.at(n_factors).variance, path.residuals(n_factors - 1).precisions
    n_shared = path.sample.plain.n_shared
    precisions = precisions * n_shared / (n_shared + _SMALL_SAMPLE)
    level = 0.0 if path.signs is None else variance * np.outer(path.signs, path.signs)
    content = (path.sample.observed - level) / (1 - variance)
    return fit_groups(content, precisions * (1 - variance) ** 2, pattern, regroup=regroup)


def separate_groups(path: FactorPath, n_detected: int) -> list[ItemGroups]:
    """Groupings of the items that show as many factors as the eigenvalues or a few more, the most first."""
    if not n_detected or path.signs is not None:
        return []
    sizes = range(max(n_detected, 2), min(n_detected + _N_BEYOND, len(path.sample.kept) // FEWEST_ITEMS) + 1)
    found = [groups_at(path, path.pattern(size), regroup=True) for size in sizes]
    return [each for each in found[::-1] if each.are_separate()]


def _search(path: FactorPath, most: int) -> Support:
    n_factors = path.n_detected(most)
    found = path.at(n_factors)
    if n_factors == most:
        return Support(most, found.variance, too_few=False)
    if groupings := separate_groups(path, n_factors):
        return Support(min(len(groupings[0].correlations), most), 0.0, too_few=False)
    if path.signs is not None and (hidden := hidden_factor(found, path.signs)):
        variance, is_simpler = hidden
        # Where both fit alike and are as simple, the number that was asked for decides.
        if is_simpler or most == n_factors + 1:
            return Support(n_factors + 1, variance, too_few=False, shares_level=True)
    return Support(n_factors, found.variance, path.too_few)
