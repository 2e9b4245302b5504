"""Writing SPSS and Stata files, with notes on what those programs cannot hold."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat

from ordim.core.cancelling import checkpoint
from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.survey.formats.clocks import FORMATS, as_seconds, clock_of, is_zoned
from ordim.survey.formats.contents import DataTable, Program, Variable, note_on
from ordim.survey.formats.dictionaries import set_spss_weight, set_stata_names
from ordim.survey.writing.carrying import as_text, decimals, uniform, zones_lost
from ordim.survey.writing.program_names import SPSS, STATA, cut_bytes, renamed
from ordim.survey.writing.special_values import special_values, with_lettered_missing, with_numeric_missing

_SPSS_VALUE_LABEL_BYTES, _SPSS_TEXT_BYTES, _SPSS_FILE_LABEL_BYTES, _SPSS_NOTE_BYTES = 120, 32_767, 64, 80
_SPSS_TEXT_FORMAT = re.compile(r"A(\d+)")
_STATA_LARGEST, _STATA_LARGEST_LABELLED = 8.988e307, 2**31 - 28
_READSTAT_FILE_LABEL_BYTES = 256
_MOST_EXACT = 2**53
_MOST_SHOWN_DECIMALS = 4


def write_spss(table: DataTable, path: Path) -> list[Note]:
    origin = table.origin
    table, time_notes = _storable(table, "SPSS")
    table, code_notes = with_numeric_missing(table)
    numeric = [name for name, column in table.data.items() if column.dtype != "str"]
    table, name_notes = renamed(table, SPSS)
    variables = table.variables
    texts = {name: _spss_texts(c, variables[name]) for name, c in table.data.items() if c.dtype == "str"}
    label = cut_bytes(origin.label, _SPSS_FILE_LABEL_BYTES)
    documents = [line for note in origin.notes for line in _lines(note)]
    _write(
        pyreadstat.write_sav,
        table.data.assign(**{name: column for name, (column, _) in texts.items()}) if texts else table.data,
        path,
        row_compress=True,
        file_label=label,
        note=documents,
        column_labels=[each.label for each in variables.values()],
        variable_value_labels={
            name: {code: cut_bytes(text, _SPSS_VALUE_LABEL_BYTES) for code, text in each.value_labels.items()}
            for name, each in variables.items()
        },
        missing_ranges={
            name: [*({"lo": low, "hi": high} for low, high in each.missing_ranges), *each.missing_values]
            for name, each in variables.items()
        },
        variable_measure={name: each.measure for name, each in variables.items()},
        variable_format={name: each.format for name, each in variables.items() if name not in texts},
        variable_display_width={name: each.width for name, each in variables.items() if name not in texts},
    )
    if origin.weight in numeric:
        set_spss_weight(path, numeric.index(origin.weight))
    long_labels = (
        name
        for name, each in variables.items()
        if any(len(text.encode()) > _SPSS_VALUE_LABEL_BYTES for text in each.value_labels.values())
    )
    cut_texts = (name for name, (_, is_cut) in texts.items() if is_cut)
    notes = time_notes + code_notes + name_notes
    notes += note_on("texts-cut", "Texts in {} were cut to SPSS's 32,767 bytes.", cut_texts)
    notes += note_on("labels-cut", "Value labels of {} were cut to SPSS's 120 bytes.", long_labels)
    return notes + [Note("labels-cut", "The file's label was cut to SPSS's 64 bytes.")] * (
        label != origin.label
    )


def write_stata(table: DataTable, path: Path) -> list[Note]:
    # The codes first, since a date on Stata's clock may equal one.
    table, code_notes = with_lettered_missing(table)
    table, time_notes = _storable(table, "Stata")
    table, name_notes = renamed(table, STATA)
    columns, value_labels, missing, formats = {}, {}, {}, {}
    unlabelled, infinite = [], []
    for j, (name, variable) in enumerate(table.variables.items()):
        key, column = f"v{j}_", table.data[name]
        letters = {value: value[1:] for value in special_values(variable, column)}
        if letters:
            column, missing[key] = _lettered(column, letters), list(letters.values())
        elif column.dtype != "str" and (too_large := column.abs() > _STATA_LARGEST).any():
            column = column.mask(too_large)
            infinite.append(name)
        columns[key], formats[key] = column, variable.format
        value_labels[key] = {
            letters[code] if isinstance(code, str) else int(code): label
            for code, label in variable.value_labels.items()
            if code in letters
            or (not isinstance(code, str) and code % 1 == 0 and abs(code) < _STATA_LARGEST_LABELLED)
        }
        has_missing_texts = column.dtype == "str" and variable.missing_values
        if has_missing_texts or len(value_labels[key]) < len(variable.value_labels):
            unlabelled.append(name)
    label = cut_bytes(table.origin.label[: STATA.label_size], _READSTAT_FILE_LABEL_BYTES)
    _write(
        pyreadstat.write_dta,
        pd.DataFrame(columns, copy=False),
        path,
        version=14,
        file_label=label,
        column_labels=[each.label for each in table.variables.values()],
        variable_value_labels=value_labels,
        missing_user_values=missing,
        variable_format=formats,
    )
    set_stata_names(path, list(table.variables))
    notes = time_notes + code_notes + name_notes
    lost = "Stata labels only whole numbers: other codes in {} lose their labels."
    notes += note_on("labels-lost", lost, unlabelled)
    notes += note_on("infinite", "Stata has no infinite numbers, so those in {} are blank.", infinite)
    is_cut = label != table.origin.label
    return notes + [Note("labels-cut", "The file's label was cut to Stata's length.")] * is_cut


def _write(write: Callable[..., None], data: pd.DataFrame, path: Path, **options: Any) -> None:
    try:
        write(data, path, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        # pyreadstat does not say when the disk is at fault. If it is, this raises the true cause.
        with path.open("ab") as file:
            file.write(bytes(2**16))
        raise InputError(f"Cannot write {path.name}: {error}. Write .csv or .parquet.") from error


def _storable(table: DataTable, program: Program) -> tuple[DataTable, list[Note]]:
    """The table in floats and texts, which is all that these programs hold, with their own formats."""
    source, columns, variables = table.origin.program, {}, {}
    leaping, wrapped = [], []
    for name, variable in table.variables.items():
        checkpoint()
        column, format = table.data[name], variable.format if source == program else ""
        is_lettered = bool(special_values(variable, column)) and column.dtype == object
        # Numbers among letters are converted once each.
        cells, values = pd.factorize(column) if is_lettered else (None, None)
        plain = _plain(column) if values is None else pd.to_numeric(pd.Series(values), "coerce").astype(float)
        clock, times = clock_of(source, variable.format), None
        if plain.dtype.kind in "mM":
            times = as_seconds(plain)
        elif clock and plain.dtype.kind == "f" and not format:
            times = clock.seconds(plain.to_numpy()), clock.kind
            leaping += [name] * ("tC" in variable.format)
        if times:
            seconds, kind = times
            format = FORMATS[program][kind]
            target = clock_of(program, format)
            assert target is not None
            plain = pd.Series(target.numbers(seconds), plain.index)
            if program == "Stata" and kind == "duration" and np.any((seconds < 0) | (seconds >= 86_400)):
                format = _number_format(program, replace(variable, format=""), plain)
                wrapped.append(name)
        elif plain.dtype.kind == "f" and not format:
            format = _number_format(program, variable, plain)
        if values is not None:
            converted = np.where(plain.isna(), values.to_numpy(object), plain.to_numpy(object))
            plain = pd.Series(np.append(converted, np.nan)[cells], dtype=object)
        columns[name] = plain
        variables[name] = replace(variable, format=format, width=variable.width if source == program else 0)
    late = "Times in {} count leap seconds, which makes them up to 27 seconds late here."
    notes = zones_lost(table, program) + note_on("leap-seconds", late, leaping)
    notes += note_on("durations", "Stata has no format for durations, so {} counts milliseconds.", wrapped)
    return replace(table, data=pd.DataFrame(columns, copy=False), variables=variables), notes


def _plain(column: pd.Series) -> pd.Series:
    """A column as floats, as NumPy's dates or durations, or else as texts."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        is_text = column.cat.categories.dtype == "str"
        column = column.astype("str" if is_text else object)
    column = uniform(column)
    kind, stored = column.dtype.kind, getattr(column.dtype, "pyarrow_dtype", pa.string())
    if kind == "M":
        return (column.dt.tz_localize(None) if is_zoned(column) else column).astype("M8[us]")
    if kind == "m":
        return column.astype("m8[us]")
    if pa.types.is_time(stored):
        return pd.to_timedelta(as_text(column))
    if kind in "fiub" or pa.types.is_null(stored) or (pa.types.is_decimal(stored) and stored.precision <= 15):
        numbers = pd.Series(column.to_numpy(dtype=float, na_value=np.nan), column.index, copy=False)
        if kind not in "iu" or not (numbers.abs() >= _MOST_EXACT).any():
            return numbers
    texts = column.astype("str") if pd.api.types.is_string_dtype(column) else as_text(column)
    return texts.fillna("").str.replace("\0", "")


