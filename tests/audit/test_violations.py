import numpy as np
import pytest

from incentive_env.audit.tally import add_probabilities_to_tally, add_to_tally, tally_shape
from incentive_env.audit.violations import (
    add_probabilities_to_window,
    add_to_window,
    close_window,
    find_violation,
    make_audit,
    resolution,
)


def sums(audit, margins, as_probabilities=False):
    """The tallies and window squares of worlds that are all told arm 1, with these `margins` [T, N] over arm 0."""
    tallies, squares = np.zeros((len(margins), *tally_shape(2))), []
    window, told = np.zeros((margins.shape[1], 2, 1), np.float32), np.ones(margins.shape[1], np.int64)
    for played, margin in enumerate(margins):
        values = np.column_stack([0.5 - margin, np.full(margin.size, 0.5)])
        if as_probabilities:
            add_probabilities_to_tally(tallies[played], values, np.eye(2)[told], None)
            add_probabilities_to_window(audit, window, played, values, np.eye(2)[told])
        else:
            add_to_tally(tallies[played], values, told, None)
            add_to_window(audit, window, played, values, told)
        if played + 1 in audit.window_edges:
            squares.append(close_window(window))
    return tallies, np.array(squares)


def test_one_world_proves_an_impossible_recommendation(make_outlook):
    bounds = {"low": [0.55, 0.5], "high": [0.7, 0.5]}
    strict, tolerant = (make_audit(make_outlook([0.6, 0.5], tolerance=t, **bounds)) for t in (0.0, 0.06))
    violation = find_violation(strict, *sums(strict, np.array([[-0.1]])))
    assert (violation.round, violation.recommended, violation.preferred) == (1, 1, 0)
    assert violation.margin == pytest.approx(-0.1)
    assert find_violation(tolerant, *sums(tolerant, np.array([[-0.1]]))) is None
    assert find_violation(strict, *sums(strict, np.empty((1, 0))), possible=np.ones((1, 2), bool)) is not None


@pytest.mark.parametrize(("tolerance", "rounds", "found"), [(0, None, 5), (0, 4, None), (0.1, None, None)])
def test_a_bet_finds_the_round_of_a_loss(make_outlook, tolerance, rounds, found):
    margins = np.random.default_rng(0).uniform(-0.2, 0.2, (8, 1000))
    margins[4] -= 0.1
    audit = make_audit(make_outlook([0.6, 0.5], 8, tolerance), rounds=rounds)
    violation = find_violation(audit, *sums(audit, margins[:rounds]))
    assert (violation and violation.round) == found


def test_a_window_finds_a_loss_that_is_too_small_for_any_one_round(make_outlook):
    audit = make_audit(make_outlook([0.6, 0.5], 64))
    margins = np.random.default_rng(0).uniform(-0.4, 0.4, (64, 1000))
    margins += np.where(np.arange(64) < 16, 0, -0.015)[:, None] - margins.mean(axis=1, keepdims=True)
    tallies, squares = sums(audit, margins)
    violation = find_violation(audit, tallies, squares)
    assert (violation.round, violation.last_round) == (17, 64)
    assert resolution(audit, tallies, 1000) > 0.015
    assert sums(audit, margins, as_probabilities=True)[1] == pytest.approx(squares, rel=1e-5)


@pytest.mark.parametrize("tolerance", [0, 0.05])
def test_bets_stay_fair_when_a_rare_gain_pays_for_many_losses(make_outlook, tolerance):
    audit, rng = make_audit(make_outlook([0.6, 0.5], tolerance=tolerance), 0.1), np.random.default_rng(0)
    samples = np.where(rng.random((500, 1, 400)) < 0.01, 0.495, -0.005) - tolerance
    assert np.mean([find_violation(audit, *sums(audit, margins)) is not None for margins in samples]) <= 0.1
