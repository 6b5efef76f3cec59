"""Tables large enough for their prompts to start with few draws, or to share their laws."""

from collections.abc import Collection, Iterator

import numpy as np

import btjax
from benchmarks.designs.synthetic import Sample, as_table, complete, draw, true_effect, voted
from benchmarks.simulations.rows import Row, at_most, false_alarms, rate, rejects, share
from btjax import Verdict
from btjax.evidence.monte_carlo import bonferroni_p
from btjax.inference.draws import FEW
from btjax.results.audit import Audit
from btjax.results.summary import Summary

Rng = np.random.Generator
_PROMPTS, _EDGES = 1400, complete(8)


def _unlike(rng: Rng) -> Sample:
    """A few prompts have hundreds of votes a pair, and get whole blocks of draws."""
    votes = np.where(np.arange(_PROMPTS) % 40 == 0, 300, rng.integers(2, 6, _PROMPTS))
    return voted(rng, _EDGES, draw(rng, _EDGES, 1, _PROMPTS).logits, votes[:, None])


def _lopsided(rng: Rng) -> Sample:
    return voted(rng, _EDGES, 2 * draw(rng, _EDGES, 1, 2 * _PROMPTS).logits, 4)


_DESIGNS = {
    "one vote a pair": lambda rng: draw(rng, _EDGES, 1, 2 * _PROMPTS),
    "unlike prompts": _unlike,
    "lopsided pairs": _lopsided,
    "θ just beyond the tolerance": lambda rng: draw(rng, _EDGES, 8, _PROMPTS, 0.283),
}


def _audit(rng: Rng, sample: Sample) -> Audit:
    result = btjax.audit(as_table(sample), seed=int(rng.integers(2**31)))
    middling = bonferroni_p(*np.full((2, 1), 9 / (1 + FEW)))
    if middling not in result._details.findings.each.p_value:
        raise AssertionError("No p-value came from few draws.")
    return result


def few_draws(rng: Rng, sets: int = 200, designs: Collection[str] = _DESIGNS) -> Iterator[Row]:
    """False alarms on scalar votes; and on cyclic ones, bounds that are too low."""
    for name in designs:
        samples = (_DESIGNS[name](rng) for _ in range(sets))
        if name.startswith("θ"):
            found = [(true_effect(x), _audit(rng, x).summary) for x in samples]
            missed = 1 - at_most([x for x, _ in found], [x.effect_upper for _, x in found])
            yield false_alarms(f"{name}: bound too low", missed)
            yield false_alarms(f"{name}: scalar", [x.verdict == Verdict.scalar for _, x in found])
        else:
            yield from _false_alarms(name, [_audit(rng, x).summary for x in samples])


def few_draws_power(rng: Rng, sets: int = 200) -> Iterator[Row]:
    """Weak cycles everywhere, strong ones in some prompts, and one cyclic prompt of many votes."""
    weak = [_audit(rng, draw(rng, _EDGES, 5, _PROMPTS, 0.16)).summary.p_value for _ in range(sets)]
    yield share("RMS 0.16 everywhere: rejected", rejects(weak), 0.6)

    planted, first = np.arange(_PROMPTS) % 10 == 0, np.arange(_PROMPTS) == 0
    named, covered, alone = [], [], []
    for _ in range(max(sets // 10, 1)):
        sample = draw(rng, _EDGES, 5, _PROMPTS, np.where(planted, 1.5, 0.0))
        prompts = _audit(rng, sample).prompts
        named.append([x.verdict == Verdict.obstructed for x in prompts])
        sample = draw(rng, _EDGES, 5, _PROMPTS, 0.7)
        truth = [true_effect(sample._replace(logits=x[None])) for x in sample.logits]
        covered += list(at_most(truth, [x.effect_upper for x in _audit(rng, sample).prompts]))
        sample = draw(rng, _EDGES, 1, _PROMPTS, 1.0 * first)
        votes = np.where(first, 1000, 3)[:, None]
        alone.append(_audit(rng, voted(rng, _EDGES, sample.logits, votes)).summary.p_value)
    named = np.array(named)
    yield share("RMS 1.5 in a tenth: those named", named[:, planted], 0.75)
    yield share("RMS 1.5 in a tenth: named but scalar", ~planted[np.nonzero(named)[1]], most=0.12)
    yield rate("RMS 0.7: a prompt's θ covered", np.array(covered)[~np.isnan(covered)], 0.93)
    yield share("one cyclic prompt of many votes: rejected", rejects(alone), 1)


def like_prompts(rng: Rng, sets: int = 200) -> Iterator[Row]:
    """Few distinct tables, whose laws are listed. Draws shared among them would show here."""
    for n, votes, prompts in ((3, 5, 3000), (4, 1, 3000), (4, 2, 20_000)):
        samples = (draw(rng, complete(n), votes, prompts) for _ in range(sets))
        found = [btjax.audit(as_table(x), seed=int(rng.integers(2**31))).summary for x in samples]
        yield from _false_alarms(f"{prompts:,}×{n}×{votes}", found)
        pooled = [x.pooled and x.pooled.verdict == Verdict.obstructed for x in found]
        yield false_alarms(f"{prompts:,}×{n}×{votes}: pooled obstructed", pooled)


def _false_alarms(name: str, summaries: list[Summary]) -> Iterator[Row]:
    yield false_alarms(f"{name}: rejected", rejects([x.p_value for x in summaries]))
    named = [x.verdicts["obstructed"] > 0 for x in summaries]
    yield false_alarms(f"{name}: any prompt obstructed", named)
    shared = [x.shared_cycles and x.shared_cycles.p_value for x in summaries]
    yield false_alarms(f"{name}: shared cycles", rejects(shared))
