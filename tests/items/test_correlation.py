import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from scipy.stats import pearsonr, zscore

import ordim
from ordim import CorrelationReduction, InputError
from ordim.items import procedure
from ordim.items.pair_tests import holm, p_values
from tests.simulated import likert

STRATEGIES = ["drop", "merge"]


@pytest.fixture
def measurements():
    rng = np.random.default_rng(3)
    return zscore(rng.exponential(size=(25, 7)) @ rng.standard_normal((7, 7)), ddof=1)


def squared(columns):
    return pdist(np.column_stack(columns), "sqeuclidean")


def test_p_values_are_those_of_the_t_test(measurements):
    test = pearsonr(measurements[:, 0], measurements[:, 1])
    assert p_values(
        np.array([test.statistic, 1.0, 0.9]), np.array([25, 25, 2]), np.full(3, 99)
    ) == pytest.approx([test.pvalue, 0, 1])


def test_holm_stops_at_the_first_failure():
    assert holm(np.array([0.03, 0.001, 0.016, 0.04]), 0.05).tolist() == [False, True, True, False]
    assert holm(np.array([0.02, 0.05]), 0.05).all()


def test_dropping_agrees_with_a_search_over_all_distances(measurements):
    full, kept = squared(measurements.T), list(range(7))
    strengths = np.abs(np.corrcoef(measurements.T) - np.eye(7))
    losses = []
    while len(kept) > 2:
        pair = max(((i, j) for i in kept for j in kept), key=lambda pair: strengths[pair])
        options = [[k for k in kept if k != gone] for gone in pair]
        loss, kept = min((np.linalg.norm(full - squared(measurements.T[rest])), rest) for rest in options)
        losses.append(loss / np.linalg.norm(full))
    model = CorrelationReduction(2).fit(measurements)
    assert_allclose(model.transform(measurements), measurements[:, kept])
    assert_allclose(model.steps_["S-stress, unscaled"], losses)


def test_merging_agrees_with_a_grid_search_over_all_distances(measurements):
    full, columns = squared(measurements.T), list(measurements.T)
    angles = np.linspace(0, np.pi, 5000)
    losses = []
    while len(columns) > 2:
        strengths = np.abs(np.tril(np.corrcoef(columns), -1))
        first, second = (columns.pop(k) for k in np.unravel_index(strengths.argmax(), strengths.shape))
        gap = full - squared(columns)
        sums = np.outer(np.cos(angles), first) + np.outer(np.sin(angles), second)
        a, b = np.triu_indices(25, 1)
        candidates = (sums[:, a] - sums[:, b]) ** 2
        scales = candidates @ gap / np.sum(candidates**2, axis=1)
        errors = np.linalg.norm(gap - scales[:, None] * candidates, axis=1)
        columns.append(sums[errors.argmin()] * np.sqrt(scales[errors.argmin()]))
        losses.append(errors.min() / np.linalg.norm(full))
    model = CorrelationReduction(2, strategy="merge").fit(measurements)
    assert_allclose(model.steps_["S-stress, unscaled"], losses, atol=2e-4)
    assert model.unscaled_s_stress_ == pytest.approx(model.steps_["S-stress, unscaled"].iloc[-1])
    assert_allclose(pdist(model.transform(measurements)), np.sqrt(squared(columns)), atol=0.01)


@pytest.mark.parametrize("correlation", ["pearson", "spearman"])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_tests_find_the_simulated_groups(strategy, correlation):
    frame = likert(missing=0.1)
    frame["q4"] = 6 - frame["q4"]
    model = CorrelationReduction(strategy=strategy, correlation=correlation).fit(frame)
    assert set(map(frozenset, model.groups_)) == {frozenset(frame.columns[k::3]) for k in range(3)}
    assert model.get_feature_names_out()[0] == f"item_{strategy}_1"
    assert model.notes_ == []


