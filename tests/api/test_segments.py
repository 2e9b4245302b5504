"""`ordim.segment`, on simulated surveys."""

import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from scipy import stats
from scipy.linalg import hadamard
from sklearn.metrics import adjusted_rand_score

import ordim
from ordim.study.segments import building
from ordim.study.segments.sizes import recommend
from tests.simulated import likert, segmented, skewed_trait, with_level

NAMES = ["Keen", "Casual, mostly", "Cold"]


@pytest.fixture(scope="module")
def table():
    answers, truth = segmented(600, items=8, gap=1.2)
    rng = np.random.default_rng(1)
    answers = answers.mask(rng.random(answers.shape) < 0.03)
    answers.iloc[7] = np.nan
    region = np.where(rng.random(600) < 0.3 + 0.25 * truth, "North", "South").astype(object)
    region[:7] = ["Isle", "Isle", "Isle", "Moor", "Moor", "Fen", None]
    others = {"spend": truth + rng.standard_normal(600), "region": region, "noise": rng.integers(20, 70, 600)}
    return answers.assign(**others), truth


@pytest.fixture(scope="module")
def result(table):
    return ordim.segment(table[0], range(1, 6), profile="spend:noise", names=NAMES, typing=4, color="region")


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    folder = tmp_path_factory.mktemp("segments")
    result.write(folder, scores=folder / "all.sav")
    return folder


def rows_of(result, variable):
    return result.table[result.table["variable"] == variable].set_index("answer")


def test_the_size_and_the_members_are_recovered(result, table):
    found = result.scores["segment"]
    assert result.n_classes == 3 and result.verdict == "distinct" and list(found.index[found.isna()]) == [7]
    assert adjusted_rand_score(table[1][found.notna()], found.dropna()) > 0.9
    assert result.sizes.loc[3, "remark"] == "recommended" and result.sizes.loc[3, "stability"] > 0.95
    assert result.sizes["held-out gain"].idxmax() == 3 and result.sizes.loc[4:, "stability"].max() < 0.5
    assert "continuum" not in repr(result) and "random intercept" not in repr(result)


def test_a_segment_has_one_number_and_its_name_everywhere(result, table, folder):
    numbers = result.scores["segment"].fillna(-1).to_numpy(int)
    model, typing = (ordim.load(folder / name) for name in ("model.ordim", "typing.ordim"))
    assert (
        list(model.predict(table[0])) == list(numbers) and np.mean(typing.predict(table[0]) == numbers) > 0.85
    )
    titles = ["1 Keen", "2 Casual, mostly", "3 Cold"]
    assert list(model.summary()["Classes"].index) == list(result.segments.index) == titles
    assert list(pd.read_csv(folder / "segments.csv").columns[4:8]) == ["Total", *titles]
    data, about = pyreadstat.read_sav(folder / "all.sav")
    assert about.variable_value_labels["segment"] == dict(enumerate(NAMES, 1))
    assert list(data["segment"].fillna(-1)) == list(numbers)
    assert list(data["segment_name"][:7]) == [NAMES[k - 1] for k in numbers[:7]]
    facts = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    assert (facts["n_classes"], facts["names"], facts["n_fitted"], len(facts["typing"]["items"])) == (
        3,
        NAMES,
        599,
        4,
    )
    charts = {
        b["title"]: json.dumps(b)
        for s in facts["report"]["sections"]
        for outer in s["blocks"]
        for b in outer.get("blocks", [outer])
        if b["type"] == "chart"
    }
    for title in (
        "What sets the segments apart",
        "Respondents by segment",
        "How people flow between solutions",
    ):
        assert all(name in charts[title] for name in titles)
    assert "class 1" not in (folder / "report.html").read_text(encoding="utf-8")


def test_naming_the_size_gives_the_same_segments_in_any_order_of_rows(result, table):
    again = ordim.segment(table[0].filter(like="q").sample(frac=1, random_state=0), 3)
    pd.testing.assert_series_equal(again.scores["segment"].sort_index(), result.scores["segment"])
    assert list(again.sizes.index) == [1, 2, 3, 4] and "segment_name" not in again.scores
    assert "Segment 1 (" in repr(again) and "higher on “q" in repr(again)


def test_an_items_row_has_its_means_index_and_separation(result, table):
    given = table[0]["q3"].notna()
    values, posterior = table[0]["q3"][given], result.scores.filter(regex=r"_\d$")[given].to_numpy()
    means, row = values @ posterior / posterior.sum(axis=0), rows_of(result, "q3").iloc[0]
    assert row["unit"] == "mean, 1 to 5" and row["Total"] == pytest.approx(values.mean())
    np.testing.assert_allclose(row[result.segments.index].astype(float), means)
    np.testing.assert_allclose(row.filter(like="index").astype(float), 100 * means / values.mean())
    assert row["separation"] == pytest.approx(
        posterior.mean(axis=0) @ (means - values.mean()) ** 2 / values.var(ddof=0)
    )


