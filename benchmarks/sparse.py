"""One graph of 100,000 responses and 2 million edges."""

import functools
from collections.abc import Callable, Iterator

import jax
import numpy as np
from scipy.sparse import csr_array, diags_array, vstack
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import random_pairs
from benchmarks.processes import run
from benchmarks.timing import Row, error, timed

N, M = 100_000, 2_000_000
RIDGE = 1.0  # scikit-learn's default.


def _graph() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Random edges, the wins in five votes on each, and a noisy field with weights."""
    rng = np.random.default_rng(0)
    edges = np.column_stack(random_pairs(rng, N, M))
    gaps = -np.diff(rng.normal(size=N)[edges])[:, 0]
    return (
        edges,
        1.0 * rng.binomial(5, expit(gaps)),
        gaps + rng.normal(size=M),
        rng.uniform(0.5, 2, M),
    )


def _exact_fit(X: csr_array, wins: np.ndarray) -> np.ndarray:
    """Under the ridge, the error is at most the gradient's norm, which ends below 1e-9."""
    rewards = np.zeros(N)
    for _ in range(30):
        p = expit(X @ rewards)
        gradient = X.T @ (5 * p - wins) + RIDGE * rewards
        if np.linalg.norm(gradient) < 1e-9 * RIDGE:
            return rewards
        hessian = X.T @ diags_array(5 * p * (1 - p)) @ X + diags_array(np.full(N, RIDGE))
        rewards -= cg(hessian, gradient, rtol=1e-4)[0]
    raise ArithmeticError("Newton's method did not converge.")


def _at_loosest(
    solve: Callable[[float], np.ndarray], exact: np.ndarray, within: float = 1e-6
) -> tuple[float, float]:
    """The time and error at the loosest tolerance that is accurate, or as near as any gets."""
    errors = {}
    for tolerance in 10.0 ** -np.arange(6, 15):
        errors[tolerance] = np.abs(solve(tolerance) - exact).max()
        if errors[tolerance] <= within:
            break
    enough = max(within, 1.01 * min(errors.values()))
    tolerance = max(t for t, found in errors.items() if found <= enough)
    return timed(solve, tolerance, repeats=2).seconds, errors[tolerance]


def sparse() -> Iterator[Row]:
    """Each peer runs at the loosest tolerance that brings it within 1e-6, unless it says."""
    from sklearn.linear_model import LogisticRegression

    edges, wins, logits, weights = _graph()
    B = btjax.incidence(edges, N, sparse=True)
    X = csr_array(
        (np.tile([1.0, -1.0], M), np.int32(edges.ravel()), np.arange(0, 2 * M + 1, 2, np.int32)),
        (M, N),
    )
    memory = f"{run('-m', 'benchmarks.sparse').memory:.2f} GB"

    def regression(solver: str, tolerance: float) -> np.ndarray:
        model = LogisticRegression(fit_intercept=False, solver=solver, tol=tolerance, max_iter=1000)
        return model.fit(*rows).coef_[0]

    counts = np.concatenate([wins, 5 - wins])
    rows = tuple(x[counts > 0] for x in (vstack([X, X], "csr"), np.repeat([1, 0], M), counts))
    exact = _exact_fit(X, wins)
    fit = functools.partial(btjax.fit, ridge=RIDGE)
    ours = timed(fit, B, *jax.device_put((wins, 5 - wins)), repeats=3)
    for solver in ("newton-cg", "lbfgs"):
        theirs, off = _at_loosest(functools.partial(regression, solver), exact)
        note = f"errors {error(ours.result.rewards, exact, 1e-6)} and {off:.0e}; {memory}"
        work, peer = "`fit`, one sparse graph", f"scikit-learn, {solver}"
        yield Row(work, ours.seconds, peer, theirs, ours.compilation, note)

    def least_squares(tolerance: float) -> np.ndarray:
        """By conjugate gradients under the diagonal, which is quicker than LSQR."""
        laplacian = LinearOperator((N, N), lambda x: X.T @ (weights * (X @ x)), dtype=float)
        diagonal = np.bincount(edges[:, 0], weights, N) + np.bincount(edges[:, 1], weights, N)
        x = cg(laplacian, X.T @ (weights * logits), rtol=tolerance, M=diags_array(1 / diagonal))[0]
        return x - x.mean()

    exact = least_squares(1e-13)
    ours = timed(btjax.potential, B, *jax.device_put((logits, weights)), repeats=3)
    for peer, within in (("SciPy CG", 1e-6), ("SciPy CG, to 1e-11", 1e-11)):
        theirs, off = _at_loosest(least_squares, exact, within)
        note = f"errors {error(ours.result, exact, within)} and {off:.0e}"
        yield Row("`potential`, the same graph", ours.seconds, peer, theirs, ours.compilation, note)


if __name__ == "__main__":  # Both calls in a process of their own, for its peak memory.
    jax.config.update("jax_enable_x64", True)
    edges, wins, logits, weights = _graph()
    B = btjax.incidence(edges, N, sparse=True)
    jax.block_until_ready(
        (btjax.fit(B, wins, 5 - wins, ridge=RIDGE), btjax.potential(B, logits, weights))
    )
