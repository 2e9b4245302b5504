"""Writing SPSS and Stata files, within those programs' limits on names, labels and texts."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from ordim.core.errors import InputError
from ordim.core.text import counted, listed
from ordim.survey.cells import plain_name, tidy
from ordim.survey.special_values import special_values, with_lettered_missing, with_numeric_missing
from ordim.survey.table import Table, Variable

_SPSS_NAME = re.compile(r"(?!(?i:all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with)$)[^\W\d_][\w.@#$]*(?<!\.)")
_STATA_NAME = re.compile(
    r"(?!(?:_all|_b|_coef|_cons|_n|_N|_pi|_pred|_rc|_skip|byte|double|float|if|in|int|long|str\d*|strL|using|with)$)"
    r"[A-Za-z_][A-Za-z0-9_]*"
)
_SPSS_NAME_BYTES, _SPSS_LABEL_BYTES, _SPSS_VALUE_LABEL_BYTES, _SPSS_TEXT_BYTES = 64, 255, 120, 32_767
_STATA_NAME_BYTES, _STATA_LABEL_CHARACTERS = 32, 80
_GRID_LABEL = re.compile(r"(.+?)( \[(?=.*\]$)| - )(.+)")
_MOST_EXACT = 2**53


def write_spss(table: Table, path: Path) -> list[str]:
    table, notes = _renamed(with_numeric_missing(table), _SPSS_NAME, _SPSS_NAME_BYTES, "SPSS")
    data = pd.DataFrame({name: _plain(column) for name, column in table.data.items()}, copy=False)
    texts = [name for name in data if data[name].dtype == "str"]
    if long := [name for name in texts if data[name].str.len().max() > _SPSS_TEXT_BYTES // 4]:
        cut = {name: data[name].map(lambda text: _cut(text, _SPSS_TEXT_BYTES)) for name in long}
        if changed := [name for name in long if not cut[name].equals(data[name])]:
            notes.append(f"Texts in {listed(changed)} were cut to SPSS's {_SPSS_TEXT_BYTES:,} bytes.")
        data = data.assign(**cut)
    variables = table.variables
    _write(
        pyreadstat.write_sav,
        data,
        path,
        row_compress=True,
        column_labels={name: _fitted(each.label, _SPSS_LABEL_BYTES) for name, each in variables.items()},
        variable_value_labels={
            name: {code: _cut(label, _SPSS_VALUE_LABEL_BYTES) for code, label in each.value_labels.items()}
            for name, each in variables.items()
            if each.value_labels
        },
        missing_ranges={
            name: [*({"lo": low, "hi": high} for low, high in each.missing_ranges), *each.missing_values]
            for name, each in variables.items()
            if each.missing_ranges or each.missing_values
        },
        variable_measure={name: each.measure for name, each in variables.items() if each.measure},
    )
    return notes


def write_stata(table: Table, path: Path) -> list[str]:
    table, notes = _renamed(with_lettered_missing(table), _STATA_NAME, _STATA_NAME_BYTES, "Stata")
    columns, value_labels, missing = {}, {}, {}
    for name, variable in table.variables.items():
        letters = {value: value[1:] for value in special_values(variable, table.data[name])}
        if letters:
            columns[name], missing[name] = (
                _lettered(table.data[name], letters),
                list(letters.values()),
            )
        else:
            columns[name] = _plain(table.data[name])
        # Stata labels only whole numbers.
        if labels := {
            letters[code] if isinstance(code, str) else int(code): label
            for code, label in variable.value_labels.items()
            if code in letters or (not isinstance(code, str) and code % 1 == 0 and abs(code) < 2**31 - 28)
        }:
            value_labels[name] = labels
    _write(
        pyreadstat.write_dta,
        pd.DataFrame(columns, copy=False),
        path,
        version=14,
        column_labels={
            name: _fitted(each.label, _STATA_LABEL_CHARACTERS) for name, each in table.variables.items()
        },
        variable_value_labels=value_labels,
        missing_user_values=missing,
    )
    return notes


def _lettered(column: pd.Series, letters: Mapping[str, str]) -> pd.Categorical:
    """Floats and letters. pyreadstat judges a plain column by its first cells, which may be letters."""
    cells, values = pd.factorize(column)
    found = [letters[value] if isinstance(value, str) else float(value) for value in values]
    categories = pd.Index(list(dict.fromkeys([0.0, *found])), dtype=object)
    return pd.Categorical.from_codes(np.append(categories.get_indexer(found), -1)[cells], categories)


def _write(write: Callable[..., None], data: pd.DataFrame, path: Path, **options: Any) -> None:
    try:
        write(data, path, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"Cannot write {path.name}: {error}. Write .csv or .parquet.") from error


def _plain(column: pd.Series) -> pd.Series:
    """A column of floats, dates or texts, which is all that these formats hold."""
    values = (
        column.astype(object).infer_objects() if isinstance(column.dtype, pd.CategoricalDtype) else column
    )
    if values.dtype.kind == "f" or (
        values.dtype.kind in "iub" and not (values.astype(float).abs() > _MOST_EXACT).any()
    ):
        return values.astype(float)
    if values.dtype.kind == "M":
        return values.dt.tz_localize(None)
    if pd.api.types.infer_dtype(values) in ("date", "time", "datetime"):
        return values
    if pd.api.types.infer_dtype(values) in (
        "empty",
        "floating",
        "integer-na",
        "mixed-integer-float",
        "boolean",
    ):
        return values.astype(float)
    return values.astype("str").fillna("").str.replace("\0", "")


def _cut(text: str, n_bytes: int) -> str:
    return text.encode()[:n_bytes].decode(errors="ignore")


def _fitted(label: str, n_bytes: int) -> str:
    """A label that is short enough. In a grid the stem gives way first, as the row tells items apart."""
    if len(label.encode()) <= n_bytes:
        return label
    grid = _GRID_LABEL.fullmatch(tidy(label))
    if grid is None:
        return _cut(tidy(label), n_bytes)
    stem, opening, row = grid.groups()
    closing = "]" if opening == " [" else ""
    return (
        _cut(_cut(stem, n_bytes // 3) + opening + row.removesuffix(closing), n_bytes - len(closing)) + closing
    )


def _renamed(table: Table, valid: re.Pattern[str], n_bytes: int, program: str) -> tuple[Table, list[str]]:
    """The table with names that the program accepts. A changed name is kept in the column's label."""
    kept: dict[str, str] = {}
    for name in table.variables:
        if valid.fullmatch(name) and len(name.encode()) <= n_bytes:
            kept.setdefault(name.casefold(), name)
    taken = set(kept)
    variables: dict[str, Variable] = {}
    for old, variable in table.variables.items():
        name = old if kept.get(old.casefold()) == old else _new_name(old, valid, n_bytes, taken)
        taken.add(name.casefold())
        variables[name] = replace(variable, name=name, label=variable.label or (old if name != old else ""))
    return replace(table, data=table.data.set_axis(list(variables), axis=1), variables=variables), _changes(
        table.variables, variables, program
    )


def _new_name(old: str, valid: re.Pattern[str], n_bytes: int, taken: set[str]) -> str:
    stem = plain_name(old)
    stem = stem if valid.fullmatch(stem) else f"v_{stem}".rstrip("_")
    suffixes = ("" if k == 1 else f"_{k}" for k in count(1))
    candidates = (stem[: n_bytes - len(suffix)].rstrip("_") + suffix for suffix in suffixes)
    return next(name for name in candidates if name.casefold() not in taken)


def _changes(old: Mapping[str, Variable], new: Mapping[str, Variable], program: str) -> list[str]:
    changed = [after for before, after in zip(old, new, strict=True) if before != after]
    if not changed:
        return []
    return [f"{program} does not accept {counted(len(changed), 'column name')}, now {listed(changed, 4)}."]
