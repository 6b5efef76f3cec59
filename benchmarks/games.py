"""Maximal lotteries of many small games. Times are for one game."""

from collections.abc import Iterator

import jax
import numpy as np
from scipy.optimize import linprog, nnls

import btjax
from benchmarks.timing import Row, error, timed

_GAMES, _LOOPED = 8192, 300


def linear_programme(P: np.ndarray) -> np.ndarray:
    """A policy that no response beats, by HiGHS."""
    n = len(P)
    return linprog(np.zeros(n), P - P.T, np.zeros(n), np.ones((1, n)), [1]).x


def _least_squares(P: np.ndarray) -> list[np.ndarray]:
    """The same programme with slacks, which NNLS solves without the overhead of `linprog`."""
    games, n, _ = P.shape
    A = np.zeros((games, n + 1, 2 * n))
    A[:, :n, :n], A[:, :n, n:], A[:, n, :n] = P - P.swapaxes(1, 2), np.eye(n), 1
    b = np.append(np.zeros(n), 1)
    return [nnls(game, b)[0][:n] for game in A]


def lottery() -> Iterator[Row]:
    """Random games of 8 responses, in float64."""
    P = np.random.default_rng(0).random((_GAMES, 8, 8))
    ours = timed(btjax.map_prompts(btjax.maximal_lottery), jax.device_put(P))
    peer = timed(lambda: [linear_programme(game) for game in P[:_LOOPED]], repeats=3)
    exploitability = np.einsum("gij,gj->gi", (P - P.swapaxes(1, 2)) / 2, ours.result.policy).max(1)
    note = f"exploitability {error(exploitability, 0, 1e-4)}; "
    note += f"differ by {error(ours.result.policy[:_LOOPED], peer.result, 1e-2)}"
    each, theirs = ours.seconds / _GAMES, peer.seconds / _LOOPED
    yield Row(
        "`maximal_lottery`, n = 8", each, "SciPy `linprog` loop", theirs, ours.compilation, note
    )
    peer = timed(_least_squares, P, repeats=3)
    note = f"differ by {error(ours.result.policy, peer.result, 1e-2)}"
    yield Row(
        "`maximal_lottery`, n = 8", each, "SciPy `nnls` loop", peer.seconds / _GAMES, note=note
    )
