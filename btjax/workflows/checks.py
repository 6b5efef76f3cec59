"""What a table, or its fit, cannot give: refused where it would mislead, and otherwise noted."""

import numpy as np
from jaxtyping import Float

from btjax import limits
from btjax.codes import Status
from btjax.errors import InputError, listed, quoted
from btjax.fitting.result import FALLBACK_RIDGE
from btjax.kernels.leaderboard import PooledFit
from btjax.notices import Notice
from btjax.stats.leaderboard.pooled_votes import PooledVotes
from btjax.stats.leaderboard.separation import fixed_without_ridge, separated_items
from btjax.table.table import Kind, Table


def check_position(table: Table, position: bool) -> None:
    """There is no position effect where there is no order."""
    if position and not table.origin.ordered:
        raise InputError(
            f"The {table.origin.layout} layout does not say which response was shown first, so it "
            "has no position effect. Leave out --position."
        )


def check_auditable(table: Table) -> None:
    """Covariates need votes, and a prompt has to fit in memory."""
    if table.kind is Kind.probabilities and table.origin.covariates():
        raise InputError("Covariates are tested on votes. For probabilities, use leaderboard.")
    responses, pairs = table.responses.sizes, table.pairs.sizes
    for p in np.flatnonzero((responses > limits.MAX_RESPONSES) | (pairs > limits.MAX_PAIRS)):
        name = table.prompts[p]
        raise InputError(
            f"{'The table' if name is None else 'Prompt ' + quoted(name)} has {responses[p]:,} "
            f"responses and {pairs[p]:,} pairs, but the limits for one prompt are "
            f"{limits.MAX_RESPONSES:,} and {limits.MAX_PAIRS:,}. Split it, or name the prompts "
            "with --prompt."
        )


def check_scores(table: Table, scores: Float[np.ndarray, " responses"]) -> list[Notice]:
    """Some decided pair needs two scores. The notice names the responses that have none."""
    missing = [table.names[i] for i in np.flatnonzero(np.isnan(scores))]
    if not table.decisive()[np.isfinite(table.gaps(scores))].any():
        raise InputError(
            f"No decided pair has two scores. Name prompts and responses as the votes do: "
            f"{listed(missing or table.names, 4)} of the prompt {table.prompts[0]!r}."
        )
    if table.responses.sizes.max() > limits.MAX_TESTED:
        raise InputError(f"--scores takes prompts of at most {limits.MAX_TESTED} responses.")
    return [Notice("unscored", responses=len(missing), names=sorted(set(missing)))] * bool(missing)


def check_rankable(table: Table, swaps: int) -> None:
    """Effects need names of their own, clusters have to be several, and swaps need votes."""
    if taken := {"position", "tie"} & set(table.origin.covariates()):
        raise InputError(
            f"A covariate cannot be called {listed(sorted(taken))}. Rename the column."
        )
    if (rows := table.distinct_rows) and rows.cluster is not None and not rows.cluster.any():
        name = ",".join(table.origin.columns()["cluster"])
        raise InputError(f"Column {quoted(name)} has one value, but --cluster needs several.")
    if table.kind is Kind.probabilities and swaps:
        raise InputError("--swaps removes votes, but this table holds probabilities.")


def check_effects(votes: PooledVotes, pooled: PooledFit, effects: list[str]) -> list[Notice]:
    """Raises if no vote counts, or if the votes do not fix an effect."""
    fit, notices = pooled.fit, []
    if not fit.observed.any():
        raise InputError("Every vote is a tie, so none is left. Choose another --tie-model.")
    loose = [effects[k] for k in np.flatnonzero(~pooled.known[len(fit.rewards) :])]
    if "tie" in loose and not votes.cells.counts[:, 2].any():
        loose.remove("tie")
        notices.append(Notice("no_ties"))
    if loose:
        raise InputError(
            f"The votes do not fix the effect of {listed(loose)}: it follows from who is compared, "
            "or it decides every vote that it touches. Leave it out. In the second case, --firth "
            "also helps, with ties as half wins."
        )
    under_ridge = fit.ridge > 0 or np.any(fit.observed & ~fit.finite_mle)
    if votes.cells.design.shape[1] and under_ridge and not votes.edges.firth:
        fixed = fixed_without_ridge(votes)[: votes.cells.design.shape[1]]
        held = [effects[k] for k in np.flatnonzero(~fixed)]
        if held and fit.ridge == 0:
            raise InputError(
                f"The votes do not fix the effect of {listed(held)}, since some items never lose "
                "or never win. Leave it out."
            )
        notices += [Notice("held_by_ridge", effects=held)] if held else []
    return notices


def check_rewards(
    votes: PooledVotes, pooled: PooledFit, names: list[str], groups: int
) -> list[Notice]:
    """Which items are not ranked, not ranked together, or not finite."""
    fit, notices = pooled.fit, []
    if fit.status == Status.max_steps:
        notices.append(Notice("not_converged"))
    if groups > 1:
        notices.append(Notice("disconnected_items", groups=groups))
    if idle := [names[i] for i in np.flatnonzero(~fit.observed[: len(names)])]:
        notices.append(Notice("idle_items", names=idle))
    if np.any(fit.observed & ~fit.finite_mle):
        items = [[names[i] for i in kind] for kind in separated_items(votes, pooled)]
        if votes.edges.firth:
            notices.append(Notice("separated_under_firth", items=items))
        elif fit.ridge > 0:
            notices.append(Notice("separated_under_ridge", items=items))
        else:
            notices.append(Notice("separated", items=items, ridge=FALLBACK_RIDGE))
    if pooled.inverse_hessian is None:
        notices.append(Notice("too_many_items", items=len(names)))
    return notices


def find_reference(pooled: PooledFit, names: list[str], reference: str | None) -> int | None:
    """Its index. It has to be among the ranked items."""
    if reference is None:
        return None
    if reference not in names or not pooled.fit.observed[names.index(reference)]:
        raise InputError(f"--reference is {quoted(reference)}, but the items are {listed(names)}.")
    return names.index(reference)
