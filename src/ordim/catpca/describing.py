"""From a solution to the result that is shown and saved."""

from dataclasses import replace

import numpy as np

from ordim.catpca.bootstrap import CATPCAIntervals
from ordim.catpca.collapse import RARE
from ordim.catpca.columns import single_columns
from ordim.catpca.discretizing import LONGEST_SCALE, is_measured
from ordim.catpca.notes import bootstrap_notes, preparation_notes, solution_notes
from ordim.catpca.orientation import Orientation
from ordim.catpca.outliers import farthest
from ordim.catpca.preparation import PreparedAnswers, Treatment
from ordim.catpca.result import OUTLIERS, CATPCAResult
from ordim.catpca.robust import RobustSolution
from ordim.catpca.solution import UnrotatedSolution
from ordim.core.arrays import Floats
from ordim.estimator.result import FitInput


def describe(
    given: FitInput,
    treatment: Treatment,
    prepared: PreparedAnswers,
    n_entered: float,
    robust: RobustSolution,
    orientation: Orientation,
    intervals: CATPCAIntervals | None,
) -> CATPCAResult:
    """The result for the `n_entered` people who answered enough, of whom `robust` may lack some."""
    solution, counts = robust.solution, robust.sample.counts
    rotated, scaling = orientation.rotated, prepared.scaling
    items, columns, n_components = given.answers.items, solution.columns, len(solution.offset)
    n_set_aside = round(given.answers.n_respondents - n_entered, 6)
    n_outliers = round(n_entered - counts.n_people, 6)
    structure = solution.loadings @ rotated.score_matrix

    multiple = scaling.at("multiple_nominal")[scaling.owners]
    quantifications = np.where(multiple, np.nan, solution.quantified.quantifications[robust.groups])
    centroids = orientation.scores(_centroids(solution))[robust.groups]
    correlations = solution.correlations
    if multiple.any():
        # Such an item is correlated by its centroids on the first dimension.
        scores = np.nan_to_num(np.where(multiple, centroids[:, 0], quantifications))
        correlations = single_columns(scaling, scores).correlations(counts.plain)
    numeric = single_columns(scaling, scaling.standardized(counts.margins))
    original = numeric.correlations(counts.plain, ~np.isnan(scaling.values))

    measured, bounds = np.array(list(map(is_measured, items, treatment.levels))), None
    if robust.sample.outliers:
        reach = farthest(robust.sample.answers, solution, robust.groups)
        bounds = np.linalg.pinv(orientation.scores(reach * np.eye(n_components)))
    # A measurement may have as many values as respondents, and the model needs only its groups.
    grouped = [
        replace(item, values=prepared.recoding.groupings[item.name].lowest) if is_cut else item
        for item, is_cut in zip(items, measured, strict=True)
    ]
    return CATPCAResult(
        labels=given.labels(n_components, grouped),
        n_respondents=counts.n_people,
        notes=(
            *preparation_notes(items, treatment, prepared, n_set_aside),
            *solution_notes(items, robust, orientation, n_outliers),
            *(bootstrap_notes(intervals, solution.eigenvalues[:n_components]) if intervals else ()),
        ),
        left_out={OUTLIERS: n_outliers},
        levels=scaling.levels,
        item_weights=scaling.item_weights,
        spectrum=solution.eigenvalues,
        loadings=orientation.loadings(columns, solution.loadings),
        structure=columns.item_loadings(structure),
        variance_by_item=columns.item_totals(solution.loadings @ rotated.matrix * structure),
        correlations=correlations,
        original_correlations=np.where(scaling.ordered & scaling.ordered[:, None], original, np.nan),
        component_correlations=rotated.correlations,
        people=counts.people.copy(),
        quantifications=quantifications,
        centroids=centroids,
        intervals=intervals,
        recoding=prepared.recoding,
        measured=measured,
        linear=measured & np.isin(treatment.discretize, ("auto", "none")) & scaling.at("numeric"),
        fewest=prepared.fewest,
        coefficients=orientation.scores(solution.coefficients)[robust.groups],
        offset=orientation.scores(solution.offset),
        bounds=bounds,
        n_set_aside=n_set_aside,
        n_iter=solution.quantified.n_iter,
        n_starts=robust.n_starts,
        n_starts_at_best=robust.n_at_best,
    )


def _centroids(solution: UnrotatedSolution) -> Floats:
    """The mean scores of those who gave each answer."""
    counts, scaling = solution.counts, solution.scaling
    sums = counts.passive @ solution.coefficients
    centroids = sums / np.where(counts.margins > 0, counts.margins, np.nan)[:, None] - solution.offset
    # The mean score of a handful of people with one value of a measurement would point to them.
    is_long = (scaling.sizes > LONGEST_SCALE) & ~scaling.at("multiple_nominal")
    centroids[is_long[scaling.owners] & (counts.people < RARE)] = np.nan
    return centroids
