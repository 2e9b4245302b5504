"""What a reader should know before trusting a map."""

from collections.abc import Iterator

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.notes import Note, caution
from ordim.core.text import counted
from ordim.mds.mapping import FittedMap


def map_notes(fitted: FittedMap, level: str) -> Iterator[Note]:
    (n_objects, n_axes), search, variances = fitted.points.shape, fitted.search, fitted.variances
    if search and not search.converged:
        text = f"The search stopped at `max_iter={search.n_iter}`, with the stress still falling. Raise it."
        yield caution("not-converged", text)
    if search and search.n_failed:
        text = f"Dropped, as the stress was not finite: {counted(search.n_failed, 'start')}."
        yield Note("failed-starts", text)
    if fitted.degenerate:
        yield caution(
            "degenerate-map",
            "The map is degenerate: the objects lie in a few clumps, within which it says nothing, so its "
            "low stress is no merit. Use the ratio level, or map each group by itself.",
        )
    elif level == "ordinal" and search and fitted.stress < 1e-3 and n_objects <= 4 * n_axes:
        yield caution(
            "few-objects",
            f"The stress is nearly 0, but the order of the distances of {n_objects} distinct objects hardly "
            f"fixes a map in {n_axes} dimensions. Use fewer dimensions, or the ratio level.",
        )
    if search and search.n_starts >= 10 and not search.recurred:
        yield caution(
            "best-not-recurred",
            f"The lowest stress did not recur in {search.n_starts} starts, so a better map may exist. "
            "Raise `n_init`.",
        )
    if level == "polynomial" and any(_descends(each.shepard.curve_disparities) for each in fitted.sources):
        yield caution(
            "falling-polynomial",
            "The polynomial falls in places, where more dissimilar objects are put nearer together. The "
            "spline level never falls.",
        )
    if variances is not None and (n_positive := np.sum(variances[:-1] > 1e-12 * variances[0])) < n_axes:
        text = f"Only {n_positive} of the {n_axes} eigenvalues are positive. The other coordinates are 0."
        yield caution("empty-dimensions", text)


def _descends(curve: Floats) -> bool:
    return bool(np.max(np.maximum.accumulate(curve) - curve) > 0.05 * np.ptp(curve))
