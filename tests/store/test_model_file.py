import dataclasses
import io
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.base import clone

import ordim
from ordim import InputError
from ordim.core.stored import RECORDS, saved_fields
from ordim.methods import METHODS
from ordim.store import archive
from ordim.store.archive import read_archive, write_archive
from ordim.store.packing import Unpacker, pack
from tests.plot.gallery import as_svg
from tests.simulated import likert
from tests.store.make_fixtures import FORMAT, fitted_models, record_fields, wave

NAMES = [*METHODS, "catpca-options", "lca-covariates", "mds-items", "pca-centered"]
OTHERS = {
    "pca-centered": ordim.Centered(ordim.PCA()),
    "mds-centered": ordim.Centered(ordim.MDS(n_init=1)),
}


@pytest.fixture(scope="module")
def models():
    return fitted_models()


@pytest.fixture
def file(tmp_path):
    """A saved PCA."""
    ordim.save(ordim.PCA().fit(likert(40, 3)), tmp_path / "model.ordim")
    return tmp_path / "model.ordim"


@pytest.mark.parametrize("name", NAMES)
def test_a_loaded_model_does_all_that_the_fitted_one_does(name, models, tmp_path):
    model, answers = models[name], wave(20, seed=2)
    ordim.save(model, tmp_path / "first")
    loaded = ordim.load(str(tmp_path / "first"))
    assert (repr(loaded), loaded.codebook_) == (repr(model), model.codebook_)
    assert (loaded.codebook_ is not None) == (name in METHODS)
    np.testing.assert_array_equal(loaded.transform(answers), model.transform(answers))
    for title, table in model.summary().items():
        pd.testing.assert_frame_equal(loaded.summary()[title], table, check_exact=True)
    assert list(map(as_svg, loaded.charts(answers))) == list(map(as_svg, model.charts(answers)))
    ordim.save(loaded, tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


def test_a_map_of_a_matrix_is_saved(tmp_path):
    matrix = squareform(pdist(np.random.default_rng(0).normal(size=(8, 3))))
    model = ordim.MDS(dissimilarity="precomputed").fit(matrix)
    ordim.save(model, tmp_path / "map")
    loaded = ordim.load(tmp_path / "map")
    np.testing.assert_array_equal(loaded.embedding_, model.embedding_)
    np.testing.assert_array_equal(loaded.transform(matrix[:2] + 1), model.transform(matrix[:2] + 1))


def longest(data):
    """The length of the longest list in JSON data."""
    parts = list(data.values()) if isinstance(data, dict) else data if isinstance(data, list) else []
    return max([len(parts), *map(longest, parts)])


@pytest.mark.parametrize("measured", [False, True], ids=["ratings", "measurements"])
@pytest.mark.parametrize("method", [*METHODS, *OTHERS])
def test_nothing_in_a_file_is_as_long_as_its_respondents_unless_it_says_so(method, measured, tmp_path):
    model = clone(OTHERS[method]) if method in OTHERS else METHODS[method].build(2, seed=0)
    answers = likert(100, 6, factors=2, points=4)
    if measured:
        answers["q1"] += np.random.default_rng(0).uniform(-0.4, 0.4, len(answers))
        if not model.takes_measurements:
            pytest.skip("each value is a category, with parameters of its own")
    ordim.save(
        model.set_params(**({"n_init": 1} if hasattr(model, "n_init") else {})).fit(answers), tmp_path / "m"
    )
    members = read_archive(tmp_path / "m")[1]
    arrays = [np.load(io.BytesIO(content)) for name, content in members.items() if name.endswith(".npy")]
    length = max(
        longest(json.loads(members["model.json"])), *(max(array.shape, default=0) for array in arrays)
    )
    loaded = ordim.load(tmp_path / "m")
    assert (length > 60) == loaded.holds_answers_
    np.testing.assert_array_equal(loaded.transform(answers), model.transform(answers))
    assert repr(loaded.summary()) == repr(model.summary())
    assert list(map(as_svg, loaded.charts())) == list(map(as_svg, model.charts()))


def test_options_of_every_kind_are_kept_but_a_generator(file):
    options = {"level": {"q1": "nominal"}, "item_weights": np.array([1, 2, 1]), "n_components": np.int64(1)}
    model = ordim.CATPCA(**options, supplementary=(), random_state=np.random.default_rng(0)).fit(
        likert(40, 3)
    )
    ordim.save(model, file)
    np.testing.assert_equal(
        ordim.load(file).get_params(),
        ordim.CATPCA(**options, supplementary=(), random_state=None).get_params(),
    )


def test_a_codebook_that_is_given_overrules_the_models(models, file):
    codebook = ordim.Survey.from_frame(likert(40, 3)).codebook
    ordim.save(models["pca"], file, codebook=codebook)
    assert ordim.load(file).codebook_ == codebook != models["pca"].codebook_


def round_trip(value):
    members = {}
    return Unpacker(members)(json.loads(json.dumps(pack(value, members, "value"), allow_nan=False)))


def test_plain_values_come_back_as_they_were():
    value = [
        None,
        True,
        2**70,
        -0.0,
        0.1,
        float("nan"),
        -np.inf,
        "č\ud800",
        (1, ()),
        {1: {"dict": 2}},
        {3},
    ]
    assert repr(round_trip(value)) == repr(value)


def test_notes_come_back_with_their_codes():
    (note,) = round_trip([ordim.Note("thin", "Few people.", "caution")])
    assert (note, note.code, note.severity) == ("Few people.", "thin", "caution")


def test_an_option_that_came_in_pandas_keeps_its_meaning():
    assert round_trip([pd.Series({"q1": 2}), pd.Index(["q1"])]) == [{"q1": 2}, ["q1"]]


def test_the_records_have_the_fields_that_the_format_states():
    """A change here changes the format. See "The joints" in docs/architecture.md."""
    assert record_fields() == json.loads(FORMAT.read_text())
    assert not [name for kind in RECORDS.values() for name in saved_fields(kind) if name.startswith("_")]


@pytest.mark.parametrize("name", NAMES)
def test_an_estimator_holds_only_its_options_and_a_frozen_state_without_tables(name, models):
    model = models[name]
    assert vars(model).keys() - model.get_params().keys() == {"coding_", "result_"}
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.result_.notes = ()
    for field in dataclasses.fields(model.result_):
        assert not isinstance(getattr(model.result_, field.name), pd.DataFrame | pd.Series)


def test_what_cannot_be_saved_is_refused_and_the_old_file_stays(file):
    class Own(ordim.PCA):
        pass

    before, with_code = file.read_bytes(), ordim.load(file)
    with_code.rotation = print
    for model, message in [
        (ordim.PCA(), "not fitted"),
        (Own().fit(likert(40, 3)), "Cannot save a Own"),
        (with_code, "Cannot save rotation: a model file holds data only"),
    ]:
        with pytest.raises(InputError, match=message):
            ordim.save(model, file)
    assert file.read_bytes() == before and list(file.parent.iterdir()) == [file]


def test_a_model_replaces_a_model_and_never_a_survey(file, tmp_path):
    model, survey = ordim.load(file), tmp_path / "survey.csv"
    survey.write_text("q1,q2")
    with pytest.raises(InputError, match="is not a model"):
        ordim.save(model, survey)
    assert survey.read_text() == "q1,q2"
    for _ in range(2):
        ordim.save(model, tmp_path / "model")


def test_a_file_with_a_wrong_byte_is_refused_or_unharmed(file):
    whole, members = file.read_bytes(), read_archive(file)
    for position in [*range(0, len(whole), 7), *range(len(whole) - 200, len(whole))]:
        file.write_bytes(whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :])
        try:
            assert read_archive(file) == members
        except InputError as error:
            assert str(file) in str(error)


