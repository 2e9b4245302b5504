"""The `ordim` command. A command imports the numerical libraries only when it runs."""

import atexit
import gc
import sys
import warnings
from functools import cache
from io import TextIOWrapper
from typing import Annotated

import typer

from ordim.cli import terminal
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
from ordim.core.errors import InputError, OrdimWarning
from ordim.core.text import clipped
from ordim.core.version import __version__

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (
    compare,
    inspect,
    describe,
    scales,
    segment,
    shorten,
    with_reading(score, "sheet", "encoding"),
    simulate,
    example,
):
    app.command(cls=Command)(command)
app.add_typer(fit_commands(), name="fit")

_INPUT_PROBLEM = 2
_INTERRUPTED = 130
_LONGEST_PATH = 200


def _show_version(wanted: bool) -> None:
    if wanted:
        terminal.say(f"ordim {__version__}")
        raise typer.Exit


@app.callback()
def _ordim(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Reduce a questionnaire's ordinal answers to a few latent variables, and compare the methods."""


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "The memory ran out. Take fewer rows, items or --jobs, or give ordim more memory."
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror}: {clipped(str(error.filename), _LONGEST_PATH)}"
    return str(error)


def main() -> None:
    # Searching the libraries' many objects for cycles, as they load and at exit, takes a sixth of a run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(action="default", category=OrdimWarning):
            # A library that changes the filters makes Python forget which warnings it has shown.
            once = cache(lambda note: terminal.notes([note]))
            warnings.showwarning = lambda message, *_, **__: once(getattr(message, "args", [message])[0])
            # On Windows, Typer would take a pattern such as --items "q*" for the names of files.
            app(windows_expand_args=False)
    except (InputError, MemoryError, OSError) as error:
        terminal.note(f"Error: {_cause(error)}")
        sys.exit(_INPUT_PROBLEM)
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            terminal.note("Stopped.")
        raise
