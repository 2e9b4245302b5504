"""Parallel analysis where each respondent's level is taken out."""

import numpy as np

from ordim.catpca.dimensions import MOST_PEOPLE, Scree, varying_items
from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.people import draw_people
from ordim.core.seeds import generator
from ordim.study.centering import on_one_scale, own_means

_N_SHUFFLES = 40
_PERCENTILE = 99
_MOST_BANDS = 20
_PEOPLE_A_BAND = 25


def beyond_the_level(answers: Answers, seed: int) -> Scree:
    """The eigenvalues that are left without the level, and the thresholds that shuffles give.

    Subtracting a person's mean leaves some of their level: near an end of the scale, the items' answers
    are pressed together. So people are put into bands of like means, each answer is taken less its
    band's mean, and answers are shuffled only within a band.
    """
    rng = generator(seed)
    people = draw_people(varying_items(answers), MOST_PEOPLE, rng)[0]
    values = on_one_scale(people.items, people.items)
    means = own_means(people, values).round(9)
    n_bands = int(np.clip(people.n_rows // _PEOPLE_A_BAND, 1, _MOST_BANDS))
    bands = np.searchsorted(np.quantile(means, np.arange(1, n_bands) / n_bands), means)
    order = np.argsort(bands, kind="stable")
    residuals, bands, weights = people.lookup(values)[order].T, bands[order], people.weights[order]
    given = ~np.isnan(residuals)
    for answers, rows in zip(residuals, given, strict=True):
        sums, sizes = (np.bincount(bands[rows], each, n_bands) for each in (answers[rows], None))
        answers[rows] -= sums[bands[rows]] / sizes[bands[rows]]
    residuals[~given] = 0.0
    clusters = None if people.design is None else people.design.clusters
    own = None if clusters is None else np.unique(clusters[order], return_inverse=True)[1]

    def by_chance() -> Floats:
        if own is None:
            return _shuffled(residuals, given, bands, rng)
        # A cluster spans the bands, so its answers to each item change their sign together.
        return residuals * rng.choice([-1.0, 1.0], (len(residuals), own.max() + 1))[:, own]

    shuffles = [_eigenvalues(by_chance(), given, weights) for _ in range(_N_SHUFFLES)]
    thresholds = np.percentile(shuffles, _PERCENTILE, axis=0)
    return Scree(_eigenvalues(residuals, given, weights), thresholds, _PERCENTILE)


def _shuffled(residuals: Floats, given: Bools, bands: Ints, rng: np.random.Generator) -> Floats:
    """Each item shuffled among those of a band who answered it. The people are sorted by band."""
    shuffled = residuals.copy()
    for answers, rows in zip(shuffled, given, strict=True):
        own = answers[rows]
        for band in np.split(own, np.flatnonzero(np.diff(bands[rows])) + 1):
            rng.shuffle(band)
        answers[rows] = own
    return shuffled


def _eigenvalues(residuals: Floats, given: Bools, weights: Floats) -> Floats:
    """Those of the correlations of items × people residuals, less each person's mean of them."""
    centred = (residuals - residuals.sum(axis=0) / given.sum(axis=0).clip(1)) * given
    products = (centred * weights) @ centred.T
    spreads = np.sqrt(np.diag(products)).clip(1e-9)
    return np.linalg.eigvalsh(products / np.outer(spreads, spreads))[::-1]
