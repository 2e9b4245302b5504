"""A comparison's advice in words: what to use, how good that is, and how people differ."""

from collections.abc import Callable

import numpy as np

from ordim.core.notes import Note
from ordim.core.text import capitalised, counted, listed
from ordim.report.sections import in_prose, in_sentence
from ordim.report.source import Naming, by_name
from ordim.study.advice import Advice, Contest
from ordim.study.ceiling import Ceiling
from ordim.study.class_counts import MOST_CLASSES
from ordim.study.comparison import Study

_UNSTABLE = 0.9
_RIVAL = "scale-mean"
_HIGH_SPEARMAN = 0.7
_LEAST_GAP = 0.0005


def _namer(study: Study, name: Naming) -> Callable[[str], str]:
    return lambda key: name(study.fits[key].method)


def finding(study: Study) -> tuple[str, list[str]]:
    """The advice in a line, and how sure it is."""
    conclusion, advice = study.conclusion, study.advice
    if conclusion is None or advice is None:
        return (
            "No method could be ranked" if conclusion is None else "No structure was found in these answers",
            [each.removeprefix("No structure was found. ") for each in advice_paragraphs(study, in_prose)],
        )
    fit, row, call = (
        study.fits[advice.recommended],
        study.table.loc[advice.recommended],
        _namer(study, in_prose),
    )
    line = f"Use {in_prose(fit.method)}, with {fit.model.kind.counted(fit.model.n_scores_)}"
    if advice.contest and conclusion.overtaking:
        line = (
            f"Run again with {counted(conclusion.overtaking[0], 'dimension')}, which recover more than any "
            "method here"
        )
    others = [name for name in advice.free if name != advice.recommended]
    n_unsure = int((advice.ranking["recovery_difference_high"] >= 0).drop(list(advice.free)).sum())
    rivals = (
        f"{counted(len(others), 'other method')} do"
        if len(others) > 2
        else capitalised(listed(map(call, others))) + (" does" if len(others) == 1 else " do")
    )
    standing = (
        f"{rivals} as well, and this one is the plainest." if others else "No other method does as well."
    )
    if not others and advice.recommended != advice.ranking.index[0]:
        standing = (
            f"{capitalised(call(advice.ranking.index[0]))} recovers a little more, but misstates how people "
            "differ."
        )
    if n_unsure:
        standing += f" The sample is too small to rule out {n_unsure} more."
    whose = (
        f"The scores of {in_prose(fit.method)}" if advice.contest and conclusion.overtaking else "Its scores"
    )
    recovery = (
        f"{whose} remove {_percent(row['recovery'])} of the error in predicting hidden answers (95 % "
        f"interval {100 * row['recovery_low']:.1f} to {_percent(row['recovery_high'])}). That is "
        f"{100 * row['share_of_ceiling']:.0f} % of the most that could be reached."
    )
    return line, [recovery, *[standing] * (len(advice.ranking) > 1)]


def advice_paragraphs(study: Study, name: Naming = by_name) -> list[str]:
    call = _namer(study, name)
    if (conclusion := study.conclusion) is None:
        return ["No method could be ranked, so none is recommended. The table gives the reasons."]
    liners = f"the {100 * conclusion.straight_share:.1f} % of respondents who give one answer throughout"
    if (advice := conclusion.advice) is None:
        highest = f"the highest recovery is {study.table['recovery'].max():z.3f}"
        beside = f", but for {liners}" if conclusion.straight_share else f" ({highest})"
        return [
            "No structure was found. No method predicts hidden answers clearly better than each question's "
            f"overall distribution does{beside}, so none is recommended, and the scores should not be "
            "interpreted."
        ]
    paragraphs = [
        " ".join(_what_to_use(study, advice, call)),
        " ".join(_how_good(study, advice, conclusion.ceiling)),
    ]
    if conclusion.straight_share:
        paragraphs.insert(
            0,
            f"The highest recovery is that of {call(str(study.best))}, but it owes that to {liners}. The "
            "gaps that follow are those among the other people. If such answers are careless, leave their "
            "rows out.",
        )
    return paragraphs + ([_how_people_differ(advice.contest, call)] if advice.contest else [])


def ranking_notes(study: Study, naming: Naming = by_name) -> list[Note]:
    """What a reader of the ranking would otherwise wonder at."""
    notes, call = [], _namer(study, naming)
    classes = {name: fit.model.n_scores_ for name, fit in study.fits.items() if fit.model.kind.are_posteriors}
    if any(size > study.n_dimensions + 1 for size in classes.values()):
        sizes = listed(f"{size} in {call(name)}" for name, size in classes.items())
        ended = f" No more than {MOST_CLASSES} are tried." * (MOST_CLASSES in classes.values())
        notes.append(Note("more-classes", f"Classes were added while BIC fell, which gave {sizes}.{ended}"))
    name = study.recommended
    if name and (spearman := study.table.loc[name, "spearman"]) < _HIGH_SPEARMAN:
        text = (
            f"The Spearman correlation of {call(name)}, {spearman:z.2f}, is far from 1, which is no fault. "
            "That measure asks whether scores keep the Kendall distances, which are blind to how high a "
            "person answers and count the chance in every single answer, which good scores leave out."
        )
        notes.append(Note("low-spearman", text))
    return notes


