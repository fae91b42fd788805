import itertools

import gymnasium as gym
import numpy as np
import pytest

import incentive_env as ie
from incentive_env.optimum import optimal_bic
from incentive_env.policy.history import History
from incentive_env.policy.interface import prepared

INSTANCE = ie.Instance(["beta(1,1)", "beta(6,4)"], 20)


@pytest.mark.parametrize("name", ["optimal", "bayes-optimal"])
def test_the_sampled_engine_agrees_with_the_exact_one(name):
    exact, sampled = (ie.evaluate(name, INSTANCE, method=method, workers=1) for method in ("exact", "sampled"))
    assert sampled.regret.mean == pytest.approx(exact.regret.mean, abs=0.04)
    assert (sampled.verdict == "not-bic") == (name == "bayes-optimal")


def test_a_vector_env_obeys_the_optimum():
    envs = gym.make_vec("IncentivizedBandit-v0", num_envs=4096, arms=INSTANCE.arms, horizon=INSTANCE.horizon)
    predictor, (observations, _) = ie.as_predictor("optimal", envs), envs.reset(seed=0)
    for _ in range(INSTANCE.horizon):
        observations, *_, info = envs.step(predictor.predict(observations)[0])
    assert info["obedience"].mean() > 0.99
    assert info["regret"].mean() == pytest.approx(optimal_bic(INSTANCE).regret, abs=0.1)


@pytest.mark.parametrize("name", ["optimal", "bayes-optimal"])
def test_every_history_has_an_answer_and_the_last_round_is_greedy(name):
    instance = ie.Instance(["beta(1,4)", "beta(1,1)", "uniform(0.3,0.9)"], 7)
    policy = prepared(ie.make_policy(name), instance)
    for played in range(instance.horizon):
        counts = np.array([row for row in itertools.product(range(played + 1), repeat=6) if sum(row) == played])
        history = History.from_counts(instance, played + 1, counts[:, :3] + counts[:, 3:], counts[:, :3])
        chances = policy(history)
        assert chances.min() >= 0
        assert chances.sum(axis=1) == pytest.approx(1)
    assert (chances * history.mean).sum(axis=1) == pytest.approx(history.mean.max(axis=1))
