import numpy as np
import pandas as pd
import pytest
from scipy.spatial import procrustes
from scipy.spatial.distance import cdist, pdist, squareform

from ordim.core.errors import InputError, OrdimWarning
from ordim.mds.estimator import MDS
from ordim.mds.sweep import compare_dimensions
from ordim.store.model_file import load, save
from tests.mds.plain import plain_disparities, plain_stress

POINTS = np.random.default_rng(0).normal(size=(12, 2)) * [2, 1]
GIVEN = pdist(POINTS) * np.random.default_rng(1).uniform(0.8, 1.2, 66)
SQUARE = squareform(GIVEN)
NAMES = list("abcdefghijkl")
FRAME = pd.DataFrame(SQUARE, NAMES, NAMES)


def mds(**options):
    return MDS(**{"dissimilarity": "precomputed", "n_init": 3, **options})


@pytest.mark.parametrize(
    "form",
    [
        SQUARE,
        np.tril(SQUARE),
        np.triu(SQUARE),
        np.where(np.tri(12, k=-1), SQUARE, np.nan),
        FRAME[NAMES[::-1]],
        FRAME.reset_index(drop=True),
        FRAME.astype("Float64").mask(np.eye(12, dtype=bool)),
        [SQUARE],
        [list(row[:k]) for k, row in enumerate(SQUARE) if k],
        [list(row[k:]) for k, row in enumerate(SQUARE)],
    ],
)
def test_every_form_of_a_matrix_gives_one_map(form):
    model = mds().fit(form)
    np.testing.assert_array_equal(model.embedding_, mds().fit_transform(GIVEN))
    np.testing.assert_array_equal(model.transform(form), model.embedding_)
    assert model.notes_ == []


@pytest.mark.parametrize("level", ["ordinal", "ratio", "interval", "polynomial", "spline"])
@pytest.mark.parametrize("loss", ["stress", "sstress", "strain"])
def test_the_unit_and_the_order_of_the_objects_change_nothing(level, loss):
    model, other = (mds(level=level, loss=loss).fit(each) for each in (SQUARE, 100 * SQUARE[::-1, ::-1]))
    assert other.stress_ == pytest.approx(model.stress_, abs=1e-7)
    np.testing.assert_allclose(other.embedding_[::-1], model.embedding_, atol=1e-3)
    assert other.unit_ == pytest.approx(100 * model.unit_, rel=1e-4)


@pytest.mark.parametrize("loss", ["stress", "sstress"])
def test_the_levels_nest(loss):
    ratio, interval, polynomial, spline, secondary, primary = (
        mds(loss=loss, **scaling).fit(np.round(GIVEN**2)).stress_
        for scaling in [
            *({"level": level} for level in ("ratio", "interval", "polynomial", "spline")),
            {"ties": "secondary"},
            {},
        ]
    )
    assert ratio > interval > spline > secondary > primary
    assert interval > polynomial


def test_exact_distances_are_recovered_through_any_ascending_function():
    exact = mds(level="ratio").fit(pdist(POINTS))
    np.testing.assert_allclose(pdist(exact.embedding_) * exact.unit_, pdist(POINTS), atol=1e-6)
    points = np.random.default_rng(2).normal(size=(40, 2))
    warped = mds().fit(np.exp(pdist(points)))
    assert procrustes(points, warped.embedding_)[2] < 1e-3
    assert not warped.degenerate_


def test_every_fit_figure():
    model = mds().fit(FRAME)
    d = pdist(model.embedding_)
    h = plain_disparities(GIVEN, d)
    raw = np.sum((d - h) ** 2) / np.sum(d**2)
    expected = {
        "Stress-1": np.sqrt(raw),
        "Stress-2": np.sqrt(np.mean((d - h) ** 2) / d.var()),
        "S-stress": plain_stress(GIVEN, d, loss="sstress"),
        "Normalised raw stress": raw,
        "Dispersion accounted for": 1 - raw,
        "Tucker's congruence": d @ h / np.sqrt((d @ d) * (h @ h)),
        "RSQ": np.corrcoef(d, h)[0, 1] ** 2,
    }
    assert model.summary()["Fit"]["Value"].to_dict() == pytest.approx(expected)
    misfits = squareform((d - h) ** 2).sum(axis=1)
    np.testing.assert_allclose(
        model.summary()["Stress by object"].loc[NAMES, "% of stress"], 100 * misfits / misfits.sum()
    )


