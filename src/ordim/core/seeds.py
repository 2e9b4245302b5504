"""The source of randomness."""

from typing import Any

import numpy as np

from ordim.core.errors import InputError


def generator(random_state: Any) -> np.random.Generator:
    """A generator from a seed, a `Generator`, a `RandomState`, or None for a fresh one."""
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise InputError(f"The seed is {random_state!r}, and must be a whole number, 0 or more.") from error
