"""From coded answers to a finished segmentation."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.base import clone

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import InputError
from ordim.core.notes import Note, caution
from ordim.core.people import SMALLEST_GROUP, cross_table, draw_people, without_few
from ordim.core.progress import Progress, begin, reporting_to
from ordim.core.seeds import generator
from ordim.core.text import clipped, counted, listed
from ordim.estimator.result import informative_rows
from ordim.latent.estimators.base import likeliest
from ordim.latent.estimators.outcomes import known_model_notes, three_step
from ordim.latent.estimators.segments import Segments, segment_titles
from ordim.latent.estimators.typing_tool import TypingTool
from ordim.latent.options import Response
from ordim.methods import SEGMENT
from ordim.study.segments.profiles import (
    LETTERS,
    Profile,
    Variable,
    column_profiles,
    column_variable,
    item_profiles,
)
from ordim.study.segments.reality import Reality, against_continuum, level_share
from ordim.study.segments.sizes import Sizes, choose_response, compare_segmentations, recommend
from ordim.study.trials import MethodFit

DEFAULT_SIZES = range(1, 9)
MOST_SEGMENTS = len(LETTERS)
MOST_COMPARED = 20_000
_MANY_BLANKS = 0.1
PEOPLE_PER_SEGMENT = 2 * SMALLEST_GROUP
"""So that each half of the sample can have a group's worth in each."""


@dataclass(frozen=True, eq=False)
class SegmentPlan:
    """`covariates` and `profile` have a row for each row of the answers. `response` None is for the data.

    The `unordered` items count as having no order, whatever their codes say.
    """

    sizes: int | range | None = None
    response: Response | None = None
    unordered: Collection[str] = ()
    centered: bool = False
    covariates: pd.DataFrame | None = None
    profile: pd.DataFrame | None = None
    names: Sequence[str] = ()
    n_questions: int | None = None
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Neighbour:
    """A solution of one segment fewer or more. `flows`, weighted, and `counts` are its segments × ours."""

    shares: Floats
    profiles: Sequence[Profile]
    flows: Floats
    counts: Floats

    @property
    def shown(self) -> Floats:
        return without_few(self.counts, self.counts)


@dataclass(frozen=True, eq=False)
class SegmentStudy:
    """`asked` are the sizes among which one was chosen."""

    plan: SegmentPlan
    asked: Sequence[int]
    sizes: Sizes
    table: pd.DataFrame
    fit: MethodFit
    segments: Ints
    stabilities: Floats
    neighbours: Sequence[Neighbour]
    reality: Reality | None
    level_share: float
    profiles: Sequence[Profile]
    typing: TypingTool | None
    notes: Sequence[Note]

    @property
    def model(self) -> Segments:
        assert isinstance(self.fit.model, Segments)
        return self.fit.model

    @property
    def size(self) -> int:
        return self.model.n_scores_

    @property
    def titles(self) -> list[str]:
        return self.model.result_.class_names

    @property
    def is_supported(self) -> bool:
        """Whether the segments fit better than none."""
        return bool(self.table.loc[self.size, "BIC"] < self.table.loc[1, "BIC"])

    @property
    def verdict(self) -> str:
        if not self.is_supported:
            return "none"
        return (
            "untested" if self.reality is None else "continuum" if self.reality.is_continuum else "distinct"
        )


def build_segments(answers: Answers, plan: SegmentPlan, progress: Progress) -> SegmentStudy:
    items = (replace(each, ordered=False) if each.name in plan.unordered else each for each in answers.items)
    answers = replace(answers, items=tuple(items))
    used, everybody = answers.informative, informative_rows(answers)
    asked, notes = _asked(plan, everybody)
    profile = pd.DataFrame() if plan.profile is None else plan.profile[used]
    variables = [column_variable(column, everybody.counts) for _, column in profile.items()]
    rows: Ints = np.arange(everybody.n_rows)
    people = everybody
    if everybody.n_respondents > MOST_COMPARED:
        people, rows = draw_people(everybody, MOST_COMPARED, generator(plan.seed))
        text = f"The numbers of segments were compared on a random sample of {MOST_COMPARED:,} respondents."
        notes.append(Note("sampled", f"{text} The chosen one was then fitted to everybody."))
    estimator = Segments(random_intercept=plan.centered, random_state=plan.seed)
    estimator.set_params(response=(response := plan.response or choose_response(estimator, people)))
    beside = [asked[0] - 1, asked[0] + 1] if isinstance(plan.sizes, int) else []
    most = min(everybody.n_respondents / SMALLEST_GROUP, MOST_SEGMENTS)
    sizes = compare_segmentations(
        estimator, people, [*asked, *(k for k in beside if 1 <= k <= most)], progress
    )
    table = sizes.table()
    size = recommend(table, asked)
    if size is None:
        raise _empty(sizes.n_assigned(asked[0]))
    advice = f", or `n_classes={len(plan.names)}` for that many. The recommended number is {size}"
    segment_titles(plan.names, size, advice * (len(asked) > 1))

    begin(progress, "Describing the segments")
    given = {} if plan.covariates is None else {"covariates": plan.covariates}
    with reporting_to(progress):
        model = clone(estimator).set_params(n_classes=size, names=tuple(plan.names)).fit(answers, **given)
        fit = MethodFit(SEGMENT, model, model.fitted_scores(answers, **given))
    posterior = fit.scores[used]
    segments = posterior.argmax(axis=1)
    if (n_assigned := np.bincount(segments, everybody.counts, size)).min() < SMALLEST_GROUP:
        raise _empty(n_assigned)
    profiles, more = _profiles(model, everybody, posterior, variables)
    separations = {each.name: each.separation for each in profiles}
    notes += more
    reality = None
    if size > 1:
        tested = model.scoring_.read(sizes.halved)[0]
        reality = against_continuum(
            model, tested, np.nan_to_num([separations.get(n, 0) for n in tested.names])
        )
    typing = None
    if plan.n_questions and size == 1:
        notes.append(caution("no-typing-tool", "One segment holds everybody, so there is no typing tool."))
    elif plan.n_questions:
        typing = TypingTool(
            plan.n_questions, response=model.response, names=model.names, random_state=plan.seed
        )
        with reporting_to(progress):
            typing.fit(everybody, posterior)
    return SegmentStudy(
        replace(plan, response=response),
        asked,
        sizes,
        table,
        fit,
        likeliest(fit.scores),
        sizes.stabilities(size, segments[rows]),
        [
            _neighbour(sizes, k, segments[rows], size)
            for k in (size - 1, size + 1)
            if k > 1 < size and k in sizes.models
        ],
        reality,
        level_share(model),
        profiles,
        typing,
        notes,
    )


