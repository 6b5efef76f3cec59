"""`btjax audit`."""

from functools import partial
from typing import Annotated, Any

import typer

from btjax.cli import options
from btjax.cli.console import Outputs, inputs, show, working, write_page, written
from btjax.cli.options import Target, option, writes
from btjax.errors import InputError
from btjax.report.audit.groups import render_groups
from btjax.report.audit.terminal import render
from btjax.report.text import title_of
from btjax.results.audit_details import check_voters
from btjax.workflows.audit import audit_of, read_for_audit
from btjax.workflows.checks import check_settings

Position = Annotated[bool, option("--position", "Test again, allowing for the order shown.", "")]
_SCORES = "A reward model's: prompt, response, score; or prompt, a, b, p_a."


@options.reads_a_table
def audit_command(
    files: options.Files,
    by: options.By = None,
    position: Position = False,
    covariates: options.Covariates = None,
    independent: options.Independent = False,
    round: options.Round = None,
    scores: Annotated[str | None, option("--scores", _SCORES, "FILE")] = None,
    seed: options.Seed = 0,
    alpha: options.Alpha = 0.05,
    tolerance: options.Tolerance = 0.2,
    fail_on: options.FailOn = None,
    as_json: options.AsJson = False,
    report: options.Report = None,
    output: Annotated[Target, writes("the table of prompts")] = None,
    output_rewards: Annotated[Target, writes("each response's reward")] = None,
    output_comparisons: Annotated[Target, writes("each pair's sensitivities")] = None,
    output_voters: Annotated[Target, writes("each voter's fit")] = None,
    output_rows: Annotated[Target, writes("your rows, with the fit added")] = None,
    output_training: Annotated[Target, writes("prompt, chosen, rejected for TRL")] = None,
    keep: options.Keep = None,
    overwrite: options.Overwrite = False,
    **reading: Any,
) -> None:
    """Say, for every prompt in FILE, whether one number per response explains its preferences.

    The columns prompt, a, b and one of winner, wins_a with wins_b, or p_a are recognised, and so
    are the layouts of most public data sets. The options map any other table.

    Exit status: 0 done, 1 --fail-on was met, 2 bad input, 3 any other failure.
    """
    targets = dict(prompts=output, rewards=output_rewards, comparisons=output_comparisons)
    targets |= dict(voters=output_voters, rows=output_rows, training=output_training)
    outputs = Outputs(targets | dict(audit=report), overwrite)
    with working() as progress, inputs(files, outputs) as found:
        if keep and not any(targets.values()):
            raise InputError("--keep filters what is written, so it needs an --output option.")
        check_settings(seed, alpha, tolerance)
        source = read_for_audit(found, scores, reading, by=by, covariates=covariates, round=round)
        outputs.check(source.origin)
        if output_voters:
            check_voters(source.origin)
        result: Any = audit_of(source, position, independent, seed, alpha, tolerance, progress)
        for table, target in targets.items():
            if target:
                progress(f"Writing {table}", 1, 2)
                verdicts = [x.value for x in keep or () if table != "voters"]
                result.write(target, table, keep=verdicts, overwrite=overwrite)
        write_page(result, report, overwrite, progress)
    made = written(page=report, **targets)
    kept = f". Tables hold only the prompts that are {' or '.join(keep)}." if keep else ""
    shown = partial(render, written=made) if by is None else render_groups
    show(result, shown, title_of(found), as_json, ", ".join(made.values()) + kept)
    audits = [result] if by is None else result.values()
    if any(each.summary.verdict.name in (fail_on or ()) for each in audits):
        raise typer.Exit(1)
