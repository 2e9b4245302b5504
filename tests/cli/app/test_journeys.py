"""Each job from upload to download in Chromium, against the command that its page shows."""

import json
import shlex
import zipfile
from pathlib import Path

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest

from ordim.cli.app.jobs import JOBS
from tests.cli.app.serving import AGREEMENT, BIRDS, worded
from tests.report.hostile import HOSTILE
from tests.simulated import likert

# What leaves the screen, text that is squeezed into a narrow column, and fields without a name.
FIND_FAULTS = """() => {
    document.querySelectorAll("details").forEach(each => each.open = true);
    const faulty = [...document.querySelectorAll("main :not(option, optgroup, svg *)")].filter(each => {
        const box = each.getBoundingClientRect();
        const isUnnamed = each.matches("input, select, textarea") && !each.labels.length && !each.ariaLabel;
        return box.right > innerWidth || (box.width < 60 && box.height > 120) || isUnnamed;
    });
    return faulty.map(each => each.outerHTML.slice(0, 200));
}"""


class User:
    """One tab. Files and downloads are in the working folder, where the shown command is run too."""

    def __init__(self, context, app, command):
        self.page, self.app, self.command = context.new_page(), app, command
        self.page.set_default_timeout(90_000)
        self.page.goto(app.address)

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).first.click()

    def go(self, name, role="button"):
        # Saving a change also counts as a navigation, but loads no page.
        with self.page.expect_event("load"):
            self.press(name, role)

    def text(self, selector="main"):
        return self.page.locator(selector).inner_text()

    def upload(self, frame=None, name="my survey.csv"):
        if frame is not None:
            frame.to_csv(name, index=False)
        self.page.goto(self.app.root)
        with self.page.expect_navigation():
            self.page.set_input_files("#survey", name)

    def row(self, item):
        return self.page.locator(".item").filter(has=self.page.get_by_text(item, exact=True))

    def settled(self):
        self.page.wait_for_selector("form#reading:not([aria-busy])")

    def order(self):
        self.settled()
        return [
            text.strip()
            for text in self.page.locator(".key").first.locator("span:has(svg)").all_inner_texts()
        ]

    def choose(self, job):
        self.go("Next: choose a job")
        self.go(job, "link")

    def run(self, button="Run"):
        self.go(button)
        self.page.wait_for_selector("text=Change the options")
        self.page.wait_for_load_state()

    def download(self, label):
        with self.page.expect_download() as started:
            self.page.get_by_role("link", name=label).first.click()
        started.value.save_as(started.value.suggested_filename)
        return Path(started.value.suggested_filename)

    def repeat(self):
        """Run the command that is shown, and give what it names as its output."""
        words = shlex.split(self.text("#command"))
        if "--codebook" in words:
            self.download(words[words.index("--codebook") + 1])
        done = self.command(*words[1:])
        assert (words[0], done.status) == ("ordim", 0), done.err
        return Path(words[words.index("-o") + 1])

    def checked(self):
        """The results, once every table and the report have proved to be the command's, byte for byte."""
        assert self.page.locator("main .problem").all_inner_texts() == []
        folder = self.repeat()
        with zipfile.ZipFile(self.download("Everything")) as archive:
            names = [name for name in archive.namelist() if name.endswith((".csv", ".html"))]
            assert sorted(names) == sorted(str(f) for f in folder.rglob("*") if f.suffix in (".csv", ".html"))
            assert [name for name in names if archive.read(name) != Path(name).read_bytes()] == []
            results = json.loads(archive.read(f"{folder}/results.json"))
        assert results["report"] == json.loads((folder / "results.json").read_text())["report"]
        finding = self.page.frame_locator("#report").locator("h1").inner_text()
        assert finding in [each.text for each in docx.Document(self.download("Report for Word")).paragraphs]
        assert openpyxl.load_workbook(self.download("Tables for Excel")).sheetnames
        return results


@pytest.fixture
def tab(browser, app, command):
    """Open a tab. None may fetch anything from elsewhere, or have an error in its script."""
    context, strays = browser.new_context(), []
    own = (app.root, app.root.replace("127.0.0.1", "localhost"))
    context.on("request", lambda r: r.url.startswith((*own, "data:")) or strays.append(r.url))
    context.on("weberror", lambda error: strays.append(str(error.error)))
    yield lambda: User(context, app, command)
    context.close()
    assert strays == []


@pytest.fixture
def user(tab):
    return tab()


def test_comparing_the_methods(user):
    user.upload(worded()[1])
    user.choose("Which method suits this survey?")
    user.run()
    results = user.checked()
    assert "--codebook" not in user.text("#command")
    assert (results["file"], len(results["table"]), results["n_components"]) == ("my survey.csv", 15, 2)
    assert "catpca_2" in pd.read_csv(user.download("Data with scores"))


