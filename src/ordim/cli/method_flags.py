"""A method's options as flags.

They are read from the estimator's source, since importing it would make --help slow.
"""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from inspect import Parameter
from typing import Annotated, Any

from typer import Option

from ordim.cli.options import names
from ordim.core.errors import InputError
from ordim.study.methods import Method

_SHARED = ("n_components", "n_classes", "random_state", "n_jobs")
_PANEL = "Options of the method"
_ENTRY = re.compile(r"^(\w+(?:, \w+)*) : (.*)\n((?: +.*\n)*)", re.MULTILINE)


@dataclass(frozen=True)
class Flag:
    """An option of an estimator, with its annotation as it is written."""

    name: str
    annotation: str
    default: Any
    help: str

    @property
    def spelling(self) -> str:
        return "--" + self.name.replace("_", "-")

    def parameter(self) -> Parameter:
        """The option for Typer. It is None unless given."""
        kind: Any = str
        option = Option(metavar="VALUE", help=self.help, rich_help_panel=_PANEL)
        if isinstance(self.default, bool):
            kind, option = bool, Option(help=self.help, rich_help_panel=_PANEL)
        return Parameter(
            self.name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
        )

    def value(self, given: str | bool, items: Sequence[str]) -> Any:
        """What the estimator gets. It checks the value itself."""
        if isinstance(given, bool):
            return given
        if "=" in given:
            # In "numeric,A*=nominal", the value without a name is for all the other items.
            entries = [entry.rpartition("=") for entry in names(given)]
            entries.sort(key=lambda entry: bool(entry[0]))
            return {
                item: _scalar(text) for name, _, text in entries for item in self._matches(name or "*", items)
            }
        if re.search(r"(Sequence|Collection|Iterable)\[str\]", self.annotation):
            return [item for name in names(given) for item in self._matches(name, items)]
        return [_scalar(text) for text in names(given)] if "," in given else _scalar(given)

    def _matches(self, pattern: str, items: Sequence[str]) -> list[str]:
        pattern = pattern.strip()
        found = [pattern] if pattern in items else [item for item in items if fnmatchcase(item, pattern)]
        if not found:
            raise InputError(f"{self.spelling} names {pattern}, which is not among the items.")
        return found


def flags(method: Method) -> list[Flag]:
    module, name = method.estimator.split(":")
    estimator = _classes(module)[name]
    init = next(
        node for node in estimator.body if isinstance(node, ast.FunctionDef) and node.name == "__init__"
    )
    section = (ast.get_docstring(estimator) or "").partition("Parameters\n----------\n")[2].split("\n\n")[0]
    described = {
        each: (kind, text)
        for together, kind, text in _ENTRY.findall(section + "\n")
        for each in together.split(", ")
    }
    found = []
    for argument, node in zip(init.args.kwonlyargs, init.args.kw_defaults, strict=True):
        if argument.arg not in _SHARED and argument.annotation and node:
            default = method.options.get(argument.arg, ast.literal_eval(node))
            help_text = _help(*described[argument.arg], default)
            found.append(Flag(argument.arg, ast.unparse(argument.annotation), default, help_text))
    return found


@cache
def _classes(module: str) -> dict[str, ast.ClassDef]:
    source = files("ordim").joinpath(module.replace(".", "/") + ".py").read_text(encoding="utf-8")
    return {node.name: node for node in ast.parse(source).body if isinstance(node, ast.ClassDef)}


def _help(kind: str, text: str, default: Any) -> str:
    sentences = [text.replace("`", "").replace('"', "")]
    if choices := re.search(r"\{(.*)\}", kind):
        sentences.append("One of " + choices[1].replace('"', "") + ".")
    if "mapping" in kind.lower():
        sentences.append("By item, as in A1=VALUE,B*=VALUE.")
    if isinstance(default, bool):
        default = "on" if default else "off"
    if default not in (None, ()):
        sentences.append(f"Default: {default}.")
    return " ".join(" ".join(sentences).split())


def _scalar(text: str) -> int | float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text.strip()
