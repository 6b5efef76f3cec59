"""`btjax suggest` and `btjax power`."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from btjax.cli import options
from btjax.cli.console import Outputs, inputs, show, working
from btjax.cli.options import AsJson, Files, Overwrite, Round, Seed, Target, option, writes
from btjax.planning.next_pairs import Goal
from btjax.report.suggestions import render_power, render_suggestions
from btjax.report.text import printable, title_of
from btjax.results.forms import plain
from btjax.workflows.suggest import plan_votes, suggest

Effect = Annotated[float, typer.Option(help="The effect to detect; 0.2 is 5 points.")]
Tolerance = Annotated[float, typer.Option(help="The tolerance at which to admit scalar.")]


@options.reads_a_table
def suggest_command(
    files: Files,
    budget: Annotated[int, option("--budget", "How many comparisons to choose.", "N")],
    goal: Annotated[Goal, typer.Option(help="Test a scalar reward, or sharpen it.")] = "test",
    effect: Effect = 0.2,
    tolerance: Tolerance = 0.2,
    round: Round = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    output: Annotated[Target, writes("the sheet here, not to standard output")] = None,
    overwrite: Overwrite = False,
    **reading: Any,
) -> None:
    """Write the comparisons to collect next, as a sheet to fill in and read back with FILE."""
    settings: dict[str, Any] = dict(goal=goal, effect=effect, tolerance=tolerance, seed=seed)
    outputs = Outputs(dict(sheet=output), overwrite)
    with working() as progress, inputs(files, outputs) as found, TemporaryDirectory() as folder:
        result = suggest(found, budget, round=round, progress=progress, **settings, **reading)
        result.write(path := output or Path(folder, "sheet.csv"), overwrite=overwrite)
        sheet = None if output or as_json else path.read_bytes()
    if sheet is None:
        return show(result, render_suggestions, title_of(found), as_json)
    if typer.get_text_stream("stdout").isatty():
        sheet = "".join(printable(line) + "\n" for line in sheet.decode().splitlines()).encode()
    typer.echo(sheet, nl=False)
    typer.echo(render_suggestions(result, title_of(found)), err=True)


def power_command(
    responses: Annotated[int, option("--responses", "Of each prompt, all compared.", "N")],
    prompts: Annotated[int, typer.Option(metavar="N", help="How many prompts.")] = 1,
    effect: Effect = 0.2,
    tolerance: Tolerance = 0.2,
    alpha: Annotated[float, typer.Option(help="The level of the test.")] = 0.05,
    power: Annotated[float, typer.Option(help="The wanted chance of success.")] = 0.8,
    as_json: AsJson = False,
) -> None:
    """Say how many votes a pair it takes to detect an effect, or to admit a scalar reward."""
    with working():
        result = plan_votes(responses, prompts, effect, tolerance, alpha, power)
    words = render_power(result, prompts * responses * (responses - 1) // 2)
    typer.echo(json.dumps({"schema": 1, **plain(result)}) if as_json else words)
