"""The pages, as Chromium shows them."""

import itertools
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import btjax
from benchmarks.designs.electorates import tasteful
from benchmarks.designs.seasons import marking
from benchmarks.designs.synthetic import as_table, complete, draw
from btjax.report.leaderboard.words import versus
from btjax.report.text import short
from tests.examples import CYCLE, EVEN, counts, run

pytestmark = pytest.mark.slow
HOSTILE = "</script><img src=x onerror=document.title='run'>&$"


@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if path is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        quiet = "--disable-background-networking", "--disable-component-update", "--disable-quic"
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture
def visit(browser):
    """Opens a file offline, and checks afterwards that it raised and requested nothing."""
    page, faults = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", faults.append)
    page.on("request", lambda x: x.url.startswith(("file:", "data:")) or faults.append(x.url))
    yield lambda path: (page.goto(path.as_uri()), page)[1]
    assert faults == []


def fits_a_phone_and_paper(page):
    """On a phone a table may scroll, and on paper nothing can."""
    widths = "[document.documentElement.scrollWidth, innerWidth]"
    page.set_viewport_size(dict(width=360, height=700))
    phone = page.evaluate(widths)
    page.set_viewport_size(dict(width=700, height=1000))
    page.emulate_media(media="print")
    return phone[0] <= phone[1] and page.evaluate(widths)[0] <= 700


def test_the_page(visit, write, tmp_path):
    frame = counts(**{HOSTILE: CYCLE, "q10": EVEN, "q9": CYCLE[:2]}).replace("x", HOSTILE)
    assert (
        run("audit", write(frame.to_csv()), "--seed", 7, "--report", tmp_path / "r.html").exit_code
        == 0
    )
    page = visit(tmp_path / "r.html")

    def names():
        return page.locator(".prompts td:first-child").all_inner_texts()

    assert page.inner_text(".verdict").startswith("No (obstructed).")
    assert page.inner_text("pre") == "btjax audit table.csv --seed 7 --output prompts.csv"
    assert "seed 7, alpha 0.05, tolerance 0.2" in page.inner_text("footer")
    assert names() == [HOSTILE, "q10", "q9"]
    assert page.title() == "btjax audit of table.csv"
    assert page.evaluate("[...document.images].map(x => x.naturalWidth > 0)") == [True] * 3
    page.get_by_role("button", name="prompt", exact=True).click()
    assert names() == [HOSTILE, "q9", "q10"]
    page.get_by_role("button", name="size").click()
    assert names() == ["q10", HOSTILE, "q9"]
    page.fill("input", "UNIDENT")
    assert names() == ["q9"]
    assert fits_a_phone_and_paper(page)


def test_groups(visit, tmp_path):
    frame = pd.concat([counts(q=CYCLE).assign(judge=HOSTILE), counts(q=EVEN).assign(judge="ok")])
    btjax.write_report(btjax.audit(frame, by="judge"), tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    assert "Yes for ok (scalar)" in page.inner_text(".verdict")
    assert page.locator("h2.group").all_inner_texts() == [HOSTILE, "ok"]
    assert "'judge=ok'" in page.locator("pre").last.inner_text()
    assert page.locator(".prompts tbody tr").count() == 2


def test_voters_and_rounds_are_on_the_page(visit, tmp_path):
    frame = tasteful(rng := np.random.default_rng(0), 2, 3, 12, 1.0).frame(rng)
    frame = frame.assign(batch=frame.voter // 4, voter=HOSTILE + frame.voter.astype(str))
    btjax.write_report(result := btjax.audit(frame, round="batch"), tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    names = page.locator(".voters td:first-child").all_inner_texts()
    assert names == [x.name for x in result.voters[:10]]
    assert page.get_by_alt_text("after each round").count() == 1
    assert all(x in page.inner_text("main") for x in result.summary.warnings)


@pytest.mark.parametrize("tie_model", ["half", "rao-kupper"])
def test_a_leaderboards_page_answers_as_python_does(visit, tmp_path, tie_model):
    rows = [(HOSTILE, "y", 60, 40, 9), ("y", "z", 25, 15, 3), ("champion", "y", 30, 0, 0)]
    rows += [("new", "z", 1, 0, 0), ("p", "q", 2, 1, 0), ("idle", "p", 0, 0, 0)]
    board = btjax.leaderboard(counts(q=rows), tie_model=tie_model)
    btjax.write_report(board, tmp_path / "r.html")
    page, names = visit(tmp_path / "r.html"), [x.name for x in board.items]
    assert page.locator(".items td.name").all_inner_texts() == names
    assert page.title() == "btjax leaderboard of a data frame"
    ask = """(pairs) => pairs.map((pair) => {
        const inputs = document.querySelectorAll(".versus input");
        pair.forEach((name, i) => (inputs[i].value = name));
        inputs[0].dispatchEvent(new Event("input"));
        return document.querySelector(".versus output").textContent;
    })"""
    asked = [list(x) for x in itertools.permutations(names, 2)]
    expected = [
        versus(board, board.versus(*x))[1][0].replace(short(HOSTILE), HOSTILE) for x in asked
    ]
    assert page.evaluate(ask, asked) == expected
    assert fits_a_phone_and_paper(page)


def test_a_leaderboards_page_works_by_keyboard_and_prints_whole(visit, tmp_path):
    board = btjax.leaderboard(marking(np.random.default_rng(0), 100, 12, 1, adaptive=True)[0])
    btjax.write_report(board, tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    rows = page.locator(".items td.name")
    assert (
        page.inner_text(".versus output")
        == versus(board, board.versus(*rows.all_inner_texts()[:2]))[1][0]
    )
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert rows.count() == 100
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert rows.count() == 25
    for key in "Tab", "7", "Tab", "Tab", "Tab", "Enter":
        page.keyboard.press(key)
    assert rows.all_inner_texts() == [str(i) for i in range(100) if "7" in str(i)]


def test_a_hundred_thousand_prompts_stay_under_five_megabytes(visit, tmp_path):
    table = as_table(draw(np.random.default_rng(0), complete(3), 1, 100_000))
    table.counts[:, 0, :2] = 1, 0
    table.counts[:3, 0, :2] = (900, 1), (1, 900), (900, 1)
    table = replace(table, prompts=[f"{p} " + "<😀>" * 10 for p in table.prompts])
    btjax.write_report(btjax.audit(table), tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 5e6
    page = visit(tmp_path / "r.html")
    assert "worst of 100,000 prompts" in page.inner_text("main")
    assert page.locator("tbody tr").count() == 15


def test_two_thousand_items_stay_under_five_megabytes(visit, tmp_path):
    board = btjax.leaderboard(marking(np.random.default_rng(0), 2000, 20, 0.5)[0])
    btjax.write_report(board, tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 5e6
    page, names = visit(tmp_path / "r.html"), [board.items[i].name for i in (900, 1700)]
    for field, name in zip(page.locator(".versus input").all(), names, strict=True):
        field.fill(name)
    shown = [int(x) for x in re.findall(r"(\d+)%", page.inner_text(".versus output"))]
    found = board.versus(*names)
    assert shown == pytest.approx(
        100 * np.array([found.probability, 0.95, found.lower, found.upper]), abs=0.7
    )
