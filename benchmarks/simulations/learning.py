"""The loss floor, and heads that are trained down to it."""

from collections.abc import Iterator

import jax
import numpy as np
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import complete, dense, draw, expected_loss, newton
from benchmarks.simulations.rows import Row
from paper_figures.floor import trained

B = dense(complete(6))


def floor(rng: np.random.Generator, prompts: int = 10_000) -> Iterator[Row]:
    """The corrected parts against the true ones, in thousandths of a nat, on 6 responses."""
    split = btjax.map_prompts(btjax.loss_parts, (0, None, 0, 0, 0))
    for votes, cyclic in ((2, 0), (5, 0), (20, 0), (5, 0.7), (20, 0.7)):
        _, wins, losses, logits = draw(rng, complete(6), votes, prompts, cyclic)
        H = expit(logits)
        best = newton(B, H, 1 - H)
        keys = jax.random.split(jax.random.key(rng.integers(2**31)), prompts)
        right, halved = (split(keys, B, wins, losses, x) for x in (best, best / 2))
        if cyclic:
            truth = expected_loss(H, best @ B) - expected_loss(H, logits)
            yield Row(
                f"6×{votes}, RMS {cyclic}: floor over the true one",
                right.floor.mean() / truth,
                0.8,
                1.15,
            )
            truth = expected_loss(H, best @ B / 2) - expected_loss(H, best @ B)
            yield Row(
                "the same: a timid model's excess over the true",
                halved.excess.mean() / truth,
                0.8,
                1.15,
            )
            continue
        for name, part in (("floor", right.floor), ("a right model's excess", right.excess)):
            margin = 3500 * float(part.std()) / np.sqrt(prompts)
            yield Row(
                f"6×{votes}, no cycle: 1000 × {name}", 1000 * float(part.mean()), -margin, margin
            )


def heads(rng: np.random.Generator, prompts: int = 4000) -> Iterator[Row]:
    """Differences of held-out loss, in thousandths of a nat."""
    cyclic, scalar = trained(rng, 1, prompts), trained(rng, 0, prompts)
    yield Row("cyclic votes: 1000 × floor", 1000 * (cyclic.bound - cyclic.entropy), 50)
    yield Row("the scalar head above it", 1000 * (cyclic.scalar - cyclic.bound), 0, 1)
    yield Row("the cyclic head above the entropy", 1000 * (cyclic.cyclic - cyclic.entropy), 0, 1)
    yield Row(
        "scalar votes: cyclic head less scalar head",
        1000 * (scalar.cyclic - scalar.scalar),
        -0.5,
        0.5,
    )
