"""A model is scored on the observations that it was trained on, or is refused."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import DtypeObservation, NormalizeObservation, RescaleObservation, TransformObservation
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import incentive_env as ie
from incentive_agents.rl import HarnessCallback, from_model, load_model


def single_env(instance):
    return gym.make("IncentivizedBandit-v0", scenario=instance, obedient=True)


def double_the_means(observations):
    return observations * np.float32([2, 2, 1, 1, 1, 1, 1])


WRAPPERS = {
    "rescaled": lambda env: RescaleObservation(env, np.float32(-1), np.float32(1)),
    "normalised": NormalizeObservation,
    "transformed within the same space": lambda env: TransformObservation(env, double_the_means, None),
}


@pytest.mark.parametrize("steps", [8, 11], ids=["between episodes", "within one"])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_model_trained_behind_a_wrapper_is_refused(make_model, small, wrapper, steps):
    (model := make_model(env=WRAPPERS[wrapper](single_env(small)), n_steps=steps, batch_size=steps)).save("model.zip")
    for policy in (model, "model.zip"):
        with pytest.raises(ie.InputError, match="normalize=FUNCTION"):
            ie.evaluate(policy, small)


@pytest.mark.parametrize("steps", [8, 11, 13])
@pytest.mark.parametrize(
    "arms", [["beta(6,4)", "uniform(0,1)"], ["normal(1,1)", "beta(1,1)"], ie.MultiNormal([1, 0], [[1, 0.5], [0.5, 1]])]
)
@pytest.mark.parametrize("batch", [1, 5])
def test_raw_observations_are_never_taken_for_altered_ones(make_model, arms, batch, steps):
    instance = ie.Instance(arms, 8, batch=batch)
    model = make_model(env=DtypeObservation(single_env(instance), np.float64), n_steps=steps, batch_size=steps)
    assert from_model(model).check(instance) is None


def test_given_the_wrappers_function_it_plays_as_in_its_env(make_model, small):
    env = WRAPPERS["rescaled"](single_env(small))
    model = make_model(env=env)
    model.learn(8, callback := HarnessCallback(normalize=env.func, deterministic=True, worlds=50, save_to="best.zip"))
    by_hand = ie.evaluate(lambda history: model.predict(env.func(history.observation()), deterministic=True)[0], small)
    for policy in (from_model(model, env.func, deterministic=True), load_model("best.zip", env.func), callback.best):
        report = ie.evaluate(policy, small, method="sampled")
        assert report.regret_if_obeyed.mean == pytest.approx(by_hand.regret_if_obeyed.mean)
    with pytest.raises(ie.InputError, match="go through a function"):
        load_model("best.zip")
    with pytest.raises(ie.InputError, match=r"normalize gives shape \(1, 2\)"):
        ie.evaluate(from_model(model, lambda seen: seen[:, :2]), small)


def test_a_bare_network_must_be_told_what_it_saw(make_model, score):
    model = make_model(normalized=True)
    with pytest.raises(ie.InputError, match="normalize=False if"):
        score(model.policy)
    assert score(from_model(model.policy, normalize=model.env)) == score(model)


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_a_new_env_does_not_hide_the_normalisation(make_model, score, small, algorithm):
    make_model(algorithm, normalized=True).save("model.zip")
    with pytest.raises(ie.InputError, match="VecNormalize"):
        score(algorithm.load("model.zip", env=ie.make_sb3_env(4, scenario=small)))


def test_vecnormalize_does_not_hide_a_wrapper_beneath_it(make_model, score, small):
    env = VecNormalize(DummyVecEnv([lambda: TransformObservation(single_env(small), double_the_means, None)]))
    with pytest.raises(ie.InputError, match="altered observations"):
        score(make_model(env=env))
