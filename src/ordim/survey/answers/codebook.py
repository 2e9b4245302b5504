"""The codebook: a small text file that says how to read a survey's items."""

import json
import tomllib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from textwrap import wrap
from typing import Any, Self, get_args

from ordim.core.answers import MAX_CATEGORIES
from ordim.core.errors import InputError
from ordim.core.text import clipped, counted, listed, number
from ordim.survey.columns.scale import Answer, Scale, ScaleLevel
from ordim.survey.words.cells import spelling

FORMAT = 1
_LARGEST_FILE = 50_000_000
_WANTED = {int: "a number", str: "a text in quotes", list: "a list", dict: "a table", bool: "true or false"}
_PREAMBLE = f"""\
# An ordim codebook. Edit it, and give it to any command with --codebook.
#
# A scale lists its answers from the low end to the high: a code, a "label", or [code, "label"].
# Its level is "ordinal", "nominal" (no order) or "measurement". What `missing` lists is no answer.
# An item with `reversed = true` runs the other way. `poles` names its low and high end before that.
# Delete an item's block to leave it out.
format = {FORMAT}"""
_KEYED = """\
# The scores turn round just the items with `reversed = true`. Without this, ordim keys a scale with none.
keyed = true"""
_NAMED_SCALES = """\
# The items of each scale, for 'ordim scales' and 'ordim shorten'. The name on the left becomes its score's.
[named_scales]"""
_FOUND = """\
# ordim found those scales, so a fit confirms them only among people who had no part in the search.
# With this block it repeats the search to tell who they are. Delete it for a new sample.
[found]"""


@dataclass(frozen=True)
class Entry:
    """One item: its column's name, its question, its scale, and the wording at the scale's two ends.

    `also_worded` holds the question and the labels that a file had, where the user's codebook gave others.
    """

    name: str
    scale: Scale
    label: str = ""
    reversed: bool = False
    poles: tuple[str, str] | None = None
    also_worded: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class Codebook:
    """The items of a survey, with the order of their answers and their missing codes.

    Attributes
    ----------
    is_record
        Whether it records how a wave was read, as that of a survey or a model does. Another wave must then
        show that it has the same questions and answers. A codebook from a text is the user's own word.
    matched
        The items that the user has declared the same, each with its column or "". "*" stands for all.
    named_scales
        The items that make up each scale, by its name.
    keyed
        Whether the items' `reversed` are the whole keys of those scales.
    found
        If ordim found those scales, the `seed` and the `dimensions` of its search.
    path
        The file that it was read from.

    Examples
    --------
    >>> text = read_survey("wave1.sav").codebook.to_text()  # doctest: +SKIP
    >>> wave2 = read_survey("wave2.csv", codebook=Codebook.from_text(text))  # doctest: +SKIP
    """

    items: tuple[Entry, ...]
    is_record: bool = field(default=False, compare=False)
    matched: Mapping[str, str] = field(default_factory=dict, compare=False)
    named_scales: Mapping[str, Sequence[str]] = field(default_factory=dict, compare=False)
    keyed: bool = field(default=False, compare=False)
    found: Mapping[str, Any] = field(default_factory=dict, compare=False)
    path: Path | None = field(default=None, compare=False)

    def as_record(self) -> Self:
        return replace(self, is_record=True)

    def only(self, names: Collection[str]) -> Self:
        """The codebook of these items alone, without any named scales."""
        return type(self)(
            tuple(each for each in self.items if each.name in names), self.is_record, self.matched
        )

    def is_matched(self, name: str) -> bool:
        return name in self.matched or "*" in self.matched

    def __repr__(self) -> str:
        return f"<Codebook of {counted(len(self.items), 'item')}: {listed(e.name for e in self.items)}>"

    def to_text(self, remarks: Mapping[Scale, str] | None = None) -> str:
        """The codebook as TOML. Items that share a scale name it, so that it is edited once.

        `remarks` holds a comment for any of the scales.
        """
        names = {scale: f"scale{k + 1}" for k, scale in enumerate(dict.fromkeys(e.scale for e in self.items))}
        scales = [_scale_text(name, scale, (remarks or {}).get(scale, "")) for scale, name in names.items()]
        items = [_entry_text(entry, names[entry.scale]) for entry in self.items]
        named = [f"{_literal(k)} = [{', '.join(map(_literal, own))}]" for k, own in self.named_scales.items()]
        found = [f"{key} = {json.dumps(value)}" for key, value in self.found.items()]
        blocks = [
            "\n".join([head, *lines]) for head, lines in ((_NAMED_SCALES, named), (_FOUND, found)) if lines
        ]
        return "\n\n".join([_PREAMBLE, *[_KEYED] * self.keyed, *blocks, *scales, *items]) + "\n"

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Read what `to_text` wrote, or a user edited."""
        try:
            content = tomllib.loads(text.removeprefix("\ufeff"))
        except (ValueError, RecursionError) as error:
            twice = " A name is given twice." * str(error).startswith("Cannot overwrite")
            raise InputError(f"The codebook is not valid TOML: {error}.{twice}") from error
        version = content.get("format")
        if isinstance(version, int) and version > FORMAT:
            raise InputError(
                f"The codebook has format {version}, and this ordim reads {FORMAT}. Upgrade ordim."
            )
        if version != FORMAT:
            raise InputError(
                f"The codebook lacks its line 'format = {FORMAT}'. Write one with 'ordim inspect'."
            )
        kinds = {
            "format": int,
            "keyed": bool,
            "named_scales": dict,
            "found": dict,
            "scales": dict,
            "items": list,
        }
        _check("the top", content, kinds, required=("scales", "items"))
        named, found = content.get("named_scales", {}), content.get("found", {})
        _check("found", found, {"seed": int, "dimensions": object}, ("seed", "dimensions") * bool(found))
        for name, own in named.items():
            if not isinstance(own, list) or not own or not all(isinstance(item, str) for item in own):
                raise _fault(f"the named scale {name!r}", 'expected a list of items, such as ["q1", "q2"]')
        scales = {name: _scale(name, fields) for name, fields in content["scales"].items()}
        items = tuple(_entry(k, fields, scales) for k, fields in enumerate(content["items"]))
        if not items:
            raise InputError("The codebook lists no items.")
        if repeated := [name for name, times in Counter(entry.name for entry in items).items() if times > 1]:
            raise InputError(f"The codebook lists {listed(repeated)} more than once.")
        return cls(items, named_scales=named, keyed=content.get("keyed", False), found=found)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """Read a codebook's file."""
        try:
            with Path(path).open(encoding="utf-8") as file:
                return replace(cls.from_text(file.read(_LARGEST_FILE)), path=Path(path).resolve())
        except OSError as error:
            raise InputError(f"Cannot read the codebook {path}: {error.strerror or error}.") from error
        except UnicodeError as error:
            raise InputError(f"The codebook {path} is not UTF-8 text. Save it as UTF-8.") from error


