"""What every job gives back: a summary to look at, and files to write."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ordim.api.earlier_files import checksums, keep_edited, stale_notes
from ordim.core.charts import Chart
from ordim.core.errors import InputError
from ordim.core.files import all_or_none, files_in, refuse_overwrite, staged_folder
from ordim.core.notes import Note, Spelling, as_python, reworded, warn
from ordim.core.summary import Summary, flattened
from ordim.core.version import __version__
from ordim.plot.export import file_stem, save_figure
from ordim.report.content import Report, Wording
from ordim.report.data import as_json
from ordim.report.page import as_html
from ordim.report.references import versions
from ordim.survey.writing.text import write_table


class Result(ABC):
    """A finished job. It shows its summary in a terminal or a notebook."""

    _inputs: tuple[Path | None, ...] = ()
    _reading_notes: Sequence[Note] = ()
    # The user's codebook. Where a job would write its own in that place, the user's stays.
    _codebook_path: Path | None = None

    @abstractmethod
    def summary(self) -> Summary:
        """The opening sentences of the report, its main tables and its notes."""

    def write(
        self,
        folder: str | os.PathLike[str],
        *,
        scores: str | os.PathLike[str] | None = None,
        spelling: Spelling = as_python,
    ) -> Path:
        """Write the result's files into `folder`, and return the path of the report.

        Either all the files are replaced, or none is. An earlier file that was edited is kept under another
        name, and a warning names those that an earlier run leaves behind.

        Parameters
        ----------
        folder : str or path
        scores : str or path, optional
            A file for `write_scores`, which is written together with the others.
        spelling : callable, optional
            For an interface other than Python: its words for the options that the notes name.
        """
        folder, report = Path(folder), self._report().spelled(spelling)
        with all_or_none():
            with staged_folder(folder, self._inputs) as stage:
                (stage / "report.html").write_text(as_html(report), encoding="utf-8")
                self._write_data(stage, report)
                for name in files_in(stage):
                    if (folder / name).resolve() == self._codebook_path:
                        (stage / name).unlink()
                about = {"software": versions(), "files": checksums(stage)}
                facts = {"version": __version__, **self._facts(), **self._notes(report, spelling), **about}
                (stage / "results.json").write_text(as_json(facts, report), encoding="utf-8")
                written = [folder / name for name in files_in(stage)]
                notes = keep_edited(folder, stage)
            if scores is not None:
                refuse_overwrite([Path(scores)], self._inputs)
                self.write_scores(scores)
                written.append(Path(scores))
        warn([*notes, *stale_notes(folder, written)])
        return folder / "report.html"

    def write_scores(self, path: str | os.PathLike[str]) -> None:
        """Write the input's columns with the scores, if the job gives any."""
        raise InputError(f"A {type(self).__name__} has no scores to write.")

    @property
    def notes(self) -> list[Note]:
        """The notes on the reading and on the result."""
        return list(dict.fromkeys([*self._reading_notes, *self.summary().notes]))

    def __repr__(self) -> str:
        return repr(replace(self.summary(), notes=self.notes))

    def _repr_html_(self) -> str:
        return replace(self.summary(), notes=self.notes)._repr_html_()

    def _notes(self, report: Report, spelling: Spelling) -> dict[str, Any]:
        notes = [
            {"code": n.code, "severity": n.severity, "option": n.option, "text": reworded(n, spelling)}
            for n in self.notes
        ]
        return {"doubts": report.doubts, "notes": notes}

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
