"""The objects in an R file, as vectors with attributes.

rdata parses the file. Its own conversion to pandas is not used, since that drops the columns' labels.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from rdata.parser import CharFlags, RObject, RObjectType, parse_data

from ordim.core.errors import InputError
from ordim.survey.formats.contents import check_size

Text = str | bytes | None
"""A text is still bytes if the file does not mark its encoding, and None if it is NA."""

_NUMBERS = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL)


@dataclass(frozen=True, eq=False)
class Vector:
    """An R object. Nothing is converted until it is asked for, as a workspace may hold much else."""

    node: RObject

    @cached_property
    def attributes(self) -> dict[Text, "Vector"]:
        is_compact = self.node.info.type is RObjectType.ALTREP
        return dict(_pairs(self.node.value[2] if is_compact else self.node.attributes))

    @cached_property
    def values(self) -> Any:
        """An array of numbers, masked where integers are NA; a list of texts or of vectors; or None."""
        kind, value = self.node.info.type, self.node.value
        if kind is RObjectType.ALTREP:
            return _expanded(str(_symbol(value[0].value[0])), value[1])
        if kind is RObjectType.STR:
            return list(map(_text, value))
        if kind is RObjectType.VEC:
            return list(map(Vector, value))
        return value if kind in _NUMBERS else None

    @property
    def is_list(self) -> bool:
        return isinstance(self.values, list) and any(isinstance(each, Vector) for each in self.values[:1])

    def get(self, attribute: str) -> Any:
        """An attribute's values, which are none if it is absent."""
        values = self.attributes[attribute].values if attribute in self.attributes else None
        return [] if values is None else values


def parse(content: bytes) -> tuple[list[tuple[Text, Vector]], str | None]:
    """The objects by name, and the encoding of the R that saved them, if the file states it."""
    try:
        # Without an extension, rdata warns that it takes a file for RDS.
        parsed = parse_data(content, expand_altrep=False, extension=None if content[:2] == b"RD" else ".rds")
    except (NotImplementedError, RecursionError, ValueError) as error:
        raise InputError(
            f"it is damaged, or holds an R object that cannot be read ({error}). "
            "Save the data frame alone, with saveRDS."
        ) from error
    except (AssertionError, LookupError, OverflowError, TypeError, UnboundLocalError) as error:
        raise InputError("it is not a whole R file. Save it again.") from error
    # Only a workspace has names.
    return list(_pairs(parsed.object)) or [("", Vector(parsed.object))], parsed.extra.encoding


def _pairs(node: RObject | None) -> Iterator[tuple[Text, Vector]]:
    while node is not None and node.info.type is RObjectType.LIST:
        yield _symbol(node.tag) if node.tag else "", Vector(node.value[0])
        node = node.value[1]


def _symbol(node: RObject) -> Text:
    return _text((node.referenced_object or node).value)


def _text(node: RObject) -> Text:
    if node.value is None:
        return None
    if node.info.gp & CharFlags.LATIN1:  # R itself reads this mark as Windows-1252.
        return str(node.value, "cp1252", "backslashreplace")
    is_known = node.info.gp & CharFlags.UTF8 or node.value.isascii()
    return str(node.value, "utf-8", "backslashreplace") if is_known else bytes(node.value)


def _expanded(form: str, state: RObject) -> Any:
    """The values of a vector that R stored in a short form. rdata's expansion misreads 9:1 and NA."""
    if form in ("compact_intseq", "compact_realseq"):
        length, first, step = state.value
        check_size(int(length), 1)
        return (first + step * np.arange(int(length))).astype(np.int64)
    if form == "deferred_string":
        numbers = np.ma.masked_invalid(Vector(state.value[0]).values).tolist()
        return [None if each is None else f"{each:.15g}" for each in numbers]
    return Vector(state.value[0]).values if form.startswith("wrap_") else None
