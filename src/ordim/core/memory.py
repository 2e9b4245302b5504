"""Refusing work that cannot fit in memory, before it starts."""

import psutil

from ordim.core.errors import InputError


def require_memory(n_bytes: float, job: str, remedy: str) -> None:
    """Raise unless `n_bytes` are free. `remedy` says what would fit."""
    free = psutil.virtual_memory().available
    if n_bytes > free:
        raise InputError(
            f"{job} needs about {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are free. "
            + remedy
        )
