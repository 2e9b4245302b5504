from dataclasses import replace
from threading import Event
from typing import get_args

import numpy as np
import pandas as pd
import pytest

from ordim.core.cancelling import cancelled_by
from ordim.core.design import Design
from ordim.core.errors import Cancelled, InputError, OrdimWarning
from ordim.measures.association import Measure, association, association_tests
from ordim.survey.survey import Survey

MEASURES = get_args(Measure)
NAMED = {"survey_weight": "weight", "strata": "stratum", "cluster": "psu"}


def clustered(n_clusters=48, n_items=3, common=0.0, cuts=(-1, -0.2, 0.6, 1.4), missing=0.05, seed=0):
    """Simulated clusters of 12 in 4 strata. A third of each item's own variance lies between them."""
    rng, psu = np.random.default_rng(seed), np.repeat(np.arange(n_clusters), 12)
    own = rng.normal(0, 0.577, (n_clusters, n_items))[psu] + rng.normal(0, 0.816, (len(psu), n_items))
    latent = np.sqrt(1 - common) * own + np.sqrt(common) * rng.standard_normal((len(psu), 1))
    answers = np.where(rng.random(own.shape) < missing, np.nan, np.digitize(latent, cuts) + 1)
    frame = pd.DataFrame(answers, columns=[f"q{j + 1}" for j in range(n_items)])
    return frame.assign(weight=rng.lognormal(0, 0.4, len(psu)), stratum=psu % 4, psu=psu)


def assert_same(found, expected):
    assert list(found) == list(expected)
    for name, matrix in found.items():
        pd.testing.assert_frame_equal(matrix, expected[name], rtol=1e-6)


@pytest.mark.parametrize(
    ("left_out", "is_subpopulation", "error", "freedom"),
    [
        (None, False, 0.0353661115, 44),
        (None, True, 0.0415639885, 40),
        ("stratum", False, 0.0344292960, 47),
        ("psu", True, 0.0479248588, 293),
    ],
)
def test_pearson_agrees_with_the_survey_package(left_out, is_subpopulation, error, freedom):
    """R's svycontrast of svyvar, on the design's subset that answered both items."""
    frame = clustered(n_items=2, common=0.4)
    if is_subpopulation:
        frame["weight"] *= (frame["psu"] > 6) & (frame.index % 3 > 0)
    named = {option: column for option, column in NAMED.items() if column != left_out}
    tests = association_tests(frame[["q1", "q2", *named.values()]], "pearson", **named)
    assert tests["standard_error"].loc["q1", "q2"] == pytest.approx(error, rel=1e-7)
    # R gives a subpopulation three fewer, as it does not count the units that hold none of it.
    assert tests["degrees_of_freedom"].loc["q1", "q2"] == freedom


@pytest.mark.parametrize("measure", MEASURES)
def test_errors_are_the_spread_of_the_derivatives_by_each_cluster(measure):
    frame = clustered(28, common=0.4, missing=0.2)
    items, psu = frame.filter(like="q"), frame["psu"].to_numpy()
    slopes = np.array(
        [
            association(items, measure, frame["weight"] * (1 + step * (psu == each))).to_numpy() / (2 * step)
            for each in range(28)
            for step in (1e-3, -1e-3)
        ]
    )
    by_stratum = slopes.reshape(7, 4, 2, 3, 3).sum(axis=2)
    expected, pairs = np.sqrt(7 * by_stratum.var(axis=0, ddof=1).sum(axis=0)), ~np.eye(3, dtype=bool)
    found = association_tests(frame, measure, **NAMED)["standard_error"].to_numpy()
    # The thresholds' effect on a polychoric correlation is taken from the model, and not from the table.
    np.testing.assert_allclose(found[pairs], expected[pairs], rtol=0.02 if measure == "polychoric" else 1e-5)


@pytest.mark.parametrize("measure", ["pearson", "spearman", "gamma", "somers"])
def test_measurements_get_the_same_results_as_ratings(measure, monkeypatch):
    frame = clustered(common=0.3)
    as_ratings = association_tests(frame, measure, **NAMED)
    monkeypatch.setattr("ordim.measures.association.MAX_CATEGORIES", 2)
    assert_same(association_tests(frame, measure, **NAMED), as_ratings)


