"""A typing tool: a few questions that assign new people to known segments."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ordim.core.answers import Answers, Item
from ordim.core.arrays import Floats, Ints
from ordim.core.charts import Chart, Line, Plane
from ordim.core.errors import InputError
from ordim.core.parallel import job_map
from ordim.core.people import cross_table, draw_people, without_few
from ordim.core.progress import inner_stage
from ordim.core.seeds import generator
from ordim.core.stored import record
from ordim.core.text import counted
from ordim.core.variance import folds
from ordim.estimator.reducer import Fitted, Reducer
from ordim.estimator.result import FitInput, FitResult
from ordim.latent.estimators.base import likeliest, nominal_names
from ordim.latent.estimators.segments import checked_names, segment_titles
from ordim.latent.fitting.question_selection import ForwardSelection, PointsRule, answered_enough, totals
from ordim.latent.optimize.logit import log_softmax
from ordim.latent.options import TypingToolOptions
from ordim.latent.output.tables import cell_index
from ordim.survey.answers.sampling import Sampling, refuse_other_order
from ordim.survey.survey import Survey

N_FOLDS = 5
MOST_PEOPLE = 10_000
BY_LENGTH, CONFUSION, POINTS = (
    "Agreement by number of questions",
    "Where the typing tool puts each segment",
    "Points",
)
# The table of agreement goes on for so many questions, to show what more would bring.
_FURTHER = 4


@record("TypingTool")
class TypingResult(FitResult):
    """The `labels` have the kept items, in the order of their choice. `TypingTool` describes the rest.

    Attributes
    ----------
    ranked, agreements
        The items in that order, with some beyond the kept ones, and the held-out agreement up to each.
    largest_share
        The agreement of putting everybody into the largest segment.
    """

    names: tuple[str, ...]
    base: Floats
    points: tuple[Floats, ...]
    ranked: tuple[Item, ...]
    agreements: Floats
    confusion: Floats
    hit_rates: Floats
    largest_share: float

    def place(self, answers: Answers) -> Floats:
        return np.exp(log_softmax(totals(self.base, self.points, answers.codes), axis=1))

    def scores(self, answers: Answers) -> Floats:
        return np.where(answered_enough(answers.codes)[:, None], super().scores(answers), np.nan)


def _by_length(fit: TypingResult) -> pd.DataFrame:
    index = pd.MultiIndex.from_arrays(
        [np.arange(len(fit.ranked)) + 1, [item.name for item in fit.ranked]], names=["questions", "item"]
    )
    is_kept = np.arange(len(fit.ranked)) < len(fit.points)
    return pd.DataFrame({"agreement": fit.agreements, "in the tool": is_kept}, index)


def _confusion(fit: TypingResult) -> pd.DataFrame:
    table = pd.DataFrame(fit.confusion.round(), pd.Index(fit.names, name="segment"), list(fit.names))
    return table.astype("Int64").assign(agreement=fit.hit_rates)


class TypingTool(TypingToolOptions, Reducer[TypingResult]):
    """The few questions that best assign a person to known segments, and the points of their answers.

    Each answer earns each segment some points, and the segment with the most is the person's. A blank earns
    none. Somebody who answers fewer than half of the questions gets no segment.

    Attributes
    ----------
    items_ : tuple of Item
        The kept questions, the most useful first. `transform` needs no others.
    agreement_ : DataFrame
        For each number of questions, the one that is added, and the share of held-out people whom a tool
        of that length puts into their own segment. Each fold chooses its questions anew.
    confusion_ : DataFrame
        The held-out people of each segment (rows) by where the tool puts them. Fewer than five are blank.

    Examples
    --------
    >>> tool = TypingTool(8).fit(answers, model.predict_proba(answers))  # doctest: +SKIP
    >>> tool.predict(new_answers)  # doctest: +SKIP
    """

    title = "Typing tool"
    prefix = "segment"

    agreement_ = Fitted(_by_length)
    confusion_ = Fitted(_confusion)

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        survey_weight: Any = None,
        strata: Any = None,
        cluster: Any = None,
    ) -> Self:
        """Choose the questions, and fit their points.

        Parameters
        ----------
        X, sample_weight, survey_weight, strata, cluster
            As for every method.
        y : array, Series or DataFrame
            Each row's segment, numbered from 1, or its probability of each. NaN or −1 leaves a row out.
        """
        refuse_other_order(y, X.answers if isinstance(X, Survey) else X, "`y`")
        self._fit_to(X, Sampling(sample_weight, survey_weight, strata, cluster), _memberships(y))
        kept, coding = [item.name for item in self.items_], self.coding_
        self.coding_ = replace(
            coding,
            columns=tuple(kept) if coding.named else coding.columns,
            partners=tuple(pair for pair in coding.partners if pair[0] in kept and pair[1] in kept),
            codebook=coding.codebook and coding.codebook.only(kept),
        )
        return self

    def predict(self, X: Any) -> Ints:
        """The number of each person's segment, from 1, or −1 for somebody with too few answers."""
        return likeliest(self._scores(X), first=1)

    @property
    def value_names(self) -> Sequence[str]:
        return checked_names(self.names)

    @property
    def _reversed(self) -> set[str]:
        return {item.name for item in self.result_.ranked if item.reversed}

    def _nominal_items(self, items: Sequence[Item]) -> set[str]:
        return nominal_names(self, [item.name for item in items]) | {i.name for i in items if not i.ordered}

    def _fit(self, given: FitInput) -> TypingResult:
        assert given.covariates is not None
        targets, n_kept = given.covariates.to_numpy(float), int(self.n_questions)
        known = ~np.isnan(targets[:, 0])
        names, items = segment_titles(self.names, targets.shape[1]), given.answers.items
        if n_kept > len(items):
            raise InputError(
                f"Too many questions for a typing tool: {n_kept} of {counted(len(items), 'item')}."
            )
        if given.answers.counts[known].sum() < 2 * N_FOLDS:
            raise InputError(f"A typing tool needs at least {2 * N_FOLDS} respondents who have a segment.")
        people, rows = draw_people(given.answers.take(known), MOST_PEOPLE, generator(self.random_state))
        named = nominal_names(self, given.columns)
        everybody = ForwardSelection(
            people, [i.name in named or not i.ordered for i in items], targets[known][rows]
        )
        fold, n_ranked = folds(people, N_FOLDS), min(len(items), n_kept + _FURTHER)
        if len(tested := np.unique(fold)) < 2:
            raise InputError("A typing tool cannot be tested in a sample of one cluster.")
        tasks = [(everybody, fold != each, n_ranked) for each in (-1, *tested)]
        finished = inner_stage("Choosing the typing tool's questions", len(tasks))
        rules, *trained = map(finished, job_map(_rules, tasks))
        typed = np.empty((n_ranked, people.n_rows), dtype=np.int64)
        for each, own in zip(tested, trained, strict=True):
            typed[:, fold == each] = [_assigned(rule, people.codes[fold == each]) for rule in own]
        segments, shape = everybody.targets.argmax(axis=1), (len(names),) * 2
        tables = [cross_table(segments, own, shape, people.weights) for own in typed]
        table, counts = tables[n_kept - 1], cross_table(segments, typed[n_kept - 1], shape, people.counts)
        rule = rules[n_kept - 1]
        return TypingResult(
            labels=given.labels(len(names), [items[j] for j in rule.items]),
            n_respondents=people.n_respondents,
            names=names,
            base=rule.base,
            points=rule.points,
            ranked=tuple(items[j] for j in rules[-1].items),
            agreements=np.array([np.trace(each) / (each.sum() or np.nan) for each in tables]),
            confusion=without_few(counts, counts),
            hit_rates=without_few(
                np.diag(table) / np.where(table.any(axis=1), table.sum(axis=1), np.nan), counts.sum(axis=1)
            ),
            largest_share=float(np.bincount(segments, people.weights).max() / people.weights.sum()),
        )

    def _tables(self) -> dict[str, pd.DataFrame]:
        fit = self.result_
        index = cell_index(fit.labels.items).insert(0, ("(everybody)", ""))
        points = pd.DataFrame(np.vstack([fit.base, *fit.points]), index, list(fit.names))
        return {BY_LENGTH: self.agreement_, CONFUSION: self.confusion_, POINTS: points}

    def _charts(self, answers: Answers | None) -> list[Chart]:
        fit = self.result_
        lengths = np.arange(len(fit.ranked)) + 1.0
        guess = Line(
            lengths,
            np.full(len(lengths), 100 * fit.largest_share),
            "All in the largest segment",
            style="guide",
        )
        layers = [Line(lengths, 100 * fit.agreements, "Typing tool"), guess]
        caption = "The share of held-out people whom a tool of each length puts into their own segment."
        return [Chart(BY_LENGTH, caption, [Plane(layers, "questions", "agreement, %")])]


