"""The options of the latent models."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from functools import partial
from typing import Any, Literal

from ordim.core.declaration import CLASSES, SEGMENTS, Declaration, dimensions
from ordim.core.options import ByItem, Rotation, declared, option, seed

Response = Literal["nominal", "ordinal"]
StandardErrors = Literal["auto", "observed", "sandwich", "outer", "none"]
CountOrAuto = int | Literal["auto"]
MOST_QUESTIONS = 40

_n_classes = partial(option, 2, "The number of classes.", least=1, called="The number of classes")
_random_intercept = partial(
    option,
    False,
    "Allow for how high each person answers: a level, with one slope for all items, that is integrated out "
    "and is no part of the scores. Its distribution is estimated if it is clearly not normal.",
)
_prior = partial(
    option,
    0,
    "The number of imaginary respondents who keep estimates off the boundary. They are spread evenly over "
    "the classes, and answer as the whole sample does. 0 is maximum likelihood.",
)
_max_iter = partial(
    option,
    "auto",
    'The most passes over the data for one start. "auto" is 5,000, or from 16 to 100 for a survey of over '
    "five million answers.",
    least=1,
)
_tol = partial(option, 1e-10, "The gain in log-likelihood for each respondent at which the best start stops.")
_standard_errors = partial(
    option,
    "auto",
    'The kind of standard errors. "auto" is "observed" where that takes a few seconds at most. With survey '
    "weights every kind is a sandwich.",
)


def _n_init(span: str) -> Any:
    help = f'The number of random starts. "auto" takes {span}, the more the cheaper they are.'
    return option("auto", help, least=1)


@declared
class LatentClassOptions(Declaration):
    kind = CLASSES
    takes = ("covariates", "lr_samples")
    has_types = True

    n_classes: int = _n_classes()
    _: KW_ONLY
    response: ByItem[Response] = option(
        "nominal",
        'How an item depends on the class. "nominal" gives each class free answer probabilities. "ordinal" '
        "gives it one slope β, with P(answer m) ∝ exp(α_m + β·m). Items that are not named are nominal.",
    )
    random_intercept: bool = _random_intercept()
    prior: float = _prior()
    n_init: CountOrAuto = _n_init("up to 50")
    max_iter: CountOrAuto = _max_iter()
    tol: float = _tol()
    standard_errors: StandardErrors = _standard_errors()
    random_state: int | None = seed("The seed of the starts.")


_names = partial(option, (), "A name for each segment, in the order of their numbers.")


@declared
class SegmentsOptions(LatentClassOptions):
    kind = SEGMENTS

    _: KW_ONLY
    response: ByItem[Response] = option(
        "ordinal",
        "As in `LatentClass`, but an item is ordinal unless it is named or its answers have no order.",
    )
    prior: float = option(1, "As in `LatentClass`. One imaginary respondent keeps every answer possible.")
    names: Sequence[str] = _names()


@declared
class TypingToolOptions(Declaration):
    kind = SEGMENTS

    n_questions: int = option(
        8, "The number of questions to keep.", least=1, most=MOST_QUESTIONS, called="The number of questions"
    )
    _: KW_ONLY
    response: ByItem[Response] = option(
        "ordinal",
        'An "ordinal" item earns each segment the same points for every step up its scale. The answers to a '
        '"nominal" one, or to one without an order, each have their own.',
    )
    names: Sequence[str] = _names()
    random_state: int | None = seed("The seed of the folds, and of a large survey's sample.")


@declared
class LatentProfileOptions(Declaration):
    kind = CLASSES
    takes = ("covariates", "lr_samples")
    has_types = True

    n_classes: int = _n_classes()
    _: KW_ONLY
    variances: Literal["equal", "varying"] = option(
        "equal",
        "Whether the classes share their variances and covariances. On rating scales a varying variance "
        "tends to collapse onto one answer.",
    )
    covariance: Literal["diagonal", "full"] = option(
        "diagonal",
        "Whether the items are independent within a class, or correlate. A full covariance gets no "
        "standard errors.",
    )
    random_intercept: bool = _random_intercept()
    n_init: CountOrAuto = _n_init("from 10 to 30")
    max_iter: CountOrAuto = _max_iter()
    tol: float = _tol()
    standard_errors: StandardErrors = _standard_errors()
    random_state: int | None = seed("The seed of the starts.")


@declared
class DiscreteFactorOptions(Declaration):
    takes = ("lr_samples",)
    has_types = True

    n_components: int = dimensions(2, "The number of factors.")
    _: KW_ONLY
    n_levels: int = option(2, "The levels of each factor, in 1,024 combinations at most.", least=2)
    response: ByItem[Response] = option(
        "ordinal",
        "How an item depends on a factor. A nominal item has a slope for each answer. Items that are not "
        "named are ordinal.",
    )
    correlated: bool = option(False, "Give each pair of factors a linear-by-linear association.")
    random_intercept: bool = _random_intercept()
    prior: float = _prior()
    n_init: CountOrAuto = _n_init("from 4 to 64")
    max_iter: CountOrAuto = _max_iter()
    tol: float = _tol()
    standard_errors: StandardErrors = _standard_errors()
    random_state: int | None = seed("The seed of the starts.")


@declared
class LatentTraitOptions(Declaration):
    takes = ("lr_samples",)

    n_components: int = dimensions(1, "The number of traits, at most 20.")
    _: KW_ONLY
    rotation: Rotation = option("varimax", 'How the loadings are turned. "none" keeps their principal axes.')
    random_intercept: bool = option(
        False,
        "Whether to take out how high each person answers. This adds a normal variable that is uncorrelated "
        "with the traits, has one slope for all items (negated in a reversed item), and gets no score.",
    )
    n_points: CountOrAuto = option(
        "auto",
        'About how many quadrature points each respondent gets in the fit. "auto" starts with 32, 81 and 125 '
        "in one to three dimensions and 6 for each dimension beyond, and adds more if those prove rough.",
        least=3,
        most=10_000,
    )
    max_iter: CountOrAuto = option("auto", 'The most passes over the data. "auto" is 500.', least=1)
    tol: float = option(1e-6, "The change in log-likelihood for each respondent at which the fit stops.")
    standard_errors: StandardErrors = option(
        "auto",
        'The kind of standard errors, for one trait. "auto" is "observed" where that takes about a second at '
        'most, and else "outer". With survey weights every kind is a sandwich.',
    )
    random_state: int | None = seed("The seed of the starts, the rule, and a very large survey's sample.")
    n_jobs: int | None = option(None, "The number of threads, by default one for each core.", types=())


MixtureOptions = LatentClassOptions | LatentProfileOptions | DiscreteFactorOptions
