"""`ordim.group_means`"""

from typing import Any

import numpy as np
import pandas as pd

from ordim.core.design import Design, People
from ordim.core.errors import InputError
from ordim.core.notes import warn
from ordim.study.means import means_by_group
from ordim.survey.answers.sampling import checked_weights, design_notes, label_codes


def group_means(
    values: Any, by: Any = None, weight: Any = None, strata: Any = None, cluster: Any = None
) -> pd.DataFrame:
    """Each group's weighted mean, with a standard error and a 95 % interval that allow for the design.

    Pass every row of the sample. For a subpopulation, make the other rows' values NaN and keep the rows,
    since their clusters still count.

    Parameters
    ----------
    values : Series, array or DataFrame
        Numbers, with NaN for a blank. Each column of a table, such as a result's `scores`, gets its rows.
    by : Series or array, optional
        Each row's group. A row with a blank here is in none.
    weight : Series or array, optional
        Survey weights. Their scale is irrelevant.
    strata, cluster : Series or array, optional
        Each row's stratum and primary sampling unit.

    Returns
    -------
    DataFrame
        A row for each group in sorted order, with `n`, `mean`, `standard_error`, `low` and `high`, and with a
        design the degrees of freedom, `df`.

    Examples
    --------
    >>> group_means([1, 2, 4, 5], by=["a", "a", "b", "b"])["mean"].tolist()
    [1.5, 4.5]
    """
    table = _numbers(values)
    n_rows = len(table)
    for name, given in {"by": by, "weight": weight, "strata": strata, "cluster": cluster}.items():
        if isinstance(given, str):
            raise InputError(f"`{name}` takes a value for each row, as in data[{given!r}], and not a name.")
        are_labelled = isinstance(given, pd.Series) and isinstance(values, pd.Series | pd.DataFrame)
        if are_labelled and not given.index.equals(values.index):
            raise InputError(
                f"`{name}` and the values have different indexes, so their rows may not belong together. "
                "Take both from one table, with NaN for a value that is not to count."
            )
    groups = pd.Categorical(np.full(n_rows, "all") if by is None else _groups(by, n_rows))
    groups = groups.remove_unused_categories()
    used = table.notna().any(axis=1).to_numpy() & (groups.codes >= 0)
    weights: Any = np.ones(n_rows)
    if weight is not None:
        # Somebody who does not count needs no weight.
        needless = ~used & pd.isna(np.asarray(weight)) if np.shape(weight) == (n_rows,) else False
        weights = checked_weights(np.where(needless, 0.0, weight), n_rows, "`weight`")
    used &= weights > 0
    if not used.any():
        raise InputError("There is nothing to average: no row has a value, a group and a weight above 0.")
    counts, design = np.ones(n_rows), None
    if strata is not None or cluster is not None:
        named = {"`strata`": strata, "`cluster`": cluster}
        of_strata, of_clusters = (None if x is None else label_codes(x, n_rows, k) for k, x in named.items())
        design = Design.of(of_strata, of_clusters, counts)
    notes = design_notes(People(counts[used], design and design.take(used)))
    means, more = means_by_group(
        table, groups.codes, list(groups.categories), weights, People(counts, design)
    )
    warn(notes + more)
    means = means.astype({"n": int}).rename_axis(index={"group": getattr(by, "name", None) or "group"})
    return means if np.ndim(values) == 2 else means.droplevel(0)


def _numbers(values: Any) -> pd.DataFrame:
    try:
        numbers = np.array(pd.DataFrame(values).astype(object).fillna(np.nan), dtype=float, ndmin=2)
    except (TypeError, ValueError) as error:
        raise InputError(f"The values must be a column or a table of numbers: {error}.") from error
    if np.isinf(numbers).any():
        raise InputError("The values hold infinity, which has no mean. Use NaN for a blank.")
    return pd.DataFrame(numbers, columns=list(values.columns) if hasattr(values, "columns") else None)


def _groups(by: Any, n_rows: int) -> Any:
    if np.shape(by) != (n_rows,):
        raise InputError(f"`by` has shape {np.shape(by)}, and needs one label for each of the {n_rows} rows.")
    return by.to_numpy() if hasattr(by, "to_numpy") and not isinstance(by, pd.Series | pd.Categorical) else by
