"""The number of dimensions in a report: why so many, and what each rule finds."""

import numpy as np
import pandas as pd

from ordim.core.charts import Chart, Line, Plane, Points
from ordim.core.text import capitalised, counted, listed
from ordim.report.content import Block, Bullets, Detail, Table
from ordim.report.references import cite
from ordim.study.dimensions import DimensionChoice

RULES_TITLE = "The number of dimensions by each rule"

_N_BEYOND = 3
_RULES = {
    "major": ("Major factors (auto)", "Distinct factors that each have items of their own"),
    "detectable": ("Detectable factors", "All that stand out from chance; this grows with the sample"),
    "parallel": ("Parallel analysis", "Components whose eigenvalue exceeds that of shuffled answers"),
    "kaiser": ("Kaiser's rule", "Components whose eigenvalue exceeds 1"),
    "map": ("Velicer's MAP", "The components that leave the least partial correlation"),
}
_DECIDERS = {
    "auto": "the rule for major dimensions",
    "parallel": "parallel analysis",
    "kaiser": "Kaiser's rule",
}


def why_so_many(choice: DimensionChoice, *, is_asked: bool = False) -> str:
    """What the deciding rule found. `is_asked` says that the user set the number."""
    rule, n_found = _DECIDERS[choice.rule], choice.n_found
    if not n_found:
        found = f"{rule} found none that stands out from chance"
    elif choice.rule == "auto":
        is_open = choice.is_open and n_found == choice.counts["detectable"]
        found = f"the answers have {'at least ' * is_open}{counted(n_found, 'major dimension')}"
        if (n_detectable := choice.counts["detectable"]) > n_found:
            found += f", and {'at least ' * choice.is_open}{n_detectable} that can be detected"
    else:
        found = f"{rule} found {counted(n_found, 'dimension')}"
    return f"That number was asked for; {found}." if is_asked else f"{capitalised(found)}."


def cautions(choice: DimensionChoice) -> list[str]:
    """What the opening must say of the number."""
    return [note for note in choice.notes if note.code in ("more-dimensions", "poor-fit")]


def how_chosen(choice: DimensionChoice, centered: bool) -> list[str]:
    """For a paper: the deciding rule, and then what the others found."""
    of = "principal components, among respondents of a like level" if centered else "ordinal CATPCA"
    counts = choice.counts
    found = {
        "parallel": f"parallel analysis ({cite('horn')}) of {of} found {counts['parallel']}",
        "kaiser": f"Kaiser's rule ({cite('kaiser')}) found {counts['kaiser']}",
        **(
            {"map": f"the minimum average partial ({cite('velicer')}) found {counts['map']}"}
            if "map" in counts
            else {}
        ),
    }
    classical = f"Of the classical rules for the number of dimensions, {listed(found.values())}."
    if "major" not in counts:
        return [classical]
    return [
        f"We added factors of the polychoric correlations{', beside a random intercept,' * centered} until "
        "the residuals were no more than chance and no further group of items stood apart, which detected "
        f"{'at least ' * choice.is_open}{counts['detectable']}. The largest oblique solution in which every "
        f"factor was distinct and had items of its own had {counted(counts['major'], 'factor')}, which we "
        "call major."
        if counts["major"]
        else "No factor of the polychoric correlations both stood out from chance and had items of its own.",
        classical,
    ]


def chosen_by(choice: DimensionChoice) -> str:
    return _DECIDERS[choice.rule]


def rules_table(choice: DimensionChoice) -> pd.DataFrame:
    rows = {_RULES[rule][0]: (count, _RULES[rule][1]) for rule, count in choice.counts.items()}
    if choice.is_open:
        rows[_RULES["detectable"][0]] = (
            choice.counts["detectable"],
            "The search ended here; there may be more",
        )
    return pd.DataFrame.from_dict(rows, "index", columns=["dimensions", "what it counts"]).rename_axis("rule")


def agreement_of_rules(choice: DimensionChoice) -> str:
    counts = [n for rule, n in choice.counts.items() if rule != "detectable"]
    low, high = min(counts), max(counts)
    found = f"all find {low}" if low == high else f"find from {low} to {high}"
    return f"The usual rules for the number of dimensions {found}."


def dimension_blocks(choice: DimensionChoice, chart_title: str) -> list[Block]:
    fit = (
        f"Beyond sampling error, a factor model with {counted(choice.n_components, 'dimension')} misses the "
        f"items' correlations by {choice.misfit:.3f} (root mean square)."
    )
    table = Table(RULES_TITLE, rules_table(choice), "" if np.isnan(choice.misfit) else fit)
    return [table, Bullets(choice.notes), Detail("The eigenvalues", [scree_chart(choice, chart_title)])]


def scree_chart(choice: DimensionChoice, title: str = "Scree plot") -> Chart:
    """The eigenvalues beside their thresholds."""
    scree, chosen = choice.scree, slice(choice.n_components - 1, choice.n_components)
    shown = slice(max(scree.n_found, choice.n_components) + _N_BEYOND)
    eigenvalues = scree.eigenvalues[shown]
    ranks = np.arange(1.0, len(eigenvalues) + 1)
    guide = "Shuffled answers" if scree.percentile else "Kaiser's limit"
    layers: list[Line | Points] = [
        Line(ranks, eigenvalues, "The answers"),
        Line(ranks, scree.thresholds[shown], guide, style="guide"),
        Points(
            ranks[chosen],
            eigenvalues[chosen],
            f"{counted(choice.n_components, 'dimension')} chosen",
            weights=np.ones(len(ranks[chosen])),
        ),
    ]
    caption = (
        f"Parallel analysis keeps a dimension while its eigenvalue lies above the {scree.percentile}th "
        "percentile of what shuffled answers give. Where factors correlate, the first takes so much that it "
        "finds too few."
        if scree.percentile
        else "Kaiser's rule keeps a dimension while its eigenvalue lies above 1."
    )
    return Chart(title, caption, [Plane(layers, "Dimension", "Eigenvalue")])
