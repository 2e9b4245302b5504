"""Finding columns by name, glob, range or position."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from ordim.core.errors import InputError
from ordim.core.text import clipped, listed
from ordim.survey.formats.contents import Variable
from ordim.survey.words.cells import plain_name, spelling

Selection = str | int | Sequence[str | int]

_LONGEST_NAMES = (64, 32)
"""SPSS's and Stata's."""


class Finder:
    """Looks up the columns of one table. Positions count from 1."""

    def __init__(self, variables: Mapping[str, Variable]) -> None:
        self._names = list(variables)
        self._by_heading: dict[str, list[str]] = {}
        self._by_label: dict[str, list[str]] = {}
        for name, variable in variables.items():
            for text in {spelling(name), spelling(variable.heading)}:
                self._by_heading.setdefault(text, []).append(name)
            if variable.label:
                self._by_label.setdefault(spelling(variable.label), []).append(name)

    def named(self, text: str) -> list[str]:
        """The columns with this name; else with this heading in any case; else with this question."""
        if text in self._names:
            return [text]
        return self._by_heading.get(spelling(text)) or self._by_label.get(spelling(text), [])

    def renamed(self, name: str) -> list[str]:
        """The columns that have this name without its spaces and signs, perhaps cut to a format's length."""
        plain = plain_name(name)
        cuts = [plain, *(plain[:length].rstrip("_") for length in _LONGEST_NAMES)] if len(plain) > 1 else []
        return next(filter(None, map(self.named, cuts)), [])

    def one(self, text: str | int) -> str:
        """The column that a name, a position or a glob means."""
        found = self._lookup(text) or self._matching(str(text))
        if not found:
            raise self._unknown(str(text))
        if len(found) > 1:
            raise InputError(f"{text!r} is ambiguous: it means {listed(map(repr, found))}. Use one of those.")
        return found[0]

    def many(self, selection: Selection) -> dict[str, bool]:
        """The chosen columns in order, each with whether it was named on its own."""
        terms = self.terms(selection) if isinstance(selection, str) else selection
        chosen: dict[str, bool] = {}
        for term in [terms] if isinstance(terms, int) else terms:
            if self._lookup(term):
                chosen[self.one(term)] = True
                continue
            found = self._range(str(term)) or self._matching(str(term))
            if not found:
                raise self._unknown(str(term))
            chosen.update({name: False for name in found if name not in chosen})
        if not chosen:
            raise InputError("The list of items is empty. Name some, or leave the option out.")
        return chosen

    def terms(self, text: str) -> list[str]:
        """Split at the commas that are not part of a column's name, which may follow a sign."""
        parts, terms = text.split(","), []
        while parts:
            joined = [",".join(parts[:n]).strip() for n in range(min(len(parts), 30), 0, -1)]
            known = (t for t in joined if any(self.named(u) or self._ends(u) for u in (t, t.lstrip("+-"))))
            term = next(known, joined[-1])
            del parts[: term.count(",") + 1]
            terms.append(term)
        return [term for term in terms if term]

    def _lookup(self, text: str | int) -> list[str]:
        found = self.named(text) if isinstance(text, str) else []
        if not found and str(text).isdecimal() and 1 <= float(text) <= len(self._names):
            return [self._names[int(text) - 1]]
        return found

    def _ends(self, text: str) -> tuple[str, str] | None:
        cuts = [found.start() for found in re.finditer("-" if re.fullmatch(r"\d+-\d+", text) else ":", text)]
        splits = ((text[:cut].strip(), text[cut + 1 :].strip()) for cut in cuts)
        return next((ends for ends in splits if all(map(self._lookup, ends))), None)

    def _range(self, text: str) -> list[str]:
        ends = self._ends(text)
        if ends is None:
            return []
        first, last = (self._names.index(self.one(end)) for end in ends)
        if first > last:
            raise InputError(f"In {text!r}, {ends[0]} comes after {ends[1]}. Write {ends[1]}:{ends[0]}.")
        return self._names[first : last + 1]

    def _matching(self, pattern: str) -> list[str]:
        """The columns whose name fits a glob, or else whose question does. Brackets may be literal."""
        for glob in (spelling(pattern).replace("[", "[[]"), spelling(pattern)):
            for index in (self._by_heading, self._by_label):
                found = {name for text, names in index.items() if fnmatchcase(text, glob) for name in names}
                if found:
                    return [name for name in self._names if name in found]
        return []

    def _unknown(self, text: str) -> InputError:
        text = next((end for end in map(str.strip, text.split(":")) if not self._lookup(end)), text)
        if text.isdecimal():
            return InputError(
                f"There is no column {clipped(text)}: positions run from 1 to {len(self._names)}."
            )
        close = [self._by_heading[key][0] for key in get_close_matches(spelling(text), self._by_heading, 3)]
        others = f"There are {listed(name[:40] for name in self._names)}."
        hint = f"Did you mean {' or '.join(map(repr, close))}?" if close else others
        return InputError(f"No column is named {text!r}. {hint}")
