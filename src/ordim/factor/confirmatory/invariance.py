"""The steps of measurement invariance (Wu and Estabrook, 2016), and the items that break it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.cancelling import checkpoint
from ordim.factor.confirmatory.model import Layout, Model
from ordim.factor.confirmatory.sample import SampleStatistics
from ordim.factor.confirmatory.solver import Solution, solve, times
from ordim.measures.chi_squares import weighted_squares_p
from ordim.measures.polychoric import thresholds

STEPS = ("configural", "thresholds", "loadings", "intercepts")
MATTERS = 0.15
"""The least difference that gets an item freed, in standard deviations of its underlying response."""
LEVEL = 0.01
"""The chance that any item's test rejects, if all work alike."""
_FEWEST_ANCHORS = 2
_LINKING = 0.3


@dataclass(frozen=True, eq=False)
class PartialInvariance:
    """The last step with some items freed.

    Attributes
    ----------
    sizes, p_values
        Groups × items: how far the item departs in that group from the others, and the test of that. It is
        the test as the item was freed, or else at the end.
    stuck
        The items that differ too, but were needed to link their scale.
    """

    fit: Solution
    freed: Bools
    stuck: Bools
    sizes: Floats
    p_values: Floats


def invariance_steps(sample: SampleStatistics, alone: Sequence[Solution]) -> dict[str, Solution]:
    """The fits of `STEPS`, from each group's own fit."""
    layout, values = alone[0].model.layout, np.vstack([each.model.values for each in alone])
    fits = {
        "configural": Solution(sample, _model(layout, values, "configural"), all(f.converged for f in alone))
    }
    parts, owner = layout.parts(values := values.copy()), layout.threshold_items
    for j, n_cuts in enumerate(layout.n_thresholds):
        cuts = parts.thresholds[:, owner == j]
        parts.spreads[:, j] = cuts[0].std() / cuts.std(axis=1) if n_cuts > 1 else 1.0
        parts.intercepts[:, j] = cuts[0].mean() - parts.spreads[:, j] * cuts.mean(axis=1)
    parts.thresholds[:] = parts.thresholds[0]
    parts.loadings[:] *= parts.spreads[:, layout.loaded[0]]
    fits["thresholds"] = solve(sample, _model(layout, values, "thresholds"))
    parts = layout.parts(values := fits["thresholds"].model.values.copy())
    lengths = np.linalg.norm(layout.matrices(values)[0], axis=1)
    first, second = np.triu_indices(layout.pattern.shape[1])
    parts.covariances[:] *= (lengths / lengths[0])[:, first] * (lengths / lengths[0])[:, second]
    parts.loadings[:] = parts.loadings[0]
    fits["loadings"] = solve(sample, _model(layout, values, "loadings"))
    parts = layout.parts(values := fits["loadings"].model.values.copy())
    parts.means[:] = parts.intercepts @ np.linalg.pinv(layout.matrices(values)[0][0]).T
    parts.intercepts[:] = 0.0
    return fits | {"intercepts": solve(sample, _model(layout, values, "intercepts"))}


