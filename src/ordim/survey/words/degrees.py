"""Ordering answers that are an intensifier and an adjective, such as "Somewhat uncomfortable"."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import groupby, product

from ordim.survey.words.vocabulary import NEUTRAL, Language, Span, unframed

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
    frame, parsed = shared_frame(answers, language), [_parse(answer, language) for answer in answers]
    middles = [is_midpoint(answer, language, frame) for answer in answers]
    adjectives = sorted({p.adjective for p, middle in zip(parsed, middles, strict=True) if not middle} - {""})
    # "Uncertain" is no midpoint beside "Very uncertain".
    phrases = [
        None if m and p.adjective not in adjectives else p for p, m in zip(parsed, middles, strict=True)
    ]
    graded = [phrase for phrase in phrases if phrase]
    worded = [phrase for phrase in graded if phrase.adjective]
    has_midpoint, has_sides = None in phrases, len(adjectives) == 2 or any(p.degree[0] < 0 for p in graded)
    if not graded or len(adjectives) > 2:
        return None
    # Beside bare degrees, "Unable to do" and "Not asked" are no degrees of anything.
    lone = worded[0].degree if len(worded) == 1 else (0, 0)
    is_stray = lone == language.degrees[""] or 0 < lone[1] < language.steps_through("negations")
    is_wordless = _Phrase(language.degrees[""], "") in graded
    if 0 < len(worded) < len(graded) and (has_sides or is_stray or is_wordless):
        return None
    if has_sides:
        low = _low_pole(adjectives, graded, has_midpoint, language) if len(adjectives) == 2 else ""
        return None if low is None else [_two_sided(phrase, low, language) for phrase in phrases]
    named = [word for a in answers if _says_neither(a, language) for word in language.plain(a).split()]
    if adjectives and not any(_is_negated(phrase, language) for phrase in graded):
        # This may be one half of a scale whose other half nobody chose.
        rivals = [_adjective(word, language) for word in named]
        against = {_adjective(word, language) for word in language.words("against")}
        against |= {pair[0] for pair in _opposites(language) if has_midpoint}
        if against & {adjectives[0], *adjectives[0].split()} or any(
            _is_opposite(adjectives[0], rival, language) for rival in rivals
        ):
            return [_two_sided(phrase, adjectives[0], language) for phrase in phrases]
        if named or any(_is_opposite(word, adjectives[0], language) for word in against):
            return [_two_sided(phrase, "", language) for phrase in phrases]
    middle = _middle(graded, bool(named), language) if has_midpoint else 0.0
    return None if middle is None else [phrase.degree if phrase else (middle, middle) for phrase in phrases]


def shared_frame(answers: Sequence[str], language: Language) -> frozenset[str]:
    """The fillers, and the words that all answers hold. A midpoint or a bare "never" need not hold them."""
    fillers = language.words("fillers")
    texts = [language.plain(answer) for answer in answers if not is_midpoint(answer, language, fillers)]
    bags = [set(text.split()) for text in texts if text not in language.words("never")]
    shared = set.intersection(*bags) if len(bags) > 1 else set()
    return fillers | (shared - language.words("negations"))


def is_midpoint(answer: str, language: Language, frame: Set[str] = frozenset()) -> bool:
    parts = {language.plain(part) for part in (answer, *re.split(r"[/(,;／（，]| - ", answer))}
    parts.add(unframed(language.plain(answer), frame))
    return NEUTRAL in parts or bool(parts & language.words("midpoints")) or _says_neither(answer, language)


def is_neutral(answer: str, language: Language) -> bool:
    """Whether it lies between two opposite sides, as "Average" on a scale of quality need not."""
    return language.plain(answer) == NEUTRAL or _says_neither(answer, language)


def _says_neither(answer: str, language: Language) -> bool:
    tokens = language.plain(answer).split()
    phrases = (phrase.split() for phrase in language.words("neither"))
    return any(phrase[0] in tokens and _without(tokens, phrase) is not None for phrase in phrases)


def has_degree(answer: str, language: Language) -> bool:
    """Whether a short answer holds an intensifier."""
    return "" in language.degrees and _parse(answer, language).degree != language.degrees[""]


@lru_cache(maxsize=20_000)
def _parse(answer: str, language: Language) -> _Phrase:
    """Take out the longest intensifier. Its words may stand apart, as in "not like me at all"."""
    tokens = language.plain(answer).split()
    readings = [
        (len(phrase), span, rest)
        for first in dict.fromkeys(("", *tokens))
        for phrase, span in _degrees_by_first_word(language).get(first, [])
        if (rest := _without(tokens, phrase)) is not None
    ]
    # Of two equally long ones the weaker is taken, so that a negation is never left in the adjective.
    _, degree, rest = max(readings, key=lambda reading: (reading[0], -reading[1][0]))
    return _Phrase(degree, _adjective(" ".join(rest), language))


@cache
def _degrees_by_first_word(language: Language) -> dict[str, list[tuple[list[str], Span]]]:
    phrases = groupby(sorted(language.degrees), lambda phrase: phrase.partition(" ")[0])
    return {first: [(each.split(), language.degrees[each]) for each in group] for first, group in phrases}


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
    return _ENDING.sub("", unframed(text, language.words("fillers")))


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
    lower, higher = unframed(low, set(high.split())), unframed(high, set(low.split()))
    return any(
        (less, more) in _opposites(language) or _joined(less) == _joined(prefix + more)
        for less, more in ((low, high), (lower, higher))
        for prefix in language.words("prefixes") or [" "]
        if more and less != more
    )


def _joined(text: str) -> str:
    return _ENDING.sub("", text).replace(" ", "")


@cache
def _opposites(language: Language) -> set[tuple[str, ...]]:
    return {
        tuple(_adjective(language.plain(word), language) for word in pair)
        for sides in language.lists.get("opposites", [])
        for pair in product(*(side.split("|") for side in sides))
    }


def _two_sided(phrase: _Phrase | None, low: str, language: Language) -> Place:
    if phrase is None:
        return 0, 0
    least, most = phrase.degree
    if least >= 0 and _is_negated(phrase, language):
        # "Not at all good" is as bad as "very bad", "not good" as "bad", and "not very good" is milder.
        plain = language.degrees[""]
        strengths = [(plain[1] + 1, language.steps_through("strong")), plain, (1, plain[0] - 1)]
        least, most = strengths[min(most, 2)][0], strengths[min(least, 2)][1]
    elif not low or phrase.adjective != low:
        return least, most
    return -most, -least


def _middle(graded: Sequence[_Phrase], says_neither: bool, language: Language) -> float | None:
    """Where "neutral" stands among the degrees of one adjective.

    Questionnaires put mild degrees on either side of it, so with those only an even split is certain.
    """
    negations, slight, moderate = map(language.steps_through, ("negations", "slight", "moderate"))
    if not any(negations <= phrase.degree[0] < moderate for phrase in graded):
        return negations - 0.5
    # One answer on each side shows nothing, unless the lower is a mild degree too.
    is_shown = any(_is_negated(p, language) and (len(graded) > 2 or p.degree[0] > 1) for p in graded)
    for boundary in (negations,) if says_neither else (negations, slight):
        if is_shown and 2 * sum(phrase.degree[0] < boundary for phrase in graded) == len(graded):
            return boundary - 0.5
    return None
