"""A judge's exact probabilities: logits that are cut off, the floor, and penalties in training."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
import optax
from scipy.special import expit, logit

import btjax
from benchmarks.designs.synthetic import (
    Sample,
    as_frame,
    complete,
    dense,
    draw,
    expected_loss,
    newton,
    true_effect,
)
from benchmarks.designs.tables import as_read
from benchmarks.simulations.rows import Row, covers, false_alarms, share
from btjax import Verdict
from btjax.inference.findings import Findings

Rng, Report = np.random.Generator, Callable[[np.ndarray], np.ndarray]


class Design(NamedTuple):
    """How a judge turns its logits into probabilities, and what it is asked."""

    report: Report
    spread: float = 1.5  # Of the rewards.
    position: float | None = None  # Its effect, if pairs are shown in both orders.
    sway: float = 0.0  # How far that varies from pair to pair.
    failing: float = 0.0  # The share of calls with no answer.
    responses: int = 6
    prompts: int = 20


def _clipped(low: float, high: float) -> Report:
    return lambda x: expit(x.clip(low, high))


def _certain_beyond(limit: float) -> Report:
    return lambda x: np.where(np.abs(x) > limit, x > 0, expit(x))


CUTS = {
    "±4": Design(_clipped(-4, 4), 2.5),
    "±2": Design(_clipped(-2, 2)),
    "±1": Design(_clipped(-1, 1)),
    "0.99, three responses": Design(_clipped(*logit([0.01, 0.99])), 2, responses=3, prompts=60),
    "0.95, to two digits": Design(lambda x: expit(x).clip(0.05, 0.95).round(2)),
    "0.9, to one digit": Design(lambda x: expit(x).clip(0.1, 0.9).round(1)),
    "one digit, position 2": Design(lambda x: expit(x).round(1), position=2),
    "only above 2": Design(_clipped(-np.inf, 2)),
    "−1 and 3, position 1": Design(_clipped(-1, 3), position=1),
    "±4, position 2": Design(_clipped(-4, 4), 2.5, position=2),
    "±2, position 2.5": Design(_clipped(-2, 2), position=2.5),
    "±3, position 1 ± 0.7": Design(_clipped(-3, 3), position=1, sway=0.7),
    "±3, position 1.5, a fifth failing": Design(_clipped(-3, 3), position=1.5, failing=0.2),
    "0 or 1 beyond ±4": Design(_certain_beyond(4), 2.5),
    "0 or 1 beyond ±2, position 1": Design(_certain_beyond(2), position=1),
    "±2, one prompt of 30": Design(_clipped(-2, 2), responses=30, prompts=1, failing=0.5),
}


def _audit(rng: Rng, design: Design, cyclic: float) -> tuple[Findings, Sample]:
    """The findings, and the true logits."""
    edges = complete(design.responses)
    sample = draw(rng, edges, 1, design.prompts, cyclic / design.spread)
    logits = design.spread * sample.logits
    shown, asked = edges, logits
    if design.position is not None:
        bias = design.position + design.sway * rng.normal(size=logits.shape)
        shown, asked = np.vstack([edges, edges[:, ::-1]]), np.hstack([bias + logits, bias - logits])
    frame = as_frame(shown, p_a=design.report(asked))
    frame = frame[rng.random(len(frame)) >= design.failing]
    return btjax.audit(as_read(frame))._details.findings, sample._replace(logits=logits)


def cut_off_judges(rng: Rng, sets: int = 200, designs: Collection[str] = CUTS) -> Iterator[Row]:
    """Scalar judges; those with a cycle of RMS 0.8; and those whose θ is beyond the tolerance."""
    for name in designs:
        found = [_audit(rng, CUTS[name], 0)[0] for _ in range(sets)]
        named = [x.overall.verdict == Verdict.obstructed or len(x.obstructed()) > 0 for x in found]
        yield false_alarms(f"{name}: the table or any prompt obstructed", named)
        yield share(f"{name}: scalar", [x.overall.verdict == Verdict.scalar for x in found])
        cyclic = [_audit(rng, CUTS[name], 0.8) for _ in range(sets // 4)]
        verdicts = np.array([x.overall.verdict for x, _ in cyclic])
        truth = np.array([true_effect(sample) for _, sample in cyclic])
        yield share(f"{name}, RMS 0.8: obstructed", verdicts == Verdict.obstructed)
        wrong = (verdicts == Verdict.scalar) & (truth > 0.22)
        yield share(f"{name}, RMS 0.8: scalar, though θ > 0.22", wrong, most=0.05)
        seen = np.array([x.overall.effect for x, _ in cyclic])
        yield Row(f"{name}, RMS 0.8: median effect over θ", np.median(seen / truth), most=1.2)


# A design, and its cyclic RMS.
FLOORS = {
    "tenths, scalar": (Design(lambda x: expit(x).round(1), 1), 0),
    "tenths, RMS 0.3": (Design(lambda x: expit(x).round(1), 1), 0.3),
    "tenths, position 1, RMS 0.2": (Design(lambda x: expit(x).round(1), 1, position=1), 0.2),
    "twentieths, far apart, RMS 0.1": (Design(lambda x: (20 * expit(x)).round() / 20, 2), 0.1),
    "twentieths, RMS 0.5": (Design(lambda x: (20 * expit(x)).round() / 20, 1), 0.5),
    "two digits, one prompt": (
        Design(lambda x: expit(x).round(2), 1, responses=8, prompts=1),
        0.05,
    ),
    "±4, RMS 0.5": (CUTS["±4"], 0.5),
    "±2, RMS 0.5": (CUTS["±2"], 0.5),
    "0 or 1 beyond ±4, RMS 0.5": (CUTS["0 or 1 beyond ±4"], 0.5),
}


def _true_floor(sample: Sample) -> float:
    B, H = dense(sample.edges), expit(sample.logits)
    return expected_loss(H, newton(B, H, 1 - H) @ B) - expected_loss(H, sample.logits)


def judges_floor(rng: Rng, sets: int = 200, designs: Collection[str] = FLOORS) -> Iterator[Row]:
    """The floor of probabilities that were rounded or cut off, against that of the true ones."""
    for name in designs:
        trials = [_audit(rng, *FLOORS[name]) for _ in range(sets)]
        ends = [(y.lower, y.upper) if (y := x.evidence.floor) else (0, np.nan) for x, _ in trials]
        (lower, upper), truth = np.transpose(ends), np.array([_true_floor(x) for _, x in trials])
        yield false_alarms(
            f"{name}: floor not covered", 1 - covers(lower - 1e-9, truth, upper + 1e-9)
        )
        yield Row(f"{name}: median floor", np.median(truth))
        yield Row(f"{name}: median width", np.median(upper - lower))
        errors = [x.overall.effect - true_effect(sample) for x, sample in trials]
        yield Row(f"{name}: mean error of the effect", np.mean(errors))


def _towards_fit(logits: jax.Array) -> jax.Array:
    """The loss of the judge's logits on the probabilities of their own fit, which is held still."""
    rewards = jax.lax.stop_gradient(btjax.assess(logits=logits).rewards)
    fit = jax.nn.sigmoid(rewards[:, None] - rewards)
    return btjax.bradley_terry_loss(logits, fit, 1 - fit).mean()


