"""How an estimator or a record states what a model file holds of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

State = Mapping[str, "Field"]


@dataclass(frozen=True)
class Field:
    """One stored attribute.

    Attributes
    ----------
    optional
        Whether a fit may leave the attribute unset.
    in_format_1
        For an attribute that format 1 lacks, the value under which such a model scores as it did.
    """

    attribute: str
    optional: bool = False
    in_format_1: Any = ...


def stored(*public: str | Field, **renamed: str | Field) -> State:
    """A class's `_stored`: its attributes, by the names that they have in a file.

    A public attribute is stored under its own name, less the last underscore. A private one is given
    as ``name_in_the_file="_attribute_"``, so that it can be renamed and old files still load.
    """

    def as_field(each: str | Field) -> Field:
        return Field(each) if isinstance(each, str) else each

    state = {field.attribute.removesuffix("_"): field for field in map(as_field, public)}
    return state | {name: as_field(each) for name, each in renamed.items()}


def state_of(kind: type) -> State:
    """What a class and its ancestors store."""
    return {
        name: field for each in kind.__mro__[::-1] for name, field in vars(each).get("_stored", {}).items()
    }
