"""From a judge's probabilities to rewards and a verdict."""

import functools
from dataclasses import replace

import chex
import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from btjax import limits
from btjax.codes import Verdict, status_of, verdict_of
from btjax.errors import InputError
from btjax.evidence.effect import exact_theta, theta
from btjax.evidence.sampling import could_be_shares, too_unlikely_for_votes
from btjax.evidence.statistics import pearson
from btjax.fitting.loop import minimise
from btjax.fitting.objective import Objective
from btjax.graphs.connectivity import centre, components, touched, within_parts
from btjax.graphs.incidence import Graph, complete_edges
from btjax.graphs.laplacian import Laplacian
from btjax.graphs.topology import Topology
from btjax.hodge.field import Field
from btjax.hodge.potential import cyclic_gram, cyclic_parts
from btjax.models.bradley_terry import vote_information, working_logits
from btjax.models.judged_logits import MOST_STEPS, JudgedLogits, chances
from btjax.models.likelihood import deviance
from btjax.numerics import as_float, as_scalar, count, divide, log, total
from btjax.tensors import takes_tensors
from btjax.vmap_rules import batch_max


class Assessment(eqx.Module):
    """What a judge's probabilities say about one prompt.

    Attributes:
        rewards: The Bradley–Terry fit to the probabilities, centred in each component.
        verdict: A `Verdict`. It is `inconclusive` if it rests on 0s and 1s that may come from
            sampling, or if `status` is not `converged`.
        effect: θ, which is `4 · RMS(H − p)` over the judged pairs that lie on a cycle, and at most
            2. A quarter of it is the typical error in a chance of winning. It is 0 with no cycle.
        floor: The mean of `KL(H ‖ p)` over all judged pairs, in nats: the loss that no scalar
            reward can remove.
        position_bias: The first position's advantage in logits; 0 if `both_orders` is 0,
            unless `position` was asked for.
        components: The number of connected components among the judged responses.
        coverage: The share of judged pairs that lie on a cycle.
        clipped: How many probabilities were exactly 0 or 1.
        both_orders: How many pairs `position_bias` was measured on.
        observed: Whether each response was judged. One that was not has reward 0.
        component: The smallest index in each response's component.
        finite_mle: False if it is only the clipping that keeps the rewards finite.
        information: A quarter for each pair in `effect`: its weight in an average of θ².
        status: `Status.invalid_input`, with NaN results, if a probability is outside [0, 1].
        residuals: What the rewards leave of each pair's logit, `(H − p) / p(1 − p)`. The matrix is
            skew-symmetric, and 0 on the pairs that cannot have a residual.
    """

    rewards: Float[Array, " n"]
    verdict: Int[Array, ""]
    effect: Float[Array, ""]
    position_bias: Float[Array, ""]
    components: Int[Array, ""]
    coverage: Float[Array, ""]
    clipped: Int[Array, ""]
    both_orders: Int[Array, ""]
    observed: Bool[Array, " n"]
    component: Int[Array, " n"]
    finite_mle: Bool[Array, ""]
    information: Float[Array, ""]
    status: Int[Array, ""]
    floor: Float[Array, ""]
    residuals: Float[Array, "n n"] | None = None


@takes_tensors
@functools.partial(jax.jit, static_argnames="position")
def assess(
    P: Float[ArrayLike, "n n"] | None = None,
    *,
    logits: Float[ArrayLike, "n n"] | None = None,
    tolerance: Float[ArrayLike, ""] = 0.2,
    position: bool = False,
) -> Assessment:
    """Fits rewards to a judge's probabilities, and says whether they represent them.

    The two orders of a pair are averaged as logits, which cancels an additive position bias. A
    pair judged in one order only has the bias seen on the others taken off. `H` is the result,
    and `p` its fit. A judge that is sure of one consistent order is `scalar`, whatever its logits.

    A probability of exactly 0 or 1 is clipped to 0.001 from it, or to what the other order says
    if that is more extreme. Half precision is raised to float32.

    But 0 and 1 may be sampled votes, and ½ among them a tie, and those form cycles by chance. So
    `obstructed` must then hold on the other probabilities alone, or those must make some 0 or 1
    too unlikely for a vote. If all are shares of up to 32 samples, it must also exceed their
    noise. On votes alone the verdict is `inconclusive`: give them to `exact_test`.

    Args:
        P: `P[i, j]` is the probability that `i` beats `j` when `i` is shown first. NaN means not
            judged, and the diagonal is ignored.
        logits: In place of `P`, its logits. Give these if you have them, since in float32 a
            probability is 1 from a logit of 17 on. An infinite one is a probability of 0 or 1.
        tolerance: The largest θ that counts as scalar.
        position: If no pair was judged in both orders, fit the position bias to the cyclic part
            of the logits. That takes up one cycle of evidence. Static under `jit`.

    Examples:
        >>> import btjax, jax.numpy as jnp
        >>> r = jnp.array([2.0, 1.0, 0.0])
        >>> result = btjax.assess(btjax.preference_probability(r[:, None] + 1, r[None, :]))
        >>> print(btjax.Verdict(int(result.verdict)).name, f"{result.position_bias:.2f}")
        scalar 1.00
        >>> cycle = btjax.assess(logits=[[0, 40, -40], [-40, 0, 40], [40, -40, 0]])
        >>> print(f"{cycle.effect:.2f} {cycle.floor:.3f}")
        2.00 0.693
    """
    given = logits if P is None else P
    if given is None or not (P is None or logits is None):
        raise InputError("Give either P, a matrix of probabilities, or logits, but not both.")
    (given,) = as_float(given)
    chex.assert_rank(given, 2)
    chex.assert_shape(given, (len(given), len(given)))
    i, j = complete_edges(len(given)).T
    pairs = jnp.stack([given[i, j], given[j, i]], axis=1)
    valid = as_scalar(tolerance, given.dtype) >= 0
    if P is not None:
        pairs, valid = _logit(pairs), valid & ~jnp.any((pairs < 0) | (pairs > 1))
    graph = Graph(jnp.asarray(i), jnp.asarray(j), len(given), valid)
    bias = _bias_of_one_order(graph, pairs) if position else jnp.zeros((), given.dtype)
    found, field, _ = assess_pairs(graph, pairs - bias, tolerance)
    spent = (bias != 0) & (Topology.of(graph, field.weights > 0).cycles <= 1) if position else False
    doubtful = rests_on_samples(found, field, pairs, tolerance, bias=bias)
    residuals = jnp.where(field.weights > 0, field.logits - graph.difference(found.rewards), 0)
    return replace(
        found,
        verdict=jnp.where(spent | doubtful, jnp.int32(Verdict.inconclusive), found.verdict),
        effect=jnp.where(spent, 0, found.effect),
        floor=jnp.where(spent, 0, found.floor),
        position_bias=found.position_bias + bias,
        residuals=field.or_nan(graph.matrix(residuals, -residuals)),
    )


