"""ordim compare"""

from typing import Annotated

from typer import Option

from ordim.cli import options, running, terminal
from ordim.cli.flags import with_reading
from ordim.methods import choose_methods
from ordim.survey.options import Reading


@with_reading
def compare(
    survey: options.SurveyFiles,
    output: options.OutputFolder,
    dimensions: Annotated[
        str | None,
        Option(
            metavar="N",
            help="A number, a range such as 1:8, or a rule: auto (the default), parallel or kaiser.",
        ),
    ] = None,
    methods: options.Methods = None,
    preset: options.Preset = None,
    dissimilarity: Annotated[
        str | None, Option(metavar="NAME", help="The distance for proxscal and alscal. The default is rank.")
    ] = None,
    reduced_distance: options.ReducedDistance = "euclidean",
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="A column for the nearest neighbours to predict.")
    ] = None,
    by: options.By = None,
    scores: options.ScoresFile = None,
    *,
    reading: Reading,
    where: options.Where = None,
    center: options.Center = None,
    office: options.Office = False,
    figures: options.Figures = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Fit every method to a survey, and find which keeps the most of its structure."""
    wanted = options.dimensions(dimensions)
    choose_methods(methods, preset)
    running.check_outputs(
        output, scores, [*survey, reading.codebook], ["scores.csv", "comparison.csv"], office=office
    )
    with running.running(jobs, scheduler) as progress:
        from ordim.api import comparison

        data = running.read(survey, reading)
        result = comparison.compare(
            data,
            wanted,
            methods=methods,
            where=where,
            center=center,
            by=by,
            label=label,
            preset=preset,
            dissimilarity=dissimilarity,
            reduced_distance=reduced_distance,
            random_state=seed,
            progress=progress,
        )
        report = running.write(result, output, progress, office, figures, scores)
    terminal.show_summary(result.summary(), decimals=3)
    terminal.note(f"The report is {report}")
