import numpy as np
import pytest

from ordim import InputError
from ordim.catpca.dimensions import kaisers_rule, parallel_analysis
from ordim.survey.answers.coding import encode
from tests.simulated import likert


def against_shuffles(answers):
    return parallel_analysis(answers, 0, 8)


def test_bfi_has_five_dimensions_and_six_by_kaiser(bfi):
    assert against_shuffles(encode(bfi)).n_found == 5
    kaiser = kaisers_rule(encode(bfi.dropna()))
    assert kaiser.n_found == 6
    np.testing.assert_allclose(kaiser.eigenvalues, np.linalg.eigvalsh(bfi.dropna().corr())[::-1])


def test_four_factors_are_found_in_twenty_of_twenty_small_surveys():
    surveys = [encode(likert(100, 24, 4, points=7, loading=0.7, seed=seed)) for seed in range(20)]
    assert [against_shuffles(answers).n_found for answers in surveys] == [4] * 20


def test_noise_mostly_has_no_dimension():
    choices = [against_shuffles(encode(likert(100, 8, loading=0, seed=seed))) for seed in range(20)]
    empty = [choice for choice in choices if choice.n_found == 0]
    assert len(empty) >= 16


def test_more_dimensions_than_allowed_are_estimated():
    assert parallel_analysis(encode(likert(1000, 28, 7)), 0, 3).n_found == 7


def test_bounds_in_place_of_shuffles_give_the_same_choice(monkeypatch):
    surveys = [encode(likert(200, 16, 4, loading=loading)) for loading in (0.4, 0.5, 0.8)]
    exact = [against_shuffles(answers).n_found for answers in surveys]
    monkeypatch.setattr("ordim.catpca.dimensions._FEW_CATEGORIES", 0)
    assert [against_shuffles(answers).n_found for answers in surveys] == exact


def test_frequencies_are_repeated_rows():
    answers, counts = likert(100, 8, 2, missing=0.1), np.arange(100) % 3
    weighted = against_shuffles(encode(answers, counts))
    repeated = against_shuffles(encode(answers.loc[answers.index.repeat(counts)][::-1]))
    np.testing.assert_allclose(weighted.eigenvalues, repeated.eigenvalues)
    np.testing.assert_allclose(weighted.thresholds, repeated.thresholds)


def test_uneven_survey_weights_raise_the_thresholds():
    answers, weights = likert(500, 8, 2), np.random.default_rng(1).lognormal(size=500)
    weighted = against_shuffles(encode(answers, survey_weight=weights))
    assert weighted.n_found == 2
    assert weighted.thresholds[0] > against_shuffles(encode(answers)).thresholds[0] + 0.1


def test_odd_respondents_break_offs_and_odd_items_add_no_dimension():
    answers = likert(1000).assign(constant=1, age=np.random.default_rng(0).normal(40, 9, 1000))
    answers.iloc[:8, :12] = 0
    answers.iloc[10:60, 1:] = np.nan
    assert against_shuffles(encode(answers)).n_found == 3


def test_two_items_work_and_one_is_refused():
    assert against_shuffles(encode(likert(50, 2, 1))).n_found == 1
    with pytest.raises(InputError, match="at least 2 items"):
        against_shuffles(encode(likert(50, 1, 1)))