def as_codebook(given: str | PathLike[str] | Codebook | None) -> Codebook | None:
    return given if given is None or isinstance(given, Codebook) else Codebook.read(Path(given))


def missing_codes(codebook: Codebook | None) -> set[float]:
    """The codes that are no answer to some items, and an answer to none."""
    scales = {entry.scale for entry in codebook.items} if codebook else set()
    listed_codes = {code for scale in scales for code in scale.missing if not isinstance(code, str)}
    return listed_codes - {code for scale in scales for code in scale.codes}


def _literal(value: float | str) -> str:
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return number(value) if value.is_integer() else repr(value)


def _scale_text(name: str, scale: Scale, remark: str) -> str:
    lines = [f"[scales.{name}]", *(f"# {line}" for line in wrap(remark, 100)), f'level = "{scale.level}"']
    if scale.level == "nominal":
        lines[-1] += '  # Write "ordinal" once the answers are in their order.'
    if any(answer.label for answer in scale.answers):
        lines += ["answers = [", *(f"    {_answer_text(answer)}," for answer in scale.answers), "]"]
    elif scale.answers:
        lines.append(f"answers = [{', '.join(map(_answer_text, scale.answers))}]")
    return "\n".join([*lines, f"missing = [{', '.join(map(_literal, scale.missing))}]"])


def _answer_text(answer: Answer) -> str:
    if answer.code is None:
        return _literal(answer.label)
    return f"[{_literal(answer.code)}, {_literal(answer.label)}]" if answer.label else _literal(answer.code)


