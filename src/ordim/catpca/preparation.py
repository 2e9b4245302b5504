"""Which categories the fit sees, and which respondents."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ordim.catpca.collapse import numbered_items
from ordim.catpca.counting import RowSelection
from ordim.catpca.discretizing import Grouping, grouping, is_measured, most_narrow_groups, resolve
from ordim.catpca.levels import OptimalScaling
from ordim.core.answers import MISSING, Answers, AnswerSource, Totals, code_type
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.errors import InputError
from ordim.core.stored import record


@dataclass(frozen=True, eq=False)
class Treatment:
    """The options of `CATPCA` that shape the data, with one entry for each item where they may differ."""

    levels: tuple[str, ...]
    missing: tuple[str, ...]
    discretize: tuple[str, ...]
    item_weights: Floats
    n_groups: int = 7
    degree: int = 2
    n_knots: int = 2
    min_answered: float = 0.5


@record("CategoryRecoding")
class Recoding:
    """From answers to the categories of the analysis.

    Attributes
    ----------
    sizes
        The number of categories of each item, an extra one included.
    groupings
        By name, for the items that are cut into groups.
    fills
        The category that a missing answer to each item gets, or `MISSING`.
    """

    sizes: Ints
    groupings: dict[str, Grouping]
    fills: Ints

    def __call__(self, answers: Answers) -> Answers:
        if not self.groupings and np.all(self.fills == MISSING):
            return answers
        items = numbered_items(answers.names, self.sizes)
        codes = answers.codes.copy()
        for j, item in enumerate(answers.items):
            if item.name in self.groupings:
                given = codes[:, j] >= 0
                codes[given, j] = self.groupings[item.name].codes(item.values[codes[given, j]])
        codes = np.where(codes < 0, self.fills.astype(codes.dtype), codes)
        return replace(answers, codes=codes.astype(code_type(items), copy=False), items=items)


@dataclass(frozen=True, eq=False)
class PreparedAnswers:
    """The recoded answers of the people who enter the fit, read from `source` whenever they are needed.

    Attributes
    ----------
    required
        The items that everybody in the fit must have answered.
    fewest
        For each item, the fewest answers that the fit takes from somebody who answered it.
    """

    source: AnswerSource
    recoding: Recoding
    required: Bools
    fewest: Floats
    scaling: OptimalScaling

    def total(self, count: Callable[[Answers], Totals]) -> Totals:
        entering = partial(_entering, self.recoding, self.required, self.fewest)
        return RowSelection(self.source, entering).total(count)

    def in_memory(self) -> Answers:
        if not isinstance(self.source, Answers):
            raise InputError("The bootstrap needs the answers in memory. Pass a pandas DataFrame.")
        return _entering(self.recoding, self.required, self.fewest, self.source)


def prepare(answers: AnswerSource, treatment: Treatment) -> PreparedAnswers:
    """Group the measurements, fill the missing answers, and find out who broke off."""
    recoding, values = _recoding(answers, treatment)
    required, active = np.array(treatment.missing) == "listwise", treatment.item_weights > 0
    listwise = RowSelection(answers, partial(_entering, recoding, required, None))
    (n_answered,) = listwise.total(partial(_answer_counts, active))
    fewest = np.where(active, treatment.min_answered * _n_asked(n_answered, active.sum()), np.inf)
    ordered, turned = np.array([(item.ordered, item.reversed) for item in answers.items]).T
    weights, spline = treatment.item_weights, (treatment.degree, treatment.n_knots)
    scaling = OptimalScaling(treatment.levels, recoding.sizes, values, ordered, turned, weights, *spline)
    return PreparedAnswers(answers, recoding, required, fewest, scaling)


def completeness(codes: Ints, fewest: Floats) -> Floats:
    """Each row's answers as a share of the fewest that a fit takes, and at most 1.

    The item with the lowest demand that the row answered sets that number. `fewest` is infinite for a
    supplementary item.
    """
    shares = np.ones(len(codes))
    if codes.min(initial=0) < 0:
        active = np.isfinite(fewest)
        answered = (codes >= 0) & active
        n_answered = np.count_nonzero(answered, axis=1)
        short = np.flatnonzero(n_answered < max(1, fewest[active].max()))
        needed = np.where(answered[short], fewest, np.inf).min(axis=1)
        shares[short] = np.minimum(n_answered[short] / np.maximum(needed, 1), 1)
    return shares


def _recoding(answers: AnswerSource, treatment: Treatment) -> tuple[Recoding, Floats]:
    """The recoding, and the values of its categories."""
    items = answers.items
    rules = [resolve(*choices) for choices in zip(treatment.discretize, items, treatment.levels, strict=True)]
    cut = [j for j, item in enumerate(items) if rules[j] != "none" or is_measured(item, treatment.levels[j])]
    filled = [j for j, rule in enumerate(treatment.missing) if rule in ("mode", "extra")]
    values, fills = [item.values for item in items], np.full(len(items), MISSING)
    groupings = {}
    if cut or filled:
        n_blank, *margins = answers.total(lambda chunk: (np.sum(chunk.codes < 0, axis=0), *chunk.margins()))
        most = most_narrow_groups(items)
        for j in cut:
            groups = groupings[items[j].name] = grouping(
                values[j], margins[j], rules[j], treatment.n_groups, most
            )
            values[j], margins[j] = groups.values, np.bincount(groups.codes(values[j]), margins[j])
        for j in filled:
            if treatment.missing[j] == "mode":
                fills[j] = np.argmax((margins[j] / margins[j].sum()).round(12))
            elif n_blank[j]:
                fills[j], values[j] = len(values[j]), np.append(values[j], np.nan)
    return Recoding(np.array([len(each) for each in values]), groupings, fills), np.concatenate(values)


def _n_asked(n_answered: Floats, n_items: int) -> Ints:
    """For each item, how many items those who answered it were asked.

    Nothing records that, so the upper quartile of the number that they answered stands in. It is unmoved
    by those who break off, and follows a design in which a form holds only some of the items.
    """
    at_most = np.cumsum(n_answered, axis=1)
    quartile = np.argmax(at_most >= (0.75 - 1e-9) * at_most[:, -1:], axis=1)
    return np.where(quartile > 0, quartile, n_items)


def _entering(recoding: Recoding, required: Bools, fewest: Floats | None, answers: Answers) -> Answers:
    answers = recoding(answers)
    enters = np.all(answers.codes[:, required] >= 0, axis=1)
    if fewest is not None:
        enters &= completeness(answers.codes, fewest) == 1
    return answers if enters.all() else answers.take(enters)


def _answer_counts(active: Bools, chunk: Answers) -> Totals:
    """The weight of those who answered each item, by the number of active items that they answered."""
    n_items = len(active)
    rows, items = np.divmod(np.flatnonzero(chunk.codes < 0), n_items)
    n_answered = active.sum() - np.bincount(rows[active[items]], minlength=chunk.n_rows)
    everybody = np.bincount(n_answered, chunk.weights, n_items + 1)
    skipped = np.bincount(
        items * (n_items + 1) + n_answered[rows], chunk.weights[rows], n_items * (n_items + 1)
    )
    return ((everybody - skipped.reshape(n_items, -1)).round(9),)
