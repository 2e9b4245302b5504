"""How long work tells its caller where it is."""

from collections.abc import Callable
from itertools import count
from typing import TypeVar

Step = TypeVar("Step")

Progress = Callable[[str, int, int], None]
"""Called with the stage, its finished steps and all its steps."""


def silent(stage: str, done: int, total: int) -> None:
    """Show no progress."""


def begin(progress: Progress, stage: str, total: int = 1) -> Callable[[Step], Step]:
    """Report that a stage begins. The function returned reports a step from any thread, and hands it on."""
    done = count(1)
    progress(stage, 0, total)

    def finished(result: Step) -> Step:
        progress(stage, next(done), total)
        return result

    return finished
