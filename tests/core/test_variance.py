import numpy as np
import pytest
from numpy.testing import assert_allclose

from ordim.core.design import Design, People, degrees_of_freedom
from ordim.core.variance import covariance, folds, replicates, variances

RNG = np.random.default_rng(0)
CLUSTERS = RNG.permutation(np.repeat(np.arange(22), RNG.integers(1, 30, 22)))
# Strata of three clusters, and a last one of one.
STRATA = CLUSTERS // 3
ONES = np.ones(len(CLUSTERS))
TERMS = RNG.standard_normal((len(ONES), 3)) + RNG.standard_normal((22, 3))[CLUSTERS] + STRATA[:, None] / 4
TERMS -= TERMS.mean(axis=0)
DESIGNS = {
    "none": (None, None),
    "both": (STRATA, CLUSTERS),
    "strata": (STRATA, None),
    "clusters": (None, CLUSTERS),
}


def people(name, counts=ONES):
    return People(counts, None if name == "none" else Design.of(*DESIGNS[name], counts))


def textbook(terms, strata, clusters):
    strata, clusters = (
        0 * STRATA if strata is None else strata,
        np.arange(len(terms)) if clusters is None else clusters,
    )
    total = 0
    for stratum in np.unique(strata):
        sums = np.array(
            [terms[clusters == each].sum(axis=0) for each in np.unique(clusters[strata == stratum])]
        )
        total += sums.T @ sums if len(sums) == 1 else len(sums) * np.cov(sums.T)
    return total


@pytest.mark.parametrize("block", [1, 7, 2000])
@pytest.mark.parametrize("name", DESIGNS)
def test_the_covariance_is_the_textbooks_whatever_the_blocks(name, block):
    expected = TERMS.T @ TERMS if name == "none" else textbook(TERMS, *DESIGNS[name])
    assert_allclose(covariance(people(name), TERMS.__getitem__, block), expected)
    assert_allclose(variances(people(name), TERMS.__getitem__, block), np.diag(expected))


@pytest.mark.parametrize("name", ["both", "strata", "clusters"])
def test_a_subpopulation_counts_as_everybody_with_zeros_for_the_others(name):
    kept = (TERMS[:, 0] > 0) & (CLUSTERS % 4 > 0)
    some = People(ONES[kept], people(name).design.take(kept))
    assert_allclose(
        covariance(some, TERMS[kept].__getitem__), textbook(TERMS * kept[:, None], *DESIGNS[name])
    )


@pytest.mark.parametrize("name", DESIGNS)
def test_a_frequency_acts_as_repeated_rows(name):
    counts = np.resize([1, 3, 2], len(ONES))
    rows = np.repeat(np.arange(len(ONES)), counts)
    design = (
        None
        if name == "none"
        else Design.of(*(x if x is None else x[rows] for x in DESIGNS[name]), ONES[rows])
    )
    merged, repeated = people(name, 1.0 * counts), People(ONES[rows], design)
    assert_allclose(
        covariance(merged, (TERMS * counts[:, None]).__getitem__),
        covariance(repeated, TERMS[rows].__getitem__),
    )
    assert degrees_of_freedom(merged) == degrees_of_freedom(repeated)


@pytest.mark.parametrize("some", [False, True], ids=["everybody", "subpopulation"])
@pytest.mark.parametrize("name", ["both", "strata", "clusters"])
def test_replicates_vary_as_the_covariance_says(name, some):
    kept = (CLUSTERS % 4 > 0) | (not some)
    sample, terms = People(ONES[kept], people(name).design.take(kept)), TERMS[kept]
    factors = replicates(sample, 20_000, np.random.default_rng(1))
    assert_allclose(factors.mean(axis=0), 1, atol=0.04)
    assert_allclose((factors @ terms).var(axis=0), variances(sample, terms.__getitem__), rtol=0.04)


def test_clusters_stay_whole_in_replicates_and_in_folds_of_like_size():
    sample = people("both")
    fold, factors = folds(sample, 5), replicates(sample, 10, RNG)
    for cluster in range(22):
        assert (
            not np.ptp(fold[cluster == CLUSTERS])
            and not np.ptp(factors[:, cluster == CLUSTERS], axis=1).any()
        )
    assert len(set(fold)) == 5 and np.ptp(np.bincount(fold)) < 30
    assert set(folds(People(ONES, Design.of(None, CLUSTERS % 3, ONES)), 5)) == {0, 1, 2}


def test_degrees_of_freedom_are_clusters_less_strata_and_fewer_than_a_subpopulations_clusters():
    assert [degrees_of_freedom(people(name)) for name in DESIGNS] == [np.inf, 14, len(ONES) - 8, 21]
    one_of_each = CLUSTERS % 3 == 0
    assert degrees_of_freedom(People(ONES[one_of_each], people("both").design.take(one_of_each))) == 7


def test_a_cluster_label_that_recurs_in_another_stratum_is_another_cluster():
    assert (Design.of(STRATA, CLUSTERS % 3, ONES).clusters == people("both").design.clusters).all()
