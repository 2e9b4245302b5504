import numpy as np
import pandas as pd
import pytest
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist, squareform
from sklearn.utils.estimator_checks import parametrize_with_checks

from ordim.core.errors import FitError, InputError, OrdimWarning
from ordim.mds.estimator import MDS
from ordim.measures.dissimilarity import dissimilarities
from ordim.store.model_file import load, save
from tests.mds.plain import plain_stress
from tests.simulated import likert

METHODS = [{}, {"loss": "sstress"}, {"dissimilarity": "kendall"}, {"loss": "strain"}]


@parametrize_with_checks([MDS(n_init=1)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("options", "name"), [*zip(METHODS, ["proxscal", "alscal", "proxscal_kendall", "classical"], strict=True)]
)
def test_the_map_is_centred_on_principal_axes(options, name):
    model = MDS(3, n_init=2, **options).fit(likert(60, 9, missing=0.05))
    moments = model.embedding_.T @ model.embedding_ / 60
    np.testing.assert_allclose(model.embedding_.mean(axis=0), 0, atol=1e-12)
    np.testing.assert_allclose(moments, np.diag(np.sort(np.diag(moments))[::-1]), atol=1e-12)
    assert np.trace(moments) == pytest.approx(1)
    assert model.get_feature_names_out()[0] == f"{name}_1"


@pytest.mark.parametrize(
    "options", [{}, {"ties": "secondary"}, {"level": "interval"}, {"level": "ratio", "loss": "sstress"}]
)
@pytest.mark.parametrize("max_iter", [2, 1000])
def test_identical_respondents_share_a_point_and_count_in_the_stress(options, max_iter):
    answers = likert(16, 8, missing=0.1).iloc[[*range(16), 0, 0, 0, 0]]
    model = MDS(n_init=3, max_iter=max_iter, **options).fit(answers)
    assert len(np.unique(model.embedding_, axis=0)) == 16
    assert model.stress_ == pytest.approx(
        plain_stress(dissimilarities(answers), pdist(model.embedding_), **options)
    )
    assert any("`max_iter=2`" in note for note in model.notes_) == (max_iter == 2)


def test_a_large_map_that_is_stopped_early_reports_its_own_stress():
    answers = likert(320, 6)
    model = MDS(dissimilarity="euclidean", max_iter=3).fit(answers)
    assert model.stress_ == pytest.approx(plain_stress(pdist(answers), pdist(model.embedding_)))
    assert model.n_iter_ == 3


@pytest.mark.parametrize("measure", ["rank", "kendall", "euclidean"])
def test_answers_and_a_multiple_of_their_distances_give_one_map(measure):
    answers = likert(30, 8, missing=0.05).iloc[[*range(30), 4, 4]]
    answers.iloc[9] = 2.0
    direct = MDS(dissimilarity=measure, n_init=8).fit(answers)
    via_matrix = MDS(dissimilarity="precomputed", n_init=8).fit(100 * dissimilarities(answers, measure))
    assert direct.stress_ == pytest.approx(via_matrix.stress_, abs=1e-7)
    np.testing.assert_allclose(direct.embedding_, via_matrix.embedding_, atol=1e-3)


@pytest.mark.parametrize("options", METHODS)
@pytest.mark.parametrize("max_objects", [25, 100])
def test_weights_are_repeated_rows_and_coding_and_order_change_nothing(options, max_objects):
    answers = likert(40, 8, missing=0.05)
    weighted = MDS(n_init=3, max_objects=max_objects, **options).fit(
        answers, sample_weight=np.repeat([2, 1], [10, 30])
    )
    repeated = MDS(n_init=3, max_objects=max_objects, **options).fit(
        pd.concat([answers, answers[:10]])[::-1] + 10
    )
    np.testing.assert_array_equal(repeated.embedding_[::-1][:40], weighted.embedding_)
    assert repr(repeated.summary()) == repr(weighted.summary())
    for ours, theirs in zip(
        *([chart.panels[0] for chart in each.charts()] for each in (weighted, repeated)), strict=True
    ):
        np.testing.assert_array_equal(ours.layers[0].y, theirs.layers[0].y)


def test_survey_weights_weigh_pairs_and_their_scale_is_irrelevant():
    answers, weights = likert(25, 6).iloc[[*range(25), 3]], np.random.default_rng(0).uniform(0.2, 3, 26)
    model = MDS(level="interval", n_init=2).fit(answers, survey_weight=weights)
    given, pair_weights = dissimilarities(answers, survey_weight=weights), pdist(weights[:, None], np.dot)
    assert model.stress_ == pytest.approx(
        plain_stress(given, pdist(model.embedding_), "interval", weights=pair_weights)
    )
    rescaled = MDS(level="interval", n_init=2).fit(answers, survey_weight=1000 * weights)
    np.testing.assert_allclose(rescaled.embedding_, model.embedding_, atol=1e-4)


def test_item_order_changes_nothing():
    answers = likert(40, 8)
    forwards, backwards = (MDS(n_init=5).fit_transform(answers.iloc[:, ::step]) for step in (1, -1))
    np.testing.assert_allclose(forwards, backwards, atol=1e-3)


@pytest.mark.parametrize("options", METHODS)
def test_a_rows_score_does_not_depend_on_its_batch(options):
    answers = likert(150, 10, missing=0.1)
    model = MDS(3, max_objects=60, n_init=1, **options).fit(answers)
    np.testing.assert_array_equal(model.transform(answers.iloc[::-1, ::-1]), model.embedding_[::-1])
    for row in range(0, 150, 30):
        np.testing.assert_array_equal(model.transform(answers[row : row + 1])[0], model.embedding_[row])


@pytest.mark.parametrize(
    "options", [{}, {"loss": "sstress"}, {"loss": "strain"}, {"level": "interval"}, {"level": "spline"}]
)
def test_new_respondents_are_placed_on_the_scale_of_the_fitted_ones(options):
    answers = likert(150, 12).to_numpy() / 2
    model = MDS(3, dissimilarity="euclidean", n_init=1, ties="secondary", **options).fit(answers)
    all_but_the_same = model.transform(answers + 1e-9)
    assert np.any(all_but_the_same != model.embedding_, axis=1).all()
    assert np.abs(all_but_the_same - model.embedding_).max() < 0.01


@pytest.mark.parametrize("options", METHODS[:3])
def test_a_sample_loses_little_also_when_items_are_blank(options):
    # τb is blind to a respondent's level, which takes one dimension away.
    answers = likert(900, 20, factors=3 + ("dissimilarity" in options))
    exact = MDS(3, **options).fit(answers)
    with pytest.warns(OrdimWarning, match="a sample of 300 of the 900"):
        sampled = MDS(3, max_objects=300, **options).fit(answers)
    given = dissimilarities(answers, exact.dissimilarity)
    assert plain_stress(given, pdist(sampled.embedding_), loss=exact.loss) < 1.03 * exact.stress_
    blanked = answers.assign(q1=np.nan, q2=np.nan)
    assert procrustes(sampled.transform(blanked), exact.transform(blanked))[2] < 0.03


def test_simulated_traits_are_recovered():
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(120, 2))
    answers = np.digitize(
        np.repeat(traits, 10, axis=1) + 0.4 * rng.normal(size=(120, 20)), [-1.5, -0.5, 0.5, 1.5]
    )
    assert procrustes(traits, MDS(n_init=1).fit_transform(answers))[2] < 0.07


