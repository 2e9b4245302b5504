"""One method in depth, at one size or over a range of sizes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.base import clone

from ordim.catpca.dimensions import choose_dimensions
from ordim.core.answers import Answers
from ordim.core.charts import Chart
from ordim.core.errors import InputError
from ordim.core.progress import Progress, silent
from ordim.core.text import counted
from ordim.estimator import Reducer
from ordim.latent.model import LatentModel
from ordim.latent.selection import compare_sizes
from ordim.mds.estimator import MDS
from ordim.mds.sweep import compare_dimensions
from ordim.study.centering import Centered, center
from ordim.study.comparison import MOST_CHOSEN_DIMENSIONS
from ordim.study.methods import Method, Options, method_of
from ordim.study.trials import Fitted

_MAP_DIMENSIONS = 2


@dataclass(frozen=True, eq=False)
class Sizes:
    """The fits over a range of sizes, side by side."""

    title: str
    table: pd.DataFrame
    chart: Chart


@dataclass(frozen=True, eq=False)
class Single:
    """A fit, the sentence that says why it has its size, and any range of sizes that was tried."""

    fit: Fitted
    why: str
    sizes: Sizes | None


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
    if request.centered and request.fit_params:
        raise InputError(f"Centring cannot be combined with {' or '.join(request.fit_params)}.")
    if request.lr_samples and not isinstance(request.size, range):
        raise InputError("The likelihood-ratio test compares sizes. Give a range, such as 1:4.")
    sizes, size, why = None, request.size, ""
    if size is None:
        size, why = _default_size(request, estimator, data)
    elif isinstance(size, range):
        sizes, model, why = _sweep(request, estimator, data, size, progress)
        if not request.centered:
            return Single(Fitted(method_of(model), model, _scores(model, data, request)), why, sizes)
        size = getattr(model, request.method.size_option)
    model = clone(estimator).set_params(**{request.method.size_option: size})
    wrapped = Centered(model) if request.centered else model
    wrapped.fit(data, **request.fit_params)
    method = method_of(wrapped.estimator_ if isinstance(wrapped, Centered) else model)
    return Single(Fitted(method, wrapped, _scores(wrapped, data, request)), why, sizes)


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
    answers = center(data, data.items, whole=True) if request.centered else data
    try:
        choice = choose_dimensions(answers, "parallel", request.seed, MOST_CHOSEN_DIMENSIONS)
    except InputError as error:
        raise InputError(
            f"{error} (That stopped parallel analysis, which {flag} makes unnecessary.)"
        ) from error
    found = f"Parallel analysis found {counted(choice.n_found, 'dimension')}"
    if method.kind == "classes":
        return method.size(
            choice.n_components
        ), f"{found}, and classes are one more; --classes 1:8 compares numbers of classes."
    return choice.n_components, f"{found}; {flag} sets another number."


def _sweep(
    request: Request, estimator: Reducer, data: Any, numbers: range, progress: Progress
) -> tuple[Sizes, Reducer, str]:
    """The table of sizes, the model to show in depth, and why that one."""
    given = center(data, data.items, whole=not estimator._takes_measurements) if request.centered else data
    title = f"Fit by number of {'classes' if request.method.kind == 'classes' else 'dimensions'}"
    if isinstance(estimator, LatentModel):
        result = compare_sizes(
            estimator, given, numbers, n_bootstrap=request.lr_samples, progress=progress, **request.fit_params
        )
        why = f"That number has the lowest BIC from {numbers[0]} to {numbers[-1]}."
        return Sizes(title, result.table, result.chart), result.best, why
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
