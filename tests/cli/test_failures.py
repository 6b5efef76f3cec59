import os

import pytest
import typer

from btjax.cli.main import app
from tests.cli.process import finish, start
from tests.examples import run

COMMANDS = typer.main.get_command(app).commands


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize("place", ["plan_votes", "render_power"])
@pytest.mark.parametrize("kind", [IndexError, MemoryError, EOFError, OSError, SystemExit])
def test_an_unforeseen_error_is_status_three_and_a_few_lines(monkeypatch, place, kind):
    monkeypatch.setattr(f"btjax.cli.suggest.{place}", raising(kind("odd\x1b[2J" + "\n" * 9999)))
    result = run("power", "--responses", 4)
    assert (result.exit_code, result.stdout) == (3, "")
    assert ("out of memory" in result.stderr) == (kind is MemoryError)
    for part in (f"{kind.__name__}: 'odd\\x1b", "power_command, btjax/cli/suggest.py:", "jax 0."):
        assert part in result.stderr
    assert result.stderr.count("\n") <= 6
    assert len(result.stderr) < 1200


@pytest.mark.slow
def test_a_broken_installation_is_status_three():
    status, _, err = finish(start("demo", before="import sys; sys.modules['jax'] = None"))
    assert status == 3
    assert "ModuleNotFoundError" in err
    assert "Traceback" not in err


@pytest.mark.parametrize("args", [["--help"], ["audit", "--help"], ["power", "--responses", 4]])
def test_a_closed_pipe_is_not_status_one(monkeypatch, args):
    closed = raising(BrokenPipeError(32, "Broken pipe"))
    monkeypatch.setattr("typer.core.TyperGroup.format_help", closed)
    monkeypatch.setattr("typer.core.TyperCommand.format_help", closed)
    monkeypatch.setattr("typer.echo", closed)
    result = run(*args)
    assert (result.exit_code, result.stderr) == (3, "")


@pytest.mark.slow
@pytest.mark.parametrize(("stream", "flag"), [("stdout", "--version"), ("stderr", "--absent")])
def test_a_closed_pipe_ends_the_process_quietly(stream, flag):
    reader, writer = os.pipe()
    os.close(reader)
    status, out, err = finish(start(flag, **{stream: writer}))
    os.close(writer)
    assert status == 3
    assert not (out or err)  # noqa: PT018


@pytest.mark.slow
def test_output_that_a_full_disk_cuts_short_is_status_three(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    env = dict(PYTHONUNBUFFERED=1, PYTHONDONTWRITEBYTECODE=1)
    with (tmp_path / "out").open("w") as file:
        status, _, err = finish(start("--help", before=limit, stdout=file, env=env))
    assert (status, err) == (
        3,
        "Error: Cannot write: File too large. The output is not complete.\n",
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_no_option_drops_a_value(name):
    options = [x for x in COMMANDS[name].params if x.param_type_name == "option"]
    flags = [x.opts[0] for x in options if not (x.multiple or x.is_flag)]
    assert flags
    for flag in flags:
        result = run(name, flag, 1, f"{flag}=2")
        assert result.exit_code == 2
        assert f"{flag} was given 2 times" in result.stderr


def test_what_drops_nothing_may_be_repeated():
    repeats = "--json", "--json", "--where", "a=x", "--where", "a=y"
    result = run("audit", "absent.csv", *repeats, "--seed", 1, "--voter", "--seed")
    assert "There is no file" in result.stderr
