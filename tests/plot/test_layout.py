from dataclasses import replace

import numpy as np
import pytest

from ordim.core.charts import Bars, Chart, Ellipses, Heatmap, Intervals, Line, Plane, Points, Stacks
from ordim.plot import lettering
from ordim.plot.layout import lay_out
from ordim.plot.marks import Dots, Strokes, Texts, known_rows
from ordim.plot.rows import stack_edges
from ordim.plot.style import BLUE, MUTED, PAGE_WIDTH, PHONE_WIDTH, VERMILION, look
from tests.plot.gallery import AGREEMENT, arrows, awkward, gallery, names, wordings

CHARTS = gallery() | awkward()


def page_of(*panels, labels=None):
    return lay_out(Chart("Title", "Caption", panels, labels or {}))


def marks_of(page, kind, colour=None):
    return [mark for mark in page.marks if isinstance(mark, kind) and colour in (None, mark.colour)]


def texts_of(page):
    """Each text with its box: left, top, right and bottom."""
    for mark in marks_of(page, Texts):
        for (x, y), text in zip(mark.xy, mark.texts, strict=True):
            length = lettering.width(text, mark.size) * (lettering.BOLD_WIDENING if mark.bold else 1)
            before = {"start": 0, "middle": length / 2, "end": length}[mark.anchor]
            half = mark.size / 2
            level = (x - before, y - half, x - before + length, y + half)
            yield text, (x - half, y + before - length, x + half, y + before) if mark.angle else level


@pytest.mark.parametrize("labels", [None, wordings()], ids=["names", "wordings"])
@pytest.mark.parametrize("title", CHARTS)
@pytest.mark.parametrize("width", [PAGE_WIDTH, PHONE_WIDTH])
def test_everything_is_on_the_page_and_no_texts_overlap(title, labels, width):
    page = lay_out(replace(CHARTS[title], questions=labels or {}), width)
    assert page.width <= width * 1.05
    words, boxes = [], np.empty((0, 4))
    for text, box in texts_of(page):
        meets = (boxes[:, :2] < box[2:]).all(axis=1) & (boxes[:, 2:] > box[:2]).all(axis=1)
        assert not meets.any(), (text, words[meets.argmax()])
        words, boxes = [*words, text], np.vstack([boxes, box])
    places = np.vstack([boxes.reshape(-1, 2), *(mark.xy[known_rows(mark.xy)] for mark in page.marks)])
    assert np.all((places >= 0) & (places <= [page.width, page.height]))


@pytest.mark.parametrize("n", [25, 135, 500])
def test_every_arrow_is_labelled_beside_its_tip_or_at_a_leader(n):
    layer = arrows(n, np.random.default_rng(0))
    page = page_of(Plane([Points(layer.x, layer.y, labels=layer.labels)], is_map=True))
    (dots,), (leaders,) = marks_of(page, Dots), marks_of(page, Strokes, MUTED)
    touches = {tuple(start.round(6)): end for start, end, _ in leaders.xy.reshape(-1, 3, 2)}
    boxes = dict(texts_of(page))
    for name, point in zip(layer.labels, dots.xy, strict=True):
        near = touches.get(tuple(point.round(6)), point)
        assert np.hypot(*(near - np.clip(near, boxes[name][:2], boxes[name][2:]))) < 10


def test_dots_lie_at_their_ticks_and_a_map_has_equal_units():
    page = page_of(Plane([Points(np.array([10.0, 30, 10]), np.array([2.0, 2, 8]))], is_map=True))
    (dots,) = marks_of(page, Dots)
    ticks = {
        (mark.anchor, text): xy
        for mark in marks_of(page, Texts)
        for xy, text in zip(mark.xy, mark.texts, strict=True)
    }
    assert dots.xy[1, 0] == pytest.approx(ticks["middle", "30"][0])
    unit = (dots.xy[1, 0] - dots.xy[0, 0]) / 20
    assert dots.xy[0, 1] - dots.xy[2, 1] == pytest.approx(6 * unit)
    assert dots.xy[0, 1] - ticks["end", "6"][1] == pytest.approx(4 * unit)


def test_an_ellipse_is_the_set_that_its_shape_defines():
    shape = np.array([[4.0, 1.5], [1.5, 1.0]])
    corners = Points(np.array([1.0, 2]), np.array([3.0, 4]))
    page = page_of(Plane([Ellipses(np.array([[1.0, 3]]), shape[None]), corners]))
    (dots,), (rim,) = marks_of(page, Dots), marks_of(page, Strokes, BLUE)
    offsets = (rim.xy[:-1] - dots.xy[0]) / (dots.xy[1] - dots.xy[0])
    np.testing.assert_allclose(np.sum(offsets @ np.linalg.inv(shape) * offsets, axis=1), 1)


