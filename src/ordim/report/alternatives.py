"""What a comparison's other methods add to the recommended one, without saying anything twice."""

from collections.abc import Sequence
from dataclasses import replace

from ordim.core.charts import Chart, Heatmap
from ordim.core.notes import Note
from ordim.core.text import capitalised, listed
from ordim.measures.procrustes import congruence
from ordim.report.content import Block, Bullets, Detail, Section, Text
from ordim.report.meanings import meaning_chart, meanings_of
from ordim.report.sections import in_prose
from ordim.report.source import Source
from ordim.study.comparison import Study
from ordim.study.meanings import Meaning, item_correlations
from ordim.study.trials import MethodFit

_NEARLY_THE_SAME = 0.95


def method_chart(fit: MethodFit, meanings: Sequence[Meaning], source: Source) -> Chart:
    return replace(
        meaning_chart(fit, meanings, source), title=f"{fit.method.title}: the {fit.method.kind.many}"
    )


def _views(study: Study) -> list[list[str]]:
    """The methods, in sets that find the same themes as their first. The recommended one leads.

    Of the class models, only the first is taken, as the others mostly cut the same people otherwise.
    """
    names = sorted(study.fits, key=lambda name: name != study.recommended)
    classes = [name for name in names if study.fits[name].model.kind.are_posteriors]
    patterns = {
        name: item_correlations(study.people, study.scores_of_people(name))
        for name in names
        if name not in classes
    }
    views: dict[str, list[str]] = {}
    for name in (name for name in names if name not in classes[1:]):
        alike = (
            first
            for first in views
            if {first, name} <= patterns.keys()
            and congruence(patterns[first], patterns[name]) >= _NEARLY_THE_SAME
        )
        views.setdefault(next(alike, name), []).append(name)
    return list(views.values())


def alternatives_section(study: Study, source: Source) -> Section:
    """One picture for each set of methods that see the survey otherwise."""

    def named(names: Sequence[str]) -> str:
        return listed((in_prose(study.fits[name].method) for name in names), 15)

    blocks: list[Block] = []
    views: list[Block] = []
    for first, *alike in _views(study) if study.advice else ():
        same = (
            f"The themes of {named([first])} are also found, but for their order, sign or rotation, by "
            f"{named(alike)}."
        )
        if first == study.recommended:
            twins = [
                name
                for name in study.fits
                if name != first and study.agreement.loc[first, name] >= _NEARLY_THE_SAME
            ]
            scores = (
                f"Nearly the same scores come from {named(twins)}."
                if twins
                else "No other method gives nearly the same scores."
            )
            blocks += [Text(f"{same} {scores}" if alike else scores)] * (len(study.fits) > 1)
        else:
            meanings = meanings_of(study.fits[first], study.people, study.scores_of_people(first))
            views += [method_chart(study.fits[first], meanings, source), *[Text(same)] * bool(alike)]
    noted: dict[Note, list[str]] = {}
    for name, fit in study.fits.items():
        for note in fit.model.notes_ if name != study.recommended else ():
            noted.setdefault(note, []).append(name)
    notes = [f"{capitalised(named(names))}: {note}" for note, names in noted.items()]
    more = (
        "'ordim fit METHOD' gives all the tables and figures of one method, and takes the options that its "
        "notes name."
    )
    blocks += [
        Detail("How the other methods see the survey", views),
        Detail("Agreement between the methods", _agreement(study)),
        Detail("Notes on the other methods", [Bullets([*notes, more] if notes else [])]),
    ]
    return Section("The other methods", blocks)


def _agreement(study: Study) -> list[Block]:
    names = list(study.agreement.index)
    caption = (
        "The Procrustes correlation of two methods' scores, after the best rotation. At 1 they place the "
        "respondents alike, and the choice between them does not matter."
    )
    numbers = [str(k + 1) for k in range(len(names))]
    rows = [
        f"{study.fits[name].method.title} ({number})" for name, number in zip(names, numbers, strict=True)
    ]
    chart = Chart(
        "Procrustes agreement", caption, [Heatmap(study.agreement.to_numpy(), rows, numbers, (0.0, 1.0))]
    )
    return [chart] * (len(names) > 1)
