import base64
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

import ordim
from tests.simulated import likert

playwright = pytest.importorskip("playwright.sync_api")

HOSTILE = [
    "<script>document.title = 'ran'</script>",
    '"><img src="picture.png" onerror="document.title = \'ran\'">',
    "=1+1",
    "$5-$10",
    "{{ 7 * 7 }} &amp; </svg></style>",
    "x" * 300,
]
ANSWERS = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module", params=["compare", "fit", "shorten", "segment"])
def report(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    frame = likert(80, 6, factors=2).map(lambda code: ANSWERS[int(code) - 1]).set_axis(HOSTILE, axis=1)
    frame.insert(0, "id", [f"secret-{k}" for k in range(80)])
    frame["comments"] = [f"Something private, number {k}, that I would not pass on." for k in range(80)]
    frame["group"] = np.tile(HOSTILE[:2], 40)
    frame.to_csv(folder / "<b>survey.csv", index=False)
    codebook = ordim.read_survey(folder / "<b>survey.csv").codebook
    frame.iloc[0, 1] = "Something private"
    frame.to_csv(folder / "<b>survey.csv", index=False)
    survey = ordim.read_survey(folder / "<b>survey.csv", codebook=codebook)
    jobs = {
        "compare": lambda: ordim.compare(
            survey, range(1, 3), methods="catpca,proxscal,item-drop,lca", by="group", where="id != secret-3"
        ),
        "fit": lambda: ordim.fit("catpca", survey, 2, by="group"),
        "segment": lambda: ordim.segment(
            survey, 2, profile="group", names=HOSTILE[:2], typing=3, color="group"
        ),
        "shorten": lambda: ordim.shorten(survey, 3),
    }
    return jobs[request.param]().write(folder / "out")


def test_no_script_runs_and_nothing_is_fetched(browser, report):
    # Without the page's own security policy, the escaping alone has to hold.
    page = browser.new_context(bypass_csp=True, offline=True).new_page()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    assert page.title().endswith("<b>survey.csv")
    assert page.locator("script, [onerror], b").count() == 0
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 100)")
    assert all(label in page.locator("main").text_content() for label in HOSTILE)


def test_it_reads_on_a_phone_without_javascript(browser, report):
    page = browser.new_context(java_script_enabled=False, viewport={"width": 360, "height": 700}).new_page()
    page.goto(report.as_uri())
    assert "to 6 items" in page.locator(".lead").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_labels_stay_text_in_figures_and_tables(report):
    images = re.findall(r"svg\+xml;base64,([^\"]+)", report.read_text(encoding="utf-8"))
    pictures = [ElementTree.fromstring(base64.b64decode(image)) for image in images]
    assert "$5-$10" in [text for picture in pictures for text in picture.itertext()]
    assert not [node for picture in pictures for node in picture.iter() if node.tag.endswith("script")]
    for table in report.parent.rglob("*.csv"):
        assert not re.search(r'(^|,)"?=', table.read_text(encoding="utf-8-sig"), re.MULTILINE)


def test_no_id_and_no_free_text_is_passed_on(report):
    for file in (report, report.with_name("results.json")):
        assert not re.search("secret-|Something private", file.read_text(encoding="utf-8"))
