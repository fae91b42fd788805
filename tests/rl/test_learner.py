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
from incentive_agents.rl import dqn, load_model, ppo, training
from incentive_agents.rl.models.archive import PRICES, read_archive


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


WIDER = {
    "population": ie.Instance(
        ["beta(6,4)", "beta(1,1)"],
        4,
        population=["bayesian(share=0.5,beliefs=[beta(7,4),beta(1,1)])", "informed(share=0.3)", "trusting(share=0.2)"],
    ),
    "batch": ie.Instance(["beta(6,4)", "beta(1,1)"], 4, batch=3),
    "mixture": ie.Instance(ie.Mixture([(0.6, [0.7, 0.3]), (0.4, [0.2, 0.8])]), 4),
    "linear": ie.Instance(ie.Linear([[1, 0], [0, 1], [1, 1]], [0.5, 0], [[1, 0], [0, 1]]), 4),
}


@pytest.mark.parametrize("name", WIDER)
def test_wider_models_train_and_are_told_apart(name):
    instance = WIDER[name]
    learner = ppo(steps=128).fit(instance)
    learner.save("model.zip")
    assert ie.evaluate("model.zip", instance, worlds=200).regret == ie.evaluate(learner, instance, worlds=200).regret
    with pytest.raises(ie.InputError, match="another instance"):
        ie.evaluate("model.zip", instance.replace(batch=2))


def test_a_fitted_learner_is_refused_on_another_instance_and_unchanged(small, score, no_training):
    learner, other = ppo(steps=128).fit(small), small.replace(horizon=5)
    before = score(learner), learner.curve
    no_training()
    with pytest.raises(ie.InputError, match=r"was fitted to .*horizon=8"):
        ie.evaluate(learner, other)
    assert (score(learner), learner.curve) == before
    assert ie.evaluate(learner, small, actual_population="trusting").obedience == 1


def test_an_unfitted_learner_trains_for_each_instance_and_fit_moves_a_fitted_one(small):
    learner, other = ppo(steps=128), small.replace(horizon=5)
    ie.evaluate(learner, small)
    expected = ie.evaluate(ppo(steps=128), other).regret_if_obeyed
    assert ie.evaluate(learner, other).regret_if_obeyed == expected
    assert ie.evaluate(learner.fit(small).fit(other), other).regret_if_obeyed == expected


@pytest.mark.parametrize(("recipe", "played"), [("priced", "final"), ("shaped", "best")])
def test_a_file_holds_both_the_final_and_the_best_weights(small, score, monkeypatch, recipe, played):
    # Every score is then worse than the one before it, so the first weights are the best.
    regrets = (ie.Interval(regret, regret, regret) for regret in range(100))
    monkeypatch.setattr(training._Run, "_measure", lambda *_: (regret := next(regrets), regret, 1.0))
    monkeypatch.setattr(training, "_MOST_WORLDS", 16)
    learner = ppo(recipe, steps=512, checkpoint="run.zip").fit(small)
    scores = {weights: score(load_model("run.zip", weights=weights)) for weights in ("final", "best")}
    assert scores["final"] != scores["best"]
    assert score(learner) == score("run.zip") == score(PPO.load("run.zip")) == scores[played]
    assert score(ppo(recipe, checkpoint="run.zip", weights="best")) == scores["best"]


def test_resuming_keeps_the_prices(small):
    def prices():
        return np.load(io.BytesIO(read_archive("run.zip").members[PRICES]))

    ppo(steps=1024, checkpoint="run.zip").fit(small)
    before = prices()
    ppo(steps=1025, checkpoint="run.zip").fit(small)
    assert before.max() > 2
    assert prices() == pytest.approx(before, abs=0.5 + 1e-9)


def test_resuming_keeps_the_surcharge(small, monkeypatch):
    ppo(steps=1024, checkpoint="run.zip").fit(small)
    episodes = []
    monkeypatch.setattr(
        "incentive_env.envs.priced.agents.surcharge_after", lambda played: episodes.append(played) or 0.0
    )
    ppo(steps=1025, checkpoint="run.zip").fit(small)
    # The run had 16 worlds of 8 rounds.
    assert set(episodes) == {1024 // (16 * 8)}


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
    assert "512 training steps (priced recipe, seed 4, resumed" in factory(checkpoint="run.zip").fit(small).notes()[1]


def test_resuming_starts_from_the_latest_weights_and_optimiser(small):
    def latest():
        network = PPO.load(io.BytesIO(read_archive("run.zip").playing("final").model)).policy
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
        (ppo("plain", checkpoint="run.zip"), small, "recipe 'priced', not 'plain'"),
        (dqn(checkpoint="run.zip"), small, "algorithm 'ppo'"),
        (ppo(checkpoint="run.zip"), "newcomer", "another instance"),
    ]:
        with pytest.raises(ie.InputError, match=why):
            learner.fit(scenario)
    assert Path("run.zip").read_bytes() == saved


def test_a_time_limit_stops_it(small):
    assert "best of only 1,024 of 1,000,000,000" in ppo(steps=1e9, seconds=1e-9).fit(small).notes()[1]


def test_tensorboard_gets_the_harnesss_scores(small):
    learner = ppo(steps=256, tensorboard="logs").fit(small)
    logs = EventAccumulator("logs/ppo-priced-seed0").Reload()
    assert logs.Scalars("harness/regret")[-1].value == pytest.approx(learner.curve[-1]["regret"])
    assert logs.Scalars("train/value_loss")


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("ppo(recipe=sheilded)", "did you mean 'shielded'"),
        ("ppo(steps=0.5)", "steps must be"),
        ("ppo(seconds=0)", "seconds must be"),
        ("ppo(weights=last)", "choose from final, best"),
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
