"""The files that the user has given. An upload's name is kept for showing, and is never part of a path."""

import re
import secrets
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from ordim.cli.app.draft import Draft
from ordim.cli.app.outline import Source, Stored
from ordim.core.errors import InputError
from ordim.core.text import listed, printable
from ordim.survey.formats.sources import known_suffix

MOST_BYTES = 1_000_000_000
LIMIT = f"{MOST_BYTES / 1e9:g} GB"
TOO_LARGE = (
    f"That is more than the limit of {LIMIT} for an upload. Export fewer rows or columns, or start ordim "
    "with the file, as in 'ordim app big.csv', which then reads it where it lies."
)
_LONGEST_NAME = 255


def new_id() -> str:
    return secrets.token_hex(6)


def store(folder: Path, name: str, contents: IO[bytes]) -> Stored:
    # A browser sends a quotation mark as %22.
    shown = printable(re.split(r"[/\\]", name)[-1].replace("%22", '"')).strip()[-_LONGEST_NAME:]
    path = folder / f"{new_id()}{known_suffix(shown)}"
    with path.open("xb") as file:
        shutil.copyfileobj(contents, file)
    return Stored(shown if shown.strip(".") else "survey", path)


@dataclass(eq=False)
class Upload:
    """The files of one survey.

    Attributes
    ----------
    source
        How they were last opened.
    copy
        Its number among the uploads of the same name.
    sheets
        Those to choose among with their sizes, once they are known.
    latest
        The reading that was last changed, in any tab.
    """

    id: str
    source: Source
    copy: int = 1
    has_failed: bool = False
    sheets: dict[str, int] | None = None
    latest: Draft | None = None
    firsts: dict[Source, Draft] = field(default_factory=dict)

    def __post_init__(self) -> None:
        names = [each.name for each in self.source.files]
        if len(set(names)) < len(names):
            raise InputError(
                "Two of the files have the same name. Give each file once, under a name of its own."
            )
        self._stamps = self._now()

    @property
    def name(self) -> str:
        return listed((Path(each.name).name for each in self.source.files), 3)

    @property
    def title(self) -> str:
        return self.name + f" ({self.copy})" * (self.copy > 1)

    def check_unchanged(self) -> None:
        """A file that is read where it lies may be saved anew, and what was checked would then be another."""
        if self._now() != self._stamps:
            raise InputError(
                f"{self.name} has changed since it was opened. Open it again from the first page."
            )

    def _now(self) -> list[tuple[int, int]]:
        found = (each.path.stat() for each in self.source.files if each.path.exists())
        return [(status.st_mtime_ns, status.st_size) for status in found]
