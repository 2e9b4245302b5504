"""How long work tells its caller where it is."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Step = TypeVar("Step")

Progress = Callable[[str, int, int], None]
"""Called with the stage, its finished steps and all its steps."""


def silent(stage: str, done: int, total: int) -> None:
    """Show no progress."""


def tracked(steps: Iterable[Step], stage: str, total: int, progress: Progress) -> Iterator[Step]:
    """Pass on the results of `steps`, and report each."""
    progress(stage, 0, total)
    for done, step in enumerate(steps, 1):
        progress(stage, done, total)
        yield step
