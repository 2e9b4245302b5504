"""Weighted means by group, with errors that know the sample design."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from ordim.core.arrays import Floats, Ints
from ordim.core.design import People, Sampled, degrees_of_freedom
from ordim.core.notes import Note, caution
from ordim.core.text import listed
from ordim.core.variance import covariance, critical_value, variances

LEVEL = 0.95


def means_by_group(
    values: pd.DataFrame, codes: Ints, names: Sequence[object], weights: Floats, sample: Sampled
) -> tuple[pd.DataFrame, list[Note]]:
    """A row for each column of `values` and each group, with a t interval from the sandwich error.

    `codes` holds each row's index into `names`, or -1. A group is a subpopulation of the design, and so are
    the rows that have a value.
    """
    rows, numbers = [], values.to_numpy(float)
    order = np.argsort(codes, kind="stable")
    groups = np.split(order, np.searchsorted(codes[order], np.arange(len(names))))[1:]
    for column in numbers.T:
        for members in groups:
            own = members[~np.isnan(column[members]) & (weights[members] > 0)]
            people = People(sample.counts[own], sample.design and sample.design.take(own))
            rows.append(_mean(column[own], weights[own], people))
    index = pd.MultiIndex.from_product([values.columns, names], names=["score", "group"])
    table = pd.DataFrame(rows, index, ["n", "mean", "standard_error", "low", "high", "df"])
    table = (
        table.drop(columns="df") if sample.design is None else table.round({"df": 0}).astype({"df": "Int64"})
    )
    alone = table.index[(table["n"] > 0) & table["standard_error"].isna()].get_level_values("group").unique()
    one = "one person" if sample.design is None or sample.design.clusters is None else "all in one cluster"
    text = f"No standard error for {listed(alone)}: such a group is {one}, which cannot show how means vary."
    return table, [caution("no-standard-error", text)] if len(alone) else []


def gaps_from(reference: int, values: Floats, codes: Ints, weights: Floats, sample: Sampled) -> pd.DataFrame:
    """A row for each group: its mean and spread, and its gap from the `reference` with Cohen's d.

    The interval is Welch's, with `df` degrees of freedom. With a design, it also knows that groups share
    clusters.
    """
    n_groups, used = int(codes.max()) + 1, (codes >= 0) & ~np.isnan(values) & (weights > 0)
    table = means_by_group(pd.DataFrame(values), codes, range(n_groups), weights, sample)[0].droplevel(0)
    n, means, errors = table[["n", "mean", "standard_error"]].to_numpy(float).T
    own, people = codes[used], People(sample.counts[used], sample.design and sample.design.take(used))
    shares, left = weights[used] / np.bincount(own, weights[used])[own], values[used] - means[own]
    freedom, spread = np.where(n > 1, n - 1, np.nan), errors**2 + errors[reference] ** 2
    squares = n * np.bincount(own, shares * left**2, n_groups)
    pooled = np.sqrt((squares + squares[reference]) / (freedom + freedom[reference]))
    sd = np.sqrt(squares / freedom)
    if people.design is not None:
        terms, places = shares * left, np.eye(n_groups)
        shared = covariance(people, lambda rows: terms[rows, None] * places[own[rows]])[reference]
        freedom, spread = table["df"].to_numpy(float, na_value=np.nan), spread - 2 * shared
    with np.errstate(invalid="ignore", divide="ignore"):  # Answers may not vary within the groups.
        parts = errors**4 / freedom
        freedom = np.minimum(
            (errors**2 + errors[reference] ** 2) ** 2 / (parts + parts[reference]), degrees_of_freedom(people)
        )
        gaps, error = (
            np.where(np.arange(n_groups) == reference, np.nan, means - means[reference]),
            np.sqrt(spread),
        )
        reach, p = stdtrit(freedom, (1 + LEVEL) / 2) * error, 2 * stdtr(freedom, -np.abs(gaps / error))
        found = {"gap": gaps, "gap_low": gaps - reach, "gap_high": gaps + reach, "p": p, "d": gaps / pooled}
    return pd.DataFrame(
        {
            "n": n,
            "mean": means,
            "sd": sd,
            "standard_error": errors,
            **found,
            "pooled_sd": pooled,
            "df": freedom,
        }
    )


def _mean(values: Floats, weights: Floats, people: People) -> tuple[float, ...]:
    n, design = float(people.counts.sum()), people.design
    if not len(values):
        return 0.0, *[np.nan] * 5
    shares = weights / weights.sum()
    mean = float(shares @ values)
    if n <= 1 or (design is not None and design.clusters is not None and not np.ptp(design.clusters)):
        return n, mean, *[np.nan] * 4
    (variance,) = variances(people, lambda rows: (shares[rows] * (values[rows] - mean))[:, None], len(values))
    # Without a design, a group is a sample of its own, so that equal weights give the textbook's error.
    error = float(np.sqrt(variance * (n / (n - 1) if design is None else 1)))
    freedom = min(degrees_of_freedom(people), n - 1)
    reach = error * critical_value(LEVEL, freedom)
    return n, mean, error, mean - reach, mean + reach, freedom
