import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn.base import clone

import ordim
from ordim import InputError, LatentClass, LatentProfile, OrdimWarning
from tests.latent import by_hand
from tests.simulated import likert

ANSWERS = likert(300, 5, 1, points=3)
RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "age": (30 + 5 * ANSWERS["q1"] + RNG.normal(0, 10, 300)).round(),
        "town": RNG.choice(["b", "a", "c"], 300),
    }
)


def fit(answers=ANSWERS, covariates=PEOPLE, n_classes=2, **options):
    return LatentClass(n_classes, n_init=3).fit(answers, covariates=covariates, **options)


@pytest.fixture(scope="module")
def model():
    return fit()


def test_posteriors_use_the_covariates_or_else_the_average_shares(model):
    terms = np.column_stack([np.ones(300), PEOPLE["age"], PEOPLE["town"] == "b", PEOPLE["town"] == "c"])
    shares = softmax(np.outer(terms @ model.coefficients_["coefficient"], [0, 1]), axis=1)
    likelihoods = by_hand.class_likelihoods(ANSWERS, by_hand.tables_of(model))
    assert_allclose(model.class_shares_, shares.mean(axis=0))
    for covariates, prior in (PEOPLE, shares), (PEOPLE[["town", "age"]], shares), (None, model.class_shares_):
        joint = likelihoods * prior
        assert_allclose(
            model.transform(ANSWERS, covariates), joint / joint.sum(axis=1, keepdims=True), atol=1e-10
        )
    assert_allclose(
        LatentClass(n_init=3).fit_transform(ANSWERS, covariates=PEOPLE), model.transform(ANSWERS, PEOPLE)
    )


def test_a_new_category_counts_as_blank(model):
    people = pd.DataFrame({"age": [20, 40, 60], "town": ["z", "z", "z"]})
    with pytest.warns(OrdimWarning, match="town: 'z' did not occur"):
        scores = model.transform(ANSWERS[:3], covariates=people)
    assert_allclose(scores, model.transform(ANSWERS[:3], people.assign(town=None)))


def test_a_survey_brings_its_weights(tmp_path):
    weights = np.arange(300) % 3 + 1
    ANSWERS.assign(w=weights).to_csv(tmp_path / "wave.csv", index=False)
    survey = ordim.read_survey(tmp_path / "wave.csv", items="q*", weight="w")
    model = fit(survey)
    pd.testing.assert_frame_equal(model.coefficients_, fit(survey_weight=weights).coefficients_)
    assert model.codebook_ is survey.codebook
    table = ordim.compare_sizes(model, survey, [1, 2], covariates=PEOPLE, n_bootstrap=1).table
    assert table.loc[2, "log-likelihood"] == model.log_likelihood_


def test_a_survey_brings_its_covariates_to_be_scored(tmp_path):
    ANSWERS.join(PEOPLE).to_csv(tmp_path / "wave.csv", index=False)
    survey = ordim.read_survey(tmp_path / "wave.csv", items="q*")
    model = fit(survey)
    assert_allclose(model.transform(survey), model.transform(ANSWERS, PEOPLE))
    with pytest.raises(InputError, match="town has the category 'B'"):
        model.transform(ANSWERS, PEOPLE.replace({"town": {"b": "B"}}))


def test_a_frequency_is_a_repeated_row():
    rows = np.r_[299:-1:-1, :10]
    weighted, repeated = fit(sample_weight=np.bincount(rows)), fit(ANSWERS.iloc[rows], PEOPLE.iloc[rows])
    pd.testing.assert_frame_equal(weighted.coefficients_, repeated.coefficients_, rtol=1e-12)


def test_units_and_the_reference_level_change_only_the_coefficients(model):
    town = pd.Categorical(PEOPLE["town"], ["c", "unused", "a", "b"])
    other = fit(covariates=pd.DataFrame({"age": 1e6 + 1000 * PEOPLE["age"], "town": town}))
    before, after = model.coefficients_.loc["class 2"], other.coefficients_.loc["class 2"]
    assert_allclose(after.loc["age"] * 1000, before.loc["age"], rtol=1e-4)
    assert_allclose(after.loc["town: a"] * [-1, 1, 1], before.loc["town: c"], rtol=1e-4)


def test_arrays_series_and_booleans():
    age = PEOPLE["age"]
    found = [
        fit(ANSWERS.to_numpy(), form) for form in (age, age.to_numpy(), age.to_numpy()[:, None], list(age))
    ]
    assert len({model.log_likelihood_ for model in found}) == 1
    assert_allclose(found[0].transform(ANSWERS, age.to_numpy()), found[0].transform(ANSWERS, PEOPLE))
    assert fit(covariates=(age > 40).rename("old")).coefficients_.index[1] == ("class 2", "old: True")


