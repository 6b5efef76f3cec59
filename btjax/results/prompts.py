"""What an audit finds in each prompt."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from btjax.analyses.witnesses import Step, Witness
from btjax.codes import Verdict
from btjax.inference.findings import Findings
from btjax.results.forms import Columns, optional, text, whole
from btjax.table.ragged import Runs
from btjax.table.table import Table

_BATCH = 4096  # As Python objects, a million prompts' findings would take gigabytes.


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

    @classmethod
    def _of(cls, names: Sequence[str], step: Step) -> "Comparison":
        options = [names[i] for i in step.options] if step.options else None
        beside, without = (None if i is None else names[i] for i in (step.beside, step.without))
        details = options, beside, without, step.grades
        return cls(names[step.a], names[step.b], *step[2:6], *details)


@dataclass(frozen=True, slots=True)
class Top:
    """The response with the highest reward, and the one that beats it most often, if any does.

    Only pairs that were compared count. `probability` is the share of `votes`, with ties as half
    wins, or the judge's own.
    """

    name: str
    beaten_by: str | None
    probability: float | None
    votes: float | None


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


class Explanation(NamedTuple):
    """The fields that only an obstructed prompt has."""

    witness: list[str] | None = None
    circulation: float | None = None
    witness_steps: list[Comparison] | None = None
    blame: list[Comparison] | None = None
    top: Top | None = None

    @classmethod
    def of(cls, names: Sequence[str], found: Witness) -> "Explanation":
        """With names in place of indices."""
        cycle, blame = ([Comparison._of(names, x) for x in y] for y in (found.cycle, found.blame))
        top = None
        if best := found.best:
            beaten_by = None if best.beaten_by is None else names[best.beaten_by]
            top = Top(names[best.response], beaten_by, best.share, best.votes and whole(best.votes))
        if not cycle:
            return cls(blame=blame, top=top)
        return cls([step.a for step in cycle], found.circulation, cycle, blame, top)


def prompt_numbers(table: Table, findings: Findings) -> Columns:
    """The fields of `PromptResult` that hold one number, and the verdict's code."""
    fits = findings.fits
    return dict(
        responses=table.responses.sizes,
        edges=fits.edges.astype(np.int64),
        components=findings.components(table),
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
    table: Table, findings: Findings, witnesses: Mapping[int, Witness]
) -> Iterator[dict[str, list[Any]]]:
    """All the fields of `PromptResult`, in order, with their values for a batch of prompts."""
    numbers, disconnected = prompt_numbers(table, findings), findings.disconnected(table)
    numbers["verdict"] = np.array(list(Verdict), object)[findings.each.verdict]
    e_values = findings.evidence.by_prompt if findings.evidence else np.full(len(table), np.nan)
    for start in range(0, len(table), _BATCH):
        batch = slice(start, start + _BATCH)
        bounds = table.responses.starts[start : start + _BATCH + 1]
        own, runs = slice(bounds[0], bounds[-1]), Runs(bounds - bounds[0])
        rewards, component = findings.fits.rewards[own], findings.fits.component[own]
        order = np.lexsort((-rewards.round(12), component, runs.prompts()))
        names = text(table.names[own])[order].tolist()
        ranked = zip(names, optional(rewards[order]), strict=True)

        groups: list[Any] = [None] * len(bounds[1:])
        for p in np.flatnonzero(disconnected[batch]).tolist():
            members = {}
            for name, group in zip(names[runs[p]], component[order[runs[p]]].tolist(), strict=True):
                members.setdefault(group, []).append(name)
            groups[p] = list(members.values())

        found = explanations(table.names, witnesses, range(len(table))[batch])
        yield dict(
            prompt=table.prompts[batch],
            **{name: optional(x[batch]) for name, x in numbers.items()},
            rewards=[dict(itertools.islice(ranked, size)) for size in runs.sizes.tolist()],
            reward_groups=groups,
            **dict(zip(Explanation._fields, map(list, zip(*found, strict=True)), strict=True)),
            e_value=optional(e_values[batch]),
        )


def explanations(
    names: Sequence[str], witnesses: Mapping[int, Witness], prompts: range
) -> list[Explanation]:
    """One for each prompt, which is empty unless that is obstructed."""
    none = Explanation()
    return [Explanation.of(names, witnesses[p]) if p in witnesses else none for p in prompts]
