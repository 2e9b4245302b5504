"""What all pages share: templates, forms, and a cause in place of a failure."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from ordim.cli.app import uploads
from ordim.cli.app.draft import Draft
from ordim.cli.app.edits import Form
from ordim.cli.app.jobs import LABELS, in_words
from ordim.cli.app.outline import Stored
from ordim.cli.app.workspace import Workspace
from ordim.cli.commands import cause
from ordim.core.errors import InputError
from ordim.core.text import clipped, counted, number, printable
from ordim.core.version import __version__
from ordim.survey.columns.roles import Role
from ordim.survey.formats.contents import MAX_COLUMNS

Thing = TypeVar("Thing")

_FIELDS_A_COLUMN = 5


@dataclass(frozen=True)
class Visit:
    """One request. `form` holds what was posted, or else the address's query."""

    workspace: Workspace
    request: Request
    form: Form

    def named(self, things: Mapping[str, Thing]) -> Thing:
        """The one whose id is in the address."""
        if (found := things.get(self.request.path_params["id"])) is None:
            raise HTTPException(404)
        return found

    @property
    def draft(self) -> Draft:
        return self.named(self.workspace.drafts)

    @property
    def values(self) -> dict[str, list[str]]:
        return {name: [v for v in self.form.getlist(name) if isinstance(v, str)] for name in self.form}

    def stored(self, name: str) -> list[Stored]:
        """The files that were uploaded in a field, now in the private folder."""
        files = (each for each in self.form.getlist(name) if isinstance(each, UploadFile) and each.filename)
        return [uploads.store(self.workspace.folder, each.filename or "", each.file) for each in files]

    def page(self, template: str, status: int = 200, **context: Any) -> Response:
        draft = context.get("draft")
        around = {"draft": None, "upload": draft and self.workspace.uploads[draft.upload]}
        runs = list(self.workspace.runs.values())[::-1]
        return HTMLResponse(rendered(template, **{**around, **context}, runs=runs), status)


def route(path: str, method: str, handler: Callable[[Visit], Response]) -> Route:
    """The handler runs on a thread of its own, as it may wait for a worker."""

    async def endpoint(request: Request) -> Response:
        async with request.form(max_fields=_FIELDS_A_COLUMN * MAX_COLUMNS) as posted:
            visit = Visit(
                request.app.state.workspace, request, posted if method == "POST" else request.query_params
            )
            try:
                return await run_in_threadpool(handler, visit)
            except (InputError, OSError) as error:
                return visit.page("problem.html", 400, problem=cause(error))

    return Route(path, endpoint, methods=[method])


def go(address: str) -> Response:
    return RedirectResponse(address, 303)


def rendered(template: str, **context: Any) -> str:
    return templates().get_template(template).render(context)


@cache
def templates() -> Environment:
    found = Environment(
        loader=PackageLoader("ordim.cli.app"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    found.filters |= {
        "printable": printable,
        "in_words": lambda text: printable(in_words(text)),
        "clipped": lambda text, most: clipped(printable(text), most),
        "counted": counted,
        "code": number,
        "thousands": "{:,.0f}".format,
    }
    found.tests["opens"] = str.startswith
    found.globals |= {
        "version": __version__,
        "labels": LABELS,
        "uploads": uploads,
        "background": Role.DEMOGRAPHIC,
        "useless": (Role.EMPTY, Role.ID, Role.TEXT, Role.DATE),
        "is_windows": os.name == "nt",
    }
    return found
