"""A call of each public pure function, the same call in plain JAX, and data for both."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy.special import expit

import btjax
from benchmarks import plain
from benchmarks.designs.synthetic import complete, dense

_STEPS = 200  # Of `train`.


class Setting(NamedTuple):
    """How a function is called."""

    responses: int = 8
    prompts: int = 32_768
    graph: str = "shared"  # Or each prompt's own: a random tree, and half of the other pairs.
    dtype: str = "float32"
    mapping: str = "vmap"  # Or map_prompts.
    result: str = "value"  # Or gradient.


class Case(NamedTuple):
    """Two functions of one prompt, whose arguments are named as in `sample`."""

    ours: Callable[..., Any]
    theirs: Callable[..., Any] | None
    slope: str | None = None  # The argument of its gradient, if it has one.
    same: bool = True  # Whether the two results must agree.
    power: float = 2  # Its work is about n to this power, which caps the prompts.
    whole: bool = False  # It takes a batch itself.


def sample(setting: Setting, prompts: int) -> dict[str, Any]:
    """Ten votes on each pair, noisy logits `x`, and whatever else a function takes."""
    rng, n = np.random.default_rng(0), setting.responses
    edges, r = complete(n), rng.normal(size=(prompts, n))
    x = r @ dense(edges) + rng.normal(size=(prompts, len(edges))) / 2
    parent = (rng.random((prompts, n)) * np.arange(n)).astype(int)
    kept = (parent[:, edges[:, 1]] == edges[:, 0]) | (rng.random(x.shape) < 0.5)
    kept |= setting.graph == "shared"
    wins = 1.0 * rng.binomial(10, expit(x))
    return dict(
        edges=lambda: edges * kept[:, :, None],
        B=lambda: dense(edges) * (1 if setting.graph == "shared" else kept[:, None, :]),
        Z=lambda: (
            btjax.cycle_basis(dense(edges)) * np.ones((1, 1) if kept.all() else (prompts, 1, 1))
        ),
        key=lambda: jax.random.split(jax.random.key(0), prompts),
        x=lambda: x,
        r=lambda: r,
        w=lambda: rng.uniform(0.5, 1.5, x.shape),
        wins=lambda: wins,
        y=lambda: wins + 0.5,  # Half a vote each way keeps every MLE finite.
        P=lambda: expit(r[:, :, None] - r[:, None] + rng.normal(0.3, 0.5, (prompts, n, n))),
        p=lambda: rng.random(prompts),
        features=lambda: rng.normal(size=(prompts, n, 16)),
        orders=lambda: np.argsort(rng.gumbel(size=(prompts, 20, n)) - r[:, None] / 2),
        counts=lambda: np.ones((prompts, 20)),
        tests=lambda: jax.tree.map(lambda x: x.repeat(prompts // 64, 0), _tests(edges, wins[:64])),
    )


def _tests(edges: np.ndarray, wins: np.ndarray) -> Any:
    keys = jax.random.split(jax.random.key(0), len(wins))
    return btjax.map_prompts(btjax.exact_test, (0, None, 0, 0))(keys, dense(edges), wins, 10 - wins)


def cases(n: int) -> dict[str, Case]:
    """By the name of the function, and of any variant after a comma."""
    b, head, adam = btjax, btjax.ScalarHead(16, key=jax.random.key(0)), optax.adam(0.01)
    weight, key = head.network.layers[0].weight[0], jax.random.key(1)

    def judge(one: jax.Array, other: jax.Array) -> jax.Array:
        return jnp.tanh(one @ weight) * (other @ weight)

    def judged(B: jax.Array, features: jax.Array) -> jax.Array:
        one, other = (features[end] for end in (B.argmax(0), B.argmin(0)))
        return (jax.vmap(judge)(one, other) - jax.vmap(judge)(other, one)) / 2

    def gap(fit: Any) -> jax.Array:
        return fit.rewards[0] - fit.rewards[1]

    return {
        "incidence": Case(  # On more prompts, the time is that of fresh pages for the result.
            lambda edges: b.incidence(edges, n), lambda edges: plain.incidence(edges, n), power=4
        ),
        "components": Case(lambda B, w: b.components(B, w), lambda B, w: plain.components(B, w)),
        "cycle_basis": Case(
            lambda B, w: b.cycle_basis(B, w, size=len(w)),
            lambda B, w: plain.cycle_space(B * (w > 0)),
            same=False,
            power=4,
        ),
        "edge_logits": Case(lambda B, r: b.edge_logits(B, r), lambda B, r: r @ B, "r"),
        "obstruction": Case(lambda Z, x: b.obstruction(Z, x), lambda Z, x: x @ Z, "x", power=3),
        "potential": Case(lambda B, x: b.potential(B, x), lambda B, x: plain.potential(B, x), "x"),
        "potential, own weights": Case(
            lambda B, x, w: b.potential(B, x, w), plain.weighted_potential, "x"
        ),
        "cyclic_energy": Case(lambda B, x: b.cyclic_energy(B, x), plain.cyclic_energy, "x"),
        "sensitivity": Case(lambda B, x: b.sensitivity(B, x).removal, plain.removal, "x"),
        "decompose": Case(
            lambda B, x: (lambda d: d.curl + d.harmonic)(b.decompose(B, x)), plain.residual, "x"
        ),
        "triangles": Case(
            lambda B, x: b.triangles(B, x).circulation[0], plain.worst_triangle, "x", power=3
        ),
        "certify": Case(
            lambda B, x: b.certify(B, x).circulation, plain.worst_triangle, "x", same=False, power=3
        ),
        "completions": Case(lambda B, x: b.completions(B, x).scalar, plain.completion, "x"),
        "cyclic_planes": Case(
            lambda B, x: b.cyclic_planes(B, x).share[0], plain.plane_share, same=False, power=3
        ),
        "preference_probability": Case(
            lambda x, w: b.preference_probability(x, w), lambda x, w: jax.nn.sigmoid(x - w), "x"
        ),
        "log_likelihood": Case(
            lambda B, r, y: b.log_likelihood(B, r, y, 11 - y),
            lambda B, r, y: plain.log_likelihood(B, r, y, 11 - y),
            "r",
        ),
        "simulate": Case(
            lambda key, B: b.simulate(key, B, 10).wins, plain.simulate, same=False, power=3
        ),
        "fit": Case(
            lambda B, y: b.fit(B, y, 11 - y).rewards,
            lambda B, y: plain.fit(B, y, 11 - y),
            "y",
            power=3,
        ),
        "fit, position": Case(
            lambda B, y: b.fit(B, y, 11 - y, position=True).rewards,
            lambda B, y: plain.fit_with_position(B, y, 11 - y),
            "y",
            same=False,
            power=3,
        ),
        "fit, Davidson": Case(
            lambda B, y, w: b.fit(B, y, 11 - y, ties=w, tie_model="davidson").rewards,
            lambda B, y, w: plain.fit_davidson(B, y, 11 - y, w),
            "y",
            power=3.5,
        ),
        "fit_rankings": Case(
            lambda orders, counts: b.fit_rankings(orders, n, counts).rewards,
            lambda orders, counts: plain.fit_rankings(orders, counts),
            "counts",
            same=False,
            power=4,
        ),
        "influence": Case(
            lambda B, y: b.influence(gap, B, y, 11 - y).wins,
            lambda B, y: plain.influence(B, y, 11 - y),
            "y",
            power=3,
        ),
        "exact_test": Case(
            lambda key, B, wins: b.exact_test(key, B, wins, 10 - wins).p_value,
            lambda key, B, wins: plain.bootstrap(key, B, wins, 10 - wins, 999),
            same=False,
            power=6,
        ),
        "voter_test": Case(
            lambda key, B, wins: (
                b.voter_test(key, B, won := wins > jnp.arange(10)[:, None], ~won).p_value
            ),
            lambda key, B, wins: plain.bootstrap(key, B, wins, 10 - wins, 999),
            same=False,
            power=6,
        ),
        "e_value": Case(
            lambda key, B, wins: (
                b.e_value(key, B, jnp.stack([wins] * 2), jnp.stack([10 - wins] * 2)).log_e
            ),
            lambda key, B, wins: plain.bootstrap(key, B, wins, 10 - wins, 510),
            same=False,
            power=6,
        ),
        "combine_tests": Case(
            lambda tests: b.combine_tests(tests).p_value,
            lambda tests: jnp.mean(tests.null_draws.sum(0) >= tests.statistic.sum()),
            same=False,
            whole=True,
        ),
        "q_values": Case(lambda p: b.q_values(p), plain.q_values, whole=True),
        "assess": Case(lambda P: b.assess(P).effect, plain.assess, "P", power=3),
        "next_pairs": Case(
            lambda B, y: b.next_pairs(B, y, 11 - y, 1, goal="rank").gain[0],
            lambda B, y: plain.best_gain(B, y, 11 - y),
            power=3,
        ),
        "votes_needed": Case(
            lambda B, r: b.votes_needed(B, rewards=r).to_detect, plain.votes_to_detect, same=False
        ),
        "bradley_terry_loss": Case(
            lambda x, y: b.bradley_terry_loss(x, y, 11 - y),
            lambda x, y: plain.cross_entropy(x, y, 11 - y),
            "x",
        ),
        "plackett_luce_loss": Case(
            lambda r: b.plackett_luce_loss(r), plain.plackett_luce_loss, "r"
        ),
        "dpo_loss": Case(lambda r: b.dpo_loss(*r[:4]), lambda r: plain.dpo_loss(r), "r"),
        "pair_logits": Case(
            lambda B, features: b.pair_logits(head, B, features),
            lambda B, features: features @ weight @ B,
            "features",
        ),
        "judge_logits": Case(
            lambda B, features: b.judge_logits(judge, B, features), judged, "features", power=3
        ),
        "train": Case(
            lambda B, features, y: b.train(key, head, adam, B, features, y, 11 - y, steps=_STEPS)[
                1
            ],
            lambda B, features, y: plain.train(B, features, y, 11 - y, key, _STEPS),
            same=False,
            whole=True,
        ),
        "loss_parts": Case(
            lambda B, y, r: b.loss_parts(None, B, y, 11 - y, r).excess,
            lambda B, y, r: plain.excess_loss(B, y, 11 - y, r),
            "r",
            power=3,
        ),
        "regret": Case(lambda key, B, wins: b.regret(key, B, wins, 10 - wins), None, power=4),
        "shrunk_preferences": Case(
            lambda B, y: b.shrunk_preferences(B, y, 11 - y), None, "y", power=3
        ),
        "maximal_lottery": Case(lambda P: b.maximal_lottery(P).policy, None, "P", power=3.5),
        "nash_policy": Case(
            lambda P: b.nash_policy(P, 0.2).policy,
            lambda P: plain.nash_policy(P, 0.2),
            "P",
            power=3.5,
        ),
        "exploitability": Case(
            lambda P, r: b.exploitability(P, jax.nn.softmax(r)),
            lambda P, r: jnp.max((P - P.T) @ jax.nn.softmax(r)) / 2,
            "P",
        ),
        "borda_scores": Case(
            lambda P: b.borda_scores(P), lambda P: 0.5 + (P - P.T).sum(1) / (2 * n - 2), "P"
        ),
    }
