"""torch's tensors give what NumPy's arrays give. torch is no dependency, so `.ci/run` adds it."""

import inspect
import pickle
import re
import subprocess
import sys

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_array_equal

import btjax
from tests.cases import TRIANGLE, matrix

KEY, B = jax.random.key(0), matrix(TRIANGLE, 3, 3).astype("f4")
EDGES, WINS, LOSSES = np.array(TRIANGLE), np.array([9, 8, 9]), np.array([1, 2, 1])
X, POLICY = np.array([1.0, 0.5, -2.0], "f4"), np.array([0.5, 0.25, 0.25], "f4")
P = np.array([[0.5, 0.625, 0.25], [0.375, 0.5, 0.75], [0.75, 0.25, 0.5]], "f4")
HEAD = btjax.CyclicHead(3, key=KEY)

ARGUMENTS = dict(
    incidence=(EDGES, 3),
    components=(B, POLICY),
    cycle_basis=(B,),
    edge_logits=(B, X),
    obstruction=(B, X),
    **dict.fromkeys(["potential", "cyclic_energy", "decompose", "triangles"], (B, X, POLICY)),
    **dict.fromkeys(["certify", "completions", "sensitivity", "cyclic_planes"], (B, X, POLICY)),
    preference_probability=(X, POLICY),
    log_likelihood=(B, X, WINS, LOSSES),
    simulate=(KEY, B, WINS),
    fit=(B, WINS, LOSSES),
    fit_rankings=(EDGES, 3, POLICY),
    influence=(lambda fit: fit.rewards[0], B, WINS, LOSSES),
    exact_test=(KEY, B, WINS, LOSSES),
    **dict.fromkeys(["voter_test", "e_value"], (KEY, B, WINS[None], LOSSES[None])),
    q_values=(POLICY,),
    next_pairs=(B, WINS, LOSSES, 1),
    votes_needed=(B,),
    bradley_terry_loss=(X, WINS, LOSSES),
    plackett_luce_loss=(X, WINS),
    dpo_loss=(X, POLICY, -X, -POLICY),
    pair_logits=(HEAD, B, P),
    judge_logits=(lambda a, b: a["x"] * b["y"], B, dict(x=X, y=POLICY)),
    train=(KEY, HEAD, optax.sgd(0.1), B, P[None], WINS[None], LOSSES[None]),
    loss_parts=(None, B, WINS, LOSSES, X),
    **dict.fromkeys(["assess", "maximal_lottery", "borda_scores"], (P,)),
    regret=(KEY, B, WINS, LOSSES),
    shrunk_preferences=(B, WINS, LOSSES),
    exploitability=(P, POLICY),
    nash_policy=(P, 0.5, POLICY),
)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def as_tensors(torch, tree):
    def convert(x):
        is_array = isinstance(x, np.ndarray)
        return torch.tensor(x, requires_grad=x.dtype.kind == "f") if is_array else x

    return jax.tree.map(convert, tree)


def assert_same(found, expected):
    jax.tree.map(lambda x, y: assert_array_equal(x, y, strict=True), found, expected)


def test_no_function_of_arrays_is_left_out():
    tables = {"read", "audit", "leaderboard", "suggest", "write_report", "probe"}
    functions = {x for x in set(btjax.__all__) - tables if not inspect.isclass(getattr(btjax, x))}
    assert functions - set(ARGUMENTS) == {"combine_tests", "map_prompts", "pack"}


@pytest.mark.torch
@pytest.mark.parametrize("name", ARGUMENTS)
def test_every_function(torch, name):
    """The same program on the same values has the same result, so neither is compiled."""
    fn, keywords = getattr(btjax, name), dict(size=1) if name == "cycle_basis" else {}

    def traced(arguments):
        return jax.make_jaxpr(lambda: eqx.filter(fn(*arguments, **keywords), eqx.is_array))()

    found, expected = traced(as_tensors(torch, ARGUMENTS[name])), traced(ARGUMENTS[name])
    assert re.sub(r"0x\w+", "", str(found)) == re.sub(r"0x\w+", "", str(expected))  # Addresses.
    assert all(np.all(x == y) for x, y in zip(found.consts, expected.consts, strict=True))


@pytest.mark.torch
def test_batches_keywords_and_methods(torch):
    test = btjax.exact_test(KEY, B, [9, 8, 9], [1, 2, 1])

    def results(edges, B, X, P, half):
        mapped = btjax.map_prompts(btjax.cyclic_energy, (None, 0))
        return (
            mapped(B, P, weights=X**2),
            btjax.pack([edges, edges[:1]], [X, X[:1]]).batches,
            btjax.pack(edges[None], X[None], n=edges.max() + 1).batches,
            btjax.edge_logits(btjax.incidence(edges, edges.max() + 1, sparse=True), list(X)),
            btjax.dpo_loss(X, X, X, X, label=half),
            HEAD(X),
            test.verdict(q_value=half),
        )

    arguments = EDGES, B, X, P, np.array(0.5, "f4")
    assert_same(results(*as_tensors(torch, arguments)), results(*arguments))


@pytest.mark.torch
@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float64"])
def test_a_dtype_is_kept(torch, dtype):
    """`certify` allows for the rounding of the dtype that it is given."""
    logits = torch.tensor([0.1, 0.7, -0.8], dtype=getattr(torch, dtype), requires_grad=True)
    with jax.enable_x64():
        assert btjax.certify(B, logits).verdict == btjax.Verdict.scalar
        same = jnp.asarray(logits.tolist(), dtype)
        assert_same(btjax.bradley_terry_loss(logits), btjax.bradley_terry_loss(same))


@pytest.mark.torch
def test_an_index_past_int32_is_refused(torch):
    with pytest.raises(btjax.InputError, match="4294967297"):
        btjax.incidence(torch.tensor([[0, 2**32 + 1]]), 3)


@pytest.mark.torch
@pytest.mark.usefixtures("torch")
def test_torch_is_not_imported():
    code = "import btjax, sys; btjax.q_values([0.5]); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_compiled_function_keeps_its_methods():
    assert isinstance(btjax.q_values, jax.stages.Wrapped)
    assert_same(btjax.q_values.lower(POLICY).compile()(POLICY), btjax.q_values(POLICY))
    assert btjax.triangles.eval_shape(B, X, size=2).circulation.shape == (2,)
    assert pickle.loads(pickle.dumps(btjax.fit)) is btjax.fit


def test_a_mapped_function_is_lowered_with_its_batch():
    mapped, logits = jax.jit(jax.vmap(btjax.potential, (None, 0))), np.stack([X, X])
    assert_same(mapped.lower(B, logits).compile()(B, logits), mapped(B, logits))
