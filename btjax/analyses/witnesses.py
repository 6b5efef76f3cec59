"""Why a prompt is obstructed: its witness cycle, the pairs to blame, and who beats its best."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from btjax import limits
from btjax.analyses.top import Top, top_responses
from btjax.batching.kernel import kernel
from btjax.batching.padding import Indices
from btjax.batching.runner import Runner
from btjax.graphs.incidence import Graph
from btjax.hodge.certificate import certify
from btjax.hodge.sensitivity import sensitivity
from btjax.inference.evidence import TestedField
from btjax.inference.findings import Findings
from btjax.numerics import AnyArray, divide
from btjax.table.ragged import PerPair
from btjax.table.table import Table

BLAMED = 3


@dataclass(frozen=True, slots=True)
class Comparison:
    """One pair's evidence, seen from `a`: its votes, or a judge's probability that it wins."""

    a: str
    b: str
    wins_a: float | None
    wins_b: float | None
    p_a: float | None
    share: float
    """The share of the prompt's cyclic energy that goes if this pair is removed.

    For choices, it is the share of X² that lies in the sets which were counted.
    """
    options: list[str] | None = None
    """If these are the choices from one set, its responses."""
    beside: str | None = None
    """If they are the choices from all sets that also offer some response, its name."""
    without: str | None = None
    """Or from all that do not."""
    grades: list[int] | None = None
    """If the votes have grades, how many have each, from most for `a` to most for `b`."""


class Witness(NamedTuple):
    """The fields that only an obstructed prompt has, and last its tested pairs' residuals."""

    witness: list[str] | None = None
    circulation: float | None = None
    witness_steps: list[Comparison] | None = None
    blame: list[Comparison] | None = None
    top: Top | None = None
    residuals: Float[np.ndarray, " tested"] = np.zeros(0)

    def along(self, cycle: list[Comparison], circulation: float) -> "Witness":
        """With this cycle, head to tail, unless it is empty."""
        found = dict(witness=[x.a for x in cycle], circulation=circulation, witness_steps=cycle)
        return self._replace(**{name: x if cycle else None for name, x in found.items()})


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
    study, evidence, prompts = findings.study, findings.evidence, findings.obstructed()
    found = find_witnesses(
        study.table, evidence.field, prompts, evidence.probabilities, study.runner
    )
    return with_tops(findings, found)


def with_tops(findings: Findings, found: dict[int, Witness]) -> dict[int, Witness]:
    """Each with the response that a scalar reward would choose, in the component of its cycle."""
    beside = {p: x.witness[0] if x.witness else None for p, x in found.items()}
    return {p: found[p]._replace(top=top) for p, top in top_responses(findings, beside).items()}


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

    def step(e: int, direction: float) -> Comparison:
        pair, order = pairs[e], 1 if direction >= 0 else -1
        (a, b), share = (table.names[i] for i in ends[pair, ::order]), float(found.share[e])
        if judged is None:
            wins, losses = map(int, table.decisive()[pair, ::order])
            sizes = None if grades is None else grades[pair, ::order].astype(int).tolist()
            return Comparison(a, b, wins, losses, None, share, grades=sizes)
        p = float(judged[pair])
        return Comparison(a, b, None, None, p if direction >= 0 else 1 - p, share)

    def witness(prompt: int) -> Witness:
        own = graphs.pairs[prompt]
        cycle = [step(e, found.witness[e]) for e in own.start + np.flatnonzero(found.witness[own])]
        # Pairs that share the blame equally, up to rounding, are listed in order of name.
        worst = own.start + np.argsort(-found.share[own].round(9), kind="stable")[:BLAMED]
        blame = [step(e, found.residual[e]) for e in worst if found.share[e] > 0]
        blamed = Witness(blame=blame, residuals=np.asarray(found.residual[own]))
        return blamed.along(head_to_tail(cycle), float(found.circulation[prompt]))

    return {prompt: witness(prompt) for prompt in obstructed.tolist()}


def head_to_tail(steps: list[Comparison]) -> list[Comparison]:
    """The steps of a cycle in their order, from its first response."""
    leaving = {step.a: step for step in steps}
    ordered = [leaving[min(leaving)]] if steps else []
    while len(ordered) < len(steps):
        ordered.append(leaving[ordered[-1].b])
    return ordered
