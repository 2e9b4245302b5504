import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ordim
from ordim import FitError
from ordim.study.measuring.building import build_scales
from ordim.study.measuring.finding import find_in_half
from ordim.study.measuring.models import Attempt
from tests.simulated import clustered, correlated, likert

DECLARED = {"a": "q1:q4", "b": "q5:q8"}


@pytest.fixture
def frame():
    """Two scales with a reversed item each, an item of neither, and an item of both."""
    answers, rng = correlated(900, 2, 0.2, size=4, loadings=[0.8]), np.random.default_rng(1)
    blend = answers.mean(axis=1) + rng.normal(0, 0.45, 900)
    return answers.assign(
        q2=6 - answers["q2"],
        q7=6 - answers["q7"],
        q9=rng.integers(1, 6, 900),
        q10=1 + np.digitize(blend, [2, 2.7, 3.3, 4]),
    )


def lead(result):
    return " ".join(result.summary().lead)


def codes(result):
    return {note.code: note for note in result.notes}


def test_scales_are_found_and_keyed_and_other_items_set_aside(frame):
    result = ordim.scales(frame)
    items = result.items.set_index("item")
    assert result.scales == {"scale_1": ["q1", "q2", "q3", "q4"], "scale_2": ["q5", "q6", "q7", "q8"]}
    assert list(items.index[items["reversed"]]) == ["q2", "q7"]
    assert items.loc["q9", "set_aside"].startswith("weak") and items.loc["q10", "set_aside"].startswith(
        "cross-loading"
    )
    assert items["loading"].dropna().tolist() == pytest.approx([0.8] * 8, abs=0.06)
    assert "found among 450 randomly chosen respondents, and the model was tested among 450 others" in lead(
        result
    )
    assert "towards “1” on “q2”" in result.table["direction"][0]


def test_the_halves_share_nobody_and_split_no_cluster():
    survey = ordim.Survey.from_frame(clustered(30).drop(columns="group"), "weight", None, "stratum", "psu")
    found = find_in_half(survey.coded(), "auto", 0)
    assert not set(found.explored.design.clusters) & set(found.held_out.design.clusters)
    assert found.explored.n_rows + found.held_out.n_rows == len(survey.answers)


def test_a_small_sample_is_never_a_confirmation(frame):
    result = ordim.scales(frame[:300])
    assert result.confirmation is None and "is no confirmation" in lead(result)
    again = ordim.scales(ordim.read_survey(frame[:300], codebook=result.codebook))
    assert "is no confirmation" in lead(again)


def test_a_model_that_fails_among_everybody_is_nowhere_said_to_fit(frame, monkeypatch, tmp_path):
    def failing(*arguments):
        study = build_scales(*arguments)
        assert study.confirmation.sound
        return replace(study, models=study.models | {"correlated": Attempt(900, None, "It has no solution.")})

    monkeypatch.setattr("ordim.api.scale_building.build_scales", failing)
    ordim.scales(frame).write(tmp_path)
    results = json.loads((tmp_path / "results.json").read_bytes())
    methods = str(results["report"]["sections"][-2])
    assert results["fit"] is None and "It has no solution." in methods and "χ²" not in methods


def test_renaming_changes_no_figure_and_editing_ends_the_confirmation(frame, command, tmp_path):
    frame.to_csv("wave.csv", index=False)
    assert command("scales", "wave.csv", "-o", "out", "--seed", 3).status == 0
    book, first = (
        tmp_path / "out" / "codebook.toml",
        json.loads((tmp_path / "out" / "results.json").read_bytes()),
    )
    scores, edited = pd.read_csv("out/scores.csv"), book.read_text().replace('"scale_1"', '"Mood"')
    book.write_text(edited)
    assert command("scales", "wave.csv", "--codebook", book, "-o", "out").status == 0
    second = json.loads((tmp_path / "out" / "results.json").read_bytes())
    assert book.read_text() == edited and second["confirmation"] == pytest.approx(
        first["confirmation"], rel=1e-5
    )
    pd.testing.assert_frame_equal(pd.read_csv("out/scores.csv"), scores.rename(columns={"scale_1": "Mood"}))
    book.write_text(edited.replace('"q4"]', '"q4", "q10"]'))
    run = command("scales", "wave.csv", "--codebook", book, "-o", "other")
    assert "confirms nothing" in run.out and "held-out" not in run.out
    assert command("scales", "wave.csv", "-o", "out").status == 0
    assert '"Mood"' in (tmp_path / "out" / "codebook.kept-1.toml").read_text()


