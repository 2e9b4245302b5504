"""What every job gives back: a summary to look at, and files to write."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ordim.core.charts import Chart
from ordim.core.files import staged_folder
from ordim.core.summary import Summary, flattened
from ordim.core.version import __version__
from ordim.plot.export import file_stem, save_figure
from ordim.report.content import Report, Wording
from ordim.report.data import as_json
from ordim.report.page import as_html
from ordim.report.references import versions
from ordim.survey.writing import write_table


class Result(ABC):
    """A finished job. It shows its summary in a terminal or a notebook."""

    _inputs: tuple[Path | None, ...] = ()

    @abstractmethod
    def summary(self) -> Summary:
        """The opening sentences of the report, its main tables and its notes."""

    def write(self, folder: str | os.PathLike[str]) -> Path:
        """Write the result's files into `folder`, and return the path of the report.

        Earlier files of the same names are replaced only once all the new ones are complete.
        """
        report = self._report()
        facts = {"version": __version__, **self._facts(), "software": versions()}
        with staged_folder(Path(folder), self._inputs) as stage:
            (stage / "report.html").write_text(as_html(report), encoding="utf-8")
            (stage / "results.json").write_text(as_json(facts, report), encoding="utf-8")
            self._write_data(stage, report)
        return Path(folder) / "report.html"

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    @abstractmethod
    def _report(self) -> Report: ...

    @abstractmethod
    def _facts(self) -> dict[str, Any]:
        """The top-level entries of results.json."""

    @abstractmethod
    def _write_data(self, folder: Path, report: Report) -> None:
        """Write the files that go beside the report."""


def write_tables_and_figures(
    folder: Path, name: str, summary: Summary, charts: Sequence[Chart], wording: Wording
) -> None:
    """Write each table as CSV and each figure for a paper. Their files begin with `name`."""
    (folder / "tables").mkdir()
    for title, table in summary.items():
        write_table(flattened(table), folder / "tables" / f"{file_stem(f'{name} {title}')}.csv")
    for chart in charts:
        save_figure(replace(chart, title=f"{name}: {chart.title}"), wording.short_labels, folder / "figures")
