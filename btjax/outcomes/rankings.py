"""Verdicts on rankings. Plackett–Luce's pairs are Bradley–Terry, and a ballot is a voter."""

from dataclasses import replace

import numpy as np

from btjax.analyses.shared_cycles import shared_cycles_test
from btjax.batching.runner import Runner
from btjax.codes import Verdict
from btjax.inference.decision import Decision
from btjax.inference.findings import Findings, Rules
from btjax.inference.recurring_pairs import Recurring
from btjax.outcomes.ballot_orders import inner_ties, with_drawn_orders
from btjax.outcomes.ballot_rewards import with_ballot_rewards
from btjax.outcomes.wins import verdicts_of_votes
from btjax.table.table import Table


def verdicts_of_rankings(
    table: Table, rules: Rules, runner: Runner, recurring: Recurring
) -> Findings:
    """The test drops tied pairs, so any cycle must also stand with their orders drawn."""
    found, ballots = _of_pairs(table, rules, runner, recurring), table.ballots
    assert ballots is not None
    if not inner_ties(ballots).any():
        return found

    def share_a_cycle(x: Findings) -> bool:
        if recurring is None or x.surplus is None:
            return False
        test = shared_cycles_test(recurring, x.surplus, x, rules.alpha, runner)
        return test is not None and test.p_value <= rules.alpha

    shared = share_a_cycle(found)
    if not (shared or found.overall.verdict == Verdict.obstructed or len(found.obstructed())):
        return found
    rewards = with_ballot_rewards(found.fits, table, runner).rewards[ballots.response]
    whole = with_drawn_orders(table, rewards, runner.rng(stream=9))
    again = _of_pairs(whole, rules, runner, recurring)
    overall = _confirmed(found.overall, again.overall, rules.tolerance)
    return replace(
        found,
        each=_confirmed(found.each, again.each, rules.tolerance),
        overall=Decision(*(np.asarray(x).item() for x in overall)),
        surplus=again.surplus if shared and not share_a_cycle(again) else found.surplus,
    )


def _confirmed(first: Decision, second: Decision, tolerance: float) -> Decision:
    """An obstruction has the larger p-value and the second verdict, but keeps its own effect."""
    obstructed = first.verdict == Verdict.obstructed
    unbounded = (second.verdict != Verdict.obstructed) & np.logical_not(
        (second.verdict == Verdict.scalar) & (first.effect_upper <= tolerance)
    )
    verdict = np.where(unbounded, Verdict.inconclusive, second.verdict)
    return first._replace(
        verdict=np.where(obstructed, verdict, first.verdict),
        p_value=np.where(obstructed, np.maximum(first.p_value, second.p_value), first.p_value),
        q_value=np.where(obstructed, np.maximum(first.q_value, second.q_value), first.q_value),
    )


def _of_pairs(table: Table, rules: Rules, runner: Runner, recurring: Recurring) -> Findings:
    """With `independent`, a voter's ballots are fresh draws. The pairs within one never are."""
    ballots, rows = table.ballots, table.rows()
    assert ballots is not None
    assert rows.ballot is not None
    named = np.full(len(ballots), -1)
    if ballots.voter is not None and rows.several_voters() and not rules.independent:
        returns = np.bincount(ballots.voter + 1)[ballots.voter + 1] > 1
        named = np.where(returns, ballots.voter, -1)

    # Ballots are sorted by what they say, so blocs of them in that order would be too much alike.
    own = len(ballots.voters) + runner.rng(stream=3).permutation(len(ballots))
    voters, voter = np.unique(np.where(named < 0, own, named), return_inverse=True)
    rows = replace(rows, voter=voter[rows.ballot], voters=[""] * len(voters))
    by_voter = replace(table, distinct_rows=rows, repeated_votes=0)
    findings = verdicts_of_votes(by_voter, rules._replace(independent=False), runner, recurring)
    return replace(findings, unit="voter")
