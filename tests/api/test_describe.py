import json
import re

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import ordim
from ordim.plot.rows import stack_edges
from tests.simulated import likert

WORDS = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


@pytest.fixture
def frame():
    frame = likert(200, 4, 1, missing=0.1)
    return frame.assign(group=np.tile(["a", "b"], 100), w=np.tile([1, 2, 3, 1], 50))


def figures(frame, **options):
    return ordim.describe(frame, **options).table.set_index("item")


def test_the_figures_are_those_of_pandas(frame):
    items = frame.filter(like="q")
    result = ordim.describe(items)
    table = result.table.set_index("item")
    expected = {
        "n": items.count(),
        "missing": items.isna().sum(),
        "mean": items.mean(),
        "sd": items.std(),
        "median": items.median(),
        "top_two": (items >= 4).sum() / items.count(),
        "bottom_two": (items <= 2).sum() / items.count(),
    }
    np.testing.assert_allclose(table[list(expected)], pd.DataFrame(expected))
    shares = result.shares.query("item == 'q2'")["share"]
    np.testing.assert_allclose(shares, items["q2"].value_counts(normalize=True).sort_index())


def test_weights_reach_the_figures_and_only_frequencies_reach_the_counts(frame):
    frame = frame.drop(columns="group")
    repeated = figures(frame.loc[frame.index.repeat(frame["w"])].drop(columns="w").reset_index(drop=True))
    pd.testing.assert_frame_equal(figures(frame, count="w"), repeated)
    weighted = figures(frame.assign(w=frame["w"] * 0.37), weight="w")
    np.testing.assert_allclose(
        weighted[["mean", "median", "top_two"]], repeated[["mean", "median", "top_two"]]
    )
    assert list(weighted["n"]) == list(frame.filter(like="q").count())


def test_the_median_lies_between_two_halves_and_an_unused_answer_keeps_its_place():
    answers = pd.Categorical([WORDS[0], WORDS[1], WORDS[3], WORDS[3]], WORDS, ordered=True)
    row = figures(pd.DataFrame({"a": answers, "b": answers})).loc["a"]
    assert (row["median"], row["top_two"], row["mean"]) == (3, 0.5, 2.75)


def test_blanks_and_answers_off_the_scale_are_counted_apart(frame, tmp_path):
    words = frame.filter(like="q").map(lambda code: WORDS[int(code) - 1], na_action="ignore")
    words.iloc[:7, 0], words.iloc[7:10, 0] = "Don't know", None
    words.assign(kept=np.arange(200) >= 2).to_csv(tmp_path / "s.csv", index=False)
    survey = ordim.read_survey(tmp_path / "s.csv", items="q*")
    row = figures(survey).loc["q1"]
    assert (row["off_scale"], row["missing"], row["n"]) == (
        7,
        words["q1"].isna().sum(),
        words["q1"].count() - 7,
    )
    assert figures(survey, where="kept = True").loc["q1", "off_scale"] == 5


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
def test_items_are_shown_as_answered_and_in_the_files_codes(frame, tmp_path, labelled, reverse):
    codes = frame.filter(like="q") - 1
    labels = {name: dict(enumerate(WORDS)) for name in codes} if labelled else {}
    pyreadstat.write_sav(codes, tmp_path / "s.sav", variable_value_labels=labels)
    survey = ordim.read_survey(tmp_path / "s.sav")
    if reverse:
        text = survey.codebook.to_text().replace("reversed = false", "reversed = true", 1)
        survey = ordim.read_survey(tmp_path / "s.sav", codebook=survey.codebook.from_text(text))
        assert survey.reversed == {"q1"}
    result = ordim.describe(survey)
    np.testing.assert_allclose(result.table["mean"], codes.mean())
    np.testing.assert_allclose(result.table["top_two"], (codes >= 3).sum() / codes.count())
    chart = result.charts()["How people answered"]
    assert chart.questions["q1"] == "q1" and list(chart.panels[0].parts) == (
        WORDS if labelled else list("01234")
    )


