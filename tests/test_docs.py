import re
from pathlib import Path

import pytest
import typer

import btjax
from btjax.cli.main import app
from docs import build_api, build_outcomes, examples

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]


def test_the_api_page_is_current_and_complete():
    assert build_api.build() == (ROOT / "docs" / "api.md").read_text("utf-8")
    names = " ".join(build_api.SECTIONS.values()).split()
    assert {x for x in names if "." not in x} == set(btjax.__all__)


def test_the_table_of_outcomes_is_what_they_declare():
    assert build_outcomes.build() == (ROOT / "docs" / "outcomes.md").read_text("utf-8")


def case(page):
    marks = [] if page == ROOT / "README.md" else [pytest.mark.slow]
    if examples.needs_data(page.read_text("utf-8")):
        marks.append(pytest.mark.real_data)
    return pytest.param(page, marks=marks, id=page.relative_to(ROOT).as_posix())


@pytest.mark.parametrize("page", [case(page) for page in examples.PAGES])
def test_a_page_shows_what_its_examples_print(page, request, monkeypatch):
    text = page.read_text("utf-8")
    if examples.needs_data(text):
        monkeypatch.setenv("BTJAX_DATA", str(request.getfixturevalue("data")))
    assert examples.rerun(text) == text


def test_stale_output_is_replaced_and_files_are_kept():
    page = "```console\n$ cat n.txt\n7\n$ btjax power --responses 2 | head -1\n{}\n```\n"
    page += "```python\n>>> from pathlib import Path\n>>> Path('n.txt').read_text()\n{}\n\n```\n"
    fresh = "Votes     if all pairs are compared, and scores vary by about 1, no number of"
    assert examples.rerun(page.format("old\nlines", 0)) == page.format(fresh, r"'7\n'")


def test_no_report_is_shown_where_it_would_not_be_rerun():
    assert "$ btjax demo" in (ROOT / "README.md").read_text("utf-8")
    for page in PAGES:
        for block in re.findall(r"(?ms)^```text\n(.*?)^```", page.read_text("utf-8")):
            assert not re.search(r"(?m)^ *\w+ {3,}\w", block), page.name  # A label in a margin.


def test_every_option_is_in_the_manual():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    commands = typer.main.get_command(app).commands.values()
    flags = {
        flag for command in commands for x in command.params for flag in x.opts if flag[0] == "-"
    }
    assert flags - set(re.findall(r"--[a-z-]+", text)) == set()


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)


def test_links_to_sections_lead_somewhere():
    for page in PAGES:
        for target, section in re.findall(r"\]\(([^)#]*)#([^)]+)", page.read_text("utf-8")):
            text = (page.parent / target if target else page).read_text("utf-8")
            headings = (
                re.sub(r"[^\w -]", "", x.lower()) for x in re.findall(r"(?m)^#+ (.*)", text)
            )
            assert section in [x.replace(" ", "-") for x in headings], (page.name, section)
