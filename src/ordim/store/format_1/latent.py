"""The latent models in format 1, which had no random intercept and no blank covariates."""

from typing import Any

import numpy as np

from ordim.latent.data.covariates import CovariateCoding
from ordim.latent.estimators.discrete_factor import DiscreteFactor, DiscreteFactorResult
from ordim.latent.estimators.latent_class import LatentClass, LatentClassResult
from ordim.latent.estimators.latent_profile import LatentProfile, LatentProfileResult
from ordim.latent.estimators.latent_trait import LatentTrait, LatentTraitResult

Fields = dict[str, Any]


def latent_class(estimator: LatentClass, old: Fields, common: Fields) -> LatentClassResult:
    own = _arrays(old, "probabilities", "probability_errors", "bivariate_residuals")
    return LatentClassResult(**_latent(old, common), **_classes(old), **_slopes(old), **own)


def latent_profile(estimator: LatentProfile, old: Fields, common: Fields) -> LatentProfileResult:
    own = _arrays(old, "means", "mean_errors", "covariances")
    return LatentProfileResult(**_latent(old, common), **_classes(old), **own)


def discrete_factor(estimator: DiscreteFactor, old: Fields, common: Fields) -> DiscreteFactorResult:
    own = _arrays(old, "probabilities", "combination_shares", "level_share_errors", "loadings")
    own |= _slopes(old) | _arrays(old, "bivariate_residuals")
    return DiscreteFactorResult(**_latent(old, common), **own, correlated=bool(estimator.correlated))


def latent_trait(estimator: LatentTrait, old: Fields, common: Fields) -> LatentTraitResult:
    own = _arrays(old, "loadings", "slopes", "slope_errors", "intercepts", "intercept_errors")
    own |= _arrays(old, "factor_correlations") | {"oblique": estimator.rotation in ("promax", "oblimin")}
    return LatentTraitResult(**_latent(old, common), **own, n_jobs=estimator.n_jobs)


def _arrays(old: Fields, *names: str) -> Fields:
    return {name: None if old[name] is None else np.asarray(old[name], dtype=float) for name in names}


def _latent(old: Fields, common: Fields) -> Fields:
    return common | {name: old[name] for name in ("statistics", "converged", "n_iter", "identified")}


def _classes(old: Fields) -> Fields:
    arrays = _arrays(old, "class_shares", "class_share_errors", "assigned", "coefficients")
    return arrays | {"covariates": tuple(CovariateCoding(**each) for each in old["covariates"])}


def _slopes(old: Fields) -> Fields:
    if old["slopes"] is None:
        return {}
    nominal = tuple((item.name, "one step up") not in set(old["slopes"].index) for item in old["items"])
    return _arrays(old, "slopes", "slope_errors") | {"nominal": nominal}
