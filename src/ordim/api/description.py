"""`ordim.describe`: the answers themselves."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ordim.api.respondents import Respondents, as_survey
from ordim.api.result import Result
from ordim.core.errors import InputError
from ordim.core.summary import Summary
from ordim.report.answers import AnswerPages
from ordim.report.content import Report
from ordim.report.description import description_lead, description_report
from ordim.study.frequencies import Frequencies, figures_table, shares_table
from ordim.survey.writing.text import write_table


class Description(Result):
    """The answers, as people gave them. `write` gives report.html, results.json, answers.csv and shares.csv.

    Attributes
    ----------
    table : DataFrame
        answers.csv: each item's `n`, `missing`, `off_scale`, `mean`, `sd`, `median`, `top_two` and
        `bottom_two`. The rows of any groups follow those of everybody, whose `group` is blank.
    shares : DataFrame
        shares.csv: the `share` of each `answer` to each item, likewise.
    """

    _name = "describe"

    def __init__(self, respondents: Respondents, by: str | None) -> None:
        self._respondents, self._by = respondents, by
        self._pages = AnswerPages(respondents.source, None if by is None else respondents.groups(by))
        self._inputs, self._reading_notes = respondents.survey.table.origin.paths, respondents.source.notes
        self.table, self.shares = self._stacked(figures_table), self._stacked(shares_table)
        questions = {entry.name: entry.label for entry in respondents.survey.codebook.items}
        self.table["question"] = self.table["item"].map(questions)

    def summary(self) -> Summary:
        pages = self._pages
        tables = {"The items": figures_table(pages.items)}
        tables |= {f"{self._by}: {name}": figures_table(items) for name, items in pages.by_group.items()}
        return Summary(
            "The answers", tables, pages.groups.notes if pages.groups else (), description_lead(pages)
        )

    def _stacked(self, table_of: Callable[[Sequence[Frequencies]], pd.DataFrame]) -> pd.DataFrame:
        if self._by is None:
            return table_of(self._pages.items).reset_index()
        groups = {"": self._pages.items, **self._pages.by_group}
        return pd.concat(
            {name: table_of(items) for name, items in groups.items()}, names=["group"]
        ).reset_index()

    def _report(self) -> Report:
        return description_report(self._pages)

    def _facts(self) -> dict[str, Any]:
        return self._respondents.facts(by=self._by, seed=None) | {"table": self.table.to_dict("records")}

    def _write_data(self, folder: Path) -> None:
        write_table(self.table, folder / "answers.csv")
        write_table(self.shares, folder / "shares.csv")


def describe(
    data: Any,
    by: str | None = None,
    *,
    weight: str | None = None,
    count: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    where: str | None = None,
) -> Description:
    """Count the answers to each item, and chart them.

    Parameters
    ----------
    data : Survey, path, list of paths, DataFrame or array
    by : str, optional
        A column whose groups are also shown apart. ``"age:30,50"`` cuts it into bands.
    weight, count, strata, cluster, where
        As in `compare`.

    Examples
    --------
    >>> ordim.describe(survey, by="gender").write("out", office=True)
    """
    respondents = Respondents(
        as_survey(data, [by], weight=weight, count=count, strata=strata, cluster=cluster), where
    )
    if not respondents.answers.informative.any():
        raise InputError("Nobody among these respondents answered any of the items.")
    return Description(respondents, by)
