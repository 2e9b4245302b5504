"""A shorter questionnaire: which questions to keep, and what is lost."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats
from ordim.core.charts import Chart, Intervals, Line, Plane
from ordim.core.errors import InputError
from ordim.core.notes import Note, caution
from ordim.core.options import check_count
from ordim.core.parallel import single_blas, thread_map
from ordim.core.people import merged_rows
from ordim.core.progress import inner_stage
from ordim.core.reversal import REVERSED, marked_tables
from ordim.core.seeds import generator
from ordim.core.summary import Summary
from ordim.core.text import counted, listed
from ordim.estimator.coding import Demands, code
from ordim.items import design, validation
from ordim.items.scale_selection import scale_figures, scale_forms, shortest_form
from ordim.items.selection import Constraints, ItemSubset, select
from ordim.items.validation import ItemCovariances
from ordim.measures.alpha import RELIABLE, alpha, pairwise_covariances
from ordim.survey.answers.sampling import Sampling

FEWEST_RESPONDENTS = 30
_MOST_CHARTED_ITEMS = 40
_DEMANDS = Demands("Shortening", True, False, False, lambda items: (), "")


@dataclass(frozen=True, eq=False)
class Shortening:
    """A short form. A loss is the share of all the standardised items' variance that it cannot predict.

    Attributes
    ----------
    kept
        The items to keep, in the questionnaire's order.
    losses
        For each length, the loss among held-out respondents: of the selection, of the rule of the highest
        loadings, and of the average random subset.
    stand_ins
        For each dropped item, the kept one that correlates most with it, and the share of its variance
        that all the kept ones explain.
    stability
        For each item, the share of bootstrap samples in which it is kept.
    scales
        If the choice keeps scales, each one's figures in the long and the short form.
    """

    kept: tuple[str, ...]
    losses: pd.DataFrame
    stand_ins: pd.DataFrame
    stability: pd.Series
    n_respondents: float
    notes: tuple[Note, ...]
    scales: pd.DataFrame | None = None

    @property
    def dropped(self) -> tuple[str, ...]:
        return tuple(self.stand_ins.index)

    @property
    def loss(self) -> float:
        """The held-out loss at the chosen length."""
        return float(self.losses.at[len(self.kept), "selection"])

    def summary(self, reversed_items: Collection[str] = ()) -> Summary:
        """The tables, the most important first."""
        kept = self.stability[list(self.kept)].to_frame("share of samples")
        shown = self.stand_ins.index.map(lambda name: name + REVERSED * (name in reversed_items))
        kept["stands in for"] = [", ".join(shown[self.stand_ins["stand-in"] == name]) for name in self.kept]
        losses = self.losses.loc[len(self.kept)].rename_axis("items chosen by")
        # The kept items lose nothing, so the whole loss falls on the dropped ones.
        predicted = 1 - losses * len(self.stability) / len(self.dropped)
        tables = {
            **({} if self.scales is None else {"Scales": self.scales}),
            "Kept items": kept,
            "On held-out respondents": pd.DataFrame({"loss": losses, "R² of the dropped items": predicted}),
            "Dropped items": self.stand_ins.assign(**{"share of samples": self.stability}),
            "Loss by length": self.losses,
        }
        title = f"A short form: {len(self.kept)} of {len(self.stability)} items"
        return Summary(title, marked_tables(tables, reversed_items), self.notes)

    def charts(self) -> list[Chart]:
        """The loss at every length, and the stability of the choice."""
        lengths = self.losses.index.to_numpy(float)
        curves = [
            Line(lengths, loss.to_numpy(), str(rule), style="smooth") for rule, loss in self.losses.items()
        ]
        reach = np.array([0, self.losses.to_numpy().max()])
        chosen = Line(np.full(2, float(len(self.kept))), reach, f"{len(self.kept)} kept", style="guide")
        shares = self.stability[self.stability > 0].nlargest(_MOST_CHARTED_ITEMS)
        values, marked = shares.to_numpy(), [name in self.kept for name in shares.index]
        return [
            Chart(
                "Loss by length",
                "The share of the whole questionnaire's variance that a short form cannot predict, among "
                "respondents who had no part in choosing it. Lower is better.",
                [Plane([*curves, chosen], "Items kept", "Loss")],
            ),
            Chart(
                "Stability of the choice",
                f"How often an item was kept in {validation.N_RESAMPLES} bootstrap samples, for those kept "
                "most often. The short form's items stand out. One with a low share has close rivals.",
                [Intervals(values, 0 * values, values, list(shares.index), marked, "Share of samples")],
            ),
        ]


def shorten_items(
    answers: Answers,
    keep: int,
    *,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    scales: pd.DataFrame | None = None,
    must_keep_scales: bool = True,
    seed: int | None = 0,
) -> Shortening:
    """Find the `keep` items from which a linear regression best predicts the others, or that keep `scales`.

    Items in `include` count towards `keep`, and those in `exclude` are still to be predicted. `scales` holds
    each item's slope in each scale. Unless it `must_keep_scales`, too short a form goes by prediction.
    """
    keep, rng = check_count("keep", keep), generator(seed)
    include, exclude = _known("include", include, answers.names), _known("exclude", exclude, answers.names)
    _, answers, notes = code(answers, Sampling(), _DEMANDS)
    answers = answers.take(answers.informative)
    if answers.n_respondents < FEWEST_RESPONDENTS:
        raise InputError(
            f"Too few respondents: shortening holds some out to test its choice, and so needs at least "
            f"{FEWEST_RESPONDENTS}. There are {answers.n_respondents:g}."
        )
    constraints = _constraints(answers.names, keep, include, exclude)
    scales = None if scales is None else scales.reindex(answers.names, fill_value=0.0)
    slopes = None if scales is None else scales.to_numpy()
    if slopes is not None and keep < (fewest := shortest_form(slopes, constraints)):
        text = (
            f"Keeping {counted(slopes.shape[1], 'scale')} takes {fewest} items or more, and `keep` is {keep}."
        )
        if must_keep_scales:
            raise InputError(f'{text} Keep more, or choose by prediction with `aim="items"`.')
        slopes, notes = (
            None,
            [*notes, Note("scales-not-kept", f"{text} So the items were chosen by prediction.")],
        )

    def choose(sums: Floats, rng: np.random.Generator) -> Bools:
        if slopes is None:
            return select(ItemCovariances(sums).covariances, constraints, keep, rng).kept
        return scale_forms(pairwise_covariances(tuple(sums), slopes.shape[1]), slopes, constraints, keep)[
            keep
        ]

    with single_blas():
        blocks = validation.block_sums(answers, rng)
        everybody = ItemCovariances(blocks.sum(axis=0))
        selection = ItemSubset(everybody.covariances, constraints).keep(choose(blocks.sum(axis=0), rng))
        resample = partial(validation.resampled_sums, blocks)
        if answers.design:
            rows = merged_rows(answers, answers.design.places, answers.patterns()[1])
            resample = partial(design.replicate_sums, rows)
            blocks = blocks if answers.design.clusters is None else design.fold_sums(rows, rng)
        losses = validation.held_out_losses(blocks, everybody, constraints, keep, slopes, rng)
        finished = inner_stage("Choosing again in bootstrap samples", validation.N_RESAMPLES)
        samples = np.array(
            thread_map(lambda own: finished(choose(resample(own), own)), rng.spawn(validation.N_RESAMPLES))
        )
        table = None
        if scales is not None and slopes is not None:
            held_out = validation.held_out_scales(blocks, slopes, constraints, keep)
            table = _scale_table(scales, everybody, selection.kept, held_out)
    items = pd.Index(answers.names, name="item")
    by_length = pd.DataFrame(
        losses, pd.Index(constraints.lengths, name="items kept"), validation.RULES
    ).dropna()
    notes += everybody.proper.notes() + _cautions(
        by_length.loc[keep], samples, selection.kept, constraints, table
    )
    stand_ins, stability = _stand_ins(selection, everybody, items), pd.Series(samples.mean(axis=0), items)
    kept = tuple(items[selection.kept])
    return Shortening(kept, by_length, stand_ins, stability, answers.n_respondents, tuple(notes), table)


def _scale_table(
    scales: pd.DataFrame, everybody: ItemCovariances, kept: Bools, held_out: Floats
) -> pd.DataFrame:
    slopes = scales.to_numpy()
    covariances = pairwise_covariances(everybody.sums, slopes.shape[1])
    short = scale_figures(covariances, slopes, kept)
    columns = {
        "items": np.count_nonzero(slopes, axis=0),
        "kept": np.count_nonzero(slopes[kept], axis=0),
        "alpha, long": [alpha(covariances, keys) for keys in slopes.T],
        "alpha, short": short[:, 0],
        "r with the long form": short[:, 1],
        "r less shared error": short[:, 2],
        "held-out alpha": held_out[:, 0],
        "held-out r": held_out[:, 1],
        "kept items": [", ".join(scales.index[kept & (keys != 0)]) for keys in slopes.T],
    }
    return pd.DataFrame(columns, pd.Index(scales.columns, name="scale"))


def _known(option: str, wanted: Iterable[str], names: Sequence[str]) -> list[str]:
    wanted = [wanted] if isinstance(wanted, str) else list(dict.fromkeys(map(str, wanted)))
    if unknown := [name for name in wanted if name not in names]:
        raise InputError(f"`{option}` names {listed(unknown)}, which is not among the items.")
    return wanted


def _constraints(names: list[str], keep: int, include: list[str], exclude: list[str]) -> Constraints:
    if both := [name for name in include if name in exclude]:
        raise InputError(f"`include` and `exclude` both name {listed(both)}. An item either stays or goes.")
    if constant := [name for name in include if name not in names]:
        raise InputError(f"`include` names {listed(constant)}, whose answers do not vary. Leave it out.")
    most, asked = min(len(names) - 1, sum(name not in exclude for name in names)), f"`keep` is {keep}"
    if keep < len(include):
        raise InputError(f"{asked}, and `include` names {len(include)} items. Keep at least so many.")
    if keep > most:
        remedy = f"Ask for {most} or fewer." if most else "Exclude fewer."
        room = f"a short form can hold {most} of these {len(names)} items at most"
        raise InputError(f"{asked}, but {room}. {remedy}")
    return Constraints(required=np.isin(names, include), optional=~np.isin(names, include + exclude))


def _stand_ins(selection: ItemSubset, everybody: ItemCovariances, items: pd.Index) -> pd.DataFrame:
    kept, correlations = selection.kept, everybody.correlations
    with_kept, coefficients = correlations[kept][:, ~kept], selection.table[kept][:, ~kept]
    nearest = np.abs(with_kept).argmax(axis=0)
    explained = np.sum(coefficients * (2 * with_kept - correlations[kept][:, kept] @ coefficients), axis=0)
    table = {"stand-in": items[kept][nearest], "correlation": with_kept[nearest, np.arange(len(nearest))]}
    return pd.DataFrame(table | {"R² from all kept items": np.clip(explained, 0, 1)}, items[~kept])


def _cautions(
    losses: pd.Series, samples: Bools, kept: Bools, constraints: Constraints, scales: pd.DataFrame | None
) -> list[Note]:
    texts = {}
    if scales is not None:
        if weak := listed(scales.index[~(scales["alpha, short"].round(2) >= RELIABLE)]):
            texts["weak-short-scales"] = (
                f"The short form's alpha is under {RELIABLE:.2f}, or there is none, for {weak}."
            )
    elif losses["selection"] > 0.99 * np.mean(~kept):
        texts["nothing-predicted"] = (
            "Among held-out respondents, the kept items predict under 1 % of the dropped ones' variance. "
            "What a dropped item measures is lost."
        )
    elif losses["selection"] > losses["random"] + 1e-9:
        texts["no-better-than-random"] = (
            "Among held-out respondents, random subsets did as well as the selection. The items are too "
            "much alike, or the respondents too few, for the data to choose: go by the items' content."
        )
    chosen = kept & constraints.optional
    if chosen.any() and (recurring := samples[:, chosen].mean()) < 0.5:
        texts["unstable-choice"] = (
            f"The choice is unstable: on average, a bootstrap sample keeps {recurring * chosen.sum():.1f} of "
            f"the {counted(chosen.sum(), 'chosen item')}. Weigh the items' content as well."
        )
    return [caution(*each) for each in texts.items()]
