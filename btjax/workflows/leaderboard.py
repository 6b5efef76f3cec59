"""The leaderboard: one reward for each name, over all prompts, with honest intervals."""

import itertools
import math
import numbers
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack, overload

import jax

from btjax.batching.runner import Progress, Runner
from btjax.errors import InputError, in_group, listed, require_number
from btjax.fitting.fit import check_model
from btjax.io.options import Reading, as_options
from btjax.kernels.leaderboard import fit_pooled
from btjax.models.paired_outcomes import TIE_MODELS, TieModel
from btjax.notices import Notice
from btjax.report.warnings import sentences
from btjax.results import leaderboard as results
from btjax.results.forms import whole
from btjax.results.leaderboard import SCALES, Intervals, Leaderboard
from btjax.results.tabular import Groups
from btjax.stats.leaderboard.bootstrap import resample
from btjax.stats.leaderboard.covariance import covariance_of
from btjax.stats.leaderboard.cyclic_effect import confirmed, pooled_cycles
from btjax.stats.leaderboard.intervals import effect_estimates, standings
from btjax.stats.leaderboard.pooled_ballots import PooledBallots
from btjax.stats.leaderboard.pooled_votes import PooledVotes, ranking, residual_df
from btjax.stats.leaderboard.swaps import find_reversal
from btjax.table.clusters import Clusters
from btjax.table.pooling import pool
from btjax.table.table import Kind, Table
from btjax.workflows.checks import check_position, check_rankable
from btjax.workflows.fit_diagnostics import (
    check_effects,
    find_reference,
    reward_notices,
    thin_notices,
)
from btjax.workflows.read import tables_of

_MODELS = {Kind.rankings: "plackett-luce", Kind.choices: "luce", Kind.grades: "adjacent-category"}


@overload
def leaderboard(source: Any, *, by: None = None, **settings: Any) -> Leaderboard: ...
@overload
def leaderboard(source: Any, *, by: str, **settings: Any) -> Groups[Leaderboard]: ...
def leaderboard(  # pyright: ignore[reportInconsistentOverload]
    source: Any,
    *,
    by: str | None = None,
    tie_model: TieModel = "half",
    position: bool = False,
    covariates: str | Sequence[str] | None = None,
    ridge: float = 0.0,
    firth: bool = False,
    reference: str | None = None,
    scale: Literal["logit", "elo"] = "logit",
    cluster: str | Sequence[str] | None = None,
    independent: bool = False,
    bootstrap: int = 0,
    swaps: int = 0,
    seed: int = 0,
    progress: Progress | None = None,
    **reading: Unpack[Reading],
) -> Leaderboard | Groups[Leaderboard]:
    """Ranks the names of a table, with its prompts pooled. The work is done in float64.

    Votes are fitted by Bradley–Terry, rankings and choices by Plackett–Luce, and grades by
    adjacent-category logits.

    Args:
        source: A file, a glob or a data frame, as for `read`; or what `read` returned.
        by: A column. The result then maps each of its values to a leaderboard.
        tie_model: `half`, `drop`, `davidson` or `rao-kupper`, as for `fit`.
        position: Fit the advantage of being shown first.
        covariates: Fit an effect for each: `COL`, which holds `a`'s value less `b`'s, or
            `COL_A,COL_B`.
        ridge: As for `fit`.
        firth: Firth's penalty, which keeps the reward of an unbeaten item finite.
        reference: The item whose reward is 0. By default the mean is.
        scale: That of the ratings. `elo` is `1000 + 400 · reward / log 10`.
        cluster: The column whose equal values mark votes that depend on one another. By default
            those of one prompt do, and so do those of one voter.
        independent: Take every vote of a voter as a fresh draw.
        bootstrap: How many draws of the clusters, or of the votes, to refit for a second interval.
        swaps: For this many pairs of neighbours from the top, find votes whose removal swaps them.
        seed: For the bootstrap.
        progress: As for `audit`.
        **reading: The keywords of `read`.

    Raises:
        InputError: For any bad input, and for an effect that the votes do not fix.

    Examples:
        >>> import btjax, pandas
        >>> votes = pandas.DataFrame({"a": ["x"], "b": ["y"], "wins_a": [7], "wins_b": [3]})
        >>> best = btjax.leaderboard(votes, reference="y").items[0]
        >>> print(best.name, f"{best.reward:.4f} ± {best.se:.4f}")
        x 0.8473 ± 0.6901
    """
    check_model(tie_model, firth)
    require_number("ridge", ridge, 0, 1e12)
    require_number("bootstrap", bootstrap, 0, 10**5, numbers.Integral)
    require_number("swaps", swaps, 0, 10**4, numbers.Integral)
    require_number("seed", seed, 0, math.inf, numbers.Integral)
    if scale not in SCALES:
        raise InputError(f"scale is {scale!r}, but must be one of {listed(list(SCALES))}.")
    model = dict(tie_model=tie_model, position=bool(position), ridge=float(ridge))
    reference = None if reference is None else str(reference)
    settings = dict(**model, firth=bool(firth), reference=reference, scale=scale, seed=int(seed))
    settings |= dict(independent=bool(independent))

    options, boards = as_options(reading, by=by, covariates=covariates, cluster=cluster), {}
    for name, table in tables_of(source, options, pooling=True).items():
        with jax.enable_x64(), in_group(None if by is None else name):
            check_position(table, position)
            check_rankable(table, swaps, firth, tie_model)
            boards[name] = _rank(table, settings, bootstrap, swaps, Runner(int(seed), progress))
    return boards[""] if by is None else Groups(boards)


