import pytest

import incentive_env as ie
from incentive_env.model.scenarios import SCENARIOS
from incentive_env.optimum import least_sample_complexity
from incentive_env.support.errors import InputError, TooLargeError


def test_reference_values_whatever_the_horizon(reference):
    for case in reference["least_sample_complexity"]:
        assert least_sample_complexity(ie.Instance(case["arms"], 3)) == case["rounds"]
        assert least_sample_complexity(ie.Instance(case["arms"][::-1], 10**6)) == case["rounds"]


@pytest.mark.parametrize(
    "arms",
    [
        ["beta(1,1)", "beta(3,2)", "beta(1,1)"],
        ["beta(0.5,0.6)", "beta(3,2)", "beta(1,1)"],
        ["discrete({0.5:1})", "beta(3,2)"],
        ["uniform(0.2,1)", "discrete({0:0.5,1:0.5})"],
        ["uniform(0.3,0.9)", "beta(1,4)", "beta(1,1)"],
    ],
)
def test_against_the_linear_program(arms, best_value):
    rounds = least_sample_complexity(ie.Instance(arms, 1))
    assert best_value(ie.Instance(arms, rounds), sampling=True) == pytest.approx(1, abs=1e-8)
    assert best_value(ie.Instance(arms, rounds - 1), sampling=True) < 1 - 1e-6


def test_equal_prior_means_take_a_round_each():
    assert least_sample_complexity(SCENARIOS["equal"]) == 10
    assert least_sample_complexity(ie.Instance(["uniform(0.5,1)", "beta(1,2)"], 9)) == 1


def test_refusals():
    with pytest.raises(TooLargeError, match=r"at least \d+ rounds.* states"):
        least_sample_complexity(ie.Instance(["beta(400,100)", "beta(1,1)"], 10))
    with pytest.raises(TooLargeError, match="at least 100 rounds"):
        least_sample_complexity(ie.Instance(["beta(2,1)", "beta(1,1)"] * 50, 10))
    with pytest.raises(InputError, match="Bernoulli"):
        least_sample_complexity(SCENARIOS["gaussian"])