@pytest.mark.parametrize("scoring", ["mean", "sum"])
def test_scores_are_those_by_hand_also_in_the_next_wave(scoring, frame, command):
    frame.loc[0, ["q1", "q2", "q3"]] = frame.loc[1, ["q1", "q3"]] = np.nan
    frame.to_csv("one.csv", index=False)
    frame[::-1][:-300].iloc[:, ::-1].to_csv("two.csv", index=False)
    run = command(
        "scales", "one.csv", "--scale", "q1=q1:q4", "--scale", "b=q5:q8", "--scoring", scoring, "-o", "out"
    )
    assert run.status == command("score", "out/model.ordim", "two.csv", "-o", "next.csv").status == 0
    by_hand = frame.assign(q2=6 - frame["q2"]).loc[:, :"q4"].mean(axis=1) * (4 if scoring == "sum" else 1)
    by_hand[0] = np.nan
    assert pd.read_csv("out/scores.csv")["q1"].tolist() == pytest.approx(by_hand.tolist(), nan_ok=True)
    assert pd.read_csv("next.csv")["q1_v2"].tolist() == pytest.approx(by_hand[::-1][:-300].tolist())
    assert list(pd.read_csv("out/scales.csv")["scale"]) == ["q1", "b"]


def test_a_scale_with_a_reversed_items_name_is_not_marked(frame):
    tables = ordim.scales(frame, {"q2": "q1:q4", "b": "q5:q8"}).summary()
    assert ("q2", "q2 (reversed)") in tables["Items"].index and ("q2", "q2 (reversed)") in tables[
        "Loadings"
    ].index


def test_stated_keys_stand_and_go_into_the_codebook(frame):
    plain, turned = ordim.scales(frame, DECLARED), ordim.scales(frame, {"a": "-q1:q4,+q2", "b": "+q5:q8"})
    assert turned.scores["a"].tolist() == pytest.approx((6 - plain.scores["a"]).tolist())
    assert turned.scores["b"].tolist() == pytest.approx(frame.loc[:, "q5":"q8"].mean(axis=1).tolist())
    assert "lowers alpha: q7" in codes(turned)["against-the-key"]
    book = type(turned.codebook).from_text(turned.codebook.to_text())
    pd.testing.assert_frame_equal(ordim.scales(ordim.read_survey(frame, codebook=book)).scores, turned.scores)


def test_measurements_keep_their_scores_through_the_codebook(frame):
    sliders = (frame.loc[:, :"q8"] * 15 + np.random.default_rng(0).uniform(0, 20, (900, 8))).round(1)
    result = ordim.scales(sliders, DECLARED)
    assert "cut-at-deciles" in codes(result) and result.table["omega"].tolist() == pytest.approx(
        result.table["alpha"].tolist(), abs=0.02
    )
    pd.testing.assert_frame_equal(
        ordim.scales(ordim.read_survey(sliders, codebook=result.codebook)).scores, result.scores
    )


def test_frequencies_act_as_repeated_rows_and_the_order_of_rows_is_nothing(frame):
    counts = 1 + np.arange(900) % 2
    counted = ordim.scales(frame.assign(n=counts), count="n")
    repeated = ordim.scales(frame.loc[frame.index.repeat(counts)][::-1].reset_index(drop=True))
    pd.testing.assert_frame_equal(counted.table, repeated.table, atol=1e-6)
    pd.testing.assert_series_equal(counted.confirmation, repeated.confirmation, atol=1e-4)


def test_the_methods_paragraph_states_what_was_added_to_the_model(frame, tmp_path):
    result = ordim.scales(frame, DECLARED, cross_loadings={"b": "q1"}, correlated_residuals=["q3,q4"])
    page = result.write(tmp_path).read_text(encoding="utf-8")
    assert "cross-loading of q1 on b" in page and "residuals correlate: q3 with q4" in page


