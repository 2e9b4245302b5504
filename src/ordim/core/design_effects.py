"""How much strata and clusters add to the sampling variance of correlations."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.design import People
from ordim.core.memory import require_memory
from ordim.core.variance import variances

_LEAST_EFFECT = 1e-6


def standard_values(answers: Answers, tables: Sequence[Floats]) -> Floats:
    """Each answer's entry in its item's table, with mean 0 and variance 1. NaN for a blank."""
    cells = answers.codes.size
    require_memory(48.0 * cells, f"Allowing for the design in {cells:,} answers", "Choose fewer items.")
    each = zip(tables, answers.margins(), strict=True)
    centred = [(table - np.average(table, weights=margin), margin) for table, margin in each]
    return answers.lookup(
        [table / np.sqrt(np.average(table**2, weights=margin)) for table, margin in centred]
    )


def design_effects(answers: Answers, values: Floats, column: int | None = None) -> Floats:
    """For every two columns, or `column` and each, the design effect of the mean of their products.

    That is its variance under the design, over its variance had these people and their weights been
    drawn one by one. It is that of a correlation near 0, if `values` are centred and 0 for a blank.
    """
    design, weights, width = answers.design, answers.weights, values.shape[1]
    assert design is not None
    labels = np.arange(answers.n_rows) if design.clusters is None else design.clusters
    order = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    units = People(answers.counts[order[starts]], design.take(order[starts]))
    unit_weights, bounds = np.add.reduceat(weights[order], starts), np.append(starts, len(order))

    left = values if column is None else values[:, [column]]
    means, squared = (left.T * weights) @ values / weights.sum(), weights**2 / answers.counts
    alone = (left.T**2 * squared) @ values**2 - 2 * means * ((left.T * squared) @ values)
    alone += means**2 * squared.sum()
    drawn = np.empty_like(alone)
    for j, own in enumerate(left.T):
        # Summing each unit's products first spares a table of rows by pairs.
        summing = sparse.csr_array(((own * weights)[order], order, bounds), (len(starts), len(order)))
        totals = summing @ values[:, j:]
        totals -= np.outer(unit_weights, means[j, j:])
        drawn[j, :j], drawn[j, j:] = drawn[:j, j], variances(units, totals.__getitem__)
    effects = np.divide(drawn, alone, out=np.ones_like(alone), where=alone > 1e-12 * squared.sum())
    return np.maximum(effects, _LEAST_EFFECT).reshape(-1 if column is not None else (width, width))
