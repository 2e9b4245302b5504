"""From a specification to a solution in one group, and what may be wrong with it."""

from dataclasses import replace

import numpy as np

from ordim.core.arrays import Bools, Floats
from ordim.core.axes import leading_axes
from ordim.core.errors import FitError
from ordim.core.notes import Note, caution
from ordim.core.text import listed
from ordim.factor.confirmatory.model import Layout, Model, one_group
from ordim.factor.confirmatory.sample import SampleStatistics
from ordim.factor.confirmatory.solver import Solution, solve
from ordim.factor.confirmatory.specification import Specification
from ordim.factor.options import Structure

GENERAL = "general factor"
_REMEDIES = {
    "correlated": "A scale needs three items, or two and a clear correlation with another scale, and each "
    "correlated residual or cross-loading needs more.",
    "second-order": "A second-order factor needs three scales that correlate.",
    "bifactor": "In a bifactor model, each scale needs three items that share more than the general factor.",
}


def fit_model(sample: SampleStatistics, spec: Specification, structure: Structure = "correlated") -> Solution:
    """The solution for one group, with each factor in the direction of its score."""
    layout = Layout(spec.pattern, spec.residual_pairs, sample.n_thresholds)
    correlations = np.nan_to_num(sample.correlations[0]) - np.eye(len(spec.items))
    loadings = _first_loadings(correlations, spec)
    lengths = np.sum(loadings**2, axis=0)
    between = np.clip(loadings.T @ correlations @ loadings / np.outer(lengths, lengths), -0.8, 0.8)
    np.fill_diagonal(between, 1.0)
    fit = _solved(sample, spec, layout, loadings, between)
    if structure == "correlated":
        return fit
    if fit.converged:
        loadings, between = (each[0] for each in layout.matrices(fit.model.values))
    general = np.clip(_first_axis(between - np.eye(len(between))), -0.9, 0.9)
    if structure == "second-order":
        return _solved(sample, spec, replace(layout, relation="second-order"), loadings, general)
    pattern = np.column_stack([np.ones(len(loadings), dtype=bool), spec.pattern])
    layout = replace(layout, pattern=pattern, relation="uncorrelated")
    # Bifactor models have local minima. The first start is Schmid and Leiman's.
    shares = (
        general,
        np.full(len(general), 0.9) * np.sign(general),
        np.full(len(general), 0.4) * np.sign(general),
    )
    starts = (np.column_stack([loadings @ each, loadings * np.sqrt(1 - each**2)]) for each in shares)
    fits = [_solved(sample, spec, layout, start, np.eye(len(general) + 1)) for start in starts]
    return min(fits, key=lambda each: (not each.converged, round(float(np.sum(each.residuals**2)), 3)))


def factor_names(spec: Specification, structure: Structure) -> tuple[str, ...]:
    return (GENERAL, *spec.scales) if structure == "bifactor" else spec.scales


def require_identified(fit: Solution, spec: Specification, structure: Structure = "correlated") -> None:
    if fit.rank < fit.model.n_free:
        named = _named(fit.model.layout, np.logical_or.reduce(fit.unidentified), spec, structure)
        raise FitError(
            f"The model is not identified: the answers cannot settle the parameters of {named}. "
            + _REMEDIES[structure]
        )


def communalities(fit: Solution) -> Floats:
    """Groups × items: the share of each underlying response's variance that the factors explain."""
    loadings, covariances = fit.model.layout.matrices(fit.model.values)
    spreads = fit.model.layout.parts(fit.model.values).spreads
    return np.sum(loadings @ covariances * loadings, axis=2) / spreads**2


