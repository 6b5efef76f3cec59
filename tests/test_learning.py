import json

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import entropy

import btjax
from benchmarks.synthetic import as_frame, complete, dense, draw, newton
from tests.graphs import TRIANGLE, matrix, padded
from tests.test_audit import CYCLE, counts
from tests.test_cli import run

KEY = jax.random.key(0)


@jax.enable_x64()
def test_losses_agree_with_optax():
    logits, labels = np.array([-200.0, -1, 0, 3, 200]), np.array([0.3, 0, 1, 0.5, 1])
    expected = optax.sigmoid_binary_cross_entropy(logits, labels)
    assert_allclose(btjax.bradley_terry_loss(logits, labels), expected, rtol=1e-6)
    assert_allclose(
        btjax.bradley_terry_loss(logits, 4 * labels, 4 - 4 * labels), 4 * expected, rtol=1e-6
    )
    assert_allclose(
        btjax.dpo_loss(logits - 7, -3.0, -5.0, -1.0, beta=1.0, label=labels), expected, rtol=1e-6
    )
    assert_allclose(jax.grad(btjax.dpo_loss, (0, 1, 2, 3))(0.0, 0.0, 0.0, 0.0), [-0.05, 0.05, 0, 0])
    assert jax.value_and_grad(btjax.bradley_terry_loss)(jnp.nan, 0.0, 0.0) == (0, 0)


def test_training_any_module_on_ragged_prompts_reaches_the_mle():
    class Table(eqx.Module):
        rewards: jax.Array

        def __call__(self, x):
            return (self.rewards @ x)[None]

    B = np.array([matrix([(0, 1)], 3, 3), matrix(TRIANGLE, 3, 3)])
    features = np.array([np.eye(3), np.eye(3)])
    features[0, 2] = np.nan
    wins, losses = np.array([[4.0, 0, 0], [3, 6, 2]]), np.array([[1.0, 0, 0], [2, 4, 5]])
    exact = btjax.fit(B[1], wins.sum(axis=0), losses.sum(axis=0)).rewards
    least = -btjax.log_likelihood(B[1], exact, wins.sum(axis=0), losses.sum(axis=0)) / 27
    for optimizer, batch_size, tolerance in (
        (optax.lbfgs(), 2, 1e-3),
        (optax.sgd(optax.cosine_decay_schedule(0.1, 2000)), 1, 0.05),
    ):
        data = B, features, wins, losses
        steps = 10 if batch_size == 2 else 2000
        model, history = btjax.train(
            KEY, Table(jnp.zeros(3)), optimizer, *data, steps=steps, batch_size=batch_size
        )
        assert_allclose(model.rewards, exact, atol=tolerance)
        assert_allclose(
            history[-500:].mean() if batch_size == 1 else history[-1], least, atol=tolerance
        )


def test_a_scalar_head_has_no_obstruction_and_a_judge_can_be_trained_out_of_one():
    B, x = matrix(complete(5)), jax.random.normal(KEY, (8, 3)).at[5:].set(jnp.nan)
    Z = btjax.cycle_basis(B)

    def energy(head, x):
        return btjax.cyclic_energy(
            B, btjax.judge_logits(lambda a, b: head(a) - head(b) + 0.3, B, x)
        )

    head = btjax.ScalarHead(3, depth=1, key=KEY)
    assert_allclose(btjax.obstruction(Z, btjax.pair_logits(head, B, x)), 0, atol=1e-6)
    slopes = eqx.filter_grad(lambda both: energy(*both))((head, x))
    assert max(jnp.abs(leaf).max() for leaf in jax.tree.leaves(slopes)) < 1e-5
    assert (
        btjax.cyclic_energy(B, btjax.pair_logits(btjax.CyclicHead(3, planes=2, key=KEY), B, x))
        > 0.01
    )

    def field(W, x):
        return btjax.judge_logits(lambda a, b: a @ W @ b, B, x)

    W = jax.random.normal(KEY, (3, 3))
    Ω = jax.jacobian(lambda W: btjax.obstruction(Z, field(W, x)))(W)
    outer = np.einsum("ea,eb->eab", *(np.asarray(x)[end] for end in complete(5).T))
    assert_allclose(
        Ω, np.einsum("ec,eab->cab", Z[:10], outer - outer.swapaxes(1, 2)) / 2, atol=1e-5
    )
    penalty = jax.jit(jax.value_and_grad(lambda W: btjax.cyclic_energy(B, field(W, x))))
    before = penalty(W)[0]
    for _ in range(300):
        W -= 0.03 * penalty(W)[1]
    assert penalty(W)[0] < 0.01 * before


