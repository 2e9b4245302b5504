"""The item response diagnostics of a graded response model, as tables and notes."""

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.notes import Note, caution
from ordim.core.text import counted, listed
from ordim.latent.output.trait_figures import trait_information
from ordim.latent.trait.diagnostics import (
    FEWEST_COMPLETE,
    MOST_MOMENTS,
    Population,
    c2_test,
    item_fit,
    local_dependence,
    n_moments,
)
from ordim.latent.trait.items import GradedItems
from ordim.measures.chi_squares import rmsea
from ordim.measures.polychoric import person_weight

_N_PAIRS = 10
_DEPENDENT, _CLEAR = 0.1, 3.0
_POOR_FIT = 0.089
_LEVELS = np.arange(-3, 4)


def trait_diagnostics(
    shown: GradedItems, independent: GradedItems, root: Floats, answers: Answers
) -> tuple[dict[str, pd.DataFrame], list[Note]]:
    """`shown` has the slopes on the scores' traits, which are `root` @ those of the `independent` items."""
    population, names = Population.of(independent), np.array(answers.names)
    traits = [f"trait {k + 1}" for k in range(shown.n_traits)]
    overall, effect, notes = _overall(population, answers)
    main = np.abs(shown.trait_slopes).argmax(axis=1)
    by_item = item_fit(population, answers, shown.slopes[np.arange(len(main)), main], main, effect)
    by_item_table = pd.DataFrame(by_item, pd.Index(names, name="item"), ["S-X²", "df", "p", "RMSEA"]).astype(
        {"df": "Int64"}
    )
    residuals, scores = local_dependence(population, answers, effect)
    j, k = np.nonzero(~np.isnan(residuals))
    index = pd.MultiIndex.from_arrays([names[j], names[k]], names=["item", "other item"])
    pairs = pd.DataFrame({"residual correlation": residuals[j, k], "standardised X²": scores[j, k]}, index)
    pairs = pairs.iloc[np.argsort(-np.abs(residuals[j, k]).round(9), kind="stable")]
    overall["SRMSR"] = float(np.sqrt((pairs["residual correlation"] ** 2).mean()))
    if misfits := listed(names[by_item[:, 2] < 0.05 / len(names)]):
        text = (
            f"By S-X², with Bonferroni's correction, these items misfit: {misfits}. Their RMSEA says by how "
            "much."
        )
        notes.append(caution("item-misfit", text))
    is_dependent = (pairs["residual correlation"].abs() > _DEPENDENT) & (pairs["standardised X²"] > _CLEAR)
    if dependent := listed((f"{a} with {b}" for a, b in pairs.index[is_dependent]), 6):
        text = (
            f"The traits miss these correlations by over {_DEPENDENT}, so the scores' errors may be too "
            f"small: {dependent}."
        )
        notes.append(caution("local-dependence", text))
    information = {
        name: trait_information(shown, slopes, 1.0 * _LEVELS)
        for name, slopes in zip(traits, shown.trait_slopes.T, strict=True)
    }
    reliability = {"marginal reliability": population.marginal_reliabilities(root)}
    return {
        "Fit of the items' margins and pairs": pd.Series(overall, dtype=object).to_frame("value"),
        "Reliability": pd.DataFrame(reliability, pd.Index(traits, name="trait")),
        **({"Item fit": by_item_table} if by_item_table["p"].notna().any() else {}),
        "Local dependence": pairs.head(_N_PAIRS),
        "Test information": pd.DataFrame(information, pd.Index(_LEVELS, name="level of the trait")),
    }, notes


def _overall(population: Population, answers: Answers) -> tuple[dict[str, float], float, list[Note]]:
    """C2's figures, the weight that holds as much information as one person, and notes."""
    complete, effect = (
        answers.take(answers.n_answered == len(answers.items)),
        person_weight(answers),
    )
    causes = {
        f"it takes up to {MOST_MOMENTS:,} thresholds and pairs of items": n_moments(answers.sizes)
        > MOST_MOMENTS,
        "the model has as many parameters as C2 has moments": n_moments(answers.sizes)
        <= population.items.n_free,
        f"fewer than {FEWEST_COMPLETE} respondents answered every item": complete.n_respondents
        < FEWEST_COMPLETE,
    }
    if cause := next((text for text, holds in causes.items() if holds), ""):
        return {}, effect, [Note("no-c2", f"There is no C2 test, as {cause}.")]
    test = c2_test(population, complete)
    n = complete.n_respondents * test.freedom / test.trace
    point, low, high = rmsea(test.statistic, test.freedom, n - 1)
    figures = {
        "C2": test.statistic,
        "df": test.freedom,
        "p": test.p,
        "RMSEA": point,
        "RMSEA, 90 % low": low,
        "RMSEA, 90 % high": high,
    }
    figures["complete respondents"] = round(complete.n_respondents)
    text = (
        f"The model fits poorly: among {counted(complete.n_respondents, 'complete respondent')}, C2 has an "
        f"RMSEA of {point:.3f}, and an adequate fit stays under {_POOR_FIT}."
    )
    return figures, max(effect, complete.weights.sum() / n), [caution("poor-fit", text)] * (low > _POOR_FIT)
