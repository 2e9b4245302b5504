"""ordim shorten"""

from typing import Annotated

from typer import Option

from ordim.cli import options, running, terminal
from ordim.cli.flags import with_reading
from ordim.survey.options import Reading


@with_reading
def shorten(
    survey: options.SurveyFiles,
    keep: Annotated[int, Option(metavar="N", help="The number of questions to keep.", show_default=False)],
    output: options.OutputFolder,
    include: Annotated[str | None, Option(metavar="LIST", help="Items that must stay.")] = None,
    exclude: Annotated[str | None, Option(metavar="LIST", help="Items that must go.")] = None,
    *,
    reading: Reading,
    where: options.Where = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
) -> None:
    """Find which questions to keep in a shorter questionnaire, and what is lost."""
    running.check_outputs(output, None, [*survey, reading.codebook])
    with running.running(jobs) as progress:
        from ordim.api import shortening

        data = running.read(survey, reading)
        result = shortening.shorten(
            data,
            keep,
            include=options.names(include),
            exclude=options.names(exclude),
            where=where,
            random_state=seed,
            progress=progress,
        )
        report = running.write(result, output, progress)
    terminal.show_summary(result.summary(), most_tables=2, decimals=3, short_labels=data.short_labels)
    terminal.note(f"The report is {report}")
