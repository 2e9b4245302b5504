"""Standard errors of class models, from the information matrix by Louis's (1982) identity."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy import linalg, sparse

from ordim.core.answers import Totals
from ordim.core.arrays import Floats, Ints
from ordim.latent.data.blanks import ImputedCovariates
from ordim.latent.data.patterns import PatternSource, ResponsePatterns
from ordim.latent.inference.statistics import Classification
from ordim.latent.mixture.fitted import FittedMixture
from ordim.latent.mixture.membership import share_scores

ErrorKind = Literal["observed", "sandwich", "outer"]

# In people. A direction with less information than this, even if classes were seen, is on the boundary.
_LEAST_INFORMATION = 2e-3
# If hiding the classes inflates a variance more than this, the likelihood is flat.
_MOST_INFLATION = 1e5


@dataclass(frozen=True, eq=False)
class ParameterMap:
    """How the free parameters make up the classes. They may be redundant within an item.

    Attributes
    ----------
    designs
        For each class, the derivatives of its own parameters by the measurement's free ones.
    items
        The item of each of the measurement's free parameters.
    share_design
        Classes × terms. The coefficients of the shares, terms × covariates, come last.
    share_precision
        That of a normal prior on those coefficients.
    """

    designs: Sequence[sparse.csr_array]
    items: Ints
    share_design: Floats
    pseudo_count: float = 0.0
    share_precision: Floats | float = 0.0


@dataclass(frozen=True, eq=False)
class ParameterCovariance:
    """The covariance of the parameters, with those on the boundary held fixed.

    Attributes
    ----------
    root
        Times its transpose, this is the covariance.
    fixed
        Columns of unit length: the directions that are on the boundary, or redundant.
    share_gradients
        Classes × parameters: the derivatives of the average shares.
    share_variances
        What it adds to their variances that they average over a sample of covariates.
    imputation_errors
        Like `root`, for the errors in what stands in for blank covariates.
    """

    root: Floats
    fixed: sparse.csr_array
    share_gradients: Floats
    share_variances: Floats
    imputation_errors: Floats

    def share_errors(self) -> Floats:
        return np.sqrt(np.maximum(self.errors(self.share_gradients) ** 2 + self.share_variances, 0))

    def errors(self, gradients: Floats | sparse.csr_array, *, blank_boundary: bool = False) -> Floats:
        """The standard errors of functions with these derivatives by the leading parameters.

        `blank_boundary` gives NaN for a function that runs off with the parameters on the boundary.
        """
        n_leading = gradients.shape[1]
        errors = np.linalg.norm(gradients @ self.root[:n_leading], axis=1)
        if blank_boundary:
            along = gradients @ self.fixed[:n_leading]
            errors[(along**2).sum(axis=1) > 1e-4 * (gradients**2).sum(axis=1)] = np.nan
        return errors


@dataclass(frozen=True, eq=False)
class Information:
    """`outer` sums the squared scores with the weights, and `meat` with their squares.

    `basis` spans the directions that are not `fixed`, and is scaled so that the information in it would
    be the identity if everybody's class were seen.

    `share_variances` are those of the mean shares at known parameters, and `share_meat` holds their
    covariances with the scores. `imputation_errors` has the summed scores' derivatives by standardised
    errors.
    """

    basis: sparse.csr_array
    fixed: sparse.csr_array
    observed: Floats
    outer: Floats
    meat: Floats
    share_gradients: Floats
    share_variances: Floats
    share_meat: Floats
    imputation_errors: Floats
    weighted: bool

    def _in_basis(self, matrix: Floats) -> Floats:
        return self.basis.T @ (self.basis.T @ matrix).T

    def vcov(self, kind: ErrorKind) -> ParameterCovariance | None:
        """None where the matrix is singular: the model is not identified at this solution."""
        try:
            factor = linalg.cholesky(self._in_basis(self.outer if kind == "outer" else self.observed))
        except linalg.LinAlgError:
            return None
        root = linalg.lapack.dtrtri(factor)[0]
        if np.max(np.sum(root**2, axis=1)) > _MOST_INFLATION:
            return None
        spanned, share_variances = self.basis @ root, self.share_variances
        imputation_errors = spanned @ (spanned.T @ self.imputation_errors)
        if kind == "sandwich" or self.weighted:
            cross = np.sum((self.share_gradients @ spanned) * (self.share_meat @ spanned), axis=1)
            share_variances = share_variances + 2 * cross
            values, vectors = np.linalg.eigh(root.T @ self._in_basis(self.meat) @ root)
            root = root @ (vectors * np.sqrt(np.maximum(values, 0)))
        return ParameterCovariance(
            self.basis @ root, self.fixed, self.share_gradients, share_variances, imputation_errors
        )


def information(
    classes: FittedMixture,
    parameter_map: ParameterMap,
    members: Classification,
    everybody: PatternSource,
    *,
    weighted: bool,
) -> Information:
    """`weighted` says whether there are survey weights."""
    within, outer, meat, shares, gradients, share_variances, share_meat, imputation_errors = everybody.total(
        partial(_count_scores, classes, parameter_map, members.shares, weighted)
    )
    measurement = sum(
        design.T @ classes.profiles.information(r, members.answered[r] + parameter_map.pseudo_count) @ design
        for r, design in enumerate(parameter_map.designs)
    )
    n_people, n_classes = members.assigned.sum(), len(members.shares)
    shares = shares * (1 + n_classes * parameter_map.pseudo_count / n_people) + parameter_map.share_precision
    complete = sparse.block_diag([measurement, shares]).toarray()
    basis, fixed = _regular_basis(complete, np.concatenate([parameter_map.items, np.full(len(shares), -1)]))

    share_gradients = np.hstack([np.zeros((n_classes, len(parameter_map.items))), gradients / n_people])
    return Information(
        basis,
        fixed,
        complete - within + outer,
        outer,
        meat if weighted else outer,
        share_gradients,
        share_variances / n_people**2,
        share_meat / n_people,
        imputation_errors,
        weighted,
    )


def _regular_basis(complete: Floats, blocks: Ints) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The directions that whiten a block-diagonal matrix, and its null directions."""
    members = [np.flatnonzero(blocks == block) for block in np.unique(blocks)]
    parts, nulls = [], []
    for indices in members:
        values, vectors = np.linalg.eigh(complete[np.ix_(indices, indices)])
        regular = values > max(_LEAST_INFORMATION, 1e-13 * values[-1])
        parts.append(vectors[:, regular] / np.sqrt(values[regular]))
        nulls.append(vectors[:, ~regular])
    order = np.argsort(np.concatenate(members))
    basis, fixed = (
        sparse.block_diag(list(map(sparse.coo_array, each)), "csr")[order] for each in (parts, nulls)
    )
    return basis, fixed


