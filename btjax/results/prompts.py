"""What an audit finds in each prompt."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from btjax.analyses.top import Top
from btjax.analyses.witnesses import Comparison, Witness
from btjax.codes import Verdict
from btjax.inference.findings import Findings
from btjax.results.forms import Columns, text
from btjax.table.ragged import Runs
from btjax.values import optional

_BATCH = 4096  # As Python objects, a million prompts' findings would take gigabytes.


@dataclass(frozen=True, slots=True)
class PromptResult:
    """The findings for one prompt. docs/output.md describes each field."""

    prompt: str | None
    responses: int
    edges: int
    components: int
    cycles: int
    coverage: float
    verdict: Verdict
    p_value: float | None
    q_value: float | None
    effect: float | None
    effect_upper: float | None
    finite_mle: bool
    rewards: dict[str, float | None]
    reward_groups: list[list[str]] | None
    witness: list[str] | None = None
    circulation: float | None = None
    witness_steps: list[Comparison] | None = None
    blame: list[Comparison] | None = None
    top: Top | None = None
    e_value: float | None = None


def prompt_numbers(findings: Findings) -> Columns:
    """The fields of `PromptResult` that hold one number, and the verdict's code."""
    table, fits = findings.study.table, findings.evidence.fits
    return dict(
        responses=table.responses.sizes,
        edges=fits.edges.astype(np.int64),
        components=findings.components(),
        cycles=fits.cycles,
        coverage=fits.coverage,
        verdict=findings.each.verdict,
        p_value=findings.each.p_value,
        q_value=findings.each.q_value,
        effect=findings.each.effect,
        effect_upper=findings.each.effect_upper,
        finite_mle=fits.finite_mle,
    )


def prompt_fields(
    findings: Findings, witnesses: Mapping[int, Witness]
) -> Iterator[dict[str, list[Any]]]:
    """All the fields of `PromptResult`, in order, with their values for a batch of prompts."""
    table = findings.study.table
    numbers, disconnected = prompt_numbers(findings), findings.disconnected()
    numbers["verdict"] = np.array(list(Verdict), object)[findings.each.verdict]
    fits, rounds, none = findings.evidence.fits, findings.evidence.e_values, Witness()
    e_values = rounds.by_prompt if rounds else np.full(len(table), np.nan)
    for start in range(0, len(table), _BATCH):
        batch = slice(start, start + _BATCH)
        bounds = table.responses.starts[start : start + _BATCH + 1]
        own, runs = slice(bounds[0], bounds[-1]), Runs(bounds - bounds[0])
        rewards, component = fits.rewards[own], fits.component[own]
        order = np.lexsort((-rewards.round(12), component, runs.prompts()))
        names = text(table.names[own])[order].tolist()
        ranked = zip(names, optional(rewards[order]), strict=True)

        groups: list[Any] = [None] * len(bounds[1:])
        for p in np.flatnonzero(disconnected[batch]).tolist():
            members = {}
            for name, group in zip(names[runs[p]], component[order[runs[p]]].tolist(), strict=True):
                members.setdefault(group, []).append(name)
            groups[p] = list(members.values())

        found = [witnesses.get(p, none) for p in range(len(table))[batch]]
        yield dict(
            prompt=table.prompts[batch],
            **{name: optional(x[batch]) for name, x in numbers.items()},
            rewards=[dict(itertools.islice(ranked, size)) for size in runs.sizes.tolist()],
            reward_groups=groups,
            **dict(zip(Witness._fields[:-1], map(list, zip(*found, strict=True)), strict=False)),
            e_value=optional(e_values[batch]),
        )
