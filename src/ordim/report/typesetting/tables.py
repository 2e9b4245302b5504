"""Setting a table as journals do.

The names in a frame say how it is set. The glossary gives a column its heading, format and definition. A
column of standard errors, and the two ends of an interval, join the estimate before them. Items are shown by
their questions, and methods by their titles.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ordim.core.loadings import loading_order
from ordim.core.number_formats import COUNT, LOADING, ONE, THREE, TWO, Format
from ordim.core.text import capitalised, printable
from ordim.methods import METHODS
from ordim.report.content import Table
from ordim.report.typesetting.columns import Column, Emphasis, Part, SetTable
from ordim.report.typesetting.glossary import definition, heading, term
from ordim.report.wording import Wording

ASIDES = {" SE": "({})", " index": "({})", " exceeds": "{}"}
"""The endings of the columns that stand in the cells of the column whose name they go on from."""

_OF_ITEMS = (
    "item",
    "other item",
    "with",
    "runs against",
    "kept",
    "dropped",
    "group of",
    "joined by group of",
    "stand-in",
    "covariate",
)
_IN_OUR_WORDS = (
    "dimension",
    "step",
    "model",
    "who",
    "items chosen by",
    "class",
    "trait",
    "variable",
    "verdict",
    "remark",
)
_OF_PROSE = ("stands in for", "kept items", "reason", "what sets it apart")
_OF_STATISTICS = ("value", "Value")
_ERRORS = ("SE", "standard error", "its standard error")
_LOW_END = re.compile(r"(.*?)(?:(\d+) % )?low")
_FAINT = f"Loadings under {LOADING.faint_under:.2f} are faint."


def set_table(table: Table, wording: Wording) -> SetTable:
    frame = _sorted(table)
    if table.questions:
        wording = replace(wording, row_labels={**wording.row_labels, **table.questions})
    is_matrix = len(frame) > 1 and list(frame.columns) == list(frame.index)
    keys = _keys(frame, wording)
    if is_matrix:
        numbers = [str(k + 1) for k in range(len(frame))]
        keys.insert(0, _texts("", numbers))
        frame = frame.where(np.tri(len(frame), k=-1, dtype=bool)).set_axis(numbers, axis=1).iloc[:, :-1]
    names = [str(name) for name in frame.columns]
    if len(names) == 1 and names[0] in _OF_STATISTICS:
        names, (keys, columns) = list(map(str, frame.index)), _statistics(frame.iloc[:, 0])
    else:
        columns = _columns(replace(table, frame=frame), wording)
    levels = list(frame.index.names)
    is_grouped = (
        len(levels) > 1
        and not str(levels[1]).startswith("other ")
        and levels[0] not in ("question", "questions")
        and frame.index.get_level_values(0).nunique() < len(frame)
    )
    note = _note(table, names, columns)
    return SetTable(
        wording.named(table.title),
        keys[0] if is_grouped else None,
        keys[is_grouped:],
        columns,
        wording.prose(note),
        len(columns[0].emphasis),
    )


def _sorted(table: Table) -> pd.DataFrame:
    frame = table.frame
    loadings = [name for name in frame.columns if name in table.own or term(str(name)).format is None]
    if table.figures is LOADING and frame.index.names == ["item"] and loadings:
        return frame.iloc[loading_order(np.nan_to_num(frame[loadings].to_numpy(float)))]
    if "loading" in frame and frame.index.names[1:] == ["item"]:
        return frame.iloc[
            np.lexsort((-frame["loading"].abs().fillna(0), frame.index.get_level_values(0).factorize()[0]))
        ]
    return frame


def _note(table: Table, names: Sequence[str], columns: Sequence[Column]) -> str:
    """The caption, and the definitions that it does not give."""
    said, parts = table.caption.casefold(), [part for column in columns for part in column.parts]
    unsaid = [name for name in names if name not in table.own and not _mentions(said, heading(name))]
    sentences = [table.caption.strip(), *map(definition, unsaid)]
    if any(part.is_aside and part.heading.endswith(" SE") for part in parts):
        sentences.append("Each estimate is followed by its standard error." * ("followed by" not in said))
    sentences += ["SE is the standard error."] * any(column.heading.startswith("SE") for column in columns)
    sentences += ["CI is the confidence interval."] * any(
        column.heading.endswith(" CI") for column in columns
    )
    sentences += [_FAINT] * any("faint" in column.emphasis for column in columns)
    return " ".join(dict.fromkeys(filter(None, sentences)))


def _mentions(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(word.casefold())}(?!\w)", text))


def _keys(frame: pd.DataFrame, wording: Wording) -> list[Column]:
    index = frame.index
    if isinstance(index, pd.RangeIndex) and index.name is None:
        return []
    return [
        _words(name or "", index.get_level_values(k).tolist(), wording) for k, name in enumerate(index.names)
    ]


def _statistics(values: pd.Series) -> tuple[list[Column], list[Column]]:
    """A table in which each row is another kind of figure."""
    names = list(map(str, values.index))
    formats = [term(name).format or _by_size([value]) for name, value in zip(names, values, strict=True)]
    headings = [heading(name) + " (%)" * own.is_share for name, own in zip(names, formats, strict=True)]
    part = _numbers("Value", values.tolist(), formats)
    return [_texts("Statistic", headings)], [
        Column("Value", [part], not any(map(_is_long, part.texts)), [""] * len(names))
    ]


def _is_long(text: str) -> bool:
    return len(text) > 24


def _columns(table: Table, wording: Wording) -> list[Column]:
    series = [(str(name), column.tolist()) for name, column in table.frame.items()]
    columns: list[Column] = []
    estimate, formats = "", [TWO] * len(table.frame)
    while series:
        name, values = series.pop(0)
        is_own, low = name in table.own, _LOW_END.fullmatch(name)
        ending = name.removeprefix(estimate)
        if columns and estimate and name != ending and ending in ASIDES and not is_own:
            own = [each.of_errors if ending == " SE" else COUNT for each in formats]
            aside = _numbers(columns[-1].parts[0].heading + ending, values, own, ASIDES[ending])
            columns[-1] = replace(columns[-1], parts=[*columns[-1].parts, replace(aside, is_aside=True)])
        elif any(isinstance(value, str | bool) for value in values):
            columns.append(_words(name, values, wording, is_own=is_own))
        elif low and not is_own and series and series[0][0] == f"{name.removesuffix('low')}high":
            level = f"{low[2] or f'{100 * table.level:g}'} %"
            columns.append(_interval(level, values, series.pop(0)[1], formats))
        elif name in _ERRORS and not is_own:
            columns.append(_figures("SE", values, [each.of_errors for each in formats]))
        else:
            known = None if is_own else term(name).format
            given = table.figures if name != "df" else None
            chosen = known or given or _by_size(values)
            estimate, formats = name, [chosen] * len(values) if isinstance(chosen, Format) else list(chosen)
            columns.append(
                _figures(wording.named(name if is_own else heading(wording.named(name))), values, formats)
            )
    return _with_largest_marked(columns) if table.frame.index.names == ["item"] else columns


def _figures(title: str, values: Sequence[Any], formats: Sequence[Format]) -> Column:
    part = _numbers(title, values, formats)
    emphasis: list[Emphasis] = [
        "faint" if own and round(abs(value), own.decimals) < own.faint_under else ""
        for value, own in zip(part.values, part.formats, strict=True)
    ]
    return Column(title + " (%)" * all(own.is_share for own in formats), [part], True, emphasis)


def _interval(level: str, low: Sequence[Any], high: Sequence[Any], formats: Sequence[Format]) -> Column:
    ends = [_numbers(f"{level} CI, {end}", values, formats) for end, values in (("low", low), ("high", high))]
    is_known = [bool(a or b) for a, b in zip(ends[0].texts, ends[1].texts, strict=True)]
    parts = [
        replace(
            end,
            texts=[form.format(text or "–") * known for text, known in zip(end.texts, is_known, strict=True)],
        )
        for end, form in zip(ends, ("[{},", "{}]"), strict=True)
    ]
    return Column(f"{level} CI".replace(" %", "\u00a0%"), parts, True, [""] * len(low))


def _with_largest_marked(columns: list[Column]) -> list[Column]:
    """Among several columns of loadings, each row's largest stands out."""
    own = [j for j, each in enumerate(columns) if LOADING in each.parts[0].formats and len(each.parts) == 1]
    if len(own) < 2:
        return columns
    sizes = np.nan_to_num(np.abs(np.array([columns[j].parts[0].values for j in own], dtype=float)))
    for j, is_largest in zip(own, (sizes == sizes.max(axis=0)) & (sizes > 0), strict=True):
        pairs = zip(columns[j].emphasis, is_largest, strict=True)
        columns[j] = replace(columns[j], emphasis=[old or ("strong" if most else "") for old, most in pairs])
    return columns


