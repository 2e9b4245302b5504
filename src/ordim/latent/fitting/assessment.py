"""The statistics, standard errors and notes of a solution."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from ordim.core.answers import AnswerSource
from ordim.core.arrays import Floats
from ordim.core.memory import require_memory
from ordim.core.notes import Note, caution
from ordim.core.text import counted
from ordim.latent.data.patterns import PatternSource, ResponsePatterns
from ordim.latent.fitting.search import MixtureProblem, MixtureSolution
from ordim.latent.inference.design_effects import has_clusters, sample_statistics
from ordim.latent.inference.information import (
    ErrorKind,
    Information,
    ParameterCovariance,
    ParameterMap,
    information,
)
from ordim.latent.inference.statistics import (
    Classification,
    bivariate_residuals,
    classify,
    criteria,
    design_effect,
    is_complex_sample,
    n_table_cells,
    table_fit,
)
from ordim.latent.intercept.nonparametric import NonparametricProfiles
from ordim.latent.intercept.profiles import InterceptProfiles
from ordim.latent.mixture.fitted import CategoricalProfiles, FittedMixture
from ordim.latent.mixture.ordinal import OrdinalLogit
from ordim.latent.optimize.em import LOOSE_TOL, EMResult
from ordim.latent.options import StandardErrors
from ordim.latent.results import RandomIntercept

# Multiplications that take a few seconds. Output that would cost more is left to a request.
_AFFORDABLE = 1e11
ERROR_NAMES = {"observed": "observed information", "sandwich": "sandwich", "outer": "outer product"}


def likelihood_statistics(
    log_likelihood: float, n_parameters: int, answers: AnswerSource, members: Classification | None = None
) -> dict[str, Any]:
    return {
        "respondents": _whole(answers.n_respondents),
        **sample_statistics(answers),
        "log-likelihood": log_likelihood,
        "parameters": n_parameters,
        **criteria(log_likelihood, n_parameters, answers, members),
    }


def table_statistics(
    rows: PatternSource,
    answers: AnswerSource,
    n_parameters: int,
    log_probabilities: Callable[[ResponsePatterns], Floats] | None,
) -> dict[str, Any]:
    """The degrees of freedom, and G² and X² if the table of answers is at hand and complete."""
    n_free = min(_whole(answers.n_respondents), n_table_cells(answers.sizes) - 1)
    found: dict[str, Any] = {"degrees of freedom": n_free - n_parameters}
    if log_probabilities and isinstance(rows, ResponsePatterns) and rows.is_table:
        found |= table_fit(rows, log_probabilities(rows), n_parameters, design_effect(answers))
        if has_clusters(answers) and "G2" not in found:
            found["G2 and X2"] = "left out: too few people or cells to allow for clusters"
    return found


def search_notes(run: EMResult) -> list[Note]:
    notes = []
    if not run.converged:
        text = (
            f"The likelihood was still rising after {counted(run.n_passes, 'pass', 'passes')} over the "
            "data, so the estimates are not final. Raise `max_iter`, or fit a smaller model."
        )
        notes.append(caution("not-converged", text))
    if run.n_failed:
        notes.append(
            Note("failed-starts", f"{run.n_failed} of {run.n_starts} starts failed, and were dropped.")
        )
    if run.n_at_best == 1 < run.n_starts:
        searched, advice = "", "Raise `n_init`."
        if run.n_restarts:
            searched = f" in {run.n_restarts:,} restarts"
            advice = "A smaller model, or another seed, shows how much that matters."
        text = (
            f"Only one of {run.n_starts} starts reached the best likelihood{searched}, so a better solution "
            f"may exist. {advice}"
        )
        notes.append(caution("best-reached-once", text))
    return notes


def error_kind(asked: StandardErrors, is_complex: bool) -> ErrorKind:
    return asked if asked in ("sandwich", "outer") else "sandwich" if is_complex else "observed"


@dataclass(frozen=True, eq=False)
class Assessment:
    """What has been found out about the classes of a solution. Each step gives a fuller copy."""

    problem: MixtureProblem
    solution: MixtureSolution
    classes: FittedMixture
    members: Classification
    statistics: dict[str, Any]
    notes: tuple[Note, ...]
    identified: bool = True
    parameter_map: ParameterMap | None = None
    matrices: Information | None = None
    vcov: ParameterCovariance | None = None

    def adding(self, *notes: Note, statistics: dict[str, Any] | None = None, **changes: Any) -> Self:
        return replace(
            self, notes=self.notes + notes, statistics=self.statistics | (statistics or {}), **changes
        )

    def errors(self, derivatives: Callable[[int], sparse.csr_array]) -> Floats | None:
        """Quantities × classes, from their `derivatives` by the own parameters of each class."""
        if self.vcov is None or self.parameter_map is None:
            return None
        designs = enumerate(self.parameter_map.designs)
        return np.column_stack([self.vcov.errors(derivatives(r) @ own) for r, own in designs])

    def slope_error(self, slope: float, derivatives: Floats) -> float | None:
        """That of a random intercept, from the slope's `derivatives` by a class's own parameters."""
        if self.vcov is None or self.parameter_map is None or not slope:
            return None
        return float(
            self.vcov.errors(derivatives[None] @ self.parameter_map.designs[0], blank_boundary=True)[0]
        )

    def result_fields(self) -> dict[str, Any]:
        """Those of a `LatentResult`, but for its labels."""
        problem, run, rows = self.problem, self.solution.run, self.problem.rows
        found = {
            "n_respondents": problem.answers.n_respondents,
            "notes": problem.notes + self.solution.notes + self.notes,
            "statistics": self.statistics,
            "converged": run.converged,
            "n_iter": run.n_passes,
            "identified": self.identified,
        }
        if problem.for_test and is_complex_sample(problem.answers) and isinstance(rows, ResponsePatterns):
            found["row_fit"] = rows, self.classes.log_likelihoods(rows)
        if isinstance(own := self.classes.profiles, InterceptProfiles):
            error = self.slope_error(own.slope, own.slope_derivatives)
            shape = (own.levels.nodes, own.shares) if isinstance(own, NonparametricProfiles) else ()
            found["random_intercept"] = RandomIntercept(
                own.slope, error, own.levels.scales.places, own.middle, *shape
            )
        return found


def assess(problem: MixtureProblem, solution: MixtureSolution, classes: FittedMixture) -> Assessment:
    """Classify everybody, for the likelihood and the criteria."""
    members, run = classify(classes, problem.rows), solution.run
    statistics = {
        **likelihood_statistics(
            members.log_likelihood, solution.model.n_parameters, problem.answers, members
        ),
        **members.statistics(),
        "starts": run.n_starts,
        "starts at best": run.n_at_best,
        "failed starts": run.n_failed,
        **({"restarts": run.n_restarts} if run.n_restarts else {}),
    }
    return Assessment(problem, solution, classes, members, statistics, tuple(search_notes(run)))


def with_table_fit(fit: Assessment, prior: float) -> Assessment:
    """Add what is said of a model for a table of categorical answers."""
    answers, n_parameters = fit.problem.answers, fit.solution.model.n_parameters
    statistics = {"log-posterior": fit.solution.run.objective} if prior else {}
    statistics |= table_statistics(fit.problem.rows, answers, n_parameters, fit.classes.log_likelihoods)
    if statistics["degrees of freedom"] >= 0:
        return fit.adding(statistics=statistics)
    limit = counted(answers.n_respondents, "respondent")
    if (n_free := n_table_cells(answers.sizes) - 1) < answers.n_respondents:
        limit = f"a table of answers with {counted(n_free, 'free cell')}"
    text = (
        f"The model is unidentified: it has {n_parameters:,} parameters for {limit}. Do not interpret its "
        "estimates, or fit a smaller model."
    )
    return fit.adding(caution("unidentified", text), statistics=statistics, identified=False)


def with_errors(fit: Assessment, mapping: Callable[[], ParameterMap]) -> Assessment:
    """Add the covariance of the parameters, if standard errors were asked for or are cheap."""
    asked, rows = fit.problem.options.standard_errors, fit.problem.rows
    if asked == "none" or not fit.identified:
        return fit
    parameter_map = mapping()
    if fit.solution.effect_precision is not None:
        parameter_map = replace(parameter_map, share_precision=fit.solution.effect_precision)
    n_classes, (n_own, n_free) = len(parameter_map.designs), parameter_map.designs[0].shape
    cost = (rows.n_rows + n_free) * (n_free**2 + n_classes * n_own**2) + 100 * n_classes * n_free**2
    if asked == "auto" and cost > _AFFORDABLE:
        return fit.adding(statistics={"standard errors": "on request"})
    require_memory(80.0 * n_free**2, "The information matrix", 'Set `standard_errors="none"`.')
    is_complex = is_complex_sample(fit.problem.answers)
    kind = error_kind(asked, is_complex)
    matrices = information(fit.classes, parameter_map, fit.members, rows, is_complex=is_complex)
    if (vcov := matrices.vcov(kind)) is not None:
        named = {"standard errors": ERROR_NAMES[kind]}
        return fit.adding(statistics=named, parameter_map=parameter_map, matrices=matrices, vcov=vcov)
    if kind == "outer":
        text = 'The outer product of the scores is singular. Set `standard_errors="observed"`.'
        return fit.adding(caution("singular-information", text))
    text = (
        "The model is unidentified at this solution: the likelihood does not fall in every direction from "
        "it, so there are no standard errors. Fit a smaller model."
    )
    return fit.adding(caution("unidentified", text), identified=False) if fit.solution.run.converged else fit


def pair_residuals(fit: Assessment, profiles: CategoricalProfiles) -> Floats | None:
    """The bivariate residuals, if they are cheap, and the fit is not a rough one that wants no inference."""
    if fit.problem.options.tol >= LOOSE_TOL and fit.problem.options.standard_errors == "none":
        return None
    rows, (n_classes, n_cells) = fit.problem.rows, profiles.probabilities.shape
    cost = rows.n_rows * (n_cells**2 + n_classes * rows.n_items**2) + 50 * n_classes * n_cells**2
    if cost > _AFFORDABLE or n_cells > 5000:
        return None
    return bivariate_residuals(fit.classes, profiles, rows, design_effect(fit.problem.answers))


def slope_fields(fit: Assessment, ordinal: OrdinalLogit, slopes: Floats) -> dict[str, Any]:
    """The slopes and their errors: for one step up an ordinal scale, or an answer against the first."""
    spans = [
        1.0 if own else np.ptp(item.values) for item, own in zip(ordinal.items, ordinal.nominal, strict=True)
    ]
    units, n_cells, errors = np.array(spans)[ordinal.term_items, None], len(ordinal.margins), None
    if fit.vcov is not None:
        picks = sparse.eye_array(slopes.size, n_cells + slopes.size, k=n_cells, format="csr")
        errors = fit.vcov.errors(picks, blank_boundary=True).reshape(slopes.shape) / units
    return {"nominal": tuple(ordinal.nominal), "slopes": slopes / units, "slope_errors": errors}


def _whole(amount: float) -> float:
    """An integer where the amount is one, so that tables show it so."""
    return round(amount) if abs(amount - round(amount)) < 1e-6 else amount
