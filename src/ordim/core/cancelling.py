"""Stopping a job. Every long loop calls `checkpoint`, about once a second or more often."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

from ordim.core.errors import Cancelled

_events: ContextVar[tuple[Event, ...]] = ContextVar("events", default=())


@contextmanager
def cancelled_by(event: Event | None) -> Iterator[None]:
    """Let `event` stop the work in this block, and on the threads that it starts."""
    token = _events.set(_events.get() + (() if event is None else (event,)))
    try:
        yield
    finally:
        _events.reset(token)


def checkpoint() -> None:
    for event in _events.get():
        if event.is_set():
            raise Cancelled("The job was cancelled.")
