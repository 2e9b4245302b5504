import io

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import ordim
from ordim.core.charts import Bars, Chart, Intervals, Line, Plane, Points, Stacks
from tests.plot.gallery import awkward, gallery, wordings
from tests.simulated import likert

pytestmark = pytest.mark.filterwarnings(
    "error", "ignore::ordim.OrdimWarning", "ignore:constrained_layout not applied"
)
CHARTS = gallery() | awkward()


def drawn(*panels):
    ax = Figure().subplots()
    assert ordim.draw(Chart("Title", "Caption", panels), ax=ax) is ax.figure
    return ax


@pytest.mark.parametrize("title", CHARTS)
def test_every_chart_is_drawn(title):
    ordim.draw(CHARTS[title], labels=wordings()).savefig(io.BytesIO(), format="png", dpi=20)


def test_lines_and_points_lie_in_data_coordinates():
    x, y = np.array([10.0, 20, 40]), np.array([0.3, 0.1, 0.2])
    ax = drawn(Plane([Line(x, y), Points(x, 2 * y, labels=["a", "b", "c"])], "Age", "Share"))
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), np.column_stack([x, y]))
    np.testing.assert_array_equal(ax.collections[0].get_offsets(), np.column_stack([x, 2 * y]))
    places = {text.get_text(): text.xy for text in ax.texts}
    np.testing.assert_allclose([places[name] for name in "abc"], np.column_stack([x, 2 * y]))
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.axison) == ("Age", "Share", True)
    assert 0 < ax.get_xlim()[0] < 10 and 40 < ax.get_xlim()[1] < 50


def test_bars_and_intervals_lie_in_data_coordinates():
    values = np.array([0.7, -0.4])
    assert [bar.get_width() for bar in drawn(Bars(values, ["a", "b"])).patches] == [0.7, -0.4]
    stacked = drawn(Stacks(np.array([[0.2, 0.2, 0.6]]), ["a"], ["x", "y", "z"], diverging=True))
    np.testing.assert_allclose([bar.get_x() for bar in stacked.patches], [-0.3, -0.1, 0.1])
    spans, dots = drawn(Intervals(values, values - 1, values + 1, ["a", "b"])).collections
    np.testing.assert_allclose(spans.get_segments()[1], [[-1.4, 1], [0.6, 1]])
    np.testing.assert_array_equal(dots.get_offsets(), [[0.7, 0], [-0.4, 1]])


def test_several_panels_take_as_many_axes_or_share_one():
    chart = Chart("Title", "", [Plane([Line(np.arange(2.0), np.full(2, k))]) for k in range(3)])
    axes = Figure().subplots(1, 3)
    ordim.draw(chart, axes)
    assert [ax.lines[0].get_ydata()[0] for ax in axes] == [0, 1, 2]
    left, right = Figure().subplots(1, 2)
    figure = ordim.draw(chart, left)
    assert not right.lines and sum(len(ax.lines) for ax in figure.axes) == 3
    assert all(ax.get_position().x1 < right.get_position().x0 for ax in figure.axes if ax is not right)
    with pytest.raises(ordim.InputError, match="3 panels"):
        ordim.draw(chart, axes[:2])
    with pytest.raises(ordim.InputError, match="`labels`"):
        ordim.draw(chart, {"q1": "A question"})


def test_the_users_style_holds_and_labels_stay_text():
    with matplotlib.rc_context({"axes.facecolor": "yellow"}):
        figure = ordim.draw(CHARTS["Hostile"])
    assert figure.axes[0].get_facecolor() == (1, 1, 0, 1)
    prices = [text for text in figure.findobj(Text) if "$5-$10" in text.get_text()]
    assert prices and not any(text.get_parse_math() for text in prices)


def test_charts_are_found_by_name_and_carry_their_questions():
    survey = ordim.read_survey(likert(100, 6, 2))
    text = survey.codebook.to_text().replace('name = "q1"', 'name = "q1"\nlabel = "I trust the police"')
    survey = ordim.read_survey(survey.data, codebook=survey.codebook.from_text(text))
    for charts in (ordim.PCA().fit(survey).charts(), ordim.fit("pca", survey, 2).charts()):
        assert charts["scree plot"] is charts["Scree plot"] and "Loadings" in charts and "Map" not in charts
        assert charts[0] is charts[charts.keys()[0]]
        rows = ordim.draw(charts["Loadings"]).axes[0].get_yticklabels()
        assert "I trust the police" in [text.get_text() for text in rows]
        with pytest.raises(KeyError, match="'Scree plot'"):
            charts["Map"]


def test_the_key_beside_a_panel_has_its_colours_where_the_scales_differ():
    panels = [
        Stacks(np.full((1, n), 1 / n), [f"of {n}"], list("1234567")[:n], diverging=True) for n in (5, 7)
    ]
    for panel, ax in zip(panels, ordim.draw(Chart("Title", "", panels)).axes, strict=True):
        key = ax.get_legend()
        assert [text.get_text() for text in key.get_texts()] == panel.parts
        assert [each.get_facecolor() for each in key.legend_handles] == [
            bar.get_facecolor() for bar in ax.patches
        ]


def test_groups_on_one_scale_share_a_key_and_name_their_question_once():
    shares = np.array([[0.4, 0.6]])
    panels = [Stacks(shares, ["a"], ["no", "yes"], group, stem="Do you?") for group in ("Men", "Women")]
    figure = ordim.draw(Chart("Title", "", panels))
    assert [ax.get_title() for ax in figure.axes] == ["Do you?\nMen", "Women"]
    assert sum(ax.get_legend() is not None for ax in figure.axes) == 1