def test_other_columns_have_three_step_figures_tests_and_letters(result, table):
    spend, noise = rows_of(result, "spend").iloc[0], rows_of(result, "noise").iloc[0]
    expected = ordim.class_outcomes(result.model, table[0], "spend")
    np.testing.assert_allclose(spend[expected.index].astype(float), expected["mean"])
    np.testing.assert_allclose(spend.filter(like="SE: ").astype(float), expected["standard_error"])
    assert list(spend.filter(like="exceeds")) == ["", "A", "AB"] and spend["p"] < 1e-10
    assert spend.filter(like="index").isna().all()
    assert list(noise.filter(like="exceeds")) == ["", "", ""] and noise["p"] > 0.05


def test_no_table_shows_a_group_of_under_five(result, folder):
    region = rows_of(result, "region")
    assert list(region.index) == ["North", "South", "(rarer answers)"]
    assert (
        region["Total"].sum() == pytest.approx(100)
        and region[result.segments.index].sum().round(6).eq(100).all()
    )
    for name in ("report.html", "results.json", "segments.csv"):
        assert "Isle" not in (folder / name).read_text(encoding="utf-8")
    for title, shown in result.summary().items():
        if title.startswith(("The solution with", "Where the typing")):
            assert not shown[result.segments.index].isin([1, 2, 3, 4]).any().any()


def test_the_flows_are_the_people_of_the_neighbouring_solution(result, table):
    fewer = ordim.Segments(2).fit(table[0].filter(like="q")).predict(table[0])
    expected = pd.crosstab(fewer, result.scores["segment"])
    found = result.summary()["The solution with 2 segments"][result.segments.index]
    np.testing.assert_array_equal(found.astype(float), expected.mask(expected.isin([1, 2, 3, 4])))


def test_with_certain_segments_the_tests_are_the_textbooks():
    answers, truth = segmented(3000, gap=3)
    rng = np.random.default_rng(1)
    others = {"y": 0.08 * truth + rng.standard_normal(3000), "c": rng.choice(list("abcd"), 3000)}
    found = ordim.segment(answers.assign(**others), 3, profile=["y", "c"])
    anova = stats.f_oneway(*(others["y"][truth == k] for k in range(3)))
    assert rows_of(found, "y")["F"].iloc[0] == pytest.approx(anova.statistic, rel=0.05)
    pearson = stats.chi2_contingency(pd.crosstab(truth, others["c"]))
    assert rows_of(found, "c")["p"].iloc[0] == pytest.approx(pearson.pvalue, abs=0.01)


def test_weights_and_clusters_reach_the_profile():
    answers, truth = segmented(600, gap=3)
    order = np.argsort(truth, kind="stable")
    rng, psu = np.random.default_rng(1), np.arange(600) // 10
    frame = answers.iloc[order].assign(y=rng.standard_normal(60)[psu], w=rng.uniform(0.5, 2, 600), psu=psu)
    found = ordim.segment(frame, 3, profile="y", weight="w", cluster="psu")
    expected = ordim.group_means(frame["y"], found.scores["segment"], frame["w"], cluster=frame["psu"])
    row = rows_of(found, "y").iloc[0]
    np.testing.assert_allclose(row[found.segments.index].astype(float), expected["mean"], atol=1e-5)
    np.testing.assert_allclose(row.filter(like="SE: ").astype(float), expected["standard_error"], rtol=1e-3)
    # All ten people of a cluster have one value, so the design effect is near ten.
    unclustered = rows_of(ordim.segment(frame.drop(columns="psu"), 3, profile="y", weight="w"), "y").iloc[0]
    assert unclustered["F"] / row["F"] == pytest.approx(10, rel=0.25)


def test_one_factor_is_called_a_continuum_and_a_level():
    found = ordim.segment(likert(500, 10, factors=1), range(1, 6))
    lead = " ".join(found.summary().lead)
    assert found.verdict == "continuum" and "only slices of a continuum" in lead
    assert "mostly how high people answer" in lead and 'center="respondent"' in lead


def test_a_skewed_trait_is_a_continuum_and_ordered_groups_with_gaps_are_not():
    assert ordim.segment(skewed_trait(), 5).verdict == "continuum"
    rng = np.random.default_rng(0)
    answers = np.clip(np.round(rng.integers(2, 5, (600, 1)) + 0.8 * rng.standard_normal((600, 12))), 1, 5)
    found = ordim.segment(answers, range(1, 6))
    assert (found.n_classes, found.verdict) == (3, "distinct")


