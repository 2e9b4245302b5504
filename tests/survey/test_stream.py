import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ordim
from ordim import InputError, OrdimWarning
from ordim.core.counts import burt_table
from ordim.estimator.result import informative_rows
from ordim.latent.optimize import em
from ordim.latent.optimize.em import squarem
from ordim.survey.answers import stream
from ordim.survey.answers.coding import encode
from ordim.survey.answers.stream import open_stream
from ordim.survey.formats import partitions
from ordim.survey.formats.partitions import ParquetFolder, partitions_of
from tests.simulated import likert

WEIGHTS = {"sample_weight": "count", "survey_weight": "weight"}
STREAMING = ["CATPCA", "PCA", "FactorAnalysis", "LatentClass"]
WORDS = pd.CategoricalDtype(["Never", "Rarely", "Sometimes", "Often", "Always", "Unused"], ordered=True)


@pytest.fixture(scope="module")
def table():
    """Simulated answers with all that can differ from part to part."""
    rng = np.random.default_rng(0)
    frame = likert(600, 6, factors=2, missing=0.05)
    frame["q2"] = pd.Categorical.from_codes(frame["q2"].fillna(0).astype(int) - 1, dtype=WORDS)
    frame.loc[:299, "q3"] = frame.loc[:299, "q3"].clip(upper=3)
    frame.loc[100:149] = np.nan
    frame["constant"] = 3.0
    frame.loc[100:140, "constant"] = np.nan
    frame["count"] = rng.integers(0, 4, 600)
    frame["weight"] = rng.uniform(5, 50, 600).round()
    frame.loc[590, ["q4", "count", "weight"]] = [6, 1, 0]
    return frame


def write_parts(frame, folder, n_parts=12):
    for k, rows in enumerate(np.array_split(np.arange(len(frame)), n_parts)):
        frame.iloc[rows].to_parquet(folder / f"part.{k}.parquet", index=True)
    return folder


@pytest.fixture(scope="module")
def folder(table, tmp_path_factory):
    return write_parts(table, tmp_path_factory.mktemp("parts"))


@pytest.fixture(scope="module")
def dd():
    return pytest.importorskip("dask.dataframe")


@pytest.fixture(params=["folder", "dask"])
def parted(request, table, folder):
    return (
        folder
        if request.param == "folder"
        else request.getfixturevalue("dd").from_pandas(table, npartitions=5)
    )


@pytest.fixture
def never_held(monkeypatch):
    """LatentClass reads a small stream into memory, which would leave its passes untested."""
    monkeypatch.setattr("ordim.latent.data.patterns._HELD_CELLS", 1000)


def described(items):
    return [(item.name, list(item.values), item.low, item.high, item.labels, item.ordered) for item in items]


def test_a_stream_is_the_table_in_memory(table, parted):
    whole = informative_rows(encode(table, **WEIGHTS).compact())
    source = open_stream(partitions_of(parted), **WEIGHTS).compact()
    assert described(source.items) == described(whole.items)
    assert (source.n_rows, source.n_respondents) == (whole.n_rows, whole.n_respondents)
    assert source.n_effective == pytest.approx(whole.n_effective, rel=1e-12)
    assert source.has_survey_weights
    np.testing.assert_allclose(burt_table(source), burt_table(whole), rtol=1e-12)
    for size in (40, 10_000):
        drawn, expected = (each.sample(size, np.random.default_rng(3)) for each in (source, whole))
        np.testing.assert_array_equal(drawn.codes, expected.codes)
        np.testing.assert_array_equal(drawn.counts, expected.counts)
        np.testing.assert_allclose(drawn.weights, expected.weights, rtol=1e-12)


@pytest.mark.parametrize("name", STREAMING)
def test_a_fit_in_parts_equals_the_fit_in_memory(name, table, parted):
    expected, model = (getattr(ordim, name)().fit(data, **WEIGHTS) for data in (table, parted))
    assert model.notes_ == expected.notes_
    assert model.n_respondents_ == expected.n_respondents_
    np.testing.assert_allclose(model.transform(table), expected.transform(table), atol=1e-7)
    for title, numbers in expected.summary().items():
        pd.testing.assert_frame_equal(model.summary()[title], numbers, atol=1e-6)


