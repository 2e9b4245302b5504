"""The name under which a file is shown, where that is not the name under which it is stored."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_names: ContextVar[Mapping[Path, str] | None] = ContextVar("names", default=None)


@contextmanager
def known_as(names: Mapping[Path, str]) -> Iterator[None]:
    """Let the results of this block name these files as given, such as uploads by their users' names."""
    token = _names.set(names)
    try:
        yield
    finally:
        _names.reset(token)


def shown(path: Path) -> Path:
    """What results call a file. It is for its name and stem, and is never opened."""
    return Path((_names.get() or {}).get(path, path))
