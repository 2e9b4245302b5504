"""The charts of the graded response model."""

from collections.abc import Sequence

import numpy as np

from ordim.core.answers import Item
from ordim.core.arrays import Floats
from ordim.core.charts import Chart, Line, Plane
from ordim.latent.output.tables import split_cells
from ordim.latent.trait.items import GradedItems

_MOST_LINES = 8
_PER_PAGE = 12
_MOST_ANSWERS = 11
_TRAIT = np.linspace(-4, 4, 81)


def item_curves(model: GradedItems, items: Sequence[Item]) -> list[Chart]:
    """Each item's answer probabilities along its main trait, a page of items to a chart."""
    main = np.argmax(np.abs(model.trait_slopes), axis=1)
    slopes = model.slopes[np.arange(len(items)), main]
    tables = split_cells(model.probabilities(np.outer(_TRAIT, slopes)), items)
    panels = []
    for j in range(len(items)):
        answers = np.array_split(np.arange(items[j].size), min(items[j].size, _MOST_ANSWERS))
        words = items[j].categories
        lines = []
        for run in answers:
            name = " to ".join(dict.fromkeys([words[run[0]], words[run[-1]]]))
            lines.append(Line(_TRAIT, tables[j][:, run].sum(axis=1), name, style="smooth"))
        panels.append(Plane(lines, f"trait {main[j] + 1}", "probability", items[j].name))
    others = ", with the other traits at 0" if model.n_traits > 1 else ""
    others += "" if model.signs is None else ", for people who answer at an average level"
    caption = f"The probability of each answer to each item, along its main trait{others}."
    return [
        Chart(
            "Item curves" + f" from item {start + 1}" * (start > 0),
            caption,
            panels[start : start + _PER_PAGE],
        )
        for start in range(0, len(panels), _PER_PAGE)
    ]


def information_curves(model: GradedItems, items: Sequence[Item]) -> Chart:
    """The test's information along each trait; with one trait, also that of the best items."""
    lines = [
        Line(_TRAIT, trait_information(model, slopes, _TRAIT), f"trait {k + 1}", style="smooth")
        for k, slopes in enumerate(model.trait_slopes.T)
    ]
    panels = [Plane(lines[:_MOST_LINES], "trait", "information", "All items")]
    caption = (
        "How precisely the items measure at each level. A score's error is about 1 / √(1 + information)."
    )
    if model.n_traits == 1:
        slopes = model.slopes[:, 0]
        curves = model.information(np.outer(_TRAIT, slopes)) * slopes**2
        best = np.sort(np.argsort(-curves.sum(axis=0))[:_MOST_LINES])
        lines = [Line(_TRAIT, curves[:, j], items[j].name, style="smooth") for j in best]
        panels.append(
            Plane(lines, "trait", "information", "Each item" if len(best) == len(items) else "The best items")
        )
    else:
        caption = "How precisely the items measure at each level of a trait, if the others are known to be 0."
    if model.signs is not None:
        caption += " The total allows for not knowing how high a person answers."
    return Chart("Information", caption, panels)


def trait_information(model: GradedItems, slopes: Floats, levels: Floats) -> Floats:
    """That on the trait which has these slopes, less what goes into finding the random intercept."""
    information, level = model.information(np.outer(levels, slopes)), model.slopes[:, -1]
    total = np.sum(information * slopes**2, axis=1)
    if model.signs is None:
        return total
    return total - (information @ (slopes * level)) ** 2 / (1 + information @ level**2)
