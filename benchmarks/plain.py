"""The few lines of JAX that a researcher would write in place of each pure function.

They take one prompt, and assume a connected graph and valid input. A zero column of `B` is padding.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.nn import log_sigmoid, sigmoid


def _real(B: Array) -> Array:
    return jnp.abs(B).sum(axis=0) / 2


def _green(B: Array) -> Array:
    return jnp.linalg.inv(B @ B.T + 1) @ B


def _skew(B: Array, x: Array) -> Array:
    forward = jnp.maximum(B, 0) * x @ jnp.maximum(-B, 0).T
    return forward - forward.T


def incidence(edges: Array, n: int) -> Array:
    return jax.nn.one_hot(edges[:, 0], n, axis=0) - jax.nn.one_hot(edges[:, 1], n, axis=0)


def components(B: Array, weights: Array) -> Array:
    """By squaring the adjacency matrix."""
    reach = jnp.abs(B * weights @ B.T) + jnp.eye(len(B))
    for _ in range((len(B) - 1).bit_length()):
        reach = jnp.minimum(reach @ reach, 1)
    return jnp.argmax(reach > 0, axis=1)


def cycle_space(B: Array) -> Array:
    """The projector on to the cycles, whose columns span them but are no basis of 0 and ±1."""
    return jnp.diag(_real(B)) - B.T @ _green(B)


def potential(B: Array, x: Array) -> Array:
    return x @ _green(B).T


def weighted_potential(B: Array, x: Array, w: Array) -> Array:
    return jnp.linalg.solve(B * w @ B.T + 1, B @ (w * x))


def residual(B: Array, x: Array) -> Array:
    return _real(B) * x - potential(B, x) @ B


def cyclic_energy(B: Array, x: Array) -> Array:
    return jnp.sum(residual(B, x) ** 2)


def removal(B: Array, x: Array) -> Array:
    slack = 1 - jnp.sum(B * _green(B), axis=0)
    return jnp.where(slack > 1e-4, residual(B, x) ** 2 / jnp.maximum(slack, 1e-4), 0)


def worst_triangle(B: Array, x: Array) -> Array:
    X, linked = _skew(B, x), B @ B.T < 0
    closed = linked[:, :, None] & linked[None] & linked.T[:, None]
    return jnp.max(jnp.where(closed, X[:, :, None] + X[None] + X.T[:, None], 0))


def completion(B: Array, x: Array) -> Array:
    r, (i, j) = potential(B, x), np.triu_indices(len(B), 1)
    return jnp.where((B @ B.T)[i, j] < 0, _skew(B, x)[i, j], r[i] - r[j])


def plane_share(B: Array, x: Array) -> Array:
    """The squared residual has each plane's eigenvalue twice."""
    R = _skew(B, residual(B, x))
    values = jnp.linalg.eigh(R.T @ R)[0]
    return 2 * values[-1] / jnp.maximum(values.sum(), 1e-9)


def log_likelihood(B: Array, r: Array, y: Array, z: Array) -> Array:
    return -jnp.sum(_real(B) * cross_entropy(r @ B, y, z))


def cross_entropy(x: Array, y: Array, z: Array) -> Array:
    return (y + z) * jax.nn.softplus(-x) + z * x


def newton(X: Array, n: int, y: Array, z: Array, ridge: float = 0.0) -> Array:
    """Seven steps. The first `n` rows of `X` are `B`, and any others are covariates."""
    gauge = (jnp.arange(len(X)) < n).astype(y.dtype)

    def step(_: int, r: Array) -> Array:
        p = sigmoid(r @ X)
        hessian = X * ((y + z) * p * (1 - p)) @ X.T + jnp.outer(gauge, gauge)
        hessian += ridge * jnp.eye(len(X))
        return r + jnp.linalg.solve(hessian, X @ (y - (y + z) * p) - ridge * r)

    return jax.lax.fori_loop(0, 7, step, jnp.zeros(len(X), y.dtype))


def fit(B: Array, y: Array, z: Array) -> Array:
    return newton(B, len(B), y, z)


def fit_with_position(B: Array, y: Array, z: Array) -> Array:
    return newton(jnp.vstack([B, _real(B)]), len(B), y, z, 0.01)[:-1]


def _minimised(loss: Callable[[Array], Array], size: int, n: int, dtype: type) -> Array:
    """Seven Newton steps by autodiff."""

    def gauged(x: Array) -> Array:
        return loss(x) + x[:n].sum() ** 2

    def step(_: int, x: Array) -> Array:
        return x - jnp.linalg.solve(jax.hessian(gauged)(x), jax.grad(gauged)(x))

    return jax.lax.fori_loop(0, 7, step, jnp.zeros(size, dtype))[:n]


def fit_davidson(B: Array, y: Array, z: Array, ties: Array) -> Array:
    def loss(x: Array) -> Array:
        half = x[:-1] @ B / 2
        total = jnp.log(2 * jnp.cosh(half) + jnp.exp(x[-1]))
        return jnp.sum(_real(B) * ((y + z + ties) * total - (y - z) * half - ties * x[-1]))

    return _minimised(loss, len(B) + 1, len(B), y.dtype)


