"""Ordering answers that state an amount: "2-3 times a week", "18-29", "More than 5 years"."""

import re
from collections.abc import Sequence

from ordim.survey.words.degrees import Place
from ordim.survey.words.vocabulary import Language, fold

_FIGURE = re.compile(r"\d{1,3}(?:[,. ]\d{3})+(?!\d)|\d+(?:[.,]\d\d?)?")
_NUDGE = 0.01


def rate_places(answers: Sequence[str], language: Language) -> list[Place] | None:
    """Times a year, if every answer is a rate or says never."""
    rates = [_rate(answer, language) for answer in answers]
    return None if None in rates else [(rate, rate) for rate in rates if rate is not None]


def range_places(answers: Sequence[str], language: Language) -> list[Place] | None:
    """The middle of each range, if all the answers count the same thing."""
    figures = [_figures(answer) for answer in answers]
    passed = {
        w for key in ("less", "more", "fillers") for phrase in language.words(key) for w in phrase.split()
    }
    units = {
        word[:3]
        for answer in answers
        for word in fold(_FIGURE.sub(" ", answer)).split()
        if word not in passed
    }
    places = []
    for answer, found in zip(answers, figures, strict=True):
        if not (1 <= len(found) <= 2 or fold(answer) in language.words("never")):
            return None
        middle = sum(found) / len(found) + _NUDGE * _side(answer, language) if found else -1.0
        places.append((middle, middle))
    units -= {word[:3] for phrase in language.words("never") for word in phrase.split()}
    # "3 stars" is an amount, and "Brand 3" a name.
    is_amount = any(len(found) == 2 for found in figures) or all(answer[0].isdigit() for answer in answers)
    return places if len(units) <= 1 and is_amount else None


def _figures(answer: str) -> list[float]:
    return [
        float(re.sub(r"[,. ](?=\d{3})", "", figure).replace(",", ".")) for figure in _FIGURE.findall(answer)
    ]


def _side(answer: str, language: Language) -> int:
    """-1 for "less than", 1 for "more than", else 0."""
    padded = f" {fold(answer)} "
    less = "<" in answer or any(f" {phrase} " in padded for phrase in language.words("less"))
    more = bool({">", "+"} & set(answer)) or any(f" {phrase} " in padded for phrase in language.words("more"))
    return more - less


def _rate(answer: str, language: Language) -> float | None:
    if fold(answer) in language.words("never"):
        return 0.0
    tokens = fold(_FIGURE.sub(" ", answer)).split()
    periods, times = language.numbers("periods"), language.numbers("times")
    found = [k for k, token in enumerate(tokens) if token in periods]
    known = {
        w
        for key in ("less", "more", "fillers", "every", "per")
        for p in language.words(key)
        for w in p.split()
    }
    if not found or any(token not in known | periods.keys() | times.keys() for token in tokens):
        return None
    counts = _figures(answer) or [times[token] for token in tokens if token in times]
    count = sum(counts) / len(counts) if counts else 1.0
    if tokens[found[-1]] in language.words("spans") and len(found) == 1:
        # "Every 2 weeks" is a rate, and "2 weeks" is not.
        if not set(tokens) & language.words("every") or not counts:
            return None
        count = 1 / max(counts[-1], 1)
    elif counts and not set(tokens) & (language.words("per") | language.words("every") | times.keys()):
        return None
    return periods[tokens[found[-1]]] * count * (1 + _NUDGE * _side(answer, language))
