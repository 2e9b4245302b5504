"""The last steps: a run's progress, its report and its files."""

import zipfile
from pathlib import Path
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, JSONResponse, Response

from ordim.cli.app import launching
from ordim.cli.app.pages.rendering import Visit, go, rendered
from ordim.cli.app.runs import Run
from ordim.core.errors import InputError
from ordim.core.files import files_in, staged_file

# The report has no script, and its figures are in it.
_REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'"
_DOWNLOADS = {
    "report.docx": "Report for Word",
    "tables.xlsx": "Tables for Excel",
    **{f"data{suffix}": f"Data with scores ({name})" for suffix, name in launching.DATA_FORMATS.items()},
    "model.ordim": "Model",
    "typing.xlsx": "Typing tool for Excel",
    "typing.ordim": "Typing tool's model",
    "report.html": "Report as a web page",
}
_WAIT_SECONDS = 0.4


def page(visit: Visit, problem: str = "") -> Response:
    run = visit.named(visit.workspace.runs)
    state = run.state
    return visit.page(
        "run.html",
        400 if problem else 200,
        problem=problem,
        draft=run.draft,
        run=run,
        ordered=[key for key, order in run.draft.edits.orders.items() if order.is_ordered],
        state=state,
        nameable=launching.nameable(run) if state == "done" else [],
        names=visit.values.get("name", []),
        downloads={name: label for name, (label, _) in _files(run).items() if label},
        options=f"/readings/{run.draft.id}/jobs/{run.job.name}?{urlencode(_filled(run), doseq=True)}",
    )


def progress(visit: Visit) -> Response:
    """The answer waits a moment for the end, so that the page hears of it at once."""
    run = visit.named(visit.workspace.runs)
    is_over = run.over.wait(_WAIT_SECONDS)
    return JSONResponse({"over": is_over, "parts": {"progress": rendered("progress.html", run=run)}})


def cancel(visit: Visit) -> Response:
    run = visit.named(visit.workspace.runs)
    visit.workspace.queue.cancel(run)
    return go(f"/runs/{run.number}/")


def rename(visit: Visit) -> Response:
    try:
        run = launching.renamed(visit.workspace, _finished(visit), visit.values.get("name", []))
    except InputError as error:
        return page(visit, str(error))
    return go(f"/runs/{run.number}/")


def report(visit: Visit) -> Response:
    if not (path := _finished(visit).folder / "report.html").exists():
        raise HTTPException(404)
    return FileResponse(path, headers={"content-security-policy": _REPORT_POLICY})


def download(visit: Visit) -> Response:
    run, name = visit.named(visit.workspace.runs), visit.request.path_params["name"]
    if name not in (files := _files(run)):
        raise HTTPException(404)
    path = files[name][1]
    if not path.exists():
        _pack(run, path)
    return FileResponse(path, filename=name, media_type="application/octet-stream")


def _finished(visit: Visit) -> Run:
    if (run := visit.named(visit.workspace.runs)).state != "done":
        raise HTTPException(404)
    return run


def _filled(run: Run) -> dict[str, list[str]]:
    return {name: list(own) for name, own in run.values.items() if any(own)}


def _files(run: Run) -> dict[str, tuple[str, Path]]:
    """Each download's label and file. Its name has the run's number, so that none replaces another."""
    files = {run.codebook.name: ("", run.codebook.path)} if run.codebook else {}
    if run.state == "done":
        for name, label in _DOWNLOADS.items():
            if (path := run.folder / name).exists():
                files[f"{path.stem}-{run.number}{path.suffix}"] = (label, path)
        if run.job.name != "score":
            files[f"run-{run.number}.zip"] = ("Everything, with the figures", run.folder.with_suffix(".zip"))
    return files


def _pack(run: Run, path: Path) -> None:
    with (
        staged_file(path) as stage,
        zipfile.ZipFile(stage, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr("command.txt", f"{run.command}\n")
        if run.codebook:
            archive.write(run.codebook.path, run.codebook.name)
        for name in files_in(run.folder):
            archive.write(run.folder / name, f"run-{run.number}/{name}")