def test_blank_rows_and_no_complete_row():
    answers = likert(40, 8).mask(np.arange(40)[:, None] % 8 == np.arange(8))
    answers.iloc[5] = np.nan
    scores = MDS(n_init=1).fit_transform(answers)
    assert np.isnan(scores[5]).all()
    np.testing.assert_array_equal(np.delete(scores, 5, axis=0), MDS(n_init=1).fit_transform(answers.drop(5)))


def test_people_who_break_off_are_put_near_the_centre():
    answers = likert(100, 12)
    broken = answers.copy()
    broken.iloc[:5, 1:] = np.nan
    with pytest.warns(OrdimWarning, match="5 respondents shared fewer than 3"):
        scores = MDS(3, n_init=1).fit_transform(broken)
    assert np.linalg.norm(scores[:5], axis=1).max() < 1
    assert procrustes(scores[5:], MDS(3, n_init=1).fit_transform(answers[5:]))[2] < 1e-3


def test_two_answers_of_three_give_the_point_that_they_predict():
    answers = likert(100, 3)
    model = MDS(1, dissimilarity="euclidean", n_init=1).fit(answers)
    shorter = answers.assign(**{answers.columns[2]: np.nan})
    design = np.column_stack([np.ones(100), answers.iloc[:, :2]])
    predicted = design @ np.linalg.lstsq(design, model.embedding_)[0]
    scores = model.transform(shorter)
    np.testing.assert_allclose(scores, predicted, atol=0.06 * np.abs(predicted).max())
    np.testing.assert_allclose(model.transform(shorter[7:8]), scores[7:8])


