import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

import ordim
from ordim import InputError
from ordim.methods import METHODS
from tests.simulated import likert

QUICK = ["catpca", "pca", "proxscal", "item-drop", "lca"]


def same_tables(first, second):
    pd.testing.assert_frame_equal(first.table, second.table, atol=1e-6, rtol=0)


def nominal_classes(n=300, items=12, classes=4, seed=0):
    """Each class has its own favourite answer to each item, in no order."""
    rng = np.random.default_rng(seed)
    favourites = rng.integers(1, 6, (classes, items))[rng.integers(classes, size=n)]
    return pd.DataFrame(
        np.where(rng.random((n, items)) < 0.7, favourites, rng.integers(1, 6, (n, items)))
    ).add_prefix("q")


def test_on_factors_the_true_number_is_chosen_and_a_dimensional_method_wins():
    result = ordim.compare(likert(100, 24, factors=4, points=7))
    assert result.n_components == 4
    assert not METHODS[result.best].kind.are_posteriors
    assert len(result.models) == 15
    assert result.table["recovery"].is_monotonic_decreasing
    assert (result.table.loc[["lca", "lc-cluster", "latent-profile"], "verdict"] == "behind").all()
    assert result.table.drop(columns=["fitted_to", "reason"]).notna().all().all()


def test_on_nominal_classes_a_class_model_wins():
    result = ordim.compare(nominal_classes())
    assert result.n_components == 3
    assert METHODS[result.best].kind.are_posteriors


@pytest.mark.parametrize(("n", "items", "seed"), [(100, 8, 0), (100, 8, 1), (100, 24, 2), (400, 8, 3)])
def test_on_noise_no_winner_is_named(n, items, seed, tmp_path):
    result = ordim.compare(likert(n, items, loading=0, seed=seed))
    assert result.table["recovery"].max() <= 0.01
    assert result.best is result.recommended is result.differ_by is None
    page = result.write(tmp_path).read_text(encoding="utf-8")
    assert "No structure was found" in page
    assert "Use " not in page.split("<nav")[0]


def test_the_files_agree_with_each_other_and_with_the_answers(tmp_path):
    frame = likert(120, missing=0.05)
    frame.iloc[7] = np.nan
    ordim.compare(frame, 3, methods=QUICK).write(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {
        "report.html",
        "comparison.csv",
        "scores.csv",
        "results.json",
    }
    table, scores = (
        pd.read_csv(tmp_path / "comparison.csv", index_col="method"),
        pd.read_csv(tmp_path / "scores.csv"),
    )
    assert list(scores["row"]) == list(range(1, 121))
    assert list(np.flatnonzero(scores.isna().any(axis=1))) == [7]
    assert scores.iloc[7, 1:].isna().all()
    scores, distances = scores.drop(7), ordim.dissimilarities(frame.drop(7), "kendall", undefined="nan")
    assert (scores.filter(regex=r"lca_\d").to_numpy().argmax(axis=1) + 1 == scores["lca_class"]).all()
    for name in QUICK:
        own = scores.filter(regex=rf"^{name.replace('-', '_')}_\d")
        assert table.loc[name, "spearman"] == pytest.approx(
            spearmanr(distances, pdist(own), nan_policy="omit")[0], abs=1e-3
        )
    facts = json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))
    assert (facts["n_rows"], facts["n_respondents"], facts["n_components"], facts["seed"]) == (120, 119, 3, 0)
    assert (facts["items"], facts["version"]) == (list(frame.columns), ordim.__version__)
    assert [row["recovery"] for row in facts["table"]] == pytest.approx(list(table["recovery"]))


def test_bfi_is_scored_in_full_and_its_figures_can_be_recomputed(bfi):
    result = ordim.compare(bfi, methods="catpca,pca,lca")
    assert result.n_components == 5
    assert result.scores.notna().all(axis=1).sum() == 2800
    assert result.table.loc["pca", "recovery"] == pytest.approx(0.213, abs=0.005)
    assert result.table.loc["lca", "recovery"] == pytest.approx(0.12, abs=0.01)
    distances = ordim.dissimilarities(bfi, "kendall", undefined="nan")
    known = ~np.isnan(distances)
    exact = spearmanr(distances[known], pdist(result.scores.filter(like="catpca"))[known]).statistic
    assert result.table.loc["catpca", "spearman"] == pytest.approx(exact, abs=0.005)


def test_frequencies_act_as_repeated_rows_in_any_order():
    frame = likert(60, missing=0.05)
    counts = np.where(np.arange(60) < 10, 2, 1)
    repeated = frame.loc[frame.index.repeat(counts)].sample(frac=1, random_state=0)
    same_tables(
        ordim.compare(frame.assign(n=counts), count="n", methods=QUICK),
        ordim.compare(repeated, methods=QUICK),
    )


