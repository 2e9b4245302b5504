"""What every command checks before its work begins."""

import math
import os
from collections import Counter
from typing import Any

from typer.core import TyperCommand

from ordim.core.errors import InputError
from ordim.core.memory import address_limit, require_memory

# What the libraries take as they load and compile. Short of it, they end the process without a word.
_LEAST_MEMORY = 0.4e9
_LEAST_ADDRESSES = 1.6e9
_LISTS = ("LIST", "COLUMNS", "ITEMS", "METHODS")


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse an option that is given twice, of which only the last would count."""
        given = Counter(self.make_parser(ctx).parse_args(list(args))[2])
        for option, times in given.items():
            if times > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                how = ", as one list with commas" if option.metavar in _LISTS else ""
                raise InputError(f"{option.opts[0]} is given {times} times. Give it once{how}.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        limited = address_limit() < math.inf
        if limited:
            # These would reserve a gigabyte, and more for each core, that they never use.
            os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        require_memory(_LEAST_ADDRESSES if limited else _LEAST_MEMORY, "ordim", "Give it more.")
        return super().invoke(ctx)
