"""Covariates as numbers or categories, their Wald tests, and maps by group."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from scipy import stats

import ordim
from tests.simulated import likert, segmented

EDUCATION = {1: "Primary", 2: "Secondary", 3: "College", 4: "University"}
LABELS = {"trust": {0: "No trust at all", 10: "Complete trust", 88: "Don't know"}, "school": EDUCATION}


@pytest.fixture(scope="module")
def frame():
    answers, truth = segmented(500, (0.6, 0.4), 6)
    rng = np.random.default_rng(1)
    often = np.array(["Never", "Rarely", "Sometimes", "Often"])[rng.binomial(3, 0.4 + 0.2 * truth)]
    trust = np.where(np.arange(500) < 10, 88, np.clip(rng.normal(4 + 2 * truth, 3, 500).round(), 0, 10))
    return answers.assign(
        age=rng.integers(20, 70, 500),
        trust=trust,
        school=rng.integers(1, 5, 500),
        often=often,
        area=rng.integers(1, 4, 500),
    )


@pytest.fixture(scope="module")
def path(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("columns") / "survey.sav"
    pyreadstat.write_sav(frame, path, variable_value_labels=LABELS)
    return path


def fitted(path, **options):
    return ordim.fit("lc-cluster", ordim.read_survey(path, items="q*"), 2, **options)


def test_a_scale_from_0_to_10_is_one_number(frame, path):
    model = fitted(path, covariates="trust").model
    plain = ordim.LatentClass(2, response="ordinal").fit(
        frame.filter(like="q"), covariates=frame[["trust"]].replace(88, np.nan)
    )
    pd.testing.assert_frame_equal(model.coefficients_, plain.coefficients_, atol=1e-6)
    assert fitted(path, covariates="trust", categorical="trust").model.covariate_tests_["df"].iloc[0] == 11


def test_the_user_says_which_are_numbers_and_a_later_wave_is_read_alike(frame, path, tmp_path, command):
    result = fitted(path, covariates="trust:area", numeric=["school", "often"], categorical="area")
    assert result.model.covariate_tests_["df"].to_dict() == {"trust": 1, "school": 1, "often": 1, "area": 2}
    result.write(tmp_path / "out")
    later = frame["often"] != "Never"
    pyreadstat.write_sav(frame[later], tmp_path / "later.sav", variable_value_labels=LABELS)
    assert command("score", "out/model.ordim", "later.sav", "-o", "scored.csv").status == 0
    expected = result.scores["lc_cluster_1"][later]
    np.testing.assert_allclose(pd.read_csv("scored.csv")["lc_cluster_1"], expected, atol=1e-8)
    worded = frame[later].assign(school=frame["school"].map(EDUCATION))
    np.testing.assert_allclose(result.model.transform(worded)[:, 0], expected, atol=1e-8)
    with pytest.raises(ordim.InputError, match="'Doctorate' has no place"):
        result.model.transform(worded.replace("University", "Doctorate"))


@pytest.mark.parametrize("level", ["college", 3, "3"])
def test_the_reference_changes_the_contrasts_and_not_the_test(path, level):
    first, other = (
        fitted(path, covariates="school", reference=each).model for each in (None, {"school": level})
    )
    assert other.covariate_tests_["taken as"].iloc[0] == "categories, against College"
    assert other.covariate_tests_["Wald"].iloc[0] == pytest.approx(
        first.covariate_tests_["Wald"].iloc[0], rel=1e-4
    )
    old, new = first.coefficients_["coefficient"]["class 2"], other.coefficients_["coefficient"]["class 2"]
    assert new["school: Primary"] == pytest.approx(-old["school: College"], abs=1e-4)


def test_walds_test_is_the_squared_z_for_one_term_and_near_the_likelihood_ratio_for_many(frame):
    answers = segmented(3000, items=8)[0]
    covariates = pd.DataFrame({"group": np.random.default_rng(1).choice(list("abcd"), 3000)})
    with_it, without = (
        ordim.Segments(3, prior=0).fit(answers, covariates=covariates),
        ordim.Segments(3, prior=0).fit(answers),
    )
    row = with_it.covariate_tests_.iloc[0]
    assert row["Wald"] == pytest.approx(2 * (with_it.log_likelihood_ - without.log_likelihood_), rel=0.02)
    assert row["df"] == 6 and row["p"] == pytest.approx(stats.chi2.sf(row["Wald"], 6))
    model = ordim.LatentClass(2).fit(
        frame.filter(like="q"), covariates=frame[["age"]], cluster=np.arange(500) // 25
    )
    term = model.summary()["Covariates: log odds against class 1"].iloc[1]
    assert model.covariate_tests_["Wald"].iloc[0] == pytest.approx((term["coefficient"] / term["SE"]) ** 2)
    assert model.covariate_tests_["p"].iloc[0] == pytest.approx(term["p"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": "age", "numeric": "school"}, "school, which is no covariate"),
        ({"covariates": "age", "reference": {"school": 1}}, "not among the `covariates`"),
        (
            {"covariates": "school", "reference": {"school": "Nursery"}},
            "are Primary, Secondary, College and University",
        ),
        ({"covariates": "school", "numeric": "school", "reference": {"school": 1}}, "can have no categories"),
        ({"covariates": "school", "reference": "College"}, "gives a covariate its category"),
    ],
)
def test_what_cannot_hold_of_a_column_is_refused(path, options, message):
    with pytest.raises(ordim.InputError, match=message):
        fitted(path, **options)


def test_a_map_has_each_groups_dots_and_weighted_centroid_and_the_axes_shares():
    rng = np.random.default_rng(1)
    frame = likert(200, 8, 2).assign(group=["a", "b"] * 99 + ["rare"] * 2, w=rng.uniform(0.5, 2, 200))
    result = ordim.fit("pca", frame, 2, color="group", weight="w")
    (plane,) = result.charts()["Respondents by group"].panels
    shares = result.model.summary()["Variance explained"]["percent"]
    assert [plane.x_label, plane.y_label] == [
        f"Dimension {k} ({share:.0f} % of variance)" for k, share in enumerate(shares, 1)
    ]
    assert [(layer.name, len(layer.x)) for layer in plane.layers] == [
        ("a", 99),
        ("b", 99),
        ("a", 1),
        ("b", 1),
    ]
    own = frame["group"] == "b"
    centre = np.average(result.scores[own], axis=0, weights=frame["w"][own])
    np.testing.assert_allclose([plane.layers[3].x[0], plane.layers[3].y[0]], centre)


@pytest.mark.parametrize(
    ("method", "size", "label"),
    [
        ("catpca", 2, r"Dimension 1 \(\d+ % of variance\)"),
        ("factor", 2, r"Dimension 1 \(\d+ % of variance\)"),
        ("proxscal", 2, "Dimension 1"),
        ("lca", 2, r"Component 1 \(\d+ % of variance\)"),
        ("pca", 1, r"Component 1 \(\d+ % of variance\)"),
    ],
)
def test_every_kind_of_method_has_a_map(method, size, label):
    chart = ordim.fit(method, likert(100, 8, 2).assign(group=["a", "b"] * 50), size, color="group").charts()[
        "Respondents by group"
    ]
    assert (
        chart.title == "Respondents by group"
        and pd.Series([chart.panels[0].x_label]).str.fullmatch(label).all()
    )


@pytest.mark.parametrize("ends", [("0", "10"), ("0 - Never", "10 - Always"), ("Never", "Always")])
def test_a_scale_from_0_to_10_that_is_coded_from_1_is_the_number_that_people_saw(frame, ends, tmp_path):
    seen = frame["trust"].replace(88, 5)
    labels = dict(enumerate([ends[0], *map(str, range(1, 10)), ends[1]], 1))
    coded = frame.filter(like="q").assign(nps=seen + 1)
    pyreadstat.write_sav(coded, tmp_path / "nps.sav", variable_value_labels={"nps": labels})
    result = fitted(tmp_path / "nps.sav", covariates="nps")
    plain = ordim.LatentClass(2, response="ordinal").fit(
        frame.filter(like="q"), covariates=seen.rename("nps")
    )
    pd.testing.assert_frame_equal(result.model.coefficients_, plain.coefficients_, atol=1e-6)
    for wave in (tmp_path / "nps.sav", coded):
        np.testing.assert_allclose(
            result.model.transform(wave)[:, 0], result.scores["lc_cluster_1"], atol=1e-8
        )
    with pytest.raises(ordim.InputError, match="does not show which of the two"):
        result.model.transform(coded[seen.between(2, 8)])


def test_a_later_wave_may_have_a_labelled_covariates_bare_codes(frame, path, tmp_path):
    result = fitted(path, covariates="school,trust", reference={"school": 3})
    frame.to_csv(tmp_path / "codes.csv", index=False)
    expected = result.scores["lc_cluster_1"]
    np.testing.assert_allclose(result.model.transform(tmp_path / "codes.csv")[:, 0], expected, atol=1e-8)
    np.testing.assert_allclose(result.model.transform(frame[20:21])[:, 0], expected[20:21], atol=1e-8)


def test_rare_categories_are_pooled_or_else_blank(frame):
    answers = frame.filter(like="q")

    def terms(rare):
        column = pd.Series(rare + list(np.resize(["a", "b"], 500 - len(rare))), name="g")
        return list(ordim.LatentClass(2).fit(answers, covariates=column).coefficients_.loc["class 2"].index)

    assert terms(list("xxxyy")) == ["intercept", "g: b", "g: (other)"]
    assert terms(list("xxy")) == ["intercept", "g: b"]
