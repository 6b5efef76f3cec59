import jax.numpy as jnp
import jaxtyping
import pytest

from btjax.evidence.pearson import pearson
from btjax.graphs.incidence import Graph


def test_annotated_axes_and_dtypes_are_checked_under_test():
    with pytest.raises(jaxtyping.TypeCheckError):
        pearson(jnp.ones(3), jnp.ones(1))
    with pytest.raises(jaxtyping.TypeCheckError):
        Graph(jnp.ones(3), jnp.ones(3), 2)
