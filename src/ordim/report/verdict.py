"""A comparison in words: the opening sentences, and the methods paragraph for a paper."""

from collections.abc import Iterable

from ordim.core.notes import Note
from ordim.core.text import counted, listed
from ordim.methods import Method
from ordim.report.references import cite, software_sentence
from ordim.report.sections import Source
from ordim.study.centering import has_intercept
from ordim.study.comparison import MOST_PEOPLE, MOST_TESTED, Study
from ordim.study.neighbourhoods import MOST_NEIGHBOURS
from ordim.study.ranking import N_RESAMPLES
from ordim.study.recovery import MOST_GROUPS, N_FOLDS
from ordim.study.trials import MethodFit

_SLIGHT = 0.01
_UNSTABLE = 0.9


def opening(study: Study, source: Source) -> list[str]:
    """What was analysed, in how many dimensions, which method to use and how sure that is."""
    analysed = (
        f"We compared {counted(len(study.fits), 'method')} on {source.described()}, in "
        f"{counted(study.n_dimensions, 'dimension')}. {_why_so_many(study)}"
    )
    highest = next(iter(study.fits.values()))
    return [
        " ".join([analysed, *source.only_scored(highest), *source.design_sentences()]),
        *_recommendation(study),
    ]


def sampling_notes(study: Study, source: Source) -> list[Note]:
    """Where a sample stands in for everybody, and who is left out of a measure."""
    notes, n = [], source.n_respondents
    if n > MOST_TESTED:
        notes.append(
            f"Recovery and stability were measured on a random sample of {MOST_TESTED:,} respondents."
        )
    if study.pairs.is_sample:
        among = f" among {MOST_PEOPLE:,} sampled respondents" if n > MOST_PEOPLE else " of respondents"
        notes.append(
            f"Distances were compared on a random sample of {len(study.pairs.distances):,} pairs{among}."
        )
    if n > MOST_NEIGHBOURS:
        notes.append(
            f"Neighbours and clusters were judged on a random sample of {MOST_NEIGHBOURS:,} respondents."
        )
    unpaired = (
        "Left out of the measures on the Kendall distance: "
        f"{counted(study.pairs.n_unpaired, 'respondent')}{' of the sample' if n > MOST_PEOPLE else ''} "
        "who gave one answer throughout, or too few answers."
    )
    return [Note("sampled", text) for text in notes] + [Note("unpaired", unpaired)] * bool(
        study.pairs.n_unpaired
    )


def methods_paragraph(study: Study, source: Source) -> str:
    plan = study.plan
    named = listed(
        (
            f"{in_sentence(fit.method)} ({fit.method.name}; {cite(fit.method.source)})"
            for fit in study.fits.values()
        ),
        20,
    )
    of = "principal components, among respondents of a like level" if plan.centered else "ordinal CATPCA"
    rule = {
        "parallel": f"was chosen by parallel analysis ({cite('horn')}) of {of}",
        "kaiser": f"was the number of eigenvalues above 1 ({cite('kaiser')})",
    }.get(str(plan.dimensions), "was set by us")
    if isinstance(plan.dimensions, range):
        rule = (
            f"was the nearest, from {plan.dimensions[0]} to {plan.dimensions[-1]}, to that found by "
            f"parallel analysis ({cite('horn')})"
        )
    classes = {
        fit.method.size(study.n_dimensions) for fit in study.fits.values() if fit.method.kind.are_posteriors
    }
    reduced = "Euclidean" if plan.reduced_distance == "euclidean" else "Kendall"
    n_clusters = (source.design or {}).get("n_clusters")
    folds = f"{min(N_FOLDS, n_clusters or N_FOLDS)}-fold cross-validation"
    folds += ", with whole clusters" * bool(n_clusters)
    sentences = [
        f"We analysed {source.described(level=False)} by {named}.",
        f"The number of dimensions, {study.n_dimensions}, {rule}"
        + (f"; class models had {listed(sorted(classes))} classes." if classes else "."),
        *_settings(study),
        "Each fit used the answers that were given, and respondents with missing answers were scored too.",
        *_only_scored(study, source),
        *level_sentences(study.fits.values(), source),
        f"Methods were ranked by their recovery of hidden answers in {folds}. The "
        f"items were hidden in up to {MOST_GROUPS} groups in turn, and predicted from the scores by linear "
        "regression of their cumulative category indicators; recovery is one minus the ratio of the ranked "
        f"probability score ({cite('epstein')}) to that of the training margins.",
        "We also computed Spearman's correlation between the respondents' distances (1 − Kendall's τb) and "
        f"the {reduced} distances of their scores ({cite('prokop')}).",
        f"The 95 % intervals come from {N_RESAMPLES:,} bootstrap samples of "
        f"{'clusters' if n_clusters else 'respondents'}, with the fits held fixed. "
        "A method was called tied with the best if the simultaneous interval of their difference "
        "held zero, after widening by √2 to allow for the fits' own variation.",
        *source.design_methods(resampled=True),
        *sampling_notes(study, source)[:2],
        software_sentence(plan.seed),
    ]
    return " ".join(sentences)


