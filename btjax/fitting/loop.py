"""The one fitting loop, its Newton step, and the implicit derivative of its solution."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int

from btjax.fitting.objective import Objective
from btjax.vmap_rules import batch_last

Optimizer = optax.GradientTransformation | None  # None for `damped_newton`.


class Solution(NamedTuple):
    """The minimiser: rewards, up to a constant in each component, and then any shared effects."""

    parameters: Float[Array, " parameters"]
    steps: Int[Array, ""]
    converged: Bool[Array, ""]


def damped_newton() -> optax.GradientTransformationExtraArgs:
    """Newton's method for logistic losses, which converges from anywhere without a line search.

    The logistic loss obeys `|f‴| ≤ f″`. If the Newton step moves no logit by more than `δ`, it
    follows that the fraction `t` of it lowers the loss whenever `exp(tδ) − tδ − 1 < tδ²`, and
    `t = min(1, log(1 + 2δ) / δ)` always satisfies that. Below `δ = 1.25` this is the full step.

    Its `update` takes two extra arguments: the `hessian`, and `largest_change`, which gives `δ`.
    """

    def update(
        updates: Any, state: optax.OptState, params: Any = None, **extra_args: Any
    ) -> tuple[Array, optax.OptState]:
        # The next step mends a rough solve.
        step = -extra_args["hessian"].solve(updates, tolerance=1e-4)
        change = jnp.maximum(extra_args["largest_change"](params, step), 1)
        return jnp.minimum(1, jnp.log1p(2 * change) / change)[None] * step, state

    return optax.GradientTransformationExtraArgs(optax.init_empty_state, update)


@functools.partial(jax.custom_jvp, nondiff_argnums=(1, 2))
def minimise(
    objective: Objective, optimizer: Optimizer = None, max_steps: int | None = None
) -> Solution:
    """Runs an optimiser, by default `damped_newton`, until a Newton step would be negligible.

    Small updates or gradients do not show that any optimiser has converged; that step does.
    It is then taken, which squares the error unless the Hessian is approximate.
    """
    if max_steps is None:
        max_steps = 200 if optimizer is None else 10_000

    def run(objective: Objective) -> Solution:
        return _iterate(objective, optimizer, max_steps)

    # Any optimiser but Newton would couple the members of a batch.
    return (batch_last(run) if optimizer is None and objective.broadcasts else run)(objective)


def _iterate(objective: Objective, optimizer: Optimizer, max_steps: int) -> Solution:
    newton = damped_newton()
    chosen = newton if optimizer is None else optax.with_extra_args_support(optimizer)
    likelihood = objective.likelihood
    start = likelihood.start()
    tolerance = float(jnp.finfo(start.dtype).eps) ** (1 / 2 if objective.firth else 1 / 3)

    def step(carry: tuple[Solution, optax.OptState]) -> tuple[Solution, optax.OptState]:
        (x, steps, done), state = carry
        grad, hessian = objective.derivatives(x)
        curvature = dict(hessian=hessian, largest_change=likelihood.largest_change)
        last = updates = jnp.asarray(newton.update(grad, (), x, **curvature)[0])
        if optimizer is not None:  # A line search asks for all three.
            extra = dict(value=objective(x), grad=grad, value_fn=objective.__call__)
            proposed, state = chosen.update(grad, state, x, **extra)
            updates = jnp.asarray(proposed)
        close = likelihood.largest_change(x, last) <= tolerance
        x = jnp.where(done[None], x, likelihood.moved(x, jnp.where(close[None], last, updates)))
        return Solution(x, jnp.where(done, steps, steps + 1), done | close), state

    def unfinished(carry: tuple[Solution, optax.OptState]) -> Array:
        return jnp.any(~carry[0].converged & (carry[0].steps < max_steps))

    empty = ~likelihood.observed.any(axis=0)
    first = Solution(start, jnp.zeros(empty.shape, jnp.int32), empty)
    x, steps, done = jax.lax.while_loop(unfinished, step, (first, chosen.init(start)))[0]
    return Solution(x, steps, done & jnp.isfinite(x).all(axis=0))


@minimise.defjvp
def _(optimizer: Optimizer, max_steps: int | None, primals: Any, tangents: Any) -> tuple[Any, Any]:
    """The gradient stays zero at the solution, so `dx = −H⁻¹ d(gradient)`."""
    (objective,) = primals
    solution = minimise(objective, optimizer, max_steps)
    x = solution.parameters
    _, push, hessian = jax.jvp(lambda o: o.derivatives(x), primals, tangents, has_aux=True)
    steps, converged = map(jax.custom_derivatives.zero_from_primal, solution[1:])
    return solution, Solution(-objective.exact_solve(x, hessian, push), steps, converged)