def test_survey_weights_count_but_their_scale_does_not():
    frame, weights = likert(60), np.random.default_rng(0).uniform(0.2, 3, 60)
    first, second = (
        ordim.compare(frame.assign(w=k * weights), 2, weight="w", methods=QUICK) for k in (1, 1000)
    )
    same_tables(first, second)
    measures = first.table.select_dtypes(float).filter(regex="^(?!.*difference)").loc["pca"]
    assert (measures != ordim.compare(frame, 2, methods=QUICK).table.loc["pca", measures.index]).all()


def test_coding_and_threads_change_nothing():
    frame = likert(60)
    same_tables(
        ordim.compare(frame, methods=QUICK, n_jobs=1), ordim.compare(frame + 10, methods=QUICK, n_jobs=2)
    )


def test_a_method_past_its_limit_stays_in_the_table_with_its_reason():
    table = ordim.compare(likert(60), 9, methods="dfactor,pca").table
    assert list(table["verdict"].items()) == [("pca", "best"), ("dfactor", "skipped")]
    assert "at most 8 dimensions" in table.loc["dfactor", "reason"]


def test_a_degenerate_map_is_named_and_not_ranked_best():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(np.repeat([1, 6], 20)[:, None] + rng.integers(2, size=(40, 12))).add_prefix("q")
    result = ordim.compare(frame, 2, methods="proxscal,item-drop")
    assert list(result.table["verdict"].items()) == [("item-drop", "best"), ("proxscal", "degenerate")]


def test_a_range_of_dimensions_finds_where_more_stop_paying():
    result = ordim.compare(likert(300, 18), range(1, 6), methods="pca,item-merge")
    curve = result.recovery_by_dimensions["pca"]
    assert result.n_components == 3
    assert curve[3] == pytest.approx(result.table.loc["pca", "recovery"])
    assert curve[1] < curve[2] < curve[3]
    assert "stop paying after 3" in repr(result)


def test_the_preset_follows_the_paper():
    frame = likert(80)
    result = ordim.compare(frame, preset="prokop", reduced_distance="kendall")
    assert set(result.models) == {"catpca", "proxscal", "alscal", "lca"}
    assert (
        result.n_components == np.sum(np.linalg.eigvalsh(frame.corr()) > 1) == result.models["lca"].n_classes
    )
    assert (result.models["proxscal"].level, result.models["alscal"].ties) == ("ratio", "secondary")


def test_another_distance_keeps_the_methods_names():
    result = ordim.compare(likert(40), 2, methods="proxscal,proxscal-kendall", dissimilarity="kendall")
    assert list(result.scores) == ["proxscal_1", "proxscal_2", "proxscal_kendall_1", "proxscal_kendall_2"]


def test_neighbours_predict_a_label():
    frame = likert(200)
    related = np.where(frame[["q1", "q4", "q7", "q10"]].mean(axis=1) > 3, "high", "low")
    errors = [
        ordim.compare(frame.assign(kind=labels), 3, methods="pca", label="kind").table.loc["pca", "knn_error"]
        for labels in (related, related[::-1])
    ]
    assert errors[0] < 0.15 < 0.35 < errors[1]


def test_the_mean_answer_is_pointed_out_on_the_values_battery(shared):
    survey = ordim.read_survey(shared / "surveys" / "stata_ess9_uk.dta")
    assert "own mean answer" in repr(ordim.compare(survey, 3, methods="pca"))
    centred = ordim.compare(survey, 3, methods="pca", center="respondent")
    means = survey.answers.apply(lambda column: column.cat.codes).replace(-1, np.nan).mean(axis=1)
    assert "own mean answer" not in repr(centred)
    assert abs(centred.scores["pca_1"].corr(means)) < 0.3


def test_a_notebook_gets_the_verdict_and_the_table():
    html = ordim.compare(likert(40), 2, methods="pca")._repr_html_()
    assert "Use pca" in html
    assert "<table" in html


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (likert(9), {}, "Too few respondents"),
        (likert(50, 4), {"n_components": 5}, "Too many dimensions"),
        (likert(50, 4), {"n_components": range(1, 9)}, "Too many dimensions"),
        (likert(50, 1), {}, "2 or more items"),
        (likert(50), {"n_components": "scree"}, "parallel, kaiser"),
        (likert(50), {"n_components": 1, "reduced_distance": "kendall"}, "2 or more dimensions"),
        (likert(50), {"where": "q1 > 9"}, "No respondent"),
        (likert(50), {"by": "sex"}, "sex"),
        (likert(50), {"by": np.ones(50)}, "named by their column"),
        (likert(50), {"random_state": -1}, "seed"),
        (likert(50), {"dissimilarity": "cosine"}, "cosine"),
    ],
)
def test_a_problem_in_the_input_is_named(frame, options, message):
    with pytest.raises(InputError, match=message):
        ordim.compare(frame, **options)
