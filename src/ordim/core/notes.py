"""What a reader of the results should know, and how each interface words it.

A note or an error names an option in backticks, as Python takes it: `max_iter` or `center="respondent"`.
Another interface puts its own spelling there, with `reworded`.
"""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, Self

from ordim.core.errors import OrdimWarning

Severity = Literal["info", "caution", "doubt"]
Spelling = Callable[[str, str | None], str | None]
"""An interface's words for an option and its value, or None to leave Python's."""

_OPTION = re.compile(r"`(\w+)(?:=([^`]+)|\(([^`]*)\))?`")
_is_muted = ContextVar("is_muted", default=False)


class Note(str):
    """A sentence or two for the reader, which a program can also tell apart.

    Attributes
    ----------
    code : str
        What kind of note this is, such as ``"not-converged"``. It stays when the wording changes.
    severity : {"info", "caution", "doubt"}
        "info" says what was done, "caution" limits what the results can bear, and "doubt" is a close
        call in the reading of a file, which is to be checked first.
    """

    code: str
    severity: Severity

    def __new__(cls, code: str, text: str, severity: Severity = "info") -> Self:
        note = super().__new__(cls, text)
        note.code, note.severity = code, severity
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return Note, (self.code, str(self), self.severity)

    @property
    def option(self) -> str | None:
        """The option that the note concerns, by its name in Python."""
        found = _OPTION.search(self)
        return found[1] if found else None

    def prefixed(self, words: str) -> "Note":
        return Note(self.code, f"{words}{self}", self.severity)


def caution(code: str, text: str) -> Note:
    return Note(code, text, "caution")


def doubt(code: str, text: str) -> Note:
    return Note(code, text, "doubt")


def as_python(name: str, value: str | None) -> None:
    """The spelling that changes nothing."""


def reworded(text: str, spell: Spelling) -> str:
    """A note or an error, with the options as an interface spells them."""

    def spelled(found: re.Match[str]) -> str:
        value = found[2] or found[3]
        return spell(found[1], value and value.strip('"')) or found[0]

    return _OPTION.sub(spelled, text)


def warn(notes: Iterable[Note], stacklevel: int = 3) -> None:
    """Warn each note, by default as from the code that called the caller."""
    for note in () if _is_muted.get() else notes:
        warnings.warn(OrdimWarning(note), stacklevel=stacklevel)


@contextmanager
def muted() -> Iterator[None]:
    """Warn no notes in this block. Unlike a filter of warnings, this leaves other threads alone."""
    token = _is_muted.set(True)
    try:
        yield
    finally:
        _is_muted.reset(token)
