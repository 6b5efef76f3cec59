"""The data of a fit, as they came, and the model that was asked for."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Shaped

from btjax.fitting.estimate import Outcomes
from btjax.graphs import bitsets
from btjax.graphs.incidence import Graph
from btjax.models.bradley_terry import BradleyTerry, Votes
from btjax.models.paired_outcomes import TIE_MODELS, PairedOutcomes


class Observations(Outcomes):
    """Nothing here is masked yet: a fit keeps this, and a copy costs less than a transpose."""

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
