"""Answers in words: their order, and which of them are off the scale."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

from ordim.survey.words.amounts import range_places, rate_places
from ordim.survey.words.cells import BLANKS, SPECIAL_VALUES, as_number, tidy
from ordim.survey.words.degrees import Place, degree_places, has_degree, is_midpoint, is_neutral, shared_frame
from ordim.survey.words.vocabulary import (
    GENDER_ENDING,
    NEUTRAL,
    Language,
    fold,
    languages,
    likely_languages,
    unframed,
    words,
)

LONGEST_SCALE = 21
_LONGEST_START = 14
_CODE = r"(?P<code>[+−-]?\d{1,3})"
_NUMBERED = [
    re.compile(pattern)
    for pattern in (
        r"(?P<code>[⓪①-⑳])[\s.]*(?P<words>.*)",
        rf"[(\[]{_CODE}[)\]][\s.:=–—-]*(?P<words>.*)",
        rf"{_CODE}\s*[.):=–—-]+\s*(?P<words>[^\d\s$€£].*|)",
        rf"{_CODE}[:)] (?P<words>.+)",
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
_WIDE_SIGNS = str.maketrans("（）【】．、：＝，／；،", "()()..:=,/;,")
_LIMESURVEY_CODE = re.compile(r"(?=.{2,5}$)([A-Za-z]+)([0-9]{1,3})")
_LETTERING = re.compile(r"^\(?[A-Za-zА-Иа-и] ?(?:[.)] ?(?!\w\.|[A-Za-z]?$)|[:-] |(?=[^ -⿿]))")
_FRACTION = re.compile(r"\b\d/\d\b|(?<!\w)\.\d")
_LATIN = re.compile(r"[A-Za-zÀ-ɏḀ-ỿ]+")
_PARTS = re.compile(r"[()\[\]:;,/|=]|\. |\s[–—-]|[–—-]\s|[–—]| or ", re.I)
_TOOL_CODES = {"-oth-", "NI", "INV", "UNK", "NASK", "ASKU", "NAV", "NAVU", "MSK", "OTH", "PINF", "NINF"}
_NO_ANSWER = BLANKS | _TOOL_CODES | {"-", "–", "—", "?", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"}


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
    texts = tuple(_bare(split_number(text)[1]) for text in (answer, *others))
    is_ordered = 0 < len(others) < LONGEST_SCALE and _meaning_order(texts, False, languages()) is not None
    return is_ordered and not _is_midpoint(texts[0])


def is_unsure(answer: str) -> bool:
    """Whether an off-scale answer is one that some questionnaires offer as their midpoint."""
    return any(fold(text) in words("unsure") for text in _wordings(split_number(answer, loosely=True)[1])[:3])


def is_scale_wording(answer: str) -> bool:
    """Whether a text, on its own, reads as a point of a rating scale."""
    text = _bare(split_number(answer)[1])
    if len(fold(text).split()) > 5 and len(text) > 8:
        return _is_listed(text)
    likely = likely_languages([text], share=1)
    return _is_listed(text) or any(is_midpoint(text, each) or has_degree(text, each) for each in likely)


@lru_cache(maxsize=20_000)
def split_number(answer: str, *, loosely: bool = False) -> tuple[float | None, str]:
    """The code and the words of "1 - Not at all" or "Agree (6)". `loosely` also takes "1 Not at all"."""
    text = tidy(answer)
    if (code := as_number(text)) is not None:
        return code, ""
    for pattern in _NUMBERED + _LOOSELY_NUMBERED if loosely else _NUMBERED:
        if found := pattern.fullmatch(text.translate(_WIDE_SIGNS)):
            return as_number(found["code"]), text[slice(*found.span("words"))]
    return None, text


def answer_codes(answers: Sequence[str]) -> dict[str, float] | None:
    """The code in each answer, if all are numbered. The figure in "2 weeks" or "Brand 2" is no code."""
    found = [_LIMESURVEY_CODE.fullmatch(answer) for answer in answers]
    prefix = found[0][1] if found and found[0] and all(f and f[1] == found[0][1] for f in found) else ""
    parts = [split_number(answer.removeprefix(prefix)) for answer in answers]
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
    return _by_meaning(answers, amounts_only=True) or _by_meaning(answers) or _between_ends(answers)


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
    in_order = _by_meaning([*texts, NEUTRAL]) if all(texts) and len(texts) < LONGEST_SCALE else None
    for order in (in_order, in_order[::-1]) if in_order else ():
        k = order.index(NEUTRAL)
        # The neighbours must be on opposite sides by their own words, as "Slightly" and "Very" are not.
        if 0 < k < len(texts) and order[:k] + order[k + 1 :] == texts and _by_meaning(order[k - 1 : k + 2]):
            return k
    return None


@lru_cache(maxsize=1024)
def unused_ends(scale: tuple[str, ...]) -> tuple[int, int]:
    """How many answers a scale of five or seven points lacks at each end, if its neutral one is off centre.

    A file in words shows only the answers that somebody chose.
    """
    texts = [_bare(split_number(answer, loosely=True)[1]) for answer in scale]
    known = likely_languages(texts) if all(texts) and 2 < len(texts) < 7 else []
    middles = [k for k, text in enumerate(texts) if any(is_neutral(text, language) for language in known)]
    if len(middles) != 1:
        return 0, 0
    below, above = middles[0], len(texts) - 1 - middles[0]
    # Five answers are more likely a whole scale that leans to one side.
    is_short = max(below, above) == 2 or {below, above} == {2, 3}
    return (max(0, above - below), max(0, below - above)) if is_short else (0, 0)


@lru_cache(maxsize=20_000)
def _is_off_scale(answer: str, known: Sequence[Language]) -> bool:
    text = tidy(answer)
    if text in _NO_ANSWER or text in SPECIAL_VALUES:
        return True
    text = _bare(split_number(text, loosely=True)[1])
    parts = [part for part in re.split(r"(?<!\b[A-Za-z])/|[(),;]| - ", text) if part.strip()]
    if any(map(_says_nothing, [text, *parts[:1], _LATIN.sub(" ", text)])):
        return True
    return any(map(_says_nothing, parts[1:])) and not (_is_listed(parts[0]) or _is_midpoint(parts[0]))


def _says_nothing(text: str) -> bool:
    tokens = fold(text).split()
    starts = {" ".join(tokens[:n]) for n in range(1, min(len(tokens), _LONGEST_START) + 1)}
    is_whole = fold(text) in words("off_scale") or fold(text) in words("unsure")
    return is_whole or bool(starts & words("off_scale_starts"))


def _is_listed(text: str) -> bool:
    likely = likely_languages([text], share=1) if fold(text) else []
    return any(each.plain(text) in scale for each in likely for scale in each.scales())


def _is_midpoint(text: str) -> bool:
    return any(is_midpoint(text, language) for language in likely_languages([text], share=1))


def _bare(answer: str) -> str:
    """An answer with plain punctuation, and without a letter such as "a)" before it."""
    return _LETTERING.sub("", answer.translate(_WIDE_SIGNS))


def _wordings(answer: str) -> tuple[str, ...]:
    """The ways to read an answer that comes with more: "Rarely (once a month)", "Yes, very", "同意 Agree"."""
    text = GENDER_ENDING.sub("", _bare(answer))
    parts = [part for part in _PARTS.split(text) if fold(part)] or [text]
    if len(parts) > 1 and _is_midpoint(text):
        return (NEUTRAL,) * 5
    own = _LATIN.sub(" ", text)
    own, latin = (own, " ".join(_LATIN.findall(text))) if any(map(str.isalpha, own)) else (text, text)
    return text, own, parts[0], parts[-1], latin or text


def _by_meaning(answers: Sequence[str], *, amounts_only: bool = False) -> list[str] | None:
    if amounts_only and not any(re.search(r"\d", answer) for answer in answers):
        return None
    more = [] if amounts_only else zip(*map(_wordings, answers), strict=True)
    readings = [tuple(map(_bare, answers)), *more]
    orders = (_meaning_order(reading, amounts_only, languages()) for reading in dict.fromkeys(readings))
    order = next(filter(None, orders), None)
    return None if order is None else [answers[k] for k in order]


@lru_cache(maxsize=4096)
def _meaning_order(
    answers: tuple[str, ...], amounts_only: bool, known: Sequence[Language]
) -> tuple[int, ...] | None:
    """The order by the first kind of reading that gives one, if all languages that give one agree."""
    if any(map(_FRACTION.search, answers)):
        return None
    in_words = (_listed_places, degree_places, rate_places, _framed_places)
    likely = likely_languages(answers)
    for reading in (rate_places, range_places) if amounts_only else in_words:
        if orders := {_certain_order(reading(answers, language)) for language in likely} - {None}:
            return orders.pop() if len(orders) == 1 else None
    return None


def _listed_places(
    answers: Sequence[str], language: Language, frame: frozenset[str] = frozenset()
) -> Sequence[Place] | None:
    """The steps of the answers on the first listed scale that tells them all apart."""
    keys = [(unframed(language.plain(a), frame), is_midpoint(a, language, frame)) for a in answers]
    for scale in language.scales(frame):
        steps = [scale.get(key, scale.get(NEUTRAL) if is_middle else None) for key, is_middle in keys]
        if None not in steps and _certain_order(places := [step for step in steps if step]):
            return places
    return None


def _framed_places(answers: Sequence[str], language: Language) -> Sequence[Place] | None:
    """The listed steps, without the words that the answers share: "Never use it", "Use it often"."""
    return _listed_places(answers, language, shared_frame(answers, language))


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
    middles = list(map(_is_midpoint, anchors))
    gaps = [k for k, answer in enumerate(between) if answer is None]
    if middles[0] or middles[-1] or gaps != [(len(between) - 1) / 2] * (len(anchors) - 2):
        return None
    if len(between) + 2 != len(answers):
        return None
    return [anchors[0], *(answer or anchors[1] for answer in between), anchors[-1]]


def direction_of(texts: list[str]) -> int:
    """1 if the answers run from least to most, -1 if the other way, and 0 if that is not known."""
    in_order = order_words(sorted(texts)) if len(texts) > 1 else None
    return 1 if in_order == texts else -1 if in_order == texts[::-1] else 0
