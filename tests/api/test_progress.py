import itertools

import numpy as np
import pytest

import ordim
from tests.simulated import correlated, likert

GROUPS = correlated(600, 2, 0.4, size=4).assign(group=np.resize(["a", "b", "c"], 600))
JOBS = {
    "Testing all the answers, unreduced": lambda **more: ordim.compare(likert(), methods="pca,lca", **more),
    "Fitting the groups, apart and together": lambda **more: ordim.invariance(
        GROUPS, {"s": "q1:q4"}, "group", **more
    ),
    "Testing the scales in each group": lambda **more: ordim.scales(GROUPS, by="group", **more),
    "Choosing again in bootstrap samples": lambda **more: ordim.shorten(likert(), 4, **more),
    "Fitting batches of bootstrap samples": lambda **more: ordim.fit(
        "catpca", likert(), 2, n_bootstrap=60, **more
    ),
    "Fitting larger and larger samples": lambda **more: ordim.fit(
        "lca", likert(60_000, 20), 2, n_init=2, **more
    ),
}


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("stage", JOBS)
def test_long_work_counts_its_steps_to_the_end_and_one_stage_at_a_time(stage, n_jobs):
    steps = []
    JOBS[stage](n_jobs=n_jobs, progress=lambda *step: steps.append(step))
    runs = [(name, list(own)) for name, own in itertools.groupby(steps, lambda step: step[0])]
    assert stage in [name for name, own in runs if len(own) > 2]
    for _, own in runs:
        total = own[0][2]
        assert total == 1 or sorted(done for _, done, _ in own) == list(range(total + 1))
