"""What a person's answers to the related items say about an answer whose place is in doubt.

`values` has a row for each item and a column for each person, with NaN for what is not on the scale. `given`
marks the cells that hold the answer in doubt. Evidence is the logarithm of a likelihood ratio.
"""

import numpy as np

from ordim.core.arrays import Bools, Floats

_ITEMS_TOGETHER = 50
_ENOUGH_CELLS = 1000
_FEWEST_PEOPLE = 500
_LEAST_Z = 2
_LEAST_COVERAGE = 0.25
_FURTHEST = 2
"""In real surveys those who give a rare answer are less extreme than its rarity would make them."""
_MOST_DISSENT = 0.2


def evidence_against_end(values: Floats, given: Bools, beyond: float) -> float:
    """The evidence that those who gave the answer are like anybody, and not like people at `beyond`.

    Where the items disagree about this, as nominal ones do, there is none.
    """
    expected, place, validity, n_answers = _expectations(values, given, beyond)
    # Related items are chosen on the same data, which flatters their validity.
    mean = np.maximum(validity - 1 / np.sqrt(n_answers), 0) * np.clip(place, -_FURTHEST, _FURTHEST)
    cells = mean * (mean / 2 - expected)
    by_item = np.nansum(cells, axis=1)
    dissent = np.sum(by_item < -2) > _MOST_DISSENT * np.count_nonzero(by_item)
    return min(_total(cells), 0) if dissent else _total(cells)


def evidence_for_middle(values: Floats, given: Bools, middle: float) -> float:
    """The evidence that those who gave the answer are like people at `middle`, and not like anybody."""
    expected, place, validity, _ = _expectations(values, given, middle)
    spread = np.maximum(1 - validity**2, 0.3)
    return _total((expected**2 - (expected - validity * place) ** 2 / spread - np.log(spread)) / 2)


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
