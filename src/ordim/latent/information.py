"""Standard errors of class models, from the information matrix by Louis's (1982) identity."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy import linalg, sparse

from ordim.core.answers import Totals
from ordim.core.arrays import Floats, Ints
from ordim.latent.fitted import CategoricalProfiles, Classes
from ordim.latent.membership import share_information
from ordim.latent.rows import Population, Rows

ErrorKind = Literal["observed", "sandwich", "outer"]

# In people. A direction with less information than this, even if classes were seen, is on the boundary.
_LEAST_INFORMATION = 2e-3
# If hiding the classes inflates a variance more than this, the likelihood is flat.
_MOST_INFLATION = 1e5


@dataclass(frozen=True, eq=False)
class Layout:
    """How the free parameters make up the classes. They may be redundant within an item.

    Attributes
    ----------
    designs
        For each class, the derivatives of its own parameters by the measurement's free ones.
    items
        The item of each of the measurement's free parameters.
    share_design
        Classes × terms. The coefficients of the shares, terms × covariates, come last.
    """

    designs: Sequence[sparse.csr_array]
    items: Ints
    share_design: Floats
    pseudo_count: float = 0.0


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The covariance of the parameters, with those on the boundary held fixed.

    Attributes
    ----------
    root
        Times its transpose, this is the covariance.
    fixed
        Columns of unit length: the directions that are on the boundary, or redundant.
    share_gradients
        Classes × parameters: the derivatives of the average shares.
    """

    root: Floats
    fixed: sparse.csr_array
    share_gradients: Floats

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

    def probability_errors(self, profiles: CategoricalProfiles, layout: Layout) -> Floats:
        """Classes × cells."""
        one_each = np.ones(len(profiles.sizes))
        return np.array(
            [
                self.errors(profiles.information(r, one_each) @ design)
                for r, design in enumerate(layout.designs)
            ]
        )


@dataclass(frozen=True, eq=False)
class Information:
    """`outer` sums the squared scores with the weights, and `meat` with their squares.

    `basis` spans the directions that are not `fixed`, and is scaled so that the information in it would
    be the identity if everybody's class were seen.
    """

    basis: sparse.csr_array
    fixed: sparse.csr_array
    observed: Floats
    outer: Floats
    meat: Floats
    share_gradients: Floats
    weighted: bool

    def _in_basis(self, matrix: Floats) -> Floats:
        return self.basis.T @ (self.basis.T @ matrix).T

    def uncertainty(self, kind: ErrorKind) -> Uncertainty | None:
        """None where the matrix is singular: the model is not identified at this solution."""
        try:
            factor = linalg.cholesky(self._in_basis(self.outer if kind == "outer" else self.observed))
        except linalg.LinAlgError:
            return None
        root = linalg.lapack.dtrtri(factor)[0]
        if np.max(np.sum(root**2, axis=1)) > _MOST_INFLATION:
            return None
        if kind == "sandwich" or self.weighted:
            values, vectors = np.linalg.eigh(root.T @ self._in_basis(self.meat) @ root)
            root = root @ (vectors * np.sqrt(np.maximum(values, 0)))
        return Uncertainty(self.basis @ root, self.fixed, self.share_gradients)


def information(
    classes: Classes, layout: Layout, answered: Floats, everybody: Population, *, weighted: bool
) -> Information:
    """`answered` is classes × items. `weighted` says whether there are survey weights."""
    within, outer, meat, shares, gradients = everybody.total(
        partial(_count_scores, classes, layout, weighted)
    )
    measurement = sum(
        design.T @ classes.profiles.information(r, answered[r] + layout.pseudo_count) @ design
        for r, design in enumerate(layout.designs)
    )
    n_people = gradients[:, 0].sum()
    shares *= 1 + len(answered) * layout.pseudo_count / n_people
    complete = sparse.block_diag([measurement, shares]).toarray()
    basis, fixed = _regular_basis(complete, np.concatenate([layout.items, np.full(len(shares), -1)]))

    share_gradients = np.hstack([np.zeros((len(answered), len(layout.items))), gradients[:, 1:] / n_people])
    observed = complete - within + outer
    return Information(basis, fixed, observed, outer, meat if weighted else outer, share_gradients, weighted)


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


def _count_scores(classes: Classes, layout: Layout, weighted: bool, rows: Rows) -> Totals:
    """Sums of squared scores given the class, and not given it; the shares' information and derivatives.

    The derivatives follow a first column, which holds the classes' sizes.
    """
    answers, covariates, weights = rows.answers, rows.covariates, rows.answers.weights
    posterior = classes.posterior(rows)[0]
    shares = np.broadcast_to(np.exp(classes.log_shares(covariates)), posterior.shape)
    mean_terms = layout.share_design.T @ shares
    n_coefficients = len(mean_terms) * covariates.shape[1]
    size = len(layout.items) + n_coefficients
    scores, within = np.zeros((size, rows.n_rows)), np.zeros((size, size))
    gradients = np.empty((len(shares), 1 + n_coefficients))
    for r, own in enumerate(classes.profiles.scores(answers)):
        terms = layout.share_design[r, :, None] - mean_terms
        share_scores = (terms[:, None] * covariates.T).reshape(n_coefficients, rows.n_rows)
        gradients[r] = np.vstack([np.ones(rows.n_rows), share_scores]) @ (shares[r] * weights)
        design = sparse.block_diag([layout.designs[r].T, sparse.eye_array(n_coefficients)], format="csr")
        touched = np.flatnonzero(np.diff(design.indptr))
        design, given = design[touched], np.vstack([own, share_scores])
        roots = np.sqrt(posterior[r])
        given *= roots * np.sqrt(weights)
        within[np.ix_(touched, touched)] += design @ (design @ (given @ given.T)).T
        given *= roots
        scores[touched] += design @ given
    outer, meat = scores @ scores.T, np.zeros(0)
    if weighted:
        scores *= np.sqrt(weights / answers.counts)
        meat = scores @ scores.T
    share_block = share_information(layout.share_design, shares[None], covariates, weights)[0]
    return within, outer, meat, share_block, gradients
