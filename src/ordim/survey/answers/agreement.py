"""Whether a file's questions and labels are those of a codebook, as far as their wording shows."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ordim.core.errors import InputError
from ordim.core.text import clipped, listed, number
from ordim.survey.answers.codebook import Codebook, Entry
from ordim.survey.answers.evidence import STATE_A_MATCH, named
from ordim.survey.columns.describing import Column
from ordim.survey.columns.scale import Answer, Scale
from ordim.survey.formats.contents import Variable
from ordim.survey.table.selection import Finder
from ordim.survey.words.questions import CUT_SHORT
from ordim.survey.words.vocabulary import fold
from ordim.survey.words.wording import direction_of, split_number

_NUMBERING = re.compile(r"^\s*\(?[A-Za-z_]{0,8}\d+[\w.]*(?:\[\w+\])?[.):]?\s+(?=\S+\s+\S)")


@dataclass(frozen=True)
class Written:
    """An item's scale in one file's terms, answer for answer.

    Attributes
    ----------
    note
        What was assumed, if anything.
    is_guess
        Whether nothing shows that the answers run the same way, so that a model may not score them.
    is_other
        Whether the file has other labels, and only the codes are the same.
    """

    scale: Scale
    note: str = ""
    is_guess: bool = False
    is_other: bool = False


def locate(codebook: Codebook, variables: Mapping[str, Variable]) -> dict[str, str]:
    """The column of each item: the one with its name and question, else its question, else its name."""
    finder = Finder(variables)
    by_question: dict[str, list[str]] = {}
    for name, variable in variables.items():
        by_question.setdefault(_question_key(variable.question), []).append(name)
    found = {}
    for entry in codebook.items:
        if stated := codebook.matched.get(entry.name):
            found[entry.name] = [finder.one(stated)]
            continue
        by_name = finder.named(entry.name) or finder.renamed(entry.name)
        labels = [variables[name].label for name in by_name]
        is_settled = not entry.label or codebook.is_matched(entry.name)
        if (by_name and is_settled) or any(label and is_asked(entry, label) for label in labels):
            worded = []
        else:
            texts = (entry.label or entry.name, *entry.also_worded)
            worded = next(filter(None, (by_question.get(_question_key(text)) for text in texts)), [])
        columns = worded if len(worded) == 1 or not by_name else by_name
        found[entry.name] = columns or finder.named(entry.label or entry.name)
    if absent := [repr(name[:60]) for name, columns in found.items() if not columns]:
        raise InputError(
            f"The {'model' if codebook.is_record else 'codebook'} has the item {listed(absent)}, which the "
            'survey lacks. If it has another name now, say so with `with_match("ITEM=COLUMN")`.'
        )
    if codebook.is_record:
        refuse_other_questions(codebook, {name: variables[own[0]].label for name, own in found.items()})
    times = Counter(columns[0] for columns in found.values())
    for name, columns in found.items():
        if len(columns) > 1 or times[columns[0]] > 1:
            raise InputError(
                f"The codebook's item {name!r} is ambiguous: it may be {listed(map(repr, columns))}, and "
                "each item needs one column of its own."
            )
    return {name: columns[0] for name, columns in found.items()}


def is_asked(entry: Entry, question: str) -> bool:
    """Whether a question is the item's, but for its number, its punctuation, its stem or a cut end."""
    new = _question_key(question)
    for old in map(_question_key, (entry.label, entry.name, *entry.also_worded)):
        short, long = sorted((old, new), key=len)
        if old == new or (len(short) >= CUT_SHORT and long.startswith(short[:-1])):
            return True
    if not entry.label:
        return False
    (old_stem, old_row), (stem, row) = _stem_and_row(entry.label), _stem_and_row(question)
    short, long = sorted((old_stem, stem), key=len)
    is_cut = min(len(entry.label), len(question)) >= CUT_SHORT and long.startswith(short[:-1])
    return new == old_row or row == _question_key(entry.label) or (row == old_row and is_cut)


def refuse_other_questions(codebook: Codebook, questions: Mapping[str, str]) -> None:
    """Refuse the items whose question in a later wave is not the one that the codebook records."""
    worded = (entry for entry in codebook.items if entry.label and questions.get(entry.name))
    if other := [e for e in worded if not (codebook.is_matched(e.name) or is_asked(e, questions[e.name]))]:
        raise InputError(
            f"The question of {named(other)} is another in this wave: "
            f"{clipped(other[0].name)} was {clipped(other[0].label, 120)!r}, and is "
            f"{clipped(questions[other[0].name], 120)!r}. {STATE_A_MATCH}"
        )


