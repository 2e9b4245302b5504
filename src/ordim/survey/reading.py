"""Reading a survey as its tool exported it."""

import os

import pandas as pd

from ordim.survey.answers.codebook import Codebook, as_codebook, missing_codes
from ordim.survey.batteries.layout import find_layout
from ordim.survey.survey import Survey, make_survey
from ordim.survey.table.opening import Files, open_table
from ordim.survey.table.selection import Selection


def read_survey(
    path: Files | pd.DataFrame,
    *,
    items: Selection | None = None,
    battery: str | int | None = None,
    weight: str | None = None,
    count: str | None = None,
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
    given = as_codebook(codebook)
    source, table = open_table(
        path, sheet=sheet, encoding=encoding, items=items, missing=missing_codes(given)
    )
    return make_survey(source, table, find_layout(table), items, battery, weight, count, given)