def _rules(task: tuple[ForwardSelection, np.ndarray, int]) -> list[PointsRule]:
    selection, rows, n_items = task
    return list(
        replace(selection, answers=selection.answers.take(rows), targets=selection.targets[rows]).rules(
            n_items
        )
    )


def _assigned(rule: PointsRule, codes: Ints) -> Ints:
    own = codes[:, rule.items]
    return np.where(answered_enough(own), totals(rule.base, rule.points, own).argmax(axis=1), -1)


def _memberships(y: Any) -> Floats:
    """Rows × segments, with NaN in a row that has none."""
    wanted = "`y` must hold each row's segment, numbered from 1, or its probability of each of two or more."
    try:
        given = pd.DataFrame(y).to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(wanted) from error
    if given.shape[1] == 1:
        numbers = np.where(given == -1, np.nan, given)
        used = np.unique(numbers[~np.isnan(numbers)])
        if not np.array_equal(used, np.arange(len(used)) + 1):
            raise InputError(wanted)
        given = np.where(np.isnan(numbers), np.nan, numbers == used)
    known = given[~np.isnan(given).all(axis=1)]
    if given.shape[1] < 2 or np.any(known < 0) or not np.allclose(known.sum(axis=1), 1, atol=1e-3):
        raise InputError(wanted)
    return given