def test_the_number_of_threads_changes_nothing(frame):
    frame = frame.assign(group=np.arange(900) % 3)
    one, two = (repr(ordim.scales(frame, by="group", n_jobs=n)) for n in (1, 2))
    assert one == two


def test_intervals_know_the_clusters(frame):
    copied = frame.loc[frame.index.repeat(3)].reset_index(names="psu")
    once, thrice = ordim.scales(frame, DECLARED).table, ordim.scales(copied, DECLARED, cluster="psu").table
    ends = ["alpha_low", "alpha_high", "omega_low", "omega_high"]
    assert thrice[ends].to_numpy() == pytest.approx(once[ends].to_numpy(), abs=3e-4)


def test_short_scales_and_constant_items_are_named_and_scored(frame, tmp_path):
    result = ordim.scales(frame.assign(q4=3), {"a": "q1:q4", "two": "q5,q6", "one": "q9"})
    assert "two" in codes(result)["two-item-scale"] and "one" in codes(result)["single-item-scale"]
    assert "q4" in codes(result)["constant-items"]
    assert result.scores["a"].tolist() == pytest.approx(
        ((frame["q1"] + 6 - frame["q2"] + frame["q3"] + 3) / 4).tolist()
    )
    assert result.table[["alpha", "omega"]].isna().to_numpy().tolist() == [
        [False, False],
        [False, False],
        [True, True],
    ]
    result.write(tmp_path)


def test_an_unidentified_model_still_gives_scores_and_reliability(frame, tmp_path):
    result = ordim.scales(frame, {"pair": "q1,q3"})
    assert "not identified" in lead(result) and result.statistics.empty
    assert result.table["omega"][0] == pytest.approx(result.table["alpha"][0], abs=0.02)
    result.write(tmp_path)


@pytest.mark.parametrize(
    ("r", "answer"), [(0.85, "essentially one dimension"), (0.45, "a total score would blend them")]
)
def test_it_says_whether_the_scales_are_one_dimension(r, answer):
    result = ordim.scales(correlated(2000, 3, r, size=4), {"a": "q1:q4", "b": "q5:q8", "c": "q9:q12"})
    assert answer in lead(result)
    assert result.summary()["The general factor's share"].loc[
        "all items", "explained common variance"
    ] == pytest.approx(r, abs=0.05)


def test_a_general_factor_that_is_one_scales_own_is_no_reason_for_a_total():
    rng = np.random.default_rng(0)
    shared, halves, other = (
        rng.standard_normal((4000, 1)),
        rng.standard_normal((4000, 2)),
        rng.standard_normal((4000, 1)),
    )
    common = np.hstack(
        [(0.8 * shared + 0.4 * halves).repeat(3, axis=1), (0.35 * shared + 0.7 * other).repeat(3, axis=1)]
    )
    frame = pd.DataFrame(
        np.digitize(common + rng.normal(0, 0.5, (4000, 9)), [-1, 0, 1]),
        columns=[f"q{j}" for j in range(1, 10)],
    )
    result = ordim.scales(frame, {"a": "q1:q6", "b": "q7:q9"}, structure="bifactor")
    assert result.statistics["omega_hierarchical"] > 0.7 and "a total score would blend them" in lead(result)
    assert "specific factor of a" in codes(result)["collapsed-specific-factor"]


def test_an_edit_of_the_written_keys_stands(frame):
    book = ordim.scales(frame, DECLARED).codebook
    edited = type(book).from_text(book.to_text().replace("\nreversed = true", "\nreversed = false"))
    result = ordim.scales(ordim.read_survey(frame, codebook=edited))
    assert not result.items["reversed"].any() and "q2 and q7" in codes(result)["against-the-key"]


