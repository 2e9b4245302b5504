"""A process that reads files or runs jobs for the app.

It can be ended at any moment, even while it compiles, and if a file crashes it the app goes on.
"""

import gc
import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, TypeVar

from ordim.cli.app.private_folder import remove
from ordim.cli.commands import cause
from ordim.core.errors import Cancelled, InputError

Value = TypeVar("Value")

_POLL_SECONDS = 0.05
_sending = threading.Lock()
_to_app: Any = None


class Worker:
    """Does one call at a time, and stays ready for the next with its `modules` imported."""

    def __init__(self, folder: Path, modules: Sequence[str]) -> None:
        self._setting = (folder, modules)
        self._calling, self._starting = threading.Lock(), threading.Lock()
        self._process: BaseProcess | None = None
        self._connection: Any = None
        self._is_closed = False

    def start(self) -> None:
        """Get ready, so that the next call need not wait for the imports."""
        with self._starting:
            if self._is_closed or self._process is not None:
                return
            context = multiprocessing.get_context("spawn")
            self._connection, other_end = context.Pipe()
            self._process = context.Process(target=_work, args=(other_end, *self._setting), daemon=True)
            self._process.start()
            other_end.close()

    def call(
        self,
        function: Callable[..., Value],
        *arguments: Any,
        listen: Callable[..., None] = print,
        cancel: threading.Event | None = None,
    ) -> Value:
        """The function's result. `listen` hears what it tells, and any failure is an `InputError`."""
        with self._calling:
            if self._process is not None and not self._process.is_alive():
                self._end()
            self.start()
            if self._is_closed:
                raise InputError("ordim has stopped.")
            try:
                self._connection.send((function, arguments))
                while (message := self._receive(cancel))[0] == "told":
                    listen(*message[1])
            except (EOFError, OSError, Cancelled) as error:
                self._end()
                self.start()
                if isinstance(error, Cancelled):
                    raise
                raise InputError(
                    "The work ended abruptly. The memory may have run out, or the file may be damaged."
                ) from error
        if message[0] == "failed":
            raise InputError(message[1])
        return message[1]

    def close(self) -> None:
        self._is_closed = True
        self._end()

    def _receive(self, cancel: threading.Event | None) -> tuple[str, Any]:
        while cancel is None or not cancel.is_set():
            if self._connection.poll(_POLL_SECONDS):
                return self._connection.recv()
        raise Cancelled

    def _end(self) -> None:
        with self._starting:
            if self._process is not None:
                self._process.kill()
                self._process.join()
                self._process = None


def tell(*news: Any) -> None:
    """From any thread of a worker, reach the `listen` of its call."""
    _send("told", news)


def _send(kind: str, content: Any) -> None:
    with _sending:
        _to_app.send((kind, content))


def _work(connection: Any, folder: Path, modules: Sequence[str]) -> None:
    global _to_app
    _to_app, tempfile.tempdir = connection, str(folder)
    # Ctrl-C reaches every process of the terminal, and is the app's to answer.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)
    threading.Thread(target=_outlive_the_app, args=(folder,)).start()
    with suppress(EOFError, OSError):
        while True:
            for module in modules:
                if not connection.poll():
                    import_module(module)
            _send(*_outcome(*connection.recv()))


def _outcome(function: Callable[..., Any], arguments: Sequence[Any]) -> tuple[str, Any]:
    try:
        return "done", function(*arguments)
    except (InputError, MemoryError, OSError) as error:
        return "failed", cause(error)
    except Exception as error:
        return "failed", f"This is a fault in ordim, and not in what you gave it: {error!r}"


def _outlive_the_app(folder: Path) -> None:
    """An app that is killed outright cannot remove its folder."""
    if (app := multiprocessing.parent_process()) is not None:
        app.join()
        remove(folder)
        os._exit(0)
