"""Respondents as the objects of a map."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import squareform

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints, grouped
from ordim.core.cancelling import checkpoint
from ordim.core.errors import FitError
from ordim.core.notes import Note, caution
from ordim.core.options import check_dimensions
from ordim.core.seeds import generator
from ordim.core.stored import record, unsaved
from ordim.core.text import counted
from ordim.estimator.result import FitInput
from ordim.mds.checks import check_mappable, given_start
from ordim.mds.mapping import fit_map
from ordim.mds.notes import map_notes
from ordim.mds.options import MDSOptions
from ordim.mds.pairs import WeightedPairs, duplicate_pairs_weight, require_room, systematic_sample
from ordim.mds.placement import Anchors
from ordim.mds.result import MDSResult
from ordim.measures.dissimilarity import MIN_SHARED, Metric, Reference, condensed, straight_liner_notes

QUANTILES = {"Lowest": 0, "5 %": 0.05, "25 %": 0.25, "Median": 0.5, "75 %": 0.75, "95 %": 0.95, "Highest": 1}
_PLACED = "to be placed on the finished map"
_RIDGE = 0.05


@record("RespondentMap")
class RespondentMap(MDSResult):
    """A map of the distinct respondents with these `profiles`.

    Attributes
    ----------
    loss_quantiles
        The `QUANTILES` of a respondent's own loss, where 1 is the mean.
    placed
        The point of every row that was given to the fit.
    """

    metric: Metric
    profiles: Floats
    loss_quantiles: Floats
    placed: Floats | None = unsaved()

    @property
    def embedding(self) -> Floats:
        if self.placed is None:
            raise AttributeError("A saved map of respondents has no embedding_. Transform the answers.")
        return self.placed

    @property
    def n_placed(self) -> float:
        if _PLACED not in self.left_out:
            raise AttributeError("A model file of format 1 does not say how many were only placed.")
        return self.left_out[_PLACED]

    def place(self, answers: Answers) -> Floats:
        profiles, anchors = self.metric.profiles(answers), self.map.anchors
        assert anchors
        placed = self._fitted_points(profiles)
        new = np.flatnonzero(np.isnan(placed[:, 0]))
        reference = Reference(self.profiles[anchors.rows], self.metric.measure)
        for block in reference.blocks(len(new)):
            rows = profiles[new[block]]
            placed[new[block]] = self._new_points(rows, (), reference.distances(rows), np.float64)
        return placed

    def place_without(self, answers: Answers, groups: Sequence[Ints]) -> Floats:
        profiles, anchors = self.metric.profiles(answers), self.map.anchors
        assert anchors
        placed = np.empty((len(groups), len(profiles), anchors.points.shape[1]))
        reference = Reference(self.profiles[anchors.rows], self.metric.measure)
        for k, rows, distances in reference.without(profiles, groups):
            placed[k, rows] = self._new_points(profiles[rows], groups[k], distances, np.float32)
        for own, group in zip(placed, groups, strict=True):
            if np.isnan(self.profiles[:, group]).all(axis=1).any():
                fitted = self._fitted_points(_blank(profiles, group))
                np.copyto(own, fitted, where=~np.isnan(fitted))
        return placed

    def _fitted_points(self, profiles: Floats) -> Floats:
        """Somebody whose profile is among the fitted ones gets that one's point, and the others NaN."""
        keys, fitted_keys = _whole_rows(profiles), _whole_rows(self.profiles)
        order = np.argsort(fitted_keys)
        nearest = order[np.searchsorted(fitted_keys[order[:-1]], keys)]
        return np.where((fitted_keys[nearest] == keys)[:, None], self.map.points[nearest], np.nan)

    def _new_points(self, profiles: Floats, hidden: Any, distances: Floats, precision: type) -> Floats:
        anchors = self.map.anchors
        assert anchors
        points = anchors.place(distances, precision)
        # Most rows show by their first distance that they have one.
        doubtful = np.flatnonzero(np.isnan(distances[:, 0]))
        if len(unlinked := doubtful[np.isnan(distances[doubtful]).all(axis=1)]):
            points[unlinked] = _predicted_points(
                _blank(profiles[unlinked], hidden), self.profiles[anchors.rows], anchors
            )
        return points


def map_respondents(given: FitInput, options: MDSOptions) -> RespondentMap:
    """Map the respondents, or a sample of them. If every row has a weight, they are all placed too."""
    answers, n_people = given.every_row, given.answers.n_respondents
    n_axes = check_dimensions(options.n_components, len(answers.items), n_people)
    rng, metric = generator(options.random_state), Metric.of(answers, options.dissimilarity)
    pairs, mapped, rows, notes = _paired(answers, metric, options.max_objects, rng)
    start, masses = given_start(given.start, answers.n_rows, rows, n_axes), pairs.masses
    check_mappable(pairs, n_axes, options.level, (), ())
    values = mapped.values()
    mean_answers = np.nanmean(values - _item_means(values, masses), axis=1)
    fitted = fit_map(pairs, options, start, rng, mean_answers)
    losses = fitted.loss_shares() * masses.sum() / masses
    result = RespondentMap(
        labels=given.labels(n_axes),
        n_respondents=mapped.n_respondents,
        notes=(*notes, *map_notes(fitted, options.level)),
        left_out={_PLACED: round(n_people - mapped.n_respondents, 6)},
        holds_answers=True,
        degenerate=fitted.degenerate,
        map=fitted,
        metric=metric,
        profiles=metric.profiles(mapped),
        loss_quantiles=np.quantile(losses, list(QUANTILES.values()), weights=masses, method="inverted_cdf"),
    )
    return replace(result, placed=result.scores(answers)) if answers.weights.all() else result


