import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit
from scipy.stats import binom, chisquare

import btjax
from benchmarks.designs.electorates import strangers, with_second_rounds, with_tiebreakers
from benchmarks.designs.repeats import (
    as_rows,
    asked,
    cast_votes,
    first_to,
    lead_of,
    logits_of,
    unless_close,
    unless_unanimous,
)
from benchmarks.designs.tables import as_read
from btjax.inference.tie_breakers import without_tie_breakers
from tests.examples import said


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("rule", "first", "most"),
    [
        (unless_unanimous(3), 3, 5),
        (first_to(3), 3, 5),
        (unless_close(5), 5, 11),
        (lead_of(3), 3, 9),
    ],
)
def test_the_first_votes_are_binomial_again(rng, rule, first, most):
    votes = cast_votes(rng, np.full((2000, 3, most), logit(0.7)))
    table = as_read(as_rows(votes, rng.random(votes.shape) < 0.5, asked(votes, rule)))
    found, (notice,) = without_tie_breakers(table)
    assert notice.values == dict(first=first, aside=table.counts.sum() - 6000 * first)
    assert np.all(found.counts <= table.counts)
    seen = np.bincount(found.tallies[:, 0].astype(int))
    assert chisquare(seen, 6000 * binom.pmf(np.arange(first + 1), first, 0.7)).pvalue > 0.001


def test_named_first_voters_keep_their_own_votes(rng):
    voters = strangers(rng, logits_of(rng, 200, 4), 4, 5)
    for frame, first in (with_tiebreakers(rng, voters, 3), 3), (with_second_rounds(rng, voters), 2):
        found, _ = without_tie_breakers(as_read(frame))
        assert_array_equal(found.counts, as_read(frame[frame.voter < first]).counts)


def test_numbers_that_were_fixed_beforehand_keep_all_votes(rng):
    logits = np.repeat(logits_of(rng, 100, 5, 2)[..., None], 6, axis=2)
    for more in rng.random((100, 10, 1)) < 0.5, abs(logits) < 3:
        table = as_read(as_rows(cast_votes(rng, logits), kept=more | (np.arange(6) < 2)))
        assert without_tie_breakers(table)[0] is table


def test_the_test_has_the_first_votes_and_the_scores_have_all(rng):
    frame = with_tiebreakers(rng, strangers(rng, logits_of(rng, 30, 5), 5, 3))
    result, first = btjax.audit(frame), btjax.audit(frame[frame.voter < 2])
    assert (result.summary.votes, result._details.counted_votes) == (len(frame), 600)
    assert result.summary.p_value == first.summary.p_value
    assert_allclose(result.summary.effect_upper, first.summary.effect_upper)
    assert result.prompts[0].rewards == btjax.audit(frame, independent=True).prompts[0].rewards
    assert result.prompts[0].rewards != first.prompts[0].rewards
    assert f"the first 2 on each pair, and sets {len(frame) - 600} votes aside" in said(result)
    assert "counts once" not in said(result)
