import numpy as np
import pytest
from sklearn.base import clone

from ordim import DiscreteFactor, LatentClass, LatentProfile
from tests.simulated import likert

SMALL = likert(120, 14, 3, points=4, seed=1)


@pytest.mark.parametrize(
    "estimator",
    [LatentClass(4), LatentProfile(8), DiscreteFactor(4)],
    ids=["nominal", "profiles", "factors"],
)
def test_a_small_sample_is_searched_until_the_best_recurs(estimator):
    model = clone(estimator).set_params(standard_errors="none", tol=1e-7).fit(SMALL)
    many = clone(model).set_params(n_init=200, random_state=1).fit(SMALL)
    assert model.log_likelihood_ > many.log_likelihood_ - 0.01
    assert model.statistics_["starts at best"] > 1
    assert not any("Only one" in note for note in model.notes_)


def test_the_search_repeats_itself_for_a_seed():
    first, second = (LatentProfile(6).fit(answers) for answers in (SMALL, SMALL[::-1]))
    assert first.statistics_ == second.statistics_ and first.statistics_["restarts"] > 0
    np.testing.assert_array_equal(first.transform(SMALL), second.transform(SMALL))


def test_a_stated_number_of_starts_and_a_clear_maximum_get_no_restarts():
    for model in LatentClass(4, n_init=5).fit(SMALL), LatentClass(2).fit(likert(500, 6, 1)):
        assert "restarts" not in model.statistics_


def test_a_search_that_runs_out_of_work_says_so(monkeypatch):
    monkeypatch.setattr("ordim.latent.mixture.restarts._BUDGET", 1e8)
    model = LatentClass(4).fit(likert(100, 20, 20, points=6))
    assert any("Only one" in note and "restarts" in note for note in model.notes_)
