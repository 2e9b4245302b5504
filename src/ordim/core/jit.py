"""The one way in which a loop is compiled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Loop = TypeVar("Loop", bound=Callable[..., Any])

# Sums may be reordered, which lets loops vectorise. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(loop: Loop) -> Loop:
    """Compile `loop` on first use, release the GIL while it runs, and cache it on disk."""
    options: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    # A helper that is called, and not inlined, is optimised once more for the cache. Its sums would then
    # be rounded otherwise in the first run than in all later ones.
    options["forceinline"] = True
    try:
        return cast(Loop, numba.njit(cache=True, **options)(loop))
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return cast(Loop, numba.njit(**options)(loop))


def part(loop: Loop) -> Loop:
    """A piece of a kernel that is called in one place. It is compiled there, and not also by itself."""
    return cast(Loop, numba.njit(inline="always")(loop))


@contextmanager
def on_first_compile(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once, if a loop has to be compiled because the cache lacks it."""
    once = [announce]

    class Listener(event.Listener):
        def on_start(self, started: event.Event) -> None:
            with suppress(IndexError):
                once.pop()()

        def on_end(self, ended: event.Event) -> None:
            """Nothing more is said."""

    with event.install_listener("numba:compile", Listener()):
        yield
