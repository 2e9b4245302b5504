"""The report on a set of scales."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ordim.core.charts import Chart, Heatmap
from ordim.core.loadings import loading_order
from ordim.core.notes import Note
from ordim.core.number_formats import LOADING
from ordim.core.reversal import marked_charts, marked_tables
from ordim.core.text import counted, listed
from ordim.factor.confirmatory.estimator import loadings_with_intervals
from ordim.factor.confirmatory.exploratory import fit_chart
from ordim.factor.confirmatory.measurement import Measurement
from ordim.factor.confirmatory.testing import fit_table
from ordim.factor.item_groups import SALIENT
from ordim.report.content import Block, Bullets, Detail, Opening, Report, Section, Table, Text
from ordim.report.invariance import gap_chart, invariance_methods, invariance_section
from ordim.report.meanings import item_bars, score_columns_sentence
from ordim.report.references import cite, software_sentence
from ordim.report.scale_verdicts import fit_sentence, origin_sentence, scales_finding, scales_lead
from ordim.report.sections import survey_report
from ordim.report.source import Source
from ordim.study.meanings import Meaning
from ordim.study.measuring.building import TOO_ALIKE, ScaleStudy
from ordim.study.measuring.finding import CROSS_LOADING

SCALES, FIT = "Scales", "Fit of the models"
_SCORES, _ITEMS, _ASIDE, _PAIRS = "Scores", "Items", "Items in no scale", "Correlations of the scales"
_BY_FACTORS, _PATTERN = "Fit by number of exploratory factors", "Exploratory loadings"
_GROUP_FIT, _GROUP_SCALES, _GROUP_LOADINGS = (
    "Fit in each group",
    "Reliability in each group",
    "Loadings in each group",
)
_MOST_OPEN_ITEMS = 30
_MOST_CHARTED_ITEMS = 6
_GENERAL = "The general factor's share"
_RELIABILITY = {
    "n_items": "items",
    "alpha": "alpha",
    "alpha_low": "alpha, low",
    "alpha_high": "alpha, high",
    "omega": "omega",
    "omega_low": "omega, low",
    "omega_high": "omega, high",
}
_MODELS = {"correlated": "correlated factors"}
_CAPTIONS = {
    SCALES: (
        "Cronbach's alpha and omega of the keyed answers, with 95 % intervals. AVE is the average variance "
        "extracted: the mean squared loading."
    ),
    _SCORES: (
        "Among those who answered at least half of the scale. Floor and ceiling are the shares at its two "
        "ends."
    ),
    _ITEMS: (
        "Each item as it enters its score, so a reversed one is turned round. Floor and ceiling are the "
        "shares at the two ends of the answers. The item-rest correlation is that with the sum of the "
        "scale's other items."
    ),
    _PAIRS: (
        "The correlations of the scores, and of the factors with 95 % intervals. Two scales count as "
        f"distinct if neither their factors nor the heterotrait-monotrait ratio (HTMT) pass {TOO_ALIKE}. "
        "Fornell and Larcker ask that the factors correlate less than the root of the lower AVE."
    ),
    FIT: (
        "A row for held-out people is the stated model's, among those who had no part in the search. χ² is "
        "scaled and shifted, and CFI, TLI and RMSEA follow from it, as most programs print them. These "
        "flatter a model of ordered answers, so judge by the robust ones. A close fit has a CFI of 0.95, "
        "an RMSEA up to 0.06 and an SRMR up to 0.08; an acceptable one has 0.90 and 0.08 for the first two."
    ),
    "Loadings": "Standardised, among everybody, with 95 % intervals.",
    "Largest residuals": (
        "The polychoric correlation less the model's. A positive one shows that two items share more than "
        "their factors."
    ),
    _GENERAL: "Omega hierarchical is the share of a sum's variance that the general factor "
    "explains, and the explained common variance is its share of what all the factors explain.",
    _PATTERN: "After geomin rotation, in the direction of the scores. An item's largest loading is bold.",
    _GROUP_LOADINGS: "Standardised, from the model fitted to each group alone.",
}


def scale_tables(study: ScaleStudy) -> dict[str, pd.DataFrame]:
    """All but those of invariance, the most important first."""
    scales, keyed = study.table.set_index("scale"), study.keyed
    in_scale = study.items["set_aside"] == ""
    items = study.items[in_scale].set_index(["scale", "item"]).loc[:, "n":"loading"]
    tables = {
        SCALES: scales[[*_RELIABILITY, "ave"]].rename(columns={**_RELIABILITY, "ave": "AVE"}),
        FIT: _fit(study),
        _SCORES: scales.loc[:, "n":"ceiling"].rename(columns={"sd": "SD"}),
        _ITEMS: items.rename(
            columns={"sd": "SD", "item_rest": "item-rest", "alpha_if_dropped": "alpha if dropped"}
        ),
        _ASIDE: study.items[~in_scale]
        .set_index("item")[["set_aside"]]
        .rename(columns={"set_aside": "reason"}),
        _PAIRS: study.pairs.rename(columns={"htmt": "HTMT", "root_ave": "root of the lower AVE"}),
    }
    if general := study.general:
        tables[_GENERAL] = general.tables()[_GENERAL]
    # An impossible solution is shown too, as its figures tell where the fault lies.
    if (model := study.stated.model) and model.converged:
        tables |= _keyed_tables(model, study)
        tables.pop("Correlations of the factors", None)
    if study.exploratory is not None:
        tables[_BY_FACTORS] = fit_table(study.exploratory)
    if study.found:
        tables[_PATTERN] = _pattern(study)
    if study.in_groups:
        tables |= _in_groups(study)
    return marked_tables({title: table for title, table in tables.items() if len(table)}, keyed.reversed)


def scale_charts(study: ScaleStudy) -> dict[str, Chart]:
    charts = {}
    if model := study.stated.sound:
        charts["Loadings"] = loadings_with_intervals(_keyed_tables(model, study)["Loadings"])
    if study.exploratory is not None and len(study.exploratory) > 1:
        charts[_BY_FACTORS] = fit_chart(study.exploratory)
    if study.found:
        pattern = _pattern(study)
        cells = Heatmap(pattern.to_numpy(), list(pattern.index), list(pattern))
        charts[_PATTERN] = Chart(_PATTERN, "How strongly each item (row) belongs to each factor.", [cells])
    if study.comparability and (gaps := gap_chart(study.comparability)).panels:
        charts["Gaps"] = gaps
    return dict(zip(charts, marked_charts(list(charts.values()), study.keyed.reversed), strict=True))


def scales_report(study: ScaleStudy, source: Source, notes: Sequence[Note]) -> Report:
    tables, charts = scale_tables(study), scale_charts(study)
    model_used = f" These are from the {study.general.structure} model." if study.general else ""
    captions = _CAPTIONS | {_GENERAL: _CAPTIONS[_GENERAL] + model_used}

    if len(study.keyed.names) == 3:
        captions[FIT] += " With three scales, a second-order model fits exactly as correlated factors do."
    if source.design:
        captions[FIT] += " The test allows for the design, and the RMSEA takes the effective sample size."

    def shown(*titles: str) -> list[Block]:
        return [
            Table(title, tables[title], captions.get(title, ""), LOADING, list(tables[title]))
            if title in (_PATTERN, _GROUP_LOADINGS)
            else Table(title, tables[title], captions.get(title, ""))
            for title in titles
            if title in tables
        ]

    def drawn(title: str) -> list[Block]:
        return [charts[title]] if title in charts else []

    formulas = zip(
        study.keyed.names, study.table["direction"], study.keyed.model.result_.formulas, strict=True
    )
    meanings = Bullets([f"{name}: {words} {formula}" for name, words, formula in formulas])
    of_groups = study.comparability.notes if study.comparability else ()
    notes = [note for note in notes if note not in of_groups]
    items = shown(_ITEMS, _ASIDE)
    details = shown(_GENERAL, "Second-order loadings", "Largest residuals", "Correlated residuals")
    scales: list[Block] = [
        *shown(SCALES),
        Bullets([note for note in notes if note.severity != "info"]),
        *(items if len(study.items) <= _MOST_OPEN_ITEMS else [Detail("The items of each scale", items)]),
        Detail("The scores, and how to work them out", [meanings, *shown(_SCORES)]),
        Detail("How the scales correlate", shown(_PAIRS)),
        Detail("Notes on the scales", [Bullets(notes)]),
    ]
    model: list[Block] = [
        *shown(FIT),
        Detail("Loadings and residuals", [*drawn("Loadings"), *shown("Loadings"), *details]),
    ]
    if search := [*shown(_BY_FACTORS), *drawn(_BY_FACTORS), *drawn(_PATTERN), *shown(_PATTERN)]:
        who = (
            f"the {study.found.explored.n_respondents:,.0f} respondents of the search"
            if study.found
            else "everybody"
        )
        model.append(Detail("Exploratory factors", [Text(f"Fitted to all the items, among {who}."), *search]))
    sections = [Section("The scales", scales), Section("The factor model", model)]
    if compared := study.comparability:
        more = shown(_GROUP_SCALES, _GROUP_FIT, _GROUP_LOADINGS)
        sections.append(
            invariance_section(compared, study.keyed.reversed, [*drawn("Gaps"), Bullets(of_groups)], more)
        )
    opening = Opening(*scales_finding(study), _scales_chart(study, source))
    lead, methods = scales_lead(study, source, source.wording.mention), _methods(study, source)
    return survey_report(
        "Scales", source, opening, lead, sections, methods, compared.groups if compared else None
    )


def _scales_chart(study: ScaleStudy, source: Source) -> Chart:
    keyed, meanings = study.keyed, []
    for k, row in enumerate(study.table.to_dict("records")):
        own = study.items[study.items["scale"] == row["scale"]].sort_values(
            "item_rest", ascending=False, kind="stable"
        )
        shown = own.head(_MOST_CHARTED_ITEMS).set_index("item")["item_rest"].dropna()
        # An item of two scales may be keyed against one of them.
        keys = [
            np.sign(keyed.slopes[keyed.answers.names.index(item), k] * keyed.signs[item])
            for item in shown.index
        ]
        size = counted(len(own), "item") + f" ({len(shown)} shown)" * (len(own) > len(shown))
        reliability = "" if np.isnan(row["omega"]) else f", omega {row['omega']:.2f}"
        meanings.append(
            Meaning(
                f"{row['scale']}: {size}{reliability}", tuple(zip(shown.index, shown * keys, strict=True))
            )
        )
    caption = (
        "A bar points to the end of the answers that makes for a high score, and gives the item's "
        "correlation with the rest of its scale."
    )
    caption += f" {score_columns_sentence(keyed.names)}"
    return item_bars("What the scales measure", caption, meanings, source.wording)


def _keyed_tables(model: Measurement, study: ScaleStudy) -> dict[str, pd.DataFrame]:
    return model.tables(np.array([study.keyed.signs[item] for item in model.items]))


def _fit(study: ScaleStudy) -> pd.DataFrame:
    names = _MODELS if len(study.keyed.spec.scales) > 1 else {"correlated": "one factor"}
    rows = {names.get(name, name): each.row for name, each in study.models.items()}
    if study.confirmation:
        rows = {"held-out people": study.confirmation.row, **rows}
    return fit_table(pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="model")))


def _pattern(study: ScaleStudy) -> pd.DataFrame:
    """With the items turned as in the other tables, and each factor in the direction of its own."""
    assert study.found
    pattern = study.found.pattern
    turned = np.where(pattern.index.isin(study.keyed.reversed), -1, 1)[:, None] * pattern
    signs = [np.sign(turned.loc[study.found.scales.get(name, []), name].sum()) or 1 for name in pattern]
    return (turned * signs).iloc[loading_order(pattern.to_numpy())]


def _in_groups(study: ScaleStudy) -> dict[str, pd.DataFrame]:
    fits = pd.DataFrame(
        [own.row for own, _ in study.in_groups.values()], pd.Index(list(study.in_groups), name="group")
    )
    scales = pd.concat(
        {name: own.set_index("scale") for name, (_, own) in study.in_groups.items()}, names=["group"]
    )
    loadings = {
        name: _keyed_tables(model, study)["Loadings"]["loading"]
        for name, (own, _) in study.in_groups.items()
        if (model := own.sound)
    }
    by_scale = scales.swaplevel().loc[study.keyed.names, ["n", *list(_RELIABILITY)[1:]]]
    return {
        _GROUP_SCALES: by_scale.rename(columns=_RELIABILITY),
        _GROUP_FIT: fit_table(fits),
        _GROUP_LOADINGS: pd.DataFrame(loadings),
    }


def _methods(study: ScaleStudy, source: Source) -> list[str]:
    plan, found, search = study.plan, study.found, []
    if found:
        rule = {
            None: "as we had specified",
            "auto": "as many as stood out from chance and had items of their own",
            "parallel": f"by parallel analysis ({cite('horn')})",
            "kaiser": f"by Kaiser's rule ({cite('kaiser')})",
        }[found.rule]
        rotated = f" with geomin rotation ({cite('yates')})" * (found.pattern.shape[1] > 1)
        search = [
            f"We extracted {counted(found.pattern.shape[1], 'factor')} from the polychoric correlations, "
            f"{rule}, by weighted least squares{rotated}. An item was set "
            f"aside if it loaded under {SALIENT}, or if a second loading of {CROSS_LOADING} or more "
            "explained half as much as its first."
        ]
    score = (
        "mean of its keyed items" if plan.scoring == "mean" else "sum of its keyed items, prorated for blanks"
    )
    first = [
        f"We analysed {source.described()}.",
        *source.sample_sentences(),
        *search,
        f"A scale's score is the {score}, for respondents who answered at least half. We report Cronbach's "
        f"alpha with Feldt's interval ({cite('feldt')}), and omega for ordered answers ({cite('green')}) "
        "from each scale's own model of one factor, with a delta-method interval.",
        *["Items of unlike range in one scale were stretched to the longest."]
        * any("stretched" in each for each in study.keyed.model.result_.formulas),
        *[f"Discriminant validity was judged by the factors' correlations and the HTMT ({cite('henseler')})."]
        * (len(study.pairs) > 0),
    ]
    second = [
        "The factor model was fitted to pairwise polychoric correlations by diagonally weighted least "
        f"squares ({cite('muthen')}), in the delta parameterisation, with sandwich errors and the scaled "
        f"and shifted test (WLSMV; {cite('asparouhov')}). Fit was judged by the robust CFI and RMSEA "
        f"({cite('savalei')}) and the SRMR.",
        *_model_sentences(study),
        origin_sentence(study) if study.origin != "declared" else "",
        fit_sentence(study.judged),
    ]
    last = [
        invariance_methods(study.comparability) if study.comparability else "",
        *source.design_methods(resampled=False),
        software_sentence(plan.earlier.get("seed", plan.seed)),
    ]
    return [" ".join(filter(None, each)) for each in (first, second, last)]


def _model_sentences(study: ScaleStudy) -> list[str]:
    spec = study.keyed.spec
    relation = {
        "correlated": "Each scale had one factor, and the factors were free to correlate.",
        "second-order": "Each scale had one factor, and these loaded on a second-order factor.",
        "bifactor": "A general factor stood beside one factor for each scale, and all were uncorrelated.",
    }[study.plan.structure]
    crossing = listed(
        (f"{spec.items[j]} on {spec.scales[k]}" for j, k in np.argwhere(spec.pattern & (spec.keys == 0))), 50
    )
    pairs = listed((" with ".join(pair) for pair in spec.pairs), 50)
    return [
        relation * (len(spec.scales) > 1),
        f"We added the cross-loading of {crossing}." * bool(crossing),
        f"We let these residuals correlate: {pairs}." * bool(pairs),
    ]
