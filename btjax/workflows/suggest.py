"""Planning a collection: which comparisons to get next, and how many votes would do."""

import math
import numbers
from typing import Any, Unpack

import jax
import numpy as np

from btjax import limits
from btjax.batching.runner import Progress, Runner
from btjax.collection.allocation import allocate, current_design, next_round
from btjax.errors import InputError, require_number
from btjax.evidence.effect import LARGEST
from btjax.inference.capability import Capability
from btjax.io.options import Reading, as_options
from btjax.notices import Notice
from btjax.outcomes.kinds import outcome_of
from btjax.planning.next_pairs import Goal
from btjax.planning.power import complete_design, needed
from btjax.report.warnings import sentences
from btjax.results.suggestions import Power, Suggestions
from btjax.workflows.read import tables_of


def suggest(
    source: Any,
    budget: int,
    *,
    goal: Goal = "test",
    effect: float = 0.2,
    tolerance: float = 0.2,
    round: str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    **reading: Unpack[Reading],
) -> Suggestions:
    """Chooses the most useful comparisons over all prompts, as `next_pairs` does for one.

    For votes they make a round, so that an audit holds however often you collect and look again.

    Args:
        source: A file, a glob or a data frame, as for `read`; or what `read` returned.
        budget: How many comparisons to choose.
        goal: `test` turns trees into graphs that can be tested; `rank` sharpens the rewards.
        effect: For the power calculation, the cyclic effect to detect.
        tolerance: For the same, the tolerance at which to admit `scalar`.
        round: As for `audit`. The sheet is the round after the last.
        seed: Decides which response of each pair is shown first.
        progress: As for `audit`.
        **reading: The keywords of `read`.
    """
    require_number("budget", budget, 1, limits.MAX_BUDGET, numbers.Integral)
    require_number("seed", seed, 0, math.inf, numbers.Integral)
    _check_sizes(effect, tolerance)
    (table,) = tables_of(source, as_options(reading, round=round)).values()
    if table.responses.sizes.max() > (most := limits.MAX_ALL_PAIRS):
        raise InputError(f"suggest takes at most {most} responses a prompt. Use --prompt.")

    runner, plan, kind = Runner(seed, progress), None, outcome_of(table)
    judged = Capability.counts not in kind.supports
    with jax.enable_x64():
        chosen, notices = allocate(table, budget, goal, runner)
        notices = [*table.notices, *notices]
        if Capability.wins not in kind.supports:
            notices.append(Notice("pairs_only", kind=kind.name))
        elif not judged:
            totals = runner.run(current_design, table, counts=table.decisive()).sum(axis=0)
            plan = Power.of(needed(totals, effect, tolerance, 0.05, 0.8), effect, tolerance)
    warnings, outcome = sentences(notices), "p_a" if judged else "winner"
    return Suggestions(goal, chosen, plan, warnings, outcome, table.origin, next_round(table))


def plan_votes(
    responses: int, prompts: int, effect: float, tolerance: float, alpha: float, power: float
) -> Power:
    """The votes needed before any are in, if all pairs are compared."""
    require_number("responses", responses, 2, 10**6)
    require_number("prompts", prompts, 1, 10**12)
    _check_sizes(effect, tolerance)
    require_number("alpha", alpha, 1e-12, 0.5)
    require_number("power", power, 0.5, 0.9999)
    with jax.enable_x64():
        totals = prompts * np.array(complete_design(responses))
        return Power.of(needed(totals, effect, tolerance, alpha, power), effect, tolerance)


def _check_sizes(effect: float, tolerance: float) -> None:
    require_number("effect", effect, 1e-6, LARGEST)
    require_number("tolerance", tolerance, 1e-6, 100)
