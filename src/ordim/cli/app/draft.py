"""A reading as the user has left it, in the terms of the commands: a codebook, columns and a condition."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from ordim.cli.app.edits import Edits, Order, written_scales
from ordim.cli.app.outline import Block, FileColumn, Item, Outline, Source
from ordim.core.errors import InputError
from ordim.core.text import number, printable
from ordim.survey.answers.codebook import Codebook
from ordim.survey.columns.scale import Answer, Scale
from ordim.survey.words.cells import as_number


@dataclass(frozen=True, eq=False)
class Draft:
    """Each change makes a new one with its own address, so that Back and a second tab undo nothing."""

    id: str
    upload: str
    source: Source
    outline: Outline
    edits: Edits

    @cached_property
    def items(self) -> list[tuple[Block, Item]]:
        """The chosen ones: in the file's order, but for those of a loaded codebook, which keep theirs."""
        chosen = [
            (b, item) for b in self.outline.blocks() for item in b.items if item.position in self.edits.chosen
        ]
        chosen.sort(key=lambda pair: pair[1].position)
        if self.source.codebook is not None:
            chosen.sort(key=lambda pair: (pair[1].rank is None, pair[1].rank))
        return chosen

    @cached_property
    def named_scales(self) -> dict[str, list[str]]:
        """Names that differ only in case are one scale."""
        found: dict[str, tuple[str, list[str]]] = {}
        for _, item in self.items:
            for name, sign in self._scales_of(item):
                own = found.setdefault(name.casefold(), (name, []))[1]
                own += [sign + item.entry.name] * (sign + item.entry.name not in own)
        loaded = [name.casefold() for name in self.outline.scale_names]
        return dict(found[key] for key in dict.fromkeys([*loaded, *found]) if key in found)

    @property
    def codebook(self) -> Codebook:
        if not self.items:
            raise InputError("No item is ticked. Tick the questions that you want to analyse.")
        scales = {block.id: self.scale_of(block) for block in self.outline.blocks() if self.edits.uses(block)}
        entries = (
            replace(item.entry, scale=scales[block.id], reversed=item.position in self.edits.reversed)
            for block, item in self.items
        )
        found = self.outline.found if self.edits.is_same_sample and self.named_scales else {}
        keyed = self.edits.keyed and bool(self.named_scales)
        return Codebook(tuple(entries), named_scales=self.named_scales, keyed=keyed, found=found)

    @cached_property
    def needs_codebook(self) -> bool:
        """Whether the commands would read the items otherwise, or doubt what the user has confirmed."""
        return (
            not self.outline.is_default
            or not self.has_first_items
            or bool(self.named_scales)
            or any(
                item.position in self.edits.reversed
                or block.id in self.edits.codes
                or self.edits.orders[block.id] != Order.first(block)
                or item.entry.name in self.sample.values()
                for block, item in self.items
            )
        )

    @property
    def has_first_items(self) -> bool:
        return self.edits.chosen == {item.position for item in self.outline.items() if item.rank is not None}

    @cached_property
    def sample(self) -> dict[str, str]:
        return {option: self.outline.columns[k].name for option, k in self.edits.sample.items()}

    @property
    def where(self) -> str | None:
        subset, parts = self.edits.subset, []
        if subset.column is not None:
            column = self.outline.columns[subset.column]
            name, values = _column_in_condition(column), [column.values[k][0] for k in subset.values]
            parts += [f"{name} in ({', '.join(map(_value_in_condition, values))})"] * bool(values)
            parts += [
                f"{name} {sign} {_quoted(end)}"
                for sign, end in ((">=", subset.low), ("<=", subset.high))
                if end
            ]
        if subset.condition:
            parts.append(
                f"({subset.condition})"
                if parts and re.search(r"(?i)\bor\b|\|", subset.condition)
                else subset.condition
            )
        return " and ".join(parts) or None

    @property
    def doubted(self) -> list[Block]:
        return list(filter(self.is_in_doubt, self.outline.blocks()))

    def is_taken(self, name: str) -> bool:
        """Whether a score of this name could not keep it beside the file's columns."""
        return any(name.casefold() == column.name.casefold() for column in self.outline.columns.values())

    def is_in_doubt(self, block: Block) -> bool:
        """Whether chosen items have answers that ordim is unsure of, and that the user has not settled."""
        order = self.edits.orders[block.id]
        lacks_order = not order.is_ordered and len(order.places) > 2
        return self.edits.uses(block) and not order.is_confirmed and bool(block.doubts or lacks_order)

    def _scales_of(self, item: Item) -> list[tuple[str, str]]:
        text = self.edits.scales.get(item.position, "")
        if text == written_scales(item):
            return list(item.scales)
        parts = (part.strip() for part in text.split(";"))
        signed = (
            (part[1:].strip(), part[0]) if part.startswith(("-", "+")) else (part, "") for part in parts
        )
        return [(name, sign) for name, sign in signed if name]

    def scale_of(self, block: Block) -> Scale:
        order, scale = self.edits.orders[block.id], block.scale
        if scale.level == "measurement":
            codes = _numbers(self.edits.codes.get(block.id, ""))
            return replace(scale, missing=tuple(dict.fromkeys([*scale.missing, *codes])))
        answers = tuple(block.answers[k] for k in order.places)
        dropped = [a for k, a in enumerate(scale.answers) if k not in order.places]
        restored = {meaning for a in answers if a not in scale.answers for meaning in (a.code, a.label)}
        missing = [
            m for m in (*scale.missing, *(m for a in dropped for m in _meanings(a))) if m not in restored
        ]
        return Scale(answers, tuple(dict.fromkeys(missing)), "ordinal" if order.is_ordered else "nominal")


def _meanings(answer: Answer) -> list[float | str]:
    """A file may hold an answer's code or its words. Words that are a number could be another's code."""
    has_words = bool(answer.label) and (answer.code is None or as_number(answer.label) is None)
    return [*([] if answer.code is None else [answer.code]), *[answer.label] * has_words]


def _numbers(text: str) -> list[float]:
    found = [as_number(word.rstrip(",")) for word in text.replace(";", " ").split()]
    if None in found or any("," in word.rstrip(",") for word in text.split()):
        raise InputError(f"The codes for no answer are {text!r}, and must be numbers with spaces between.")
    return [code for code in found if code is not None]


def _column_in_condition(column: FileColumn) -> str:
    is_usable = printable(column.name) == column.name and not set("\"'`") <= set(column.name)
    return _quoted(column.name) if is_usable else str(column.position)


def _value_in_condition(answer: Answer) -> str:
    is_code = answer.code is not None and as_number(answer.text) is not None
    return _quoted(number(answer.code or 0) if is_code else answer.text)


def _quoted(text: str) -> str:
    is_plain = text.replace("_", "").isalnum() and text.lower() not in ("and", "or", "not", "in", "is")
    quote = "" if is_plain else next((sign for sign in "'\"`" if sign not in text), "'")
    return f"{quote}{text}{quote}"
