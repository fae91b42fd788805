import copy
import pickle
import random

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack

import incentive_env as ie
from incentive_agents import Shield
from incentive_agents.rl import HarnessCallback, from_model
from incentive_env.evaluation.rollout import Rollout
from incentive_env.policy.interface import prepared


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("algorithm", [PPO, A2C, DQN, QRDQN, RecurrentPPO])
def test_the_mode_is_what_the_model_itself_predicts(make_model, small, algorithm, normalized):
    model = make_model(algorithm, normalized)
    policy = prepared(from_model(model, deterministic=True), small)
    batch, state, rng = Rollout(policy, small, 0, "test", 0, 64), None, np.random.default_rng(0)
    for _ in range(small.horizon):
        history = batch.begin_round()
        seen = model.env.normalize_obs(history.observation()) if normalized else history.observation()
        expected, state = model.predict(seen, state, deterministic=True)
        assert policy(history).tolist() == expected.tolist()
        if state is not None:
            assert history.memory[:, :4] == pytest.approx(state[0][0], abs=1e-6)
        batch.end_round(rng.integers(2, size=64), np.arange(2), np.zeros(2))


def test_a_sampled_model_is_scored_at_its_own_probabilities(make_model, small):
    model = make_model()
    model.policy.action_net.weight.data[:] = 0
    model.policy.action_net.bias.data[:] = torch.tensor([0.75, 0.25]).log()
    report = ie.evaluate(model, small)
    best = ie.evaluate("uniform", small).regret_if_obeyed.mean / 8 + 0.55
    assert (report.method, report.verdict, report.policy) == ("exact", "not-bic", "PPO")
    assert report.regret_if_obeyed.mean == pytest.approx(8 * (best - 0.75 * 0.6 - 0.25 * 0.5), abs=1e-6)
    assert report.regret.mean == pytest.approx(8 * (best - 0.6))
    assert "sampled" in report.notes[0]


@pytest.mark.parametrize(("algorithm", "deterministic"), [(PPO, True), (DQN, None)])
def test_the_report_says_when_the_mode_was_taken(make_model, small, algorithm, deterministic):
    assert "mode" in ie.evaluate(from_model(make_model(algorithm), deterministic=deterministic), small).notes[0]


class Contrary(PPO):
    def predict(self, *args, **kwargs):
        arms, state = super().predict(*args, **kwargs)
        return 1 - arms, state


@pytest.mark.parametrize("algorithm", [PPO, RecurrentPPO, Contrary])
def test_the_seed_alone_decides_the_score(make_model, score, algorithm):
    def global_states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    model = make_model(algorithm)
    before, first = global_states(), score(model, method="sampled")
    assert global_states() == before
    torch.manual_seed(5)
    assert score(model, method="sampled") == first != score(model, method="sampled", seed=1)


def test_a_subclass_is_asked_through_its_own_predict(make_model, small):
    usual, contrary = (ie.evaluate(from_model(make_model(one), deterministic=True), small) for one in (PPO, Contrary))
    assert contrary.method == "sampled"
    assert contrary.rounds.recommended[0].tolist() == usual.rounds.recommended[0, ::-1].tolist()


@pytest.mark.parametrize("algorithm", [PPO, RecurrentPPO])
def test_workers_do_not_change_the_score(make_model, score, algorithm):
    model, options = make_model(algorithm), {"worlds": 9000, "method": "sampled"}
    assert score(model, workers=1, **options) == score(model, workers=2, **options)


def test_a_bare_network_and_copies_score_like_the_model(make_model, score):
    model = make_model()
    assert score(from_model(model.policy, normalize=False)) == score(model)
    policy = ie.make_policy(make_model(normalized=True))
    assert score(policy) == score(copy.deepcopy(policy)) == score(pickle.loads(pickle.dumps(policy)))


