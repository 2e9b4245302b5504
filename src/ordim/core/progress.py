"""How long work tells its caller where it is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from typing import TypeVar

Step = TypeVar("Step")

Progress = Callable[[str, int, int], None]
"""Called with the stage, its finished steps and all its steps."""


def silent(stage: str, done: int, total: int) -> None:
    """Show no progress."""


_listener: ContextVar[Progress] = ContextVar("listener", default=silent)


def begin(progress: Progress, stage: str, total: int = 1) -> Callable[[Step], Step]:
    """Report that a stage begins. The function returned reports a step from any thread, and hands it on."""
    done = count(1)
    progress(stage, 0, total)

    def finished(result: Step) -> Step:
        progress(stage, next(done), total)
        return result

    return finished


@contextmanager
def reporting_to(progress: Progress) -> Iterator[None]:
    """Let the work in this block report its `inner_stage`s."""
    token = _listener.set(progress)
    try:
        yield
    finally:
        _listener.reset(token)


def inner_stage(stage: str, total: int) -> Callable[[Step], Step]:
    """`begin`, for work that takes no `progress`, such as an estimator's. A single step is not reported."""
    return begin(_listener.get() if total > 1 else silent, stage, total)
