"""Missing answers, people who break off, and collapse."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import orthogonal_procrustes

from ordim import CATPCA, InputError
from tests.simulated import likert


def largest_gap(model, other):
    turn = orthogonal_procrustes(other.loadings_, model.loadings_)[0]
    return np.abs(other.loadings_.to_numpy() @ turn - model.loadings_.to_numpy()).max()


def largest_share(scores):
    return np.max(scores**2 / np.sum(scores**2, axis=0))


def test_mode_is_the_fit_to_the_filled_answers():
    answers = likert(missing=0.1)
    model, filled = CATPCA(3, missing="mode").fit(answers), answers.fillna(answers.mode().iloc[0])
    np.testing.assert_allclose(model.transform(answers), CATPCA(3).fit_transform(filled), atol=1e-9)


def test_listwise_fits_the_complete_rows_and_scores_everybody():
    answers = likert(missing=0.05)
    model = CATPCA(3, missing="listwise").fit(answers)
    np.testing.assert_allclose(model.loadings_, CATPCA(3).fit(answers.dropna()).loadings_, atol=1e-9)
    assert (model.n_respondents_, model.n_set_aside_) == (len(answers.dropna()), 300 - len(answers.dropna()))
    assert np.isfinite(model.transform(answers)).all()


def test_treatments_differ_by_item():
    answers = likert(missing=0.1)
    model = CATPCA(3, missing={"q1": "listwise", "q2": "extra"}).fit(answers)
    assert model.n_respondents_ == answers["q1"].count()
    assert [len(model.quantifications_[name]) for name in ("q1", "q2", "q3")] == [5, 6, 5]


def test_an_extra_category_is_one_more_nominal_answer():
    answers = likert(missing=0.1)
    model = CATPCA(3, level="nominal", missing="extra").fit(answers)
    np.testing.assert_allclose(
        model.eigenvalues_, CATPCA(3, level="nominal").fit(answers.fillna(2.5)).eigenvalues_, atol=1e-4
    )


@pytest.mark.parametrize("level", ["ordinal", "numeric", "spline"])
def test_an_extra_category_is_free_of_the_order(level):
    answers = likert(1000)
    answers.loc[answers["q1"] == 2, "q1"] = np.nan
    found = CATPCA(3, level=level, missing="extra").fit(answers).quantifications_["q1"]
    assert found[1.0] < found[np.nan] < found[3.0] < found[4.0] < found[5.0]
    if level == "numeric":
        assert found[3.0] - found[1.0] == pytest.approx(found[5.0] - found[3.0])


def test_no_complete_row_fits_and_a_blank_row_keeps_its_place():
    answers = likert().mask(np.arange(300)[:, None] % 12 == np.arange(12))
    answers.loc[7] = np.nan
    scores = CATPCA(3).fit_transform(answers)
    assert np.flatnonzero(~np.isfinite(scores).all(axis=1)).tolist() == [7]
    with pytest.raises(InputError, match="only 0 answered enough"):
        CATPCA(missing="listwise").fit(answers)


@pytest.mark.parametrize("step", [20, 2])
def test_people_who_break_off_move_nothing_and_get_mild_scores(bfi, step):
    broken = bfi.dropna().copy()
    stops = np.arange(len(broken)) % step == 0
    broken.iloc[stops, 1:] = np.nan
    model = CATPCA(5).fit(broken)
    np.testing.assert_allclose(model.loadings_, CATPCA(5).fit(broken[~stops]).loadings_, atol=1e-9)
    sizes = np.abs(model.transform(broken))
    assert sizes[stops].max() < sizes[~stops].max() / 3
    assert model.n_set_aside_ == stops.sum()
    assert f"{stops.sum():,} respondents answered under 50 %" in model.notes_[0]


def test_an_answer_given_only_by_somebody_who_broke_off_gets_a_place():
    answers = likert()
    answers.loc[0] = [6, *[np.nan] * 11]
    ordinal, numeric = (
        CATPCA(3, level=level).fit(answers).quantifications_["q1"] for level in ("ordinal", "numeric")
    )
    assert ordinal[6.0] == pytest.approx(ordinal[5.0])
    np.testing.assert_allclose(np.diff(numeric, 2), 0, atol=1e-12)


def test_everybody_sees_a_random_third_of_the_items():
    full = likert(6000, 18)
    seen = np.random.default_rng(0).random(full.shape).argsort(axis=1) < 6
    model = CATPCA(3).fit(full.where(seen))
    assert model.notes_ == []
    assert largest_gap(model, CATPCA(3).fit(full)) < 0.08


def test_forms_of_unequal_length_and_items_that_never_meet():
    full = likert(4000, 24, 2)
    answers = full.copy()
    answers.iloc[:3000, 20:] = answers.iloc[3000:, 4:20] = np.nan
    model = CATPCA(2).fit(answers)
    assert model.n_set_aside_ == 0
    assert "64 pairs" in model.notes_[0]
    assert largest_gap(model, CATPCA(2).fit(full)) < 0.08


def test_an_item_that_only_those_who_broke_off_vary_on_has_no_loadings():
    answers = likert().assign(q1=3.0)
    answers.loc[0] = [1, *[np.nan] * 11]
    model = CATPCA(3).fit(answers)
    assert not model.loadings_.loc["q1"].any()
    assert "do not vary: q1" in model.notes_[-1]
    np.testing.assert_allclose(model.eigenvalues_, CATPCA(3).fit(answers.iloc[1:, 1:]).eigenvalues_)


# Without the declared scale, a 0 that some give throughout and nobody else gives is read as missing.
WITH_ZERO = pd.CategoricalDtype(range(6), ordered=True)


def test_one_respondent_with_a_code_of_their_own_does_not_take_the_big_five(shared):
    answers = pd.read_csv(shared / "surveys" / "big5_openpsychometrics.csv", sep="\t").iloc[:, -50:]
    kept, answers = answers.any(axis=1), answers.astype(WITH_ZERO)
    textbook = CATPCA(5, merge_rare=False).fit(answers)
    assert textbook.eigenvalues_.sum() > 49.9
    assert "Collapsed" in textbook.notes_[0]
    model = CATPCA(5).fit(answers)
    np.testing.assert_allclose(model.eigenvalues_, CATPCA(5).fit(answers[kept]).eigenvalues_, atol=0.01)
    assert "under 5 people were merged" in model.notes_[0]


@pytest.mark.parametrize("level", ["ordinal", "nominal", "multiple_nominal"])
@pytest.mark.parametrize(("n", "n_odd", "fewest"), [(100, 1, 5), (3000, 12, 20)])
def test_merging_goes_as_far_as_the_collapse_needs(level, n, n_odd, fewest):
    answers = likert(n)
    answers.iloc[:n_odd] = 0
    answers = answers.astype(WITH_ZERO)
    model = CATPCA(3, level=level).fit(answers)
    assert len(model.notes_) == 1
    assert f"under {fewest} people were merged" in model.notes_[0]
    assert np.all(model.quantifications_["q1"].loc[0] == model.quantifications_["q1"].loc[1])
    assert largest_share(model.transform(answers)) * n_odd < 0.3


def test_a_collapse_that_merging_cannot_mend_is_named():
    answers = likert(100, 4, 1).assign(**{f"rare{j}": np.arange(100) == 0 for j in range(5)}).astype(float)
    assert "over half of dimension 1" in CATPCA().fit(answers).notes_[-1]


def test_small_samples_are_mended_or_flagged():
    for seed in range(15):
        answers = likert(60, 10, 2, points=7, loading=0.5, seed=seed) ** 2 // 8
        model = CATPCA(4).fit(answers)
        assert largest_share(model.transform(answers)) <= 0.5 or "Collapsed" in model.notes_[-1]