def test_segments_that_differ_only_in_their_level_are_named():
    truth = np.random.default_rng(1).integers(2, size=600)
    found = ordim.segment(with_level(1.2 * hadamard(8)[1:3][truth], level=0.7), 4)
    assert "differ in little but how high they answer" in repr(found)


def test_the_random_intercept_finds_the_segments_under_a_level():
    truth = np.random.default_rng(1).integers(2, size=500)
    answers = with_level(0.8 * hadamard(8)[1:3][truth], level=1.0)
    assert "random intercept" in repr(ordim.segment(answers, range(1, 5)))
    found = ordim.segment(answers, range(1, 4), center="respondent")
    assert found.n_classes == 2 and found.verdict == "distinct"
    assert adjusted_rand_score(truth, found.scores["segment"]) > 0.7


def test_noise_has_no_segments_and_no_typing_tool(tmp_path):
    frame = likert(200, 8, loading=0).assign(age=np.arange(200) % 50 + 20)
    found = ordim.segment(frame, range(1, 4), profile="age", typing=3)
    assert (found.n_classes, found.verdict, found.typing) == (1, "none", None)
    assert "No segments were found" in found.write(tmp_path).read_text(encoding="utf-8")
    assert "should not be interpreted" in repr(ordim.segment(frame.drop(columns="age"), 2))


def test_ratings_binary_and_nominal_items_go_together():
    answers, truth = segmented(500, items=4)
    rng = np.random.default_rng(1)
    brand = np.array(["Acme", "Bolt", "Crux"])[
        np.where(rng.random(500) < 0.7, truth, rng.integers(3, size=500))
    ]
    answers = answers.assign(owns=np.where(rng.random(500) < 0.2 + 0.3 * truth, "Yes", "No"), brand=brand)
    found = ordim.segment(answers, range(1, 5), typing=3)
    assert found.n_classes == 3 and "brand" in found.typing.columns_
    assert rows_of(found, "owns")["Total"].to_dict() == {
        "Yes": pytest.approx(100 * (answers["owns"] == "Yes").mean())
    }
    assert list(rows_of(found, "brand").index) == [
        "Acme",
        "Bolt",
        "Crux",
    ] and "more often “Acme” on “brand”" in repr(found)


def test_segments_that_differ_in_the_shape_of_their_answers_get_nominal_items():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=500)
    chances = np.array([[0.05, 0.15, 0.6, 0.15, 0.05], [0.4, 0.08, 0.04, 0.08, 0.4]]).cumsum(axis=1)
    found = ordim.segment(1 + np.sum(rng.random((500, 8, 1)) > chances[truth, None], axis=2), range(1, 5))
    assert found.model.response == "nominal" and found.n_classes == 2 and "more often “3”" in repr(found)
    assert adjusted_rand_score(truth, found.scores["segment"]) > 0.9


def test_a_large_survey_compares_sizes_on_a_sample_and_scores_everybody(monkeypatch):
    monkeypatch.setattr(building, "MOST_COMPARED", 400)
    answers, truth = segmented(1500)
    found = ordim.segment(answers, range(2, 5))
    assert found.model.n_respondents_ == 1500 and "sampled" in [note.code for note in found.notes]
    assert (
        adjusted_rand_score(truth, found.scores["segment"]) > 0.9 and found.segments["stability"].min() > 0.85
    )


def test_covariates_enter_the_model_with_one_test_each(table):
    found = ordim.segment(
        table[0], 3, covariates=["region", "noise"], reference={"region": "South"}, profile="spend"
    )
    tests = found.summary()["Covariates: Wald tests"]
    assert tests["taken as"].tolist() == ["categories, against South", "a number"] and tests[
        "df"
    ].tolist() == [4, 2]
    assert tests["p"]["region"] < 1e-6 and tests["p"]["noise"] > 0.05


