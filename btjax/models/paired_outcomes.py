"""Wins, losses and ties under shared effects: position, covariates, and a model of ties."""

from typing import ClassVar, Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from btjax.graphs.incidence import Graph
from btjax.models.bradley_terry import BradleyTerry, log_probabilities, moments
from btjax.models.likelihood import Curvature, Likelihood, Parameters
from btjax.numerics import divide

TieModel = Literal["half", "drop", "davidson", "rao-kupper"]


def davidson(
    logit: Float[Array, "m *#batch"], tie: Float[Array, "m *#batch"]
) -> Float[Array, "3 m *#batch"]:
    """Davidson (1970): `P(tie) ∝ ν √(π_a π_b)`, with `tie = log ν`."""
    return jax.nn.log_softmax(jnp.stack([logit / 2, -logit / 2, tie]), axis=0)


def rao_kupper(
    logit: Float[Array, "m *#batch"], tie: Float[Array, "m *#batch"]
) -> Float[Array, "3 m *#batch"]:
    """Rao and Kupper (1967): a win has to clear the threshold `tie = log θ`, which is positive."""
    win, loss = jax.nn.log_sigmoid(logit - tie), jax.nn.log_sigmoid(-logit - tie)
    return jnp.stack([win, loss, win + loss + jnp.log(jnp.expm1(2 * tie))])


def halves(logit: Float[Array, "m *#batch"]) -> Float[Array, "3 m *#batch"]:
    """Bradley–Terry, with a tie scored as half a win each way."""
    win, loss = log_probabilities(logit)
    return jnp.stack([win, loss, (win + loss) / 2])


TIE_MODELS = {"davidson": davidson, "rao-kupper": rao_kupper}


Predictors = tuple[Float[Array, "m *#batch"], Float[Array, "m *#batch"]]


class PairedOutcomes(Likelihood):
    """The parameters are the rewards, one effect for each row of `design`, and that of ties.

    An edge's loss depends on two *predictors*, both linear in the parameters: its logit, and the
    parameter of ties. So under a model of ties, autodiff finds the derivatives edge by edge.
    """

    graph: Graph  # The comparisons.
    counts: Float[Array, "3 m *#batch"]  # Wins, losses and ties, all zero on padding.
    design: Float[Array, "effects m *#batch"]  # What each effect adds to each edge's logit.
    tie_model: str | None = eqx.field(static=True, default=None)  # None for half wins.

    broadcasts: ClassVar[bool] = True

    @property
    def observed(self) -> Bool[Array, "m *#batch"]:
        return self._votes() > 0

    @property
    def effect_information(self) -> Float[Array, "k *#batch"] | None:
        votes = self._votes()[None]
        weighted = [self.design**2 * votes, *([votes] if self.tie_model else [])]
        information = jnp.concatenate([x.sum(axis=1) for x in weighted]) / 4
        return information if len(information) else None

    def predictors(self, parameters: Parameters) -> Predictors:
        """Each edge's logit, and the parameter of ties."""
        rewards, effects, tie = jnp.split(
            parameters, self.graph.n + np.array([0, len(self.design)])
        )
        logits = self.graph.difference(rewards) + jnp.sum(effects[:, None] * self.design, axis=0)
        return logits, jnp.broadcast_to(tie.sum(axis=0), logits.shape)

    def log_probabilities(self, predictors: Predictors) -> Float[Array, "3 m *#batch"]:
        """Of a win, a loss and a tie. Where no vote is tied, the parameter of ties is idle."""
        if self.tie_model is None:
            return halves(predictors[0])
        tied = self.counts[2].any(axis=0)[None, None]
        return jnp.where(tied, TIE_MODELS[self.tie_model](*predictors), halves(predictors[0]))

    def slopes(self, predictors: Predictors) -> Predictors:
        """The derivative of each edge's loss in its predictors."""
        return jax.grad(self._loss_at)(predictors)

    def loss(self, parameters: Parameters) -> Float[Array, ""]:
        return self._loss_at(self.predictors(parameters))

    def derivatives(self, parameters: Parameters) -> tuple[Parameters, Curvature]:
        graph, design, predictors = self.graph, self.design, self.predictors(parameters)
        if self.tie_model is None:
            residual, weights = moments(predictors[0], *self._half_wins())
            by_logit = -residual
            by_tie = mixed = jnp.zeros_like(design[:0])  # There is no such parameter.
            of_tie = design[None][:0]
        else:
            (by_logit, by_tie), bend = jax.linearize(self.slopes, predictors)
            zeros, ones = jnp.zeros_like(by_logit), jnp.ones_like(by_logit)
            (weights, _), (mixed, bent) = bend((ones, zeros)), bend((zeros, ones))
            weights = jnp.where(weights < 0, 0, weights)  # `maximum` would halve a slope at 0.
            by_tie, mixed = by_tie[None], mixed[None]
            of_tie = jnp.concatenate([design * mixed, bent[None]])[None]

        by_effect = [x.sum(axis=1) for x in (design * by_logit[None], by_tie)]
        gradient = jnp.concatenate([graph.precise_divergence(by_logit), *by_effect])
        if len(gradient) == graph.n:
            return gradient, Curvature(weights)
        # How each effect changes the slope in each edge's logit. `of_tie` has that of ties.
        of_logit = jnp.concatenate([design * weights[None], mixed])
        corner = [x.sum(axis=2) for x in (design[:, None] * of_logit[None], of_tie)]
        border = jax.vmap(graph.divergence)(of_logit)
        return gradient, Curvature(weights, border, jnp.concatenate(corner))

    def start(self) -> Parameters:
        """The rewards are those of half wins."""
        rewards = BradleyTerry(self.graph, *self._half_wins()).start()
        return jnp.concatenate([rewards, self.start_of_effects()])

    def start_of_effects(self) -> Float[Array, "k *#batch"]:
        """No effects, and ties as frequent as they are."""
        none = jnp.zeros_like(self.design.sum(axis=1))
        if self.tie_model is None:
            return none
        ties, votes = self.counts[2].sum(axis=0) + 0.5, self.counts.sum(axis=(0, 1)) + 1
        odds = 2 * ties / (votes - ties)
        tie = jnp.log(odds) if self.tie_model == "davidson" else jnp.log1p(odds)
        return jnp.concatenate([none, tie[None]])

    def largest_change(self, parameters: Parameters, step: Parameters) -> Float[Array, "*#batch"]:
        """The most that a step moves a predictor; for a threshold, also relative to itself."""
        logits, tie = self.predictors(step)
        changes = jnp.where(self.observed, jnp.abs(logits) + jnp.abs(tie), 0)
        change = jnp.max(changes, axis=0, initial=0)
        if self.tie_model == "rao-kupper":
            change = jnp.maximum(change, divide(jnp.abs(step[-1]), parameters[-1]))
        return change

    def moved(self, parameters: Parameters, step: Parameters) -> Parameters:
        """A threshold at most halves, and so stays positive."""
        if self.tie_model == "rao-kupper":
            step = step / jnp.maximum(1, -2 * step[-1:] / parameters[-1:])
        return parameters + step

    def _votes(self) -> Float[Array, "m *#batch"]:
        wins, losses, ties = self.counts
        return wins + losses + ties

    def _half_wins(self) -> tuple[Float[Array, "m *#batch"], Float[Array, "m *#batch"]]:
        wins, losses, ties = self.counts
        return wins + ties / 2, losses + ties / 2

    def _loss_at(self, predictors: Predictors) -> Float[Array, ""]:
        return -jnp.sum(self.counts * self.log_probabilities(predictors))