def test_scales_are_found_and_then_named(user):
    codes, survey = worded(n_people=500)
    user.upload(survey)
    user.choose("Build scales")
    user.run()
    found = user.checked()
    user.page.get_by_text("Name the scales").click()
    for field, name in zip(user.page.locator("[name=name]").all(), ["Trust; and hope", "Calm"], strict=True):
        field.fill(name)
    user.page.reload()
    user.page.locator("[name=name]").last.fill("Age")
    user.go("Run again with these names")
    assert "has a column named 'Age'" in user.text("main .problem")
    user.page.locator("[name=name]").last.fill("Calm")
    user.run("Run again with these names")
    named = user.checked()
    assert named["scales"] == dict(zip(["Trust; and hope", "Calm"], found["scales"].values(), strict=True))
    assert named["confirmation"] == pytest.approx(found["confirmation"])
    data = pd.read_csv(user.download("Data with scores"))
    np.testing.assert_allclose(data["Calm"], codes[named["scales"]["Calm"]].mean(axis=1))


def test_segments_are_named_and_score_a_new_wave(user):
    user.upload(worded()[1])
    user.choose("Find segments")
    user.page.fill("#classes", "2")
    user.page.fill("#typing", "3")
    user.page.locator("[name=profile]").first.check()
    user.run()
    before = pd.read_csv(user.download("Data with scores"))
    user.page.get_by_text("Name the segments").click()
    for field, name in zip(user.page.locator("[name=name]").all(), ['-Keen, "very"', "Cool"], strict=True):
        field.fill(name)
    user.run("Run again with these names")
    assert user.checked()["names"] == ['-Keen, "very"', "Cool"]
    assert "--profile region" in user.text("#command")
    assert pd.read_csv(user.download("Data with scores"))["segment"].equals(before["segment"])
    assert openpyxl.load_workbook(user.download("Typing tool for Excel")).sheetnames

    model = user.download("Model")
    with pd.ExcelWriter("waves.xlsx") as book:
        worded()[1].to_excel(book, sheet_name="First", index=False)
        worded(n_people=90, seed=1)[1].to_excel(book, sheet_name="Second", index=False)
    user.go("Score a new wave with this model", "link")
    user.page.set_input_files("[name=wave-files]", "waves.xlsx")
    user.page.get_by_text("More options").click()
    user.page.select_option("#format", ".csv")
    user.go("Run")
    user.page.get_by_label("Sheet of waves.xlsx").select_option("Second")
    user.run()
    assert "Scored 90 of 90 rows." in user.text()
    scored = user.download("Data with scores").read_bytes()
    assert scored == user.repeat().read_bytes()

    user.go("Change the options", "link")
    user.page.set_input_files("[name=model-file]", model)
    user.run()
    assert user.download("Data with scores").read_bytes() == scored


def test_shortening_keeps_a_question_with_commas(user):
    question = "I am calm, kind, and fair"
    user.upload(worded()[1].rename(columns={"q7": question}))
    user.choose("Shorten the questionnaire")
    user.page.get_by_text("More options").click()
    user.page.get_by_role("group", name="Items that must stay").get_by_label(question).check()
    user.run()
    kept = user.checked()["kept"]
    assert (len(kept), question in kept) == (4, True)


def test_one_method_with_its_own_options_from_a_chosen_sheet(user):
    with pd.ExcelWriter("book.xlsx") as book:
        worded(n_people=300, seed=2)[1].to_excel(book, sheet_name="Pilot", index=False)
        worded()[1].to_excel(book, sheet_name="Main wave", index=False)
    user.upload(name="book.xlsx")
    assert user.page.get_by_label("Pilot").is_checked()
    user.page.get_by_label("Main wave").check()
    user.go("Read it")
    user.choose("One method in depth")
    user.page.select_option("#method", "catpca")
    user.page.wait_for_selector("#spline_degree", state="attached")
    user.page.get_by_text("More options").click()
    user.page.select_option("#rotation", "varimax")
    user.page.select_option("#merge_rare", "no")
    user.page.select_option("#by", label="age")
    user.page.fill("[name=by-cuts]", "50")
    user.page.reload()
    user.run()
    results = user.checked()
    assert (results["method"], results["n_rows"]) == ("catpca", 240)
    assert {"--by age:50", "--rotation varimax", "--no-merge-rare"} <= {
        f"--{option.strip()}" for option in user.text("#command").split("--")
    }
    assert "catpca_1" in pd.read_excel(user.download("Data with scores"), engine="openpyxl")


