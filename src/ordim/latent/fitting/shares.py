"""The shares of classes and their regression on covariates, before the search and after it."""

from typing import Any

import numpy as np

from ordim.core.arrays import Floats, Ints
from ordim.core.errors import InputError
from ordim.core.notes import Note, caution
from ordim.core.people import SMALLEST_GROUP
from ordim.core.text import listed
from ordim.latent.data.blanks import expected
from ordim.latent.data.patterns import PatternSource, ResponsePatterns
from ordim.latent.fitting.assessment import Assessment
from ordim.latent.fitting.search import MixtureProblem, MixtureSolution
from ordim.latent.inference.regression import EFFECT_SD, coefficient_root, wald_statistics
from ordim.latent.mixture.membership import FreeShares, LogitShares, class_dummies, logit_shares
from ordim.latent.mixture.model import Membership

MAX_CLASSES = 100


def class_membership(problem: MixtureProblem, n_classes: int, prior: float = 0.0) -> Membership:
    n_people = problem.answers.n_respondents
    if n_classes > MAX_CLASSES:
        raise InputError(f"Too many classes: {n_classes}. Ask for {MAX_CLASSES} or fewer.")
    if n_classes > n_people:
        raise InputError(f"Too few respondents: {n_people:g} for {n_classes} classes.")
    pseudo_share = prior / n_classes / n_people
    if problem.regression is None or n_classes == 1:
        return FreeShares(n_classes, pseudo_share)
    reach = np.abs(expected(problem.regression.rows.covariates)).max(axis=0)
    return LogitShares(class_dummies(n_classes), reach, pseudo_share)


def by_size(solution: MixtureSolution, everybody: PatternSource) -> tuple[Ints, Floats]:
    """The classes from largest to smallest, and their logits in that order."""
    membership, parameters = solution.model.membership, solution.unpack()[0]
    if isinstance(membership, LogitShares):
        logits = membership.class_coefficients(parameters)[0]
        (sizes,) = everybody.total(
            lambda rows: (np.exp(logit_shares(logits, rows.covariates)) @ rows.answers.weights,)
        )
    else:
        n_terms = everybody.covariates.shape[1] if isinstance(everybody, ResponsePatterns) else 1
        logits = np.pad(membership.log_shares(parameters, np.ones((1, 1)))[0], ((0, 0), (0, n_terms - 1)))
        sizes = logits[:, 0]
    order = np.argsort(-sizes, kind="stable")
    return order, logits[order]


def class_fields(fit: Assessment, *own_notes: Note) -> dict[str, Any]:
    """Those of a `ClassResult`, but for its labels."""
    problem, shares, vcov = fit.problem, fit.members.shares, fit.vcov
    if len(small := np.flatnonzero(shares * problem.answers.n_respondents < SMALLEST_GROUP)):
        names = listed([f"class {r + 1}" for r in small])
        text = f"Fewer than {SMALLEST_GROUP} respondents are in {names}. Try fewer classes."
        fit = fit.adding(caution("small-class", text))
    fit = fit.adding(*own_notes)
    if fit.solution.effect_precision is not None:
        text = (
            "The covariates all but rule out a class for some respondents. To keep the odds ratios finite, "
            f"each effect has a weak normal prior, with an SD of {EFFECT_SD} in log odds."
        )
        fit = fit.adding(caution("effect-prior", text))
    found = fit.result_fields() | {"class_shares": shares, "assigned": fit.members.assigned}
    found["class_share_errors"] = None if vcov is None else vcov.share_errors()
    if problem.regression is not None:
        scaling = problem.regression.scaling
        logits = (fit.classes.coefficients[1:] - fit.classes.coefficients[0]) @ scaling.T
        kinds = () if fit.matrices is None else (vcov, fit.matrices.vcov("outer"))
        unknown = np.full((logits.size, 1), np.nan)
        roots = [unknown if each is None else coefficient_root(each, scaling, len(logits)) for each in kinds]
        errors = [np.linalg.norm(root, axis=1) for root in roots]
        if roots:
            found["wald_statistics"] = wald_statistics(logits, roots[0], problem.covariates)
        found["coefficients"] = np.column_stack([logits.ravel(), *errors])
        found |= {"covariates": problem.covariates, "covariate_moments": problem.regression.moments}
    return found
