"""The page of what works with which outcome, from what the outcomes declare."""

from btjax.inference.capability import Capability
from btjax.outcomes.kinds import OUTCOMES

_TEXT = """\
# What works with which data

`summary.outcome` names the kind of data that an audit read. Every kind gets rewards and a verdict.
An option that a kind cannot support is refused, and an explanation is left out.

{table}

`votes` are wins, losses and ties, and `deterministic` are the votes of a [judge](probe.md) that
never changes them. [Probabilities](probabilities.md#probabilities-with-noise) that may be shares of
samples are tested as votes, and so are [grades](grades.md) if too few pairs were graded twice.
Votes in [rounds](rounds.md) get no second test, no check for guessing, no pooled verdict and no
split of a loss.
"""


def build() -> str:
    rows = [["", *(f"`{outcome.name}`" for outcome in OUTCOMES)], ["---"] * (1 + len(OUTCOMES))]
    for feature in Capability:
        rows.append([feature.value, *("yes" if feature in x.supports else "no" for x in OUTCOMES)])
    return _TEXT.format(table="\n".join(f"| {' | '.join(row)} |" for row in rows))
