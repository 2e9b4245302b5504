"""The word lists: one TOML file for each language, and the user's own."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from ordim.core.errors import InputError

Span = tuple[int, int]
"""The first and last step of a ladder on which a phrase may stand."""

_GENDER_ENDING = re.compile(r"(?<=\w\w\w)(?:/-?|\(|·)(?:a|o|e|as|os|es|á|ne|ve|se|la)\b\)?")
_DEGREE_GROUPS = ("negations", "slight", "moderate", "strong")


@lru_cache(maxsize=20_000)
def fold(text: str) -> str:
    """Words as the lists are searched: lower case, without accents, punctuation or gender endings."""
    letters = unicodedata.normalize("NFKD", _GENDER_ENDING.sub("", text.casefold()))
    plain = "".join(c for c in letters if not unicodedata.combining(c) and c not in "'’`")
    return " ".join(re.findall(r"[^\W_]+", plain))


def _ladder(steps: Iterable[str]) -> dict[str, Span]:
    """The steps of each phrase. A step holds its synonyms, with | between them."""
    spans: dict[str, Span] = {}
    for k, step in enumerate(steps):
        for phrase in map(fold, step.split("|")):
            spans[phrase] = (spans.get(phrase, (k, k))[0], k)
    return spans


@dataclass(frozen=True, eq=False)
class Language:
    """One language's lists. words/en.toml explains each."""

    lists: Mapping[str, Any]

    def words(self, key: str) -> frozenset[str]:
        return _folded(self, key)

    def numbers(self, key: str) -> dict[str, float]:
        return {phrase: value for text, value in self.lists.get(key, []) for phrase in _ladder([text])}

    @cached_property
    def scales(self) -> list[dict[str, Span]]:
        return [_ladder(steps) for steps in self.lists.get("scales", [])]

    @cached_property
    def degrees(self) -> dict[str, Span]:
        """The intensifiers, weakest first. The empty phrase is the adjective on its own."""
        return _ladder(step for group in _DEGREE_GROUPS for step in self.lists.get(group, []))

    def steps_through(self, group: str) -> int:
        """The number of steps of `degrees` up to the end of this group."""
        return sum(
            len(self.lists.get(name, [])) for name in _DEGREE_GROUPS[: _DEGREE_GROUPS.index(group) + 1]
        )


@cache
def _folded(language: Language, key: str) -> frozenset[str]:
    return frozenset(_ladder(language.lists.get(key, [])))


def languages() -> tuple[Language, ...]:
    """The languages that ship with ordim, extended by the files in the folder that ORDIM_WORDS names."""
    return _load(os.environ.get("ORDIM_WORDS", ""))


def words(key: str) -> frozenset[str]:
    """One list, in all the languages."""
    return _pooled(languages(), key)


def mentions(text: str, key: str) -> bool:
    """Whether the text holds a phrase of this list."""
    padded = f" {fold(text)} "
    return any(f" {phrase} " in padded for phrase in words(key))


@cache
def _pooled(known: Sequence[Language], key: str) -> frozenset[str]:
    return frozenset().union(*(language.words(key) for language in known))


@cache
def _load(own_folder: str) -> tuple[Language, ...]:
    lists = {path.stem: _read(path) for path in sorted(Path(__file__).parent.glob("*.toml"))}
    if own_folder and not Path(own_folder).is_dir():
        raise InputError(f"ORDIM_WORDS is {own_folder}, which is not a folder of word lists.")
    for path in sorted(Path(own_folder).glob("*.toml")) if own_folder else []:
        known = lists.setdefault(path.stem, {})
        for key, entries in _read(path).items():
            if key not in lists["en"] or not _same_shape(entries, lists["en"][key]):
                raise InputError(f"In {path}, {key} is not one of the word lists, or has the wrong form.")
            # A ladder is an order, which more steps at its end would spoil.
            known[key] = entries if key in _DEGREE_GROUPS else [*entries, *known.get(key, [])]
    return tuple(Language(each) for each in lists.values())


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the word list {path}: {error}.") from error


def _same_shape(entries: object, model: Any) -> bool:
    """Whether a list's entries are of the kind that the English list holds."""
    if not isinstance(model, list):
        return isinstance(entries, str) == isinstance(model, str) and not isinstance(entries, list | dict)
    if not isinstance(entries, list):
        return False
    if isinstance(model[-1], int | float):
        return len(entries) == len(model) and all(map(_same_shape, entries, model))
    return all(_same_shape(entry, model[0]) for entry in entries)
