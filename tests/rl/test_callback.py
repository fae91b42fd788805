import pytest
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env

import incentive_env as ie
from incentive_agents.rl import HarnessCallback


def test_it_keeps_the_best_model_and_not_the_last(make_model, score, small):
    model = make_model(normalized=True, learning_rate=0.0)
    callback = HarnessCallback(obedient=True, worlds=4000, save_to="best.zip")
    model.policy.action_net.weight.data[:] = 0
    for bias in ([0.0, 50.0], [50.0, 0.0], [0.0, 0.0]):
        model.policy.action_net.bias.data[:] = torch.tensor(bias)
        model.learn(32, callback, reset_num_timesteps=False)
    assert callback.best_score is callback.scores[1]
    assert ie.evaluate(callback.best, small).rounds.recommended[:, 0] == pytest.approx(1)
    assert score("best.zip") == score(callback.best) != score(model)


def test_a_lucky_quick_score_does_not_make_a_model_the_best(make_model, monkeypatch, small):
    def lucky(policy, instance, worlds, seed, workers):
        return ie.evaluate("optimal", instance)

    monkeypatch.setattr("incentive_agents.rl.callback.quick_score", lucky)
    model, callback = make_model(learning_rate=0.0), HarnessCallback(worlds=4000)
    model.policy.action_net.weight.data[:] = 0
    model.policy.action_net.bias.data[:] = torch.tensor([0.0, 50.0])
    model.learn(32, callback)
    assert callback.best_score.obedience == 0
    assert callback.best_score.regret == pytest.approx(ie.evaluate(model, small).regret.mean, rel=0.1)


def test_its_scores_are_the_harnesss(make_model, small):
    model, callback = make_model(), HarnessCallback(every=64, method="exact")
    model.learn(160, callback)
    report, last = ie.evaluate(model, small), callback.scores[-1]
    assert [score.steps for score in callback.scores] == [64, 128, 160]
    assert (last.regret, last.obedience) == (report.regret.mean, report.obedience)


def test_it_selects_on_other_worlds_than_those_that_score(make_model, small):
    model, callback = make_model(), HarnessCallback(worlds=500)
    model.learn(32, callback)
    assert callback.scores[-1].regret != ie.evaluate(model, small, worlds=500, method="sampled").regret.mean


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_it_does_not_change_training(make_model, score, algorithm):
    watched = make_model(algorithm, normalized=True).learn(96, HarnessCallback(every=32, worlds=50))
    assert score(watched) == score(make_model(algorithm, normalized=True).learn(96))


def test_it_finds_the_instance_through_sb3s_own_vector_env(make_model, small):
    model = make_model(env=make_vec_env("IncentivizedBandit-v0", 2, env_kwargs={"scenario": small}))
    model.learn(16, callback := HarnessCallback(worlds=50))
    assert len(callback.scores) == 1


def test_the_wrong_scenario_stops_it_before_any_training(make_model):
    model = make_model()
    with pytest.raises(ie.InputError, match="another instance"):
        model.learn(10**9, HarnessCallback("newcomer"))
    assert model.num_timesteps == 0
