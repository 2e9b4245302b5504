"""One column as several files code it: brought to one coding by its labels, or refused."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd

from ordim.core.errors import InputError
from ordim.core.text import clipped, listed, number
from ordim.survey.formats.contents import Variable, distinct_cells
from ordim.survey.words.cells import SPECIAL_VALUES, as_number, spelling
from ordim.survey.words.vocabulary import Language, fold, languages
from ordim.survey.words.wording import (
    direction_of,
    is_off_scale,
    is_scale_wording,
    is_unsure,
    split_number,
)

MOST_ANSWERS = 12
_MOST_COUNTED = 300

Change = Literal["recoded", "translated", "reworded", "borrowed", "declared"]
"""What pooling did or assumed: new codes by the labels, labels in another language or spelling, labels
of another file for bare codes, and missing codes of another file."""


@dataclass(frozen=True, eq=False)
class Part:
    """One file's share of a column."""

    file: str
    variable: Variable
    cells: pd.Series
    changes: tuple[Change, ...] = ()

    @cached_property
    def counts(self) -> Counter[Any]:
        """How often each code or word is given, or nothing if they are too many."""
        codes, values = distinct_cells(self.cells, as_seen=True)
        counts: Counter[Any] = Counter()
        if len(values) <= _MOST_COUNTED:
            for value, n in zip(values.tolist(), np.bincount(codes[codes >= 0]).tolist(), strict=True):
                counts[self.key(value)] += n
        return counts

    @cached_property
    def answers(self) -> Counter[Any]:
        """The counts without the codes and words for no answer."""
        return Counter({key: n for key, n in self.counts.items() if not self.is_no_answer(key)})

    @cached_property
    def labels(self) -> dict[Any, str]:
        """The labels of the codes that are answers, as they are compared."""
        labels = self.variable.value_labels
        return {code: _wording(labels[code]) for code in labels if not self.is_no_answer(code)}

    @property
    def is_worded(self) -> bool:
        n_words = sum(n for key, n in self.answers.items() if isinstance(key, str))
        return 2 * n_words > self.answers.total() and not self.variable.value_labels

    @property
    def is_rating(self) -> bool:
        return 2 <= len(self.answers) <= min(MOST_ANSWERS, self.answers.total() / 2)

    def key(self, value: Any) -> Any:
        if not isinstance(value, str) or value in SPECIAL_VALUES or value in self.variable.value_labels:
            return value
        return _wording(value) if (code := as_number(value)) is None else code

    def is_no_answer(self, key: Any) -> bool:
        text = self.variable.value_labels.get(key, key if isinstance(key, str) else None)
        is_off = text is not None and _is_off_scale(text)
        return is_off or key in SPECIAL_VALUES or self.variable.declares_missing(key)


def unlike(name: str, cause: str, fix: str = "Recode it in one file") -> InputError:
    return InputError(f"Cannot stack the files: {clipped(name)!r} {cause}. {fix}, or analyse them apart.")


def pooled(parts: Sequence[Part]) -> tuple[Variable, list[Part]]:
    """The variable that describes all the parts, and the parts in its codes."""
    model = next((part for part in parts if part.labels), parts[0])
    variable, aligned = model.variable, []
    for part in parts:
        if part is not model and part.cells.notna().any():
            part = _aligned(part, replace(model, variable=variable))
            more = {
                c: text for c, text in part.variable.value_labels.items() if c not in variable.value_labels
            }
            variable = replace(variable, value_labels={**variable.value_labels, **more})
        aligned.append(part)
    variable = replace(
        variable,
        name=parts[0].variable.heading,
        label=next((part.variable.label for part in parts if part.variable.label), ""),
        missing_values=tuple(dict.fromkeys(c for part in aligned for c in part.variable.missing_values)),
        missing_ranges=tuple(dict.fromkeys(r for part in aligned for r in part.variable.missing_ranges)),
    )
    _refuse_words_beside_codes(aligned)
    return variable, [_with_missing_codes(part, aligned) for part in aligned]


@lru_cache(maxsize=4096)
def _is_off_scale(text: str) -> bool:
    return is_off_scale(text) and not is_unsure(text)


@lru_cache(maxsize=4096)
def _wording(text: str) -> str:
    return spelling(split_number(text)[1] or text)


def _code(code: Any) -> str:
    return repr(code) if isinstance(code, str) else number(code)


