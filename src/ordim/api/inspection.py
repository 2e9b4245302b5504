"""Showing how a file is read: its batteries, its skipped columns and the data checks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ordim.core.errors import InputError
from ordim.core.files import write_for_editing
from ordim.core.notes import Note, Spelling, as_python, caution, doubt, reworded
from ordim.core.reversal import REVERSED
from ordim.core.summary import Summary
from ordim.core.text import WIDEST_CELL, clipped, counted
from ordim.study.checks import check_data
from ordim.survey.answers.choice import NoBatteryError, describe_items
from ordim.survey.answers.codebook import Entry
from ordim.survey.answers.doubts import with_proposals
from ordim.survey.answers.sampling import design_notes
from ordim.survey.batteries.layout import Layout
from ordim.survey.columns.roles import Role
from ordim.survey.formats.contents import DataTable
from ordim.survey.options import Reading
from ordim.survey.reading import laid_out
from ordim.survey.survey import Survey, make_survey


@dataclass(frozen=True, eq=False)
class Inspection:
    """How a file was read. `survey` and `checks` are None if it has no battery to take; `notes` says why."""

    table: DataTable
    layout: Layout
    survey: Survey | None
    checks: Summary | None
    notes: list[Note]

    @property
    def doubts(self) -> list[Note]:
        """What must be said first: the close calls, or why no battery was taken."""
        return [note for note in self.notes if note.severity == "doubt"]

    def as_data(self, spelling: Spelling = as_python) -> dict[str, Any]:
        """Every usable item of every battery and every skipped column, in the file's order."""
        items = self._items()
        return {
            "n_rows": len(self.table.data),
            "items": list(items.values()),
            "skipped": [
                {"name": name, "position": column.position + 1, "reason": self._reason(name)}
                for name, column in self.layout.columns.items()
                if name not in items
            ],
            "chosen": [] if self.survey is None else list(self.survey.answers.columns),
            "doubts": [reworded(note, spelling) for note in self.doubts],
            "notes": [reworded(note, spelling) for note in self.notes],
            "checks": [
                reworded(note, spelling) for note in (() if self.checks is None else self.checks.notes)
            ],
        }

    def summary(self) -> Summary:
        """The batteries, the chosen items with their scales, and the skipped columns."""
        tables = {"Batteries": self._batteries()}
        if self.survey is not None:
            tables |= self._chosen(self.survey)
        tables["Skipped columns"] = self._skipped()
        n_rows, n_columns = self.table.data.shape
        title = f"{counted(n_rows, 'row')} and {counted(n_columns, 'column')}"
        return Summary(
            title,
            {title: table for title, table in tables.items() if len(table)},
            [note for note in self.notes if note.severity != "doubt"],
        )

    def write_codebook(self, path: Path) -> None:
        """Write the codebook of the chosen items, or else of the main battery, with any proposed orders."""
        if self.survey is not None:
            entries = dict(self.survey.entries)
        elif battery := self.layout.main_battery:
            entries = dict(zip(battery.names, describe_items(battery.columns).items, strict=True))
        else:
            raise InputError("There is no battery to write a codebook for. Name the items with `items`.")
        write_for_editing({path: with_proposals(entries, self.layout).encode()}, self.table.origin.paths)

    @property
    def _design(self) -> dict[str | None, Role]:
        survey = self.survey
        return {survey.strata_name: Role.STRATA, survey.cluster_name: Role.CLUSTER} if survey else {}

    def _reason(self, name: str) -> str:
        return str(self._design.get(name) or self.layout.reason(name))

    def _items(self) -> dict[str, dict[str, Any]]:
        batteries = {name: battery.id for battery in self.layout.batteries for name in battery.names}
        batteries = {name: id for name, id in batteries.items() if name not in self._design}
        chosen = {} if self.survey is None else self.survey.entries
        items = {}
        for name, column in self.layout.columns.items():
            if self.survey is not None and name in chosen:
                entry = chosen[name]
                n_missing = int(self.survey.answers[entry.name].isna().sum())
            elif name in batteries and (column.scale.level == "ordinal" or len(column.scale.answers) == 2):
                entry = Entry(name, column.scale, column.question.text)
                n_missing = len(self.table.data) - column.n_answers
            else:
                continue
            items[name] = {
                "name": name,
                "label": entry.label or name,
                "battery": batteries.get(name),
                "categories": _categories(entry),
                "n_missing": n_missing,
                "position": column.position + 1,
                "level": entry.scale.level,
                "reversed": entry.reversed,
            }
        return items

    def _batteries(self) -> pd.DataFrame:
        rows = [
            {
                "battery": battery.id,
                "columns": f"{battery.columns[0].position + 1}:{battery.columns[-1].position + 1}",
                "items": len(battery.columns),
                "points": battery.points,
                "scale": clipped(battery.scale.outline()),
                "about": clipped(
                    battery.columns[0].question.stem or f"{battery.names[0]} … {battery.names[-1]}"
                ),
            }
            for battery in self.layout.batteries
        ]
        return pd.DataFrame(rows)

    def _chosen(self, survey: Survey) -> dict[str, pd.DataFrame]:
        wordings = {name: _wording(entry) for name, entry in survey.entries.items()}
        scales = {wording: k + 1 for k, wording in enumerate(dict.fromkeys(wordings.values()))}
        rows = {n: survey.row_labels[e.name].removesuffix(REVERSED) for n, e in survey.entries.items()}
        items = pd.DataFrame(
            {
                "column": self.layout.columns[name].position + 1,
                "item": clipped(entry.name if len(entry.name) <= WIDEST_CELL else rows[name])
                + REVERSED * entry.reversed,
                "question": "" if rows[name] in entry.name else clipped(rows[name]),
                "scale": scales[wordings[name]],
                "missing": int(survey.answers[entry.name].isna().sum()),
            }
            for name, entry in survey.entries.items()
        )
        return {
            "Chosen items": items if items["question"].any() else items.drop(columns="question"),
            "Scales": pd.DataFrame({"scale": list(scales.values()), "answers": list(scales)}),
        }

    def _skipped(self) -> pd.DataFrame:
        items = self._items()
        return pd.DataFrame(
            {"column": column.position + 1, "name": clipped(name, 40), "reason": self._reason(name)}
            for name, column in self.layout.columns.items()
            if name not in items
        )


