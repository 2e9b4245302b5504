from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.base import clone

import ordim
from ordim import InputError, LatentClass, LatentProfile, OrdimWarning
from ordim.latent.data.blanks import completed, second_moments
from ordim.latent.mixture.membership import LogitShares, class_dummies, logit_shares, share_scores
from ordim.survey.answers.coding import encode
from tests.latent import by_hand

QUICK = LatentClass(2, n_init=2, tol=1e-8)


def simulated(n, seed=0):
    """Two classes whose log odds are −1.3 + 0.8·age + 1.5·income. The two covariates correlate 0.5."""
    rng = np.random.default_rng(seed)
    age = rng.normal(size=n)
    income = 0.5 * age + np.sqrt(0.75) * rng.normal(size=n)
    member = 1 * (rng.random(n) < expit(-1.3 + 0.8 * age + 1.5 * income))
    answers = by_hand.draw([[[0.9, 0.1], [0.1, 0.9]]] * 6, member, rng)
    return answers, pd.DataFrame({"age": age, "income": income}), rng


def without_income(people, blank):
    return people.assign(income=people["income"].mask(blank))


def test_everybody_is_fitted_and_the_effects_are_unbiased():
    """A mere dummy for the blanks would give age part of the effect of income, and a slope above 1."""
    answers, people, rng = simulated(8000)
    blank = rng.random(8000) < expit(people["age"])
    model = clone(QUICK).fit(answers, covariates=without_income(people, blank))
    assert model.n_respondents_ == model.statistics_["respondents"] == 8000
    assert list(model.coefficients_.loc["class 2"].index) == ["intercept", "age", "income", "income: (blank)"]
    assert_allclose(model.coefficients_["coefficient"], [-1.3, 0.8, 1.5, 0], atol=0.12)
    assert f"left a covariate blank: income ({blank.sum():,})" in model.notes_[0]


@pytest.mark.parametrize(
    "estimator",
    [QUICK, LatentProfile(n_init=2, tol=1e-8), clone(QUICK).set_params(response="ordinal")],
    ids=["nominal", "profiles", "ordinal"],
)
def test_a_handful_of_blanks_hardly_changes_the_fit(estimator):
    answers, people, _ = simulated(500)
    full = clone(estimator).fit(answers, covariates=people)
    model = clone(estimator).fit(answers, covariates=without_income(people, np.arange(500) < 3))
    assert model.n_respondents_ == 500 and model.n_parameters_ == full.n_parameters_
    assert_allclose(model.coefficients_, full.coefficients_, atol=0.05)


def test_a_covariate_that_is_mostly_blank_leaves_the_other_its_respondents():
    answers, people, _ = simulated(1000)
    model = clone(QUICK).fit(answers, covariates=without_income(people, np.arange(1000) >= 80))
    listwise = clone(QUICK).fit(answers[:80], covariates=people[:80])
    age, few = (each.coefficients_.loc["class 2", "age"] for each in (model, listwise))
    assert model.converged_ and abs(age["coefficient"] - 0.8) < 2 * age["SE"] < 1.4 * few["SE"]


def test_the_errors_allow_for_what_stands_in_for_the_blanks(monkeypatch):
    answers, people, _ = simulated(1000)
    people = without_income(people, np.arange(1000) >= 200)
    model = clone(QUICK).fit(answers, covariates=people)
    monkeypatch.setattr(
        "ordim.latent.inference.regression.with_imputation_errors", lambda completions, *_: completions
    )
    known = clone(QUICK).fit(answers, covariates=people)
    added = np.sqrt(model.coefficients_["SE"].iloc[1] ** 2 - known.coefficients_["SE"].iloc[1] ** 2)
    # The slope of income on age has an error of √(0.75 / 200), which the effect of income passes on.
    assert 0.6 < added / (np.sqrt(0.75 / 200) * model.coefficients_["coefficient"].iloc[2]) < 1.1


def test_scores_integrate_a_blank_out_as_the_fit_does(tmp_path):
    answers, people, rng = simulated(600)
    people = without_income(people, rng.random(600) < 0.3) * [10, 1000] + [50, 30_000]
    ordim.save(clone(QUICK).fit(answers, covariates=people), tmp_path / "model.ordim")
    model = ordim.load(tmp_path / "model.ordim")

    known, blank = people.dropna(), people["income"].isna().to_numpy()
    line = np.polyfit(known["age"], known["income"], 1)
    spread = np.std(known["income"] - np.polyval(line, known["age"]))
    grid, weights = by_hand.even_grid(np.eye(1), 61)
    incomes = np.where(blank, np.polyval(line, people["age"]) + spread * grid, people["income"])
    constant, age, income, of_blank = model.coefficients_["coefficient"]
    second = weights @ expit(constant + age * people["age"].to_numpy() + income * incomes + of_blank * blank)
    joint = by_hand.class_likelihoods(answers, by_hand.tables_of(model)) * np.column_stack(
        [1 - second, second]
    )
    assert model.log_likelihood_ == pytest.approx(np.log(joint.sum(axis=1)).sum(), abs=0.05)
    scores = model.transform(answers, people)
    assert_allclose(scores, joint / joint.sum(axis=1, keepdims=True), atol=0.005)
    row = [int(np.argmax(blank))]
    assert_allclose(model.transform(answers.iloc[row], people.iloc[row]), scores[row], atol=1e-12)
    assert len(model.charts()[-1].panels) == 2


