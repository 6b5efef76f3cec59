from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"
FINDINGS = {
    "1_tour": "[1. 3. 1.] obstructed",
    "2_many_prompts": "together obstructed",
    "3_gradients": "A refit changes it by -0.0",
    "4_real_data": "within the tolerance",
    "5_reward_model": "cyclic head: loss 0.3",
    "6_llm_judge": "shown first",
}


def test_every_notebook_is_run():
    assert sorted(path.stem for path in FOLDER.glob("*.ipynb")) == list(FINDINGS)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[pytest.mark.real_data] * ("real" in x)) for x in FINDINGS]
)
def test_a_notebook_runs_and_finds_what_it_shows(request, monkeypatch, name):
    if "real" in name:
        monkeypatch.setenv("BTJAX_DATA", str(request.getfixturevalue("data")))
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", 4)

    def outputs():
        return str([cell.get("outputs") for cell in notebook.cells])

    assert FINDINGS[name] in outputs()
    NotebookClient(notebook, timeout=600, resources=dict(metadata=dict(path=FOLDER))).execute()
    assert FINDINGS[name] in outputs()