def _rank(
    table: Table, settings: dict[str, Any], bootstrap: int, swaps: int, runner: Runner
) -> Leaderboard:
    table = replace(table, distinct_rows=table.rows())  # They are found once.
    origin, grades = table.origin, table.rows().grades
    model = {x: settings[x] for x in ("tie_model", "position", "ridge", "firth")}
    effects = ["position"] * model["position"] + origin.covariates()
    effects += ["tie"] * (model["tie_model"] in TIE_MODELS)
    effects += [f"threshold {x}" for x in grades[: (len(grades) + 1) // 2]]

    # One fit to all prompts.
    runner.report("Fitting", 0, 1)
    pooled = pool(table)
    votes = (PooledBallots if table.ballots else PooledVotes).of(table, pooled, **model)
    fit, names = fit_pooled(votes.data), pooled.table.names
    groups = ranking(votes, fit)
    notices = [*table.notices, *check_effects(votes, fit, effects)]
    notices += reward_notices(votes, fit, names, len(groups))
    reference = find_reference(fit, names, settings["reference"])

    # How sure is it?
    given = Clusters.of(table, settings["independent"])
    covariance, used = covariance_of(votes, fit, given)
    clusters, by = given.or_ballots(votes.rows), " and ".join(used.ways) or None
    notices += thin_notices(votes, fit, covariance, used, names, effects)
    draws = degenerate = None
    if bootstrap:
        draws, degenerate = resample(votes, fit, clusters, bootstrap, runner)
        notices += [Notice("degenerate", degenerate=degenerate, draws=bootstrap)] * bool(degenerate)
    if table.kind is Kind.probabilities and not clusters.ways:
        notices.append(Notice("probabilities_as_votes"))
    if table.repeated_votes and settings["independent"]:
        notices.append(Notice("repeated_pairs"))
    components = [standings(group, fit, covariance, draws, reference) for group in groups]

    # Where does it mislead?
    cycles = pooled_cycles(table, votes, fit, clusters)
    if grades:
        plain = table.who_won()
        by_wins = pooled_cycles(plain, PooledVotes.of(plain, pooled, **model), None, clusters)
        cycles = confirmed(by_wins, cycles)
    notices += cycles.notices
    neighbours = itertools.chain.from_iterable(map(itertools.pairwise, groups))
    reversals = [find_reversal(votes, *pair) for pair in itertools.islice(neighbours, swaps)]

    return Leaderboard(
        items=results.name_items(names, votes.item_votes(), components, settings["scale"]),
        effects=results.name_effects(effects, effect_estimates(fit, covariance)),
        deviance=float(fit.deviance),
        df=residual_df(votes, fit, groups),
        votes=whole(table.counts.sum()),
        prompts=len(table),
        intervals=Intervals(by, used.fewest(), bootstrap or None, degenerate),
        cyclic_effect=cycles.effect,
        worst_pairs=results.name_worst_pairs(names, cycles),
        swaps=[results.name_swap(pooled.table, reversal) for reversal in reversals],
        warnings=sentences(notices),
        settings=settings
        | dict(
            layout=origin.layout,
            columns=origin.columns(),
            model=_MODELS.get(table.kind, "bradley-terry"),
        ),
        _origin=origin,
        ballots=len(table.ballots) if table.ballots else None,
    )