def _numbers(title: str, values: Sequence[Any], formats: Sequence[Format], form: str = "{}") -> Part:
    """Any words among the values stay words."""
    kept = [
        None if _is_blank(value) else float(value) if _is_number(value) else _text(value) for value in values
    ]
    own = [each if isinstance(value, float) else None for value, each in zip(kept, formats, strict=True)]
    texts = [each.text(value) if each else value or "" for value, each in zip(kept, own, strict=True)]  # type: ignore[arg-type]
    return Part(title, kept, own, [form.format(text) if text else "" for text in texts])


def _words(name: str, values: Sequence[Any], wording: Wording, *, is_own: bool = False) -> Column:
    title, texts = printable(name) if is_own else heading(name), list(map(_text, values))
    if name in _OF_ITEMS and not is_own:
        return _texts(
            title,
            [printable(wording.question(text)) for text in map(str, values)],
            [printable(wording.code(text)) for text in map(str, values)],
        )
    if name == "method" and all(text.removesuffix(" *") in METHODS for text in texts):
        names = [text.removesuffix(" *") for text in texts]
        titles = [METHODS[each].title + text[len(each) :] for each, text in zip(names, texts, strict=True)]
        return _texts(title, titles, names)
    if all(map(_is_number, values)):
        return replace(_figures(title, values, [_by_size(values)] * len(values)), is_number=False)
    texts = [wording.prose(text) if name in _OF_PROSE else wording.named(text) for text in texts]
    is_ours = name in _IN_OUR_WORDS and not is_own
    return _texts(title, [capitalised(text) for text in texts] if is_ours else texts)


def _texts(title: str, texts: Sequence[str], codes: Sequence[str] = ()) -> Column:
    blank = [None] * len(texts)
    asides = [Part("Name", codes, blank, [f"({code})" * bool(code) for code in codes], True)] * any(codes)
    return Column(title, [Part(title, texts, blank, texts), *asides], False, [""] * len(texts))


def _text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    return "" if _is_blank(value) else printable(value)


def _is_blank(value: Any) -> bool:
    return value is None or value is pd.NA or value != value


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _by_size(values: Sequence[Any]) -> Format:
    """A format for figures of no known kind."""
    sizes = np.abs([value for value in values if _is_number(value) and np.isfinite(float(value))])
    if not np.any(sizes % 1):
        return COUNT
    return ONE if sizes.max() >= 100 else TWO if sizes.max() > 1 else THREE
