"""What a person's answers to the related items say about an answer whose place is in doubt.

`values` has a row for each item and a column for each person, with NaN for what is not on the scale. `given`
marks the cells that hold the answer in doubt. Evidence is the logarithm of a likelihood ratio.
"""

import numpy as np

from ordim.core.arrays import Bools, Floats

SURE, BEYOND_DOUBT = 3, 8
"""Log odds that decide a reading, at 20 to 1, and that need not be mentioned."""
_ITEMS_TOGETHER = 50
_ENOUGH_CELLS = 1000
_FEWEST_PEOPLE = 500
_LEAST_Z = 2
_LEAST_COVERAGE = 0.25
_FURTHEST = 2
"""In real surveys those who give a rare answer are less extreme than its rarity would make them."""
_SPREAD_AT_END, _SPREAD_AT_LARGE = 0.3, 0.2
"""How much the lean differs between real batteries, at a true end and for "Don't know"."""
_MOST_DISSENT = 0.25


def evidence_against_end(values: Floats, given: Bools, edge: float, step: float) -> float:
    """The evidence that those who gave the answer are like anybody, and not like people a step past `edge`.

    Without the answer itself, the other answers of people at a true end can look average too, since they
    are what is left of them. So it counts again if those people look average even with it.
    """
    hidden = _against_end(
        values, given, edge + step / 2, 1 - 1.5 * given.sum() / (given | ~np.isnan(values)).sum()
    )
    if hidden <= 0:
        return hidden
    return hidden + max(_against_end(np.where(given, edge + step, values), given, edge + step, 1), 0)


def _against_end(values: Floats, given: Bools, place: float, usual_lean: float) -> float:
    """By how far the people lean to the end: 0 is like anybody, and 1 as far as the correlations predict."""
    expected, score, validity, n_answers = _expectations(values, given, place)
    # Related items are chosen on the same data, which flatters their validity.
    predicted = np.maximum(validity - 1 / np.sqrt(n_answers), 0) * np.clip(score, -_FURTHEST, _FURTHEST)
    weights = np.where(np.isnan(expected), np.nan, predicted**2)
    if not (information := _total(weights)):
        return 0.0
    lean = _total(predicted * expected) / information
    at_end, at_large = 1 / information + _SPREAD_AT_END**2, 1 / information + _SPREAD_AT_LARGE**2
    lean = np.clip(lean, -_SPREAD_AT_LARGE, 2)
    evidence = ((lean - usual_lean) ** 2 / at_end - lean**2 / at_large + np.log(at_end / at_large)) / 2
    # Where the items disagree, as nominal ones do, the answer has a meaning in some of them.
    by_item = np.nansum(predicted * (predicted * 0.75 - expected), axis=1)
    dissent = np.sum(by_item < -1) > _MOST_DISSENT * np.count_nonzero(by_item)
    return float(min(evidence, 0) if dissent else evidence)


def evidence_for_point(values: Floats, given: Bools, point: float) -> float:
    """The evidence that those who gave the answer are like people at this point, and not like anybody.

    Hiding the answer works against the point, and putting it there works for it, so this is the mean of both.
    """
    evidence = 0.0
    for view in (values, np.where(given, point, values)):
        expected, score, validity, _ = _expectations(view, given, point)
        mean, spread = validity * np.clip(score, -_FURTHEST, _FURTHEST), np.maximum(1 - validity**2, 0.4)
        evidence += _total((expected**2 - (expected - mean) ** 2 / spread - np.log(spread)) / 4)
    return evidence


def strongest_relations(values: Floats) -> Floats:
    """The size of each item's largest correlation with another."""
    return np.abs(_correlations(values)[-1]).max(axis=1)


def _total(cells: Floats) -> float:
    """The cells' sum, in which one person's many cells count about as one."""
    by_person = np.isfinite(cells).sum(axis=0)
    return float(np.nansum(cells) * by_person.sum() / max(by_person @ by_person, 1))


def _correlations(values: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Each item's mean and deviation; standard scores with 0 for a blank; people by pair; correlations."""
    present = ~np.isnan(values)
    n_answers = np.maximum(present.sum(axis=1, keepdims=True), 1)
    mean = np.nansum(values, axis=1, keepdims=True) / n_answers
    scores = np.where(present, values - mean, 0)
    deviation = np.sqrt(np.maximum((scores**2).sum(axis=1, keepdims=True) / n_answers, 1e-12))
    scores /= deviation
    together = np.maximum(present.astype(float) @ present.T, 1)
    correlations = scores @ scores.T / together
    np.fill_diagonal(correlations, 0)
    return mean, deviation, scores, together, correlations


def _expectations(values: Floats, given: Bools, value: float) -> list[Floats]:
    """What the related items lead one to expect in the `given` cells, as a standard score, or NaN.

    Then, for each item: `value` as a standard score, the correlation of the expectations with the answers,
    and the number of answers. Long batteries are taken in parts, so that the time is linear.
    """
    n_people = max(_FEWEST_PEOPLE, int(np.searchsorted(given.sum(axis=0).cumsum(), _ENOUGH_CELLS)) + 1)
    parts = []
    for items in np.array_split(np.arange(len(values)), -(-len(values) // _ITEMS_TOGETHER)):
        own = values[items, :n_people]
        mean, deviation, scores, together, correlations = _correlations(own)
        is_clear = np.abs(correlations) * np.sqrt(together) >= _LEAST_Z
        weights = correlations * np.abs(correlations) * is_clear
        covered = np.abs(weights) @ ~np.isnan(own)
        is_known = covered > _LEAST_COVERAGE * np.abs(weights).sum(axis=1, keepdims=True)
        expected = np.where(is_known, weights @ scores / np.maximum(covered, 1e-12), 0)
        usual = is_known & ~np.isnan(own)
        n_answers = np.maximum(usual.sum(axis=1, keepdims=True), 1)
        expected -= (expected * usual).sum(axis=1, keepdims=True) / n_answers
        expected /= np.sqrt(np.maximum((expected**2 * usual).sum(axis=1, keepdims=True) / n_answers, 1e-12))
        validity = (expected * scores * usual).sum(axis=1, keepdims=True) / n_answers
        expected = np.where(is_known & given[items, :n_people], np.clip(expected, -3, 3), np.nan)
        parts.append((expected, (value - mean) / deviation, validity, n_answers))
    return [np.concatenate(part) for part in zip(*parts, strict=True)]
