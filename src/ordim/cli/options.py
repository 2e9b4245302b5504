"""The arguments and options that several commands share."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from typer import Argument, Option

from ordim.core.errors import InputError
from ordim.core.options import Rule, figure_formats

READING = "Reading the survey"
_RUNNING = "Running"
_COLUMNS = "Other columns"
_MOST_SIZES = 100


def _checked_formats(text: str | None) -> str | None:
    figure_formats(text or "none")
    return text


SurveyFiles = Annotated[
    list[Path],
    Argument(
        metavar="SURVEY...",
        help="A CSV, TSV, Excel, SPSS, Stata, SAS, R, Parquet or zip file, as exported. Several are stacked.",
        show_default=False,
    ),
]
OutputFolder = Annotated[
    Path, Option("--output", "-o", metavar="DIR", help="The folder for the results.", show_default=False)
]
Where = Annotated[
    str | None,
    Option(
        metavar="CONDITION",
        help="Keep only these respondents, as in 'age >= 30 and sex = Female'.",
        rich_help_panel=READING,
    ),
]
Center = Annotated[
    Literal["respondent"] | None,
    Option(help="Take out how high each person answers.", rich_help_panel=READING),
]
By = Annotated[
    str | None,
    Option(
        metavar="COLUMN",
        help="Compare this column's groups, and test whether the items work alike in them. age:30,50 cuts a "
        "number into bands.",
    ),
]
Scale = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=ITEMS",
        help="A scale, as in Trust=q1:q5. Give it once for each. A minus marks reversed items, as in "
        "Trust=q1:q5,-q3. By default the scales are the codebook's, or else they are found.",
    ),
]
Covariates = Annotated[
    str | None,
    Option(
        metavar="COLUMNS", help="Columns that predict the class, within the model.", rich_help_panel=_COLUMNS
    ),
]
Numeric = Annotated[
    str | None,
    Option(
        metavar="COLUMNS",
        help="Those of the other columns whose labels count as numbers.",
        rich_help_panel=_COLUMNS,
    ),
]
Categorical = Annotated[
    str | None,
    Option(
        metavar="COLUMNS",
        help="Those of the other columns whose numbers are categories.",
        rich_help_panel=_COLUMNS,
    ),
]
References = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN=CATEGORY",
        help="The category of a covariate with which its others are compared. Give it once for each.",
        rich_help_panel=_COLUMNS,
    ),
]
Color = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Draw a map of the respondents, coloured by this column's groups."),
]
ScoresFile = Annotated[
    Path | None,
    Option(
        "--scores",
        metavar="FILE",
        help="Also write the input's columns with the scores: .csv, .xlsx, .sav, .dta or .parquet.",
    ),
]
Office = Annotated[
    bool,
    Option("--office", help="Also write the report as report.docx, and its tables as tables.xlsx."),
]
Figures = Annotated[
    str | None,
    Option(
        metavar="LIST",
        help=(
            "The formats of the figures' files: any of svg, pdf and png, with commas between, or none. The "
            "default is all three, but compare and simulate write none without --office."
        ),
        callback=_checked_formats,
    ),
]
Methods = Annotated[
    str | None,
    Option(
        metavar="METHODS",
        help="The methods to compare, by default all. 'ordim fit --help' lists them, and commas go between.",
    ),
]
Preset = Annotated[
    Literal["prokop"] | None,
    Option(help="Follow Prokop and Řezanková: their four methods, with SPSS's defaults."),
]
ReducedDistance = Annotated[
    Literal["euclidean", "kendall"], Option(help="The distance between two respondents' scores.")
]
Seed = Annotated[int, Option(metavar="N", min=0, help="The seed of all chance.", rich_help_panel=_RUNNING)]
Jobs = Annotated[
    int | None,
    Option(metavar="N", help="The number of threads. The default is every core.", rich_help_panel=_RUNNING),
]
Scheduler = Annotated[
    str | None,
    Option(
        metavar="ADDRESS",
        help="A Dask scheduler, for folds, halves, bootstrap samples and Monte Carlo runs.",
        rich_help_panel=_RUNNING,
    ),
]


def names(text: str | None, known: Sequence[str] = ()) -> list[str]:
    """The entries of a list with commas. A name that is `known` may hold commas itself."""
    whole = "".join(f"{re.escape(name)}|" for name in sorted(known, key=len, reverse=True) if "," in name)
    return re.findall(rf"\s*({whole}[^,\s][^,]*?)\s*(?:,|\Z)", text or "")


def named(
    flag: str, texts: list[str] | None, wanted: str = 'a name and its items, as in "Trust=q1:q5"'
) -> dict[str, str] | None:
    """What the uses of a flag such as --scale hold."""
    found: dict[str, str] = {}
    for text in texts or ():
        name, _, items = (part.strip() for part in text.partition("="))
        if not name or not items:
            raise InputError(f"{flag} is {text!r}, and must be {wanted}.")
        if name in found:
            raise InputError(f"{flag} names {name} twice. Give it once, with commas between any items.")
        found[name] = items
    return found or None


def references(texts: list[str] | None) -> dict[str, str] | None:
    return named("--reference", texts, 'a covariate and its category, as in "region=North"')


def sizes(flag: str, text: str, other: str = "") -> int | range:
    """A number such as 3, or a range such as 1:8 with both ends."""
    ends = [end.strip() for end in text.split(":")]
    if len(ends) <= 2 and all(end.isdecimal() for end in ends):
        first, last = int(ends[0]), int(ends[-1])
        if 1 <= first <= last < first + _MOST_SIZES:
            return first if len(ends) == 1 else range(first, last + 1)
    raise InputError(f"{flag} is {text!r}, and must be a number from 1 up{other}, or a range such as 1:8.")


def dimensions(text: str | None) -> Any:
    """What --dimensions holds: a rule's name, or `sizes`."""
    rules = get_args(Rule)
    return text if text in (None, *rules) else sizes("--dimensions", str(text), f", {', '.join(rules)}")
