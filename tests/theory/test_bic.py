"""Both algorithms are BIC, and sample every arm on schedule."""

import itertools

import numpy as np
import pytest

import incentive_env as ie
from incentive_agents import HiddenExploration, InitialSampling
from incentive_agents.initial_sampling.algorithm import SortedSampler
from incentive_agents.initial_sampling.sampler import ARM, EXPLORED
from incentive_env import theory


class Worst(ie.ScorePolicy):
    exact = True

    def scores(self, history):
        return -history.mean


VARIANTS = {
    "tight": lambda: InitialSampling(slack=0),
    "default": InitialSampling,
    "paper": lambda: InitialSampling(growth="paper", slack=0),
    "random": lambda: InitialSampling(order="random", slack=0),
    "hidden": lambda: HiddenExploration(Worst(), slack=0),
}


def small_cases(variant, random_arms, wanted):
    """Random instances whose whole schedule, and some rounds after it, the exact engine can follow in a moment."""
    for seed in itertools.count():
        arms, policy = random_arms(seed), VARIANTS[variant]()
        try:
            schedule = theory_schedule(policy, arms)
        except ie.InputError:
            assert variant == "random"
            continue
        trivial = theory.warm_start(ie.Instance(arms, 1)) == 0
        if schedule.rounds <= (50 if len(schedule.arms) < 3 else 22) and (not trivial or seed % 5 == 0):
            yield ie.Instance(arms, schedule.rounds + 4), policy
            if (wanted := wanted - 1) == 0:
                return


def theory_schedule(policy, arms):
    if isinstance(policy, HiddenExploration):
        return theory.hidden_plan(ie.Instance(arms, 1), slack=policy.slack).schedule
    return theory.sampling_schedule(ie.Instance(arms, 1), growth=policy.growth, order=policy.order, slack=policy.slack)


@pytest.mark.parametrize("variant", VARIANTS)
def test_exactly_bic_and_on_schedule(variant, random_arms):
    for instance, policy in small_cases(variant, random_arms, 12):
        report, bound = ie.evaluate(policy, instance, method="exact"), theory.lower_bound(instance)
        assert report.verdict == "bic", instance
        assert (bound.value if bound else 0) <= report.all_explored_by <= policy.schedule.all_explored_by, instance
        assert not report.rounds.recommended[:, ~instance.explorable].any()


@pytest.mark.parametrize(
    ("arms", "depth"),
    [
        (["beta(6,4)", "beta(2,2)", "beta(2,3)"], 9),
        (["beta(6,4)", "beta(5,4)", "beta(2,2)", "beta(2,3)", "beta(1,2)"], 9),
        (["beta(2.1,1)"] * 8 + ["beta(1,1)"], 3),
        (
            [
                "beta(4,3)",
                "beta(3,2)",
                "beta(5,3)",
                "beta(7,4)",
                "beta(3,1.5)",
                "beta(2,1.2)",
                "beta(6,5)",
                "beta(9,5)",
            ],
            4,
        ),
    ],
)
def test_long_schedules_are_bic_with_little_to_spare(arms, depth, joint_outcomes):
    """Decisions rest on the first `depth` rewards alone, so listing those checks any phase of the last stage."""
    instance = ie.Instance(arms, 64)
    schedule = theory.sampling_schedule(instance, slack=0, depth=depth)
    sampler, stage, arm = SortedSampler(schedule), schedule.stages[-1], schedule.arms[-1]
    pulls, totals, weights = joint_outcomes(instance, depth)
    for phase in (0, stage.phases // 2):
        round = schedule.last_round(len(arms) - 2) + phase * depth + 1
        history, gain = ie.History.from_counts(instance, round, pulls, totals), np.zeros((len(arms), len(arms)))
        for explored, share in enumerate((1 - (p := schedule.phase_at(round).explored), p)):
            for side in (0, 1) if share else ():
                memory = np.zeros((len(weights), sampler.width))
                memory[:, EXPLORED] = explored
                chance = share * weights * sampler.coin(history, memory)[:, side]
                sampler.decide(history, memory, np.full(len(weights), side))
                told = np.eye(len(arms))[memory[:, ARM].astype(int)] * chance[:, None]
                gain += (told * history.mean).sum(axis=0)[:, None] - told.T @ history.mean
        spent = schedule.phase_at(round).exploring
        assert gain[~np.eye(len(arms), dtype=bool)].min() > -1e-8 * spent
    assert np.delete(gain[arm], arm).min() < 0.1 * spent * np.ptp(instance.prior_means)


def test_newcomer():
    report = ie.evaluate("bic-thompson", "newcomer", method="exact")
    assert (report.verdict, report.obedience) == ("bic", 1)
    assert report.regret.mean < 4.2


@pytest.mark.parametrize("inner", [Worst(), "uniform", "ucb"])
def test_hidden_exploration_is_bic_around_any_policy(inner):
    report = ie.evaluate(HiddenExploration(inner, slack=0), ie.Instance(["beta(2,1)", "beta(1,1)"], 42), method="exact")
    assert report.verdict == "bic"


@pytest.mark.parametrize(
    "scenario", ["newcomer", "trio", "ladder", "incumbent", "skeptics", "equal", "gaussian", "courses"]
)
def test_the_audit_finds_nothing_on_any_scenario_in_the_papers_model(scenario):
    report = ie.evaluate("bic-thompson", scenario, method="sampled", worlds=1500, workers=1)
    assert report.verdict == "no-violation-found"


def test_the_audit_catches_negative_slack():
    report = ie.evaluate("bic-thompson(slack=-0.5)", "newcomer", method="sampled", worlds=100_000, workers=1)
    assert report.verdict == "not-bic"


@pytest.mark.parametrize(
    "arms",
    [
        ["normal(0.5,1)", "normal(0,1)", "normal(0.2,0.5,noise=0.5)"],
        ["truncnorm(0.55,0.3)", "normal(0.5,0.5)", "uniform(0.1,0.8)"],
        ["normal(0.6,0.4,noise=0.3)", "beta(1,1)", "discrete({0.1:0.6,0.9:0.4})"],
    ],
)
@pytest.mark.parametrize("policy", ["bic-thompson(slack=0)", "bic-thompson(order='random')", "hidden-exploration"])
def test_other_families_pass_the_audit(arms, policy):
    player = ie.make_policy(policy)
    player.prepare(ie.Instance(arms, 1))
    instance = ie.Instance(arms, min(player.schedule.rounds + 30, 250))
    report = ie.evaluate(player, instance, worlds=4000, workers=1)
    assert report.verdict == "no-violation-found"
    if player.schedule.rounds <= 250:
        assert report.rounds.explored[player.schedule.all_explored_by - 1] == pytest.approx(1)