def test_the_best_of_many_starts_and_how_often_it_recurred():
    search = MDS(dissimilarity="precomputed").fit(GIVEN).summary()["Search"].iloc[0]
    assert search["Starts"] == 80
    assert 10 < search["Starts at the best"] < 80


def test_shaking_improves_on_the_best_start():
    given = pdist(np.random.default_rng(1).normal(size=(40, 6)))
    model = mds(n_components=1, level="ratio", n_init=6).fit(given)
    assert model.summary()["Search"]["Gain from shaking"].item() > 1e-3
    assert model.stress_ == pytest.approx(plain_stress(given, pdist(model.embedding_), "ratio"))


def test_similarities():
    with pytest.warns(OrdimWarning, match="the dissimilarity 20 − s"):
        model = mds(level="ratio", similarities=True).fit(20 - SQUARE)
    np.testing.assert_allclose(model.embedding_, mds(level="ratio").fit_transform(SQUARE), atol=1e-4)
    np.testing.assert_array_equal(model.transform(20 - SQUARE[3:5]), model.embedding_[3:5])


def test_an_asymmetric_matrix_is_averaged_and_the_widest_gap_named():
    lopsided = FRAME.copy()
    lopsided.loc["b", "e"], lopsided.loc["e", "b"] = 1.0, 3.0
    with pytest.warns(OrdimWarning, match="b to e is 1, and e to b is 3"):
        model = mds().fit(lopsided)
    np.testing.assert_array_equal(model.embedding_, mds().fit_transform((lopsided + lopsided.T) / 2))


@pytest.mark.parametrize("level", ["ordinal", "interval"])
def test_pair_weights_and_missing_cells(level):
    weights = np.random.default_rng(3).choice([0.0, 1, 4], 66, p=[0.1, 0.6, 0.3])
    holed = np.where(weights > 0, GIVEN, np.nan)
    model = mds(level=level).fit(
        FRAME, pair_weight=pd.DataFrame(squareform(weights), NAMES, NAMES).iloc[::-1, ::-1]
    )
    assert model.stress_ == pytest.approx(
        plain_stress(holed, pdist(model.embedding_), level, weights=weights)
    )
    np.testing.assert_array_equal(
        model.embedding_, mds(level=level).fit_transform(holed, pair_weight=weights)
    )


def test_a_weighted_object_is_a_repeated_one():
    twice = [*range(12), 0]
    repeated = mds(level="interval").fit(SQUARE[np.ix_(twice, twice)])
    weighted = mds(level="interval").fit(SQUARE, sample_weight=np.bincount(twice))
    np.testing.assert_array_equal(repeated.embedding_, weighted.embedding_[twice])
    assert repeated.charts()[0].panels[0].layers[0].labels[0] == "1 = 13"


@pytest.mark.parametrize("loss", ["stress", "sstress", "strain"])
def test_new_objects_are_placed_from_their_dissimilarities(loss):
    model = mds(level="ratio", loss=loss).fit(pd.DataFrame(squareform(pdist(POINTS)), NAMES, NAMES))
    rows = pd.DataFrame(cdist([[0.3, 0.2], [-9, 4], POINTS[7]], POINTS), columns=NAMES)
    placed = model.transform(rows[NAMES[::-1]])
    np.testing.assert_allclose(cdist(placed, model.embedding_) * model.unit_, rows, atol=1e-4)
    np.testing.assert_array_equal(placed[2], model.embedding_[7])


def test_a_start_is_matched_by_label_and_may_be_flat():
    best = mds().fit(FRAME)
    start = best.summary()["Coordinates"][::-1]
    assert mds(n_init="auto").fit(FRAME, init=start).n_iter_ <= 4
    flat = mds(n_init="auto").fit(FRAME, init=start * [1, 0])
    assert flat.embedding_[:, 1].std() > 0.1


