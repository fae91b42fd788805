import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import incentive_env as ie
from incentive_agents.rl import dqn, ppo, training
from incentive_env.adapters.sb3_files import read_archive


@pytest.fixture
def no_training(monkeypatch):
    return lambda: monkeypatch.setattr(training, "train", lambda *_: pytest.fail("it trained again"))


@pytest.mark.parametrize(
    "text", ["ppo(plain, steps=256)", "a2c(steps=256)", "dqn(shielded, steps=256)", "recurrent-ppo(steps=256)"]
)
def test_it_scores_the_same_after_saving(small, score, text):
    learner = ie.make_policy(text).fit(small)
    learner.save("model.zip")
    assert score("model.zip") == score(learner)
    with pytest.raises(ie.InputError, match=r"beta\(6,4\)"):
        ie.evaluate("model.zip", "newcomer")


def test_a_saved_shield_is_not_fitted_again(small, monkeypatch):
    ppo("shielded", steps=256).fit(small).save("model.zip")
    monkeypatch.setattr("incentive_agents.shield.shield.fit_shield", lambda *_: pytest.fail("it was fitted again"))
    assert ie.evaluate("model.zip", small).verdict == "bic"
    assert ie.make_policy("model.zip").recommend([0, 0], [0, 0]) == 0


def test_the_seed_decides_the_model_and_global_generators_are_left_alone(small, score):
    before = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()  # noqa: NPY002
    assert score(ppo(steps=256)) == score(ppo(steps=256, seed=0)) != score(ppo(steps=256, seed=1))
    assert (torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()) == before  # noqa: NPY002


@pytest.mark.parametrize(
    "arms",
    [["normal(500,100,noise=100)", "normal(400,100,noise=100)"], ["discrete({0.5:1})", "uniform(0,1)", "beta(1,3)"]],
)
def test_other_prior_families_train(arms):
    learner = ppo(steps=256).fit(ie.Instance(arms, 4))
    assert 0 < learner.curve[-1]["regret"] < 4 * 200


def test_the_cache_is_keyed_by_instance_and_settings(small, score, no_training):
    expected = score(ppo(steps=256, cache=True))
    ppo(steps=256, cache=True, gae_lambda=0.1).fit(small)
    ppo(steps=256, cache=True).fit(ie.Instance(small.arms, 4))
    files = list(Path("cache").rglob("*.zip"))
    assert len(files) == 3
    for file in files:
        file.write_text("damaged")
    assert score(ppo(steps=256, cache=True)) == expected
    no_training()
    assert score(ppo(steps=256, cache=True)) == expected


@pytest.mark.parametrize("factory", [ppo, dqn])
def test_resuming_adds_to_the_curve(small, factory, no_training):
    first = factory(steps=256, seed=4, checkpoint="run.zip").fit(small)
    second = factory(steps=512, checkpoint="run.zip").fit(small)
    assert second.curve[:-1] == first.curve
    assert second.curve[-1]["steps"] == 512
    no_training()
    assert "512 training steps (shaped recipe, seed 4, resumed" in factory(checkpoint="run.zip").fit(small).notes()[1]


def test_resuming_starts_from_the_latest_weights_and_optimiser(small):
    def latest():
        network = PPO.load(io.BytesIO(read_archive("run.zip").latest)).policy
        return network.parameters_to_vector(), next(iter(network.optimizer.state.values()))["step"]

    ppo(steps=1024, checkpoint="run.zip").fit(small)
    weights, updates = latest()
    # The learning rate ends at zero, so one more update changes nothing.
    ppo(steps=1025, checkpoint="run.zip").fit(small)
    assert latest()[0].tolist() == weights.tolist()
    assert latest()[1] == updates + 1


def test_a_checkpoint_of_another_run_is_refused_and_kept(small):
    ppo(steps=128, checkpoint="run.zip").fit(small)
    saved = Path("run.zip").read_bytes()
    for learner, scenario, why in [
        (ppo("plain", checkpoint="run.zip"), small, "recipe 'shaped', not 'plain'"),
        (dqn(checkpoint="run.zip"), small, "algorithm 'ppo'"),
        (ppo(checkpoint="run.zip"), "newcomer", "another instance"),
    ]:
        with pytest.raises(ie.InputError, match=why):
            learner.fit(scenario)
    assert Path("run.zip").read_bytes() == saved


def test_a_time_limit_stops_it(small):
    assert "of 1,000,000,000 training steps" in ppo(steps=1e9, seconds=1e-9).fit(small).notes()[1]


def test_tensorboard_gets_the_harnesss_scores(small):
    learner = ppo(steps=256, tensorboard="logs").fit(small)
    logs = EventAccumulator("logs/ppo-shaped-seed0").Reload()
    assert logs.Scalars("harness/regret")[-1].value == pytest.approx(learner.curve[-1]["regret"])
    assert logs.Scalars("train/value_loss")


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("ppo(recipe=sheilded)", "did you mean 'shielded'"),
        ("ppo(steps=0.5)", "steps must be"),
        ("ppo(seconds=0)", "seconds must be"),
        ("ppo(cache=yes)", "cache must be"),
        ("ppo(checkpoint='a.pt')", "must end in .zip"),
        ("ppo(learning_rat=0.1)", "did you mean 'learning_rate'"),
        ("ppo(batch_size=1)", "PPO refuses"),
    ],
)
def test_bad_arguments_are_named(small, text, why):
    with pytest.raises(ie.InputError, match=why):
        ie.evaluate(text, small)


def test_torch_is_loaded_only_when_it_is_needed():
    code = "import sys, incentive_agents.rl as rl, incentive_env.cli.train; rl.ppo(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
