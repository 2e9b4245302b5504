"""What a user states of a later wave, where the file cannot show it: matches, and a codebook of their own."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from ordim.core.errors import InputError
from ordim.core.text import listed
from ordim.survey.answers.agreement import is_asked, locate, refuse_opposed, refuse_other_questions
from ordim.survey.answers.codebook import Codebook, Entry
from ordim.survey.columns.scale import Scale
from ordim.survey.formats.contents import Variable
from ordim.survey.survey import Survey


def parse_matches(match: str | Iterable[str] | Mapping[str, str], names: Collection[str]) -> dict[str, str]:
    """Each stated item's column, or "", from entries such as ``q3`` and ``q3=Q4``."""
    if isinstance(match, Mapping):
        matched = dict(match)
    else:
        texts = [match] if isinstance(match, str) else match
        matched = dict(pair for text in texts for pair in _pairs(text, names))
    if unknown := [repr(name) for name in matched if name != "*" and name not in names]:
        raise InputError(f"The match names {listed(unknown)}, which the model lacks. It has {listed(names)}.")
    return matched


def as_stated(
    record: Codebook, survey: Survey, given: Codebook
) -> tuple[Codebook, dict[str, str], dict[str, Scale]]:
    """A model's codebook with this wave's missing answers, each item's column, and the stated scales.

    Only what differs in the `given` codebook is a statement. The rest must still be shown.
    """
    entries = {entry.name: entry for entry in given.items}
    column_of = {entry.name: column for column, entry in survey.entries.items()}
    described = {name: Variable(name, name, entry.label) for name, entry in entries.items()}
    renamed = {name: own if own in entries else "" for name, own in record.matched.items()}
    paired = locate(replace(record, is_record=False, matched=renamed), described)
    located, stated, questions, items = {}, {}, {}, []
    for old in record.items:
        new = entries[paired[old.name]]
        located[old.name] = column_of[new.name]
        if not new.label or is_asked(old, new.label):
            questions[old.name] = survey.table.variables[column_of[new.name]].label
        if new.scale.answers != old.scale.answers and len(new.scale.answers) == len(old.scale.answers):
            stated[old.name] = _in_order(new.scale, old)
        missing = tuple(dict.fromkeys([*old.scale.missing, *new.scale.missing]))
        items.append(replace(old, scale=replace(old.scale, missing=missing)))
    refuse_other_questions(record, questions)
    return replace(record, items=tuple(items)), located, stated


def _pairs(text: str, names: Collection[str]) -> list[tuple[str, str]]:
    # A name that is a whole question may hold commas.
    for name in names:
        if "," in name and (text == name or text.startswith(f"{name}=")):
            return [(name, text[len(name) + 1 :])]
    terms = (term.partition("=") for term in text.split(",") if term.strip())
    return [(name.strip(), column.strip()) for name, _, column in terms]


def _in_order(scale: Scale, old: Entry) -> Scale:
    """A stated scale, answer for answer with the model's: by their words if the same, and else as listed."""
    if old.scale.keys == scale.keys and all(answer.label for answer in old.scale.answers):
        by_key = {answer.key: answer for answer in scale.answers}
        return replace(scale, answers=tuple(by_key[answer.key] for answer in old.scale.answers))
    refuse_opposed(old.name, old.scale, scale)
    return scale
