"""How often each rule finds the true number of dimensions, side by side on the same simulated surveys."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.harness import Row
from ordim.core.answers import Answers
from ordim.study.dimensions import Rules
from ordim.survey.answers.coding import encode

N_RUNS = 3
CLASSICAL = ("parallel", "kaiser", "map")
# The first so many conditions have a target.
N_WITH_TARGET = 6
EVEN = np.array([-1.5, -0.5, 0.5, 1.5])
SKEWED = np.array([0.1, 0.7, 1.2, 1.7])


@dataclass(frozen=True)
class Kind:
    """Correlated normal factors, whose items load from 0.55 to 0.8."""

    n: int
    n_factors: int
    correlation: float
    shape: str
    items_a_factor: int = 5
    reversed_share: float = 0.0
    cross_loading: float = 0.0

    def draw(self, rng: np.random.Generator) -> pd.DataFrame:
        size = self.items_a_factor if self.n_factors > 1 or self.items_a_factor != 5 else 12
        own = np.repeat(np.arange(self.n_factors), size)
        loadings = rng.uniform(0.55, 0.8, len(own)) * np.where(
            rng.random(len(own)) < self.reversed_share, -1, 1
        )
        factors = np.sqrt(self.correlation) * rng.standard_normal((self.n, 1))
        factors = factors + np.sqrt(1 - self.correlation) * rng.standard_normal((self.n, self.n_factors))
        latent = factors[:, own] * loadings + rng.standard_normal((self.n, len(own))) * np.sqrt(
            1 - loadings**2
        )
        if self.cross_loading:
            latent[:, ::3] += self.cross_loading * factors[:, own[::3] - 1]
        cuts = {
            "even": [EVEN] * len(own),
            "opposite": [SKEWED if j % 2 else -SKEWED[::-1] for j in range(len(own))],
            "high": [-SKEWED[::-1] - 0.3] * len(own),
            "binary": rng.uniform(-0.5, 0.5, (len(own), 1)),
        }[self.shape]
        return pd.DataFrame(
            {f"q{j}": np.searchsorted(cuts[j], each) + 1.0 for j, each in enumerate(latent.T)}
        )


Flaw = Callable[[pd.DataFrame, np.random.Generator], Answers]


def complete(answers: pd.DataFrame, rng: np.random.Generator) -> Answers:
    return encode(answers)


def two_modules(answers: pd.DataFrame, rng: np.random.Generator) -> Answers:
    """Everybody gets a third of the items, and one of two modules, which nobody gets both of."""
    return encode(answers.mask(np.arange(answers.shape[1]) % 3 == rng.integers(2, size=(len(answers), 1))))


def three_forms(answers: pd.DataFrame, rng: np.random.Generator) -> Answers:
    block = np.arange(answers.shape[1]) * 3 // answers.shape[1]
    return encode(answers.mask(block == rng.integers(3, size=(len(answers), 1))))


def skip_logic(answers: pd.DataFrame, rng: np.random.Generator) -> Answers:
    """Those who answer low on the first item skip the next four, which measure the same thing."""
    low = answers["q0"] < max(answers["q0"].median(), 2)
    answers.loc[low, "q1":"q4"] = np.nan
    return encode(answers)


def weighted(answers: pd.DataFrame, rng: np.random.Generator) -> Answers:
    """Weights that leave about 60 % of the sample's effective size."""
    return encode(answers, survey_weight=rng.lognormal(0, 0.7, len(answers)))


def straight_liners(answers: pd.DataFrame, rng: np.random.Generator) -> Answers:
    """One in fifty gives the lowest answer throughout."""
    answers.iloc[: len(answers) // 50] = 1.0
    return encode(answers)


def unrelated_items(answers: pd.DataFrame, rng: np.random.Generator) -> Answers:
    return encode(answers.assign(**{f"x{j}": rng.permutation(answers["q0"]) for j in range(5)}))


def grid(
    sizes: tuple[int, ...] = (150, 400, 1000),
    shapes: tuple[str, ...] = ("even", "opposite", "binary"),
    **more: float,
) -> list[Kind]:
    return [Kind(*each, **more) for each in product(sizes, (1, 2, 4, 6), (0.3, 0.5, 0.7), shapes)]


LARGER, RATINGS = (400, 1000), ("even", "opposite", "high")
SHORT = [
    Kind(n, n_factors, r, shape, size)
    for n, r, shape in product(LARGER, (0.3, 0.5), RATINGS)
    for n_factors, size in ((1, 3), (1, 4), (1, 6), (2, 3), (2, 4), (3, 3))
]
PAIRS = [Kind(*each, 2) for each in product(LARGER, (2, 3, 5), (0.0, 0.3), RATINGS)]
CONDITIONS: dict[str, tuple[list[Kind], Flaw]] = {
    "The grid": (grid(), complete),
    "Split ballot, two modules": (grid(LARGER, RATINGS), two_modules),
    "Split ballot, three forms": (grid(LARGER, RATINGS), three_forms),
    "Skip logic": (grid(LARGER, RATINGS), skip_logic),
    "Survey weights": (grid(LARGER, RATINGS), weighted),
    "2 % of straight-liners": (grid(LARGER, RATINGS, reversed_share=0.3), straight_liners),
    "Five unrelated items more": (grid(), unrelated_items),
    "A third of the items cross-load by 0.3": (grid(LARGER, RATINGS, cross_loading=0.3), complete),
    "Batteries of 3 to 9 items": (SHORT, complete),
    "Factors of two items": (PAIRS, complete),
}


def surveys(condition: str, n_runs: int, seed: int) -> Iterator[tuple[Kind, Answers]]:
    kinds, flaw = CONDITIONS[condition]
    rng = np.random.default_rng(seed)
    for kind in kinds * n_runs:
        yield kind, flaw(kind.draw(rng), rng)


def accuracy() -> list[Row]:
    rows = []
    for condition in CONDITIONS:
        found = []
        for kind, answers in surveys(condition, N_RUNS, 0):
            choice = Rules(answers, 0, centered=False).choose("auto")
            counts = {"auto": choice.n_found, **{rule: choice.counts[rule] for rule in CLASSICAL}}
            found.append(
                {"r": kind.correlation if kind.n_factors > 1 else 0}
                | {rule: count == kind.n_factors for rule, count in counts.items()}
            )
        table = pd.DataFrame(found)
        rows.append(_row(condition, table, has_target=list(CONDITIONS).index(condition) < N_WITH_TARGET))
        if condition == "The grid":
            rows.append(_row("The grid, at a correlation of 0.7", table[table["r"] == 0.7], has_target=False))
    return rows


def _row(work: str, table: pd.DataFrame, *, has_target: bool) -> Row:
    shares = table.drop(columns="r").mean()
    measured = f"{len(table)} surveys: " + ", ".join(
        f"{rule} {100 * share:.0f} %" for rule, share in shares.items()
    )
    return Row(work, measured, "90 %", shares["auto"] >= 0.9) if has_target else Row(work, measured)


BENCHMARKS = [accuracy]
