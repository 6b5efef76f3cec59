"""`btjax probe`."""

import contextlib
import os
import pkgutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from btjax.cli.console import Outputs, inputs, show, working, write_page, written
from btjax.cli.options import Alpha, AsJson, FailOn, Overwrite, Report, Seed, Tolerance, option
from btjax.collection.judge import Judge
from btjax.errors import InputError, quoted
from btjax.report.audit.terminal import render
from btjax.workflows.probe import probe

_RESPONSES = typer.Argument(metavar="FILE...", help="A table of prompt, response, text.")
_JUDGE = "A function of three lists of texts: prompts, firsts, seconds."
_LOG = "The CSV or JSON Lines file for the answers. Give it again to resume."
_NAME = "What the log calls the judge. Then only this says whether a log is the judge's."


def probe_command(
    files: Annotated[list[str], _RESPONSES],
    judge: Annotated[str, option("--judge", _JUDGE, "MODULE:FUNCTION")],
    budget: Annotated[int, option("--budget", "The most replies to pay for, in all runs.", "N")],
    log: Annotated[Path, option("--log", _LOG, "FILE")],
    judge_name: Annotated[str | None, option("--judge-name", _NAME, "NAME")] = None,
    batch: Annotated[int, typer.Option(metavar="N", help="The most questions in one call.")] = 32,
    seed: Seed = 0,
    alpha: Alpha = 0.05,
    tolerance: Tolerance = 0.2,
    fail_on: FailOn = None,
    as_json: AsJson = False,
    report: Report = None,
    overwrite: Overwrite = False,
) -> None:
    """Ask a live judge about the responses in FILE, and hunt for its cycles.

    For each question the judge returns the probability that the first wins, or "a", "b", "tie" or
    "skip".
    """
    settings: dict = dict(batch=batch, seed=seed, alpha=alpha, tolerance=tolerance)
    settings |= dict(budget=budget, log=log, judge_name=judge_name)
    with (
        contextlib.redirect_stdout(sys.stderr),  # What the judge prints is no part of the result.
        working() as progress,
        inputs(files, Outputs(dict(audit=report), overwrite)) as found,
        _exits_as_errors(),
    ):
        result = probe(_load(judge), found, progress=progress, **settings)
        write_page(result, report, overwrite, progress)
    made = written(page=report)
    show(result, partial(render, written=made), log.name, as_json, ", ".join(made.values()))
    if result.summary.verdict.name in (fail_on or ()):
        raise typer.Exit(1)


@contextlib.contextmanager
def _exits_as_errors() -> Iterator[None]:
    """The status of a judge's `sys.exit` would read as a verdict."""
    try:
        yield
    except (Exception, KeyboardInterrupt):
        raise
    except BaseException as error:
        raise InputError(
            f"The judge ended the run with {error!r:.300}. The log has all that it answered, and a "
            "rerun goes on from there."
        ) from None


def _load(name: str) -> Judge:
    """As with `python -m`, the module may lie in the current folder."""
    sys.path.insert(0, os.getcwd())
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise InputError(
            f"The judge {quoted(name)} cannot be loaded: {type(error).__name__}: "
            f"{str(error)[:300]!r}. For the function ask in my_judge.py, give --judge my_judge:ask."
        ) from None
