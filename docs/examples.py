"""Runs a page's examples in order, in an empty folder, and puts what they print into its text."""

import contextlib
import doctest
import io
import re
import shlex
import tempfile
from pathlib import Path
from typing import Any

from typer.testing import CliRunner

from btjax.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs" / "guides").glob("*.md"))


def rerun(text: str) -> str:
    """Blocks of `console` hold commands after `$`, and those of `pycon` Python after `>>>`."""
    names: dict[str, Any] = {}

    def block(found: re.Match) -> str:
        kind, body = found.groups()
        return f"```{kind}\n{_commands(body) if kind == 'console' else _python(body, names)}```"

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("notebooks").symlink_to(ROOT / "notebooks")
        return re.sub(r"(?ms)^```(console|pycon)\n(.*?)^```", block, text)


def _commands(body: str) -> str:
    """A command may end in `| head -N` or `| tail -N`."""
    shown = []
    for line in re.findall(r"(?m)^\$ (.*)", body):
        command, _, cut = line.partition(" | ")
        words = shlex.split(command)[1:]
        result = CliRunner().invoke(app, words, env=dict(COLUMNS="80"), catch_exceptions=False)
        if result.exit_code:
            raise RuntimeError(f"{line}: {result.output}")
        lines, number = result.stdout.splitlines(), int(cut[6:] or 0)
        shown += [f"$ {line}", *(lines[:number] if cut.startswith("head") else lines[-number:])]
    return "\n".join(shown) + "\n"


def _python(body: str, names: dict[str, Any]) -> str:
    printed = io.StringIO()
    for example in doctest.DocTestParser().get_examples(body):
        printed.write(">>> " + example.source.rstrip().replace("\n", "\n... ") + "\n")
        with contextlib.redirect_stdout(printed):
            exec(compile(example.source, "<guide>", "single"), names)
    return printed.getvalue()
