"""Ordering answers that state an amount: "2-3 times a week", "18-29", "More than 5 years"."""

import re
from collections.abc import Sequence

from ordim.survey.words.degrees import Place
from ordim.survey.words.vocabulary import Language, unframed

_FIGURE = re.compile(r"\d{1,3}(?:[,. ]\d{3})+(?!\d)|\d+(?:[.,]\d\d?)?")
_NUDGE = 0.01


def rate_places(answers: Sequence[str], language: Language) -> list[Place] | None:
    """Times a year, if every answer is a rate or says never."""
    rates = [_rate(answer, language) for answer in answers]
    return None if None in rates else [(rate, rate) for rate in rates if rate is not None]


def range_places(answers: Sequence[str], language: Language) -> list[Place] | None:
    """The middle of each range, if all the answers count the same thing."""
    passed = _words_of(language, "less", "more", "fillers", "per")
    places, units, has_range = [], set(), False
    for answer in answers:
        found = _figures(answer)
        if not (1 <= len(found) <= 2 or language.plain(answer) in language.words("never")):
            return None
        unit = tuple(word[:3] for word in unframed(language.plain(_FIGURE.sub(" ", answer)), passed).split())
        # A bare range is in a unit of its own: "500-900" is below "1k-2k".
        units |= {unit} if len(found) == 2 or (found and unit) else set()
        has_range |= len(found) == 2
        middle = _mean(found) + _NUDGE * _side(answer, language) if found else -1.0
        places.append((middle, middle))
    # "Never" is not below "2-3 months ago", so it goes only with a unit of one word.
    if (-1.0, -1.0) in places and any(len(unit) > 1 for unit in units):
        return None
    # "3 stars" is an amount, and "Brand 3" a name.
    return places if len(units) <= 1 and (has_range or all(a[0].isdigit() for a in answers)) else None


def _words_of(language: Language, *keys: str) -> set[str]:
    return {word for key in keys for phrase in language.words(key) for word in phrase.split()}


def _mean(numbers: Sequence[float]) -> float:
    return sum(numbers) / len(numbers) if numbers else 1.0


def _figures(answer: str) -> list[float]:
    return [
        float(re.sub(r"[,. ](?=\d{3})", "", figure).replace(",", ".")) for figure in _FIGURE.findall(answer)
    ]


def _side(answer: str, language: Language) -> int:
    """-1 for "less than", 1 for "more than", else 0."""
    padded = f" {language.plain(answer)} "
    less = "<" in answer or any(f" {phrase} " in padded for phrase in language.words("less"))
    more = bool({">", "+"} & set(answer)) or any(f" {phrase} " in padded for phrase in language.words("more"))
    return more - less


def _rate(answer: str, language: Language) -> float | None:
    if language.plain(answer) in language.words("never"):
        return 0.0
    tokens, figures = language.plain(_FIGURE.sub(" 0 ", answer)).split(), iter(_figures(answer))
    periods, times = language.numbers("periods"), language.numbers("times")
    known = _words_of(language, "less", "more", "fillers", "every", "per") | {"0", *periods, *times}
    if periods.keys().isdisjoint(tokens) or not known.issuperset(tokens):
        return None
    numbers = [next(figures, None) if token == "0" else times.get(token) for token in tokens]
    start = end = tokens.index(min(periods.keys() & tokens, key=lambda word: (periods[word], word)))
    # The numbers just before a span are its length, as in "once in 2 or 3 weeks".
    is_span = tokens[end] in language.words("spans")
    linking = language.words("fillers") - language.words("per")
    while is_span and start and (numbers[start - 1] or (start < end and tokens[start - 1] in linking)):
        start -= 1
    lengths = [n for n in numbers[start:end] if n is not None]
    counts = [n for n in numbers[:start] + numbers[end:] if n is not None]
    # "Every 2 weeks" and "twice a week" are rates. "2 weeks" and "1 week" are not.
    is_counted = bool(counts) and not set(tokens).isdisjoint({*language.words("per"), *times})
    if (is_span or counts) and not is_counted and language.words("every").isdisjoint(tokens):
        return None
    count = _mean(counts) / max(_mean(lengths), 1)
    return periods[tokens[end]] * count * (1 + _NUDGE * _side(answer, language))