@pytest.mark.parametrize(
    ("bic", "gain", "stability", "smallest", "expected"),
    [
        ([9, 6, 3, 4], [0, 1, 2, 1], [0.9, 0.55, 0.2], [0.4, 0.2, 0.1], 3),
        ([9, 6, 5, 4], [0, 1, 2, 3], [0.9, 0.8, 0.55], [0.4, 0.2, 0.1], 3),
        ([9, 6, 3, 4], [0, 1, 2, 1], [0.9, 0.9, 0.2], [0.4, 0.01, 0.01], 2),
        ([9, 6, 3, 4], [0, 2, 1, 1], [0.9, 0.9, 0.2], [0.4, 0.2, 0.1], 2),
        ([9, 6, 5, 4], [0, 1, 2, 3], [0.4, 0.6, 0.3], [0.4, 0.2, 0.1], 3),
        ([1, 6, 7, 8], [0, 1, 2, 3], [0.9, 0.9, 0.9], [0.4, 0.2, 0.1], 1),
    ],
)
def test_the_rule_for_the_size(bic, gain, stability, smallest, expected):
    columns = {
        "BIC": bic,
        "held-out gain": gain,
        "stability": [np.nan, *stability],
        "smallest share": [1, *smallest],
    }
    assert recommend(pd.DataFrame(columns, range(1, 5)), range(1, 5)) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_classes": 3, "names": ["a", "b"]}, "2 names for 3 segments"),
        (
            {"n_classes": range(2, 5), "names": "a,b"},
            "`n_classes=2` for that many. The recommended number is 3",
        ),
        ({"names": ["a", "A"]}, "a name of its own"),
        ({"n_classes": 21}, "21 segments need at least 210 who answered, and there are 200"),
        ({"n_classes": 7}, "empty or nearly so"),
        ({"n_classes": 27}, "26 or fewer"),
        ({"n_classes": 0}, "at least 1"),
        ({"profile": "remark"}, "remark holds free text"),
        ({"profile": "id"}, "id is an id"),
        ({"profile": "remrak"}, "Did you mean 'remark'"),
        ({"typing": 13}, "only 12 items"),
        ({"covariates": "q1"}, "both an item and one of the `covariates`"),
    ],
)
def test_bad_requests_get_a_clear_line(options, message):
    frame = segmented(200, gap=3)[0].assign(
        remark=[f"I think {k} is fine" for k in range(200)], id=range(200)
    )
    with pytest.raises(ordim.InputError, match=message):
        ordim.segment(ordim.read_survey(frame, items="q*"), **options)


def test_a_range_is_cut_to_what_the_people_allow():
    found = ordim.segment(segmented(35, (0.5, 0.5), gap=2)[0])
    assert list(found.sizes.index) == [1, 2, 3] and found.n_classes == 2
    assert "too-few-respondents" in [note.code for note in found.notes]


def test_the_manuals_walk_through(shared, command, tmp_path):
    survey = shared / "surveys" / "young_people_survey.csv"
    names = ["No science", "Curious", "Machines", "Life sciences"]
    run = command(
        *("segment", survey, "--items", "History:Pets", "--profile", "Age,Gender,Village - town,Smoking"),
        *("--names", ",".join(names), "--typing", 8, "--scores", "segments.sav", "-o", "final"),
    )
    assert run.status == 0 and "We recommend 4" in run.out and "slices of a continuum" in run.out
    assert "puts 81 % of held-out people" in run.out
    means = (
        pd.read_spss(tmp_path / "segments.sav")
        .groupby("segment")[["Physics", "History", "Cars", "Biology"]]
        .mean()
    )
    assert [means["Physics"].idxmin(), *means.idxmax()[1:]] == names


def test_labelled_codes_without_an_order_are_categories(tmp_path):
    answers, truth = segmented(400, items=6)
    party = np.where(np.random.default_rng(1).random(400) < 0.7, np.array([1, 4, 2])[truth], 3)
    labels = {"party": {1: "Red", 2: "Green", 3: "Blue", 4: "Pirates"}}
    pyreadstat.write_sav(answers.assign(party=party), tmp_path / "s.sav", variable_value_labels=labels)
    survey = ordim.read_survey(tmp_path / "s.sav", items="q1:party")
    found = ordim.segment(survey, 3, typing=2)
    assert list(rows_of(found, "party").index) == ["Red", "Green", "Blue", "Pirates"]
    assert "nominal-items" in [note.code for note in found.notes] and "“Pirates” on “party”" in repr(found)
    found.write(tmp_path / "out")
    assert list(ordim.load(tmp_path / "out" / "model.ordim").predict(tmp_path / "s.sav")) == list(
        found.scores["segment"]
    )
    stated = ordim.segment(survey, 3, response={"party": "ordinal", "q1": "nominal"})
    assert list(rows_of(stated, "party")["unit"]) == ["mean, 1 to 4"] and len(rows_of(stated, "q1")) == 5
    assert list(stated.model.predict(survey)) == list(stated.scores["segment"])


def test_tick_boxes_with_blanks_and_answers_that_a_handful_gave():
    answers, truth = segmented(300, items=6, gap=2)
    seen = np.where(truth == 0, "Seen", None)
    frame = answers.assign(film=seen, odd=["X"] * 3 + ["Y"] * 297)
    found = ordim.segment(ordim.read_survey(frame, items="q*"), 3, profile="film,odd")
    assert rows_of(found, "film")["Total"].to_dict() == {"Seen": pytest.approx(100 * np.mean(truth == 0))}
    assert rows_of(found, "odd").empty and {"tick-boxes", "small-groups"} <= {
        note.code for note in found.notes
    }
    with pytest.raises(ordim.InputError, match="as a tick box does"):
        ordim.segment(ordim.read_survey(frame, items="q1:film"))