def _logit(p: Float[Array, "m 2"]) -> Float[Array, "m 2"]:
    """It is infinite at 0 and 1, where its derivative is 0."""
    between = (p > 0) & (p < 1)
    soft = jnp.where(between, p, 0.5)
    return jnp.where(between, log(soft / (1 - soft)), jax.lax.stop_gradient((p - 0.5) * jnp.inf))


def rests_on_samples(
    found: Assessment,
    field: Field,
    logits: Float[Array, "m 2"],
    tolerance: Float[ArrayLike, ""],
    prompts: Float[ArrayLike, ""] = 1.0,
    bias: Float[ArrayLike, ""] = 0.0,
) -> Bool[Array, ""]:
    """Whether there are 0s or 1s, and the verdict would fall if they came from sampling.

    `bias` is the position effect that was taken off the `logits` before they were assessed.
    """
    found, field, logits, bias = jax.lax.stop_gradient((found, field, logits, bias))
    graph, exact = field.graph, jnp.isfinite(logits) & (logits != 0)

    def obstructed_anyway() -> Array:
        # Least squares on the other logits saves a second fit. A pair that the fit gets wrong
        # is lopsided in only one of the two, so it keeps the larger of their weights.
        others, own, _ = _merge_orders(logits - bias, exact, jnp.zeros_like(exact))
        weights = jnp.maximum(field.weights, vote_information(others))
        weights = jnp.where(exact.any(axis=1) & field.observed, weights, 0)
        gaps = others - cyclic_parts(Laplacian.of(graph, weights), others[:, None])[:, 0]
        errors = jax.nn.sigmoid(others) - jax.nn.sigmoid(gaps)
        cyclic = theta(*_effect_sums(errors, weights > 0)) > tolerance
        gaps = jnp.where(graph.difference(components(graph, weights)) == 0, gaps, jnp.nan)
        upset = too_unlikely_for_votes(logits, jnp.stack([gaps, -gaps], axis=1) + own, prompts)
        cycles = count(~jnp.isnan(logits).all(axis=1)) - count(found.observed) + found.components
        residual = field.weights * (field.logits - graph.difference(found.rewards))
        return (cyclic | upset) & ~could_be_shares(logits, pearson(residual, field.weights), cycles)

    clipped, only_votes = found.clipped > 0, ~exact.any()
    mixed = clipped & ~only_votes & (found.verdict == Verdict.obstructed)
    stands = jax.lax.cond(batch_max(mixed), obstructed_anyway, lambda: jnp.array(True))
    return (mixed & ~stands) | (clipped & only_votes & (found.verdict != Verdict.unidentifiable))


def _bias_of_one_order(graph: Graph, logits: Float[Array, "m 2"]) -> Float[Array, ""]:
    """By weighted least squares. It is 0 if being shown first is a gradient, or both orders are."""
    exact = jnp.isfinite(logits)
    side = exact[:, 0].astype(logits.dtype) - exact[:, 1].astype(logits.dtype)
    field = side * jnp.where(exact, logits, 0).sum(axis=1)
    weights = jnp.abs(side) * vote_information(field)
    (own, shared), _ = cyclic_gram(Laplacian.of(graph, weights), jnp.column_stack([side, field]))
    fixed = (own > jnp.finfo(logits.dtype).eps ** 0.5 * weights.sum()) & ~exact.all(axis=1).any()
    return divide(shared, jnp.where(fixed, own, 0))


