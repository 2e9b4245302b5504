"""Reading SPSS, Stata and SAS files with their labels and missing codes."""

import io
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from ordim.core.errors import InputError
from ordim.core.memory import require_memory
from ordim.core.notes import Note
from ordim.survey.formats.clocks import clock_of
from ordim.survey.formats.contents import DataTable, Origin, Program, Variable, check_size, make_table
from ordim.survey.formats.decoding import decode_texts
from ordim.survey.formats.dictionaries import spss_weight, with_latin1_long_texts
from ordim.survey.formats.portable import open_portable

_UNICODE_STATA = (b"<stata_dta><header><release>118", b"<stata_dta><header><release>119")
_ENCODING_FAULTS = ("requested encoding", "character set")
_LOST_LETTERS = "Letters outside ASCII are lost in a portable file. To keep them, save it as .sav."
_FAULTS = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError, IndexError)
_XPORT_RECORD = 80
_BYTES_PER_CELL = 24
# In this encoding, pyreadstat hands over a text's bytes as they are.
_AS_BYTES = "latin1"


def read_spss(path: Path, encoding: str | None) -> DataTable:
    if path.suffix.lower() == ".por":
        return _read_portable(path)
    as_bytes = _AS_BYTES if encoding else None
    data, meta = _read(pyreadstat.read_sav, path, "SPSS", user_missing=True, encoding=as_bytes)
    notes = _decode(data, meta, encoding) if as_bytes else []
    numeric = dict(enumerate(name for name in data if meta.readstat_variable_types[name] != "string"))
    return _table(data, meta, "SPSS", notes, numeric.get(spss_weight(path), ""))


def _read_portable(path: Path) -> DataTable:
    content, missing, weight = open_portable(path.read_bytes())
    data, meta = _read(pyreadstat.read_por, content, "SPSS")
    notes = [] if content.isascii() else [Note("letters-lost", _LOST_LETTERS)]
    for name, ranges in zip(data, missing, strict=False):
        # PSPP writes "8 THRU HI" without its 8.
        if lost := [ends for ends in ranges if ends[0] == np.inf]:
            text = f"The file does not say where the missing range of {name} begins. Use a codebook."
            notes.append(Note("missing-range-lost", text))
        meta.missing_ranges[name] = [
            {"lo": _as_read(low, data[name]), "hi": _as_read(high, data[name])}
            for low, high in ranges
            if (low, high) not in lost
        ]
    return _table(data, meta, "SPSS", notes, weight)


def _as_read(code: float | str, column: pd.Series) -> float | str:
    """A code as the column has it. Two readings of a fraction in base 30 may differ in the last digit."""
    if isinstance(code, str) or not code % 1:
        return code
    return next(iter(column[np.isclose(column, code, rtol=1e-12, atol=0)]), code)


def read_sas(path: Path, encoding: str | None) -> DataTable:
    """A SAS data set, with the value labels of the catalogue of the same name or of formats.sas7bcat."""
    if path.suffix.lower() == ".xpt":
        # This format states neither its number of rows nor its encoding.
        if path.stat().st_size % _XPORT_RECORD:
            raise InputError("it is not a whole SAS file (its last record is cut off). Export it again.")
        data, meta = _read(pyreadstat.read_xport, path, "SAS", encoding=_AS_BYTES)
        return _table(data, meta, "SAS", _decode(data, meta, encoding))
    as_bytes = _AS_BYTES if encoding else None
    data, meta = _read(pyreadstat.read_sas7bdat, path, "SAS", user_missing=True, encoding=as_bytes)
    beside = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    if catalogue := next(filter(Path.is_file, beside), None):
        _, formats = _call(pyreadstat.read_sas7bcat, catalogue, "SAS catalogue", encoding=as_bytes)
        meta.value_labels = formats.value_labels
    return _table(data, meta, "SAS", _decode(data, meta, encoding) if as_bytes else [])


def read_stata(path: Path, encoding: str | None) -> DataTable:
    with path.open("rb") as file:
        start = file.read(64)
    if start.startswith(_UNICODE_STATA) and not encoding:
        return _table(*_read(pyreadstat.read_dta, path, "Stata", user_missing=True), "Stata", [])
    # Files from before Stata 14 name no encoding.
    try:
        source = with_latin1_long_texts(path.read_bytes()) if start.startswith(b"<stata_dta>") else path
    except (ValueError, OverflowError, struct.error) as error:
        raise InputError("it is not a whole Stata file (its parts are cut off). Export it again.") from error
    data, meta = _read(pyreadstat.read_dta, source, "Stata", user_missing=True, encoding=_AS_BYTES)
    return _table(data, meta, "Stata", _decode(data, meta, encoding))


