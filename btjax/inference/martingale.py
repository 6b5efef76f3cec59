"""The test martingales of all prompts, and the e-values and the bound that they give.

Each prompt has one martingale for each of the `SIZES` by which its pairs might stray.
"""

import zlib
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import Array, Float, Int, UInt32

from btjax.batching.kernel import kernel
from btjax.batching.runner import Runner, Stream
from btjax.evidence.e_value import SIZES, log_factors, log_mean_exp, over_sizes
from btjax.evidence.seeds import Seed, fold
from btjax.graphs.incidence import Graph
from btjax.inference.law_kernels import BLOCK
from btjax.inference.round_votes import PARTS, increments
from btjax.inference.subgraphs import subgraphs_to_test
from btjax.models.bradley_terry import as_votes
from btjax.table.ragged import PerPrompt, sum_by
from btjax.table.table import Table

# The table's e-value mixes the alternative that all prompts are cyclic by about this size with
# those that a share of them are. The study `price_of_looking` measures its power.
_SLIGHT, _SHARES = 0.45, 4.0 ** -np.arange(1, 9)
_MIXTURE = np.append(0.8, 0.2 / 2.0 ** np.arange(1, 9))
_FINE = np.append(0, np.geomspace(SIZES[0], SIZES[-1], 96))  # The sizes that a bound may take.


@kernel("Weighing rounds", pairs="counts past")
def _log_factors(
    graph: Graph,
    counts: Float[Array, "m 2"],
    past: Float[Array, "m 2"],
    seed: Seed,
    name: UInt32[Array, ""],
    step: Int[Array, ""],
) -> Float[Array, " sizes"]:
    """`name` is a digest of the prompt's, so that its draws do not depend on other prompts."""
    earlier, votes = (as_votes(graph, *x.T) for x in (past, counts))
    return log_factors(fold(fold(seed, name), step), earlier, votes, BLOCK)[0]


_log_factors = _log_factors._replace(searches=True)


class Martingales(NamedTuple):
    """The logarithms of a round's factors, for each prompt on which it closed a cycle."""

    prompt: Int[np.ndarray, " settled"]
    round: Int[np.ndarray, " settled"]  # Its place. Those of one prompt are in order.
    log_factors: Float[np.ndarray, "settled sizes"]

    @classmethod
    def of(cls, table: Table, runner: Runner, since: int = 0) -> "Martingales":
        """On the rounds from the place `since` on."""
        names = (str(name).encode(errors="replace") for name in table.prompts)
        digests = np.fromiter(map(zlib.crc32, names), np.uint32)
        seed = runner.seeds(1, Stream.tables_in_rounds)
        found = cls.none()
        for some in increments(
            table, *subgraphs_to_test(table), partial(runner.rng, Stream.parts_of_rounds), since
        ):
            each = dict(name=digests[some.prompt], step=some.step.astype(np.int32))
            each |= dict(seed=np.repeat(seed, len(some.step), axis=0))
            factors = runner.run(
                _log_factors, some.graphs, counts=some.counts, past=some.past, **each
            )
            found = found.then(cls(some.prompt, some.step // PARTS, np.asarray(factors)))
        return found

    @classmethod
    def none(cls) -> "Martingales":
        """Before any round."""
        return cls(np.zeros(0, int), np.zeros(0, int), np.zeros((0, len(SIZES))))

    def then(self, later: "Martingales") -> "Martingales":
        """These, and some that follow."""
        return Martingales(*map(np.concatenate, zip(self, later, strict=True)))

    def by_prompt(self, prompts: int) -> Float[np.ndarray, "prompts sizes"]:
        """The logarithm of each martingale after the last round."""
        return sum_by(self.prompt, self.log_factors, prompts).astype(float)

    def log_e(self, rounds: int) -> Float[np.ndarray, " rounds"]:
        """That of the table's e-value after each round. A prompt with no votes yet changes none."""
        order = np.argsort(self.prompt, kind="stable")
        prompt, round, factors = (x[order] for x in self)
        before = np.cumsum(factors, axis=0) - factors
        before -= before[np.searchsorted(prompt, prompt)]

        def if_few(log_values: np.ndarray) -> np.ndarray:
            return np.logaddexp(
                np.log1p(-_SHARES), np.log(_SHARES) + over_sizes(log_values)[:, None]
            )

        changes = factors, if_few(before + factors) - if_few(before)
        every, few = (np.cumsum(sum_by(round, x, rounds), axis=0, dtype=float) for x in changes)
        return log_mean_exp(np.column_stack([over_sizes(every, _SLIGHT), few]), _MIXTURE)


def largest_size(log_values: Float[np.ndarray, "prompts sizes"], level: float) -> PerPrompt:
    """The largest τ whose martingale is still above `level` times their mean; or infinity.

    Each is the likelihood of its τ. So if the pairs stray by N(0, τ²), that ratio's reciprocal is
    a martingale, however the votes were chosen.
    """
    basis = scipy.interpolate.CubicSpline(np.append(0, SIZES), np.eye(len(SIZES) + 1))(_FINE)
    weights = np.append(len(_FINE), np.ones(len(_FINE) - 1))  # Half of the mean is for τ = 0.

    def bound(some: np.ndarray) -> np.ndarray:
        curve = some @ basis[:, 1:].T
        kept = curve > np.log(level) + log_mean_exp(curve, weights)[:, None]
        return np.append(_FINE, np.inf)[len(_FINE) - kept[:, ::-1].argmax(axis=1)]

    return np.concatenate(
        [bound(x) for x in np.array_split(log_values, len(log_values) // 2**15 + 1)]
    )


def p_from_e(log_e: Float[np.ndarray, "*batch"]) -> Float[np.ndarray, "*batch"]:
    """The reciprocal, at most 1. On these, Benjamini–Hochberg is e-BH (Wang and Ramdas, 2022)."""
    return np.exp(-np.maximum(log_e, 0))
