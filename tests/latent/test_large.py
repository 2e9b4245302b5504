"""The paths that large surveys take, with the limits lowered so that a small one takes them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from ordim import DiscreteFactor, InputError, LatentClass, LatentProfile, LatentTrait
from tests.simulated import likert

ANSWERS = likert(4000, 8, 1, missing=0.05).dropna(how="all")
ANSWERS.loc[1234, "q1"] = 6


def lower_limits(monkeypatch):
    monkeypatch.setattr("ordim.latent.data.patterns._HELD_CELLS", 8 * 1000)
    monkeypatch.setattr("ordim.latent.data.patterns._CELLS_PER_CHUNK", 8 * 1500)
    monkeypatch.setattr("ordim.latent.optimize.em._TOL_AT_SCALE", 1e-9)


@pytest.mark.parametrize(
    "estimator",
    [
        LatentClass(3),
        LatentClass(3, response="ordinal"),
        LatentProfile(2, covariance="full"),
        DiscreteFactor(1),
    ],
)
def test_a_search_on_a_sample_ends_at_everybodys_maximum(estimator, monkeypatch):
    exact = (
        clone(estimator).set_params(n_init=3, prior=1)
        if hasattr(estimator, "prior")
        else estimator.set_params(n_init=3)
    )
    answers = (
        ANSWERS if hasattr(estimator, "prior") else ANSWERS[:2000] + likert(2000, 8, 1, 2, 0.99, seed=5) * 3
    )
    exact.fit(answers)
    lower_limits(monkeypatch)
    sampled = clone(exact).fit(answers)
    assert sampled.log_likelihood_ == pytest.approx(exact.log_likelihood_, abs=0.01)
    assert any("on a sample of at most 1,000" in note for note in sampled.notes_)


@pytest.mark.parametrize("streamed", [False, True])
def test_a_dask_frame_gives_the_fit_in_memory(monkeypatch, streamed):
    dd = pytest.importorskip("dask.dataframe")
    answers = ANSWERS.assign(w=np.arange(len(ANSWERS)) % 3 + 1)
    exact = LatentClass(2, n_init=3).fit(answers, survey_weight="w")
    if streamed:
        lower_limits(monkeypatch)
    parts = dd.from_pandas(answers, npartitions=2)
    model = LatentClass(2, n_init=3).fit(parts, survey_weight="w")
    assert model.log_likelihood_ == pytest.approx(exact.log_likelihood_, abs=1e-4)
    assert_allclose(model.class_share_errors_, exact.class_share_errors_, rtol=1e-3)
    assert_allclose(model.bivariate_residuals_, exact.bivariate_residuals_, rtol=1e-2)
    assert_allclose(model.transform(parts).compute(), exact.transform(answers), atol=1e-3)
    with pytest.raises(InputError, match="Covariates need the answers in memory"):
        model.fit(parts, covariates=answers[["w"]])


def test_traits_fitted_to_a_sample_keep_a_rare_answer_and_everybodys_likelihood(monkeypatch):
    exact = LatentTrait(standard_errors="none").fit(ANSWERS)
    monkeypatch.setattr("ordim.latent.estimators.latent_trait._FIT_ROWS", 1500)
    sampled = LatentTrait().fit(ANSWERS)
    assert any("fitted to a sample of 1,500" in note for note in sampled.notes_)
    assert np.all(np.abs(sampled.slopes_ - exact.slopes_) < 3 * sampled.slope_errors_)
    assert 5 < -sampled.intercepts_["q1", "6"] < 15
    # Estimates from 3 in 8 people lose about (8/3 − 1) / 2 for each parameter.
    assert 0 < exact.log_likelihood_ - sampled.log_likelihood_ < 2 * exact.n_parameters_
