"""From a fitted estimator to plain JSON and arrays of numbers, and back.

None, booleans, finite numbers, strings and lists stand for themselves. Anything else is an object with
one key, which names its kind.
"""

import inspect
import io
import math
from collections.abc import Mapping, Set
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.format import read_array, write_array

from ordim.core.answers import Item
from ordim.core.errors import InputError
from ordim.core.stored import state_of
from ordim.estimator import Reducer
from ordim.store.registry import ESTIMATORS, RECORDS, class_named, name_of
from ordim.store.upgrade import upgraded

_NUMERIC = "biuf"
_STAND_INS = 25
"""More values than a rating scale has, so that the item is still taken for a measurement."""
_RANDOM = np.random.Generator | np.random.RandomState | np.random.BitGenerator | np.random.SeedSequence


class UnknownNameError(LookupError):
    """The file names a class, an option or a kind of value that this release does not have."""


def pack(value: Any, members: dict[str, bytes], place: str) -> Any:
    """`value` as JSON data. Its arrays are added to `members`. `place` names it in a refusal."""

    def each(values: Any) -> list[Any]:
        return [pack(part, members, place) for part in values]

    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    match value:
        case float() if not math.isfinite(value):
            return {"float": repr(value)}
        case None | bool() | int() | float() | str():
            return value
        case list() | range():
            return each(value)
        case tuple():
            return {"tuple": each(value)}
        case Set():
            return {"set": each(sorted(value, key=repr))}
        case Mapping():
            return {"dict": [each(pair) for pair in value.items()]}
        case np.ndarray() if value.dtype.kind in _NUMERIC:
            name, content = f"arrays/{len(members)}.npy", io.BytesIO()
            write_array(content, value, allow_pickle=False)
            members[name] = content.getvalue()
            return {"array": name}
        case np.ndarray() if value.dtype.kind in "OUT":
            return {"objects": [list(value.shape), each(value.ravel())]}
        case pd.MultiIndex():
            return {"levels": [each(value.levels), each(value.codes), each(value.names)]}
        case pd.Index():
            return {"index": each([_cells(value), value.name])}
        case pd.Series():
            return {"series": each([_cells(value), value.index, value.name])}
        case pd.DataFrame():
            return {
                "frame": each([[_cells(column) for _, column in value.items()], value.index, value.columns])
            }
        case pd.Categorical():
            return {"categorical": each([value.codes, value.categories, bool(value.ordered)])}
        case pd.api.extensions.ExtensionArray():
            return {"column": [str(value.dtype), each(value.to_numpy(object, na_value=None))]}
    if value is pd.NA:
        return {"missing": []}
    if stored := name_of(type(value), ESTIMATORS):
        parts = _options(value), _fitted(value)
        return {"estimator": [stored, *(_pack_named(part, members) for part in parts)]}
    if stored := name_of(type(value), RECORDS):
        return {"record": [stored, _pack_named(_values(value), members, f"{place}.")]}
    raise InputError(f"Cannot save {place}: a model file holds data only, and no {type(value).__name__}.")


def _pack_named(values: Mapping[str, Any], members: dict[str, bytes], within: str = "") -> dict[str, Any]:
    return {name: pack(values[name], members, within + name) for name in sorted(values)}


def _cells(column: pd.Series | pd.Index) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _values(holder: Any) -> dict[str, Any]:
    """The state of an estimator or a record, by the names in the file."""
    return {
        name: getattr(holder, field.attribute)
        for name, field in state_of(type(holder)).items()
        if not field.optional or hasattr(holder, field.attribute)
    }


def _options(estimator: Reducer) -> dict[str, Any]:
    # The fit has used up a generator, so keeping it would not let anybody repeat the fit.
    options = estimator.get_params(deep=False)
    return {name: None if isinstance(value, _RANDOM) else value for name, value in options.items()}


