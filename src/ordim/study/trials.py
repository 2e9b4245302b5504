"""Fitting each method: to everybody for its scores, and to folds for its recovery."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import Any

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.core.parallel import job_map, thread_map
from ordim.core.progress import Progress, begin, silent
from ordim.core.variance import folds
from ordim.estimator.reducer import Reducer
from ordim.estimator.result import score_names
from ordim.measures.procrustes import procrustes_agreement
from ordim.methods import Method
from ordim.study.centering import without_level
from ordim.study.recovery import N_FOLDS, Fold, Losses, Predictors, scores_of

FAILURES = (InputError, np.linalg.LinAlgError, MemoryError)
"""What stops one method, and lets the others go on."""

_DECIMALS = 10
_STABILITY_PEOPLE = 1000
_CELLS_FOR_ONE_AT_A_TIME = 10_000_000


@dataclass(frozen=True)
class Trial:
    """A method at one number of dimensions. A class model may have `more_classes` than those call for."""

    method: Method
    n_dimensions: int
    seed: int
    centered: bool = False
    more_classes: int = 0

    @property
    def size(self) -> int:
        return self.method.size(self.n_dimensions) + self.more_classes

    def estimator(self, *, for_fold: bool = False) -> Reducer[Any]:
        if self.n_dimensions > self.method.most_dimensions:
            raise InputError(f"It takes at most {self.method.most_dimensions} dimensions in a comparison.")
        options = {**self.method.compare_options, **(self.method.fold_options if for_fold else {})}
        estimator = self.method.build(self.size, self.seed, options)
        return without_level(estimator) if self.centered else estimator


@dataclass(frozen=True, eq=False)
class MethodFit:
    """A method fitted to everybody, and the scores of every row, with any standard `errors`."""

    method: Method
    model: Reducer[Any]
    scores: Floats
    errors: Floats | None = None

    def __post_init__(self) -> None:
        # Posteriors that differ in their last bits would order pairs by rounding error, and differently
        # for whoever recomputes a measure from the written scores.
        object.__setattr__(self, "scores", self.scores.round(_DECIMALS) + 0.0)

    @property
    def n_fitted(self) -> float:
        """The number of respondents who took part in the fit."""
        return self.model.n_respondents_

    @property
    def notes(self) -> list[Note]:
        """The model's own, each after the method's name."""
        return [note.prefixed(f"{self.method.name}: ") for note in self.model.notes_]

    @property
    def n_supported(self) -> int:
        """How many of the scores stand out from chance: all, where the method does not judge that."""
        judged = self.model.result_.n_supported
        return self.model.n_scores_ if judged is None else judged

    @property
    def n_dimensions(self) -> int:
        return self.model.kind.n_dimensions(self.model.n_scores_)

    @property
    def score_names(self) -> list[str]:
        """The user's own, or else the row's, since an option may give its estimator another row's name."""
        own, n_scores = self.model.result_.labels.scores, self.model.n_scores_
        is_numbered = own == score_names(self.model.prefix, n_scores)
        return list(score_names(self.method.prefix, n_scores) if is_numbered else own)


@dataclass(frozen=True, eq=False)
class Validated:
    """Everybody's losses in the fold that tested them, each two folds' agreement, and the folds' fits.

    Each fold's `hidden_scores` are large, so only the trial that recovers the most keeps them.
    """

    losses: Losses
    agreements: Floats
    models: Sequence[Reducer[Any]]
    hidden_scores: Sequence[Floats] = ()


def fit_all(trials: Sequence[Trial], answers: Answers, progress: Progress) -> list[MethodFit | str]:
    """Each method's fit, or the reason why it has none."""
    finished = begin(progress, "Fitting the methods", len(trials))

    def fit(trial: Trial) -> MethodFit | str:
        try:
            model = trial.estimator()
            return finished(MethodFit(trial.method, model, model.fit_transform(answers)))
        except FAILURES as error:
            return finished(reason(error))

    # Two methods at once would hold two working copies of a large survey.
    large = answers.codes.size > _CELLS_FOR_ONE_AT_A_TIME
    # The slowest methods take the fewest dimensions. They go first, so that no thread waits at the end.
    order = sorted(range(len(trials)), key=lambda k: trials[k].method.most_dimensions)
    fits = [fit(trials[k]) for k in order] if large else thread_map(lambda k: fit(trials[k]), order)
    return [fits[place] for place in np.argsort(order)]


