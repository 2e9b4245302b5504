"""The table of respondents, from a file or a frame."""

import os
from pathlib import Path
from typing import Any

from ordim.survey.formats.contents import Table
from ordim.survey.formats.grid import Grid
from ordim.survey.formats.sources import frame_table, naming_the_file, read_file
from ordim.survey.table.rows import build_table


def open_table(source: Any, *, sheet: str | int | None, encoding: str | None) -> tuple[Path | None, Table]:
    if not isinstance(source, str | os.PathLike):
        return None, frame_table(source)
    path = Path(source)
    with naming_the_file(path):
        contents = read_file(path, sheet=sheet, encoding=encoding)
        return path, build_table(contents) if isinstance(contents, Grid) else contents
