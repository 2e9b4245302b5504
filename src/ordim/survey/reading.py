"""Reading a survey as its tool exported it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace

import pandas as pd

from ordim.survey.answers.codebook import Codebook, as_codebook, missing_codes
from ordim.survey.batteries.layout import Layout, find_layout
from ordim.survey.formats.contents import DataTable
from ordim.survey.options import Reading
from ordim.survey.survey import Survey, make_survey
from ordim.survey.table.opening import Files, open_table, paths_of
from ordim.survey.table.selection import Selection

KeptTables = dict[object, tuple[DataTable, Layout]]

_MOST_KEPT = 2
_kept: ContextVar[KeptTables | None] = ContextVar("kept", default=None)


def read_survey(
    path: Files | pd.DataFrame,
    *,
    items: Selection | None = None,
    battery: str | int | None = None,
    weight: str | None = None,
    count: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    codebook: str | os.PathLike[str] | Codebook | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> Survey:
    """Read a survey, and put its answers in order.

    Without `items`, `battery` or `codebook`, this takes the battery of ratings with the most answers.
    The survey's `notes` say what was taken and what became missing, and begin with any `doubts`.

    Parameters
    ----------
    path : path, list of paths or DataFrame
        A CSV, TSV, Excel, SPSS, Stata, SAS, R, Parquet or zip file, or a folder of Parquet files. Several
        files are stacked, with a column ``file``. A table with a row for each answer is turned into one
        with a row for each respondent.
    items : str or list, optional
        Names, globs, ``FIRST:LAST`` ranges, or column positions counted from 1. A string has commas
        between them.
    battery : str or int, optional
        A battery's id, as ``ordim inspect`` lists them. Several have commas between them.
    weight, count : str, optional
        The column of survey weights, and that of frequencies. A row with a blank there counts as nobody.
    strata, cluster : str, optional
        The columns of the sample's strata and clusters, for standard errors. Labels are numbers or words.
    codebook : path or Codebook, optional
        The items and how to read them. With `items` or `battery`, it applies to those that it lists.
    sheet : str or int, optional
        A workbook's sheet, an R file's table or an archive's file, by name or counted from 1.
    encoding : str, optional
        The text's encoding, where the detected one is wrong.

    Examples
    --------
    >>> survey = read_survey("wave1.sav", items="trst*", weight="pspwght")  # doctest: +SKIP
    >>> survey.answers  # doctest: +SKIP
    """
    options = dict(locals())
    return read(options.pop("path"), Reading(**options))


def read(source: Files | pd.DataFrame, reading: Reading) -> Survey:
    """`read_survey`, with its options in one object."""
    return make_survey(*laid_out(source, reading))


def laid_out(source: Files | pd.DataFrame, reading: Reading) -> tuple[DataTable, Layout, Reading]:
    """The table, its batteries, and the options with their codebook read."""
    codebook = as_codebook(reading.codebook)
    paths, missing, kept = paths_of(source), missing_codes(codebook), _kept.get()
    # Only stacking looks at a codebook's missing codes.
    key = (
        tuple(paths),
        reading.sheet,
        reading.encoding,
        repr(reading.items),
        frozenset(missing if paths[1:] else ()),
    )
    if kept is None or not paths:
        kept = {}
    if key not in kept:
        while len(kept) >= _MOST_KEPT:
            del kept[next(iter(kept))]
        table = open_table(source, reading, missing)
        kept[key] = table, find_layout(table)
    return *kept[key], replace(reading, codebook=codebook)


@contextmanager
def keeping(tables: KeptTables) -> Iterator[None]:
    """Keep the last files that this block reads in `tables`, for a caller who knows them unchanged."""
    token = _kept.set(tables)
    try:
        yield
    finally:
        _kept.reset(token)
