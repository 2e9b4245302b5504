"""The whole study of a survey's scales."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import call
from typing import Any, Literal

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.errors import FitError, InputError
from ordim.core.notes import Note, caution
from ordim.core.parallel import job_map, thread_map
from ordim.core.progress import Progress, begin
from ordim.core.reversal import signed_name
from ordim.core.text import counted
from ordim.estimator.result import informative_rows
from ordim.factor.confirmatory.estimator import decile_notes
from ordim.factor.confirmatory.exploratory import exploratory_fits
from ordim.factor.confirmatory.fitting import short_scale_notes
from ordim.factor.confirmatory.measurement import Measurement
from ordim.factor.confirmatory.sample import sample_statistics
from ordim.factor.confirmatory.specification import Pairs, Specification
from ordim.factor.correlations import coarsened
from ordim.factor.options import ScaleScore, Structure
from ordim.factor.statistics import model_freedom
from ordim.study.groups import Groups
from ordim.study.measuring.comparability import Comparability, compare_measurement
from ordim.study.measuring.finding import Dimensions, Found, find_in_half, same_scales
from ordim.study.measuring.item_analysis import analyse_items
from ordim.study.measuring.keying import KeyedScales, Scales, key_scales
from ordim.study.measuring.models import (
    Attempt,
    attempt,
    omegas,
    rival_models,
    statistics_of,
    unrelated_scales,
)

Origin = Literal["declared", "found", "found earlier"]

TOO_ALIKE = 0.85
"""Past this correlation of their factors, or this HTMT, two scales are by convention not distinct."""
FEW_PEOPLE = 200
_SMALL_RANGE = 8


@dataclass(frozen=True, eq=False)
class ScalePlan:
    """`earlier` holds the seed and the dimensions of the search that gave the `scales`, if one did."""

    scales: Scales | None = None
    dimensions: Dimensions | None = None
    structure: Structure = "correlated"
    scoring: ScaleScore = "mean"
    cross_loadings: Scales | None = None
    correlated_residuals: Pairs = ()
    seed: int = 0
    earlier: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class ScaleStudy:
    """The evidence for a set of scales.

    Attributes
    ----------
    table, items, pairs
        A row for each scale, for each item in each scale or in none, and for each two scales.
    models
        Among everybody, by structure.
    confirmation
        The stated model among those who had no part in the search, if there are such people.
    unrelated
        The scales whose items do not correlate beyond chance.
    in_groups
        For each tested group: its own fit, and its table of the scales' reliability.
    """

    plan: ScalePlan
    origin: Origin
    found: Found | None
    keyed: KeyedScales
    table: pd.DataFrame
    items: pd.DataFrame
    pairs: pd.DataFrame
    models: dict[str, Attempt]
    confirmation: Attempt | None
    exploratory: pd.DataFrame | None
    comparability: Comparability | None
    in_groups: dict[str, tuple[Attempt, pd.DataFrame]]
    unrelated: Sequence[str]
    notes: Sequence[Note]

    @property
    def stated(self) -> Attempt:
        return self.models[self.plan.structure]

    @property
    def judged(self) -> Attempt:
        """The fit to report: that among held-out people, unless the model fails among everybody."""
        return self.confirmation if self.confirmation and self.stated.sound else self.stated

    @property
    def general(self) -> Measurement | None:
        """The model with a general factor that says whether the scales are one dimension, if one is sound.

        Unless it was asked for, a bifactor model comes last: its general factor can turn into one scale's.
        """
        order = [name for name in (self.plan.structure, "second-order", "bifactor") if name != "correlated"]
        return next(filter(None, (self.models[name].sound for name in order if name in self.models)), None)


def build_scales(answers: Answers, plan: ScalePlan, groups: Groups | None, progress: Progress) -> ScaleStudy:
    origin, found = _search(answers, plan, progress)
    scales = found.scales if plan.scales is None and found else plan.scales or {}
    keyed = key_scales(answers, scales, plan.scoring, plan.cross_loadings, plan.correlated_residuals)
    if plan.structure != "correlated" and len(keyed.spec.scales) < 2:
        raise InputError(f"A {plan.structure} model needs several scales, and there is one.")
    held_out = found.held_out if found else None
    tasks: list[Callable[[], Any]] = [
        partial(_everybody, keyed, plan.structure),
        partial(_exploratory, found.explored if found else answers, found, plan.dimensions, len(scales)),
        partial(_confirmation, held_out, keyed.spec, plan.structure),
    ]
    finished = begin(progress, "Testing the scales", len(tasks))
    (models, omega, unrelated, notes), exploratory, confirmation = map(finished, job_map(call, tasks))
    compared = compare_measurement(keyed, groups, progress) if groups else None
    if confirmation and models[plan.structure].sound:
        notes += [note.prefixed("In the held-out half: ") for note in confirmation.notes]
    analysis, correlated = analyse_items(keyed), models["correlated"]
    items = _with_loadings(analysis.items, keyed, correlated)
    extracted = (items["loading"] ** 2).groupby(items["scale"]).mean().rename("ave")
    table = _with_omega(analysis.scales, omega).join(extracted, on="scale")
    table.loc[table["n_items"] < 2, "ave"] = np.nan
    aside = found.aside if found else {}
    unused = [
        {"item": name, "set_aside": aside.get(name, "in no scale")}
        for name in answers.names
        if name not in keyed.signs
    ]
    items = pd.concat([items.assign(set_aside=""), pd.DataFrame(unused)], ignore_index=True)
    items = items.assign(reversed=items["reversed"].eq(True), n=items["n"].astype("Int64"))
    pairs = _with_factors(analysis.pairs, table.set_index("scale")["ave"], correlated, unrelated)
    notes = [*(note for note in keyed.model.notes_ if note.code != "single-item-scale"), *notes]
    in_groups = _in_groups(keyed, compared, progress) if compared else {}
    return ScaleStudy(
        plan,
        origin,
        found,
        keyed,
        table,
        items,
        pairs,
        models,
        confirmation,
        exploratory,
        compared,
        in_groups,
        unrelated,
        notes,
    )


def _search(answers: Answers, plan: ScalePlan, progress: Progress) -> tuple[Origin, Found | None]:
    if plan.scales is not None and not plan.earlier:
        return "declared", None
    begin(progress, "Finding the scales")
    try:
        if plan.scales is None:
            return "found", find_in_half(answers, plan.dimensions or "auto", plan.seed)
        again = find_in_half(answers, plan.earlier["dimensions"], plan.earlier["seed"])
    except InputError as error:
        if plan.scales is not None:
            return "found earlier", None
        if isinstance(error, FitError):
            raise FitError(
                f"{error} To score and test scales of your own, name them with `scales`."
            ) from error
        raise
    unsigned = {k: [signed_name(term, answers.names)[0] for term in own] for k, own in plan.scales.items()}
    found = same_scales(again, unsigned)
    return "found" if found else "found earlier", found


def _confirmation(held_out: Answers | None, spec: Specification, structure: Structure) -> Attempt | None:
    return attempt(*statistics_of(held_out, spec), structure) if held_out else None


def _everybody(
    keyed: KeyedScales, structure: Structure
) -> tuple[dict[str, Attempt], pd.DataFrame, list[str], list[Note]]:
    sample, spec, n = statistics_of(keyed.answers, keyed.spec)
    models, (omega, more) = rival_models(sample, spec, n, structure), omegas(sample, spec, keyed)
    notes = [
        *decile_notes(keyed.answers),
        *sample.notes,
        *short_scale_notes(spec),
        *models[structure].notes,
        *more,
    ]
    if structure != "correlated" and not models["correlated"].sound:
        notes += [note.prefixed("With correlated factors: ") for note in models["correlated"].notes]
    if n < FEW_PEOPLE:
        text = (
            f"A factor model of ordered answers wants {FEW_PEOPLE} people or more. Among "
            f"{counted(n, 'respondent')}, its test and errors are rough."
        )
        notes.append(caution("small-sample", text))
    return models, omega, unrelated_scales(sample, spec), notes


def _exploratory(
    answers: Answers, found: Found | None, asked: Dimensions | None, n_scales: int
) -> pd.DataFrame | None:
    """The fit over the range that was asked for, or else up to two more factors. Many factors get one row."""
    if found is None and asked is None:
        return None
    answers = informative_rows(answers).compact()
    answers = answers.varying()
    size = found.pattern.shape[1] if found else asked if isinstance(asked, int) else n_scales
    around = range(1, size + 3) if size <= _SMALL_RANGE else range(size, size + 1)
    sizes, n_items = asked if isinstance(asked, range) else around, len(answers.items)
    if sizes[0] >= n_items or model_freedom(n_items, sizes[0]) < 0:
        return None
    return exploratory_fits(sample_statistics(coarsened(answers)), sizes)


def _with_omega(table: pd.DataFrame, omega: pd.DataFrame) -> pd.DataFrame:
    first = list(table.loc[:, :"alpha_high"])
    return table.join(omega, on="scale")[[*first, *omega, *table.columns[len(first) :]]]


def _with_loadings(items: pd.DataFrame, keyed: KeyedScales, correlated: Attempt) -> pd.DataFrame:
    """With each keyed item's loading in the model of correlated factors, if that is sound."""
    found = np.full((len(items), 2), np.nan)
    for row, (item, scale) in enumerate(zip(items["item"], items["scale"], strict=True)):
        if (model := correlated.sound) and item in model.items and scale in model.factors:
            j, k = model.items.index(item), model.factors.index(scale)
            found[row] = model.loadings[j, k] * keyed.spec.keys[j, k], model.loading_errors[j, k]
    return items.assign(loading=found[:, 0], loading_error=found[:, 1])


