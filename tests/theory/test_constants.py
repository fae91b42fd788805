import itertools
import math

import numpy as np
import pytest
import scipy.optimize
import scipy.stats
from scipy import special

import incentive_env as ie
from incentive_env import theory


def instance(*arms):
    return ie.Instance(arms, 10)


def gaussian_excess(mean, std):
    """log E[X+]."""
    z = mean / std
    return math.log(std * (1 / math.sqrt(math.tau) + z * special.erfcx(-z / math.sqrt(2)) / 2)) - z * z / 2


def test_reference_constants_in_any_order(reference):
    for row in reference["constants"]:
        for arms in (row["arms"], row["arms"][::-1]):
            assert theory.padding(instance(*arms)).value == pytest.approx(row["padding"], abs=1e-7)
            assert theory.lower_bound(instance(*arms)).value == pytest.approx(row["lower_bound"], rel=1e-6)
            assert theory.warm_start(instance(*arms)) == row["warm_start"]


def test_worst_mixture_keeps_the_users_order():
    found = theory.padding(instance("beta(1,2)", "beta(2,1)", "beta(1,1)"))
    assert found.arm == 0
    assert found.mixture == pytest.approx([0, 5 / 6, 1 / 6], abs=2e-3)


def test_equal_means_give_one_answer_in_any_order():
    orders = itertools.permutations(["beta(1,1)", "beta(5,5)", "discrete({0.2:0.5,0.8:0.5})"])
    assert np.ptp([theory.padding(instance(*arms)).value for arms in orders]) < 1e-12
    assert theory.lower_bound("equal") is None


@pytest.mark.parametrize("seed", range(8))
def test_discrete_priors_match_the_linear_program(seed):
    rng = np.random.default_rng(seed)
    values = np.sort([rng.uniform([0, 0.2, 0.8], [0.2, 0.8, 1]).round(2) for _ in range(4)], axis=1)
    values = values[np.argsort(-values.mean(axis=1), kind="stable")]
    arms = instance(*("discrete({" + ",".join(f"{x}:{1 / 3}" for x in row) + "})" for row in values))
    paddings, bounds = [], []
    for arm in range(1, 4):
        means = np.array(list(itertools.product(*values[: arm + 1])))
        gains = (means[:, -1:] - means[:, :-1]).T / len(means)
        for prices, found in ((np.ones(arm), paddings), (values[:arm].mean(axis=1) - values[arm].mean(), bounds)):
            costs, limits = np.append(np.zeros(len(means)), -1), [(0, 1)] * len(means) + [(0, 1e6)]
            found.append(-scipy.optimize.linprog(costs, np.c_[-gains, prices], np.zeros(arm), bounds=limits).fun)
    assert theory.padding(arms).value == pytest.approx(min(paddings), rel=1e-7)
    assert theory.lower_bound(arms).value == pytest.approx(1 / min(bounds), rel=1e-7)


def test_fifty_gaussians_match_the_closed_form():
    arms = instance(*["normal(1,1)"] * 49, "normal(0,0.1)")
    log_padding = gaussian_excess(-1, math.sqrt(0.01 + 1 / 49))
    assert theory.padding(arms).log == pytest.approx(log_padding, rel=1e-9)
    assert theory.lower_bound(arms).log == pytest.approx(-log_padding, rel=1e-9)


def test_the_worst_mixture_of_many_different_rivals_matches_the_closed_form():
    """With equal means, it is the mixture of least variance, which takes in every rival."""
    stds = np.geomspace(0.2, 3, 90).round(4)
    arms = instance(*(f"normal(1,{std})" for std in stds), "normal(0,0.1)")
    assert theory.padding(arms).log == pytest.approx(gaussian_excess(-1, math.sqrt(0.01 + 1 / sum(stds**-2))), abs=1e-6)


def test_convolution_keeps_the_digits_of_a_tiny_padding():
    """Below 1 / n, a sum of n uniforms has the density s^(n-1) / (n-1)!."""
    count, mean = 30, 0.03
    expected = (count + 1) * math.log(count * mean) - math.lgamma(count + 2) - math.log(count)
    found = theory.padding(instance(*["beta(1,1)"] * count, f"discrete({{{mean}:1}})"))
    assert expected < -80
    assert found.log == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (scipy.stats.beta(2, 1), scipy.stats.beta(0.5, 0.5)),
        (scipy.stats.beta(3, 200), scipy.stats.beta(2, 200)),
        (scipy.stats.beta(1e6, 1e6), scipy.stats.beta(2, 200)),
        (scipy.stats.beta(2, 1), scipy.stats.beta(0.01, 0.01)),
        (scipy.stats.uniform(0.3, 0.6), scipy.stats.triang(0.2)),
    ],
)
def test_two_arms_match_a_plain_integral(first, second):
    """E[(Y - X)+] is the integral of P(X < x) P(Y > x)."""
    x = np.linspace(0, 1, 400_001)[1::2]
    expected = (first.cdf(x) * second.sf(x)).mean()
    arms = instance(first, second)
    assert theory.padding(arms).value == pytest.approx(expected, rel=1e-5)
    assert theory.lower_bound(arms).value == pytest.approx((first.mean() - second.mean()) / expected, rel=1e-5)
    assert math.exp(theory.theorem_form(arms).log_least_excess) == pytest.approx(expected, rel=1e-5)


def test_gaussian_and_bernoulli_arms_mix():
    x = np.linspace(0, 1, 20_001)[1::2]
    for arms, sign, mean in ((("normal(0.7,0.2)", "beta(1,1)"), 1, 0.7), (("normal(0.3,0.2)", "beta(1,1)"), -1, 0.3)):
        expected = np.mean([math.exp(gaussian_excess(sign * (point - mean), 0.2)) for point in x])
        assert theory.padding(instance(*arms)).value == pytest.approx(expected, rel=1e-7)
        assert math.exp(theory.theorem_form(instance(*arms)).log_least_excess) == pytest.approx(expected, rel=1e-7)


def test_a_padding_below_every_float_is_held_as_a_log():
    arms = instance("beta(3000,300)", "beta(300,3000)")
    found = theory.padding(arms)
    assert found.log < -2000
    assert found.log == pytest.approx(theory.theorem_form(arms).log_least_excess, abs=1e-3)
    with pytest.raises(ie.TooLargeError, match="log"):
        float(found)


def test_unexplorable_arms_and_known_twins_do_not_count():
    assert theory.padding(instance("uniform(0.6,0.9)", "uniform(0.1,0.4)")) is None
    alone = theory.padding(instance("beta(2,1)", "discrete({0.5:1})"))
    twins = theory.padding(instance("discrete({0.5:1})", "beta(2,1)", "discrete({0.5:1})", "beta(1,9)"))
    assert alone.value == pytest.approx(1 / 24) == twins.value
