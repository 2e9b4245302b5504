"""A comparison in words: the opening sentences, and the methods paragraph for a paper."""

from collections.abc import Iterable

from ordim.core.notes import Note
from ordim.core.text import capitalised, counted, listed
from ordim.report.advice import advice_paragraphs
from ordim.report.dimensions import cautions, chosen_by, how_chosen, why_so_many
from ordim.report.references import cite, software_sentence
from ordim.report.sections import cited, in_prose
from ordim.report.source import Naming, Source, by_name
from ordim.study.centering import has_intercept
from ordim.study.comparison import MOST_PEOPLE, MOST_TESTED, Study
from ordim.study.neighbourhoods import MOST_NEIGHBOURS
from ordim.study.ranking import MARGIN, MARGIN_SHARE, N_RESAMPLES
from ordim.study.recovery import MOST_GROUPS, N_FOLDS
from ordim.study.trials import MethodFit


def comparison_lead(study: Study, source: Source, name: Naming = by_name) -> list[str]:
    """What was analysed, in how many dimensions, which method to use and how sure that is."""
    analysed = (
        f"We compared {counted(len(study.fits), 'method')} on {source.described()}, in "
        f"{counted(study.n_dimensions, 'dimension')}."
    )
    highest = next(iter(study.fits.values()))
    why = [why_so_many(study.choice, is_asked=not isinstance(study.plan.dimensions, str | range))]
    return [
        " ".join(
            [
                analysed,
                *why,
                *cautions(study.choice),
                *source.only_scored(highest, name=name),
                *source.design_sentences(),
            ]
        ),
        *advice_paragraphs(study, name),
    ]


def sampling_notes(study: Study, source: Source) -> list[Note]:
    """Where a sample stands in for everybody, and who is left out of a measure."""
    notes, n = [], source.n_respondents
    if n > MOST_TESTED:
        notes.append(
            f"Recovery and stability were measured on a random sample of {MOST_TESTED:,} respondents."
        )
    if study.pairs.is_sample:
        n_pairs = len(study.pairs.known("kendall"))
        among = f" among {MOST_PEOPLE:,} sampled respondents" if n > MOST_PEOPLE else " of respondents"
        notes.append(f"Distances were compared on a random sample of {n_pairs:,} pairs{among}.")
    if n > MOST_NEIGHBOURS:
        notes.append(
            f"Neighbours and clusters were judged on a random sample of {MOST_NEIGHBOURS:,} respondents."
        )
    n_unpaired = study.pairs.n_unpaired("kendall")
    unpaired = (
        "Left out of the measures on the Kendall distance: "
        f"{counted(n_unpaired, 'respondent')}{' of the sample' if n > MOST_PEOPLE else ''} "
        "who gave one answer throughout, or too few answers."
    )
    return [Note("sampled", text) for text in notes] + [Note("unpaired", unpaired)] * bool(n_unpaired)


