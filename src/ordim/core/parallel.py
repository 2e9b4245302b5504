"""One level of parallelism: whoever asks first gets the threads, and BLAS gets none."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed
from joblib.parallel import ThreadingBackend, get_active_backend
from threadpoolctl import ThreadpoolController

from ordim.core.cancelling import cancelled_by, checkpoint
from ordim.core.memory import address_limit
from ordim.core.progress import reporting_to, silent

Task = TypeVar("Task")
Result = TypeVar("Result")

_budget: ContextVar[int | None] = ContextVar("budget", default=None)
_in_task = ContextVar("in_task", default=False)
_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_users = 0
_limited: set[ThreadpoolController] = set()
_ADDRESSES_A_THREAD = 0.8e9
_FEWEST_ANSWERS_FOR_THREADS = 8000
_FEWEST_TASKS_FOR_THREADS = 4
_MOST_AT_A_TIME = 4


@cache
def _cores() -> int:
    """The cores, or fewer under ulimit -v, since each thread reserves memory of its own."""
    return max(1, int(min(cpu_count(), address_limit() / _ADDRESSES_A_THREAD)))


@cache
def _controller(with_scipy: bool) -> ThreadpoolController:
    if with_scipy:
        import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
    return ThreadpoolController()


@contextmanager
def single_blas(*, with_scipy: bool = True) -> Iterator[None]:
    """Run BLAS on one thread, which is faster for small matrices and gives the same sums everywhere.

    The limit is global to the process, so it is lifted only when its last user leaves. Work that needs
    only NumPy is spared the import of SciPy by `with_scipy=False`.
    """
    global _blas_users
    with _lock:
        if (controller := _controller(with_scipy)) not in _limited:
            _blas_limit.enter_context(controller.limit(limits=1))
            _limited.add(controller)
        _blas_users += 1
    try:
        yield
    finally:
        with _lock:
            _blas_users -= 1
            if _blas_users == 0:
                _blas_limit.close()
                _limited.clear()


@contextmanager
def thread_budget(n_jobs: int | None) -> Iterator[None]:
    """Let the work on this thread use `n_jobs` threads. None keeps the budget that it has."""
    token = _budget.set(_budget.get() if n_jobs is None else n_jobs)
    try:
        yield
    finally:
        _budget.reset(token)


@contextmanager
def job(n_jobs: int | None, cancel: threading.Event | None) -> Iterator[None]:
    """What surrounds the work of every job."""
    with thread_budget(n_jobs), single_blas(), cancelled_by(cancel):
        checkpoint()
        yield


def threads_for(n_answers: int, n_jobs: int | None) -> int | None:
    """By default a small survey gets one thread, as more would only wait for Python's lock."""
    is_default = n_jobs is None and _budget.get() is None
    is_local = isinstance(get_active_backend(prefer="threads")[0], ThreadingBackend)
    return 1 if is_default and is_local and n_answers < _FEWEST_ANSWERS_FOR_THREADS else n_jobs


def n_threads(n_jobs: int | None = None) -> int:
    """The threads to use: `n_jobs`, else this thread's budget, else every core. -1 is every core too."""
    wanted = n_jobs or _budget.get() or -1
    return wanted if wanted > 0 else max(1, _cores() + 1 + wanted)


def thread_map(
    work: Callable[[Task], Result], tasks: Iterable[Task], n_jobs: int | None = None
) -> list[Result]:
    """Do `work` for each task, and return the results in order. Nested calls stay on their thread."""
    tasks = list(tasks)
    workers = min(n_threads(n_jobs), len(tasks))
    if workers <= 1:
        with thread_budget(n_jobs), reporting_to(silent):
            return [_checked(work, task) for task in tasks]
    with ThreadPoolExecutor(workers) as pool, _Worker() as worker:
        return list(pool.map(lambda task: worker(_checked, work, task), tasks))


def thread_stream(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """Yield `work` of each task in order. Few results wait at a time, and few tasks get no threads."""
    tasks, workers = list(tasks), min(n_threads(), _MOST_AT_A_TIME)
    if workers == 1 or len(tasks) < _FEWEST_TASKS_FOR_THREADS:
        yield from (_checked(work, task) for task in tasks)
        return
    with ThreadPoolExecutor(workers) as pool, _Worker() as worker:
        waiting: deque[Future[Result]] = deque()
        for task in tasks:
            waiting.append(pool.submit(worker, _checked, work, task))
            if len(waiting) > workers + 1:
                yield waiting.popleft().result()
        yield from (each.result() for each in waiting)


def job_map(
    work: Callable[[Task], Result], tasks: Iterable[Task], n_jobs: int | None = None
) -> Iterator[Result]:
    """Yield `work` of each task in order, from threads or from the cluster that joblib is set to use.

    This is for long, independent tasks: folds, bootstrap samples and Monte Carlo runs.
    """
    if _in_task.get():
        yield from (_checked(work, task) for task in tasks)
        return
    parallel = Parallel(n_threads(n_jobs), prefer="threads", return_as="generator", batch_size=1)
    with _Worker() as worker:
        for result in parallel(delayed(worker)(_long_task, work, task) for task in tasks):
            checkpoint()
            yield result


class _Worker:
    """Does a task as its caller would have, but on one thread. Once the caller has left, it stops."""

    def __init__(self) -> None:
        self._has_left = threading.Event()
        with cancelled_by(self._has_left), thread_budget(1), reporting_to(silent):
            self._context = copy_context()

    def __call__(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return self._context.copy().run(function, *arguments)

    def __enter__(self) -> "_Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self._has_left.set()

    def __reduce__(self) -> tuple[Any, ...]:
        """An event cannot reach another process, where a task that has begun therefore runs to its end."""
        return _Worker, ()


def _checked(work: Callable[[Task], Result], task: Task) -> Result:
    checkpoint()
    return work(task)


def _long_task(work: Callable[[Task], Result], task: Task) -> Result:
    _in_task.set(True)
    with single_blas():
        return _checked(work, task)
