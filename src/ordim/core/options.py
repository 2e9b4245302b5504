"""Options as data, and their checks. The command's help is built from these, so NumPy is not imported."""

import math
import textwrap
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, TypeAlias, TypeVar, Union, dataclass_transform, get_args, get_origin

from ordim.core.errors import InputError
from ordim.core.text import listed

Value = TypeVar("Value")
ByItem: TypeAlias = Value | Mapping[str, Value] | Sequence[Value]
"""One value for all the items, a mapping from their names, or a value for each column."""
Rule = Literal["auto", "parallel", "kaiser"]
"""The rules that choose a number of dimensions."""
Rotation = Literal["none", "varimax", "quartimax", "equamax", "promax", "oblimin", "quartimin", "geomin"]
OBLIQUE = ("promax", "oblimin", "quartimin", "geomin")


@dataclass(frozen=True)
class Option:
    """One option, for its check, its flag, a form's field and the reference.

    Attributes
    ----------
    types, choices
        What a single value may be: an instance of one of the types, or one of the words.
    shape
        Whether the option takes one value, a value by item, or a list of items' names.
    called
        What an error calls it, if not by its name.
    """

    name: str
    default: Any
    types: tuple[Any, ...]
    choices: tuple[str, ...]
    shape: Literal["one", "by item", "items"]
    help: str
    least: float = 0
    most: float = math.inf
    called: str = ""
    metavar: str = "VALUE"

    @property
    def wanted(self) -> str:
        """The values that are allowed, in words."""
        span = (
            f"of at least {self.least:g}"
            if self.most == math.inf
            else f"from {self.least:g} to {self.most:g}"
        )
        words = {bool: "True or False", int: f"a whole number {span}", float: f"a number {span}"}
        one_of = ["one of " * (len(self.choices) > 1) + ", ".join(self.choices)] * bool(self.choices)
        return ", or ".join([*(words[kind] for kind in self.types if kind in words), *one_of])

    def check(self, value: Any, of: str = "") -> None:
        """Raise unless this single value is allowed. `of` names the item that it is for."""
        if value is None:
            allowed = NoneType in self.types
        elif isinstance(value, str):
            allowed = value in self.choices
        elif bool in self.types:
            allowed = type(value).__name__ in ("bool", "bool_")
        else:
            number = Real if float in self.types else Integral if int in self.types else NoneType
            given: Any = value
            allowed = isinstance(value, number) and not isinstance(value, bool)
            allowed = allowed and self.least <= given <= self.most and given < math.inf
        if self.wanted and not allowed:
            subject = f"{self.called or f'`{self.name}`'}{of and f' of {of}'}"
            raise InputError(f"{subject} is {value!r}, and must be {self.wanted}.")


def option(default: Any, help: str, **details: Any) -> Any:
    """Declare a field of a class of options. Its annotation gives the rest, and `Option` the `details`."""
    return field(default=default, metadata={"help": help, **details})


def seed(help: str) -> Any:
    """Declare `random_state`, which also takes a NumPy generator and is checked where it is used."""
    return option(0, help, types=())


@dataclass_transform(eq_default=False)
def declared(options: type[Value]) -> type[Value]:
    """Give a class of options the constructor that stores them."""
    return dataclass(eq=False, repr=False)(options)


def _declared_by(holder: Any) -> Mapping[str, Option]:
    found = {}
    for each in fields(holder):
        parts = list(alternatives(each.type))
        values = [get_args(part)[1] for part in parts if get_origin(part) is Mapping]
        shape = "by item" if values else "items" if Sequence[str] in parts else "one"
        parts += [part for value in values for part in alternatives(value)]
        derived = {
            "types": tuple(dict.fromkeys(part for part in parts if get_origin(part) is None)),
            "choices": tuple({w: w for part in parts if get_origin(part) is Literal for w in get_args(part)}),
            "shape": shape,
        }
        found[each.name] = Option(each.name, each.default, **{**derived, **each.metadata})
    return found


options_of: Callable[[Any], Mapping[str, Option]] = cache(_declared_by)
"""The options that a class declares, by name."""


def alternatives(annotation: Any) -> Iterator[Any]:
    """The members of a union of types."""
    if get_origin(annotation) in (Union, UnionType):
        for part in get_args(annotation):
            yield from alternatives(part)
    else:
        yield annotation


def check_options(holder: Any) -> None:
    """Check the options that take one value. `by_item` checks the others."""
    for name, each in options_of(type(holder)).items():
        if each.shape == "one":
            each.check(getattr(holder, name))


def by_item(holder: Any, name: str, columns: Sequence[str], others: Any = None) -> dict[str, Any]:
    """An option's checked value for each column. One that it omits gets `others`, or else the default."""
    each, value = options_of(type(holder))[name], getattr(holder, name)
    others = each.default if others is None else others
    if hasattr(value, "items"):
        named = {str(column): own for column, own in value.items()}
        if unknown := [column for column in named if column not in columns]:
            raise InputError(f"`{name}` names {listed(unknown)}, which is not among the items.")
    elif isinstance(value, str) or not isinstance(value, Collection):
        each.check(value)
        return dict.fromkeys(columns, others if value is None else value)
    elif len(value) == len(columns):
        named = dict(zip(columns, value, strict=True))
    else:
        raise InputError(f"`{name}` has {len(value)} entries for {len(columns)} items.")
    for column, own in named.items():
        each.check("None" if own is None else own, column)
    return {column: named.get(column, others) for column in columns}


def reference(holder: type) -> str:
    """The section "Parameters" of a docstring."""
    lines = ["Parameters", "----------"]
    for each in options_of(holder).values():
        default = "" if each.default is MISSING else f"default {each.default!r}"
        shape = {"by item": "by item", "items": "names of items"}.get(each.shape, "")
        lines.append(f"{each.name} : {'; '.join(filter(None, [each.wanted, shape, default]))}")
        lines += textwrap.wrap(each.help, 100, initial_indent="    ", subsequent_indent="    ")
    return "\n".join(lines)


def check_choice(name: str, value: object, choices: Any) -> None:
    """Raise unless `value` is one of `choices`, a `Literal` type or a collection."""
    Option(name, None, (), get_args(choices) or tuple(choices), "one", "", called=_phrase(name)).check(value)


def check_count(name: str, value: Any, least: int = 1) -> int:
    """`value` as a whole number of at least `least`."""
    Option(name, None, (int,), (), "one", "", least, called=_phrase(name)).check(value)
    return int(value)


def _phrase(name: str) -> str:
    return "" if name.isidentifier() else name


def check_dimensions(value: object, n_items: int, n_respondents: float) -> int:
    """The number of dimensions, if these items and respondents can span so many."""
    wanted = check_count("The number of dimensions", value)
    if wanted > n_items:
        raise InputError(f"Too many dimensions: {wanted} for {n_items} items. Ask for {n_items} or fewer.")
    if wanted >= n_respondents:
        raise InputError(f"Too few respondents: {wanted} dimensions need more than {n_respondents:g}.")
    return wanted


FIGURE_FORMATS = ("svg", "pdf", "png")


def figure_formats(given: str | Sequence[str]) -> list[str]:
    """The formats that the option `figures` names."""
    names = [str(name).strip().lower() for name in (given.split(",") if isinstance(given, str) else given)]
    if names != ["none"] and not set(names) <= set(FIGURE_FORMATS):
        raise InputError(f"`figures` is {given!r}, and must be none, or any of {', '.join(FIGURE_FORMATS)}.")
    return [name for name in FIGURE_FORMATS if name in names]