def assess_pairs(
    graph: Graph,
    logits: Float[Array, "m 2"],
    tolerance: Float[ArrayLike, ""],
    bounds: Float[Array, "m 3"] | None = None,
) -> tuple[Assessment, Field, Float[Array, " m"]]:
    """The assessment of a list of pairs, the field whose energy is Pearson's X², and `H`'s logits.

    `logits` is for the response shown first, with the head first and then with the tail first. It
    is NaN where not judged, and infinite for a probability of 0 or 1. `bounds` has the least that
    a censored pair's logit can be, a guess at it, and the most. It is NaN for the other pairs.
    """
    dtype, valid = logits.dtype, jnp.asarray(graph.valid)
    judged = ~jnp.isnan(logits) & graph.real[:, None] & valid
    clipped = judged & jnp.isinf(logits)
    observed, soft = judged.any(axis=1), (judged & ~clipped).any(axis=1)
    merged, bias, both_orders = _merge_orders(logits, judged, clipped)

    if bounds is None:
        # Where a judge is certain of a pair, the certainty is kept if the fit stays finite with it.
        # Otherwise rewards far enough apart would leave no residual there, and it is clipped.
        certain = observed & ~soft & (merged != 0)
        ahead, behind = (observed & ~(certain & (side * merged < 0)) for side in (1, -1))
        inside = within_parts(graph, ahead, behind)
        kept = jnp.where(certain & inside, jnp.where(ahead, jnp.inf, -jnp.inf), merged)
        likelihood = JudgedLogits(graph, observed, kept, kept, merged)
    else:
        least, guess, most = jnp.where(jnp.isnan(bounds), merged[:, None], bounds).T
        likelihood, inside = JudgedLogits(graph, observed, least, most, guess), observed

    topology = Topology.of(graph, observed)
    component, counted = topology.component, topology.on_cycle & inside
    objective = Objective(likelihood, jnp.zeros(graph.n, dtype), component)
    solution = minimise(objective, None, MOST_STEPS)
    gaps = graph.difference(solution.parameters)
    residual, weights = (jnp.where(counted, x, 0) for x in likelihood.moments(gaps))
    excess, information = _effect_sums(residual, topology.on_cycle)
    effect, fitted = theta(excess, information), likelihood.nearest(gaps)
    verdict = verdict_of(topology.on_cycle.any(), effect > tolerance, effect <= tolerance)
    H, p = (jnp.where(counted[None], jnp.stack(chances(x)), 0) for x in (fitted, gaps))
    floor = divide(deviance(H, p, jnp.stack([residual, -residual])) / 2, observed.sum(dtype=dtype))

    result = Assessment(
        rewards=jnp.where(valid, centre(solution.parameters, component), jnp.nan),
        verdict=jnp.where(valid & solution.converged, verdict, jnp.int32(Verdict.inconclusive)),
        effect=jnp.where(valid, exact_theta(excess, information), jnp.nan),
        position_bias=jnp.where(valid, bias, jnp.nan),
        components=topology.components,
        coverage=topology.coverage(dtype),
        clipped=count(clipped),
        both_orders=both_orders,
        observed=touched(graph, observed),
        component=component,
        finite_mle=jnp.all(inside == observed),
        information=information,
        status=status_of(valid, solution.converged),
        # Rounding can leave it just below 0. Lifting it must not flatten its curvature there.
        floor=jnp.where(valid, floor - jax.lax.stop_gradient(jnp.minimum(floor, 0)), jnp.nan),
    )
    field = Field(graph, working_logits(gaps, residual, weights), weights, counted, valid)
    return result, field, fitted


def _effect_sums(errors: Float[Array, " m"], pairs: Bool[Array, " m"]) -> tuple[Array, Array]:
    """The two arguments of `theta`, from `H − p` on the marked pairs."""
    return 4 * total(errors**2, pairs), pairs.sum(dtype=errors.dtype) / 4


def _merge_orders(
    logits: Float[Array, "m 2"], judged: Bool[Array, "m 2"], clipped: Bool[Array, "m 2"]
) -> tuple[Float[Array, " m"], Float[Array, ""], Int[Array, ""]]:
    """One logit for each pair's head, the position bias, and how many pairs measured that."""
    exact = judged & ~clipped
    side = jnp.where(logits > 0, 1, -1).astype(logits.dtype)
    logits = jnp.where(exact, logits, 0)
    paired = exact.all(axis=1)
    bias = divide(total(logits.mean(axis=1), paired), count(paired).astype(logits.dtype))

    implied = jnp.where(exact[:, ::-1], 2 * bias - logits[:, ::-1], 0)
    logits = jnp.where(clipped, side * jnp.maximum(side * implied, limits.CLIPPED_LOGIT), logits)
    unbiased = jnp.where(judged, logits - bias, 0)
    orders = judged.sum(axis=1, dtype=logits.dtype)
    return divide(unbiased[:, 0] - unbiased[:, 1], orders), bias, count(paired)