def test_passes_of_em_over_the_files_reach_the_maximum_in_memory(table, tmp_path, request, monkeypatch):
    # The likelihood stops changing in double precision up to 1e-6 before the posteriors do, so both go on.
    monkeypatch.setattr(em, "squarem", lambda *args, **options: squarem(*args, **options | {"patience": 8}))
    model = ordim.LatentClass(tol=1e-15, max_iter=500)
    expected = model.fit_transform(table, **WEIGHTS)
    request.getfixturevalue("never_held")
    monkeypatch.setattr("ordim.latent.optimize.em._TOL_AT_SCALE", 0.0)
    model.fit(write_parts(table, tmp_path, 3), **WEIGHTS)
    np.testing.assert_allclose(model.transform(table), expected, rtol=0, atol=1e-9)


def test_a_long_file_is_read_in_several_parts(table, tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "_CELLS_PER_PART", 900)
    table.to_parquet(tmp_path / "all.parquet")
    assert ParquetFolder(tmp_path).fold(lambda _, part: [len(part)], list.__add__) == [100] * 6
    model = ordim.PCA().fit(tmp_path / "all.parquet", **WEIGHTS)
    np.testing.assert_allclose(model.loadings_, ordim.PCA().fit(table, **WEIGHTS).loadings_)


def test_a_folder_can_be_narrowed_to_some_columns_and_scored(table, folder):
    items = ["q5", "q1", "q2"]
    model = ordim.PCA().fit(ParquetFolder(folder, items))
    assert list(model.feature_names_in_) == items
    np.testing.assert_allclose(model.transform(str(folder)), ordim.PCA().fit_transform(table[items]))


def test_files_that_are_no_data_are_passed_over(table, tmp_path):
    write_parts(table, tmp_path, 2)
    (tmp_path / "_temporary").mkdir()
    for name in ("_SUCCESS", ".part.0.parquet", "notes.txt", "_temporary/part.5.parquet"):
        (tmp_path / name).write_text("")
    assert [file.name for file in ParquetFolder(tmp_path).files] == ["part.0.parquet", "part.1.parquet"]


def test_files_may_differ_in_types_and_in_the_order_of_columns(tmp_path):
    scale = pa.DictionaryArray.from_arrays([0, 2, 1], ["low", "middle", "high"], ordered=True)
    shorter = pa.DictionaryArray.from_arrays([1, 0], ["low", "high"], ordered=True)
    pq.write_table(pa.table({"a": [1, 2], "b": shorter}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"b": scale, "a": [2.0, None, 4.0]}), tmp_path / "2.parquet")
    pq.write_table(pa.table({"a": ["3"], "b": pa.nulls(1)}), tmp_path / "3.parquet")
    source = open_stream(ParquetFolder(tmp_path))
    assert source.items[1].labels == ("low", "middle", "high")
    expected = [[1, 3], [2, 1], [2, 1], [np.nan, 3], [4, 2], [3, np.nan]]
    np.testing.assert_array_equal(source.sample(9, np.random.default_rng(0)).values(), expected)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda part: part.drop(columns="q4"), r"part\.1\.parquet has no column q4"),
        (lambda part: part.assign(weight=-1.0), r"part\.1\.parquet: weight is -1.0 in row 1"),
        (lambda part: part.assign(q1=np.inf), "q1 holds infinity"),
        (
            lambda part: part.assign(q2=part["q2"].cat.reorder_categories(WORDS.categories[::-1])),
            "q2 different ordered categories",
        ),
    ],
)
def test_a_faulty_file_is_named(spoil, message, table, tmp_path):
    write_parts(table, tmp_path, 2)
    spoil(table[300:]).to_parquet(tmp_path / "part.1.parquet")
    with pytest.raises(InputError, match=message):
        ordim.PCA().fit(tmp_path, **WEIGHTS)


def test_what_cannot_be_streamed_is_refused(table, folder, tmp_path, monkeypatch):
    (tmp_path / "survey.csv").write_text("q1,q2\n1,2\n")
    for model, data, options, message in [
        (ordim.MDS(), folder, {}, "needs its answers in memory"),
        (ordim.PCA(), folder, {"sample_weight": table["count"]}, "must be the name of a column"),
        (ordim.PCA(), folder, {"survey_weight": "wt"}, "no column has that name"),
        (ordim.PCA(), tmp_path, {}, "holds no .parquet file"),
        (ordim.PCA(), tmp_path / "absent", {}, "does not exist"),
        (ordim.PCA(), tmp_path / "survey.csv", {}, "go through read_survey"),
    ]:
        with pytest.raises(InputError, match=message):
            model.fit(data, **options)
    monkeypatch.setattr(stream, "MOST_DISTINCT", 40)
    with pytest.raises(InputError, match="weight has more than 40 distinct values"):
        ordim.PCA().fit(folder)


