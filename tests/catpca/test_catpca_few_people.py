"""A few people must not take a dimension from the rest, at the first start or at a later one."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import ordim
from ordim import CATPCA
from ordim.catpca.preparation import Treatment, prepare
from ordim.catpca.robust import without_outliers
from ordim.catpca.solver import ALSSettings
from ordim.survey.answers.coding import encode
from tests.simulated import likert


def agreeable(n=400, shift=1.2, keys=1, seed=0):
    """Simulated answers to twelve items of two factors, which lean to the top, and the true factors."""
    rng = np.random.default_rng(seed)
    factors = rng.standard_normal((n, 2))
    latent = keys * 0.75 * np.tile(factors, 6) + 0.66 * rng.standard_normal((n, 12)) + shift
    answers = np.digitize(latent, norm.ppf([0.15, 0.38, 0.62, 0.85])) + 1.0
    return pd.DataFrame(answers, columns=[f"q{j + 1}" for j in range(12)]), factors


def recovered(scores, factors):
    """The mean share of the factors' variance that the scores account for."""
    misses = np.linalg.lstsq(np.column_stack([np.ones(len(scores)), scores]), factors)[1]
    return 1 - np.mean(misses / len(scores) / factors.var(axis=0))


def held(scores, n_people):
    """The most that so many people hold of any dimension."""
    squares = np.sort(scores**2, axis=0)
    return np.max(squares[-n_people:].sum(axis=0) / squares.sum(axis=0))


@pytest.mark.parametrize(
    ("n", "n_few", "shift", "options"),
    [
        (400, 8, 1.5, {}),
        (400, 40, 1.0, {}),
        (400, 20, 0.5, {}),
        (100, 4, 1.0, {}),
        (3000, 60, 1.2, {}),
        (400, 8, 1.2, {"n_components": 3, "rotation": "promax", "normalization": "object"}),
        (400, 8, 1.2, {"level": "nominal"}),
        (400, 8, 1.2, {"level": "spline"}),
        (400, 8, 1.2, {"level": "multiple_nominal"}),
    ],
)
@pytest.mark.parametrize("at_the_top", [False, True])
def test_people_at_one_end_throughout_leave_the_others_solution_as_it_is(
    n, n_few, shift, options, at_the_top
):
    answers = agreeable(n, shift)[0]
    answers.iloc[:n_few] = 1
    answers = 6 - answers if at_the_top else answers
    model, alone = CATPCA(**options).fit(answers), CATPCA(**options).fit(answers[n_few:])
    np.testing.assert_allclose(model.loadings_, alone.loadings_, atol=1e-4)
    np.testing.assert_allclose(model.transform(answers[n_few:]), alone.transform(answers[n_few:]), atol=1e-3)
    assert (model.n_respondents_, model.n_outsiders_, model.n_set_aside_) == (n - n_few, n_few, 0)
    assert model.notes_[0].startswith(f"{n_few} respondents answered so unlike everybody else")


@pytest.mark.parametrize("n", [15, 22, 29])
def test_one_person_does_not_take_a_dimension_from_a_school_class(n):
    found = []
    for seed in range(10):
        answers, factors = agreeable(n, 1.5, seed=seed)
        answers.iloc[0] = 1
        found.append([recovered(m.fit_transform(answers)[1:], factors[1:]) for m in (CATPCA(), ordim.PCA(2))])
    optimal, linear = np.mean(found, axis=0)
    assert optimal > 0.85 * linear


@pytest.mark.parametrize("others", [[1, 1, 1, 2], [1, 2], [1] * 20 + [2, 3, 4, 5], [2], [1, 1, np.nan]])
def test_nearly_constant_rows_cost_the_others_nothing(others):
    answers, factors = agreeable(shift=1.5)
    answers.iloc[:12] = np.random.default_rng(1).choice(others, (12, 12))
    found, alone = (CATPCA().fit(each).transform(answers[12:]) for each in (answers, answers[12:]))
    assert recovered(found, factors[12:]) > recovered(alone, factors[12:]) - 0.015


def test_a_later_dimension_is_not_lost_where_half_of_the_items_are_worded_in_reverse():
    answers, factors = agreeable(keys=np.tile([1, 1, -1, -1], 3))
    answers.iloc[:20] = 1
    assert recovered(CATPCA().fit_transform(answers)[20:], factors[20:]) > 0.78


@pytest.mark.parametrize(("level", "n_fitted"), [("ordinal", 400), ("nominal", 380)])
def test_a_few_people_with_a_pattern_of_their_own_are_only_scored_if_merging_is_not_enough(level, n_fitted):
    answers, factors = agreeable(shift=1.0)
    answers.iloc[:20] = [1, 1, 5, 5] * 3
    model = CATPCA(level=level).fit(answers)
    assert model.n_respondents_ == n_fitted
    assert recovered(model.transform(answers[20:]), factors[20:]) > 0.74


