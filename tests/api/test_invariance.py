import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ordim
from ordim import FitError
from tests.simulated import correlated

SCALE = {"s": "q1:q6"}


def groups(n=2000, gap=0.5, shift=None, slope=None, cuts=(-1.3, -0.45, 0.45, 1.3), n_groups=2, seed=0):
    """One factor, whose mean is `gap` in the last group. There, `shift` and `slope` bias items by number."""
    rng, group = np.random.default_rng(seed), np.arange(n) % n_groups
    is_last = group == n_groups - 1
    common = (rng.standard_normal(n) + gap * is_last)[:, None] * np.full(6, 0.7)
    for j, factor in (slope or {}).items():
        common[is_last, j - 1] *= factor
    for j, amount in (shift or {}).items():
        common[is_last, j - 1] += amount
    latent = common + rng.normal(0, np.sqrt(0.51), (n, 6))
    answers = pd.DataFrame(
        1.0 + np.sum(latent[:, :, None] > np.array(cuts), axis=2), columns=[f"q{j}" for j in range(1, 7)]
    )
    return answers.assign(group=np.array(list("ABCD"))[group])


def notes(result):
    return {note.code: note for note in result.notes}


def test_an_adjusted_gap_between_groups_of_few_clusters_has_as_wide_an_interval_as_the_observed_one():
    answers = groups(2400, gap=0.0, n_groups=4).sort_values("group").assign(psu=np.arange(2400) // 120)
    means = ordim.invariance(answers, SCALE, "group", cluster="psu").means.iloc[1:]
    observed, adjusted = means["gap_high"] - means["gap"], means["adjusted_high"] - means["adjusted_gap"]
    # The whole sample's 19 degrees of freedom would make it a tenth narrower at least.
    assert (adjusted / observed).mean() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("bias", "flagged"),
    [
        ({"shift": {2: 0.5}}, ["q2"]),
        ({"shift": {1: 0.5, 4: 0.5}}, ["q1", "q4"]),
        ({"slope": {3: 0.3}}, ["q3"]),
        ({"shift": {5: -0.5}, "n_groups": 4, "n": 4000}, ["q5"]),
        ({"shift": {3: 0.7}, "cuts": np.linspace(-1, 1, 6)[:, None], "n": 8000}, ["q3"]),
    ],
)
def test_biased_items_are_named_and_the_adjusted_gap_is_the_true_one(bias, flagged):
    fair = groups(**{key: value for key, value in bias.items() if key not in ("shift", "slope")})
    result, truth = (ordim.invariance(each, SCALE, "group") for each in (groups(**bias), fair))
    assert (result.flagged, truth.flagged, result.unsettled) == (flagged, [], [])
    last, expected = result.means.iloc[-1], truth.means.iloc[-1]
    assert last["adjusted_gap"] == pytest.approx(expected["gap"], abs=0.03)
    assert last["adjusted_latent_mean"] == pytest.approx(0.5, abs=3 * last["adjusted_latent_error"])
    effects = result.items.xs(last.name[1], level="group")["effect_on_gap"]
    assert effects.sum() == pytest.approx(last["gap"] - last["adjusted_gap"], abs=1e-9)


def test_a_reversed_item_differs_in_the_direction_of_the_score():
    frame = groups(shift={2: 0.5})
    plain, turned = (
        ordim.invariance(each, SCALE, "group") for each in (frame, frame.assign(q2=6 - frame["q2"]))
    )
    pd.testing.assert_frame_equal(plain.means, turned.means, atol=1e-4)
    pd.testing.assert_frame_equal(plain.items, turned.items, atol=1e-4)
    assert plain.items.loc[("q2", "B"), "difference"] > 0.4


def test_a_trifle_is_not_flagged_in_a_huge_sample_though_the_test_rejects():
    result = ordim.invariance(groups(100_000, shift={2: 0.06}), SCALE, "group")
    assert result.table.loc["intercepts", "difference_p"] < 1e-6 and result.flagged == []


