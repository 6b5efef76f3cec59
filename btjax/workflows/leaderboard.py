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
from btjax.models.paired_outcomes import TIE_MODELS, TieModel
from btjax.notices import Notice
from btjax.ranking.bootstrap import resample
from btjax.ranking.covariance import covariance_of
from btjax.ranking.cyclic_effect import confirmed, cycles_beyond_ties, pooled_cycles
from btjax.ranking.fit_diagnostics import (
    check_effects,
    find_reference,
    reward_notices,
    thin_notices,
)
from btjax.ranking.groups import Group, groups_of
from btjax.ranking.head_to_head import HeadToHead, WinOdds
from btjax.ranking.intervals import effect_estimates, ranks_in, rewards_of
from btjax.ranking.pairing import paired_by_results, shrunk_rewards
from btjax.ranking.pooled_ballots import PooledBallots
from btjax.ranking.pooled_fit import fit_pooled
from btjax.ranking.pooled_ratings import PooledRatings
from btjax.ranking.pooled_votes import PooledVotes, residual_df
from btjax.ranking.separation import parts_of
from btjax.ranking.swaps import find_reversal
from btjax.report.priorities import in_order
from btjax.report.warnings import sentences
from btjax.results import leaderboard as results
from btjax.results.leaderboard import SCALES, Intervals, Leaderboard
from btjax.results.tabular import Groups
from btjax.table.clusters import Clusters
from btjax.table.pooling import pool
from btjax.table.table import Kind, Table
from btjax.values import optional, whole
from btjax.workflows.checks import check_items, check_position, check_rankable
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
    min_votes: float = 0,
    top: int | None = None,
    versus: Sequence[str] | None = None,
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
        reference: The item whose reward is 0. By default the mean of those that are not
            provisional is.
        scale: That of the ratings. `elo` is `1000 + 400 · reward / log 10`.
        cluster: The column whose equal values mark votes that depend on one another. By default
            those of one prompt do, and so do those of one voter.
        independent: Take every vote of a voter as a fresh draw.
        bootstrap: How many draws of the clusters, or of the votes, to refit for a second interval.
        swaps: For this many pairs of neighbours from the top, find votes whose removal swaps them.
        min_votes: List and rank only the items with so many votes. All votes are still fitted.
        top: List only so many items.
        versus: Two items, whose `versus` is then printed and put in `to_dict`.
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
    require_number("min_votes", min_votes, 0, math.inf)
    require_number("top", 1 if top is None else top, 1, math.inf, numbers.Integral)
    if versus is not None and (isinstance(versus, str) or len(versus) != 2):
        raise InputError("--versus takes two items: --versus A --versus B.")
    if scale not in SCALES:
        raise InputError(f"scale is {scale!r}, but must be one of {listed(list(SCALES))}.")
    model = dict(tie_model=tie_model, position=bool(position), ridge=float(ridge))
    reference = None if reference is None else str(reference)
    settings = dict(**model, firth=bool(firth), reference=reference, scale=scale, seed=int(seed))
    settings |= dict(independent=bool(independent), min_votes=whole(min_votes))
    settings |= dict(top=top and int(top), versus=versus and [str(name) for name in versus])

    options, boards = as_options(reading, by=by, covariates=covariates, cluster=cluster), {}
    tables = tables_of(source, options, pooling=True)
    for name, table in tables.items():
        with in_group(None if by is None else name):
            check_position(table, position)
            check_rankable(table, swaps, firth, tie_model)
            check_items(table, reference, None if versus is None else list(map(str, versus)))
    for name, table in tables.items():
        with jax.enable_x64(), in_group(None if by is None else name):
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
    runner.report("Fitting", 0, 3)
    pooled = pool(table)
    votes = as_cast = (PooledBallots if table.ballots else PooledVotes).of(table, pooled, **model)
    if isinstance(votes, PooledBallots) and votes.ballots.level is not None:
        votes = PooledRatings.reweighted(votes, table.rows())
    fit, names = fit_pooled(votes.data), pooled.table.names
    notices = [*table.notices, *check_effects(votes, fit, effects)]
    reference, parts = find_reference(fit, names, settings["reference"]), parts_of(votes, fit)

    # How sure is it?
    runner.report("Finding intervals", 1, 3)
    given = Clusters.of(table, settings["independent"])
    covariance, used = covariance_of(parts.votes, parts.pooled, given)
    clusters, by = given.or_ballots(votes.rows), " and ".join(used.ways) or None
    groups = groups_of(votes, fit, parts, covariance)
    notices += reward_notices(votes, fit, names, len(groups))
    notices += thin_notices(votes, parts.pooled, covariance, used, names, effects)
    draws = degenerate = None
    if bootstrap:
        draws, degenerate = resample(parts, groups, clusters, bootstrap, runner)
        notices += [Notice("degenerate", degenerate=degenerate, draws=bootstrap)] * bool(degenerate)
    if table.kind is Kind.probabilities and not clusters.ways:
        notices.append(Notice("probabilities_as_votes"))
    if table.repeated_votes and settings["independent"]:
        notices.append(Notice("repeated_pairs"))
    shrunk = parts.rewards
    if covariance and paired_by_results(votes):
        shrunk = shrunk_rewards(votes, fit)
        notices.append(Notice("paired_by_results"))
    rewards = rewards_of(votes, parts, groups, covariance, clusters, shrunk, draws, reference)

    # Who is listed, and at which rank?
    cast, fewest = votes.item_votes(), settings["min_votes"] - 1e-9
    groups = [group.only(cast[group.items] >= fewest) for group in groups]
    ranked = ((group, ranks_in(group, rewards, covariance)) for group in groups)
    items = results.name_items(names, cast, rewards, ranked, settings["scale"])
    if not (items := [x for x in items if x.votes >= fewest][: settings["top"]]):
        raise InputError(f"--min-votes leaves no item: the most that one has is {cast.max():,g}.")

    # Where does it mislead?
    runner.report("Looking for cycles", 2, 3)
    cycles = pooled_cycles(table, as_cast, fit, clusters)
    if cycles.effect and cycles.effect.lower:
        cycles = cycles_beyond_ties(table, pooled, cycles, clusters, runner)
    if grades:
        plain = table.who_won()
        by_wins = pooled_cycles(plain, PooledVotes.of(plain, pooled, **model), None, clusters)
        cycles = confirmed(by_wins, cycles)
    notices += cycles.notices
    neighbours = itertools.chain.from_iterable(map(Group.neighbours, groups))
    reversals = [find_reversal(parts.votes, *pair) for pair in itertools.islice(neighbours, swaps)]

    notices = in_order(notices)
    return Leaderboard(
        items=items,
        effects=results.name_effects(effects, effect_estimates(parts.pooled, covariance)),
        deviance=parts.votes.deviance(parts.pooled),
        df=residual_df(parts.votes, parts.pooled),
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
        reliability=optional([rewards.reliability])[0],
        omitted=len(names) - len(items),
        _numbers={name: i for i, name in enumerate(names)},
        _contests=results.name_contests(table, groups, rewards.group),
        _head_to_head=HeadToHead(
            rewards, parts.pooled.fit.component, covariance, WinOdds.of(parts)
        ),
        _notices=notices,
    )
