"""ordim simulate"""

from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from ordim.cli import options, running, terminal
from ordim.core.errors import InputError


def _varied(text: str) -> Any:
    return Option(
        metavar="LIST", help=text, rich_help_panel="The surveys: the first values make the base case"
    )


def simulate(
    output: options.OutputFolder,
    structures: Annotated[str, _varied("The true structures.")] = "factors,classes,none",
    respondents: Annotated[str, _varied("Numbers of respondents.")] = "100,500",
    items: Annotated[str, _varied("Numbers of items.")] = "24,12",
    categories: Annotated[str, _varied("Numbers of points on the scale.")] = "7,3",
    skew: Annotated[str, _varied("How far answers lean to the top, in standard deviations.")] = "0,1",
    missing: Annotated[str, _varied("Shares of missing answers.")] = "0,0.2",
    dimensions: Annotated[
        int, Option(metavar="N", help="The true number of factors. There is one class more.")
    ] = 4,
    grid: Annotated[bool, Option("--grid", help="Take every combination, not one change at a time.")] = False,
    runs: Annotated[int, Option(metavar="N", help="The number of surveys of each kind.")] = 5,
    methods: options.Methods = None,
    preset: options.Preset = None,
    reduced_distance: options.ReducedDistance = "euclidean",
    office: options.Office = False,
    figures: options.Figures = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Compare the methods on simulated surveys of known structure."""
    running.check_outputs(output, None, [], ["simulation.csv", "runs.csv"], office=office)
    with running.running(jobs, scheduler) as progress:
        from ordim.api import simulation

        result = simulation.simulate(
            structures=_values("--structures", structures, str),
            respondents=_values("--respondents", respondents, int),
            items=_values("--items", items, int),
            categories=_values("--categories", categories, int),
            skew=_values("--skew", skew, float),
            missing=_values("--missing", missing, float),
            n_components=dimensions,
            grid=grid,
            n_runs=runs,
            methods=methods,
            preset=preset,
            reduced_distance=reduced_distance,
            random_state=seed,
            progress=progress,
        )
        report = running.write(result, output, progress, office, figures)
    terminal.show_summary(result.summary())
    terminal.note(f"The report is {report}")


def _values(flag: str, text: str, kind: Callable[[str], Any]) -> list[Any]:
    try:
        return [kind(name) for name in options.names(text)]
    except ValueError as error:
        what = "whole numbers" if kind is int else "numbers"
        raise InputError(f"{flag} is {text!r}, and must be {what} with commas between.") from error