def test_groups_that_share_no_items_are_refused():
    answers = likert(30, 8)
    answers.iloc[:20, 4:] = answers.iloc[20:, :4] = np.nan
    with pytest.raises(FitError, match="links 10 respondents to the other respondents"):
        MDS().fit(answers)


def test_a_new_category_is_named_and_a_row_without_weight_is_placed():
    answers = likert(40, 6)
    answers.iloc[0, 0] = 6.0
    model = MDS(n_init=1).fit(answers, sample_weight=np.arange(40) > 0)
    with pytest.warns(OrdimWarning, match="q1: the answer 6 did not occur"):
        np.testing.assert_array_equal(model.transform(answers), model.embedding_)
    assert np.isfinite(model.embedding_).all()


@pytest.mark.parametrize("options", METHODS)
@pytest.mark.parametrize("shape", [(40, 2), (50, 1000), (4, 5)])
def test_one_dimension_a_constant_item_and_extreme_shapes(options, shape):
    model = MDS(1, n_init=2, **options).fit(likert(*shape).assign(same=3.0))
    assert np.isfinite(model.embedding_).all() and np.isfinite(model.stress_)
    assert [chart.title for chart in model.charts()] == ["Map", "Shepard diagram"]


@pytest.mark.parametrize("loss", ["stress", "sstress"])
@pytest.mark.parametrize("ties", ["primary", "secondary"])
@pytest.mark.parametrize("n", [20, 320])
def test_two_tight_groups_are_a_degenerate_map(loss, ties, n):
    answers = np.random.default_rng(0).integers(1, 3, (n, 10)) + 5 * (np.arange(n) % 2)[:, None]
    with pytest.warns(OrdimWarning, match="degenerate"):
        assert MDS(loss=loss, ties=ties, n_init=1, tol=1e-5).fit(answers).degenerate_
    assert not MDS(loss=loss, level="ratio", n_init=1).fit(answers).degenerate_


@pytest.mark.parametrize("n_components", [1, 2, 5])
@pytest.mark.parametrize("options", METHODS)
def test_an_ordinary_map_is_not_degenerate(n_components, options):
    assert not MDS(n_components, n_init=1, **options).fit(likert(80, 12, factors=1, loading=0.9)).degenerate_


def test_a_given_start_is_where_the_search_begins():
    answers = likert(40, 8)
    best = MDS(n_init=5).fit(answers)
    again = MDS().fit(answers, init=7 * best.embedding_[:, ::-1])
    np.testing.assert_allclose(again.embedding_, best.embedding_, atol=1e-3)
    assert again.n_iter_ <= 4
    assert again.summary()["Search"]["Starts"].item() == 1


