"""ordim shorten"""

from typing import Annotated

from typer import Option

from ordim.cli import options, running, terminal
from ordim.cli.flags import with_reading
from ordim.items.options import Aim
from ordim.survey.options import Reading


@with_reading
def shorten(
    survey: options.SurveyFiles,
    keep: Annotated[int, Option(metavar="N", help="The number of questions to keep.", show_default=False)],
    output: options.OutputFolder,
    scale: options.Scale = None,
    aim: Annotated[
        Aim | None,
        Option(
            help=(
                "To keep each scale's reliability, or to predict every item. The default is scales, where "
                "there are any."
            )
        ),
    ] = None,
    include: Annotated[str | None, Option(metavar="ITEMS", help="Items that must stay.")] = None,
    exclude: Annotated[str | None, Option(metavar="ITEMS", help="Items that must go.")] = None,
    *,
    reading: Reading,
    where: options.Where = None,
    office: options.Office = False,
    figures: options.Figures = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
) -> None:
    """Find which questions to keep in a shorter questionnaire, and what is lost."""
    declared = options.named("--scale", scale)
    running.check_outputs(output, None, [*survey, reading.codebook], office=office)
    with running.running(jobs) as progress:
        from ordim.api import shortening

        data = running.read(survey, reading, declared)
        result = shortening.shorten(
            data,
            keep,
            scales=declared,
            aim=aim,
            include=options.names(include, list(data.answers.columns)),
            exclude=options.names(exclude, list(data.answers.columns)),
            where=where,
            random_state=seed,
            progress=progress,
        )
        report = running.write(result, output, progress, office, figures)
    terminal.show_summary(result.summary(), most_tables=2, decimals=3, short_labels=data.short_labels)
    terminal.note(f"The report is {report}")
