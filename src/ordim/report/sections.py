"""The parts that the reports of one survey share: their frame, the data, and the methods."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from ordim.core.notes import Note
from ordim.methods import Method
from ordim.report.answers import AnswerPages
from ordim.report.content import Bullets, Detail, Opening, Report, Section, Table, Text
from ordim.report.references import cite, reference_list, versions
from ordim.report.source import Source
from ordim.study.groups import Groups
from ordim.study.trials import MethodFit

_MOST_CAUTIONS = 3
_MOST_FIRST_PANELS = 8
_HINT = re.compile(r"(?<=\. )(?:`|To name )(?:(?!\. ).)*$")
"""A paragraph's last sentence, if that only offers an option."""
_CHECKS = {
    "Respondents": "Unweighted. Nobody was removed for these reasons, but a blank row has no scores.",
    "Reverse-worded items": "Each correlates negatively with the item that is most like it.",
}


def survey_report(
    title: str,
    source: Source,
    opening: Opening,
    lead: Sequence[str],
    sections: Sequence[Section],
    methods: Sequence[str],
    groups: Groups | None = None,
    *,
    with_answers: bool = True,
) -> Report:
    """A job's `sections`, after the answers and before the data and the paragraphs of `methods`."""
    if (whole := opening.picture) and len(whole.panels) > _MOST_FIRST_PANELS:
        caption = f"{whole.caption} These are the first {_MOST_FIRST_PANELS} of {len(whole.panels)}."
        first = replace(
            whole, title=f"{whole.title}, in part", caption=caption, panels=whole.panels[:_MOST_FIRST_PANELS]
        )
        own = replace(
            sections[0],
            blocks=[*sections[0].blocks, Detail(f"{whole.title}: all {len(whole.panels)}", [whole])],
        )
        opening, sections = replace(opening, picture=first), [own, *sections[1:]]
    numbered = {f"scale_{k + 1}": f"Scale {k + 1}" for k in range(len(source.answers.items))}
    answers = [AnswerPages(source, groups).section()] if with_answers else []
    return Report(
        f"{title}: {source.name}" if source.name else title,
        replace(opening, cautions=list(dict.fromkeys([*opening.cautions, *source.cautions]))),
        lead,
        [*answers, *sections, _data_section(source), methods_section(methods)],
        replace(source.wording, scores={**numbered, **source.wording.scores}),
        source.doubts,
        source.in_brief,
    )


def methods_section(paragraphs: Sequence[str]) -> Section:
    texts = list(filter(None, paragraphs))
    return Section(
        "Methods, for a paper",
        [*map(Text, texts), Detail("References", [reference_list(texts)], essential=True)],
    )


def with_appendix(report: Report, settings: Mapping[str, Mapping[str, Any]]) -> Report:
    """With what only an analyst needs: the lead's hints at options, and the settings by whose they are."""
    hints = [found[0] for paragraph in report.lead if (found := _HINT.search(paragraph))]
    blocks = [
        Detail("Other options to try", [Bullets(hints)]),
        Detail("Settings and software", [_settings_table(settings)]),
    ]
    return replace(report, hints=hints, sections=[*report.sections, Section("Appendix", blocks)])


def _settings_table(settings: Mapping[str, Mapping[str, Any]]) -> Table:
    def shown(value: Any) -> str:
        if isinstance(value, Mapping):
            return "; ".join(f"{name}: {shown(own)}" for name, own in value.items())
        if isinstance(value, range):
            return f"{value[0]} to {value[-1]}"
        return ", ".join(map(shown, value)) if isinstance(value, list | tuple) else str(value)

    rows = {
        (whose, name): text
        for whose, own in {**settings, "Software": versions()}.items()
        for name, value in own.items()
        if value is not None and (text := shown(value))
    }
    table = pd.Series(rows).rename_axis(["of", "option"]).to_frame("setting")
    return Table("Settings", table, "The options have their names in Python.")


def first_cautions(notes: Sequence[Note]) -> list[Note]:
    """Those of a result's notes that belong on the first screen."""
    return [note for note in notes if note.severity == "caution"][:_MOST_CAUTIONS]


def in_sentence(method: Method) -> str:
    return method.title[0].lower() + method.title[1:]


def in_prose(method: Method) -> str:
    """Its title, with the article that a sentence needs."""
    return "the " * method.title.endswith("model") + in_sentence(method)


def cited(fit: MethodFit) -> str:
    """Its title with its source, which for a factor analysis is that of the polychoric correlations."""
    if fit.method.source != "olsson":
        return f"{in_prose(fit.method)} ({cite(fit.method.source)})"
    is_polychoric = fit.model.settings()["correlation"] == "polychoric"
    return in_prose(fit.method) + f" of polychoric correlations ({cite('olsson')})" * is_polychoric


def span(figures: pd.Series) -> str:
    """Such as '0.64 to 0.81'."""
    known = figures.dropna()
    ends = dict.fromkeys(f"{each:.2f}" for each in (known.min(), known.max()))
    return " to ".join(ends) if len(known) else "unknown"


def _data_section(source: Source) -> Section:
    names, wording = source.answers.names, source.wording
    tables = [Table(title, table, _CHECKS.get(title, "")) for title, table in source.checks.items()]
    if any(wording.labels.get(name) != wording.question(name) or wording.is_reversed(name) for name in names):
        asked = pd.DataFrame(
            {"question": [wording.labels[name] for name in names]}, pd.Index(names, name="column")
        )
        tables.append(Table("The questions in full", asked))
    reading = [note for note in (*source.notes, *source.design_notes) if note.severity != "doubt"]
    notes = [Bullets(reading, "Reading"), Bullets(source.checks.notes, "Checks")]
    found = Detail("How the file was read, and what the checks found", notes, essential=True)
    return Section("The data", [found, Detail("The checks in numbers", tables)])