def free_items(fits: dict[str, Solution], hidden_sizes: Floats, hidden_p: Floats) -> PartialInvariance:
    """Free one item of each scale at a time: of those that differ clearly, the one that differs most.

    The `hidden_sizes` are differences within merged categories, which the model cannot see.
    """
    sample, layout = _without_shared_misfit(fits["configural"]), fits["intercepts"].model.layout
    linked, fit = (solve(sample, fits[step].model) for step in ("thresholds", "intercepts"))
    sizes, n_items = np.hypot(_departures(linked), hidden_sizes), len(layout.pattern)
    hidden_p, matters = np.where(hidden_sizes >= MATTERS, hidden_p, 1.0), sizes >= MATTERS
    # Of two groups, each one's test is the other's.
    level = LEVEL / (n_items * (len(sizes) if len(sizes) > 2 else 1))
    freed, p_values = np.zeros(n_items, dtype=bool), np.ones(sizes.shape)
    while True:
        suspects = np.flatnonzero(~freed & matters.any(axis=0))
        p_values[:, suspects] = np.minimum(_item_tests(fit, suspects), hidden_p[:, suspects])
        clear = np.max(sizes * (~freed & matters & (p_values < level)), axis=0)
        is_closed, n_before = layout.pattern[~freed].sum(axis=0) <= _FEWEST_ANCHORS, freed.sum()
        for j in np.argsort(-clear, kind="stable"):
            if clear[j] and not is_closed[layout.pattern[j]].any():
                freed[j], is_closed = True, is_closed | layout.pattern[j]
        if freed.sum() == n_before:
            others = np.flatnonzero(~freed & ~matters.any(axis=0))
            p_values[:, others] = _item_tests(fit, others)
            final = solve(fits["intercepts"].sample, fit.model) if freed.any() else fits["intercepts"]
            return PartialInvariance(final, freed, clear > 0, sizes, p_values)
        parts = layout.parts(values := fit.model.values.copy())
        for part, items in ((parts.loadings, layout.loaded[0]), (parts.thresholds, layout.threshold_items)):
            part /= np.where(freed, parts.spreads, 1.0)[:, items]
        parts.spreads[:, freed] = 1.0
        fit = solve(fit.sample, _model(layout, values, "intercepts", freed))


def expected_answers(fit: Solution, group: int, first: Answers, sums: Floats) -> tuple[Floats, Floats]:
    """How far a group's mean answers would lie from the `first` group's, if the items worked as there.

    The thresholds are that group's own, so merged answers count apart again. Returns each item's gap, and
    the standard errors of the gaps' `sums`, which is items × scales.
    """
    layout, owner = fit.model.layout, np.repeat(np.arange(len(sums)), first.sizes - 1)
    steps = np.concatenate([np.diff(item.values) for item in first.items])
    cuts = np.concatenate([thresholds(margin[None])[0] for margin in first.margins()])

    def gaps(both: Floats) -> Floats:
        (loadings, _), covariances = layout.matrices(both)
        more = np.sum(loadings @ (covariances[1] - covariances[0]) * loadings, axis=1)
        centres, spreads = loadings @ layout.parts(both).means[1], np.sqrt(np.maximum(1 + more, 1e-6))
        rises = ndtr((centres[owner] - cuts) / spreads[owner]) - ndtr(-cuts)
        return np.bincount(owner, steps * rises).astype(float)

    both, numbers = fit.model.values[[0, group]], fit.model.numbers[[0, group]]
    at, used = gaps(both), np.setdiff1d(numbers, [-1, *layout.parts(numbers).thresholds.ravel()])
    slopes = np.zeros((fit.model.n_free, sums.shape[1]))
    slopes[used] = np.array([gaps(both + 1e-6 * (numbers == number)) - at for number in used]) @ sums / 1e-6
    return at, fit.standard_errors(slopes)


def _model(layout: Layout, values: Floats, step: str, freed: Bools | None = None) -> Model:
    """Each step frees in the later groups what its equalities identify. A freed item is as in the first."""
    stage, is_held = STEPS.index(step), np.ones(len(layout.pattern), dtype=bool) if freed is None else ~freed
    free, equal = np.ones(values.shape, dtype=bool), np.zeros(values.shape, dtype=bool)
    can, same, later = layout.parts(free), layout.parts(equal), np.arange(len(values))[:, None] > 0
    same.thresholds[:] = is_held[layout.threshold_items] & (stage >= 1)
    same.loadings[:] = is_held[layout.loaded[0]] & (stage >= 2)
    can.intercepts[:] = later & (stage in (1, 2))
    # One threshold cannot tell both the mean and the spread of a response.
    can.spreads[:] = later & is_held & (stage >= np.where(layout.n_thresholds > 1, 1, 2))
    free[:, layout.variances] = later & (stage >= 2)
    can.means[:] = later & (stage == 3)
    return Model.of(layout, values, free, equal)


