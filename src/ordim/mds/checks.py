"""Refusals of pairs that have no map, and of starts that lead to none."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ordim.core.arrays import Floats, Ints
from ordim.core.errors import FitError, InputError
from ordim.core.text import counted, listed
from ordim.mds.pairs import WeightedPairs
from ordim.mds.proximities import as_numbers


def check_mappable(
    pairs: WeightedPairs, n_axes: int, level: str, names: Sequence[str], sources: Sequence[str]
) -> None:
    """Raise unless the pairs determine a map. Respondents have no `names`."""
    noun = "object" if names else "respondent"
    if pairs.n_objects <= max(n_axes, 2):
        raise InputError(
            f"Too few {noun}s: a map in {counted(n_axes, 'dimension')} needs more than {max(n_axes, 2)} "
            f"that differ, and there are {pairs.n_objects}."
        )
    groups = pairs.groups()
    if groups.any():
        apart = np.flatnonzero(groups != np.argmax(np.bincount(groups)))
        who = listed(names[k] for k in apart.tolist()) if names else counted(pairs.masses[apart].sum(), noun)
        raise FitError(f"No known dissimilarity links {who} to the other {noun}s. Map each group by itself.")
    for s, (dissimilarities, weights) in enumerate(zip(pairs.dissimilarities, pairs.weights, strict=True)):
        known = dissimilarities[:-1][weights[:-1] > 0]
        whose = f" of source {sources[s]}" if sources else ""
        if not known.any():
            raise FitError(
                f"No dissimilarity{whose} is above 0 and has a weight, so there is nothing to map."
            )
        if level != "ratio" and np.ptp(known) <= 1e-12 * known.max():
            raise FitError(
                f"All the dissimilarities{whose} are {known[0]:g}, so they have no order. Only the ratio "
                "level can map them."
            )


def given_start(init: Any, n_rows: int, rows: Ints, n_axes: int) -> Floats | None:
    """The `rows` of the user's start, which has `n_rows`, or None if there is none."""
    if init is None:
        return None
    start = as_numbers(init, "`init`")
    if start.shape != (n_rows, n_axes):
        raise InputError(
            f"`init` has shape {start.shape}, and needs {n_rows} rows and {counted(n_axes, 'column')}."
        )
    blank = rows[np.isnan(start[rows]).any(axis=1)]
    if len(blank):
        raise InputError(f"`init` is blank in row {blank[0] + 1}. Give every object a point.")
    if not np.ptp(start[rows], axis=0).any():
        raise InputError("`init` puts every object at one point. Spread them out, or leave `init` out.")
    return start[rows]
