"""Checks of options, with the same messages everywhere."""

from numbers import Integral
from typing import Any, get_args

import numpy as np

from ordim.core.errors import InputError


def check_choice(name: str, value: object, choices: Any) -> None:
    """Raise unless `value` is one of `choices`, a `Literal` type or a collection."""
    allowed = get_args(choices) or tuple(choices)
    if not isinstance(value, str | None) or value not in allowed:
        raise InputError(f"{name} is {value!r}, and must be one of {', '.join(map(str, allowed))}.")


def check_count(name: str, value: object, least: int = 1) -> int:
    """`value` as a whole number of at least `least`."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} is {value!r}, and must be a whole number of at least {least}.")
    return int(value)


def check_dimensions(value: object, n_items: int, n_respondents: float) -> int:
    """The number of dimensions, if these items and respondents can span so many."""
    wanted = check_count("The number of dimensions", value)
    if wanted > n_items:
        raise InputError(f"Too many dimensions: {wanted} for {n_items} items. Ask for {n_items} or fewer.")
    if wanted >= n_respondents:
        raise InputError(f"Too few respondents: {wanted} dimensions need more than {n_respondents:g}.")
    return wanted


def generator(random_state: Any) -> np.random.Generator:
    """The source of randomness, from a seed, a `Generator`, a `RandomState`, or None for a fresh one."""
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise InputError(f"The seed is {random_state!r}, and must be a whole number, 0 or more.") from error
