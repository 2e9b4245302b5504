"""What a reader of a CATPCA should know about how it went."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from ordim.catpca.bootstrap import Uncertainty
from ordim.catpca.guard import Guarded
from ordim.catpca.levels import SPLINES, spline_shape
from ordim.catpca.orientation import Orientation
from ordim.catpca.preparation import Plan, Prepared
from ordim.core.answers import Item
from ordim.core.arrays import Bools, Floats
from ordim.core.rotation import UNFINISHED_ROTATION
from ordim.core.text import counted, listed


def preparation_notes(
    items: Sequence[Item], plan: Plan, prepared: Prepared, n_set_aside: float
) -> Iterator[str]:
    scaling, groupings = prepared.scaling, prepared.recoding.groupings
    n_known = scaling.sizes - scaling.has_extra
    unasked = np.array([rule != "groups" for rule in plan.discretize])
    cut = unasked & np.array([len(groupings.get(item.name, item).values) < item.size for item in items])
    coarse = np.array([rule == "auto" for rule in plan.discretize]) & ~scaling.at("numeric", *SPLINES)
    if (cut & coarse).any():
        yield (
            f"Cut into at most {plan.n_groups} near-normal groups, as there are many distinct answers: "
            f"{_names(items, cut & coarse)}. The numeric and spline levels keep such answers apart."
        )
    if (cut & ~coarse).any():
        yield (
            f"Fitted in up to {n_known[cut & ~coarse].max()} narrow groups, as there are very many distinct "
            f"answers: {_names(items, cut & ~coarse)}. The results are a close approximation."
        )
    simpler = scaling.at(*SPLINES) & (n_known <= plan.degree + plan.n_knots)
    if simpler.any():
        shapes = {int(size): spline_shape(size, plan.degree, plan.n_knots) for size in n_known[simpler]}
        used = [f"degree {d} and {counted(k, 'knot')} for {size}" for size, (d, k) in sorted(shapes.items())]
        yield f"The spline is simpler in {_names(items, simpler)}: {listed(used)} categories."
    if n_set_aside > 1e-6:
        reasons = ["did not answer every listwise item"] * bool(prepared.required.any())
        if not prepared.required.all():
            reasons.append(f"answered under {100 * plan.min_answered:g} % of the items that they were asked")
        yield (
            f"{counted(n_set_aside, 'respondent')} {' or '.join(reasons)}, and took no part in the fit. "
            "They are scored all the same, nearer the mean if they answered few items."
        )


def solution_notes(
    items: Sequence[Item], guarded: Guarded, orientation: Orientation, n_outsiders: float
) -> Iterator[str]:
    solution = guarded.solution
    n_components = solution.loadings.shape[1]
    if n_outsiders:
        yield (
            f"{counted(n_outsiders, 'respondent')} answered so unlike everybody else, such as at one end of "
            "the scale throughout, that they would have taken over a dimension, and took no part in the fit. "
            "They are scored all the same, no farther out than the most extreme of the others."
        )
    if guarded.fewest:
        n_before = np.bincount(solution.scaling.owners[guarded.groups])
        yield (
            f"Answers given by under {guarded.fewest} people were merged with a neighbour in "
            f"{_names(items, solution.scaling.sizes < n_before)}, so that a few respondents with rare "
            "answers do not take over a dimension."
        )
    if guarded.collapsed.any():
        yield (
            f"Collapsed: one respondent, or under 1 % of them, holds over half of dimension "
            f"{listed(np.flatnonzero(guarded.collapsed) + 1)}, which therefore describes only those people. "
            "Leave out the items that set them apart, or fit fewer dimensions."
        )
    if not solution.varies.all():
        yield f"No loadings, as the answers in the fit do not vary: {_names(items, ~solution.varies)}."
    if solution.n_unknown:
        yield (
            "Too few people answered both items, or their answers did not vary, in "
            f"{counted(solution.n_unknown, 'pair')} of items. Those correlations were inferred from the rest."
        )
    if (n_spanned := int(np.sum(solution.eigenvalues > 0))) < n_components:
        yield f"The quantified items span only {counted(n_spanned, 'dimension')}. The other scores are 0."
    if not solution.quantified.converged:
        yield f"The fit had not converged at iteration {solution.quantified.n_iter}. Raise max_iter."
    if not orientation.rotated.converged:
        yield UNFINISHED_ROTATION


def bootstrap_notes(uncertainty: Uncertainty, n_drawn: int, eigenvalues: Floats) -> Iterator[str]:
    if uncertainty.n_samples < n_drawn:
        yield f"{counted(n_drawn - uncertainty.n_samples, 'bootstrap sample')} could not be fitted."
    if len(close := np.flatnonzero(np.isnan(uncertainty.eigenvalues[0, :-1]))):
        yield (
            f"No interval is given for the eigenvalue of dimension {listed(close + 1)}: nearly equal "
            "eigenvalues change places between samples, and their intervals would mislead."
        )
    if np.any(uncertainty.eigenvalues[1] < np.append(eigenvalues, eigenvalues.sum())):
        yield (
            "An interval lies below its eigenvalue: optimal scaling overstates the variance that it "
            "accounts for in a small sample, and the intervals allow for that."
        )
    if not uncertainty.distinct[-1]:
        yield (
            "The last dimension is not clearly stronger than the next one, so samples may disagree on it "
            "and the intervals may be too narrow. Try another number of dimensions."
        )


def _names(items: Sequence[Item], which: Bools) -> str:
    return listed(item.name for item in compress(items, which))