def test_a_table_that_changes_between_passes_is_refused(table, tmp_path):
    source = open_stream(ParquetFolder(write_parts(table, tmp_path, 2))).compact()
    table[:10].to_parquet(tmp_path / "part.1.parquet")
    with pytest.raises(InputError, match="changed while it was being read"):
        burt_table(source)


def test_scores_of_a_dask_frame_are_lazy_and_keep_the_index(table, dd):
    model = ordim.PCA().fit(table, **WEIGHTS)
    computed = []
    frame = dd.from_pandas(table, npartitions=4)
    frame = frame.map_partitions(lambda part: part[(part.index < 150) | (part.index >= 300)])
    frame = frame.map_partitions(lambda part: computed.append(len(part)) or part, meta=table[:0])
    scores = model.transform(frame[list(table.columns[::-1])])
    assert not computed
    result = scores.compute()
    assert list(result.columns) == ["pca_1", "pca_2"]
    assert 0 in computed
    np.testing.assert_allclose(result, model.transform(table)[result.index])
    with pytest.raises(InputError, match="needs q1"):
        model.transform(frame.drop(columns="q1"))


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as connected,
    ):
        yield connected
        # A cluster can hang if it is closed while a lost worker restarts.
        connected.wait_for_workers(2, timeout=60)


@pytest.mark.parametrize("name", STREAMING)
def test_a_cluster_gives_the_fit_of_one_machine(name, table, dd, client, never_held):
    frame = dd.from_pandas(table, npartitions=3)
    expected = getattr(ordim, name)().fit(frame, **WEIGHTS)
    with client.as_current():
        scores = getattr(ordim, name)().fit_transform(frame, **WEIGHTS).compute()
    np.testing.assert_allclose(scores, expected.transform(table), atol=1e-10)


def test_a_cluster_that_loses_a_worker_gives_the_same_fit(table, dd, client, tmp_path):
    log = tmp_path / "reads"

    def read(part):
        """Kill the worker that reads the third partition in the third pass."""
        if part.index[0] == 240:
            with Path(log).open("a") as file:
                print(os.getpid(), file=file)
            if len(Path(log).read_text().split()) == 3:
                os._exit(1)
        return part

    frame = dd.from_pandas(table, npartitions=5)
    expected = ordim.PCA().fit(frame, **WEIGHTS)
    with client.as_current():
        model = ordim.PCA().fit(frame.map_partitions(read, meta=table[:0]), **WEIGHTS)
        with pytest.warns(OrdimWarning, match="q1: the answer 9 did not occur"):
            model.transform(frame.assign(q1=9)).compute()
    readers = log.read_text().split()
    assert str(os.getpid()) not in readers
    assert len(readers) > 3 and readers[2] not in readers[3:]
    pd.testing.assert_frame_equal(model.loadings_, expected.loadings_, check_exact=True)


def test_every_reader_of_a_folder_has_the_same_rows_in_the_same_order(tmp_path):
    answers = likert(300, 6, factors=2)
    (tmp_path / "_temporary").mkdir()
    for k, name in enumerate(["austria.parquet", "france.pq", "uk.parquet"]):
        answers[100 * k : 100 * k + 100].to_parquet(tmp_path / name, index=False)
    answers[:50].to_parquet(tmp_path / "_temporary" / "uk.parquet", index=False)
    np.testing.assert_array_equal(ordim.read_survey(tmp_path).data, answers)
    model = ordim.PCA().fit(answers)
    np.testing.assert_allclose(model.transform(tmp_path), model.transform(answers))


def test_long_ids_and_the_names_of_partitions_keep_their_digits(tmp_path):
    for site in ("007", "12"):
        (tmp_path / f"site={site}").mkdir()
        columns = {"id": pa.array([2**60 + 1, None]), "q1": [1, 2], "q2": [2, 3]}
        pq.write_table(pa.table(columns), tmp_path / f"site={site}" / "part.parquet")
    data = ordim.read_survey(tmp_path, items="q*").data
    assert data["id"][0] == 2**60 + 1 and data["site"].tolist() == ["007", "007", "12", "12"]
