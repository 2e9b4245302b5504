"""A segmentation in words: the opening sentences, and the methods paragraph for a paper."""

from collections.abc import Sequence

import numpy as np

from ordim.core.text import counted, listed
from ordim.latent.estimators.typing_tool import N_FOLDS
from ordim.report.references import cite, software_sentence
from ordim.report.source import Source
from ordim.report.wording import Wording
from ordim.study.segments.building import SegmentStudy
from ordim.study.segments.profiles import LEVEL, Profile
from ordim.study.segments.reality import MOSTLY_LEVEL, level_pairs
from ordim.study.segments.sizes import DISSOLVED, LEAST_SHARE, N_HALVES, STABLE, flaws

_CLEAR_GAP = 0.25
_MUCH_LEVEL = 0.35
_CLOSE_BIC = 6
_OFFER = '`center="respondent"` adds a random intercept, which takes out how high each person answers'


def sets_apart(profiles: Sequence[Profile], segment: int, wording: Wording, most: int = 6) -> str:
    """Such as 'higher on “Opera”; lower on “Cars”', from the items' largest gaps to everybody."""
    gaps = []
    for own in (each for each in profiles if each.is_item):
        column = np.nan_to_num(own.gaps[:, segment])
        row = int(column.argmax())
        gaps.append((float(column[row]), own, row))
    gaps = sorted(
        (each for each in gaps if abs(each[0]) >= _CLEAR_GAP), key=lambda each: -round(abs(each[0]), 9)
    )
    # A third of the places go to the other direction, where there is one.
    opposed = [each for each in gaps if each[0] * gaps[0][0] < 0][: most // 3]
    ways: dict[str, list[str]] = {}
    for gap, own, row in [*[each for each in gaps if each not in opposed][: most - len(opposed)], *opposed]:
        poles = wording.worded_poles(own.name)
        if own.is_share:
            way = f"{'more' if gap > 0 else 'less'} often “{own.rows[row]}” on"
        elif poles is None:
            way = "higher on" if gap > 0 else "lower on"
        else:
            way = f"more towards “{poles[gap > 0]}” on"
        # An answer's words are those that people saw, so a reversal is beside the point.
        question = wording.as_asked(own.name) if poles else wording.question(own.name)
        ways.setdefault(way, []).append(f"“{question}”")
    return (
        "; ".join(f"{way} {listed(questions)}" for way, questions in ways.items())
        or "near the average throughout"
    )


def _who(profiles: Sequence[Profile], segment: int, wording: Wording) -> str:
    """The two other columns in which the segment differs most, of those that differ significantly."""
    found = []
    for own in (each for each in profiles if not each.is_item and each.test[-1] < LEVEL):
        column = np.nan_to_num(own.gaps[:, segment])
        row = int(column.argmax())
        figure, total, name = own.figures[row, segment], own.total[row], f"“{wording.question(own.name)}”"
        words = f"{name} averages {figure:.1f}, against {total:.1f} in all"
        if own.is_share:
            words = (
                f"{name} is “{own.rows[row]}” for {100 * figure:.0f} %, against {100 * total:.0f} % in all"
            )
        found += [(-abs(column[row]), words)] * int(abs(column[row]) >= _CLEAR_GAP)
    return "".join(f" {words}." for _, words in sorted(found)[:2])


def segments_lead(study: SegmentStudy, source: Source) -> list[str]:
    opening = [f"We looked for segments in {source.described(study.fit.n_fitted)}.", *_how_many(study)]
    lead = [
        " ".join(
            [
                *opening,
                *source.only_scored(study.fit, name=lambda method: "the model"),
                *source.design_sentences(),
            ]
        )
    ]
    if not study.is_supported:
        return lead
    lead += [note for note in study.model.notes_ if note.code in ("unidentified", "not-converged")]
    lead.append(" ".join([*_how_real(study), *_level(study)]))
    for k, share in enumerate(study.model.class_shares_):
        title = f"Segment {k + 1}" + "".join(f", {name}" for name in study.model.value_names[k : k + 1])
        described = sets_apart(study.profiles, k, source.wording)
        lead.append(f"{title} ({100 * share:.0f} %): {described}.{_who(study.profiles, k, source.wording)}")
    if study.typing:
        tool, n = study.typing.result_, len(study.typing.items_)
        lead.append(
            f"A typing tool of {counted(n, 'question')} puts {100 * tool.agreements[n - 1]:.0f} % of "
            "held-out people into their own segment. Guessing the largest would get "
            f"{100 * tool.largest_share:.0f} %."
        )
    return lead


def segments_finding(study: SegmentStudy) -> tuple[str, list[str]]:
    """The segments in a line, and how far they can be trusted."""
    if not study.is_supported:
        return "No segments were found in these answers", _how_many(study)
    lines = {
        "distinct": f"The respondents form {study.size} distinct segments",
        "continuum": (
            f"The respondents can be cut into {study.size} segments, which are slices of a continuum"
        ),
    }
    shares, least = 100 * study.model.class_shares_, study.stabilities.min()
    again = "would probably give the same ones" if least >= STABLE else "may well give other ones"
    return lines.get(study.verdict, f"The respondents fall into {study.size} segments"), [
        f"They hold from {shares.min():.0f} to {shares.max():.0f} % of the respondents. Another sample "
        f"{again}: the lowest stability is {least:.2f}, where 1 is perfect.",
        study.model.how_well().replace("class", "segment"),
    ]


def _how_many(study: SegmentStudy) -> list[str]:
    size, table, asked = study.size, study.table, study.asked
    if not study.is_supported:
        found = "No segments were found: one group fits better by BIC than any split that was tried"
        if table["BIC"].idxmin() != 1:
            found = f"No segments were found at this size: one group fits better by BIC than {size} do"
        if len(table) == 1 or (size == 1 and table["BIC"].idxmin() != 1):
            return [
                "One segment holds everybody, as asked."
                if len(asked) == 1
                else "No split is usable, as each has a segment of next to nobody."
            ]
        return [f"{found}." + f" The {size} that are shown should not be interpreted." * (size > 1)]
    against, lowest = flaws(table), int(table.loc[list(asked), "BIC"].idxmin())
    stability = (
        f"The least stable segment has a stability of {study.stabilities.min():.2f}, where 1 is perfect."
    )
    if len(asked) == 1:
        sentences = [f"There are {size} segments, as asked.", stability]
    elif against[size]:
        sentences = [
            f"No number from {asked[0]} to {asked[-1]} passes every check, and {size} is the most stable.",
            stability,
        ]
    elif lowest == size:
        sentences = [
            f"We recommend {size}, which has the lowest BIC from {asked[0]} to {asked[-1]}.",
            stability,
        ]
    else:
        cause = f"BIC is lowest at {lowest}, but that solution has a flaw ({against[lowest]})"
        sentences = [
            f"We recommend {size}. {cause}, and {size} has the lowest BIC of those without one.",
            stability,
        ]
    if len(asked) > 1 and size == asked[-1]:
        sentences.append("The range ended there, so more may fit better still: `n_classes` sets another.")
    if len(asked) > 1 and size == asked[0] > 2:
        sentences.append("The range began there, so fewer may fit better still: `n_classes` sets another.")
    if study.stabilities.min() < STABLE:
        shaky = listed(
            title for title, own in zip(study.titles, study.stabilities, strict=True) if own < STABLE
        )
        sentences.append(f"Another sample may well not give {shaky} again.")
    return sentences


def _how_real(study: SegmentStudy) -> list[str]:
    if (found := study.reality) is None:
        return [
            "Whether they are distinct groups was not tested, as that needs three or more items with an "
            "order, on which they mostly rest."
        ]
    traits, gap = counted(found.n_traits, "continuous trait"), f"{abs(found.bic_gain):,.0f} BIC points"
    if found.is_continuum:
        fit = "about as well" if found.bic_gain > -_CLOSE_BIC else f"better, by {gap}"
        return [
            f"These segments are only slices of a continuum: a model of {traits} fits the answers {fit}, and "
            "there are no gaps between the segments. They can serve as handy divisions, but they are no "
            "natural types, and 'ordim scales' would keep more of how people differ."
        ]
    if found.bic_gain > 0:
        how = "only just better" if found.bic_gain < _CLOSE_BIC else "better"
        return [
            f"The segments are distinct groups: they fit the answers {how} than a model of {traits}, by "
            f"{gap}."
        ]
    return [
        f"The segments are distinct groups: {100 * found.unsure:.0f} % of people are likely to be in the "
        f"wrong one, where normally distributed traits would leave {100 * found.unsure_in_continuum:.0f} %. "
        f"People also differ within them, as a model of {traits} fits better, by {gap}."
    ]


def _level(study: SegmentStudy) -> list[str]:
    if study.plan.centered or np.isnan(study.level_share):
        return []
    share = f"{100 * study.level_share:.0f} % of their differences are the same shift in every item"
    if study.level_share >= MOSTLY_LEVEL:
        return [
            f"They are mostly how high people answer: {share}. That is to be expected if all the items "
            f"measure one thing. Otherwise {_OFFER}."
        ]
    if pairs := [f"{a + 1} and {b + 1}" for a, b in level_pairs(study.model)]:
        return [f"Segments {'; '.join(pairs)} differ in little but how high they answer. {_OFFER}."]
    if study.level_share >= _MUCH_LEVEL or study.verdict == "continuum":
        return [
            f"Of their differences, {100 * study.level_share:.0f} % are the same shift in every item. "
            f"{_OFFER}."
        ]
    return []


def segment_methods(study: SegmentStudy, source: Source) -> list[str]:
    plan, model, asked = study.plan, study.model, study.asked
    kinds = {
        "ordinal": f"adjacent-category logits for ordered answers ({cite('magidson')})",
        "nominal": f"free answer probabilities in each class ({cite('goodman')})",
    }
    response = kinds[str(plan.response)]
    if plan.response == "ordinal" and not all(item.ordered for item in model.items_):
        response += ", free probabilities for unordered ones"
    level = f", and a random intercept for each respondent's level ({cite('maydeu')})" * plan.centered
    choice = f"The number of segments, {study.size}, was set by us."
    if len(asked) > 1:
        choice = (
            f"From {asked[0]} to {asked[-1]} segments, we took the lowest BIC among the solutions in which "
            f"every segment held {100 * LEAST_SHARE:.0f} % of the respondents, the held-out likelihood was "
            f"no lower than with fewer segments, and every segment had a stability of {STABLE} ({DISSOLVED} "
            f"at the minimum of BIC); failing that, the most stable. That gave {study.size}."
        )
    figures = model.statistics_
    first = [
        f"We analysed {source.described(study.fit.n_fitted, level=False)}, using latent class analysis, with "
        f"{response}{level}. A prior of one imaginary respondent kept the estimates off the boundary, and "
        "the likelihood rested on all the answers that were given.",
        *source.sample_sentences(),
        *source.only_scored(study.fit, name=lambda method: "the model"),
        choice + source.criteria_note(),
        f"Each size was also fitted to {N_HALVES} random halves of the sample, for the likelihood of the "
        "other half and for each segment's stability, its mean Jaccard index with its closest match "
        f"({cite('hennig')}).",
    ]
    if study.size > 1:
        first.append(
            "Respondents were assigned to their likeliest segment (entropy R² = "
            f"{figures['entropy R2']:.2f}; expected classification error "
            f"{100 * figures['classification error']:.1f} %)."
        )
    if study.is_supported and (found := study.reality):
        first.append(
            f"We set them against graded response models ({cite('samejima')}) and, if they beat those, "
            "against one trait of any distribution. Beside the best, with "
            f"{counted(found.n_traits, 'trait')}, the segments' BIC was {abs(found.bic_gain):,.0f} "
            f"{'lower' if found.bic_gain > 0 else 'higher'}"
            + (", so we treat them as divisions of a continuum." if found.is_continuum else ".")
        )
    second = []
    if model.covariates_:
        second.append(
            "The final model regressed the segments on "
            f"{listed((each.name for each in model.covariates_), 30)} by a multinomial logit, in one step, "
            "and each covariate was given one Wald test."
        )
    if study.size > 1 and not all(each.is_item for each in study.profiles):
        second.append(
            "Other variables were related to the segments by the bias-adjusted three-step method "
            f"({cite('bolck')}; {cite('vermunt')}) with modal assignment, and sandwich errors"
            + (
                "."
                if any(n.code == "model-as-known" for n in study.notes)
                else f" that include the uncertainty of the class model ({cite('bakk')})."
            )
        )
    if study.size > 1:
        second.append(
            f"Differences between segments were tested by F with a second-order design correction "
            f"({cite('rao-scott')}), and pairs by t with Holm's correction within each row."
        )
    if study.typing:
        second.append(
            "The typing tool is a multinomial logit of the posteriors on "
            f"{counted(len(study.typing.items_), 'item')}, chosen by forward selection. Its agreement comes "
            f"from {N_FOLDS}-fold cross-validation that repeated the selection, with the segments held "
            "fixed."
        )
    second += [*source.design_methods(resampled=False), software_sentence(plan.seed)]
    return [" ".join(first), " ".join(second)]
