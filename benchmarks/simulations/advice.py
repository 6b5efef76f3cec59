"""Whether the first screen's advice is right: to use the scores, or to avoid some prompts."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy.special import expit, logit

import btjax
from benchmarks.designs.synthetic import Sample, as_table, complete, draw, true_effect, voted
from benchmarks.simulations.rows import Row, false_alarms, share
from btjax.report.audit.answers import can_i_use
from btjax.report.audit.next_step import next_step

Rng = np.random.Generator
_EDGES = complete(6)


def _guessed(rng: Rng) -> Sample:
    return voted(rng, _EDGES, logit(0.025 + 0.95 * expit(3 * draw(rng, _EDGES, 1, 60).logits)), 20)


def _few_strong(rng: Rng) -> Sample:
    """Three prompts have strong cycles, and so few of the votes that the mean stays small."""
    cyclic = np.arange(30) < 3
    logits = draw(rng, _EDGES, 1, 30, 1.5 * cyclic).logits
    return voted(rng, _EDGES, logits, np.where(cyclic, 40, 200)[:, None])


# No prompt's θ is beyond the tolerance by much.
HARMLESS: dict[str, Callable[[Rng], Sample]] = {
    "slight cycles, 300×6×10": lambda rng: draw(rng, _EDGES, 10, 300, 0.2),
    "slight cycles, 30×6×200": lambda rng: draw(rng, _EDGES, 200, 30, 0.2),
    "5% guessed, far apart, 60×6×20": _guessed,
}
# The table's θ is just beyond the tolerance, or twice that; or a few prompts' is far beyond.
HARMFUL: dict[str, Callable[[Rng], Sample]] = {
    "just beyond the tolerance, 100×6×20": lambda rng: draw(rng, _EDGES, 20, 100, 0.29),
    "twice the tolerance, 4×6×20": lambda rng: draw(rng, _EDGES, 20, 4, 0.58),
    "three strong prompts among 30": _few_strong,
}


def advice(rng: Rng, sets: int = 200, designs: Iterable[str] = ()) -> Iterator[Row]:
    """The rates are among all sets, and so include those that are not obstructed."""
    for name in designs or HARMLESS | HARMFUL:
        samples = [(HARMLESS | HARMFUL)[name](rng) for _ in range(sets)]
        audits = [btjax.audit(as_table(x), seed=seed) for seed, x in enumerate(samples)]
        word = np.array([can_i_use(x).split(" (")[0] for x in audits])
        steps = [next_step(x).advice for x in audits]
        size = np.array([true_effect(x) for x in samples])
        name = f"{name}, θ = {size.mean():.2f}"
        if name.startswith(tuple(HARMLESS)):
            yield false_alarms(f"{name}: told to drop prompts", ["without" in x for x in steps])
            yield share(f"{name}: told to use the scores", [x.startswith("Use") for x in steps])
            continue
        yield false_alarms(f"{name}: 'Nearly'", (word == "Nearly") & (size > 0.2))
        wrong = (word == "Probably") & (size > 0.4)
        yield false_alarms(f"{name}: 'Probably', though beyond twice the tolerance", wrong)
        yield share(f"{name}: told to keep every prompt", ["keep every" in x for x in steps])
