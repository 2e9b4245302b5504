"""Choosing the items that keep each scale's reliability and its correlation with the long form.

A scale's merit is the sum of those two. Scales do not bear on each other, so the best items are found for
each number in each scale, and the numbers are then dealt out by dynamic programming.
"""

from collections.abc import Iterator

import numpy as np

from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.cancelling import checkpoint
from ordim.items.selection import Constraints
from ordim.measures.alpha import alpha, sum_correlation

FEWEST_IN_A_SCALE = 2
# A factor model needs three items, so every scale gets a third before any gets a fourth.
_THIRD_ITEM = 10.0


def shortest_form(slopes: Floats, constraints: Constraints) -> int:
    """The fewest items that keep every scale. `slopes` is items × scales."""
    n_stray = int(np.sum(constraints.required & ~slopes.any(axis=1)))
    return n_stray + sum(_fewest(own, constraints) for own in _members(slopes))


def scale_forms(covariances: Floats, slopes: Floats, constraints: Constraints, most: int) -> dict[int, Bools]:
    """The best items at each length up to the `most`. Those of no scale come last, unless required."""
    stray, spare = ~slopes.any(axis=1), most - shortest_form(slopes, constraints)
    best = {0: (0.0, constraints.required.copy())}
    for keys, own in zip(slopes.T, _members(slopes), strict=True):
        keyed = covariances[np.ix_(own, own)] * np.outer(keys[own], keys[own])
        grown: dict[int, tuple[float, Bools]] = {}
        forms = _forms(keyed, Constraints(constraints.required[own], constraints.optional[own]))
        for n_more, (worth, chosen) in zip(range(spare + 1), forms, strict=False):
            merit = worth + _THIRD_ITEM * (chosen.sum() > FEWEST_IN_A_SCALE)
            for n_before, (total, kept) in best.items():
                n = n_before + n_more
                if n <= spare and (n not in grown or total + merit > grown[n][0] + 1e-12):
                    grown[n] = total + merit, kept.copy()
                    grown[n][1][own] = chosen
        best = grown
    found = {int(kept.sum()): kept for _, kept in best.values()}
    for item in np.flatnonzero(stray & constraints.optional)[: most - max(found)]:
        found[max(found) + 1] = found[max(found)] | (np.arange(len(slopes)) == item)
    return dict(sorted(found.items()))


def scale_figures(covariances: Floats, slopes: Floats, kept: Bools) -> Floats:
    """Scales × the short form's alpha, its correlation with the long form, and that less their shared error.

    The last is Levy's (1967), with alpha as the short form's reliability.
    """
    rows = []
    for long in slopes.T:
        short = long * kept
        value, correlation = alpha(covariances, short), sum_correlation(covariances, short, long)
        ratio = (
            np.sqrt(short @ covariances @ short / (long @ covariances @ long)) if correlation > 0 else np.nan
        )
        rows.append([value, correlation, correlation - (1 - value) * ratio])
    return np.array(rows)


def _members(slopes: Floats) -> list[Ints]:
    """An item of several scales is chosen for the first."""
    first = np.where(slopes.any(axis=1), np.argmax(slopes != 0, axis=1), -1)
    return [np.flatnonzero(first == k) for k in range(slopes.shape[1])]


def _fewest(own: Ints, constraints: Constraints) -> int:
    n_required = int(constraints.required[own].sum())
    return max(n_required, min(FEWEST_IN_A_SCALE, n_required + int(constraints.optional[own].sum())))


def _forms(keyed: Floats, constraints: Constraints) -> Iterator[tuple[float, Bools]]:
    """One scale's best items and their merit, from the fewest on. Each set grows from the last."""
    kept, alone = constraints.required, np.eye(len(keyed), dtype=bool)
    fewest, whole = _fewest(np.arange(len(keyed)), constraints), keyed.sum(axis=1)

    def with_one_more(bases: Bools) -> tuple[float, Bools]:
        checkpoint()
        n, towards = bases[0].sum() + 1, bases @ keyed
        total = np.maximum(np.sum(towards * bases, axis=1)[:, None] + 2 * towards + np.diag(keyed), 1e-12)
        own = (bases @ np.diag(keyed))[:, None] + np.diag(keyed)
        merits = ((bases @ whole)[:, None] + whole) / np.sqrt(total * max(whole.sum(), 1e-12))
        merits = np.where(
            constraints.optional & ~bases, merits + n / max(n - 1, 1) * (1 - own / total), -np.inf
        )
        base, item = np.unravel_index(merits.round(12).argmax(), merits.shape)
        return float(merits[base, item]), bases[base] | alone[item]

    if kept.sum() == fewest:
        long, short = np.ones(len(keyed)), 1.0 * kept
        yield float(np.nansum([alpha(keyed, short), sum_correlation(keyed, short, long)])), kept
    while (constraints.optional & ~kept).any():
        merit, kept = with_one_more(alone[constraints.optional] if fewest - kept.sum() == 2 else kept[None])
        while (swapped := with_one_more(kept & ~alone[kept & constraints.optional]))[0] > merit + 1e-9:
            merit, kept = swapped
        yield merit, kept
