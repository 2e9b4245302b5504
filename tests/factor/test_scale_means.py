from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ordim
from ordim import InputError, ScaleMeans
from tests.simulated import correlated, likert

pytestmark = pytest.mark.filterwarnings("ignore::ordim.OrdimWarning")
KEYS = [0.75, 0.75, -0.75, 0.75, -0.75]


def keyed_mean(answers, turned, ends=6):
    return answers.assign(**{name: ends - answers[name] for name in turned}).mean(axis=1)


def test_items_are_grouped_keyed_and_averaged():
    answers = correlated(400, 2, 0.5, loadings=KEYS * 2)
    answers.iloc[::7, [0, 2, 6]] = np.nan
    model = ScaleMeans(2).fit(answers)
    scores = pd.DataFrame(model.transform(answers), columns=model.get_feature_names_out())
    assert sorted(model.scales_.values()) == [list(answers)[:5], list(answers)[5:]]
    for name, items in model.scales_.items():
        assert model.keys_.loc[items, name].tolist() == [1, 1, -1, 1, -1]
        np.testing.assert_allclose(scores[name], keyed_mean(answers[items], [items[2], items[4]]))


def test_bfi_gives_its_five_scales_with_their_published_keys(bfi):
    model = ScaleMeans(5).fit(bfi)
    assert sorted(model.scales_.values()) == [[f"{trait}{k}" for k in range(1, 6)] for trait in "ACENO"]
    assert list(model.keys_.index[model.keys_.min(axis=1) < 0]) == ["A1", "C4", "C5", "E1", "E2", "O2", "O5"]


def test_declared_scales_name_the_scores_and_may_share_an_item(tmp_path):
    answers = correlated(300, 2, 0.3, loadings=KEYS * 2)
    scales = {"Trust": ["q1", "q2", "q3"], "q6": ["q6", "q7", "q8", "q1"]}
    result = ordim.fit("scale-mean", answers, scales=scales)
    np.testing.assert_allclose(result.scores["Trust"], keyed_mean(answers[scales["Trust"]], ["q3"]))
    np.testing.assert_allclose(result.scores["q6"], keyed_mean(answers[scales["q6"]], ["q8"]))
    assert "The mean of q1, q2 and, turned round, q3." in result.write(tmp_path).read_text(encoding="utf-8")
    loaded = ordim.load(tmp_path / "model.ordim")
    assert list(loaded.get_feature_names_out()) == ["Trust", "q6"]
    np.testing.assert_allclose(loaded.transform(answers), result.scores)


def test_an_unrelated_item_is_in_no_scale():
    answers = likert(500, 8, 2).assign(other=likert(500, 1, seed=1)["q1"])
    model = ScaleMeans(2).fit(answers)
    assert not model.keys_.loc["other"].any()
    assert "other" in next(note for note in model.notes_ if note.code == "in-no-scale")


def test_everybodys_mean_makes_up_half_a_scale():
    answers = likert(200, 6, 1)
    answers.iloc[0], answers.iloc[1] = [5, *[np.nan] * 5], [5, 5, 5, *[np.nan] * 3]
    model = ScaleMeans(1).fit(answers)
    assert model.transform(answers)[:2, 0] == pytest.approx([(5 + 2 * answers.mean(axis=1).mean()) / 3, 5])
    assert next(note for note in model.notes_ if note.code == "under-half-a-scale").startswith(
        "1 respondent "
    )


def test_unlike_scales_are_put_on_the_longest():
    answers = likert(400, 4, 1, points=11) - 1
    answers[["q3", "q4"]] = answers[["q3", "q4"]] // 4 + 1
    model = ScaleMeans(1).fit(answers)
    stretched = answers.assign(q3=5 * (answers["q3"] - 1), q4=5 * (answers["q4"] - 1))
    np.testing.assert_allclose(model.transform(answers)[:, 0], stretched.mean(axis=1))
    assert "all were put on 0 to 10" in model.notes_[0]


