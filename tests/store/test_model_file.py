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
from ordim.core.stored import state_of, stored
from ordim.plot.export import as_svg
from ordim.store import archive, registry
from ordim.store.archive import read_archive, write_archive
from ordim.store.packing import pack, unpack
from ordim.study.methods import METHODS
from tests.simulated import likert
from tests.store.make_fixtures import fitted_models, wave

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
        if not model._takes_measurements and method != "catpca":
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
    return unpack(
        json.loads(json.dumps(pack(value, members, "value"), allow_nan=False)),
        members,
        archive.FORMAT_VERSION,
    )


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
        pd.NA,
    ]
    assert repr(round_trip(value)) == repr(value)


def test_tables_come_back_as_they_were():
    index = pd.MultiIndex.from_tuples([("b", 2.0), ("a", np.nan), ("b", 1.0)], names=["item", None])
    columns = {
        "mixed": [1, "x", None],
        "objects": pd.array(["a", "b", "c"], dtype=object),
        "text": ["a", None, "c"],
        "nullable": pd.array([1, None, 3], dtype="Int64"),
        "ordered": pd.Categorical(["z", None, "a"], ["z", "a"], ordered=True),
        "small": np.arange(3, dtype=np.int8),
    }
    table = pd.DataFrame(columns, index)
    for each in (table, table[:0], table[[]], table.T, table[["small", "small"]]):
        pd.testing.assert_frame_equal(round_trip(each), each)
    pd.testing.assert_series_equal(round_trip(table["mixed"]), table["mixed"])


def test_the_registry_holds_only_frozen_dataclasses_as_records():
    for name in registry.RECORDS:
        kind = registry.class_named(name, registry.RECORDS)
        assert registry.name_of(kind, registry.RECORDS) == name
        assert kind.__dataclass_params__.frozen and all(field.init for field in dataclasses.fields(kind))
        attributes = {field.attribute for field in state_of(kind).values()}
        assert attributes == {field.name for field in dataclasses.fields(kind)}


@pytest.mark.parametrize("name", NAMES)
def test_every_fitted_attribute_is_stated_as_stored(name, models):
    model = models[name]
    attributes = {field.attribute for field in state_of(type(model)).values()}
    # The codebook is a member of its own, and the places of single respondents are never saved.
    assert {each for each in vars(model) if each.endswith("_")} - attributes <= {"codebook_", "_placed_"}


def test_renaming_a_private_attribute_leaves_files_readable(file, monkeypatch):
    before = ordim.load(file)._scorer_
    monkeypatch.setattr(ordim.PCA, "_stored", ordim.PCA._stored | stored(scorer="_rule_"))
    np.testing.assert_array_equal(ordim.load(file)._rule_.coefficients, before.coefficients)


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
        ({"estimator": ["PCA", {}, {"__class__": 1}]}, "'__class__' in PCA"),
        ({"estimator": ["PCA", {}, {"n_scores": 2}]}, "is damaged: its PCA has no items"),
        (
            {"estimator": ["PCA", {}, {"loadings_": {"array": "objects.npy"}}]},
            "Object arrays cannot be loaded",
        ),
        ({"record": ["PCA", {}]}, "does not know"),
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
