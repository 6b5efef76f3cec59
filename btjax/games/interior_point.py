"""The policy with `τ(log π − prior) − Mπ + value = slack` and `π ⊥ slack`."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from btjax.games import dense
from btjax.numerics import diagonal, divide
from btjax.vmap_rules import batch_last

_MAX_STEPS = 100
Vector = Float[Array, "n *#batch"]
State = tuple[Vector, Vector, Float[Array, "*#batch"]]  # Policy, slack, value.


class Problem(NamedTuple):
    """A game, regularised towards a reference."""

    margins: Float[Array, "n n *#batch"]
    prior: Vector  # The logarithm of the reference.
    temperature: Float[Array, "*#batch"]
    ones: Vector  # 0 on the responses that do not play.

    def errors(self, policy: Array, slack: Array, value: Array) -> Array:
        """In each response's equation, and then in the policy's total."""
        pull = self.temperature[None] * (jnp.log(policy) - self.prior)
        pull -= dense.times(self.margins, policy)
        total = jnp.sum(self.ones * policy, axis=0, keepdims=True)
        return jnp.concatenate([self.ones * (pull + value[None] - slack), total - 1])

    def newton(self, policy: Array, slack: Array, errors: Array) -> State:
        """The step that cancels small errors, and keeps each product `π · slack` as it is."""
        stiffness = self.temperature[None] + slack
        scale = jnp.sqrt(policy / (policy + stiffness))  # Evens out the rows.
        core = (
            diagonal(stiffness / (policy + stiffness)) - scale[:, None] * scale[None] * self.margins
        )
        border = jnp.concatenate([self.ones * scale, jnp.zeros_like(scale[:1])])
        system = jnp.concatenate([jnp.concatenate([core, border[:-1, None]], axis=1), border[None]])
        solution = dense.solve(system, -jnp.concatenate([scale * errors[:-1], errors[-1:]]))
        change = scale * solution[:-1]
        return change, -slack * divide(change, policy), solution[-1]


@jax.custom_jvp
@batch_last
def interior_point(problem: Problem) -> State:
    """A primal–dual method, which lowers the barrier `π · slack` almost to 0.

    The barrier keeps a hopeless response's weight at a size that floats can hold, so that the
    number of steps hardly depends on the temperature.
    """
    margins, prior, temperature, ones = problem
    eps, players = float(jnp.finfo(prior.dtype).eps), ones.sum(axis=0)
    floor = jnp.minimum(temperature, 1) * eps**0.5 * 1e-2 / players
    goal = 0.1 * eps**0.25 * jnp.where(temperature > 1e-4, eps**0.125, 1)

    def step(carry: tuple[State, Array, Array, Array]) -> tuple[State, Array, Array, Array]:
        state, length, done, steps = carry
        policy, slack, value = state
        mean_product = jnp.sum(ones * policy * slack, axis=0) / players
        # After a short step the iterate is off centre, so the barrier is lowered less.
        lowered = jnp.clip((1 - length) * jnp.sqrt(1 - length), eps**0.25, 0.5)
        barrier = jnp.maximum(mean_product * lowered, floor)
        aim = barrier[None] / policy
        of_policy, of_slack, of_value = problem.newton(
            policy, slack, problem.errors(policy, aim, value)
        )
        of_slack = ones * (of_slack + aim - slack)
        falls = jnp.max(jnp.maximum(-of_policy / policy, -of_slack / slack), axis=0)
        # A step stops short of the boundary, by less the further that the barrier has just fallen.
        most = 1 - jnp.minimum(0.3 * barrier / mean_product, 0.02)
        length = most / jnp.maximum(falls, most)
        small = jnp.max(jnp.abs(of_policy), axis=0) < goal

        def moved(x: Array, change: Array) -> Array:
            return jnp.where(done[None], x, x + length[None] * change)

        state = (
            moved(policy, of_policy),
            moved(slack, of_slack),
            moved(value[None], of_value[None])[0],
        )
        arrived = (barrier <= floor) & (mean_product <= 30 * floor) & (length > 0.9)
        return state, length, done | arrived & small, steps + 1

    lanes = jnp.broadcast_shapes(margins.shape[2:], prior.shape[1:], floor.shape)
    size = jnp.broadcast_to(jnp.maximum(temperature, 0.2), lanes)
    each = jnp.ones((len(prior), *lanes), prior.dtype)
    start = each / players[None], each * size[None], size
    carry = start, jnp.full(lanes, 0.8, prior.dtype), jnp.zeros(lanes, bool), jnp.int32(0)
    return jax.lax.while_loop(lambda c: ~c[2].all() & (c[3] < _MAX_STEPS), step, carry)[0]


@interior_point.defjvp
def _(primals: tuple[Problem], tangents: tuple[Problem]) -> tuple[State, State]:
    """The errors stay zero at the solution, so its change is the step that cancels theirs."""
    (problem,) = primals
    policy, slack, value = solution = interior_point(problem)
    _, push = jax.jvp(lambda x: x.errors(policy, slack, value), primals, tangents)
    return solution, problem.newton(policy, slack, push)
