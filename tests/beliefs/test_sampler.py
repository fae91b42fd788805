import numpy as np
import pytest
from scipy import stats

from incentive_env.beliefs.sampler import draw_beta, draw_normals, normal_at
from incentive_env.support.streams import uniform_at


def draws(alpha, beta, worlds, arms=1, rng=None):
    zeros = np.zeros((worlds, arms))
    shapes = np.full(arms, float(alpha)), np.full(arms, float(beta))
    return draw_beta(*shapes, zeros.astype(np.int64), zeros, rng or np.random.default_rng(1))


@pytest.mark.parametrize(
    "shapes",
    [
        (1, 1),
        (1, 2),
        (1.01, 30),
        (7, 3),
        (500, 400),
        (0.5, 0.5),
        (0.2, 5),
        (40, 0.6),
        (0.02, 1),
        (0.5, 1e7),
        (2, 200),
        (1.5e6, 3e6),
        (3e6, 1),
        (1e9, 2e9),
    ],
)
def test_distribution_and_tails(shapes):
    sample, truth = np.sort(draws(*shapes, 500_000).ravel()), stats.beta(*shapes)
    # SciPy's CDF is slow for large shapes, so the Kolmogorov-Smirnov distance is taken at every hundredth draw.
    # Between two of those it can be larger by their spacing, which is therefore added.
    distance = abs(truth.cdf(sample[99::100]) - np.arange(100, sample.size + 1, 100) / sample.size).max()
    distance += 100 / sample.size
    assert stats.kstwobign.sf(distance * np.sqrt(sample.size)) > 1e-4
    for tail in (1e-2, 1e-3, 1e-4):
        for count in ((sample < truth.ppf(tail)).sum(), (sample > truth.isf(tail)).sum()):
            assert stats.binomtest(int(count), sample.size, tail).pvalue > 1e-4


def test_far_tails():
    sample, truth = draws(40, 60, 10_000_000), stats.beta(40, 60)
    for count in ((sample < truth.ppf(2e-6)).sum(), (sample > truth.isf(2e-6)).sum()):
        assert stats.binomtest(int(count), sample.size, 2e-6).pvalue > 1e-3


def test_each_cell_uses_its_own_counts():
    rng = np.random.default_rng(0)
    alpha, beta, pulls = np.array([1, 0.5, 30.0]), np.array([2, 0.7, 20.0]), rng.integers(20, size=(30_001, 3))
    wins = rng.binomial(pulls, 0.3).astype(float)
    levels = stats.beta.cdf(draw_beta(alpha, beta, pulls, wins, rng), alpha + wins, beta + pulls - wins)
    assert stats.kstest(levels, "uniform").pvalue.min() > 1e-3


@pytest.mark.parametrize("lag", [1, 2, 8, 256, 511, 512, 513, 1024])
def test_worlds_are_independent(lag):
    sample = draws(1, 1, 400_000).ravel()
    table = np.histogram2d(sample[:-lag], sample[lag:], bins=8)[0]
    assert stats.chi2_contingency(table).pvalue > 1e-4


def test_calls_are_independent_and_seeded():
    rng = np.random.default_rng(1)
    first, second = draws(3, 2, 100_000, rng=rng).ravel(), draws(3, 2, 100_000, rng=rng).ravel()
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.012
    assert np.array_equal(first, draws(3, 2, 100_000).ravel())


def test_vanishing_shapes_give_zeros_and_ones():
    sample = draws(1e-6, 3e-6, 100_000).ravel()
    assert sample.mean() == pytest.approx(0.25, abs=0.006)
    assert np.mean((sample < 1e-9) | (sample > 1 - 1e-9)) > 0.999


def test_normals_have_the_right_tails_and_are_independent():
    sample = draw_normals((10_000_000,), np.random.default_rng(0))
    assert stats.kstest(sample[:500_000], "norm").pvalue > 1e-3
    for tail in (1e-2, 1e-4, 2e-6):
        for count in ((sample < stats.norm.ppf(tail)).sum(), (sample > stats.norm.isf(tail)).sum()):
            assert stats.binomtest(int(count), sample.size, tail).pvalue > 1e-3
    levels = stats.norm.cdf(sample[:400_000])
    assert stats.chi2_contingency(np.histogram2d(levels[:-1], levels[1:], bins=8)[0]).pvalue > 1e-4


def test_reward_streams():
    key = np.uint64(12345)
    assert stats.kstest([uniform_at(key, place) for place in range(20_000)], "uniform").pvalue > 1e-3
    assert stats.kstest([normal_at(key, place) for place in range(20_000)], "norm").pvalue > 1e-3
