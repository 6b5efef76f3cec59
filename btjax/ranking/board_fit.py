"""The first step of a leaderboard: pool the prompts, and fit the likelihood of their outcome."""

from dataclasses import replace
from typing import NamedTuple

from btjax.errors import InputError, quoted
from btjax.models.paired_outcomes import TIE_MODELS, TieModel
from btjax.notices import Notice
from btjax.ranking.fit_diagnostics import check_effects
from btjax.ranking.pooled_ballots import PooledBallots
from btjax.ranking.pooled_fit import PooledFit, fit_pooled
from btjax.ranking.pooled_ratings import PooledRatings
from btjax.ranking.pooled_votes import PooledVotes
from btjax.ranking.separation import Parts, parts_of
from btjax.table.pooling import Pooled, pool
from btjax.table.table import Table


class BoardModel(NamedTuple):
    """What the user chooses of the likelihood and its penalty."""

    tie_model: TieModel = "half"
    position: bool = False
    ridge: float = 0.0
    firth: bool = False


class BoardFit(NamedTuple):
    """A table with its fit, which is all that the later steps start from."""

    table: Table
    pooled: Pooled
    model: BoardModel
    votes: PooledVotes  # As the fit weighs them.
    as_cast: PooledVotes  # The same, but for ratings, whose pairs here all weigh alike.
    fit: PooledFit  # Of all the votes. It falls back on a ridge if some reward is infinite.
    parts: Parts  # The fit that needs no such ridge, on which the estimates rest.
    effects: list[str]  # Their names, in the order of the fit's.
    notices: list[Notice]

    @property
    def names(self) -> list[str]:
        """Of the items."""
        return self.pooled.table.names

    def reference(self, name: str) -> int:
        """The index of the item that is to be 0. It has to be among those that are ranked."""
        if not self.fit.fit.observed[index := self.names.index(name)]:
            raise InputError(f"--reference is {quoted(name)}, which has no vote that counts.")
        return index


def fit_board(table: Table, model: BoardModel) -> BoardFit:
    """Raises if no vote counts, or if the votes do not fix an effect."""
    table = replace(table, distinct_rows=table.rows())  # So that they are found only once.
    pooled, grades = pool(table), table.rows().grades
    effects = ["position"] * model.position + table.origin.covariates()
    effects += ["tie"] * (model.tie_model in TIE_MODELS)
    effects += [f"threshold {x}" for x in grades[: (len(grades) + 1) // 2]]

    as_cast = (PooledBallots if table.ballots else PooledVotes).of(table, pooled, **model._asdict())
    votes = as_cast
    if isinstance(as_cast, PooledBallots) and as_cast.ballots.level is not None:
        votes = PooledRatings.reweighted(as_cast, table.rows())
    fit = fit_pooled(votes.data)
    notices, parts = check_effects(votes, fit, effects), parts_of(votes, fit)
    return BoardFit(table, pooled, model, votes, as_cast, fit, parts, effects, notices)