def _count_scores(
    classes: FittedMixture,
    parameter_map: ParameterMap,
    mean_shares: Floats,
    weighted: bool,
    rows: ResponsePatterns,
) -> Totals:
    """Sums of squared scores given the class, and not given it, and the other sums of `Information`."""
    answers, covariates, weights = rows.answers, rows.covariates, rows.answers.weights
    posterior = classes.posterior(rows)[0]
    shares = np.broadcast_to(np.exp(classes.log_shares(covariates)), posterior.shape)
    n_coefficients = parameter_map.share_design.shape[1] * covariates.shape[1]
    size = len(parameter_map.items) + n_coefficients
    scores, within = np.zeros((size, rows.n_rows)), np.zeros((size, size))
    gradients, share_block = np.empty((len(shares), n_coefficients)), np.zeros((n_coefficients,) * 2)
    of_shares = share_scores(parameter_map.share_design, classes.coefficients, covariates)
    for r, (own, of_share) in enumerate(zip(classes.profiles.scores(answers), of_shares, strict=True)):
        gradients[r] = of_share @ (shares[r] * weights)
        share_block += (of_share * (shares[r] * weights)) @ of_share.T
        design = sparse.block_diag(
            [parameter_map.designs[r].T, sparse.eye_array(n_coefficients)], format="csr"
        )
        touched = np.flatnonzero(np.diff(design.indptr))
        design, given = design[touched], np.vstack([own, of_share])
        roots = np.sqrt(posterior[r])
        given *= roots * np.sqrt(weights)
        within[np.ix_(touched, touched)] += design @ (design @ (given @ given.T)).T
        given *= roots
        scores[touched] += design @ given
    outer, imputation_errors = scores @ scores.T, np.zeros((size, 0))
    if isinstance(covariates, ImputedCovariates) and covariates.imputation_errors and n_coefficients:
        # Moving a covariate acts as moving the intercepts, each by its coefficient.
        of_intercepts = scores[len(parameter_map.items) :: covariates.shape[1]]
        slopes = (classes.coefficients[1:] - classes.coefficients[0]).T @ of_intercepts
        imputation_errors = np.hstack([scores @ each.T for each in covariates.imputation_scores(slopes)])
    scores *= np.sqrt(weights / answers.counts)
    deviations = (shares - mean_shares[:, None]) * np.sqrt(rows.squared_weights)
    meat = scores @ scores.T if weighted else np.zeros(0)
    spreads = np.sum(deviations**2, axis=1)
    return within, outer, meat, share_block, gradients, spreads, deviations @ scores.T, imputation_errors