def test_individual_differences_are_recovered(tmp_path):
    weights = np.array([[1.6, 0.3], [0.4, 1.5], [1, 1.2]])
    sources = {
        name: pdist(POINTS * np.sqrt(row)) * k
        for k, (name, row) in enumerate(zip("xyz", weights, strict=True), 1)
    }
    sources["y"][::9] = np.nan
    model = mds(level="ratio").fit(sources)
    assert model.stress_ < 1e-6
    np.testing.assert_allclose(np.abs(np.diag(np.corrcoef(model.embedding_.T, POINTS.T), 2)), 1, atol=1e-8)
    ratios = model.source_weights_.to_numpy() / weights
    np.testing.assert_allclose(ratios[:, 0] / ratios[:, 1], ratios[0, 0] / ratios[0, 1], rtol=1e-4)
    np.testing.assert_allclose(model.source_weights_.mean(), 1)

    save(model, tmp_path / "model.ordim")
    loaded = load(tmp_path / "model.ordim")
    np.testing.assert_array_equal(loaded.embedding_, model.embedding_)
    assert [chart.title for chart in loaded.charts(sources)] == ["Map", "Source weights", "Shepard diagram"]
    assert list(loaded.summary()["Sources"].index) == ["x", "y", "z"]
    with pytest.raises(InputError, match="takes no new objects"):
        loaded.transform(SQUARE[:2])


def test_classical_scaling_says_when_eigenvalues_run_out():
    with pytest.warns(OrdimWarning, match="Only 2 of the 3 eigenvalues are positive"):
        model = mds(n_components=3, loss="strain").fit(pdist(POINTS))
    np.testing.assert_allclose(model.embedding_[:, 2], 0, atol=1e-12)


def test_a_perfect_fit_of_very_few_objects_is_noted():
    with pytest.warns(OrdimWarning, match="hardly fixes a map"):
        mds(n_init=1).fit(SQUARE[:5, :5])


def test_a_range_of_dimensions():
    sweep = compare_dimensions(mds(level="interval"), FRAME, range(1, 6))
    assert list(sweep.models) == list(sweep.table.index) == [1, 2, 3, 4, 5]
    assert np.all(np.diff(sweep.table["Stress-1"]) < 1e-6)
    np.testing.assert_array_equal(sweep.models[2].embedding_, mds(level="interval").fit_transform(FRAME))
    np.testing.assert_array_equal(
        sweep.chart.panels[0].layers[0].y, [fit.stress_ for fit in sweep.models.values()]
    )


def test_a_range_says_to_which_map_a_note_belongs():
    with pytest.warns(OrdimWarning) as caught:
        compare_dimensions(mds(loss="strain", similarities=True), 20 - squareform(pdist(POINTS)), [2, 3])
    assert [str(each.message)[:24] for each in caught] == [
        "Each similarity s was tu",
        "In 3 dimensions: Only 2 ",
    ]


def with_cell(value, row="b", column="e"):
    frame = FRAME.copy()
    frame.loc[row, column] = frame.loc[column, row] = value
    return frame


@pytest.mark.parametrize(
    ("matrix", "fit_params", "message"),
    [
        (with_cell(-1.0), {}, "b to e is -1, but a dissimilarity cannot be negative"),
        (with_cell(1.0, "c", "c"), {}, "c to c is 1, .* set `similarities=True`"),
        (with_cell(np.inf), {}, "infinity"),
        (with_cell(np.nan, "d", slice(None)), {}, "links d to the other objects"),
        (FRAME.reset_index(), {}, "only numbers"),
        (FRAME.rename(index={"a": "b"}), {}, "More than one object is named b"),
        (FRAME.iloc[1:, :-1], {}, "different objects in its rows and columns: a and l"),
        (SQUARE[:5], {}, "must be square"),
        (GIVEN[:-1], {}, "65 entries"),
        (np.ones(10), {}, "have no order"),
        (np.full(10, np.nan), {}, "is blank"),
        ([1.0], {}, "Too few objects"),
        ([SQUARE, SQUARE[1:, 1:]], {}, "Source 2 does not have the same objects"),
        ({"x": GIVEN, "y": 0 * GIVEN}, {}, "No dissimilarity of source y is above 0"),
        (FRAME, {"pair_weight": -FRAME}, "weight of a to b is -"),
        (FRAME, {"pair_weight": np.ones(10)}, "`pair_weight` has shape"),
        (FRAME, {"sample_weight": np.arange(12)}, "weight of a is 0"),
        (FRAME, {"init": np.zeros((12, 3))}, "needs 12 rows and 2 columns"),
        (FRAME, {"init": np.ones((12, 2))}, "every object at one point"),
    ],
)
def test_refusals(matrix, fit_params, message):
    with pytest.raises(InputError, match=message):
        mds().fit(matrix, **fit_params)
