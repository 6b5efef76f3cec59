"""What pairs that close no cycle can still show, and what it would take to close some."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from btjax import limits
from btjax.analyses.analysis import Finding, analysis
from btjax.collection.allocation import next_round
from btjax.evidence.few_clusters import FEWEST
from btjax.inference.capability import Capability
from btjax.inference.estimate import FEWEST_VOTES, Estimate, clustered_mean, units_of
from btjax.inference.evidence import Evidence
from btjax.inference.findings import Findings
from btjax.inference.recurring_pairs import Recurring
from btjax.numerics import divide
from btjax.table.ragged import sum_by
from btjax.table.table import Rows, Table

_MOSTLY = 0.9  # In a large set, a few prompts close a cycle by accident.
PerRow = Float[np.ndarray, " rows"]


@dataclass(frozen=True, slots=True)
class Acyclic:
    """A table whose prompts have no cycle. docs/one-pair.md describes each field."""

    single_pairs: int
    repeated_pairs: int
    agreement: float | None
    first_wins: Estimate | None
    longer_wins: Estimate | None
    larger_wins: dict[str, Estimate | None]
    models: int | None
    suggest_budget: int | None


@analysis()
def acyclic(findings: Findings) -> Finding[Acyclic]:
    """For a table of pairs in which nearly all prompts have no cycle."""
    table = findings.study.table
    if table.ballots or np.mean(findings.evidence.fits.cycles == 0) < _MOSTLY:
        return Finding()
    from btjax.io.lengths import lengths_of  # `import btjax` does not load DuckDB.

    return Finding(describe_acyclic(findings, lengths_of(table)))


def describe_acyclic(findings: Findings, lengths: Float[np.ndarray, " responses"]) -> Acyclic:
    """From the decisive votes that count. A length is NaN if it is not known."""
    table, recurring = findings.evidence.counted, findings.study.recurring
    rows, by_voter = _decisive(findings.evidence), findings.evidence.unit == "voter"

    def won_by_greater(gaps: PerRow) -> Estimate | None:
        """`gaps` are the first position's values less the second's."""
        wins = np.where(gaps > 0, *rows.counts[:, :2].T)
        return _share(table, rows, wins, 1.0 * (np.nan_to_num(gaps) != 0), by_voter)

    first_wins = None
    if table.origin.ordered:
        first_wins = _share(table, rows, rows.counts[:, 0], _balance(rows, recurring), by_voter)
    covariates = zip(table.origin.covariates(), rows.covariates.T, strict=True)
    return Acyclic(
        int(np.sum(table.responses.sizes == 2)),
        *_agreement(table, rows),
        first_wins=first_wins,
        longer_wins=won_by_greater(table.gaps(lengths)[rows.pair] * (1 - 2 * rows.swapped)),
        larger_wins={name: won_by_greater(gaps) for name, gaps in covariates},
        models=recurring and len(recurring.pooled.table.names),
        suggest_budget=_to_close_cycles(table, findings),
    )


def _decisive(evidence: Evidence) -> Rows:
    """The rows, without ties. A probability or a fractional count is one vote, the way it leans."""
    table, judged = evidence.counted, Capability.counts not in evidence.supports
    rows = table.rows()
    counts = rows.counts * [1, 1, 0]
    size = rows.counts.sum(axis=1, keepdims=True) if judged else 1.0
    soft = table.fractional[rows.pair] | judged
    counts = np.where(soft[:, None], np.round(size) * (counts > counts[:, [1, 0, 2]]), counts)
    return replace(rows, counts=counts).only(counts.any(axis=1))


def _agreement(table: Table, rows: Rows) -> tuple[int, float | None]:
    """The pairs with several votes, and how often two of those agree, with pairs weighing alike."""
    counts = sum_by(rows.pair, rows.oriented(), len(table.edges))
    counts = counts[counts.sum(axis=1) > 1]
    votes = counts.sum(axis=1)
    agree = np.sum(counts * (counts - 1), axis=1) / (votes * (votes - 1))
    return len(agree), float(agree.mean()) if len(agree) else None


def _balance(rows: Rows, recurring: Recurring) -> PerRow:
    """Weights by which recurring names meet as often in each order, so that merit cancels."""
    if recurring is None:
        return np.ones(len(rows.pair))
    cell = 2 * recurring.pooled.pair[rows.pair] + rows.swapped
    votes = np.bincount(cell, rows.counts.sum(axis=1), 2 * len(recurring.pooled.table.edges))
    return divide(2 * votes[cell ^ 1], votes[cell] + votes[cell ^ 1])


def _share(
    table: Table, rows: Rows, wins: PerRow, weights: PerRow, by_voter: bool
) -> Estimate | None:
    """The weighted share of votes that are wins, with the p-value of its being a half.

    Repeats of a pair say little more of what its responses have in common with others, so the
    unit is the prompt; or among a few prompts, the pair.
    """
    kept = weights > 0
    rows, wins, weights = rows.only(kept), wins[kept], weights[kept]
    votes = rows.counts.sum(axis=1)
    if len(np.unique(rows.pair)) < FEWEST or votes.sum() < FEWEST_VOTES:
        return None
    few = len(np.unique(table.pairs.prompts()[rows.pair])) < FEWEST
    ways = [rows.pair] * few + units_of(table, rows, by_voter)
    noise = float(weights**2 @ votes / 4)
    lead = clustered_mean(weights * (wins - votes / 2), weights * votes, ways, noise)
    if lead.lower is None or lead.upper is None:
        return None
    shares = np.clip(0.5 + np.array([lead.estimate, lead.lower, lead.upper]), 0, 1)
    return Estimate(*shares.tolist(), p_value=lead.p_value)


def _to_close_cycles(table: Table, findings: Findings) -> int | None:
    """Comparisons that join each prompt's responses, and then close one cycle where there is none.

    None if no prompt has a third response, or if one has too many for `suggest`.
    """
    sizes = table.responses.sizes
    open_ = (sizes > 2) & (findings.evidence.fits.cycles == 0)
    if not open_.any() or sizes.max() > limits.MAX_ALL_PAIRS:
        return None
    each = 1 if next_round(table) is None else 3  # A round has to hold a whole triangle.
    needed = np.sum(findings.components() - 1) + open_.sum()
    return min(each * int(needed), limits.MAX_BUDGET)