def _with_factors(
    pairs: pd.DataFrame, extracted: pd.Series, correlated: Attempt, unrelated: Sequence[str]
) -> pd.DataFrame:
    """With the factors' correlations, which show scales to be too alike also in an impossible solution."""
    model, columns = correlated.model, ["factors", "low", "high"]
    between = pd.DataFrame(np.nan, pairs.index, columns)
    if model and model.converged and len(model.factors) > 1:
        found = model.tables()["Correlations of the factors"].drop(columns="standard error")
        between = found.set_axis(columns, axis=1).reindex(pairs.index)
    lower = np.minimum(*(extracted[pairs.index.get_level_values(k)].to_numpy() for k in (0, 1)))
    is_unknown = pairs.index.to_frame().isin(list(unrelated)).any(axis=1) | (
        between["factors"].isna() & pairs["htmt"].isna()
    )
    is_alike = (between["factors"].abs() > TOO_ALIKE) | (pairs["htmt"] > TOO_ALIKE)
    return pd.concat([pairs[["scores"]], between, pairs[["htmt"]]], axis=1).assign(
        root_ave=np.sqrt(lower), distinct=(~is_alike).astype("boolean").mask(is_unknown)
    )


def _in_groups(
    keyed: KeyedScales, compared: Comparability, progress: Progress
) -> dict[str, tuple[Attempt, pd.DataFrame]]:
    if (tested := compared.tested) is None:
        return {}

    def one(group: int) -> tuple[Attempt, pd.DataFrame]:
        # The tests' own statistics may have merged answers, and lack items.
        rows = np.flatnonzero((compared.groups.codes == group) & keyed.answers.informative)
        sample, spec, n = statistics_of(keyed.answers.take(rows), keyed.spec)
        return attempt(sample, spec, n), _with_omega(
            analyse_items(keyed, rows).scales, omegas(sample, spec, keyed)[0]
        )

    names = [compared.groups.names[g] for g in tested.groups]
    finished = begin(progress, "Testing the scales in each group", len(names))
    return dict(zip(names, thread_map(lambda g: finished(one(g)), tested.groups.tolist()), strict=True))
