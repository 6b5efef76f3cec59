"""The `btjax` command, and its demo."""

import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from btjax.cli.audit import audit_command
from btjax.cli.commands import Command, Group
from btjax.cli.console import show, working
from btjax.cli.leaderboard import leaderboard_command
from btjax.cli.options import AsJson, Overwrite, Target, option
from btjax.cli.probe import probe_command
from btjax.cli.suggest import power_command, suggest_command
from btjax.io.export.demo import write_demo
from btjax.report.audit.terminal import about_the_demo, render
from btjax.workflows.audit import audit

_PLAIN: dict = dict(rich_markup_mode=None, pretty_exceptions_enable=False)
app = typer.Typer(cls=Group, add_completion=False, no_args_is_help=True, **_PLAIN)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"btjax {version('btjax')}")
        raise typer.Exit


_SAVE = option("--save", "Keep the votes, as a CSV template.", "FILE")
_VERSION = typer.Option("--version", callback=_print_version, help="Print the version.")


@app.callback()
def main(_: Annotated[bool, _VERSION] = False) -> None:
    """Test whether one number per response explains pairwise preferences."""


app.command("audit", cls=Command)(audit_command)
app.command("leaderboard", cls=Command)(leaderboard_command)
app.command("suggest", cls=Command)(suggest_command)
app.command("probe", cls=Command)(probe_command)
app.command("power", cls=Command)(power_command)


@app.command(cls=Command)
def demo(
    save: Annotated[Target, _SAVE] = None, as_json: AsJson = False, overwrite: Overwrite = False
) -> None:
    """Audit a simulated set of votes that holds all four verdicts."""
    with working() as progress, tempfile.TemporaryDirectory() as folder:
        path = save or Path(folder, "demo.csv")
        write_demo(path, overwrite)
        result = audit(path, progress=progress)
    show(result, partial(render, demo=not save), "simulated demo", as_json)
    if as_json:
        typer.echo(about_the_demo(save), err=True)
