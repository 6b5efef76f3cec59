"""Runs a page's examples in order, in an empty folder, and puts what they print into its text."""

import contextlib
import doctest
import io
import os
import re
import shlex
import tempfile
from pathlib import Path
from typing import Any

from typer.testing import CliRunner

from btjax.cli.main import app

ROOT = Path(__file__).parents[1]
_BLOCK = re.compile(r"(?ms)^```(console|pycon|python(?=\n>>>))\n(.*?)^```")
# The API page is made from docstrings, whose examples are doctests.
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if page.name != "api.md" and _BLOCK.search(page.read_text("utf-8"))
]


def needs_data(text: str) -> bool:
    """Whether a page's examples read a public set."""
    return any(re.search(r"datasets\.|netflix\.soc", body) for _, body in _BLOCK.findall(text))


def rerun(text: str) -> str:
    """Blocks of `console` hold commands after `$`, and the others Python after `>>>`.

    They find a clone's `notebooks`, and `netflix.soc` if `BTJAX_DATA` holds it in `rankings`.
    """
    names: dict[str, Any] = {}

    def block(found: re.Match) -> str:
        kind, body = found.groups()
        return f"```{kind}\n{_commands(body) if kind == 'console' else _python(body, names)}```"

    netflix = Path(os.environ.get("BTJAX_DATA", ""), "rankings", "netflix.soc").absolute()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for path in ROOT / "notebooks", netflix:
            Path(path.name).symlink_to(path)
        return _BLOCK.sub(block, text)


def _commands(body: str) -> str:
    """`cat FILE` makes that file from the lines below it. Any other command is btjax's."""
    shown = ""
    for line, below in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", body):
        if line.startswith("cat "):
            Path(line.removeprefix("cat ")).write_text(below, "utf-8")
        else:
            below = _printed(line)
        shown += f"$ {line}\n{below}"
    return shown


def _printed(line: str) -> str:
    """A command may end in `| head -N` or `| tail -N`."""
    command, _, cut = line.partition(" | ")
    words = shlex.split(command)[1:]
    result = CliRunner().invoke(app, words, env=dict(COLUMNS="80"), catch_exceptions=False)
    if result.exit_code:
        raise RuntimeError(f"{line}: {result.output}")
    lines, number = result.stdout.splitlines(keepends=True), int(cut[6:] or 0)
    return "".join(lines[:number] if cut.startswith("head") else lines[-number:])


def _python(body: str, names: dict[str, Any]) -> str:
    printed = io.StringIO()
    for example in doctest.DocTestParser().get_examples(body):
        printed.write(">>> " + example.source.rstrip().replace("\n", "\n... ") + "\n")
        with contextlib.redirect_stdout(printed):
            exec(compile(example.source, "<example>", "single"), names)
    return printed.getvalue() + "\n" * body.endswith("\n\n")  # doctest needs that empty line.
