"""Answers in words: their order, and which of them are off the scale."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

from ordim.survey.words.amounts import range_places, rate_places
from ordim.survey.words.cells import BLANKS, SPECIAL_VALUES, as_number, tidy
from ordim.survey.words.degrees import Place, degree_places, has_degree, is_midpoint
from ordim.survey.words.vocabulary import Language, fold, languages, words

LONGEST_SCALE = 21
_LONGEST_START = 8
_NEUTRAL = "neutral"
_CODE = r"(?P<code>[+−-]?\d{1,3})"
_NUMBERED = [
    re.compile(pattern)
    for pattern in (
        rf"[(\[]{_CODE}[)\]][\s.:=–—-]*(?P<words>.*)",
        rf"{_CODE}\s*[.):=–—-]+\s*(?P<words>[^\d\s$€£].*|)",
        rf"{_CODE}\s*\((?P<words>.*)\)",
        rf"\((?P<words>\D*)\)\s*{_CODE}",
        rf"(?P<words>.*?)\s*[(\[]{_CODE}[)\]]",
        rf"(?P<words>.*[^\d\s%])(?:\s*[:=]|\s+[–—-]\s)\s*{_CODE}",
    )
]
_LOOSELY_NUMBERED = [
    re.compile(rf"{_CODE}\s*(?P<words>[^\W\d]\D*)"),
    re.compile(rf"(?P<words>\D*?[^\W\d]) ?{_CODE}"),
]
_LIMESURVEY_CODE = re.compile(r"AO?[0-9]{1,2}")
_PARTS = re.compile(r"[():,/]| [–—-] ")
_NO_ANSWER = BLANKS | {"-", "–", "—", "?", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"}


def is_off_scale(answer: str) -> bool:
    """Whether an answer is blank, or says that the respondent has none."""
    return _is_off_scale(answer, languages())


def is_stock_phrase(answer: str) -> bool:
    """Whether an off-scale answer has only the usual words for that, and none of a respondent's own."""
    text = tidy(answer)
    if text in _NO_ANSWER or text in SPECIAL_VALUES:
        return True
    usual = {
        word for key in ("off_scale", "off_scale_starts", "unsure") for w in words(key) for word in w.split()
    }
    return set(fold(split_number(text, loosely=True)[1]).split()) <= usual


def continues_scale(answer: str, others: Sequence[str]) -> bool:
    """Whether an answer that is usually off the scale is on this one, as "Not sure" is beside "Very sure"."""
    last = fold(split_number(answer)[1]).split()[-1:]
    stem = last[0].removeprefix("un")[:4] if last else ""
    shared = len(stem) == 4 and any(word.startswith(stem) for other in others for word in fold(other).split())
    texts = [split_number(text)[1] for text in (answer, *others)]
    return shared and len(others) < LONGEST_SCALE and _by_meaning(texts) is not None


def is_unsure(answer: str) -> bool:
    """Whether an off-scale answer is one that some questionnaires offer as their midpoint."""
    return fold(split_number(answer, loosely=True)[1]) in words("unsure")


def is_scale_wording(answer: str) -> bool:
    """Whether a text, on its own, reads as a point of a rating scale."""
    text = split_number(answer)[1]
    if fold(text) in _scale_phrases(languages()):
        return True
    return len(text.split()) <= 5 and any(
        is_midpoint(text, language) or has_degree(text, language) for language in languages()
    )


def split_number(answer: str, *, loosely: bool = False) -> tuple[float | None, str]:
    """The code and the words of "1 - Not at all" or "Agree (6)". `loosely` also takes "1 Not at all"."""
    text = tidy(answer)
    if (code := as_number(text)) is not None:
        return code, ""
    for pattern in _NUMBERED + _LOOSELY_NUMBERED if loosely else _NUMBERED:
        if found := pattern.fullmatch(text):
            return as_number(found["code"]), found["words"]
    return None, text


def answer_codes(answers: Sequence[str]) -> dict[str, float] | None:
    """The code in each answer, if all are numbered. The figure in "2 weeks" or "Brand 2" is no code."""
    is_limesurvey = all(_LIMESURVEY_CODE.fullmatch(answer) for answer in answers)
    parts = [split_number(answer.lstrip("AO") if is_limesurvey else answer) for answer in answers]
    if any(code is None for code, _ in parts):
        parts = [split_number(answer, loosely=True) for answer in answers]
        texts = [text for _, text in parts if text]
        if len(texts) == len(parts) and not _by_meaning(texts):
            return None
    codes = {answer: code for answer, (code, _) in zip(answers, parts, strict=True) if code is not None}
    return codes if len(set(codes.values())) == len(answers) else None


def order_words(answers: Sequence[str]) -> list[str] | None:
    """The scale that holds these answers, from least to most, or None if its order is not certain.

    Numbered answers run as their numbers do, unless those put the words out of order.
    """
    if len(answers) < 2:
        return list(answers)
    if len(answers) > LONGEST_SCALE:
        return None
    if codes := answer_codes(answers):
        return order_coded(codes)
    if in_order := _by_meaning(answers, amounts_only=True):
        return in_order
    return _by_meaning(answers) or _between_ends(answers)


