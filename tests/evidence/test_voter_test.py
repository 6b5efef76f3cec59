import functools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import btjax
from benchmarks.designs.electorates import in_sittings, rankers, repeaters, tasteful
from benchmarks.designs.synthetic import complete, dense
from btjax import Status, Verdict
from tests.cases import TRIANGLE

B, PROMPTS, ROWS = dense(complete(5)), 100, 40
KEYS = functools.cache(lambda: jax.random.split(jax.random.key(0), PROMPTS))
by_voter, by_vote = (
    jax.jit(jax.vmap(functools.partial(test, draws=127), (0, None, 0, 0)))
    for test in (btjax.voter_test, btjax.exact_test)
)


def counts(electorate):
    """Prompts × voters × pairs, padded with voters who cast nothing."""
    won = electorate.won.swapaxes(1, 2)
    return tuple(np.pad(1.0 * x, ((0, 0), (0, ROWS - x.shape[1]), (0, 0))) for x in (won, ~won))


def both(wins, losses):
    return by_voter(KEYS(), B, wins, losses), by_vote(KEYS(), B, wins.sum(1), losses.sum(1))


def rejected(tests):
    return np.mean(np.asarray(tests.p_value) <= 0.05)


def test_voters_own_cycles_fool_only_the_exact_test():
    """In each prompt, a voter follows one tournament or its reverse, by the toss of a coin."""
    rng = np.random.default_rng(0)
    won = (rng.random((PROMPTS, 1, 10)) < 0.5) ^ (rng.random((PROMPTS, ROWS, 1)) < 0.5)
    voters, votes = both(1.0 * won, 1.0 * ~won)
    assert rejected(voters) <= 0.1 < rejected(votes)
    assert btjax.combine_tests(votes).p_value < 0.01 < 0.05 < btjax.combine_tests(voters).p_value


def test_tastes_hide_a_cycle_only_from_the_exact_test():
    electorate = tasteful(np.random.default_rng(0), PROMPTS, 5, 20, cyclic=0.3)
    voters, votes = map(btjax.combine_tests, both(*counts(electorate)))
    assert voters.verdict() == Verdict.obstructed
    assert_allclose(voters.effect, electorate.effect(), atol=0.025)
    assert abs(votes.effect - electorate.effect()) > 0.025


def test_rankings_are_not_too_regular_and_can_be_scalar():
    voters, votes = map(
        btjax.combine_tests, both(*counts(rankers(np.random.default_rng(0), PROMPTS, 5, ROWS)))
    )
    assert (votes.too_regular, votes.verdict()) == (True, Verdict.inconclusive)
    assert voters.verdict() == Verdict.scalar


def test_a_prompt_gets_what_the_audit_gives_it():
    """They draw other tables, so they agree as far as 127 draws can show the null law."""
    rng = np.random.default_rng(0)
    electorate = tasteful(rng, PROMPTS, 5, 12, cyclic=0.8)
    found, audited = both(*counts(electorate))[0], btjax.audit(electorate.frame(rng)).prompts
    audited = sorted(audited, key=lambda x: int(x.prompt))
    for field in "effect", "effect_upper":
        expected = np.array([getattr(x, field) for x in audited], float)
        assert np.nanmedian(np.abs(np.asarray(getattr(found, field)) - expected)) < 0.02


def test_repeats_and_padding_change_nothing_and_one_voter_is_the_exact_test():
    wins, losses = counts(rankers(np.random.default_rng(0), PROMPTS, 5, 6))
    once, _ = both(wins, losses)
    for again in (7 * wins, 7 * losses), (np.roll(wins, 29, 1), np.roll(losses, 29, 1)):
        found, _ = both(*again)
        assert_allclose([found.p_value, found.null_mean], [once.p_value, once.null_mean], rtol=1e-5)

    alone = np.zeros((2, *wins.shape))
    alone[:, :, 3] = wins.sum(1), losses.sum(1)
    found, expected = both(*alone)
    for field in "p_value", "null_mean", "effect_upper":
        assert_allclose(getattr(found, field), getattr(expected, field), rtol=1e-5)


def test_the_vote_that_is_picked_is_fairly_chosen():
    wins = np.full((PROMPTS, ROWS, 10), 3.0)
    found, _ = both(wins, 4 - wins)
    won = np.random.default_rng(0).random(wins.shape) < 3 / 4
    expected, _ = both(1.0 * won, 1.0 * ~won)
    assert_allclose(np.mean(found.information), np.mean(expected.information), rtol=0.02)
    assert_allclose(np.mean(found.statistic), np.mean(expected.statistic), rtol=0.1)


def test_repeats_that_differ_all_serve_as_in_an_audit():
    rng = np.random.default_rng(0)
    sittings = repeaters(rng, PROMPTS, 5, 12, times=4, cyclic=0.15)
    each, _ = both(*np.sum([counts(x) for x in sittings], axis=0))
    audit = btjax.audit(in_sittings(rng, sittings))
    audited = sorted(audit.prompts, key=lambda x: int(x.prompt))
    for field in "p_value", "effect", "effect_upper":
        assert_allclose(getattr(each, field), [getattr(x, field) for x in audited], atol=2e-3)
    whole, once = (btjax.combine_tests(x) for x in (each, both(*counts(sittings[0]))[0]))
    assert whole.p_value < 0.01 < once.p_value
    assert_allclose(whole.effect, audit.summary.effect, atol=1e-3)


@pytest.mark.parametrize("bad", [0.5, -1, np.nan])
def test_a_count_that_is_no_count_spoils_only_its_prompt(bad):
    wins, losses = counts(rankers(np.random.default_rng(0), PROMPTS, 5, 6))
    wins[0, 0, 0], wins[0, 1, 0] = bad, 2 - np.nan_to_num(bad)
    found, _ = both(wins, losses)
    assert (found.status[0], np.isnan(found.p_value[0])) == (Status.invalid_input, True)
    assert np.all(np.asarray(found.status[1:]) == Status.converged)
    assert 0 < btjax.combine_tests(found).p_value <= 1


def test_rows_that_are_sorted_by_camp_keep_their_scatter():
    """A coin decides which way round each of 96 voters goes."""
    triangle = dense(np.array(TRIANGLE))
    won = np.sort(np.random.default_rng(0).random((400, 96, 1)) < 0.5, axis=1).repeat(3, axis=2)
    keys = jax.random.split(jax.random.key(0), 400)
    assert rejected(by_voter(keys, triangle, 1.0 * won, 1.0 * ~won)) <= 0.06


def test_combined_tests_cannot_be_combined_again():
    combined = btjax.combine_tests(
        both(*counts(rankers(np.random.default_rng(0), PROMPTS, 5, 6)))[0]
    )
    with pytest.raises(btjax.InputError, match="Combine those of the prompts"):
        btjax.combine_tests(jax.tree.map(lambda x: np.stack([x, x]), combined))
