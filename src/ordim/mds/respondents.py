"""Respondents as the objects of a map."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import squareform

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import FitError
from ordim.core.text import counted
from ordim.mds.pairs import Pairs, require_room, stand_ins, twins_weight
from ordim.mds.placement import Anchors
from ordim.measures.dissimilarity import MIN_SHARED, Metric, Reference, condensed, straight_liners_note

_RIDGE = 0.05


@dataclass(frozen=True, eq=False)
class Respondents:
    """The distinct respondents in a fit.

    Attributes
    ----------
    rows
        For each, one row of the answers that is theirs.
    levels
        For each, the mean of their answers, each less its item's mean.
    n_people
        The number of people whose answers these are.
    """

    pairs: Pairs
    profiles: Floats
    rows: Ints
    levels: Floats
    n_people: float
    notes: list[str]


def respondent_pairs(
    answers: Answers, metric: Metric, max_objects: int, rng: np.random.Generator
) -> Respondents:
    """Merge identical respondents, sample them if there are over `max_objects`, and pair them."""
    fewest = min(MIN_SHARED, len(answers.items))
    usable = np.flatnonzero(answers.informative & (answers.n_answered >= fewest))
    if not len(usable):
        raise FitError(f"Nobody answered {fewest} items, which MDS needs for a distance.")
    people = answers if len(usable) == answers.n_rows else answers.take(usable)
    patterns, pattern = people.patterns()
    drawn, masses = stand_ins(patterns.weights, max_objects, rng)
    require_room(len(drawn), 1, "Lower max_objects: the others are then placed in the map.")
    profiles = metric.profiles(patterns.take(drawn))
    distances = condensed(profiles, metric.measure)

    notes = [straight_liners_note(people, metric)]
    if len(drawn) < patterns.n_rows:
        notes.append(
            f"The map was fitted to a sample of {len(drawn):,} of the {patterns.n_rows:,} distinct "
            "respondents, and the others were placed in it. The fit figures are the sample's. "
            "Raise max_objects to fit more."
        )
    unplaced = answers.counts[answers.informative].sum() - people.n_respondents
    if np.isnan(distances).any():
        square = squareform(distances)
        linked = np.count_nonzero(~np.isnan(square), axis=1) > 1
        if not linked.any():
            raise FitError(
                f"No two respondents answered the same {fewest} items, which MDS needs for a distance."
            )
        unplaced += patterns.counts[drawn[~linked]].sum()
        drawn, masses, profiles = drawn[linked], masses[linked], profiles[linked]
        distances = squareform(square[np.ix_(linked, linked)], checks=False)
    if unplaced > 1e-6:
        notes.append(
            f"{counted(unplaced, 'respondent')} shared fewer than {fewest} answered items with anybody in "
            "the fit. They have no distances, and are put where their few answers predict, near the centre."
        )

    weights = patterns.weights[drawn]
    own_squares = np.bincount(pattern, people.weights**2 / people.counts)[drawn].astype(float)
    twin_weight = float(twins_weight(weights, own_squares) @ (masses / weights))
    rows = np.empty(patterns.n_rows, dtype=np.intp)
    rows[pattern] = usable
    mapped = patterns.take(drawn)
    values = mapped.values()
    given = ~np.isnan(values)
    means = masses @ np.nan_to_num(values) / np.maximum(masses @ given, 1e-300)
    return Respondents(
        pairs=Pairs.of(distances, masses, twin_weight),
        profiles=profiles,
        rows=rows[drawn],
        levels=np.nanmean(values - means, axis=1),
        n_people=mapped.n_respondents,
        notes=list(filter(None, notes)),
    )


def place_respondents(
    profiles: Floats, measure: str, fitted: Floats, points: Floats, anchors: Anchors
) -> Floats:
    """The points of respondents. One whose profile is among the `fitted` gets that one's point."""
    keys, fitted_keys = _whole_rows(profiles), _whole_rows(fitted)
    order = np.argsort(fitted_keys)
    nearest = order[np.searchsorted(fitted_keys[order[:-1]], keys)]
    placed, new = points[nearest], np.flatnonzero(fitted_keys[nearest] != keys)
    if len(new):
        reference, unlinked = Reference(fitted[anchors.rows], measure), np.zeros(len(profiles), dtype=bool)
        for block in reference.blocks(len(new)):
            distances = reference.distances(profiles[new[block]])
            placed[new[block]] = anchors.place(distances)
            # Most rows show by their first distance that they have one.
            doubtful = np.flatnonzero(np.isnan(distances[:, 0]))
            unlinked[new[block][doubtful]] = np.isnan(distances[doubtful]).all(axis=1)
        if unlinked.any():
            placed[unlinked] = _predicted_points(profiles[unlinked], fitted[anchors.rows], anchors)
    return placed


def _predicted_points(profiles: Floats, known: Floats, anchors: Anchors) -> Floats:
    """Regress the anchors' points on their `known` answers to just the items that each profile has.

    A distance over one or two items, scaled up to all, would throw its owner to the edge of the map.
    """
    shares = anchors.weights / anchors.weights.sum()
    centre = shares @ anchors.points
    means = shares @ np.nan_to_num(known) / np.maximum(shares @ ~np.isnan(known), 1e-300)
    centred = np.nan_to_num(known - means)
    weighted = centred.T * shares
    among_items, with_points = weighted @ centred, weighted @ (anchors.points - centre)
    variances = np.diag(among_items)
    answered = ~np.isnan(profiles) & (variances > 1e-12 * variances.max())
    _, firsts, sets = np.unique(_whole_rows(1.0 * answered), return_index=True, return_inverse=True)
    points = np.empty((len(profiles), len(centre)))
    for first, rows in zip(
        firsts, np.split(np.argsort(sets), np.cumsum(np.bincount(sets))[:-1]), strict=True
    ):
        items = np.flatnonzero(answered[first])
        # The ridge keeps two near-duplicates from turning a small difference into a wild prediction.
        covariances = among_items[np.ix_(items, items)] + _RIDGE * np.diag(variances[items])
        slopes = np.linalg.solve(covariances, with_points[items])
        points[rows] = centre + (profiles[np.ix_(rows, items)] - means[items]) @ slopes
    return points


def _whole_rows(profiles: Floats) -> np.ndarray:
    """Each row as one value that can be sorted and compared, with NaN equal to NaN."""
    rows = np.ascontiguousarray(np.where(np.isnan(profiles), np.inf, profiles))
    return rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
