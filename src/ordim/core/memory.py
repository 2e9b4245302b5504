"""Refusing work that cannot fit in memory, before it starts."""

import math
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from ordim.core.errors import InputError

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")
# For each version of Linux's control groups: the limit, the use, and the part of it that is only cache.
_GROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def require_memory(n_bytes: float, job: str, remedy: str) -> None:
    """Raise unless `n_bytes` are free. `remedy` says what would fit."""
    rooms = {
        "": psutil.virtual_memory().available,
        " within the container's limit": _room_in_container(),
        " within the limit of ulimit -v": address_limit() - psutil.Process().memory_info().vms,
    }
    where, free = min(rooms.items(), key=lambda room: room[1])
    if n_bytes > free:
        raise InputError(
            f"{job} needs about {n_bytes / 1e9:,.1f} GB of memory, and {max(free, 0) / 1e9:,.1f} GB are "
            f"free{where}. {remedy}"
        )


def address_limit() -> float:
    """The most virtual memory that this process may have, in bytes."""
    if sys.platform != "linux":
        return math.inf
    limit = psutil.Process().rlimit(psutil.RLIMIT_AS)[0]
    return math.inf if limit == psutil.RLIM_INFINITY else limit


def _room_in_container() -> float:
    rooms = [math.inf]
    for limit, use, cached in _limited_groups():
        figures = dict(line.split() for line in use.with_name("memory.stat").read_text().splitlines())
        rooms.append(limit - int(use.read_text()) + int(figures.get(cached, 0)))
    return min(rooms)


@cache
def _limited_groups() -> list[tuple[int, Path, str]]:
    """The control groups around this process that give it less memory than the machine has."""
    groups = []
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else []:
        _, controller, own = line.split(":", 2)
        if controller in _GROUP_FILES:
            limit_file, use_file, cached = _GROUP_FILES[controller]
            for group in (Path(own.lstrip("/")), *Path(own.lstrip("/")).parents):
                folder = _GROUPS / controller / group
                with suppress(OSError, ValueError):  # A group without a limit has no file, or "max" in it.
                    groups.append((int((folder / limit_file).read_text()), folder / use_file, cached))
    return [group for group in groups if group[0] < psutil.virtual_memory().total]
