"""Rankings. Plackett–Luce's pairs are Bradley–Terry, and a ballot is a voter."""

from dataclasses import replace

import numpy as np

from btjax.batching.runner import Stream
from btjax.codes import Verdict
from btjax.inference.capability import Capability, capabilities
from btjax.inference.decision import Case, decide
from btjax.inference.evidence import Evidence, corrected
from btjax.inference.shared_residuals import shared_p_value
from btjax.inference.study import Rules, Study
from btjax.outcomes.ballot_orders import inner_ties, with_drawn_orders
from btjax.outcomes.ballot_rewards import with_ballot_rewards
from btjax.outcomes.wins import Wins
from btjax.table.table import ballots_of


class RankedBallots:
    """The pairs within the ballots are tested as wins, and the rewards are Plackett–Luce's."""

    name, likelihood = "rankings", "plackett-luce"
    supports = capabilities(
        Capability.counts,
        Capability.link,
        Capability.pooling,
        Capability.pair_cycles,
        Capability.loss_split,
    )

    def evidence(self, study: Study) -> Evidence:
        return corrected(_of_pairs(study), study, with_ballot_rewards, _allow_for_ties)


def _allow_for_ties(evidence: Evidence, study: Study) -> Evidence:
    """The test drops tied pairs, so any cycle must also stand with their orders drawn."""
    table, rules, ballots = study.table, study.rules, ballots_of(study.table)
    if not inner_ties(ballots).any():
        return evidence

    def share_a_cycle(found: Evidence) -> bool:
        p_value = shared_p_value(found, study)
        return p_value is not None and p_value <= rules.alpha

    if not ((shared := share_a_cycle(evidence)) or evidence.obstructs(rules)):
        return evidence
    rewards, rng = evidence.fits.rewards[ballots.response], study.runner.rng(Stream.orders_of_ties)
    again = _of_pairs(replace(study, table=with_drawn_orders(table, rewards, rng)))
    return replace(
        evidence,
        each=_confirmed(evidence.each, again.each, rules),
        whole=_confirmed(evidence.whole, again.whole, rules),
        residuals=again.residuals if shared and not share_a_cycle(again) else evidence.residuals,
    )


def _confirmed(first: Case, second: Case, rules: Rules) -> Case:
    """An obstruction takes the larger p-value, and then needs both bounds to be `scalar`."""
    both = first._replace(
        p_value=np.maximum(first.p_value, second.p_value),
        q_value=np.maximum(first.q_value, second.q_value),
        at_least=second.at_least,
        at_most=np.maximum(first.effect_upper, second.at_most),
    )
    obstructed = decide(first, rules).verdict == Verdict.obstructed
    return Case(*(np.where(obstructed, *x) for x in zip(both, first, strict=True)))


def _of_pairs(study: Study) -> Evidence:
    """With `independent`, a voter's ballots are fresh draws. The pairs within one never are."""
    table, rules, runner = study.table, study.rules, study.runner
    ballots, rows = ballots_of(table), table.rows()
    assert rows.ballot is not None
    named = np.full(len(ballots), -1)
    if ballots.voter is not None and rows.several_voters() and not rules.independent:
        returns = np.bincount(ballots.voter + 1)[ballots.voter + 1] > 1
        named = np.where(returns, ballots.voter, -1)

    # Ballots are sorted by what they say, so blocs of them in that order would be too much alike.
    own = len(ballots.voters) + runner.rng(Stream.blocs_of_ballots).permutation(len(ballots))
    voters, voter = np.unique(np.where(named < 0, own, named), return_inverse=True)
    rows = replace(rows, voter=voter[rows.ballot], voters=[""] * len(voters))
    by_voter = replace(table, distinct_rows=rows, repeated_votes=0)
    found = Wins().evidence(replace(study, table=by_voter, rules=rules._replace(independent=False)))
    return replace(found, unit="voter", supports=found.supports & RankedBallots.supports)