def _fitted(estimator: Reducer) -> dict[str, Any]:
    """Nothing for an unfitted estimator, which is how one is given to another as an option."""
    if not estimator.__sklearn_is_fitted__():
        return {}
    values = _values(estimator)
    if estimator._takes_measurements and not estimator.holds_answers_:
        values["items"] = tuple(map(_without_measurements, estimator.items_))
    return values


def _without_measurements(item: Item) -> Item:
    """The distinct values of a measurement are respondents' answers, so even steps stand in for them."""
    return item if item.is_rating else replace(item, values=np.linspace(item.low, item.high, _STAND_INS))


def unpack(data: Any, members: dict[str, bytes], version: int) -> Any:
    """The value that `pack` was given. Each array is taken out of `members`, so none is used twice."""
    if isinstance(data, list):
        return [unpack(part, members, version) for part in data]
    if not isinstance(data, dict):
        return data
    ((kind, content),) = data.items()
    if kind in ("estimator", "record"):
        name, *parts = content
        named = [{key: unpack(value, members, version) for key, value in part.items()} for part in parts]
        return _estimator(name, version, *named) if kind == "estimator" else _record(name, version, *named)
    match kind, unpack(content, members, version):
        case "float", text:
            return float(text)
        case "missing", _:
            return pd.NA
        case "tuple", values:
            return tuple(values)
        case "set", values:
            return set(values)
        case "dict", pairs:
            return dict(pairs)
        case "array", name:
            return _array(members.pop(name))
        case "objects", [shape, values]:
            return np.fromiter(values, dtype=object).reshape(shape)
        case "levels", [levels, codes, names]:
            return pd.MultiIndex(levels, codes, names=names)
        case "index", [cells, name]:
            return pd.Index(cells, dtype=cells.dtype, name=name, tupleize_cols=False)
        case "series", [cells, index, name]:
            return pd.Series(cells, index, dtype=cells.dtype, name=name)
        case "frame", [columns, index, names]:
            by_position = {j: pd.Series(cells, dtype=cells.dtype) for j, cells in enumerate(columns)}
            return pd.DataFrame(by_position, range(len(index))).set_axis(index).set_axis(names, axis=1)
        case "categorical", [codes, categories, ordered]:
            return pd.Categorical.from_codes(codes, categories, ordered)
        case "column", [dtype, values]:
            return pd.array(values, dtype=dtype)
    raise UnknownNameError(f"a value of the kind {kind!r}")


def _array(content: bytes) -> np.ndarray:
    array = read_array(io.BytesIO(content), allow_pickle=False)
    if array.dtype.kind not in _NUMERIC:
        raise ValueError(f"an array holds {array.dtype}, and not numbers")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _known(name: str, homes: dict[str, str]) -> type:
    if name not in homes:
        raise UnknownNameError(f"the class {name!r}")
    return class_named(name, homes)


def _check_known(name: str, given: Set[str], known: Set[str]) -> None:
    if unknown := sorted(given - known):
        raise UnknownNameError(f"{unknown[0]!r} in {name}")


def _attributes(name: str, kind: type, version: int, values: dict[str, Any]) -> dict[str, Any]:
    """Stored values by their attributes, once they are known to be the whole state and no more."""
    state = state_of(kind)
    values = upgraded(version, values, state)
    _check_known(name, values.keys(), state.keys())
    if absent := [key for key, field in state.items() if key not in values and not field.optional]:
        raise ValueError(f"its {name} has no {absent[0]}")
    return {state[key].attribute: value for key, value in values.items()}


def _record(name: str, version: int, values: dict[str, Any]) -> Any:
    kind = _known(name, RECORDS)
    return kind(**_attributes(name, kind, version, values))


def _estimator(name: str, version: int, options: dict[str, Any], fitted: dict[str, Any]) -> Reducer:
    kind = _known(name, ESTIMATORS)
    _check_known(name, options.keys(), inspect.signature(kind).parameters.keys())
    estimator = kind(**options)
    if fitted:
        vars(estimator).update(_attributes(name, kind, version, fitted))
    return estimator
