"""One vector of an R table as a pandas column, with what its attributes say of it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ordim.survey.formats.clocks import Clock
from ordim.survey.formats.contents import Variable
from ordim.survey.formats.r_objects import Text, Vector

Decode = Callable[[Text], Any]

_DAY = 86_400
_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": _DAY, "weeks": 7 * _DAY}


def r_column(vector: Vector, decode: Decode) -> pd.Series | None:
    """The column, or None if its cells are no numbers or texts. A matrix's columns follow one another."""
    values, classes = vector.values, vector.get("class")
    if values is None or "POSIXlt" in classes:
        return None
    if vector.is_list:
        cells = [_joined(cell, decode) for cell in values]
        return pd.Series(cells, dtype="str") if any(cells) else None
    if isinstance(values, list):
        return pd.Series(list(map(decode, values)), dtype="str")
    if "factor" in classes:
        return _factor(vector, decode)
    if "integer64" in classes:
        whole = values.view(np.int64)
        return pd.Series(pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min))
    if clock := _clock(vector):
        return _in_zone(clock.read(pd.Series(np.ma.filled(values.astype(float), np.nan))), vector)
    if values.dtype == bool and np.ma.is_masked(values):
        return pd.Series(pd.arrays.BooleanArray(values.data, values.mask))
    return _numbers(values)


def r_variable(name: str, vector: Vector, decode: Decode) -> Variable:
    """The attributes are those of haven and labelled, and the `value.labels` of foreign."""
    labels = vector.attributes.get("labels") or vector.attributes.get("value.labels")
    texts = list(map(decode, labels.get("names"))) if labels and "factor" not in vector.get("class") else []
    span = _codes(vector.attributes.get("na_range"), decode)
    return Variable(
        name,
        label=next((decode(text) for text in vector.get("label") if isinstance(text, str | bytes)), ""),
        value_labels={
            code: text
            for code, text in zip(_codes(labels, decode), texts, strict=False)
            if text and pd.notna(code)
        },
        missing_values=tuple(filter(pd.notna, _codes(vector.attributes.get("na_values"), decode))),
        missing_ranges=((span[0], span[1]),) if len(span) == 2 else (),
    )


def _codes(vector: Vector | None, decode: Decode) -> list[Any]:
    if vector is None or vector.values is None or vector.is_list:
        return []
    if isinstance(vector.values, list):
        return list(map(decode, vector.values))
    return [code if isinstance(code, str) else float(code) for code in _numbers(vector.values)]


def _numbers(values: Any) -> pd.Series:
    """Numbers, among which haven's tagged NAs are .a to .z, as in a Stata file."""
    if values.dtype.kind != "f":
        if np.ma.is_masked(values):
            return pd.Series(values.astype(float).filled(np.nan))
        return pd.Series(np.asarray(values, bool if values.dtype == bool else np.int64))
    # R's NA is a signalling NaN, on which NumPy's arithmetic would warn.
    is_na = np.isnan(values)
    column = pd.Series(np.where(is_na, np.nan, values))
    tags = np.where(is_na, values.view(np.int64) >> 32 & 0xFF, 0)
    if tags.any():
        column = column.astype(object)
        column[tags > 0] = [f".{chr(tag).lower()}" for tag in tags[tags > 0]]
    return column


def _factor(vector: Vector, decode: Decode) -> pd.Series:
    # A level may be NA, or repeat another.
    places, levels = pd.factorize(pd.Index(list(map(decode, vector.get("levels"))), dtype="str"))
    codes = np.append(-1, places)[np.ma.filled(vector.values, 0)]
    return pd.Series(pd.Categorical.from_codes(codes, levels, ordered="ordered" in vector.get("class")))


def _clock(vector: Vector) -> Clock | None:
    classes = vector.get("class")
    if "difftime" in classes:
        return Clock("duration", unit=_SECONDS[vector.get("units")[0]])
    return (
        Clock("date", unit=_DAY) if "Date" in classes else Clock("datetime") if "POSIXct" in classes else None
    )


def _in_zone(times: pd.Series, vector: Vector) -> pd.Series:
    """Times as the clock showed them in their zone. They stay in UTC if the file names none that is known."""
    zone = next(iter(vector.get("tzone")), "")
    try:
        return times.dt.tz_localize("UTC").dt.tz_convert(zone).dt.tz_localize(None) if zone else times
    except (KeyError, ValueError, TypeError, AttributeError):
        return times


def _joined(cell: Vector, decode: Decode) -> str | None:
    """A cell of a list column as text, such as the boxes that somebody ticked."""
    parts = None if cell.is_list else r_column(cell, decode)
    if parts is None:
        return None
    return (
        "; ".join(f"{each:.15g}" if isinstance(each, float) else str(each) for each in parts.dropna()) or None
    )
