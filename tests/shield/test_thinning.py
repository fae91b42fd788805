import numpy as np
import pytest

from incentive_env.population.thinning import affordable_shares, leading_arms, split_gains, thin

TIE = 1e-11


def thinned(weights, probabilities, values, tolerances):
    """The shares kept, and the probabilities that result. The anchor is arm 0."""
    allowance = tolerances[:, None, None] * (1 - np.eye(values.shape[2]))
    leading = leading_arms(values, tolerances, TIE, anchor=0)
    keep = affordable_shares(*split_gains(weights, probabilities, values, allowance, leading), TIE)
    return keep, thin(probabilities, leading, values[0], keep, TIE)


@pytest.mark.parametrize(("tolerance", "share"), [(0, 0.25), (0.02, 0.375)])
def test_a_known_share(tolerance, share):
    """Arm 1 gains 0.2 (0.1 + tolerance) where it leads, and would lose 0.8 (0.1 - tolerance) where it trails."""
    weights, values = np.array([[0.2, 0.8]]), np.array([[[0.4, 0.5], [0.6, 0.5]]])
    keep, kept = thinned(weights, np.array([[0.0, 1], [0, 1]]), values, np.array([tolerance], float))
    assert keep == pytest.approx([1, share])
    assert kept == pytest.approx(np.array([[0, 1], [1 - share, share]]))


@pytest.mark.parametrize("types", [1, 3])
@pytest.mark.parametrize("seed", range(10))
def test_no_gain_is_left_negative_but_the_anchors(seed, types):
    rng = np.random.default_rng(seed)
    weights, probabilities = rng.dirichlet(np.ones(12), types), rng.dirichlet(np.ones(4), 12)
    values = rng.integers(0, 4, (12, 4)) / 4 + [0.25, 0, 0, -2] + rng.integers(0, 2, (types, 1, 4)) / 4
    tolerances = rng.integers(0, 2, types) / 8
    kept = thinned(weights, probabilities, values, tolerances)[1]
    leads = values[..., None] - values[:, :, None] + tolerances[:, None, None, None]
    gains = np.einsum("js,sa,jsab->jab", weights, kept, leads)
    assert kept.sum(axis=1) == pytest.approx(1)
    assert gains[:, int(types > 1) :].min() >= -TIE
    assert not kept[:, 3].any()
