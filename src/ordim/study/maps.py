"""Maps of respondents, coloured by their groups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.axes import leading_axes
from ordim.core.charts import Chart, Plane, Points, axis_labels
from ordim.core.reversal import directions
from ordim.core.terms import rows_of, standard_terms
from ordim.study.groups import Groups
from ordim.study.trials import MethodFit

_MOST_DOTS = 2000
_ROWS_FOR_AXES = 20_000
_MOST_AXES = 4


@dataclass(frozen=True, eq=False)
class Places:
    """Every row's coordinates, with NaN for a blank one, and a phrase for what they are."""

    points: Floats
    axes: Sequence[str]
    words: str


def places_of(fit: MethodFit, answers: Answers, *, centered: bool) -> Places:
    """A method's first dimensions. Classes and a single dimension make no map, so components stand in."""
    if fit.model.kind.are_posteriors or fit.n_dimensions < 2:
        return components(answers, fit.n_dimensions, centered=centered)
    labels = axis_labels(fit.score_names, fit.model.result_.variance_shares)
    return Places(fit.scores[:, :_MOST_AXES], labels, f"their scores from {fit.method.name}")


def components(answers: Answers, n_wanted: int, *, centered: bool) -> Places:
    """The principal components of the standardised answers, in which a blank is the mean."""
    tables = standard_terms(answers, [not item.ordered for item in answers.items])
    widths = [table.shape[1] for table in tables]
    signs = np.repeat(directions(answers.items), widths)

    def terms(some: Answers) -> Floats:
        values = np.hstack(list(map(rows_of, tables, some.codes.T)))
        if centered:
            given = np.repeat(some.codes >= 0, widths, axis=1) * signs
            values -= given * (values @ signs / np.abs(given).sum(axis=1).clip(1))[:, None]
        return values

    sample = answers.take(slice(None, None, -(-answers.n_rows // _ROWS_FOR_AXES)))
    values = terms(sample)
    products = (values.T * sample.weights) @ values
    variances, axes = leading_axes(products, int(np.clip(n_wanted, 2, _MOST_AXES)))
    points = np.vstack([terms(chunk) @ axes for chunk in answers.chunks()])
    points[answers.n_answered == 0] = np.nan
    names = axis_labels([f"Component {k + 1}" for k in range(len(variances))], variances / np.trace(products))
    less = ", less their own level" * centered
    return Places(points, names, f"the principal components of their answers{less}")


def group_map(places: Places, groups: Groups, weights: Floats, labels: Sequence[str] = ()) -> Chart:
    """Any `labels`, such as the groups' numbers, stand in the centroids."""
    points, n_axes = places.points, places.points.shape[1]
    rows = np.flatnonzero((groups.codes >= 0) & np.isfinite(points).all(axis=1) & (weights > 0))
    codes, sizes = groups.codes[rows], np.bincount(groups.codes[rows], weights[rows], len(groups.names))
    sums = np.column_stack([np.bincount(codes, weights[rows] * axis, len(sizes)) for axis in points[rows].T])
    drawn = np.random.default_rng(0).permutation(rows)[:_MOST_DOTS]
    panels = []
    for a, b in [(0, 1), *[(2, 3) if n_axes > 3 else (0, 2)] * (n_axes > 2)]:
        crowds, centres = [], []
        for k in np.flatnonzero(sizes > 0).tolist():
            name, own = groups.names[k], drawn[groups.codes[drawn] == k]
            x, y = sums[[k]][:, [a, b]].T / sizes[k]
            crowds.append(Points(points[own, a], points[own, b], name))
            centres.append(Points(x, y, name, labels[k : k + 1], centres=True))
        panels.append(Plane([*crowds, *centres], places.axes[a], places.axes[b], is_map=True))
    sampled = f" The dots are a random {_MOST_DOTS:,}, and the centroids are everybody's." * (
        len(rows) > _MOST_DOTS
    )
    caption = (
        f"Each dot is a respondent, placed by {places.words}. A large mark is a group's centroid.{sampled}"
    )
    return Chart(f"Respondents by {groups.title}", caption, panels)
