"""Many small prompts through the pure functions. Times are for one prompt."""

import functools
from collections.abc import Callable, Iterator

import jax
import numpy as np
from scipy.special import expit, logit

import btjax
from benchmarks.designs.synthetic import complete, dense, draw, newton
from benchmarks.timing import Row, Timing, error, timed

PROMPTS = 32_768
_LOOPED = 500  # A loop takes as long for each prompt however many there are.


def soft_votes(n: int, prompts: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ten votes on every pair, and half a vote each way so that every MLE is finite."""
    edges, wins, losses, _ = draw(np.random.default_rng(n), complete(n), 10, prompts)
    return edges, wins + 0.5, losses + 0.5


def evalica_loop(
    edges: np.ndarray, wins: np.ndarray, losses: np.ndarray, tolerance: float
) -> Callable[[], list]:
    """Its quickest use: one weighted row for each side of a pair, and inputs made beforehand.

    Lists of names, or a `RangeIndex`, would have it spend as long again in pandas.
    """
    import evalica
    import pandas as pd

    xs, ys = map(pd.Index, np.concatenate([edges, edges[:, ::-1]]).T.astype(np.int64))
    winners, index = [evalica.Winner.X] * len(xs), pd.Index(np.arange(edges.max() + 1))
    weights = np.hstack([wins, losses]).tolist()
    return lambda: [
        evalica.bradley_terry(xs, ys, winners, index, weights=w, tolerance=tolerance).scores
        for w in weights
    ]


def _centred_logs(scores: list) -> np.ndarray:
    logs = np.log([each.sort_index() for each in scores])
    return logs - logs.mean(axis=1, keepdims=True)


def fits() -> Iterator[Row]:
    """`map_prompts(fit)`, with its whole result, on complete graphs."""
    import choix

    mapped = btjax.map_prompts(btjax.fit, (None, 0, 0))
    for n, dtype, within in ((4, "f8", 1e-6), (8, "f8", 1e-6), (16, "f8", 1e-6), (8, "f4", 1e-4)):
        edges, wins, losses = soft_votes(n, PROMPTS)
        B = dense(edges)
        exact = newton(B, wins, losses)
        ours = timed(mapped, *jax.device_put([x.astype(dtype) for x in (B, wins, losses)]))
        work, each = f"`fit`, n = {n}, {np.dtype(dtype).name}", ours.seconds / PROMPTS

        peer = timed(evalica_loop(edges, wins[:_LOOPED], losses[:_LOOPED], within), repeats=3)
        theirs = error(_centred_logs(peer.result), exact[:_LOOPED], within)
        note = f"errors {error(ours.result.rewards, exact, within)} and {theirs}"
        yield Row(work, each, "evalica loop", peer.seconds / _LOOPED, ours.compilation, note)
        if dtype == "f4":
            continue

        beats = np.zeros((_LOOPED, n, n))
        beats[:, *edges.T], beats[:, *edges.T[::-1]] = wins[:_LOOPED], losses[:_LOOPED]
        for tolerance in (1e-5, 1e-6, 1e-7):  # The loosest that is accurate.
            ilsr = functools.partial(choix.ilsr_pairwise_dense, tol=tolerance)
            peer = timed(lambda x, ilsr=ilsr: list(map(ilsr, x)), beats, repeats=1)
            if np.abs(peer.result - exact[:_LOOPED]).max() <= within:
                break
        error(peer.result, exact[:_LOOPED], within)
        yield Row(work, each, "choix loop", peer.seconds / _LOOPED)
        if n == 8:
            peer = timed(
                _in_chunks(lambda w, x, B=B: (newton(B, w, x, 1e-3),)), wins, losses, repeats=3
            )
            error(peer.result[0], exact, within)
            yield Row(work, each, "NumPy Newton", peer.seconds / PROMPTS)


def many_prompts() -> Iterator[Row]:
    """Times are for a call, each with a number of prompts that has not come before."""
    edges, wins, losses = soft_votes(8, 256)
    B, mapped = dense(edges), btjax.map_prompts(btjax.fit, (None, 0, 0))

    def each_new(call: Callable[[int], object], repeats: int) -> Timing:
        counts = iter(range(250, 128, -1))
        return timed(lambda: call(next(counts)), repeats=repeats)

    ours = each_new(lambda count: mapped(B, wins[:count], losses[:count]), 30)
    jitted = jax.jit(jax.vmap(btjax.fit, (None, 0, 0)))
    peer = each_new(lambda count: jitted(B, wins[:count], losses[:count]), 3)
    work = "`map_prompts(fit)`, a new number of about 240 prompts, n = 8"
    yield Row(work, ours.seconds, "`jit(vmap)`", peer.seconds, ours.compilation)
    ours = each_new(lambda count: btjax.pack([edges] * count, wins[:count]).batches, 30)
    yield Row("`pack`, the same prompts", ours.seconds, compilation=ours.compilation)


def _in_chunks(fn: Callable[..., tuple], size: int = 512) -> Callable[..., list]:
    """NumPy too is faster on chunks that fit in the cache."""

    def run(*arrays: np.ndarray) -> list:
        parts = [fn(*(x[i : i + size] for x in arrays)) for i in range(0, len(arrays[0]), size)]
        return [np.concatenate(column) for column in zip(*parts, strict=True)]

    return run


def _closed_forms(B: np.ndarray, logits: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, ...]:
    """For connected graphs only."""
    green = np.linalg.inv(B * w[:, None, :] @ B.swapaxes(1, 2) + 1) @ B
    rewards = (green @ (w * logits)[..., None])[..., 0]
    residual = np.where(w > 0, logits - (rewards[:, None, :] @ B)[:, 0], 0)
    leverage, H = w * np.einsum("pnm,pnm->pm", B, green), expit(logits)
    slope, square = 2 * w * residual, residual**2
    removal = np.where(leverage < 1 - 1e-9, w * square / np.maximum(1 - leverage, 1e-9), 0)
    return (
        rewards,
        np.sum(w * square, axis=1),
        slope,
        slope / (H * (1 - H)),
        square,
        removal,
        leverage,
    )


def hodge() -> Iterator[Row]:
    """Each prompt has a random tree, about half of the other pairs, and its own weights."""
    rng, edges = np.random.default_rng(0), complete(8)
    parent = (rng.random((PROMPTS, 8)) * np.arange(8)).astype(int)
    observed = (parent[:, edges[:, 1]] == edges[:, 0]) | (rng.random((PROMPTS, 28)) < 0.5)
    args = (
        dense(edges) * observed[:, None, :],
        rng.normal(size=observed.shape),
        rng.lognormal(size=observed.shape) * observed,
    )

    def three(*field: jax.Array) -> list[jax.Array]:
        return jax.tree.leaves(
            [fn(*field) for fn in (btjax.potential, btjax.cyclic_energy, btjax.sensitivity)]
        )

    ours, peer = (
        timed(btjax.map_prompts(three), *jax.device_put(args)),
        timed(_in_chunks(_closed_forms), *args, repeats=3),
    )
    note = f"differ by {error(np.column_stack(ours.result), np.column_stack(peer.result), 1e-6)}"
    work = "`potential`, `cyclic_energy`, `sensitivity`, n = 8"
    yield Row(
        work,
        ours.seconds / PROMPTS,
        "NumPy closed forms",
        peer.seconds / PROMPTS,
        ours.compilation,
        note,
    )


def _assess_in_numpy(P: np.ndarray) -> tuple[np.ndarray, ...]:
    """For complete matrices only, with no failed calls and nothing to clip."""
    edges = complete(P.shape[1])
    B, first, second = dense(edges), logit(P[:, *edges.T]), logit(P[:, *edges.T[::-1]])
    H = expit((first - second) / 2)
    rewards = newton(B, H, 1 - H, 1e-3)
    p = expit(rewards @ B)
    effect = 4 * np.sqrt(np.mean((H - p) ** 2, axis=1))
    return rewards, effect, np.mean(first + second, axis=1) / 2, np.where(effect > 0.2, 1, 2)


def assess() -> Iterator[Row]:
    """A judge's float32 probabilities, as a training step has them."""

    @jax.jit
    def step(P: jax.Array) -> tuple[jax.Array, ...]:
        result = btjax.map_prompts(btjax.assess)(P)
        return result.rewards, result.effect, result.position_bias, result.verdict

    rng = np.random.default_rng(0)
    for prompts in (64, 1024):
        rewards = rng.normal(size=(prompts, 8, 1))
        P = np.float32(
            expit(rewards - rewards.swapaxes(1, 2) + rng.normal(0.3, 0.3, (prompts, 8, 8)))
        )
        ours, peer = (
            timed(step, jax.device_put(P), repeats=50),
            timed(_in_chunks(_assess_in_numpy), P, repeats=50),
        )
        found, expected = (np.column_stack(each.result[:3]) for each in (ours, peer))
        note = f"differ by {error(found, expected, 1e-4)}"
        work = f"`assess` in `jit`, {prompts:,} prompts, n = 8"
        yield Row(
            work, ours.seconds / prompts, "NumPy", peer.seconds / prompts, ours.compilation, note
        )
