"""Starting the app on the loopback address, and stopping it so that nothing stays behind."""

import os
import socket
import threading
import webbrowser
from collections.abc import Callable, Sequence
from pathlib import Path

import uvicorn

from ordim.cli import terminal
from ordim.cli.app.guard import LOOPBACK, Guard
from ordim.cli.app.private_folder import private_folder, remove
from ordim.cli.app.worker import Worker
from ordim.core.errors import InputError
from ordim.core.signals import before_ending

_FOR_READING = ("ordim.cli.app.reader", "ordim.api.respondents")
_FOR_JOBS = (
    "ordim.cli.app.execution",
    *(
        f"ordim.api.{job}"
        for job in ("comparison", "scale_building", "segmentation", "shortening", "fitting")
    ),
    "ordim.report.word",
    "ordim.report.workbook",
    "matplotlib.figure",
)


class _Server(uvicorn.Server):
    end_work: Callable[[], None]

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """A request that waits for a worker would hold up the end."""
        self.end_work()
        await super().shutdown(sockets)


def serve(paths: Sequence[Path], port: int, *, opens_browser: bool) -> None:
    if absent := [path for path in paths if not path.exists()]:
        raise InputError(f"Cannot read {absent[0]}: there is no such file.")
    with _listening(port) as listener, private_folder() as folder:
        reader, runner = Worker(folder, _FOR_READING), Worker(folder, _FOR_JOBS)

        def end_work() -> None:
            reader.close()
            runner.close()

        def clean_up() -> None:
            end_work()
            remove(folder)

        try:
            with before_ending(clean_up):
                reader.start()
                # The worker's imports and these take their second side by side.
                from ordim.cli.app.pages.site import site
                from ordim.cli.app.workspace import Workspace

                guard, workspace = Guard(listener.getsockname()[1]), Workspace(folder, reader, runner, paths)
                pages = site(workspace, stop=lambda: setattr(server, "should_exit", True))
                server = _Server(_config(guard.around(pages)))
                server.end_work = end_work
                terminal.note("ordim runs at this address, on this computer alone. Ctrl-C stops it.")
                print(guard.address, flush=True)
                if opens_browser:
                    threading.Thread(target=webbrowser.open, args=(guard.first_address,), daemon=True).start()
                server.run([listener])
        finally:
            end_work()


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(
            f"Cannot listen on port {port}: {cause}. Choose another, or leave --port out."
        ) from error


def _config(app: Callable[..., object]) -> uvicorn.Config:
    # A log of requests would hold the key.
    return uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        ws="none",
        access_log=False,
        log_level="error",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
