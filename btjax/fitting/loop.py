"""The one fitting loop, its Newton step, and the implicit derivative of its solution."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int

from btjax.fitting.objective import Hessian, Objective, stiffened
from btjax.models.likelihood import Likelihood, Parameters
from btjax.vmap_rules import batch_last

Optimizer = optax.GradientTransformation | None  # None for `_damped_newton`.


class Solution(NamedTuple):
    """The minimiser: rewards, up to a constant in each component, and then any shared effects."""

    parameters: Float[Array, " parameters"]
    steps: Int[Array, ""]
    converged: Bool[Array, ""]


class _Progress(NamedTuple):
    solution: Solution
    running: Bool[Array, "*batch"]  # It has not converged, and no step has failed.
    near: Bool[Array, "*batch"]  # Some step has been negligible.
    state: optax.OptState


def _damped_newton(
    likelihood: Likelihood, x: Parameters, grad: Parameters, hessian: Hessian
) -> tuple[Parameters, Float[Array, "*#batch"]]:
    """A step of Newton's method that converges from anywhere without a line search, and its `δ`.

    The logistic loss obeys `|f‴| ≤ f″`. If the Newton step moves no logit by more than `δ`, it
    follows that the fraction `t` of it lowers the loss whenever `exp(tδ) − tδ − 1 < tδ²`, and
    `t = min(1, log(1 + 2δ) / δ)` always satisfies that. Below `δ = 1.25` this is the full step.
    A logit that moves away from zero meets ever less curvature, and need not count towards `δ`.
    """
    step = -hessian.solve(grad, tolerance=1e-4)  # The next step mends a rough solve.
    change = likelihood.largest_change(x, step)
    large = jnp.maximum(change, 1)
    return jnp.minimum(1, jnp.log1p(2 * large) / large)[None] * step, change


@functools.partial(jax.custom_jvp, nondiff_argnums=(1, 2))
def minimise(
    objective: Objective, optimizer: Optimizer = None, max_steps: int | None = None
) -> Solution:
    """Runs an optimiser, by default `_damped_newton`, until a Newton step would be negligible.

    Small updates or gradients do not show that any optimiser has converged; that step does.
    It is then taken, which squares the error unless the Hessian is approximate. A step that is
    not finite ends the run where it stands, unconverged.
    """
    if max_steps is None:
        max_steps = 200 if optimizer is None else 10_000

    def run(objective: Objective) -> Solution:
        return _iterate(objective, optimizer, max_steps)

    # Any optimiser but Newton would couple the members of a batch.
    return (batch_last(run) if optimizer is None and objective.broadcasts else run)(objective)


def _iterate(objective: Objective, optimizer: Optimizer, max_steps: int) -> Solution:
    chosen = None if optimizer is None else optax.with_extra_args_support(optimizer)
    likelihood = objective.likelihood
    start = likelihood.start()
    eps = float(jnp.finfo(start.dtype).eps)
    tolerance = eps ** (1 / 2 if objective.firth else 1 / 3)

    def step(carry: _Progress) -> _Progress:
        (x, steps, done), running, near, state = carry
        grad, hessian = objective.derivatives(x)
        # The rounding of a large gradient would throw light edges about, so at first they are held.
        rounding = jnp.where(near, 0, eps * jnp.abs(grad).sum(axis=0))
        hessian, held = stiffened(hessian, rounding)
        last, change = _damped_newton(likelihood, x, grad, hessian)
        updates = last
        if chosen is not None:  # A line search asks for all three.
            extra = dict(value=objective(x), grad=grad, value_fn=objective.__call__)
            proposed, state = chosen.update(grad, state, x, **extra)
            updates = jnp.asarray(proposed)
        close = change <= tolerance
        moved = likelihood.moved(x, jnp.where(close[None], last, updates))
        running &= jnp.isfinite(moved).all(axis=0)
        x, steps = jnp.where(running[None], moved, x), jnp.where(running, steps + 1, steps)
        done |= running & close & ~held
        return _Progress(Solution(x, steps, done), running & ~done, near | close, state)

    def unfinished(carry: _Progress) -> Array:
        return jnp.any(carry.running & (carry.solution.steps < max_steps))

    empty = ~likelihood.observed.any(axis=0)
    guess = Solution(start, jnp.zeros(empty.shape, jnp.int32), empty)
    first = _Progress(guess, ~empty, empty, () if chosen is None else chosen.init(start))
    return jax.lax.while_loop(unfinished, step, first).solution


@minimise.defjvp
def _(optimizer: Optimizer, max_steps: int | None, primals: Any, tangents: Any) -> tuple[Any, Any]:
    """The gradient stays zero at the solution, so `dx = −H⁻¹ d(gradient)`."""
    (objective,) = primals
    solution = minimise(objective, optimizer, max_steps)
    x = objective.centred(solution.parameters)
    _, push, hessian = jax.jvp(lambda o: o.derivatives(x), primals, tangents, has_aux=True)
    steps, converged = map(jax.custom_derivatives.zero_from_primal, solution[1:])
    return solution, Solution(-objective.exact_solve(x, hessian, push), steps, converged)
