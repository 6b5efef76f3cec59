"""Checks a function's first and second derivatives, in both modes, against finite differences.

One program is compiled for each function. The point, the direction and the output that is looked at
are its arguments, so more of those cost nothing.
"""

import dataclasses
import inspect
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

# Forward differences of the fifth order, so that a count or a ridge of 0 is a point like any other.
STENCIL = np.array([-137, 300, -300, 200, -75, 12]) / 60
STEP = 2e-3
UNOPTIMISED = dict(xla_backend_optimization_level=0, xla_llvm_disable_expensive_passes=True)


def floats_of(result, name="value"):
    """Every public float of a result by its name, with those that properties compute."""
    if dataclasses.is_dataclass(result):
        lazy = inspect.getmembers(type(result), lambda x: isinstance(x, property))
        names = [x.name for x in dataclasses.fields(result)] + [x for x, _ in lazy]
        result = {x: getattr(result, x) for x in names if not x.startswith("_")}
    if isinstance(result, tuple):
        result = dict(enumerate(result))
    if isinstance(result, dict):
        return {k: v for x in result for k, v in floats_of(result[x], f"{name}.{x}").items()}
    return {name: result} if eqx.is_inexact_array(result) and result.size else {}


class Derivatives(NamedTuple):
    """Of a function `y(x)` along `u`, and of the number `w · y`."""

    value: dict
    forward: dict
    reverse: dict
    forward_over_reverse: dict
    reverse_over_reverse: dict


def differentiated(fn, twice_in_reverse=True):
    """A program from `x`, `u` and `w` to the `Derivatives`.

    An output that is not finite, such as the error of an idle response, counts as 0.
    """

    def outputs(x):
        return {k: jnp.where(jnp.isfinite(y), y, 0) for k, y in floats_of(fn(**x)).items()}

    def program(x, u, w):
        def gradient(x):
            y, pull = jax.vjp(outputs, x)
            return pull({k: w(k, v) for k, v in y.items()})[0], y

        (reverse, value), (over_reverse, forward) = jax.jvp(gradient, (x,), (u,))
        twice = jax.vjp(gradient, x, has_aux=True)[1](u)[0] if twice_in_reverse else over_reverse
        return Derivatives(value, forward, reverse, over_reverse, twice)

    def weighted(x, u, chosen):
        order = {}
        return program(x, u, lambda k, y: weights(y) * chosen[order.setdefault(k, len(order))])

    compiled = jax.jit(weighted, compiler_options=UNOPTIMISED)

    def run(x, u, output=None):
        """`w` is 0 but on the output with this place in the order of their names."""
        chosen = np.ones(64) if output is None else np.eye(64)[output]
        return jax.device_get(compiled(x, u, chosen.astype(jax.tree.leaves(x)[0].dtype)))

    return run


def weights(y):
    return np.random.default_rng(1).normal(size=y.shape).astype(y.dtype)


def disagreements(run, x, masks=(), tolerance=1e-4):
    """Moves one input at a time, and names each derivative of each output that is wrong.

    An entry of 0 moves upwards, unless it marks something as absent in one of the `masks`.
    """
    rng, wrong = np.random.default_rng(0), []

    def compare(what, found, expected):
        if not np.all(np.abs(found - expected) <= tolerance * (0.1 + np.abs(expected).max())):
            wrong.append(f"{what}: {found}, not {expected}")

    for name, at in x.items():
        step = rng.normal(size=at.shape).clip(-1, 1) / 4
        step = np.where(at == 0, np.abs(step) * (name not in masks), step)
        u = {k: step if k == name else np.zeros_like(v) for k, v in x.items()}
        points = [{**x, name: at + k * STEP * step} for k in range(len(STENCIL))]
        for place, output in enumerate(run(x, u).value):
            each = [run(point, u, place) for point in points]
            found, what = each[0], f"{output} in {name}"
            slope = np.tensordot(STENCIL / STEP, [y.value[output] for y in each], 1)
            compare(f"{what}, forward", found.forward[output], slope)
            pulled = np.sum(found.reverse[name] * step)
            compare(f"{what}, reverse", pulled, np.sum(weights(slope) * slope))
            for other in x:
                bend = np.tensordot(STENCIL / STEP, [y.reverse[other] for y in each], 1)
                compare(f"{what} and {other}, mixed", found.forward_over_reverse[other], bend)
                compare(f"{what} and {other}, reverse", found.reverse_over_reverse[other], bend)
    return wrong


def own_and_automatic(likelihood, x):
    """A likelihood's own derivatives, and then the gradient and the Hessian of its loss."""
    return jax.device_get(_own_and_automatic(likelihood, x))


@jax.jit
def _own_and_automatic(likelihood, x):
    return likelihood.derivatives(x), jax.grad(likelihood.loss)(x), jax.hessian(likelihood.loss)(x)
