"""The figures of a fitted CATPCA."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ordim.catpca.tables import category_labels
from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.charts import Chart, Ellipses, Intervals, Line, Plane, Points
from ordim.core.counts import category_starts
from ordim.core.loadings import eigenvalue_plane, loadings_chart

if TYPE_CHECKING:
    from ordim.catpca.estimator import CATPCA

_MOST_ARROWS = 30
_MOST_PLANES = 4
_MOST_PANELS = 32
_MOST_CATEGORY_ITEMS = 6
_MOST_TICKS = 11
_MOST_LABELS = 40
_MOST_DOTS = 2000
_FIRST_PLANE = np.arange(2)


def brief_chart(model: "CATPCA") -> Chart:
    """Arrows while one plane shows everything, and else the table of loadings."""
    fits_plane = model.n_scores_ == 2 and len(model.items_) <= _MOST_ARROWS
    return _loading_planes(model) if fits_plane else _loading_table(model)


def charts(model: "CATPCA", answers: Answers | None) -> list[Chart]:
    found = [_loading_table(model), _loading_line(model) if model.n_scores_ == 1 else _loading_planes(model)]
    if model.n_scores_ > 1:
        found += [_biplot(model, answers)] if answers is not None else []
        found += _category_points(model)
    return [*found, _transformations(model), _scree(model)]


def _loading_table(model: "CATPCA") -> Chart:
    return loadings_chart(model.loadings_.to_numpy(), list(model.loadings_.index))


def _loading_line(model: "CATPCA") -> Chart:
    loadings, uncertainty = model.loadings_.to_numpy()[:, 0], model._uncertainty_
    shown = _strongest(model, np.arange(1), 2 * _MOST_ARROWS)
    shown = shown[np.argsort(-loadings[shown])]
    low, high = (loadings, loadings) if uncertainty is None else uncertainty.loadings[:, :, 0]
    caption = "Each item's loading" + ("." if uncertainty is None else ", with its bootstrap interval.")
    panel = Intervals(loadings[shown], low[shown], high[shown], _names(model, shown), x_label="Loading")
    return Chart("Loading plot", caption + _selection(model, len(shown)), [panel])


def _loading_planes(model: "CATPCA") -> Chart:
    uncertainty, panels = model._uncertainty_, []
    for axes in _planes(model.n_scores_):
        shown = _strongest(model, axes, _MOST_ARROWS)
        x, y = model.loadings_.to_numpy()[np.ix_(shown, axes)].T
        layers: list[Points | Ellipses] = [Points(x, y, labels=_names(model, shown), arrows=True)]
        if uncertainty is not None:
            # The quantile of χ² with two degrees of freedom.
            shapes = (
                -2 * np.log(1 - uncertainty.confidence) * uncertainty.covariances[np.ix_(shown, axes, axes)]
            )
            layers.insert(0, Ellipses(uncertainty.centres[np.ix_(shown, axes)], shapes))
        panels.append(_map(layers, axes))
    caption = "Items whose arrows point the same way go together. A long arrow is well represented."
    if uncertainty is not None:
        caption += f" Ellipses are {100 * uncertainty.confidence:g} % bootstrap regions."
    return Chart("Loading plot", caption + _selection(model, _MOST_ARROWS), panels)


def _biplot(model: "CATPCA", answers: Answers) -> Chart:
    people = answers.take(answers.informative).patterns()[0].sample(_MOST_DOTS, np.random.default_rng(0))
    scores = model._scores(people)[:, :2]
    shown = _strongest(model, _FIRST_PLANE, _MOST_ARROWS)
    arrows = model.loadings_.to_numpy()[shown, :2]
    stretch = np.linalg.norm(scores, axis=1).max(initial=1e-9) / np.linalg.norm(arrows, axis=1).max()
    layers = [
        Points(scores[:, 0], scores[:, 1], "Respondents", weights=people.weights),
        Points(stretch * arrows[:, 0], stretch * arrows[:, 1], "Items", _names(model, shown), arrows=True),
    ]
    caption = (
        "A respondent who lies far along an item's arrow tends to be high on that item. The arrows are the "
        f"loadings, drawn {stretch:.1f} times as long."
    )
    if people.n_rows == _MOST_DOTS:
        caption += f" A sample of {_MOST_DOTS:,} answer patterns is shown."
    return Chart("Biplot", caption + _selection(model, _MOST_ARROWS), [_map(layers, _FIRST_PLANE)])


def _category_points(model: "CATPCA") -> list[Chart]:
    sizes, labels = model._scorer_.recoding.sizes, category_labels(model)
    starts, centroids, people = (
        category_starts(sizes),
        model._categories_.centroids,
        model._categories_.people,
    )
    # The items of the second dimension get half of the places, or the first would often fill them all.
    by_rank = np.argsort(-model.variance_by_item_.to_numpy()[:, :2], axis=0, kind="stable").ravel()
    candidates = [j for j in dict.fromkeys(by_rank) if sizes[j] <= _MOST_LABELS]
    # A multiple nominal item has no other picture of its place, so it comes first.
    candidates.sort(key=lambda j: model.levels_[j] != "multiple_nominal")
    panels = []
    for j in sorted(candidates[:_MOST_CATEGORY_ITEMS]):
        used = np.flatnonzero(~np.isnan(centroids[starts[j] : starts[j + 1], 0]))
        x, y = centroids[starts[j] + used, :2].T
        points = Points(x, y, labels=[labels[j][k] for k in used], weights=people[starts[j] + used])
        panels.append(_map([points], _FIRST_PLANE, model.items_[j].name))
    caption = "The mean scores of those who gave each answer. A dot's area shows how many did."
    if len(panels) < len(sizes):
        caption += f" The figure shows {len(panels)} of the {len(sizes)} items."
    return [Chart("Category points", caption, panels)] if panels else []


def _transformations(model: "CATPCA") -> Chart:
    found, uncertainty = model._categories_, model._uncertainty_
    starts, labels = category_starts(model._scorer_.recoding.sizes), category_labels(model)
    panels = []
    for j in _strongest(model, np.arange(model.n_scores_), _MOST_PANELS):
        item, own = model.items_[j], slice(starts[j], starts[j + 1])
        x, ticks = np.arange(float(len(labels[j]))), labels[j]
        if len(x) > _MOST_TICKS and not item.labels and item.size >= len(x) - 1:
            x, ticks, own = item.values, [], slice(starts[j], starts[j] + item.size)
        if model.levels_[j] == "multiple_nominal":
            lines = [Line(x, y, f"Dimension {k + 1}") for k, y in enumerate(found.centroids[own, :3].T)]
        else:
            low, high = (None, None) if uncertainty is None else uncertainty.quantifications[:, own]
            lines = [
                Line(x, found.quantifications[own], low=low, high=high, style="marked" if ticks else "smooth")
            ]
        panels.append(Plane(lines, title=item.name, ticks=ticks))
    caption = (
        "The number that stands for each answer. A straight line means evenly spaced answers, and a flat "
        "stretch means answers that the dimensions do not tell apart."
    )
    return Chart("Transformations", caption + _selection(model, _MOST_PANELS), panels)


def _scree(model: "CATPCA") -> Chart:
    return Chart(
        "Scree plot",
        f"The eigenvalues of the quantified items' correlations. The quantifications favour the first "
        f"{model.n_scores_}, so the drop after those is no evidence for that number.",
        [eigenvalue_plane(model._spectrum_, 1.0, "One item")],
    )


def _planes(n_dimensions: int) -> Ints:
    """Pairs of dimensions in which each appears once. An odd last one is paired with the first."""
    pairs = [[a, a + 1] if a + 1 < n_dimensions else [0, a] for a in range(0, n_dimensions, 2)]
    return np.array(pairs[:_MOST_PLANES])


def _strongest(model: "CATPCA", axes: Ints, most: int) -> Ints:
    """The items that these dimensions represent best, in the items' order."""
    fit: Floats = model.variance_by_item_.to_numpy()[:, axes].sum(axis=1)
    return np.sort(np.argsort(-fit, kind="stable")[:most])


def _selection(model: "CATPCA", n_shown: int) -> str:
    n_items = len(model.items_)
    return f" The {n_shown} best represented of the {n_items} items are shown." if n_shown < n_items else ""


def _names(model: "CATPCA", items: Ints) -> list[str]:
    return [model.items_[j].name for j in items]


def _map(layers: Sequence[Points | Ellipses], axes: Ints, title: str = "") -> Plane:
    return Plane(layers, f"Dimension {axes[0] + 1}", f"Dimension {axes[1] + 1}", title, is_map=True)
