"""What the page shows after any corrections is what the commands read."""

import shlex
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from starlette.datastructures import FormData

import ordim
from ordim.cli.app import reader
from ordim.cli.app.command_text import typed
from ordim.cli.app.draft import Draft
from ordim.cli.app.edits import Edits, Subset
from ordim.cli.app.jobs import JOBS, fields_of
from ordim.cli.app.outline import Source, Stored
from ordim.core.errors import InputError
from ordim.methods import METHODS
from ordim.survey.answers.codebook import Codebook
from ordim.survey.answers.turning import counted_as
from tests.cli.app.serving import AGREEMENT, BIRDS, worded

REAL = [
    "spss_ess9_germany.sav",
    "stata_ess9_uk.dta",
    "qualtrics_numeric_jobs.csv",
    "surveymonkey_starwars.csv",
    "googleforms_replication.xlsx",
    "msforms_spanish.xlsx",
    "young_people_survey.csv",
]


def first_draft(path, codebook=None):
    source = Source((Stored(path.name, path),), codebook=codebook and Stored(codebook.name, codebook))
    outline = reader.outline(source)
    return Draft("", "", source, outline, Edits.first(outline))


def edited(draft, **changes):
    return replace(draft, edits=replace(draft.edits, **changes))


def assert_read_as_shown(draft, seed):
    """After random corrections of every block, each bar has the counts of the answers that are read."""
    rng, orders = np.random.default_rng(seed), dict(draft.edits.orders)
    blocks = [block for block in draft.outline.blocks() if block.answers]
    for block in blocks:
        for action in rng.choice(["up", "down", "missing", "missing", "turn"], rng.integers(1, 5)):
            orders[block.id] = orders[block.id].after(action, int(rng.integers(len(block.answers))))
    draft = edited(draft, orders=orders, chosen=frozenset(i.position for b in blocks for i in b.items))
    survey = ordim.read_survey(
        draft.source.files[0].path, codebook=Codebook.from_text(draft.codebook.to_text())
    )
    coded = {item.name: item for item in survey.coded().items}
    for block, item in draft.items:
        read = survey.answers[item.entry.name].value_counts(sort=False).tolist()
        assert read == [item.counts[k] for k in orders[block.id].places], item.entry.name
        if orders[block.id].is_ordered:
            shown, own = np.array(counted_as(draft.scale_of(block))), coded[item.entry.name]
            np.testing.assert_array_equal(shown[np.array(read) > 0], own.values + own.offset, item.entry.name)


@pytest.fixture(
    params=["words", "birds", "numbered", "ends in words", "codes", "labels", "ends labelled", "factor"]
)
def survey(request, tmp_path):
    codes, frame = worded()
    items, path = list(codes), tmp_path / "survey.csv"
    codes.iloc[::7, 1:4] = 9
    texts = {
        "words": AGREEMENT,
        "factor": AGREEMENT,
        "birds": BIRDS,
        "numbered": [f"{k} - {text}" for k, text in enumerate(AGREEMENT, 1)],
        "ends in words": ["Not at all", "2", "3", "4", "Very much"],
    }.get(request.param)
    frame[items] = (
        codes.map(lambda code: "Don't know" if code == 9 else texts[int(code) - 1]) if texts else codes
    )
    if request.param == "factor":
        frame[items] = frame[items].astype(pd.CategoricalDtype([*AGREEMENT, "Don't know"], ordered=True))
        frame.to_parquet(path := tmp_path / "survey.parquet")
    elif "label" in request.param:
        labels = dict(enumerate(AGREEMENT, 1)) if request.param == "labels" else {1: "Never", 5: "Always"}
        named = {item: {**labels, 9: "Don't know"} for item in items}
        pyreadstat.write_sav(frame, path := tmp_path / "survey.sav", variable_value_labels=named)
    else:
        frame.to_csv(path, index=False)
    return path


def test_any_correction_is_read_as_it_is_shown(survey):
    draft = first_draft(survey)
    for seed in range(12):
        assert_read_as_shown(draft, seed)


@pytest.mark.parametrize("name", REAL)
def test_so_it_is_in_every_column_of_real_files(shared, name):
    draft = first_draft(shared / "surveys" / name)
    assert not draft.needs_codebook
    assert draft.codebook.items == ordim.read_survey(shared / "surveys" / name).codebook.items
    assert_read_as_shown(draft, 0)


