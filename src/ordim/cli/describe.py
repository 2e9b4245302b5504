"""ordim describe"""

from typing import Annotated

from typer import Option

from ordim.cli import options, running, terminal
from ordim.cli.flags import with_reading
from ordim.survey.options import Reading


@with_reading
def describe(
    survey: options.SurveyFiles,
    output: options.OutputFolder,
    by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Also show this column's groups. age:30,50 cuts a number into bands."),
    ] = None,
    *,
    reading: Reading,
    where: options.Where = None,
    office: options.Office = False,
    figures: options.Figures = None,
) -> None:
    """Show the answers themselves: each item's percentages, mean and median, and a chart."""
    running.check_outputs(
        output, None, [*survey, reading.codebook], ["answers.csv", "shares.csv"], office=office
    )
    with running.running() as progress:
        from ordim.api import description
        from ordim.core.reversal import REVERSED

        data = running.read(survey, reading)
        result = description.describe(data, by, where=where)
        report = running.write(result, output, progress, office, figures)
    terminal.show_summary(
        result.summary(),
        decimals=2,
        short_labels={name: label.removesuffix(REVERSED) for name, label in data.short_labels.items()},
    )
    terminal.note(f"The report is {report}")
