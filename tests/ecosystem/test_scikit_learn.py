"""Every estimator among scikit-learn's tools, and on Polars frames."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import estimator_checks

import ordim
from ordim.survey.answers.codebook import Codebook
from tests.simulated import likert

# Fewer starts and steps keep some five hundred checks quick.
ESTIMATORS = [
    ordim.CATPCA(),
    ordim.MDS(n_init=1, max_iter=30),
    ordim.LatentClass(n_init=2),
    ordim.DiscreteFactor(n_init=1, max_iter=30),
    ordim.LatentTrait(max_iter=30),
    ordim.LatentProfile(n_init=2),
    ordim.PCA(),
    ordim.FactorAnalysis(),
    ordim.CorrelationReduction(n_components=2),
    ordim.FactorScoreScaling(),
]
ANSWERS = likert(80, 6, factors=2, loading=0.85, missing=0.03)
OUTCOME = ANSWERS.iloc[:, ::2].mean(axis=1) > 3


@pytest.fixture(params=ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def estimator(request):
    return clone(request.param)


@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_checks(estimator, check):
    """No check is expected to fail."""
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
        pytest.param(
            estimator_checks.check_dataframe_column_names_consistency,
            marks=pytest.mark.xfail(strict=True, reason="Columns are found by name, so their order is free."),
        ),
    ],
)
def test_scikit_learns_checks_of_names(estimator, check):
    check(type(estimator).__name__, estimator)


def test_a_grid_search_tunes_the_size_within_a_pipeline(estimator):
    size = "reduce__n_classes" if hasattr(estimator, "n_classes") else "reduce__n_components"
    pipeline = Pipeline([("reduce", estimator), ("predict", LogisticRegression())])
    search = GridSearchCV(pipeline, {size: [2, 3]}, cv=2, error_score="raise")
    search.fit(ANSWERS, OUTCOME, reduce__sample_weight=np.resize([1, 2], len(ANSWERS)))
    assert search.best_score_ > 0.7
    assert search.best_estimator_["reduce"].n_respondents_ == 120
    assert len(search.best_estimator_[:-1].get_feature_names_out()) == search.best_params_[size]


def test_pandas_output_keeps_the_index_and_names_the_scores(estimator):
    expected = clone(estimator).fit_transform(ANSWERS)
    answers = ANSWERS.set_axis(ANSWERS.index[::-1] + 100)
    estimator.set_output(transform="pandas")
    for scores in (estimator.fit_transform(answers), estimator.transform(answers)):
        pd.testing.assert_frame_equal(
            scores, pd.DataFrame(expected, answers.index, list(estimator.get_feature_names_out()))
        )
    assert estimator.charts(answers) and estimator.summary()
    mixed = make_column_transformer((estimator, list(ANSWERS)), remainder="passthrough").set_output(
        transform="pandas"
    )
    np.testing.assert_allclose(mixed.fit_transform(answers.assign(age=30)).iloc[:, :-1], expected, atol=1e-9)


def test_polars_goes_in_and_comes_out(estimator):
    pl = pytest.importorskip("polars")
    expected = clone(estimator).fit_transform(ANSWERS)
    answers = pl.from_pandas(ANSWERS).cast(pl.Int8)
    estimator.set_output(transform="polars")
    for scores in (
        estimator.fit_transform(answers),
        estimator.transform(answers.select(answers.columns[::-1])),
    ):
        assert scores.columns == list(estimator.get_feature_names_out())
        np.testing.assert_allclose(scores.to_numpy(), expected, atol=1e-9)


def test_a_pickle_scores_alike_and_a_clone_starts_afresh(estimator):
    options = estimator.get_params()
    estimator.fit(ANSWERS)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(estimator)).transform(ANSWERS), estimator.transform(ANSWERS)
    )
    assert vars(clone(estimator)) == options


def test_a_second_fit_forgets_the_first(estimator):
    fresh = clone(estimator).fit(ANSWERS.to_numpy())
    estimator.fit(likert(40, 5, points=3, seed=1).assign(constant=1)).fit(ANSWERS.to_numpy())
    assert repr(estimator.summary()) == repr(fresh.summary())
    assert not hasattr(estimator, "feature_names_in_")


def test_a_fit_that_fails_leaves_no_model(estimator):
    estimator.fit(ANSWERS)
    with pytest.raises(ordim.InputError, match="Too few respondents"):
        estimator.fit(ANSWERS[:2])
    with pytest.raises(AttributeError, match="not fitted"):
        estimator.transform(ANSWERS)


def test_a_survey_brings_its_weights_and_codebook(estimator):
    rng = np.random.default_rng(0)
    table = ANSWERS.assign(w=rng.uniform(0.5, 2, len(ANSWERS)), n=rng.integers(0, 3, len(ANSWERS)))
    survey = ordim.Survey.from_frame(table, weight="w", count="n")
    expected = clone(estimator).fit_transform(table, sample_weight="n", survey_weight="w")
    np.testing.assert_allclose(estimator.fit_transform(survey), expected, atol=1e-9)
    assert estimator.codebook_ == survey.codebook
    if hasattr(estimator, "n_classes"):
        fitted = clone(estimator).fit(survey, covariates=OUTCOME.to_frame("outcome"))
        assert (fitted.n_respondents_, fitted.codebook_) == (table["n"].sum(), survey.codebook)
    turned = Codebook.from_text(survey.codebook.to_text().replace("reversed = false", "reversed = true", 1))
    with pytest.raises(ordim.InputError, match="q1 is reversed in only one"):
        estimator.transform(replace(survey, codebook=turned))
