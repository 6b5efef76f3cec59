import runpy
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

import btjax

FOLDER = Path(__file__).parents[1] / "notebooks"
FINDINGS = {
    "1_tour": "[1. 3. 1.] obstructed",
    "2_many_prompts": "together obstructed",
    "3_gradients": "A refit changes it by -0.0",
    "4_real_data": "the misfit is harmless",
    "5_reward_model": "cyclic head: loss 0.3",
    "6_llm_judge": "shown first",
    "7_live_judge": "steady layout",
}
MARKS = {"4_real_data": ["real_data"], "7_live_judge": ["real_data", "torch"]}
SMALL = "google/flan-t5-small"


def test_every_notebook_is_run():
    assert sorted(path.stem for path in FOLDER.glob("*.ipynb")) == list(FINDINGS)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [pytest.param(x, marks=[getattr(pytest.mark, y) for y in MARKS.get(x, ())]) for x in FINDINGS],
)
def test_a_notebook_runs_and_finds_what_it_shows(request, monkeypatch, name):
    if "live" in name:
        pytest.importorskip("transformers")
        monkeypatch.setenv("JUDGE", SMALL)
    if name in MARKS:
        monkeypatch.setenv("BTJAX_DATA", str(request.getfixturevalue("data")))
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", 4)

    def outputs():
        return str([cell.get("outputs") for cell in notebook.cells])

    assert FINDINGS[name] in outputs()
    NotebookClient(notebook, timeout=600, resources=dict(metadata=dict(path=FOLDER))).execute()
    assert FINDINGS[name] in outputs()


@pytest.mark.slow
@pytest.mark.torch
def test_a_real_model_is_probed_once_for_each_question(tmp_path):
    pytest.importorskip("transformers")
    judge = runpy.run_path(str(FOLDER / "judge" / "flan.py"))["load"](SMALL)
    responses = pd.read_csv(FOLDER / "judge" / "prompts.csv", index_col="prompt")[:3].T.to_dict()
    found = btjax.probe(judge, responses, budget=1000, log=tmp_path / "log.csv")
    assert (found.settings.layout, found.summary.testable) == ("steady", 3)
    assert found.summary.votes <= 3 * 12 + 24
    row = pd.read_csv(tmp_path / "log.csv").iloc[-1]
    (alone,) = judge([row.prompt], *([responses[row.prompt][x]] for x in (row.a, row.b)))
    assert alone == pytest.approx(row.steady_p_a, abs=1e-4)
