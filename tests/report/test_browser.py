import base64
import re
from xml.etree import ElementTree

import pytest

import ordim
from tests.report.hostile import HOSTILE

# Whatever leaves its cell, its figure or the screen, is cut short, or is too small to read.
FIND_CLIPPED = """() => {
    const found = [], width = document.documentElement.clientWidth, range = document.createRange();
    document.querySelectorAll("details").forEach(each => each.open = true);
    const isOutside = (box, frame) => box.width && (box.left < frame.left - 1 || box.right > frame.right + 1);
    const main = document.querySelector("main").getBoundingClientRect();
    if (document.documentElement.scrollWidth > width) found.push("the page");
    for (const each of document.querySelectorAll("table, img, h1, h3, p, li"))
        if (isOutside(each.getBoundingClientRect(), main)) found.push(each.outerHTML.slice(0, 200));
    for (const cell of document.querySelectorAll("td, th")) {
        range.selectNodeContents(cell);
        if (isOutside(range.getBoundingClientRect(), cell.getBoundingClientRect()))
            found.push(cell.textContent);
        if (cell.matches("td.n") && cell.firstChild) {
            range.selectNodeContents(cell.firstChild);
            if (range.getClientRects().length > 1) found.push("broken: " + cell.textContent);
        }
    }
    for (const heading of document.querySelectorAll("thead th"))
        for (const word of heading.textContent.matchAll(/\\p{L}{2,12}(?= |$)/gu)) {
            range.setStart(heading.firstChild, word.index);
            range.setEnd(heading.firstChild, word.index + word[0].length);
            if (range.getClientRects().length > 1 && heading.textContent.length < 25) found.push(word[0]);
        }
    for (const image of [...document.images].filter(image => image.offsetWidth)) {
        const holder = document.body.appendChild(document.createElement("div"));
        const bytes = Uint8Array.from(atob(image.currentSrc.split(",")[1]), letter => letter.charCodeAt(0));
        holder.innerHTML = new TextDecoder().decode(bytes);
        const svg = holder.firstChild, frame = svg.getBoundingClientRect();
        const scale = image.getBoundingClientRect().width / svg.viewBox.baseVal.width;
        for (const text of svg.querySelectorAll("text")) {
            const box = text.getBoundingClientRect();
            const size = text.parentNode.getAttribute("font-size") * scale;
            const isOff = isOutside(box, frame) || box.top < frame.top - 1 || box.bottom > frame.bottom + 1;
            if (isOff || text.textContent.includes("…") || size < 6.5)
                found.push(`${image.alt}: ${text.textContent}`);
        }
        holder.remove();
    }
    return found;
}"""
FILES = {
    "semicolon_portuguese_cp1252.csv": "Qual o seu sexo?",
    "surveymonkey_starwars.csv": "Location (Census Region)",
    "spss_ess9_germany.sav": "gndr",
}
JOBS = {
    "compare": lambda survey, by: ordim.compare(survey, 3, methods="catpca,factor,item-drop,lca", by=by),
    "catpca": lambda survey, by: ordim.fit("catpca", survey, 3),
    "lca": lambda survey, by: ordim.fit("lca", survey, range(7, 9), covariates=[by], n_init=2),
    "lc-cluster": lambda survey, by: ordim.fit("lc-cluster", survey, 3, n_init=2),
    "scales": lambda survey, by: ordim.scales(survey, by=by),
    "segment": lambda survey, by: ordim.segment(survey, 6, profile=[by], typing=4),
    "shorten": lambda survey, by: ordim.shorten(survey, 8),
}


def assert_nothing_is_clipped(browser, report):
    for width, media in ((390, "screen"), (800, "screen"), (1280, "screen"), (703, "print")):
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.emulate_media(media=media)
        page.goto(report.as_uri())
        assert page.evaluate(FIND_CLIPPED) == [], (width, media)
        page.close()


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
    assert "6 items" in page.locator("header").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_labels_stay_text_in_figures_and_tables(report):
    images = re.findall(r"svg\+xml;base64,([^\"]+)", report.read_text(encoding="utf-8"))
    pictures = [ElementTree.fromstring(base64.b64decode(image)) for image in images]
    assert "$5-$10" in [text for picture in pictures for text in picture.itertext()]
    assert "$5-$10" in "".join(
        path.read_text(encoding="utf-8") for path in report.parent.glob("figures/*.svg")
    )
    assert not [node for picture in pictures for node in picture.iter() if node.tag.endswith("script")]
    for table in report.parent.rglob("*.csv"):
        assert not re.search(r'(^|,)"?=', table.read_text(encoding="utf-8-sig"), re.MULTILINE)


def test_no_id_and_no_free_text_is_passed_on(report):
    for file in (report, report.with_name("results.json")):
        assert not re.search("secret-|Something private", file.read_text(encoding="utf-8"))


def test_no_table_or_label_is_clipped(browser, report):
    assert_nothing_is_clipped(browser, report)


@pytest.mark.parametrize(
    ("name", "job"), [(name, job) for k, name in enumerate(FILES) for job in list(JOBS)[k :: len(FILES)]]
)
def test_nothing_is_clipped_in_the_report_of_a_real_file(browser, shared, name, job, tmp_path):
    report = JOBS[job](ordim.read_survey(shared / "surveys" / name), FILES[name]).write(
        tmp_path, figures="none"
    )
    assert_nothing_is_clipped(browser, report)
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto(report.as_uri())
    assert all(page.locator(part).first.bounding_box()["y"] < 300 for part in ("h1", ".verdict p", "img"))


def test_nothing_is_clipped_with_135_items(browser, shared, tmp_path):
    assert_nothing_is_clipped(
        browser, ordim.fit("pca", shared / "data" / "spi.csv", 27).write(tmp_path, figures="none")
    )


def test_the_check_sees_a_table_that_is_too_wide(browser, report):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto(report.as_uri())
    page.evaluate("document.querySelector('table').style.width = '500px'")
    assert page.evaluate(FIND_CLIPPED)
