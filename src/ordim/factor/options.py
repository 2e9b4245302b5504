"""The options of principal components and factor analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Literal

from ordim.core.declaration import SCALES, Declaration, dimensions
from ordim.core.options import ByItem, Rotation, declared, option

Correlation = Literal["polychoric", "spearman", "pearson"]
Extraction = Literal["minres", "ml", "principal"]
ScoreMethod = Literal["regression", "bartlett"]
Structure = Literal["correlated", "second-order", "bifactor"]
ScaleScore = Literal["mean", "sum"]


@declared
class PCAOptions(Declaration):
    n_components: int = dimensions(2, "The number of components.")
    _: KW_ONLY
    rotation: Rotation | None = option(
        "none", "The rotation of the loadings. All but geomin and quartimin have Kaiser's normalisation."
    )
    item_weights: ByItem[float] | None = option(
        None,
        "How much each item counts, 1 unless given. Weight 2 gives the components that a repeated item "
        "would. An item of weight 0 gets loadings, and has no part in the components or the scores.",
    )
    standardize_scores: bool = option(
        False,
        "Give every score variance 1. Otherwise a score has the variance that its component explains, so "
        "that distances between unrotated scores approximate those between the standardised answers.",
    )


@declared
class FactorAnalysisOptions(Declaration):
    n_components: int = dimensions(2, "The number of factors.")
    _: KW_ONLY
    correlation: Correlation = option(
        "polychoric", "The correlations to analyse. Spearman's and Pearson's also take continuous items."
    )
    extraction: Extraction = option("minres", "Minimum residual, maximum likelihood, or principal axes.")
    rotation: Rotation | None = option(
        "varimax", "How to rotate the loadings. All but geomin and quartimin have Kaiser's normalisation."
    )
    scoring: ScoreMethod = option(
        "regression", "Regression scores err least; Bartlett's are unbiased for complete rows."
    )
    random_intercept: bool = option(
        False,
        "Allow for how high each person answers, by one more factor with equal loadings. It is uncorrelated "
        "with the others, and no part of the scores.",
    )
    max_iter: int = option(1000, "The most iterations of the extraction.", least=1)
    tol: float = option(1e-6, "The slope, or for principal axes the change in a communality, to stop at.")


@declared
class ScaleMeansOptions(Declaration):
    kind = SCALES

    n_components: int = dimensions(2, "The number of scales to find.")
    scales: Mapping[str, Sequence[str]] | None = option(
        None,
        "Each scale's name and items, in place of a search. Their keys come from the answers, unless a "
        "minus marks those to turn round.",
        types=(),
        shape="one",
    )
    _: KW_ONLY
    scoring: ScaleScore = option("mean", "A sum is the mean of the answers given, times the number of items.")
    under_half: Literal["fill", "blank"] = option(
        "fill",
        "For somebody who answered under half of a scale: make up the half with everybody's mean, or not "
        "score.",
    )


@declared
class ConfirmatoryOptions(Declaration):
    scales: Mapping[str, Sequence[str]] | None = option(
        None,
        "Each factor's name and items. An item in two has a cross-loading. By default, all make one factor.",
        types=(),
        shape="one",
    )
    _: KW_ONLY
    structure: Structure = option(
        "correlated",
        "The factors correlate freely, load on a second-order one, or stand beside a general one.",
    )
    correlated_residuals: Sequence[Sequence[str]] = option(
        (), "Pairs of items that share more than their factors, such as their wording.", types=(), shape="one"
    )
