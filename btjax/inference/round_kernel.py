"""The bets on one prompt in one round."""

from jaxtyping import Array, Float, Int, UInt32

from btjax.batching.kernel import kernel
from btjax.evidence.e_value import log_factors
from btjax.evidence.seeds import Seed, fold
from btjax.graphs.incidence import Graph
from btjax.inference.law_kernels import BLOCK
from btjax.models.bradley_terry import as_votes


@kernel("Weighing rounds", pairs="counts past")
def settle_bets(
    graph: Graph,
    counts: Float[Array, "m 2"],
    past: Float[Array, "m 2"],
    seed: Seed,
    name: UInt32[Array, ""],
    step: Int[Array, ""],
) -> Float[Array, " sizes"]:
    """`name` is a digest of the prompt's, so that its draws do not depend on other prompts."""
    earlier, votes = (as_votes(graph, *x.T) for x in (past, counts))
    return log_factors(fold(fold(seed, name), step), earlier, votes, BLOCK)[0]
