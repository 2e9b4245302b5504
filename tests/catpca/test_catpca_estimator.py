"""Options, invariants and output."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import parametrize_with_checks

import ordim
from ordim import CATPCA, InputError, OrdimWarning
from ordim.catpca.options import Missing, ScalingLevel
from ordim.core.options import Rotation
from tests.simulated import likert

LEVELS = get_args(ScalingLevel)


@pytest.fixture(scope="module")
def varied():
    """Simulated ratings, with a measurement, an item in unordered words, and missing answers."""
    rng = np.random.default_rng(0)
    answers = likert(200, 8, 2, missing=0.05)
    answers["age"] = (40 + 4 * answers["q1"] + rng.normal(0, 8, 200)).round(1)
    answers["region"] = np.where(answers["q2"] > 3, "north", rng.choice(["east", "west", None], 200))
    return answers


def same_fit(model, other):
    for title, table in model.summary().items():
        np.testing.assert_allclose(
            table.select_dtypes("number"), other.summary()[title].select_dtypes("number"), atol=1e-6
        )


@parametrize_with_checks([CATPCA()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.sampled_from(LEVELS), st.sampled_from(get_args(Missing)), st.integers(0, 1000))
def test_weights_are_repeated_rows_whatever_the_order_and_coding(level, missing, seed):
    rng = np.random.default_rng(seed)
    answers, counts = likert(120, 6, 2, missing=0.05, seed=seed), rng.integers(0, 4, 120)
    repeated = answers.loc[rng.permutation(answers.index.repeat(counts))] + 10
    model = CATPCA(level=level, missing=missing).fit(answers, sample_weight=counts)
    other = CATPCA(level=level, missing=missing).fit(repeated)
    same_fit(model, other)
    np.testing.assert_allclose(model.transform(answers), other.transform(answers + 10), atol=1e-6)


def test_survey_weights_have_no_scale():
    answers, weights = likert(missing=0.1), np.random.default_rng(0).uniform(0.2, 3, 300)
    model = CATPCA(3).fit(answers, survey_weight=weights)
    same_fit(model, CATPCA(3).fit(answers, survey_weight=1000 * weights))
    np.testing.assert_allclose(
        model.loadings_, CATPCA(3).fit(answers, sample_weight=weights).loadings_, atol=1e-9
    )


def test_item_order_changes_nothing():
    answers = likert(missing=0.1)
    np.testing.assert_allclose(
        CATPCA(3).fit_transform(answers), CATPCA(3).fit_transform(answers.iloc[:, ::-1]), atol=1e-8
    )


def test_correlated_items_load_positively():
    answers = likert(items=6, factors=1)
    model = CATPCA(1).fit(answers)
    assert (model.loadings_ > 0.6).all(axis=None)
    assert np.corrcoef(model.transform(answers)[:, 0], answers.sum(axis=1))[0, 1] > 0.98


def test_item_weight_two_is_a_repeated_item():
    answers = likert(missing=0.1)
    model = CATPCA(3, item_weights={"q1": 2}, min_answered=0).fit(answers)
    repeated = CATPCA(3, min_answered=0).fit(answers.assign(copy=answers["q1"]))
    np.testing.assert_allclose(
        model.summary()["Model summary"], repeated.summary()["Model summary"], atol=1e-6
    )
    np.testing.assert_allclose(model.loadings_, repeated.loadings_.drop("copy"), atol=1e-6)


@pytest.mark.parametrize("level", LEVELS)
def test_a_supplementary_item_is_fitted_to_the_scores_and_moves_nothing(level):
    answers = likert()
    model = CATPCA(3, level={"q1": level}, supplementary=["q1"]).fit(answers)
    scores = model.transform(answers)
    np.testing.assert_allclose(scores, CATPCA(3).fit_transform(answers.drop(columns="q1")), atol=1e-8)
    centroids = pd.DataFrame(scores).groupby(answers["q1"]).transform("mean")
    between = np.linalg.eigvalsh(centroids.cov(ddof=0))
    linear = np.sum(np.corrcoef(answers["q1"], scores.T)[0, 1:] ** 2)
    explained = model.variance_by_item_.loc["q1"].sum()
    exact = {"numeric": linear, "nominal": between[-1], "multiple_nominal": between.sum()}
    assert (
        explained == pytest.approx(exact[level])
        if level in exact
        else linear < explained < between[-1] + 1e-9
    )


def test_supplementary_respondents_have_weight_zero():
    answers = likert()
    scores = CATPCA(3).fit_transform(answers, sample_weight=np.arange(300) < 200)
    np.testing.assert_allclose(scores, CATPCA(3).fit(answers[:200]).transform(answers), atol=1e-9)


@pytest.mark.parametrize(
    ("normalization", "score_power", "loading_power"),
    [
        ("variable", 0, 1),
        ("object", 1, 0),
        ("symmetrical", 0.5, 0.5),
        ("independent", 1, 1),
        (0.5, 0.75, 0.25),
    ],
)
def test_normalization_shares_out_the_eigenvalues(normalization, score_power, loading_power):
    answers = likert()
    model = CATPCA(3, normalization=normalization).fit(answers)
    np.testing.assert_allclose(model.transform(answers).var(axis=0), model.eigenvalues_**score_power)
    np.testing.assert_allclose((model.loadings_**2).sum(), model.eigenvalues_**loading_power)


@pytest.mark.parametrize("rotation", get_args(Rotation)[1:])
def test_rotated_pattern_structure_and_scores_share_one_order(rotation):
    answers = likert()
    model = CATPCA(3, rotation=rotation).fit(answers)
    scores = model.transform(answers)
    items = np.column_stack([answers[name].map(table) for name, table in model.quantifications_.items()])
    np.testing.assert_allclose(np.corrcoef(scores.T), model.component_correlations_, atol=1e-9)
    np.testing.assert_allclose(items.T @ scores / 300, model.structure_, atol=1e-9)
    np.testing.assert_allclose(np.linalg.lstsq(scores, items)[0].T, model.loadings_, atol=1e-9)
    assert (model.loadings_.max(axis=1) > 0.7).all()
    assert model.variance_by_item_.sum(axis=None) == pytest.approx(model.eigenvalues_.sum())


def test_measurements_are_cut_into_near_normal_groups():
    answers = likert(2000, 4, 1).assign(income=np.random.default_rng(0).lognormal(size=2000))
    with pytest.warns(OrdimWarning, match="7 near-normal groups.*income"):
        model = CATPCA().fit(answers)
    # The shares of Max's (1960) seven-level quantiser, whose thresholds are ±0.280, ±0.874 and ±1.611.
    shares = model.summary()["Quantifications"].loc["income", "respondents"] / 2000
    np.testing.assert_allclose(shares, [0.0536, 0.1373, 0.1987, 0.2208, 0.1987, 0.1373, 0.0536], atol=1e-3)
    assert model.items_[-1].size == 7


def test_the_codes_of_a_nominal_item_are_not_grouped():
    answers = likert(900).assign(country=np.arange(900) % 30)
    assert len(CATPCA(level={"country": "nominal"}).fit(answers).quantifications_["country"]) == 30


def test_ranks_at_the_numeric_level_are_pca_of_spearman_correlations():
    answers = likert(items=5).assign(income=np.random.default_rng(0).lognormal(size=300))
    model = CATPCA(3, level="numeric", discretize="ranks").fit(answers)
    np.testing.assert_allclose(model.eigenvalues_, np.linalg.eigvalsh(answers.corr("spearman"))[:-4:-1])


def test_very_many_distinct_answers_are_approximated_and_the_note_says_so():
    rng = np.random.default_rng(0)
    answers = np.exp(0.5 * (rng.standard_normal((3000, 1)) + rng.standard_normal((3000, 8))))
    model = CATPCA(level="numeric").fit(answers)
    np.testing.assert_allclose(
        model.eigenvalues_, np.linalg.eigvalsh(np.corrcoef(answers.T))[:-3:-1], atol=2e-3
    )
    assert "narrow groups" in model.notes_[0]


def test_a_spline_with_too_many_knots_is_reduced_and_named():
    answers = likert().assign(short=lambda x: x["q1"].clip(2, 4))
    assert CATPCA(level="spline").fit(answers).notes_ == [
        "The spline is simpler in short: degree 2 and 0 knots for 3 categories."
    ]


def test_a_row_scores_the_same_in_any_batch_and_a_new_answer_is_named(varied):
    model = CATPCA(level={"region": "multiple_nominal", "age": "numeric"}, missing={"q3": "extra"}).fit(
        varied
    )
    scores = model.transform(varied)
    for row in range(0, 200, 25):
        np.testing.assert_allclose(model.transform(varied.iloc[[row], ::-1]), scores[[row]], atol=1e-12)
    with pytest.warns(OrdimWarning, match="q1: the answer 99"):
        strange = model.transform(varied.assign(q1=99))
    np.testing.assert_allclose(strange, model.transform(varied.assign(q1=np.nan)))


def test_dimensions_that_the_items_do_not_span_are_zero():
    x = likert(50, 2, 2)
    answers = x.assign(copy=x["q1"])
    model = CATPCA(3, level="numeric").fit(answers)
    assert model.eigenvalues_[2] == 0
    assert not model.transform(answers)[:, 2].any()
    assert "span only 2 dimensions" in model.notes_[0]


@pytest.mark.parametrize("level", ["ordinal", "spline"])
def test_more_starts_pass_a_local_maximum_and_keep_the_level(level):
    answers = likert(100, 12, 2, points=7, loading=0.4, seed=3)
    one, many = (CATPCA(1, level=level, n_init=n_init).fit(answers) for n_init in (1, 20))
    assert many.eigenvalues_[0] > one.eigenvalues_[0] + 0.01
    assert all(np.all(np.diff(table) > -1e-12) for table in many.quantifications_.values())


def test_the_tables_show_no_single_persons_scores_beside_a_measurement(varied):
    model = CATPCA(level={"age": "spline", "region": "nominal"}).fit(varied)
    rows = model.summary()["Quantifications"].loc["age"]
    assert len(rows) == 21
    assert rows.loc[rows["respondents"] < 5, "centroid 1"].isna().all()


def test_an_early_stop_is_reported():
    assert "not converged" in CATPCA(max_iter=2).fit(likert()).notes_[0]


@pytest.mark.parametrize("n_components", [1, 2, 5])
def test_a_saved_model_gives_the_same_scores_tables_and_charts(varied, n_components, tmp_path):
    model = CATPCA(
        n_components,
        level={"region": "multiple_nominal"},
        missing="extra",
        rotation="oblimin",
        n_bootstrap=20,
    )
    ordim.save(model.fit(varied), tmp_path / "model.ordim")
    loaded = ordim.load(tmp_path / "model.ordim")
    np.testing.assert_array_equal(loaded.transform(varied), model.transform(varied))
    assert repr(loaded.summary()) == repr(model.summary())
    titles = {chart.title for chart in loaded.charts(varied)}
    assert titles >= {"Loadings", "Loading plot", "Transformations", "Scree plot"}
    assert (titles >= {"Biplot", "Category points"}) == (n_components > 1)
    assert loaded.charts().keys() == model.charts().keys()


def test_a_saved_model_keeps_the_categories_of_long_scales_and_measurements(varied, tmp_path):
    answers = varied.assign(q1=25 * varied["q1"], region=np.arange(200) % 30)
    model = CATPCA(level={"region": "nominal", "age": "numeric"}).fit(answers)
    ordim.save(model, tmp_path / "model.ordim")
    loaded = ordim.load(tmp_path / "model.ordim")
    np.testing.assert_array_equal(loaded.transform(answers), model.transform(answers))
    assert repr(loaded.summary()) == repr(model.summary())


def test_the_fitted_values_of_a_grouped_measurement_are_not_called_new():
    answers = likert().assign(half=np.resize([1, 1.5, 2, 2.5], 300))
    model = CATPCA(discretize={"half": "groups"}, n_groups=2).fit(answers)
    assert model.scoring_.scores(answers)[1] == []


def test_a_study_is_told_the_levels_and_the_items_that_have_a_direction(varied):
    model = CATPCA(level={"region": "multiple_nominal"}, supplementary=["q8"]).fit(varied)
    assert model.main_choices() == "took the items at the ordinal and multiple_nominal levels"
    assert list(model.result_.signed_loadings.index) == list(varied.columns.drop("region"))
    assert model.result_.unused_items == {"q8"}
    numeric, notes = model.for_centred_answers(None)
    assert (numeric.level, len(notes), numeric.for_centred_answers(None)[1]) == ("numeric", 1, [])


def test_a_dask_frame_gives_the_fit_in_memory():
    frames = pytest.importorskip("dask.dataframe")
    answers = likert(600, 6, 2, missing=0.15).assign(age=np.arange(600) % 50 + 18.0)
    answers.iloc[0, :6] = 0
    model = CATPCA(missing={"q1": "extra", "q2": "mode", "q3": "listwise"})
    same_fit(CATPCA(**model.get_params()).fit(frames.from_pandas(answers, 3)), model.fit(answers))
    with pytest.raises(InputError, match="bootstrap needs the answers in memory"):
        CATPCA(n_bootstrap=20).fit(frames.from_pandas(answers, 3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 13}, "13 for 12 items"),
        ({"level": "interval"}, "`level` is 'interval'"),
        ({"level": {"q2": "interval"}}, "`level` of q2 is 'interval'"),
        ({"level": {"q99": "nominal"}}, "q99"),
        ({"missing": ["mode"]}, "1 entries for 12 items"),
        ({"item_weights": {"q3": -1}}, "`item_weights` of q3 is -1"),
        ({"supplementary": ["age"]}, "`supplementary` names age"),
        ({"item_weights": [1] + [0] * 11}, "at least 2 items"),
        ({"normalization": 2}, "from -1 to 1"),
        ({"level": "multiple_nominal", "rotation": "varimax"}, "not multiple nominal"),
        ({"n_bootstrap": 5}, "at least 20"),
        ({"confidence": 95}, "`confidence` is 95"),
    ],
)
def test_impossible_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        CATPCA(**options).fit(likert())


def test_unordered_words_need_a_nominal_level(varied):
    with pytest.raises(InputError, match="answers to region"):
        CATPCA().fit(varied)
    assert list(CATPCA(level={"region": "nominal"}).fit(varied).quantifications_["region"].index) == [
        "east",
        "north",
        "west",
    ]
