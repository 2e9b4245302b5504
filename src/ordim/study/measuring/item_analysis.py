"""The classical figures of items and scales, from the answers' values."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.design import People, degrees_of_freedom
from ordim.core.moments import moments_from_sums, value_sums
from ordim.core.variance import critical_value, variances
from ordim.factor.statistics import typical_n
from ordim.measures.alpha import alpha, feldt_interval, pairwise_covariances, sum_correlation
from ordim.study.measuring.keying import KeyedScales


@dataclass(frozen=True, eq=False)
class ItemAnalysis:
    """A row for each scale, for each of its items, and for each two scales."""

    scales: pd.DataFrame
    items: pd.DataFrame
    pairs: pd.DataFrame


def analyse_items(keyed: KeyedScales, rows: Ints | None = None) -> ItemAnalysis:
    """Of everybody, or of these rows. Each covariance uses all who answered both items."""
    rows = np.flatnonzero(keyed.answers.informative) if rows is None else rows
    people, scores, slopes = keyed.answers.take(rows), keyed.scores[rows], keyed.slopes
    sums = people.total(value_sums)
    covariances, margins = pairwise_covariances(sums, slopes.shape[1]), people.margins()
    n_shared = moments_from_sums(sums, np.zeros(len(slopes))).n_shared
    (answered,) = people.total(lambda chunk: (chunk.counts @ (chunk.codes >= 0),))
    items, scales = [], []
    for k, name in enumerate(keyed.names):
        own = np.flatnonzero(slopes[:, k])
        keys, among = slopes[own, k], covariances[np.ix_(own, own)]
        for j, alone in zip(own, np.diag(keys), strict=True):
            item, is_turned = people.items[j], slopes[j, k] < 0
            values = item.low + item.high - item.values if is_turned else item.values
            shares = margins[j] / (margins[j].sum() or np.nan)
            items.append(
                {
                    "item": item.name,
                    "scale": name,
                    "reversed": bool(keyed.turned[j, k] < 0),
                    "n": round(answered[j]),
                    "mean": shares @ values + item.offset,
                    "sd": np.sqrt(covariances[j, j]),
                    "floor": shares @ np.isclose(values, item.low),
                    "ceiling": shares @ np.isclose(values, item.high),
                    "item_rest": sum_correlation(among, alone, keys - alone),
                    "alpha_if_dropped": alpha(among, keys - alone),
                }
            )
        value, low, high = alpha(among, keys), np.nan, np.nan
        if not np.isnan(value):
            shared = n_shared[np.ix_(own, own)]
            n = typical_n(np.where(shared > 2, shared, np.nan)) if np.triu(shared > 2, 1).any() else np.nan
            low, high = feldt_interval(value, n / _design_effect(people.select(own), among, keys), len(own))
        figures = {"alpha": value, "alpha_low": low, "alpha_high": high}
        scales.append(
            {"scale": name, "n_items": len(own), **figures, **_score_figures(keyed, k, people, scores[:, k])}
        )
    return ItemAnalysis(
        pd.DataFrame(scales), pd.DataFrame(items), _pairs(keyed, covariances, scores, people.weights)
    )


def score_range(keyed: KeyedScales, scale: int) -> tuple[float, float]:
    """The lowest and the highest score that is possible."""
    fit, own = keyed.model.result_, keyed.slopes[:, scale] != 0
    ends = np.array([(item.low, item.high) for item in keyed.answers.items])[own]
    counted = np.sort(fit.intercepts[own, scale, None] + fit.slopes[own, scale, None] * ends, axis=1)
    low, high = (counted.sum(axis=0) if fit.is_sum else counted.mean(axis=0)).round(9)
    return float(low), float(high)


def _score_figures(keyed: KeyedScales, scale: int, people: Answers, scores: Floats) -> dict[str, float]:
    has_score, (low, high) = ~np.isnan(scores), score_range(keyed, scale)
    scores, weights, counts = scores[has_score], people.weights[has_score], people.counts[has_score]
    if counts.sum() <= 1:
        return {"n": round(counts.sum())} | dict.fromkeys(("mean", "sd", "floor", "ceiling"), np.nan)
    shares = weights / weights.sum()
    mean = float(shares @ scores)
    return {
        "n": round(counts.sum()),
        "mean": mean,
        "sd": float(np.sqrt(shares @ (scores - mean) ** 2 / (1 - np.sum(shares**2 / counts)))),
        "floor": float(shares @ np.isclose(scores, low)),
        "ceiling": float(shares @ np.isclose(scores, high)),
    }


def _design_effect(people: Answers, covariances: Floats, keys: Floats) -> float:
    """By how much strata and clusters widen alpha's interval, squared, with their degrees of freedom."""
    if people.design is None:
        return 1.0
    given, keyed = 1.0 * (people.codes >= 0), covariances * np.outer(keys, keys)
    pair_weights = (given.T * people.weights) @ given
    values = np.nan_to_num(people.values())
    means = people.weights @ values / np.maximum(np.diag(pair_weights), 1e-300)
    values = (values - means) * given * keys
    # The slope of alpha in each covariance, for a unit of weight.
    slopes = (np.trace(keyed) / keyed.sum() - np.eye(len(keys))) / np.where(
        pair_weights > 0, pair_weights, np.inf
    )
    terms = people.weights * (
        np.sum(values @ slopes * values, axis=1) - np.sum(given @ (slopes * keyed) * given, axis=1)
    )
    (designed,), (simple,) = (
        variances(each, terms[:, None].__getitem__, len(terms))
        for each in (people, People(people.counts, None))
    )
    widening = critical_value(0.95, degrees_of_freedom(people)) / critical_value(0.95, np.inf)
    return float(designed / simple * widening**2) if designed > 0 else np.nan


def _pairs(keyed: KeyedScales, covariances: Floats, scores: Floats, weights: Floats) -> pd.DataFrame:
    """The scores' correlations, and Henseler's heterotrait-monotrait ratio."""
    given, values = 1.0 * ~np.isnan(scores), np.nan_to_num(scores - np.nan_to_num(scores).mean(axis=0))
    both, weighted = (given.T * weights) @ given, values.T * weights
    sums = both, both, weighted @ given, (weighted * values.T) @ given, weighted @ values
    correlations = moments_from_sums(sums, np.zeros(len(both))).correlations
    spreads = np.sqrt(np.diag(covariances))
    members, is_pair = 1.0 * (keyed.slopes != 0) * (spreads > 0)[:, None], 1 - np.eye(len(spreads))
    sizes = np.abs(covariances) / np.where(
        is_pair * np.outer(spreads, spreads) > 0, np.outer(spreads, spreads), np.inf
    )
    n_pairs = members.T @ is_pair @ members
    means = members.T @ sizes @ members / np.where(n_pairs > 0, n_pairs, np.nan)
    (a, b), names = np.triu_indices(len(both), 1), np.array(keyed.names)
    within = np.where(np.diag(means) > 0, np.diag(means), np.nan)
    index = pd.MultiIndex.from_arrays([names[a], names[b]], names=["scale", "other scale"])
    return pd.DataFrame(
        {"scores": correlations[a, b], "htmt": means[a, b] / np.sqrt(within[a] * within[b])}, index
    )
