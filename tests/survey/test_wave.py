"""Scoring a later wave: every way in gives the same scores, and a wave that differs is refused."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import ordim
from ordim import InputError, OrdimWarning
from ordim.methods import METHODS
from ordim.survey.answers.codebook import Codebook
from ordim.survey.formats import partitions
from tests.simulated import likert
from tests.survey.conftest import AGREEMENT
from tests.survey.test_turning import reversing

WAVE = likert(300, 8, factors=2)
TURNED = ["q1", "q2", "q5"]
RAW = WAVE.assign(**{name: 6 - WAVE[name] for name in TURNED})
NINES = np.random.default_rng(1).random(WAVE.shape) < 0.04
LABELS = dict(enumerate(AGREEMENT, 1))
TOPICS = ["pay", "hours", "team", "boss", "desk", "tools", "leave", "food"]
QUESTIONS = {name: f"I like my {topic} here" for name, topic in zip(WAVE, TOPICS, strict=True)}
FORMS = ["survey", "survey's answers", "pandas", "polars", "folder", "dask"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def csv(table, name="later.csv"):
    table.to_csv(name, index=False)
    return name


def sav(table, labels=LABELS, questions=QUESTIONS, name="later.sav"):
    pyreadstat.write_sav(
        table, name, column_labels=questions, variable_value_labels=dict.fromkeys(table, labels)
    )
    return name


def fitted(path, **reading):
    """A model of this file, as `ordim score` would find it."""
    ordim.save(ordim.PCA(n_components=2).fit(ordim.read_survey(path, **reading)), "model.ordim")
    return ordim.load("model.ordim")


def in_form(form, table, codebook=None):
    if form.startswith("survey"):
        survey = ordim.read_survey(csv(table), codebook=codebook)
        return survey if form == "survey" else survey.answers
    if form == "polars":
        return pytest.importorskip("polars").from_pandas(table)
    if form == "dask":
        return pytest.importorskip("dask.dataframe").from_pandas(table, npartitions=3)
    if form == "folder":
        Path("parts").mkdir(exist_ok=True)
        for k, rows in enumerate(np.array_split(np.arange(len(table)), 3)):
            table.iloc[rows].to_parquet(f"parts/{k}.parquet", index=False)
        return "parts"
    return csv(table) if form == "path" else table


def scores(model, data):
    return np.asarray(model.transform(data))


@pytest.fixture
def score(command):
    """The scores of `ordim score`, or its refusal as an error."""

    def run(path, *options):
        done = command("score", "model.ordim", path, "-o", "scored.parquet", *options)
        if done.status:
            assert done.status == 2 and not Path("scored.parquet").exists()
            raise InputError(done.err)
        found = pd.read_parquet("scored.parquet").filter(regex=r"^(pca|lca)_\d").to_numpy()
        Path("scored.parquet").unlink()
        return found

    return run


@pytest.fixture(params=["command", "codebook", "alone", "answers"])
def score_file(request, score):
    """Score a file: by the command, read by the model's codebook, read alone, or as a survey's answers."""

    def run(path):
        if request.param == "command":
            return score(path)
        model = ordim.load("model.ordim")
        if request.param == "alone":
            return model.transform(ordim.read_survey(path, items="*"))
        survey = ordim.read_survey(path, codebook=model.codebook_)
        return model.transform(survey if request.param == "codebook" else survey.answers)

    return run


# One way to read a table.


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("estimator", [ordim.PCA, ordim.CATPCA])
def test_a_99_beside_the_scale_is_missing_in_every_fit(form, estimator):
    blank, coded = WAVE.mask(NINES), WAVE.mask(NINES, 99)
    expected = estimator().fit_transform(blank)
    model = estimator().fit(in_form(form, coded))
    np.testing.assert_allclose(scores(model, in_form(form, coded)), expected, atol=1e-6)
    np.testing.assert_allclose(
        model.transform(coded[:1].assign(q1=99)), model.transform(blank[:1].assign(q1=np.nan))
    )
    assert form.startswith("survey") or f"99 ({NINES.sum()} answers)" in model.notes_[0]


def test_arrays_jobs_and_associations_read_a_99_alike():
    blank, coded = WAVE.mask(NINES), WAVE.mask(NINES, 99)
    expected = ordim.PCA(n_components=2).fit_transform(blank)
    np.testing.assert_allclose(ordim.PCA(n_components=2).fit_transform(coded.to_numpy()), expected)
    for data in (coded, csv(coded), in_form("folder", coded)):
        np.testing.assert_allclose(ordim.fit("pca", data, 2).scores, expected, atol=1e-9)
    with pytest.warns(OrdimWarning, match="99"):
        pd.testing.assert_frame_equal(
            ordim.association(coded, "pearson"), ordim.association(blank, "pearson")
        )


@pytest.mark.parametrize("form", ["pandas", "folder"])
def test_a_table_loses_the_cells_that_its_file_would(form, monkeypatch):
    monkeypatch.setattr(partitions, "ROWS_TO_JUDGE", 100)
    table = WAVE.copy()
    table.iloc[[7, 250]], table.iloc[200, 3], table.iloc[100, 4] = 0, 55, -9
    expected = ordim.fit("pca", csv(table), 2).scores
    assert expected.iloc[[7, 250]].isna().all(axis=None)
    np.testing.assert_allclose(
        ordim.PCA(n_components=2).fit_transform(in_form(form, table)), expected, atol=1e-9
    )


def test_what_was_typed_into_a_table_stays_out_of_the_model():
    table = WAVE.astype(object)
    table.iloc[3, 1] = "Tom Smith"
    model = ordim.LatentClass(n_init=1).fit(table)
    assert model.items_[1].categories == list("12345")
    assert "q2 (1 answer)" in model.notes_[0] and "Smith" not in repr(model.summary())


def test_measurements_are_taken_as_they_are():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=60), "b": rng.integers(40, 100, 60), "c": rng.poisson(9, 60)})
    table.loc[0, "b"] = 99
    model = ordim.PCA(n_components=3).fit(table)
    steps = model.transform(pd.DataFrame({"a": [0, 30, 60], "b": [50, 100, 150], "c": [10, 30, 50]}))
    assert not model.notes_
    np.testing.assert_allclose(steps[1] - steps[0], steps[2] - steps[1])
    with pytest.raises(InputError, match="id holds ids"):
        ordim.PCA().fit(table.assign(id=range(60)))


# Reversed items.


@pytest.mark.parametrize("form", [*FORMS, "path"])
@pytest.mark.parametrize("source", ["survey", "answers", "job"])
def test_reversed_items_score_alike_from_every_form(form, source):
    raw = RAW.mask(NINES, 99)
    survey = ordim.read_survey(raw, codebook=reversing(raw, *TURNED))
    expected = ordim.PCA(n_components=2).fit_transform(WAVE.mask(NINES))
    if source == "job":
        model = ordim.fit("pca", survey.answers, 2).model
    else:
        model = ordim.PCA(n_components=2).fit(survey if source == "survey" else survey.answers)
    ordim.save(model, "model.ordim")
    model = ordim.load("model.ordim")
    for codebook in (survey.codebook, None) if form.startswith("survey") else (None,):
        np.testing.assert_allclose(scores(model, in_form(form, raw, codebook)), expected, atol=1e-9)
    np.testing.assert_allclose(model.with_match("*").transform(raw[:1]), expected[:1], atol=1e-9)


def test_the_command_and_a_folder_of_turned_answers_score_alike(score):
    model = fitted(csv(RAW), codebook=reversing(RAW, *TURNED))
    expected = ordim.PCA(n_components=2).fit_transform(WAVE)
    answers = ordim.read_survey(RAW, codebook=model.codebook_).answers
    for table in (RAW, answers):
        np.testing.assert_allclose(score(in_form("folder", table)), expected, atol=1e-9)
        np.testing.assert_allclose(model.transform("parts"), expected, atol=1e-9)
    np.testing.assert_allclose(
        ordim.PCA(n_components=2).fit("parts").transform(csv(RAW)), expected, atol=1e-9
    )


def test_turned_answers_that_lost_their_mark_are_refused():
    model = fitted(csv(RAW), codebook=reversing(RAW, *TURNED))
    answers = ordim.read_survey(RAW, codebook=model.codebook_).answers
    np.testing.assert_allclose(model.transform(answers.astype(float)[5:9]), model.transform(answers)[5:9])
    for stripped in (answers.to_numpy(), pd.DataFrame(dict(answers.items()))[:3], WAVE, csv(answers)):
        with pytest.raises(InputError, match=r"q1.*with_match"):
            model.transform(stripped)
    np.testing.assert_allclose(model.with_match("*").transform(RAW.to_numpy()), model.transform(answers))


# Other questions and other answers.

FLIPPED = dict(enumerate(AGREEMENT[::-1], 1))
SWAPPED = ["Agree strongly", "Agree somewhat", "Neutral", "Disagree somewhat", "Disagree strongly"]


@pytest.mark.parametrize("labels", [FLIPPED, dict(enumerate(SWAPPED, 1)), {1: AGREEMENT[4], 5: AGREEMENT[0]}])
def test_flipped_codes_are_matched_by_their_labels(labels, score):
    model = fitted(sav(WAVE, name="first.sav"))
    later = sav(6 - WAVE, labels)
    for found in (score(later), model.transform(ordim.read_survey(later))):
        np.testing.assert_allclose(found, model.transform(WAVE), atol=1e-9)


def test_renumbered_names_are_matched_by_their_questions(score):
    model = fitted(sav(WAVE, name="first.sav"))
    table = pd.concat(
        [likert(300, 1, seed=5), WAVE.set_axis([f"q{k}" for k in range(2, 10)], axis=1)], axis=1
    )
    texts = [f"Q{k}. {text}." for k, text in enumerate(["I like my chair", *QUESTIONS.values()], 1)]
    later = sav(table, questions=texts)
    for found in (score(later), model.transform(ordim.read_survey(later))):
        np.testing.assert_allclose(found, model.transform(WAVE), atol=1e-9)
    with pytest.raises(InputError, match="question of q1, q2"):
        model.transform(ordim.read_survey(later).answers)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"questions": QUESTIONS | {"q3": "I want to leave"}}, "question of q3 is another"),
        ({"labels": dict(enumerate(["Hiç", "Az", "Orta", "Çok", "Tam"], 1))}, "answers to q1"),
        (
            {"labels": dict(enumerate(["Always", "Often", "Sometimes", "Rarely", "Never"], 1))},
            "answers to q1",
        ),
    ],
)
def test_other_wording_is_refused(options, message, score_file):
    fitted(sav(WAVE, name="first.sav"))
    with pytest.raises(InputError, match=message):
        score_file(sav(WAVE, **options))


OTHER_CODES = {
    "3 points": (likert(300, 8, factors=2, points=3), "q1, .* and q8, nobody chose 4 and 5"),
    "4 points": (likert(300, 8, factors=2, points=4), "q1, .* and q8, nobody chose 5"),
    "some with 3": (WAVE.assign(q2=WAVE["q2"] // 2 + 1, q7=WAVE["q7"] // 2 + 1), "q2 and q7, nobody chose 4"),
    "6 points": (likert(300, 8, factors=2, points=6), "q1, .* and q8 seems to be longer"),
    "7 points": (likert(12, 8, factors=2, points=7), "q1, .* seems to be longer"),
    "from 0": (WAVE.assign(q2=WAVE["q2"] - 1, q4=WAVE["q4"] - 1), "q2 and q4 seems to be shifted by one"),
    "bipolar": (WAVE - 3, "q1, .* q8"),
    "tens": (WAVE * 10, "answers to q1, .* q8 are not on"),
    "one flipped": (WAVE.assign(q3=6 - WAVE["q3"]), "with q3|q3 with"),
    "empty": (WAVE[["q1"]].reindex(columns=WAVE.columns), "answered q2, .* and q8"),
}


@pytest.mark.parametrize("case", OTHER_CODES)
def test_other_codes_are_refused_with_the_items_named(case, score):
    table, message = OTHER_CODES[case]
    models = [fitted(csv(WAVE, "first.csv")), ordim.CATPCA().fit(WAVE)]
    with pytest.raises(InputError, match=message):
        score(csv(table))
    for model in models:
        for form in ("pandas", "folder", "path"):
            with pytest.raises(InputError, match=message):
                model.transform(in_form(form, table))


def test_a_dask_frame_is_judged_as_a_whole():
    model = ordim.PCA().fit(WAVE)
    by_level = WAVE.loc[WAVE.max(axis=1).sort_values().index].reset_index(drop=True)
    np.testing.assert_allclose(scores(model, in_form("dask", by_level).persist()), model.transform(by_level))
    with pytest.raises(InputError, match="nobody chose 5"):
        scores(model, in_form("dask", WAVE.clip(upper=4)))


def test_flipped_bare_codes_are_refused_where_the_answers_lean(score_file):
    leaning = (likert(300, 8, factors=2, points=10) - 5).clip(lower=1)
    fitted(csv(leaning, "first.csv"))
    with pytest.raises(InputError, match=r"q1, .* mirror image"):
        score_file(csv(6 - leaning))


def test_words_meet_bare_codes_only_on_the_users_word(score):
    words = WAVE.map(LABELS.get)
    for first, later in ((WAVE, words), (words, WAVE)):
        expected = fitted(csv(first, "first.csv")).transform(first)
        with pytest.raises(InputError, match=r"which way the answers to q1.*--match"):
            score(csv(later))
        np.testing.assert_allclose(score("later.csv", "--match", "*"), expected, atol=1e-9)


# Honest waves.


def test_an_honest_wave_is_scored_however_small(score_file):
    expected = fitted(csv(WAVE, "first.csv")).transform(WAVE)
    without_fives, level = np.flatnonzero(WAVE.max(axis=1) < 5), WAVE.mean(axis=1).to_numpy()
    for rows in ([0, 1, 2], without_fives[:15], np.argsort(level)[:60], np.argsort(level)[120:180]):
        np.testing.assert_allclose(score_file(csv(WAVE.iloc[rows])), expected[rows], atol=1e-9)


def test_a_group_that_keeps_to_one_end_of_the_scale_is_scored():
    long = likert(800, 20, factors=1, points=7, loading=0.9)
    model, is_low = ordim.PCA().fit(long), long.mean(axis=1) < 3
    assert (long[is_low].max() < 7).any()
    np.testing.assert_allclose(model.transform(csv(long[is_low])), model.transform(long)[is_low])


def test_one_row_is_scored_with_blanks_and_odd_cells(score):
    model = fitted(csv(WAVE, "first.csv"))
    row = WAVE[:1].assign(q1=np.nan, q2=np.nan, q3=np.nan, q4=np.nan, q5=np.nan)
    np.testing.assert_allclose(score(csv(row.assign(q1=99, q2="x"))), model.transform(row))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("end", "nearest"), [(1, 2), (5, 4)])
def test_an_end_that_the_fit_never_saw_counts_as_at_least_the_nearest(method, end, nearest):
    first = WAVE[:80].replace(end, nearest)
    model = METHODS[method].build(2, seed=0).fit(ordim.read_survey(first))
    rows = pd.DataFrame(
        [[end] * 5 + [3, 3, 3], [nearest] * 5 + [3, 3, 3], [6 - nearest] * 8], columns=list(WAVE)
    )
    survey = ordim.read_survey(rows, codebook=model.codebook_)
    beyond, near, opposite = found = model.transform(rows)
    assert (beyond - near) @ (near - opposite) >= -1e-9
    np.testing.assert_allclose(model.transform(survey.answers), found)
    np.testing.assert_allclose(model.transform(rows[:1]), found[:1], atol=1e-9)
    assert survey.answers.notna().all(axis=None)


@pytest.mark.parametrize("form", ["codes", "words", "reversed"])
def test_an_unseen_end_is_read_alike_with_and_without_a_codebook(form, score):
    first, later = WAVE.clip(lower=2), WAVE
    if form == "words":
        first, later = first.map(LABELS.get), later.map(LABELS.get)
    model = fitted(csv(first, "first.csv"), codebook=reversing(first, *["q1"] * (form == "reversed")))
    expected = ordim.PCA(n_components=2).fit(first).transform(later)
    found = score(csv(later))
    np.testing.assert_allclose(found, model.transform(later), atol=1e-9)
    np.testing.assert_allclose(np.abs(found), np.abs(expected), atol=1e-6)
    assert np.allclose(found, model.transform(first)) == (form == "words")


# What the user states.


def test_a_stated_match_is_taken(score):
    model = fitted(sav(WAVE, name="first.sav"))
    expected = model.transform(WAVE)
    reworded = {"q3": "My colleagues are good", "new": "My manager is good"}
    questions = {name: text for name, text in (QUESTIONS | reworded).items() if name != "q4"}
    later = sav(WAVE.rename(columns={"q4": "new"}), questions=questions)
    with pytest.raises(InputError, match=r"'q4'.*--match"):
        score(later)
    np.testing.assert_allclose(score(later, "--match", "q3,q4=new"), expected, atol=1e-9)
    stated = model.with_match({"q3": "", "q4": "new"})
    for data in (later, ordim.read_survey(later), WAVE.rename(columns={"q4": "new"})):
        np.testing.assert_allclose(stated.transform(data), expected, atol=1e-9)
    assert np.isfinite(model.with_match("*").transform(WAVE.clip(upper=4))).all()
    with pytest.raises(InputError, match="question of q3"):
        model.with_match("q4=new").transform(later)
    with pytest.raises(InputError, match="'q30', which the model lacks"):
        model.with_match("q30")


@pytest.mark.parametrize(("table", "codes"), [(WAVE - 1, "[0, 1, 2, 3, 4]"), (6 - WAVE, "[5, 4, 3, 2, 1]")])
def test_a_codebook_states_other_codes_for_the_same_answers(table, codes, score):
    model = fitted(csv(WAVE, "first.csv"))
    Path("book.toml").write_text(model.codebook_.to_text().replace("[1, 2, 3, 4, 5]", codes))
    survey = ordim.read_survey(csv(table), codebook="book.toml")
    for found in (score("later.csv", "--codebook", "book.toml"), model.transform(survey)):
        np.testing.assert_allclose(found, model.transform(WAVE), atol=1e-9)
    with pytest.raises(InputError):
        model.transform(survey.answers)


def test_the_first_waves_codebook_states_nothing_of_a_later_one(score):
    Path("book.toml").write_text(fitted(sav(WAVE, name="first.sav")).codebook_.to_text())
    with pytest.raises(InputError, match="question of q3"):
        score(sav(WAVE, questions=QUESTIONS | {"q3": "I want to leave"}), "--codebook", "book.toml")


def test_a_file_still_matches_after_its_codebook_was_reworded(score):
    table = WAVE.mask(WAVE.index.to_series() < 3, 6, axis=0)
    path = sav(table, dict(enumerate(["Hiç", "Az", "Orta", "Çok", "Tam"], 1)))
    scale = ordim.read_survey(sav(WAVE, name="english.sav")).codebook.items[0].scale
    entries = (
        replace(e, label=e.name.upper() + " in short", scale=scale)
        for e in ordim.read_survey(path).codebook.items
    )
    model = fitted(path, codebook=Codebook(tuple(entries)))
    np.testing.assert_allclose(score(path), model.transform(table.replace(6, np.nan)), atol=1e-9)


def test_a_covariate_that_the_wave_lacks_is_refused_unless_the_user_says_otherwise(score):
    table = WAVE.assign(age=40 + 5 * WAVE["q1"] + np.arange(300) % 7, sex=["F", "M"] * 150)
    result = ordim.fit("lca", csv(table, "first.csv"), 2, covariates=["age", "sex"], n_init=2)
    ordim.save(result.model, "model.ordim")
    expected = result.scores.iloc[:, :2]
    np.testing.assert_allclose(result.model.transform(ordim.read_survey("first.csv")), expected, atol=1e-9)
    np.testing.assert_allclose(result.model.transform("first.csv"), expected, atol=1e-9)
    renamed = csv(table.rename(columns={"age": "years"}))
    with pytest.raises(InputError, match=r"covariate age.*--match age=COLUMN"):
        score(renamed)
    np.testing.assert_allclose(score(renamed, "--match", "age=years"), expected, atol=1e-9)
    assert np.isfinite(score(renamed, "--match", "age")).all()
    with pytest.raises(InputError, match="sex has the category '1' and '2', where the fit had 'F' and 'M'"):
        score(csv(table.assign(sex=[1, 2] * 150)))
    with pytest.raises(InputError, match="age is empty"):
        score(csv(table.assign(age=np.nan)))


@pytest.mark.parametrize("form", ["pandas", "polars", "folder", "dask"])
def test_a_table_brings_its_covariates_as_a_file_does(form):
    table = WAVE.assign(age=40 + 5 * WAVE["q1"] + np.arange(300) % 7, sex=["F", "M"] * 150)
    result = ordim.fit("lca", csv(table, "first.csv"), 2, covariates=["age", "sex"], n_init=2)
    scores = result.model.transform(in_form(form, table))
    np.testing.assert_allclose(np.asarray(scores), result.scores.iloc[:, :2], atol=1e-9)
    with pytest.warns(OrdimWarning, match="Scored without age and sex"):
        result.model.transform(WAVE)


def test_a_zero_beside_six_points_is_no_answer_and_a_small_shifted_wave_is_refused(score):
    first = likert(300, 4, factors=1, points=6)
    fitted(csv(first, "first.csv"))
    later = first.copy()
    later.iloc[0] = 0
    assert np.isnan(np.asarray(score(csv(later)))[0]).all()
    for points in (4, 6):
        first = likert(300, 4, factors=1, points=points)
        fitted(csv(first, "first.csv"))
        with pytest.raises(InputError, match="shifted"):
            score(csv(pd.concat([first[:29].clip(lower=2), first[:1] * 0 + 1]) - 1))


@pytest.mark.parametrize("n_rows", [1, 5, 20, 40])
def test_a_few_turned_rows_that_lost_their_mark_are_not_turned_again(n_rows):
    survey = ordim.read_survey(csv(RAW), codebook=reversing(RAW, *TURNED))
    with pytest.raises(InputError, match="does not show whether"):
        ordim.PCA(2).fit(survey).transform(WAVE[:n_rows])


def leaning(mean, rng):
    latent = 0.8 * rng.normal(mean, 1, (500, 1)) + 0.6 * rng.normal(size=(500, 8))
    return pd.DataFrame(np.digitize(latent, [-1.5, -0.5, 0.5, 1.5]) + 1).add_prefix("q")


@pytest.mark.parametrize("seed", range(10))
def test_people_who_have_moved_by_a_standard_deviation_are_scored(seed):
    rng = np.random.default_rng(seed)
    assert ordim.PCA(1).fit(leaning(0.5, rng)).transform(leaning(-0.5, rng)).mean() < -1


def test_rows_selected_by_their_total_are_scored():
    table = likert(3000, 5, factors=1, loading=0.7)
    model, middle = ordim.PCA(1).fit(table), table.sum(axis=1).between(14, 16)
    np.testing.assert_allclose(model.transform(table[middle]), model.transform(table)[middle])


def test_a_question_whose_stem_was_cut_to_fit_stata_is_the_same():
    stem = "Please state how far you agree with each of the following statements about your present work"
    first = sav(WAVE, questions={name: f"{stem} [{topic}]" for name, topic in zip(WAVE, TOPICS, strict=True)})
    result = ordim.fit("pca", first, 2)
    result.write_scores("scored.dta")
    np.testing.assert_allclose(result.model.transform("scored.dta"), result.scores, atol=1e-9)


def unlike_items(n, seed, points=5):
    """Unrelated items, from one that most reject to one that most accept."""
    latent = np.random.default_rng(seed).normal(np.linspace(-1.3, 1.3, 8), 1, (n, 8))
    return pd.DataFrame(np.digitize(latent, np.linspace(-1.5, 1.5, points - 1)) + 1).add_prefix("q")


def test_bare_items_that_changed_names_or_were_flipped_alone_are_refused(score):
    model, later = fitted(csv(unlike_items(400, 0), "first.csv")), unlike_items(300, 1)
    np.testing.assert_allclose(score(csv(later)), model.transform(later), atol=1e-9)
    with pytest.raises(InputError, match="seem to have other names"):
        score(csv(later.set_axis(np.roll(later.columns, 3), axis=1)))
    with pytest.raises(InputError, match="q7 are the mirror image"):
        score(csv(later.assign(q7=6 - later["q7"])))


def test_an_end_that_the_other_items_showed_in_the_fit_is_an_answer():
    first, later = unlike_items(400, 0, points=6), unlike_items(2000, 1, points=6)
    first["q4"] = first["q4"].clip(upper=5)
    model = ordim.CATPCA(1).fit(first)
    assert (later["q4"] == 6).mean() > 0.04
    np.testing.assert_allclose(
        model.transform(later), model.transform(later.assign(q4=later["q4"].clip(1, 5)))
    )


def test_a_covariate_in_other_units_is_refused_and_one_that_has_aged_is_not(score):
    table = WAVE.assign(age=20 + 5 * WAVE["q1"] + np.arange(300) % 7, sex=[1, 2] * 150)
    model = ordim.fit("lca", csv(table, "first.csv"), 2, covariates=["age", "sex"], n_init=2).model
    for other in (
        table.assign(age=2020 - table["age"]),
        table.assign(age=2020 - table["age"])[:1],
        table.assign(age=table["age"] // 10),
        table.assign(sex=table["sex"] - 1),
    ):
        for wave in (other, csv(other)):
            with pytest.raises(InputError, match="Recode it as it was"):
                model.transform(wave)
    for honest in (table.assign(age=table["age"] + 3), table.assign(age=[999] * 100 + [30] * 200)):
        assert np.isfinite(model.transform(honest)).all()
    assert np.isfinite(model.with_match("sex").transform(other)).all()