def test_a_model_without_the_moments_gives_a_blank_the_average_shares():
    answers, people, _ = simulated(300)
    model = clone(QUICK).fit(answers, covariates=people)
    model.result_ = replace(model.result_, covariate_moments=None)
    assert_allclose(model.transform(answers[:9], people[:9].assign(age=np.nan)), model.transform(answers[:9]))


def test_a_wave_that_was_not_asked_a_covariate_is_not_taken_to_have_skipped_it():
    answers, people, rng = simulated(600)
    blank = rng.random(600) < np.where(answers.mean(axis=1) > 1.5, 0.7, 0.1)
    model = clone(QUICK).fit(answers, covariates=without_income(people, blank))
    with pytest.raises(InputError, match="income is empty"):
        model.transform(answers, people.assign(income=np.nan))
    scores = model.with_match(["income"]).transform(answers, people.assign(income=np.nan))
    assert model.coefficients_["coefficient"].abs().iloc[-1] > 1.5
    assert_allclose(scores.mean(axis=0), model.class_shares_, atol=0.01)


def test_frequencies_are_repeated_rows_and_coded_answers_keep_their_weights():
    answers, people, rng = simulated(300)
    people = people.assign(town=rng.choice(list("abc"), 300)).mask(rng.random((300, 3)) < 0.15)
    rows = np.r_[299:-1:-1, :40]
    counted = clone(QUICK).fit(answers, sample_weight=np.bincount(rows), covariates=people)
    repeated = clone(QUICK).fit(answers.iloc[rows], covariates=people.iloc[rows])
    pd.testing.assert_frame_equal(counted.coefficients_, repeated.coefficients_, rtol=1e-6)
    weights = np.arange(300) % 3 + 1
    coded = clone(QUICK).fit(encode(answers, None, weights), covariates=people)
    named = clone(QUICK).fit(answers.assign(w=weights), survey_weight="w", covariates=people)
    pd.testing.assert_frame_equal(coded.coefficients_, named.coefficients_, rtol=1e-6)


def test_two_covariates_that_the_same_people_skipped_share_one_term():
    answers, people, rng = simulated(400)
    people = without_income(people, np.arange(400) < 100)
    people["job"] = pd.Series(rng.choice(list("abc"), 400)).mask(np.arange(400) < 102)
    terms = clone(QUICK).fit(answers, covariates=people).coefficients_.loc["class 2"].index
    assert [term for term in terms if "blank" in term] == ["income: (blank)"]


def test_a_code_for_no_answer_is_a_blank():
    answers, people, _ = simulated(300)
    age = (45 + 10 * people[["age"]]).round().mask(np.arange(300)[:, None] < 6)
    clean = clone(QUICK).fit(answers, covariates=age)
    with pytest.warns(OrdimWarning) as caught:
        model = clone(QUICK).fit(answers, covariates=age.fillna(999))
        scores = model.transform(answers, age.fillna(999))
    assert sum("999 (6 cells)" in str(each.message) for each in caught) == 2
    assert_allclose(scores, clean.transform(answers, age))


def test_the_derivatives_of_integrated_shares_match_numerical_ones():
    rng = np.random.default_rng(0)
    columns = np.column_stack([np.ones(40), rng.normal(size=(40, 1)) + rng.normal(size=(40, 3))])
    columns[:, 1:][rng.random((40, 3)) < 0.3] = np.nan
    filled = completed(columns, second_moments(columns, np.ones(40)))
    design, point, members = class_dummies(3), rng.normal(size=8), rng.random((3, 40))

    def log_shares(point):
        return logit_shares(design @ point.reshape(2, 4), filled)

    numerical = by_hand.jacobian(log_shares, point)
    scores = np.array(list(share_scores(design, design @ point.reshape(2, 4), filled)))
    assert_allclose(scores.swapaxes(1, 2), numerical, atol=1e-7)
    tallied = LogitShares(design, np.ones(4)).tally(
        point[None], log_shares(point)[None], filled, members[None]
    )
    assert_allclose(tallied[1][0], np.tensordot(members, numerical), atol=1e-6)
