import ast
import importlib
import json
import re
import subprocess
import sys
import tomllib
from types import SimpleNamespace

import pytest

import btjax
from btjax.cli.console import show
from tests.cli.process import ROOT
from tests.examples import run

CYCLE = "left,right,l,r\nx,y,19,1\ny,z,18,2\nz,x,17,3\n"
FLAGS = "--a", "left", "--b", "right", "--counts", "l,r"


def test_the_demo_fits_one_screen_and_holds_every_verdict():
    result = run("demo")
    lines = result.stdout.splitlines()
    assert result.exit_code == 0
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    text = " ".join(result.stdout.split())
    assert all(re.search(rf"2 [a-z ]+ \({verdict.name}\)", text) for verdict in btjax.Verdict)
    assert "concise → detailed → friendly → concise" in text
    assert "simulated" in text


def test_the_demo_saves_a_template_and_overwrites_nothing(tmp_path):
    path = tmp_path / "template.csv"
    demo = run("demo", "--save", path, "--json")
    assert json.loads(demo.stdout) == json.loads(run("audit", path, "--json").stdout)
    assert "simulated" in demo.stderr
    path.write_text("mine")
    assert run("demo", "--save", path).exit_code == 2
    assert path.read_text() == "mine"


def test_json_is_strict_and_has_the_promised_fields(write):
    printed = run(
        "audit", write(CYCLE), *FLAGS, "--json", "--seed", 1, "--alpha", 0.01, "--tolerance", 0.5
    )
    result = json.loads(printed.stdout, parse_constant=pytest.fail)
    summary = "prompts votes ties skipped_rows verdict p_value effect effect_upper "
    summary += "verdicts position shared_cycles warnings"
    prompt = "prompt responses edges components cycles coverage verdict p_value "
    prompt += "q_value effect finite_mle rewards witness circulation"
    assert result["schema"] == 1
    assert result["summary"].keys() >= set(summary.split())
    assert result["prompts"][0].keys() >= set(prompt.split())
    assert result["prompts"][0]["witness"] == ["x", "y", "z"]
    assert result["settings"] == dict(
        seed=1,
        alpha=0.01,
        tolerance=0.5,
        independent=False,
        layout="custom",
        columns=dict(a=["left"], b=["right"], counts=["l", "r"]),
    )


def test_long_json_is_made_in_short_steps_that_a_signal_can_come_between(capsys, monkeypatch):
    rows = [{"é": i, "none": None} for i in range(5001)]
    whole = {"schema": 1, "groups": {'"g"': {"prompts": rows, "list": [], "object": {}}}}
    expected, dumps, steps = json.dumps(whole), json.dumps, []
    monkeypatch.setattr(json, "dumps", lambda x, **kw: steps.append(dumps(x, **kw)) or steps[-1])
    show(SimpleNamespace(to_dict=lambda: whole), None, "", as_json=True)
    assert capsys.readouterr().out == expected + "\n"
    assert max(map(len, steps)) < len(expected) / 4


@pytest.mark.parametrize(
    ("verdicts", "status"), [(["obstructed"], 1), (["scalar"], 0), (["scalar", "obstructed"], 1)]
)
def test_fail_on(write, verdicts, status):
    result = run("audit", write(CYCLE), *FLAGS, *(f"--fail-on={verdict}" for verdict in verdicts))
    assert result.exit_code == status
    assert "obstructed" in result.stdout


def test_bad_input_is_one_line_and_status_two(write):
    result = run("audit", write("a,b,winner\nx,y,draw\n"), "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.count("\n") == 1
    assert "'draw'" in result.stderr
    assert run("audit", write(CYCLE), "--fail-on", "cyclic").exit_code == 2


@pytest.mark.slow
def test_importing_loads_no_host_library_and_changes_no_setting():
    script = """
import signal, sys
handlers = [signal.getsignal(x) for x in (signal.SIGINT, signal.SIGTERM)]
import btjax
assert "jax" not in sys.modules
assert {*btjax.__all__, "plot", "datasets"} <= set(dir(btjax))
import jax
before = dict(jax.config.values)
for name in set(btjax.__all__) - {"write_report"}:
    getattr(btjax, name)
assert handlers == [signal.getsignal(x) for x in (signal.SIGINT, signal.SIGTERM)]
assert not jax.live_arrays()  # A first use inside `jit` would leave a tracer in a module.
hosts = "duckdb", "typer", "rich", "matplotlib", "jinja2", "pooch"
print([name for name in hosts if name in sys.modules])
print([name for name, value in before.items() if jax.config.values[name] != value])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n[]\n"


def test_the_installed_script_is_the_one_that_watches_for_signals():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert project["scripts"] == {"btjax": "btjax.__main__:main"}


def test_every_listed_name_is_loaded_from_its_module():
    stub = ast.parse((ROOT / "btjax/__init__.pyi").read_text("utf-8"))
    imports = [x for x in stub.body if isinstance(x, ast.ImportFrom) and x.module]
    # Type checkers take a stub's import as public only if it repeats the name after `as`.
    homes = {each.asname: x.module for x in imports for each in x.names}
    assert homes.keys() == set(btjax.__all__)
    for name, module in homes.items():
        assert getattr(btjax, name) is getattr(importlib.import_module(f"btjax.{module}"), name)
