import pandas as pd
import psutil
import pytest
from joblib import parallel_config

import ordim
from tests.simulated import likert

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options, scheduler_kwargs={"dashboard": False}) as local:
        yield local


def test_a_cluster_gives_the_local_results_even_if_a_worker_is_lost(command, cluster):
    jobs = {
        "comparison.csv": ["compare", "example.csv", "--methods", "catpca,lca"],
        "runs.csv": ["simulate", "--methods", "pca", "--runs", 2, "--structures", "factors"],
        "scales.csv": ["scales", "example.csv", "--by", "group"],
        "segments.csv": ["segment", "example.csv", "--classes", 2],
    }
    for file, job in jobs.items():
        command(*job, "-o", "here")
        assert command(*job, "-o", "there", "--scheduler", cluster.scheduler_address).status == 0
        pd.testing.assert_frame_equal(
            pd.read_csv(f"there/{file}"), pd.read_csv(f"here/{file}"), check_exact=True
        )
    assert cluster.scheduler.n_tasks >= 10 + 12 + 4 + 10

    def lose_a_worker(stage, done, total):
        if stage.startswith("Testing") and done == 3:
            psutil.Process(next(iter(cluster.workers.values())).pid).kill()

    frame, options = likert(200), {"n_components": range(1, 4), "methods": "catpca,lca"}
    with distributed.Client(cluster) as client, parallel_config(backend="dask"):
        remote = ordim.compare(frame, **options, progress=lose_a_worker)
        client.wait_for_workers(2, timeout=60)
    pd.testing.assert_frame_equal(
        remote.recovery_by_dimensions, ordim.compare(frame, **options).recovery_by_dimensions
    )
