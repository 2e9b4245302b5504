"""The manual's examples run, and its links and reference pages hold."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

import ordim
from ordim.cli.main import app

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def read(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    """The Python blocks and the ordim commands of a page, in order."""
    for language, block in re.findall(r"^```(python|sh)\n(.*?)^```", read(page), re.MULTILINE | re.DOTALL):
        if language == "python":
            yield block
        else:
            lines = block.replace("\\\n", " ").splitlines()
            yield from (shlex.split(line, comments=True) for line in lines if line.startswith("ordim "))


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_the_examples_run(page, command):
    names = {}
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), names)
        else:
            run = command(*example[1:])
            assert run.status == 0, f"{shlex.join(example)}\n{run.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(linked), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in read(PAGES[0])] == []


def test_every_public_name_loads_and_is_in_the_reference():
    reference = read(ROOT / "docs" / "api.md")
    assert [
        name for name in ordim.__all__ if getattr(ordim, name) is None or f"`{name}" not in reference
    ] == []


def test_every_shared_option_is_in_the_reference():
    reference, commands = read(ROOT / "docs" / "commands.md"), dict(get_command(app).commands)
    commands |= commands.pop("fit").commands
    flags = {
        flag
        for each in commands.values()
        for option in each.params
        for flag in option.opts
        if flag.startswith("--") and option.rich_help_panel != "Options of the method"
    }
    assert [flag for flag in sorted(flags) if flag not in reference] == []
