"""A command as its user would type it, in the shell of this computer."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence

from ordim.cli.app.outline import Stored

Argument = str | Stored


def typed(arguments: Sequence[Argument], system: str = os.name) -> str:
    """The command, with each file under the name by which the user has it."""
    words = [
        each if isinstance(each, str) else "./" * each.name.startswith("-") + each.name for each in arguments
    ]
    return " ".join(map(_for_powershell if system == "nt" else _for_sh, ["ordim", *words]))


def with_names(text: str, files: Iterable[Argument]) -> str:
    """A message, with each stored file under its user's name."""
    stored = [each for each in files if isinstance(each, Stored)]
    names = {str(each.path): each.name for each in sorted(stored, key=lambda each: -len(str(each.path)))}
    return re.sub("|".join(map(re.escape, names)), lambda found: names[found[0]], text) if names else text


def _for_sh(word: str) -> str:
    """Single quotes within single quotes are hard to read."""
    return f'"{word}"' if "'" in word and not re.search(r'["$`\\!]', word) else shlex.quote(word)


def _for_powershell(word: str) -> str:
    """PowerShell also takes curly quotes for quotes, and splits a bare word at a comma."""
    if re.fullmatch(r"--[\w-]+|-o|\w[\w./\\-]*", word):
        return word
    return "'" + re.sub("(['‘’‚‛])", r"\1\1", word) + "'"
