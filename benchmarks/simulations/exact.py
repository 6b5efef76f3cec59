"""The exact test, the effect and the blame."""

import functools
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

import btjax
from benchmarks.designs.synthetic import Sample, as_table, complete, dense, draw, ring, true_effect
from benchmarks.simulations.rows import Row, at_most, false_alarms, rate, rejects, share

GRAPHS = {"complete 6": complete(6), "sparse 8": ring(8, (0, 4), (2, 6))}
VOTES = (1, 3, 5, 20)
_TEST = functools.partial(btjax.exact_test, draws=199)
_CHUNK = 125


def run_tests(rng: np.random.Generator, sample: Sample) -> Any:
    """`exact_test` of every prompt, padded to one shape so that it compiles once."""
    prompts, m = sample.wins.shape
    B = btjax.incidence(np.pad(sample.edges, ((0, 28 - m), (0, 0))), 8)
    padding = (0, -prompts % _CHUNK), (0, 28 - m)
    wins, losses = (
        np.pad(x, padding).reshape(-1, _CHUNK, 28) for x in (sample.wins, sample.losses)
    )
    keys = jax.random.split(jax.random.key(rng.integers(2**31)), wins.shape[:2])
    test = btjax.map_prompts(_TEST, (0, None, 0, 0))
    chunks = [jax.device_get(test(keys[i], B, wins[i], losses[i])) for i in range(len(wins))]
    return jax.tree.map(lambda *x: np.concatenate(x)[:prompts], *chunks)


@functools.partial(jax.jit, static_argnums=1)
def in_groups(tests: Any, size: int) -> tuple[jax.Array, jax.Array]:
    """The combined p-value and upper bound of each consecutive group of prompts."""
    combined = jax.vmap(btjax.combine_tests)(
        jax.tree.map(lambda x: x.reshape(-1, size, *x.shape[1:]), tests)
    )
    return combined.p_value, combined.effect_upper


def level(rng: np.random.Generator, prompts: int = 20_000) -> Iterator[Row]:
    """How often true Bradley–Terry data is rejected."""
    for name, edges in GRAPHS.items():
        for votes in VOTES:
            tests = run_tests(rng, draw(rng, edges, votes, prompts))
            yield false_alarms(f"{name}×{votes}: prompts rejected", rejects(tests.p_value))
            combined = in_groups(tests, 20)[0]
            yield false_alarms(f"{name}×{votes}: sets of 20 rejected", rejects(combined))


def level_at_scale(
    rng: np.random.Generator, prompts: int = 100_000, sets: int = 22
) -> Iterator[Row]:
    """The same through the audit, at a size where any small bias in a prompt's null law adds up."""
    combined, discoveries, uniform = [], [], []
    for name, edges in {"complete 4": complete(4), "sparse 6": ring(6, (0, 3))}.items():
        for votes in VOTES:
            each = []
            for _ in range(sets):
                result = btjax.audit(
                    as_table(draw(rng, edges, votes, prompts)), seed=int(rng.integers(2**31))
                )
                each += [prompt.p_value for prompt in result.prompts]
                combined.append(result.summary.p_value)
                discoveries.append(rejects([prompt.q_value for prompt in result.prompts]).max())
            if votes > 1:  # With one vote a pair, drawn tables often tie, and p is then 1.
                uniform += combined[-sets:]
            yield false_alarms(f"{name}×{votes}: prompts rejected", rejects(each))
    yield false_alarms(f"sets of {prompts:,} rejected", rejects(combined))
    yield false_alarms(f"sets of {prompts:,} with any prompt obstructed", discoveries)
    # A bias in either direction would move the mean of the p-values from a half.
    margin = 3 / np.sqrt(12 * len(uniform))
    yield Row(
        "their mean p, above one vote a pair", float(np.mean(uniform)), 0.5 - margin, 0.5 + margin
    )


def power(rng: np.random.Generator, prompts: int = 5000) -> Iterator[Row]:
    """How often a cyclic RMS of 0.7 is found in a single prompt."""
    for n, votes, least in ((6, 20, 0.85), (8, 5, 0.30)):
        tests = run_tests(rng, draw(rng, complete(n), votes, prompts, cyclic=0.7))
        yield share(f"{n}×{votes}: p ≤ 0.05", rejects(tests.p_value), least)


def planted(rng: np.random.Generator, prompts: int = 20_000) -> Iterator[Row]:
    """Whether the audit finds the one prompt in a hundred that has a cyclic RMS of 2."""
    cyclic = np.arange(prompts) % 100 == 0
    result = btjax.audit(as_table(draw(rng, complete(6), 20, prompts, 2.0 * cyclic)))
    found = np.array([prompt.verdict == btjax.Verdict.obstructed for prompt in result.prompts])
    q_values = np.array([prompt.q_value for prompt in result.prompts], float)
    yield share("6×20: prompts with no q-value", np.isnan(q_values), most=0)
    yield share("6×20: planted prompts obstructed", found[cyclic], 0.9)
    yield false_alarms("6×20: obstructed prompts that were not planted", ~cyclic[found])


def coverage(
    rng: np.random.Generator,
    sizes: tuple[tuple[int, int], ...] = ((1, 2000), (20, 500), (2000, 170)),
) -> Iterator[Row]:
    """How often `effect_upper` is at least θ, for each given number of prompts and of sets."""
    for size, sets in sizes:
        for name, votes, cyclic in (
            ("complete 6", 5, 0.7),
            ("complete 6", 20, 0.3),
            ("sparse 8", 5, 0.7),
        ):
            sample = draw(rng, GRAPHS[name], votes, size * sets, cyclic)
            upper = np.asarray(in_groups(run_tests(rng, sample), size)[1])
            theta = [true_effect(sample._replace(logits=x)) for x in np.split(sample.logits, sets)]
            what, covered = f"{name}×{votes}, RMS {cyclic}, sets of {size:,}", at_most(theta, upper)
            yield rate(f"{what}: θ covered", covered, 0.93)


def tightness(rng: np.random.Generator, sets: int = 15) -> Iterator[Row]:
    """Whether enough true Bradley–Terry data can be admitted as scalar."""
    upper = in_groups(run_tests(rng, draw(rng, complete(6), 5, 2000 * sets)), 2000)[1]
    yield Row("6×5: median bound on 2,000 prompts", float(np.median(upper)), most=0.2)


def blame(rng: np.random.Generator, prompts: int = 5000) -> Iterator[Row]:
    """Whether the most lopsided comparison, with its votes flipped, is blamed first."""
    edges, wins, losses, logits = draw(rng, complete(8), 5, prompts)
    flipped = np.abs(logits).argmax(axis=1)
    wins = np.where(np.arange(28) == flipped[:, None], losses, wins)

    def blamed(wins: jax.Array) -> jax.Array:
        fit = btjax.fit(dense(edges), wins, 5 - wins)
        return btjax.sensitivity(dense(edges), fit.logits, fit.weights).removal.argmax()

    yield Row(
        "8×5: flipped pair blamed first",
        float(np.mean(btjax.map_prompts(blamed)(wins) == flipped)),
        0.5,
    )
