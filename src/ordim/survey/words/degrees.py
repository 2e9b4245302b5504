"""Ordering answers that are an intensifier and an adjective, such as "Somewhat uncomfortable"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

from ordim.survey.words.vocabulary import Language, Span, fold

Place = tuple[float, float]
"""The least and the most that an answer may mean. Answers whose places overlap have no certain order."""

_ENDING = re.compile(r"(?<=\w\w\w)(?:an[ct]|en[ct]|l(?=y))?[aeiouy]*s?\b")


@dataclass(frozen=True)
class _Phrase:
    degree: Span
    adjective: str


def degree_places(answers: Sequence[str], language: Language) -> list[Place] | None:
    """The place of each answer, if all are degrees of one adjective or of two opposites."""
    if "" not in language.degrees:
        return None
    phrases = [None if is_midpoint(answer, language) else _parse(answer, language) for answer in answers]
    graded = [phrase for phrase in phrases if phrase]
    adjectives = sorted({phrase.adjective for phrase in graded} - {""})
    has_midpoint = len(graded) < len(phrases)
    if not graded or len(adjectives) > 2:
        return None
    if len(adjectives) == 2:
        low = _low_pole(adjectives, graded, has_midpoint, language)
        if low is None or any(not p.adjective and not _is_negated(p, language) for p in graded):
            return None
        return [_two_sided(phrase, low, language) for phrase in phrases]
    if adjectives and not any(_is_negated(phrase, language) for phrase in graded):
        # This may be one half of a scale whose other half nobody chose.
        named = [
            word for answer in answers if _says_neither(answer, language) for word in fold(answer).split()
        ]
        rivals = [_adjective(word, language) for word in named]
        against = {_adjective(word, language) for word in language.words("against")}
        if adjectives[0] in against or any(_is_opposite(adjectives[0], rival, language) for rival in rivals):
            return [_two_sided(phrase, adjectives[0], language) for phrase in phrases]
        if named or any(_is_opposite(word, adjectives[0], language) for word in against):
            return [_two_sided(phrase, "", language) for phrase in phrases]
    middle = _middle(graded, language) if has_midpoint else 0.0
    if middle is None:
        return None
    return [phrase.degree if phrase else (middle, middle) for phrase in phrases]


def is_midpoint(answer: str, language: Language) -> bool:
    parts = [fold(part) for part in re.split(r"[/(,;]| - ", answer)]
    return _says_neither(answer, language) or bool({fold(answer), *parts} & language.words("midpoints"))


def _says_neither(answer: str, language: Language) -> bool:
    return not language.words("neither").isdisjoint(fold(answer).split())


def has_degree(answer: str, language: Language) -> bool:
    """Whether a short answer holds an intensifier."""
    return "" in language.degrees and _parse(answer, language).degree != language.degrees[""]


def _parse(answer: str, language: Language) -> _Phrase:
    """Take out the longest intensifier. Its words may stand apart, as in "not like me at all"."""
    tokens = fold(answer).split()
    readings = [
        (len(phrase.split()), span, rest)
        for phrase, span in language.degrees.items()
        if phrase.partition(" ")[0] in ("", *tokens)
        and (rest := _without(tokens, phrase.split())) is not None
    ]
    # Of two equally long ones the weaker is taken, so that a negation is never left in the adjective.
    _, degree, rest = max(readings, key=lambda reading: (reading[0], -reading[1][0]))
    return _Phrase(degree, _adjective(" ".join(rest), language))


def _without(tokens: Sequence[str], phrase: Sequence[str]) -> list[str] | None:
    rest, wanted = [], list(phrase)
    for token in tokens:
        if wanted and token == wanted[0]:
            del wanted[0]
        else:
            rest.append(token)
    return None if wanted else rest


def _adjective(text: str, language: Language) -> str:
    """The words that carry the meaning, without the endings in which their forms differ."""
    return _ENDING.sub("", " ".join(word for word in text.split() if word not in language.words("fillers")))


def _is_negated(phrase: _Phrase, language: Language) -> bool:
    return phrase.degree[1] < language.steps_through("negations")


def _low_pole(
    adjectives: Sequence[str], graded: Sequence[_Phrase], has_midpoint: bool, language: Language
) -> str | None:
    """Which of two adjectives is the low end, or None if they are not known to be opposites."""
    for low, high in (adjectives, adjectives[::-1]):
        if _is_opposite(low, high, language):
            return None if any(p.adjective == low and _is_negated(p, language) for p in graded) else low
    # Mirrored degrees of two unknown words, such as liberal and conservative, have an order but no
    # least end. Either direction serves, since results name both poles.
    first, second = ({p.degree for p in graded if p.adjective == adjective} for adjective in adjectives)
    mirrored = first == second and len(first) >= 2 and (has_midpoint or language.degrees[""] not in first)
    return adjectives[0] if mirrored and not any(_is_negated(p, language) for p in graded) else None


def _is_opposite(low: str, high: str, language: Language) -> bool:
    """Whether the words in which two adjectives differ are the low and the high end of a scale."""
    lower = " ".join(word for word in low.split() if word not in high.split())
    higher = " ".join(word for word in high.split() if word not in low.split())
    prefixed = {
        form for p in language.words("prefixes") for form in (p + higher, _ENDING.sub("", p + higher))
    }
    return bool(higher) and (lower in prefixed or (lower, higher) in _opposites(language))


@cache
def _opposites(language: Language) -> set[tuple[str, ...]]:
    return {
        tuple(_adjective(fold(word), language) for word in pair)
        for sides in language.lists.get("opposites", [])
        for pair in product(*(side.split("|") for side in sides))
    }


def _two_sided(phrase: _Phrase | None, low: str, language: Language) -> Place:
    if phrase is None:
        return 0, 0
    least, most = phrase.degree
    if _is_negated(phrase, language):
        # "Not at all good" is as bad as "very bad", "not good" as "bad", and "not very good" is milder.
        plain = language.degrees[""]
        if least == 0:
            least, most = plain[1] + 1, language.steps_through("strong")
        else:
            least, most = plain if least == 1 else (1, plain[0] - 1)
    elif not low or phrase.adjective != low:
        return least, most
    return -most, -least


def _middle(graded: Sequence[_Phrase], language: Language) -> float | None:
    """Where "neutral" stands among the degrees of one adjective.

    Questionnaires put mild degrees on either side of it, so with those only an even split is certain.
    """
    negations, slight, moderate = map(language.steps_through, ("negations", "slight", "moderate"))
    if not any(negations <= phrase.degree[0] < moderate for phrase in graded):
        return negations - 0.5
    for boundary in (negations, slight) if any(_is_negated(phrase, language) for phrase in graded) else ():
        if 2 * sum(phrase.degree[0] < boundary for phrase in graded) == len(graded):
            return boundary - 0.5
    return None
