"""A report as JSON."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordim.core.summary import flattened
from ordim.report.content import Report


def as_json(facts: Mapping[str, Any], report: Report) -> str:
    """The facts, and under "report" all that the page shows. A missing or infinite number is null."""
    return json.dumps(_plain({**facts, "report": report}), ensure_ascii=False, allow_nan=False)


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        return _plain(value.tolist())
    if isinstance(value, pd.DataFrame):
        flat = flattened(value)
        return {"columns": list(flat.columns), "rows": _plain(flat.to_numpy(dtype=object))}
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(each) for each in value]
    if is_dataclass(value):
        parts = {part.name: _plain(getattr(value, part.name)) for part in fields(value) if part.repr}
        return {"type": type(value).__name__.lower(), **parts}
    return None if value is pd.NA else str(value)