def test_outsiders_keep_their_side_but_lie_no_farther_out_than_the_others(tmp_path):
    answers = agreeable()[0]
    answers.iloc[:8] = 1
    model = CATPCA(rotation="varimax").fit(answers)
    scores = model.transform(answers)
    distances = np.linalg.norm(scores, axis=1)
    assert np.all(scores[:8] < -2)
    assert distances[:8].max() == pytest.approx(distances[8:].max(), rel=0.03)
    ordim.save(model, tmp_path / "model.ordim")
    np.testing.assert_array_equal(ordim.load(tmp_path / "model.ordim").transform(answers), scores)


@pytest.mark.parametrize("kind", ["sample_weight", "survey_weight"])
def test_outsiders_are_found_under_weights(kind):
    answers, weights = agreeable()[0], np.random.default_rng(0).integers(1, 5, 400)
    answers.iloc[:8] = 1
    model = CATPCA().fit(answers, **{kind: weights})
    np.testing.assert_allclose(
        model.loadings_, CATPCA().fit(answers[8:], **{kind: weights[8:]}).loadings_, atol=1e-4
    )


def test_outsiders_are_found_in_parts_of_which_they_fill_one():
    frames = pytest.importorskip("dask.dataframe")
    answers = agreeable(200)[0]
    answers.iloc[:8] = 1
    model = CATPCA().fit(frames.from_pandas(answers, 1).repartition(divisions=[0, 8, 199]))
    assert model.n_outsiders_ == 8
    np.testing.assert_allclose(model.transform(answers), CATPCA().fit_transform(answers), atol=1e-6)


def test_outsiders_are_in_no_bootstrap_sample():
    answers = agreeable(shift=1.0)[0]
    answers.iloc[:12] = 1
    tables = [CATPCA(n_bootstrap=20).fit(each).summary() for each in (answers, answers[12:])]
    np.testing.assert_allclose(*(each["Intervals of the loadings"] for each in tables), atol=1e-4)


def test_the_people_whom_a_fit_keeps_can_be_had_without_the_fit():
    answers = agreeable()[0]
    answers.iloc[:8] = 1
    prepared = prepare(
        encode(answers), Treatment(("ordinal",) * 12, ("passive",) * 12, ("auto",) * 12, np.ones(12))
    )
    kept = without_outliers(prepared.in_memory(), prepared.scaling, ALSSettings(3))
    np.testing.assert_array_equal(kept.values(), answers[8:])


def test_the_tail_of_skewed_answers_stays_in_the_fit_and_its_rare_answers_are_merged():
    answers, factors = agreeable(shift=1.5)
    model, textbook = CATPCA(3).fit(answers), CATPCA(3, merge_rare=False, n_init=1).fit(answers)
    assert model.n_respondents_ == 400
    assert held(model.transform(answers), 20) < 2 / 3 < held(textbook.transform(answers), 20)
    assert (
        recovered(model.transform(answers), factors) > recovered(textbook.transform(answers), factors) + 0.04
    )


def test_three_people_do_not_hold_the_star_wars_characters(shared):
    answers = ordim.read_survey(shared / "surveys" / "surveymonkey_starwars.csv").answers
    model = CATPCA(3).fit(answers)
    assert held(model.transform(answers[answers.count(axis=1) >= 7]), 8) < 0.2


@pytest.mark.parametrize("n_items", [4, 12])
@pytest.mark.parametrize("loading", [0.5, 0.9])
def test_those_at_the_ends_of_an_ordinary_scale_are_no_outsiders(n_items, loading):
    for seed in range(5):
        answers = likert(300, n_items, 1, loading=loading, seed=seed).clip(lower=3)
        assert CATPCA(1, n_init=1).fit(answers).notes_ == []


def test_the_numeric_level_stays_pca_of_everybody():
    answers = agreeable()[0]
    answers.iloc[:8] = 1
    eigenvalues = CATPCA(level="numeric").fit(answers).eigenvalues_
    np.testing.assert_allclose(eigenvalues, np.linalg.eigvalsh(answers.corr())[:-3:-1])


def test_a_small_problem_is_searched_until_its_best_has_recurred():
    answers = likert(100, 12, 2, points=7, loading=0.4, seed=3)
    model, one, many = (CATPCA(1, n_init=n_init).fit(answers) for n_init in ("auto", 1, 100))
    assert model.eigenvalues_[0] == pytest.approx(many.eigenvalues_[0], abs=1e-6)
    assert model.eigenvalues_[0] > one.eigenvalues_[0] + 0.01
    assert model.n_starts_at_best_ > 1
    np.testing.assert_allclose(
        CATPCA(1).fit(answers.iloc[:, ::-1]).loadings_[::-1], model.loadings_, atol=1e-8
    )


def test_a_large_problem_is_started_once():
    assert CATPCA(3).fit(likert(2500)).n_starts_ == 1


def test_further_starts_do_not_win_by_following_one_person():
    shares = []
    for seed in range(12):
        answers = agreeable(100, 0.8, seed=seed)[0]
        fits = [
            CATPCA(3, **each).fit_transform(answers) for each in ({"n_init": 1}, {}, {"merge_rare": False})
        ]
        shares.append([held(scores, 1) for scores in fits])
    first, searched, unguarded = np.transpose(shares)
    assert np.all(searched <= np.maximum(first + 0.02, 1 / 3))
    assert np.any(unguarded > np.maximum(first + 0.02, 1 / 3))
