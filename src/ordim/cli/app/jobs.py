"""The jobs in plain words, and their forms, which follow from the commands' own options."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import Parameter, signature
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from ordim.cli.app.outline import Outline
from ordim.cli.commands import COMMANDS
from ordim.cli.fit import fit_command
from ordim.cli.flags import spelling
from ordim.core.errors import InputError
from ordim.core.notes import reworded
from ordim.core.options import Option, alternatives, options_of
from ordim.core.text import capitalised
from ordim.methods import METHODS
from ordim.survey.options import Reading

Values = Mapping[str, Sequence[str]]
"""What a form holds, by the names of its fields."""
Kind = Literal["choice", "switch", "number", "text", "lines", "column", "columns", "items", "methods"]


@dataclass(frozen=True)
class Job:
    """A command. Its `main` options are in view, and `labels` word those whose names would not do."""

    name: str
    title: str
    about: str
    main: tuple[str, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)


# fmt: off
JOBS = {job.name: job for job in [
    Job("compare", "Which method suits this survey?",
        "Fit every method, see how much of the answers each one keeps, and get the plainest that is good "
        "enough.", ("by",)),
    Job("scales", "Build scales",
        "Find which questions belong together, or test the scales that you named. You get scores, "
        "reliability and a factor model.", ("dimensions", "by"),
        {"dimensions": "Number of scales to look for", "reference": "Reference group"}),
    Job("segment", "Find segments",
        "Sort people into types, test whether the types are real, and see who is in each.",
        ("classes", "profile", "typing"), {"classes": "Number of segments"}),
    Job("shorten", "Shorten the questionnaire",
        "Find which questions to keep, and what is lost without the others.", ("keep",)),
    Job("fit", "One method in depth",
        "All the tables and figures of one method, such as factor analysis, categorical PCA or latent "
        "classes.", ("dimensions", "classes", "by")),
    Job("score", "Score a new wave",
        "Give new respondents their scores or segments, by the model of an earlier run."),
    Job("describe", "Show the answers",
        "Each question's percentages and mean, as tables and a chart, also by group.", ("by",)),
]}
LABELS = {
    "weight": "Survey weights", "count": "Frequencies", "strata": "Strata", "cluster": "Clusters",
    "where": "Condition", "sheet": "Sheet", "encoding": "Text encoding", "by": "Groups to compare",
    "dimensions": "Number of dimensions", "classes": "Number of classes", "keep": "Questions to keep",
    "profile": "Describe the segments by", "typing": "Questions in a typing tool", "color": "Colour a map by",
    "center": "Remove response style", "label": "Column to predict", "include": "Items that must stay",
    "exclude": "Items that must go", "match": "Items that are the same", "n_init": "Number of starts",
    "max_iter": "Most iterations", "tol": "Tolerance", "lr_samples": "Bootstrap test's samples",
    "numeric": "Treat as numbers", "categorical": "Treat as categories", "reference": "Reference categories",
    "figures": "Formats of the figures' files", "names": "Names of the segments",
}
# fmt: on
# The page of the reading settles these, or they concern the machine.
_ELSEWHERE = {*options_of(Reading), "where", "scale", "office", "jobs", "scheduler"}
_BY_TYPE: Mapping[object, Kind] = {bool: "switch", int: "number", list[str]: "lines"}
_KINDS: Mapping[str | None, Kind] = {
    "COLUMN": "column",
    "COLUMNS": "columns",
    "ITEMS": "items",
    "METHODS": "methods",
}


@dataclass(frozen=True)
class Field:
    """One option in a form. A field that is left empty, or at its `default`, gives no flag."""

    name: str
    label: str
    help: str
    kind: Kind
    choices: tuple[str, ...]
    default: str
    is_required: bool

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    def arguments(self, values: Values, outline: Outline, items: Mapping[int, str]) -> list[str]:
        given = [text.strip() for text in values.get(self.name, ()) if text.strip() not in ("", self.default)]
        if not given:
            if self.is_required:
                raise InputError(f"“{self.label}” is empty, and this job needs it.")
            return []
        if self.kind == "switch":
            return [self.flag if given[0] == "yes" else f"--no-{self.flag[2:]}"]
        if self.kind == "lines":
            return [
                part
                for line in given[0].splitlines()
                if line.strip()
                for part in flagged(self.flag, line.strip())
            ]
        if self.kind in ("column", "columns", "items"):
            names = items if self.kind == "items" else {k: each.name for k, each in outline.columns.items()}
            given = [name for k, name in names.items() if str(k) in given]
        cuts = "".join(values.get(f"{self.name}-cuts", ())).replace(",", " ").split()
        return flagged(self.flag, ",".join(given) + f":{','.join(cuts)}" * bool(cuts))


def flagged(flag: str, value: str) -> list[str]:
    """A flag and its value, which must not be taken for another flag."""
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]


def fields_of(job: Job, method: str) -> list[Field]:
    """The options of a job's command, but for those that name files. `method` is that of `fit`."""
    command: Callable[..., None] = fit_command(METHODS[method]) if job.name == "fit" else COMMANDS[job.name]
    declared = options_of(METHODS[method].declaration) if job.name == "fit" else {}
    elsewhere = _ELSEWHERE - ({"encoding"} if job.name == "score" else set())
    own = (each for name, each in signature(command).parameters.items() if name not in elsewhere)
    fields = (_field(each, job, declared.get(each.name)) for each in own)
    return [each for each in fields if each is not None]


def in_words(text: str) -> str:
    """A note or an error, with the options as the pages name them."""
    own = {"codebook": "codebook", "items": "their tick boxes", "battery": "Ticking its items"}

    def spelled(name: str, value: str | None) -> str | None:
        flag = spelling(name)
        label = flag and LABELS.get(flag[2:].replace("-", "_"))
        if name in own or not label:
            return own.get(name) or spelling(name, value)
        return f"“{label}”" + f" set to {value}" * bool(value)

    return reworded(text, spelled).replace("'ordim inspect' says", "“Other columns” says")


def _field(parameter: Parameter, job: Job, declared: Option | None) -> Field | None:
    annotation, about = get_args(parameter.annotation)
    types = list(alternatives(annotation))
    if Path in types or list[Path] in types:
        return None
    choices = tuple(word for each in types if get_origin(each) is Literal for word in get_args(each))
    is_one_word = declared and declared.shape == "one" and set(declared.types) <= {type(None)}
    kind: Kind = "choice" if choices or is_one_word else _KINDS.get(about.metavar, "text")
    kind = next((own for each, own in _BY_TYPE.items() if each in types), kind)
    # After its first sentence, the help of a list says how to type one.
    text = about.help.partition(". ")[0].rstrip(".") + "." if kind in _KINDS.values() else about.help
    if kind == "lines":
        text = text.replace("Give it once for each", "Write one on each line, for each").replace(
            ", for each.", "."
        )
    label = (
        job.labels.get(parameter.name)
        or LABELS.get(parameter.name)
        or capitalised(parameter.name.replace("_", " "))
    )
    is_required = parameter.default is Parameter.empty
    default: Any = None if is_required else parameter.default
    choices = tuple(
        word for word in choices or (declared.choices if declared else ()) if word != "precomputed"
    )
    return Field(
        parameter.name, label, text, kind, choices, "" if default is None else str(default), is_required
    )