def _profiles(
    model: Segments, people: Answers, posterior: Floats, variables: Sequence[Variable]
) -> tuple[list[Profile], list[Note]]:
    fitted, notes = model.scoring_.read(people)[0], []
    profiles = list(item_profiles(fitted, posterior, is_nominal=model.response == "nominal"))
    if variables:
        steps = three_step(model, fitted)[0]
        profiles += column_profiles(variables, steps)
        notes += known_model_notes(steps)
    if ticks := listed(clipped(each.name, 40) for each in variables if each.is_tick_box):
        notes.append(Note("tick-boxes", f"Taken as tick boxes, in which a blank is not ticked: {ticks}."))
    shown, names = {each.name for each in profiles}, [*fitted.names, *(each.name for each in variables)]
    if alike := listed(clipped(name, 40) for name in names if name not in shown):
        text = f"Not in the profile, as under {SMALLEST_GROUP} respondents differ from the rest: {alike}."
        notes.append(Note("small-groups", text))
    return profiles, notes


def _asked(plan: SegmentPlan, people: Answers) -> tuple[list[int], list[Note]]:
    """The sizes to choose among, once all that can be refused before the work has been."""
    n = people.n_respondents
    wanted = [plan.sizes] if isinstance(plan.sizes, int) else list(plan.sizes or DEFAULT_SIZES)
    if wanted[-1] > MOST_SEGMENTS:
        raise InputError(f"Too many segments: {wanted[-1]}. Ask for {MOST_SEGMENTS} or fewer.")
    sizes, least = [k for k in wanted if k * PEOPLE_PER_SEGMENT <= n], max(2, wanted[0])
    if n < least * PEOPLE_PER_SEGMENT:
        raise InputError(
            f"Too few respondents: {least} segments need at least {least * PEOPLE_PER_SEGMENT} who answered, "
            f"and there are {n:,.0f}."
        )
    if plan.names and len(sizes) == 1:
        segment_titles(plan.names, sizes[0])
    n_answers = people.compact().sizes
    if ticks := [
        clipped(name, 40)
        for name, own, size in zip(people.names, people.codes.T, n_answers, strict=True)
        if size == 1 and np.mean(own < 0) > _MANY_BLANKS
    ]:
        raise InputError(
            f"{listed(ticks)} has one answer and many blanks, as a tick box does, and a blank is no answer. "
            "Put 0 into the boxes that were not ticked, or leave them out of the `items`."
        )
    if (plan.n_questions or 0) > (n_items := int(np.sum(n_answers > 1))):
        raise InputError(
            f"`typing` asks for {plan.n_questions} questions, and there are only {n_items} items."
        )
    text = (
        f"Too few respondents for more than {counted(sizes[-1], 'segment')}: each needs "
        f"{PEOPLE_PER_SEGMENT}, and there are {n:,.0f}. The range ends there."
    )
    return sizes, [caution("too-few-respondents", text)] * (len(sizes) < len(wanted))


def _empty(n_assigned: Floats | Ints) -> InputError:
    thin = np.flatnonzero(n_assigned < SMALLEST_GROUP)
    return InputError(
        f"With {len(n_assigned)} segments, {counted(len(thin), 'segment is', 'segments are')} empty or "
        f"nearly so: fewer than {SMALLEST_GROUP} respondents are in number {listed(thin + 1)}. Ask for fewer "
        "with `n_classes`."
    )


def _neighbour(sizes: Sizes, size: int, segments: Ints, n_segments: int) -> Neighbour:
    model, people = sizes.models[size], sizes.people
    flows, counts = (
        cross_table(sizes.segments[size], segments, (size, n_segments), amounts)
        for amounts in (people.weights, people.counts)
    )
    some = model.scoring_.read(sizes.halved)[0]
    return Neighbour(
        model.class_shares_,
        list(item_profiles(some, model.transform(some), is_nominal=model.response == "nominal")),
        flows,
        counts,
    )
