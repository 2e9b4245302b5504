"""What every job gives back: a summary to look at, and files to write."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from ordim.api.earlier_files import checksums, keep_edited, stale_notes
from ordim.core.cancelling import checkpoint
from ordim.core.charts import Charts
from ordim.core.errors import InputError
from ordim.core.files import all_or_none, files_in, refuse_overwrite, staged_folder
from ordim.core.notes import Note, Spelling, as_python, reworded, warn
from ordim.core.options import FIGURE_FORMATS, figure_formats
from ordim.core.progress import Progress, begin, silent
from ordim.core.summary import Summary, flattened
from ordim.core.text import file_stem
from ordim.core.version import __version__
from ordim.report.content import Report
from ordim.report.data import as_json
from ordim.report.page import as_html
from ordim.report.references import versions
from ordim.report.sections import with_appendix
from ordim.report.typesetting.edition import Edition
from ordim.survey.writing.text import write_table


class Result(ABC):
    """A finished job. It shows its summary in a terminal or a notebook."""

    # How the names of its tables and figures begin, and the figures' default formats.
    _name: str
    _figure_formats: Sequence[str] = FIGURE_FORMATS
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
        office: bool = False,
        figures: str | Sequence[str] | None = None,
        spelling: Spelling = as_python,
        progress: Progress = silent,
    ) -> Path:
        """Write the result's files into `folder`, and return the path of the report.

        Either all the files are replaced, or none is. An earlier file that was edited is kept under another
        name, and a warning names those that an earlier run leaves behind.

        Parameters
        ----------
        folder : str or path
        scores : str or path, optional
            A file for `write_scores`, which is written together with the others.
        office : bool
            Also write the report as report.docx, and its tables as tables.xlsx.
        figures : list of {"svg", "pdf", "png"}, or "none", optional
            The formats of the files in the folder figures. The default is all three, but `compare` and
            `simulate` write none without `office`.
        spelling : callable, optional
            For an interface other than Python: its words for the options that the notes name.
        progress : callable, optional
            As in `compare`. It counts the figures and the files for Office.
        """
        usual = FIGURE_FORMATS if office else self._figure_formats
        formats = usual if figures is None else figure_formats(figures)
        folder, report = Path(folder), self._whole_report.spelled(spelling)
        edition = Edition(report)
        with all_or_none():
            with staged_folder(folder, self._inputs) as stage:
                (stage / "report.html").write_text(as_html(edition), encoding="utf-8")
                self._write_data(stage)
                _write_figures(edition, formats, stage / "figures", self._name, progress)
                if office:
                    _write_for_office(edition, stage, progress)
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

    def charts(self) -> Charts:
        """The report's figures, by place or by title, for `ordim.draw`."""
        return Edition(self._whole_report).charts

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

    @cached_property
    def _whole_report(self) -> Report:
        settings = {"This run": self._facts()["settings"], **self._method_settings()}
        return with_appendix(self._report(), settings).tidied()

    def _method_settings(self) -> dict[str, dict[str, Any]]:
        """Those of each method by its title, unless they are the run's own."""
        return {}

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
    def _write_data(self, folder: Path) -> None:
        """Write the files that go beside the report."""

    def _write_tables(self, folder: Path, tables: Mapping[str, pd.DataFrame]) -> None:
        (folder / "tables").mkdir()
        for title, table in tables.items():
            write_table(flattened(table), folder / "tables" / f"{file_stem(f'{self._name} {title}')}.csv")


def _write_figures(
    edition: Edition, formats: Sequence[str], folder: Path, name: str, progress: Progress
) -> None:
    if not formats:
        return
    finished = begin(progress, "Drawing the figures", len(edition.pictures))
    for picture in edition.pictures:
        checkpoint()
        folder.mkdir(exist_ok=True)
        for suffix, contents in picture.files(formats).items():
            (folder / f"{name}-{file_stem(picture.chart.title)}.{suffix}").write_bytes(contents)
        finished(picture)


def _write_for_office(edition: Edition, folder: Path, progress: Progress) -> None:
    finished = begin(progress, "Writing for Word and Excel", 2)
    from ordim.report.word import write_document
    from ordim.report.workbook import write_tables_workbook

    for write, name in ((write_document, "report.docx"), (write_tables_workbook, "tables.xlsx")):
        write(edition, folder / name)
        finished(name)
