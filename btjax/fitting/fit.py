"""Maximum-likelihood rewards from votes on pairs."""

import functools
from typing import get_args

import chex
import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, Shaped

from btjax import limits
from btjax.errors import InputError, listed
from btjax.fitting.estimate import BaseFit, Outcomes, maximise, of_each
from btjax.graphs import bitsets
from btjax.graphs.incidence import Graph, Incidence, as_graph
from btjax.models.bradley_terry import BradleyTerry, Votes, moments, working_logits
from btjax.models.likelihood import deviance
from btjax.models.paired_outcomes import TIE_MODELS, PairedOutcomes, TieModel
from btjax.numerics import as_float
from btjax.tensors import takes_tensors


class Observations(Outcomes):
    """The data of a fit, as they came, and the model that was asked for.

    Nothing here is masked yet: a fit keeps this, and a copy costs less than a transpose.
    """

    graph: Graph
    wins: Float[Array, "m *#batch"]
    losses: Float[Array, "m *#batch"]
    ties: Float[Array, "m *#batch"] | None
    covariates: Float[Array, "m k *#batch"] | None
    position: bool = eqx.field(static=True)
    tie_model: str = eqx.field(static=True)
    firth: bool = eqx.field(static=True)

    @property
    def plain(self) -> bool:
        """Whether the model has rewards and nothing else."""
        extras = self.position or self.firth or self.tie_model in TIE_MODELS
        return not extras and self.covariates is None

    @property
    def penalised(self) -> bool:
        return self.firth

    @property
    def broadcasts(self) -> bool:
        return not self.firth and self.graph.n <= bitsets.WORD

    def idle(self, effects: Shaped[Array, "k *#batch"]) -> Bool[Array, "k *#batch"]:
        """Marks the parameter of ties among the effects, if there is no tie for it to model."""
        none = jnp.zeros(effects.shape, bool)
        if self.tie_model not in TIE_MODELS:
            return none
        tied = self.ties is not None and jnp.any(self.graph.real & (self.ties > 0), axis=0)
        return none.at[-1].set(jnp.logical_not(tied))

    def votes(self) -> Votes:
        """The votes that count, with ties as half wins. They are valid if all the data are."""
        votes = Votes.of(self.graph, self.wins, self.losses)
        if self.ties is None and self.covariates is None:
            return votes
        valid = votes.valid
        if self.ties is not None:
            tied = Votes.of(self.graph, self.ties, self.ties)
            half, valid = tied.wins * (0 if self.tie_model == "drop" else 0.5), valid & tied.valid
            votes = Votes(self.graph, votes.wins + half, votes.losses + half, valid)
        if self.covariates is not None:
            usable = jnp.isfinite(self.covariates) | ~votes.observed[:, None]
            valid &= jnp.all(usable, axis=(0, 1))
        return Votes(self.graph, votes.wins, votes.losses, valid).only(valid[None])

    def likelihood(self, component: Int[Array, "n *#batch"]) -> BradleyTerry | PairedOutcomes:
        # Invalid data join no two responses, so every edge inside a component is valid.
        inside = self.graph.real & (self.graph.difference(component) == 0)
        if not self.plain:
            return self.paired(inside)
        votes = self if self.ties is None else self.votes()
        wins, losses = (jnp.where(inside, x, 0) for x in (votes.wins, votes.losses))
        return BradleyTerry(self.graph, wins, losses)

    def paired(self, edges: Bool[Array, "m *#batch"]) -> PairedOutcomes:
        """The model on the selected edges, which must hold valid data."""
        dropped = self.tie_model == "drop"
        ties = jnp.zeros_like(self.wins) if dropped or self.ties is None else self.ties
        counts = jnp.stack([jnp.where(edges, x, 0) for x in (self.wins, self.losses, ties)])
        design = jnp.broadcast_to(edges, (int(self.position), *edges.shape)).astype(counts.dtype)
        if self.covariates is not None:
            used = edges[:, None] & jnp.isfinite(self.covariates)
            design = jnp.concatenate([design, jnp.where(used, self.covariates, 0).swapaxes(0, 1)])
        tie_model = self.tie_model if self.tie_model in TIE_MODELS else None
        return PairedOutcomes(self.graph, counts, design, tie_model)


class Fit(BaseFit):
    """A Bradley–Terry fit. Its properties are computed when asked for, and work on batches too.

    Attributes:
        rewards: In natural-log units, centred in each component.
        effects: Those asked for, in this order: position; each covariate's; and the parameter of
            ties, which is Davidson's `log ν` or Rao and Kupper's `log θ`.
        status: A `Status`. It is also `no_finite_mle` if the votes do not fix some effect.
        steps: How many steps the optimiser took.
        observed: Whether each response has a vote. One without has reward 0, which means nothing.
        component: The smallest index in each response's component. Compare rewards only within one.
        finite_mle: Whether the response's component has a finite unpenalised MLE.
        ridge: The ridge that was asked for.
    """

    _data: Observations  # pyright: ignore[reportIncompatibleVariableOverride]

    @property
    @of_each
    def deviance(self) -> Float[Array, "*batch"]:
        """Twice the log-likelihood lost against free probabilities for each edge."""
        model, parameters = model_of(self)
        predictors, counts = model.predictors(parameters), model.counts
        expected = counts.sum(axis=0, keepdims=True) * jnp.exp(model.log_probabilities(predictors))
        if model.tie_model is not None:
            return deviance(counts, expected, counts - expected)
        votes = self._data.votes()
        surplus, _ = moments(predictors[0], votes.wins, votes.losses)
        halves = jnp.stack([votes.wins, votes.losses])
        return deviance(halves, expected[:2], jnp.stack([surplus, -surplus]))

    @property
    def logits(self) -> Float[Array, "*batch m"]:
        """The field of the votes, `Bᵀr + (y − kp)/w`, which is finite even on unanimous pairs."""
        return _field(self)[0]

    @property
    def weights(self) -> Float[Array, "*batch m"]:
        """That field's weights, `w = kp(1 − p)`. At an MLE its cyclic energy is Pearson's X²."""
        return _field(self)[1]


