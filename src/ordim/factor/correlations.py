"""The correlations that factors are fitted to, and what is known of their sampling error."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components

from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats, Ints, grouped
from ordim.core.design_effects import standard_values
from ordim.core.moments import Moments, pearson_moments, spearman_moments
from ordim.core.notes import Note
from ordim.core.ranks import mid_ranks
from ordim.factor.design import DesignedSample
from ordim.factor.options import Correlation
from ordim.measures.polychoric import normal_scores, polychoric_estimates, thin_notes
from ordim.measures.rare_answers import expected_counts, shapes

MOST_POINTS = 11


@dataclass(frozen=True, eq=False)
class SampleCorrelations:
    """Correlations, and how much they vary from sample to sample.

    Attributes
    ----------
    observed
        As estimated, with NaN for an unknown pair.
    scores
        What each item's categories count as.
    kept
        The share of each variable's variance that its answers keep: 1, but for polychoric correlations.
    plain, expected_counts
        The moments of the answers or of their ranks, and how heavy the tails of their correlations are.
    """

    observed: Floats
    scores: list[Floats]
    kept: Floats
    plain: Moments
    expected_counts: Floats
    design: DesignedSample | None
    notes: tuple[Note, ...] = ()

    @cached_property
    def known(self) -> Bools:
        """The pairs of different items that have a correlation."""
        return ~np.isnan(self.observed) & ~np.eye(len(self.kept), dtype=bool)

    @cached_property
    def linked_sets(self) -> list[Ints]:
        """The sets of two or more items that known correlations link: one, unless ballots share no item."""
        return [own for own in grouped(connected_components(self.known)[1]) if len(own) > 1]


def correlate(answers: Answers, kind: Correlation) -> SampleCorrelations:
    """The correlations of items that vary, and that have no unused category."""
    margins, is_ranked = answers.margins(), kind == "spearman"
    moments = spearman_moments(answers) if is_ranked else pearson_moments(answers)
    scores = list(map(mid_ranks, margins)) if is_ranked else [item.values for item in answers.items]
    counts = expected_counts(shapes(scores, margins), moments.n_shared)
    design = DesignedSample(answers, standard_values(answers, scores)) if answers.design else None
    sample = SampleCorrelations(moments.correlations, scores, np.ones(len(scores)), moments, counts, design)
    if kind != "polychoric":
        return sample
    found, scores = polychoric_estimates(answers), [normal_scores(margin[None])[0] for margin in margins]
    return replace(
        sample,
        observed=np.where(np.isnan(sample.observed), np.nan, found.rho),
        scores=scores,
        kept=np.array([np.average(z * z, weights=margin) for z, margin in zip(scores, margins, strict=True)]),
        notes=tuple(thin_notes(found.prior > 0, [item.name for item in answers.items])),
    )


def coarsened(answers: Answers) -> Answers:
    """Long scales and measurements cut at their deciles, so that all have polychoric correlations."""
    return merged(answers, coarsening(answers))


def coarsening(answers: Answers) -> list[Ints]:
    """For each item, the code that each of its categories has in `coarsened`."""
    tables = [np.arange(size) for size in answers.sizes]
    for j, margin in enumerate(answers.margins()):
        if len(margin) > MOST_POINTS:
            deciles = np.floor(10 * (mid_ranks(margin).round(9) + 0.5)).clip(0, 9)
            tables[j] = np.unique(deciles, return_inverse=True)[1]
    return tables


def merged(answers: Answers, tables: Sequence[Ints]) -> Answers:
    """The answers with new codes from these `tables`. Categories that share one take their mean value."""
    items = list(answers.items)
    for j, (item, margin, table) in enumerate(zip(answers.items, answers.margins(), tables, strict=True)):
        if table.max(initial=-1) + 1 < item.size:
            items[j] = replace(
                item, values=np.bincount(table, margin * item.values) / np.bincount(table, margin)
            )
    return answers.recode(items, tables)
