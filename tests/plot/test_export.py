import base64
import io
import os
import shutil
import subprocess
import sys
import warnings
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageFilter

from ordim.core.charts import Chart, Plane, Points
from ordim.core.errors import OrdimWarning
from ordim.core.text import file_stem
from ordim.plot import fonts
from ordim.plot.export import Picture
from tests.plot.gallery import as_svg, awkward, gallery, wordings

# Some labels are Chinese, and the machine may have no font for them.
pytestmark = pytest.mark.filterwarnings("error", "ignore:No installed font")
CHARTS = gallery() | awkward()


def png_of(chart):
    return Picture(chart).files(["png"])["png"]


@pytest.mark.parametrize("title", CHARTS)
def test_an_svg_is_small_and_self_contained(title):
    svg = as_svg(CHARTS[title], wordings())
    root = ElementTree.fromstring(svg.encode())
    assert len(svg) < 120_000 and int(root.get("width")) <= 900
    tags = {element.tag.rpartition("}")[2] for element in root.iter()}
    assert tags <= {"svg", "title", "rect", "g", "text", "path", "marker", "circle", "image"}
    assert all(element.get("href", "data:").startswith("data:") for element in root.iter())
    assert not any("nan" in element.get("d", "") for element in root.iter())


def test_text_stays_text():
    shown = {
        "$5-$10",
        "<script>alert(1)</script>",
        "_first",
        "a [31m b\ufffd",
        "Příliš žluťoučký",
        "非常に満足",
    }
    assert shown <= set(ElementTree.fromstring(as_svg(CHARTS["Hostile"])).itertext())
    pdf = Picture(CHARTS["Hostile"]).files(["pdf"])["pdf"]
    if shutil.which("pdftotext"):
        text = subprocess.run(
            ["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True
        ).stdout.decode()
        assert "$5-$10" in text and "žluťoučký" in text


def test_another_process_writes_the_same_svg_without_loading_figures():
    program = (
        "import sys; from tests.plot.gallery import as_svg, gallery\n"
        "sys.stdout.buffer.write(''.join(map(as_svg, gallery().values())).encode())\n"
        "assert 'matplotlib.figure' not in sys.modules"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7", "PYTHONPATH": os.pathsep.join(sys.path)}
    written = subprocess.check_output([sys.executable, "-c", program], env=environment)
    assert written.decode() == "".join(map(as_svg, gallery().values()))


@pytest.mark.parametrize("title", awkward())
def test_awkward_charts_are_drawn_without_a_warning(title):
    assert png_of(CHARTS[title]).startswith(b"\x89PNG")


def test_letters_that_no_font_has_get_a_note_that_says_what_to_install(monkeypatch):
    monkeypatch.setattr(fonts, "_installed_fonts", list)
    monkeypatch.setattr(fonts, "_font_with", fonts._font_with.__wrapped__)
    points = [Points(np.arange(3.0), np.arange(3.0))]
    with pytest.warns(OrdimWarning, match="Install .* Noto Sans CJK"):
        png_of(Chart("Map", "", [Plane(points, "满意度", "y")]))
    with warnings.catch_warnings(action="error"):
        png_of(Chart("Map", "", [Plane(points, "Spokojenost s péčí", "Оценка")]))


def test_files_are_fit_for_print_and_ignore_the_users_settings():
    first = Picture(CHARTS["Hostile"]).files(["pdf", "png"])
    with matplotlib.rc_context({"text.usetex": True, "savefig.facecolor": "black", "font.size": 30}):
        settings = dict(matplotlib.rcParams.copy())
        assert Picture(CHARTS["Hostile"]).files(["pdf", "png"]) == first
        assert dict(matplotlib.rcParams.copy()) == settings
    assert b"/Type3" not in first["pdf"]
    with Image.open(io.BytesIO(first["png"])) as image:
        assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)


@pytest.mark.parametrize(
    ("title", "stem"),
    [
        ("Loadings: 1 & 2", "loadings-1-2"),
        ("../../x", "x"),
        ("?", "figure"),
        ("Věk", "věk"),
        ("a" * 300, "a" * 60),
    ],
)
def test_a_title_gives_a_safe_name(title, stem):
    assert file_stem(title) == stem


def colourfulness(png, size=None):
    """Where an image has colour, which leaves out the text, as fonts differ."""
    image = Image.open(io.BytesIO(png)).convert("RGB")
    pixels = np.asarray(image.resize(size or image.size).filter(ImageFilter.GaussianBlur(2)), dtype=float)
    return pixels[..., 2] - pixels[..., 0]


def test_a_browser_shows_what_matplotlib_draws():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    one_dot = Chart("Dot", "", [Plane([Points(np.ones(1), np.ones(1))])])
    with playwright.sync_playwright() as session:
        page = session.chromium.launch(executable_path=chromium, args=["--disable-lcd-text"]).new_page(
            offline=True
        )
        for chart in [
            one_dot,
            *(CHARTS[title] for title in ("Biplot", "Lines", "Correlations", "Intervals")),
        ]:
            page.set_content(
                f'<img src="data:image/svg+xml;base64,{base64.b64encode(as_svg(chart).encode()).decode()}">'
            )
            shown = colourfulness(page.locator("img").screenshot())
            drawn = colourfulness(png_of(chart), shown.shape[::-1])
            assert np.corrcoef(shown.ravel(), drawn.ravel())[0, 1] > 0.9, chart.title