def test_each_group_has_its_own_figures_and_bars_in_everybodys_order(frame):
    frame = frame.drop(columns="w")
    frame.loc[frame["group"] == "b", "q4"] = [3, 4, *[np.nan] * 98]
    result = ordim.describe(frame, "group")
    table = result.table.set_index(["group", "item"])
    np.testing.assert_allclose(table.loc["a", "mean"], frame.query("group == 'a'").filter(like="q").mean())
    assert table.loc[("b", "q4"), "n"] == 2 and table.loc[("b", "q4"), "mean":"bottom_two"].isna().all()
    (whole,), groups = (chart.panels for chart in result.charts())
    assert whole.diverging and list(whole.rows) == list(
        table.loc["", "top_two"].sort_values(ascending=False).index
    )
    assert [(panel.title, panel.rows) for panel in groups] == [
        (f"{name} (n = {table.loc[name, 'n'].max()})", whole.rows) for name in "ab"
    ]


def test_measurements_and_unordered_answers_get_what_they_can_bear(frame, tmp_path):
    colours = ["red"] * 120 + ["blue"] * 78 + ["my own words"] * 2
    mixed = pd.DataFrame({"q1": frame["q1"], "hours": np.linspace(0.25, 90.5, 200), "colour": colours})
    result = ordim.describe(ordim.read_survey(mixed, items=list(mixed)))
    table = result.table.set_index("item")
    assert table.loc["hours", "median"] == pytest.approx(45.375) and np.isnan(table.loc["hours", "top_two"])
    assert np.isnan(table.loc["colour", "mean"])
    shares = result.shares.query("item == 'colour'").set_index("answer")["share"]
    assert shares.to_dict() == {"blue": 0.39, "red": 0.6, "(rarer answers)": 0.01}
    assert "(rarer answers)" in result.write(tmp_path, figures="none").read_text(encoding="utf-8")


def test_every_report_on_a_survey_shows_the_answers(command, frame, tmp_path):
    frame.to_csv(tmp_path / "s.csv", index=False)
    for job in (["describe"], ["fit", "pca"], ["scales"], ["compare", "--methods", "pca"]):
        command(
            *job,
            tmp_path / "s.csv",
            "--items",
            "q*",
            "--by",
            "group",
            "--figures",
            "svg",
            "-o",
            tmp_path / job[0],
        )
        names = [path.name.partition("-")[2] for path in (tmp_path / job[0] / "figures").iterdir()]
        assert {"how-people-answered.svg", "how-people-answered-by-group.svg"} <= set(names)
    facts = json.loads((tmp_path / "describe" / "results.json").read_bytes())
    assert [row["n"] for row in facts["table"]] == list(
        pd.read_csv(tmp_path / "describe" / "answers.csv")["n"]
    )


@pytest.mark.parametrize(
    ("name", "n_off_scale"),
    [
        ("semicolon_portuguese_cp1252.csv", 1607),
        ("surveymonkey_starwars.csv", 852),
        ("spss_ess9_germany.sav", 628),
    ],
)
def test_the_counts_of_real_files_add_up(shared, name, n_off_scale):
    survey = ordim.read_survey(shared / "surveys" / name)
    table = figures(survey)
    assert table["off_scale"].sum() == n_off_scale
    assert set(table["n"] + table["missing"] + table["off_scale"]) == {len(survey.answers)}


