"""How many factors to keep: those that can be detected, and the major ones among them."""

from dataclasses import astuple, dataclass

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.axes import leading_axes
from ordim.factor.correlations import correlate
from ordim.factor.item_groups import FEWEST_ITEMS, MOST_CORRELATION, SALIENT, ItemGroups, fit_groups
from ordim.factor.path import FactorPath
from ordim.factor.residuals import residuals_of
from ordim.factor.statistics import model_freedom
from ordim.factor.support import groups_at, separate_groups

_MOST_FACTORS = 40
# Two items make a factor if they correlate so much, and it correlates no more than so with any other.
_PAIR, _PAIR_WITH_OTHERS = 0.25, 0.5
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Retention:
    """The two numbers. If `is_open`, the search ended at `n_detectable`, and there may be more."""

    n_major: int
    n_detectable: int
    is_open: bool


def retain(answers: Answers, path: FactorPath) -> Retention:
    """Count the factors of the `path`, which is that of these answers' polychoric correlations."""
    if len(path.sample.linked_sets) > 1:
        # Ballots that share no item may measure the same factors, so their numbers do not add up.
        parts = [_of_items(answers, path, own) for own in path.sample.linked_sets]
        return Retention(*map(max, zip(*map(astuple, parts), strict=True)))
    n_items, n_detected = len(answers.items), path.n_detected(_MOST_FACTORS)
    is_open = n_detected == _MOST_FACTORS
    for grouping in [] if is_open else separate_groups(path, n_detected):
        if _differ_in_the_same_people(answers, grouping):
            n_groups = len(grouping.correlations)
            return Retention(n_groups, n_groups, is_open)
    sizes = range(min(n_detected, n_items // 2), 0, -1)
    return Retention(next((k for k in sizes if _are_major(answers, path, k)), 0), n_detected, is_open)


def misfit(path: FactorPath, n_factors: int) -> float:
    """The root mean square of the residual correlations, less the part that sampling explains."""
    left, known, n_items = path.residuals(n_factors), path.sample.known, len(path.sample.kept)
    free_share = max(model_freedom(n_items, n_factors), 0) / model_freedom(n_items, 0)
    weights = left.precisions[known]
    excess = np.average(
        left.values[known] ** 2 - free_share / weights, weights=path.sample.plain.n_shared[known]
    )
    return float(np.sqrt(max(excess, 0.0)))


def minimum_average_partial(correlations: Floats) -> int:
    """Velicer's rule: the number of components that leaves the least mean squared partial correlation."""
    values, axes = leading_axes(correlations, min(len(correlations) - 1, _MOST_FACTORS + 1))
    left, means = correlations.copy(), []
    for value, axis in zip(values, axes.T, strict=True):
        if np.diag(left).min() < 1e-9:
            break
        means.append(np.mean(left**2 / np.outer(np.diag(left), np.diag(left))))
        left -= value * np.outer(axis, axis)
    return int(np.argmin(means))


def _of_items(answers: Answers, path: FactorPath, items: Ints) -> Retention:
    own = answers.select(items)
    own = own.take(own.informative)
    signs = None if path.signs is None else path.signs[items]
    return retain(own, FactorPath(correlate(own, "polychoric"), signs))


def _are_major(answers: Answers, path: FactorPath, n_factors: int) -> bool:
    """Whether every factor has items of its own, and differs from the others."""
    pattern = path.pattern(n_factors)
    main, sizes = np.abs(pattern).argmax(axis=1), np.abs(pattern).max(axis=1)
    members = [np.flatnonzero(main == k) for k in range(n_factors)]
    if min(map(len, members)) < 2:
        return False
    grouping = groups_at(path, pattern, regroup=False)
    for own, nearest in zip(members, grouping.nearest, strict=True):
        # Of two items' loadings only the product is known, which is their correlation. Two that are worded
        # alike also make a factor, but one that follows their scale's.
        first, second = own[np.argsort(-sizes[own])[:2]]
        is_pair = abs(path.sample.observed[first, second]) >= _PAIR and nearest <= _PAIR_WITH_OTHERS
        if nearest > MOST_CORRELATION or not (is_pair or np.sum(sizes[own] >= SALIENT) >= FEWEST_ITEMS):
            return False
    return path.signs is not None or _differ_in_the_same_people(answers, grouping)


def _differ_in_the_same_people(answers: Answers, grouping: ItemGroups) -> bool:
    """Whether each group of items also differs from the others among the people who answered it.

    Skip logic shows some items to a narrow range of people. That lowers all their correlations, and sets
    them apart from items of the same factor that everybody answered.
    """
    pattern = np.eye(len(grouping.correlations))[grouping.groups] * grouping.loadings[:, None]
    for k in range(pattern.shape[1] if pattern.shape[1] > 1 else 0):
        asked = np.mean(answers.codes[:, grouping.groups == k] >= 0, axis=1) > 0.5
        if not 0 < np.average(asked, weights=answers.weights) < _NEARLY_ALL:
            continue
        people = answers.take(asked).compact()
        varying = np.flatnonzero(people.sizes > 1)
        if len(varying) < 2:
            continue
        sample = correlate(people.select(varying), "polychoric")
        precisions = residuals_of(sample, pattern[varying]).precisions
        if (
            fit_groups(sample.observed, precisions, pattern[varying], regroup=False).nearest[k]
            > MOST_CORRELATION
        ):
            return False
    return True
