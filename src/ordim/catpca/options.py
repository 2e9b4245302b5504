"""Checking the options of `CATPCA`."""

from numbers import Real
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from ordim.catpca.bootstrap import FEWEST_SAMPLES
from ordim.catpca.counting import Counts
from ordim.catpca.discretizing import Discretize
from ordim.catpca.levels import Level
from ordim.catpca.orientation import powers
from ordim.catpca.preparation import Missing, Plan, Prepared
from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.options import check_choice, check_count, check_dimensions
from ordim.core.rotation import Rotation
from ordim.core.text import listed
from ordim.estimator import MIN_RESPONDENTS

if TYPE_CHECKING:
    from ordim.catpca.estimator import CATPCA


def checked_plan(model: "CATPCA") -> Plan:
    """Check every option that does not depend on the answers."""
    _check_options(model)
    return Plan(
        levels=_choices(model, "level", "ordinal", Level),
        missing=_choices(model, "missing", "passive", Missing),
        discretize=_choices(model, "discretize", "auto", Discretize),
        item_weights=_item_weights(model),
        n_groups=check_count("n_groups", model.n_groups, 2),
        degree=check_count("spline_degree", model.spline_degree),
        n_knots=check_count("spline_knots", model.spline_knots, 0),
        min_answered=_check_range("min_answered", model.min_answered, 0, 1),
    )


def n_dimensions(model: "CATPCA", prepared: Prepared, counts: Counts) -> int:
    """The number of dimensions, if the people and the items in the fit can span it."""
    if counts.n_people < MIN_RESPONDENTS:
        raise InputError(
            f"Too few respondents: only {counts.n_people:g} answered enough of the items. "
            'Use missing="passive", or lower min_answered.'
        )
    scaling = prepared.scaling
    spanned = np.where(scaling.at("multiple_nominal"), scaling.sizes - 1, 1)
    return check_dimensions(model.n_components, int(spanned[scaling.item_weights > 0].sum()), counts.n_people)


def _choices(model: "CATPCA", option: str, default: str, choices: Any) -> tuple[str, ...]:
    values = model._by_item(option, default)
    alike, allowed = isinstance(getattr(model, option), str), get_args(choices)
    for item, value in zip(model.items_, values, strict=True):
        check_choice(option if alike else f"{option} of {item.name}", value, allowed)
    return tuple(values)


def _item_weights(model: "CATPCA") -> Floats:
    given = model._by_item("item_weights", 1.0)
    for item, weight in zip(model.items_, given, strict=True):
        _check_range(f"The weight of {item.name}", weight, 0, 1e6)
    named = [model.supplementary] if isinstance(model.supplementary, str) else model.supplementary
    supplementary = [] if named is None else list(map(str, named))
    if unknown := [name for name in supplementary if name not in model.columns_]:
        raise InputError(f"supplementary names {listed(unknown)}, which is not among the items.")
    weights = np.where([item.name in supplementary for item in model.items_], 0.0, np.array(given, float))
    if np.count_nonzero(weights) < 2:
        raise InputError("CATPCA needs at least 2 items that have a weight and are not supplementary.")
    return weights


def _check_options(model: "CATPCA") -> None:
    check_choice("rotation", model.rotation or "none", Rotation)
    powers(model.normalization)
    if model.n_init != "auto":
        check_count("n_init", model.n_init)
    check_count("max_iter", model.max_iter)
    _check_range("tol", model.tol, 0, 1)
    _check_range("confidence", model.confidence, 0.5, 0.9999)
    if check_count("n_bootstrap", model.n_bootstrap, 0):
        check_count("n_bootstrap", model.n_bootstrap, FEWEST_SAMPLES)


def _check_range(name: str, value: Any, low: float, high: float) -> float:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} is {value!r}, and must be a number from {low:g} to {high:g}.")
    return float(value)
