"""Shielded policies are BIC, and policies that were BIC already are left alone."""

import gymnasium as gym
import numpy as np
import pytest

import incentive_env as ie
from incentive_agents import Shield
from incentive_agents.shield import fitting
from incentive_agents.shield.plan import Exclusion

TWO = ie.Instance(["beta(6,4)", "beta(1,1)"], 20)
THREE = ie.Instance(["beta(1,2)", "beta(2,1)", "beta(1,1)"], 10)
MIXED = ie.Instance(["uniform(0.2,0.9)", "discrete({0.1:0.5,0.8:0.5})", "discrete({0.1:1})"], 10)


class WorstArm(ie.ScorePolicy):
    exact = parallel = True

    def scores(self, history):
        return -history.mean


class LastArmFirst(ie.ScorePolicy):
    exact = parallel = True

    def scores(self, history):
        return history.mean + np.eye(history.instance.num_arms)[-1]


class Stubborn(ie.Policy):
    """Deterministic, with no scores."""

    exact = parallel = True

    def __call__(self, history):
        return np.full(len(history), history.instance.prior_means.argmin())


class RoundRobin:
    def __init__(self, arms):
        self.arms, self.turn = arms, 0

    def select_arm(self):
        return self.turn % self.arms

    def update(self, arm, reward):
        self.turn += 1


class Recurrent:
    """A model whose state must be handed back exactly once a round."""

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        state = np.zeros(len(observation)) if state is None else state
        assert np.allclose(1 - state / TWO.horizon, observation[:, -1])
        return (state % 2).astype(int), state + 1


INNER = ["index", "thompson", "ucb", "uniform", "epsilon-greedy(0.001)", WorstArm, Stubborn]


@pytest.mark.parametrize("instance", [TWO, THREE, MIXED], ids=["two", "three", "mixed"])
@pytest.mark.parametrize("policy", INNER)
def test_the_exact_engine_finds_it_bic(policy, instance):
    report = ie.evaluate(Shield(policy), instance)
    assert (report.verdict, report.obedience) == ("bic", pytest.approx(1))


@pytest.mark.parametrize("worlds", [200, 4096])
@pytest.mark.parametrize("policy", INNER)
def test_a_shield_fitted_on_a_sample_is_exactly_bic(policy, worlds, monkeypatch):
    monkeypatch.setattr(fitting, "_EXACT_CELLS", 0)
    shield = Shield(policy, worlds=worlds)
    assert ie.evaluate(shield, THREE, method="exact").verdict == "bic"
    assert (shield.plan.exact_rounds, shield.plan.worlds) == (1, worlds)


@pytest.mark.parametrize("policy", ["thompson", "ucb", "index"])
def test_draws_agree_with_probabilities(policy):
    shield = Shield(policy)
    exact, sampled = ie.evaluate(shield, TWO), ie.evaluate(shield, TWO, method="sampled", workers=1)
    assert abs(exact.rounds.told - sampled.rounds.told).max() < 0.015


@pytest.mark.parametrize("policy", [lambda history: history.mean.argmin(axis=1), RoundRobin, Recurrent])
def test_any_form_of_policy_is_obeyed_and_still_explores(policy):
    assert ie.evaluate(policy, TWO, worlds=1000).verdict == "not-bic"
    report = ie.evaluate(Shield(policy, worlds=4096), TWO, worlds=4000)
    assert report.verdict == "no-violation-found"
    assert report.rounds.explored[-1, 1] > ie.evaluate("greedy", TWO).rounds.explored[-1, 1] + 0.2


@pytest.mark.parametrize(
    "arms",
    [
        ["normal(0.5,1)", "normal(0,1)", "normal(-0.25,1)"],
        ["normal(1000,0.001,noise=0.001)", "normal(999.9995,0.001,noise=0.001)"],
        ["normal(0.6,0.3,noise=0.5)", "beta(1,1)"],
        ["beta(3,2)"] + ["beta(1,1)"] * 11,
    ],
    ids=["gaussian", "tiny scale", "mixed rewards", "twelve arms"],
)
def test_track_record_agents_obey_and_gain(arms):
    instance = ie.Instance(arms, 60)
    envs = gym.make_vec("IncentivizedBandit-v0", 20_000, scenario=instance)
    predictor = ie.as_predictor("shielded-index(worlds=16384)", envs)
    observations, _ = envs.reset(seed=0)
    for _ in range(instance.horizon):
        observations, _, _, _, info = envs.step(predictor.predict(observations)[0])
    assert info["obedience"].mean() >= 0.999
    assert info["regret"].mean() < 0.85 * ie.evaluate("greedy", instance, workers=1).regret.mean


@pytest.mark.parametrize(
    ("policy", "instance"),
    [
        ("greedy", THREE),
        ("bic-thompson", ie.Instance(TWO.arms, 35)),
        ("optimal", TWO),
        ("uniform", ie.Instance(["beta(1,1)"] * 2, 20)),
    ],
)
def test_with_no_margin_a_bic_policy_is_unchanged(policy, instance):
    plain, shielded = ie.evaluate(policy, instance), ie.evaluate(Shield(policy, margin=0), instance)
    assert shielded.rounds.told == pytest.approx(plain.rounds.told, abs=1e-12)
    assert shielded.regret.mean == pytest.approx(plain.regret.mean, abs=1e-12)


def test_a_bic_policy_is_almost_unchanged_by_a_sampled_fit():
    instance = ie.Instance(["normal(0,1)"] * 3, 30)
    plain = ie.evaluate("thompson", instance, workers=1)
    shielded = ie.evaluate(Shield("thompson", worlds=8192), instance, workers=1)
    assert shielded.regret.mean == pytest.approx(plain.regret.mean, rel=0.01)


def test_the_inner_policy_may_play_another_instance_meanwhile():
    shield = Shield("index")
    before = ie.evaluate(shield, TWO).regret
    ie.evaluate(shield.policy, THREE)
    assert ie.evaluate(shield, TWO).regret == before


def test_the_seed_decides_the_fit():
    instance = ie.Instance(["normal(1,1)", "normal(0,1)"], 5)
    first, again, other = (Shield("ucb", seed, 2000).fit(instance).to_dict()["rounds"] for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("policy", [LastArmFirst, "uniform"])
def test_an_arm_that_stays_closed_is_excluded_alike_in_draws_probabilities_and_files(policy, monkeypatch):
    monkeypatch.setattr(fitting, "_EXACT_CELLS", 0)
    instance = ie.Instance(["discrete({0.5:0.5,0.9:0.5})", "discrete({0.5:0.5,0.9:0.5})", "beta(1,3)"], 16)
    shield = Shield.from_dict(Shield(policy, worlds=4096).fit(instance).to_dict(), policy)
    exact, sampled = (ie.evaluate(shield, instance, method=method, worlds=8000) for method in ("exact", "sampled"))
    assert any(isinstance(plan, Exclusion) for plan in shield.plan.rounds)
    assert (exact.verdict, exact.rounds.told[:, 2].max()) == ("bic", 0)
    assert abs(exact.rounds.told - sampled.rounds.told).max() < 0.025