def test_a_small_groups_noise_does_not_make_a_trifle_in_large_groups_matter():
    large = groups(60_000, shift={1: 0.08, 2: -0.08, 4: 0.08, 5: -0.08})
    for name in ("A small one", "Small"):
        small = groups(60, gap=0, seed=1).assign(group=name)
        assert (
            ordim.invariance(
                pd.concat([large, small], ignore_index=True).replace("A", "Ab"), SCALE, "group"
            ).flagged
            == []
        )


def test_a_model_that_fits_badly_in_both_groups_alike_keeps_the_level_of_the_items_tests():
    scales, p_values = {"a": "q1:q3,q5", "b": "q4,q6:q8"}, []
    for seed in range(60):
        frame = correlated(1000, 2, 0.2, size=4, seed=seed).assign(group=np.arange(1000) % 2)
        p_values += ordim.invariance(frame, scales, "group").items["p"].tolist()
    assert np.mean(np.array(p_values) < 0.05) < 0.09


def test_a_scale_in_which_half_the_items_differ_is_not_to_be_compared():
    result = ordim.invariance(groups(shift={1: 0.6, 2: 0.6, 3: 0.6}), SCALE, "group")
    assert result.unsettled == ["s"] and "Do not compare the groups on s" in result.summary().lead[0]


def test_the_observed_gap_is_welchs():
    frame = groups(301)
    scores = frame.loc[:, :"q6"].mean(axis=1)
    a, b = scores[::2], scores[1::2]
    test, row = stats.ttest_ind(b, a, equal_var=False), ordim.invariance(frame, SCALE, "group").means.iloc[1]
    assert row[["gap_low", "gap_high", "p"]].tolist() == pytest.approx(
        [*test.confidence_interval(), test.pvalue]
    )
    assert row["d"] == pytest.approx((b.mean() - a.mean()) / np.sqrt((150 * a.var() + 149 * b.var()) / 299))


def test_groups_that_share_clusters_have_their_gap_in_common():
    frame = groups(400, gap=0).drop(columns="group")
    twins = pd.concat([frame.assign(group=name, psu=np.arange(400)) for name in "AB"], ignore_index=True)
    twins.loc[400:419, "q1"] = 3.0
    together, apart = (
        ordim.invariance(twins, SCALE, "group", cluster=psu).means.iloc[1] for psu in ("psu", None)
    )
    for kind in ("gap", "adjusted"):
        assert together[f"{kind}_high"] - together[f"{kind}_low"] < 0.2 * (
            apart[f"{kind}_high"] - apart[f"{kind}_low"]
        )


def test_an_answer_or_an_item_that_a_group_never_gave_is_named():
    frame = groups()
    frame.loc[(frame["group"] == "B") & (frame["q1"] == 1), "q1"] = 2
    frame.loc[frame["group"] == "A", "q6"] = np.nan
    result = ordim.invariance(frame, SCALE, "group")
    assert (
        "'1' to q1 in B" in notes(result)["merged-answers"]
        and "q6 in A" in notes(result)["item-not-compared"]
    )
    assert result.flagged == [] and result.table.loc["configural", "df"] == 10


@pytest.mark.parametrize(
    ("change", "flagged"),
    [
        (lambda answers: answers * np.nan, []),
        (lambda answers: answers.clip(upper=2), ["q6"]),
        (lambda answers: 6 - answers, ["q6"]),
        (lambda answers: answers.where(np.arange(len(answers)) % 10 == 0), []),
    ],
    ids=["not asked", "fewer answers", "backwards", "mostly blank"],
)
def test_an_item_that_is_unlike_in_one_group_spoils_only_the_observed_gap(change, flagged):
    cuts = np.array([-1.3, -0.45, 0.45, 1.3]) - 1.2 * (np.arange(6) == 5)[:, None]
    frame = groups(4000, cuts=cuts)
    truth, is_second = ordim.invariance(frame, SCALE, "group").means["gap"].iloc[1], frame["group"] == "B"
    frame.loc[is_second, "q6"] = change(frame.loc[is_second, "q6"])
    result = ordim.invariance(frame, SCALE, "group")
    assert result.flagged == flagged and result.means["adjusted_gap"].iloc[1] == pytest.approx(
        truth, abs=0.03
    )
    verdict = result.summary().lead[0]
    assert "go by the adjusted ones" in verdict and "may be compared" not in verdict


