"""The tests of factor analysis, in simulated clustered samples."""

import numpy as np
import pytest

from ordim import FactorAnalysis
from ordim.core.notes import muted
from tests.clustered_answers import clustered_likert


def fitted(answers, design, n_components=2, **options):
    options = {"correlation": "pearson", "extraction": "ml", "rotation": "none", **options}
    with muted():
        return FactorAnalysis(n_components, **options).fit(answers, **design)


@pytest.mark.parametrize(("loading", "figure"), [(0.0, "Bartlett's p"), (0.7, "Model p")])
def test_a_true_model_is_seldom_rejected_and_gains_no_factor(loading, figure):
    rejected, extra = [], []
    for seed in range(30):
        answers, cluster = clustered_likert(loading=loading, within=0.5, seed=seed)
        designs = {"cluster": cluster}, {}
        rejected.append([fitted(answers, design).statistics_[figure] < 0.05 for design in designs])
        extra.append([fitted(answers, design, 3).n_supported_ - 2 * (loading > 0) for design in designs])
    with_design, without = np.sum(rejected, axis=0)
    assert with_design <= 4
    assert without >= 15
    with_design, without = np.count_nonzero(extra, axis=0)
    assert with_design <= 1
    assert without >= 5


def test_a_missing_factor_is_still_found():
    answers, cluster = clustered_likert(loading=0.7)
    statistics = fitted(answers, {"cluster": cluster}, 1).statistics_
    assert statistics[["Bartlett's p", "Model p"]].max() < 1e-6


@pytest.mark.parametrize("correlation", ["polychoric", "spearman"])
@pytest.mark.parametrize("random_intercept", [False, True])
def test_the_design_changes_no_estimate(correlation, random_intercept):
    answers, cluster = clustered_likert(size=40, loading=0.6, within=0.7, missing=0.1)
    options = {"correlation": correlation, "random_intercept": random_intercept, "extraction": "minres"}
    plain = fitted(answers, {}, 4, **options)
    designed = fitted(answers, {"cluster": cluster, "strata": cluster % 4}, 4, **options)
    assert designed.n_supported_ < plain.n_supported_
    np.testing.assert_array_equal(designed.transform(answers), plain.transform(answers))


@pytest.mark.parametrize("kind", ["cluster", "strata"])
def test_frequencies_are_repeated_rows_in_any_order(kind):
    answers, cluster = clustered_likert(loading=0.7, missing=0.1)
    rng = np.random.default_rng(0)
    counts = rng.integers(0, 3, len(answers))
    rows = rng.permutation(np.repeat(np.arange(len(answers)), counts))
    counted = fitted(answers, {kind: cluster, "sample_weight": counts})
    repeated = fitted(answers.iloc[rows], {kind: cluster[rows]})
    np.testing.assert_allclose(counted.statistics_, repeated.statistics_, rtol=1e-4)


def test_copies_of_a_person_in_one_cluster_add_nothing():
    answers, _ = clustered_likert(loading=0.7, within=0)
    copies = np.repeat(np.arange(len(answers)), 4)
    figures = ["Bartlett's chi-square", "Scaled model chi-square"]
    copied = fitted(answers.iloc[copies], {"cluster": copies}).statistics_[figures]
    np.testing.assert_allclose(copied, fitted(answers, {}).statistics_[figures], rtol=0.02)