def test_a_labelled_scale_from_zero_is_averaged_in_the_files_codes(shared):
    path = shared / "surveys" / "spss_ess9_germany.sav"
    scores = ordim.fit("scale-mean", ordim.read_survey(path, items="trst*")).scores["scale_mean_1"]
    codes = pd.read_spss(path, convert_categoricals=False).filter(regex="^trst")
    enough = codes.count(axis=1) >= 4
    np.testing.assert_allclose(scores[enough], codes.mean(axis=1)[enough])


def test_every_scale_gets_an_item_however_many_are_asked_for():
    for n_scales in range(1, 7):
        model = ScaleMeans(n_scales).fit(likert(100, 6, 1))
        assert all(model.scales_.values()) and model.keys_.abs().sum(axis=1).max() == 1


@pytest.mark.parametrize(
    ("scales", "message"),
    [
        ({"A": ["q1", "x"]}, "A names x"),
        ({"A": "q1"}, "list of items"),
        ({}, "list of items"),
        ({"A": []}, "no item"),
    ],
)
def test_bad_scales_are_refused(scales, message):
    with pytest.raises(InputError, match=message):
        ScaleMeans(scales=scales).fit(likert(50, 4, 1))


def test_centring_keeps_the_scales_of_bfi_and_takes_out_each_persons_mean(bfi):
    model = ordim.Centered(ScaleMeans(5)).fit(bfi)
    assert sorted(model.scales_.values()) == [[f"{trait}{k}" for k in range(1, 6)] for trait in "ACENO"]
    complete = bfi.dropna()
    expected = complete.sub(complete.mean(axis=1), axis=0) @ model.keys_ / 5
    np.testing.assert_allclose(model.transform(complete), expected, atol=1e-8)
    assert "less the respondent's mean" in model.result_.formulas[0]


def test_a_formula_is_in_the_files_codes_whatever_the_codebook_reverses():
    answers = correlated(300, 1, 0, loadings=KEYS)
    codebook = ordim.Survey.from_frame(answers).codebook
    entries = tuple(replace(entry, reversed=entry.name in ("q1", "q3")) for entry in codebook.items)
    result = ordim.fit("scale-mean", ordim.read_survey(answers, codebook=replace(codebook, items=entries)), 1)
    assert result.model.result_.formulas == ["The mean of q1, q2, q4 and, turned round, q3 and q5."]
    np.testing.assert_allclose(result.scores["scale_mean_1"], keyed_mean(answers, ["q3", "q5"]))


@pytest.mark.parametrize("others", ["ratings", "measurements"])
def test_an_item_in_larger_units_does_not_take_over_its_scale(others):
    answers = likert(300, 5, 1) + (others == "measurements") * np.random.default_rng(0).random((300, 5))
    answers["q5"] = 1000 * answers["q5"] + np.random.default_rng(1).uniform(0, 500, 300)
    model = ScaleMeans(1).fit(answers)
    assert answers.corrwith(pd.Series(model.transform(answers)[:, 0])).between(0.7, 0.87).all()
    assert "stretched" in model.result_.formulas[0] and model.notes_[0].code == "unlike-scales"


def test_sliders_are_averaged_as_they_are():
    answers = 18 * likert(300, 4, 1) + np.random.default_rng(0).uniform(-9, 9, (300, 4))
    np.testing.assert_allclose(ScaleMeans(1).fit_transform(answers)[:, 0], answers.mean(axis=1))


def test_a_formula_in_the_report_has_short_labels_for_whole_questions(tmp_path):
    stem = "How often, in the projects on which you work at present, have you met with"
    answers = likert(100, 4, 1).rename(columns=lambda name: f"{stem} [R&D {name}]")
    page = ordim.fit("scale-mean", answers).write(tmp_path).read_text(encoding="utf-8")
    formula = page.partition("The mean of ")[2].partition("</p>")[0]
    assert stem not in formula and formula.count("R&amp;D q") == 4


def test_a_declared_scale_has_the_loadings_of_its_one_factor():
    answers = correlated(3000, 1, 0, size=3, loadings=[0.9, 0.5, 0.25])
    model = ScaleMeans(scales={"All": list(answers)}).fit(answers)
    np.testing.assert_allclose(model.loadings_, ordim.FactorAnalysis(1).fit(answers).loadings_, atol=0.003)
