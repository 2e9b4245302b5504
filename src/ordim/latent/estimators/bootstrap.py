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
from ordim.core.parallel import job_map, single_blas
from ordim.core.progress import Progress, begin
from ordim.core.text import counted
from ordim.estimator.coding import covariate_frame
from ordim.estimator.reducer import Reducer
from ordim.estimator.result import FitInput
from ordim.latent.inference.design_effects import gain_effect
from ordim.latent.inference.statistics import design_effect
from ordim.survey.answers.coding import encode_with_notes
from ordim.survey.answers.sampling import Sampling
from ordim.survey.formats.partitions import partitions_of
from ordim.survey.survey import table_and_sampling

Model = Reducer[Any]
_MOST_BOOTSTRAP_CELLS = 20_000_000


def tested_people(X: Any, covariates: Any = None, **sampling: Any) -> tuple[Answers, pd.DataFrame | None]:
    """One row for each person in the fit, in an order that does not depend on that of the input."""
    if partitions_of(X) is not None:
        raise InputError("The bootstrap test needs the answers in memory, as a pandas DataFrame.")
    answers = encode_with_notes(*table_and_sampling(X, Sampling(**sampling)))[0]
    frame = (
        None if covariates is None else covariate_frame(covariates, X, answers.n_rows).reset_index(drop=True)
    )
    used = answers.informative
    heads = np.round(answers.counts * used).astype(np.int64)
    if not np.allclose(heads, answers.counts * used):
        raise InputError(
            "The bootstrap test needs whole frequencies. Pass sampling weights as `survey_weight`."
        )
    if heads.sum() * len(answers.items) > _MOST_BOOTSTRAP_CELLS:
        raise InputError(
            f"The bootstrap test would simulate {counted(heads.sum(), 'respondent')} in every sample, "
            "which is too many. Go by BIC, or test a sample of the respondents."
        )
    each = np.divide(answers.weights, heads, out=np.zeros(len(heads)), where=used)
    keys = [] if frame is None else [pd.factorize(column, sort=True)[0] for _, column in frame.items()]
    if design := answers.design:
        keys.append(design.places)
    order = np.lexsort([*keys, each.round(9), answers.patterns()[1]])
    rows = np.repeat(order, heads[order])
    people = replace(answers.take(rows), weights=each[rows] / each[rows].mean(), counts=np.ones(len(rows)))
    return people, None if frame is None else frame.iloc[rows]


def bootstrap_test(
    small: Model,
    large: Model,
    people: Answers,
    covariates: pd.DataFrame | None,
    seeds: Ints,
    progress: Progress,
) -> tuple[float, int]:
    """The p-value, and the number of samples that could be fitted."""
    if "BIC" not in small.result_.statistics or "BIC" not in large.result_.statistics:
        return np.nan, 0
    finished = begin(progress, f"Bootstrap test of size {large.n_scores_}", len(seeds))
    answers = small.scoring_.read(people)[0]
    # The real answers are fitted just as the samples are, as a longer search would favour them.
    with single_blas():
        real = _gain(small, large, answers, covariates, int(seeds[0]))
    work = partial(_simulated_gain, small, large, answers, covariates)
    gains = np.array([finished(gain) for gain in job_map(work, seeds.tolist())])
    gains = gains[np.isfinite(gains + real)]
    # Gains that differ only by what EM leaves unfinished are ties.
    as_large = np.sum(gains >= real - 1e-3)
    return (1 + as_large) / (1 + len(gains)) if len(gains) else np.nan, len(gains)


def _simulated_gain(
    small: Model, large: Model, people: Answers, covariates: pd.DataFrame | None, seed: int
) -> float:
    answers = small.result_.simulate(people, covariates, np.random.default_rng(seed))
    return _gain(small, large, answers, covariates, seed)


def _gain(small: Model, large: Model, answers: Answers, covariates: pd.DataFrame | None, seed: int) -> float:
    """The larger model's gain in log-likelihood over its design effect, or NaN if either cannot be fitted.

    Real weights may depend on the answers, and simulated answers are unrelated to them. So each gain is
    scaled by the weights of the people on whom the two models disagree, which makes the two comparable.
    """
    answers = answers.compact()
    answers = answers.varying()
    if len(answers.items) < 2:
        return np.nan
    given = FitInput(answers, small.columns_, small.prefix, covariates)
    # The test needs no more than three decimals of each likelihood.
    tol = max(small.get_params()["tol"], 1e-4 / answers.n_rows)
    quick = {"standard_errors": "none", "tol": tol, "random_state": seed}
    try:
        first, second = (clone(each).set_params(**quick).estimate(given, True) for each in (small, large))
    except InputError:
        return np.nan
    effect = design_effect(answers)
    if first.row_fit and second.row_fit:
        effect = gain_effect(first.row_fit[0], second.row_fit[1] - first.row_fit[1])
    return (second.statistics["log-likelihood"] - first.statistics["log-likelihood"]) / effect
