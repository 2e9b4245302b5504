"""The report of one method."""

from collections.abc import Sequence

from ordim.core.answers import Answers
from ordim.core.arrays import Ints
from ordim.core.charts import Chart
from ordim.core.text import counted
from ordim.report.content import Block, Bullets, Report, Section, Table, Text, Wording
from ordim.report.dimensions import cautions, chosen_by, dimension_blocks, how_chosen, why_so_many
from ordim.report.references import cite, reference_list, software_sentence
from ordim.report.sections import Source, data_section, in_sentence, meaning_section, titled
from ordim.report.verdict import level_sentences
from ordim.study.class_counts import MOST_CLASSES
from ordim.study.single import Single
from ordim.study.trials import filled

_LEFT_UNSAID = ("random_state", "n_jobs")


def single_lead(single: Single, source: Source | None) -> list[str]:
    method = single.fit.method
    what = method.kind.counted(single.fit.scores.shape[1])
    fitted = f"We fitted {method.name} ({in_sentence(method)}) to {_data(single, source)}, in {what}."
    lead = [
        " ".join(
            filter(
                None,
                [
                    fitted,
                    *_why(single),
                    *_only_scored(single, source),
                    *(source.design_sentences() if source else []),
                ],
            )
        )
    ]
    return [*lead, caution] if (caution := _caution(single)) else lead


def single_report(
    single: Single,
    charts: Sequence[Chart],
    seed: int,
    source: Source | None,
    sample: tuple[Answers, Ints] | None,
    extra: Sequence[Section] = (),
) -> Report:
    """The report. `sample` holds people and their rows; it and `source` are None for a matrix."""
    fit, summary = single.fit, single.summary()
    lead, sections = single_lead(single, source), []
    if summary.notes:
        sections.append(Section("Notes", [Bullets(summary.notes)]))
    if sizes := single.sizes:
        title = single.sizes_title
        sections.append(Section(title, [Table(title, sizes.table), sizes.chart, Bullets(sizes.notes)]))
    if source and sample and not single.doubt and all(item.ordered for item in source.answers.items):
        people, rows = sample
        sections.append(meaning_section(fit, people, filled(fit.scores[rows, : fit.n_supported]), source))
    if single.choice:
        sections.append(Section("How many dimensions", dimension_blocks(single.choice)))
    tables: list[Block] = [Table(title, table) for title, table in summary.items()]
    sections += [Section("Figures", charts), Section("Tables", tables), *extra]
    sections += [] if source is None else [data_section(source)]
    paragraph = _methods_paragraph(single, source, seed)
    sections.append(Section("Methods, for a paper", [Text(paragraph), reference_list([paragraph])]))
    if source is None:
        return Report(fit.method.title, lead, sections, Wording())
    return Report(titled(fit.method.title, source), lead, sections, source.wording, source.doubts)


def _why(single: Single) -> list[str]:
    if (choice := single.choice) is None:
        return [single.why]
    option = single.fit.model.kind.size_option
    if single.fit.model.kind.are_posteriors:
        return [why_so_many(choice), _classes(single), f"`{option}=range(1, 9)` compares numbers of classes."]
    return [why_so_many(choice), *(cautions(choice) or [f"`{option}` sets another number."])]


def _classes(single: Single) -> str:
    ended = f", up to the limit of {MOST_CLASSES}" * (single.fit.model.n_scores_ == MOST_CLASSES)
    return f"Classes began at one more than the dimensions, and were added for as long as BIC fell{ended}."


def _size_sentences(single: Single, source: Source | None) -> list[str]:
    if single.choice is None or source is None:
        return []
    classes = [_classes(single)] * single.fit.model.kind.are_posteriors
    followed = f"The number of dimensions followed {chosen_by(single.choice)}."
    return [*how_chosen(single.choice, source.centered), followed, *classes]


def _data(single: Single, source: Source | None, *, level: bool = True) -> str:
    return (
        f"the proximities of {counted(len(single.fit.scores), 'object')}"
        if source is None
        else source.described(single.fit.n_fitted, level=level)
    )


def _only_scored(single: Single, source: Source | None) -> list[str]:
    return [] if source is None else source.only_scored(single.fit)


def _caution(single: Single) -> str:
    fit = single.fit
    if single.doubt:
        return f"No structure was found. {single.doubt}"
    if fit.n_supported < fit.model.n_scores_:
        return (
            f"The answers support only {counted(fit.n_supported, 'dimension')}, and no more are interpreted."
        )
    return ""


def _methods_paragraph(single: Single, source: Source | None, seed: int) -> str:
    method, options = single.fit.method, single.fit.model.settings()
    settings = ", ".join(
        f"{name} = {value}"
        for name, value in options.items()
        if name not in _LEFT_UNSAID and value not in (None, ())
    )
    sentences = [
        f"We analysed {_data(single, source, level=False)} by {in_sentence(method)} ({cite(method.source)}), "
        f"with the settings {settings}.",
        *_size_sentences(single, source),
        *_only_scored(single, source),
        *(
            []
            if source is None
            else [
                *level_sentences([single.fit], source),
                *source.design_methods(resampled=bool(options.get("n_bootstrap"))),
            ]
        ),
        _caution(single),
        software_sentence(seed),
    ]
    return " ".join(filter(None, sentences))
