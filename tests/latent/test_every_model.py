"""What holds for all five models."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import ordim
from ordim import DiscreteFactor, InputError, LatentClass, LatentProfile, LatentTrait, OrdimWarning
from ordim.survey.answers.coding import encode
from tests.simulated import likert

MODELS = {
    "lca": LatentClass(2, n_init=3),
    "lc_cluster": LatentClass(2, response="ordinal", n_init=3),
    "latent_profile": LatentProfile(2, n_init=3),
    "dfactor": DiscreteFactor(2, n_init=2),
    "latent_trait": LatentTrait(2),
}
QUICK = {"tol": 1e-4, "standard_errors": "none"}
ANSWERS = likert(150, 8, 2, missing=0.05)
WIDE = encode(likert(50, 1000, 2))


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param])


def sized(model, size):
    return model.set_params(**{model.kind.size_option: size})


def assert_same_fit(first, second, first_answers=ANSWERS, second_answers=ANSWERS, tolerance=1e-9):
    pd.testing.assert_series_equal(
        pd.Series(first.statistics_), pd.Series(second.statistics_), rtol=tolerance
    )
    assert_allclose(first.transform(first_answers), second.transform(second_answers), atol=tolerance)


def assert_usable(model, answers):
    scores = model.transform(answers)
    assert np.isfinite(scores[answers.notna().any(axis=1)]).all() and np.isfinite(model.log_likelihood_)
    assert "log-likelihood" in model.summary()["Fit"].index
    assert model.charts(answers)
    return scores


def test_scores_are_named_after_the_method():
    for name, model in MODELS.items():
        scores = clone(model).set_output(transform="pandas").fit_transform(ANSWERS)
        assert list(scores.columns) == [f"{name}_1", f"{name}_2"]


def test_codes_labels_and_row_order_change_nothing(model):
    reference = clone(model).fit(ANSWERS)
    words = pd.CategoricalDtype(["never", "rarely", "at times", "often", "always"], ordered=True)
    labelled = ANSWERS.map(lambda code: words.categories[int(code) - 1], na_action="ignore").astype(words)
    for recoded in ANSWERS + 10, ANSWERS - 3, labelled:
        assert_same_fit(reference, model.fit(recoded[::-1]), ANSWERS, recoded, 1e-7)


def test_a_frequency_is_a_repeated_row(model):
    counts = np.where(np.arange(150) < 10, 2, 1)
    repeated = clone(model).fit(pd.concat([ANSWERS, ANSWERS[:10]]))
    assert_same_fit(model.fit(ANSWERS, sample_weight=counts), repeated)
    for title, table in model.summary().items():
        pd.testing.assert_frame_equal(table, repeated.summary()[title])


def test_the_scale_of_survey_weights_is_irrelevant(model):
    weights = np.random.default_rng(0).integers(1, 5, 150)
    scaled = clone(model).fit(ANSWERS, survey_weight=1024 * weights)
    assert_same_fit(model.fit(ANSWERS, survey_weight=weights), scaled)
    assert model.statistics_["effective respondents"] == pytest.approx(
        weights.sum() ** 2 / np.sum(weights**2)
    )
    as_counts = clone(model).fit(ANSWERS, sample_weight=weights / weights.mean())
    assert as_counts.log_likelihood_ == pytest.approx(model.log_likelihood_)


def test_no_complete_row_and_one_blank_row(model):
    answers = ANSWERS.mask(np.eye(8, dtype=bool)[np.arange(150) % 8])
    answers.iloc[7] = np.nan
    scores = assert_usable(model.fit(answers), answers)
    assert model.n_respondents_ == 149 and np.isnan(scores[7]).all()


def test_items_that_nobody_answered_together(model):
    answers = ANSWERS.copy()
    answers.iloc[:75, :2] = answers.iloc[75:, 2:4] = np.nan
    assert_usable(model.fit(answers), answers)


def test_people_who_break_off_hardly_move_the_others(model):
    answers = likert(600, 8, 1)
    broken = pd.concat([answers, likert(30, 8, 1, seed=1).iloc[:, :1]])
    sized(model, 2 if hasattr(model, "n_classes") else 1)
    before, after = clone(model).fit_transform(answers), model.fit_transform(broken)
    assert abs(np.corrcoef(before[:, 0], after[:600, 0])[0, 1]) > 0.999
    assert np.abs(after[600:]).max() < np.abs(before).max()


def test_a_score_does_not_depend_on_its_batch_or_the_order_of_columns(model):
    scores = model.fit_transform(ANSWERS)
    assert_allclose(model.transform(ANSWERS.iloc[[5], ::-1]), scores[[5]], atol=1e-12)
    assert np.isfinite(model.transform(ANSWERS[:3].assign(q1=np.nan))).all()
    with pytest.warns(OrdimWarning, match="q1: the answer 9"):
        assert np.isfinite(model.transform(ANSWERS[:3].assign(q1=9))).all()


def test_one_class_or_dimension_two_items_and_a_constant_item(model):
    answers = ANSWERS.iloc[:, :2].assign(same=3)
    assert assert_usable(sized(model, 1).fit(answers), answers.dropna()).shape[1] == 1
    assert "Left out, as the answers do not vary: same." in model.notes_
    assert_usable(sized(model, 2).fit(answers), answers.dropna())


def test_fifty_respondents_and_a_thousand_items(model):
    scores = model.set_params(tol=1e-2).fit_transform(WIDE)
    assert np.isfinite(scores).all() and np.isfinite(model.log_likelihood_)
    if hasattr(model, "n_classes"):
        assert_allclose(scores.sum(axis=1), 1)


def test_thirty_respondents_on_seven_points_and_new_ones(model):
    model.fit(likert(30, 10, 2, points=7))
    assert_usable(model, likert(200, 10, 2, points=7, seed=1))


def test_scales_of_unlike_lengths(model):
    answers = pd.concat(
        [likert(300, 2, 1, points).add_suffix(f"_{points}") for points in (2, 5, 11, 60)], axis=1
    )
    assert_usable(model.set_params(tol=1e-5).fit(answers), answers)


@pytest.mark.parametrize("estimator", [DiscreteFactor(1, n_init=2), LatentTrait()])
def test_positively_correlated_items_load_and_score_positively(estimator):
    answers = likert(200, 6, 1)
    scores = estimator.fit_transform(answers)[:, 0]
    assert (estimator.loadings_ > 0.4).all(axis=None)
    assert np.corrcoef(scores, answers.sum(axis=1))[0, 1] > 0.85


def test_a_saved_model_scores_and_reports_the_same(model, tmp_path):
    ordim.save(model.fit(ANSWERS), tmp_path / "model.ordim")
    loaded = ordim.load(tmp_path / "model.ordim")
    assert_array_equal(assert_usable(loaded, ANSWERS), model.transform(ANSWERS))
    assert repr(loaded.summary()) == repr(model.summary())


@pytest.mark.parametrize("name", ["bfi", "pvq40"])
def test_real_surveys_in_five_dimensions(model, dataset, name):
    answers = dataset(name).iloc[:, : 25 if name == "bfi" else None]
    size = 6 if hasattr(model, "n_classes") else 5
    assert assert_usable(sized(model, size).set_params(**QUICK).fit(answers), answers).shape[1] == size


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (LatentClass(0), "number of classes is 0"),
        (LatentClass(101), "Too many classes"),
        (LatentClass(response="ranked"), "`response` is 'ranked'"),
        (LatentClass(response={"q99": "ordinal"}), "names q99"),
        (LatentClass(prior=-1), "`prior` is -1"),
        (LatentClass(n_init="many"), "`n_init` is 'many'"),
        (LatentClass(max_iter=0), "`max_iter` is 0"),
        (LatentClass(tol=np.nan), "`tol` is nan"),
        (LatentClass(standard_errors=True), "`standard_errors` is True"),
        (LatentClass(n_init=10**9), "GB of memory"),
        (LatentProfile(variances="free"), "`variances` is 'free'"),
        (LatentProfile(20, variances="varying", covariance="full"), "needs at least 220"),
        (DiscreteFactor(9), "9 for 8 items"),
        (DiscreteFactor(7, n_levels=3), "more than 1,024 combinations"),
        (DiscreteFactor(n_levels=1), "`n_levels` is 1"),
        (LatentTrait(rotation="spin"), "`rotation` is 'spin'"),
        (LatentTrait(n_points=1), "`n_points` is 1"),
    ],
)
def test_bad_options_are_named(estimator, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(ANSWERS)
