"""From a reading and a job's form to a command, and from names for its results to the next one."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ordim.cli.app.command_text import Argument
from ordim.cli.app.draft import Draft
from ordim.cli.app.jobs import Job, Values, fields_of, flagged
from ordim.cli.app.outline import Source, Stored
from ordim.cli.app.runs import Run
from ordim.cli.app.uploads import Upload, new_id
from ordim.cli.app.workspace import Workspace
from ordim.core.errors import InputError
from ordim.core.text import clipped, listed
from ordim.methods import METHODS
from ordim.survey.answers.codebook import Codebook

DATA_FORMATS = {".csv": "CSV", ".xlsx": "Excel", ".sav": "SPSS", ".dta": "Stata", ".parquet": "Parquet"}
_MODELS = {"model": "", "typing": ", its typing tool"}
_WITHOUT_SCORES = ("shorten", "describe")


def value(values: Values, name: str, allowed: Any, default: str = "") -> str:
    """A field's value, if it is one of those that are allowed."""
    return next((each for each in values.get(name, ()) if each in allowed), default)


def method_in(values: Values) -> str:
    return value(values, "method", METHODS, "factor")


def data_format(job: Job, source: Source, values: Values) -> str:
    """The suffix of the data with their scores, if the job has any. It is the survey's own by default."""
    own = source.files[0].path.suffix.lower()
    usual = {".zsav": ".sav", ".por": ".sav", ".xls": ".xlsx"}.get(
        own, own if own in DATA_FORMATS else ".csv"
    )
    return "" if job.name in _WITHOUT_SCORES else value(values, "format", DATA_FORMATS, usual)


def models(workspace: Workspace) -> dict[str, tuple[str, Stored]]:
    """Those that can score a wave, each with its description, from the latest back."""
    found = {key: (stored.name, stored) for key, stored in workspace.models.items()}
    for run in list(workspace.runs.values()):
        for kind, which in reversed(_MODELS.items()):
            if run.state == "done" and (path := run.folder / f"{kind}.ordim").exists():
                about = f"Run {run.number}{which}: {run.title}, on {run.survey}"
                found[f"{kind}-{run.number}"] = (about, Stored(f"{kind}-{run.number}.ordim", path))
    return dict(reversed(found.items()))


def launch(workspace: Workspace, draft: Draft, job: Job, values: Values) -> Run:
    """Put the command that this reading and these values make into the queue."""
    items, method = {item.position: item.entry.name for _, item in draft.items}, method_in(values)
    own = [word for each in fields_of(job, method) for word in each.arguments(values, draft.outline, items)]
    given = _wave(workspace, draft, values) if job.name == "score" else _survey(workspace, draft)
    given.upload.check_unchanged()
    number, home = next(workspace.run_numbers), workspace.folder / new_id()
    home.mkdir()
    arguments: list[Argument] = [job.name, *[method] * (job.name == "fit"), *given.files]
    codebook = None
    if given.codebook is not None:
        codebook = Stored(f"codebook-{number}.toml", home / "codebook.toml")
        codebook.path.write_text(given.codebook.to_text(), encoding="utf-8")
        arguments += ["--codebook", codebook]
    for name, text in {
        "sheet": given.source.sheet,
        "encoding": given.source.encoding,
        **given.options,
    }.items():
        arguments += flagged(f"--{name}", text) if text and f"--{name}" not in own else []
    folder = Stored(f"run-{number}", home / "results")
    arguments += [*own, *_outputs(job, folder, data_format(job, given.source, values))]
    title = METHODS[method].title if job.name == "fit" else job.title
    run = Run(number, job, title, draft, values, arguments, folder.path, codebook, given.upload.title)
    workspace.runs[str(number)] = run
    workspace.queue.add(run)
    return run


class _Given(NamedTuple):
    """What a command reads."""

    upload: Upload
    source: Source
    files: Sequence[Stored]
    codebook: Codebook | None
    options: Mapping[str, str | None]