@pytest.mark.parametrize("measure", ["spearman", "polychoric"])
@pytest.mark.parametrize("cluster", ["psu", None])
def test_frequencies_are_repeated_rows_in_any_order(measure, cluster):
    frame = clustered(common=0.3, cuts=(1.5, 2)).drop(columns=[] if cluster else "psu")
    counts, named = np.arange(len(frame)) % 3, NAMED | {"cluster": cluster}
    repeated = frame.loc[frame.index.repeat(counts)].sample(frac=1, random_state=0)
    assert_same(
        association_tests(frame, measure, counts, **named), association_tests(repeated, measure, **named)
    )


@pytest.mark.parametrize("measure", MEASURES)
def test_the_design_changes_no_estimate(measure):
    frame = clustered(common=0.3, cuts=(1.8,))
    plain = association(frame.filter(like="q"), measure, survey_weight=frame["weight"])
    pd.testing.assert_frame_equal(
        association_tests(frame, measure, **NAMED)["estimate"], plain, check_exact=True
    )


@pytest.mark.parametrize("measure", ["pearson", "spearman", "tau_b", "gamma", "polychoric"])
@pytest.mark.parametrize(
    ("cuts", "least"), [((-1, -0.2, 0.6, 1.4), 0.035), ((1.7,), 0)], ids=["usual", "rare"]
)
def test_clustered_items_keep_the_level_and_intervals_agree_with_tests(measure, cuts, least):
    tests = association_tests(clustered(60, 70, cuts=cuts), measure, **NAMED)
    low, high, p = (tests[part].to_numpy()[np.triu_indices(70, 1)] for part in ("low", "high", "p_value"))
    assert least <= np.mean(p < 0.05) < 0.065
    np.testing.assert_array_equal((low > 0) | (high < 0), p < 0.05)


def test_polychoric_intervals_cover():
    covers = []
    for seed in range(60):
        tests = association_tests(clustered(60, 6, common=0.3, seed=seed), "polychoric", **NAMED)
        covers.append(((tests["low"] < 0.3) & (tests["high"] > 0.3)).to_numpy()[np.triu_indices(6, 1)])
    assert 0.92 < np.mean(covers) < 0.98


@pytest.mark.parametrize("measure", ["spearman", "polychoric"])
def test_a_pair_has_the_degrees_of_freedom_of_those_who_answered_it(measure):
    frame = clustered(common=0.3).assign(blank=np.nan, constant=2.0)
    frame["q1"], frame["q2"] = frame["q1"].where(frame["psu"] <= 20), frame["q2"].where(frame["psu"] >= 20)
    tests = association_tests(frame.assign(copy=frame["q3"]), measure, **NAMED)
    assert tests["degrees_of_freedom"].loc["q3", ["q1", "q2"]].tolist() == [20, 27]
    assert tests["p_value"].loc["q3", "copy"] < 0.001
    assert np.isfinite(tests["estimate"].loc["q1", "q2"])
    assert all(np.isnan(tests[part].loc["q1", "q2"]) for part in ("standard_error", "low", "high", "p_value"))


def test_a_survey_brings_its_weights_and_design():
    frame = clustered(common=0.3)
    survey = Survey.from_frame(frame.drop(columns=["stratum", "psu"]), weight="weight")
    design = Design.of(frame["stratum"].to_numpy(), frame["psu"].to_numpy(), np.ones(len(frame)))
    expected = association_tests(frame, **NAMED)
    assert_same(association_tests(replace(survey, design=design)), expected)
    assert_same(association_tests(survey, strata=frame["stratum"], cluster=frame["psu"]), expected)
    pd.testing.assert_frame_equal(association(survey), expected["estimate"])


def test_a_weak_design_is_warned_and_an_unusable_one_refused():
    frame = clustered(12)
    with pytest.warns(OrdimWarning, match="only 8 degrees"):
        assert [note.code for note in association_tests(frame, **NAMED).notes] == ["few-clusters"]
    with pytest.raises(InputError, match="in one cluster"):
        association_tests(frame.assign(psu=1, stratum=1), **NAMED)
    with pytest.raises(InputError, match="is blank"):
        association_tests(frame.assign(psu=frame["psu"].mask(frame.index < 5)), **NAMED)
    with pytest.raises(InputError, match="`cluster` is 'school'"):
        association(frame, cluster="school")


def test_it_can_be_cancelled():
    event = Event()
    event.set()
    with cancelled_by(event), pytest.raises(Cancelled):
        association_tests(clustered(), **NAMED)
