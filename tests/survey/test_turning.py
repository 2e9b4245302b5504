from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ordim
from ordim.methods import METHODS
from ordim.survey.answers.codebook import Codebook
from tests.plot.gallery import as_svg
from tests.simulated import likert


def reversing(table, *names):
    entries = ordim.read_survey(table).codebook.items
    return Codebook(tuple(replace(entry, reversed=entry.name in names) for entry in entries))


@pytest.mark.parametrize("form", ["codes", "words"])
def test_every_coding_of_a_reversed_item_says_that_it_is_reversed(form, request):
    table = request.getfixturevalue(form)
    survey = ordim.read_survey(table, codebook=reversing(table, "q2"))
    fits = [ordim.PCA().fit(given).items_ for given in (survey, survey.answers, survey.answers[10:])]
    for items in (survey.coded().items, survey.take(table["q1"].notna()).coded().items, *fits):
        assert [item.name for item in items if item.reversed] == ["q2"]


@pytest.mark.parametrize("method", ["catpca", "pca", "factor", "item-drop", "lca", "latent-trait"])
def test_an_estimator_shows_which_items_are_reversed(method):
    table = likert(90, 6, factors=2, loading=0.85)
    survey = ordim.read_survey(table, codebook=reversing(table, "q2"))
    model = METHODS[method].build(2, seed=0).fit(survey)
    for shown in (
        "".join(table.to_csv() for table in model.summary().values()),
        "".join(map(as_svg, model.charts())),
    ):
        assert "q2 (reversed)" in shown and "q1 (reversed)" not in shown
    if hasattr(model, "loadings_"):
        assert list(model.loadings_.index) == list(table)
        np.testing.assert_array_equal(model.loadings_.loc["q2"], model.loadings_.iloc[1])


def test_a_short_form_marks_the_reversed_items_that_it_drops():
    table = likert(200, 6, factors=1, loading=0.85)
    survey = ordim.read_survey(table, codebook=reversing(table, *table))
    stood_for = ordim.shorten(survey, keep=2).summary()["Kept items"]["stands in for"]
    assert "".join(stood_for).count("(reversed)") == 4


def test_a_reversed_item_is_marked_in_the_terminal_and_in_every_file(command):
    table = likert(90, 6, factors=2, loading=0.85)
    table.to_csv("wave.csv", index=False)
    Path("book.toml").write_text(reversing(table, "q2").to_text())
    assert "q2 (reversed)" in command("inspect", "wave.csv", "--codebook", "book.toml").out
    run = command("fit", "pca", "wave.csv", "--codebook", "book.toml", "--dimensions", 2, "-o", "out")
    files = ["out/report.html", "out/results.json", *Path("out/tables").glob("*loadings.csv")]
    assert len(files) > 2
    for shown in (run.out, *(Path(file).read_text(encoding="utf-8") for file in files)):
        assert "q2 (reversed)" in shown and "(reversed) (reversed)" not in shown
