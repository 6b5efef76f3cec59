"""Which outcome a table holds."""

from btjax.evidence.sampling import could_be_a_vote
from btjax.inference.outcome import Outcome
from btjax.outcomes.choices import Choices
from btjax.outcomes.deterministic import Deterministic
from btjax.outcomes.grades import Grades
from btjax.outcomes.probabilities import Probabilities
from btjax.outcomes.rankings import RankedBallots
from btjax.outcomes.wins import Wins
from btjax.table.probabilities import distinct_values, has_far_logits
from btjax.table.table import Kind, Table

_BY_KIND: dict[Kind, Outcome] = {
    Kind.votes: Wins(),
    Kind.grades: Grades(),
    Kind.rankings: RankedBallots(),
    Kind.choices: Choices(),
    Kind.probabilities: Probabilities(),
}
OUTCOMES: tuple[Outcome, ...] = (*_BY_KIND.values(), Deterministic())


def outcome_of(table: Table) -> Outcome:
    """The votes of a judge that never changes them are held as probabilities of 0, ½ and 1."""
    steady = table.origin.deterministic and not has_far_logits(table)
    if steady and could_be_a_vote(distinct_values(table)[0]).all():
        return Deterministic()
    return _BY_KIND[table.kind]
