"""Taking out of a loop over chunks the work that is the same for all of them.

XLA would repeat it on a CPU, and it can far outweigh a chunk: the inverse of a shared graph, say.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
from jax.extend.core import Literal, primitives
from jaxtyping import PyTree


class _Value(NamedTuple):
    array: Any  # None if it depends on the chunk, and there is none yet.
    shared: bool  # It depends on arrays that all chunks share, and on no chunk.


def hoisted(fn: Callable[[PyTree], PyTree], like: PyTree) -> Callable[[PyTree], PyTree]:
    """`fn` for arguments shaped `like` these. What does not depend on them is done here and now."""
    traced, results = jax.make_jaxpr(fn, return_shape=True)(like)
    done: dict[int, Any] = {}
    _evaluate(traced, [_Value(None, False)] * len(traced.in_avals), done, first=True)

    def rest(chunk: PyTree) -> PyTree:
        arguments = [_Value(x, False) for x in jax.tree.leaves(chunk)]
        found = _evaluate(traced, arguments, done, first=False)
        return jax.tree.structure(results).unflatten(x.array for x in found)

    return rest


def _evaluate(
    traced: Any, arguments: Sequence[_Value], done: dict[int, Any], first: bool
) -> list[_Value]:
    """The `first` pass keeps in `done` the results of the shared equations, for the second."""
    jaxpr = traced.jaxpr
    values = {v: _Value(x, True) for v, x in zip(jaxpr.constvars, traced.consts, strict=True)}
    values |= zip(jaxpr.invars, arguments, strict=True)

    def read(v: Any) -> _Value:
        return _Value(v.val, False) if isinstance(v, Literal) else values[v]

    for i, equation in enumerate(jaxpr.eqns):
        inputs, primitive = [read(v) for v in equation.invars], equation.primitive
        waits = first and (bool(equation.effects) or any(x.array is None for x in inputs))
        shares = first and any(x.shared for x in inputs)
        if waits and shares and primitive is primitives.jit_p:
            done[i] = {}

        if isinstance(done.get(i), list):
            outputs = done[i]
        elif i in done:
            outputs = _evaluate(equation.params["jaxpr"], inputs, done[i], first)
        elif waits:
            outputs = [_Value(None, False)] * len(equation.outvars)
        else:
            with equation.ctx.manager:
                parameters = primitive.get_bind_params(equation.params)
                found = primitive.bind(*(x.array for x in inputs), **parameters)
            outputs = [
                _Value(x, shares) for x in (found if primitive.multiple_results else [found])
            ]
            # Constants and broadcasts stay in the loop, where XLA folds them into their users.
            if shares and primitive is not primitives.broadcast_in_dim_p:
                done[i] = outputs
        values |= zip(equation.outvars, outputs, strict=True)
    return [read(v) for v in jaxpr.outvars]
