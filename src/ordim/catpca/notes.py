"""What a reader of a CATPCA should know about how it went."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from ordim.catpca.bootstrap import CATPCAIntervals
from ordim.catpca.levels import SPLINES, spline_shape
from ordim.catpca.orientation import Orientation
from ordim.catpca.preparation import PreparedAnswers, Treatment
from ordim.catpca.robust import RobustSolution
from ordim.core.answers import Item
from ordim.core.arrays import Bools, Floats
from ordim.core.moments import inferred_notes
from ordim.core.notes import Note, caution
from ordim.core.rotation import UNFINISHED_ROTATION
from ordim.core.text import counted, listed


def preparation_notes(
    items: Sequence[Item], treatment: Treatment, prepared: PreparedAnswers, n_set_aside: float
) -> Iterator[Note]:
    scaling, groupings = prepared.scaling, prepared.recoding.groupings
    n_known = scaling.sizes - scaling.has_extra
    unasked = np.array([rule != "groups" for rule in treatment.discretize])
    cut = unasked & np.array([len(groupings.get(item.name, item).values) < item.size for item in items])
    coarse = np.array([rule == "auto" for rule in treatment.discretize]) & ~scaling.at("numeric", *SPLINES)
    if (cut & coarse).any():
        yield Note(
            "cut-into-groups",
            f"Cut into at most {treatment.n_groups} near-normal groups, as there are many distinct answers: "
            f"{_names(items, cut & coarse)}. The numeric and spline levels keep such answers apart.",
        )
    if (cut & ~coarse).any():
        yield Note(
            "narrow-groups",
            f"Fitted in up to {n_known[cut & ~coarse].max()} narrow groups, as there are very many distinct "
            f"answers: {_names(items, cut & ~coarse)}. The results are a close approximation.",
        )
    simpler = scaling.at(*SPLINES) & (n_known <= treatment.degree + treatment.n_knots)
    if simpler.any():
        shapes = {
            int(size): spline_shape(size, treatment.degree, treatment.n_knots) for size in n_known[simpler]
        }
        used = [f"degree {d} and {counted(k, 'knot')} for {size}" for size, (d, k) in sorted(shapes.items())]
        text = f"The spline is simpler in {_names(items, simpler)}: {listed(used)} categories."
        yield Note("simpler-spline", text)
    if n_set_aside > 1e-6:
        reasons = ["did not answer every listwise item"] * bool(prepared.required.any())
        if not prepared.required.all():
            reasons.append(
                f"answered under {100 * treatment.min_answered:g} % of the items that they were asked"
            )
        yield Note(
            "too-few-answers",
            f"{counted(n_set_aside, 'respondent')} {' or '.join(reasons)}, and took no part in the fit. "
            "They are scored all the same, nearer the mean if they answered few items.",
        )


def solution_notes(
    items: Sequence[Item], robust: RobustSolution, orientation: Orientation, n_outliers: float
) -> Iterator[Note]:
    solution = robust.solution
    n_components = solution.loadings.shape[1]
    if n_outliers:
        yield caution(
            "outliers-left-out",
            f"{counted(n_outliers, 'respondent')} answered so unlike everybody else, such as at one end of "
            "the scale throughout, that they would have taken over a dimension, and took no part in the fit. "
            "They are scored all the same, no farther out than the most extreme of the others.",
        )
    if robust.fewest:
        n_before = np.bincount(solution.scaling.owners[robust.groups])
        yield Note(
            "merged-categories",
            f"Answers given by under {robust.fewest} people were merged with a neighbour in "
            f"{_names(items, solution.scaling.sizes < n_before)}, so that a few respondents with rare "
            "answers do not take over a dimension.",
        )
    if robust.collapsed.any():
        yield caution(
            "collapsed-dimension",
            f"Collapsed: one respondent, or under 1 % of them, holds over half of dimension "
            f"{listed(np.flatnonzero(robust.collapsed) + 1)}, which therefore describes only those people. "
            "Leave out the items that set them apart, or fit fewer dimensions.",
        )
    if not solution.varies.all():
        text = f"No loadings, as the answers in the fit do not vary: {_names(items, ~solution.varies)}."
        yield caution("no-loadings", text)
    yield from inferred_notes(solution.n_unknown)
    if (n_spanned := int(np.sum(solution.eigenvalues > 0))) < n_components:
        text = f"The quantified items span only {counted(n_spanned, 'dimension')}. The other scores are 0."
        yield caution("fewer-dimensions", text)
    if not solution.quantified.converged:
        text = f"The fit had not converged at iteration {solution.quantified.n_iter}. Raise `max_iter`."
        yield caution("not-converged", text)
    if not orientation.rotated.converged:
        yield UNFINISHED_ROTATION


def bootstrap_notes(intervals: CATPCAIntervals, eigenvalues: Floats) -> Iterator[Note]:
    if intervals.n_failed:
        text = f"{counted(intervals.n_failed, 'bootstrap sample')} could not be fitted."
        yield caution("failed-bootstrap-samples", text)
    if len(close := np.flatnonzero(np.isnan(intervals.eigenvalues[0, :-1]))):
        yield Note(
            "close-eigenvalues",
            f"No interval is given for the eigenvalue of dimension {listed(close + 1)}: nearly equal "
            "eigenvalues change places between samples, and their intervals would mislead.",
        )
    if np.any(intervals.eigenvalues[1] < np.append(eigenvalues, eigenvalues.sum())):
        yield Note(
            "overstated-eigenvalue",
            "An interval lies below its eigenvalue: optimal scaling overstates the variance that it "
            "accounts for in a small sample, and the intervals allow for that.",
        )
    if not intervals.distinct[-1]:
        yield caution(
            "unclear-last-dimension",
            "The last dimension is not clearly stronger than the next one, so samples may disagree on it "
            "and the intervals may be too narrow. Try another number of dimensions.",
        )


def _names(items: Sequence[Item], which: Bools) -> str:
    return listed(item.name for item in compress(items, which))
