"""Whether two files' answers lie on different scales, where no labels say so."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from ordim.core.errors import InputError
from ordim.core.text import number
from ordim.survey.table.codings import MOST_ANSWERS, Part, unlike
from ordim.survey.words.wording import order_words

_FEWEST_ITEMS = 3
_LEAST_EXPECTED = 15
"""So many answers would have to be lacking by chance."""
_WELL_USED = 0.05

Counts = Counter[Any]


def check_ranges(pairs: Sequence[tuple[Part, Part]], missing: Collection[float]) -> list[str]:
    """Refuse a battery on two scales, and a column with shifted codes.

    `pairs` holds two files' parts of the same columns, in order. Returns the names of single columns in
    which one file lacks answers that are common in the other, which may be a true difference.
    """

    def declared(part: Part) -> Part:
        codes = (*part.variable.missing_values, *missing)
        return replace(part, variable=replace(part.variable, missing_values=codes)) if missing else part

    pairs, doubtful = [(declared(one), declared(other)) for one, other in pairs], []
    for run in _differing_runs(pairs):
        counts = [[_on_scale(part) for part in pair] for pair in run]
        first, second = (sum((each[k] for each in counts), Counts()) for k in (0, 1))
        are_alike = all(2 * len(a | b) >= len(first | second) for a, b in counts)
        is_battery = len(run) >= _FEWEST_ITEMS and are_alike
        if is_battery and _differ(first, second) and not _lacks_an_end(first, second):
            raise _refusal(run[0], first, second, f"and {len(run) - 1} columns after it have")
        for pair, (one, other) in zip(run, counts, strict=True):
            if _differ(one, other):
                if len(one) == len(other) and one.keys() & other.keys() and not pair[0].is_worded:
                    raise _refusal(pair, one, other, "has")
                doubtful.append(pair[0].variable.name)
    return doubtful


def _differing_runs(pairs: Sequence[tuple[Part, Part]]) -> Iterator[list[tuple[Part, Part]]]:
    def kind(pair: tuple[Part, Part]) -> tuple[bool, bool]:
        one, other = pair
        is_open = one.is_rating and other.is_rating and not (one.labels and other.labels)
        is_open &= not any("recoded" in part.changes for part in pair)
        return is_open and _on_scale(one).keys() != _on_scale(other).keys(), one.is_worded

    return (list(run) for (differs, _), run in groupby(pairs, kind) if differs)


def _on_scale(part: Part) -> Counts:
    """The words, or the codes that no wide gap parts from the commonest. A labelled code is on the scale."""
    if part.is_worded:
        return part.answers
    codes = sorted(key for key in part.answers | Counter(part.labels.keys()) if isinstance(key, int | float))
    kept = {max(codes, key=lambda code: part.answers[code])} if codes else set()
    for code in (*codes, *codes[::-1]):
        if kept and min(kept) - 1 <= code <= max(kept) + 1:
            kept.add(code)
    counts = Counts({code: part.answers[code] or 1 for code in kept})
    # Codes such as 0, 25, 50, 75 and 100 have nothing but gaps.
    return counts if 2 * counts.total() > part.answers.total() else part.answers


def _lacks_an_end(one: Counts, other: Counts) -> bool:
    """Whether one file's words are some of the other's without a known gap, as they are on one scale."""
    fewer, more = sorted((one, other), key=len)
    if not fewer.keys() <= more.keys() or not all(isinstance(key, str) for key in more):
        return False
    places = [k for k, word in enumerate(order_words(list(more)) or []) if word in fewer]
    return not places or places[-1] - places[0] < len(places)


def _differ(one: Counts, other: Counts) -> bool:
    is_scale = len(one | other) <= 2 * MOST_ANSWERS
    return is_scale and _lacking(one, other) + _lacking(other, one) >= _LEAST_EXPECTED


def _lacking(counts: Counts, other: Counts) -> float:
    """How many answers `counts` should have, going by `other`, where it has none.

    Nothing counts beyond an end that is hardly used itself: there the answers have only thinned out.
    """
    n = counts.total()
    codes = [key for key in counts if isinstance(key, int | float)]

    def is_cut_off(key: Any) -> bool:
        if not codes or not isinstance(key, int | float):
            return True
        return counts[min(codes, key=lambda code: abs(code - key))] >= _WELL_USED * n

    return sum(
        n * times / other.total() for key, times in other.items() if key not in counts and is_cut_off(key)
    )


def _refusal(pair: tuple[Part, Part], one: Counts, other: Counts, has: str) -> InputError:
    def told(part: Part, counts: Counts) -> str:
        codes = [key for key in counts if isinstance(key, int | float)]
        if part.is_worded or not codes:
            own = [key for key in counts if (key in one) != (key in other)]
            example = f" (only there: {own[0]!r})" if own else ""
            return f"{len(counts)} worded answers in {part.file}{example}"
        return f"answers from {number(min(codes))} to {number(max(codes))} in {part.file}"

    cause = f"{has} {told(pair[0], one)}, but {told(pair[1], other)}"
    return unlike(pair[0].variable.name, cause, "Put both files on one scale")
