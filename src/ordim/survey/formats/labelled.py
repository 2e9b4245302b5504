"""Reading SPSS, Stata and SAS files with their labels and missing codes."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from ordim.core.errors import InputError
from ordim.core.memory import require_memory
from ordim.survey.formats.clocks import Clock, clock_of
from ordim.survey.formats.contents import Origin, Program, Table, Variable, check_size, make_table
from ordim.survey.formats.decoding import decode
from ordim.survey.formats.dictionaries import spss_weight

Labels = Mapping[str, Mapping[Any, str]]

_UNICODE_STATA = (b"<stata_dta><header><release>118", b"<stata_dta><header><release>119")
_BETWEEN_TEXTS = "\n<+|+>\n"
_XPORT_RECORD = 80
_BYTES_PER_CELL = 24


def read_spss(path: Path, encoding: str | None) -> Table:
    if path.suffix.lower() == ".por":
        return _read(pyreadstat.read_por, path, "SPSS")
    return _read(pyreadstat.read_sav, path, "SPSS", user_missing=True, encoding=encoding)


def read_sas(path: Path, encoding: str | None) -> Table:
    """A SAS data set, with the value labels of the catalogue of the same name or of formats.sas7bcat."""
    if path.suffix.lower() == ".xpt":
        # This format does not state its number of rows.
        if path.stat().st_size % _XPORT_RECORD:
            raise InputError("it is not a whole SAS file (its last record is cut off). Export it again.")
        return _read(pyreadstat.read_xport, path, "SAS", encoding=encoding)
    beside = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    catalogue = next(filter(Path.is_file, beside), None)
    formats = {}
    if catalogue is not None:
        formats = _call(pyreadstat.read_sas7bcat, catalogue, "SAS catalogue", encoding=encoding)[
            1
        ].value_labels
    return _read(pyreadstat.read_sas7bdat, path, "SAS", formats, user_missing=True, encoding=encoding)


def read_stata(path: Path, encoding: str | None) -> Table:
    with path.open("rb") as file:
        if file.read(64).startswith(_UNICODE_STATA):
            return _read(pyreadstat.read_dta, path, "Stata", user_missing=True, encoding=encoding)
    # Older files name no encoding. Latin-1 hands over their bytes as they are.
    table = _read(pyreadstat.read_dta, path, "Stata", user_missing=True, encoding="latin1")
    return _decoded(table, encoding)


def _call(read: Callable[..., Any], path: Path, program: str, **options: Any) -> tuple[pd.DataFrame, Any]:
    try:
        return read(path, **options)
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
        IndexError,
    ) as error:
        raise InputError(f"it is not a whole {program} file ({error}). Export it again.") from error


def _read(
    read: Callable[..., Any], path: Path, program: Program, formats: Labels | None = None, **options: Any
) -> Table:
    """A file's table. `formats` holds sets of value labels by name, where the file itself has none."""
    _, meta = _call(read, path, program, metadataonly=True, **options)
    n_rows = max(meta.number_rows or 0, 0)
    check_size(n_rows, meta.number_columns)
    require_memory(_BYTES_PER_CELL * n_rows * meta.number_columns, "reading it", "Export fewer columns.")
    data, meta = _call(read, path, program, disable_datetime_conversion=True, **options)
    label_sets = formats or meta.value_labels
    variables, cells = [], {}
    for name in data.columns:
        labels = label_sets.get(meta.variable_to_label.get(name), {})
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
            cells[name], data[name] = data[name], _dates(data[name], variable, clock)
        variables.append(variable)
    numeric = [name for name in data.columns if meta.readstat_variable_types[name] != "string"]
    weight = spss_weight(path) if read is pyreadstat.read_sav else None
    origin = Origin(
        program,
        cells,
        label=meta.file_label or "",
        notes=tuple(meta.notes),
        weight="" if weight is None or weight >= len(numeric) else numeric[weight],
        response_sets=tuple(meta.mr_sets or ()),
    )
    return make_table(data, variables, origin=origin)


def _dates(column: pd.Series, variable: Variable, clock: Clock) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    is_missing = numbers.isin([code for code in variable.missing_values if not isinstance(code, str)])
    for low, high in variable.missing_ranges:
        is_missing |= numbers.between(low, high)
    return clock.read(numbers.mask(is_missing))


def _decoded(table: Table, encoding: str | None) -> Table:
    """A table that was read as Latin-1, in its true encoding."""
    columns = [name for name in table.data if table.data[name].dtype == "str"]
    texts = [text for each in table.variables.values() for text in (each.label, *each.value_labels.values())]
    texts += [text for name in columns for text in table.data[name].dropna().unique()]
    texts += [table.origin.label, *table.origin.notes]
    foreign = sorted({text for text in texts if not text.isascii()})
    if not foreign:
        return table
    decoded, notes = decode(_BETWEEN_TEXTS.join(foreign).encode("latin1"), encoding)
    true = dict(zip(foreign, decoded.split(_BETWEEN_TEXTS), strict=True))
    variables = {
        name: replace(
            each,
            label=true.get(each.label, each.label),
            value_labels={code: true.get(label, label) for code, label in each.value_labels.items()},
        )
        for name, each in table.variables.items()
    }
    label, *documents = (true.get(text, text) for text in (table.origin.label, *table.origin.notes))
    origin = replace(table.origin, label=label, notes=tuple(documents))
    return Table(table.data.replace(dict.fromkeys(columns, true)), variables, tuple(notes), origin)
