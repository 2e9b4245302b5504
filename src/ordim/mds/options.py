"""The options of multidimensional scaling."""

from dataclasses import KW_ONLY
from typing import ClassVar, Literal

from ordim.core.declaration import Declaration, dimensions
from ordim.core.options import declared, option, seed
from ordim.measures.names import Distance

DisparityLevel = Literal["ordinal", "ratio", "interval", "polynomial", "spline"]
Ties = Literal["primary", "secondary"]
MDSLoss = Literal["stress", "sstress", "strain"]


@declared
class MDSOptions(Declaration):
    takes: ClassVar[tuple[str, ...]] = ("start", "pair_weights")

    n_components: int = dimensions()
    _: KW_ONLY
    dissimilarity: Literal[Distance, "precomputed"] = option(
        "rank", "The distance between objects, or precomputed for a matrix."
    )
    objects: Literal["respondents", "items"] = option(
        "respondents",
        "What is mapped, of a table of answers. In a map of items, the scores are each respondent's "
        "direction of preference.",
    )
    level: DisparityLevel = option("ordinal", "The transformation from dissimilarities to disparities.")
    ties: Ties = option(
        "primary", "Whether tied dissimilarities may be untied (primary) at the ordinal level, or stay tied."
    )
    loss: MDSLoss = option(
        "stress",
        "What is minimised; strain gives classical scaling. There `level` only affects the fit figures.",
    )
    degree: int = option(2, "The degree of the polynomial or the spline.", least=1)
    n_knots: int = option(2, "The number of the spline's interior knots.")
    similarities: bool = option(False, "Whether larger numbers in a precomputed matrix mean more alike.")
    n_init: int | Literal["auto"] = option(
        "auto",
        'The number of starts. The first is classical. "auto" is from 80 for a small map to 1 for a large, '
        "and more if the best map has not recurred.",
        least=1,
    )
    max_iter: int = option(1000, "The most iterations from one start.", least=1)
    tol: float = option(1e-6, "Stop when three iterations lower the stress by less than this.")
    max_objects: int = option(
        3000, "With more distinct respondents than this, fit a sample of them and place the others.", least=10
    )
    random_state: int | None = seed("The seed of the random starts and the sample.")