def test_in_a_batch_one_draw_goes_to_all_agents_as_in_the_env(make_model):
    instance = ie.Instance(["beta(1,1)"] * 2, 1, batch=2)
    for algorithm in (PPO, RecurrentPPO):
        model = make_model(algorithm, env=ie.make_sb3_env(4, scenario=instance, obedient=True))
        model.policy.action_net.weight.data[:] = model.policy.action_net.bias.data[:] = 0
        # Each arm has a sample in half the worlds. With a draw for each agent, that would be three quarters.
        assert ie.evaluate(model, instance, worlds=2000).rounds.explored[0] == pytest.approx(0.5, abs=0.04)


def test_compare_takes_models_in_memory_and_saved(make_model, small):
    (model := make_model()).save("model.zip")
    board = ie.compare({"memory": model, "saved": "model.zip", "greedy": "greedy"}, small, workers=1)
    assert board["memory"].regret == board["saved"].regret != board["greedy"].regret


@pytest.mark.parametrize("algorithm", [PPO, DQN, RecurrentPPO])
def test_any_model_can_be_shielded(make_model, small, algorithm):
    report = ie.evaluate(Shield(make_model(algorithm), worlds=2000), small, worlds=2000)
    assert report.verdict == ("no-violation-found" if algorithm is RecurrentPPO else "bic")


@pytest.mark.parametrize(
    "other",
    [
        ie.Instance(["beta(6,4)", "beta(1,1)"], 9),
        ie.Instance(["beta(1,1)", "beta(6,4)"], 8),
        ie.Instance(["beta(1,1)"] * 3, 8),
    ],
)
def test_another_instance_is_refused_by_name(make_model, small, other):
    model = make_model(env=make_vec_env("IncentivizedBandit-v0", 2, env_kwargs={"scenario": small}))
    model.save("model.zip")
    for policy in (model, "model.zip"):
        with pytest.raises(ie.InputError, match=r"made for .*beta\(6,4\)', 'beta\(1,1\)'\], horizon=8"):
            ie.evaluate(policy, other)


def test_a_model_belongs_to_the_instance_that_it_last_trained_on(make_model):
    other = ie.Instance(["beta(2,1)", "beta(1,1)"], 8)
    make_model().save("model.zip")
    model = PPO.load("model.zip", env=ie.make_sb3_env(4, scenario=other))
    with pytest.raises(ie.InputError, match="another instance"):
        ie.evaluate(model, other)
    assert len(ie.evaluate(model.learn(32), other).notes) == 1


def test_a_sweep_takes_a_model_that_has_just_been_trained(make_model, small):
    model = make_model(normalized=True)
    boards = ie.sweep({"mine": model}, {"small": small}, [0, 1], workers=1, store="cells")
    assert boards["small", 1]["mine"].regret == ie.evaluate(model, small).regret


def test_a_subclass_is_never_loaded_as_its_parent(make_model, score):
    model = make_model(Contrary).learn(32, callback := HarnessCallback(worlds=50, save_to="best.zip"))
    assert score(callback.best) == score(model)
    with pytest.raises(ie.InputError, match=r"Contrary\.load"):
        score("best.zip")


def test_transfer_is_allowed_on_purpose_and_noted(make_model):
    report = ie.evaluate(from_model(make_model(), transfer=True), ie.Instance(["beta(2,1)", "beta(1,1)"], 5))
    assert "made for another instance" in report.notes[-1]


def test_models_of_other_observations_are_refused(make_model, small):
    for env in (gym.make("CartPole-v1"), VecFrameStack(ie.make_sb3_env(4, scenario=small), 2)):
        with pytest.raises(ie.InputError, match="observations of shape"):
            ie.evaluate(make_model(env=env), small)


def test_bad_options_are_named(make_model):
    with pytest.raises(ie.InputError, match="no probabilities"):
        from_model(make_model(DQN), deterministic=False)
    with pytest.raises(ie.InputError, match="normalize must be"):
        from_model(make_model(), normalize=3)
    with pytest.raises(ie.InputError, match="not a Stable-Baselines3 model"):
        from_model("greedy")
