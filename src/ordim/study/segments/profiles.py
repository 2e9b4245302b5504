"""Who is in each segment: means and percentages beside the total, with their tests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase

import numpy as np
import pandas as pd
from scipy.linalg import helmert
from scipy.special import fdtrc, stdtr

from ordim.core.answers import Answers, Item
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.design import degrees_of_freedom
from ordim.core.errors import InputError
from ordim.core.people import SMALLEST_GROUP
from ordim.core.text import clipped, counted, number
from ordim.core.variance import covariance
from ordim.items.pair_tests import holm
from ordim.latent.data.covariates import MAX_LEVELS
from ordim.latent.inference.three_step import ClassMeans, ThreeStep
from ordim.study.frequencies import RARE
from ordim.survey.words.cells import as_wording

LETTERS = ascii_uppercase
LEVEL = 0.05
_CELLS_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class Variable:
    """An item or another column: a number for each row, or else its code among `answers`.

    Attributes
    ----------
    given, cells
        The rows that have it, and their numbers or codes. A code of −1 is an answer too rare to show.
    answers
        The categories, if it has any. The last `n_hidden` of them need no row, as the others imply them.
    unit
        For a number, what it is, such as "mean, 1 to 5".
    is_tick_box
        Whether the column had one answer and blanks, which count as not ticked.
    """

    name: str
    given: Bools
    cells: Floats | Ints
    answers: Sequence[str] = ()
    unit: str = "mean"
    n_hidden: int = 0
    is_tick_box: bool = False

    @property
    def can_be_shown(self) -> bool:
        """Not if all but a handful gave one answer, since its share would then tell of them."""
        return len(self.answers) > 1 or self.cells.dtype.kind == "f"

    def values(self) -> Floats:
        """Rows × the number, or the categories' dummies."""
        cells = self.cells[:, None]
        return (cells == np.arange(len(self.answers)) if self.answers else cells).astype(float)


@dataclass(frozen=True, eq=False)
class Profile:
    """One variable in the segments. Arrays are its rows × segments, with NaN for too few people.

    Attributes
    ----------
    rows
        Its answers, whose figures are shares, or the unit of its mean.
    letters
        For each figure, the segments that it significantly exceeds.
    separation
        The share of its variance that lies between the segments.
    """

    name: str
    is_item: bool
    is_share: bool
    rows: Sequence[str]
    n: float
    total: Floats
    figures: Floats
    errors: Floats
    indexes: Floats
    letters: Sequence[Sequence[str]]
    gaps: Floats
    separation: float
    test: tuple[float, float, float, float]


def _item_variables(item: Item, codes: Ints, counts: Floats, *, is_nominal: bool) -> list[Variable]:
    """The ways to show an item: a rating by its mean, and in a nominal model also by its answers."""
    given = codes >= 0
    if item.size == 2:
        return [
            _categories(
                item.name, given, 1 - codes[given], item.categories[::-1], counts[given], is_tick=True
            )
        ]
    found = []
    if item.ordered:
        unit = f"mean, {number(item.low + item.offset)} to {number(item.high + item.offset)}"
        found.append(Variable(item.name, given, item.values[codes[given]] + item.offset, unit=unit))
    if not item.ordered or (is_nominal and item.is_rating):
        found.append(_categories(item.name, given, codes[given], item.categories, counts[given]))
    return found


