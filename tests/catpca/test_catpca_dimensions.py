import numpy as np
import pytest

from ordim import InputError
from ordim.catpca.dimensions import choose_dimensions, scree_chart
from ordim.survey.answers.coding import encode
from tests.simulated import likert


def test_bfi_has_five_dimensions_and_six_by_kaiser(bfi):
    choice = choose_dimensions(encode(bfi), "parallel", 0, 8)
    assert (choice.n_components, choice.n_found, choice.notes) == (5, 5, ())
    assert len(scree_chart(choice).panels[0].layers[0].x) == 8
    kaiser = choose_dimensions(encode(bfi.dropna()), "kaiser", 0, 8)
    assert kaiser.n_found == 6
    np.testing.assert_allclose(kaiser.eigenvalues, np.linalg.eigvalsh(bfi.dropna().corr())[:-10:-1])


def test_four_factors_are_found_in_twenty_of_twenty_small_surveys():
    surveys = [encode(likert(100, 24, 4, points=7, loading=0.7, seed=seed)) for seed in range(20)]
    assert [choose_dimensions(answers).n_found for answers in surveys] == [4] * 20


def test_noise_mostly_has_no_dimension():
    choices = [choose_dimensions(encode(likert(100, 8, loading=0, seed=seed))) for seed in range(20)]
    empty = [choice for choice in choices if choice.n_found == 0]
    assert len(empty) >= 16
    assert empty[0].n_components == 1
    assert "No dimension stands out" in empty[0].notes[0]


def test_more_dimensions_than_allowed_are_estimated():
    choice = choose_dimensions(encode(likert(1000, 28, 7)), most=3)
    assert (choice.n_components, choice.n_found) == (3, 7)
    assert "about 7 dimensions" in choice.notes[0]


def test_bounds_in_place_of_shuffles_give_the_same_choice(monkeypatch):
    surveys = [encode(likert(200, 16, 4, loading=loading)) for loading in (0.4, 0.5, 0.8)]
    exact = [choose_dimensions(answers).n_found for answers in surveys]
    monkeypatch.setattr("ordim.catpca.dimensions._FEW_CATEGORIES", 0)
    assert [choose_dimensions(answers).n_found for answers in surveys] == exact


def test_frequencies_are_repeated_rows():
    answers, counts = likert(100, 8, 2, missing=0.1), np.arange(100) % 3
    weighted = choose_dimensions(encode(answers, counts))
    repeated = choose_dimensions(encode(answers.loc[answers.index.repeat(counts)][::-1]))
    np.testing.assert_allclose(weighted.eigenvalues, repeated.eigenvalues)
    np.testing.assert_allclose(weighted.thresholds, repeated.thresholds)


def test_uneven_survey_weights_raise_the_thresholds():
    answers, weights = likert(500, 8, 2), np.random.default_rng(1).lognormal(size=500)
    weighted = choose_dimensions(encode(answers, survey_weight=weights))
    assert weighted.n_found == 2
    assert weighted.thresholds[0] > choose_dimensions(encode(answers)).thresholds[0] + 0.1


def test_odd_respondents_break_offs_and_odd_items_add_no_dimension():
    answers = likert(1000).assign(constant=1, age=np.random.default_rng(0).normal(40, 9, 1000))
    answers.iloc[:8, :12] = 0
    answers.iloc[10:60, 1:] = np.nan
    assert choose_dimensions(encode(answers)).n_found == 3


def test_a_sample_stands_in_for_a_large_survey_and_says_so():
    choice = choose_dimensions(encode(likert(25_000, 6, 2)))
    assert choice.n_found == 2
    assert "sample of 20,000" in choice.notes[0]


def test_two_items_work_and_one_is_refused():
    assert choose_dimensions(encode(likert(50, 2, 1))).n_found == 1
    with pytest.raises(InputError, match="at least 2 items"):
        choose_dimensions(encode(likert(50, 1, 1)))