def plackett_luce_loss(r: Array) -> Array:
    return jnp.sum(jnp.log(jnp.cumsum(jnp.exp(r)[..., ::-1], axis=-1)) - r, axis=-1)


def fit_rankings(orders: Array, weights: Array) -> Array:
    n = orders.shape[1]
    return _minimised(lambda r: weights @ plackett_luce_loss(r[orders]), n, n, weights.dtype)


def influence(B: Array, y: Array, z: Array) -> Array:
    """Of each win on the gap between the first two rewards."""
    p = sigmoid(fit(B, y, z) @ B)
    gap = jnp.zeros(len(B)).at[0].set(1).at[1].set(-1)
    return (1 - p) * (jnp.linalg.solve(B * ((y + z) * p * (1 - p)) @ B.T + 1, gap) @ B)


def simulate(key: Array, B: Array) -> Array:
    one, other = jax.random.split(key)
    return jax.random.binomial(other, 10 * _real(B), sigmoid(jax.random.normal(one, len(B)) @ B))


def bootstrap(key: Array, B: Array, y: Array, z: Array, draws: int) -> Array:
    """A p-value that is not exact: X² among tables drawn from the fit, refitted by one step."""
    k, p = (y + z) * _real(B), sigmoid(newton(B, len(B), y, z, 0.01) @ B)
    w = k * p * (1 - p)
    surplus = jnp.vstack([y, jax.random.binomial(key, k, p, (draws, len(p)))]) - k * p
    surplus -= w * (surplus @ B.T @ jnp.linalg.inv(B * w @ B.T + 1) @ B)
    square = jnp.sum(surplus**2, axis=1, where=k > 0) / w.mean()
    return jnp.mean(square >= square[0])


def assess(P: Array) -> Array:
    i, j = np.triu_indices(len(P), 1)
    B, logits = incidence(jnp.column_stack([i, j]), len(P)), jnp.log(P / (1 - P))
    H = sigmoid((logits[i, j] - logits[j, i]) / 2)
    p = sigmoid(fit(B.astype(P.dtype), H, 1 - H) @ B)
    return 4 * jnp.sqrt(jnp.mean((H - p) ** 2))


def excess_loss(B: Array, y: Array, z: Array, r: Array) -> Array:
    lost = log_likelihood(B, fit(B, y, z), y, z) - log_likelihood(B, r, y, z)
    return lost / jnp.sum(_real(B) * (y + z))


def best_gain(B: Array, y: Array, z: Array) -> Array:
    """That of the one vote which would tell most of the rewards."""
    r = newton(B, len(B), y, z, 1.0)
    p, each = sigmoid(r @ B), sigmoid(r[:, None] - r)
    C = jnp.linalg.inv(B * ((y + z) * p * (1 - p)) @ B.T + jnp.eye(len(B)))
    return jnp.max(jnp.log1p(each * (1 - each) * (C.diagonal()[:, None] + C.diagonal() - 2 * C)))


def votes_to_detect(B: Array, r: Array) -> Array:
    """By the normal approximation."""
    p, cycles = sigmoid(r @ B), _real(B).sum() - len(B) + 1
    return 1 + 2.49 * jnp.sqrt(2 * cycles) / (0.04 * jnp.sum(_real(B) * p * (1 - p)))


def dpo_loss(x: Array) -> Array:
    return -log_sigmoid(0.1 * (x[0] - x[2] - x[1] + x[3]))


def nash_policy(P: Array, temperature: float) -> Array:
    """Ten Newton steps on the fixed point, which serve only at a mild temperature."""
    M = (P - P.T) / (2 * temperature)

    def step(_: int, x: Array) -> Array:
        p = jax.nn.softmax(x)
        return x - jnp.linalg.solve(jnp.eye(len(P)) - M * p + jnp.outer(M @ p, p), x - M @ p)

    return jax.nn.softmax(jax.lax.fori_loop(0, 10, step, jnp.zeros_like(P[0])))


def q_values(p: Array) -> Array:
    order = jnp.argsort(p)
    q = jax.lax.cummin(p[order] * len(p) / jnp.arange(1, len(p) + 1), reverse=True)
    return jnp.zeros_like(p).at[order].set(q)


def train(B: Array, features: Array, y: Array, z: Array, key: Array, steps: int) -> Array:
    """A linear reward, on minibatches of 64."""
    adam = optax.adam(0.01)

    def step(carry: tuple, key: Array) -> tuple:
        i = jax.random.randint(key, (64,), 0, len(y))
        graphs = B[i] if B.ndim == 3 else B

        def loss(w: Array) -> Array:
            return cross_entropy(((features[i] @ w)[:, None] @ graphs)[:, 0], y[i], z[i]).mean()

        updates, state = adam.update(jax.grad(loss)(carry[0]), carry[1])
        return (carry[0] + updates, state), None

    start = jnp.zeros_like(features[0, 0])
    return jax.lax.scan(step, (start, adam.init(start)), jax.random.split(key, steps))[0][0]