def column_variable(column: pd.Series, counts: Floats) -> Variable:
    """`column` holds numbers or a categorical. Free text is refused."""
    name, given = str(column.name), column.notna().to_numpy()
    if counts[given].sum() < SMALLEST_GROUP:
        raise InputError(
            f"Fewer than {SMALLEST_GROUP} respondents have {clipped(name)}. Leave it out of the `profile`."
        )
    if column.nunique() == 1 and not given.all():
        answers = [as_wording(column[given].iloc[0]), "not ticked"]
        ticks = _categories(name, np.full(len(given), True), 1 - given, answers, counts, is_tick=True)
        return replace(ticks, is_tick_box=True)
    if column.dtype.kind in "iuf" and column.nunique() > 2:
        if np.isinf(values := column[given].to_numpy(float)).any():
            raise InputError(f"{clipped(name)} holds infinity, which has no mean. Make it blank.")
        return Variable(name, given, values)
    codes, seen = pd.factorize(column[given], sort=True)
    sizes = np.bincount(codes, counts[given])
    common = sizes[sizes >= SMALLEST_GROUP]
    if 2 * common.sum() < sizes.sum() or len(common) > MAX_LEVELS:
        raise InputError(
            f"{clipped(name)} holds free text or ids: {counted(len(seen), 'different answer')} from "
            f"{counted(sizes.sum(), 'respondent')}. Code it into at most {MAX_LEVELS} categories, or leave "
            "it out of the `profile`."
        )
    return _categories(name, given, codes, list(map(as_wording, seen)), counts[given])


def _categories(
    name: str, given: Bools, codes: Ints, answers: Sequence[str], counts: Floats, *, is_tick: bool = False
) -> Variable:
    """Rare answers are pooled. If they are too few even so, they are in the base and have no row."""
    sizes = np.bincount(codes, counts, len(answers))
    is_common = sizes >= SMALLEST_GROUP
    shown = [answer for answer, common in zip(answers, is_common, strict=True) if common]
    pooled = len(shown) if sizes[~is_common].sum() >= SMALLEST_GROUP else -1
    cells = np.where(is_common, np.cumsum(is_common) - 1, pooled)[codes]
    n_hidden = int(is_tick and is_common.all())
    return Variable(name, given, cells, shown + [RARE] * (pooled >= 0), n_hidden=n_hidden)


def item_profiles(answers: Answers, posterior: Floats, *, is_nominal: bool) -> Iterator[Profile]:
    """People count towards each segment by their posterior, as they do in the model.

    An item is shown in the way that separates the segments most.
    """
    lean, everybody = answers.select([]), ClassMeans.of(answers, posterior)
    for item, codes in zip(answers.items, answers.codes.T, strict=True):
        codes, given = np.ascontiguousarray(codes), codes >= 0
        ways = [
            own
            for own in _item_variables(item, codes, answers.counts, is_nominal=is_nominal)
            if own.can_be_shown
        ]
        if ways and answers.counts[given].sum() >= SMALLEST_GROUP:
            classes = everybody if given.all() else ClassMeans.of(lean.take(given), posterior[given])
            profiles = (_profile(own, classes, answers.weights[given], is_item=True) for own in ways)
            yield max(profiles, key=lambda own: own.separation)


def column_profiles(variables: Sequence[Variable], steps: ThreeStep) -> Iterator[Profile]:
    given, classes = np.empty(0, dtype=bool), None
    for variable in (own for own in variables if own.can_be_shown):
        if classes is None or not np.array_equal(variable.given, given):
            given, classes = variable.given, steps.among(variable.given)
        yield _profile(variable, classes, steps.answers.weights[given], is_item=False)


def _profile(variable: Variable, classes: ClassMeans, weights: Floats, *, is_item: bool) -> Profile:
    values, is_share = variable.values(), bool(variable.answers)
    weights, n = weights / weights.sum(), float(classes.people.counts.sum())
    total, means, is_shown = weights @ values, classes.means(values), classes.sizes >= SMALLEST_GROUP
    spreads = weights @ (values - total) ** 2
    covariances = classes.covariances(values)
    freedom = max(1.0, min(degrees_of_freedom(classes.people), n - is_shown.sum()))
    # The answer that the others imply adds nothing to a test, and neither does a handful of rare ones.
    n_tested = max(1, values.shape[1] - 1) if is_share else 1
    test = _test(values[:, :n_tested] - total[:n_tested], classes, weights, is_shown, freedom)
    letters = _letters(means, covariances, classes, is_shown, freedom, is_share=is_share)
    between = (weights @ classes.posterior) @ (means - total) ** 2
    figures = np.where(is_shown[:, None], _within_bounds(means) if is_share else means, np.nan).T
    has_index = (total > 0) & (values.min(axis=0) >= 0)
    rows = slice(values.shape[1] - variable.n_hidden)
    return Profile(
        variable.name,
        is_item,
        is_share,
        (variable.answers or [variable.unit])[rows],
        n,
        total[rows],
        figures[rows],
        np.where(is_shown, np.sqrt(np.einsum("lkk->lk", covariances).clip(0)), np.nan)[rows],
        (100 * figures / np.where(has_index, total, np.nan)[:, None])[rows],
        letters[rows],
        ((figures - total[:, None]) / np.where(spreads > 0, np.sqrt(spreads), np.nan)[:, None])[rows],
        float(between.sum() / spreads.sum()) if is_item and spreads.any() else np.nan,
        test,
    )


