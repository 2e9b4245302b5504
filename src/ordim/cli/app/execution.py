"""What the jobs' worker does: it runs the very command that the page shows."""

import io
from collections.abc import Mapping, Sequence
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path

from typer import BadParameter
from typer.main import get_command

from ordim.cli import terminal
from ordim.cli.app.worker import tell
from ordim.cli.commands import command_line
from ordim.core.errors import InputError
from ordim.core.file_names import known_as
from ordim.survey.reading import KeptTables, keeping

_parser = cache(lambda: get_command(command_line()))
_tables: KeptTables = {}


class _ToThePage(io.StringIO):
    """In place of standard error: notes and progress go to the app as they come."""

    def write(self, text: str) -> int:
        if text.strip():
            tell(text.strip())
        return len(text)

    def progress(self, stage: str, done: int, total: int) -> None:
        tell(stage, done, total)


def execute(arguments: Sequence[str], names: Mapping[Path, str]) -> None:
    with (
        known_as(names),
        keeping(_tables),
        redirect_stdout(io.StringIO()),
        redirect_stderr(_ToThePage()),
        terminal.showing_warnings(),
    ):
        try:
            _parser().main(list(arguments), "ordim", standalone_mode=False)
        except BadParameter as error:
            raise InputError(error.format_message()) from error
