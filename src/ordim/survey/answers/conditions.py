"""Conditions on respondents, such as ``age >= 30 and country in (DE, AT)``. Nothing is evaluated as code."""

import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ordim.core.arrays import Bools
from ordim.core.errors import InputError
from ordim.core.text import listed
from ordim.survey.batteries.layout import Layout
from ordim.survey.columns.describing import Column
from ordim.survey.columns.recoding import answer_places, measurements
from ordim.survey.columns.scale import Answer, as_answer
from ordim.survey.formats.contents import DataTable, distinct_cells
from ordim.survey.table.selection import Finder
from ordim.survey.words.cells import BLANKS, as_number, spelling

_TOKEN = re.compile(
    r"""\s*("[^"]*"|'[^']*'|`[^`]*`|[<>=!~]=|<>|&&?|\|\|?|[<>=(),\[\]]|[^\s<>=!~&|(),\[\]]+|\S)"""
)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SYNONYMS = {"==": "=", "<>": "!=", "~=": "!=", "[": "(", "]": ")"}
_SYNONYMS |= {"&": "and", "&&": "and", "|": "or", "||": "or"}
_COMPARISONS = {"=", "!=", "in", "not", "is", *_ORDERS}
_DEEPEST = 50

Truth = tuple[Bools, Bools]
"""The rows for which a condition holds, and those for which it fails. A missing value is in neither."""


class Condition:
    """The `rows` that meet a condition, and the columns that it has `tested`."""

    def __init__(self, condition: str, table: DataTable, layout: Layout) -> None:
        self._condition, self._table, self._layout = condition, table, layout
        self._finder = Finder(table.variables)
        self._tokens = list(_TOKEN.finditer(condition))
        self.tested: dict[str, None] = {}
        if sum(self._meaning(token) in ("(", "not") for token in self._tokens) > _DEEPEST:
            raise InputError(f"The condition has more than {_DEEPEST} brackets. Write it more simply.")
        self.rows, _ = self._either()
        if self._tokens:
            raise self._expected("'and', 'or' or the end")

    def _either(self) -> Truth:
        holds, fails = self._both()
        while self._take("or"):
            also_holds, also_fails = self._both()
            holds, fails = holds | also_holds, fails & also_fails
        return holds, fails

    def _both(self) -> Truth:
        holds, fails = self._single()
        while self._take("and"):
            also_holds, also_fails = self._single()
            holds, fails = holds & also_holds, fails | also_fails
        return holds, fails

    def _single(self) -> Truth:
        if self._take("not"):
            return self._single()[::-1]
        if self._take("("):
            truth = self._either()
            self._need(")")
            return truth
        column = self._layout.as_covariate(self._finder.one(self._text("a column's name", _COMPARISONS)))
        self.tested[column.name] = None
        if self._take("is"):
            negated = self._take("not")
            self._need("missing")
            given = np.logical_or(*self._among(column, []))
            return (given, ~given) if negated else (~given, given)
        for sign, compare in _ORDERS.items():
            if self._take(sign):
                return self._ordered(column, compare, self._value())
        negated = self._take("!=") or self._take("not")
        if self._take("in"):
            self._need("(")
            values = [self._text("a value", {",", ")"})]
            while self._take(","):
                values.append(self._text("a value", {",", ")"}))
            self._need(")")
        elif negated or self._take("="):
            values = [self._value()]
        else:
            raise self._expected("a comparison such as =, !=, <, >= or in")
        among, apart = self._among(column, values)
        return (apart, among) if negated else (among, apart)

    def _among(self, column: Column, wanted: list[str]) -> Truth:
        """Compare with codes or labels. A word that the column nowhere has is refused as a likely slip."""
        cells, values = distinct_cells(self._table.data[column.name])
        answers = [as_answer(value, column.variable) for value in values]
        equal = np.zeros(len(values) + 1, dtype=bool)
        for text in wanted:
            found = [_is(answer, text) for answer in answers]
            is_number = as_number(text) is not None and any(answer.code is not None for answer in answers)
            if not (any(found) or is_number or any(_is(answer, text) for answer in column.scale.answers)):
                has = listed(repr(text[:40]) for text in sorted({answer.text for answer in answers}))
                raise InputError(f"{column.name} has no value {text!r}. It has {has}.")
            equal[:-1] |= found
        given = [
            answer.text not in BLANKS
            and answer.code not in column.scale.missing
            and not column.variable.declares_missing(value)
            for value, answer in zip(values, answers, strict=True)
        ]
        return equal[cells], (np.array([*given, False]) & ~equal)[cells]

    def _ordered(self, column: Column, compare: Callable[[Any, Any], Any], text: str) -> Truth:
        """Compare numbers with a number, or ordered answers with one of them."""
        cells = self._table.data[column.name]
        limit = as_number(text)
        places = [k for k, answer in enumerate(column.scale.answers) if _is(answer, text)]
        if limit is not None and column.kind in ("numbers", "labels", "measurement"):
            values = measurements(cells, column.variable, column.scale.missing)[0]
            return compare(values, limit), ~np.isnan(values) & ~compare(values, limit)
        if places and column.scale.level == "ordinal":
            own = answer_places(cells, column.variable, column.scale).places
            return (own >= 0) & compare(own, places[0]), (own >= 0) & ~compare(own, places[0])
        raise InputError(f"{column.name} cannot be compared with {text!r} by size. Use = or in (…).")

    @staticmethod
    def _meaning(token: re.Match[str]) -> str:
        return _SYNONYMS.get(token[1], token[1].lower())

    def _take(self, meaning: str) -> bool:
        if self._tokens and self._meaning(self._tokens[0]) == meaning:
            del self._tokens[0]
            return True
        return False

    def _need(self, meaning: str) -> None:
        if not self._take(meaning):
            raise self._expected(repr(meaning))

    def _value(self) -> str:
        return self._text("a value", {"and", "or", ")", "=", "!=", *_ORDERS})

    def _text(self, what: str, stops: set[str]) -> str:
        """A quoted text, or the words up to the next of `stops`."""
        taken = []
        while self._tokens and self._meaning(self._tokens[0]) not in stops:
            taken.append(self._tokens.pop(0))
        if not taken:
            raise self._expected(what)
        text = self._condition[taken[0].start(1) : taken[-1].end(1)]
        return text[1:-1] if len(taken) == 1 and len(text) > 1 and text[0] == text[-1] in "\"'`" else text

    def _expected(self, what: str) -> InputError:
        found = repr(self._tokens[0][1]) if self._tokens else "the end"
        return InputError(
            f"In the condition {self._condition!r}, expected {what} and found {found}. "
            "An example: age >= 30 and country in (DE, AT). Put quotes round text with signs in it."
        )


def _is(answer: Answer, text: str) -> bool:
    is_code = answer.code is not None and answer.code == as_number(text)
    return is_code or spelling(text) in (spelling(answer.text), answer.key)
