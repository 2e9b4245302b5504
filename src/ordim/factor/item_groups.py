"""Items in groups, each of which measures one factor: the model of independent clusters."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ordim.core.arrays import Floats, Ints

SALIENT = 0.35
"""The least loading by which an item counts for its factor."""
FEWEST_ITEMS = 3
MOST_CORRELATION = 0.9
"""Past this, two factors are by convention too alike to be told apart."""

_LEVEL_A_PAIR, _MOST_LEVEL = 0.005, 0.1
_LEAST_EIGENVALUE = 0.05
_N_STEPS, _N_SETTLING = 30, 5
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class ItemGroups:
    """Each item's group and its loading there, and the correlations of the groups' factors.

    `information` holds the squared z of the correlations within each group, and of those that each two
    groups would have with each other if they were one.
    """

    groups: Ints
    loadings: Floats
    correlations: Floats
    information: Floats

    @property
    def nearest(self) -> Floats:
        """Each factor's largest correlation with another."""
        return np.abs(self.correlations - np.eye(len(self.correlations))).max(axis=1)

    def are_separate(self) -> bool:
        """Whether each group holds together, and each two differ, by more than chance.

        A test aimed at two groups finds what an eigenvalue of all the items misses. The groups were
        searched for, so its level is divided by the number of ways to choose them. As every pair must pass,
        the level rises with the number of pairs.
        """
        n_groups, own = len(self.correlations), np.diag(self.information)
        n_salient = np.bincount(self.groups[np.abs(self.loadings) >= SALIENT], minlength=n_groups)
        # Items that only mix two other factors leave the factors' correlations singular.
        if n_salient.min() < FEWEST_ITEMS or np.linalg.eigvalsh(self.correlations)[0] < _LEAST_EIGENVALUE:
            return False
        sizes = np.bincount(self.groups).clip(max=100)
        level = min(_LEVEL_A_PAIR * n_groups * (n_groups - 1) / 2, _MOST_LEVEL)
        spreads = np.sqrt(1 / self.information + 0.25 / own + 0.25 / own[:, None])
        differ = (1 - np.abs(self.correlations)) / spreads > -ndtri(
            level / 2.0 ** (sizes + sizes[:, None] - 1)
        )
        hold = np.sqrt(own) > -ndtri(level / float(len(self.groups)) ** sizes.clip(max=5))
        return bool(np.where(np.eye(n_groups), hold, differ).all() and self.nearest.max() <= MOST_CORRELATION)


def fit_groups(correlations: Floats, precisions: Floats, pattern: Floats, *, regroup: bool) -> ItemGroups:
    """Weighted least squares, from each item's main factor in `pattern`. If `regroup`, items may move."""
    n_items, n_groups = pattern.shape
    items, groups = np.arange(n_items), np.abs(pattern).argmax(axis=1)
    loadings, weighted = pattern[items, groups], precisions * np.nan_to_num(correlations)
    for step in range(_N_STEPS):
        members = np.eye(n_groups)[groups] * loadings[:, None]
        information = (members**2).T @ precisions @ members**2 + _TINY
        between = members.T @ weighted @ members / information
        scale = np.where(np.diag(information) > 2 * _TINY, np.sqrt(np.diag(between).clip(1e-3)), 1.0)
        between = np.clip(between / np.outer(scale, scale), -1, 1)
        np.fill_diagonal(between, 1.0)
        loadings = np.clip(loadings * scale[groups], -1, 1)
        # What each item's loading would be in each group, and how much of its correlations that explains.
        others = loadings[:, None] * between[groups]
        products = weighted @ others
        best = products / (precisions @ others**2 + _TINY)
        gains = best * products
        loadings = (loadings + best[items, groups]) / 2
        mover = np.argmax(gains.max(axis=1) - gains[items, groups])
        if regroup and 2 <= step < _N_STEPS - _N_SETTLING and gains[mover].argmax() != groups[mover]:
            groups[mover] = gains[mover].argmax()
            loadings[mover] = best[mover, groups[mover]]
    return ItemGroups(groups, loadings, between, information / (1 + np.eye(n_groups)))
