"""How many segments: each size's fit to everybody, and to halves of the sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp
from sklearn.base import clone

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import InputError
from ordim.core.parallel import job_map
from ordim.core.people import SMALLEST_GROUP, cross_table, draw_people, without_few
from ordim.core.progress import Progress, begin
from ordim.core.seeds import generator
from ordim.core.variance import folds
from ordim.estimator.result import FitInput
from ordim.latent.estimators.latent_class import LatentClassResult
from ordim.latent.estimators.segments import Segments
from ordim.latent.intercept.one_class import same_answers
from ordim.latent.options import Response

N_HALVES = 10
MOST_HALVED = 6000
STABLE, DISSOLVED = 0.7, 0.5
"""The stability that a size needs, and the less that will do where BIC has its minimum."""
LEAST_SHARE = 0.02
_MOST_NOMINAL = 8
_FEWEST_TO_TELL, _ANSWERS_TO_TELL = 1000, 150_000
_QUICK = {"n_init": 5, "tol": 1e-4, "standard_errors": "none"}


@dataclass(frozen=True, eq=False)
class Halves:
    """The fits of one size to halves of the sample.

    Attributes
    ----------
    held_out
        Each person's mean log-likelihood under the fits that did not see them.
    segments
        Halves × people: everybody's likeliest segment under each fit.
    """

    held_out: Floats
    segments: Ints

    def stabilities(self, segments: Ints, n_segments: int, weights: Floats) -> Floats:
        """For each of these segments, its mean Jaccard index with the most similar one of each fit."""
        found = []
        for own in self.segments:
            table = cross_table(segments, own, (n_segments, n_segments), weights)
            either = table.sum(axis=1)[:, None] + table.sum(axis=0) - table
            found.append(np.max(table / either.clip(1e-300), axis=1))
        return np.mean(found, axis=0)


@dataclass(frozen=True, eq=False)
class Sizes:
    """The solutions among `people`, of whom those in `halved_rows` were resampled as `halved`."""

    people: Answers
    halved: Answers
    halved_rows: Ints
    models: Mapping[int, Segments]
    segments: dict[int, Ints]
    halves: dict[int, Halves]

    def n_assigned(self, size: int) -> Floats:
        return np.bincount(self.segments[size], self.people.counts, size).astype(float)

    def stabilities(self, size: int, segments: Ints | None = None) -> Floats:
        """Those of the people's `segments`, which are by default that size's own."""
        segments = self.segments[size] if segments is None else segments
        return self.halves[size].stabilities(segments[self.halved_rows], size, self.halved.weights)

    def table(self) -> pd.DataFrame:
        rows = []
        for size, model in self.models.items():
            figures, gains = model.statistics_, self.halves[size].held_out - self.halves[1].held_out
            rows.append(
                {
                    "log-likelihood": figures["log-likelihood"],
                    "parameters": figures["parameters"],
                    "BIC": figures["BIC"],
                    "held-out gain": np.average(gains, weights=self.halved.weights),
                    "stability": self.stabilities(size).min() if size > 1 else np.nan,
                    "smallest share": float(
                        without_few(model.class_shares_.min(), self.n_assigned(size).min().clip(1e-9))
                    ),
                    "entropy R2": figures.get("entropy R2", np.nan),
                }
            )
        return pd.DataFrame(rows, pd.Index(list(self.models), name="segments"))


def compare_segmentations(
    estimator: Segments, people: Answers, sizes: Sequence[int], progress: Progress
) -> Sizes:
    """`people` all have an answer and a weight. One segment is always fitted, as the baseline."""
    sizes, rng = sorted({1, *sizes}), generator(estimator.random_state)
    models = clone(estimator).set_params(standard_errors="none").sweep(people, sizes, progress).models
    segments = {size: model.transform(people).argmax(axis=1) for size, model in models.items()}

    halved, rows = draw_people(people, MOST_HALVED, rng)
    trainings = []
    for _ in range(N_HALVES // 2):
        order = rng.permutation(halved.n_rows)
        half = folds(halved.take(order), 2)[np.argsort(order)] == 0
        trainings += [half, ~half]
    if not all(0 < half.sum() < len(half) for half in trainings):
        raise InputError("The sample is one cluster, and so cannot be halved to test the segments.")
    finished = begin(progress, "Fitting halves of the sample", N_HALVES)
    tasks = zip(trainings, rng.integers(2**31, size=N_HALVES).tolist(), strict=True)
    fits = list(map(finished, job_map(partial(_fit_half, estimator, halved, sizes), tasks)))
    halves = {
        size: Halves(2 * np.mean([own[k][0] for own in fits], axis=0), np.array([own[k][1] for own in fits]))
        for k, size in enumerate(sizes)
    }
    return Sizes(people, halved, rows, models, segments, halves)


def _fit_half(
    estimator: Segments, people: Answers, sizes: Sequence[int], task: tuple[np.ndarray, int]
) -> list[tuple[Floats, Ints]]:
    """For each size: the others' log-likelihoods, with 0 for the half itself, and everybody's segment."""
    is_seen, seed = task
    # The design only bears on errors and criteria, which these fits do not need.
    seen, found = replace(people.take(is_seen), design=None), []
    with same_answers():
        models = [quick(estimator, n_classes=size, random_state=seed).fit(seen) for size in sizes]
    for model in models:
        joint = log_joint(model, people)
        found.append((logsumexp(joint, axis=0) * ~is_seen, joint.argmax(axis=0).astype(np.int8)))
    return found


class _Bare(Segments):
    """Fitted without the bivariate residuals, which cost a third of a quick fit."""

    def _fit(self, given: FitInput) -> LatentClassResult:
        return self.estimate(given, for_test=True)


def quick(estimator: Segments, **options: Any) -> Segments:
    """An unfitted copy with cheaper settings."""
    return _Bare(**estimator.get_params() | _QUICK | options)


def enough_people(people: Answers) -> Answers:
    """The first of people in random order: the more items they have, the fewer tell two models apart."""
    return people.take(slice(max(_FEWEST_TO_TELL, _ANSWERS_TO_TELL // len(people.items))))


def log_joint(model: Segments, people: Answers) -> Floats:
    """Segments × people, without any covariates."""
    return model.result_.log_density(model.scoring_.read(people)[0]) + np.log(model.class_shares_)[:, None]


def choose_response(estimator: Segments, people: Answers) -> Response:
    """Nominal only if some classes with free answer probabilities explain all, and better than ordinal ones.

    Short of that, the free probabilities would be spent on who likes the ends of the scale.
    """
    if estimator.random_intercept or all(item.size < 3 or not item.ordered for item in people.items):
        return "ordinal"
    people, best = enough_people(draw_people(people, MOST_HALVED, generator(estimator.random_state))[0]), None
    for size in range(1, min(_MOST_NOMINAL, int(people.n_respondents) // SMALLEST_GROUP) + 1):
        model = quick(estimator, n_classes=size, response="nominal", n_init=10).fit(people)
        if best is not None and model.statistics_["BIC"] >= best.statistics_["BIC"]:
            break
        best = model
    if best is None or best.n_scores_ == 1:
        return "ordinal"
    rival = quick(estimator, n_classes=best.n_scores_, response="ordinal", n_init=10).fit(people)
    if rival.statistics_["BIC"] <= best.statistics_["BIC"]:
        return "ordinal"
    if (residuals := Segments(**best.get_params()).fit(people).result_.bivariate_residuals) is None:
        return "ordinal"
    sizes = np.array([item.size - 1 for item in best.items_])
    freedom = np.outer(sizes, sizes) * ~np.isnan(residuals)
    # Each pair is counted twice, so this allows three standard deviations of their summed χ².
    is_explained = np.nansum(residuals * freedom) <= 1.05 * freedom.sum() + 6 * np.sqrt(freedom.sum())
    return "nominal" if is_explained else "ordinal"


def flaws(table: pd.DataFrame) -> pd.Series:
    """For each size, what speaks against it apart from BIC, or an empty text."""
    lowest, found = table["BIC"].idxmin(), {}
    for size, row in table.iterrows():
        if np.isnan(row["smallest share"]):
            found[size] = f"a segment of under {SMALLEST_GROUP} people"
        elif row["smallest share"] < LEAST_SHARE:
            found[size] = f"a segment under {100 * LEAST_SHARE:.0f} %"
        elif row["stability"] < (DISSOLVED if size == lowest < table.index[-1] else STABLE):
            found[size] = "unstable"
        elif row["held-out gain"] < table.loc[:size, "held-out gain"].max():
            found[size] = "worse for held-out people"
    return pd.Series(found, table.index, dtype=object).fillna("")


def recommend(table: pd.DataFrame, among: Sequence[int]) -> int | None:
    """The lowest BIC among the sizes without a flaw, or else the most stable of those that beat one segment.

    None if every size has next to nobody in some segment.
    """
    able = table.loc[list(among)].dropna(subset="smallest share")
    better = able[able["BIC"] < table.loc[1, "BIC"]]
    if better.empty:
        return None if able.empty else int(able["BIC"].idxmin())
    sound = better[flaws(table)[better.index] == ""]
    return int(better["stability"].idxmax() if sound.empty else sound["BIC"].idxmin())
