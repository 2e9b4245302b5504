"""Columns' names and labels within the limits of SPSS, which counts bytes, and of Stata, which does not."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count

from ordim.core.notes import Note
from ordim.core.text import clipped, counted, listed
from ordim.survey.formats.contents import DataTable, Program, Variable, note_on
from ordim.survey.words.cells import plain_name, tidy

_GRID_LABEL = re.compile(r"(.+?)( \[(?=.*\]$)| - )(.+)")


@dataclass(frozen=True)
class Limits:
    """What a program accepts. `name` sees each letter outside ASCII as "é", and each mark on one as "´"."""

    program: Program
    name: re.Pattern[str]
    name_size: int
    label_size: int
    counts_bytes: bool
    fold: Callable[[str], str]

    def size(self, text: str) -> int:
        return len(text.encode() if self.counts_bytes else text)

    def cut(self, text: str, size: int) -> str:
        return cut_bytes(text, size) if self.counts_bytes else text[:size]

    def accepts(self, name: str) -> bool:
        return bool(self.name.fullmatch("".join(map(_kind, name)))) and self.size(name) <= self.name_size

    def fitted(self, label: str) -> str:
        """A label that is short enough. In a grid the stem gives way first, as the row tells items apart."""
        if self.size(label) <= self.label_size:
            return label
        grid = _GRID_LABEL.fullmatch(tidy(label))
        if grid is None:
            return self.cut(tidy(label), self.label_size)
        stem, opening, row = grid.groups()
        closing = "]" if opening == " [" else ""
        stem = self.cut(stem, max(self.label_size // 3, self.label_size - self.size(opening + row)))
        return self.cut(stem + opening + row.removesuffix(closing), self.label_size - len(closing)) + closing


SPSS = Limits(
    "SPSS",
    re.compile(r"(?!(?i:all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with)$)[A-Za-zé][\w´.@#$]*(?<!\.)"),
    name_size=64,
    label_size=255,
    counts_bytes=True,
    fold=str.casefold,
)
STATA = Limits(
    "Stata",
    re.compile(
        r"(?!(?:_all|_b|_coef|_cons|_n|_N|_pi|_pred|_r_(?:b|ci|cr[il]b?|crub|df|lb|p|se|ub|z|z_abs)|_rc|_se|_skip"
        r"|_weight|alias|byte|double|float|if|in|int|long|str\d+|strL|using|with)$)[A-Za-zé_]\w*"
    ),
    name_size=32,
    label_size=80,
    counts_bytes=False,
    fold=str,
)


def cut_bytes(text: str, n_bytes: int) -> str:
    return text.encode()[:n_bytes].decode(errors="ignore")


def renamed(table: DataTable, limits: Limits) -> tuple[DataTable, list[Note]]:
    """The table with names and labels that the program accepts. A changed name stands in for a label."""
    kept: dict[str, str] = {}
    for name in filter(limits.accepts, table.variables):
        kept.setdefault(limits.fold(name), name)
    taken = set(kept)
    variables: dict[str, Variable] = {}
    changed, cut = [], []
    for old, variable in table.variables.items():
        name, label = old, variable.label
        if kept.get(limits.fold(old)) != old:
            name, label = _new_name(old, limits, taken), label or old
            taken.add(limits.fold(name))
            changed.append(f"{clipped(old, 30)!r} is now {name}")
        variables[name] = replace(variable, name=name, label=limits.fitted(label))
        if variables[name].label not in (label, tidy(label)):
            cut.append(name)
    text = f"{limits.program} cannot be given {counted(len(changed), 'column name')}: {listed(changed, 4)}."
    notes = [Note("columns-renamed", text)] if changed else []
    size = f"{limits.label_size} {'bytes' if limits.counts_bytes else 'characters'}"
    notes += note_on("labels-cut", f"The labels of {{}} were cut to {limits.program}'s {size}.", cut)
    return replace(table, data=table.data.set_axis(list(variables), axis=1), variables=variables), notes


def _kind(character: str) -> str:
    if character.isascii():
        return character
    return {"L": "é", "M": "´"}.get(unicodedata.category(character)[0], "?")


def _new_name(old: str, limits: Limits, taken: set[str]) -> str:
    stem = plain_name(old)
    stem = stem if limits.accepts(limits.cut(stem, limits.name_size)) else f"v_{stem}"
    suffixes = ("" if k == 1 else f"_{k}" for k in count(1))
    candidates = (limits.cut(stem, limits.name_size - len(end)).rstrip("_") + end for end in suffixes)
    return next(name for name in candidates if limits.fold(name) not in taken)
