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

import jax
import numpy as np

from btjax.batching.runner import Progress, Runner
from btjax.errors import InputError, counted, require_number
from btjax.notices import Notice
from btjax.report.priorities import in_order
from btjax.report.warnings import sentences
from btjax.results.audit import Audit
from btjax.stats.findings import Rules
from btjax.stats.probing import Planner
from btjax.stats.steadiness import manner_of, varies
from btjax.table.questions import Answers, Responses
from btjax.workflows.audit import audit
from btjax.workflows.checks import check_settings
from btjax.workflows.judge import Judge, ask


def probe(
    judge: Judge,
    responses: Any,
    *,
    budget: int,
    log: str | os.PathLike | None = None,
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
            or `"skip"`, where it declines.
        responses: `{prompt: {name: text}}`; or a file or frame with `prompt, response, text`.
        budget: The most answers to pay for, with those that are in the log already.
        log: A CSV or JSON Lines file, which has every answer before the next batch is asked. Give
            it again to resume. Without one, the answers are kept only if the run fails.
        batch: The most questions in one call of the judge.
        seed: Decides the order of the questions, and is the audit's.
        alpha: As for `audit`.
        tolerance: As for `audit`.
        progress: As for `audit`. By default there is a bar, if standard error is a terminal.

    Raises:
        InputError: For bad input, a log of other responses, or a judge that fails.

    Examples:
        >>> import btjax
        >>> beats = {("rock", "scissors"), ("scissors", "paper"), ("paper", "rock")}
        >>> def judge(prompts, firsts, seconds):
        ...     return [0.9 if pair in beats else 0.2 for pair in zip(firsts, seconds)]
        >>> responses = {"Which hand?": {x: x for x in ("rock", "paper", "scissors")}}
        >>> btjax.probe(judge, responses, budget=100).summary.verdict.name
        'obstructed'
    """
    from btjax.io.probe_log import open_log  # `import btjax` loads neither DuckDB nor rich.
    from btjax.io.responses import read_responses
    from btjax.io.writing import check_target
    from btjax.report.progress import ASKING, progress_bar

    require_number("budget", budget, 6, math.inf, numbers.Integral)
    require_number("batch", batch, 1, 10**6, numbers.Integral)
    check_settings(seed, alpha, tolerance)
    if not callable(judge):
        raise InputError(f"The judge must be a function of three lists, but is {judge!r:.60}.")
    known, files = read_responses(responses)
    path = check_target(log or Path(tempfile.mkdtemp(prefix="btjax"), "log.csv"), files)
    rules = Rules(alpha, tolerance, independent=True)
    planner = Planner(known, int(budget), int(batch), rules, Runner(int(seed)))

    bar = contextlib.nullcontext(progress) if progress else progress_bar()
    with bar as report, open_log(path, known) as kept:
        while len(questions := _planned(planner, kept.answers)):
            round = kept.answers.rounds() + 1
            for some in np.split(questions, range(batch, len(questions), batch)):
                done = len(kept.answers.p)
                report(f"{ASKING}: {done:,} of at most {budget:,}", done, budget)
                some, p, failure = ask(judge, known, some)
                answers = kept.answers.then(Answers(some, p, np.full(len(p), round)))
                kept.save(answers, manner_of(answers).value)
                if isinstance(failure, KeyboardInterrupt):
                    raise failure
                if failure:
                    raise _with_what_is_safe(failure, answers, path) from failure.__cause__
        kept.save(kept.answers, manner_of(kept.answers).value)
        found = audit(path, seed=seed, alpha=alpha, tolerance=tolerance, progress=report)
    if not log:  # Until then, the tables of rows are read from it.
        atexit.register(shutil.rmtree, path.parent, ignore_errors=True)
    return _with_notices(found, known, kept.answers.given())


def _planned(planner: Planner, answers: Answers) -> np.ndarray:
    """The judge may use JAX too, and is called under the user's own settings."""
    with jax.enable_x64():
        return planner.next_round(answers)


def _with_what_is_safe(failure: InputError, answers: Answers, path: Path) -> InputError:
    safe = f" The log {str(path)!r} has {counted(len(answers.p), 'answer')}, and a rerun with it "
    return InputError(f"{failure}{(safe + 'goes on from there.') * bool(len(answers.p))}")


def _with_notices(found: Audit, responses: Responses, answers: Answers) -> Audit:
    """Those of the run, which an audit of the log alone would lack."""
    few = int(np.sum(responses.pairs.sizes == 0))
    unreached = len(responses) - few - found.summary.prompts
    notices = [Notice("few_responses", prompts=few)] * bool(few)
    notices += [Notice("unreached", prompts=unreached)] * bool(unreached)
    pairs = np.unique(answers.question // 2)
    lacking = responses.pairs.sizes[np.unique(responses.shown(2 * pairs)[0])].sum() - len(pairs)
    notices += [Notice("unreached_pairs", pairs=lacking)] * bool(lacking)
    if found.summary.anytime and not answers.are_votes():
        notices.append(Notice("drawn_votes"))
    elif found.summary.anytime and not varies(answers):
        notices.append(Notice("unsteady_unknown"))
    notices = in_order([*notices, *found._notices])
    summary = replace(found.summary, warnings=sentences(notices))
    return replace(found, summary=summary, _notices=notices)
