"""The manual's examples run, and its links and reference pages hold."""

import re
import shlex

import pytest
from typer.main import get_command

import ordim
from docs import generate
from ordim.cli.main import app

ROOT = generate.DOCS.parent
INDEX = generate.DOCS / "README.md"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *generate.pages()]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def read(page):
    return page.read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"^```.*?^```", "", read(page), flags=re.MULTILINE | re.DOTALL)


def links(page):
    """The file and the anchor of each link within the project."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / target).resolve() if target else page, anchor) for target, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def examples(page):
    """The Python blocks and the ordim commands of a page, in order."""
    for language, block in re.findall(r"^```(python|sh)\n(.*?)^```", read(page), re.MULTILINE | re.DOTALL):
        if language == "python":
            yield block
        else:
            lines = block.replace("\\\n", " ").splitlines()
            yield from (shlex.split(line, comments=True) for line in lines if line.startswith("ordim "))


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


def flags_of_the_commands():
    commands = dict(get_command(app).commands)
    commands |= commands.pop("fit").commands
    return {
        flag for each in commands.values() for one in each.params for flag in flags_in(" ".join(one.opts))
    }


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=name_of)
def test_the_examples_run(page, command):
    names = {}
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), names)
        else:
            run = command(*example[1:])
            assert run.status == 0, f"{shlex.join(example)}\n{run.err}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    assert [
        (linked, anchor)
        for linked, anchor in links(page)
        if not linked.exists() or (anchor and anchor not in anchors(linked))
    ] == []


def test_the_readme_lists_the_leading_pages_and_the_index_lists_all():
    leading = set(generate.DOCS.glob("*.md"))
    assert leading - {linked for linked, _ in links(ROOT / "README.md")} == set()
    assert set(generate.pages()) - {linked for linked, _ in links(INDEX)} == {INDEX}


def test_the_generated_tables_are_up_to_date():
    stale = [name_of(page) for page in generate.pages() if generate.filled(read(page)) != read(page)]
    assert stale == [], "Run python docs/generate.py"


def test_the_generated_tables_have_every_flag_and_no_other():
    tables = [block[0] for page in generate.pages() for block in generate.BLOCK.finditer(read(page))]
    first_cells = re.findall(r"^\| (`.*?) \| ", "\n".join(tables), re.MULTILINE)
    assert flags_in(" ".join(first_cells)) == flags_of_the_commands()


def test_no_page_names_a_flag_that_is_gone():
    known = flags_of_the_commands()
    known |= {f"--no-{flag[2:]}" for flag in known} | {"--help", "--version"}
    known |= {"--python", "--from", "--host", "--shrink"}  # Of uvx, Dask and the architecture page's example.
    assert {name_of(page): gone for page in generate.pages() if (gone := flags_in(read(page)) - known)} == {}


def test_every_public_name_loads_and_is_in_the_reference():
    reference = read(generate.DOCS / "reference" / "api.md")
    assert [
        name for name in ordim.__all__ if getattr(ordim, name) is None or f"`{name}" not in reference
    ] == []