PENALTIES: dict[str, Callable[[jax.Array], jax.Array]] = {
    "effect²": lambda x: btjax.assess(logits=x).effect ** 2,
    "floor": lambda x: btjax.assess(logits=x).floor,
    "towards the fit": _towards_fit,
}


def _descend(penalty: Callable, logits: jax.Array, eps: jax.Array) -> jax.Array:
    """The effect that 800 steps of Adam leave. It ignores slopes far below its `eps`."""
    optimizer = optax.adam(0.2, eps=eps)

    def step(_: jax.Array, carry: tuple) -> tuple:
        updates, state = optimizer.update(jax.grad(penalty)(carry[0]), carry[1])
        return carry[0] + updates, state

    logits, _ = jax.lax.fori_loop(0, 800, step, (logits, optimizer.init(logits)))
    return btjax.assess(logits=logits).effect


def penalties(rng: Rng, sets: int = 100, designs: Collection[str] = PENALTIES) -> Iterator[Row]:
    """Random tournaments of 6 that have a cycle, with logits of one size, in float32."""
    signs = np.triu(rng.choice([-1, 1], (sets, 6, 6)), 1)
    signs[:, [0, 1, 0], [1, 2, 2]] = 1, 1, -1
    signs = (signs - signs.swapaxes(1, 2)).astype(np.float32)
    for name in designs:
        descend = jax.jit(jax.vmap(partial(_descend, PENALTIES[name]), (0, None)))
        for size, eps in (2, 1e-8), (10, 1e-8), (15, 1e-8), (25, 1e-8), (25, 1e-15), (100, 1e-8):
            left = descend(size * signs, np.float32(eps))
            reaches = np.exp(-size) > 10 * eps or name == "towards the fit"
            what = f"{name}, logits of ±{size}, eps {eps:g}: scalar in the end"
            yield share(what, left <= 0.2, least=0.95 * reaches)
