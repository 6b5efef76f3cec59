import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from btjax.batching.kernel import kernel
from btjax.batching.padding import Shape
from btjax.batching.runner import Runner
from btjax.table.ragged import PromptGraphs, Runs

pytestmark = pytest.mark.usefixtures("strict")


def chains(sizes):
    """For each prompt, a path through that many responses."""
    edges = [(i, i + 1) for n in sizes for i in range(n - 1)]
    return PromptGraphs(Runs.of(np.array(sizes)), Runs.of(np.array(sizes) - 1), np.int32(edges))


@kernel("Testing", pairs="gaps", responses="values doubled")
def toy(graph, values, scale):
    gaps = scale * graph.difference(values)
    return dict(gaps=gaps, doubled=2 * values, edges=jnp.sum(graph.real))


@pytest.mark.parametrize("shapes", [(), (Shape(32, 40),)])
def test_flat_arrays_go_in_and_come_out_whatever_the_padding(shapes):
    graphs = chains([3, 20, 2] * 100)
    values, scale = np.arange(2500.0) ** 2, np.arange(300.0)
    found = Runner(shapes=shapes).run(toy, graphs, values=values, scale=scale)
    assert_array_equal(found["gaps"], scale[graphs.pairs.prompts()] * graphs.gaps(values))
    assert_array_equal(found["doubled"], 2 * values)
    assert_array_equal(found["edges"], [2, 19, 1] * 100)


@pytest.mark.parametrize(("listed", "edges"), [([2], [0, 0, 1]), ([], [0, 0, 0])])
def test_prompts_that_are_not_listed_get_zeros(listed, edges):
    arrays = dict(values=np.ones(9), scale=np.ones(3))
    found = Runner().run(toy, chains([3, 4, 2]), np.array(listed, int), **arrays)
    assert_array_equal(found["edges"], edges)
    assert_array_equal(found["doubled"], 2 * np.repeat(edges, [3, 4, 2]))


def test_an_exception_from_progress_cancels_the_work():
    seen = []

    def progress(task, done, total):
        seen.append(done)
        if done:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        Runner(progress=progress).run(
            toy, chains([2] * 5000), values=np.ones(10_000), scale=np.ones(5000)
        )
    assert len(seen) == 2
    assert seen[1] < 5000
