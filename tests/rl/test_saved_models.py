import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, TRPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import VecNormalize

import incentive_env as ie
from incentive_agents.rl import from_model, load_model
from incentive_agents.rl.features import Features
from incentive_env.policy.interface import prepared

VERSION_1 = json.loads((Path(__file__).parent / "data" / "model_v1.json").read_text())


@pytest.mark.parametrize("algorithm", [PPO, A2C, DQN, RecurrentPPO, TRPO, QRDQN])
def test_a_users_model_scores_the_same_after_saving(make_model, score, algorithm):
    (model := make_model(algorithm, learning_rate=lambda _: 1e-3)).save("model")
    before = torch.get_rng_state()
    loaded = ie.make_policy("model.zip")
    assert torch.equal(torch.get_rng_state(), before)
    assert loaded.label == algorithm.__name__
    assert score(loaded, method="sampled") == score(model, method="sampled")


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_statistics_are_required_found_and_bundled(make_model, score, algorithm):
    (model := make_model(algorithm, normalized=True)).save("model.zip")
    expected = score(model)
    assert score(from_model(model, normalize=False)) != expected
    make_model(algorithm, normalized=True, seed=1).env.save("another_runs_vecnormalize.pkl")
    for lacking in ("model.zip", algorithm.load("model.zip")):
        with pytest.raises(ie.InputError, match="VecNormalize"):
            score(lacking)

    model.env.save("stats.pkl")
    assert score(load_model("model.zip", normalize="stats.pkl")) == expected
    assert score("incentive_agents.rl:load_model('model.zip', normalize='stats.pkl')") == expected
    Path("stats.pkl").rename("vecnormalize.pkl")
    assert score("model.zip") == expected
    ie.make_policy(model).save("elsewhere/bundle.zip")
    assert score("elsewhere/bundle.zip") == expected


def test_the_statistics_of_sb3s_checkpoints_are_found(make_model, small):
    make_model(normalized=True).learn(64, CheckpointCallback(8, ".", save_vecnormalize=True))
    assert "rl_model_vecnormalize_32_steps.pkl" in " ".join(ie.evaluate("rl_model_32_steps.zip", small).notes)


def test_normalised_rewards_need_no_statistics(make_model, score, small):
    (model := make_model(env=VecNormalize(ie.make_sb3_env(4, scenario=small), norm_obs=False))).save("model.zip")
    assert score("model.zip") == score(model)


def test_our_files_still_load_in_sb3_and_keep_the_mode(make_model, score):
    policy = from_model(make_model(), deterministic=True)
    policy.save("model.zip")
    assert score("model.zip") == score(from_model(PPO.load("model.zip"), deterministic=True)) == score(policy)
    assert score(load_model("model.zip", deterministic=False)) != score(policy)


def add_about(model, about):
    model.save("model.zip")
    with zipfile.ZipFile("model.zip", "a") as file:
        file.writestr("incentive_env.json", json.dumps(about))


def test_version_1_opens(make_model, small):
    add_about(make_model(), VERSION_1)
    policy = prepared(load_model("model.zip"), small)
    assert policy.observe(ie.History.from_counts(small, 1, [[0, 0]], [[0, 0]]))[0, -1] == 1.5
    assert policy.notes()[:2] == [
        "The model was taken at its mode (deterministic=True).",
        "It is the best of only 32 of 64 training steps (shaped recipe, seed 3).",
    ]


def test_the_features_of_saved_models_never_change(small):
    seen = torch.tensor([[0.5, 0.25, 0.5, 1.0, 0.75, 0.25, 0.5]])
    expected = [0.5, 0.25, 0, -2 * np.tanh(1), 1, 3, 0, 1, 0, np.log(5 / 8) + 1, 2]
    assert Features(ie.make_sb3_env(scenario=small).observation_space, 8)(seen)[0].tolist() == pytest.approx(expected)


def test_bad_files_are_named(make_model):
    Path("text.zip").write_text("hello")
    with zipfile.ZipFile("other.zip", "w") as file:
        file.writestr("readme", "hello")
    for name in ("text.zip", "other.zip"):
        with pytest.raises(ie.InputError, match=f"{name} is damaged, or is not"):
            load_model(name)
    with pytest.raises(ie.InputError, match=r"cannot read missing\.zip"):
        load_model("missing.zip")
    add_about(make_model(), VERSION_1 | {"format_version": 2})
    with pytest.raises(ie.InputError, match="upgrade"):
        load_model("model.zip")
    add_about(make_model(), VERSION_1 | {"normalize": {"mean": []}})
    with pytest.raises(ie.InputError, match="cannot load the model"):
        load_model("model.zip")
    with pytest.raises(ie.InputError, match=r"must end in \.zip"):
        from_model(make_model()).save("model.pt")
