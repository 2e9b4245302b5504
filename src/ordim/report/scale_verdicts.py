"""The findings on a set of scales, in words."""

from collections.abc import Callable

import numpy as np

from ordim.core.number_formats import p_text
from ordim.core.text import counted, listed
from ordim.factor.confirmatory.measurement import Measurement
from ordim.measures.alpha import RELIABLE
from ordim.report.invariance import invariance_finding, invariance_lead
from ordim.report.sections import span
from ordim.report.source import Source
from ordim.report.wording import Wording
from ordim.study.measuring.building import TOO_ALIKE, ScaleStudy
from ordim.study.measuring.item_analysis import score_range
from ordim.study.measuring.models import ONE_FACTOR, Attempt

# For each index: its name, and the usual limits of a close and of an acceptable fit.
_LIMITS = {
    "robust_cfi": ("robust CFI", 0.95, 0.9),
    "robust_rmsea": ("robust RMSEA", 0.06, 0.08),
    "srmr": ("SRMR", 0.08, 0.08),
}
_POOR_CFI, _POOR_RMSEA = 0.85, 0.15
_SHARED = 0.4
_LARGE_RESIDUAL = 0.1


def scales_lead(study: ScaleStudy, source: Source, item: Callable[[str], str] = str) -> list[str]:
    """`source` has its wording in the direction of the scores, and `item` words an item's name."""
    groups = invariance_lead(study.comparability, item) if study.comparability else []
    if poor := listed(
        f"“{name}”" for name, (own, _) in study.in_groups.items() if fit_grade(own.sound) == "poor"
    ):
        groups[0] += f" The tests assume that the model fits in each group, and its fit is poor in {poor}."
    paragraphs = [
        [*_scales(study, source, item), *source.design_sentences()],
        _fit(study),
        _distinctness(study),
    ]
    return [*filter(None, map(" ".join, paragraphs)), *groups]


def scales_finding(study: ScaleStudy) -> tuple[str, list[str]]:
    """The scales in a line, and how far they can be trusted."""
    table, n_items = study.table, len(study.keyed.spec.items)
    reliabilities = table["omega"].fillna(table["alpha"])
    line = f"{counted(n_items, 'item forms', 'items form')} {counted(len(table), 'scale')}"
    line += f", with a reliability of {span(reliabilities)}" * bool(reliabilities.notna().any())
    n_weak, n_unrelated = int((reliabilities.round(2) < RELIABLE).sum()), len(study.unrelated)
    sentences = [
        f"{counted(n_weak, 'scale is', 'scales are')} under the usual reliability of {RELIABLE:.2f}."
    ] * bool(n_weak)
    if n_unrelated == len(table):
        line = "These items form no scale"
    sentences += [f"The items of {listed(study.unrelated)} are no more related than by chance."] * bool(
        n_unrelated
    )
    if (grade := fit_grade(model := study.judged.sound)) and model:
        is_test = study.origin == "declared" or study.confirmation is not None
        where = " among people who had no part in finding the scales" * (study.confirmation is not None)
        verdict = (
            "The test does not reject the factor model"
            if grade == "not rejected"
            else f"The factor model's fit is {grade}"
        )
        sentences.append(f"{verdict}{where} ({_indices(model)}).")
        sentences += ["The scales come from a search, and only a new sample can confirm them."] * (
            not is_test
        )
    else:
        sentences.append(fit_sentence(study.judged))
    return line, sentences + ([f"{invariance_finding(study.comparability)}."] if study.comparability else [])


def _indices(model: Measurement) -> str:
    figures = model.statistics
    return ", ".join(
        f"{name} {figures[key]:.3f}" for key, (name, *_) in _LIMITS.items() if not np.isnan(figures[key])
    )


def direction(study: ScaleStudy, scale: int, wording: Wording) -> str:
    """What a high score says, by the best plain and the best reversed item."""
    keyed, name, parts = study.keyed, study.keyed.names[scale], []
    own = study.items[study.items["scale"] == name].sort_values("item_rest", ascending=False, kind="stable")
    for item in own.drop_duplicates("reversed")["item"]:
        key = keyed.slopes[keyed.answers.names.index(item), scale] * keyed.signs[item]
        question = wording.as_asked(item)
        parts.append(f"towards “{wording.poles[item][bool(key > 0)]}” on “{question}”")
    low, high = score_range(keyed, scale)
    return f"From {low:g} to {high:g}. A high score means answers {' and '.join(parts)}."


def fit_grade(model: Measurement | None) -> str:
    """One of "not rejected", "close", "acceptable", "mixed" and "poor", or "" where there is no test."""
    if model is None or not model.statistics["df"]:
        return ""
    if model.statistics["p"] >= 0.05:
        return "not rejected"
    if missed := _missed(model, 2):
        is_far = model.statistics["robust_cfi"] < _POOR_CFI or model.statistics["robust_rmsea"] > _POOR_RMSEA
        return "poor" if len(missed) > 1 or is_far else "mixed"
    return (
        "mixed"
        if np.isnan(model.statistics["robust_cfi"])
        else "acceptable"
        if _missed(model, 1)
        else "close"
    )


