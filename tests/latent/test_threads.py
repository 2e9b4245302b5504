import numpy as np
import pytest

from ordim.core.parallel import thread_budget
from ordim.latent.data import patterns
from ordim.methods import METHODS
from tests.simulated import likert


@pytest.mark.parametrize("name", ["lca", "lc-cluster", "dfactor", "latent-trait", "latent-profile"])
def test_threads_share_the_passes_of_a_large_fit_and_change_no_digit(name, monkeypatch):
    monkeypatch.setattr(patterns, "_ROWS_PER_CHUNK", 200)
    monkeypatch.setattr(patterns, "_HELD_CELLS", 6000)
    answers, scores = likert(1500, missing=0.05), []
    for n_jobs in (1, 3):
        with thread_budget(n_jobs):
            scores.append(METHODS[name].build(2, 0, {"tol": 1e-4}).fit_transform(answers))
    assert np.array_equal(*scores)
