"""What a leaderboard's fit cannot say: refused where it would mislead, and otherwise noted."""

import numpy as np

from btjax.codes import Status
from btjax.errors import InputError, listed
from btjax.notices import Notice
from btjax.ranking.covariance import Covariance
from btjax.ranking.pooled_fit import PooledFit
from btjax.ranking.pooled_votes import PooledVotes
from btjax.ranking.separation import fixed_without_ridge, separated_items
from btjax.table.clusters import Clusters


def check_effects(votes: PooledVotes, pooled: PooledFit, effects: list[str]) -> list[Notice]:
    """Raises if no vote counts, or if the votes do not fix an effect."""
    fit, notices = pooled.fit, []
    if not fit.observed.any():
        mend = " Choose another --tie-model." * votes.has_tie_model
        raise InputError(f"Every vote is a tie, so none is left.{mend}")
    loose = [effects[k] for k in np.flatnonzero(~pooled.known[len(fit.rewards) :] & ~pooled.idle)]
    if pooled.idle.any() and not votes.rows.grades:
        notices.append(Notice("no_ties"))
    if votes.rows.grades and set(loose) - set(effects[: votes.cells.design.shape[1]]):
        raise InputError(
            "The grades follow one ranking so closely that no finite fit exists. Add --ridge 0.1."
        )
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


def reward_notices(
    votes: PooledVotes, pooled: PooledFit, names: list[str], groups: int
) -> list[Notice]:
    """Which items are not ranked, not ranked together, or not finite. Raises if the fit failed."""
    fit, notices = pooled.fit, []
    if fit.status == Status.max_steps:
        raise InputError("The fit did not converge, so there is no ranking. Try --ridge 0.1.")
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
            notices.append(Notice("separated", items=items))
    if pooled.information is None:
        notices.append(Notice("too_many_items", items=len(names)))
    return notices


def thin_notices(
    votes: PooledVotes,
    pooled: PooledFit,
    covariance: Covariance | None,
    clusters: Clusters,
    names: list[str],
    effects: list[str],
) -> list[Notice]:
    """Which estimates rest on too few clusters to have an interval."""
    if covariance is None:
        return []
    labels = dict(enumerate(names)) | dict(enumerate(effects, votes.edges.graph.n))
    thin = [labels[i] for i in np.flatnonzero(np.isnan(covariance.df) & pooled.known).tolist()]
    if not thin:
        return []
    if not clusters.ways:
        return [Notice("thin_votes", estimates=len(thin), names=thin)]
    return [Notice("thin_clusters", estimates=len(thin), names=thin, ways=list(clusters.ways))]
