from dataclasses import replace

import pytest

import ordim
from ordim.survey.codebook import Codebook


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
