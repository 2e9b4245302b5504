"""Principal components, factor analysis and Padua's procedures in format 1."""

from typing import Any

from ordim.factor.analysis import FactorAnalysis, FactorResult
from ordim.factor.pca import PCA, PCAResult
from ordim.items.correlation import CorrelationReduction, ReductionResult
from ordim.items.factor_scores import FactorScoreResult, FactorScoreScaling

Fields = dict[str, Any]
_PADUA = "scorer", "s_stress", "unscaled_s_stress", "orderings_kept"


def pca(estimator: PCA, old: Fields, common: Fields) -> PCAResult:
    names = "loadings", "explained_variance", "communalities", "component_correlations", "eigenvalues"
    return PCAResult(**common, **_kept(old, "scorer", *names))


def factor_analysis(estimator: FactorAnalysis, old: Fields, common: Fields) -> FactorResult:
    return FactorResult(
        **common,
        **_kept(old, "loadings", "communalities", "factor_correlations", "correlations", "eigenvalues"),
        **_kept(old, "item_kmo", "n_iter", "converged", "category_scores", "scorer"),
        correlation=estimator.correlation,
        intercept_loadings=None,
        statistics=old["statistics"].to_dict(),
        reliability=_kept(old["reliability"], *old["reliability"]),
    )


def correlation_reduction(estimator: CorrelationReduction, old: Fields, common: Fields) -> ReductionResult:
    groups, steps = tuple(map(tuple, old["groups"])), tuple(old["steps"].itertuples(False, None))
    own = _kept(old, *_PADUA, "structure")
    return ReductionResult(**common, **own, strategy=estimator.strategy, groups=groups, steps=steps)


def factor_score_scaling(estimator: FactorScoreScaling, old: Fields, common: Fields) -> FactorScoreResult:
    return FactorScoreResult(**common, **_kept(old, *_PADUA, "loadings"))


def _kept(old: Fields, *names: str) -> Fields:
    """These attributes as they were, but with an array for a table."""
    return {name: old[name].to_numpy() if hasattr(old[name], "to_numpy") else old[name] for name in names}