def test_noise_has_no_scale():
    declared = lead(ordim.scales(likert(500, loading=0), {"a": "q1:q6", "b": "q7:q12"}))
    assert (
        "The items of a and b are no more related than by chance" in declared and "distinct" not in declared
    )
    with pytest.raises(FitError, match="No scale was found"):
        ordim.scales(likert(500, loading=0))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--scale", "q1:q4"], "must be a name and its items"),
        (["--scale", "a=q1:q3", "--scale", "a=q4:q6"], "names a twice"),
        (["--scale", "a=q1,q2,q99"], "No column is named 'q99'"),
        (
            ["--scale", "a=q1:q6", "--items", "q1:q4"],
            "The scale a names q5 and q6, and the survey's items are",
        ),
        (["--scale", "a=q1:q6", "--correlated-residuals", "q1,q2,q3"], "--correlated-residuals takes two"),
        (["--scale", "a=q1:q6", "--cross-loading", "a=q9"], "--cross-loading names q9"),
        (["--by", "group", "--reference", "Z"], "the groups of group are A and B"),
        (["--scale", "a=q1:q6", "--cross-loading", "b=q1"], "--cross-loading names the scale b"),
    ],
)
def test_wrong_options_get_one_clear_line(arguments, message, command):
    run = command("scales", "example.csv", *arguments, "-o", "out")
    assert run.status == 2 and message in run.err.splitlines()[-1]


def test_hostile_names_stay_text(frame, tmp_path):
    result = ordim.scales(frame, {"<script>x</script>": "q1:q4", '=1+1 "$5-$10"': "q5:q8"})
    assert "<script>" not in result.write(tmp_path).read_text(encoding="utf-8")
    assert all('"=1+1' not in path.read_text(encoding="utf-8") for path in tmp_path.rglob("*.csv"))
    assert list(ordim.read_survey(frame, codebook=tmp_path / "codebook.toml").codebook.named_scales) == list(
        result.scales
    )


def reversing(survey, name, **more):
    items = tuple(replace(entry, reversed=entry.name == name) for entry in survey.codebook.items)
    return ordim.read_survey(survey.data, codebook=replace(survey.codebook, items=items, **more))


def test_a_slider_that_the_codebook_reverses_is_mirrored_within_its_range():
    sliders = 20 * likert(300, 5, 1) - np.random.default_rng(0).integers(0, 21, (300, 5))
    given = sliders.assign(q2=100 - sliders["q2"])
    assert (sliders.min().min(), sliders.max().max()) == (0, 100)
    survey = reversing(ordim.read_survey(given, items="q*"), "q2")
    result = ordim.scales(survey, {"All": "q1:q5"})
    np.testing.assert_allclose(result.scores["All"], sliders.mean(axis=1))
    assert "0" in result.table["direction"].iloc[0].split()
    assert "unlike-scales" not in [note.code for note in result.notes]
    again = ordim.scales(ordim.read_survey(given, codebook=result.codebook))
    np.testing.assert_allclose(again.scores["All"], sliders.mean(axis=1))


def test_an_item_that_the_codebook_reverses_is_not_turned_back():
    answers = likert(300, 8, 2)
    answers["q8"] = 6 - answers["q8"]
    scales = {"Odd": ["q1", "q3", "q5", "q7"], "Even": ["q2", "q4", "q6", "q8"]}
    result = ordim.scales(reversing(ordim.read_survey(answers), "q1", named_scales=scales))
    turned = answers.assign(q1=6 - answers["q1"], q8=6 - answers["q8"])
    for name, own in scales.items():
        np.testing.assert_allclose(result.scores[name], turned[own].mean(axis=1))
    assert "against-the-key" in [note.code for note in result.notes]


@pytest.mark.parametrize("shift", [0, 1])
def test_a_later_wave_is_scored_with_the_codebook_that_was_written_beside_the_model(frame, shift, tmp_path):
    first = ordim.scales(ordim.read_survey(frame), DECLARED)
    first.write(tmp_path, figures="none")
    path, model = tmp_path / "codebook.toml", ordim.load(tmp_path / "model.ordim")
    text = path.read_text(encoding="utf-8")
    assert "reversed = true" in text and "[1, 2, 3, 4, 5]" in text
    path.write_text(text.replace("[1, 2, 3, 4, 5]", str([k - shift for k in range(1, 6)])), encoding="utf-8")
    scores = model.transform(ordim.read_survey(frame - shift, codebook=path))
    assert scores == pytest.approx(first.scores[["a", "b"]].to_numpy())
