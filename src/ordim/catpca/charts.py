"""The figures of a fitted CATPCA."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ordim.catpca.tables import category_labels, signed_items
from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.charts import Chart, Ellipses, Heatmap, Intervals, Line, Plane, Points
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
    signed = signed_items(model)
    if not len(signed):
        columns = [str(k + 1) for k in range(model.n_scores_)]
        return Chart(
            "Variance by item",
            "How far each dimension (column) tells apart the answers to each item (row): the share of the "
            "dimension's variance that lies between them.",
            [Heatmap(model.variance_by_item_.to_numpy(), list(model.loadings_.index), columns, (0.0, 1.0))],
        )
    chart = loadings_chart(model.loadings_.to_numpy()[signed], _names(model, signed))
    if len(signed) == len(model.items_):
        return chart
    return replace(
        chart, caption=chart.caption + " A multiple nominal item has no loadings, and is left out."
    )


def _loading_line(model: "CATPCA") -> Chart:
    loadings, uncertainty, axes = model.loadings_.to_numpy()[:, 0], model._uncertainty_, np.arange(1)
    shown = _strongest(model, axes, 2 * _MOST_ARROWS, signed_items(model))
    shown = shown[np.argsort(-loadings[shown])]
    low, high = (loadings, loadings) if uncertainty is None else uncertainty.loadings[:, :, 0]
    panels = [Intervals(loadings[shown], low[shown], high[shown], _names(model, shown), x_label="Loading")]
    caption = "Each item's loading" + ("." if uncertainty is None else ", with its bootstrap interval.")
    if not len(shown):
        panels, caption = [], ""
    centroids = _centroids(model, np.zeros(2, dtype=int))
    panels += [
        Intervals(own.x, own.x, own.x, own.labels, x_label="Mean score", title=own.name) for own in centroids
    ]
    return Chart("Loading plot", _caption(model, caption, len(shown), centroids), panels)


def _loading_planes(model: "CATPCA") -> Chart:
    uncertainty, panels = model._uncertainty_, []
    for axes in _planes(model.n_scores_):
        shown, centroids = _strongest(model, axes, _MOST_ARROWS, signed_items(model)), _centroids(model, axes)
        x, y = model.loadings_.to_numpy()[np.ix_(shown, axes)].T
        arrows = Points(x, y, "Items" if centroids else "", _names(model, shown), arrows=True)
        layers: list[Points | Ellipses] = [arrows] if len(shown) else []
        if uncertainty is not None and len(shown):
            # The quantile of χ² with two degrees of freedom.
            shapes = (
                -2 * np.log(1 - uncertainty.confidence) * uncertainty.covariances[np.ix_(shown, axes, axes)]
            )
            layers.insert(0, Ellipses(uncertainty.centres[np.ix_(shown, axes)], shapes))
        panels.append(_map([*layers, *centroids], axes))
    caption = "Items whose arrows point the same way go together. A long arrow is well represented."
    if uncertainty is not None:
        caption += f" Ellipses are {100 * uncertainty.confidence:g} % bootstrap regions."
    return Chart(
        "Loading plot", _caption(model, caption if len(shown) else "", len(shown), centroids), panels
    )


def _biplot(model: "CATPCA", answers: Answers) -> Chart:
    people = answers.take(answers.informative).patterns()[0].sample(_MOST_DOTS, np.random.default_rng(0))
    scores = model._scores(people)[:, :2]
    layers = [Points(scores[:, 0], scores[:, 1], "Respondents", weights=people.weights)]
    caption = "The respondents, by their scores."
    if len(shown := _strongest(model, _FIRST_PLANE, _MOST_ARROWS, signed_items(model))):
        arrows = model.loadings_.to_numpy()[shown, :2]
        lengths = [np.linalg.norm(each, axis=1).max(initial=1e-9) for each in (scores, arrows)]
        # Where the plane is the multiple nominal items', the others' arrows have to stay short.
        stretch = lengths[0] / max(lengths[1], 0.5 * np.abs(model.loadings_.to_numpy()[:, :2]).max())
        x, y = stretch * arrows.T
        layers.append(Points(x, y, "Items", _names(model, shown), arrows=True))
        caption = (
            "A respondent who lies far along an item's arrow tends to be high on that item. The arrows are "
            f"the loadings, drawn {stretch:.1f} times as long."
        )
    if people.n_rows == _MOST_DOTS:
        caption += f" A sample of {_MOST_DOTS:,} answer patterns is shown."
    centroids = _centroids(model, _FIRST_PLANE)
    return Chart(
        "Biplot", _caption(model, caption, len(shown), centroids), [_map(layers + centroids, _FIRST_PLANE)]
    )


def _centroids(model: "CATPCA", axes: Ints) -> list[Points]:
    """The best represented multiple nominal items, as the mean scores of their commonest answers."""
    multiple = np.setdiff1d(np.arange(len(model.items_)), signed_items(model))
    shown, layers = _strongest(model, axes, _MOST_CATEGORY_ITEMS, multiple), []
    for j in shown:
        points = _category_layer(model, j, axes, _MOST_LABELS // len(shown) + 1)
        layers.append(replace(points, name=model.items_[j].name, weights=None))
    return layers


def _category_layer(model: "CATPCA", item: int, axes: Ints, most: int) -> Points:
    start, stop = category_starts(model._scorer_.recoding.sizes)[item : item + 2]
    centroids, people = model._categories_.centroids[start:stop], model._categories_.people[start:stop]
    used = np.flatnonzero(~np.isnan(centroids[:, 0]) & (people > 0))
    used = np.sort(used[np.argsort(-people[used], kind="stable")[:most]])
    x, y = centroids[np.ix_(used, axes)].T
    labels = category_labels(model)[item]
    return Points(x, y, labels=[labels[k] for k in used], weights=people[used])


def _caption(model: "CATPCA", caption: str, n_arrows: int, centroids: Sequence[Points]) -> str:
    if centroids:
        caption += (
            " A labelled dot is the mean score of those who gave that answer to a multiple nominal item."
        )
        starts, names = category_starts(model._scorer_.recoding.sizes), list(model.loadings_.index)
        n_given = np.add.reduceat(1 * (model._categories_.people > 0), starts[:-1])
        if any(len(own.x) < n_given[names.index(own.name)] for own in centroids):
            caption += " The rarest answers are left out."
    return (caption + _selection(model, n_arrows + len(centroids))).strip()


def _category_points(model: "CATPCA") -> list[Chart]:
    sizes = model._scorer_.recoding.sizes
    # The items of the second dimension get half of the places, or the first would often fill them all.
    by_rank = np.argsort(-model.variance_by_item_.to_numpy()[:, :2], axis=0, kind="stable").ravel()
    candidates = [j for j in dict.fromkeys(by_rank) if sizes[j] <= _MOST_LABELS]
    # A multiple nominal item has no arrow, so it comes first.
    candidates.sort(key=lambda j: model.levels_[j] != "multiple_nominal")
    panels = [
        _map([_category_layer(model, int(j), _FIRST_PLANE, _MOST_LABELS)], _FIRST_PLANE, model.items_[j].name)
        for j in sorted(candidates[:_MOST_CATEGORY_ITEMS])
    ]
    caption = "The mean scores of those who gave each answer. A dot's area shows how many did."
    if len(panels) < len(sizes):
        caption += f" The figure shows {len(panels)} of the {len(sizes)} items."
    return [Chart("Category points", caption, panels)] if panels else []


def _transformations(model: "CATPCA") -> Chart:
    found, uncertainty = model._categories_, model._uncertainty_
    starts, labels = category_starts(model._scorer_.recoding.sizes), category_labels(model)
    panels = []
    for j in _strongest(model, np.arange(model.n_scores_), _MOST_PANELS, np.arange(len(model.items_))):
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


def _strongest(model: "CATPCA", axes: Ints, most: int, among: Ints) -> Ints:
    """Those `among` the items that these dimensions represent best, in the items' order."""
    fit: Floats = model.variance_by_item_.to_numpy()[np.ix_(among, axes)].sum(axis=1)
    return among[np.sort(np.argsort(-fit, kind="stable")[:most])]


def _selection(model: "CATPCA", n_shown: int) -> str:
    n_items = len(model.items_)
    return f" The {n_shown} best represented of the {n_items} items are shown." if n_shown < n_items else ""


def _names(model: "CATPCA", items: Ints) -> list[str]:
    return [model.items_[j].name for j in items]


def _map(layers: Sequence[Points | Ellipses], axes: Ints, title: str = "") -> Plane:
    return Plane(layers, f"Dimension {axes[0] + 1}", f"Dimension {axes[1] + 1}", title, is_map=True)