def _entry_text(entry: Entry, scale: str) -> str:
    lines = ["[[items]]", f"name = {_literal(entry.name)}"]
    if entry.label:
        lines.append(f"label = {_literal(entry.label)}")
    lines += [f'scale = "{scale}"', f"reversed = {str(entry.reversed).lower()}"]
    if entry.poles:
        lines.append(f"poles = [{', '.join(map(_literal, entry.poles))}]")
    if entry.also_worded:
        lines.append(f"also_worded = [{', '.join(map(_literal, entry.also_worded))}]")
    return "\n".join(lines)


def _fault(place: str, problem: str) -> InputError:
    return InputError(f"In the codebook, at {place}: {problem}.")


def _check(place: str, fields: Any, kinds: Mapping[str, type], required: tuple[str, ...] = ()) -> None:
    if not isinstance(fields, dict):
        raise _fault(place, "expected a table")
    for key, value in fields.items():
        if key not in kinds:
            raise _fault(place, f"{key!r} is not a setting. There are {listed(kinds)}")
        if not isinstance(value, kinds[key]):
            raise _fault(place, f"{key} must be {_WANTED[kinds[key]]}")
    if absent := [key for key in required if key not in fields]:
        raise _fault(place, f"{absent[0]} is missing")


def _is_code(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def _answer(place: str, value: Any) -> Answer:
    match value:
        case str() if value.strip():
            return Answer(None, value)
        case [code, str(label)] if _is_code(code):
            return Answer(float(code), label)
        case _ if _is_code(value):
            return Answer(float(value))
    raise _fault(place, f'{clipped(repr(value))} is not a code, a "label" or [code, "label"]')


def _scale(name: str, fields: Any) -> Scale:
    place = f"scale {name!r}"
    _check(place, fields, {"level": str, "answers": list, "missing": list})
    level = fields.get("level", "ordinal")
    if level not in get_args(ScaleLevel):
        raise _fault(place, f"the level is {level!r}, and must be one of {', '.join(get_args(ScaleLevel))}")
    answers = tuple(_answer(place, value) for value in fields.get("answers", []))
    if level != "measurement" and not 1 <= len(answers) <= MAX_CATEGORIES:
        raise _fault(place, f"there must be 1 to {MAX_CATEGORIES} answers")
    missing = [_answer(place, value) for value in fields.get("missing", [])]
    if repeated := _listed_twice(answers, missing):
        raise _fault(place, f"{repeated[0]!r} is listed twice among the answers and the missing")
    return Scale(answers, tuple(each.label if each.code is None else each.code for each in missing), level)


def _listed_twice(answers: Sequence[Answer], missing: Sequence[Answer]) -> list[str]:
    """If all answers have codes, a label may equal another's code, as where 1 to 11 are labelled 0 to 10."""
    lost = {meaning for answer in missing for meaning in _meanings(answer)}
    codes = [number(answer.code) for answer in answers if answer.code is not None]
    if len(codes) < len(answers):
        groups = [[*(meaning for answer in answers for meaning in _meanings(answer)), *lost]]
    else:
        lost_labels = {spelling(answer.label) for answer in missing if answer.label}
        groups = [[*codes, *lost], [*(spelling(answer.text) for answer in answers), *lost_labels]]
    return [meaning for group in groups for meaning, times in Counter(group).items() if times > 1]


def _meanings(answer: Answer) -> set[str]:
    return {spelling(answer.text)} if answer.code is None else {spelling(answer.text), number(answer.code)}


def _entry(index: int, fields: Any, scales: Mapping[str, Scale]) -> Entry:
    is_named = isinstance(fields, dict) and "name" in fields
    place = f"item {fields['name']!r}" if is_named else f"item {index + 1}"
    kinds = {"name": str, "label": str, "scale": str, "reversed": bool, "poles": list, "also_worded": list}
    _check(place, fields, kinds, required=("name", "scale"))
    if fields["scale"] not in scales:
        raise _fault(place, f"there is no scale {fields['scale']!r}. There are {listed(scales)}")
    poles = fields.get("poles")
    if poles is not None and [type(pole) for pole in poles] != [str, str]:
        raise _fault(place, 'poles must be two texts, such as ["cold", "warm"]')
    return Entry(
        fields["name"],
        scales[fields["scale"]],
        fields.get("label", ""),
        fields.get("reversed", False),
        (poles[0], poles[1]) if poles else None,
        tuple(map(str, fields.get("also_worded", ()))),
    )
