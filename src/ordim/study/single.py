"""One method in depth, at one size or over a range of sizes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import pandas as pd
from sklearn.base import clone

from ordim.core.answers import Answers
from ordim.core.charts import Chart
from ordim.core.errors import InputError
from ordim.core.progress import Progress, silent
from ordim.core.text import counted
from ordim.estimator import Reducer
from ordim.latent.estimators.base import LatentModel
from ordim.latent.estimators.selection import compare_sizes
from ordim.mds.estimator import MDS
from ordim.mds.sweep import compare_dimensions
from ordim.study.centering import center, has_intercept, unwrapped, without_level
from ordim.study.comparison import FEWEST_PEOPLE, MOST_CHOSEN_DIMENSIONS
from ordim.study.dimensions import study_dimensions
from ordim.study.methods import Method, Options, method_of
from ordim.study.structure import lacks_structure
from ordim.study.trials import Fitted, Trial

_MAP_DIMENSIONS = 2


@dataclass(frozen=True, eq=False)
class Sizes:
    """The fits over a range of sizes, side by side, and the notes that the chosen fit does not have."""

    title: str
    table: pd.DataFrame
    chart: Chart
    notes: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Single:
    """A fit, the sentence that says why it has its size, and any range of sizes that was tried.

    `doubt` says why the solution is not to be interpreted, and is empty if it may be.
    """

    fit: Fitted
    why: str
    sizes: Sizes | None
    doubt: str = ""


@dataclass(frozen=True, eq=False)
class Request:
    """What to fit. `fit_params` go to the estimator's `fit`."""

    method: Method
    size: int | range | None
    options: Options
    fit_params: Mapping[str, Any]
    seed: int = 0
    centered: bool = False
    lr_samples: int = 0


def fit_single(request: Request, data: Any, progress: Progress = silent) -> Single:
    """Fit coded answers, or a matrix if the method is set to take one."""
    estimator = request.method.build(None, request.seed, request.options)
    subtracts = request.centered and not has_intercept(estimator)
    if subtracts and request.fit_params:
        raise InputError(f"Centring cannot be combined with {' or '.join(request.fit_params)}.")
    if request.lr_samples and not isinstance(request.size, range):
        raise InputError("The likelihood-ratio test compares sizes. Give a range, such as 1:4.")
    if request.centered and not subtracts:
        estimator = without_level(estimator)
    sizes, size, why, model = None, request.size, "", None
    if size is None:
        size, why = _default_size(request, estimator, data)
    elif isinstance(size, range):
        given = center(data, data.items) if subtracts else data
        sizes, model, why = _sweep(request, estimator, data, given, progress)
        size = getattr(model, request.method.size_option)
    if model is None or subtracts:
        model = clone(estimator).set_params(**{request.method.size_option: size})
        model = (without_level(model) if subtracts else model).fit(data, **request.fit_params)
    fit = Fitted(method_of(unwrapped(model)), model, _scores(model, data, request))
    return Single(fit, why, sizes, _doubt(request, fit, data) if isinstance(data, Answers) else "")


def _doubt(request: Request, fit: Fitted, answers: Answers) -> str:
    """Why the solution is no more than chance would give, if that is so."""
    n_dimensions = fit.model.n_scores_ - (fit.method.kind == "classes")
    if not n_dimensions:
        return "One class holds everybody, so there are no types of respondent to tell apart."
    if not fit.n_supported:
        beyond = " once each respondent's level is taken out" if request.centered else ""
        return f"The answers support no dimension{beyond}, so the scores should not be interpreted."
    if answers.counts[answers.informative].sum() < FEWEST_PEOPLE:
        return f"Fewer than {FEWEST_PEOPLE} respondents cannot show one, so the scores describe only them."
    method = request.method.with_options(**request.options)
    if lacks_structure(Trial(method, n_dimensions, request.seed, request.centered), answers):
        return (
            "For respondents that the fit never saw, the scores do not predict hidden answers clearly better "
            "than each question's overall distribution does, so they should not be interpreted."
        )
    return ""


def _scores(model: Reducer, data: Any, request: Request) -> Any:
    if isinstance(model, MDS) and (model.objects == "respondents" or model.dissimilarity == "precomputed"):
        return model.embedding_
    covariates = {name: value for name, value in request.fit_params.items() if name == "covariates"}
    return model.transform(data, **covariates)


def _default_size(request: Request, estimator: Reducer, data: Any) -> tuple[int | None, str]:
    method = request.method
    if method.kind == "items":
        return (
            None,
            "That is what was left when no pair was significantly correlated; --dimensions sets another "
            "number.",
        )
    if not isinstance(data, Answers) or getattr(estimator, "objects", None) == "items":
        return _MAP_DIMENSIONS, ""
    flag = "--classes" if method.kind == "classes" else "--dimensions"
    try:
        choice = study_dimensions(data, "parallel", request.seed, MOST_CHOSEN_DIMENSIONS, request.centered)
    except InputError as error:
        raise InputError(
            f"{error} (That stopped parallel analysis, which {flag} makes unnecessary.)"
        ) from error
    found = f"Parallel analysis found {counted(choice.n_found, 'dimension')}"
    if method.kind == "classes":
        size = method.size(min(choice.n_found, choice.n_components))
        return size, f"{found}, and classes are one more; --classes 1:8 compares numbers of classes."
    return choice.n_components, f"{found}; {flag} sets another number."


def _sweep(
    request: Request, estimator: Reducer, data: Any, given: Any, progress: Progress
) -> tuple[Sizes, Reducer, str]:
    """The table of sizes, the model to show in depth, and why that one. The estimator fits `given`."""
    numbers = cast(range, request.size)
    title = f"Fit by number of {'classes' if request.method.kind == 'classes' else 'dimensions'}"
    if isinstance(estimator, LatentModel):
        result = compare_sizes(
            estimator, given, numbers, n_bootstrap=request.lr_samples, progress=progress, **request.fit_params
        )
        others = [note for note in result.notes if not note.endswith(tuple(result.best.notes_))]
        return Sizes(title, result.table, result.chart, others), result.best, result.why
    if isinstance(estimator, MDS):
        sweep = compare_dimensions(estimator, given, numbers, **request.fit_params)
        wanted = _default_size(request, estimator, data)[0] or _MAP_DIMENSIONS
        why = f"The stress plot compares {numbers[0]} to {numbers[-1]} dimensions."
        return (
            Sizes(title, sweep.table, sweep.chart),
            sweep.models[min(numbers, key=lambda n: abs(n - wanted))],
            why,
        )
    name = request.method.name
    raise InputError(
        f"{name} takes one number of dimensions. To try a range, run: ordim compare --methods {name} "
        f"--dimensions {numbers[0]}:{numbers[-1]}"
    )
