"""Probing a live judge: ask, log, weigh the evidence, and ask again where it grows."""

import atexit
import contextlib
import math
import numbers
import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from btjax.batching.runner import Progress, Runner
from btjax.collection.judge import Judge
from btjax.collection.probing import Planner
from btjax.collection.unanswered import coverage_notices, failure_notices
from btjax.errors import InputError, require_number
from btjax.inference.study import Rules
from btjax.report.priorities import in_order
from btjax.report.warnings import sentences
from btjax.results.audit import Audit
from btjax.workflows.audit import audit
from btjax.workflows.checks import check_settings


def probe(
    judge: Judge,
    responses: Any,
    *,
    budget: int,
    log: str | os.PathLike | None = None,
    judge_name: str | None = None,
    batch: int = 32,
    seed: int = 0,
    alpha: float = 0.05,
    tolerance: float = 0.2,
    progress: Progress | None = None,
) -> Audit:
    """Hunts for a judge's cycles, and returns the audit of its answers.

    Every pair is asked in both orders. A judge whose answers never change is asked each question
    once, but for a few that check this. Any other is asked in rounds, where the evidence is
    growing, until the answer is known.

    Args:
        judge: Takes three lists of texts: the prompts, the first responses and the second ones.
            Returns for each the probability that the first wins, or `"a"`, `"b"` or `"tie"`;
            or `"skip"`, where it declines. It may yield them, be `async`, or return awaitables.
        responses: `{prompt: {name: text}}`; or a file or frame with `prompt, response, text`.
        budget: The most replies to pay for, with those that are in the log already.
        log: A CSV or JSON Lines file, which gets each reply as it comes. Give it again to resume.
            Without one, the replies are kept only if the run fails.
        judge_name: What the log calls the judge. If it is given, it alone says whether a log is
            this judge's. Otherwise the judge's function and settings do.
        batch: The most questions in one call of the judge.
        seed: Decides the order of the questions, and is the audit's.
        alpha: As for `audit`.
        tolerance: As for `audit`.
        progress: As for `audit`. By default there is a bar, if standard error is a terminal.

    Raises:
        InputError: For bad input, a judge that keeps failing, or a log that is in use or is of
            other responses or another judge.

    Examples:
        >>> import btjax
        >>> beats = {("rock", "scissors"), ("scissors", "paper"), ("paper", "rock")}
        >>> def judge(prompts, firsts, seconds):
        ...     return [0.9 if pair in beats else 0.2 for pair in zip(firsts, seconds)]
        >>> responses = {"Which hand?": {x: x for x in ("rock", "paper", "scissors")}}
        >>> btjax.probe(judge, responses, budget=100).summary.verdict.name
        'obstructed'
    """
    from btjax.io.export.writing import check_target
    from btjax.io.probe_log import open_log  # `import btjax` loads neither DuckDB nor rich.
    from btjax.io.responses import read_responses
    from btjax.report.progress import progress_bar
    from btjax.workflows.interview import interview

    require_number("budget", budget, 6, math.inf, numbers.Integral)
    require_number("batch", batch, 1, 10**6, numbers.Integral)
    check_settings(seed, alpha, tolerance)
    _check_judge(judge, judge_name)
    known, files = read_responses(responses)
    path = check_target(log or Path(tempfile.mkdtemp(prefix="btjax"), "log.csv"), files)
    rules = Rules(alpha, tolerance, independent=True)

    bar = contextlib.nullcontext(progress) if progress else progress_bar()
    with bar as report, open_log(path, known) as kept:
        planner = Planner(known, int(budget), int(batch), rules, Runner(int(seed)), len(kept.rows))
        notices = interview(judge, judge_name, planner, kept, report)
        found = audit(path, seed=seed, alpha=alpha, tolerance=tolerance, progress=report)
    if not log:  # Until then, the tables of rows are read from it.
        atexit.register(shutil.rmtree, path.parent, ignore_errors=True)
    answers, texts = kept.answers, [row.text for row in kept.rows]
    notices += failure_notices(known, answers, texts)
    notices += coverage_notices(known, answers, in_rounds=bool(found.summary.anytime))
    notices = in_order([*notices, *found._notices])
    summary = replace(found.summary, warnings=sentences(notices))
    return replace(found, summary=summary, _notices=notices)


def _check_judge(judge: Any, name: Any) -> None:
    if not callable(judge):
        raise InputError(f"The judge must be a function of three lists, but is {judge!r:.60}.")
    if name is not None and not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise InputError(f"The judge's name is {name!r:.60}, but must be one line of text.")
