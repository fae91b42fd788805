import numpy as np
import pytest

from incentive_env.audit.tally import (
    COUNT,
    LEAD_SQUARES,
    SQUARES,
    SUM,
    add_probabilities_to_tally,
    add_to_tally,
    sample_size,
    standard_error,
    tally_shape,
)


def test_the_sums_and_the_standard_error(tally_of):
    tally = tally_of([[0.1, 0.5, 0.2], [0.3, 0.5, 0.9]], told=1)
    assert tally[SUM, 1] == pytest.approx([0.6, 0, -0.1, 2])
    assert tally[SQUARES, 1] == pytest.approx([0.2, 0, 0.25, 0])
    assert tally[LEAD_SQUARES, 1] == pytest.approx([0, 0.2, 0.37, 0])
    assert not tally[:, [0, 2]].any()
    assert standard_error(tally, 1, tally[SUM, 1, 0], tally[SQUARES, 1, 0]) == pytest.approx(0.1)


@pytest.mark.parametrize("arms", [2, 4])
def test_probabilities_are_weights_on_each_recommendation(arms):
    rng = np.random.default_rng(0)
    values, probabilities = 1e6 + rng.random((50, arms)), rng.dirichlet(np.ones(arms), 50)
    whole, by_arm = np.zeros((2, *tally_shape(arms)))
    add_probabilities_to_tally(whole, values, probabilities, 1)
    for arm in range(arms):
        add_to_tally(by_arm, values, np.full(50, arm), 1, probabilities[:, arm].copy())
    assert whole == pytest.approx(by_arm, abs=1e-9)


def test_a_small_share_of_every_world_is_evidence_from_all_of_them():
    tally = np.zeros(tally_shape(2))
    add_probabilities_to_tally(tally, np.zeros((1000, 2)), np.tile([1 - 1e-6, 1e-6], (1000, 1)), None)
    assert tally[SUM, 1, COUNT] == pytest.approx(1e-3)
    assert sample_size(tally, 1) == pytest.approx(1000)
