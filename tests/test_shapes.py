import jax.numpy as jnp
import jaxtyping
import pytest
from jaxtyping import Array, Float

from btjax.evidence.statistics import pearson
from btjax.graphs.incidence import Graph
from tests.shapes import check


def test_annotated_axes_and_dtypes_are_checked_under_test():
    with pytest.raises(jaxtyping.TypeCheckError):
        pearson(jnp.ones(3), jnp.ones(1))
    with pytest.raises(jaxtyping.TypeCheckError):
        Graph(jnp.ones(3), jnp.ones(3), 2)


def test_a_result_is_checked_against_its_own_call_alone():
    @check
    def first(x: Float[Array, " m"], size: int) -> tuple[Float[Array, " m"], int]:
        if len(x) > 1:
            first(x[1:], len(x) - 1)
        return x[:size], size

    assert first(jnp.ones(3), 3)[1] == 3
    with pytest.raises(jaxtyping.TypeCheckError, match="return"):
        first(jnp.ones(3), 2)