def methods_paragraphs(study: Study, source: Source) -> list[str]:
    plan = study.plan
    named = listed(
        (cited(fit) for fit in study.fits.values()),
        20,
    )
    rule = f"followed {chosen_by(study.choice)}" if isinstance(plan.dimensions, str) else "was set by us"
    if isinstance(plan.dimensions, str) and not study.choice.n_found:
        rule = f"was the least possible, as {chosen_by(study.choice)} found none"
    if isinstance(plan.dimensions, range):
        rule = (
            f"was the nearest from {plan.dimensions[0]} to {plan.dimensions[-1]} to {chosen_by(study.choice)}"
        )
    reduced = "Euclidean" if plan.reduced_distance == "euclidean" else "Kendall"
    n_clusters = (source.design or {}).get("n_clusters")
    folds = f"{min(N_FOLDS, n_clusters or N_FOLDS)}-fold cross-validation"
    folds += ", with whole clusters" * bool(n_clusters)
    used = study.fits[study.recommended] if study.recommended else None
    data = [
        f"We analysed {source.described(level=False)}, using {named}.",
        *source.sample_sentences(),
        "Each fit used the answers that were given, and respondents with missing answers were scored too.",
        *_only_scored(study, source),
        *level_sentences(study.fits.values(), source),
    ]
    sizes = [
        *how_chosen(study.choice, plan.centered),
        f"The number of dimensions, {study.n_dimensions}, {rule}.",
        *_classes(study),
        *_settings(study),
    ]
    ranking = [
        f"Methods were ranked by their recovery of hidden answers in {folds}. The "
        f"items were hidden in up to {MOST_GROUPS} groups in turn, and predicted from the scores by ridge "
        "logistic regression of their cumulative category indicators; recovery is one minus the ratio of "
        f"the ranked probability score ({cite('epstein')}) to that of the training margins.",
        "The ceiling is the recovery of the same regression on all the visible answers and each respondent's "
        "share of extreme answers, or that of the best method if this is higher.",
        "We also computed Spearman's correlation between the respondents' distances (1 − Kendall's τb) and "
        f"the {reduced} distances of their scores ({cite('prokop')}).",
        f"The 95 % intervals come from {N_RESAMPLES:,} bootstrap samples of "
        f"{'clusters' if n_clusters else 'respondents'}, with the fits held fixed. "
        "A method was called tied with the best if the simultaneous interval of their difference held zero, "
        "after widening by √2 to allow for the fits' own variation, or if the difference was negligible "
        f"(at most {MARGIN}, and {100 * MARGIN_SHARE:.0f} % of the best's recovery); so was any method above "
        "a tied one. Among the methods with a negligible difference we preferred the plainest.",
        *source.design_methods(resampled=True),
        *sampling_notes(study, source)[:2],
    ]
    result = [f"We report {in_prose(used.method)}.", used.model.procedure()] if used else []
    return [" ".join(each) for each in (data, sizes, ranking, [*result, software_sentence(plan.seed)])]


def level_sentences(fits: Iterable[MethodFit], source: Source) -> list[str]:
    """How each respondent's level was taken out, if it was."""
    ways: dict[str, list[str]] = {}
    for fit in fits if source.centered else ():
        intercept = f"a random intercept ({cite('maydeu')})"
        way = intercept if has_intercept(fit.model) else "subtracting their mean answer"
        ways.setdefault(way, []).append(in_prose(fit.method))
    return [
        capitalised(
            f"in {listed(names, 20)}, " * (len(ways) > 1)
            + f"each respondent's own level was taken out by {way}."
        )
        for way, names in ways.items()
    ]


def _only_scored(study: Study, source: Source) -> list[str]:
    """Who was scored and not fitted, once for all the methods that agree in it."""
    alike: dict[tuple[float, str], list[MethodFit]] = {}
    for fit in study.fits.values():
        alike.setdefault((round(fit.n_fitted, 6), fit.method.estimator), []).append(fit)
    return [sentence for fits in alike.values() for sentence in source.only_scored(*fits, name=in_prose)]


def _settings(study: Study) -> list[str]:
    """The main choices within the methods that have them."""
    phrases = [
        f"{in_prose(fit.method)} {words}"
        for fit in study.fits.values()
        if fit.method.name != study.recommended and (words := fit.model.main_choices())
    ]
    return [f"Among the settings, {'; '.join(phrases)}."] if phrases else []


def _classes(study: Study) -> list[str]:
    fits = [fit for fit in study.fits.values() if fit.method.kind.are_posteriors]
    sizes = listed(
        f"{in_prose(fit.method)} had {fit.model.kind.counted(fit.model.n_scores_)}" for fit in fits
    )
    if all(fit.method.fixed_classes for fit in fits):
        return [f"Class models got as many classes as dimensions, so {sizes}."] if fits else []
    return [f"Class models got one class more than that, and further ones while BIC fell, so that {sizes}."]