def _paired(
    answers: Answers, metric: Metric, max_objects: int, rng: np.random.Generator
) -> tuple[WeightedPairs, Answers, Ints, list[Note]]:
    """The pairs of at most `max_objects` distinct respondents, their answers, a row of each, and notes."""
    fewest = min(MIN_SHARED, len(answers.items))
    usable = np.flatnonzero(answers.informative & (answers.n_answered >= fewest))
    if not len(usable):
        raise FitError(f"Nobody answered {fewest} items, which MDS needs for a distance.")
    people = answers if len(usable) == answers.n_rows else answers.take(usable)
    patterns, pattern = people.patterns()
    drawn, masses = systematic_sample(patterns.weights, max_objects, rng)
    require_room(len(drawn), 1, "Lower `max_objects`: the others are then placed in the map.")
    distances = condensed(metric.profiles(patterns.take(drawn)), metric.measure)

    notes = straight_liner_notes(people, metric)
    if len(drawn) < patterns.n_rows:
        text = (
            f"The map was fitted to a sample of {len(drawn):,} of the {patterns.n_rows:,} distinct "
            "respondents, and the others were placed in it. The fit figures are the sample's. "
            "Raise `max_objects` to fit more."
        )
        notes.append(Note("mapped-sample", text))
    unplaced = answers.counts[answers.informative].sum() - people.n_respondents
    if np.isnan(distances).any():
        square = squareform(distances)
        linked = np.count_nonzero(~np.isnan(square), axis=1) > 1
        if not linked.any():
            raise FitError(
                f"No two respondents answered the same {fewest} items, which MDS needs for a distance."
            )
        unplaced += patterns.counts[drawn[~linked]].sum()
        drawn, masses = drawn[linked], masses[linked]
        distances = squareform(square[np.ix_(linked, linked)], checks=False)
    if unplaced > 1e-6:
        text = (
            f"{counted(unplaced, 'respondent')} shared fewer than {fewest} answered items with anybody in "
            "the fit. They have no distances, and are put where their few answers predict, near the centre."
        )
        notes.append(caution("no-distances", text))

    weights = patterns.weights[drawn]
    own_squares = np.bincount(pattern, people.weights**2 / people.counts)[drawn].astype(float)
    duplicates_weight = float(duplicate_pairs_weight(weights, own_squares) @ (masses / weights))
    rows = np.empty(patterns.n_rows, dtype=np.intp)
    rows[pattern] = usable
    return WeightedPairs.of(distances, masses, duplicates_weight), patterns.take(drawn), rows[drawn], notes


def _blank(profiles: Floats, items: Any) -> Floats:
    return np.where(np.isin(np.arange(profiles.shape[1]), items), np.nan, profiles)


def _item_means(values: Floats, weights: Floats) -> Floats:
    return weights @ np.nan_to_num(values) / np.maximum(weights @ ~np.isnan(values), 1e-300)


def _predicted_points(profiles: Floats, known: Floats, anchors: Anchors) -> Floats:
    """Regress the anchors' points on their `known` answers to just the items that each profile has.

    A distance over one or two items, scaled up to all, would throw its owner to the edge of the map.
    """
    shares = anchors.weights / anchors.weights.sum()
    centre, means = shares @ anchors.points, _item_means(known, shares)
    centred = np.nan_to_num(known - means)
    weighted = centred.T * shares
    among_items, with_points = weighted @ centred, weighted @ (anchors.points - centre)
    variances = np.diag(among_items)
    answered = ~np.isnan(profiles) & (variances > 1e-12 * variances.max())
    sets = np.unique(_whole_rows(1.0 * answered), return_inverse=True)[1]
    points = np.empty((len(profiles), len(centre)))
    for rows in grouped(sets):
        checkpoint()
        items = np.flatnonzero(answered[rows[0]])
        # The ridge keeps two near-duplicates from turning a small difference into a wild prediction.
        covariances = among_items[np.ix_(items, items)] + _RIDGE * np.diag(variances[items])
        slopes = np.linalg.solve(covariances, with_points[items])
        points[rows] = centre + (profiles[np.ix_(rows, items)] - means[items]) @ slopes
    return points


def _whole_rows(profiles: Floats) -> np.ndarray:
    """Each row as one value that can be sorted and compared, with NaN equal to NaN."""
    rows = np.ascontiguousarray(np.where(np.isnan(profiles), np.inf, profiles))
    return rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