def inspect_survey(source: Any, reading: Reading) -> Inspection:
    """Read a survey as `read_survey` does, but take a file without a battery too."""
    table, layout, reading = laid_out(source, reading)
    try:
        survey = make_survey(table, layout, reading)
    except NoBatteryError as error:
        return Inspection(table, layout, None, None, [doubt("no-battery", str(error))])
    return Inspection(table, layout, survey, check_data(survey), [*survey.notes, *_design_notes(survey)])


def _design_notes(survey: Survey) -> list[Note]:
    """The size of any design, and what a fit would say of it."""
    if (design := survey.design) is None:
        return []
    units = counted(design.n_units.sum(), "respondent" if design.clusters is None else "cluster")
    size = Note("design", f"The design has {units} in {counted(len(design.n_units), 'stratum', 'strata')}.")
    answers = survey.coded()
    try:
        return [size, *design_notes(answers.take(answers.informative))]
    except InputError as error:
        return [size, caution("unusable-design", str(error))]


def _categories(entry: Entry) -> list[str | float]:
    """Labels, or codes where there are none, from the low end to the high."""
    answers = entry.scale.answers[:: -1 if entry.reversed else 1]
    if any(answer.label for answer in answers):
        return [answer.text for answer in answers]
    codes = [answer.code for answer in answers if answer.code is not None]
    return [int(code) if code.is_integer() else code for code in codes]


def _wording(entry: Entry) -> str:
    if entry.scale.level == "measurement":
        return "measurements"
    texts = [clipped(str(category)) for category in _categories(entry)]
    return " < ".join(texts) if entry.scale.level == "ordinal" else f"in no order: {', '.join(texts)}"
