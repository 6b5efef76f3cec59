import numpy as np
import pandas as pd
import pytest

import btjax
from benchmarks.designs.synthetic import ring


@pytest.mark.slow
def test_the_coverage_of_a_long_ring_with_a_tail():
    a, b = np.vstack([ring(450), np.column_stack([np.arange(449, 599), np.arange(450, 600)])]).T
    result = btjax.audit(pd.DataFrame(dict(a=a, b=b, wins_a=2, wins_b=1)))
    assert (result.prompts[0].coverage, result.prompts[0].cycles) == (0.75, 1)


@pytest.mark.slow
def test_a_judges_long_chain_beside_a_ring():
    a, b = np.vstack([ring(150), np.column_stack([np.arange(150, 600), np.arange(151, 601)])]).T
    (prompt,) = btjax.audit(pd.DataFrame(dict(a=a, b=b, p_a=0.5371))).prompts
    assert (prompt.coverage, prompt.cycles) == (0.25, 1)