def _without_shared_misfit(configural: Solution) -> SampleStatistics:
    """The statistics less the residuals that all the groups have alike.

    Those say nothing of a difference, and would make the items' tests, which assume a true model, too eager.
    """
    sample = configural.sample
    precisions = np.sum(sample.weights**2, axis=0)
    shared = np.sum(configural.residuals * sample.weights, axis=0) / np.where(
        precisions > 0, precisions, np.inf
    )
    return replace(sample, values=sample.values - shared)


def _departures(fit: Solution) -> Floats:
    """Groups × items: the root mean square gap from other groups' responses, at equal levels of a factor.

    The groups' factors are linked to the largest group's by the median item, which a minority of biased
    ones cannot move.
    """
    layout, parts = fit.model.layout, fit.model.layout.parts(fit.model.values)
    loadings, n = layout.matrices(fit.model.values)[0], fit.sample.n_effective
    base, shifts = loadings[n.argmax()], parts.intercepts - parts.intercepts[n.argmax()]
    means, spreads = np.zeros((2, len(loadings), layout.pattern.shape[1]))
    for k, own in enumerate(base.T):
        merit = layout.pattern[:, k] * (1 + (np.abs(own) >= _LINKING) + 2 * (layout.pattern.sum(axis=1) == 1))
        links = merit == merit.max()
        means[:, k] = np.median(shifts[:, links] / own[links], axis=1)
        spreads[:, k] = np.median(loadings[:, links, k] / own[links], axis=1)
    less_others = less_the_others(n)
    squares = (less_others @ (shifts - means @ base.T)) ** 2
    squares += np.sum(np.tensordot(less_others, loadings - base * spreads[:, None], 1) ** 2, axis=2)
    cuts, owner = slice(len(layout.threshold_items)), layout.threshold_items
    left = fit.residuals[:, cuts] / fit.sample.weights[:, cuts]
    density = np.exp(-(parts.thresholds[0] ** 2) / 2)[:, None] * (
        owner[:, None] == np.arange(len(layout.pattern))
    )
    return np.sqrt(squares + (less_others @ left) ** 2 @ (density / density.sum(axis=0)))


def less_the_others(sizes: Floats) -> Floats:
    """The matrix that takes from each group's figure the mean of all the other people's."""
    return np.where(np.eye(len(sizes)), 1.0, -sizes / (sizes.sum() - sizes)[:, None])


def _item_tests(fit: Solution, items: Ints) -> Floats:
    """Groups × items: the score test of giving the group its own thresholds and loadings for the item."""
    layout, sample, values = fit.model.layout, fit.sample, fit.model.values
    p_values, (roots, n_shared) = np.ones((len(values), len(items))), fit.directions
    if not len(items):
        return p_values
    everything = Model.of(layout, values, np.ones(values.shape, dtype=bool))
    jacobian, places = everything.jacobian(sample.weights), [layout.of_item(j) for j in items]
    ends = np.cumsum([0, *map(len, places)])
    for b, block in enumerate(sample.blocks):
        own_rows, of_others = jacobian[sample.places(block)], fit.spread.of_others(b)
        for g in block.groups:
            ways = own_rows[:, everything.numbers[g, np.concatenate(places)]]
            raw, gradient = (ways.T @ ways).toarray(), ways.T @ fit.residuals[block.groups].ravel()
            # What the free parameters can do instead is taken out of these ways.
            instead = ((ways.T @ fit.jacobians[b]) @ roots[b]).T
            left = times(block.root.rows, ways) - fit.mapped[b] @ instead
            elsewhere = of_others @ instead[:n_shared]
            for k, own in enumerate(map(slice, ends, ends[1:])):
                checkpoint()
                sizes, axes = np.linalg.eigh(raw[own, own] - instead[:, own].T @ instead[:, own])
                if (kept := sizes > 1e-7 * raw[own, own].max()).any():
                    basis = axes[:, kept] / np.sqrt(sizes[kept])
                    spread = block.root.spread(left[:, own]) + instead[:n_shared, own].T @ elsewhere[:, own]
                    fall, weights = (
                        np.sum((gradient[own] @ basis) ** 2),
                        np.linalg.eigvalsh(basis.T @ spread @ basis),
                    )
                    p_values[g, k] = weighted_squares_p(fall, weights, sample.design_freedom)
    return p_values