@takes_tensors
@functools.partial(
    jax.jit, static_argnames=("tie_model", "position", "firth", "optimizer", "max_steps")
)
def fit(
    B: Incidence,
    wins: Float[ArrayLike, " m"],
    losses: Float[ArrayLike, " m"],
    *,
    ridge: Float[ArrayLike, ""] = 0.0,
    ties: Float[ArrayLike, " m"] | None = None,
    tie_model: TieModel = "half",
    position: bool = False,
    covariates: Float[ArrayLike, "m *k"] | None = None,
    firth: bool = False,
    optimizer: optax.GradientTransformation | None = None,
    max_steps: int | None = None,
) -> Fit:
    """Fits one reward to each response by maximum likelihood.

    A finite MLE exists only where every response can be reached from every other along a chain
    of wins (Ford's condition). At `ridge=0`, a component that fails it is fitted with a ridge of
    0.01 and reported as `no_finite_mle`, while the others keep their exact MLE. That switch is not
    continuous, so for training pass `ridge > 0`.

    The result is differentiable with respect to the counts, `covariates` and `ridge`, in either
    mode, implicitly at the solution. Arguments that are not arrays are static under `jit`.

    Args:
        B: The incidence matrix.
        wins: Wins of each edge's +1 end. Fractions are soft labels.
        losses: Wins of its −1 end.
        ridge: Adds `ridge/2 · ‖r‖²` to the summed negative log-likelihood.
        ties: Tied votes.
        tie_model: `half` counts a tie as half a win each way, and `drop` ignores it. `davidson` and
            `rao-kupper` model it, with one more effect.
        position: Adds an effect: the advantage of each edge's +1 end, as shown first or at home.
        covariates: Adds an effect for each column, which holds the +1 end's value less the other's.
            Effects are biased if each reward has few votes; `audit` conditions instead.
        firth: Firth's penalty, which removes most bias and keeps the rewards finite. It does not
            combine with a model of ties, or with another optimiser.
        optimizer: Any optax optimiser, in place of damped Newton.
        max_steps: By default 200 for Newton and 10,000 for others.

    Examples:
        >>> import btjax
        >>> result = btjax.fit(btjax.incidence([(0, 1)], 2), [7], [3])
        >>> print(f"{result.rewards[0] - result.rewards[1]:.4f}")
        0.8473
    """
    check_model(tie_model, firth)
    if firth and optimizer is not None:
        raise InputError("firth needs the default optimiser.")
    graph, (wins, losses) = as_graph(B), as_float(wins, losses)
    if firth:
        graph.require_at_most(limits.MAX_INVERTED, "Firth's penalty")

    def cast(x: ArrayLike | None) -> Array | None:
        return None if x is None else jnp.asarray(x, wins.dtype)

    ties, covariates = cast(ties), cast(covariates)
    chex.assert_equal_shape([graph.head, wins, losses, *([] if ties is None else [ties])])
    if covariates is not None:
        covariates = covariates[:, None] if covariates.ndim == 1 else covariates
        chex.assert_shape(covariates, (len(wins), None))
    data = Observations(graph, wins, losses, ties, covariates, position, tie_model, firth)
    return maximise(Fit, data, ridge, optimizer, max_steps)


def check_model(tie_model: str, firth: bool) -> None:
    """Refuses a model that does not exist."""
    if tie_model not in get_args(TieModel):
        raise InputError(f"There is no tie model {tie_model!r}, only {listed(get_args(TieModel))}.")
    if firth and tie_model in TIE_MODELS:
        raise InputError("Firth's penalty does not combine with a model of ties. Use a ridge.")


def model_of(fit: Fit) -> tuple[PairedOutcomes, Float[Array, " parameters"]]:
    """The likelihood of a single fit, and the parameters that maximise it."""
    data = fit._data
    likelihood = data.paired(data.graph.real & data.votes().valid)
    return likelihood, jnp.concatenate([fit.rewards, fit.effects])


@of_each
def _field(fit: Fit) -> tuple[Array, Array]:
    model, parameters = model_of(fit)
    predictors, votes = model.predictors(parameters), fit._data.votes()
    if model.tie_model is None:
        surplus, weights = moments(predictors[0], votes.wins, votes.losses)
    else:
        surplus, weights = -model.slopes(predictors)[0], model.derivatives(parameters)[1].weights
    return working_logits(model.graph.difference(fit.rewards), surplus, weights), weights
