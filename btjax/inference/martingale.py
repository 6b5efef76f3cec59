"""The bets on all prompts over all rounds, and the e-values and the bound that they give."""

import zlib
from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import Float, Int

from btjax.batching.runner import Runner
from btjax.evidence.e_value import SIZES, log_mean_exp, over_sizes
from btjax.inference.round_kernel import settle_bets
from btjax.inference.round_votes import PARTS, Chance, stakes
from btjax.inference.subgraphs import subgraphs_to_test
from btjax.table.ragged import PerPrompt, sum_by
from btjax.table.table import Table

# The table's e-value bets that all prompts are cyclic by about this size, or that a share are.
_SLIGHT, _SHARES = 0.45, 4.0 ** -np.arange(1, 9)
_STAKES = np.append(0.8, 0.2 / 2.0 ** np.arange(1, 9))
_FINE = np.append(0, np.geomspace(SIZES[0], SIZES[-1], 96))  # The sizes that a bound may take.


class Bets(NamedTuple):
    """What each round multiplied a prompt's bets by, in logarithms, if it closed a cycle there."""

    prompt: Int[np.ndarray, " settled"]
    round: Int[np.ndarray, " settled"]  # Its place. Those of one prompt are in order.
    log_factors: Float[np.ndarray, "settled sizes"]

    @classmethod
    def of(cls, table: Table, runner: Runner, since: int = 0) -> "Bets":
        """On the rounds from the place `since` on."""
        names = (str(name).encode(errors="replace") for name in table.prompts)
        digests, seed = np.fromiter(map(zlib.crc32, names), np.uint32), runner.seeds(1, stream=4)
        found = cls.none()
        for some in stakes(table, *subgraphs_to_test(table), chance_of(runner, 5), since):
            each = dict(name=digests[some.prompt], step=some.step.astype(np.int32))
            each |= dict(seed=np.repeat(seed, len(some.step), axis=0))
            factors = runner.run(
                settle_bets, some.graphs, counts=some.counts, past=some.past, **each
            )
            found = found.then(cls(some.prompt, some.step // PARTS, np.asarray(factors)))
        return found

    @classmethod
    def none(cls) -> "Bets":
        """Before any round."""
        return cls(np.zeros(0, int), np.zeros(0, int), np.zeros((0, len(SIZES))))

    def then(self, later: "Bets") -> "Bets":
        """These, and some that follow."""
        return Bets(*map(np.concatenate, zip(self, later, strict=True)))

    def by_prompt(self, prompts: int) -> Float[np.ndarray, "prompts sizes"]:
        """The logarithm of each bet after the last round."""
        return sum_by(self.prompt, self.log_factors, prompts).astype(float)

    def log_e(self, rounds: int) -> Float[np.ndarray, " rounds"]:
        """That of the table's e-value after each round. A prompt with no votes yet changes none."""
        order = np.argsort(self.prompt, kind="stable")
        prompt, round, factors = (x[order] for x in self)
        before = np.cumsum(factors, axis=0) - factors
        before -= before[np.searchsorted(prompt, prompt)]

        def if_few(log_bets: np.ndarray) -> np.ndarray:
            return np.logaddexp(np.log1p(-_SHARES), np.log(_SHARES) + over_sizes(log_bets)[:, None])

        changes = factors, if_few(before + factors) - if_few(before)
        every, few = (np.cumsum(sum_by(round, x, rounds), axis=0, dtype=float) for x in changes)
        return log_mean_exp(np.column_stack([over_sizes(every, _SLIGHT), few]), _STAKES)


def chance_of(runner: Runner, stream: int) -> Chance:
    """A generator for each round."""
    return lambda place: np.random.default_rng([runner.seed, stream, place])


def largest_size(log_bets: Float[np.ndarray, "prompts sizes"], level: float) -> PerPrompt:
    """The largest τ whose bet has not fallen to `level` times their mean. Infinite if none has.

    A bet is the likelihood of its τ. So if the pairs stray by N(0, τ²), that ratio's reciprocal is
    a martingale, however the votes were chosen.
    """
    basis = scipy.interpolate.CubicSpline(np.append(0, SIZES), np.eye(len(SIZES) + 1))(_FINE)
    weights = np.append(len(_FINE), np.ones(len(_FINE) - 1))  # Half of the mean is for τ = 0.

    def bound(some: np.ndarray) -> np.ndarray:
        curve = some @ basis[:, 1:].T
        kept = curve > np.log(level) + log_mean_exp(curve, weights)[:, None]
        return np.append(_FINE, np.inf)[len(_FINE) - kept[:, ::-1].argmax(axis=1)]

    return np.concatenate([bound(x) for x in np.array_split(log_bets, len(log_bets) // 2**15 + 1)])
