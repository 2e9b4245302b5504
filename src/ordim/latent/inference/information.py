"""Standard errors of class models, from the information matrix by Louis's (1982) identity."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy import linalg, sparse

from ordim.core.answers import Totals
from ordim.core.arrays import Floats, Ints
from ordim.core.cancelling import checkpoint
from ordim.core.parallel import thread_budget
from ordim.core.variance import covariance
from ordim.latent.data.blanks import ImputedCovariates
from ordim.latent.data.patterns import PatternSource, ResponsePatterns
from ordim.latent.inference.statistics import Classification
from ordim.latent.mixture.fitted import CurvatureProfiles, FittedMixture
from ordim.latent.mixture.membership import share_scores

ErrorKind = Literal["observed", "sandwich", "outer"]

# In people. A direction with less information than this, even if classes were seen, is on the boundary.
_LEAST_INFORMATION = 2e-3
# If hiding the classes inflates a variance more than this, the likelihood is flat.
_MOST_INFLATION = 1e5
_FLOATS_PER_PASS = 20_000_000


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
    """`outer` sums the squared scores with the weights.

    `meat` is the sampling covariance of the summed scores, followed by the mean shares at known parameters.

    `basis` spans the directions that are not `fixed`, and is scaled so that the information in it would
    be the identity if everybody's class were seen.

    `imputation_errors` has the summed scores' derivatives by standardised errors.
    """

    basis: sparse.csr_array
    fixed: sparse.csr_array
    observed: Floats
    outer: Floats
    meat: Floats
    share_gradients: Floats
    imputation_errors: Floats
    is_complex: bool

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
        size, spanned = len(self.outer), self.basis @ root
        share_variances = np.diag(self.meat)[size:].copy()
        imputation_errors = spanned @ (spanned.T @ self.imputation_errors)
        if kind == "sandwich" or self.is_complex:
            cross = np.sum((self.share_gradients @ spanned) * (self.meat[size:, :size] @ spanned), axis=1)
            share_variances = share_variances + 2 * cross
            values, vectors = np.linalg.eigh(root.T @ self._in_basis(self.meat[:size, :size]) @ root)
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
    is_complex: bool,
) -> Information:
    """`is_complex` says whether there are survey weights or a design."""
    scores = _Scores(classes, parameter_map, members)
    patterns = everybody if isinstance(everybody, ResponsePatterns) else None
    people = patterns.respondents if patterns else None
    # Each thread would hold sums that may take much of the memory.
    with thread_budget(1):
        within, outer, meat, shares, gradients, imputation_errors = everybody.total(
            partial(scores.count, is_complex and not people)
        )
    if patterns and people:
        terms = partial(people.contributions, lambda some: scores.terms(patterns.take(some)))
        meat = covariance(people.answers, terms)
    outer = outer[: len(within), : len(within)]
    by_class = _class_information(classes, members, parameter_map.pseudo_count, everybody)
    measurement = sum(
        design.T @ own @ design for design, own in zip(parameter_map.designs, by_class, strict=True)
    )
    n_people, n_classes = members.assigned.sum(), len(members.shares)
    shares = shares * (1 + n_classes * parameter_map.pseudo_count / n_people) + parameter_map.share_precision
    complete = sparse.block_diag([measurement, shares]).toarray()
    basis, fixed = _regular_basis(complete, np.concatenate([parameter_map.items, np.full(len(shares), -1)]))

    share_gradients = np.hstack([np.zeros((n_classes, len(parameter_map.items))), gradients / n_people])
    observed = complete - within + outer
    return Information(basis, fixed, observed, outer, meat, share_gradients, imputation_errors, is_complex)


def _class_information(
    classes: FittedMixture, members: Classification, pseudo_count: float, everybody: PatternSource
) -> Iterator[sparse.csr_array]:
    """For each class, the information on its own parameters if its members were seen."""
    profiles, n_classes = classes.profiles, len(members.shares)
    if not isinstance(profiles, CurvatureProfiles):
        yield from (profiles.information(r, members.answered[r] + pseudo_count) for r in range(n_classes))
        return
    # One pass over the rows serves as many classes as memory allows.
    step = 1 + _FLOATS_PER_PASS // profiles.prior_curvature(0).size
    for first in range(0, n_classes, step):
        batch = range(first, min(first + step, n_classes))
        with thread_budget(1):
            curvatures = everybody.total(partial(_count_curvatures, classes, profiles, batch))
        for r, own in zip(batch, curvatures, strict=True):
            yield sparse.csr_array(own + pseudo_count * profiles.prior_curvature(r))


def _count_curvatures(
    classes: FittedMixture, profiles: CurvatureProfiles, batch: range, rows: ResponsePatterns
) -> Totals:
    members = classes.posterior(rows)[0] * rows.answers.weights
    return tuple(profiles.curvature(r, rows.answers, members[r]) for r in batch)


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


@dataclass(frozen=True, eq=False)
class _Scores:
    """The derivatives of each row's log-likelihood by the free parameters."""

    classes: FittedMixture
    parameter_map: ParameterMap
    members: Classification

    def _by_class(self, rows: ResponsePatterns) -> Iterator[tuple[Ints, sparse.csr_array, Floats]]:
        """For each class: the free parameters that it has, their design, and the scores of its own ones.

        The scores end with those of the shares' coefficients.
        """
        of_shares = share_scores(self.parameter_map.share_design, self.classes.coefficients, rows.covariates)
        of_answers = self.classes.profiles.scores(rows.answers)
        for design, own, of_share in zip(self.parameter_map.designs, of_answers, of_shares, strict=True):
            checkpoint()
            whole = sparse.block_diag([design.T, sparse.eye_array(len(of_share))], format="csr")
            touched = np.flatnonzero(np.diff(whole.indptr))
            yield touched, whole[touched], np.vstack([own, of_share])

    def _share_terms(self, rows: ResponsePatterns) -> tuple[Floats, Floats]:
        """The classes × rows shares, and what `meat` sums, with 0 in the place of the scores."""
        mapping, average = self.parameter_map, self.members.shares
        size = len(mapping.items) + mapping.share_design.shape[1] * rows.covariates.shape[1]
        shares = np.exp(self.classes.log_shares(rows.covariates))
        shares = np.broadcast_to(shares, (len(average), rows.n_rows))
        terms = np.zeros((size + len(shares), rows.n_rows))
        terms[size:] = (shares - average[:, None]) / self.members.assigned.sum()
        return shares, terms

    def terms(self, rows: ResponsePatterns) -> Floats:
        """Rows × what `meat` sums."""
        terms, posterior = self._share_terms(rows)[1], self.classes.posterior(rows)[0]
        for r, (touched, design, given) in enumerate(self._by_class(rows)):
            terms[touched] += design @ given * posterior[r]
        return terms.T

    def count(self, is_complex: bool, rows: ResponsePatterns) -> Totals:
        """Sums of squared scores given the class, and not given it, and the other sums of `Information`."""
        classes, covariates = self.classes, rows.covariates
        weights, posterior = rows.answers.weights, classes.posterior(rows)[0]
        shares, terms = self._share_terms(rows)
        scores, n_items = terms[: -len(shares)], len(self.parameter_map.items)
        terms[len(scores) :] *= np.sqrt(weights)
        within, n_coefficients = np.zeros((len(scores),) * 2), len(scores) - n_items
        gradients, share_block = np.empty((len(shares), n_coefficients)), np.zeros((n_coefficients,) * 2)
        for r, (touched, design, given) in enumerate(self._by_class(rows)):
            of_share = given[len(given) - n_coefficients :]
            gradients[r] = of_share @ (shares[r] * weights)
            share_block += (of_share * (shares[r] * weights)) @ of_share.T
            roots = np.sqrt(posterior[r])
            given *= roots * np.sqrt(weights)
            within[np.ix_(touched, touched)] += design @ (design @ (given @ given.T)).T
            given *= roots
            scores[touched] += design @ given
        outer: Floats = terms @ terms.T
        imputation_errors = np.zeros((len(scores), 0))
        if isinstance(covariates, ImputedCovariates) and covariates.imputation_errors and n_coefficients:
            # Moving a covariate acts as moving the intercepts, each by its coefficient.
            of_intercepts = scores[n_items :: covariates.shape[1]]
            slopes = (classes.coefficients[1:] - classes.coefficients[0]).T @ of_intercepts
            imputation_errors = np.hstack([scores @ each.T for each in covariates.imputation_scores(slopes)])
        meat = outer
        if is_complex:
            terms *= np.sqrt(weights)
            meat = covariance(rows.answers, lambda some: terms.take(some, axis=1).T)
        return within, outer, meat, share_block, gradients, imputation_errors