@pytest.mark.parametrize("standard_errors", ["auto", "none"])
def test_a_category_that_rules_out_a_class_gets_a_finite_odds_ratio(standard_errors):
    rng = np.random.default_rng(1)
    member, age = rng.choice(2, 400, p=[0.6, 0.4]), rng.normal(size=400)
    answers = by_hand.draw([[[0.9, 0.1], [0.1, 0.9]]] * 8, member, rng)
    people = pd.DataFrame({"age": age + member, "rare": (member == 1) & (np.arange(400) < 30)})
    estimator = LatentClass(2, n_init=3, standard_errors=standard_errors)
    plain = clone(estimator).fit(answers, covariates=people[["age"]])
    found = estimator.fit(answers, covariates=people)
    table = found.coefficients_.loc["class 2"]
    assert 2 < table.loc["rare: True", "coefficient"] < 5 and found.converged_
    assert table.loc["age", "coefficient"] == pytest.approx(plain.coefficients_.iloc[1, 0], abs=0.05)
    assert any("rule out a class" in note for note in found.notes_)
    assert not any("rule out a class" in note for note in plain.notes_)
    if standard_errors == "auto":
        assert 0.5 < table.loc["rare: True", "SE"] < 2


@pytest.mark.parametrize("weighted", [False, True])
def test_the_error_of_a_share_includes_the_sampling_of_a_strong_covariate(weighted):
    """Where the answers leave no doubt about the class, a share is as uncertain as any proportion."""
    rng = np.random.default_rng(2)
    x = rng.normal(size=600)
    member = 1 * (rng.random(600) < expit(3 * x - 1.5))
    answers = by_hand.draw([[[0.95, 0.05], [0.05, 0.95]]] * 12, member, rng)
    weights = np.exp(weighted * (0.7 * member + 0.4 * rng.normal(size=600)))
    model = fit(answers, x, survey_weight=weights)
    deviations = weights * (member - np.average(member, weights=weights))
    assert_allclose(model.class_share_errors_, np.linalg.norm(deviations) / weights.sum(), rtol=0.01)


def test_one_class_and_profiles_take_covariates():
    assert fit(n_classes=1).transform(ANSWERS, PEOPLE).tolist() == [[1.0]] * 300
    model = LatentProfile(n_init=3).fit(ANSWERS, covariates=PEOPLE)
    assert model.n_parameters_ == 10 + 5 + 4
    assert model.summary()["Covariates: log odds against class 1"].loc[("class 2", "age"), "p"] < 0.01


def test_the_chart_and_a_saved_model(model, tmp_path):
    ordim.save(model, tmp_path / "model.ordim")
    loaded = ordim.load(tmp_path / "model.ordim")
    assert_allclose(loaded.transform(ANSWERS, PEOPLE), model.transform(ANSWERS, PEOPLE))
    age, town = loaded.charts()[-1].panels
    logits = np.log(age.layers[1].y / age.layers[0].y)
    assert_allclose(np.diff(logits) / np.diff(age.layers[0].x), model.coefficients_["coefficient"].iloc[1])
    assert town.ticks == ("a", "b", "c")


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        (PEOPLE[:10], "covariates have 10 rows"),
        (PEOPLE.assign(one=1), "one does not vary"),
        (PEOPLE.assign(months=12 * PEOPLE["age"]), "months follows from"),
        (PEOPLE.assign(name=[f"p{i}" for i in range(300)]), "name has 300 categories"),
        (PEOPLE.assign(age=np.r_[np.inf, PEOPLE["age"][1:]]), "age is inf"),
        (PEOPLE.assign(age=np.nan), "Fewer than 5 respondents gave the covariate age"),
        (PEOPLE.mask(np.eye(2, dtype=bool)[np.arange(300) % 2]), "gave both age and town"),
        (PEOPLE.assign(day=pd.date_range("2020", periods=300)), "day holds dates"),
    ],
)
def test_unusable_covariates_are_named(covariates, message):
    with pytest.raises(InputError, match=message):
        fit(covariates=covariates)


def test_covariates_at_scoring_must_be_those_of_the_fit(model):
    with pytest.raises(InputError, match="needs the covariates town"):
        model.transform(ANSWERS, PEOPLE[["age"]])
    with pytest.raises(InputError, match="fitted without covariates"):
        fit(covariates=None).transform(ANSWERS, PEOPLE)