def in_sentence(method: Method) -> str:
    return method.title[0].lower() + method.title[1:]


def level_sentences(fits: Iterable[MethodFit], source: Source) -> list[str]:
    """How each respondent's level was taken out, if it was."""
    ways: dict[str, list[str]] = {}
    for fit in fits if source.centered else ():
        intercept = f"a random intercept ({cite('maydeu')})"
        way = intercept if has_intercept(fit.model) else "subtracting their mean answer"
        ways.setdefault(way, []).append(fit.method.name)
    return [
        f"In {listed(names, 14)}, each respondent's own level was taken out by {way}."
        for way, names in ways.items()
    ]


def _only_scored(study: Study, source: Source) -> list[str]:
    """Who was scored and not fitted, once for all the methods that agree in it."""
    alike: dict[tuple[float, str], list[MethodFit]] = {}
    for fit in study.fits.values():
        alike.setdefault((round(fit.n_fitted, 6), fit.method.estimator), []).append(fit)
    return [sentence for fits in alike.values() for sentence in source.only_scored(*fits)]


def _settings(study: Study) -> list[str]:
    """The main choices within the methods that have them."""
    phrases = [f"{name} {words}" for name, fit in study.fits.items() if (words := fit.model.main_choices())]
    return [f"Among the settings, {listed(phrases)}."] if phrases else []


def _why_so_many(study: Study) -> str:
    choice, wanted = study.choice, study.plan.dimensions
    rule = "Kaiser's rule" if wanted == "kaiser" else "Parallel analysis"
    if choice.n_found == study.n_dimensions:
        return f"{rule} {'chose' if isinstance(wanted, str | range) else 'agrees with'} that number."
    if choice.n_found == 0:
        return f"{rule} found no dimension that stands out from chance."
    if isinstance(wanted, str):
        return f"{rule} found about {choice.n_found}; more are compared only on request."
    return f"That number was asked for; {rule.lower()} found {choice.n_found}."


def _recommendation(study: Study) -> list[str]:
    table = study.table
    if study.best is None:
        if not (table["verdict"] == "no structure").any():
            return ["No method could be ranked, so none is recommended. The table gives the reasons."]
        return [
            "No structure was found. No method predicts hidden answers clearly better than each question's "
            f"overall distribution does (the highest recovery is {table['recovery'].max():z.3f}), so none is "
            "recommended, and the scores should not be interpreted."
        ]
    best, method = table.loc[study.best], study.fits[study.best].method
    classes = f" with {method.size(study.n_dimensions)} classes" if method.kind.are_posteriors else ""
    advice = (
        f"Use {method.name} ({in_sentence(method)}{classes}). For respondents that the fit never saw, its "
        f"scores predict hidden answers with {_percent(best['recovery'])} less error than the overall "
        f"distribution does (95 % interval {100 * best['recovery_low']:.1f} to "
        f"{_percent(best['recovery_high'])})."
    )
    return [advice, " ".join(_certainty(study))]


def _certainty(study: Study) -> list[str]:
    table = study.table
    tied, behind = (table[table["verdict"] == verdict] for verdict in ("tied", "behind"))
    sentences = []
    if len(tied):
        sentences.append(f"Tied with it, as these data cannot tell them apart: {listed(tied.index, 14)}.")
    elif len(behind):
        sentences.append("It is ahead of every other method by more than chance.")
    else:
        sentences.append("No other method was ranked beside it.")
    close = behind[behind["recovery_difference"] > -_SLIGHT]
    if len(close):
        sentences.append(f"Behind, but by less than one percentage point: {listed(close.index, 14)}.")
    elif len(behind):
        sentences.append(
            f"The next method, {behind.index[0]}, is {-100 * behind['recovery_difference'].iloc[0]:.1f} "
            "percentage points behind."
        )
    if (stability := table.loc[study.best, "stability"]) < _UNSTABLE:
        sentences.append(
            f"Its solution moves when a fifth of the respondents are changed (stability {stability:.2f}), "
            "so read its details with care."
        )
    return sentences


def _percent(share: float) -> str:
    return f"{100 * share:.1f} %"
