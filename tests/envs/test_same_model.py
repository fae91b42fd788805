"""Stepping the env gives the equilibrium that the harness computes."""

import gymnasium as gym
import numpy as np
import pytest

import incentive_env as ie

ID = "IncentivizedBandit-v0"
NEWCOMER = ["beta(6,4)", "beta(1,1)"]
POLICIES = ["greedy", "thompson", "epsilon-greedy", "bic-thompson"]
INSTANCES = [ie.Instance(NEWCOMER, 40), ie.Instance(["beta(3,2)", "beta(1,1)", "beta(1,1)"], 20)]
WIDER = {
    "trusting": {"population": ["bayesian(share=0.7)", "trusting(share=0.3)"]},
    "informed": {"population": ["informed(share=0.5,tolerance=0.05)", "trusting(share=0.5)"]},
    "tolerant": {"population": ["bayesian(tolerance=0.11)"]},
    "tastes": {"population": ["bayesian(share=0.5,taste=[0,0.3])", "bayesian(share=0.5,taste=[0.05,0])"]},
    "mixture": {"arms": ie.Mixture([(0.5, ["beta(8,2)", "beta(2,8)"]), (0.5, ["beta(3,5)", "beta(6,2)"])])},
    "noiseless": {"arms": ["uniform(-1,5,noise=0)", "uniform(-5,5,noise=0)"]},
    "linear": {"arms": ie.Linear([[1, 0], [0, 1], [0.6, 0.6]], [0.5, 0], [[1, 0], [0, 1]])},
}


def assert_agrees(played, report):
    regret = played["regret"]
    error = np.hypot(regret.std() / np.sqrt(regret.size), (report.regret.high - report.regret.low) / 4)
    assert regret.mean() == pytest.approx(report.regret.mean, abs=4 * error)
    assert played["obedience"].mean() == pytest.approx(report.obedience, abs=0.02)


@pytest.mark.parametrize("instance", INSTANCES, ids=["two", "three"])
@pytest.mark.parametrize("name", POLICIES)
@pytest.mark.parametrize("announced", [True, False])
def test_the_first_episode_of_a_vector_env(play, name, instance, announced):
    policy = ie.make_policy(name)
    envs = gym.make_vec(ID, 4096, scenario=instance, announce=policy if announced else None)
    regret = np.mean([play(envs, policy, seed=seed)["regret"] for seed in range(6)])
    assert regret == pytest.approx(ie.evaluate(policy, instance, method="exact").regret.mean, rel=0.05)


@pytest.mark.parametrize("changes", WIDER.values(), ids=WIDER)
@pytest.mark.parametrize("policy", ["greedy", "uniform"])
@pytest.mark.parametrize("announced", [True, False])
def test_wider_models(play, changes, policy, announced):
    instance = ie.Instance(NEWCOMER, 10).replace(**changes)
    envs = gym.make_vec(ID, 8000, scenario=instance, announce=policy if announced else None)
    assert_agrees(play(envs, policy), ie.evaluate(policy, instance, workers=1))


@pytest.mark.parametrize("population", [None, WIDER["trusting"]["population"]])
@pytest.mark.parametrize("announced", [True, False])
def test_all_agents_of_a_batch_are_told_one_arm(play, population, announced):
    def one_uniform_arm(history):
        return history.rng.integers(2, size=len(history))

    instance = ie.Instance(NEWCOMER, 5, population=population, batch=1000)
    envs = gym.make_vec(ID, 8000, scenario=instance, announce="uniform" if announced else None)
    assert_agrees(play(envs, "uniform"), ie.evaluate(one_uniform_arm, instance, workers=1))


def test_own_beliefs_need_an_announcement_and_are_kept_when_it_is_broken(play):
    instance = ie.Instance(NEWCOMER, 15, population="bayesian(beliefs=['beta(6,4)','beta(4,1)'])")
    with pytest.raises(ie.InputError, match="announce"):
        gym.make(ID, scenario=instance)
    envs = gym.make_vec(ID, 8000, scenario=instance, announce="greedy")
    assert_agrees(play(envs, "greedy"), ie.evaluate("greedy", instance))

    def arm_1(history):
        return np.ones(len(history), int)

    envs = gym.make_vec(ID, 8000, scenario=instance, announce=arm_1)
    later = {name: values[1:] for name, values in play(envs, "uniform", 2).items()}
    assert_agrees(later, ie.evaluate("uniform", instance))


def test_an_announced_policy_pays(play):
    instance = ie.Instance(NEWCOMER, 12)
    envs, report = (
        gym.make_vec(ID, 8000, scenario=instance, announce="paid(thompson)"),
        ie.evaluate("thompson", instance),
    )
    played = play(envs, "paid(thompson)", 2)
    assert (played["obedience"] == 1).all()
    assert played["regret"].mean() == pytest.approx(report.regret_if_obeyed.mean, rel=0.04)

    predictor, (observations, _), paid = ie.as_predictor("thompson", envs), envs.reset(), 0
    for _ in range(12):
        observations, _, _, _, info = envs.step(predictor.predict(observations)[0])
        paid += info["paid"].mean()
    assert paid == pytest.approx(report.subsidy.mean, rel=0.04)
