"""An estimator's own tables in a report: what each one holds, and the format of its figures."""

from collections.abc import Mapping

import pandas as pd

from ordim.core.number_formats import LOADING, SHARE, THREE, TWO, Format
from ordim.report.content import Table
from ordim.report.source import Source

# By how the title begins. The first that fits holds.
_KINDS: dict[str, tuple[Format | None, str]] = {
    "Loadings": (
        LOADING,
        "How strongly each item follows each dimension. Items are sorted by their main one, which is bold.",
    ),
    "Structure": (LOADING, "The items' correlations with the dimensions."),
    "Intervals of the loadings": (None, "From bootstrap samples."),
    "Correlations": (TWO, ""),
    "Model summary": (
        None,
        "An eigenvalue is the variance that a dimension explains, where each item has 1.",
    ),
    "Variance explained": (
        None,
        "The eigenvalues are those of the correlations. The variance is what a dimension explains after "
        "any rotation, where each item has 1.",
    ),
    "Variance by item": (TWO, "The share of each quantified item's variance that each dimension explains."),
    "Quantifications": (
        TWO,
        "The number for which each answer counts, and its centroid: the mean scores of those who gave it.",
    ),
    "Score coefficients": (THREE, "The weight of each standardised answer in each score."),
    "Keys": (None, "1 counts an item as it is, −1 turns it round, and 0 leaves it out."),
    "Groups": (
        None,
        "The items that each score stands for, with their weights in it. A dropped item has none.",
    ),
    "Steps": (None, "Each step takes the most strongly correlated pair, and leaves one item or group fewer."),
    "Distances kept": (
        THREE,
        "How well the scores keep the distances between respondents. For S-stress, 0 is perfect.",
    ),
    "Search": (None, "A map that several starts reach is probably the best one."),
    "Stress by respondent": (
        None,
        "Each respondent's part in the stress, where the average respondent has 1.",
    ),
    "Coordinates": (TWO, "On the map's principal axes."),
    "Sources": (TWO, "The weight that each source gives to each dimension, and its own fit."),
    "Classes": (None, "The share is the model's estimate."),
    "Mean answers": (TWO, "Each class's expected answer."),
    "Means": (TWO, "Each class's mean answer."),
    "Standard deviations": (TWO, "Of the answers within each class."),
    "Answer probabilities": (SHARE, "How likely each answer is."),
    "Shares of the levels": (SHARE, "How many people lie at each level of a factor."),
    "Slopes": (TWO, "What is added to the log odds of a higher answer."),
    "Intercepts": (
        TWO,
        "The log odds of this answer or a higher one, for somebody at the mean of the traits.",
    ),
    "Test information": (TWO, "One over the squared standard error of a score at that level."),
    "Local dependence": (None, "The pairs of items that share most beyond the traits."),
    "Largest bivariate residuals": (
        TWO,
        "A pair's χ² for each degree of freedom. Far above 1, the two items share more than the model "
        "allows.",
    ),
    "Covariates: Wald tests": (
        None,
        "Whether each covariate tells the classes apart, given the other covariates.",
    ),
    "Covariates: log odds": (
        None,
        "A coefficient is the change in the log odds for one unit of the term, or against its reference "
        "category. The interval is that of the odds ratio.",
    ),
    "Response style": (
        None,
        "The slope is what a level of one standard deviation adds to every answer's log odds.",
    ),
}


def model_tables(
    tables: Mapping[str, pd.DataFrame], source: Source | None, level: float = 0.95
) -> dict[str, Table]:
    """`level` is that of the intervals."""
    found = {}
    for title, frame in tables.items():
        figures, caption = next(
            (kind for start, kind in _KINDS.items() if title.startswith(start)), (None, "")
        )
        caption += source.criteria_note() if source and "BIC" in [*frame.columns, *frame.index] else ""
        found[title] = Table(title, frame, caption, figures, level=level)
    return found
