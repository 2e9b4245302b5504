"""From an estimator to plain JSON and arrays of numbers, and back.

None, booleans, finite numbers, strings and lists stand for themselves. Anything else is an object with
one key, which names its kind.
"""

import io
import math
from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.format import read_array, write_array

from ordim.core.answers import Item
from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.core.stored import RECORDS, saved_fields
from ordim.estimator.reducer import Reducer
from ordim.methods import estimator_class, estimator_homes, estimator_name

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

    def named(values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: pack(values[name], members, name) for name in sorted(values)}

    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    match value:
        case float() if not math.isfinite(value):
            return {"float": repr(value)}
        case Note():
            return {"note": [value.code, str(value), value.severity]}
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray() if value.dtype.kind in _NUMERIC:
            name, content = f"arrays/{len(members)}.npy", io.BytesIO()
            write_array(content, value, allow_pickle=False)
            members[name] = content.getvalue()
            return {"array": name}
        case list() | range() | np.ndarray() | pd.Index():
            return each(value)
        case tuple():
            return {"tuple": each(value)}
        case Set():
            return {"set": each(sorted(value, key=repr))}
        case Mapping() | pd.Series():
            return {"dict": [each(pair) for pair in value.items()]}
    if stored := estimator_name(type(value)):
        # The fit has used up a generator, so keeping it would not let anybody repeat the fit.
        options = {k: None if isinstance(v, _RANDOM) else v for k, v in value.get_params(deep=False).items()}
        return {"estimator": [stored, named(options), named(_state(value))]}
    if stored := next((name for name, kind in RECORDS.items() if kind is type(value)), None):
        return {"record": [stored, named({name: getattr(value, name) for name in saved_fields(type(value))})]}
    raise InputError(f"Cannot save {place}: a model file holds data only, and no {type(value).__name__}.")


def _state(estimator: Reducer[Any]) -> dict[str, Any]:
    """Nothing for an unfitted estimator, which is how one is given to another as an option."""
    if not estimator.__sklearn_is_fitted__():
        return {}
    result = estimator.result_
    # A result that tells which items keep their values needs its items' categories as they are.
    if estimator.takes_measurements and not result.holds_answers and result.keeps_values is None:
        items = tuple(map(_without_measurements, result.labels.items))
        result = replace(result, labels=replace(result.labels, items=items))
    return {"coding": estimator.coding_, "result": result}


def _without_measurements(item: Item) -> Item:
    """The distinct values of a measurement are respondents' answers, so even steps stand in for them."""
    return item if item.is_rating else replace(item, values=np.linspace(item.low, item.high, _STAND_INS))


@dataclass(frozen=True)
class Unpacker:
    """Gives back what `pack` was given. Each array is taken out of `members`, so none is used twice."""

    members: dict[str, bytes]

    def __call__(self, data: Any) -> Any:
        if isinstance(data, list):
            return list(map(self, data))
        if not isinstance(data, dict):
            return data
        ((kind, content),) = data.items()
        if kind == "record":
            name, values = content
            return self.record(name, self._named(values))
        if kind != "estimator":
            return self.value(kind, self(content))
        name, options, state = content
        if name not in estimator_homes():
            raise UnknownNameError(f"the class {name!r}")
        # Importing the estimator registers the records of its result.
        built, options = estimator_class(name), self._named(options)
        _check_known(name, options.keys(), set(built.__dataclass_fields__))
        estimator = built(**options)
        if state:
            estimator.coding_, estimator.result_ = self.state(estimator, self._named(state))
        return estimator

    def state(self, estimator: Reducer[Any], values: dict[str, Any]) -> tuple[Any, Any]:
        """The estimator's coding and result."""
        _check_known(type(estimator).__name__, values.keys(), {"coding", "result"})
        return values["coding"], values["result"]

    def record(self, name: str, values: dict[str, Any]) -> Any:
        if name not in RECORDS:
            raise UnknownNameError(f"the class {name!r}")
        known = saved_fields(RECORDS[name])
        _check_known(name, values.keys(), set(known))
        if absent := [each for each in known if each not in values]:
            raise ValueError(f"its {name} has no {absent[0]}")
        return RECORDS[name](**values)

    def value(self, kind: str, content: Any) -> Any:
        makers: dict[str, Any] = {"float": float, "tuple": tuple, "set": set, "dict": dict}
        makers |= {"note": lambda parts: Note(*parts), "array": self._array}
        if kind not in makers:
            raise UnknownNameError(f"a value of the kind {kind!r}")
        return makers[kind](content)

    def _named(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self(value) for name, value in values.items()}

    def _array(self, name: str) -> np.ndarray:
        array = read_array(io.BytesIO(self.members.pop(name)), allow_pickle=False)
        if array.dtype.kind not in _NUMERIC:
            raise ValueError(f"an array holds {array.dtype}, and not numbers")
        return array.astype(array.dtype.newbyteorder("="), copy=False)


def _check_known(name: str, given: Set[str], known: Set[str]) -> None:
    if unknown := sorted(given - known):
        raise UnknownNameError(f"{unknown[0]!r} in {name}")