def _number_format(program: Program, variable: Variable, numbers: pd.Series) -> str:
    """A format that is wide enough. The programs' own would show a long id as 1.14e+11."""
    n_decimals = decimals(variable, numbers)
    if n_decimals is None and program == "Stata":
        return ""
    n_decimals = _MOST_SHOWN_DECIMALS if n_decimals is None else n_decimals
    largest = np.abs(numbers.to_numpy()[np.isfinite(numbers)]).max(initial=0)
    width = min(max(len(f"-{largest:.{n_decimals}f}"), 8), 40)
    return f"F{width}.{n_decimals}" if program == "SPSS" else f"%{width}.{n_decimals}f"


def _spss_texts(column: pd.Series, variable: Variable) -> tuple[pd.Series, bool]:
    """The texts within SPSS's limit, and whether any was cut."""
    texts = column
    if column.str.len().max() > _SPSS_TEXT_BYTES // 4:
        texts = column.map(lambda text: cut_bytes(text, _SPSS_TEXT_BYTES))
    is_cut = texts is not column and not texts.equals(column)
    # pyreadstat makes a variable as wide as its longest text, and SPSS joins no files whose widths differ.
    stated = _SPSS_TEXT_FORMAT.fullmatch(variable.format)
    codes = [str(code).encode() for code in (*variable.value_labels, *variable.missing_values)]
    width = max(int(stated[1]) if stated else 0, *map(len, codes), 0)
    texts = texts.copy()
    texts.iloc[0] += " " * (width - len(texts.iloc[0].encode()))
    return texts, is_cut


def _lines(note: str) -> list[str]:
    lines = []
    while note:
        lines.append(cut_bytes(note, _SPSS_NOTE_BYTES))
        note = note[len(lines[-1]) :]
    return lines or [""]


def _lettered(column: pd.Series, letters: Mapping[str, str]) -> pd.Categorical:
    """Floats and letters. pyreadstat judges a plain column by its first cells, which may be letters."""
    cells, values = pd.factorize(column)
    found = [letters[value] if isinstance(value, str) else float(value) for value in values]
    categories = pd.Index(list(dict.fromkeys([0.0, *found])), dtype=object)
    return pd.Categorical.from_codes(np.append(categories.get_indexer(found), -1)[cells], categories)
