"""The report of one method."""

from collections.abc import Sequence

from ordim.core.answers import Answers
from ordim.core.arrays import Ints
from ordim.core.charts import Chart
from ordim.core.text import counted
from ordim.report.content import Block, Bullets, Detail, Opening, Report, Section
from ordim.report.dimensions import (
    agreement_of_rules,
    cautions,
    chosen_by,
    dimension_blocks,
    how_chosen,
    why_so_many,
)
from ordim.report.meanings import meaning_chart, meaning_details, meaning_notes, meanings_of, with_score_names
from ordim.report.model_tables import model_tables
from ordim.report.references import software_sentence
from ordim.report.sections import cited, first_cautions, in_prose, in_sentence, methods_section, survey_report
from ordim.report.source import Source, by_name
from ordim.report.verdict import level_sentences
from ordim.study.class_counts import MOST_CLASSES
from ordim.study.groups import Groups
from ordim.study.single import Single
from ordim.study.trials import filled

_MOST_OPEN_ROWS = 30
_IN_VIEW = (
    "Loadings", "Model summary", "Variance explained", "Classes", "Mean answers", "Means", "Scales", "Groups",
    "Coordinates", "Covariates: Wald tests",
)  # fmt: skip


def single_lead(single: Single, source: Source | None, *, by_title: bool = False) -> list[str]:
    method = single.fit.method
    name = in_prose(method) if by_title else f"{method.name} ({in_sentence(method)})"
    fitted = (
        f"We {'applied' if by_title else 'fitted'} {name} to {_data(single, source)}, in {_size(single)}."
    )
    design = source.design_sentences() if source else []
    lead = [
        " ".join(
            filter(None, [fitted, *_why(single), *_only_scored(single, source, by_title=by_title), *design])
        )
    ]
    return [*lead, caution] if (caution := _caution(single)) else lead


def single_report(
    single: Single,
    charts: Sequence[Chart],
    seed: int,
    source: Source | None,
    sample: tuple[Answers, Ints] | None,
    groups: Groups | None = None,
    extra: Sequence[Section] = (),
) -> Report:
    """The report. `sample` holds people and their rows; it and `source` are None for a matrix."""
    fit, summary, charts = single.fit, single.summary(), list(charts)
    notes, meaning, picture = list(summary.notes), [], None
    source = source and with_score_names(source, [fit])
    if source and sample and not single.doubt and all(item.ordered for item in source.answers.items):
        people, scores = sample[0], filled(fit.scores[sample[1], : fit.n_supported])
        meanings = meanings_of(fit, people, scores)
        notes += meaning_notes(fit, people, scores, source)
        meaning = meaning_details(fit, meanings, source.wording)
        picture = meaning_chart(fit, meanings, source)
    if picture is None or _is_map_of_objects(single):
        charts += [picture] if picture else []
        picture = None if single.doubt or not charts else charts.pop(0)
    tables = model_tables(summary, source, fit.model.settings().get("confidence", 0.95))
    shown = [
        table for title, table in tables.items() if title in _IN_VIEW and len(table.frame) <= _MOST_OPEN_ROWS
    ]
    blocks: list[Block] = [
        *shown,
        Bullets(notes, "Notes"),
        Detail("More figures", charts),
        Detail("More tables", [*(table for table in tables.values() if table not in shown), *meaning]),
    ]
    sections = [Section("The solution", blocks), _size_section(single, source), *extra]
    limits = cautions(single.choice) if single.choice and not fit.model.kind.are_posteriors else []
    opening = Opening(
        _finding(single, source), _certainty(single), picture, [*limits, *first_cautions(summary.notes)]
    )
    lead, methods = single_lead(single, source, by_title=True), _methods(single, source, seed)
    if source is None:
        return Report(fit.method.title, opening, lead, [*sections, methods_section(methods)])
    return survey_report(fit.method.title, source, opening, lead, sections, methods, groups)


def _is_map_of_objects(single: Single) -> bool:
    return single.fit.model.settings().get("objects") == "items"


