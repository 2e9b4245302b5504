"""For each measurement part, how its free parameters make up those of the classes."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ordim.core.arrays import Floats, Ints
from ordim.latent.data.cells import cell_items
from ordim.latent.inference.information import ParameterMap
from ordim.latent.mixture.membership import class_dummies
from ordim.latent.mixture.ordinal import OrdinalLogit


def multinomial_map(sizes: Ints, n_classes: int, pseudo_count: float) -> ParameterMap:
    """The logits of the cells, class by class."""
    n_cells = int(sizes.sum())
    designs = [
        sparse.eye_array(n_cells, n_classes * n_cells, k=r * n_cells, format="csr") for r in range(n_classes)
    ]
    return ParameterMap(
        designs, np.tile(cell_items(sizes), n_classes), class_dummies(n_classes), pseudo_count
    )


def ordinal_map(measurement: OrdinalLogit, share_design: Floats) -> ParameterMap:
    """The cells' intercepts, then the slopes as contrasts × effects."""
    intercepts = sparse.eye_array(len(measurement.margins))
    designs = [
        sparse.hstack(
            [intercepts, sparse.kron(measurement.contrasts, effects[None], format="csr")], format="csr"
        )
        for effects in measurement.design
    ]
    slope_items = np.repeat(measurement.term_items, measurement.design.shape[1])
    items = np.concatenate([cell_items(measurement.sizes), slope_items])
    return ParameterMap(designs, items, share_design, measurement.pseudo_count)


def with_shared(parameter_map: ParameterMap, count: int = 1, unit: float = 1.0) -> ParameterMap:
    """The same, and last some parameters in this `unit` that all classes share: a random intercept's."""
    designs = [
        sparse.block_diag([design, unit * np.eye(count)], format="csr") for design in parameter_map.designs
    ]
    return replace(
        parameter_map,
        designs=designs,
        items=np.append(parameter_map.items, [parameter_map.items.max() + 1] * count),
    )


def normal_map(scales: Floats, n_classes: int, equal: bool) -> ParameterMap:
    """The means in units of `scales`, class by class, then the logarithms of the variances."""
    own = np.eye(n_classes)
    variances = np.ones((n_classes, 1)) if equal else own
    designs = [
        sparse.block_diag(
            [
                sparse.kron(own[[r]], sparse.diags_array(scales)),
                sparse.kron(variances[[r]], sparse.eye_array(len(scales))),
            ],
            format="csr",
        )
        for r in range(n_classes)
    ]
    items = np.tile(np.arange(len(scales)), n_classes + variances.shape[1])
    return ParameterMap(designs, items, class_dummies(n_classes))
