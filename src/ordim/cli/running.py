"""What surrounds a command's work: early checks, the threads or the cluster, and word of what goes on."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ordim.cli import terminal
from ordim.cli.flags import spelling
from ordim.core.errors import InputError
from ordim.core.files import check_folder, refuse_overwrite
from ordim.core.progress import Progress
from ordim.survey.options import Reading

if TYPE_CHECKING:
    from ordim.api.result import Result
    from ordim.survey.survey import Survey

_OWN_FILES = ("report.html", "results.json", "scores.csv", "comparison.csv", "model.ordim")
_CONNECT_SECONDS = 10


def check_outputs(
    folder: Path,
    scores: Path | None,
    inputs: Sequence[Path | None],
    writes: Sequence[str] = (),
    *,
    office: bool = False,
) -> None:
    """Refuse, before the work, outputs that could not be written after it.

    `writes` names the files that the command puts beside its report.
    """
    writes = [*writes, *["report.docx", "tables.xlsx"] * office]
    own = [folder / name for name in (*_OWN_FILES, *writes)]
    refuse_overwrite([folder, *own], inputs)
    check_folder(folder, ["report.html", "results.json", *writes])
    if scores is not None:
        from ordim.survey.writing.scores import check_output

        refuse_overwrite([scores], inputs)
        check_output(scores)
        if scores.resolve() in [path.resolve() for path in own]:
            raise InputError(f"{scores} is one of the command's own files. Choose another name for --scores.")


def read(paths: Sequence[Path], reading: Reading, scales: Mapping[str, str] | None = None) -> "Survey":
    """Read a survey, or the items of these scales, and say how it was read."""
    from ordim.api.named_scales import read_for_scales

    survey = read_for_scales(paths, reading, scales)
    terminal.notes(survey.notes)
    return survey


@contextmanager
def running(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Progress]:
    """Set the threads and the cluster for the work inside, and yield where it reports progress."""
    from ordim.core.jit import on_first_compile
    from ordim.core.parallel import thread_budget

    with ExitStack() as stack:
        stack.enter_context(thread_budget(jobs))
        stack.enter_context(on_first_compile(_announce_compiling))
        if scheduler is not None:
            stack.enter_context(_cluster(scheduler))
        yield stack.enter_context(terminal.progress())


def write(
    result: "Result",
    folder: Path,
    progress: Progress,
    office: bool,
    figures: str | None,
    scores: Path | None = None,
) -> Path:
    progress("Writing the report", 0, 1)
    return result.write(
        folder, scores=scores, office=office, figures=figures, spelling=spelling, progress=progress
    )


def _announce_compiling() -> None:
    terminal.note(
        "Compiling ordim's numerical loops for this machine. This takes some seconds, on first use only."
    )


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install ordim with its extra: ordim[dask].") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}.") from error
    with client, parallel_config(backend="dask"):
        if not client.nthreads():
            raise InputError(f"The Dask scheduler at {address} has no workers.")
        yield
