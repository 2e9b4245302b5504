"""Padua's tests and the short form, in simulated clustered samples."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ordim import CorrelationReduction, InputError
from ordim.core.answers import Answers, Item
from ordim.core.design import Design
from ordim.core.design_effects import design_effects
from ordim.core.notes import muted
from ordim.items.shortening import shorten_items
from tests.clustered_answers import clustered_likert


@pytest.fixture(autouse=True)
def _no_warnings():
    with muted():
        yield


def coded(frame, strata=None, cluster=None):
    items, ones = tuple(Item(name, np.arange(1.0, 6), 1, 5) for name in frame), np.ones(len(frame))
    return Answers(frame.to_numpy(np.int16) - 1, items, ones, ones, Design.of(strata, cluster, ones))


def test_design_effects_are_those_of_the_textbook():
    frame, cluster = clustered_likert()
    values = (frame - frame.mean()).to_numpy()
    answers, products = coded(frame, cluster % 4, cluster), pd.Series(values[:, 0] * values[:, 1])
    totals = (products - products.mean()).groupby(cluster).sum()
    wanted = 10 * totals.groupby(totals.index % 4).var().sum() / (len(frame) * products.var(ddof=0))
    assert design_effects(answers, values)[0, 1] == pytest.approx(wanted)
    assert design_effects(answers, values, 1)[0] == pytest.approx(wanted)


def test_unrelated_items_are_seldom_reduced():
    reduced = [
        [len(CorrelationReduction().fit(answers, cluster=given).steps_) > 0 for given in (cluster, None)]
        for answers, cluster in (clustered_likert(seed=seed) for seed in range(40))
    ]
    with_design, without = np.sum(reduced, axis=0)
    assert with_design <= 5
    assert without >= 15


@pytest.mark.parametrize("strategy", ["drop", "merge"])
def test_with_a_given_size_the_design_changes_only_the_tests(strategy):
    answers, cluster = clustered_likert(loading=0.4, missing=0.2)
    model = CorrelationReduction(2, strategy=strategy)
    plain, steps = model.fit_transform(answers), model.steps_
    np.testing.assert_array_equal(model.fit_transform(answers, cluster=cluster), plain)
    assert model.steps_["significant"].sum() < steps["significant"].sum()


def test_a_short_form_is_judged_on_other_clusters():
    frame, cluster = clustered_likert(n_clusters=10, within=0.8)
    answers = coded(frame, cluster=cluster)
    designed, plain = shorten_items(answers, 4), shorten_items(replace(answers, design=None), 4)
    kept = list(plain.kept)
    assert designed.kept == plain.kept
    assert plain.loss < 0.5 < designed.loss
    assert designed.stability[kept].mean() < plain.stability[kept].mean()


@pytest.mark.parametrize("kind", ["cluster", "strata"])
def test_a_short_form_does_not_depend_on_the_order_of_rows(kind):
    frame, cluster = clustered_likert(loading=0.5)
    answers = coded(frame, **{kind: cluster})
    one, other = (shorten_items(each, 3) for each in (answers, answers.take(slice(None, None, -1))))
    pd.testing.assert_frame_equal(one.losses, other.losses)
    pd.testing.assert_series_equal(one.stability, other.stability)


def test_a_short_form_needs_a_cluster_for_each_fold():
    frame, cluster = clustered_likert(n_clusters=4)
    with pytest.raises(InputError, match=r"Too few clusters.*There are 4"):
        shorten_items(coded(frame, cluster=cluster), 3)
