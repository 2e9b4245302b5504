"""Printing. Results go to standard output, notes and progress to standard error, and text stays text."""

import sys
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from shutil import get_terminal_size
from typing import TYPE_CHECKING, TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from ordim.cli.flags import spelling
from ordim.core.errors import OrdimWarning
from ordim.core.notes import reworded
from ordim.core.progress import Progress
from ordim.core.text import abridger, printable

if TYPE_CHECKING:
    import pandas as pd

    from ordim.core.summary import Summary

_LINES_A_STAGE = 4
_MOST_ROWS = 60


def say(text: str = "") -> None:
    """Print a sentence of the result."""
    _write(text, sys.stdout)


def note(text: str) -> None:
    """Print a sentence about the work."""
    _write(text, sys.stderr)


def notes(texts: Iterable[str], abridge: Callable[[str], str] = printable) -> None:
    for text in texts:
        note(f"{'Check first' if getattr(text, 'severity', '') == 'doubt' else 'Note'}: {abridge(text)}")


def show_table(
    table: "pd.DataFrame", title: str = "", decimals: int = 4, abridge: Callable[[str], str] = printable
) -> None:
    """Print a table with its index. No cell is cut, and numbers align on the right."""
    from ordim.core.summary import as_rows

    shown = as_rows(table, decimals, abridge)
    lines = [shown.header, *shown.rows]
    widths = [max(cell_len(cell) for cell in column) for column in zip(*lines, strict=True)]
    if title:
        say(title)
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = zip(line, gaps, shown.is_number, strict=True)
        print("  ".join(gap + cell if right else cell + gap for cell, gap, right in cells).rstrip())
    say()


def show_summary(
    summary: "Summary",
    most_tables: int | None = None,
    decimals: int = 4,
    short_labels: Mapping[str, str] | None = None,
) -> None:
    """Print a summary's notes and first tables. Its sentences come last, where the eye falls."""
    from ordim.core.reversal import by_shown_name

    abridge = abridger(by_shown_name(short_labels or {}))
    notes([note for note in summary.notes if note not in " ".join(summary.lead)], abridge)
    for title in list(summary)[:most_tables]:
        if most_tables is not None and len(summary[title]) > _MOST_ROWS:
            say(f"{title}: {len(summary[title]):,} rows, which are in the folder tables.")
            say()
        else:
            show_table(summary[title], title, decimals, abridge)
    for sentence in summary.lead:
        say(abridge(sentence))


@contextmanager
def showing_warnings() -> Iterator[None]:
    """Print each warning of this block once, as a note."""
    with warnings.catch_warnings(action="default", category=OrdimWarning):
        # A library that changes the filters makes Python forget which warnings it has shown.
        once = cache(lambda text: notes([text]))
        warnings.showwarning = lambda message, *_, **__: once(getattr(message, "args", [message])[0])
        yield


@contextmanager
def progress() -> Iterator[Progress]:
    """Show the work's progress: as a bar in a terminal, and as a few lines in a log."""
    if not sys.stderr.isatty():
        # A stream that is no terminal may show progress in its own way, as the app's does.
        yield getattr(sys.stderr, "progress", _log_progress)
        return
    columns = [
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[count]}"),
    ]
    with Bar(*columns, TimeElapsedColumn(), console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reading", total=None, count="")

        def show(stage: str, done: int, total: int) -> None:
            bar.update(
                task, description=stage, completed=done, total=total, count=f"{done}/{total}" * (total > 1)
            )
            bar.tasks[0].finished_time = None  # The clock would stop at the end of a stage.

        yield show


def _log_progress(stage: str, done: int, total: int) -> None:
    if done == 0:
        note(f"{stage}…")
    elif done < total and done * _LINES_A_STAGE // total > (done - 1) * _LINES_A_STAGE // total:
        note(f"{stage}: {done} of {total}")


def _write(text: str, stream: TextIO) -> None:
    line = printable(reworded(text, spelling))
    if stream.isatty():
        width = min(get_terminal_size().columns, 110)
        line = textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False)
    print(line, file=stream, flush=True)
