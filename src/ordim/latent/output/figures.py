"""The charts of the latent models."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ordim.core.answers import Item
from ordim.core.arrays import Floats
from ordim.core.charts import Chart, Heatmap, Line, Plane, Stacks
from ordim.latent.data.covariates import term_means, term_slices
from ordim.latent.optimize.logit import log_softmax
from ordim.latent.output.tables import split_cells
from ordim.latent.results import ClassResult

MOST_PANELS = 12
_MOST_LINES = 8
_MOST_TICKS = 40


def class_profiles(means: Floats, items: Sequence[Item], fit: ClassResult) -> Chart:
    """`means` is items × classes, in the file's codes. Lines where they are legible, else a heat map."""
    shares = fit.class_shares
    names = [f"{name} ({share:.0%})" for name, share in zip(fit.class_names, shares, strict=True)]
    lows, highs = np.array([(item.low + item.offset, item.high + item.offset) for item in items]).T
    label = "mean answer"
    if np.ptp(lows) or np.ptp(highs):
        means = (means - lows[:, None]) / (highs - lows)[:, None]
        label = "mean, from 0 to 1 on the item's scale"
    ticks = [item.name for item in items]
    if len(shares) > _MOST_LINES or len(items) > _MOST_TICKS:
        differences = means - (means @ shares)[:, None]
        reach = float(np.abs(differences).max()) or 1.0
        caption = "How far each class's mean answer lies above or below everybody's."
        return Chart("Class profiles", caption, [Heatmap(differences, ticks, names, (-reach, reach))])
    lines = [
        Line(np.arange(len(items), dtype=float), column, name)
        for column, name in zip(means.T, names, strict=True)
    ]
    caption = "Each line is a class's mean answer to each item. Its share of the respondents is in brackets."
    return Chart("Class profiles", caption, [Plane(lines, y_label=label, ticks=ticks)])


def answer_probabilities(probabilities: Floats, items: Sequence[Item], classes: Sequence[str]) -> Chart:
    """`probabilities` is classes × cells."""
    tables = split_cells(probabilities, items)
    shown = strongest(np.array([table.var(axis=0).sum() for table in tables]))
    caption = "How each class answers each item."
    if len(shown) < len(items):
        caption = f"How each class answers the {len(shown)} items on which the classes differ most."
    panels = [Stacks(tables[j], classes, items[j].categories, items[j].name) for j in shown]
    return Chart("Answer probabilities", caption, panels)


def shares_by_covariate(fit: ClassResult) -> list[Chart]:
    """One chart, or none without covariates."""
    if not (covariates := fit.covariates):
        return []
    logits, classes = fit.logits, fit.class_names
    means = np.append(1.0, term_means(covariates))
    panels = []
    for covariate, terms in zip(covariates[:MOST_PANELS], term_slices(covariates), strict=False):
        values = np.linspace(covariate.low, covariate.high, 50)
        own = np.eye(len(covariate.levels))[:, 1:] if covariate.levels else values[:, None]
        people = np.tile(means, (len(own), 1))
        people[:, terms] = own
        shares = np.exp(log_softmax(people @ logits.T, axis=1))
        x = np.arange(len(own), dtype=float) if covariate.levels else values
        lines = [
            Line(x, column, name, style="marked" if covariate.levels else "smooth")
            for column, name in zip(shares.T, classes, strict=True)
        ]
        panels.append(Plane(lines, covariate.name, "share", ticks=covariate.levels))
    caption = "The classes' expected shares at each value of a covariate, with the others at their means."
    return [Chart("Class shares by covariate", caption, panels)]


def loading_map(loadings: pd.DataFrame, what: str) -> Chart:
    cells = Heatmap(loadings.to_numpy(), list(loadings.index), list(loadings.columns))
    return Chart("Loadings", f"How strongly each item follows each {what}.", [cells])


def strongest(strengths: Floats) -> list[int]:
    """The items that get a panel, in their own order."""
    return sorted(np.argsort(-strengths, kind="stable")[:MOST_PANELS].tolist())
