"""One method in depth, at one size or over a range of sizes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import clone

from ordim.core.answers import Answers
from ordim.core.errors import InputError
from ordim.core.options import Rule, check_choice
from ordim.core.progress import Progress, reporting_to, silent
from ordim.core.summary import Summary
from ordim.estimator.reducer import Reducer
from ordim.estimator.sweep import Sweep
from ordim.methods import Method, Options, method_of
from ordim.study.centering import center, has_intercept, without_level
from ordim.study.class_counts import with_classes
from ordim.study.comparison import FEWEST_PEOPLE
from ordim.study.dimensions import MOST_CHOSEN, DimensionChoice, Rules
from ordim.study.structure import lacks_structure
from ordim.study.trials import MethodFit, Trial


@dataclass(frozen=True, eq=False)
class Single:
    """A fit, with what decided its size: a rule's `choice`, a range of `sizes`, or else the words of `why`.

    `doubt` says why the solution is not to be interpreted, and is empty if it may be. One that
    `is_validated` predicted the hidden answers of people whom it had not seen.
    """

    fit: MethodFit
    why: str
    sizes: Sweep[Any] | None
    choice: DimensionChoice | None
    doubt: str = ""
    diagnostics: Summary | None = None
    is_validated: bool = False

    def summary(self) -> Summary:
        """The model's own, with any diagnostics after its first two tables."""
        own, more = self.fit.model.summary(), self.diagnostics or Summary("", {})
        return Summary(own.title, {**dict(list(own.items())[:2]), **more, **own}, [*own.notes, *more.notes])

    @property
    def sizes_title(self) -> str:
        return f"Fit by number of {self.fit.method.kind.many}"


@dataclass(frozen=True, eq=False)
class Request:
    """What to fit. `fit_params` go to the estimator's `fit`."""

    method: Method
    size: int | range | Rule | None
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
    sizes, size, why, model, choice = None, request.size, "", None, None
    if size is None and (own := estimator.own_size()):
        size, why = own
    elif size is None or isinstance(size, str):
        choice = _choice(request, size or "auto", data)
        size = _size(request, choice, data)
    elif isinstance(size, range):
        swept = center(data, data.items) if subtracts else data
        sizes, model = _sweep(request, size, estimator, data, swept, progress)
        size, why = getattr(model, estimator.kind.size_option), sizes.why
    if model is None or subtracts:
        model = clone(estimator).set_params(**{estimator.kind.size_option: size})
        with reporting_to(progress):
            model = (without_level(model) if subtracts else model).fit(data, **request.fit_params)
    with reporting_to(progress):
        scores = model.fitted_scores(data, **request.fit_params)
    fit = MethodFit(method_of(model), model, scores, model.fitted_errors(data))
    doubt = _doubt(request, fit, data) if isinstance(data, Answers) else ""
    return Single(
        fit, why, sizes, choice, doubt, model.diagnostics(data), isinstance(data, Answers) and not doubt
    )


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


def _choice(request: Request, rule: Rule, data: Any) -> DimensionChoice:
    check_choice("The rule for the number of dimensions", rule, Rule)
    if not isinstance(data, Answers):
        raise InputError(f"The rule {rule} needs a survey's answers. For a matrix, give a number.")
    # The methods that are quick in any number of dimensions get all that are found.
    most = request.method.most_dimensions if request.method.is_quick and rule == "auto" else MOST_CHOSEN
    try:
        return Rules(data, request.seed, request.centered).choose(rule, most=most)
    except InputError as error:
        option = request.method.kind.size_option
        raise InputError(
            f"{error} (That stopped the choice of a size, which `{option}` would set.)"
        ) from error


def _size(request: Request, choice: DimensionChoice, answers: Answers) -> int:
    if not request.method.kind.are_posteriors:
        return choice.n_components
    method = request.method.with_options(**request.options)
    trial = Trial(method, min(choice.n_found, choice.n_components), request.seed, request.centered)
    return with_classes(trial, answers).size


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
        own = estimator.own_size()
        wanted = (own[0] or 0) if own else _choice(request, "auto", data).n_components
        shown = sweep.models[min(numbers, key=lambda n: abs(n - wanted))]
    others = [note for note in sweep.notes if not note.endswith(tuple(shown.notes_))]
    return replace(sweep, notes=others), shown
