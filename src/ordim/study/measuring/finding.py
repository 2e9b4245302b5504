"""Finding scales in the answers, among half of the people where the sample allows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.errors import FitError
from ordim.core.options import Rule, check_choice, check_dimensions
from ordim.core.people import draw_people
from ordim.core.rotation import rotate
from ordim.core.seeds import generator
from ordim.core.text import listed
from ordim.core.variance import folds
from ordim.estimator.result import informative_rows, score_names
from ordim.factor.item_groups import SALIENT
from ordim.factor.path import FEWEST_PEOPLE, FactorPath
from ordim.factor.support import groups_at
from ordim.study.dimensions import Rules

Dimensions = int | range | Rule

CROSS_LOADING = 0.3
"""A second loading sets an item aside if it reaches this, and explains half as much as the first."""
FEWEST_IN_A_HALF, PEOPLE_AN_ITEM = 200, 5
_FEWEST_CLUSTERS = 20
_MOST_EXPLORED = 20_000


@dataclass(frozen=True, eq=False)
class Found:
    """The scales that a search found.

    Attributes
    ----------
    pattern
        Items × factors, in the file's codes. A factor that gave a scale has its name.
    aside
        The reason, for each item that is in no scale.
    rule
        What chose the number of factors, or None if the user did.
    explored, held_out
        The people among whom the search ran, and any others.
    """

    scales: dict[str, list[str]]
    pattern: pd.DataFrame
    aside: dict[str, str]
    rule: Rule | None
    explored: Answers
    held_out: Answers | None = None

    def renamed(self, names: dict[str, str]) -> "Found":
        scales = {names[name]: own for name, own in self.scales.items()}
        return replace(self, scales=scales, pattern=self.pattern.rename(columns=names))


def find_scales(answers: Answers, dimensions: Dimensions, seed: int, centered: bool = False) -> Found:
    """Search among everybody. Raises `FitError` if there is no scale."""
    rules = Rules(answers, seed, centered)
    if (path := rules.path) is None:
        unordered = listed(item.name for item in answers.items if not item.ordered)
        cause = (
            f"in items without an order: {unordered}"
            if unordered
            else f"among fewer than {FEWEST_PEOPLE} respondents"
        )
        raise FitError(f"Scales cannot be found {cause}.")
    names, rule = rules.people.names, None
    if isinstance(dimensions, str | range):
        check_choice(
            "The rule for the number of dimensions",
            asked := "auto" if isinstance(dimensions, range) else dimensions,
            Rule,
        )
        rule, n_factors = rules.found(asked)
        if isinstance(dimensions, range):
            n_factors = min(dimensions, key=lambda size: abs(size - n_factors))
    else:
        n_factors = check_dimensions(dimensions, len(names), answers.n_respondents)
    if not n_factors:
        raise FitError("No scale was found: no factor stands out from chance in these answers.")
    pattern = _pattern(path, n_factors)
    main, reasons = np.abs(pattern).argmax(axis=1), _reasons(pattern)
    members = [np.flatnonzero((main == k) & (reasons == "")) for k in range(n_factors)]
    for own in members:
        reasons[own] = "the only clear item of its factor" if len(own) == 1 else ""
    order = sorted(range(n_factors), key=lambda k: members[k][0] if len(members[k]) > 1 else len(names))
    scales = [[names[j] for j in members[k]] for k in order if len(members[k]) > 1]
    if not scales:
        raise FitError(f"No scale was found: no factor has two items of its own that load {SALIENT} or more.")
    columns = [*score_names("scale", len(scales)), *score_names("factor", n_factors)[len(scales) :]]
    why = dict(zip(names, reasons, strict=True))
    aside = {name: why.get(name, "its answers do not vary") for name in answers.names if why.get(name) != ""}
    table = pd.DataFrame(pattern[:, order], pd.Index(names, name="item"), columns)
    return Found(dict(zip(columns, scales, strict=False)), table, aside, rule, answers)


def find_in_half(answers: Answers, dimensions: Dimensions, seed: int) -> Found:
    """Search among a random half, which keeps clusters whole, or else among everybody.

    The search sees the file's codes, so that it gives the same with the codebook that it leads to.
    """
    answers = informative_rows(answers)
    as_given = _as_given(answers)
    if (share := _half(as_given, seed)) is not None:
        try:
            found = find_scales(_part(as_given, share), dimensions, seed)
            return replace(found, held_out=_part(answers, 1 - share))
        except FitError:
            pass  # Everybody may show what half of them do not.
    return find_scales(as_given, dimensions, seed)


def same_scales(found: Found, declared: Mapping[str, Sequence[str]]) -> Found | None:
    """What was found under the declared names, if the scales have the same items."""
    names = {frozenset(own): name for name, own in declared.items()}
    if len(declared) != len(found.scales) or set(names) != set(map(frozenset, found.scales.values())):
        return None
    return found.renamed({name: names[frozenset(own)] for name, own in found.scales.items()})


def _pattern(path: FactorPath, n_factors: int) -> Floats:
    if n_factors > 1 and path.n_detected(n_factors) < n_factors:
        # A factor that no eigenvalue shows is rough, and its items are then better told by moving them.
        grouped = groups_at(path, path.pattern(n_factors), regroup=True)
        return np.eye(n_factors)[grouped.groups] * grouped.loadings[:, None]
    found = path.at(n_factors)
    return rotate(found.loadings / np.sqrt(1 - found.variance), "geomin", 30).pattern


def _reasons(pattern: Floats) -> np.ndarray:
    reasons = []
    for first, second in -np.sort(-np.abs(np.pad(pattern, ((0, 0), (0, 1)))), axis=1)[:, :2]:
        if first < SALIENT:
            reasons.append(f"weak: its largest loading is {np.floor(100 * first) / 100:.2f}")
        elif second >= CROSS_LOADING and 2 * second**2 > first**2:
            reasons.append(f"cross-loading: {first:.2f} on one factor, and {second:.2f} on another")
        else:
            reasons.append("")
    return np.array(reasons, dtype=object)


def _half(answers: Answers, seed: int) -> Floats | None:
    """The share of each row that is explored, or None if a half would be too small."""
    people, rows = draw_people(answers, 2 * _MOST_EXPLORED, generator(seed))
    is_explored, clusters = folds(people, 2) == 0, answers.design.clusters if answers.design else None
    if clusters is None:
        share: Floats = np.bincount(rows, people.counts * is_explored, answers.n_rows) / answers.counts
    elif len(np.unique(clusters)) >= _FEWEST_CLUSTERS:
        share = 1.0 * np.isin(clusters, clusters[rows[is_explored]])
    else:
        return None
    fewest = max(FEWEST_IN_A_HALF, PEOPLE_AN_ITEM * len(answers.items))
    return share.round(12) if min(answers.counts @ share, answers.counts @ (1 - share)) >= fewest else None


def _part(answers: Answers, share: Floats) -> Answers:
    return answers.scaled(share).take(share > 0).compact()


def _as_given(answers: Answers) -> Answers:
    """With the reversed items turned back."""
    items, tables = list(answers.items), [np.arange(size) for size in answers.sizes]
    for j, item in enumerate(answers.items):
        if item.reversed:
            values, tables[j] = (item.low + item.high - item.values)[::-1], tables[j][::-1]
            items[j] = replace(item, values=values, labels=item.labels[::-1], reversed=False, pivot=None)
    return answers.recode(items, tables)
