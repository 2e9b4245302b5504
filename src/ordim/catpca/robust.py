"""Keeping a few people from taking over a dimension."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ordim.catpca.collapse import FEWEST_PEOPLE, RARE, merged_scaling, rare_groups
from ordim.catpca.counting import BurtTables, RowSelection, RowSource, count
from ordim.catpca.levels import UNORDERED, OptimalScaling
from ordim.catpca.outliers import Outliers, along_a_dimension, at_the_ends, without
from ordim.catpca.solution import UnrotatedSolution, solve
from ordim.catpca.solver import ALSSettings, quantify, restarts
from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.ranks import mid_ranks

# In a sound fit of fewer people, one of them may hold over a third of a dimension.
_MANY_PEOPLE = 100
_MOST_ROUNDS = 3
# A remedy that the textbook fit can do without has to account for this much more of the answers.
_GAIN = 1.05
_SLIGHT_GAIN = 1.01
_FEW = 0.05
_SAME_FIT = 1e-7
_RECURRENCES = 3


@dataclass(frozen=True, eq=False)
class TrimmedSample:
    """The people in a fit, and their categories before any merging."""

    everybody: RowSource
    counts: BurtTables
    scaling: OptimalScaling
    outliers: tuple[Outliers, ...] = ()

    @cached_property
    def answers(self) -> RowSource:
        return self._inliers(self.outliers) if self.outliers else self.everybody

    @cached_property
    def positions(self) -> Floats:
        return self.scaling.positions(self.counts.margins)

    def without(self, more: tuple[Outliers, ...]) -> "TrimmedSample":
        outliers = self.outliers + more
        return replace(self, counts=count(self._inliers(outliers), self.scaling), outliers=outliers)

    def _inliers(self, outliers: tuple[Outliers, ...]) -> RowSource:
        return RowSelection(self.everybody, partial(without, outliers=outliers))


@dataclass(frozen=True, eq=False)
class RobustSolution:
    """A solution, in which categories of under `fewest` people may have been merged.

    Attributes
    ----------
    groups
        The place in the solution of each original category.
    n_starts, n_at_best
        How many starts were tried, and how many of them ended at this solution.
    """

    sample: TrimmedSample
    solution: UnrotatedSolution
    groups: Ints
    fewest: int = 0
    n_starts: int = 1
    n_at_best: int = 1

    @property
    def collapsed(self) -> Bools:
        """The dimensions of which one person, or under 1 % of them, hold over half."""
        return (self.solution.concentration[0] > 0.5) & (self.sample.counts.n_people >= FEWEST_PEOPLE)

    @property
    def most_held(self) -> Floats:
        """The most that under 1 % of the people, and that 5 %, hold of a sound dimension."""
        return np.array([1 / 3 if self.sample.counts.n_people >= _MANY_PEOPLE else 1 / 2, 2 / 3])

    @property
    def dominance(self) -> float:
        """The most that a few people hold of any dimension, where 1 is the most that they should."""
        return float(np.max(self.solution.concentration.T / self.most_held))


def solve_robustly(sample: TrimmedSample, settings: ALSSettings, protect: bool = True) -> RobustSolution:
    """The best solution in which, if `protect`, a few people have not taken a dimension from the rest.

    Those who stand apart are left out. Where they are only the tail of the rest, rare answers are merged.
    """
    fit = _solved(sample, settings)
    scaling = sample.scaling
    # Without anything to quantify, this is principal component analysis.
    protect = protect and not np.all((scaling.at("numeric") & ~scaling.has_extra) | (scaling.sizes <= 2))
    if protect and sample.counts.n_people >= FEWEST_PEOPLE:
        fit = _trimmed(fit, settings, _MOST_ROUNDS)
    return _best_start(fit, settings, protect)


def without_outliers(answers: Answers, scaling: OptimalScaling, settings: ALSSettings) -> Answers:
    """The people whom a fit to these prepared answers would keep."""
    sample = TrimmedSample(answers, count(answers, scaling), scaling)
    return without(answers, solve_robustly(sample, settings).sample.outliers)


def _solved(
    sample: TrimmedSample, settings: ALSSettings, fewest: int = 0, groups: Ints | None = None
) -> RobustSolution:
    counts, scaling = sample.counts, sample.scaling
    groups = np.arange(len(counts.people)) if groups is None else groups
    if fewest:
        counts, scaling = counts.merged(groups), merged_scaling(scaling, counts, groups)
    quantified = quantify(counts, scaling, settings)
    solution = solve(sample.answers, counts, scaling, quantified, settings, groups, sample.positions)
    return RobustSolution(sample, solution, groups, fewest)


def _without_collapse(fit: RobustSolution, settings: ALSSettings) -> RobustSolution:
    """While a dimension collapses, merge ever less rare categories and solve again."""
    sample, groups, fewest = fit.sample, fit.groups, RARE
    # A category of over 2 % of the people is not what lets 1 % of them stand apart.
    while fit.collapsed.any() and fewest <= max(2 * RARE, 0.04 * sample.counts.n_people):
        before, groups = groups, rare_groups(sample.scaling, sample.counts.people, fewest)
        if not np.array_equal(groups, before):
            merged = _solved(sample, settings, fewest, groups)
            held, held_before = (each.solution.concentration[0].max() for each in (merged, fit))
            if held < held_before - 0.01 or not merged.collapsed.any():
                fit = merged
        fewest *= 2
    return fit


def _trimmed(fit: RobustSolution, settings: ALSSettings, n_rounds: int) -> RobustSolution:
    """Leave out those who keep to an end of the scales. Else merge, and leave out who still stands apart."""
    fit = _without_collapse(fit, settings)
    if not n_rounds:
        return _without_dominance(fit, settings)
    sample = fit.sample
    at_ends = at_the_ends(fit.solution, sample.positions)
    if at_ends and (others := _others(sample, at_ends, False)):
        refit = _trimmed(_solved(others, settings), settings, n_rounds - 1)
        # The larger the group, the likelier it is the true end of a scale, and the more the rest must gain.
        share = 1 - others.counts.n_people / sample.counts.n_people
        is_taken = share <= _FEW and sum(group.held for group in at_ends) > 1 / 2
        if is_taken or _gain(refit, fit, others) > max(_SLIGHT_GAIN, 1 + share / 3):
            return refit
    if fit.dominance <= 1:
        return fit
    fit = _without_dominance(fit, settings)
    group = along_a_dimension(sample.answers, fit.solution, fit.groups)
    if group is None or (others := _others(sample, (group,), True)) is None:
        return fit
    refit = _trimmed(_solved(others, settings), settings, n_rounds - 1)
    if fit.collapsed.any():
        return fit if refit.collapsed.any() else refit
    return refit if _gain(refit, fit, others) > _GAIN else fit


def _others(sample: TrimmedSample, outliers: tuple[Outliers, ...], keeps_names: bool) -> TrimmedSample | None:
    """The sample without these people, unless they are what an item is about.

    They are if they alone make it vary or, with `keeps_names`, are a whole category of a nominal item.
    """
    others, scaling = sample.without(outliers), sample.scaling
    before, after = (scaling.item_sums(1.0 * (each.counts.people > 0)) for each in (sample, others))
    needed = np.where(scaling.at(*UNORDERED) & keeps_names, before, np.minimum(before, 2))
    return None if np.any((after < needed) & (scaling.item_weights > 0)) else others


def _without_dominance(fit: RobustSolution, settings: ALSSettings) -> RobustSolution:
    """While a few people hold much of a dimension, merge further, if everybody's answers gain by it."""
    sample, groups, n_people = fit.sample, fit.groups, fit.sample.counts.n_people
    if fit.dominance <= 1:
        return fit
    needed = _GAIN * _accounted_for(fit, sample)
    # Names have no neighbours to join, and a supplementary item is no cause.
    sparing = sample.scaling.at(*UNORDERED) | (sample.scaling.item_weights == 0)
    fewest = max(RARE, 2 * fit.fewest)
    while fit.dominance > 1 and fewest <= max(2 * RARE, 0.15 * n_people):
        limits = np.where(sparing, min(fewest, max(2 * RARE, 0.04 * n_people)), fewest)
        before, groups = groups, rare_groups(sample.scaling, sample.counts.people, limits)
        if not np.array_equal(groups, before):
            merged = _solved(sample, settings, fewest, groups)
            if (share := _accounted_for(merged, sample)) > needed and merged.dominance < fit.dominance:
                fit, needed = merged, share
        fewest *= 2
    return fit


