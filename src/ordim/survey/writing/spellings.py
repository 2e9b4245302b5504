"""The ways in which a file or a person may write an item's answers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ordim.core.answers import MAX_CATEGORIES, MISSING, Item
from ordim.core.people import SMALLEST_GROUP
from ordim.survey.answers.coding import encode_like, match
from ordim.survey.answers.turning import pivot_of
from ordim.survey.columns.scale import as_answer
from ordim.survey.survey import Survey
from ordim.survey.words.cells import BLANKS, as_number, as_wording

Cell = float | str


@dataclass(frozen=True, eq=False)
class Spellings:
    """Each cell's code in a fitted item, or `MISSING`. The first `n_plain` are the scale as it was seen.

    Where the labels are numbers other than their codes, a bare number is a code: it `needs_codes`.
    """

    codes: dict[Cell, int]
    n_plain: int
    needs_codes: bool


def spellings(survey: Survey, item: Item) -> Spellings:
    """The labels and codes of the scale, the cells of this file, and what means no answer."""
    column, entry = next(pair for pair in survey.entries.items() if pair[1].name == item.name)
    read, variable, answers = survey.answers[item.name], survey.table.variables[column], entry.scale.answers

    def coded(values: pd.Series) -> list[int]:
        return match(encode_like(values.to_frame(item.name), [item])[0], [item])[0].codes[:, 0].tolist()

    clashing = [a for a in answers if a.code is not None and as_number(a.text) not in (None, a.code)]
    found: list[tuple[object, int]]
    if answers:
        places = coded(pd.Series(read.cat.categories, dtype=read.dtype))[:: -1 if entry.reversed else 1]
        texts = (f"{a.text} (code {as_wording(a.code)})" if a in clashing else a.text for a in answers)
        found = list(zip(texts, places, strict=True))
        n_plain = len(found)
        found += [(answer.code, code) for answer, code in zip(answers, places, strict=True)]
    else:
        low, high = item.values[[0, -1]]
        steps = np.arange(np.ceil(low), min(high, low + MAX_CATEGORIES))
        values = np.union1d(item.values, steps)
        given = (pivot_of(entry.scale) or 0.0) - values if entry.reversed else values
        found = list(zip(given.tolist(), coded(pd.Series(values)), strict=True))
        n_plain = len(found)
    cells = pd.DataFrame({"cell": survey.data[column].to_numpy(), "code": coded(read)})[
        ~survey.table.is_trial
    ]
    # What few people typed in place of an answer may be private.
    counted = cells.value_counts().sort_index(level="code", ascending=False, sort_remaining=False)
    found += [(cell, code) for (cell, code), n in counted.items() if code >= 0 or n >= SMALLEST_GROUP]
    declared = [code for code in variable.value_labels if variable.declares_missing(code)]
    for off in (*entry.scale.missing, *declared):
        found += [(off, MISSING), (as_answer(off, variable).label, MISSING)]
    codes: dict[str, tuple[Cell, int]] = {}
    for value, code in [*found, *((blank, MISSING) for blank in sorted(BLANKS))]:
        if value is not None and (text := " ".join(as_wording(value).split())):
            number = as_number(text) if as_wording(as_number(text)) == text else None
            codes.setdefault(text.lower(), (text if number is None else number, code))
    return Spellings(dict(codes.values()), n_plain, bool(clashing))
