"""Whether an obstructed prompt's top score is shown to lose to some rival."""

from dataclasses import dataclass

import numpy as np
import scipy
from jaxtyping import Float, Int

from btjax.analyses.rivals import Contests, Rivals
from btjax.evidence.multiple_testing import benjamini_hochberg
from btjax.inference.capability import Capability
from btjax.inference.findings import Findings
from btjax.numerics import divide
from btjax.table.ragged import row_sums
from btjax.values import whole

_EVEN = 1e-9  # A judge's lead that is no larger comes from rounding in merging its two orders.


@dataclass(frozen=True, slots=True)
class Top:
    """The response with the highest reward, and the rival that is most clearly shown to beat it.

    Only pairs that were compared count. `probability` is the share of `votes`, with ties as half
    wins, or the judge's own.
    """

    name: str
    beaten_by: str | None = None
    probability: float | None = None
    votes: float | None = None


def top_responses(findings: Findings, beside: dict[int, str | None]) -> dict[int, Top]:
    """For each obstructed prompt, in the component of the named response, or else of its first.

    Which prompts are obstructed depends on the same votes. So the false discovery rate is held over
    all that have a cycle, and the others count as tests that found nothing.
    """
    if not beside:
        return {}
    table, evidence = findings.study.table, findings.evidence
    contests = Contests.of(findings, np.array(list(beside)))
    places = [table.names[table.responses[p]].index(x) if x else 0 for p, x in beside.items()]
    tops = contests.top[contests.graphs.responses.starts[:-1] + np.array(places, int)]
    found = {p: Top(table.names[i]) for p, i in zip(beside, contests.response[tops], strict=True)}

    met = np.flatnonzero(contests.playing[tops])
    rivals = contests.rivals(tops[met])
    if counted := Capability.counts in evidence.supports:
        each = _p_values(rivals, contests.graphs.pairs.sizes[met], len(table.rounds) > 1)
        best, p_values = rivals.best(-each), np.ones(np.count_nonzero(evidence.fits.cycles))
        p_values[: len(best)] = np.minimum(each[best], 1)
        shown = benjamini_hochberg(p_values)[: len(best)] <= findings.study.rules.alpha
    else:
        best = rivals.best(leads := rivals.leads())
        shown = leads[best] > _EVEN

    prompts, sums = np.array(list(beside))[met[shown]].tolist(), rivals.sums[best[shown]]
    votes, beating = row_sums(sums), contests.response[rivals.response[best[shown]]]
    shares = divide(sums @ [1, 0, 0.5], votes).tolist()
    for p, rival, share, cast in zip(prompts, beating, shares, votes.tolist(), strict=True):
        found[p] = Top(found[p].name, table.names[rival], share, whole(cast) if counted else None)
    return found


def _p_values(
    rivals: Rivals, pairs: Int[np.ndarray, " leaders"], many_looks: bool
) -> Float[np.ndarray, " rivals"]:
    """Of the sign test on the decisive votes, times the number of tests that might have been made.

    Those are the top's rivals. That the top was picked needs no allowance, since each loss makes a
    response less likely to be picked. Votes in rounds may follow the outcomes, so there either end
    of any pair counts, and the test is a likelihood ratio, mixed evenly over chances above ½.
    """
    decisive, leads = rivals.sums @ [1, 1, 0], rivals.leads()
    wins, losses = (decisive + leads) / 2, (decisive - leads) / 2
    if many_looks:
        mixed = (decisive + 1) * np.log(2) + scipy.special.betaln(wins + 1, losses + 1)
        above = scipy.special.betainc(losses + 1, wins + 1, 0.5)
        each, tests = np.exp(-mixed) / np.maximum(above, 0.5), 2 * pairs
    else:
        each, tests = scipy.special.betainc(wins, losses + 1, 0.5), rivals.of_leader.sizes
    return np.where(leads > 0, each * rivals.of_leader.spread(tests), np.inf)