def test_a_loaded_codebook_comes_back_whole(tmp_path):
    worded(n_people=500)[1].to_csv(path := tmp_path / "survey.csv", index=False)
    found = ordim.scales(ordim.read_survey(path, items="q8,q1:q7")).codebook
    scales = {"B; b": ["q1", "-q3", "+q5"], "-A": ["q8", "q1"]}
    (file := tmp_path / "codebook.toml").write_text(text := replace(found, named_scales=scales).to_text())
    draft = first_draft(path, file)
    assert draft.needs_codebook
    assert draft.codebook.to_text() == text
    assert "[found]" not in edited(draft, is_same_sample=False).codebook.to_text()


def test_words_that_were_paired_with_codes_stay_with_them_when_moved(tmp_path):
    codes, frame = worded()
    codes.to_csv(path := tmp_path / "codes.csv", index=False)
    (file := tmp_path / "words.toml").write_text(ordim.read_survey(frame).codebook.to_text())
    for seed in range(6):
        assert_read_as_shown(first_draft(path, file), seed)


def test_the_names_of_scales_as_people_type_them(survey):
    draft = edited(first_draft(survey), scales={2: "Calm", 3: "calm ; -Mood", 4: "Mood;", 11: "Unticked"})
    assert draft.named_scales == {"Calm": ["q1", "q2"], "Mood": ["-q2", "q3"]}


@pytest.mark.parametrize("text", ["and", "it's", 'a "b" c\'s', "(x), y", "5 or more", "a < b", "é"])
def test_a_subset_keeps_just_the_ticked_value(tmp_path, text):
    frame = (
        worded()[1].assign(region=np.resize([text, "other", "other"], 240)).rename(columns={"region": text})
    )
    frame.to_csv(path := tmp_path / "survey.csv", index=False)
    draft = first_draft(path)
    place = [answer.text for answer, _ in draft.outline.columns[10].values].index(text)
    where = edited(draft, subset=Subset(10, (place,), condition="age < 30 or age > 80")).where
    expected = (frame[text] == text) & ~frame["age"].between(30, 80)
    np.testing.assert_array_equal(ordim.read_survey(path).matching(where), expected)
    where = edited(draft, subset=Subset(11, low="20", high="29.5")).where
    np.testing.assert_array_equal(ordim.read_survey(path).matching(where), frame["age"].between(20, 29))


def test_codes_for_no_answer_in_a_measurement(tmp_path):
    worded()[1].to_csv(path := tmp_path / "survey.csv", index=False)
    draft = edited(first_draft(path), chosen=frozenset({11}), codes={11: "18, 19;20"})
    assert ordim.read_survey(path, codebook=draft.codebook).answers["age"].min() == 21
    with pytest.raises(InputError, match="numbers with spaces between"):
        _ = edited(draft, codes={11: "18,19"}).codebook


def test_a_form_cannot_name_what_the_file_lacks(survey):
    draft = first_draft(survey)
    form = FormData([("item", "2"), ("item", "99"), ("weight", "x"), ("subset", "-1"), ("act", "up-2-77")])
    assert draft.edits.after(form, draft.outline) == replace(draft.edits, chosen=frozenset({2}))


def test_the_parts_of_archives_and_r_files_can_be_chosen(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "both.zip", "w") as archive:
        for name, text in {"a.csv": "q\n1\n", "in/b.csv": "q\n1\n2\n", "README.txt": "Words"}.items():
            archive.writestr(name, text)
    assert reader.sheets(path) == {"a.csv": 4, "in/b.csv": 6}
    workspace = Path(__file__).parents[2] / "survey" / "files" / "workspace.RData"
    sizes = reader.sheets(workspace)
    assert len(sizes) > 1
    (note,) = [each for each in ordim.read_survey(workspace).notes if each.code == "sheet-chosen"]
    assert f"largest table, {max(sizes, key=sizes.get)!r}" in note


@pytest.mark.parametrize("method", METHODS)
def test_every_field_of_a_form_is_a_flag_of_its_command(command, method):
    job = JOBS["fit"]
    shown = command("fit", method, "--help").out
    fields = fields_of(job, method)
    assert [each.flag for each in fields if each.flag[:12] not in shown] == []
    assert [word for each in fields for word in each.arguments({each.name: [each.default]}, None, {})] == []


def test_a_command_is_quoted_for_its_shell():
    words = ["fit", Stored("-my 'file'.csv", Path()), "--where", "a = 'b' $x", "--by=-1,2", "'q' in (é)"]
    assert shlex.split(typed(words, "posix")) == ["ordim", "fit", "./-my 'file'.csv", *words[2:]]
    assert typed(words[:5], "nt") == "ordim fit './-my ''file''.csv' --where 'a = ''b'' $x' '--by=-1,2'"
