import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.linalg import orthogonal_procrustes

from ordim import CATPCA
from tests.simulated import likert

TABLES = ["Model summary", "Intervals of the loadings", "Quantifications"]


def same_intervals(model, other):
    for title in TABLES:
        pd.testing.assert_frame_equal(model.summary()[title], other.summary()[title], atol=1e-6)


@pytest.mark.parametrize(("level", "rotation"), [("ordinal", "none"), ("nominal", "varimax")])
def test_standard_errors_match_the_spread_over_fresh_samples(level, rotation):
    options = {"n_components": 2, "level": level, "rotation": rotation}
    model = CATPCA(n_bootstrap=100, **options).fit(likert(500, 8, 2))
    fresh = [
        CATPCA(n_init=1, **options).fit(likert(500, 8, 2, seed=seed)).loadings_.to_numpy()
        for seed in range(1, 61)
    ]
    spread = np.std([each @ orthogonal_procrustes(each, model.loadings_)[0] for each in fresh], axis=0)
    errors = model.summary()["Intervals of the loadings"]["standard error"]
    assert errors.mean() == pytest.approx(spread.mean(), rel=0.15)


def test_nearly_equal_eigenvalues_get_no_interval_but_their_total_does():
    model = CATPCA(3, n_bootstrap=40).fit(likert(500, 12, 3))
    assert model.summary()["Model summary"]["low"].isna().tolist() == [True, True, True, False]
    assert "eigenvalue of dimension 1, 2 and 3" in model.notes_[0]


def test_a_dimension_of_noise_is_flagged():
    model = CATPCA(2, n_bootstrap=40).fit(likert(500, 8, 1))
    summary = model.summary()["Model summary"]
    assert summary["low"].iloc[0] < model.eigenvalues_[0] < summary["high"].iloc[0]
    assert "not clearly stronger" in model.notes_[-1]


def test_the_interval_of_a_small_sample_allows_for_overfitting():
    model = CATPCA(4, n_bootstrap=40).fit(likert(80, 24, 4, points=7))
    total = model.summary()["Model summary"].loc["total"]
    population = CATPCA(4).fit(likert(20_000, 24, 4, points=7)).eigenvalues_.sum()
    assert total["low"] < population < total["high"] < total["eigenvalue"]
    assert any("lies below its eigenvalue" in note for note in model.notes_)


def test_frequencies_row_order_and_threads_change_nothing():
    answers, counts = likert(150, 6, 2, missing=0.05), np.arange(150) % 3
    repeated = answers.loc[answers.index.repeat(counts)][::-1]
    model = CATPCA(n_bootstrap=20, n_jobs=1).fit(answers, sample_weight=counts)
    same_intervals(model, CATPCA(n_bootstrap=20, n_jobs=2).fit(repeated))


def test_uneven_survey_weights_widen_the_intervals():
    answers, weights = likert(600, 6, 1), np.random.default_rng(1).lognormal(size=600)
    even, uneven = (
        CATPCA(1, n_bootstrap=60).fit(answers, survey_weight=each).summary()["Intervals of the loadings"]
        for each in (None, weights)
    )
    assert uneven["standard error"].mean() > 1.25 * even["standard error"].mean()


def clustered(n_clusters, size, rng):
    """Simulated answers to one factor. People in a cluster share 40 % of every source of variance."""
    shared = rng.standard_normal((n_clusters, 7)).repeat(size, axis=0)
    parts = np.sqrt(0.4) * shared + np.sqrt(0.6) * rng.standard_normal(shared.shape)
    return pd.DataFrame(np.digitize(0.7 * (parts[:, :1] + parts[:, 1:]), [-1, 0, 1]))


def test_intervals_of_a_clustered_sample_cover_only_with_its_design():
    rng, cluster = np.random.default_rng(0), np.arange(800) // 20
    truth = CATPCA(1).fit(clustered(100_000, 1, rng)).loadings_.to_numpy().ravel()
    samples = [clustered(40, 20, rng) for _ in range(30)]

    def coverage(**design):
        model = CATPCA(1, n_init=1, n_bootstrap=20, n_jobs=1)
        tables = [model.fit(each, **design).summary()["Intervals of the loadings"] for each in samples]
        return np.mean([(table["low"] < truth) & (truth < table["high"]) for table in tables])

    assert coverage(cluster=cluster, strata=cluster % 4) > 0.9
    assert coverage() < 0.85


@pytest.mark.parametrize("parts", [["strata"], ["cluster"], ["strata", "cluster"]])
def test_a_design_ignores_the_order_of_rows_and_moves_no_estimate(parts):
    answers, counts = likert(150, 4, 2, points=3), np.arange(150) % 4
    design = pd.DataFrame({"strata": np.arange(150) // 50, "cluster": np.arange(150) // 10})[parts]
    rows = np.random.default_rng(0).permutation(answers.index.repeat(counts))
    model = CATPCA(n_bootstrap=20).fit(answers, sample_weight=counts, **design)
    same_intervals(model, CATPCA(n_bootstrap=20).fit(answers.loc[rows], **design.loc[rows]))
    pd.testing.assert_frame_equal(model.loadings_, CATPCA().fit(answers, sample_weight=counts).loadings_)


def test_few_clusters_give_intervals_by_their_degrees_of_freedom():
    model = CATPCA(1, n_bootstrap=200).fit(likert(600, 6, 1), cluster=np.arange(600) % 5)
    table = model.summary()["Intervals of the loadings"]
    # Student's t with 4 degrees of freedom.
    np.testing.assert_allclose((table["high"] - table["low"]) / table["standard error"] / 2, 2.776, rtol=0.02)


def test_samples_that_miss_a_subpopulation_are_counted():
    cluster = np.arange(1000) // 100
    model = CATPCA(1, n_bootstrap=60).fit(
        likert(1000, 6, 1), survey_weight=1.0 * (cluster < 2), cluster=cluster
    )
    assert "failed-bootstrap-samples" in [note.code for note in model.notes_]
    assert model.summary()["Intervals of the loadings"].notna().all(axis=None)


def test_an_odd_respondent_does_not_take_over_the_samples():
    answers = likert(300, 8, 2)
    answers.iloc[0] = 0
    model = CATPCA(n_bootstrap=40).fit(answers)
    assert model.summary()["Intervals of the loadings"]["standard error"].max() < 0.06


def test_a_dask_cluster_gives_the_local_results():
    distributed = pytest.importorskip("distributed")
    answers = likert(150, 6, 2)
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp://", **loopback) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
        distributed.get_task_stream(client) as stream,
    ):
        on_cluster = CATPCA(n_bootstrap=30).fit(answers)
    assert stream.data
    same_intervals(on_cluster, CATPCA(n_bootstrap=30).fit(answers))
