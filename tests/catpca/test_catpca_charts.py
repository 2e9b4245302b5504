"""A multiple nominal item has centroids, and no loadings."""

import numpy as np
import pytest

import ordim
from ordim import CATPCA
from ordim.core.charts import Ellipses
from tests.simulated import likert


@pytest.fixture(scope="module")
def answers():
    ratings = likert(300, 6, 2)
    return ratings.assign(
        region=np.select([ratings["q1"] < 3, ratings["q2"] < 3], ["north", "south"], "west")
    )


def by_title(model, answers):
    return {chart.title: chart for chart in model.charts(answers)}


@pytest.mark.parametrize("rotation", ["none", "oblimin"])
@pytest.mark.parametrize("title", ["Loading plot", "Biplot"])
def test_a_multiple_nominal_item_is_drawn_as_labelled_centroids(answers, title, rotation):
    model = CATPCA(level={"region": "multiple_nominal"}, rotation=rotation).fit(answers)
    *_, arrows, dots = by_title(model, answers)[title].panels[0].layers
    assert (arrows.arrows, list(arrows.labels)) == (True, list(answers)[:6])
    assert (dots.arrows, dots.name, list(dots.labels)) == (False, "region", ["north", "south", "west"])
    means = [model.transform(answers)[answers["region"] == name].mean(axis=0) for name in dots.labels]
    np.testing.assert_allclose(np.column_stack([dots.x, dots.y]), means, atol=1e-9)


def test_on_a_line_the_centroids_have_their_own_panel(answers):
    model = CATPCA(1, level={"region": "multiple_nominal"}).fit(answers)
    loadings, centroids = by_title(model, answers)["Loading plot"].panels
    assert "region" not in loadings.rows
    np.testing.assert_allclose(centroids.estimates, model.quantifications_["region"].iloc[:, 0])


def test_no_table_or_interval_gives_an_unsigned_root_as_a_loading(answers):
    model = CATPCA(level={"region": "multiple_nominal"}, rotation="promax", n_bootstrap=20).fit(answers)
    tables, charts = model.summary(), by_title(model, answers)
    for title in ("Loadings", "Structure", "Intervals of the loadings"):
        assert set(tables[title].index.get_level_values("item")) == set(list(answers)[:6])
    assert "region" in tables["Variance by item"].index
    assert "region" not in charts["Loadings"].panels[0].rows
    ellipses = charts["Loading plot"].panels[0].layers[0]
    assert isinstance(ellipses, Ellipses)
    assert len(ellipses.centres) == 6


@pytest.mark.parametrize("n_components", [1, 2, 3])
def test_correspondence_analysis_has_variances_and_centroids_alone(answers, n_components):
    model = CATPCA(n_components, level="multiple_nominal", n_bootstrap=20).fit(answers)
    charts = by_title(model, answers)
    assert "Loadings" not in [*charts, *model.summary()]
    np.testing.assert_allclose(charts["Variance by item"].panels[0].values, model.variance_by_item_)
    layers = [layer for panel in charts["Loading plot"].panels for layer in getattr(panel, "layers", [])]
    assert not any(layer.arrows for layer in layers)
    assert ordim.draw(charts["Loading plot"]).axes