def test_the_reference_group_can_be_chosen():
    frame = groups(n_groups=3, n=1500)
    first, last = (
        ordim.invariance(frame, SCALE, "group", reference=name).means.loc["s"] for name in (None, "C")
    )
    assert list(last.index) == ["C", "A", "B"] and last.loc["A", "gap"] == pytest.approx(
        -first.loc["C", "gap"]
    )


def test_a_small_group_is_named_and_keeps_its_observed_gap():
    frame = groups()
    frame.loc[:19, "group"] = "A tiny one"
    frame["group"] = frame["group"].replace("A", "Z")
    result = ordim.invariance(frame, SCALE, "group")
    assert result.reference == "B" and "A tiny one (20 respondents)" in notes(result)["group-too-small"]
    row = result.means.loc[("s", "A tiny one")]
    assert np.isfinite(row["gap"]) and np.isnan(row["adjusted_gap"])
    with pytest.raises(FitError, match=r"Too small.*A \(30 respondents\)"):
        ordim.invariance(groups(60), SCALE, "group")
    assert "was not tested" in ordim.scales(groups(60), SCALE, "group").summary().lead[-1]


def test_it_writes_a_report(tmp_path):
    page = (
        ordim.invariance(groups(shift={2: 0.5}), SCALE, "group").write(tmp_path).read_text(encoding="utf-8")
    )
    assert "1 item works differently: q2" in page and "Estabrook" in page


def test_a_sentence_gives_a_numbered_group_its_column():
    frame = groups()
    frame["wave"] = frame.pop("group").map({"A": 1, "B": 2})
    lead = " ".join(ordim.scales(frame, SCALE, "wave").summary().lead)
    assert "The adjusted gap of wave 2 from wave 1" in lead


def test_the_gaps_of_an_impossible_solution_are_not_drawn(shared, tmp_path):
    result = ordim.scales(ordim.read_survey(shared / "surveys" / "surveymonkey_starwars.csv"), by="Age")
    (chart,) = (chart for chart in result.charts() if chart.title == "Gaps by Age")
    assert {row.split(", ")[-1] for panel in chart.panels for row in panel.rows} == {"observed"}
    assert "Do not publish these" in result.write(tmp_path, figures="none").read_text(encoding="utf-8")


@pytest.mark.parametrize("job", [ordim.invariance, ordim.scales])
def test_the_results_keep_the_reference_and_the_key_of_an_item_in_no_scale(job, tmp_path):
    frame = groups()
    frame["q6"] = 6 - frame["q6"]
    survey = ordim.read_survey(frame, codebook=ordim.scales(frame, SCALE).codebook)
    page = job(survey, {"s": "q1:q5"}, "group", reference="B").write(tmp_path).read_text(encoding="utf-8")
    assert json.loads((tmp_path / "results.json").read_bytes())["settings"]["reference"] == "B"
    assert "q6 (reversed)" in page


def test_a_model_that_drifts_across_the_groups_gives_no_figures(dataset):
    table = dataset("bfi")
    answers = (table.loc[:, "A1":"O5"] > 3).astype(int).assign(education=table["education"])
    scales = {letter: f"{letter}1:{letter}5" for letter in "ACENO"}
    with pytest.raises(FitError, match=r"Across the groups: The model did not converge.* of .*O"):
        ordim.invariance(answers, scales, "education")