def origin_sentence(study: ScaleStudy) -> str:
    """Whether the fit is a confirmation."""
    if study.origin == "declared":
        return (
            "The scales were declared, so the fit tests them, unless they were derived from these same "
            "answers."
        )
    if study.origin == "found earlier" or study.found is None:
        return (
            "The codebook's scales come from an earlier search, and repeating it here gives others. Unless "
            "these respondents had no part in that search, the fit only describes them and confirms nothing."
        )
    if study.confirmation is None:
        return (
            "The sample does not allow a search in one half and a test in the other. So the fit only "
            "describes the people in whom the scales were found, and is no confirmation: that takes a new "
            "sample."
        )
    is_changed = study.plan.cross_loadings or study.plan.correlated_residuals
    changes = (
        " Any cross-loading or correlated residual that was added in view of the results is not tested by "
        "that."
    )
    return (
        "The scales were found among "
        f"{counted(study.found.explored.n_respondents, 'randomly chosen respondent')}, and the model was "
        f"tested among {study.confirmation.n:,.0f} others.{changes * bool(is_changed)}"
    )


def fit_sentence(attempt: Attempt) -> str:
    if (model := attempt.sound) is None:
        return attempt.notes[0]
    if not (grade := fit_grade(model)):
        return "The model has as many parameters as there are correlations, so its fit cannot be tested."
    figures = model.statistics
    p = p_text(figures["p"])
    numbers = f"χ²({figures['df']:,.0f}) = {figures['chi_square']:,.1f}, {p}, {_indices(model)}"
    if grade == "not rejected":
        return f"The test does not reject the model: {numbers}."
    if np.isnan(figures["robust_cfi"]):
        return f"The test rejects the model, and there are no robust indices to say by how much: {numbers}."
    missed = f" The usual limit is missed by the {listed(_missed(model, 2))}." * (grade in ("mixed", "poor"))
    left = np.abs(model.residuals[np.triu_indices(len(model.items), 1)])
    n_large = int(np.sum(left > _LARGE_RESIDUAL))
    large = (
        f" It misses {n_large:,} of the {len(left):,} correlations by more than {_LARGE_RESIDUAL}."
        * bool(n_large)
    )
    return f"The model's fit is {grade}: {numbers}.{missed}{large}"


def _missed(model: Measurement, level: int) -> list[str]:
    return [
        str(limits[0])
        for key, limits in _LIMITS.items()
        if (round(model.statistics[key], 3) - float(limits[level])) * (-1 if key == "robust_cfi" else 1) > 0
    ]


def _scales(study: ScaleStudy, source: Source, item: Callable[[str], str]) -> list[str]:
    table, aside = study.table, study.found.aside if study.found else {}
    verb = "we found" if study.plan.scales is None else "we built"
    sentences = [
        f"From {source.described()}, {verb} {counted(len(table), 'scale')}: {listed(table['scale'], 12)}."
    ]
    if table["omega"].notna().any():
        whose = "Its" if len(table) == 1 else "Their"
        sentences.append(f"{whose} reliability (omega) is {span(table['omega'])}.")
    if weak := listed(table["scale"][table["omega"].fillna(table["alpha"]).round(2) < RELIABLE]):
        sentences.append(f"It is under the usual {RELIABLE:.2f} for {weak}.")
    if unrelated := listed(study.unrelated):
        sentences.append(
            f"The items of {unrelated} are no more related than by chance, so they are no scale."
        )
    if aside:
        sentences.append(
            f"{counted(len(aside), 'item is', 'items are')} set aside: {listed(map(item, aside))}."
        )
    if study.plan.scales is None:
        sentences.append("To name the scales, edit codebook.toml and run again with it as the `codebook`.")
    return sentences


def _fit(study: ScaleStudy) -> list[str]:
    return [origin_sentence(study)] * bool(fit_grade(study.judged.sound)) + [fit_sentence(study.judged)]


def _distinctness(study: ScaleStudy) -> list[str]:
    if not len(study.pairs):
        return []
    alike = listed(f"{a} with {b}" for a, b in study.pairs.index[~study.pairs["distinct"].fillna(True)])
    largest = float(study.pairs["factors"].abs().max())
    sentences = [
        f"These scales are hardly distinct, as their factors or their HTMT pass {TOO_ALIKE}: {alike}."
    ] * bool(alike)
    sentences += [f"The scales are distinct: their factors correlate {largest:.2f} at most."] * (
        bool(study.pairs["distinct"].fillna(False).all() and study.models["correlated"].sound)
    )
    one, several = (
        each.sound if (each := study.models.get(name)) else None for name in (ONE_FACTOR, "correlated")
    )
    if general := study.general:
        omega, share = (
            general.statistics[key] for key in ("omega_hierarchical", "explained_common_variance")
        )
        # A general factor that is mostly one scale's own is no reason for a total.
        is_shared = general.hierarchy["explained common variance"].min() >= _SHARED
        answer = (
            "They are essentially one dimension"
            if is_shared and omega >= 0.8 and share >= 0.7
            else "They are not one dimension, but a total score would mostly reflect what they share"
            if is_shared and omega >= 0.7
            else "They are not one dimension, and a total score would blend them"
        )
        sentences.append(
            f"{answer}: in the {general.structure} model, omega hierarchical is {omega:.2f}, and the general "
            f"factor has {100 * share:.0f} % of the common variance."
        )
    elif one and several:
        sentences.append(
            f"One factor for all the items leaves an SRMR of {one.statistics['srmr']:.3f}, against "
            f"{several.statistics['srmr']:.3f} for the scales."
        )
    return sentences
