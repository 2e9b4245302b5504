"""ordim fit: one subcommand for each row of the table of methods."""

from collections.abc import Callable
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from ordim.cli import options, running, terminal
from ordim.cli.command import Command
from ordim.cli.method_flags import flags
from ordim.core.errors import InputError
from ordim.study.methods import METHODS, Method

if TYPE_CHECKING:
    from ordim.survey.survey import Survey

_MOST_PRINTED_TABLES = 3
# The options that only some estimators can use, with how the paths of those estimators begin.
_ONLY_FOR = {
    "covariates": ("latent.estimators.latent_class", "latent.estimators.latent_profile"),
    "lr_samples": ("latent.",),
    "start": ("mds.",),
    "pair_weights": ("mds.",),
}


def fit_commands() -> Typer:
    commands = Typer(
        help="Fit one method in depth: its tables, figures, scores and model.",
        no_args_is_help=True,
        subcommand_metavar="METHOD SURVEY -o DIR",
    )
    for method in METHODS.values():
        add = commands.command(method.name, cls=Command, help=f"{method.title}.", rich_help_panel="Methods")
        add(_command(method))
    return commands


def _command(method: Method) -> Callable[..., None]:
    """`_fit` for this method, with the options that it can use and with its own."""

    def command(**given: Any) -> None:
        _fit(method, **given)

    shared = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for name, parameter in signature(_fit).parameters.items()
        if name not in ("method", "own")
        and method.estimator.startswith(_ONLY_FOR.get(name, ""))
        and (name != "classes" or method.kind == "classes")
    ]
    own = [flag.parameter() for flag in flags(method)]
    command.__dict__["__signature__"] = signature(command).replace(parameters=[*shared, *own])
    return command


def _fit(
    method: Method,
    survey: options.SurveyFiles,
    output: options.OutputFolder,
    dimensions: Annotated[
        str | None,
        Option(
            metavar="N",
            help="The number of dimensions; MDS and the latent models also take a range such as 1:6. "
            "By default, parallel analysis chooses.",
        ),
    ] = None,
    classes: Annotated[
        str | None,
        Option(
            metavar="N",
            help="The number of classes, or a range such as 1:8. By default, the dimensions plus one.",
        ),
    ] = None,
    covariates: Annotated[str | None, Option(metavar="LIST", help="Columns that predict the class.")] = None,
    lr_samples: Annotated[
        int,
        Option(
            metavar="N", help="With a range: the samples of the bootstrap likelihood-ratio test, such as 99."
        ),
    ] = 0,
    start: Annotated[
        Path | None, Option(metavar="FILE", help="Coordinates to start from, laid out as in scores.csv.")
    ] = None,
    pair_weights: Annotated[
        Path | None, Option(metavar="FILE", help="A matrix of weights, for --dissimilarity precomputed.")
    ] = None,
    by: options.By = None,
    scores: options.ScoresFile = None,
    items: options.Items = None,
    battery: options.Battery = None,
    weight: options.Weight = None,
    count: options.Count = None,
    codebook: options.CodebookFile = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    where: options.Where = None,
    center: options.Center = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    **own: Any,
) -> None:
    size = _size(method, dimensions, classes)
    reading = {"items": items, "battery": battery, "weight": weight, "count": count, "codebook": codebook}
    running.check_outputs(
        output, scores, [*survey, codebook, start, pair_weights], ["scores.csv", "model.ordim"]
    )
    short_labels: dict[str, str] = {}
    with running.running(jobs, scheduler) as progress:
        from ordim.api import fitting

        if own.get("dissimilarity") == "precomputed":
            others = {**reading, "by": by, "scores": scores, "where": where, "center": center}
            if unusable := [name for name, value in others.items() if value is not None]:
                raise InputError(
                    f"--{unusable[0]} is for a survey, and --dissimilarity precomputed takes a matrix."
                )
            if len(survey) > 1:
                raise InputError("--dissimilarity precomputed takes one file. Put all the matrices into it.")
            progress("Fitting", 0, 1)
            result = fitting.fit_matrix(
                method.name,
                survey[0],
                size,
                start=start,
                pair_weights=pair_weights,
                sheet=sheet,
                encoding=encoding,
                random_state=seed,
                **_own(method, own, []),
            )
        elif pair_weights is not None:
            raise InputError(
                "--pair-weights is for a matrix. Add --dissimilarity precomputed, or use --weight."
            )
        else:
            data = _read(method, survey, **reading, sheet=sheet, encoding=encoding)
            short_labels = data.short_labels
            result = fitting.fit(
                method.name,
                data,
                size,
                where=where,
                center=center,
                by=by,
                covariates=options.names(covariates),
                lr_samples=lr_samples,
                start=start,
                random_state=seed,
                progress=progress,
                **_own(method, own, list(data.answers.columns)),
            )
        report = running.write(result, output, progress, scores)
    most_tables = _MOST_PRINTED_TABLES + isinstance(size, range) + (by is not None)
    terminal.show_summary(result.summary(), most_tables, short_labels=short_labels)
    terminal.note(f"The report is {report}")


def _read(method: Method, paths: list[Path], **reading: Any) -> "Survey":
    try:
        return running.read(paths, **reading)
    except InputError as error:
        if method.fitted_to and len(paths) == 1 and paths[0].is_file() and not any(reading.values()):
            raise InputError(
                f"{error} If it is a matrix of proximities, add --dissimilarity precomputed."
            ) from error
        raise


def _size(method: Method, dimensions: str | None, classes: str | None) -> int | range | None:
    if classes is not None and dimensions is not None:
        raise InputError("Give --classes or --dimensions, not both.")
    if classes is not None:
        return options.sizes("--classes", classes)
    if dimensions is None:
        return None
    size = options.sizes("--dimensions", dimensions)
    return (
        method.size(size) if isinstance(size, int) else range(method.size(size.start), method.size(size.stop))
    )


def _own(method: Method, given: dict[str, Any], items: list[str]) -> dict[str, Any]:
    return {
        flag.name: flag.value(given[flag.name], items)
        for flag in flags(method)
        if given[flag.name] is not None
    }
