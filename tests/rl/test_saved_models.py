import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, TRPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

import incentive_env as ie
from incentive_agents.rl import from_model, load_model, ppo
from incentive_agents.rl.features import Features

HEADER = {"format": "incentive-env model", "format_version": 1}
DATA = Path(__file__).parent / "data"
# Each version's files were written by its release, which also gave the scores.
SAMPLES = {
    f"{folder.name}/{name}": scores
    for folder in DATA.iterdir()
    for name, scores in json.loads((folder / "scores.json").read_text()).items()
}


@pytest.mark.parametrize("algorithm", [PPO, A2C, DQN, RecurrentPPO, TRPO, QRDQN])
def test_a_users_model_scores_the_same_after_saving(make_model, score, algorithm):
    (model := make_model(algorithm, learning_rate=lambda _: 1e-3)).save("model")
    before = torch.get_rng_state()
    loaded = ie.make_policy("model.zip")
    assert torch.equal(torch.get_rng_state(), before)
    assert score(loaded, method="sampled") == score(model, method="sampled")


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_statistics_are_required_and_bundled(make_model, score, algorithm):
    (model := make_model(algorithm, normalized=True)).save("model.zip")
    expected = score(model)
    assert score(from_model(model, normalize=False)) != expected
    model.env.save("vecnormalize.pkl")
    for lacking in ("model.zip", algorithm.load("model.zip")):
        with pytest.raises(ie.InputError, match="VecNormalize"):
            score(lacking)

    assert score(load_model("model.zip", normalize="vecnormalize.pkl")) == expected
    assert score("incentive_agents.rl:load_model('model.zip', normalize='vecnormalize.pkl')") == expected
    ie.make_policy(model).save("elsewhere/bundle.zip")
    assert score("elsewhere/bundle.zip") == expected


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


@pytest.mark.parametrize("name", SAMPLES)
def test_files_of_every_version_score_as_they_did(small, name):
    load_model(DATA / name).save("again.zip")
    for file in (DATA / name, "again.zip"):
        report = ie.evaluate(file, small)
        found = {
            "regret": report.regret.mean,
            "regret_if_obeyed": report.regret_if_obeyed.mean,
            "verdict": report.verdict,
        }
        assert found == {
            key: value if key == "verdict" else pytest.approx(value) for key, value in SAMPLES[name].items()
        }


def test_a_version_1_run_opens_whole_and_can_be_continued(small):
    shutil.copy(DATA / "version_1" / "ppo-shaped.zip", "run.zip")
    assert load_model("run.zip").notes()[1] == "It is the best of 2,048 training steps (shaped recipe, seed 3)."
    load_model("run.zip", weights="final").save("final.zip")
    assert PPO.load("final.zip").num_timesteps == 2048
    learner = ppo("shaped", steps=2304, checkpoint="run.zip", policy_kwargs={"net_arch": [4]}).fit(small)
    assert [score["steps"] for score in learner.curve] == [2048, 2304]


def test_version_1_opens_beside_a_users_own_agents_module():
    Path("agents.py").write_text("raise SystemExit('the wrong agents')\n")
    code = "import sys, incentive_agents.rl as rl; print(rl.load_model(sys.argv[1]).network.features_dim)"
    done = subprocess.run([sys.executable, "-c", code, DATA / "version_1" / "ppo-shaped.zip"], capture_output=True)
    assert (done.stdout.strip(), done.stderr) == (b"11", b"")


def test_the_features_of_saved_models_never_change(small):
    seen = torch.tensor([[0.5, 0.25, 0.5, 1.0, 0.75, 0.25, 0.5]])
    expected = [0.5, 0.25, 0, -2 * np.tanh(1), 1, 3, 0, 1, 0, np.log(5 / 8) + 1, 2]
    assert Features(ie.make_sb3_env(scenario=small).observation_space, 8)(seen)[0].tolist() == pytest.approx(expected)


def test_bad_files_are_named(make_model):
    Path("text.zip").write_text("hello")
    with zipfile.ZipFile("other.zip", "w") as file:
        file.writestr("readme", "hello")
    for name in ("text.zip", "other.zip"):
        with pytest.raises(ie.InputError, match=f"{name}: it is .*not a Stable-Baselines3 model"):
            load_model(name)
    with pytest.raises(ie.InputError, match=r"cannot load the model in missing\.zip"):
        load_model("missing.zip")
    add_about(make_model(), HEADER | {"format_version": 99})
    with pytest.raises(ie.InputError, match="upgrade"):
        load_model("model.zip")
    add_about(make_model(), HEADER | {"normalize": {"mean": []}})
    with pytest.raises(ie.InputError, match="cannot load the model"):
        load_model("model.zip")
    with pytest.raises(ie.InputError, match=r"must end in \.zip"):
        from_model(make_model()).save("model.pt")
