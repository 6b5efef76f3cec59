import json

import numpy as np
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import complete, dense
from btjax.planning.power import TYPICAL
from tests.examples import run


def test_votes_needed_agrees_with_scipy():
    votes = float(
        btjax.votes_needed(dense(complete(5)), prompts=3, rewards=np.zeros(5), effect=0.1).to_detect
    )
    power = stats.ncx2.sf(stats.chi2.isf(0.05, 18), 18, 0.1**2 * (votes - 1) * 30 / 4)
    assert_allclose(power, 0.8, atol=0.01)
    assert np.isposinf(btjax.votes_needed(dense(complete(2))).to_admit)
    gap = stats.norm(scale=np.sqrt(2))
    moments = [gap.expect(lambda x, k=k: (expit(x) * expit(-x)) ** k) for k in (1, 2)]
    assert_allclose(moments, TYPICAL, atol=1e-4)
    printed = json.loads(run("power", "--responses", 6, "--prompts", 100, "--json").stdout)
    assert printed["to_admit"] == btjax.votes_needed(dense(complete(6)), prompts=100).to_admit
