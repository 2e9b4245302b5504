"""The runs of jobs. They take their turns, as each uses every core."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import Literal

from ordim.cli.app.command_text import Argument, typed, with_names
from ordim.cli.app.draft import Draft
from ordim.cli.app.execution import execute
from ordim.cli.app.jobs import Job, Values, in_words
from ordim.cli.app.outline import Stored
from ordim.cli.app.private_folder import remove
from ordim.cli.app.worker import Worker
from ordim.core.errors import Cancelled, InputError
from ordim.core.text import printable

State = Literal["waiting", "running", "done", "failed", "cancelled"]


@dataclass(eq=False)
class Run:
    """One command, from its wait to its files.

    Attributes
    ----------
    folder
        Where the command writes.
    codebook
        The one that it is given, if any.
    survey
        The name of the file that it reads.
    stages
        Each stage that has begun, with its finished steps and all its steps.
    """

    number: int
    job: Job
    title: str
    draft: Draft
    values: Values
    arguments: Sequence[Argument]
    folder: Path
    codebook: Stored | None
    survey: str
    clock: str = field(default_factory=lambda: time.strftime("%H:%M"))
    state: State = "waiting"
    error: str = ""
    notes: list[str] = field(default_factory=list)
    stages: dict[str, tuple[int, int]] = field(default_factory=dict)
    stage: str = ""
    began: float = 0
    ended: float = 0
    cancelled: threading.Event = field(default_factory=threading.Event)
    over: threading.Event = field(default_factory=threading.Event)

    @property
    def command(self) -> str:
        return typed(self.arguments)

    @property
    def seconds(self) -> float:
        return (self.ended or time.monotonic()) - self.began if self.began else 0

    def hear(self, text: str, *steps: int) -> None:
        if steps:
            self.stages, self.stage = {**self.stages, text: (steps[0], steps[1])}, text
        else:
            self.notes.append(with_names(text, self.arguments))

    def end(self, state: State) -> None:
        if state != "done":
            remove(self.folder)
        self.state, self.ended = state, time.monotonic()
        self.over.set()


class Queue:
    def __init__(self, worker: Worker) -> None:
        self._worker, self._turn = worker, threading.Lock()
        self._waiting: SimpleQueue[Run] = SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    def get_ready(self) -> None:
        self._worker.start()

    def add(self, run: Run) -> None:
        self._waiting.put(run)

    def cancel(self, run: Run) -> None:
        with self._turn:
            run.cancelled.set()
            if run.state == "waiting":
                run.end("cancelled")
        run.over.wait(2)

    def _work(self) -> None:
        while run := self._waiting.get():
            with self._turn:
                if run.over.is_set():
                    continue
                run.state, run.began = "running", time.monotonic()
            run.end(self._outcome(run))

    def _outcome(self, run: Run) -> State:
        words = [each if isinstance(each, str) else str(each.path) for each in run.arguments]
        names = {each.path: each.name for each in run.arguments if isinstance(each, Stored)}
        try:
            self._worker.call(execute, words, names, listen=run.hear, cancel=run.cancelled)
        except Cancelled:
            return "cancelled"
        except InputError as error:
            run.error = printable(with_names(in_words(str(error)), run.arguments))
            return "failed"
        return "done"