def test_a_corrected_reading_gives_the_numbers_of_the_true_codes(user):
    codes, survey = worded(BIRDS, 300)
    survey.loc[::9, "q1":"q8"] = "zebra"
    codes.loc[::9] = np.nan
    user.upload(survey)
    assert "The order of the answers is not certain" in user.text("#doubts")
    user.press("Mark as missing: zebra")
    for place, bird in enumerate(BIRDS):
        for _ in range(user.order().index(bird) - place):
            user.press(f"Move up: {bird}")
    user.press("Turn the order round")
    assert user.order() == BIRDS[::-1]
    user.press("Turn the order round")
    assert user.order() == BIRDS
    assert "not certain" in user.text("#doubts")
    user.press("This order is right")
    user.settled()
    assert user.text("#doubts") == ""
    user.row("q8").get_by_role("checkbox").first.uncheck()
    user.row("q3").get_by_label("Reverse").check()
    for item in ("q1", "q3", "q5"):
        user.row(item).get_by_label("Scale").fill("Odd")
    user.page.locator("[data-name-all]").first.press_sequentially("Even")
    user.page.select_option("#weight", label="weight")
    user.page.select_option("#subset", label="region")
    user.page.locator("#values").get_by_label("South, and islands").check()
    user.page.locator("#values").get_by_label("Côte d'Or").check()
    user.page.fill("#where", "age < 80")
    user.settled()
    kept = (survey["region"] != "North") & (survey["age"] < 80) & codes["q1"].notna()
    assert user.text("#summary") == f"7 items, {kept.sum()} respondents"

    user.page.reload()
    assert user.order() == BIRDS
    user.choose("Build scales")
    user.run()
    assert user.checked()["settings"]["weight"] == "weight"
    data = pd.read_csv(user.download("Data with scores"))
    np.testing.assert_allclose(data["Odd"], ((codes["q1"] + 6 - codes["q3"] + codes["q5"]) / 3).where(kept))

    for _ in range(3):
        user.page.go_back()
    assert user.text("#summary") == f"7 items, {kept.sum()} respondents"
    codebook = user.download("Download the codebook")
    user.upload(name="my survey.csv")
    with user.page.expect_navigation():
        user.page.set_input_files("#codebook", codebook)
    assert user.order() == BIRDS
    assert user.row("q3").get_by_label("Reverse").is_checked()
    assert user.row("q3").get_by_label("Scale").input_value() == "Odd"


def test_a_run_is_cancelled_and_the_app_goes_on(user, tab):
    user.upload(likert(20_000, 60, factors=4))
    user.choose("One method in depth")
    user.page.select_option("#method", "lca")
    user.page.fill("#classes", "2:20")
    user.page.get_by_text("More options").click()
    user.page.fill("#n_init", "1000")
    user.press("Run")
    user.page.wait_for_selector("progress[max]")

    other = tab()
    other.go("Open the example")
    other.choose("Show the answers")
    other.press("Run")
    other.page.wait_for_selector("text=It waits for an earlier run")
    # The server waits two seconds at most, and would then still show the progress.
    with user.page.expect_navigation() as shown:
        user.press("Cancel")
    assert "The run was cancelled" in shown.value.text()
    other.page.wait_for_selector("text=Report for Word")
    assert other.checked()["n_rows"] == 100


def test_two_tabs_keep_their_own_readings(user, tab):
    user.upload(worded()[1])
    other = tab()
    other.page.goto(user.page.url)
    user.row("q1").get_by_role("checkbox").first.uncheck()
    user.settled()
    other.row("q2").get_by_role("checkbox").first.uncheck()
    other.settled()
    user.page.reload()
    assert "an earlier reading" in user.text()
    for each, dropped in ((user, "q1"), (other, "q2")):
        each.choose("Show the answers")
        each.run()
        assert {f"q{k}" for k in range(1, 9)} - set(each.checked()["items"]) == {dropped}
    address = user.page.url
    other.go("ordim", "link")
    other.page.locator(f"a[href='/{address.removeprefix(user.app.root)}']").click()
    assert other.text("#command") == user.text("#command")


def test_a_damaged_file_and_a_failed_job_show_their_causes(user, shared):
    Path("cut.sav").write_bytes((shared / "surveys" / "spss_ess9_germany.sav").read_bytes()[:200_000])
    user.upload(name="cut.sav")
    assert user.text("main .problem").startswith("Cannot read cut.sav: ")
    user.upload(name=str(shared / "surveys" / "spss_ess9_germany.sav"))
    user.choose("One method in depth")
    user.page.fill("#dimensions", "40")
    user.run()
    assert "Too many dimensions: 40 for 21 items" in user.text("main .problem")
    user.go("Change the options", "link")
    assert user.page.input_value("#dimensions") == "40"
    user.page.fill("#dimensions", "2")
    user.run()
    assert user.download("Data with scores").read_bytes().startswith(b"$FL")


