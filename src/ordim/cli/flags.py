"""Declared options as flags, and the flags' spelling in notes and errors."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from ordim.cli.options import READING, names
from ordim.core.errors import InputError
from ordim.core.options import Option, options_of
from ordim.methods import METHODS, Method
from ordim.survey.options import Reading

# The options that have a shared flag of another name.
_RENAMED = {
    "n_components": "dimensions",
    "n_classes": "classes",
    "random_state": "seed",
    "n_jobs": "jobs",
    "sample_weight": "count",
    "survey_weight": "weight",
    "with_match": "match",
    "pair_weight": "pair-weights",
    "init": "start",
    "scales": "scale",
    "cross_loadings": "cross-loading",
}
_OF_JOBS = (
    "aim",
    "by",
    "categorical",
    "center",
    "color",
    "correlated_residuals",
    "covariates",
    "exclude",
    "figures",
    "include",
    "keep",
    "label",
    "lr_samples",
    "names",
    "numeric",
    "profile",
    "reference",
    "start",
    "structure",
    "typing",
    "where",
)


def spelling(name: str, value: str | None = None) -> str | None:
    """The flag for an option of Python's, if there is one."""
    declared = (options_of(each) for each in (Reading, *(method.declaration for method in METHODS.values())))
    if name not in (*_RENAMED, *_OF_JOBS) and not any(name in options for options in declared):
        return None
    if ends := re.fullmatch(r"range\((\d+), (\d+)\)", value or ""):
        value = f"{ends[1]}:{int(ends[2]) - 1}"
    flag = _RENAMED.get(name, name).replace("_", "-")
    return {None: f"--{flag}", "True": f"--{flag}", "False": f"--no-{flag}"}.get(value, f"--{flag} {value}")


def with_reading(command: Callable[..., None], *only: str) -> Callable[..., None]:
    """The command with flags for the options of `Reading`, or `only` some, in place of `reading`."""
    options = {name: each for name, each in options_of(Reading).items() if name in only or not only}

    @wraps(command)
    def flagged(**given: Any) -> None:
        reading = Reading(**{name: given.pop(name) for name in options})
        command(reading=reading, **given)

    flags = [_parameter(each, each.help, READING) for each in options.values()]
    own = signature(command).parameters.values()
    return with_parameters(
        flagged, [new for old in own for new in (flags if old.name == "reading" else [old])]
    )


def with_parameters(command: Callable[..., None], parameters: Sequence[Parameter]) -> Callable[..., None]:
    """The command, which takes keywords, as Typer is to see it."""
    named = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    command.__dict__["__signature__"] = signature(lambda: None).replace(parameters=named)
    command.__annotations__ = {each.name: each.annotation for each in named}
    return command


def method_parameters(method: Method) -> list[Parameter]:
    """The flags of a method's own options. Each is None unless given."""
    own = [each for name, each in options_of(method.declaration).items() if name not in _RENAMED]
    own = [each for each in own if each.types or each.choices or each.shape != "one"]
    return [
        _parameter(each, _help(each, method.options.get(each.name, each.default)), "Options of the method")
        for each in own
    ]


def method_options(method: Method, given: dict[str, Any], items: Sequence[str]) -> dict[str, Any]:
    """What the estimator gets for those flags. It checks the values itself."""
    declared = options_of(method.declaration)
    return {name: _value(declared[name], text, items) for name, text in given.items() if text is not None}


def _parameter(option: Option, help: str, panel: str) -> Parameter:
    kind: Any = bool if bool in option.types else Path if Path in option.types else str
    metavar = None if kind is bool else "ITEMS" if option.shape == "items" else option.metavar
    flag = typer.Option(metavar=metavar, help=help, rich_help_panel=panel)
    return Parameter(
        option.name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, flag]
    )


def _help(option: Option, default: Any) -> str:
    sentences = [option.help.replace("`", "").replace('"', "")]
    if len(option.choices) > 1:
        sentences.append(f"One of {', '.join(option.choices)}.")
    if option.shape == "by item":
        sentences.append("By item, as in A1=VALUE,B*=VALUE.")
    if default is not None:
        sentences.append(
            f"Default: {('on' if default else 'off') if isinstance(default, bool) else default}."
        )
    return " ".join(sentences)


def _value(option: Option, given: str | bool, items: Sequence[str]) -> Any:
    def matches(pattern: str) -> list[str]:
        found = [pattern] if pattern in items else [item for item in items if fnmatchcase(item, pattern)]
        if not found:
            raise InputError(f"`{option.name}` names {pattern}, which is not among the items.")
        return found

    if isinstance(given, bool):
        return given
    if option.shape == "items":
        return [item for name in names(given, items) for item in matches(name)]
    if "=" in given:
        # In "numeric,A*=nominal", the value without a name is for all the other items.
        entries = sorted((entry.rpartition("=") for entry in names(given)), key=lambda entry: bool(entry[0]))
        return {item: _scalar(text) for name, _, text in entries for item in matches(name.strip() or "*")}
    return [_scalar(text) for text in names(given)] if "," in given else _scalar(given)


def _scalar(text: str) -> int | float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text.strip()
