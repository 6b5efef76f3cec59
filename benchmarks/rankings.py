"""Rankings, against the quickest of choix's calls that is as accurate."""

import time
from collections.abc import Iterator

import jax
import numpy as np
from scipy.special import softmax

import btjax
from benchmarks.processes import run
from benchmarks.timing import Row, error, timed

WITHIN = 1e-6
PROMPTS = 10_000
# A loop takes as long for each prompt however many there are.
_LOOPED = dict(ilsr_rankings=500, mm_rankings=200, opt_rankings=10)


def _draw(prompts: int, ballots: int, k: int, n: int) -> np.ndarray:
    """Plackett–Luce rankings of `k` among `n`. A prompt's first two are each other's reverse.

    So a prompt of complete rankings has a finite MLE, without which choix fails.
    """
    rng = np.random.default_rng(0)
    rewards = rng.normal(size=(prompts, n))
    shown = np.array([rng.choice(n, k, replace=False) for _ in range(prompts * ballots)], np.int32)
    shown = shown.reshape(prompts, ballots, k)
    utility = rewards[np.arange(prompts)[:, None, None], shown] + rng.gumbel(size=shown.shape)
    orders = np.take_along_axis(shown, np.argsort(-utility), axis=2)
    orders[:, 1] = orders[:, 0, ::-1]
    return orders


def _exact(orders: np.ndarray, n: int) -> np.ndarray:
    """Hunter's (2004) iteration for every prompt at once, until it stands still."""
    prompts = len(orders)
    index = orders + n * np.arange(prompts)[:, None, None]
    wins = np.bincount(index[..., :-1].ravel(), minlength=prompts * n).reshape(prompts, n)
    rewards = np.zeros((prompts, n))
    for _ in range(10_000):
        remaining = np.cumsum(softmax(rewards, axis=1).ravel()[index[..., ::-1]], axis=2)[..., ::-1]
        remaining[..., -1] = np.inf
        exposure = np.bincount(index.ravel(), np.cumsum(1 / remaining, axis=2).ravel())
        old, rewards = rewards, np.log(wins / exposure.reshape(prompts, n))
        rewards -= rewards.mean(axis=1, keepdims=True)
        if np.abs(rewards - old).max() < 1e-11:
            return rewards
    raise ArithmeticError("The iteration did not converge.")


def _choix(name: str, orders: np.ndarray, n: int, exact: np.ndarray) -> tuple[float, str]:
    """A function's time for a prompt, and its error, at the loosest tolerance that is accurate."""
    import choix

    fit, data = getattr(choix, name), orders.tolist()
    for tolerance in 10.0 ** -np.arange(3, 13):
        start = time.perf_counter()
        found = np.array([fit(n, each, alpha=0, tol=tolerance) for each in data])
        seconds = time.perf_counter() - start
        found -= found.mean(axis=1, keepdims=True)
        if np.abs(found - exact).max() <= WITHIN:
            return seconds / len(data), error(found, exact, WITHIN)
    raise ArithmeticError(f"{name} is never accurate.")


def _large() -> tuple[np.ndarray, int]:
    return _draw(1, 100_000, 10, 1000), 1000


def rankings() -> Iterator[Row]:
    """Many small prompts, with times for one; then one large set, against the quickest on those."""
    orders = _draw(PROMPTS, 20, 6, 6)
    exact = _exact(orders, 6)
    ours = timed(btjax.map_prompts(btjax.fit_rankings, (0, None)), jax.device_put(orders), 6)
    work, each = "`fit_rankings`, 20 rankings of 6", ours.seconds / PROMPTS
    peers = {name: _choix(name, orders[:size], 6, exact[:size]) for name, size in _LOOPED.items()}
    for name, (seconds, off) in peers.items():
        note = f"errors {error(ours.result.rewards, exact, WITHIN)} and {off}"
        yield Row(work, each, f"choix loop, `{name}`", seconds, ours.compilation, note)

    orders, n = _large()
    exact, name = _exact(orders, n), min(peers, key=peers.__getitem__)
    ours = timed(btjax.fit_rankings, orders[0], n, repeats=5)
    seconds, off = _choix(name, orders, n, exact)
    memory = run("-m", "benchmarks.rankings").memory
    note = f"errors {error(ours.result.rewards, exact, WITHIN)} and {off}; {memory:.2f} GB"
    note += " **missed** 2 GB" * (memory >= 2)
    work = "`fit_rankings`, 100,000 rankings of 10"
    yield Row(work, ours.seconds, f"choix, `{name}`", seconds, ours.compilation, note)


if __name__ == "__main__":  # The large fit in a process of its own, for its peak memory.
    jax.config.update("jax_enable_x64", True)
    (orders,), n = _large()
    jax.block_until_ready(btjax.fit_rankings(orders, n))