def test_weights_set_the_areas_of_dots():
    page = page_of(Plane([Points(np.arange(4.0), np.ones(4), weights=np.array([1.0, 1, 4, 0]))]))
    large, small = marks_of(page, Dots)
    assert (len(large.xy), len(small.xy), large.radius / small.radius) == (1, 2, 2)


def test_bars_are_as_long_as_their_shares():
    page = page_of(Stacks(np.array([[0.1, 0.3, 0.6]]), ["a"], ["x", "y", "z"]))
    lengths = np.array([np.ptp(bar.xy[:2, 0]) for bar in marks_of(page, Strokes)[:3]])
    np.testing.assert_allclose(lengths / lengths.sum(), [0.1, 0.3, 0.6], atol=0.003)


def test_heat_is_blue_above_zero_orange_below_and_absent_where_unknown():
    page = page_of(Heatmap(np.array([[0.8, np.nan, -0.8]]), ["a"], ["x", "y", "z"]))
    positive, negative = sorted(
        (cell for cell in marks_of(page, Strokes) if cell.width > 5), key=lambda cell: cell.xy[0, 0]
    )
    for cell, bluish in ((positive, True), (negative, False)):
        red, _, blue = bytes.fromhex(cell.colour[1:])
        assert (blue > red) == bluish
    assert {"0.80", "−0.80"} <= {text for text, _ in texts_of(page)}


def test_a_marked_interval_differs_in_colour_and_shape():
    values = np.array([1.0, 2.0])
    page = page_of(Intervals(values, values - 1, values + 1, ["a", "b"], [False, True]))
    (plain,), (marked,) = marks_of(page, Dots, BLUE), marks_of(page, Dots, VERMILION)
    assert plain.shape != marked.shape and np.all(marked.xy > plain.xy)


@pytest.mark.parametrize("marked", [True, False])
def test_fourteen_series_differ_even_without_colour(marked):
    looks = [look(k, marked) for k in range(14)]
    assert len({(each.colour, each.dash) for each in looks}) == 14
    assert len({(each.shape, each.dash) for each in looks}) == 14


def test_a_series_keeps_its_look_from_panel_to_panel():
    a, b = (Line(np.arange(2.0), np.arange(2.0), name, style="smooth") for name in ("a", "_b"))
    page = page_of(Plane([a, b]), Plane([b]))
    assert (len(marks_of(page, Strokes, BLUE)), len(marks_of(page, Strokes, VERMILION))) == (2, 3)
    assert "_b" in dict(texts_of(page))


@pytest.mark.parametrize("width", [PAGE_WIDTH, PHONE_WIDTH])
@pytest.mark.parametrize(
    "panel",
    [
        Heatmap(np.zeros((2, 1)), names(2), ["x"]),
        Heatmap(np.zeros((1, 2)), ["x"], names(2)),
        Bars(np.array([0.5, -0.2]), names(2)),
        Stacks(np.full((2, 2), 0.5), names(2), ["no", "yes"], diverging=True),
        Plane([Points(np.arange(2.0), np.arange(2.0), labels=names(2))], is_map=True),
        Plane([Line(np.arange(2.0), np.arange(2.0), "q1")], title="q2"),
    ],
)
def test_questions_are_given_in_full(panel, width):
    stem = "How much do you agree or disagree with each of these statements about your work: "
    questions = {"q1": stem + "pay", "q2": stem + "hours"}
    page = lay_out(Chart("Title", "Caption", [panel], questions), width)
    shown = " ".join(text for text, _ in texts_of(page))
    assert all(question in shown for question in questions.values())


def test_diverging_bars_meet_at_the_middle_of_the_scale():
    odd, even = np.array([[0.1, 0.4, 0.5], [0.6, 0.2, 0.2]]), np.array([[0.1, 0.2, 0.3, 0.4]])
    np.testing.assert_allclose(
        stack_edges(Stacks(odd, "ab", "xyz", diverging=True)),
        [[-0.3, -0.2, 0.2, 0.7], [-0.7, -0.1, 0.1, 0.3]],
    )
    np.testing.assert_allclose(
        stack_edges(Stacks(even, "a", "wxyz", diverging=True)), [[-0.3, -0.2, 0, 0.3, 0.7]], atol=1e-12
    )


def test_a_dimension_is_not_taken_for_an_item_that_is_named_by_a_number():
    page = page_of(Heatmap(np.zeros((1, 1)), ["1"], ["1"]), labels={"1": "Trusts the police"})
    assert "Trusts the police" not in dict(texts_of(page))


def test_small_panels_word_a_shared_scale_once_in_each_column():
    panel = Plane([Line(np.arange(5.0), np.arange(5.0))], ticks=AGREEMENT)
    assert [text for text, _ in texts_of(page_of(*[panel] * 12))].count("Strongly agree") == 4
