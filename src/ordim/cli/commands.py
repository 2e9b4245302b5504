"""The commands that work on files, and how one is parsed and run."""

from collections.abc import Callable

import typer

from ordim.cli.command import Command
from ordim.cli.compare import compare
from ordim.cli.describe import describe
from ordim.cli.example import example
from ordim.cli.fit import fit_commands
from ordim.cli.flags import with_reading
from ordim.cli.inspect import inspect
from ordim.cli.scales import scales
from ordim.cli.score import score
from ordim.cli.segment import segment
from ordim.cli.shorten import shorten
from ordim.cli.simulate import simulate
from ordim.core.text import clipped

_SCORE = with_reading(score, "sheet", "encoding")
COMMANDS = {
    command.__name__: command
    for command in (compare, inspect, describe, scales, segment, shorten, _SCORE, simulate, example)
}
_LONGEST_PATH = 200


def command_line(*first: Callable[..., None]) -> typer.Typer:
    """All the commands, after any that are to be listed `first`."""
    parser = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    for command in (*first, *COMMANDS.values()):
        parser.command(cls=Command)(command)
    parser.add_typer(fit_commands(), name="fit")
    return parser


def cause(error: Exception) -> str:
    """Why a command failed, for its user."""
    if isinstance(error, MemoryError):
        return "The memory ran out. Take fewer rows, items or --jobs, or give ordim more memory."
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror}: {clipped(str(error.filename), _LONGEST_PATH)}"
    return str(error)
