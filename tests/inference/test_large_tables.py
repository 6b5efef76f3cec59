"""Few draws and enumerated laws, against whole blocks of draws and against brute force."""

import itertools
import operator

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import comb, expit

import btjax
from benchmarks.designs.strains import groups
from benchmarks.designs.synthetic import as_table, complete, dense, draw, newton
from btjax.analyses import pooled as pooled_verdict
from btjax.batching.runner import Runner
from btjax.inference import distinct_prompts, exact_tests
from btjax.inference.counted import exact_evidence
from btjax.inference.draws import FEW
from btjax.inference.recurring_pairs import RecurringPairs
from btjax.inference.study import Rules, Study
from btjax.outcomes.wins import condition_wins

pytestmark = pytest.mark.slow  # Thousands of prompts, whose programs no other test shares.


def results(sample):
    table = as_table(sample)
    study = Study(table, Rules(), Runner().suited_to(table), RecurringPairs.of(table))
    with jax.enable_x64():
        return exact_evidence(condition_wins(study, study.table, None), study)


@pytest.fixture(scope="module")
def triangles():
    """Half of the 3,000 share a cycle."""
    rng = np.random.default_rng(0)
    sample = draw(rng, complete(3), 6, 3000)
    wins = rng.binomial(6, expit(sample.logits + np.outer(np.arange(3000) % 2, [0.5, -0.5, 0.5])))
    return sample._replace(wins=1.0 * wins, losses=6.0 - wins)


def test_copies_of_a_prompt_get_exact_p_values_and_moments(triangles):
    tests = results(triangles).tests
    assert np.all((tests.each.p_value > 0) & (tests.each.p_value <= 1))
    B, every = dense(triangles.edges), np.array(list(itertools.product(range(7), repeat=3)))
    for prompt in np.flatnonzero(tests.each.df)[:30]:
        wins = triangles.wins[prompt]
        tables = every[np.all((every - wins) @ B.T == 0, axis=1)]
        weights, p = comb(6, tables).prod(axis=1), expit(newton(B, wins[None], 6 - wins[None]) @ B)
        squares, observed = (
            np.sum((x - 6 * p) ** 2 / (6 * p * (1 - p)), 1) for x in (tables, wins)
        )
        mean = np.average(squares, weights=weights)
        each = [squares >= observed - 1e-9, squares, (squares - mean) ** 2]
        found = [x[prompt] for x in (tests.each.p_value, tests.draws.mean, tests.draws.variance)]
        assert_allclose(found, np.average(each, axis=1, weights=weights), atol=1e-8)


def assert_one_law(found, expected):
    """The observed sums are equal, and the drawn ones agree up to the noise of 128 draws."""
    assert_allclose(found[:, 0], expected[:, 0], rtol=1e-9, atol=1e-7)
    spread = expected[:, 1:].std(axis=1)
    assert np.all(np.abs(found[:, 1:].mean(axis=1) - expected[:, 1:].mean(axis=1)) <= spread + 1e-7)
    assert_allclose(found[:, 1:].std(axis=1), spread, rtol=0.4, atol=1e-7)


def assert_like_draws(found, expected):
    assert_one_law(found.sums, expected.sums)
    assert_one_law(*(x.residuals.tables - x.residuals.tables[:, :1] for x in (found, expected)))
    assert np.corrcoef(found.residuals.each, expected.residuals.each)[0, 1] > 0.9


def test_copies_of_a_prompt_share_a_law_and_a_fit_but_no_draw(triangles, monkeypatch):
    parts = operator.attrgetter("fits", "tests", "field")
    fits, tests, field = parts(results(triangles))
    monkeypatch.setattr(distinct_prompts, "_MANY", 10**9)
    own_fits, own, own_field = parts(results(triangles))
    assert (
        len(tests.laws.statistics.distinct.graphs) <= 7**3,
        len(own.laws.statistics.distinct.graphs),
    ) == (True, 3000)
    for found, expected in zip((*fits, *field[1:]), (*own_fits, *own_field[1:]), strict=True):
        assert_allclose(found, expected, atol=1e-9)
    assert_like_draws(tests.draws, own.draws)


def test_few_draws_give_the_law_of_many(monkeypatch):
    strong = np.arange(1400) < 5
    sample = draw(np.random.default_rng(0), complete(8), 5, 1400, np.where(strong, 4.0, 0.2))
    few = results(sample).tests
    monkeypatch.setattr(exact_tests, "_MANY_PROMPTS", 10**9)
    many = results(sample).tests
    assert (few.draws.drawn.max(), many.draws.drawn.max() >= 128) == (FEW, True)
    assert_like_draws(few.draws, many.draws)
    assert np.all(few.each.p_value[strong] <= 5 * 0.05 / 1400)


def test_cyclic_prompts_at_regular_places_count_as_much_as_any():
    cyclic = np.where(np.arange(1280) % 32 == 0, 3.0, 0.0)
    tests = results(draw(np.random.default_rng(0), complete(8), 5, 1280, cyclic)).tests
    assert tests.draws.drawn.max() == FEW
    assert all(observed > max(drawn) for observed, *drawn in tests.draws.sums[:2])


def test_bundles_of_prompts_give_the_pooled_effect_of_the_prompts(triangles, monkeypatch):
    whole = btjax.audit(as_table(triangles)).summary.pooled
    monkeypatch.setattr(pooled_verdict, "_BUNDLES", 256)
    bundled = btjax.audit(as_table(triangles)).summary.pooled
    assert bundled.verdict == whole.verdict == btjax.Verdict.obstructed
    assert 0 < abs(bundled.effect - whole.effect) < 0.002
    assert bundled.effect_upper == pytest.approx(whole.effect_upper, abs=0.02)


def test_one_of_very_many_groups_gets_the_audit_that_it_would_alone():
    frame = groups(np.random.default_rng(0), 100)
    among = btjax.audit(frame, by="part")["7"]
    alone = btjax.audit(frame[frame.part == 7].drop(columns="part"))
    assert among.summary.p_value == alone.summary.p_value
    pd.testing.assert_frame_equal(among.to_frame(), alone.to_frame(), atol=1e-6)


def test_every_batch_of_prompts_keeps_its_own_names():
    sample = draw(np.random.default_rng(0), complete(3), 6, 9000)
    wins = np.tile(sample.wins[:90], (100, 1))
    result = btjax.audit(as_table(sample._replace(wins=wins, losses=6 - wins)))
    rows = result.to_dict()["prompts"]
    assert [x["prompt"] for x in rows] == [x.prompt for x in result.prompts]
    assert [x.pop("prompt") for x in rows] == list(map(str, range(9000)))
    assert rows == rows[:90] * 100
