"""Whether a short form predicts the dropped items better than its rivals do, among other people.

Half of the complete rows choose the items and fit scikit-learn's regression, and the other half judge it.
"""

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

import ordim
from benchmarks.harness import Row, dataset, timed
from ordim.items.shortening import shorten_items
from ordim.survey.answers.coding import encode

N_RANDOM_SUBSETS = 50


def held_out_r2(kept: list[str], training: pd.DataFrame, held_out: pd.DataFrame) -> float:
    dropped = training.columns.difference(kept)
    return LinearRegression().fit(training[kept], training[dropped]).score(held_out[kept], held_out[dropped])


def highest_loadings(training: pd.DataFrame, keep: int, n_factors: int) -> list[str]:
    """Varimax components take turns, and each takes the free item that loads highest on it."""
    sizes = ordim.PCA(n_factors, rotation="varimax").fit(training).loadings_.abs()
    kept: list[str] = []
    for turn in range(keep):
        kept.append(sizes.drop(kept).iloc[:, turn % n_factors].idxmax())
    return kept


def contest(name: str, answers: pd.DataFrame, keep: int) -> Row:
    complete = answers.dropna()
    training, held_out = complete[::2], complete[1::2]
    seconds, result = timed(lambda: shorten_items(encode(training), keep), repeats=1)
    ours = held_out_r2(list(result.kept), training, held_out)
    usual, one_each = (
        held_out_r2(highest_loadings(training, keep, n), training, held_out) for n in (5, keep)
    )
    rng = np.random.default_rng(0)
    subsets = [list(rng.choice(answers.columns, keep, replace=False)) for _ in range(N_RANDOM_SUBSETS)]
    random = [held_out_r2(subset, training, held_out) for subset in subsets]
    measured = (
        f"held-out R² {ours:.3f}; highest loadings on 5 factors {usual:.3f}, on {keep} {one_each:.3f}; "
        f"random subsets {np.mean(random):.3f}, at best {max(random):.3f}; {seconds:.2g} s"
    )
    target = "above 5 factors' highest loadings and every random subset"
    return Row(f"Shortening {name} to {keep} items", measured, target, ours > max(usual, *random))


def shortening_bfi() -> list[Row]:
    return [contest("bfi", dataset("bfi").loc[:, "A1":"O5"], keep) for keep in (10, 15)]


def shortening_spi() -> list[Row]:
    return [contest("spi", dataset("spi"), keep) for keep in (15, 40)]


BENCHMARKS = [shortening_bfi, shortening_spi]
