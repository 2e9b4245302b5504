"""The app's addresses."""

from collections.abc import Callable

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from ordim.cli.app import uploads
from ordim.cli.app.pages import files, jobs, reading, results
from ordim.cli.app.pages.rendering import Visit, route
from ordim.cli.app.workspace import Workspace

_FORM_BYTES = 100_000


def site(workspace: Workspace, stop: Callable[[], None]) -> ASGIApp:
    def stopped(visit: Visit) -> Response:
        response = visit.page("stopped.html")
        response.background = BackgroundTask(stop)
        return response

    def problem(request: Request, status: int, text: str) -> Response:
        return Visit(workspace, request, request.query_params).page("problem.html", status, problem=text)

    def refused(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            text = "There is no such page." if error.status_code in (404, 405) else error.detail
            return problem(request, error.status_code, text)
        return problem(request, 500, f"This is a fault in ordim, and not in what you gave it: {error!r}")

    routes = [
        route("/", "GET", files.home),
        route("/files", "POST", files.upload),
        route("/example", "POST", files.example),
        route("/files/{id}", "GET", files.opened),
        route("/files/{id}", "POST", files.reopen),
        route("/readings/{id}/", "GET", reading.page),
        route("/readings/{id}/", "POST", reading.save),
        route("/readings/{id}/verdict", "GET", reading.verdict),
        route("/readings/{id}/codebook.toml", "GET", reading.codebook),
        route("/readings/{id}/reopen", "POST", files.reopen_reading),
        route("/readings/{id}/jobs", "GET", jobs.choice),
        route("/readings/{id}/jobs/{job}", "GET", jobs.form),
        route("/readings/{id}/jobs/{job}", "POST", jobs.start),
        route("/runs/{id}/", "GET", results.page),
        route("/runs/{id}/progress", "GET", results.progress),
        route("/runs/{id}/cancel", "POST", results.cancel),
        route("/runs/{id}/", "POST", results.rename),
        route("/runs/{id}/report.html", "GET", results.report),
        route("/runs/{id}/files/{name}", "GET", results.download),
        route("/stop", "GET", lambda visit: visit.page("stop.html")),
        route("/stop", "POST", stopped),
        Mount("/static", StaticFiles(packages=[("ordim.cli.app", "static")])),
    ]
    handlers = {
        HTTPException: refused,
        ClientDisconnect: lambda *_: Response(status_code=400),
        Exception: refused,
    }
    most_bytes = uploads.MOST_BYTES + _FORM_BYTES
    app = Starlette(routes=routes, exception_handlers=handlers, max_body_size=most_bytes)
    app.state.workspace = workspace

    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        """Starlette's own refusal would not name the limit."""
        request = Request(scope)
        is_large = int(request.headers.get("content-length", 0)) > most_bytes
        await (problem(request, 413, uploads.TOO_LARGE) if is_large else app)(scope, receive, send)

    return limited