def solution_notes(fit: Solution, spec: Specification, structure: Structure = "correlated") -> list[Note]:
    """Why the solution cannot be used as it is, if that is so."""
    layout, names, faults = fit.model.layout, np.array(factor_names(spec, structure)), []
    if not fit.converged:
        sizes = np.abs(fit.model.values).max(axis=0) * (fit.model.numbers >= 0).any(axis=0)
        sizes[layout.places.thresholds] = 0
        named = _named(layout, sizes >= min(1.0, sizes.max()), spec, structure)
        text = f"The model did not converge, as the parameters of {named} drift. {_REMEDIES[structure]}"
        return [caution("not-converged", text)]
    left, covariances = 1 - communalities(fit), layout.matrices(fit.model.values)[1]
    if beyond := listed(np.array(spec.items)[np.any(left < -1e-6, axis=0)]):
        faults.append(f"the residual variance of {beyond} is negative (a Heywood case)")
    parts, (j, k) = layout.parts(fit.model.values), layout.residual_pairs.T
    room = np.abs(left[:, j] * left[:, k]) * (parts.spreads[:, j] * parts.spreads[:, k]) ** 2
    for first, second in np.array(spec.pairs).reshape(-1, 2)[np.any(parts.residuals**2 > room, axis=0)]:
        faults.append(f"the residuals of {first} and {second} correlate beyond 1")
    values, axes = np.linalg.eigh(covariances)
    if np.any(np.abs(parts.general) > 1):
        faults.append(f"the second-order loading of {listed(names[np.abs(parts.general[0]) > 1])} is above 1")
    elif values.min() < 0:
        weights = np.abs(axes[values[:, 0].argmin(), :, 0])
        faults.append(
            f"the factors of {listed(names[weights > weights.max() / 3])} correlate more than is possible"
        )
    text = (
        f"The solution is impossible: {'; '.join(faults)}. Change the scales, and do not publish this model."
    )
    return [caution("impossible-solution", text)] if faults else []


def short_scale_notes(spec: Specification) -> list[Note]:
    names, notes = np.array(spec.scales), []
    if single := listed(names[spec.sizes == 1]):
        text = (
            f"Only one item makes up {single}, so it has no reliability, and counts as measured without "
            "error."
        )
        notes.append(caution("single-item-scale", text))
    if double := listed(names[spec.sizes == 2]):
        text = (
            f"Only two items make up {double}. Their loadings are settled only by other scales, and omega "
            "takes them as equal."
        )
        notes.append(caution("two-item-scale", text))
    return notes


def _first_axis(correlations: Floats) -> Floats:
    """Of a matrix with a diagonal of 0. Each variable's largest correlation stands for its communality."""
    values, axes = leading_axes(correlations + np.diag(np.abs(correlations).max(axis=1)), 1)
    return axes[:, 0] * np.sqrt(max(values[0], 0.01))


def _first_loadings(correlations: Floats, spec: Specification) -> Floats:
    loadings = 0.05 * spec.pattern
    for k, own in enumerate(spec.keys.T != 0):
        loadings[own, k] = _first_axis(correlations[np.ix_(own, own)]) if own.sum() > 1 else 1.0
    return loadings / np.count_nonzero(spec.keys, axis=1)[:, None]


def _solved(
    sample: SampleStatistics, spec: Specification, layout: Layout, loadings: Floats, between: Floats
) -> Solution:
    """`between` holds the factors' correlations, or their second-order loadings."""
    row, free = one_group(layout, loadings)
    parts, (_, factor) = layout.parts(row), layout.loaded
    parts.thresholds[:] = sample.values[0, : len(parts.thresholds)]
    if layout.relation == "second-order":
        parts.general[:] = between
    else:
        parts.covariances[:] = between[np.triu_indices(len(between))]
    if layout.relation != "uncorrelated":
        is_alone = (spec.pattern.sum(axis=0) == 1)[factor]
        parts.loadings[is_alone], layout.parts(free).loadings[is_alone] = (
            np.sign(parts.loadings[is_alone]),
            False,
        )
    fit = solve(sample, Model.of(layout, row[None], free[None]))
    found = layout.matrices(fit.model.values)[0][0]
    keys = (
        np.column_stack([spec.as_one().keys, spec.keys]) if layout.relation == "uncorrelated" else spec.keys
    )
    signs = np.where(np.sum(found * keys, axis=0) < 0, -1.0, 1.0)
    parts = layout.parts(row := fit.model.values[0].copy())
    parts.loadings[:] *= signs[factor]
    parts.covariances[:] *= np.outer(signs, signs)[np.triu_indices(len(signs))]
    if layout.relation == "second-order":
        parts.general[:] *= signs * (-1 if parts.general @ signs < 0 else 1)
    return replace(fit, model=replace(fit.model, values=row[None]))


def _named(layout: Layout, places: Bools, spec: Specification, structure: Structure) -> str:
    """The scales and items that these parameters belong to."""
    names, parts = np.array(factor_names(spec, structure)), layout.parts(places)
    scales = np.isin(np.arange(len(names)), layout.loaded[1][parts.loadings]) | parts.means
    scales[: len(parts.general)] |= parts.general
    if not scales.any():
        scales = parts.covariances[layout.covariance_numbers].any(axis=1)
    items = np.append(layout.loaded[0][parts.loadings], layout.residual_pairs[parts.residuals])
    own = listed(np.array(spec.items)[np.unique(items)])
    return f"{listed(names[scales])} ({own})" if own and scales.any() else own or listed(names[scales])
