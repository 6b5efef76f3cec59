import re
from pathlib import Path

import pytest
import typer

import btjax
from btjax.cli.main import app
from docs import build_api, examples

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]


def test_the_api_page_is_current_and_complete():
    assert build_api.build() == (ROOT / "docs" / "api.md").read_text("utf-8")
    names = " ".join(build_api.SECTIONS.values()).split()
    assert {x for x in names if "." not in x} == set(btjax.__all__)


@pytest.mark.slow
@pytest.mark.real_data
@pytest.mark.parametrize("page", examples.PAGES, ids=lambda page: page.stem)
def test_a_guide_shows_what_its_examples_print(page, data, monkeypatch):
    monkeypatch.setenv("BTJAX_DATA", str(data))
    assert examples.rerun(page.read_text("utf-8")) == page.read_text("utf-8")


def test_the_readme_shows_what_its_commands_print():
    text = (ROOT / "README.md").read_text("utf-8")
    assert "$ btjax demo" in text
    assert examples.rerun(text) == text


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
