"""The one way in which a loop is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Loop = TypeVar("Loop", bound=Callable[..., Any])

# Sums may be reordered, which lets loops vectorise. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(loop: Loop) -> Loop:
    """Compile `loop` on first use, release the GIL while it runs, and cache it on disk."""
    options: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    try:
        return cast(Loop, numba.njit(cache=True, **options)(loop))
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return cast(Loop, numba.njit(**options)(loop))