def _call(
    read: Callable[..., Any], source: Path | bytes, program: str, **options: Any
) -> tuple[pd.DataFrame, Any]:
    try:
        return read(io.BytesIO(source) if isinstance(source, bytes) else source, **options)
    except _FAULTS as error:
        if isinstance(error, UnicodeError) or any(words in str(error) for words in _ENCODING_FAULTS):
            raise InputError(
                "some of its text is not in the encoding that it states. Name the encoding with `encoding`: "
                "utf-8 if only a few characters are at fault, or a code page such as cp1252."
            ) from error
        raise InputError(f"it is not a whole {program} file ({error}). Export it again.") from error


def _read(
    read: Callable[..., Any], source: Path | bytes, program: Program, **options: Any
) -> tuple[pd.DataFrame, Any]:
    _, meta = _call(read, source, program, metadataonly=True, **options)
    n_rows = max(meta.number_rows or 0, 0)
    check_size(n_rows, meta.number_columns)
    require_memory(_BYTES_PER_CELL * n_rows * meta.number_columns, "reading it", "Export fewer columns.")
    return _call(read, source, program, disable_datetime_conversion=True, **options)


def _table(data: pd.DataFrame, meta: Any, program: Program, notes: list[Note], weight: str = "") -> DataTable:
    variables, cells = [], {}
    for name in data.columns:
        labels = meta.value_labels.get(meta.variable_to_label.get(name), {})
        special = {letter: f".{letter.lower()}" for letter in meta.missing_user_values.get(name, [])}
        stored = meta.readstat_variable_types[name]
        if stored != "string":
            # A letter among a numeric column's codes is a special missing value.
            labels = {f".{k.lower()}" if isinstance(k, str) else float(k): text for k, text in labels.items()}
            if special:
                data[name] = data[name].astype(object).replace(special)
            elif data[name].dtype == object:  # Whole numbers with blanks.
                data[name] = data[name].astype(float)
            elif stored == "float":
                cells[name] = data[name].astype("float32")
        ranges = [(each["lo"], each["hi"]) for each in meta.missing_ranges.get(name, [])]
        variable = Variable(
            name,
            label=meta.column_names_to_labels.get(name) or "",
            value_labels=labels,
            missing_values=(*special.values(), *(low for low, high in ranges if low == high)),
            missing_ranges=tuple((low, high) for low, high in ranges if low != high),
            measure=meta.variable_measure.get(name, ""),
            format=meta.original_variable_types.get(name) or "",
            width=meta.variable_display_width.get(name) or 0,
        )
        if stored != "string" and (clock := clock_of(program, variable.format)):
            cells[name], numbers = data[name], pd.to_numeric(data[name], errors="coerce").astype(float)
            data[name] = clock.read(numbers.mask(variable.missing_among(numbers.to_numpy())))
        variables.append(variable)
    origin = Origin(
        program, cells, meta.file_label or "", tuple(meta.notes), weight, tuple(meta.mr_sets or ())
    )
    return make_table(data, variables, notes, origin)


def _decode(data: pd.DataFrame, meta: Any, encoding: str | None) -> list[Note]:
    """Decode, in place, the texts that were read as bytes, and give the notes on their encoding."""
    columns = [name for name in data if meta.readstat_variable_types[name] == "string"]
    # pyreadstat never recodes the names of multiple response sets.
    described = {key: value for key, value in vars(meta).items() if key != "mr_sets"}
    found = [text for name in columns for text in data[name].dropna().unique()]
    _with_texts(described, found.append)
    foreign = {text: text.encode(_AS_BYTES) for text in found if not text.isascii() and max(text) <= "\xff"}
    decoded, notes = decode_texts(foreign.values(), encoding)

    def true(text: str) -> str:
        return decoded[foreign[text]] if text in foreign else text

    if foreign:
        for name in columns:
            data[name] = data[name].map(true, na_action="ignore")
        data.columns = data.columns.map(true)
        vars(meta).update(_with_texts(described, true))
    return notes


def _with_texts(value: Any, change: Callable[[str], Any]) -> Any:
    """Nested dictionaries and lists, with `change` applied to every text."""
    if isinstance(value, dict):
        return {_with_texts(key, change): _with_texts(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
