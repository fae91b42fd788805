"""What the two policies do around their schedules: followers, inner policies, refusals and notes."""

import numpy as np
import pytest

import incentive_env as ie
from incentive_agents import HiddenExploration, InitialSampling
from incentive_env import theory
from incentive_env.evaluation.rollout import Rollout
from incentive_env.policy.interface import ask, draw_arms, prepared

SHORT = ie.Instance(["beta(2,1)", "beta(1,1)"], 40)


class Sticky(ie.Policy):
    """Memory and a coin of its own: it switches arm with probability 0.3 after a failure."""

    exact = parallel = True

    def start(self, worlds):
        return np.zeros((worlds, 1))

    def toss(self, history):
        switch = 0.3 * ((history.last_reward == 0) & (history.round > 1))
        return np.column_stack([1 - switch, switch])

    def remember(self, history, outcome):
        return (history.memory + outcome[:, None]) % 2

    def __call__(self, history):
        return history.memory[:, 0]


class Textbook:
    def __init__(self, arms):
        self.pulls = np.zeros(arms)

    def select_arm(self):
        return int(self.pulls.argmin())

    def update(self, arm, reward):
        self.pulls[arm] += 1


def play(policy, instance, respond, worlds=300):
    """The final pulls, with agents who answer by `respond(round)`."""
    batch = Rollout(prepared(policy, instance), instance, 0, "test", 0, worlds)
    for round in range(1, instance.horizon + 1):
        history = batch.begin_round()
        batch.end_round(draw_arms(ask(policy, history), batch.rng), respond(round), np.zeros(instance.num_arms))
    return history


@pytest.mark.parametrize("host", [InitialSampling, HiddenExploration])
def test_a_guest_with_memory_scores_alike_in_both_engines(host):
    exact = ie.evaluate(host(Sticky()), SHORT, method="exact").regret_if_obeyed.mean
    sampled = ie.evaluate(host(Sticky()), SHORT, method="sampled", worlds=20_000, workers=1).regret_if_obeyed
    assert abs(sampled.mean - exact) < 2 * (sampled.high - sampled.mean)


def test_a_textbook_follower_has_seen_the_sampling():
    history = play(InitialSampling(Textbook), ie.Instance(SHORT.arms, 61), lambda _: np.arange(2))
    assert (history.pulls == [31, 30]).all()


def test_memory_is_dropped_after_sampling():
    assert play(InitialSampling(), SHORT, lambda _: np.arange(2)).memory is None


def test_the_inner_policy_sees_its_own_rounds_only():
    seen = []

    def spy(history):
        seen.append((history.round, history.horizon, history.pulls.copy()))
        return np.ones(len(history), int)

    plan, instance = theory.hidden_plan(SHORT), ie.Instance(SHORT.arms, 100)
    play(HiddenExploration(spy), instance, lambda _: np.arange(2))
    assert len(seen) == -((plan.schedule.rounds - 100) // plan.block)
    for number, (round, horizon, pulls) in enumerate(seen):
        assert (round, horizon) == (number + 1, len(seen))
        assert (pulls == [0, number]).all()


def test_a_textbook_inner_policy_is_updated_once_a_block():
    plan = theory.hidden_plan(SHORT)
    instance = ie.Instance(SHORT.arms, plan.schedule.rounds + 4 * plan.block + 1)
    _, players = play(HiddenExploration(Textbook), instance, lambda _: np.arange(2)).memory
    assert all(player.pulls.tolist() == [2, 2] for player in players)


@pytest.mark.parametrize("order", ["sorted", "random"])
def test_refused_samples_are_asked_for_again(order):
    arms = ["beta(2,1)", "beta(1,1)", "beta(1,1)"]
    schedule = theory.sampling_schedule(ie.Instance(arms, 1), order=order)
    instance = ie.Instance(arms, schedule.rounds + 2 * schedule.depth + 1)
    refuse = lambda round: np.arange(3) * (round > schedule.rounds)  # noqa: E731
    assert (play(InitialSampling("greedy", order=order), instance, refuse).pulls >= schedule.depth).all()


@pytest.mark.parametrize("policy", ["bic-thompson", "bic-thompson('ucb')", "hidden-exploration('uniform')"])
def test_unexplorable_arms_are_left_out_and_said_so(policy):
    instance = ie.Instance({"dud": "beta(1,9)", "safe": "discrete({0.2:0.5,1:0.5})", "new": "beta(1,1)"}, 24)
    report = ie.evaluate(policy, instance, method="exact")
    assert not report.rounds.recommended[:, 0].any()
    assert report.all_explored_by is not None
    assert "explore dud" in report.notes[0]


def test_one_explorable_arm_is_always_recommended():
    for policy in ("bic-thompson", "bic-thompson(order='random')", "hidden-exploration"):
        report = ie.evaluate(policy, ie.Instance(["uniform(0.1,0.4)", "uniform(0.6,0.9)"], 5))
        assert (report.verdict, report.regret.mean) == ("bic", pytest.approx(0, abs=1e-9))


@pytest.mark.parametrize("arms", [["beta(3,1)", "beta(1,2)"], ["beta(1e6,1e6)", "beta(2,200)"]])
@pytest.mark.parametrize("policy", ["bic-thompson", "hidden-exploration"])
def test_the_report_says_when_the_horizon_ends_first(arms, policy):
    report = ie.evaluate(policy, ie.Instance(arms, 20))
    assert report.verdict == "bic"
    assert "horizon ends" in report.notes[0]


def test_a_schedule_too_long_to_count_is_played_while_its_first_phase_lasts():
    report = ie.evaluate("hidden-exploration", ie.Instance(["beta(1e5,1e5)", "beta(1,2)"], 20))
    assert (report.verdict, report.rounds.told[:, 1].max()) == ("bic", 0)
    assert "horizon ends during the first phase" in report.notes[0]


def test_a_depth_below_the_warm_start_is_noted():
    report = ie.evaluate("bic-thompson(depth=6)", ie.Instance(["beta(3,1)", "beta(1,2)"], 5))
    assert "depth of 9" in report.notes[0]


def test_an_exact_promise_needs_the_followers_and_is_not_inherited():
    class Mine(InitialSampling):
        pass

    assert InitialSampling().exact
    assert not InitialSampling(lambda history: history.mean.argmax(axis=1)).exact
    assert not Mine().exact


def test_a_follower_that_pays_is_obeyed():
    assert ie.evaluate("bic-thompson(then=uniform)", SHORT).obedience < 1
    report = ie.evaluate("bic-thompson(then=paid(uniform))", SHORT)
    assert report.obedience == pytest.approx(1)
    assert report.paid.mean > 0
