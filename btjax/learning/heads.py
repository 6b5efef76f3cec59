"""Models of preference over features, and their logits on a graph."""

from collections.abc import Callable
from typing import Literal

import chex
import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray, PyTree

from btjax.errors import InputError
from btjax.graphs.connectivity import touched
from btjax.graphs.incidence import Incidence, as_graph
from btjax.hodge.potential import edge_logits
from btjax.tensors import takes_tensors


class ScalarHead(eqx.Module):
    """A response's features to its reward: linear at `depth=0`, and otherwise an MLP."""

    network: eqx.nn.MLP

    def __init__(
        self, features: int, *, width: int = 64, depth: int = 0, key: PRNGKeyArray
    ) -> None:
        self.network = _network(features, "scalar", width, depth, key)

    @takes_tensors
    def __call__(self, x: Float[Array, " features"]) -> Float[Array, ""]:
        return self.network(x)


class CyclicHead(eqx.Module):
    """A reward and a point in each of some `planes`, which can represent cycles.

    The logit of `i` against `j` is `r_i − r_j + Σ (x_i y_j − y_i x_j)`: a gradient, plus a
    skew-symmetric term of rank twice `planes`. The output is `r`, then all `x`, then all `y`.
    """

    network: eqx.nn.MLP

    def __init__(
        self, features: int, *, planes: int = 1, width: int = 64, depth: int = 0, key: PRNGKeyArray
    ) -> None:
        self.network = _network(features, 1 + 2 * planes, width, depth, key)

    @takes_tensors
    def __call__(self, x: Float[Array, " features"]) -> Float[Array, " outputs"]:
        return self.network(x)


def _network(
    features: int, outputs: int | Literal["scalar"], width: int, depth: int, key: PRNGKeyArray
) -> eqx.nn.MLP:
    """pickle stores a function by its name, and cannot find the default activations by theirs."""
    return eqx.nn.MLP(
        features, outputs, width, depth, _relu, _identity, use_final_bias=False, key=key
    )


def _relu(x: Array) -> Array:
    return jax.nn.relu(x)


def _identity(x: Array) -> Array:
    return x


@takes_tensors
def pair_logits(
    model: Callable[[Array], Array], B: Incidence, features: Float[ArrayLike, "n ..."]
) -> Float[Array, " m"]:
    """A model's logit on each edge, from one call for each response.

    Args:
        model: Maps one response's features to a reward, or to a vector as `CyclicHead` does.
        B: The incidence matrix.
        features: Those of a response that is on no edge are not read.

    Examples:
        >>> import btjax, jax.numpy as jnp
        >>> B = btjax.incidence([(0, 1)], 2)
        >>> print(btjax.pair_logits(jnp.sum, B, [[2.0, 1.0], [0.5, 0.5]]))
        [2.]
    """
    graph, features = as_graph(B), jnp.asarray(features)
    chex.assert_axis_dimension(features, 0, graph.n)
    used = touched(graph, graph.real).reshape(-1, *[1] * (features.ndim - 1))
    outputs = jax.vmap(model)(jnp.where(used, features, 0)).reshape(graph.n, -1)
    if outputs.shape[1] % 2 == 0:
        raise InputError(
            f"The model gives {outputs.shape[1]} numbers, but must give 1 + 2 · planes."
        )
    logits = edge_logits(graph, outputs[:, 0])
    if outputs.shape[1] == 1:
        return logits
    x, y = jnp.split(outputs[:, 1:], 2, axis=1)
    turn = jnp.sum(x[graph.head] * y[graph.tail] - y[graph.head] * x[graph.tail], axis=1)
    return logits + jnp.where(graph.real, turn, 0)


@takes_tensors
def judge_logits(
    judge: Callable[[PyTree, PyTree], Array],
    B: Incidence,
    inputs: PyTree[Float[ArrayLike, "n ..."]],
) -> Float[Array, " m"]:
    """The field of a pairwise judge, with the two orders averaged so that position cancels.

    Its `obstruction` and `cyclic_energy` are differentiable in the judge's parameters and in the
    inputs, and can serve as a penalty. For a judge that subtracts two scalar rewards they are
    identically zero, and so is their gradient: there the penalty does nothing.

    Args:
        judge: Maps the inputs of the first and the second response to the first one's logit.
        B: The incidence matrix.
        inputs: An array, or a tree of them, with one entry for each response.

    Examples:
        >>> import btjax, jax, jax.numpy as jnp
        >>> B, angles = btjax.incidence([(0, 1), (1, 2), (2, 0)], 3), jnp.array([0.0, 2.0, 4.0])
        >>> def penalty(w):
        ...     field = btjax.judge_logits(lambda a, b: w * jnp.sin(b - a), B, angles)
        ...     return btjax.cyclic_energy(B, field)
        >>> print(f"{jax.grad(penalty)(1.0):.2f}")
        4.42
    """
    graph, inputs = as_graph(B), jax.tree.map(jnp.asarray, inputs)
    chex.assert_tree_shape_prefix(inputs, (graph.n,))
    # Padding is judged as the first real pair is, since its own inputs may be anything.
    edge = jnp.where(graph.real, jnp.arange(len(graph.real)), jnp.argmax(graph.real))

    def inputs_of(end: Array) -> PyTree:
        return jax.tree.map(lambda x: x[end[edge]], inputs)

    head, tail = inputs_of(graph.head), inputs_of(graph.tail)
    logits = (jax.vmap(judge)(head, tail) - jax.vmap(judge)(tail, head)).reshape(len(edge)) / 2
    return jnp.where(graph.valid, jnp.where(graph.real, logits, 0), jnp.nan)