def rewrite(file, name, change):
    """Edit a member as a user with a zip program would."""
    with zipfile.ZipFile(file) as old:
        members = {each: old.read(each) for each in old.namelist()}
    with zipfile.ZipFile(file, "w") as new:
        for each, content in members.items():
            new.writestr(each, change(content) if each == name else content)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: file.unlink(), "Cannot read"),
        (lambda file: file.write_bytes(b""), "is not an ordim model"),
        (lambda file: file.write_bytes(pickle.dumps(ordim.PCA())), "is not an ordim model"),
        (lambda file: zipfile.ZipFile(file, "w").close(), "is not an ordim model"),
        (lambda file: file.write_bytes(file.read_bytes()[:-30]), "is damaged"),
        (
            lambda file: rewrite(file, "model.json", lambda text: text.replace(b"q1", b"q9")),
            "has changed since",
        ),
        (lambda file: rewrite(file, "header.json", lambda text: b"[" * 10**5), "is damaged"),
        (
            lambda file: rewrite(
                file, "header.json", lambda text: text.replace(b'"version": 2', b'"version": 99')
            ),
            "newer ordim .* format version 99",
        ),
    ],
)
def test_a_file_that_is_no_whole_model_is_refused(spoil, message, file):
    spoil(file)
    with pytest.raises(InputError, match=message):
        ordim.load(file)


def test_an_oversized_file_is_neither_read_nor_written(file, monkeypatch):
    model = ordim.load(file)
    monkeypatch.setattr(archive, "MOST_BYTES", 1000)
    for attempt in (lambda: ordim.load(file), lambda: ordim.save(model, file)):
        with pytest.raises(InputError, match="too large"):
            attempt()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            {"estimator": ["builtins:print", {}, {}]},
            "the class 'builtins:print', which this ordim does not know",
        ),
        ({"estimator": ["PCA", {"future": 1}, {}]}, "'future' in PCA"),
        ({"estimator": ["PCA", {}, {"transform": 1}]}, "'transform' in PCA"),
        ({"estimator": ["PCA", {}, {"result": {"record": ["PCA", {"__class__": 1}]}}]}, "'__class__' in PCA"),
        (
            {"estimator": ["PCA", {}, {"result": {"record": ["PCA", {}]}}]},
            "is damaged: its PCA has no labels",
        ),
        ({"estimator": ["PCA", {}, {"coding": 1, "result": 2}]}, "is damaged"),
        (
            {"estimator": ["PCA", {}, {"loadings_": {"array": "objects.npy"}}]},
            "Object arrays cannot be loaded",
        ),
        ({"record": ["Reducer", {}]}, "does not know"),
        ({"function": "print"}, "does not know"),
        ([1], "holds no fitted estimator"),
    ],
)
def test_a_file_can_name_nothing_outside_the_registry(model, message, file):
    objects = io.BytesIO()
    np.save(objects, np.array([None]), allow_pickle=True)
    write_archive(file, {"model.json": json.dumps(model).encode(), "objects.npy": objects.getvalue()})
    with pytest.raises(InputError, match=message):
        ordim.load(file)
