"""What a reader of a graded response model must be told."""

from collections.abc import Sequence

import numpy as np

from ordim.core.answers import Answers
from ordim.core.notes import Note, caution
from ordim.core.text import counted, listed
from ordim.latent.trait.items import STEEPEST, GradedItems
from ordim.latent.trait.search import thinness


def is_identified(items: GradedItems) -> bool:
    """Ledermann's bound: there must be no more free slopes than correlations."""
    n_items = len(items.sizes)
    return items.n_free - len(items.intercepts) <= n_items * (n_items - 1) // 2 and items.n_traits < n_items


def size_notes(items: GradedItems, n_respondents: float) -> list[Note]:
    if not is_identified(items):
        model = counted(items.n_traits, "trait") + ("" if items.signs is None else " and a random intercept")
        cause = f"{len(items.sizes)} items are too few for {model}"
        return [caution("unidentified", f"The model is unidentified: {cause}. Do not interpret its slopes.")]
    if items.n_free > n_respondents:
        cause = f"The model has {items.n_free:,} parameters for {counted(n_respondents, 'respondent')}"
        return [caution("rough-estimates", f"{cause}, so the estimates for single items are rough.")]
    return []


def boundary_notes(items: GradedItems, names: Sequence[str]) -> list[Note]:
    causes, lengths = [], np.linalg.norm(items.trait_slopes, axis=1)
    if steep := [name for name, length in zip(names, lengths, strict=True) if length > 0.99 * STEEPEST]:
        causes.append(
            f"the traits all but decide the answers to {listed(steep)}, whose slopes are held at "
            f"{STEEPEST:g}. Look for items that repeat each other, or fit fewer traits."
        )
    if items.level_slope > 0.99 * STEEPEST:
        causes.append(
            "nearly everybody gives one answer throughout, and the random intercept's slope is held at "
            f"{STEEPEST:g}."
        )
    return [caution("on-boundary", f"The solution is on the boundary: {cause}") for cause in causes]


def support_notes(items: GradedItems, n_supported: int | None) -> list[Note]:
    if n_supported is None or n_supported == items.n_traits:
        return []
    beyond = "" if items.signs is None else " beyond how high each person answers"
    if n_supported:
        text = f"The answers support {n_supported} of the {items.n_traits} traits{beyond}."
        return [caution("fewer-dimensions", f"{text} Fit {counted(n_supported, 'dimension')}.")]
    rival = "a model of unrelated items" if items.signs is None else "the random intercept alone"
    text = (
        f"No trait was found{beyond}: {rival} accounts for these answers as well. "
        "Do not interpret the loadings or the scores."
    )
    if items.signs is not None:
        text += " A trait that raises all the answers alike cannot be told from the random intercept."
    return [caution("no-dimension", text)]


def thin_notes(answers: Answers) -> list[Note]:
    """Name the items on which the prior has over half of its full weight."""
    thin = [name for name, share in zip(answers.names, thinness(answers), strict=True) if share > 0.5]
    if not thin:
        return []
    cause = f"Few people gave anything but the commonest answer to {listed(thin)}"
    return [Note("thin-items", f"{cause}, so a weak prior steadies the slopes there.")]
