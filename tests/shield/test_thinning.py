import numpy as np
import pytest

from incentive_env.population.thinning import shares_to_keep, split_moments, thinned


def test_a_known_share():
    """Arm 1 gains 0.2 x 0.1 where it leads, and would lose 0.8 x 0.1 where it trails."""
    weights, mean, always = np.array([0.2, 0.8]), np.array([[0.4, 0.5], [0.6, 0.5]]), np.array([[0.0, 1], [0, 1]])
    keep = shares_to_keep(*split_moments(weights, always, mean, 1e-11), 1e-11)
    assert keep == pytest.approx([1, 0.25])
    assert thinned(always, mean, keep, 1e-11) == pytest.approx(np.array([[0, 1], [0.75, 0.25]]))


@pytest.mark.parametrize("seed", range(20))
def test_no_gain_is_left_negative(seed):
    rng = np.random.default_rng(seed)
    weights, probabilities = rng.dirichlet(np.ones(12)), rng.dirichlet(np.ones(4), 12)
    mean = rng.integers(0, 4, (12, 4)) / 4 + [0.25, 0, 0, -1]
    kept = thinned(
        probabilities, mean, shares_to_keep(*split_moments(weights, probabilities, mean, 1e-11), 1e-11), 1e-11
    )
    assert kept.sum(axis=1) == pytest.approx(1)
    assert np.einsum("s,sa,sab->ab", weights, kept, mean[:, :, None] - mean[:, None]).min() >= -1e-11
    assert not kept[:, 3].any()