def _aligned(part: Part, model: Part) -> Part:
    if not model.labels:
        return part
    codes = {_wording(label): code for code, label in model.variable.value_labels.items()}
    has_text_codes = all(isinstance(code, str) for code in model.labels)
    if part.is_worded and (part.answers.keys() <= codes.keys() or not has_text_codes):
        if n_unknown := len(part.answers.keys() - codes.keys()):
            cause = f"has codes in {model.file} and words in {part.file}, {n_unknown} of which no code has"
            raise unlike(model.variable.name, f"{cause} as its label")
        return _recoded(part, codes)
    if not part.labels:
        return replace(part, changes=("borrowed",)) if part.is_rating else part
    new = {code: label for code, label in part.labels.items() if model.labels.get(code) != label}
    moved = {code: codes[label] for code, label in new.items() if codes.get(label, code) != code}
    other = [code for code in new if code in model.labels]
    if not moved and not other:
        ends = part.labels.keys() ^ model.labels.keys()
        if ends and part.is_rating and _direction(part.labels) and _direction(model.labels):
            raise unlike(model.variable.name, f"has other answers to choose from: {_both(model, part)}")
        return part
    is_whole = part.answers.keys() <= part.labels.keys() and len(codes) == len(model.variable.value_labels)
    if is_whole and sorted(part.labels.values()) == sorted(model.labels.values()):
        if taken := [code for code in part.counts if code in model.labels and code not in part.labels]:
            cause = f"has {_code(taken[0])} as a missing code in {part.file} and as an answer in {model.file}"
            raise unlike(model.variable.name, cause)
        return _recoded(part, {code: code for code in part.counts} | moved)
    if not moved.keys() & part.counts.keys() and _is_reworded(part, model, [*other, *moved]):
        return replace(part, changes=("reworded",))
    is_opposed = _direction(part.labels) * _direction(model.labels) < 0
    has_same_codes = part.labels.keys() == model.labels.keys() and not (moved or is_opposed)
    if has_same_codes and not _in_one_language(part.labels.values(), model.labels.values()):
        return replace(part, changes=("translated",))
    raise unlike(model.variable.name, f"has other value labels: {_both(model, part)}")


def _is_reworded(part: Part, model: Part, differing: Sequence[Any]) -> bool:
    """Whether a list such as of religions or trades has a few labels respelt. In a scale, none may be."""
    pairs = [(part.labels[code], model.labels.get(code, "")) for code in differing]
    n_labels = len(part.labels)
    if n_labels <= MOST_ANSWERS and 3 * sum(map(is_scale_wording, model.labels.values())) >= n_labels:
        return False
    are_alike = (
        a[: len(b)] == b[: len(a)] != "" or SequenceMatcher(None, a, b).ratio() > 0.8 for a, b in pairs
    )
    return 2 * len(set(differing)) <= n_labels and 20 * sum(not each for each in are_alike) < n_labels


def _both(one: Part, other: Part) -> str:
    def told(part: Part) -> str:
        codes = [code for code in part.labels if one.labels.get(code) != other.labels.get(code)]
        labels = (f"{_code(code)} = {clipped(part.variable.value_labels[code], 40)}" for code in codes)
        return f"{listed(labels, 5) or 'no such codes'} in {part.file}"

    return f"{told(one)}, but {told(other)}"


def _recoded(part: Part, codes: Mapping[Any, Any]) -> Part:
    """The part in other codes. A word for no answer that has no code becomes a blank."""
    cells, values = distinct_cells(part.cells, as_seen=True)
    new = pd.Series([*(codes.get(part.key(value), np.nan) for value in values.tolist()), np.nan])
    labels = {code: text for code, text in part.variable.value_labels.items() if code not in part.labels}
    variable = replace(part.variable, value_labels=labels)
    return Part(part.file, variable, new.iloc[cells].reset_index(drop=True), ("recoded",))


def _direction(labels: Mapping[Any, str]) -> int:
    texts = [labels[code] for code in sorted(labels, key=lambda code: (isinstance(code, str), code))]
    return direction_of(texts) if len(texts) <= MOST_ANSWERS else 0


def _in_one_language(first: Iterable[str], second: Iterable[str]) -> bool:
    """Whether two sets of texts share many of their words, or draw them from one language's scales."""
    one, other = ({word for text in texts for word in fold(text).split()} for texts in (first, second))
    one, other = ({word for word in each if not word.isdecimal()} for each in (one, other))
    if 3 * len(one & other) > min(len(one), len(other)):
        return True
    known = [_scale_words(language) for language in languages()]
    return any(all(2 * len(each & words) > len(each) for each in (one, other)) for words in known)


@lru_cache(maxsize=64)
def _scale_words(language: Language) -> set[str]:
    return set(fold(str(language.lists.get("scales", ""))).split())


def _refuse_words_beside_codes(parts: Sequence[Part]) -> None:
    worded = next((part for part in parts if part.is_worded and part.is_rating), None)
    coded = next((part for part in parts if part.answers and str not in map(type, part.answers)), None)
    if worded and coded:
        cause = f"has words in {worded.file} and codes without labels in {coded.file}"
        raise unlike(parts[0].variable.name, cause, "Export both files in the same way")


def _declared(variable: Variable) -> tuple[tuple[Any, ...], ...]:
    return variable.missing_values, variable.missing_ranges


def _with_missing_codes(part: Part, parts: Sequence[Part]) -> Part:
    """Refuse a code that one file declares missing, if it may be an answer in this one."""
    own = part.variable
    for other in parts:
        declared = other.variable
        if _declared(declared) in (_declared(own), ((), ())):
            continue
        values = part.counts or dict.fromkeys(map(part.key, part.cells.dropna().unique().tolist()))
        used = [value for value in values if not part.is_no_answer(value)]
        for code in filter(declared.declares_missing, used):
            near = [] if isinstance(code, str) else [code - 1, code + 1]
            touches = any(each in used and not declared.declares_missing(each) for each in near)
            label = own.value_labels.get(code)
            is_other = label != declared.value_labels.get(code) if label else _declared(own) != ((), ())
            if touches or is_other:
                cause = f"has {_code(code)} as a missing code in {other.file} and as an answer in {part.file}"
                raise unlike(own.name, cause, "Declare the same missing codes in both")
            if "declared" not in part.changes:
                part = replace(part, changes=(*part.changes, "declared"))
    return part