@pytest.mark.parametrize("options", [*METHODS, {"objects": "items"}])
def test_a_saved_map_places_people_alike(tmp_path, options):
    model = MDS(n_init=1, **options).fit(likert(50, 8))
    save(model, tmp_path / "model.ordim")
    loaded, new = load(tmp_path / "model.ordim"), likert(20, 8, missing=0.2, seed=1)
    np.testing.assert_array_equal(loaded.transform(new), model.transform(new))
    assert repr(loaded.summary()) == repr(model.summary())
    assert loaded.charts(new).keys() == ["Map", "Shepard diagram"]
    assert loaded.holds_answers_ == (model.objects == "respondents") != hasattr(loaded, "embedding_")


@pytest.mark.parametrize("measure", ["rank", "kendall", "standardized", "manhattan", "braycurtis"])
def test_a_map_of_items(measure):
    answers, weights = likert(200, 9), np.arange(200) % 2 + 1
    model = MDS(objects="items", dissimilarity=measure, level="ratio", n_init=3).fit(
        answers, sample_weight=weights
    )
    repeated = answers.loc[answers.index.repeat(weights)]
    given = {
        "rank": np.sqrt(1 - squareform(repeated.corr("spearman"), checks=False)),
        "kendall": 1 - squareform(repeated.corr("kendall"), checks=False),
        "standardized": np.sqrt(pdist(repeated.T, "correlation")),
        "manhattan": pdist(repeated.T, "cityblock"),
        "braycurtis": pdist(repeated.T - 1, "braycurtis"),
    }[measure]
    assert model.stress_ == pytest.approx(plain_stress(given, pdist(model.embedding_), "ratio"))
    assert list(model.summary()["Coordinates"].index) == list(answers.columns)


def test_in_a_map_of_items_respondents_point_towards_what_they_rate_high():
    model = MDS(objects="items", level="ratio", n_init=3).fit(likert(200, 9).assign(same=1.0))
    fan = np.where(np.arange(10) % 3 == 1, 5, 1)
    assert set(np.argsort(model.embedding_ @ model.transform([fan])[0])[-3:]) == {1, 4, 7}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 7}, "Too many dimensions: 7 for 6 items"),
        ({"level": "nominal"}, "`level` is 'nominal'"),
        ({"n_init": 0}, "`n_init` is 0"),
        ({"tol": -1}, "`tol` is -1"),
        ({"similarities": True}, "`similarities` is for a matrix"),
        ({"level": "spline", "dissimilarity": "manhattan", "n_knots": 40}, "43 coefficients"),
    ],
)
def test_impossible_options(options, message):
    with pytest.raises(InputError, match=message):
        MDS(**options).fit(likert(30, 6))


def test_an_exact_map_that_cannot_fit_in_memory_is_refused():
    with pytest.raises(InputError, match=r"An exact map of .* Lower `max_objects`"):
        MDS(max_objects=10**6).fit(np.random.default_rng(0).integers(5, size=(200_000, 12)))


@pytest.mark.parametrize("options", [{}, {"loss": "sstress"}, {"loss": "strain"}])
def test_a_map_on_a_line_rises_with_the_sum_of_the_answers(options):
    skewed = likert(80, 6, 1).clip(upper=3)
    for answers in (skewed, 4 - skewed):
        scores = MDS(1, n_init=1, **options).fit(answers[:60]).transform(answers)[:, 0]
        for rows in (slice(60), slice(60, None)):
            assert np.corrcoef(scores[rows], answers[rows].sum(axis=1))[0, 1] > 0.9


def test_those_who_were_mapped_are_counted_apart_from_those_who_were_placed():
    answers = likert(100)
    answers.iloc[:3, 2:] = np.nan
    exact, sampled = (MDS(n_init=1, max_objects=most).fit(answers) for most in (100, 40))
    assert (exact.n_respondents_, exact.n_placed_) == (97, 3)
    assert (sampled.n_respondents_, sampled.n_placed_) == (40, 60)


def test_a_map_of_measured_items_says_that_it_holds_answers():
    measured = likert(200, 8) + np.random.default_rng(0).normal(size=(200, 8))
    assert MDS(objects="items", n_init=1).fit(measured).holds_answers_
