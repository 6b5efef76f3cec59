"""Why a prompt is obstructed: its witness cycle, the pairs to blame, and who beats its best."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from btjax import limits
from btjax.batching.kernel import kernel
from btjax.batching.padding import Indices
from btjax.batching.runner import Runner
from btjax.graphs.incidence import Graph
from btjax.hodge.certificate import certify
from btjax.hodge.sensitivity import sensitivity
from btjax.inference.evidence import TestedField
from btjax.inference.findings import Findings
from btjax.models.bradley_terry import half_wins
from btjax.numerics import AnyArray, divide
from btjax.table.ragged import PerPair
from btjax.table.table import Table

BLAMED = 3


class Step(NamedTuple):
    """A `Comparison`, with the indices of its two responses in place of their names."""

    a: int
    b: int
    wins_a: int | None
    wins_b: int | None
    p_a: float | None
    share: float
    options: tuple[int, ...] | None = None
    beside: int | None = None
    without: int | None = None
    grades: list[int] | None = None


class Best(NamedTuple):
    """The best response; and any that beats it, with its share of their votes and their number."""

    response: int
    beaten_by: int | None = None
    share: float | None = None
    votes: float | None = None


class Witness(NamedTuple):
    """A cycle, head to tail; its circulation; the pairs to blame; and the tested residuals."""

    cycle: list[Step]
    circulation: float
    blame: list[Step]
    residuals: Float[np.ndarray, " tested"]
    best: Best | None = None


class Blame(NamedTuple):
    """A witness cycle; each pair's residual, and the share of the misfit that goes with it."""

    witness: Float[AnyArray, " m"]
    circulation: Float[AnyArray, "*prompts"]
    residual: Float[AnyArray, " m"]
    share: Float[AnyArray, " m"]


@kernel("Finding witnesses", pairs="logits weights witness residual share")
def blame_pairs(
    graph: Graph, logits: Float[AnyArray, " m"], weights: Float[AnyArray, " m"]
) -> Blame:
    """Of an obstructed field."""
    certificate, slopes = certify(graph, logits, weights), sensitivity(graph, logits, weights)
    energy = weights * slopes.weight
    # Without leverages, which a large graph lacks, an edge's own misfit is a lower bound.
    share = (energy if graph.n > limits.MAX_INVERTED else slopes.removal) / energy.sum()
    residual = divide(slopes.logit, 2 * weights)  # `∂Q/∂ℓ = 2wρ`, which saves a solve.
    return Blame(certificate.witness, certificate.circulation, residual, share.clip(0, 1))


def explain_pairs(findings: Findings) -> dict[int, Witness]:
    """For each obstructed prompt. Others get none: a cycle that noise could make is no witness."""
    prompts, table, runner = findings.obstructed(), findings.study.table, findings.study.runner
    found = find_witnesses(
        table, findings.evidence.field, prompts, findings.evidence.probabilities, runner
    )
    return {p: x._replace(best=best_response(table, findings, p, x)) for p, x in found.items()}


def find_witnesses(
    table: Table, field: TestedField, obstructed: Indices, judged: PerPair | None, runner: Runner
) -> dict[int, Witness]:
    """One for each of the listed prompts. `judged` are a judge's probabilities."""
    if not len(obstructed):
        return {}
    graphs, pairs, logits, weights = field
    found = runner.run(blame_pairs, graphs, obstructed, logits=logits, weights=weights)
    ends, rows = table.ends(), table.distinct_rows
    grades = table.grade_counts() if rows and rows.grades else None

    def step(e: int, direction: float) -> Step:
        pair, order = pairs[e], 1 if direction >= 0 else -1
        (a, b), share = ends[pair, ::order].tolist(), float(found.share[e])
        if judged is None:
            wins, losses = map(int, table.decisive()[pair, ::order])
            sizes = None if grades is None else grades[pair, ::order].astype(int).tolist()
            return Step(a, b, wins, losses, None, share, grades=sizes)
        p = float(judged[pair])
        return Step(a, b, None, None, p if direction >= 0 else 1 - p, share)

    def witness(prompt: int) -> Witness:
        own = graphs.pairs[prompt]
        cycle = [step(e, found.witness[e]) for e in own.start + np.flatnonzero(found.witness[own])]
        # Pairs that share the blame equally, up to rounding, are listed in order of name.
        worst = own.start + np.argsort(-found.share[own].round(9), kind="stable")[:BLAMED]
        blame = [step(e, found.residual[e]) for e in worst if found.share[e] > 0]
        circulation = float(found.circulation[prompt])
        return Witness(head_to_tail(cycle), circulation, blame, np.asarray(found.residual[own]))

    return {prompt: witness(prompt) for prompt in obstructed.tolist()}


def head_to_tail(steps: list[Step]) -> list[Step]:
    """The steps of a cycle in their order, from its first response."""
    leaving = {step.a: step for step in steps}
    ordered = [leaving[min(leaving)]] if steps else []
    while len(ordered) < len(steps):
        ordered.append(leaving[ordered[-1].b])
    return ordered


def best_response(table: Table, findings: Findings, prompt: int, witness: Witness) -> Best:
    """Whether the response that a scalar reward would choose, in the witness's component, loses."""
    own, pairs, fits = table.responses[prompt], table.pairs[prompt], findings.evidence.fits
    first = witness.cycle[0].a if witness.cycle else own.start
    beside = fits.component[own] == fits.component[first]
    best = int(np.nanargmax(np.where(beside, fits.rewards[own].round(12), -np.inf)))
    (i, j), (wins, losses) = table.edges[pairs].T, half_wins(table.tallies[pairs]).T
    votes, judged = wins + losses, findings.evidence.probabilities
    share = divide(wins, votes) if judged is None else judged[pairs]
    against = np.select([votes == 0, i == best, j == best], [0, 1 - share, share], 0)
    if against[e := against.argmax()] <= 0.5:
        return Best(own.start + best)
    rival = own.start + i[e] + j[e] - best
    return Best(own.start + best, rival, float(against[e]), votes[e] if judged is None else None)
