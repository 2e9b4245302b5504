"""Borrowing the signals that end a process, for as long as files are being written."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_ENDING = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]


@contextmanager
def before_ending(clean_up: Callable[[], None]) -> Iterator[None]:
    """Call `clean_up` if a signal is about to end the process without running its `finally` blocks."""

    def end(number: int, _: Any) -> None:
        clean_up()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        raise SystemExit(128 + number)  # A container's first process outlives the signal.

    with _handled([number for number in _ENDING if signal.getsignal(number) == signal.SIG_DFL], end):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and the other signals that end a process until the block is over."""
    held: list[int] = []
    # None is a handler from outside Python, which could not be put back.
    numbers = [number for number in _ENDING if signal.getsignal(number) not in (None, signal.SIG_IGN)]
    try:
        with _handled(numbers, lambda number, _: held.append(number)):
            yield
    finally:
        for number in held:
            signal.raise_signal(number)


@contextmanager
def _handled(numbers: Iterable[int], handler: Callable[[int, Any], None]) -> Iterator[None]:
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
