"""The figures of lavaan, semTools, psych, GPArotation, mirt and survey."""

import numpy as np
import pandas as pd
import pytest

import ordim

INDICES = ("cfi", "tli", "rmsea", "srmr", "robust_cfi", "robust_rmsea")
LETTERS = {letter: f"{letter}1:{letter}5" for letter in "ACENO"}


@pytest.fixture
def complete(dataset, bfi):
    return {"bfi": dataset("bfi").dropna(subset=list(bfi)), "wenchuan": dataset("wenchuan").dropna()}


@pytest.fixture
def symptoms(complete, scale_values):
    return complete["wenchuan"], scale_values["confirmatory"]["wenchuan_3"]["scales"]


def assert_fit(found, expected):
    for name in expected.keys() & {"chi_square", "unscaled_chi_square", "difference"}:
        assert found[name] == pytest.approx(expected[name], rel=1e-3), name
    for name in expected.keys() & {*INDICES, "df", "difference_df"}:
        assert found[name] == pytest.approx(expected[name], abs=1e-4), name


@pytest.mark.parametrize(("case", "items"), [("bfi_N", "N1:N5"), ("wenchuan", "intrusion:startle")])
def test_reliability(case, items, complete, scale_values):
    expected, result = (
        scale_values["reliability"][case],
        ordim.scales(complete[case.split("_")[0]], {"s": items}),
    )
    (scale,), by_item = result.table.to_dict("records"), result.items.set_index("item")
    assert [scale["n"], scale["alpha"], scale["alpha_low"], scale["alpha_high"]] == pytest.approx(
        [expected["n"], expected["alpha"], *expected["feldt_interval"]], abs=1e-6
    )
    assert scale["omega"] == pytest.approx(expected["categorical_omega"], abs=1e-5)
    for name in ("item_rest", "alpha_if_dropped"):
        assert by_item[name].to_dict() == pytest.approx(expected[name], abs=1e-6)


@pytest.mark.parametrize("case", ["bfi", "bfi_pairwise", "wenchuan_1", "wenchuan_3"])
def test_confirmatory_models(case, complete, dataset, scale_values):
    expected = scale_values["confirmatory"][case]
    data = dataset("bfi") if case == "bfi_pairwise" else complete[case.split("_")[0]]
    model = ordim.ConfirmatoryFactorAnalysis(scales=expected["scales"]).fit(data)
    assert_fit(model.statistics_, expected)
    assert model.n_respondents_ == expected["n"]
    assert model.loadings_.abs().max(axis=1).to_dict() == pytest.approx(expected["loadings"], abs=1e-4)
    assert model.loading_errors_.max(axis=1).to_dict() == pytest.approx(
        expected["standard_errors"], rel=0.005
    )
    assert_fit(ordim.scales(data, expected["scales"]).statistics, expected)


@pytest.mark.parametrize(("case", "letters"), [("bfi_N_by_gender", "N"), ("bfi_by_gender", "ACENO")])
def test_invariance(case, letters, complete, scale_values):
    expected = scale_values["invariance"][case]
    result = ordim.invariance(complete["bfi"], {letter: LETTERS[letter] for letter in letters}, "gender")
    assert list(result.table.index) == ["configural", "thresholds", "loadings", "intercepts"]
    for step, row in result.table.iterrows():
        assert_fit(row, expected[step])
    women = result.means.xs("2", level="group")
    # lavaan's factors run as their first items do, and A1 and E1 are reversed.
    as_first_item = women["latent_mean"] * [-1 if letter in "AE" else 1 for letter in letters]
    assert result.reference == expected["reference_group"]
    assert as_first_item.to_dict() == pytest.approx(expected["latent_means"], abs=1e-3)
    assert women["latent_error"].to_dict() == pytest.approx(expected["their_errors"], rel=0.005)


@pytest.mark.parametrize("rotation", ["geomin", "quartimin"])
def test_rotations(rotation, bfi, scale_values):
    expected, model = (
        scale_values["rotation"]["bfi_5"][rotation],
        ordim.FactorAnalysis(5, rotation=rotation).fit(bfi.dropna()),
    )
    assert model.loadings_.abs().max(axis=1).to_dict() == pytest.approx(
        expected["largest_loading"], abs=0.002
    )
    between = np.sort(model.factor_correlations_.abs().to_numpy()[np.triu_indices(5, 1)])
    assert between == pytest.approx(expected["sorted_correlations"], abs=0.002)


def test_graded_response_diagnostics(complete, scale_values):
    expected, tables = (
        scale_values["graded"]["wenchuan"],
        ordim.fit("latent-trait", complete["wenchuan"], 1).summary(),
    )
    overall = tables["Fit of the items' margins and pairs"]["value"]
    assert (overall["C2"], overall["df"]) == pytest.approx((expected["c2"], expected["df"]), rel=0.001)
    information = tables["Test information"].loc[[-2, 0, 2], "trait 1"].tolist()
    assert information == pytest.approx(expected["test_information_at_minus2_0_2"], rel=0.002)
    assert tables["Reliability"].iloc[0, 0] == pytest.approx(expected["marginal_reliability"], abs=1e-4)


