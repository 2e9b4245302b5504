"""What a reader of a factor analysis should know."""

from collections.abc import Sequence

import numpy as np

from ordim.core.notes import Note, caution
from ordim.core.rotation import UNFINISHED_ROTATION, Rotated
from ordim.core.text import counted, listed
from ordim.factor.extraction import LEAST_UNIQUENESS, Factors
from ordim.factor.path import FEWEST_PEOPLE
from ordim.factor.statistics import model_freedom
from ordim.factor.support import Support

NO_ADEQUACY = Note(
    "no-adequacy",
    "The Kaiser-Meyer-Olkin measure is not given, as Pearson's correlations have no proper inverse.",
)
_SHARED_LEVEL = caution(
    "shared-level",
    "The items are keyed alike, so what all the factors share cannot be told from a personal level. "
    "The random intercept was given as much of it as leaves the factors uncorrelated.",
)


def support_notes(support: Support, n_factors: int, has_intercept: bool) -> list[Note]:
    n_supported, beside = support.n_factors, ", once each person's level is allowed for" * has_intercept
    refusal = "Do not interpret the loadings or the scores. No reliability is given."
    if support.too_few:
        text = f"No factor can be established among fewer than {FEWEST_PEOPLE} respondents. {refusal}"
    elif n_supported == 0:
        alike = " One factor whose items all point the same way cannot be told from that level."
        text = (
            f"No factor stands out from chance{beside}: the items are unrelated, or the respondents too few "
            f"to show more. {refusal}{alike * has_intercept}"
        )
    else:
        text = (
            f"Of the {n_factors} factors, only {n_supported} {'stands' if n_supported == 1 else 'stand'} out "
            f"from chance{beside}. No reliability is given for the rest. Ask for {n_supported}."
        )
    unsupported = [caution("unsupported-dimensions", text)] * (n_supported < n_factors)
    return unsupported + [_SHARED_LEVEL] * bool(support.shares_level)


def solution_notes(factors: Factors, rotated: Rotated, names: Sequence[str]) -> list[Note]:
    n_items, n_factors = factors.loadings.shape
    texts = {}
    if model_freedom(n_items, n_factors) < 0:
        most = max(k for k in range(n_factors) if model_freedom(n_items, k) >= 0)
        remedy = f"Ask for {most} or fewer." if most else "One factor needs three items."
        texts["not-identified"] = (
            f"The model is not identified: with {counted(n_factors, 'factor')} for {n_items} items, "
            f"other loadings fit as well as these. {remedy}"
        )
    if held := listed(names[j] for j in np.flatnonzero(factors.heywood).tolist()):
        texts["heywood-case"] = (
            f"Heywood case: the communality of {held} reached 1, and was held at {1 - LEAST_UNIQUENESS}. "
            "Too many factors, too few respondents or duplicate items cause this."
        )
    if n_empty := int(np.sum(np.abs(factors.loadings).max(axis=0) < 1e-3)):
        texts["empty-dimensions"] = f"Nothing loads on {counted(n_empty, 'factor')}. Ask for fewer."
    if not factors.converged:
        texts["not-converged"] = (
            f"The extraction had not converged after {counted(factors.n_iter, 'iteration')}. "
            "Raise `max_iter`, or ask for fewer factors."
        )
    return [caution(*each) for each in texts.items()] + [UNFINISHED_ROTATION] * (not rotated.converged)
