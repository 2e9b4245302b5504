"""One level of parallelism: whoever asks first gets the threads, and BLAS gets none."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import ThreadpoolController

from ordim.core.memory import address_limit

Task = TypeVar("Task")
Result = TypeVar("Result")

_thread = threading.local()
_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_users = 0
_controller = cache(ThreadpoolController)
_ADDRESSES_A_THREAD = 0.8e9


@cache
def _cores() -> int:
    """The cores, or fewer under ulimit -v, since each thread reserves memory of its own."""
    return max(1, int(min(cpu_count(), address_limit() / _ADDRESSES_A_THREAD)))


@contextmanager
def single_blas() -> Iterator[None]:
    """Run BLAS on one thread, which is faster for small matrices and gives the same sums everywhere.

    The limit is global to the process, so it is lifted only when its last user leaves.
    """
    global _blas_users
    with _lock:
        if _blas_users == 0:
            _blas_limit.enter_context(_controller().limit(limits=1))
        _blas_users += 1
    try:
        yield
    finally:
        with _lock:
            _blas_users -= 1
            if _blas_users == 0:
                _blas_limit.close()


@contextmanager
def thread_budget(n_jobs: int | None) -> Iterator[None]:
    """Let the work on this thread use `n_jobs` threads. None keeps the budget that it has."""
    before = getattr(_thread, "budget", None)
    _thread.budget = before if n_jobs is None else n_jobs
    try:
        yield
    finally:
        _thread.budget = before


def n_threads(n_jobs: int | None = None) -> int:
    """The threads to use: `n_jobs`, else this thread's budget, else every core. -1 is every core too."""
    wanted = n_jobs or getattr(_thread, "budget", None) or -1
    return wanted if wanted > 0 else max(1, _cores() + 1 + wanted)


def thread_map(
    work: Callable[[Task], Result], tasks: Iterable[Task], n_jobs: int | None = None
) -> list[Result]:
    """Do `work` for each task, and return the results in order. Nested calls stay on their thread."""
    tasks = list(tasks)
    workers = min(n_threads(n_jobs), len(tasks))
    if workers <= 1:
        with thread_budget(n_jobs):
            return [work(task) for task in tasks]

    def alone(task: Task) -> Result:
        with thread_budget(1):
            return work(task)

    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(alone, tasks))
    finally:
        # After Ctrl-C or an error, the tasks that have not started never do.
        pool.shutdown(wait=False, cancel_futures=True)


def job_map(
    work: Callable[[Task], Result], tasks: Iterable[Task], n_jobs: int | None = None
) -> Iterator[Result]:
    """Yield `work` of each task in order, from threads or from the cluster that joblib is set to use.

    This is for long, independent tasks: folds, bootstrap samples and Monte Carlo runs.
    """
    if getattr(_thread, "in_job", False):
        return map(work, tasks)
    parallel = Parallel(n_threads(n_jobs), prefer="threads", return_as="generator", batch_size=1)
    return parallel(delayed(_job)(work, task) for task in tasks)


def _job(work: Callable[[Task], Result], task: Task) -> Result:
    _thread.in_job = True
    try:
        with single_blas(), thread_budget(1):
            return work(task)
    finally:
        _thread.in_job = False