@pytest.mark.usefixtures("strict")
def test_the_exact_split_is_a_sum_of_divergences():
    edges = complete(5)
    H = expit(draw(np.random.default_rng(0), edges, 1, 1, 0.8).logits)
    best, model = expit(newton(dense(edges), H, 1 - H) @ dense(edges))[0], np.arange(8) / 4
    B, wins, losses = padded(edges, H[0], 1 - H[0])
    parts, slope = jax.jvp(
        lambda r: btjax.loss_parts(None, B, wins, losses, r), (model,), (np.eye(8)[0],)
    )
    H, best, guess = ([p, 1 - p] for p in (H[0], best, expit(model[:5] @ dense(edges))))
    expected = entropy(H), entropy(H, best), entropy(best, guess)
    assert_allclose(
        [parts.entropy, parts.floor, parts.excess], np.mean(expected, axis=1), atol=1e-8
    )
    assert_allclose([slope.floor, slope.excess], [0, slope.loss], atol=1e-10)


def test_votes_that_cannot_show_a_floor_say_so():
    wins, losses = (
        np.array([[1, 1, 1], [7, 3, 0], [2, 2, 2], [0.5, 1, 1]]),
        np.array([[0, 0, 0], [3, 7, 0], [0, 0, 0], [1, 1, 1]]),
    )
    split = btjax.map_prompts(btjax.loss_parts, (None, None, 0, 0, None))
    parts = split(KEY, matrix(TRIANGLE, 3, 3), wins, losses, np.zeros(3))
    assert parts.measured.tolist() == [False, False, True, False]
    assert_allclose(parts.floor[np.array([0, 1, 3])], [0, 0, np.nan])
    assert parts.floor[2] > 0.3


def test_scores_beside_the_audit(write, tmp_path):
    rng = np.random.default_rng(0)
    rewards, edges = rng.normal(size=(300, 4)), complete(4)
    wins = rng.binomial(10, expit(rewards @ dense(edges)))
    votes = write(as_frame(edges, wins_a=wins, wins_b=10 - wins).to_csv())
    table = pd.DataFrame(
        dict(
            Prompt=np.repeat(range(300), 4), response=np.tile(range(4), 300), score=rewards.ravel()
        )
    )

    right = btjax.audit(votes, scores=table).summary.scores
    assert abs(right.floor) < 3 * right.floor_se < 0.01
    assert abs(right.excess) < 3 * right.excess_se < 0.01
    assert_allclose(
        right.accuracy, np.mean(np.where(rewards @ dense(edges) > 0, wins, 10 - wins)) / 10
    )
    assert_allclose(
        right.loss, btjax.bradley_terry_loss(rewards @ dense(edges), wins / 10).mean(), rtol=1e-5
    )
    assert right.calibration_error < 0.015

    scores = write(
        table.assign(score=3 * table.score)[1:].to_csv(sep=";", decimal=","), "scores.csv"
    )
    printed = json.loads(
        run("audit", votes, "--scores", scores, "--json", "--output", tmp_path / "o.csv").stdout
    )
    bold = printed["summary"]["scores"]
    assert_allclose([bold["best_scale"], bold["votes"]], [1 / 3, 17970], rtol=0.05)
    assert min(bold["excess"], bold["calibration_error"]) > 0.1
    assert "without 1 response" in " ".join(printed["summary"]["warnings"])
    assert_allclose(pd.read_csv(tmp_path / "o.csv").excess.mean(), bold["excess"], rtol=0.02)
    assert run("audit", votes, "--scores", scores, "--output", scores).exit_code == 2


def test_single_votes_cannot_clear_a_useless_model():
    votes = counts(**{f"q{i}": [("x", "y", 1, 0, 0)] for i in range(20)})
    summary = btjax.audit(votes, scores=pd.DataFrame(dict(response=["x", "y"], score=0))).summary
    assert summary.scores.entropy is summary.scores.floor is summary.scores.excess is None
    assert_allclose([summary.scores.loss, summary.scores.resolution], [np.log(2), 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,score\nx,1\n", "needs 'response' and 'score'"),
        ("response,score\nx,high\n", "'score' holds 'high' in row 2"),
        ("response,score\nx,1\nx,2\n", "scores 1 and 2"),
        ("prompt,response,score\nother,x,1\nother,y,2\n", "No decided pair has two scores"),
    ],
)
def test_bad_scores(write, text, message):
    with pytest.raises(btjax.InputError, match=message):
        btjax.audit(counts(q=CYCLE), scores=write(text))


def test_the_audit_says_whether_the_top_response_is_beaten():
    unbeaten = [("x", "y", 99, 1, 0), ("y", "z", 99, 1, 0), ("x", "z", 60, 40, 0)]
    beaten, safe = (
        p.top for p in btjax.audit(counts(a=[*CYCLE, ("u", "v", 1, 0, 0)], b=unbeaten)).prompts
    )
    assert (beaten.name, beaten.beaten_by, beaten.probability, beaten.votes) == ("x", "z", 0.85, 20)
    assert (safe.name, safe.beaten_by) == ("x", None)