def as_written(entry: Entry, column: Column) -> Written:
    """How the file writes each of the item's answers."""
    scale, own = entry.scale, column.scale
    if scale.level != "ordinal" or own.level != "ordinal":
        return Written(scale)
    has_labels = any(answer.label for answer in scale.answers)
    if column.kind == "labels" and has_labels:
        return _relabelled(entry, own)
    if column.kind == "labels" and own.codes and _direction(own.answers) < 0:
        return Written(scale, f"the codes were read as {_key(own.answers)}", is_guess=True)
    if own.keys & scale.keys:
        return Written(scale)
    places = range(1, len(scale.answers) + 1)
    if column.kind == "numbers" and not scale.codes and set(own.codes) <= set(places):
        answers = tuple(Answer(float(k), a.label) for k, a in zip(places, scale.answers, strict=True))
        return Written(replace(scale, answers=answers), f"the codes were read as {_key(answers)}", True)
    if column.kind == "words" and not has_labels and not own.codes and len(own.answers) == len(places):
        by_code = dict(zip(sorted(scale.codes), own.answers, strict=True))
        answers = tuple(Answer(code, by_code[code].label) for code in scale.codes)
        return Written(replace(scale, answers=answers), f"the words were read as {_key(answers)}", True)
    return Written(scale)


def _direction(answers: Sequence[Answer]) -> int:
    return direction_of([text for answer in answers if (text := split_number(answer.label)[1])])


def refuse_opposed(name: str, scale: Scale, other: Scale) -> None:
    """Refuse to pair the answers of two scales in order, if their words run in opposite directions."""
    by_words = _direction(scale.answers) * _direction(other.answers)
    if (_shared_direction(scale.answers, other.answers) or by_words) < 0:
        raise InputError(
            f"The answers to {clipped(name)} run the other way: they were {scale.outline()}, and are "
            f"{other.outline()}. List this wave's answers in the earlier order in a `codebook`."
        )


def spelt_out(scale: Scale) -> str:
    """A scale's codes and labels as one text."""
    return "; ".join(
        answer.label if answer.code is None else f"{number(answer.code)} = {answer.label}".rstrip(" =")
        for answer in scale.answers
    )


def _relabelled(entry: Entry, own: Scale) -> Written:
    """Two labelled scales. Those with as many points, and some of the same words, are paired in order."""
    scale = entry.scale
    # Where the codebook places each of the file's own answers, its order stands.
    is_placed = all(a in scale.answers or {a.code, a.label} & set(scale.missing) for a in own.answers)
    if is_placed or (own.keys <= scale.keys and all(answer.label for answer in own.answers)):
        return Written(scale)
    way = _shared_direction(scale.answers, own.answers) if len(own.answers) == len(scale.answers) else 0
    if way:
        paired = replace(scale, answers=own.answers[::way])
        pairs = zip(scale.answers, paired.answers, strict=True)
        changed = listed(repr(b.label) for a, b in pairs if a.label and b.label and a.key != b.key)
        return Written(paired, f"the label {changed} is new, and was matched by its place" if changed else "")
    new = [answer.label for answer in own.answers if answer.label and answer.key not in scale.keys]
    if scale.keys <= own.keys or not new:
        return Written(scale)
    refuse_opposed(entry.name, scale, own)
    note = f"the label {listed(map(repr, new))} is not the codebook's, so the code was used"
    return Written(scale, note, is_other=True)


def _shared_direction(first: Sequence[Answer], second: Sequence[Answer]) -> int:
    """1 or -1 if the labels that two scales share are all in the same or all in mirrored places, else 0."""
    places = {_bag(answer): k for k, answer in enumerate(first) if answer.label}
    pairs = [(places[_bag(a)], k) for k, a in enumerate(second) if a.label and _bag(a) in places]
    same, mirrored = all(j == k for j, k in pairs), all(j == len(second) - 1 - k for j, k in pairs)
    return same - mirrored


def _bag(answer: Answer) -> tuple[str, ...]:
    """What "Agree strongly" shares with "Strongly agree"."""
    return tuple(sorted(fold(answer.key).split())) or (answer.key,)


def _question_key(text: str) -> str:
    return fold(_NUMBERING.sub("", text)) or text


def _stem_and_row(text: str) -> tuple[str, str]:
    """The keys of what a grid's questions share, and of this one's own words."""
    *stem, row = re.split(r" - |\[", text)
    return _question_key(" ".join(stem)), _question_key(row)


def _key(answers: Sequence[Answer]) -> str:
    ends = (f"{number(answer.code or 0)} = {answer.label!r}" for answer in (answers[0], answers[-1]))
    return " … ".join(ends)
