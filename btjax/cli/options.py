"""The options that several commands share."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from btjax.codes import Verdict


def option(flag: str, help: str, metavar: str = "COL") -> Any:
    """An option with no default to show."""
    return typer.Option(flag, metavar=metavar, help=help, show_default=False)


def writes(what: str, metavar: str = "FILE") -> Any:
    """An option that names a file to write. Its flag follows from the parameter's name."""
    return typer.Option(metavar=metavar, help=f"Write {what}.", show_default=False)


def _verdicts(help: str) -> Any:
    return typer.Option(case_sensitive=False, help=f"{help} May be repeated.")


VerdictName = StrEnum("VerdictName", [verdict.name for verdict in Verdict])
Verdicts = list[VerdictName] | None  # pyright: ignore[reportInvalidTypeForm]
FailOn = Annotated[Verdicts, _verdicts("Exit with 1 if this is the table's verdict.")]
Keep = Annotated[Verdicts, _verdicts("Write only prompts with this verdict.")]
Alpha = Annotated[float, typer.Option(help="The rate of false alarms to allow.")]
Tolerance = Annotated[float, typer.Option(help="The largest scalar effect; 0.2 is 5 points.")]
_FORMATS = "CSV, TSV, JSON, JSON Lines, Parquet, xlsx or PrefLib; - for standard input."
Files = Annotated[list[str], typer.Argument(metavar="FILE...", help=_FORMATS)]
AsJson = Annotated[bool, typer.Option("--json", help="Print every result, as one JSON object.")]
By = Annotated[str | None, option("--by", "Give one result for each value of this column.")]
Seed = Annotated[int, typer.Option(help="Seeds the random draws.")]
_COVARIATE = "Allow for a's value less b's. May be repeated."
Covariates = Annotated[list[str] | None, option("--covariate", _COVARIATE, "COL|COL_A,COL_B")]
_INDEPENDENT = "Take every vote as a fresh draw, whoever cast it."
Independent = Annotated[bool, option("--independent", _INDEPENDENT, "")]
_ROUND = "The round's number or date, if you looked at the votes between rounds."
Round = Annotated[str | None, option("--round", _ROUND)]
Target = Path | None
_OVERWRITE = "Replace a file that is not btjax's own earlier output of the same kind."
Overwrite = Annotated[bool, option("--overwrite", _OVERWRITE, "")]
Report = Annotated[Target, writes("a page to read or send", "FILE.html")]

_ONE, _MANY = str | None, list[str] | None
_READING = dict(
    layout=(_ONE, "NAME", "Use this layout, not the one that is recognised."),
    prompt=(_MANY, "COL", "The prompt. Repeat for a compound key."),
    a=(_MANY, "COL", "The response shown first. May be repeated."),
    b=(_MANY, "COL", "The response shown second. May be repeated."),
    winner=(_MANY, "COL", "a, b, tie, or the winner's name. Repeat it for each voter."),
    labels=(_ONE, "A,B[,TIE...]", "The winner column's own values."),
    grades=(_ONE, "V1,V2,...", "Or its grades, from most for a to most for b."),
    counts=(_ONE, "WINS_A,WINS_B[,TIES...]", "Columns of counts."),
    ratings=(_ONE, "COL_A,COL_B", "A rating for each side. The higher wins."),
    probability=(_ONE, "COL", "The probability that a wins."),
    logit=(_ONE, "COL", "The logit of that probability."),
    samples=(_ONE, "COL_OR_N", "How many draws stand behind each probability."),
    response=(_MANY, "COL", "One response of a ballot. May be repeated."),
    rank=(_ONE, "COL", "Its rank. The lowest is best."),
    rating=(_ONE, "COL", "Or its rating. The highest is best."),
    ballot=(_MANY, "COL", "Its ballot, if a voter has several on a prompt. May be repeated."),
    ranks=(_MANY, "COL,COL,...", "A column for each item, which holds its rank."),
    ranking=(_MANY, "COL", "A whole ballot: a list, or x > y = z. Or repeat it for each place."),
    separator=(_ONE, "TEXT", "What parts the names of a ranking, in place of >."),
    choice=(_ONE, "COL", "The response chosen from --options."),
    worst=(_ONE, "COL", "The one picked as the worst of them."),
    options=(_MANY, "COL", "The list of responses offered. Or repeat it for each."),
    unranked=(_ONE, "last|unseen", "What became of the items that a ballot does not rank."),
    from_zero=(bool, "", "Ranks count from 0, so a 0 is the best."),
    count=(_ONE, "COL", "How many times a row was cast."),
    weight=(_ONE, "COL", "How much a row matters. It is not a count."),
    voter=(_MANY, "COL", "Who voted. Repeat for a compound key."),
    ignore=(_MANY, "COL", "A column that is not what its name suggests. May be repeated."),
    exact_names=(bool, "", "Take every name just as it is written."),
    pool=(bool, "", "Ignore prompts: read one graph."),
    where=(_MANY, "COL=VALUE", "Keep only these rows; also != < <= > >=. May be repeated."),
    encoding=(_ONE, "NAME", "That of a text file, if it is not UTF-8."),
    sheet=(_ONE, "NAME", "The worksheet of an xlsx file."),
)


def reads_a_table(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of `btjax.read`, which reach it as `**reading`."""
    own = inspect.signature(command)
    shared = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if kind is bool else None,
            annotation=Annotated[kind, option("--" + name.replace("_", "-"), help, metavar)],
        )
        for name, (kind, metavar, help) in _READING.items()
    ]

    parameters = [*list(own.parameters.values())[:-1], *shared]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    command.__dict__.update(__signature__=own.replace(parameters=parameters))
    return command
