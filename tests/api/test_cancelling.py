"""Jobs stop when they are told to, and leave the process as they found it."""

import csv
import signal
import threading
import warnings

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import ordim
from ordim.core.cancelling import cancelled_by, checkpoint
from ordim.core.parallel import job_map, thread_map
from ordim.methods import METHODS
from tests.simulated import likert

JOBS = {
    "compare": lambda **more: ordim.compare(likert(), methods="pca,lca,proxscal", **more),
    "fit": lambda **more: ordim.fit("lca", likert(), range(1, 4), **more),
    "shorten": lambda **more: ordim.shorten(likert(), 4, **more),
    "simulate": lambda **more: ordim.simulate(methods="pca", **more),
}


@pytest.mark.parametrize("name", JOBS)
def test_a_job_stops_at_its_first_step_once_it_is_cancelled(name):
    cancel, steps = threading.Event(), []
    with pytest.raises(ordim.Cancelled):
        JOBS[name](cancel=cancel, progress=lambda *step: steps.append(step) or cancel.set())
    assert all(done == 0 for _, done, _ in steps)


@pytest.mark.parametrize("name", METHODS)
def test_every_method_heeds_a_cancellation(name):
    cancel, model = threading.Event(), METHODS[name].build(2, 0)
    cancel.set()
    with cancelled_by(cancel), pytest.raises(ordim.Cancelled):
        model.fit(likert())
    assert not hasattr(model, "n_scores_")


@pytest.mark.parametrize("spread", [thread_map, job_map])
def test_a_failed_task_stops_those_beside_it(spread):
    began, stopped = threading.Event(), threading.Event()

    def work(fails):
        if fails:
            began.wait(60)
            raise KeyError
        began.set()
        try:
            while not stopped.wait(0.01):
                checkpoint()
        finally:
            stopped.set()

    with pytest.raises(KeyError):
        list(spread(work, [True, False], 2))
    assert stopped.wait(60)


def test_a_job_leaves_global_state_alone(tmp_path):
    def state():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        threads = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
        return csv.field_size_limit(), list(warnings.filters), np.geterr(), handlers, threads

    def run():
        ordim.fit("lca", tmp_path / "survey.csv", range(1, 3)).write(tmp_path / "out")

    likert(20).to_csv(tmp_path / "survey.csv", index=False)
    run()  # Libraries add filters of their own as they load.
    likert(4000).to_csv(tmp_path / "survey.csv", index=False)
    before = state()
    run()
    assert state() == before
