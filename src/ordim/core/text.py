"""Small pieces of wording for messages and tables."""

import re
from collections.abc import Callable, Iterable, Mapping

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]+")
_LONGEST_NAME = 40
_LONGEST_STEM = 60
WIDEST_CELL = 60


def printable(text: object) -> str:
    """One line of text, without the control characters that a terminal would obey or XML refuse."""
    return _CONTROL.sub(" ", str(text))


def abridger(short_labels: Mapping[str, str]) -> Callable[[str], str]:
    """A function that makes text printable, with short labels for item names that are whole questions."""
    short = {printable(name): label for name, label in short_labels.items() if len(name) > _LONGEST_NAME}
    if not short:
        return printable
    names = re.compile("|".join(map(re.escape, sorted(short, key=len, reverse=True))))
    return lambda text: printable(names.sub(lambda name: short[name[0]], printable(text)))


def clipped(text: str, most: int = WIDEST_CELL) -> str:
    """At most so many characters, the last of which shows that more followed."""
    return text if len(text) <= most else f"{text[: most - 1]}…"


def number(value: float) -> str:
    """A code as people write it: 3, not 3.0."""
    return f"{value:.15g}"


def counted(count: float, noun: str, plural: str | None = None) -> str:
    """'1 item' or '2,800 items'."""
    amount = f"{count:,.0f}" if round(count, 1) % 1 == 0 else f"{count:,.1f}"
    return f"{amount} {noun if amount == '1' else plural or noun + 's'}"


def listed(things: Iterable[object], most: int = 8) -> str:
    """'a, b and c', cut short with a count when there are more than `most`."""
    names = [str(thing) for thing in things]
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def file_stem(title: str) -> str:
    """A title as a file's name, such as ``component-loadings``."""
    return "-".join(re.findall(r"[^\W_]+", title.lower()))[:_LONGEST_STEM].rstrip("-") or "figure"