def order_coded(codes: Mapping[str, float]) -> list[str]:
    """Labels as their codes run, or from least to most if the codes put the words out of order."""
    by_code = sorted(codes, key=lambda label: codes[label])
    texts = [split_number(label, loosely=True)[1] for label in by_code]
    in_order = _by_meaning(texts) if all(texts) and len(texts) <= LONGEST_SCALE else None
    if in_order is None or in_order in (texts, texts[::-1]):
        return by_code
    return [by_code[texts.index(text)] for text in in_order]


def missing_middle(scale: Sequence[str]) -> int | None:
    """Where a midpoint would be inserted, if a scale in either direction has two sides and none between."""
    texts = [split_number(answer, loosely=True)[1] for answer in scale]
    in_order = _by_meaning([*texts, _NEUTRAL]) if all(texts) and len(texts) < LONGEST_SCALE else None
    if in_order is None or _NEUTRAL in texts:
        return None
    k = in_order.index(_NEUTRAL)
    sides = in_order[:k] + in_order[k + 1 :]
    return (
        {tuple(sides): k, tuple(sides[::-1]): len(sides) - k}.get(tuple(texts))
        if 0 < k < len(sides)
        else None
    )


@lru_cache(maxsize=20_000)
def _is_off_scale(answer: str, known: Sequence[Language]) -> bool:
    text = tidy(answer)
    if text in _NO_ANSWER or text in SPECIAL_VALUES:
        return True
    text = split_number(text, loosely=True)[1]
    if _says_nothing(text):
        return True
    parts = [part for part in re.split(r"(?<!\b\w)/|[(),;]| - ", text) if part.strip()]
    return len(parts) > 1 and fold(parts[0]) not in _scale_phrases(known) and any(map(_says_nothing, parts))


def _says_nothing(text: str) -> bool:
    tokens = fold(text).split()
    starts = {" ".join(tokens[:n]) for n in range(1, min(len(tokens), _LONGEST_START) + 1)}
    return fold(text) in words("off_scale") or is_unsure(text) or bool(starts & words("off_scale_starts"))


@lru_cache(maxsize=4)
def _scale_phrases(known: Sequence[Language]) -> frozenset[str]:
    phrases = {phrase for language in known for scale in language.scales for phrase in scale}
    return frozenset(phrases | words("midpoints"))


def _by_meaning(answers: Sequence[str], *, amounts_only: bool = False) -> list[str] | None:
    readings = [tuple(answers)]
    if amounts_only and not any(re.search(r"\d", answer) for answer in answers):
        return None
    if not amounts_only:
        # An answer may come with more: "Rarely (once a month)", "Yes, very rude", "Jamais / Never".
        parts = [[part for part in _PARTS.split(answer) if fold(part)] or [answer] for answer in answers]
        readings += [tuple(own[end] for own in parts) for end in (0, -1)]
    orders = (_meaning_order(reading, amounts_only, languages()) for reading in dict.fromkeys(readings))
    order = next(filter(None, orders), None)
    return None if order is None else [answers[k] for k in order]


@lru_cache(maxsize=4096)
def _meaning_order(
    answers: tuple[str, ...], amounts_only: bool, known: Sequence[Language]
) -> tuple[int, ...] | None:
    """The order by the first kind of reading that gives one, if all languages that give one agree."""
    readings = (rate_places, range_places) if amounts_only else (_listed_places, degree_places, rate_places)
    for reading in readings:
        orders = {_certain_order(reading(answers, language)) for language in known} - {None}
        if orders:
            return orders.pop() if len(orders) == 1 else None
    return None


def _listed_places(answers: Sequence[str], language: Language) -> Sequence[Place] | None:
    """The steps of the answers on the first listed scale that tells them all apart."""
    for scale in language.scales:
        places = [scale[fold(answer)] for answer in answers if fold(answer) in scale]
        if len(places) == len(answers) and _certain_order(places):
            return places
    return None


def _certain_order(places: Sequence[Place] | None) -> tuple[int, ...] | None:
    if places is None:
        return None
    order = sorted(range(len(places)), key=lambda k: places[k])
    return tuple(order) if all(places[a][1] < places[b][0] for a, b in pairwise(order)) else None


def _between_ends(answers: Sequence[str]) -> list[str] | None:
    """A scale with words at its ends, and perhaps its middle, and rising numbers between them."""
    numbers = {code: answer for answer in answers if (code := as_number(answer)) is not None}
    anchors = _by_meaning([answer for answer in answers if as_number(answer) is None]) if numbers else None
    if anchors is None or len(anchors) not in (2, 3) or min(numbers) not in (1, 2):
        return None
    between = [numbers.get(code) for code in range(int(min(numbers)), int(max(numbers)) + 1)]
    middles = [any(is_midpoint(anchor, language) for language in languages()) for anchor in anchors]
    gaps = [k for k, answer in enumerate(between) if answer is None]
    if middles[0] or middles[-1] or gaps != [(len(between) - 1) / 2] * (len(anchors) - 2):
        return None
    if len(between) + 2 != len(answers):
        return None
    return [anchors[0], *(answer or anchors[1] for answer in between), anchors[-1]]