@pytest.mark.parametrize("kept", [slice(1, 5), slice(2, 5), slice(0, 4)])
@pytest.mark.parametrize("answers", [WORDS, [1, 2, 3, 4, 5]])
def test_an_end_that_nobody_chose_moves_neither_the_midpoint_nor_the_figures(kept, answers, tmp_path):
    codes = likert(200, 4, 1).clip(kept.start + 1, kept.stop)
    codes.map(lambda code: answers[int(code) - 1]).to_csv(tmp_path / "s.csv", index=False)
    survey = ordim.read_survey(tmp_path / "s.csv")
    result = ordim.describe(survey)
    np.testing.assert_allclose(result.table["mean"], codes.mean())
    if answers is not WORDS and kept.stop < 5:
        return  # Nothing tells the codes 1 to 4 from a scale of four points.
    np.testing.assert_allclose(result.table["top_two"], (codes >= 4).mean())
    np.testing.assert_allclose(result.table["bottom_two"], (codes <= 2).mean())
    (panel,) = result.charts()[0].panels
    above = (codes > 3).mean() + (codes == 3).mean() / 2
    np.testing.assert_allclose(stack_edges(panel)[:, -1], above[list(panel.rows)])
    np.testing.assert_allclose(ordim.scales(survey, {"s": "q*"}).scores["s"], codes.mean(axis=1))


@pytest.mark.parametrize(
    "words", [["Poor", "Average", "Good", "Excellent"], ["Bad", "Neutral", "Good", "Very good", "Excellent"]]
)
def test_a_scale_that_leans_to_one_side_is_not_taken_to_lack_an_end(words):
    answers = pd.Categorical(words * 5, words, ordered=True)
    assert set(figures(pd.DataFrame({"a": answers, "b": answers}))["mean"].round(9)) == {(1 + len(words)) / 2}


def test_each_grid_has_its_own_bars_under_its_question(frame):
    stems = ["How often does it happen at work?", "How often does it happen at home?"]
    names = [
        f"[Q{k // 2}-{'AB'[k % 2]}] {stems[k // 2]} [{row}]"
        for k, row in enumerate(["Noise", "Heat", "Dust", "Cold"])
    ]
    chart = ordim.describe(frame.filter(like="q").set_axis(names, axis=1)).charts()[0]
    shown = [(panel.stem, sorted(chart.questions[row] for row in panel.rows)) for panel in chart.panels]
    assert shown == [(stems[0], ["Heat", "Noise"]), (stems[1], ["Cold", "Dust"])]


def test_poles_and_shifted_codes_stand_beside_their_questions(frame):
    items = frame.filter(like="q")
    survey = ordim.read_survey(items.assign(q3=items["q3"] + 10, q4=items["q4"] + 10), items="q*")
    text = survey.codebook.to_text().replace('name = "q1"', 'name = "q1"\npoles = ["cold", "warm"]')
    (chart,) = ordim.describe(
        ordim.read_survey(survey.data, codebook=survey.codebook.from_text(text))
    ).charts()
    assert list(chart.questions.values())[-4:] == [
        "q1 (cold to warm)",
        "q2 (1 to 5)",
        "q3 (11 to 15)",
        "q4 (11 to 15)",
    ]
    (panel,) = chart.panels
    assert panel.parts == ["lowest", "rank 2", "rank 3", "rank 4", "highest"]


@pytest.mark.parametrize("inner", [{}, {1: "1", 2: "2", 3: "3"}])
def test_scales_from_zero_with_their_own_ends_keep_their_numbers(frame, tmp_path, inner):
    items = frame.filter(like="q") - 1
    labels = {name: {0: f"Least {name}", **inner, 4: f"Most {name}"} for name in items}
    pyreadstat.write_sav(items, tmp_path / "s.sav", variable_value_labels=labels)
    (panel,) = ordim.describe(ordim.read_survey(tmp_path / "s.sav", items="q*")).charts()[0].panels
    assert panel.parts == ["lowest", "point 1", "point 2", "point 3", "highest"]
    shown = panel.shares[list(panel.rows).index("q1"), 1]
    assert shown == pytest.approx(items["q1"].value_counts(normalize=True)[1])


def test_the_margin_of_error_allows_for_clusters():
    alike = likert(40, 4, 1)
    frame = alike.loc[alike.index.repeat(10)].reset_index(names="school")

    def margin(result):
        return float(re.search(r"up to ([\d.]+) points", result._whole_report.opening.certainty[-1])[1])

    assert margin(ordim.describe(frame.drop(columns="school"))) == 4.9
    assert margin(ordim.describe(frame, cluster="school")) == pytest.approx(16, abs=0.5)
