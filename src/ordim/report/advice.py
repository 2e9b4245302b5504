"""A comparison's advice in words: what to use, how good that is, and how people differ."""

import numpy as np

from ordim.core.notes import Note
from ordim.core.text import listed
from ordim.report.sections import in_sentence
from ordim.study.advice import Advice, Contest
from ordim.study.ceiling import Ceiling
from ordim.study.class_counts import MOST_CLASSES
from ordim.study.comparison import Study

_UNSTABLE = 0.9
_RIVAL = "scale-mean"
_HIGH_SPEARMAN = 0.7
_LEAST_GAP = 0.0005


def advice_paragraphs(study: Study) -> list[str]:
    table, advice = study.table, study.advice
    if advice is None or study.ceiling is None:
        if not (table["verdict"] == "no structure").any():
            return ["No method could be ranked, so none is recommended. The table gives the reasons."]
        return [
            "No structure was found. No method predicts hidden answers clearly better than each question's "
            f"overall distribution does (the highest recovery is {table['recovery'].max():z.3f}), so none is "
            "recommended, and the scores should not be interpreted."
        ]
    paragraphs = [_what_to_use(study, advice), _how_good(study, advice, study.ceiling)]
    return [
        *map(" ".join, paragraphs),
        *([_how_people_differ(study, advice.contest)] if advice.contest else []),
    ]


def ranking_notes(study: Study) -> list[Note]:
    """What a reader of the ranking would otherwise wonder at."""
    notes = []
    classes = {name: fit.model.n_scores_ for name, fit in study.fits.items() if fit.model.kind.are_posteriors}
    if any(size > study.n_dimensions + 1 for size in classes.values()):
        sizes = listed(f"{size} in {name}" for name, size in classes.items())
        ended = f" No more than {MOST_CLASSES} are tried." * (MOST_CLASSES in classes.values())
        notes.append(Note("more-classes", f"Classes were added while BIC fell, which gave {sizes}.{ended}"))
    name = study.recommended
    if name and (spearman := study.table.loc[name, "spearman"]) < _HIGH_SPEARMAN:
        text = (
            f"The spearman of {name}, {spearman:z.2f}, does not speak against it. That measure asks whether "
            "scores keep the Kendall distances, which are blind to how high a person answers and count the "
            "chance in every single answer. Good scores keep the level and leave out the chance."
        )
        notes.append(Note("low-spearman", text))
    return notes


def _what_to_use(study: Study, advice: Advice) -> list[str]:
    table, name = study.table, advice.recommended
    fit, gaps = study.fits[name], -table["recovery_difference"]
    classes = f" with {fit.model.n_scores_} classes" if fit.model.kind.are_posteriors else ""
    sentences = [f"Use {name} ({in_sentence(fit.method)}{classes})."]
    standing = (
        "has the highest recovery" if name == study.best else f"is {_points(gaps[name])} below {study.best}"
    )
    if len(advice.free) > 1:
        rivals = "models of types" if advice.contest and advice.contest.differ_by == "type" else "methods"
        sentences.append(
            f"It {standing}, and is the plainest of the {rivals} whose gap to the best is too small to "
            f"matter (at most {_points(advice.margin)}). The choice among {listed(advice.free, 20)} is free."
        )
    elif name != study.best:
        sentences.append(f"It {standing}, which is too little to matter.")
    elif len(rest := gaps[table["verdict"].isin(["tied", "behind"])]):
        sentences.append(
            f"It {standing}, and the next method, {rest.index[0]}, is {_points(rest.iloc[0])} lower."
        )
    else:
        sentences.append("No other method was ranked beside it.")
    if unsure := list(table.index[(table["verdict"] == "tied") & (gaps > advice.margin)]):
        sentences.append(f"Lower still, but not clearly so in a sample of this size: {listed(unsure, 15)}.")
    if _RIVAL in table.index and table.loc[_RIVAL, "verdict"] == "behind":
        sentences.append(f"Plain scale means are {_points(gaps[_RIVAL])} below the best.")
    if (stability := table.loc[name, "stability"]) < _UNSTABLE:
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
    if rest < _LEAST_GAP:
        return [
            recovery,
            f"All the answers, unreduced, do no better than the best scores ({_percent(ceiling.unreduced)}), "
            f"so those set the ceiling, and it keeps {share} of that.",
        ]
    sentences = [
        recovery,
        f"That is {share} of the ceiling: all the answers, unreduced, reach {_percent(ceiling.value)}.",
    ]
    if not np.isnan(ceiling.style):
        part = f"about {100 * ceiling.style / rest:.0f} %" if ceiling.style >= _LEAST_GAP else "none"
        sentences.append(
            f"Of the {_points(rest)} that even the best method leaves, {part} is response style: how "
            "readily a person picks the ends of the scale."
        )
    return sentences


def _how_people_differ(study: Study, contest: Contest) -> str:
    types, dimensions, gap = contest.types, contest.dimensions, _points(abs(contest.lead))
    if contest.differ_by == "type":
        return (
            f"People differ by type, and not only by degree: the best model of types, {types}, is {gap} "
            f"ahead of the best with dimensions, {dimensions}, which is more than chance."
        )
    if contest.differ_by == "unclear":
        return (
            f"These data cannot tell whether people differ by degree or by type: the best model of types, "
            f"{types}, and the best with dimensions, {dimensions}, are within chance of each other."
        )
    if contest.high < 0:
        return (
            f"People differ by degree, and not by type: the best model of types, {types}, is {gap} behind "
            f"{dimensions}. Classes would only be slices of a continuum."
        )
    slices = (
        f"People differ by degree: the best model of types, {types}, falls well short of the ceiling, as "
        "true types do not. Take its classes as slices of a continuum."
    )
    if not study.fits[str(study.recommended)].method.has_types:
        return slices
    return (
        f"{slices} They lead by spanning more dimensions than the other methods got. For scores by "
        f"degree, {dimensions} is {gap} lower, and more dimensions may close that gap:"
        f" try `n_components=range(1, {study.n_dimensions + 4})`."
    )


def _points(gap: float) -> str:
    return f"{100 * gap:.1f} percentage points" if gap >= _LEAST_GAP else "under 0.1 percentage points"


def _percent(share: float) -> str:
    return f"{100 * share:z.1f} %"