@pytest.mark.parametrize("sign", [1, -1])
def test_duplicates_merge_without_loss(sign):
    frame = likert(items=2, factors=2)
    model = CorrelationReduction(strategy="merge").fit(frame.assign(twin=sign * frame["q1"]))
    assert model.unscaled_s_stress_ < 1e-6
    assert model.orderings_kept_ == 1
    assert_allclose(model.coefficients_.iloc[:, 0], np.array([1, 0, sign]) / np.sqrt(2))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_noise_is_reduced_only_on_request(strategy):
    noise = likert(100, 8, loading=0)
    model = CorrelationReduction(strategy=strategy).fit(noise)
    assert (model.n_scores_, model.orderings_kept_) == (8, 1)
    assert "all of them are kept" in model.notes_[0]
    assert len(model.charts()) == 1
    assert "5 pairs" in CorrelationReduction(3, strategy=strategy).fit(noise).notes_[0]


def test_the_literal_rule_says_when_it_leaves_next_to_nothing(bfi):
    model = CorrelationReduction().fit(bfi)
    assert model.n_scores_ <= 2
    assert "Set the number of dimensions" in model.notes_[-1]


def test_survey_weights_weaken_the_tests():
    frame = likert(100, 2, factors=1, loading=0.6)
    weights = np.resize([1, 1, 1, 1, 1, 1, 1, 1, 1, 30], 100)
    as_counts = CorrelationReduction(1).fit(frame, sample_weight=weights).steps_.iloc[0]
    as_survey = CorrelationReduction(1).fit(frame, survey_weight=weights).steps_.iloc[0]
    kish = np.array(weights.sum() ** 2 / np.sum(weights**2))
    assert as_survey["correlation"] == pytest.approx(as_counts["correlation"])
    assert as_survey["uncorrected p"] == pytest.approx(p_values(as_survey["correlation"], kish, 99))


def test_dropped_items_play_no_part_in_the_scores():
    frame = likert(missing=0.2)
    model = CorrelationReduction(3).fit(frame)
    kept = [group[0] for group in model.groups_]
    asked = frame[kept].dropna(how="all").reindex(columns=frame.columns)
    assert_allclose(model.transform(asked), model.transform(frame.loc[asked.index]))


def test_a_later_wave_need_not_ask_the_dropped_items(command):
    command("fit", "item-drop", "example.csv", "--dimensions", 3, "-o", "out")
    kept = [group[0] for group in ordim.load("out/model.ordim").groups_]
    wave = pd.read_csv("example.csv")
    wave.assign(**dict.fromkeys(wave.filter(like="q").columns.difference(kept))).to_csv(
        "later.csv", index=False
    )
    run = command("score", "out/model.ordim", "later.csv", "-o", "scores.csv")
    assert run.status == 0, run.err
    assert_allclose(
        *(pd.read_csv(file).filter(like="item_drop") for file in ("scores.csv", "out/scores.csv"))
    )


def test_a_sample_stands_in_for_very_many_rows(monkeypatch):
    frame = likert(3000)
    exact = CorrelationReduction(3, strategy="merge").fit(frame)
    monkeypatch.setattr(procedure, "_MOST_CELLS", 12_000)
    sampled = CorrelationReduction(3, strategy="merge").fit(frame)
    assert "sample of 1,000 rows" in sampled.notes_[0]
    assert sampled.s_stress_ == pytest.approx(exact.s_stress_, abs=0.01)


@pytest.mark.parametrize(
    "option", [{"alpha": 5}, {"alpha": "low"}, {"strategy": "both"}, {"correlation": "tau"}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        CorrelationReduction(**option).fit(likert())


@pytest.mark.parametrize("strategy", ["drop", "merge"])
def test_independent_rare_items_are_all_kept(strategy):
    ticks = 1.0 * (np.random.default_rng(0).random((400, 20)) < 0.02)
    assert CorrelationReduction(strategy=strategy).fit(ticks).n_scores_ == 20