def make_folds(people: Answers, centered: bool) -> list[Fold]:
    """The people are in random order."""
    fold = folds(people, N_FOLDS)
    return [Fold(people, fold == k, centered=centered) for k in range(fold.max() + 1)]


def validate_all(trials: Sequence[Trial], parts: Sequence[Fold], progress: Progress) -> list[Validated | str]:
    """Each trial's cross-validation, or the reason why it has none."""
    finished = begin(progress, "Testing them on hidden answers", len(trials) * len(parts))
    tests = map(finished, job_map(_test_fold, [(trial, fold) for trial in trials for fold in parts]))
    results: list[Validated | str] = []
    while own := list(islice(tests, len(parts))):
        results.append(_joined(own, parts))
        holders = {
            k: each for k, each in enumerate(results) if isinstance(each, Validated) and each.hidden_scores
        }
        for k in sorted(holders, key=lambda k: -holders[k].losses.recovery(parts[0].people.weights))[1:]:
            results[k] = replace(holders[k], hidden_scores=())
    return results


def cross_validate(
    predictors: Sequence[Predictors], parts: Sequence[Fold], progress: Progress = silent
) -> Losses:
    """Everybody's losses with each fold's predictors."""
    finished = begin(progress, "Testing all the answers, unreduced", len(parts))
    return _everybody(list(map(finished, job_map(_losses, zip(predictors, parts, strict=True)))), parts)


def reason(error: Exception) -> str:
    return (
        str(error) if isinstance(error, InputError) else f"The fit failed: {str(error) or 'out of memory'}."
    )


def filled(scores: Floats) -> Floats:
    """The scores, with the mean for somebody who answered none of the fitted items."""
    return np.where(np.isnan(scores), np.nanmean(scores, axis=0), scores)


@dataclass(frozen=True, eq=False)
class _FoldTest:
    losses: Losses
    scores: Floats
    model: Reducer[Any]
    hidden_scores: Floats


def _test_fold(task: tuple[Trial, Fold]) -> _FoldTest | str:
    trial, fold = task
    try:
        model = trial.estimator(for_fold=True).fit(fold.people.take(~fold.tested))
        scores, hidden = (
            filled(model.transform(fold.people.take(slice(_STABILITY_PEOPLE)))),
            fold.hidden_scores(model),
        )
        return _FoldTest(fold.losses(scores_of(hidden)), scores, model, hidden)
    except FAILURES as error:
        return reason(error)


def _losses(task: tuple[Predictors, Fold]) -> Losses:
    return task[1].losses(task[0])


def _joined(results: Sequence[_FoldTest | str], parts: Sequence[Fold]) -> Validated | str:
    tests = [each for each in results if isinstance(each, _FoldTest)]
    if causes := [each for each in results if isinstance(each, str)]:
        return f"It could not be fitted to four fifths of the respondents. {causes[0]}"
    weights = parts[0].people.weights[:_STABILITY_PEOPLE]
    agreements = [procrustes_agreement(a.scores, b.scores, weights) for a, b in combinations(tests, 2)]
    losses, models = _everybody([each.losses for each in tests], parts), [each.model for each in tests]
    return Validated(losses, np.array(agreements), models, [each.hidden_scores for each in tests])


def _everybody(losses: Sequence[Losses], parts: Sequence[Fold]) -> Losses:
    method, baseline = np.zeros((2, parts[0].people.n_rows))
    for own, fold in zip(losses, parts, strict=True):
        method[fold.tested], baseline[fold.tested] = own.method, own.baseline
    return Losses(method, baseline)