def _gain(fit: RobustSolution, before: RobustSolution, sample: TrimmedSample) -> float:
    return _accounted_for(fit, sample) / max(_accounted_for(before, sample), 1e-9)


def _accounted_for(fit: RobustSolution, sample: TrimmedSample) -> float:
    """How many items' worth of this sample's answers the scores account for.

    The answers count as mid-ranks, or as indicators at a nominal level. No few people weigh much in those.
    """
    scaling, table, margins = sample.scaling, sample.counts.plain, sample.counts.margins
    shares = scaling.shares(margins)
    entries = fit.solution.coefficients[fit.groups]
    entries = entries - scaling.item_sums(shares[:, None] * entries)[scaling.owners]
    sums = table @ entries
    explained = sums @ np.linalg.pinv(entries.T @ sums, rtol=1e-10, hermitian=True)
    total = 0.0
    for j, is_nominal in enumerate(scaling.at(*UNORDERED)):
        own = scaling.categories(j)
        if np.count_nonzero(margins[own]) > 1:
            columns = np.eye(scaling.sizes[j]) - shares[own, None] if is_nominal else mid_ranks(margins[own])
            columns = columns.reshape(scaling.sizes[j], -1)
            fitted = np.sum((columns.T @ explained[own]) * (columns.T @ sums[own]))
            total += scaling.item_weights[j] * fitted / np.sum(margins[own] @ columns**2)
    return total