def _within_bounds(shares: Floats) -> Floats:
    """The adjustment can take a rare answer's share below 0. The others then make room."""
    raised = shares.clip(0)
    return raised / np.maximum(raised.sum(axis=1, keepdims=True), 1.0)


def _test(
    deviations: Floats, classes: ClassMeans, weights: Floats, is_shown: Bools, freedom: float
) -> tuple[float, float, float, float]:
    """F, its degrees of freedom and p, with Rao and Scott's second-order correction.

    Wald's test would take a rare answer that nobody in a segment gave as known without error.
    """
    if is_shown.sum() < 2:
        return (np.nan,) * 4
    contrasts = classes.weights[:, is_shown] @ helmert(int(is_shown.sum())).T
    contrasts = contrasts @ _whitening((contrasts.T / classes.people.counts) @ contrasts)
    deviations = deviations @ _whitening((deviations.T * weights) @ deviations)
    if not (size := contrasts.shape[1] * deviations.shape[1]):
        return (np.nan,) * 4
    effects = covariance(
        classes.people,
        lambda rows: (contrasts[rows, :, None] * deviations[rows, None]).reshape(len(rows), size),
        max(100, _CELLS_AT_ONCE // size),
    )
    if (trace := float(np.trace(effects))) <= 0:
        return (np.nan,) * 4
    f, df = float(np.sum((contrasts.T @ deviations) ** 2)) / trace, trace**2 / float(np.sum(effects**2))
    return f, df, df * freedom, float(fdtrc(df, df * freedom, f))


def _whitening(moments: Floats) -> Floats:
    values, vectors = np.linalg.eigh(moments)
    kept = values > max(1e-10 * values[-1], 1e-24)
    return vectors[:, kept] / np.sqrt(values[kept])


def _letters(
    means: Floats,
    covariances: Floats,
    classes: ClassMeans,
    is_shown: Bools,
    freedom: float,
    *,
    is_share: bool,
) -> list[list[str]]:
    """By t tests of each two segments, with Holm's correction within the row."""
    first, second = (np.flatnonzero(is_shown)[each] for each in np.triu_indices(int(is_shown.sum()), 1))
    gaps = (means[first] - means[second]).T
    spreads = (
        covariances[:, first, first] + covariances[:, second, second] - 2 * covariances[:, first, second]
    )
    if is_share:
        # As in the textbook's test of two shares, the variance is at least that of their pooled share.
        sizes, moments = classes.sizes[:, None], (classes.weights.T / classes.people.counts) @ classes.weights
        pooled = ((sizes * means)[first] + (sizes * means)[second]) / (sizes[first] + sizes[second])
        units = moments[first, first] + moments[second, second] - 2 * moments[first, second]
        spreads = np.maximum(spreads, (pooled * (1 - pooled)).T * units)
    p = 2 * stdtr(freedom, -np.abs(gaps) / np.sqrt(spreads.clip(1e-20)))
    letters = [[""] * len(is_shown) for _ in p]
    for row, own, signs in zip(letters, p, gaps, strict=True):
        for pair in np.flatnonzero(holm(own, LEVEL)):
            high, low = (first[pair], second[pair])[:: 1 if signs[pair] > 0 else -1]
            row[high] = "".join(sorted(row[high] + LETTERS[low]))
    return letters