def test_the_groups_means_know_the_design(shared, scale_values):
    expected = scale_values["design"]["ess_uk_trust"]
    design = {"weight": "pspwght", "strata": "stratum", "cluster": "psu"}
    survey = ordim.read_survey(shared / "surveys" / "stata_ess9_uk.dta", items="trstprl:trstun", **design)
    result = ordim.scales(survey.take(survey.answers.notna().all(axis=1)), {"Trust": "trst*"}, by="gndr")
    assert result.table["mean"][0] == pytest.approx(expected["mean"], abs=1e-6)
    assert result.means["mean"].tolist() == pytest.approx(expected["means_by_gndr"], abs=1e-6)
    assert result.means["standard_error"].tolist() == pytest.approx(expected["their_errors"], rel=1e-4)


# The next figures are those of lavaan 0.7-2 and semTools 0.5-7.


def test_a_second_order_and_a_bifactor_model(symptoms):
    data, scales = symptoms
    model = ordim.ConfirmatoryFactorAnalysis(scales, structure="second-order").fit(data)
    general = model.summary()["Second-order loadings"]
    assert general["loading"].tolist() == pytest.approx([0.834, 0.881, 0.894], abs=6e-4)
    assert general["standard error"].tolist() == pytest.approx([0.019, 0.021, 0.019], abs=6e-4)
    found = ordim.ConfirmatoryFactorAnalysis(scales, structure="bifactor").fit(data).statistics_
    assert_fit(found, {"chi_square": 423.53522, "df": 102, "robust_cfi": 0.90979, "robust_rmsea": 0.1085})
    assert found["omega_hierarchical"] == pytest.approx(0.885, abs=6e-4)
    ends = found[["rmsea_low", "rmsea_high", "robust_rmsea_low", "robust_rmsea_high"]].tolist()
    assert ends == pytest.approx([0.0865, 0.10543, 0.09737, 0.11985], abs=2e-5)


def test_a_cross_loading_and_a_correlated_residual(symptoms):
    data, scales = symptoms
    result = ordim.scales(
        data, scales, cross_loadings={"arousal": "future"}, correlated_residuals=["avoidth,avoidact"]
    )
    assert_fit(
        result.statistics, {"chi_square": 437.52205, "df": 114, "srmr": 0.05333, "robust_cfi": 0.90044}
    )
    tables = result.summary()
    assert tables["Loadings"].loc[("arousal", "future")].tolist()[:2] == pytest.approx(
        [0.481, 0.079], abs=6e-4
    )
    assert tables["Correlated residuals"]["correlation"].tolist() == pytest.approx([0.685], abs=6e-4)
    assert result.scales == scales


def test_discriminant_validity_and_exploratory_fit(symptoms):
    data, scales = symptoms
    result = ordim.scales(data, scales, n_components=range(2, 4))
    assert result.summary()["Correlations of the scales"]["HTMT"].tolist() == pytest.approx(
        [0.78489, 0.76239, 0.8261], abs=1e-5
    )
    assert result.table["ave"].tolist() == pytest.approx([0.708, 0.583, 0.682], abs=6e-4)
    swept = ordim.fit("factor", data, range(2, 4)).summary()["Fit by number of dimensions"]
    pd.testing.assert_frame_equal(swept, result.summary()["Fit by number of exploratory factors"])
    assert swept["χ²"].tolist() == pytest.approx([852.44357, 382.17406], rel=1e-5)
    assert swept["robust CFI"].tolist() == pytest.approx([0.81142, 0.90714], abs=1e-5)


def test_the_big_five_file_gives_its_five_scales(shared):
    result = ordim.scales(shared / "surveys" / "big5_openpsychometrics.csv")
    assert [{item[0] for item in own} for own in result.scales.values()] == [{letter} for letter in "ENACO"]
    assert min(map(len, result.scales.values())) >= 9
    turned = result.items.loc[result.items["reversed"], "item"]
    assert set(turned) == {
        "E2",
        "E4",
        "E6",
        "E8",
        "E10",
        "N2",
        "A1",
        "A3",
        "A5",
        "A7",
        "C2",
        "C4",
        "C6",
        "C8",
        "O2",
        "O4",
        "O6",
    }


def test_random_halves_have_no_biased_item_and_a_planted_pair_is_named(bfi):
    halves = [bfi.assign(half=np.random.default_rng(seed).permutation(len(bfi)) % 2) for seed in range(20)]
    assert sum(not ordim.invariance(each, LETTERS, "half").flagged for each in halves) >= 19
    planted = halves[0]
    planted.loc[planted["half"] == 1, ["N1", "N2"]] = (bfi[["N1", "N2"]] + 1).clip(upper=6)
    result = ordim.invariance(planted, LETTERS, "half")
    gaps = result.means.loc[("N", "1")]
    assert result.flagged == ["N1", "N2"]
    assert gaps["gap_low"] > 0.2 and gaps["adjusted_low"] < 0 < gaps["adjusted_high"]


def test_a_short_form_of_bfi_keeps_its_scales(bfi):
    short = ordim.shorten(bfi, 15)
    assert not {"A1", "O4", "A4"} & set(short.kept)
    assert short.scales["kept"].tolist() == [3] * 5
    assert short.scales["alpha, short"].min() > 0.55 and short.scales["alpha, short"].mean() > 0.68
    assert short.scales["r with the long form"].min() > 0.89
