"""All that the app holds while it runs: files, their readings, and runs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

from ordim.cli.app import reader
from ordim.cli.app.command_text import with_names
from ordim.cli.app.draft import Draft
from ordim.cli.app.edits import Edits
from ordim.cli.app.outline import Source, Stored, Verdict
from ordim.cli.app.runs import Queue, Run
from ordim.cli.app.uploads import Upload, new_id
from ordim.cli.app.worker import Value, Worker
from ordim.core.errors import InputError
from ordim.survey.answers.codebook import Codebook
from ordim.survey.options import Reading


class Workspace:
    """`given` is the survey that the command named, if any. `models` are the uploaded ones."""

    def __init__(self, folder: Path, reading: Worker, running: Worker, paths: Sequence[Path]) -> None:
        self.folder, self.queue, self._reader = folder, Queue(running), reading
        self.uploads: dict[str, Upload] = {}
        self.drafts: dict[str, Draft] = {}
        self.runs: dict[str, Run] = {}
        self.models: dict[str, Stored] = {}
        self.run_numbers = count(1)
        self.given = self.add([Stored(str(path), path.resolve()) for path in paths]) if paths else None
        self._verdict = lru_cache(maxsize=32)(self._new_verdict)

    def add(self, files: Sequence[Stored], codebook: Stored | None = None) -> Upload:
        upload = Upload(new_id(), Source(tuple(files), codebook=codebook))
        upload.copy += sum(each.name == upload.name for each in self.usable)
        self.uploads[upload.id] = upload
        return upload

    @property
    def usable(self) -> list[Upload]:
        return [each for each in list(self.uploads.values()) if each.latest or not each.has_failed]

    def sheets(self, upload: Upload) -> dict[str, int]:
        """Several files take the largest sheet of each, or the one that is named."""
        if upload.sheets is None:
            files = upload.source.files
            found = self._read(upload, upload.source, reader.sheets, files[0].path) if len(files) == 1 else {}
            upload.sheets = found if sum(map(bool, found.values())) > 1 else {}
        return upload.sheets

    def open(self, upload: Upload, source: Source, earlier: Draft | None = None) -> Draft:
        """The reading to start from. It keeps the weights, design and subset of an `earlier` one."""
        if source not in upload.firsts:
            outline = self._read(upload, source, reader.outline, source)
            upload.firsts[source] = Draft("", upload.id, source, outline, Edits.first(outline))
        first = upload.firsts[source]
        self.queue.get_ready()
        if earlier is None or earlier.outline.columns != first.outline.columns:
            return self.revised(first, first.edits)
        return self.revised(
            first, replace(first.edits, sample=earlier.edits.sample, subset=earlier.edits.subset)
        )

    def revised(self, draft: Draft, edits: Edits) -> Draft:
        if not draft.id or edits != draft.edits:
            draft = replace(draft, id=new_id(), edits=edits)
        upload = self.uploads[draft.upload]
        self.drafts[draft.id] = upload.latest = draft
        upload.source = draft.source
        return draft

    def verdict(self, draft: Draft) -> Verdict:
        try:
            self.uploads[draft.upload].check_unchanged()
            # Names of scales do not change how the items are read.
            text = Codebook(draft.codebook.items).to_text()
            return self._verdict(draft.upload, draft.source, text, tuple(draft.sample.items()), draft.where)
        except InputError as error:
            return Verdict(problem=str(error))

    def _new_verdict(
        self,
        upload: str,
        source: Source,
        codebook: str,
        sample: tuple[tuple[str, str], ...],
        where: str | None,
    ) -> Verdict:
        reading = Reading(codebook=Codebook.from_text(codebook), **dict(sample))
        return self._read(self.uploads[upload], source, reader.verdict, source, reading, where)

    def _read(self, upload: Upload, source: Source, function: Callable[..., Value], *arguments: Any) -> Value:
        upload.check_unchanged()
        try:
            return self._reader.call(function, *arguments)
        except InputError as error:
            raise InputError(with_names(str(error), source.stored)) from error
