"""The bootstrap likelihood-ratio test of one size of a model against another."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ordim.core.answers import Answers
from ordim.core.arrays import Ints
from ordim.core.errors import InputError
from ordim.core.parallel import job_map
from ordim.core.progress import Progress, begin
from ordim.core.text import counted
from ordim.estimator import table_and_weights
from ordim.latent.data.covariates import covariate_frame
from ordim.latent.estimators.base import LatentModel
from ordim.latent.inference.statistics import design_effect
from ordim.survey.answers.coding import encode
from ordim.survey.formats.partitions import partitions_of

_MOST_BOOTSTRAP_CELLS = 20_000_000


def tested_people(
    X: Any, sample_weight: Any, survey_weight: Any, covariates: Any
) -> tuple[Answers, pd.DataFrame | None]:
    """One row for each person in the fit, in an order that does not depend on that of the input."""
    if partitions_of(X) is not None:
        raise InputError("The bootstrap test needs the answers in memory, as a pandas DataFrame.")
    answers = encode(*table_and_weights(X, sample_weight, survey_weight))
    frame = None if covariates is None else covariate_frame(covariates, answers.n_rows).reset_index(drop=True)
    used = answers.informative
    heads = np.round(answers.counts * used).astype(np.int64)
    if not np.allclose(heads, answers.counts * used):
        raise InputError(
            "The bootstrap test needs whole frequencies. Pass sampling weights as survey_weight."
        )
    if heads.sum() * len(answers.items) > _MOST_BOOTSTRAP_CELLS:
        raise InputError(
            f"The bootstrap test would simulate {counted(heads.sum(), 'respondent')} in every sample, "
            "which is too many. Go by BIC, or test a sample of the respondents."
        )
    each = np.divide(answers.weights, heads, out=np.zeros(len(heads)), where=used)
    keys = [] if frame is None else [pd.factorize(column, sort=True)[0] for _, column in frame.items()]
    order = np.lexsort([*keys, each.round(9), answers.patterns()[1]])
    rows = np.repeat(order, heads[order])
    people = replace(answers.take(rows), weights=each[rows] / each[rows].mean(), counts=np.ones(len(rows)))
    return people, None if frame is None else frame.iloc[rows]


def bootstrap_test(
    small: LatentModel,
    large: LatentModel,
    people: Answers,
    covariates: pd.DataFrame | None,
    seeds: Ints,
    progress: Progress,
) -> tuple[float, int]:
    """The p-value, and the number of samples that could be fitted."""
    if "BIC" not in small.statistics_ or "BIC" not in large.statistics_:
        return np.nan, 0
    finished = begin(progress, f"Bootstrap test of size {getattr(large, large._size_option)}", len(seeds))
    answers = small._read_new(people)
    # The real answers are fitted just as the samples are, as a longer search would favour them.
    real = _gain(small, large, answers, covariates, int(seeds[0]))
    work = partial(_simulated_gain, small, large, answers, covariates)
    gains = np.array([finished(gain) for gain in job_map(work, seeds.tolist())])
    gains = gains[np.isfinite(gains + real)]
    # Gains that differ only by what EM leaves unfinished are ties.
    as_large = np.sum(gains >= real - 1e-3)
    return (1 + as_large) / (1 + len(gains)) if len(gains) else np.nan, len(gains)


def _simulated_gain(
    small: LatentModel, large: LatentModel, people: Answers, covariates: pd.DataFrame | None, seed: int
) -> float:
    answers = small._simulate(people, covariates, np.random.default_rng(seed))
    return _gain(small, large, answers, covariates, seed)


def _gain(
    small: LatentModel, large: LatentModel, answers: Answers, covariates: pd.DataFrame | None, seed: int
) -> float:
    """The larger model's gain in log-likelihood over its design effect, or NaN if either cannot be fitted.

    Real weights may depend on the answers, and simulated answers are unrelated to them. So each gain is
    scaled by the weights of the people on whom the two models disagree, which makes the two comparable.
    """
    options = {} if covariates is None else {"covariates": covariates}
    # The test needs no more than three decimals of each likelihood.
    quick = {"standard_errors": "none", "tol": max(small.tol, 1e-4 / answers.n_rows), "random_state": seed}
    first, second = (clone(model).set_params(**quick) for model in (small, large))
    try:
        for model in first, second:
            model._in_test = True
            model.fit(answers, **options)
    except InputError:
        return np.nan
    effect = design_effect(answers)
    if first._row_fit and second._row_fit:
        rows, disagreements = first._row_fit[0], (second._row_fit[1] - first._row_fit[1]) ** 2 + 1e-12
        effect = float(rows.squared_weights @ disagreements / (rows.answers.weights @ disagreements))
    return (second.log_likelihood_ - first.log_likelihood_) / effect