def test_hostile_labels_stay_text(browser, app, command):
    # Without the pages' own security policy, the escaping alone has to hold.
    context = browser.new_context(bypass_csp=True)
    user, name = User(context, app, command), "<img src=x onerror=\"document.title='ran'\">$(id).csv"
    survey = worded(HOSTILE[:5])[1].rename(
        columns=dict(zip([f"q{k}" for k in range(1, 7)], HOSTILE, strict=True))
    )
    survey["region"] = np.resize(HOSTILE[:2], len(survey))

    def assert_text(labels):
        assert user.page.locator("body script, img, [onerror]").count() == 0
        assert user.page.title().endswith(" · ordim")
        assert [text for text in labels if text not in user.page.locator("main").text_content()] == []
        assert user.page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    user.upload(survey, name)
    user.press(f"Move up: {user.order()[1]}")
    user.press("This order is right")
    user.page.locator("[data-name-all]").first.fill(HOSTILE[1])
    user.page.select_option("#subset", label="region")
    user.page.locator("[name=value]").first.check()
    user.settled()
    assert_text([name, *HOSTILE])
    user.page.reload()
    assert_text([name, *HOSTILE])
    user.choose("Build scales")
    assert_text([name, HOSTILE[1]])
    user.run()
    assert_text([name, HOSTILE[1]])
    assert list(user.checked()["scales"]) == [HOSTILE[1]]
    user.go("ordim", "link")
    assert_text([name])
    context.close()


def test_the_keyboard_alone_is_enough(user):
    keys = user.page.keyboard

    def reach(name):
        for _ in range(150):
            keys.press("Tab")
            if user.page.evaluate("(e => e.ariaLabel ?? e.innerText)(document.activeElement)") == name:
                return
        pytest.fail(f"Tab does not reach {name}")

    def open_page(name):
        reach(name)
        with user.page.expect_event("load"):
            keys.press("Enter")

    open_page("Open the example")
    reach("Change the order, or mark an answer as missing")
    keys.press("Enter")
    reach("Move down: 1")
    for expected in ("2134567", "2314567"):
        keys.press("Space")
        assert "".join(user.order()) == expected
    reach("Scale")
    keys.type("Mine")
    keys.press("Enter")
    assert "".join(user.order()) == "2314567"
    for name in ("Next: choose a job", "Show the answers", "Run"):
        open_page(name)
    user.page.wait_for_selector("text=Report for Word")
    reach("Report for Word")
    with user.page.expect_download() as started:
        keys.press("Enter")
    assert started.value.suggested_filename.endswith(".docx")


def test_dropped_files_are_stacked_under_their_own_names(user):
    files = {name: worded(seed=k)[1].to_csv(index=False) for k, name in enumerate(["east.csv", "west.csv"])}
    for name, text in files.items():
        Path(name).write_text(text, encoding="utf-8")
    with user.page.expect_navigation():
        user.page.evaluate(
            """files => {
                const dataTransfer = new DataTransfer();
                for (const [name, text] of Object.entries(files))
                    dataTransfer.items.add(new File([text], name));
                document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
            }""",
            files,
        )
    assert user.order() == AGREEMENT
    user.page.select_option("#subset", label="file")
    user.page.locator("#values").get_by_label("west").check()
    user.choose("Show the answers")
    user.run()
    results = user.checked()
    assert (results["file"], results["n_respondents"]) == ("east.csv and west.csv", 240)


@pytest.mark.parametrize("width", [400, 1280])
def test_every_form_fits_the_screen_and_names_its_fields(user, width):
    user.page.set_viewport_size({"width": width, "height": 800})
    user.upload(worded(BIRDS)[1])
    reading = user.page.url
    for address in (user.app.root, reading, f"{reading}jobs", *(f"{reading}jobs/{job}" for job in JOBS)):
        user.page.goto(address)
        assert user.page.evaluate(FIND_FAULTS) == [], address


def test_a_file_past_the_limit_is_not_sent(user):
    with Path("huge.csv").open("wb") as file:
        file.truncate(1_000_000_001)
    user.page.set_input_files("#survey", "huge.csv")
    assert "more than the limit of 1 GB" in user.text("#drop")


def test_a_browser_is_refused_without_the_key_and_from_another_site(browser, app, user):
    stranger = browser.new_page()
    assert stranger.goto(app.root).status == 403
    stranger.close()
    # The same server under its other name is another site to the browser, though it holds the cookie.
    elsewhere = app.root.replace("127.0.0.1", "localhost")
    page = user.page.context.new_page()
    form = f'<form method=post action="{app.root}example"><button>Post</button><a href="{app.root}">Link</a>'
    page.route(elsewhere, lambda route: route.fulfill(body=form, content_type="text/html"))
    for name in ("Post", "Link"):
        page.goto(elsewhere)
        with page.expect_navigation() as shown:
            page.get_by_text(name).click()
        assert (shown.value.status, "other sites" in shown.value.text()) == (403, True)