def _best_start(first: RobustSolution, settings: ALSSettings, protect: bool) -> RobustSolution:
    """Try further starts. With `protect`, one that gains by following a few people does not count."""
    sample, counts, scaling = first.sample, first.solution.counts, first.solution.scaling
    best, ends, refused = first, [first.solution.quantified.explained], [np.inf]

    def n_near(values: list[float], value: float) -> int:
        return int(np.sum(np.abs(np.array(values) - value) <= _SAME_FIT * value))

    for quantified in restarts(counts, scaling, settings):
        ends.append(quantified.explained)
        is_higher = ends[-1] > best.solution.quantified.explained * (1 + _SAME_FIT)
        if is_higher and not n_near(refused, ends[-1]):
            solution = solve(
                sample.answers, counts, scaling, quantified, settings, first.groups, sample.positions
            )
            other = replace(first, solution=solution)
            if protect and _is_worse(other, first):
                refused.append(ends[-1])
            else:
                best = other
        if len(ends) >= settings.n_init and n_near(ends, best.solution.quantified.explained) >= _RECURRENCES:
            break
    return replace(best, n_starts=len(ends), n_at_best=n_near(ends, best.solution.quantified.explained))


def _is_worse(other: RobustSolution, first: RobustSolution) -> bool:
    """Whether a few people have taken from another start's solution what the first one leaves to all."""
    sample = first.sample
    if sample.counts.n_people < FEWEST_PEOPLE:
        return False
    if other.collapsed.sum() > first.collapsed.sum() or at_the_ends(other.solution, sample.positions):
        return True
    held, held_first = (each.solution.concentration[0].max() for each in (other, first))
    if held > max(other.most_held[0], held_first + 0.01):
        return True
    return other.dominance > 1 and _gain(first, other, sample) > _GAIN