def _size_section(single: Single, source: Source | None) -> Section:
    blocks: list[Block] = (
        dimension_blocks(single.choice, "Eigenvalues against chance") if single.choice else []
    )
    if sizes := single.sizes:
        (table,) = model_tables({single.sizes_title: sizes.table}, source).values()
        blocks += [sizes.chart, Bullets(sizes.notes), Detail("The fit of each number", [table])]
    return Section(f"How many {single.fit.method.kind.many if single.sizes else 'dimensions'}", blocks)


def _finding(single: Single, source: Source | None) -> str:
    if single.doubt:
        return "No structure was found in these answers"
    if source is None:
        return f"A map of {counted(len(single.fit.scores), 'object')} in {_size(single)}"
    if single.fit.model.kind.are_posteriors:
        return f"The respondents are sorted into {_size(single)}"
    n_supported, items = single.fit.n_supported, counted(len(source.answers.items), "item")
    if n_supported < single.fit.model.n_scores_:
        return f"The {items} support only {n_supported} of {_size(single)}"
    return f"The {items} are summed up in {_size(single)}"


def _certainty(single: Single) -> list[str]:
    if single.doubt:
        return [single.doubt]
    is_class = single.fit.model.kind.are_posteriors
    rules = agreement_of_rules(single.choice) if single.choice and not is_class else ""
    rules = single.why if single.sizes else rules
    tested = "For respondents that the fit never saw, its scores predict hidden answers better than chance."
    sentences = [single.fit.model.how_well(), _caution(single), tested * single.is_validated, rules]
    return list(filter(None, sentences))


def _size(single: Single) -> str:
    return single.fit.method.kind.counted(single.fit.scores.shape[1])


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
    kind = single.fit.model.kind
    if single.choice and source:
        followed = f"The number of dimensions followed {chosen_by(single.choice)}."
        if not single.choice.n_found:
            followed = f"As {chosen_by(single.choice)} found none, we fitted the smallest model."
        return [
            *how_chosen(single.choice, source.centered),
            followed,
            *[_classes(single)] * kind.are_posteriors,
        ]
    if single.sizes:
        first, last = single.sizes.table.index[[0, -1]]
        usual = "two" if single.fit.model.own_size() else "the number of major dimensions"
        how = (
            "kept the number with the lowest BIC"
            if single.sizes.best
            else f"report the one nearest to {usual}"
        )
        return [f"We compared solutions with {first} to {last} {kind.many}, and {how}."]
    if single.fit.model.settings().get(kind.size_option) is None:
        return ["The steps went on until no pair was significantly correlated."]
    return [f"We set the number of {kind.many}, and used no rule to choose it."]


def _data(single: Single, source: Source | None, *, level: bool = True) -> str:
    return (
        f"the proximities of {counted(len(single.fit.scores), 'object')}"
        if source is None
        else source.described(single.fit.n_fitted, level=level)
    )


def _only_scored(single: Single, source: Source | None, *, by_title: bool = True) -> list[str]:
    return [] if source is None else source.only_scored(single.fit, name=in_prose if by_title else by_name)


def _caution(single: Single) -> str:
    fit = single.fit
    if single.doubt:
        return f"No structure was found. {single.doubt}"
    if fit.n_supported < fit.model.n_scores_:
        return (
            f"The answers support only {counted(fit.n_supported, 'dimension')}, and no more are interpreted."
        )
    return ""


def _methods(single: Single, source: Source | None, seed: int) -> list[str]:
    model = single.fit.model
    is_resampled = bool(model.settings().get("n_bootstrap"))
    first = [
        f"We analysed {_data(single, source, level=False)}, using {cited(single.fit)}, in {_size(single)}.",
        *(source.sample_sentences() if source else []),
        *_only_scored(single, source),
        model.procedure(),
        *(level_sentences([single.fit], source) if source else []),
    ]
    second = [
        *_size_sentences(single, source),
        *(source.design_methods(resampled=is_resampled) if source else []),
        _caution(single),
        software_sentence(seed),
    ]
    return [" ".join(filter(None, each)) for each in (first, second)]
