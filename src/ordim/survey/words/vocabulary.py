"""The word lists: one TOML file for each language, and the user's own."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

from ordim.core.errors import InputError

Span = tuple[int, int]
"""The first and last step of a ladder on which a phrase may stand."""

NEUTRAL = "neutral"
"""A midpoint in every language. On a listed scale it marks the step that any other midpoint takes."""

GENDER_ENDING = re.compile(r"[/(·](?<=\w\w\w.)-?(?:[aoeáăаηהة]|as|os|es|am|ne|ve|se|la|на|ая|ла)\b\)?")
_LETTERS = dict(zip("ıłøđæةىیک", "ilodaهييك", strict=True)) | dict.fromkeys("'’ʼ`ـ", "") | {"|": "|"}
_DEGREE_GROUPS = ("negations", "slight", "moderate", "strong")
_ANSWER_LISTS = ("scales", "midpoints", "opposites", "fillers", "spellings", "periods", "less", "more")


@lru_cache(maxsize=20_000)
def fold(text: str) -> str:
    """Words as the lists are searched: lower case, without accents, punctuation or gender endings.

    In Chinese, Japanese, Korean and Thai, whose spaces do not mark words, each character counts as a word.
    """
    return _phrases([text.replace("|", " ")])[0]


def name_words(name: str) -> str:
    """The folded words of a name such as RespondentID."""
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def _phrases(entries: Sequence[str]) -> list[str]:
    """The folded synonyms in these entries."""
    text = GENDER_ENDING.sub("", unicodedata.normalize("NFKC", "|".join(entries)).casefold())
    return [" ".join(phrase.split()) for phrase in "".join(map(_letter, text)).split("|") if entries]


@cache
def _letter(sign: str) -> str:
    if "ก" <= sign <= "๎" or (sign.isalpha() and unicodedata.east_asian_width(sign) == "W"):
        return f" {sign} "
    base = unicodedata.normalize("NFD", sign)[0]
    return _LETTERS.get(base, base if base.isalnum() else "" if unicodedata.combining(base) else " ")


@dataclass(frozen=True, eq=False)
class Language:
    """One language's lists, which words/en.toml explains. It lives as long as its methods' caches do."""

    lists: Mapping[str, Any]

    @lru_cache(maxsize=50_000)  # noqa: B019
    def plain(self, text: str) -> str:
        """Folded words in this language's standard spellings and endings."""
        respelled = self._rewriter("spellings", r"(?<!\S)")(fold(text))
        return " ".join(self._rewriter("endings", r"(?<=\w\w\w)")(respelled).split())

    @cache  # noqa: B019
    def words(self, key: str) -> frozenset[str]:
        return frozenset(self._ladder(self.lists.get(key, [])))

    @lru_cache(maxsize=256)  # noqa: B019
    def scales(self, frame: frozenset[str] = frozenset()) -> list[dict[str, Span]]:
        """The whole scales, without the words of a frame."""
        return [self._ladder(steps, frame) for steps in self.lists.get("scales", [])]

    def numbers(self, key: str) -> dict[str, float]:
        return {self.plain(word): n for text, n in self.lists.get(key, []) for word in text.split("|")}

    @cached_property
    def degrees(self) -> dict[str, Span]:
        """The intensifiers, weakest first. The empty phrase is the adjective on its own.

        An intensifier before "not", as in "sangat tidak", has its own steps with a minus sign.
        """
        listed = self._ladder(step for group in _DEGREE_GROUPS for step in self.lists.get(group, []))
        return {
            f"{phrase} {negation}": (-most, -least)
            for negation in listed
            if listed[negation] == (1, 1)
            for phrase, (least, most) in listed.items()
            if phrase and least >= self.steps_through("negations")
        } | listed

    def steps_through(self, group: str) -> int:
        """The number of steps of `degrees` up to the end of this group."""
        return sum(
            len(self.lists.get(name, [])) for name in _DEGREE_GROUPS[: _DEGREE_GROUPS.index(group) + 1]
        )

    @cached_property
    def beginnings(self) -> frozenset[str]:
        """The first letters of the words that answers in this language are made of."""
        text = " ".join(_phrases([str(self.lists.get(key, "")) for key in _DEGREE_GROUPS + _ANSWER_LISTS]))
        return frozenset(word[:4] for word in text.split() if not word.isdigit())

    @cache  # noqa: B019
    def _rewriter(self, key: str, start: str) -> Callable[[str], str]:
        """What puts the standard form in place of each longest variant that ends a word."""
        new = {old: fold(pair[-1]) for pair in self.lists.get(key, []) for old in _phrases(pair[:-1])}
        pattern = re.compile(rf"{start}(?:{'|'.join(sorted(new, reverse=True))})(?!\S)")
        return partial(pattern.sub, lambda found: new.get(found[0], ""))

    def _ladder(self, steps: Iterable[str], frame: Set[str] = frozenset()) -> dict[str, Span]:
        """The steps of each phrase. A step holds its synonyms, with | between them."""
        spans: dict[str, Span] = {}
        for k, step in enumerate(steps):
            for phrase in (unframed(self.plain(text), frame) for text in step.split("|")):
                spans[phrase] = (spans.get(phrase, (k, k))[0], k)
        return spans


def unframed(text: str, frame: Set[str]) -> str:
    return " ".join(word for word in text.split() if word not in frame)


def likely_languages(texts: Iterable[str], *, share: float = 0.5) -> list[Language]:
    """The languages that know at least this share of as many words as the best one. English wins a tie."""
    found = {word[:4] for text in texts for word in fold(text).split()}
    known = [len(found & each.beginnings) + 0.5 * (k == 0) for k, each in enumerate(languages())]
    least = share * max(known)
    return [each for each, n in zip(languages(), known, strict=True) if n >= least]


def languages() -> tuple[Language, ...]:
    """The languages that ship with ordim, English first, extended by the folder that ORDIM_WORDS names."""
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
    return frozenset(_phrases([entry for language in known for entry in language.lists.get(key, [])]))


@cache
def _load(own_folder: str) -> tuple[Language, ...]:
    paths = sorted(Path(__file__).parent.glob("*.toml"), key=lambda path: (path.stem != "en", path))
    lists = {path.stem: _read(path) for path in paths}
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
