"""One method in depth, at one size or over a range of sizes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import clone

from ordim.core.answers import Answers
from ordim.core.errors import InputError
from ordim.core.progress import Progress, silent
from ordim.core.text import counted
from ordim.estimator.reducer import Reducer
from ordim.estimator.sweep import Sweep
from ordim.methods import Method, Options, method_of
from ordim.study.centering import center, has_intercept, without_level
from ordim.study.comparison import FEWEST_PEOPLE, MOST_CHOSEN_DIMENSIONS
from ordim.study.dimensions import study_dimensions
from ordim.study.structure import lacks_structure
from ordim.study.trials import MethodFit, Trial


@dataclass(frozen=True, eq=False)
class Single:
    """A fit, the sentence that says why it has its size, and any range of sizes, with the others' notes.

    `doubt` says why the solution is not to be interpreted, and is empty if it may be.
    """

    fit: MethodFit
    why: str
    sizes: Sweep[Any] | None
    doubt: str = ""

    @property
    def sizes_title(self) -> str:
        return f"Fit by number of {self.fit.method.kind.many}"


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
    given = {"covariates": "covariates" in request.fit_params, "start": "init" in request.fit_params}
    for name, is_given in {**given, "lr_samples": request.lr_samples}.items():
        if is_given and name not in estimator.takes:
            raise InputError(f"{request.method.name} cannot use `{name}`.")
    subtracts = request.centered and not has_intercept(estimator)
    if subtracts and request.fit_params:
        raise InputError(f"Centring cannot be combined with `{next(iter(request.fit_params))}`.")
    if request.lr_samples and not isinstance(request.size, range):
        raise InputError("The likelihood-ratio test compares sizes. Give a range, such as 1:4.")
    if request.centered and not subtracts:
        estimator = without_level(estimator)
    sizes, size, why, model = None, request.size, "", None
    if size is None:
        size, why = _default_size(request, estimator, data)
    elif isinstance(size, range):
        swept = center(data, data.items) if subtracts else data
        sizes, model = _sweep(request, size, estimator, data, swept, progress)
        size, why = getattr(model, estimator.kind.size_option), sizes.why
    if model is None or subtracts:
        model = clone(estimator).set_params(**{estimator.kind.size_option: size})
        model = (without_level(model) if subtracts else model).fit(data, **request.fit_params)
    fit = MethodFit(method_of(model), model, model.fitted_scores(data, **request.fit_params))
    return Single(fit, why, sizes, _doubt(request, fit, data) if isinstance(data, Answers) else "")


def _doubt(request: Request, fit: MethodFit, answers: Answers) -> str:
    """Why the solution is no more than chance would give, if that is so."""
    if not fit.n_dimensions:
        return "One class holds everybody, so there are no types of respondent to tell apart."
    if not fit.n_supported:
        beyond = " once each respondent's level is taken out" if request.centered else ""
        return f"The answers support no dimension{beyond}, so the scores should not be interpreted."
    if answers.counts[answers.informative].sum() < FEWEST_PEOPLE:
        return f"Fewer than {FEWEST_PEOPLE} respondents cannot show one, so the scores describe only them."
    method = request.method.with_options(**request.options)
    if lacks_structure(Trial(method, fit.n_dimensions, request.seed, request.centered), answers):
        return (
            "For respondents that the fit never saw, the scores do not predict hidden answers clearly better "
            "than each question's overall distribution does, so they should not be interpreted."
        )
    return ""


def _default_size(request: Request, estimator: Reducer[Any], data: Any) -> tuple[int | None, str]:
    if own := estimator.own_size():
        return own
    option = estimator.kind.size_option
    try:
        choice = study_dimensions(data, "parallel", request.seed, MOST_CHOSEN_DIMENSIONS, request.centered)
    except InputError as error:
        raise InputError(
            f"{error} (That stopped parallel analysis, which `{option}` makes unnecessary.)"
        ) from error
    found = f"Parallel analysis found {counted(choice.n_found, 'dimension')}"
    if estimator.kind.are_posteriors:
        size = request.method.size(min(choice.n_found, choice.n_components))
        return size, f"{found}, and classes are one more; `{option}=range(1, 9)` compares numbers of classes."
    return choice.n_components, f"{found}; `{option}` sets another number."


def _sweep(
    request: Request, numbers: range, estimator: Reducer[Any], data: Any, swept: Any, progress: Progress
) -> tuple[Sweep[Any], Reducer[Any]]:
    """The sizes, and the model to show in depth. The estimator fits `swept`."""
    sweep = estimator.sweep(swept, numbers, progress, request.lr_samples, **request.fit_params)
    if sweep is None:
        name = request.method.name
        raise InputError(
            f"{name} takes one number of dimensions. To try a range, run 'ordim compare --methods {name} "
            f"--dimensions {numbers[0]}:{numbers[-1]}'."
        )
    shown = sweep.best
    if shown is None:
        wanted = _default_size(request, estimator, data)[0] or 0
        shown = sweep.models[min(numbers, key=lambda n: abs(n - wanted))]
    others = [note for note in sweep.notes if not note.endswith(tuple(shown.notes_))]
    return replace(sweep, notes=others), shown