def _what_to_use(study: Study, advice: Advice, call: Callable[[str], str]) -> list[str]:
    table, name = advice.ranking, advice.recommended
    fit, gaps, best = study.fits[name], -table["recovery_difference"], table.index[0]
    classes = f" with {fit.model.n_scores_} classes" if fit.model.kind.are_posteriors else ""
    choice = f"{name} ({in_sentence(fit.method)}{classes})" if call(name) == name else call(name) + classes
    sentences, named = [f"Use {choice}."], list(advice.free)
    if study.conclusion and advice.contest and (overtaking := study.conclusion.overtaking):
        sentences = [
            f"Rerun with `n_components={overtaking[0]}`: in so many dimensions "
            f"{call(advice.contest.dimensions)} recovers {_percent(overtaking[1])}, which no method here "
            f"does. If you keep to {counted(study.n_dimensions, 'dimension')}, use {choice}, whose classes "
            "span more than that."
        ]
    standing = "has the highest recovery" if name == best else f"is {_points(gaps[name])} below {call(best)}"
    if len(advice.free) > 1:
        rivals = "models of types" if advice.contest and advice.contest.differ_by == "type" else "methods"
        sentences.append(
            f"It {standing}, and is the plainest of the {rivals} whose gap to the best is too small to "
            f"matter (at most {_points(advice.margin)}). The choice among "
            f"{listed(map(call, advice.free), 20)} is free."
        )
    elif name != best:
        sentences.append(f"It {standing}, which is too little to matter.")
    elif len(table) > 1:
        named.append(table.index[1])
        sentences.append(f"It {standing}, and the next, {call(named[-1])}, is {_points(gaps.iloc[1])} lower.")
    else:
        sentences.append("No other method was ranked beside it.")
    if advice.contest and advice.contest.differ_by != "unclear":
        # The sentence on degree and type tests one kind against the other, and does so more keenly.
        named += [each for each in table.index if study.fits[each].method.has_types != fit.method.has_types]
    is_unsure = (table["recovery_difference_high"] >= 0) & (gaps > advice.margin) & ~table.index.isin(named)
    if is_unsure.any():
        unsure = listed(map(call, table.index[is_unsure]), 20)
        sentences.append(f"Lower still, but not clearly so in a sample of this size: {unsure}.")
    if _RIVAL in table.index and table.loc[_RIVAL, "verdict"] == "behind":
        sentences.append(f"Plain scale means are {_points(gaps[_RIVAL])} below the best.")
    if (stability := study.table.loc[name, "stability"]) < _UNSTABLE:
        sentences.append(
            f"Its solution moves when a fifth of the respondents are changed (stability {stability:.2f}), "
            "so read its details with care."
        )
    return sentences


def _how_good(study: Study, advice: Advice, ceiling: Ceiling) -> list[str]:
    row, rest = study.table.loc[advice.recommended], ceiling.value - ceiling.best
    recovery = (
        f"For respondents that the fit never saw, its scores predict hidden answers with "
        f"{_percent(row['recovery'])} less error than the overall distribution does (95 % interval "
        f"{100 * row['recovery_low']:.1f} to {_percent(row['recovery_high'])})."
    )
    share = f"{100 * row['share_of_ceiling']:.0f} %"
    if ceiling.unreduced < ceiling.best:
        return [
            recovery,
            f"That is {share} of the ceiling, which is here the best method's {_percent(ceiling.best)}: all "
            f"the answers, unreduced, reach no more ({_percent(ceiling.unreduced)}).",
        ]
    reach = f"That is {share} of the ceiling: all the answers, unreduced, reach {_percent(ceiling.value)}."
    if np.isnan(ceiling.style) or rest < _LEAST_GAP:
        return [recovery, reach]
    tenths = round(10 * ceiling.style / rest)
    part = {0: "next to none", 10: "nearly all"}.get(tenths, f"about {10 * tenths} %")
    style = (
        f"Of the {_points(rest)} that even the best method leaves, {part} is response style: how readily a "
        "person picks the ends of the scale."
    )
    return [recovery, reach, style]


def _how_people_differ(contest: Contest, call: Callable[[str], str]) -> str:
    low, high = sorted(100 * np.sign(contest.lead) * np.array([contest.low, contest.high]))
    finding = (
        f"the best model of types, {call(contest.types)}, is {_points(abs(contest.lead))} "
        f"{'ahead of' if contest.lead > 0 else 'behind'} the best with dimensions, "
        f"{call(contest.dimensions)} (95 % interval of this one contrast {low:z.1f} to {high:z.1f})"
    )
    if contest.differ_by == "type":
        return f"People differ by type, and not only by degree: {finding}."
    if contest.differ_by == "unclear":
        return f"These data cannot tell whether people differ by degree or by type: {finding}."
    if contest.high < 0:
        return f"People differ by degree, and not by type: {finding}. Classes would only slice a continuum."
    return (
        f"People differ by degree: the best model of types, {call(contest.types)}, falls well short of the "
        "ceiling, as true types do not. Take its classes as slices of a continuum."
    )


def _points(gap: float) -> str:
    return f"{100 * gap:.1f} percentage points" if gap >= _LEAST_GAP else "under 0.1 percentage points"


def _percent(share: float) -> str:
    return f"{100 * share:z.1f} %"
