"""The figures of a fitted CATPCA."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ordim.catpca.result import CATPCAResult
from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.charts import Chart, Ellipses, Heatmap, Intervals, Line, Plane, Points, axis_labels
from ordim.core.loadings import eigenvalue_plane, loadings_chart

_MOST_ARROWS = 30
_MOST_PLANES = 4
_MOST_PANELS = 32
_MOST_CATEGORY_ITEMS = 6
_MOST_TICKS = 11
_MOST_LABELS = 40
_MOST_DOTS = 2000
_FIRST_PLANE = np.arange(2)


def charts(fit: CATPCAResult, answers: Answers | None) -> list[Chart]:
    found = [_loading_table(fit), _loading_line(fit) if fit.n_components == 1 else _loading_planes(fit)]
    if fit.n_components > 1:
        found += [_biplot(fit, answers)] if answers is not None else []
        found += _category_points(fit)
    return [*found, _transformations(fit), _scree(fit)]


def _loading_table(fit: CATPCAResult) -> Chart:
    signed = fit.signed_items
    if not len(signed):
        columns = [str(k + 1) for k in range(fit.n_components)]
        return Chart(
            "Variance by item",
            "How far each dimension (column) tells apart the answers to each item (row): the share of the "
            "dimension's variance that lies between them.",
            [Heatmap(fit.variance_by_item, list(fit.labels.item_index), columns, (0.0, 1.0))],
        )
    chart = loadings_chart(fit.loadings[signed], _names(fit, signed))
    if len(signed) == len(fit.levels):
        return chart
    return replace(
        chart, caption=chart.caption + " A multiple nominal item has no loadings, and is left out."
    )


def _loading_line(fit: CATPCAResult) -> Chart:
    loadings, intervals, axes = fit.loadings[:, 0], fit.intervals, np.arange(1)
    shown = _strongest(fit, axes, 2 * _MOST_ARROWS, fit.signed_items)
    shown = shown[np.argsort(-loadings[shown])]
    low, high = (loadings, loadings) if intervals is None else intervals.loadings[:, :, 0]
    panels = [Intervals(loadings[shown], low[shown], high[shown], _names(fit, shown), x_label="Loading")]
    caption = "Each item's loading" + ("." if intervals is None else ", with its bootstrap interval.")
    if not len(shown):
        panels, caption = [], ""
    centroids = _centroids(fit, np.zeros(2, dtype=int))
    panels += [
        Intervals(own.x, own.x, own.x, own.labels, x_label="Mean score", title=own.name) for own in centroids
    ]
    return Chart("Loading plot", _caption(fit, caption, len(shown), centroids), panels)


def _loading_planes(fit: CATPCAResult) -> Chart:
    intervals, panels = fit.intervals, []
    for axes in _planes(fit.n_components):
        shown, centroids = _strongest(fit, axes, _MOST_ARROWS, fit.signed_items), _centroids(fit, axes)
        x, y = fit.loadings[np.ix_(shown, axes)].T
        arrows = Points(x, y, "Items" if centroids else "", _names(fit, shown), arrows=True)
        layers: list[Points | Ellipses] = [arrows] if len(shown) else []
        if intervals is not None and len(shown):
            shapes = intervals.ellipses[np.ix_(shown, axes, axes)]
            layers.insert(0, Ellipses(intervals.centres[np.ix_(shown, axes)], shapes))
        panels.append(_map(fit, [*layers, *centroids], axes))
    caption = "Items whose arrows point the same way go together. A long arrow is well represented."
    if intervals is not None:
        caption += f" Ellipses are {100 * intervals.confidence:g} % bootstrap regions."
    return Chart("Loading plot", _caption(fit, caption if len(shown) else "", len(shown), centroids), panels)


def _biplot(fit: CATPCAResult, answers: Answers) -> Chart:
    people = answers.take(answers.informative).patterns()[0].sample(_MOST_DOTS, np.random.default_rng(0))
    scores = fit.scores(people)[:, :2]
    layers = [Points(scores[:, 0], scores[:, 1], "Respondents", weights=people.weights)]
    caption = "The respondents, by their scores."
    if len(shown := _strongest(fit, _FIRST_PLANE, _MOST_ARROWS, fit.signed_items)):
        arrows = fit.loadings[shown, :2]
        lengths = [np.linalg.norm(each, axis=1).max(initial=1e-9) for each in (scores, arrows)]
        # Where the plane is the multiple nominal items', the others' arrows have to stay short.
        stretch = lengths[0] / max(lengths[1], 0.5 * np.abs(fit.loadings[:, :2]).max())
        x, y = stretch * arrows.T
        layers.append(Points(x, y, "Items", _names(fit, shown), arrows=True))
        caption = (
            "A respondent who lies far along an item's arrow tends to be high on that item. The arrows are "
            f"the loadings, drawn {stretch:.1f} times as long."
        )
    if people.n_rows == _MOST_DOTS:
        caption += f" A sample of {_MOST_DOTS:,} answer patterns is shown."
    centroids = _centroids(fit, _FIRST_PLANE)
    return Chart(
        "Biplot", _caption(fit, caption, len(shown), centroids), [_map(fit, layers + centroids, _FIRST_PLANE)]
    )


def _centroids(fit: CATPCAResult, axes: Ints) -> list[Points]:
    """The best represented multiple nominal items, as the mean scores of their commonest answers."""
    multiple = np.setdiff1d(np.arange(len(fit.levels)), fit.signed_items)
    shown, layers = _strongest(fit, axes, _MOST_CATEGORY_ITEMS, multiple), []
    for j in shown:
        points = _category_layer(fit, j, axes, _MOST_LABELS // len(shown) + 1)
        layers.append(replace(points, name=fit.labels.items[j].name, weights=None))
    return layers


def _category_layer(fit: CATPCAResult, item: int, axes: Ints, most: int) -> Points:
    centroids, people = fit.centroids[fit.spans[item]], fit.people[fit.spans[item]]
    used = np.flatnonzero(~np.isnan(centroids[:, 0]) & (people > 0))
    used = np.sort(used[np.argsort(-people[used], kind="stable")[:most]])
    x, y = centroids[np.ix_(used, axes)].T
    labels = fit.category_labels(item)
    return Points(x, y, labels=[labels[k] for k in used], weights=people[used])


def _caption(fit: CATPCAResult, caption: str, n_arrows: int, centroids: Sequence[Points]) -> str:
    if centroids:
        caption += (
            " A labelled dot is the mean score of those who gave that answer to a multiple nominal item."
        )
        given = dict(zip(fit.labels.item_index, (fit.people[own] > 0 for own in fit.spans), strict=True))
        if any(len(own.x) < given[own.name].sum() for own in centroids):
            caption += " The rarest answers are left out."
    return (caption + _selection(fit, n_arrows + len(centroids))).strip()


def _category_points(fit: CATPCAResult) -> list[Chart]:
    sizes = fit.recoding.sizes
    # The items of the second dimension get half of the places, or the first would often fill them all.
    by_rank = np.argsort(-fit.variance_by_item[:, :2], axis=0, kind="stable").ravel()
    candidates = [j for j in dict.fromkeys(by_rank) if sizes[j] <= _MOST_LABELS]
    # A multiple nominal item has no arrow, so it comes first.
    candidates.sort(key=lambda j: fit.levels[j] != "multiple_nominal")
    panels = [
        _map(
            fit,
            [_category_layer(fit, int(j), _FIRST_PLANE, _MOST_LABELS)],
            _FIRST_PLANE,
            fit.labels.items[j].name,
        )
        for j in sorted(candidates[:_MOST_CATEGORY_ITEMS])
    ]
    caption = "The mean scores of those who gave each answer. A dot's area shows how many did."
    if len(panels) < len(sizes):
        caption += f" The figure shows {len(panels)} of the {len(sizes)} items."
    return [Chart("Category points", caption, panels)] if panels else []


def _transformations(fit: CATPCAResult) -> Chart:
    intervals, panels = fit.intervals, []
    for j in _strongest(fit, np.arange(fit.n_components), _MOST_PANELS, np.arange(len(fit.levels))):
        item, own, ticks = fit.labels.items[j], fit.spans[j], fit.category_labels(j)
        x = np.arange(float(len(ticks)))
        if len(x) > _MOST_TICKS and not item.labels and item.size >= len(x) - 1:
            x, ticks, own = item.values, [], slice(own.start, own.start + item.size)
        if fit.levels[j] == "multiple_nominal":
            lines = [Line(x, y, f"Dimension {k + 1}") for k, y in enumerate(fit.centroids[own, :3].T)]
        else:
            low, high = (None, None) if intervals is None else intervals.quantifications[:, own]
            lines = [
                Line(x, fit.quantifications[own], low=low, high=high, style="marked" if ticks else "smooth")
            ]
        panels.append(Plane(lines, title=item.name, ticks=ticks))
    caption = (
        "The number that stands for each answer. A straight line means evenly spaced answers, and a flat "
        "stretch means answers that the dimensions do not tell apart."
    )
    return Chart("Transformations", caption + _selection(fit, _MOST_PANELS), panels)


def _scree(fit: CATPCAResult) -> Chart:
    return Chart(
        "Scree plot",
        f"The eigenvalues of the quantified items' correlations. The quantifications favour the first "
        f"{fit.n_components}, so the drop after those is no evidence for that number.",
        [eigenvalue_plane(fit.spectrum, 1.0, "One item")],
    )


def _planes(n_dimensions: int) -> Ints:
    """Pairs of dimensions in which each appears once. An odd last one is paired with the first."""
    pairs = [[a, a + 1] if a + 1 < n_dimensions else [0, a] for a in range(0, n_dimensions, 2)]
    return np.array(pairs[:_MOST_PLANES])


def _strongest(fit: CATPCAResult, axes: Ints, most: int, among: Ints) -> Ints:
    """Those `among` the items that these dimensions represent best, in the items' order."""
    explained: Floats = fit.variance_by_item[np.ix_(among, axes)].sum(axis=1)
    return among[np.sort(np.argsort(-explained, kind="stable")[:most])]


def _selection(fit: CATPCAResult, n_shown: int) -> str:
    n_items = len(fit.levels)
    return f" The {n_shown} best represented of the {n_items} items are shown." if n_shown < n_items else ""


def _names(fit: CATPCAResult, items: Ints) -> list[str]:
    return [fit.labels.items[j].name for j in items]


def _map(fit: CATPCAResult, layers: Sequence[Points | Ellipses], axes: Ints, title: str = "") -> Plane:
    x, y = axis_labels([f"Dimension {k + 1}" for k in axes], fit.variance_shares[axes])
    return Plane(layers, x, y, title, is_map=True)