def _survey(workspace: Workspace, draft: Draft) -> _Given:
    if any(not draft.edits.orders[block.id].is_ordered for block in draft.doubted):
        raise InputError(
            "First put the answers in order under “Check the reading”, or say that they have none."
        )
    codebook, options = (
        draft.codebook if draft.needs_codebook else None,
        {**draft.sample, "where": draft.where},
    )
    return _Given(workspace.uploads[draft.upload], draft.source, draft.source.files, codebook, options)


def _wave(workspace: Workspace, draft: Draft, values: Values) -> _Given:
    known = models(workspace)
    if not (model := value(values, "model", known)):
        raise InputError("Choose a model: that of an earlier run, or a file such as model.ordim.")
    upload = workspace.uploads[value(values, "wave", workspace.uploads, draft.upload)]
    wave = draft if upload.id == draft.upload else upload.latest
    if values.get("corrected") and wave is None:
        raise InputError(f"The reading of {upload.name} has not been checked. Open it from the first page.")
    source, codebook = (wave or upload).source, wave.codebook if wave and values.get("corrected") else None
    if wave is None and workspace.sheets(upload):
        if not (sheet := value(values, f"sheet-{upload.id}", workspace.sheets(upload))):
            raise InputError(f"{upload.name} has several sheets. Choose the one to score.")
        source = replace(source, sheet=sheet)
    return _Given(upload, source, [known[model][1], *source.files], codebook, {})


def _outputs(job: Job, folder: Stored, suffix: str) -> list[Argument]:
    data = Stored(f"{folder.name}/data{suffix}", folder.path / f"data{suffix}")
    if job.name == "score":
        return ["-o", data]
    return ["--office", "-o", folder, "--scores", data] if suffix else ["--office", "-o", folder]


def nameable(run: Run) -> list[tuple[str, str]]:
    """A finished run's scales or segments, each with its present name and what it is."""
    if run.job.name not in ("scales", "segment"):
        return []
    found = json.loads((run.folder / "results.json").read_text(encoding="utf-8"))
    if run.job.name == "scales":
        items = {
            name: listed((clipped(item, 40) for item in own), 12) for name, own in found["scales"].items()
        }
        return [
            (row["scale"], f"{row['direction']} Its items are {items[row['scale']]}.")
            for row in found["table"]
        ]
    names = found["names"] or [f"Segment {k + 1}" for k in range(found["n_classes"])]
    about = [
        f"{100 * share:.0f} %: {text}."
        for share, text in zip(found["shares"], found["descriptions"], strict=True)
    ]
    return list(zip(names, about, strict=True)) * (len(names) > 1)


def renamed(workspace: Workspace, run: Run, names: Sequence[str]) -> Run:
    """The same run again, with these names for its scales or segments."""
    names = [" ".join(name.split()) for name in names]
    if repeated := [name for k, name in enumerate(names) if name.casefold() in map(str.casefold, names[:k])]:
        raise InputError(f"{repeated[0]!r} is given twice, and each needs a name of its own.")
    if not all(names):
        raise InputError("A name is empty, and each needs one.")
    if run.job.name == "scales" and (taken := list(filter(run.draft.is_taken, names))):
        raise InputError(f"The file has a column named {taken[0]!r}, so a score needs another name.")
    if run.job.name == "segment":
        line = io.StringIO()
        csv.writer(line).writerow(names)
        return launch(workspace, run.draft, run.job, {**run.values, "names": [line.getvalue()]})
    codebook = Codebook.read(run.folder / "codebook.toml")
    if len(names) != len(codebook.named_scales):
        raise InputError("Give one name for each scale.")
    new = dict(zip(codebook.named_scales, names, strict=True))
    stored = Stored("codebook.toml", workspace.folder / new_id())
    scales = {new[name]: own for name, own in codebook.named_scales.items()}
    stored.path.write_text(replace(codebook, named_scales=scales).to_text(), encoding="utf-8")
    upload = workspace.uploads[run.draft.upload]
    draft = workspace.open(upload, replace(run.draft.source, codebook=stored), run.draft)
    crossing = (line.partition("=") for line in "".join(run.values.get("cross_loading", ())).splitlines())
    lines = "\n".join(new.get(name.strip(), name) + sign + items for name, sign, items in crossing)
    return launch(workspace, draft, run.job, {**run.values, "cross_loading": [lines]})
