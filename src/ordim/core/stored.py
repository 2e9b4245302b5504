"""How a frozen result states what a model file holds of it."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

Record = TypeVar("Record", bound=type)

RECORDS: dict[str, type] = {}
"""The only classes that a file can name beside the estimators. Each enters as its module is imported."""


@dataclass_transform(frozen_default=True, eq_default=False)
def record(name: str) -> Callable[[Record], Record]:
    """Make a frozen dataclass that a model file holds, under `name` whatever the class is called.

    Its fields are the stored state: numbers, text, arrays of numbers, tuples and dicts of those, and
    other records. They are public and part of the format, which `tests/store/format.json` pins.
    """

    def register(kind: Any) -> Any:
        RECORDS[name] = dataclass(frozen=True, eq=False)(kind)
        return kind

    return register


def unsaved(default: Any = None) -> Any:
    """Declare a field that no file holds, and that a loaded record has at its default."""
    return field(default_factory=lambda: default, metadata={"saved": False})


def saved_fields(kind: type) -> list[str]:
    return [each.name for each in fields(kind) if each.metadata.get("saved", True)]
