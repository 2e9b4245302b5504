"""Tables that are already in memory: pandas, Polars and Arrow frames, and arrays."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ordim.core.errors import InputError
from ordim.core.text import listed


def as_frame(data: Any) -> pd.DataFrame:
    """A pandas frame from a pandas or Polars frame or an array. An array's items are x0, x1, …"""
    if hasattr(type(data), "toarray"):
        raise TypeError(
            "Sparse input is not supported: 0 is an answer. Pass a dense array, with NaN for blanks."
        )
    if not isinstance(data, pd.DataFrame) and hasattr(data, "to_pandas"):
        data = _with_long_integers(data.to_pandas(), data)
    if not isinstance(data, pd.DataFrame):
        array = data if np.ma.isMaskedArray(data) else np.asarray(data)
        if array.ndim != 2:
            raise InputError(
                f"Expected a table of respondents by items, and got {array.ndim} dimensions. "
                "Reshape your data: one respondent is array.reshape(1, -1)."
            )
        data = pd.DataFrame(array, columns=[f"x{j}" for j in range(array.shape[1])], copy=False)
    if 0 in data.shape:
        kind = "feature(s)" if len(data) else "sample(s)"
        raise InputError(
            f"The table is empty: 0 {kind} (shape={data.shape}) while a minimum of 1 is required."
        )
    repeated = [name for name, times in Counter(map(str, data.columns)).items() if times > 1]
    if repeated:
        raise InputError(f"More than one column is named {listed(repeated)}. Give each item its own name.")
    return data


def arrow_frame(table: Any) -> pd.DataFrame:
    """An Arrow table as a pandas frame, in which long whole numbers keep all their digits. Uses it up."""
    gappy = [
        name for name in table.column_names if table[name].null_count and "int64" in str(table[name].type)
    ]
    kept = table.select(gappy)
    return _with_long_integers(table.to_pandas(split_blocks=True, self_destruct=True), kept, gappy)


def _with_long_integers(frame: pd.DataFrame, source: Any, names: Sequence[str] | None = None) -> pd.DataFrame:
    """A blank turns a column of integers into floats, which would round an id above 2⁵³."""
    for name, dtype in frame.dtypes.items():
        if dtype.kind == "f" and (names is None or name in names) and frame[name].abs().max() >= 2**53:
            column = source[name]
            cells = column.to_list() if hasattr(column, "to_list") else column.to_pylist()
            if given := [cell for cell in cells if isinstance(cell, int)]:
                frame[name] = pd.array(cells, "Int64" if min(given) < 0 else "UInt64")
    return frame
