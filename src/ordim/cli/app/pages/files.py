"""The first step: a file, and its sheet."""

from importlib.resources import files

from starlette.responses import Response

from ordim.cli.app.draft import Draft
from ordim.cli.app.outline import Source
from ordim.cli.app.pages.rendering import Visit, go
from ordim.cli.app.uploads import Upload, store
from ordim.core.errors import InputError


def home(visit: Visit) -> Response:
    if visit.workspace.given and "key" in visit.form:
        return go(f"/files/{visit.workspace.given.id}")
    return visit.page("home.html", opened=visit.workspace.usable[::-1])


def upload(visit: Visit) -> Response:
    if not (stored := visit.stored("survey")):
        raise InputError("No file was chosen. Go back, and choose or drop one.")
    return go(f"/files/{visit.workspace.add(stored).id}")


def example(visit: Visit) -> Response:
    stored = []
    for name in ("example.csv", "example.toml"):
        with files("ordim").joinpath("data", name).open("rb") as contents:
            stored.append(store(visit.workspace.folder, name, contents))
    return go(f"/files/{visit.workspace.add(stored[:1], stored[1]).id}")


def opened(visit: Visit) -> Response:
    own = visit.named(visit.workspace.uploads)
    if own.latest is None:
        return _open(visit, own, own.source)
    return go(f"/readings/{own.latest.id}/")


def reopen(visit: Visit) -> Response:
    own = visit.named(visit.workspace.uploads)
    return _open(visit, own, _as_asked(visit, own.source))


def reopen_reading(visit: Visit) -> Response:
    draft = visit.draft
    return _open(visit, visit.workspace.uploads[draft.upload], _as_asked(visit, draft.source), draft)


def _as_asked(visit: Visit, source: Source) -> Source:
    sheet, encoding = (
        str(visit.form.get(name, getattr(source, name) or "")) for name in ("sheet", "encoding")
    )
    return Source(
        source.files, sheet or None, encoding.strip() or None, next(iter(visit.stored("codebook")), None)
    )


def _open(visit: Visit, own: Upload, source: Source, earlier: Draft | None = None) -> Response:
    problem = ""
    try:
        if source.sheet is not None or not visit.workspace.sheets(own):
            return go(f"/readings/{visit.workspace.open(own, source, earlier).id}/")
    except InputError as error:
        problem, own.has_failed = str(error), True
    context = {"upload": own, "source": source, "problem": problem, "earlier": earlier}
    return visit.page("open.html", 400 if problem else 200, **context)
