"""The options of categorical principal component analysis."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Literal

from ordim.core.declaration import Declaration, dimensions
from ordim.core.options import ByItem, Rotation, declared, option, seed

ScalingLevel = Literal["ordinal", "nominal", "numeric", "spline", "nominal_spline", "multiple_nominal"]
Missing = Literal["passive", "mode", "extra", "listwise"]
Discretize = Literal["auto", "groups", "ranks", "none"]
Normalization = Literal["variable", "object", "symmetrical", "independent"]


@declared
class CATPCAOptions(Declaration):
    n_components: int = dimensions(
        2, "The number of dimensions. Solutions for different numbers are not nested."
    )
    _: KW_ONLY
    level: ByItem[ScalingLevel] = option("ordinal", 'The level of measurement. "spline" is monotone.')
    missing: ByItem[Missing] = option(
        "passive",
        'What becomes of a missing answer. A passive cell leaves the loss, and "extra" makes the missing '
        "answers a category that is free of the item's order.",
    )
    discretize: ByItem[Discretize] = option(
        "auto",
        'How measurements become categories. "auto" cuts over 21 distinct numbers into groups, except at '
        "the numeric and spline levels, and except for up to 101 whole codes of a nominal item.",
    )
    n_groups: int = option(7, "The number of near-normal groups into which a measurement is cut.", least=2)
    spline_degree: int = option(2, "The degree of the splines.", least=1)
    spline_knots: int = option(2, "The splines' interior knots. An item with few categories gets fewer.")
    item_weights: ByItem[float] | None = option(
        None, "The weight of each item, 1 unless given. Weight 2 acts as a repeated item.", most=1e6
    )
    supplementary: Sequence[str] | None = option(
        None, "Items that are quantified and shown, but do not shape the dimensions."
    )
    min_answered: float = option(
        0.5,
        "The share of their items that respondents must answer to enter the fit. The others are scored "
        "afterwards, shrunk towards the mean.",
        most=1,
    )
    merge_rare: bool = option(
        True,
        "Whether to keep a few respondents from taking over a dimension, by merging rare categories or by "
        "only scoring those who stand apart from everybody else.",
    )
    rotation: Rotation | None = option(
        "none", "The rotation of the dimensions. All but geomin and quartimin have Kaiser's normalisation."
    )
    normalization: Normalization | float = option(
        "variable",
        "Whether the loadings or the scores carry the dimensions' variances. A number k from -1 "
        '("variable") to 1 ("object") multiplies the scores by eigenvalue ** ((1 + k) / 4).',
        least=-1,
        most=1,
    )
    n_bootstrap: int = option(0, "The number of bootstrap samples for intervals; 1000 is usual.")
    confidence: float = option(0.95, "The level of the intervals.", least=0.5, most=0.9999)
    n_init: int | Literal["auto"] = option(
        "auto",
        'The number of starts. The first is the all-numeric solution, and the others are random. "auto" '
        "searches a small problem until its best solution has recurred, and starts a large one once.",
        least=1,
    )
    max_iter: int = option(2000, "The most iterations from one start.", least=1)
    tol: float = option(1e-10, "The relative gain in explained variance at which iterations stop.", most=1)
    random_state: int | None = seed("The seed of the bootstrap and of further starts.")
    n_jobs: int | None = option(None, "The number of threads for the bootstrap.", types=())
