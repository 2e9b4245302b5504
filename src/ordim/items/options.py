"""The options of Padua's procedures."""

from dataclasses import KW_ONLY
from typing import Literal

from ordim.core.declaration import Declaration, dimensions
from ordim.core.options import declared, option, seed

_SEED = "The seed of the sample from which the share of orderings kept is measured."

Aim = Literal["scales", "items"]


@declared
class CorrelationReductionOptions(Declaration):
    n_components: int | None = dimensions(
        None,
        "How many items or merged scores to keep. Without it, go on until no pair is significant, which "
        "among a few hundred respondents leaves very few.",
    )
    _: KW_ONLY
    strategy: Literal["drop", "merge"] = option(
        "drop", "Keep one item of a pair, or replace both by a weighted sum. Either way, S-stress decides."
    )
    alpha: float = option(0.05, "The level of the tests.", most=1)
    correlation: Literal["pearson", "spearman"] = option(
        "pearson", "The correlation by which pairs are tested and ordered."
    )
    random_state: int | None = seed(_SEED)


@declared
class FactorScoreScalingOptions(Declaration):
    n_components: int = dimensions(2, "The number of factors.")
    _: KW_ONLY
    turn_items: bool = option(
        True,
        "First reverse each item whose main loading is negative. Without this, which is the paper's literal "
        "rule, a reverse-worded item is lost to its own factor.",
    )
    random_state: int | None = seed(_SEED)
