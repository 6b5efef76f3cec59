import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import btjax
from benchmarks.synthetic import as_table, complete, draw
from tests.examples import CYCLE, EVEN, counts, run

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


def test_the_page(visit, write, tmp_path):
    frame = counts(**{HOSTILE: CYCLE, "q10": EVEN, "q9": CYCLE[:2]}).replace("x", HOSTILE)
    assert (
        run("audit", write(frame.to_csv()), "--seed", 7, "--report", tmp_path / "r.html").exit_code
        == 0
    )
    page = visit(tmp_path / "r.html")

    def names():
        return page.locator(".prompts td:first-child").all_inner_texts()

    assert page.inner_text("body").startswith("Obstructed: no scalar reward")
    assert "seed 7, alpha 0.05, tolerance 0.2" in page.inner_text("footer")
    assert names() == [HOSTILE, "q10", "q9"]
    assert page.title() == "btjax audit of table.csv"
    assert page.evaluate("[...document.images].map(x => x.naturalWidth > 0)") == [True, True]
    page.get_by_role("button", name="prompt", exact=True).click()
    assert names() == [HOSTILE, "q9", "q10"]
    page.get_by_role("button", name="effect").click()
    assert names() == ["q10", HOSTILE, "q9"]
    page.fill("input", "UNIDENT")
    assert names() == ["q9"]


def test_groups(visit, tmp_path):
    frame = pd.concat([counts(q=CYCLE).assign(judge=HOSTILE), counts(q=EVEN).assign(judge="ok")])
    btjax.write_report(btjax.audit(frame, by="judge"), tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    assert page.inner_text("h1") == "Of 2 groups: 1 obstructed, 1 scalar."
    assert page.locator("h2").all_inner_texts()[0].startswith(f"{HOSTILE} is obstructed")
    assert page.locator(".prompts tbody tr").count() == 2


@pytest.mark.slow
def test_a_hundred_thousand_prompts_stay_under_five_megabytes(tmp_path):
    table = as_table(draw(np.random.default_rng(0), complete(3), 1, 100_000))
    table.counts[:, 0, :2] = 1, 0
    table.counts[:3, 0, :2] = (900, 1), (1, 900), (900, 1)
    table = replace(table, prompts=[f"{p} " + "<😀>" * 10 for p in table.prompts])
    btjax.write_report(btjax.audit(table), tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 5e6
    assert "worst of 100,000 prompts" in (tmp_path / "r.html").read_text()


def test_jupyter_shows_every_result_with_its_text_escaped():
    frame = counts(q=CYCLE).replace("x", "<b>").assign(judge="<b>")
    for result in (btjax.audit(frame), btjax.audit(frame, by="judge"), btjax.leaderboard(frame)):
        assert "&lt;b&gt;" in result._repr_html_()
        assert "<b>" not in result._repr_html_()
