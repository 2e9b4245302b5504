"""Labels for the estimates of categorical items, and the adjacent-category slopes as a table."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from ordim.core.answers import Item
from ordim.core.arrays import Floats
from ordim.core.options import check_choice
from ordim.latent.data.cells import first_cells
from ordim.latent.inference.information import ParameterCovariance
from ordim.latent.mixture.ordinal import OrdinalLogit

Response = Literal["nominal", "ordinal"]


def is_nominal(response: object, item: Item, default: Response) -> bool:
    """Read the option `response`, which is one word or a mapping from items' names to words."""
    if isinstance(response, Mapping):
        response = {str(name): each for name, each in response.items()}.get(item.name, default)
    check_choice("response", response, Response)
    return response == "nominal"


def cell_index(items: Sequence[Item]) -> pd.MultiIndex:
    cells = [(item.name, answer) for item in items for answer in item.categories]
    return pd.MultiIndex.from_tuples(cells, names=["item", "answer"])


def by_item(cells: Floats, items: Sequence[Item]) -> list[Floats]:
    """Split an array whose last axis is the cells."""
    return np.split(cells, first_cells(np.array([item.size for item in items]))[1:], axis=-1)


def mean_answers(probabilities: Floats, items: Sequence[Item]) -> Floats:
    """Items × classes, from classes × cells."""
    return np.array(
        [table @ item.values for table, item in zip(by_item(probabilities, items), items, strict=True)]
    )


def slope_tables(
    measurement: OrdinalLogit, slopes: Floats, vcov: ParameterCovariance | None, effects: Sequence[str]
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The slopes and their errors: for one step up an ordinal scale, or an answer against the first."""
    labels, units = [], []
    for item, nominal in zip(measurement.items, measurement.nominal, strict=True):
        answers = item.categories[1:] if nominal else ["one step up"]
        labels += [(item.name, answer) for answer in answers]
        units += [1.0 if nominal else np.ptp(item.values)] * len(answers)
    index = pd.MultiIndex.from_tuples(labels, names=["item", "answer"])
    table = pd.DataFrame(slopes, index, effects).div(units, axis=0)
    if vcov is None:
        return table, None
    n_cells = len(measurement.margins)
    picks = sparse.eye_array(slopes.size, n_cells + slopes.size, k=n_cells, format="csr")
    errors = vcov.errors(picks, blank_boundary=True).reshape(slopes.shape)
    return table, pd.DataFrame(errors, index, effects).div(units, axis=0)


def beside(estimates: pd.DataFrame, errors: pd.DataFrame | None) -> pd.DataFrame:
    """Each column of estimates, followed by its standard errors if there are any."""
    if errors is None:
        return estimates
    both = pd.concat([estimates, errors.add_suffix(" SE")], axis=1)
    return both[[name + suffix for name in estimates.columns for suffix in ("", " SE")]]
