"""`btjax leaderboard`."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from btjax.cli import options
from btjax.cli.console import inputs, show, title_of, working
from btjax.cli.options import (
    AsJson,
    By,
    Covariates,
    Files,
    Independent,
    Seed,
    Target,
    option,
    writes,
)
from btjax.report.leaderboard import render_board, render_boards
from btjax.workflows.leaderboard import leaderboard

TieModels = StrEnum("TieModels", {x: x for x in ("half", "drop", "davidson", "rao-kupper")})
Scales = StrEnum("Scales", ["logit", "elo"])
Position = Annotated[bool, option("--position", "Fit the first position's advantage.", "")]
Firth = Annotated[bool, option("--firth", "Keep unbeaten items' rewards finite.", "")]
Cluster = Annotated[list[str] | None, option("--cluster", "Cluster by this, not by prompt.")]
_SWAPS = "Find the votes that hold the top N gaps open."


@options.reads_a_table
def leaderboard_command(
    files: Files,
    by: By = None,
    tie_model: Annotated[TieModels, typer.Option(help="How ties count.")] = TieModels["half"],  # pyright: ignore
    position: Position = False,
    covariates: Covariates = None,
    ridge: Annotated[float, typer.Option(help="A penalty on the rewards.")] = 0.0,
    firth: Firth = False,
    reference: Annotated[str | None, option("--reference", "The item at 0.", "NAME")] = None,
    scale: Annotated[Scales, typer.Option(help="That of the ratings.")] = Scales["logit"],  # pyright: ignore
    cluster: Cluster = None,
    independent: Independent = False,
    bootstrap: Annotated[int, typer.Option(metavar="N", help="Also refit N resamples.")] = 0,
    swaps: Annotated[int, typer.Option(metavar="N", help=_SWAPS)] = 0,
    seed: Seed = 0,
    as_json: AsJson = False,
    output: Annotated[Target, writes("the table of items")] = None,
    **reading: Any,
) -> None:
    """Rank the names in FILE, with its prompts pooled, and say how far to trust the ranking."""
    with working() as progress, inputs(files, output) as found:
        model = dict(tie_model=tie_model.value, position=position, ridge=ridge, firth=firth)
        columns = dict(by=by, covariates=covariates, cluster=cluster, independent=independent)
        extras = dict(reference=reference, scale=scale.value, bootstrap=bootstrap, swaps=swaps)
        settings: dict[str, Any] = model | columns | extras | reading
        result = leaderboard(found, seed=seed, progress=progress, **settings)
        if output:
            result.write(output)
    show(result, render_board if by is None else render_boards, title_of(found), as_json)
