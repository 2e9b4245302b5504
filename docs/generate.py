"""Write the manual's tables of methods and options from their declarations.

Run `python docs/generate.py` after changing an option. It fills every block of a page that lies between
`<!-- generated: WHAT -->` and `<!-- end -->`. WHAT is `methods`, `commands`, `shared`, `command NAME`, or
`options ESTIMATOR ...`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from inspect import Parameter, signature
from pathlib import Path
from typing import Literal, get_args, get_origin

from ordim.cli.app.command import app
from ordim.cli.commands import COMMANDS
from ordim.cli.fit import fit_command
from ordim.cli.flags import method_parameters, spelling
from ordim.core.options import Option, alternatives, options_of
from ordim.methods import METHODS, Method, estimator_class

DOCS = Path(__file__).resolve().parent
BLOCK = re.compile(r"(<!-- generated: ([^>]+) -->\n).*?(<!-- end -->)", re.DOTALL)

Row = tuple[str, ...]

# A signature does not say which parameters are arguments, or where a flag is not named after its parameter.
# The tests compare the result with the command line.
_ARGUMENTS = ("model", "survey", "folder")
_FLAGS = {"as_json": "--json"}
_SHARED_FROM = 3


def _code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(header: Row, rows: Iterable[Row]) -> str:
    def line(cells: Row) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"

    return line(header) + "|---" * len(header) + "|\n" + "".join(map(line, rows))


def _prose(help: str) -> str:
    """A help text, with what is to be typed set as code, so that Markdown leaves its stars alone."""
    help = re.sub(r"""(?<!\w)(['"])(.+?)\1(?!\w)""", r"`\2`", help)
    typed = r"`[^`]*`|(--[a-z-]+|\w+=[^\s]*\w|\w+:\d+,\d+)"
    return re.sub(typed, lambda found: f"`{found[1]}`" if found[1] else found[0], help)


def _holders(rows: Mapping[str, Iterable[Row]]) -> dict[Row, list[str]]:
    """Each distinct row, with the names of those who have it."""
    found = defaultdict(list)
    for name, own in rows.items():
        for row in own:
            found[row].append(name)
    return found


def _some(names: Sequence[str], everybody: Iterable[str]) -> str:
    others = [name for name in everybody if name not in names]
    if not others:
        return "all"
    return f"all but {_code(others)}" if len(others) < len(names) - 1 else _code(names)


def _flag(parameter: Parameter) -> str:
    return _FLAGS.get(parameter.name, f"--{parameter.name.replace('_', '-')}")


def _choices(parameter: Parameter) -> list[str]:
    types = alternatives(get_args(parameter.annotation)[0])
    return [word for each in types if get_origin(each) is Literal for word in get_args(each)]


def _typed(parameter: Parameter) -> str:
    """How an argument or an option is typed."""
    value = get_args(parameter.annotation)[1].metavar or "|".join(_choices(parameter))
    if parameter.name in _ARGUMENTS:
        return f"[{value}]" if parameter.default is None else value
    return f"{_flag(parameter)} {value}".strip()


def _option_rows(parameters: Iterable[Parameter]) -> list[Row]:
    rows: list[Row] = []
    for each in parameters:
        if each.name not in _ARGUMENTS and each.default is not Parameter.empty:
            help = get_args(each.annotation)[1].help
            has_default = each.default is not None and each.default is not False and "default" not in help
            rows.append((f"`{_typed(each)}`", _prose(help) + f" Default: `{each.default}`." * has_default))
    return rows


def _parameters(command: Callable[..., None]) -> list[Parameter]:
    return list(signature(command).parameters.values())


def _fit_parameters(method: Method) -> list[Parameter]:
    """Those of `ordim fit`, without the estimator's own."""
    own = {each.name for each in method_parameters(method)}
    return [each for each in _parameters(fit_command(method)) if each.name not in own]


def _commands() -> dict[str, list[Parameter]]:
    fit = {each.name: each for method in METHODS.values() for each in _fit_parameters(method)}
    return {name: _parameters(each) for name, each in {"app": app, **COMMANDS}.items()} | {
        "fit": list(fit.values())
    }


def _shared() -> dict[Row, list[str]]:
    holders = _holders({name: _option_rows(each) for name, each in _commands().items()})
    return {row: names for row, names in holders.items() if len(names) >= _SHARED_FROM}


def commands() -> str:
    """Each command, with what it must be given."""
    jobs = {name: each.__doc__ or "" for name, each in {"app": app, **COMMANDS}.items()}
    jobs["fit"] = "Fit one method in depth."
    rows: list[Row] = []
    for name, parameters in _commands().items():
        needed = [each for each in parameters if each.name in _ARGUMENTS or each.default is Parameter.empty]
        words = ["ordim", name, *["METHOD"] * (name == "fit"), *map(_typed, needed)]
        rows.append((f"`{' '.join(words)}`", jobs[name]))
    return _table(("Command", "Job"), rows)


def shared() -> str:
    """The options that several commands have."""
    holders = _shared()
    everybody = [name for name in _commands() if any(name in names for names in holders.values())]
    rows = [(*row, _some(names, everybody)) for row, names in holders.items()]
    return _table(("Option", "Meaning", "Commands"), rows)


def command(name: str) -> str:
    """A command's other options."""
    common = _shared()
    rows = [row for row in _option_rows(_commands()[name]) if row not in common]
    if name != "fit":
        return _table(("Option", "Meaning"), rows)
    holders = _holders({each.name: _option_rows(_fit_parameters(each)) for each in METHODS.values()})
    return _table(("Option", "Meaning", "Methods"), [(*row, _some(holders[row], METHODS)) for row in rows])


def methods() -> str:
    """Each method, its estimator, and the page that has the estimator's options."""
    homes = {
        name: page.relative_to(DOCS).as_posix()
        for page in pages()
        for _, what, _ in BLOCK.findall(page.read_text(encoding="utf-8"))
        for name in what.split()[1:]
    }
    rows: list[Row] = []
    for each in METHODS.values():
        estimator, declared = each.estimator.partition(":")[2], options_of(each.declaration)
        own = [f'{name}="{value}"' for name, value in each.options.items() if value != declared[name].default]
        title = f"[{each.title}](../{homes[estimator]})" if estimator in homes else each.title
        rows.append((f"`{each.name}`", title, f"`{estimator}({', '.join(own)})`"))
    return _table(("Method", "What it is", "In Python"), rows)


def _estimator_row(option: Option, flags: Sequence[str]) -> Row:
    names = [option.name, *(flag for flag in [spelling(option.name)] if flag in flags)]
    meaning = _prose(option.help) + f" One of {_code(option.choices)}." * (len(option.choices) > 1)
    meaning += " By item." * (option.shape == "by item")
    default = option.default if isinstance(option.default, str) else repr(option.default)
    return _code(filter(None, names)), f"`{default}`", meaning


def options(*estimators: str) -> str:
    """These estimators' options, with the flags of `ordim fit`. What several share stands once."""
    rows = {}
    for name in estimators:
        fits = [fit_command(each) for each in METHODS.values() if each.estimator.endswith(f":{name}")]
        flags = [_flag(each) for fit in fits for each in _parameters(fit)]
        rows[name] = [_estimator_row(each, flags) for each in options_of(estimator_class(name)).values()]
    holders = _holders(rows)
    header = ("Option", "Default in Python", "Meaning")
    if len(estimators) == 1:
        return _table(header, holders)
    order = [row[0] for row in holders]
    together = sorted(holders, key=lambda row: order.index(row[0]))
    return _table((*header, "Of"), [(*row, _some(holders[row], estimators)) for row in together])


_TABLES: Mapping[str, Callable[..., str]] = {
    each.__name__: each for each in (methods, commands, shared, command, options)
}


def pages() -> list[Path]:
    return sorted(DOCS.rglob("*.md"))


def filled(text: str) -> str:
    """A page's text, with its generated blocks up to date."""

    def block(found: re.Match[str]) -> str:
        kind, *names = found[2].split()
        return f"{found[1]}\n{_TABLES[kind](*names)}\n{found[3]}"

    return BLOCK.sub(block, text)


def main() -> None:
    for page in pages():
        text = page.read_text(encoding="utf-8")
        if (new := filled(text)) != text:
            page.write_text(new, encoding="utf-8", newline="\n")
            print(f"Wrote {page.relative_to(DOCS.parent)}")


if __name__ == "__main__":
    main()
